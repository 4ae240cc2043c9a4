-- One row for each stored line: what a file of the cache holds.
WITH lines AS (
    SELECT batch, received_at, line, substr(stored, 8, 64) AS id,
           left(substr(stored, 83), -1) AS record
    FROM $lines
), parsed AS (
    SELECT *, from_json(record, $structure) AS fields FROM lines
), flat AS (
    SELECT batch, received_at, line, id, record, fields.kind, fields.v,
           -- A later version of a kind may mean something else, so it is kept but not read.
           coalesce(fields.kind = 'trial' AND fields.v = 1 AND fields.case_id IS NOT NULL
                    AND fields.outcome IN ('passed', 'failed', 'ungradable', 'skipped'),
                    false) AS is_trial,
           if(fields.kind = 'retraction' AND fields.v = 1, fields.records, NULL) AS targets,
           $trial_columns
    FROM parsed
)
SELECT *, hash($key) AS key_hash, $series_id AS series_id FROM flat
