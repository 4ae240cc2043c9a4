-- The kind and batch of what some batches' retractions name, and of its twins.
WITH named AS (
    SELECT unnest(targets) AS id FROM internal.amendments
    WHERE kind = 'retraction' AND $in_batches
), twins AS (
    SELECT id FROM internal.disputed
    SEMI JOIN (FROM internal.disputed WHERE id IN (FROM named)) USING (key, result)
)
SELECT DISTINCT coalesce(kind, ''), coalesce(batch, '')
FROM (FROM named UNION FROM twins) LEFT JOIN internal.lines USING (id)
