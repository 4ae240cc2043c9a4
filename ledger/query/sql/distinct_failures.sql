-- Failures that differ only in numbers, addresses or ids are the same failure.
SELECT outcome, count(*) AS count,
       arg_max_null(message, (happened_at, received_at, line, id)) AS message,
       min(happened_at) AS first_at, max(happened_at) AS last_at,
       arg_max(id, (happened_at, received_at, line, id)) AS latest_id,
       arg_max(labels['job_url'], (happened_at, received_at, line, id)) AS job_url,
       arg_max(artifacts['failure_text'], (happened_at, received_at, line, id)) AS text_blob
FROM $trials WHERE outcome IN ('failed', 'ungradable')
GROUP BY outcome,
         regexp_replace(split_part(message, chr(10), 1), '(0x)?[0-9a-f]*[0-9][0-9a-f]*', '0', 'g')
ORDER BY count DESC, last_at DESC, latest_id
