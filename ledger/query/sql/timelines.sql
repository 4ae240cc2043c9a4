-- The newest trials of each case and subject, oldest first, and the runs that they were part of.
-- Each leg counts as a run, and trials of no run are grouped by the minute. A row without
-- `letters` is a run.
WITH recent AS MATERIALIZED (
    SELECT $track AS track, series_id, happened_at, received_at, line, run_id, attempt,
           commit_sha, branch, $leg AS leg, labels['job_url'] AS job_url,
           CASE WHEN cached THEN 'C' WHEN len(violations) > 0 THEN 'V' ELSE upper(outcome[1]) END
               AS letter,
           hash(run_id, attempt, commit_sha, branch, leg,
                if(run_id IS NULL, date_trunc('minute', happened_at), NULL)) AS run,
           row_number() OVER newest_first AS age,
           lead(series_id) OVER newest_first IS DISTINCT FROM series_id AS is_reset
    FROM $trials
    WINDOW newest_first AS (PARTITION BY track ORDER BY $newest_first, id)
    QUALIFY age <= $most
), runs AS MATERIALIZED (
    SELECT run,
           row_number() OVER (
               ORDER BY min($believed_at), min(happened_at), min(received_at), min(line), run) - 1
               AS number,
           [strftime(min(happened_at), '%Y-%m-%d %H:%M'), any_value(run_id),
            any_value(commit_sha)[:10], any_value(branch), any_value(leg), max(job_url)] AS about
    FROM recent GROUP BY run
)
SELECT NULL AS letters, [number] AS runs, NULL AS ages, about AS series FROM runs
UNION ALL
SELECT string_agg(letter, '' ORDER BY age DESC), list(number ORDER BY age DESC),
       list(age ORDER BY age DESC) FILTER (is_reset OR age = $most),
       list(series_id::VARCHAR ORDER BY age DESC) FILTER (is_reset OR age = $most)
FROM recent JOIN runs USING (run) GROUP BY track
