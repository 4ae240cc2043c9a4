-- For each leg of each run: the cases of its first round, and how many of them never passed in it.
-- Only a case that failed or was repeated needs a group of its own.
WITH cases AS (
    SELECT $run AS run, commit_sha, $leg AS leg, model,
           if(outcome <> 'passed' OR retry > 0 OR repetition > 1, series_id, NULL) AS series,
           count(*) FILTER (retry = 0 AND repetition = 1) AS first_tries,
           bool_or(outcome = 'passed') AS has_passed
    FROM $trials
    WHERE attempt = 1 AND outcome <> 'skipped' AND NOT cached
      AND (retry = 0 OR labels['round'] IS NULL)
    GROUP BY 1, 2, 3, 4, 5
)
SELECT $run_leg, leg, model,
       count(*) FILTER (first_tries > 0 AND NOT has_passed), sum(first_tries)
FROM cases GROUP BY run, commit_sha, leg, model
