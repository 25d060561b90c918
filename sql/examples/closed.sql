-- Queries over closed patterns. They apply to the first run of docs/closed.md.

-- The groups that have the highest modularity.
SELECT pattern_id, pattern, support, round(density, 3) AS density, round(modularity, 4) AS modularity
FROM lode_closed_patterns
WHERE run_id = 1
ORDER BY modularity DESC
LIMIT 10;

-- The members of the densest group of at least ten nodes.
SELECT node
FROM lode_pattern_members
WHERE pattern_id = (
    SELECT pattern_id FROM lode_closed_patterns WHERE run_id = 1 AND support >= 10 ORDER BY density DESC LIMIT 1);

-- The groups that one node belongs to, the most specific first.
SELECT pattern_id, pattern, support
FROM lode_closed_memberships JOIN lode_patterns USING (run_id, pattern_id)
WHERE run_id = 1 AND node = 'git'
ORDER BY support;

-- The patterns that have a given item.
SELECT pattern, support
FROM lode_pattern_items JOIN lode_patterns USING (run_id, pattern_id)
WHERE run_id = 1 AND item = 'implemented-in::perl'
ORDER BY support DESC;

-- The patterns that have several connected components.
SELECT pattern, count(*) AS components, sum(support) AS nodes
FROM lode_patterns
WHERE run_id = 1
GROUP BY pattern
HAVING components > 1
ORDER BY components DESC;

-- The rules of highest conditional lift: exact within the group, with a low confidence in the whole graph.
SELECT rule_id, antecedent, consequent, support, round(ordinary_confidence, 3) AS ordinary_confidence
FROM lode_closed_rules
WHERE run_id = 1 AND support >= 5 AND NOT obvious
ORDER BY conditional_lift DESC
LIMIT 10;

-- The items that rules conclude most often.
SELECT item, count(*) AS rules
FROM lode_closed_rule_items
WHERE run_id = 1 AND side = 'consequent' AND NOT implied
GROUP BY item
ORDER BY rules DESC
LIMIT 10;
