-- Which records count. For a user's query these are views, so that it has no table to change.
CREATE $relation internal.retracted AS
SELECT id AS retraction, unnest(targets) AS id
FROM internal.amendments WHERE kind = 'retraction' AND id NOT IN $withdrawn;

-- Twins share a key and a result, and are one trial: retracting either retracts both, and
-- otherwise the first copy of the lowest id counts. Two results for one key are a conflict.
CREATE $relation internal.standing AS
WITH twins AS (
    SELECT *,
           bool_or(id IN (SELECT id FROM internal.retracted))
               OVER (PARTITION BY key, result) AS retracted,
           row_number() OVER (PARTITION BY key, result ORDER BY id, received_at, batch, line) AS rank
    FROM internal.disputed
)
SELECT batch, line, id, case_id, run_id, key, result,
       CASE WHEN retracted THEN 'retracted'
            WHEN rank > 1 THEN 'twin'
            WHEN count(*) FILTER (rank = 1 AND NOT retracted) OVER (PARTITION BY key) > 1
                THEN 'conflict'
            ELSE 'counts' END AS standing
FROM twins;
