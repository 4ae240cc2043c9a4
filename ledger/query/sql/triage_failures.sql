-- Each run in which a track failed, with what that cost. It blocked the run unless each leg
-- that failed it also passed it within the first attempt.
WITH legs AS (
    SELECT track, $run AS run, commit_sha, $leg AS leg, case_id, $subject,
           max(labels['file']) AS file, bool_or($in_outage) AS in_outage,
           list(DISTINCT coalesce(message, '')) FILTER (outcome = 'failed') AS messages,
           bool_or(outcome = 'failed' AND attempt = 1)
               AND NOT bool_or(outcome = 'passed' AND attempt = 1) AS blocked,
           NOT bool_or(outcome = 'passed') AS stood,
           count(*) FILTER (retry > 0 OR attempt > 1) AS reruns,
           sum(duration_s) FILTER (outcome = 'failed' OR retry > 0 OR attempt > 1) AS seconds
    FROM $trials
    WHERE (track, $run) IN (SELECT (track, $run) FROM $trials WHERE outcome = 'failed')
    GROUP BY ALL HAVING bool_or(outcome = 'failed')
)
SELECT track, run, commit_sha, list(leg ORDER BY leg), max(file), bool_or(in_outage),
       list_sort(flatten(list(messages))), bool_or(blocked), bool_or(stood), sum(reruns),
       coalesce(sum(seconds), 0), case_id, $subject
FROM legs GROUP BY ALL
