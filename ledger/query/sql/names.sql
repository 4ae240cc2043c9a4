-- What each name that a rename mentions is called now. Renames apply in the order of arrival.
-- Once a rename gives a name to a case, trials that arrive under it are that case's.
WITH steps AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY min((received_at, line)), id) AS step,
           min(received_at) AS since,
           any_value(record->>'old') AS old, any_value(record->>'new') AS new
    FROM internal.lines
    WHERE kind = 'rename' AND v = 1 AND id NOT IN (SELECT id FROM internal.retracted)
    GROUP BY id
), starts AS (
    SELECT unnest([old, new]) AS name, 0 AS step, TIMESTAMP '-infinity' AS since FROM steps
    UNION SELECT new, step, since FROM steps
)
SELECT name, since,
       lead(since, 1, TIMESTAMP 'infinity') OVER (PARTITION BY name ORDER BY step) AS until,
       list_reduce(renames[step + 1:], lambda held, next: if(next[1] = held[2], next, held),
                   [name, name])[2] AS called
FROM starts, (SELECT list([old, new] ORDER BY step) AS renames FROM steps)
