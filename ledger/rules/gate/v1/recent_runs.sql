-- The cases of the last few runs on the main branch before the judged one, oldest run first.
-- Only like runs count: those that share a case and subject with it, or failing that a case.
-- The failure class `error` marks an error outside any test, such as a file that does not load.
WITH judged AS MATERIALIZED (
    SELECT case_id, run_id, commit_sha, (happened_at, received_at, line) AS place FROM $run
), tried AS NOT MATERIALIZED (
    FROM $main WHERE run_id IS NOT NULL AND outcome <> 'skipped'
), pieces AS MATERIALIZED (
    -- Files that were imported together are one run.
    SELECT run_id, batch, commit_sha,
           if($is_file_run, batch || coalesce(commit_sha, ''), run_id) AS run,
           (min(happened_at), min(received_at), min(line)) AS began,
           bool_or(series_id IN (SELECT id::UUID FROM $alike AS alike(id))) AS is_alike,
           bool_or(case_id IN (SELECT case_id FROM judged)) AS shares_case
    FROM tried GROUP BY run_id, batch, commit_sha
), earlier AS (
    SELECT run, min(began) AS first_place, bool_or(is_alike) AS any_alike
    FROM pieces ANTI JOIN judged
        ON pieces.run_id = judged.run_id
       AND pieces.commit_sha IS NOT DISTINCT FROM judged.commit_sha
    GROUP BY run HAVING bool_or(shares_case) AND first_place < (SELECT max(place) FROM judged)
    QUALIFY any_alike = bool_or(any_alike) OVER ()
    ORDER BY first_place DESC, run LIMIT $most_runs
)
SELECT run, case_id, $subject, max($tier) AS tier, min(id) AS last_trial,
       bool_and(failure_class IS NOT DISTINCT FROM 'error') AS outside_tests
FROM tried JOIN (FROM pieces JOIN earlier USING (run)) AS chosen
    ON tried.run_id = chosen.run_id AND tried.batch = chosen.batch
   AND tried.commit_sha IS NOT DISTINCT FROM chosen.commit_sha
WHERE NOT ($retired)
GROUP BY first_place, run, case_id, $subject ORDER BY first_place, run
