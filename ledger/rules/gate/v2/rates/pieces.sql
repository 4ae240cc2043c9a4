-- What each batch holds of each run, dated by the trial at one edge of it.
SELECT strftime(place.happened_at, '%Y-%m-%dT%H:%M:%S.%fZ'),
       strftime(place.received_at, '%Y-%m-%dT%H:%M:%S.%fZ'), place.line, place.id,
       batch, coalesce(run_id, ''), coalesce(system, '')
FROM (
    SELECT batch, run_id, $edge(struct_pack(happened_at, received_at, line, id)) AS place,
           max(labels['ci']) FILTER (attempt = 1) AS system
    FROM $trials GROUP BY batch, run_id
)
