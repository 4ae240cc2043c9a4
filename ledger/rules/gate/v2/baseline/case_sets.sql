-- Each distinct set of cases that a first round ran, with the runs and legs that ran it.
WITH tried AS MATERIALIZED (
    SELECT $run AS run, $leg AS leg, series_id FROM $trials
    WHERE attempt = 1 AND $round = 1 AND outcome <> 'skipped'
), sets AS (
    SELECT series, list((run, leg)) AS legs, row_number() OVER () AS place
    FROM (SELECT run, leg, list_sort(list(DISTINCT series_id)) AS series FROM tried GROUP BY ALL)
    GROUP BY series
), names AS (
    SELECT series_id, any_value(case_id) AS case_id, $any_subject FROM $trials GROUP BY series_id
), members AS (
    SELECT place, list(case_id ORDER BY series_id) AS ids,
           list(subject ORDER BY series_id) AS subjects
    FROM (SELECT place, unnest(series) AS series_id FROM sets)
    JOIN (SELECT series_id, case_id, $subject AS subject FROM names) USING (series_id)
    GROUP BY place
)
SELECT legs, ids, subjects FROM sets JOIN members USING (place)
