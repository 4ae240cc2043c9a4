-- The first tries that have a value, in the newest series of each value, case and subject.
WITH valued AS (
    SELECT *, $value AS ranked FROM $trials WHERE $fresh AND ranked NOTNULL
)
FROM valued
QUALIFY $all_series OR series_id = arg_max(series_id, ($oldest_first))
                                   OVER (PARTITION BY ranked, case_id, $subject)
