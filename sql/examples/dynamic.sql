-- Queries on a run of `graphlode mine dynamic`. They return rows on the orders of docs/dynamic.md.

-- Rules that predict several changes at once from a state before them.
SELECT rule_id, antecedent, consequent, support, round(confidence, 2) AS confidence
FROM lode_dynamic_rules
WHERE run_id = 1 AND changes >= 3 AND antecedent <> ''
ORDER BY score DESC;

-- Rules in which a payment clears, selected by structure and not by text.
SELECT rule_id, consequent, support
FROM lode_dynamic_rules
WHERE run_id = 1 AND pattern_id IN (
    SELECT pattern_id FROM lode_dynamic_pattern_parts
    WHERE run_id = 1 AND part = 'node' AND change = 'relabel' AND label = 'cleared')
ORDER BY score DESC;

-- Each anomaly beside the rule that it breaks, rarest first.
SELECT r.consequent AS expected, a.pattern AS saw, a.support, round(a.outlierness, 3) AS outlierness
FROM lode_anomalies a JOIN lode_rules r USING (run_id, rule_id)
WHERE run_id = 1
ORDER BY a.outlierness DESC;

-- One incident violates a rule and its subpatterns. This lists each node and step once, with the rules that it broke.
SELECT step, node, count(DISTINCT rule_id) AS rules_broken
FROM lode_dynamic_anomaly_nodes
WHERE run_id = 1
GROUP BY series, step, node
ORDER BY rules_broken DESC, step;

-- The additions that were expected and did not happen.
SELECT DISTINCT s.step, p.part, p.label
FROM lode_dynamic_anomaly_parts p JOIN lode_dynamic_anomaly_steps s USING (run_id, anomaly_id)
WHERE run_id = 1 AND p.change = 'missing'
ORDER BY s.step;

-- The whole history of one node, including its incident edges.
SELECT step, change, coalesce(node, source || ' -> ' || target) AS element, old_label, label
FROM lode_changes
WHERE graph = 'orders' AND 'order31' IN (node, source, target)
ORDER BY step;
