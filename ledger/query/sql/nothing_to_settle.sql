-- What `disputed.sql` and `settle.sql` come to when no key repeats and nothing is retracted.
-- These read no file, so a query that names them is planned in half the time.
CREATE VIEW internal.retracted AS SELECT '' AS retraction, '' AS id WHERE false;

CREATE VIEW internal.disputed AS
SELECT '' AS batch, NULL::TIMESTAMP AS received_at, 0 AS line, '' AS id, '' AS case_id,
       '' AS run_id, 0::UBIGINT AS key_hash, '' AS key, '' AS result
WHERE false;

CREATE VIEW internal.standing AS
SELECT * EXCLUDE (received_at, key_hash), '' AS standing FROM internal.disputed;
