-- The key hashes of the trials that a retraction names.
SELECT key_hash FROM $retractable
WHERE is_trial AND id IN (SELECT unnest(targets) FROM $every WHERE kind = 'retraction')
