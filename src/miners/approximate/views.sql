-- The views of approximate patterns and their witnesses.
--
-- lode_pattern.detail is a JSON object with these keys:
--   members    the node ids of the pattern
--   edges      its edges, each encoded as 32 * (a position in members) + (a later position)
--   witness    its disjoint occurrences in ascending order of cost, each as
--              [cost, [the image of each member], [missing edges], [extra edges]]. The last two are omitted if the cost
--              is below 1. If nodes are matched by label, the witness is in the row of lode_approx_shape that
--              lode_pattern.family refers to.
--   look_alikes  in a run with `like`, the occurrences that share no node with the pattern, in the format of witness
--   closest    the cost of the first occurrence that shares no node with the pattern, if there is one
--   max        the upper bound on the support, if the support is not exact
--   occurrences  [observed, expected] numbers of all occurrences, if the p-value is theirs
--   undecided  1 if the bounds lie on both sides of min_support
--   extends    1 if the pattern has a frequent extension, or null if that is undecided

CREATE VIEW lode_approx_patterns AS
SELECT r.id AS run_id, p.id AS pattern_id, p.pattern, p.nodes, p.edges, p.support,
       coalesce(json_extract(p.detail, '$.max'), p.support) AS support_max,
       json_extract(p.detail, '$.max') IS NULL AS support_exact,
       json_extract(p.detail, '$.undecided') IS NOT NULL AS undecided,
       iif(json_type(p.detail, '$.extends') IS NULL, 1, NOT json_extract(p.detail, '$.extends')) AS maximal,
       json_extract(p.detail, '$.closest') + 0.0 AS closest_cost,
       (SELECT shape FROM lode_approx_shape WHERE run_id = r.id AND id = p.family) AS shape,
       p.expected_support, p.p_value, p.adjusted_p_value,
       json_extract(p.detail, '$.occurrences[0]') AS occurrences,
       json_extract(p.detail, '$.occurrences[1]') + 0.0 AS expected_occurrences,
       json_extract(r.options, '$.greedy') IS NULL AND json_extract(r.options, '$.like') IS NULL AS exhaustive
FROM lode_run r JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'approx';

-- Private: one row for each occurrence of each witness. The column found is the occurrence as JSON.
CREATE VIEW lode_approx_witness AS
SELECT r.id AS run_id, r.graph_id, json_extract(r.options, '$.by_label') AS by_label, p.id AS pattern_id, p.detail,
       o.key + 1 AS occurrence, o.value AS found, json_extract(o.value, '$[0]') + 0.0 AS cost
FROM lode_run r JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
CROSS JOIN json_each(coalesce(
    json_extract(p.detail, '$.witness'),
    (SELECT witness FROM lode_approx_shape WHERE run_id = r.id AND id = p.family))) o
WHERE r.miner = 'approx';

CREATE VIEW lode_approx_occurrences AS
SELECT run_id, pattern_id, occurrence, cost,
       json_extract(found, '$[1]') = json_extract(detail, '$.members') AS is_pattern,
       coalesce(json_array_length(found, '$[2]'), 0) AS missing_edges,
       coalesce(json_array_length(found, '$[3]'), 0) AS extra_edges
FROM lode_approx_witness;

CREATE VIEW lode_approx_matches AS
SELECT run_id, pattern_id, occurrence,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id AND id = member) AS node,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id AND id = image) AS stand_in,
       coalesce((SELECT penalty + 0.0 FROM lode_similarity
                 WHERE NOT by_label AND graph_id = x.graph_id
                   AND node = min(member, image) AND other = max(member, image)),
                0.0) AS penalty,
       cost
FROM (SELECT w.run_id, w.graph_id, w.by_label, w.pattern_id, w.occurrence, w.cost,
             m.value AS member, json_extract(w.found, '$[1][' || m.key || ']') AS image
      FROM lode_approx_witness w CROSS JOIN json_each(w.detail, '$.members') m) x;

CREATE VIEW lode_approx_look_alikes AS
SELECT run_id, pattern_id, occurrence,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id AND id = member) AS node,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id AND id = image) AS stand_in,
       coalesce((SELECT penalty + 0.0 FROM lode_similarity
                 WHERE NOT by_label AND graph_id = x.graph_id
                   AND node = min(member, image) AND other = max(member, image)),
                0.0) AS penalty,
       cost
FROM (SELECT r.id AS run_id, r.graph_id, json_extract(r.options, '$.by_label') AS by_label, p.id AS pattern_id,
             o.key + 1 AS occurrence, json_extract(o.value, '$[0]') + 0.0 AS cost,
             m.value AS member, json_extract(o.value, '$[1][' || m.key || ']') AS image
      FROM lode_run r JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
      CROSS JOIN json_each(p.detail, '$.look_alikes') o
      CROSS JOIN json_each(json_extract(p.detail, '$.members')) m
      WHERE r.miner = 'approx') x;

-- Side 0 lists the edges of the pattern, and side 1 the extra edges of the occurrence. The source of an edge is the
-- member with the lower node id.
CREATE VIEW lode_approx_edges AS
SELECT run_id, pattern_id, occurrence,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id
        AND id = json_extract(detail, '$.members[' || source_position || ']')) AS source,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id
        AND id = json_extract(detail, '$.members[' || (position_sum - source_position) || ']')) AS target,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id
        AND id = json_extract(found, '$[1][' || source_position || ']')) AS source_stand_in,
       (SELECT name FROM lode_node WHERE graph_id = x.graph_id
        AND id = json_extract(found, '$[1][' || (position_sum - source_position) || ']')) AS target_stand_in,
       status
FROM (SELECT w.run_id, w.graph_id, w.pattern_id, w.occurrence, w.found, w.detail,
             e.value / 32 + e.value % 32 AS position_sum,
             iif(json_extract(w.detail, '$.members[' || (e.value / 32) || ']')
                     < json_extract(w.detail, '$.members[' || (e.value % 32) || ']'),
                 e.value / 32, e.value % 32) AS source_position,
             CASE WHEN side.value THEN 'extra'
                  WHEN e.value IN (SELECT value FROM json_each(w.found, '$[2]')) THEN 'missing'
                  ELSE 'kept' END AS status
      FROM lode_approx_witness w
      CROSS JOIN json_each('[0, 1]') side
      CROSS JOIN json_each(iif(side.value, json_extract(w.found, '$[3]'), json_extract(w.detail, '$.edges'))) e) x;
