-- The newest trials that did not pass, of each case and subject.
SELECT series_id::VARCHAR, id, strftime(happened_at, '%Y-%m-%d %H:%M'), outcome,
       commit_sha[:10], coalesce(message, failure_class)[:$longest]
FROM $trials WHERE outcome IN ('failed', 'ungradable') AND NOT cached
QUALIFY row_number() OVER (
    PARTITION BY $track ORDER BY happened_at DESC, received_at DESC, line DESC, id) <= $most
ORDER BY happened_at DESC, received_at DESC, line DESC, id
