-- One row for each series. `outcomes` has a letter for each trial, oldest first:
-- Passed, Failed, Ungradable, Skipped, or Cached whatever the replay said.
-- `marks` has one for each run, and only where `sightings.sql` is needed to read its failures.
WITH marked AS NOT MATERIALIZED (
    SELECT *, CASE WHEN cached THEN 'C' WHEN outcome = 'passed' THEN 'P'
                   WHEN outcome = 'failed' THEN 'F' WHEN outcome = 'skipped' THEN 'S'
                   ELSE 'U' END AS letter,
           $is_main AS is_main
    FROM $trials
), totals AS (
    SELECT series_id, $series_fields, count(*) AS trials,
           min(letter) AS least_letter, max(letter) AS greatest_letter,
           bool_or(is_main AND letter IN $graded) AS on_main,
           min(happened_at) AS first_at, max(happened_at) AS last_at,
           max($believed_at) AS last_believed_at,
           max(received_at) AS last_received_at, max(line) AS last_line
    FROM marked GROUP BY series_id
), chosen AS MATERIALIZED (
    FROM totals
    QUALIFY $all_series OR row_number() OVER (
        PARTITION BY case_id, $subject
        ORDER BY on_main DESC, last_believed_at DESC, last_at DESC, last_received_at DESC,
                 last_line DESC, series_id) = 1
), mixed AS MATERIALIZED (
    -- Sorting is most of the cost, and a series with one kind of outcome needs none.
    SELECT series_id, letter, happened_at, received_at, line, series_fingerprint, commit_sha,
           model, is_main, $run_columns
    FROM marked
    WHERE series_id IN (
        SELECT series_id FROM chosen
        WHERE least_letter <> greatest_letter OR least_letter IN $failing)
), ordered AS (
    SELECT series_id,
           string_agg(letter, '' ORDER BY $oldest_first, letter) AS outcomes
    FROM mixed GROUP BY series_id
), by_inputs AS (
    SELECT series_id, count(*) FILTER (letter IN $failing) AS failures,
           if(series_fingerprint IS NULL AND commit_sha IS NULL,
              bool_or(bool_or(letter = 'P')) OVER (PARTITION BY series_id),
              bool_or(letter = 'P')) AS has_pass
    FROM (SELECT series_id, letter, series_fingerprint,
                 if(series_fingerprint IS NULL, commit_sha, NULL) AS commit_sha FROM mixed)
    GROUP BY series_id, series_fingerprint, commit_sha
), flakes AS (
    SELECT series_id, sum(failures) AS flakes FROM by_inputs WHERE has_pass GROUP BY series_id
), suspects AS (
    -- One outage fails most series, and says nothing of them unless they still fail.
    SELECT series_id FROM mixed JOIN (SELECT series_id, on_main FROM chosen) USING (series_id)
    GROUP BY series_id
    HAVING bool_or(CASE WHEN letter IN $failing THEN NOT $in_outage END)
        OR count(*) FILTER (letter IN $failing) > 1 AND coalesce(
            max($believed_at) FILTER (letter IN $failing)
                >= max($believed_at) FILTER (letter = 'P' AND is_main = on_main), true)
), suspected AS (
    SELECT *, series_id AS track FROM mixed
    WHERE letter IN $graded AND series_id IN (SELECT series_id FROM suspects)
), read AS (
    SELECT series_id, count(*) FILTER (is_flake AND is_main = on_main) AS own_flakes,
           bool_or(is_flake AND is_main <> on_main) AS flakes_elsewhere,
           string_agg(if(is_main = on_main, mark, NULL), ''
                      ORDER BY $oldest_first, mark) AS marks,
           string_agg(if(is_main = on_main, concat_ws(' ', graded, failed), NULL), ' '
                      ORDER BY $oldest_first, mark) AS counts
    FROM $sightings JOIN (SELECT series_id, on_main FROM chosen) ON track = series_id
    GROUP BY series_id
)
SELECT $series_names, series_id::VARCHAR, first_at, last_at, coalesce(flakes, 0),
       coalesce(outcomes, repeat(least_letter, trials)),
       marks, counts, own_flakes, flakes_elsewhere
FROM chosen LEFT JOIN ordered USING (series_id) LEFT JOIN flakes USING (series_id)
            LEFT JOIN read USING (series_id)
ORDER BY $series_names
