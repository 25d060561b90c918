-- The views of the dynamic-rule miner.
--
-- The detail column of a pattern or an anomaly is a JSON object:
--   parts  [change, old label, new label, time, variable, target variable, directed] for each node, then each edge
--   steps  series * 2^32 + step, for each step in which the result occurs
--   roles  [step encoded as above, variable, [node, ...]], for an anomaly
--   total  the denominator of the outlierness, if it counts occurrences
--   names  the text of each node label by id, if the labels are node names
-- The family column of a pattern is its number of changes.

CREATE VIEW lode_dynamic_rules AS
SELECT r.id AS run_id, u.id AS rule_id, p.id AS pattern_id, u.antecedent, p.pattern AS consequent, p.nodes, p.edges,
       p.family AS changes, u.support, u.antecedent_support, u.confidence, u.score,
       u.lift, u.expected_support, u.p_value, u.adjusted_p_value
FROM lode_run r
JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
JOIN lode_pattern p ON p.id = u.consequent_id
WHERE r.miner = 'dynamic';

CREATE VIEW lode_dynamic_anomalies AS
SELECT r.id AS run_id, a.id AS anomaly_id, a.rule_id, a.pattern, a.support, a.outlierness,
       json_extract(a.detail, '$.steps[0]') & 0xffffffff AS first_step,
       (SELECT name FROM lode_node
        WHERE graph_id = r.graph_id AND id = json_extract(a.detail, '$.roles[0][2][0]')) AS first_node
FROM lode_run r JOIN lode_anomaly a ON a.run_id = r.id AND a.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'dynamic';

CREATE VIEW lode_dynamic_pattern_parts AS
SELECT r.id AS run_id, p.id AS pattern_id,
       CASE WHEN json_extract(e.value, '$[5]') IS NULL THEN 'node' ELSE 'edge' END AS part,
       json_extract(e.value, '$[4]') AS variable, json_extract(e.value, '$[5]') AS target,
       json_extract(e.value, '$[6]') AS directed, json_extract(e.value, '$[0]') AS change,
       coalesce((SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = json_extract(e.value, '$[1]')),
                json_extract(p.detail, '$.names."' || json_extract(e.value, '$[1]') || '"')) AS old_label,
       coalesce((SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = json_extract(e.value, '$[2]')),
                json_extract(p.detail, '$.names."' || json_extract(e.value, '$[2]') || '"')) AS label,
       json_extract(e.value, '$[3]') AS time
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(p.detail, '$.parts') e
WHERE r.miner = 'dynamic';

CREATE VIEW lode_dynamic_anomaly_parts AS
SELECT r.id AS run_id, a.id AS anomaly_id,
       CASE WHEN json_extract(e.value, '$[5]') IS NULL THEN 'node' ELSE 'edge' END AS part,
       json_extract(e.value, '$[4]') AS variable, json_extract(e.value, '$[5]') AS target,
       json_extract(e.value, '$[6]') AS directed, json_extract(e.value, '$[0]') AS change,
       coalesce((SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = json_extract(e.value, '$[1]')),
                json_extract(a.detail, '$.names."' || json_extract(e.value, '$[1]') || '"')) AS old_label,
       coalesce((SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = json_extract(e.value, '$[2]')),
                json_extract(a.detail, '$.names."' || json_extract(e.value, '$[2]') || '"')) AS label,
       json_extract(e.value, '$[3]') AS time
FROM lode_run r
JOIN lode_anomaly a ON a.run_id = r.id AND a.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(a.detail, '$.parts') e;

CREATE VIEW lode_dynamic_pattern_steps AS
SELECT r.id AS run_id, p.id AS pattern_id,
       (SELECT nullif(name, '') FROM lode_series
        WHERE graph_id = r.graph_id AND id = s.value >> 32
          AND json_extract(r.options, '$.tick') IS NULL) AS series,
       s.value & 0xffffffff AS step,
       json_extract(r.options, '$.start_time') + s.value * json_extract(r.options, '$.step_time') AS time
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(p.detail, '$.steps') s
WHERE r.miner = 'dynamic';

CREATE VIEW lode_dynamic_anomaly_steps AS
SELECT r.id AS run_id, a.id AS anomaly_id, a.rule_id,
       (SELECT nullif(name, '') FROM lode_series
        WHERE graph_id = r.graph_id AND id = s.value >> 32
          AND json_extract(r.options, '$.tick') IS NULL) AS series,
       s.value & 0xffffffff AS step,
       json_extract(r.options, '$.start_time') + s.value * json_extract(r.options, '$.step_time') AS time
FROM lode_run r
JOIN lode_anomaly a ON a.run_id = r.id AND a.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(a.detail, '$.steps') s;

CREATE VIEW lode_dynamic_anomaly_nodes AS
SELECT r.id AS run_id, a.id AS anomaly_id, a.rule_id,
       (SELECT nullif(name, '') FROM lode_series
        WHERE graph_id = r.graph_id AND id = json_extract(o.value, '$[0]') >> 32
          AND json_extract(r.options, '$.tick') IS NULL) AS series,
       json_extract(o.value, '$[0]') & 0xffffffff AS step,
       json_extract(r.options, '$.start_time')
           + json_extract(o.value, '$[0]') * json_extract(r.options, '$.step_time') AS time,
       json_extract(o.value, '$[1]') AS variable,
       (SELECT name FROM lode_node WHERE graph_id = r.graph_id AND id = n.value) AS node
FROM lode_run r
JOIN lode_anomaly a ON a.run_id = r.id AND a.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(a.detail, '$.roles') o
CROSS JOIN json_each(o.value, '$[2]') n;
