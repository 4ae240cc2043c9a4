-- One row for each series. `outcomes` has a letter for each trial, oldest first:
-- Passed, Failed, Ungradable, Skipped, or Cached whatever the replay said.
WITH marked AS NOT MATERIALIZED (
    SELECT *, CASE WHEN cached THEN 'C' WHEN outcome = 'passed' THEN 'P'
                   WHEN outcome = 'failed' THEN 'F' WHEN outcome = 'skipped' THEN 'S'
                   ELSE 'U' END AS letter
    FROM $trials
), totals AS (
    SELECT series_id, $series_fields, count(*) AS trials,
           min(letter) AS least_letter, max(letter) AS greatest_letter,
           min(happened_at) AS first_at, max(happened_at) AS last_at,
           max(received_at) AS last_received_at, max(line) AS last_line
    FROM marked GROUP BY series_id
), chosen AS MATERIALIZED (
    FROM totals
    QUALIFY $all_series OR row_number() OVER (
        PARTITION BY case_id, $subject
        ORDER BY last_at DESC, last_received_at DESC, last_line DESC, series_id) = 1
), mixed AS MATERIALIZED (
    -- Sorting is most of the cost, and a series with one kind of outcome needs none.
    SELECT series_id, letter, happened_at, received_at, line, series_fingerprint,
           if(series_fingerprint IS NULL, commit_sha, NULL) AS commit_sha
    FROM marked
    WHERE series_id IN (SELECT series_id FROM chosen WHERE least_letter <> greatest_letter)
), ordered AS (
    SELECT series_id,
           string_agg(letter, '' ORDER BY happened_at, received_at, line, letter) AS outcomes
    FROM mixed GROUP BY series_id
), by_inputs AS (
    SELECT series_id, count(*) FILTER (letter IN $failing) AS failures,
           if(series_fingerprint IS NULL AND commit_sha IS NULL,
              bool_or(bool_or(letter = 'P')) OVER (PARTITION BY series_id),
              bool_or(letter = 'P')) AS has_pass
    FROM mixed GROUP BY series_id, series_fingerprint, commit_sha
), flakes AS (
    SELECT series_id, sum(failures) AS flakes FROM by_inputs WHERE has_pass GROUP BY series_id
)
SELECT $series_names, series_id::VARCHAR, first_at, last_at, coalesce(flakes, 0),
       coalesce(outcomes, repeat(least_letter, trials))
FROM chosen LEFT JOIN ordered USING (series_id) LEFT JOIN flakes USING (series_id)
ORDER BY $series_names
