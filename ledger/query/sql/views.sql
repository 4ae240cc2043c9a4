-- The public views. Their names and columns are a promise: add, never change.
CREATE VIEW trials AS
SELECT id, received_at, $fields, series_id::VARCHAR AS series_id FROM internal.evidence;

CREATE VIEW series AS
SELECT series_id::VARCHAR AS series_id, $series_fields,
       count(*) FILTER (outcome = 'passed' AND NOT cached) AS passed,
       count(*) FILTER (outcome = 'failed' AND NOT cached) AS failed,
       count(*) FILTER (outcome = 'ungradable' AND NOT cached) AS ungradable,
       count(*) FILTER (outcome = 'skipped' AND NOT cached) AS skipped,
       count(*) FILTER (cached) AS cached,
       passed + failed AS graded,
       min(happened_at) AS first_at, max(happened_at) AS last_at
FROM internal.evidence GROUP BY series_id;

CREATE VIEW records AS
SELECT id, kind, record::JSON AS record, min(received_at) AS received_at
FROM (SELECT id, kind, record, received_at FROM internal.lines) GROUP BY id, kind, record;

CREATE VIEW decisions AS
SELECT id, record ->> 'rule' AS rule, record ->> 'verdict' AS verdict,
       record ->> 'summary' AS summary,
       TRY_CAST(record ->> 'decided_at' AS TIMESTAMP) AS decided_at,
       record ->> 'policy' AS policy,
       TRY_CAST(record ->> '$$.evidence.count' AS BIGINT) AS evidence_count,
       record -> 'question' AS question, record -> 'figures' AS figures,
       record -> 'findings' AS findings
FROM (SELECT DISTINCT id, record FROM internal.lines WHERE kind = 'decision' AND v = 1)
WHERE id NOT IN (SELECT id FROM internal.retracted);
