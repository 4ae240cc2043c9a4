-- The key hashes that new trials share with any other. Equal hashes are only a hint; `settle.sql`
-- compares keys. The run is part of the key, and naming it lets DuckDB skip the rest of history.
SELECT key_hash FROM $every
WHERE is_trial AND $in_new_runs AND key_hash IN (SELECT key_hash FROM $new WHERE is_trial)
GROUP BY key_hash HAVING count(*) > 1
