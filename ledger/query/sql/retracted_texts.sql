WITH named AS (
    SELECT id, retraction FROM internal.retracted
    UNION SELECT twin.id, retraction
    FROM internal.standing JOIN internal.retracted USING (id)
    JOIN internal.standing AS twin USING (key, result)
), texts AS (
    SELECT id, unnest(json_extract_string(record, ['message', 'reason', 'owner'])) AS text
    FROM internal.lines SEMI JOIN named USING (id)
)
SELECT DISTINCT text, batch
FROM texts JOIN named USING (id)
JOIN (SELECT id AS retraction, batch FROM internal.lines WHERE kind = 'retraction') USING (retraction)
WHERE text IS NOT NULL
