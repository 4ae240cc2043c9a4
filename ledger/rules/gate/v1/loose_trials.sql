-- Trials without a run: each case's newest, with the rest of its panel and its retries.
FROM (SELECT *, (happened_at, received_at, line, id) AS place FROM $run)
WINDOW its_case AS (PARTITION BY case_id, $subject)
QUALIFY part IS NOT DISTINCT FROM arg_max_null(part, (retry = 0, place)) OVER its_case
     OR place > arg_max(place, (retry = 0, place)) OVER its_case
