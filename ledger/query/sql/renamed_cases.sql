-- The trials under their cases' present names, each with the identity that it had.
SELECT trial.* REPLACE (coalesce(called, case_id) AS case_id,
                        if(called IS NULL, series_id, NULL) AS series_id)
FROM $trials AS trial LEFT JOIN ($names)
  ON case_id = name AND received_at >= since AND received_at < until
