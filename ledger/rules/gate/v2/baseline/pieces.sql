-- What each batch holds of each leg of each run.
SELECT batch, $run AS run, $leg AS leg, max(labels['ci']) AS system,
       strftime(min(happened_at), '%Y-%m-%dT%H:%M:%S.%fZ') AS stated, min(line) AS line,
       coalesce(max(branch), '') AS branch, coalesce(max(commit_sha), '') AS commit
FROM $trials GROUP BY ALL
