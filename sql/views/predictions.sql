-- The edges that `predict` stored, and the measures that `score` stored.

CREATE VIEW lode_predictions AS
SELECT p.run_id, g.name AS graph, p.rank,
       (SELECT name FROM lode_node WHERE graph_id = g.id AND id = p.source) AS source,
       (SELECT name FROM lode_label WHERE graph_id = g.id AND id = p.label) AS label,
       (SELECT name FROM lode_node WHERE graph_id = g.id AND id = p.target) AS target,
       p.score, p.rules, json_extract(p.rule_ids, '$[0]') AS rule_id,
       (SELECT confidence FROM lode_rule WHERE id = json_extract(p.rule_ids, '$[0]')) AS confidence, p.total,
       (SELECT nullif(json_group_array((SELECT name FROM lode_node WHERE graph_id = g.id AND id = e.value)), '[]')
        FROM json_each(p.paths, '$[0]') e) AS path
FROM lode_prediction p JOIN lode_graph g ON g.id = p.graph_id;

CREATE VIEW lode_prediction_rules AS
SELECT p.run_id, g.name AS graph, p.rank, j.key + 1 AS position, j.value AS rule_id,
       (SELECT nullif(json_group_array((SELECT name FROM lode_node WHERE graph_id = g.id AND id = e.value)), '[]')
        FROM json_each(p.paths, '$[' || j.key || ']') e) AS path
FROM lode_prediction p JOIN lode_graph g ON g.id = p.graph_id CROSS JOIN json_each(p.rule_ids) j;

CREATE VIEW lode_scores AS
SELECT s.run_id, g.name AS graph, t.name AS held_out, s.filters, json_extract(m.value, '$[0]') AS measure,
       json_extract(m.value, '$[1]') AS rules, json_extract(m.value, '$[2]') AS degree, s.test_edges
FROM lode_score s JOIN lode_graph g ON g.id = s.graph_id JOIN lode_graph t ON t.id = s.test_graph_id
CROSS JOIN json_each(s.measures) m;

CREATE VIEW lode_reliability AS
SELECT s.run_id, g.name AS graph, t.name AS held_out, s.filters, b.min_score, b.max_score, b.predictions, b.mean_score,
       b.observed
FROM lode_score s JOIN lode_graph g ON g.id = s.graph_id JOIN lode_graph t ON t.id = s.test_graph_id
JOIN lode_score_bin b ON b.score_id = s.id;
