-- The key hashes of trials that the new rows may stop from counting: those that repeat, and those
-- that a retraction names. Equal hashes are only a hint; `settle.sql` compares keys.
WITH fresh AS NOT MATERIALIZED (FROM $new WHERE is_trial),
targets AS (SELECT unnest(targets) AS id FROM $every WHERE kind = 'retraction')
SELECT key_hash FROM $every
WHERE is_trial AND key_hash IN (SELECT key_hash FROM fresh)
GROUP BY key_hash HAVING count(*) > 1
UNION
SELECT key_hash FROM $retractable WHERE is_trial AND id IN (FROM targets)
