-- Cases that a decision covered, whose newest trials have an identity that it never saw.
WITH identities AS (
    SELECT case_id, $subject, series_identity, bool_or(batch IN $seen) AS was_seen,
           (max(happened_at), max(received_at), max(line), series_identity) AS last_place
    FROM $trials GROUP BY case_id, $subject, series_identity
)
SELECT DISTINCT case_id FROM identities GROUP BY case_id, $subject
HAVING bool_or(was_seen) AND NOT arg_max(was_seen, last_place) ORDER BY case_id
