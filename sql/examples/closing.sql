-- Queries over closing rules and their predictions. To try them:
--   graphlode import d.db datasets/debian/edges.csv --graph debian && graphlode split d.db
--   graphlode mine trees d.db --graph debian-train --closing && graphlode predict d.db
--   sqlite3 -table d.db < sql/examples/closing.sql

-- The rules that pass AMIE's usual thresholds.
SELECT antecedent, consequent, support, round(pca_confidence, 2) AS pca_confidence
FROM lode_closing_rules
WHERE run_id = 1 AND head_coverage >= 0.01 AND pca_confidence >= 0.1
ORDER BY pca_confidence DESC;

-- What follows from one label, found by structure and not by text.
SELECT antecedent, consequent, round(confidence, 2) AS confidence
FROM lode_closing_rules
WHERE run_id = 1 AND label <> 'recommends'
  AND rule_id IN (SELECT rule_id FROM lode_closing_labels WHERE run_id = 1 AND label = 'recommends')
ORDER BY score DESC;

-- The three best predictions for each label.
SELECT source, label, target, round(score, 2) AS score, rules
FROM (SELECT *, row_number() OVER (PARTITION BY label ORDER BY rank) AS label_rank FROM lode_predictions WHERE run_id = 1)
WHERE label_rank <= 3;

-- The rules behind the best prediction.
SELECT p.source, p.target, r.antecedent, round(r.confidence, 2) AS confidence
FROM lode_predictions p
JOIN lode_prediction_rules b USING (run_id, graph, rank)
JOIN lode_rules r ON r.rule_id = b.rule_id
WHERE p.run_id = 1 AND p.rank = 1
ORDER BY b.position;

-- How often predictions are among the held-out edges, by the number of rules that agree on them.
WITH held_out AS MATERIALIZED (SELECT source, label, target FROM lode_edges WHERE graph = 'debian-test')
SELECT rules, count(*) AS predictions, round(count(h.source) * 1.0 / count(*), 3) AS share_right
FROM lode_predictions p
LEFT JOIN held_out h ON h.source = p.source AND h.target = p.target AND h.label IS p.label
WHERE p.run_id = 1
GROUP BY rules;
