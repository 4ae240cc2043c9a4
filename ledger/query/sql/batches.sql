WITH held AS (
    SELECT batch, received_at, kind, count(*) AS count,
           list(DISTINCT run_id) FILTER (is_trial AND run_id IS NOT NULL) AS runs
    FROM internal.lines WHERE batch IN $batches AND kind <> 'batch'
    GROUP BY batch, received_at, kind
)
SELECT batch AS id, received_at,
       map_from_entries(list((kind, count) ORDER BY kind)) AS kinds,
       list_sort(flatten(list(runs)))[:$most_runs] AS runs
FROM held GROUP BY batch, received_at ORDER BY received_at DESC, id
