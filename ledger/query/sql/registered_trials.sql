-- Every trial that cites a registration, once, whether or not it still counts.
SELECT id, case_id, outcome, attempt, repetition, retry, fixture, cost_usd, usage, counts,
       $arm AS arm, [$fields]::VARCHAR[] AS fields,
       id NOT IN (SELECT id FROM internal.evidence WHERE registration = $registration) AS retracted,
       to_json(row(case_id, run_id, attempt, repetition, retry, outcome, scores, counts,
                   cost_usd, duration_s, started_at))::VARCHAR AS execution,
       part
FROM internal.lines ANTI JOIN (
    SELECT batch, line FROM internal.standing
    QUALIFY row_number() OVER (PARTITION BY key, result ORDER BY standing, id, batch, line) > 1
) USING (batch, line)
WHERE is_trial AND registration = $registration AND NOT cached AND outcome <> 'skipped'
QUALIFY row_number() OVER (PARTITION BY id) = 1
ORDER BY case_id, attempt, repetition, retry, id
