-- One grader's newest verdict on each trial. A grade of one twin is a grade of the twin that counts.
WITH given AS (
    SELECT id AS grade, record, received_at, line FROM internal.lines
    WHERE kind = 'grade' AND v = 1 AND (record->>'grader') = $grader
      AND (record->>'outcome') IN ('passed', 'failed', 'ungradable', 'skipped')
      AND id NOT IN (SELECT id FROM internal.retracted)
), twins AS (
    SELECT twin.id AS cited, counted.id AS counted
    FROM internal.standing AS twin JOIN internal.standing AS counted USING (key, result)
    WHERE twin.standing = 'twin' AND counted.standing = 'counts'
)
SELECT grade, coalesce(counted, record->>'trial') AS graded_trial,
       record->>'outcome' AS graded_outcome, record->>'message' AS graded_message,
       coalesce(from_json(record->'scores', '"MAP(VARCHAR, DOUBLE)"'), MAP {}) AS graded_scores,
       coalesce(from_json(record->'counts', '"MAP(VARCHAR, BIGINT)"'), MAP {}) AS graded_counts
FROM given LEFT JOIN twins ON cited = (record->>'trial')
QUALIFY row_number() OVER (PARTITION BY graded_trial ORDER BY received_at DESC, line DESC, grade) = 1
