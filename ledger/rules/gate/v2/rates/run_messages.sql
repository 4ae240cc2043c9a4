-- How each case failed in the judged run, in the last attempt in which it did.
SELECT case_id, $subject, list(DISTINCT coalesce(message, '')) AS messages
FROM $judged WHERE outcome IN $failing GROUP BY case_id, $subject, attempt
QUALIFY attempt = max(attempt) OVER (PARTITION BY case_id, $subject)
