-- The cases of trials that are otherwise alike. Most of a run simply passed, and so is one row.
SELECT batch, run, leg, attempt, round, $subject, list(case_id),
       outcome, repetition, retry, violations, id, message
FROM (
    SELECT batch, $run AS run, $leg AS leg, attempt, $round AS round, $subject_fields, case_id,
           outcome, repetition, retry, violations,
           outcome IN ('failed', 'ungradable') OR len(violations) > 0 AS is_telling,
           if(is_telling, id, '') AS id, if(is_telling, message, NULL) AS message
    FROM $trials
)
GROUP BY batch, run, leg, attempt, round, $subject_fields,
         outcome, repetition, retry, violations, id, message
