-- The rules of a run with `focus` list their conditions. Those of other rules are stored with their sentences.
SELECT r.id, u.id,
       iif(j.value IN (SELECT a.value FROM lode_pattern q, json_each(q.detail) a WHERE q.id = u.antecedent_id), 'if', 'then'),
       c.condition, c.field, c.value
FROM lode_run r
CROSS JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
CROSS JOIN lode_pattern p ON p.id = u.consequent_id
CROSS JOIN json_each(p.detail) j
CROSS JOIN lode_tree_condition c ON c.run_id = r.id AND c.id = j.value
WHERE r.id IN (SELECT run_id FROM lode_tree_condition WHERE id = 0)
UNION ALL
SELECT d.run_id, d.result_id, json_extract(j.value, '$[0]'), json_extract(j.value, '$[1]'),
       json_extract(j.value, '$[2]'), json_extract(j.value, '$[3]')
FROM lode_description d CROSS JOIN json_each(d.conditions) j
UNION ALL
-- Each side of a rule that has neither is one condition.
SELECT r.id, u.id, s.value,
       CASE s.value WHEN 'if' THEN coalesce(u.antecedent, (SELECT pattern FROM lode_pattern WHERE id = u.antecedent_id))
                    ELSE coalesce(u.consequent, (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id))
       END, NULL, NULL
FROM lode_run r
CROSS JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each('["if", "then"]') s
WHERE r.miner = 'trees' AND r.id NOT IN (SELECT run_id FROM lode_tree_condition WHERE id = 0)
  AND NOT EXISTS (SELECT 1 FROM lode_description WHERE run_id = r.id AND result_id = u.id)
