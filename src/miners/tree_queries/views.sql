-- A pattern's `family` is its template id. Its `detail` is its key: the ids of its constants, then of its edge labels,
-- then of its node labels. Template 0 is the user's antecedent in a run with `lhs`, and has no patterns.
-- In a run with `focus`, `constants` is -1 and `detail` lists ids of lode_tree_condition.

CREATE VIEW lode_tree_templates AS
SELECT t.run_id, t.id AS template_id, t.template,
       coalesce(t.sql, (SELECT sql FROM lode_statement WHERE run_id = t.run_id AND step = t.id)) AS sql,
       t.variables, nullif(t.constants, -1) AS constants
FROM lode_tree_template t WHERE t.id > 0;

CREATE VIEW lode_tree_patterns AS
SELECT t.run_id, t.id AS template_id, p.id AS pattern_id, p.pattern, p.nodes, t.variables,
       nullif(t.constants, -1) AS constants, p.support, p.expected_support, p.p_value, p.adjusted_p_value
FROM lode_tree_template t
JOIN lode_pattern p ON p.run_id = t.run_id AND p.family = t.id AND p.id BETWEEN t.first_id AND t.last_id;

CREATE VIEW lode_tree_constants AS
SELECT t.run_id, t.id AS template_id, p.id AS pattern_id, c.key + 1 AS position,
       (SELECT name FROM lode_node WHERE graph_id = r.graph_id AND id = c.value) AS node
FROM lode_run r
JOIN lode_tree_template t ON t.run_id = r.id AND t.constants > 0
JOIN lode_pattern p ON p.run_id = t.run_id AND p.family = t.id AND p.id BETWEEN t.first_id AND t.last_id
JOIN json_each(p.detail) c ON c.key < t.constants;

CREATE VIEW lode_tree_labels AS
SELECT t.run_id, t.id AS template_id, p.id AS pattern_id,
       iif(c.key < t.constants + t.edge_labels, 'edge', 'node') AS kind,
       c.key + 1 - t.constants - iif(c.key < t.constants + t.edge_labels, 0, t.edge_labels) AS position,
       (SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = c.value) AS label
FROM lode_run r
JOIN lode_tree_template t ON t.run_id = r.id AND t.constants >= 0
JOIN lode_pattern p ON p.run_id = t.run_id AND p.family = t.id AND p.id BETWEEN t.first_id AND t.last_id
JOIN json_each(p.detail) c ON c.key >= t.constants;

-- A rule's `family` is 1 if it is obvious, and its `detail` is the JSON array [head, antecedent template id, node map].
-- A negative template id -n is template n without the label of its variable.
-- `detail` is NULL if the antecedent is the stored pattern unchanged. Rows from schema 8 hold only the head, as a string.
CREATE VIEW lode_tree_rules AS
SELECT r.id AS run_id, u.id AS rule_id,
       coalesce(u.antecedent, (SELECT pattern FROM lode_pattern WHERE id = u.antecedent_id)) AS antecedent,
       (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id) AS consequent,
       json_extract(u.detail, iif(substr(u.detail, 1, 1) = '[', '$[0]', '$')) AS head,
       u.support, u.antecedent_support, u.confidence, u.lift, u.score, u.family AS obvious,
       u.antecedent_id, u.consequent_id, iif(r.version IS NULL, u.lift, u.conditional_lift) AS conditional_lift,
       u.expected_support, u.p_value, u.adjusted_p_value
FROM lode_run r JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'trees';
