-- The batches that hold an amendment, or a record that one bears on.
SELECT batch FROM internal.amendments
UNION
SELECT batch FROM internal.disputed
UNION
SELECT batch FROM internal.lines
WHERE id IN (SELECT unnest(targets) FROM internal.amendments)
