-- Some cases' history on the main branch, run by run. Repeats within a run tend to fail
-- together, so its first trial stands for it, and the rest only tell a flake from a failure.
WITH tried AS (
    SELECT series_id, case_id, commit_sha, happened_at, received_at, line, id, repetition,
           coalesce(run_id, part) AS run, outcome = 'passed' AS passed,
           retry = 0 AND attempt = 1 AS fresh
    FROM $main WHERE case_id IN $cases AND (outcome = 'passed' OR outcome IN $failing)
), runs AS (
    SELECT *, CASE WHEN passed THEN 'P' WHEN bool_or(passed) OVER its_run THEN 'f' ELSE 'F' END
               AS letter,
           count(*) FILTER (fresh AND passed) OVER its_run AS passes,
           count(*) FILTER (fresh) OVER its_run AS trials,
           (happened_at, received_at, line, id) AS place
    FROM tried
    WINDOW its_run AS (
        PARTITION BY series_id, run, commit_sha
        ORDER BY NOT fresh, repetition, happened_at, received_at, line, id
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
    QUALIFY fresh AND row_number() OVER its_run = 1
), releases AS (
    SELECT unnest(from_json($releases, '[{"case_id": "VARCHAR", "released_at": "TIMESTAMP"}]'),
                  recursive := true)
)
SELECT series_id::VARCHAR AS id,
       string_agg(letter, '' ORDER BY happened_at, received_at, line, id) AS runs,
       list(commit_sha ORDER BY happened_at, received_at, line, id)[-$most_commits:] AS commits,
       coalesce(arg_max(id, place, 5) FILTER (NOT passed), []) AS failures,
       arg_max(id, place) AS newest,
       (count(*) FILTER (happened_at < released_at),
        coalesce(sum(passes) FILTER (happened_at < released_at), 0),
        coalesce(sum(trials) FILTER (happened_at < released_at), 0)) AS forgiven
FROM runs LEFT JOIN releases USING (case_id) GROUP BY series_id
