-- The retractions in force that took some of these trials out, by their own id or a twin's.
WITH taken AS (
    SELECT key, result FROM internal.standing WHERE id IN $trial_ids
), sizes AS (
    SELECT retraction AS id, count(DISTINCT (key, result)) AS trials
    FROM internal.standing SEMI JOIN taken USING (key, result) JOIN internal.retracted USING (id)
    GROUP BY retraction
)
SELECT DISTINCT id, coalesce(json_extract_string(record, 'reason'), '') AS reason, trials
FROM (FROM internal.amendments WHERE kind = 'retraction') JOIN sizes USING (id)
ORDER BY trials DESC, id
