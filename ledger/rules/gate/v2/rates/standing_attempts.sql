-- The judged run. An attempt speaks only for its own leg, so where a leg did not grade a case
-- again, its last results are repeated in the other legs' later attempts.
WITH tried AS MATERIALIZED (
    SELECT *, $leg AS leg, [case_id, $subject_json] AS tried_case,
           outcome = 'passed' OR outcome IN $failing AS is_graded
    FROM $trials
), graded AS (
    SELECT *, lead(attempt) OVER (PARTITION BY tried_case, leg ORDER BY attempt) AS replaced_by
    FROM (SELECT DISTINCT tried_case, leg, attempt FROM tried WHERE is_graded)
), repeated AS (
    SELECT DISTINCT graded.tried_case, graded.leg, graded.attempt, other.attempt AS later
    FROM graded JOIN tried AS other
        ON other.tried_case = graded.tried_case AND other.leg <> graded.leg
       AND other.attempt > graded.attempt AND coalesce(other.attempt < replaced_by, true)
)
FROM tried
UNION ALL BY NAME
SELECT tried.* REPLACE (later AS attempt) FROM tried JOIN repeated USING (tried_case, leg, attempt)
