-- The views of stored graphs. Every view must parse in SQLite 3.31, which has no ->> operator.
-- Labels and nodes are stored under base_id and, if they were appended, under -base_id: see src/store/node_data.rs.

CREATE VIEW lode_graphs AS
SELECT name AS graph, nodes, edges, undirected_edges, timed_edges, node_labels, edge_labels, attributes,
       similar_pairs, times_are_dates, source, imported_at, content_hash, version_of, mapping
FROM lode_graph;

CREATE VIEW lode_nodes AS
SELECT g.name AS graph, n.name AS node,
       CASE WHEN n.label > 0 THEN
       coalesce((SELECT name FROM lode_label WHERE graph_id = g.base_id AND id = n.label),
                (SELECT name FROM lode_label WHERE graph_id = -g.base_id AND id = n.label)) END AS label,
       n.source_table, n.source_key
FROM lode_graph g
CROSS JOIN lode_node n ON n.graph_id IN (g.base_id, -g.base_id) AND +n.id < g.nodes;

CREATE VIEW lode_reference_errors AS
SELECT g.name AS graph, e.source_table, e.source_key, e.columns, e.referenced_table, e.copied_column, e.expected, e.found
FROM lode_graph g JOIN lode_reference_error e ON e.graph_id = g.id;

CREATE VIEW lode_node_labels AS
SELECT g.name AS graph, n.name AS node, l.name AS label
FROM lode_graph g
CROSS JOIN lode_node n ON n.graph_id IN (g.base_id, -g.base_id) AND +n.id < g.nodes
CROSS JOIN lode_label l ON l.graph_id IN (g.base_id, -g.base_id) AND +l.name IS NOT NULL
 AND l.id IN (SELECT n.label UNION ALL SELECT label FROM lode_secondary_label WHERE graph_id = n.graph_id AND node = n.id);

-- Private: the edges of each segment, with stored ids. src/store/edge_lists.rs describes the elements.
CREATE VIEW lode_stored_edge AS
SELECT p.base_id, p.id AS segment_id, p.first_edge, p.has_records, l.source_name, l.source, l.position + j.key AS position,
       CAST(j.value AS INT) / (2 * p.label_count) AS target, CAST(j.value AS INT) / 2 % p.label_count AS label,
       CAST(CAST(j.value AS INT) % 2 AS INT) AS directed,
       CAST(substr(j.value, nullif(instr(j.value, '@'), 0) + 1) AS INT) AS time,
       CAST(substr(j.value, nullif(instr(j.value, '/'), 0) + 1) AS INT) AS end_time
FROM lode_segment p
CROSS JOIN lode_edge_list l ON l.graph_id = p.id
CROSS JOIN json_each(l.edges) j;

-- Private: the edges of each graph that has rows of its own in lode_node, with the ids of these rows.
CREATE VIEW lode_edge AS
SELECT g.id AS graph_id, s.id AS source,
       CAST(CASE g.id WHEN g.base_id THEN e.target ELSE (SELECT id FROM lode_node WHERE graph_id = g.id AND name =
            coalesce((SELECT name FROM lode_node WHERE graph_id = g.base_id AND id = e.target),
                (SELECT name FROM lode_node WHERE graph_id = -g.base_id AND id = e.target))) END AS INT) AS target,
       CAST(CASE WHEN g.id = g.base_id OR e.label = 0 THEN e.label ELSE (SELECT id FROM lode_label WHERE graph_id = g.id AND name =
            coalesce((SELECT name FROM lode_label WHERE graph_id = g.base_id AND id = e.label),
                (SELECT name FROM lode_label WHERE graph_id = -g.base_id AND id = e.label))) END AS INT) AS label,
       e.directed, e.time, e.end_time
FROM lode_graph g
CROSS JOIN lode_node s ON s.graph_id = g.id
CROSS JOIN lode_stored_edge e ON e.base_id = g.base_id AND e.segment_id <= g.id AND e.source_name = s.name;

CREATE VIEW lode_edges AS
SELECT g.name AS graph, e.source_name AS source,
       coalesce((SELECT name FROM lode_node WHERE graph_id = g.base_id AND id = e.target),
                (SELECT name FROM lode_node WHERE graph_id = -g.base_id AND id = e.target)) AS target,
       CASE WHEN e.label > 0 THEN
       coalesce((SELECT name FROM lode_label WHERE graph_id = g.base_id AND id = e.label),
                (SELECT name FROM lode_label WHERE graph_id = -g.base_id AND id = e.label)) END AS label,
       e.directed,
       CASE WHEN g.time_scale = 1 THEN e.time WHEN e.time % g.time_scale = 0 THEN e.time / g.time_scale
            ELSE e.time * 1.0 / g.time_scale END AS time,
       CASE WHEN g.time_scale = 1 THEN e.end_time WHEN e.end_time % g.time_scale = 0 THEN e.end_time / g.time_scale
            ELSE e.end_time * 1.0 / g.time_scale END AS end_time,
       CASE WHEN e.has_records THEN
       (SELECT sum(json_extract(r.properties, '$.weight')) FROM lode_edge_record r
        WHERE r.graph_id = e.segment_id AND r.source = e.source AND r.position = e.position
          AND json_type(r.properties, '$.weight') <> 'text') END AS weight
