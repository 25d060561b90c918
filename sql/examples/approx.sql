-- Queries over approximate patterns. They run on the example database of docs/approx.md.

-- The largest patterns of the latest run, those with the closest disjoint occurrence first.
SELECT pattern_id, pattern, edges, support, closest_cost
FROM lode_approx_patterns
WHERE run_id = (SELECT max(run_id) FROM lode_runs WHERE miner = 'approx')
ORDER BY closest_cost IS NULL, nodes DESC, closest_cost
LIMIT 20;

-- The patterns that contain one node.
SELECT p.pattern, p.support
FROM lode_pattern_members m JOIN lode_approx_patterns p USING (pattern_id)
WHERE m.run_id = 1 AND m.node = 'm1a';

-- The best pattern and its occurrences: the image of each node.
SELECT occurrence, cost, group_concat(stand_in || ' for ' || node, ', ') AS stand_ins
FROM lode_approx_matches
WHERE pattern_id = (SELECT result_id FROM lode_highlights WHERE run_id = 1 AND rank = 1)
GROUP BY occurrence;

-- The images of one node, each with its number of patterns of at least three nodes.
SELECT m.stand_in, m.penalty, count(*) AS patterns
FROM lode_approx_patterns p JOIN lode_approx_matches m USING (pattern_id)
WHERE p.run_id = 1 AND p.nodes >= 3 AND m.node = 'm1a' AND m.stand_in <> m.node
GROUP BY m.stand_in
ORDER BY patterns DESC;

-- Edges that an occurrence lacks: candidates for an interaction that was not observed.
SELECT source_stand_in, target_stand_in, count(*) AS patterns
FROM lode_approx_edges
WHERE run_id = 1 AND status = 'missing'
GROUP BY 1, 2
ORDER BY patterns DESC;

-- The number of exact and undecided supports, by pattern size.
SELECT nodes, count(*) AS patterns, sum(support_exact) AS exact, sum(undecided) AS undecided
FROM lode_approx_patterns
WHERE run_id = 1
GROUP BY nodes;
