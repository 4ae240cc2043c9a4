-- The trials, none later than its piece of a run was moved to.
SELECT stated.* REPLACE (least(happened_at, latest) AS happened_at)
FROM $trials AS stated LEFT JOIN (
    SELECT unnest(
        from_json($moves, '[{"of_batch": "VARCHAR", "of_run": "VARCHAR", "latest": "TIMESTAMP"}]'),
        recursive := true)
) ON batch = of_batch AND coalesce(run_id, '') = of_run