FROM lode_graph g
CROSS JOIN lode_stored_edge e ON e.base_id = g.base_id AND e.segment_id <= g.id;

CREATE VIEW lode_edge_properties AS
SELECT g.name AS graph, e.source_name AS source,
       coalesce((SELECT name FROM lode_node WHERE graph_id = g.base_id AND id = e.target),
                (SELECT name FROM lode_node WHERE graph_id = -g.base_id AND id = e.target)) AS target,
       CASE WHEN e.label > 0 THEN
       coalesce((SELECT name FROM lode_label WHERE graph_id = g.base_id AND id = e.label),
                (SELECT name FROM lode_label WHERE graph_id = -g.base_id AND id = e.label)) END AS label,
       CASE WHEN g.time_scale = 1 THEN e.time WHEN e.time % g.time_scale = 0 THEN e.time / g.time_scale
            ELSE e.time * 1.0 / g.time_scale END AS time,
       CAST(e.first_edge + e.position AS INT) AS edge, r.number AS record, p.key AS property, p.value
FROM lode_graph g
CROSS JOIN lode_stored_edge e ON e.base_id = g.base_id AND e.segment_id <= g.id AND e.has_records
CROSS JOIN lode_edge_record r ON r.graph_id = e.segment_id AND r.source = e.source AND r.position = e.position
CROSS JOIN json_each(r.properties) p;

-- The value of a field is a number if it is written as one: `007` and integers of over 18 digits remain text.
-- So do the values of a graph that 0.1.0 stored, which has no hash.
CREATE VIEW lode_attributes AS
SELECT g.name AS graph, n.name AS node, iif(a.field = '', a.value, a.field || '=' || a.value) AS attribute,
       nullif(a.field, '') AS field,
       CASE WHEN g.content_hash IS NULL OR a.field = '' OR a.value NOT GLOB '[-0-9]*' OR NOT json_valid(a.value) THEN a.value
            WHEN json_type(a.value) = 'real' OR length(a.value) <= 18 THEN a.value + 0
            ELSE a.value END AS value
FROM lode_graph g
CROSS JOIN lode_node n ON n.graph_id IN (g.base_id, -g.base_id) AND +n.id < g.nodes
CROSS JOIN lode_node_attribute o ON o.graph_id = n.graph_id AND o.node = n.id
CROSS JOIN json_each(o.attributes) j
CROSS JOIN lode_attribute a ON a.graph_id = n.graph_id AND a.id = j.value;

CREATE VIEW lode_similarities AS
SELECT g.name AS graph,
       (SELECT name FROM lode_node WHERE graph_id = g.base_id AND id = s.node) AS node,
       (SELECT name FROM lode_node WHERE graph_id = g.base_id AND id = s.other) AS other,
       s.penalty + 0 AS penalty
FROM lode_graph g JOIN lode_similarity s ON s.graph_id = g.base_id;

CREATE VIEW lode_dynamic_series AS
SELECT g.name AS graph, nullif(s.name, '') AS series, s.first_step, s.steps
FROM lode_graph g JOIN lode_series s ON s.graph_id = g.id;

CREATE VIEW lode_changes AS
SELECT g.name AS graph, nullif(s.name, '') AS series, t.step,
       CASE WHEN json_extract(c.value, '$[1]') < 0 THEN 'add' WHEN json_extract(c.value, '$[2]') < 0 THEN 'delete' ELSE 'relabel' END AS change,
       (SELECT name FROM lode_node WHERE graph_id = g.id AND id = json_extract(c.value, '$[0]') AND json_extract(c.value, '$[3]') < 0) AS node,
       (SELECT name FROM lode_edge_name WHERE graph_id = g.id AND id = json_extract(c.value, '$[3]')) AS edge,
       (SELECT name FROM lode_node WHERE graph_id = g.id AND id = json_extract(c.value, '$[0]') AND json_extract(c.value, '$[3]') >= 0) AS source,
       (SELECT name FROM lode_node WHERE graph_id = g.id AND id = json_extract(c.value, '$[4]')) AS target,
       nullif(json_extract(c.value, '$[5]'), -1) AS directed,
       (SELECT name FROM lode_label WHERE graph_id = g.id AND id = json_extract(c.value, '$[1]')) AS old_label,
       (SELECT name FROM lode_label WHERE graph_id = g.id AND id = json_extract(c.value, '$[2]')) AS label
FROM lode_graph g
CROSS JOIN lode_series s ON s.graph_id = g.id
CROSS JOIN lode_step t ON t.graph_id = g.id AND t.series = s.id
CROSS JOIN json_each(t.changes) c;
