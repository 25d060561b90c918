-- One row per rule. The column lode_rule.detail is the array [hits, focus_nodes, together], which may go on with
-- [median_lag, p90_lag, uncensored triggers, uncensored support].
CREATE VIEW lode_temporal_rules AS
SELECT r.id AS run_id, u.id AS rule_id,
       (SELECT pattern FROM lode_pattern WHERE id = u.antecedent_id) AS antecedent,
       (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id) AS consequent,
       u.support, u.confidence, u.lift, u.score,
       u.antecedent_support AS triggers,
       json_extract(u.detail, '$[0]') AS hits,
       json_extract(u.detail, '$[0]') * 1.0 / u.antecedent_support AS hit_rate,
       json_extract(u.detail, '$[1]') AS focus_nodes,
       json_extract(u.detail, '$[2]') AS together,
       CASE WHEN json_extract(r.options, '$.min_lag') = 0 THEN json_extract(u.detail, '$[2]') ELSE 0 END AS same_tick,
       CASE WHEN r.status <> 'complete' THEN NULL
            WHEN EXISTS (SELECT 1 FROM lode_temporal_maximal WHERE run_id = r.id AND rule_id = u.id) THEN 1
            ELSE json_extract(r.options, '$.maximal') END AS maximal,
       u.antecedent_id, u.consequent_id, u.expected_support, u.p_value, u.adjusted_p_value,
       json_extract(u.detail, '$[3]') AS median_lag,
       json_extract(u.detail, '$[4]') AS p90_lag,
       json_extract(u.detail, '$[6]') * 1.0 / json_extract(u.detail, '$[5]') AS uncensored_confidence
FROM lode_run r JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'temporal';

-- One row per edge of an event. Its endpoints are named as in the notation, where the focus is u.
CREATE VIEW lode_temporal_event_edges AS
SELECT r.id AS run_id, p.id AS pattern_id,
       substr('uabcdefgh', json_extract(e.value, '$.source') + 1, 1) AS source,
       nullif(json_extract(p.detail, '$.nodes[' || json_extract(e.value, '$.source') || ']'), '') AS source_label,
       nullif(json_extract(e.value, '$.label'), '') AS label,
       json_extract(e.value, '$.directed') AS directed,
       substr('uabcdefgh', json_extract(e.value, '$.target') + 1, 1) AS target,
       nullif(json_extract(p.detail, '$.nodes[' || json_extract(e.value, '$.target') || ']'), '') AS target_label
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(p.detail, '$.edges') e
WHERE r.miner = 'temporal';

-- One row per step of a sequence.
CREATE VIEW lode_temporal_steps AS
SELECT r.id AS run_id, p.id AS pattern_id, s.key + 1 AS step,
       nullif(json_extract(s.value, '$.label'), '') AS label,
       json_extract(s.value, '$.direction') AS direction,
       json_extract(s.value, '$.role') AS role,
       nullif(json_extract(s.value, '$.name'), '') AS name
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(p.detail, '$.steps') s
WHERE r.miner = 'temporal';

-- One row per node that deviates from a rule between sequences.
CREATE VIEW lode_temporal_deviations AS
SELECT r.id AS run_id, a.id AS anomaly_id, a.rule_id, n.value AS node
FROM lode_run r
JOIN lode_anomaly a ON a.run_id = r.id AND a.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(a.detail, '$.deviating_nodes') n
WHERE r.miner = 'temporal';
