-- How many cases each leg of each run on the main branch graded, and how many failed a first try.
SELECT $leg AS leg, $run_leg AS run_leg,
       count(DISTINCT series_id) FILTER (outcome <> 'passed') AS failures,
       count(DISTINCT series_id) AS cases
FROM $main WHERE retry = 0 AND attempt = 1 AND (outcome = 'passed' OR outcome IN $failing)
GROUP BY ALL
