-- The views that all miners share. A name in braces is replaced by the miners' expressions: see store::SharedColumn.

CREATE VIEW lode_runs AS
SELECT r.id AS run_id, g.name AS graph, r.miner, r.options, r.status, r.stop_reason, r.started_at, r.updated_at,
       r.seconds, r.patterns, r.rules, r.anomalies, r.parent_id AS parent_run_id, r.notes,
       r.version, r.alpha, r.significant_patterns, r.significant_rules, r.previous_id AS previous_run_id
FROM lode_run r JOIN lode_graph g ON g.id = r.graph_id;

CREATE VIEW lode_patterns AS
SELECT r.id AS run_id, p.id AS pattern_id, p.pattern, p.nodes, p.edges, p.support,
       {support_exact} AS support_exact,
       p.expected_support, p.p_value, p.adjusted_p_value, p.result_key,
       (SELECT sentence FROM lode_description WHERE run_id = r.id AND result_id = p.id) AS sentence
FROM lode_run r JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id;

CREATE VIEW lode_rules AS
SELECT r.id AS run_id, u.id AS rule_id,
       coalesce(u.antecedent, (SELECT pattern FROM lode_pattern WHERE id = u.antecedent_id)) AS antecedent,
       coalesce(u.consequent, (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id)) AS consequent,
       u.support, u.confidence, u.lift, u.score, u.antecedent_support, u.antecedent_id, u.consequent_id,
       {rule_head} AS head,
       {rule_obvious} AS obvious,
       u.expected_support, u.p_value, u.adjusted_p_value, u.result_key,
       (SELECT sentence FROM lode_description WHERE run_id = r.id AND result_id = u.id) AS sentence,
       {rule_support_exact} AS support_exact
FROM lode_run r JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id;

-- Unless its miner splits a rule into conditions, each side is one condition.
CREATE VIEW lode_rule_conditions AS
SELECT r.id AS run_id, u.id AS rule_id, s.value AS side,
       CASE s.value WHEN 'if' THEN coalesce(u.antecedent, (SELECT pattern FROM lode_pattern WHERE id = u.antecedent_id))
                    ELSE coalesce(u.consequent, (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id))
       END AS condition, NULL AS field, NULL AS value
FROM lode_run r
CROSS JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each('["if", "then"]') s
WHERE r.miner NOT IN ({rule_conditions.miners}){rule_conditions.union};

CREATE VIEW lode_anomalies AS
SELECT r.id AS run_id, a.id AS anomaly_id, a.rule_id, a.pattern, a.support, a.outlierness
FROM lode_run r JOIN lode_anomaly a ON a.run_id = r.id AND a.id BETWEEN r.first_id AND r.last_id;

CREATE VIEW lode_pattern_members AS
SELECT r.id AS run_id, p.id AS pattern_id,
       (SELECT name FROM lode_node WHERE graph_id = r.graph_id AND id = m.value) AS node
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each({members}) m
WHERE r.miner IN ({members.miners}) AND {member_filter};

CREATE VIEW lode_highlights AS
SELECT r.id AS run_id, h.key + 1 AS rank, h.value AS result_id,
       json_extract(r.highlight_details, '$[' || h.key || '][0]') AS similar_results,
       json_extract(r.highlight_details, '$[' || h.key || '][1]') AS remark,
       json_extract(r.highlight_details, '$[' || h.key || '][2]') AS variant
FROM lode_run r, json_each(r.highlights) h;

CREATE VIEW lode_statements AS
SELECT run_id, step, purpose, sql, name, description, way, native_sql, estimated_rows, actual_rows FROM lode_statement;

CREATE VIEW lode_exceptions AS
SELECT e.run_id, e.rank, e.rule_id, n.name AS node, n.source_table, n.source_key, e.expected, e.found, e.surprise
FROM lode_exception e
CROSS JOIN lode_run r ON r.id = e.run_id
CROSS JOIN lode_node n ON n.graph_id = r.graph_id AND n.id = e.node;

CREATE VIEW lode_permutation_tests AS
SELECT run_id, result_id, null_model, permutations, seed + 0 AS seed, observed, null_mean, null_sd,
       (observed - null_mean) / nullif(null_sd, 0) AS z_score, p_value, adjusted_p_value
FROM lode_permutation_test;
