-- The trials that count, in the order (happened_at, received_at, line).
CREATE VIEW internal.evidence AS
SELECT * EXCLUDE (kind, v, is_trial, targets, key_hash),
       coalesce(started_at, received_at) AS happened_at
FROM internal.lines $without_hidden
WHERE is_trial;
