-- The views of frequent subgraphs.
--
-- lode_pattern.family is 1 if the support is exact. lode_pattern.detail is a JSON array of
--   0  the label of each node, or '' for none
--   1  the edges, each as the integer label_id << 13 | directed << 12 | source << 6 | target
--   2  the support in each class, in the order of the run's option `classes`
--   3  only in a tested census, the standard deviation of the count in shuffled graphs
--
-- SQLite may expand a row of another miner before it tests r.miner, so the views pass NULL for its detail.

CREATE VIEW lode_subgraph_patterns AS
SELECT r.id AS run_id, p.id AS pattern_id, p.pattern, p.nodes, p.edges, p.edges - p.nodes + 1 AS cycles, p.support,
       p.family AS support_exact, p.expected_support,
       (p.support - p.expected_support)
           / nullif(json_extract(CASE r.miner WHEN 'subgraphs' THEN p.detail END, '$[3]'), 0) AS z_score,
       p.p_value, p.adjusted_p_value
FROM lode_run r JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'subgraphs';

CREATE VIEW lode_subgraph_nodes AS
SELECT r.id AS run_id, p.id AS pattern_id, n.key AS position, nullif(n.value, '') AS label
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(CASE r.miner WHEN 'subgraphs' THEN p.detail END, '$[0]') n
WHERE r.miner = 'subgraphs';

CREATE VIEW lode_subgraph_edges AS
SELECT r.id AS run_id, p.id AS pattern_id, (e.value >> 6) & 63 AS source, e.value & 63 AS target,
       (e.value >> 12) & 1 AS directed,
       (SELECT name FROM lode_label WHERE graph_id = r.graph_id AND id = e.value >> 13) AS label
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(CASE r.miner WHEN 'subgraphs' THEN p.detail END, '$[1]') e
WHERE r.miner = 'subgraphs';

CREATE VIEW lode_subgraph_classes AS
SELECT r.id AS run_id, p.id AS pattern_id, json_extract(r.options, '$.classes[' || c.key || '][0]') AS class,
       c.value AS support, json_extract(r.options, '$.classes[' || c.key || '][1]') AS graphs
FROM lode_run r
JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(CASE r.miner WHEN 'subgraphs' THEN p.detail END, '$[2]') c
WHERE r.miner = 'subgraphs';
