-- The tallies of single trials, in the order in which they were made, for each cell of some cases.
WITH repeats AS (
    SELECT case_id, arm, $cell AS cell, run_id, attempt, repetition,
           happened_at, received_at, line, id, [$tallies]::DOUBLE[] AS tallies
    FROM $rows WHERE case_id IN $cases GROUP BY ALL
)
SELECT case_id, arm, cell, concat(run_id, '/', attempt), tallies FROM repeats
ORDER BY run_id, attempt, repetition, happened_at, received_at, line, id
