-- The trials, with what metrics read. An ungradable trial that counts has found nothing:
-- it misses its own gold or, where it does not say, the most that a trial of its case had.
WITH marked AS NOT MATERIALIZED (
    SELECT *, NOT cached AND outcome IN $graded AS graded, outcome = 'ungradable' AS forfeit,
           if(coalesce(counts['tp'], counts['fp'], counts['fn']) IS NULL, NULL,
              coalesce(counts['tp'], 0) + coalesce(counts['fn'], 0)) AS own_gold
    FROM $trials
), golds AS (
    SELECT case_id, max(own_gold) AS case_gold
    FROM marked WHERE $borrows_gold AND NOT cached GROUP BY case_id
)
SELECT marked.*, if(forfeit, coalesce(own_gold, case_gold), own_gold) AS gold,
       if(forfeit, 0, coalesce(counts['tp'], 0)) AS tp,
       if(forfeit, 0, coalesce(counts['fp'], 0)) AS fp
FROM marked LEFT JOIN golds USING (case_id)
