-- Of each case and subject, the newest trials that failed, hit a violation or could not be graded,
-- and the first failure since its onset.
WITH failures AS (
    SELECT *, $track AS track, outcome = 'failed' AND happened_at >= onset AS since_onset
    FROM $trials LEFT JOIN (
        SELECT unnest($series_ids::UUID[]) AS series_id, unnest($onsets::TIMESTAMP[]) AS onset
    ) USING (series_id)
    WHERE (outcome IN ('failed', 'ungradable') OR len(violations) > 0) AND NOT cached
)
SELECT series_id::VARCHAR, id, strftime(happened_at, '%Y-%m-%d %H:%M'), outcome,
       commit_sha[:10], branch, coalesce(message, failure_class)[:$longest], violations,
       labels['job_url'], artifacts['failure_text'],
       since_onset IS true AND row_number() OVER (
           PARTITION BY track, since_onset ORDER BY happened_at, received_at, line, id) = 1
           AS is_first
FROM failures
QUALIFY is_first OR row_number() OVER (
    PARTITION BY track ORDER BY happened_at DESC, received_at DESC, line DESC, id) <= $most
ORDER BY happened_at DESC, received_at DESC, line DESC, id
