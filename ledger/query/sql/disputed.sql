-- The few trials that might not count, with just what it takes to decide.
SELECT batch, received_at, line, id, case_id, run_id, key_hash,
       to_json(row($key))::VARCHAR AS key, to_json(row($result))::VARCHAR AS result
FROM $every WHERE is_trial AND key_hash IN ($suspects)
