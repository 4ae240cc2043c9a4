-- One row for each arm's trials of one case that may be pooled; a case's newest row comes last.
WITH cells AS (
    SELECT case_id, arm, series_id, fixture, harness, harness_version, $also_by AS arm_field,
           $series_fields, min($cluster) AS cluster,
           max(happened_at) AS last_at, max(received_at) AS last_received_at,
           max(line) AS last_line, count(*) AS trials, count(*) FILTER (graded) AS counted,
           [$tallies]::DOUBLE[] AS tallies
    FROM $rows GROUP BY ALL
)
SELECT case_id, arm, series_id::VARCHAR, series_identity, $varied, $fixed,
       to_json(struct_pack($setting))::VARCHAR, cluster, trials, counted, tallies
FROM cells
ORDER BY case_id, last_at, last_received_at, last_line,
         arm, series_id, fixture, harness, harness_version, arm_field
