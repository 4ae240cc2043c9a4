-- The rows of `names.sql`, from JSON.
SELECT unnest(from_json($changes,
    '[{"name": "VARCHAR", "since": "TIMESTAMP", "until": "TIMESTAMP", "called": "VARCHAR"}]'),
    recursive := true)
