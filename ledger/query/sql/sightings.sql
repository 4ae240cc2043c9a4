-- How each `track` did in each run, as one of the marks of `stats/rates.py`. The trials are graded,
-- and have a `letter`, `is_main` and the columns of `sightings.RUN_COLUMNS`.
WITH legs AS (
    SELECT track, run, commit_sha, leg, model, seat, bool_or(is_main) AS is_main,
           count(*) AS graded, count(*) FILTER (letter <> 'P') AS failed,
           min(coalesce(series_fingerprint, commit_sha)) AS inputs,
           min(happened_at) AS happened_at, min(received_at) AS received_at, min(line) AS line
    FROM $trials GROUP BY 1, 2, 3, 4, 5, 6
), runs AS (
    SELECT track, run, commit_sha, seat, sum(graded)::INT AS graded, sum(failed)::INT AS failed,
           CASE WHEN bool_or(failed = graded) THEN 'F' WHEN sum(failed) > 0 THEN 'R' ELSE 'P' END
               AS mark,
           bool_or($in_outage) AS in_outage, bool_or(is_main) AS is_main, min(inputs) AS inputs,
           min(happened_at) AS happened_at, min(received_at) AS received_at, min(line) AS line
    FROM legs GROUP BY 1, 2, 3, 4
)
SELECT track, run, commit_sha, is_main, graded, failed, happened_at, received_at, line,
       if(in_outage, lower(mark), mark) AS mark,
       failed > 0 AND NOT in_outage AND bool_or(mark <> 'F') OVER (PARTITION BY track, inputs)
           AS is_flake
FROM runs
