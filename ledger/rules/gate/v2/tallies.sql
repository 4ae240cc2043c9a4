-- How each case did in each round of each attempt of each leg of each run.
WITH placed AS (
    SELECT *, $run AS run, $leg AS leg, $round AS round, $subject AS subject,
           (len(violations) = 0, outcome <> 'failed', outcome <> 'ungradable', -retry, id) AS concern
    FROM $trials
), repetitions AS (
    -- A rerun counts its retries on from the rounds before, so a round's first try is its lowest.
    SELECT *, outcome <> 'skipped' AND retry = min(retry) OVER its_repetition AS is_first,
           count(*) FILTER (outcome = 'passed') OVER its_repetition AS passes
    FROM placed
    WINDOW its_repetition AS (PARTITION BY run, leg, attempt, round, case_id, subject, repetition)
), jobs AS (
    -- Two jobs that ran one repetition must both pass it.
    SELECT *, passes > 0 AND passes >= count(*) FILTER (is_first AND outcome <> 'ungradable') OVER (
               PARTITION BY run, leg, attempt, round, case_id, subject, repetition) AS is_clear
    FROM repetitions
)
SELECT run, leg, attempt, round, case_id, subject,
       count(*) FILTER (is_first) AS seats,
       count(*) FILTER (outcome = 'passed') AS passed,
       count(*) FILTER (outcome = 'failed') AS failed,
       count(*) FILTER (outcome = 'ungradable') AS ungradable,
       bool_or(is_clear) AS has_passed,
       arg_min_null(message, concern) AS message
       $details
FROM jobs GROUP BY run, leg, attempt, round, case_id, subject
ORDER BY run, leg, attempt, round, case_id, subject
