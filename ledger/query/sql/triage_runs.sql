-- Each leg of each run, in pieces by batch. Time is lost on failures and on running again.
SELECT $run AS run, commit_sha, $leg AS leg, batch, max(labels['ci']) AS system,
       strftime(min(happened_at), '%Y-%m-%dT%H:%M:%S.%fZ') AS stated, min(line) AS line,
       coalesce(sum(duration_s) FILTER (outcome = 'failed' OR retry > 0 OR attempt > 1), 0)
FROM $trials GROUP BY ALL
