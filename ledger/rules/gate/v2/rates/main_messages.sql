-- Some cases in each run on the main branch but the judged one, oldest first, and how they failed.
SELECT case_id, $subject, bool_and(outcome <> 'passed') AS never_passed,
       coalesce(list(DISTINCT coalesce(message, '')) FILTER (outcome <> 'passed'), []) AS messages
FROM $main
WHERE case_id IN $cases AND (outcome = 'passed' OR outcome IN $failing)
  AND coalesce(run_id, id) NOT IN (SELECT coalesce(run_id, id) FROM $judged)
GROUP BY case_id, $subject, coalesce(run_id, part), commit_sha
ORDER BY min((happened_at, received_at, line, id))
