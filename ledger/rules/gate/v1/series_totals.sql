-- Each series on the main branch, oldest first. A retry or a re-run is no fresh evidence.
SELECT series_id::VARCHAR AS id, any_value(case_id) AS case_id, $any_subject,
       count(*) FILTER (outcome = 'passed') AS passed, count(*) AS trials
FROM $main
WHERE retry = 0 AND attempt = 1 AND (outcome = 'passed' OR outcome IN $failing)
GROUP BY series_id ORDER BY max(happened_at), max(received_at), max(line), series_id
