-- Who has met some cases. A trial that was retracted, or replayed from a cache, was still read.
SELECT case_id, fixture, batch, registration, labels['lineage'] AS lineage,
       $is_challenger AS is_challenger, $is_stock AS is_stock,
       id IN $calibrating AS is_calibration, count(*) AS trials, min(id) AS example
FROM internal.lines
WHERE is_trial AND outcome <> 'skipped' AND (case_id IN $names OR fixture IN $fixtures)
GROUP BY ALL ORDER BY example, batch
