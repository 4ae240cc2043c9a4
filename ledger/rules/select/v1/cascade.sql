-- A cascade's trials, replayed: the nth trial of a case in one stage hands on to the nth in the
-- next. The last stage that runs gives the result, and every stage that runs is paid for.
WITH seated AS MATERIALIZED (
    SELECT $columns, $stage AS stage, $escalates AS escalates,
           row_number() OVER (
               PARTITION BY case_id, $stage
               ORDER BY series_identity, run_id, attempt, repetition,
                        happened_at, received_at, line, id) AS seat
    FROM $trials WHERE $stage NOTNULL
), ends AS (
    SELECT case_id, seat, coalesce(min(stage) FILTER (NOT escalates), $stages) AS last_stage
    FROM seated GROUP BY case_id, seat HAVING count(*) = $stages
), spent AS (
    SELECT case_id, seat, last_stage AS stage,
           $duration AS all_duration_s, $cost AS all_cost_usd, $usage AS all_usage
    FROM seated JOIN ends USING (case_id, seat) WHERE seated.stage <= last_stage
    GROUP BY case_id, seat, last_stage
)
SELECT seated.* REPLACE (all_duration_s AS duration_s, all_cost_usd AS cost_usd,
                         all_usage AS usage),
       seated.stage > 1 AS escalated
FROM seated JOIN spent USING (case_id, seat, stage)
