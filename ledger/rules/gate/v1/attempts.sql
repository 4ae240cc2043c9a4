-- The judged run: one row for each case, subject and attempt.
WITH ranked AS (
    SELECT *, (len(violations) = 0, outcome <> 'failed', outcome <> 'ungradable', id) AS concern
    FROM $trials
)
SELECT case_id, $subject, max(series_id)::VARCHAR AS series,
       count(*) FILTER (retry = 0 AND outcome <> 'skipped') AS seats,
       count(*) FILTER (outcome = 'passed') AS passed,
       count(*) FILTER (outcome = 'failed') AS failed,
       count(*) FILTER (outcome = 'ungradable') AS ungradable,
       count(*) FILTER (outcome = 'skipped') AS skipped,
       count(*) FILTER (retry > 0) AS retries,
       list_distinct(flatten(list(violations))) AS violations,
       arg_min_null(message, concern) AS message,
       arg_min(id, concern, 5) AS ids,
       max($tier) AS tier, max($kind) AS kind,
       max(TRY_CAST(labels['panel_n'] AS INTEGER)) AS panel_trials,
       max(TRY_CAST(labels['panel_k'] AS INTEGER)) AS panel_passes
FROM ranked GROUP BY case_id, $subject, attempt ORDER BY attempt
