-- What each name that a rename mentions is called now. Renames apply in the order of arrival.
-- Once a rename gives a name to a case, trials that arrive under it are that case's.
WITH RECURSIVE steps AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY min((received_at, line)), id) AS step,
           min(received_at) AS since,
           any_value(record->>'old') AS old, any_value(record->>'new') AS new
    FROM internal.amendments
    WHERE kind = 'rename' AND v = 1 AND id NOT IN (SELECT id FROM internal.retracted)
    GROUP BY id
), starts AS (
    SELECT unnest([old, new]) AS name, 0 AS step, TIMESTAMP '-infinity' AS since FROM steps
    UNION SELECT new, step, since FROM steps
), trail AS (
    -- Only the renames that touch a name are followed: a moved folder has thousands of others.
    SELECT name, step, name AS called, step AS reached FROM starts
    UNION ALL
    SELECT name, trail.step, arg_min_null(new, steps.step), min(steps.step)
    FROM trail JOIN steps ON old = called AND steps.step > reached GROUP BY name, trail.step
), ends AS (
    SELECT name, step, arg_max_null(called, reached) AS called FROM trail GROUP BY name, step
)
SELECT name, since,
       lead(since, 1, TIMESTAMP 'infinity') OVER (PARTITION BY name ORDER BY step) AS until, called
FROM starts JOIN ends USING (name, step)
