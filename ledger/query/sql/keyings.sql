-- One row for each commit and case that has an identity under a scheme. The newest keying wins.
WITH in_force AS (
    SELECT id, received_at, line, record->>'commit' AS commit_sha, record->>'scheme' AS scheme,
           map_entries(from_json(record->'identities', '"MAP(VARCHAR, VARCHAR)"')) AS entries
    FROM internal.lines
    WHERE kind = 'keying' AND v = 1 AND id NOT IN (SELECT id FROM internal.retracted)
)
SELECT commit_sha, entry.key AS case_id, arg_max(entry.value, (received_at, line, id)) AS identity
FROM (SELECT *, unnest(entries) AS entry FROM in_force WHERE scheme IN ($schemes))
GROUP BY ALL
