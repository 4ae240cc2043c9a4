-- The trials with the identities that a scheme's keyings give them. The rest keep their stamps.
SELECT trial.* REPLACE (coalesce(identity, series_identity) AS series_identity,
                        if(identity IS NULL, series_id, NULL) AS series_id)
FROM $trials AS trial LEFT JOIN ($keyings) AS keying (keyed_commit, keyed_case, identity)
  ON keyed_commit = if($keyable, commit_sha, NULL) AND keyed_case = case_id
