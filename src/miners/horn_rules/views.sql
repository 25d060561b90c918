-- A rule's `family` is the node count of its antecedent. `detail` is the integer array that storage.rs describes.
CREATE VIEW lode_closing_rules AS
SELECT r.id AS run_id, u.id AS rule_id, u.antecedent, u.consequent,
       (SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = json_extract(u.detail, '$[3]')) AS label,
       CASE WHEN u.family > 2 THEN 'path' WHEN json_array_length(u.detail) > 9 THEN 'parallel' ELSE 'edge' END AS shape,
       u.family AS nodes, u.support, u.antecedent_support, u.confidence,
       json_extract(u.detail, '$[1]') AS label_support,
       u.support * 1.0 / json_extract(u.detail, '$[1]') AS head_coverage,
       json_extract(u.detail, '$[0]') AS pca_support,
       u.support * 1.0 / json_extract(u.detail, '$[0]') AS pca_confidence,
       json_extract(u.detail, '$[2]') AS circular_support, u.lift, u.score,
       CASE WHEN json_array_length(u.detail) % 3 = 0 THEN json_extract(u.detail, '$[#-1]') END AS distinct_support,
       CASE WHEN json_array_length(u.detail) % 3 = 0 THEN json_extract(u.detail, '$[#-1]') = 0
            WHEN json_extract(u.detail, '$[2]') = u.support THEN 1 END AS obvious,
       u.expected_support, u.p_value, u.adjusted_p_value
FROM lode_run r JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'horn_rules' AND u.family > 0;

-- One row per edge of an antecedent.
CREATE VIEW lode_closing_labels AS
SELECT r.id AS run_id, u.id AS rule_id, e.key / 3 - 1 AS position,
       (SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = e.value) AS label
FROM lode_run r
JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
JOIN json_each(u.detail) e ON e.key >= 6 AND e.key % 3 = 0
WHERE r.miner = 'horn_rules' AND u.family > 0;

-- The rules that only a prediction model has. Their `family` is 0, and model_rule.rs describes their `detail`.
CREATE VIEW lode_model_rules AS
SELECT r.id AS run_id, u.id AS rule_id, u.antecedent, u.consequent,
       (SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = json_extract(u.detail, '$[1]') / 2) AS label,
       CASE json_extract(u.detail, '$[0]') WHEN 0 THEN 'path' WHEN 1 THEN 'ordered path' WHEN 2 THEN 'constant'
                                           ELSE 'prior' END AS kind,
       json_array_length(u.detail) - 4 AS edges, u.support, u.antecedent_support, u.confidence,
       json_extract(u.detail, '$[2]') >= 0 AS support_exact
FROM lode_run r JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'horn_rules' AND u.family = 0;
