-- A pattern's `family` is the sum of its members' degrees, and its `detail` is [ordinary support, [items], [members]].
-- The members are omitted if they equal the extent of a non-empty pattern (lode_closed_run.lists_members = 0).
-- A rule's `family` is 1 if it only loosens a bound, and its `detail` is [the antecedent's ordinary support, the
-- pattern's ordinary support, [the antecedent's items]].

CREATE VIEW lode_closed_patterns AS
SELECT r.id AS run_id, p.id AS pattern_id, p.pattern, p.support,
       json_array_length(p.detail, '$[1]') AS items,
       json_extract(p.detail, '$[0]') AS ordinary_support,
       p.edges,
       iif(c.edges > 0, 2.0 * p.edges / (p.support * (p.support - 1.0)), NULL) AS density,
       (4 * c.edges * p.edges - p.family * p.family) / (4.0 * c.edges * c.edges) AS modularity,
       p.expected_support, p.p_value, p.adjusted_p_value
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
JOIN lode_closed_run c ON c.run_id = r.id;

CREATE VIEW lode_closed_rules AS
SELECT r.id AS run_id, u.id AS rule_id, u.antecedent,
       coalesce(u.consequent, (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id)) AS consequent,
       u.consequent_id AS pattern_id, u.support, u.confidence, u.lift,
       json_extract(u.detail, '$[1]') AS ordinary_support,
       json_extract(u.detail, '$[0]') AS ordinary_antecedent_support,
       1.0 * json_extract(u.detail, '$[1]') / json_extract(u.detail, '$[0]') AS ordinary_confidence,
       iif(c.edges > 0, u.score, NULL) AS modularity,
       u.family AS obvious,
       1.0 * json_extract(u.detail, '$[0]') / json_extract(u.detail, '$[1]') AS conditional_lift,
       u.expected_support, u.p_value, u.adjusted_p_value
FROM lode_run r
JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
JOIN lode_closed_run c ON c.run_id = r.id;

CREATE VIEW lode_pattern_items AS
SELECT r.id AS run_id, p.id AS pattern_id, i.name AS item, nullif(i.field, '') AS field,
       iif(i.implied_by IS NULL, 0, i.implied_by IN (SELECT value FROM json_each(p.detail, '$[1]'))) AS implied
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(p.detail, '$[1]') j
CROSS JOIN lode_closed_item i ON i.run_id = r.id AND i.id = j.value
WHERE r.miner = 'closed';

-- The consequent's rows are the items that the rule adds to its antecedent.
CREATE VIEW lode_closed_rule_items AS
SELECT r.id AS run_id, u.id AS rule_id,
       iif(j.value IN (SELECT value FROM json_each(u.detail, '$[2]')), 'antecedent', 'consequent') AS side,
       i.name AS item, nullif(i.field, '') AS field,
       iif(i.implied_by IS NULL, 0,
           i.implied_by IN (SELECT value FROM json_each(u.detail, '$[2]'))
           OR (j.value NOT IN (SELECT value FROM json_each(u.detail, '$[2]'))
               AND i.implied_by IN (SELECT value FROM json_each(p.detail, '$[1]')))) AS implied
FROM lode_run r
JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
CROSS JOIN lode_pattern p ON p.id = u.consequent_id
CROSS JOIN json_each(p.detail, '$[1]') j
CROSS JOIN lode_closed_item i ON i.run_id = r.id AND i.id = j.value
WHERE r.miner = 'closed';

-- The closed-pattern rows of lode_pattern_members, with a join order that is fast for one node.
CREATE VIEW lode_closed_memberships AS
SELECT r.id AS run_id, n.name AS node, p.id AS pattern_id
FROM lode_run r
CROSS JOIN lode_closed_run c ON c.run_id = r.id
CROSS JOIN lode_node n ON n.graph_id = r.graph_id
CROSS JOIN lode_closed_node h ON h.run_id = r.id AND h.node = n.id
CROSS JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
WHERE iif(c.lists_members,
          instr(replace(replace(substr(p.detail, instr(p.detail, '],[')), '[', ','), ']', ','), ',' || n.id || ','),
          NOT EXISTS (SELECT 1 FROM json_each(p.detail, '$[1]') j WHERE NOT instr(h.items, ',' || j.value || ',')));

-- The nodes that have all the items of a rule's antecedent and lack one of its consequent. They are never members
-- of the rule's group, in which its confidence is 1.
CREATE VIEW lode_closed_exceptions AS
SELECT r.id AS run_id, u.id AS rule_id,
       (SELECT name FROM lode_node WHERE graph_id = r.graph_id AND id = h.node) AS node
FROM lode_run r
JOIN lode_rule u ON u.run_id = r.id AND u.id BETWEEN r.first_id AND r.last_id
CROSS JOIN lode_pattern p ON p.id = u.consequent_id
CROSS JOIN lode_closed_node h ON h.run_id = r.id
WHERE NOT EXISTS (SELECT 1 FROM json_each(u.detail, '$[2]') j WHERE NOT instr(h.items, ',' || j.value || ','))
  AND EXISTS (SELECT 1 FROM json_each(p.detail, '$[1]') j WHERE NOT instr(h.items, ',' || j.value || ','));
