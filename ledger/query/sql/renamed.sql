-- The trials under their cases' present names.
-- An identity covers the case's name, so the last series of one name is joined to the first of
-- the next, unless the two names share identities anyway.
WITH series AS (
    SELECT name, since, until, called, series_identity AS identity,
           min((happened_at, received_at, line)) AS began
    FROM $trials JOIN ($names) ON case_id = name AND received_at >= since AND received_at < until
    GROUP BY ALL
), placed AS (
    SELECT *, (name = called, min(began) OVER (PARTITION BY called, name), name, began) AS place,
           identity IS NOT NULL AND min(name) OVER sharing = max(name) OVER sharing AS is_own
    FROM series WINDOW sharing AS (PARTITION BY called, identity)
), marked AS (
    SELECT *, is_own AND lag(is_own) OVER in_turn AND lag(name) OVER in_turn <> name AS continues
    FROM placed WINDOW in_turn AS (PARTITION BY called ORDER BY place)
), numbered AS (
    SELECT *, count(*) FILTER (continues IS NOT true) OVER (PARTITION BY called ORDER BY place) AS run
    FROM marked
), moves AS (
    SELECT name, since, until, identity, called,
           arg_max(identity, place) OVER (PARTITION BY called, run) AS new_identity
    FROM numbered
)
SELECT trial.* REPLACE (coalesce(called, case_id) AS case_id,
                        coalesce(new_identity, series_identity) AS series_identity,
                        if(called IS NULL, series_id, NULL) AS series_id)
FROM $trials AS trial LEFT JOIN moves
  ON case_id = name AND series_identity IS NOT DISTINCT FROM identity
 AND received_at >= since AND received_at < until
