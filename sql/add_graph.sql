INSERT INTO lode_graph (id, name, source, imported_at, nodes, edges, undirected_edges, timed_edges, node_labels,
                        edge_labels, attributes, similar_pairs, times_are_dates, time_scale, mapping,
                        has_open_intervals, has_display_names, base_id)
SELECT next_graph_id, ?1, ?2, datetime(), ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, next_graph_id
FROM lode_store
RETURNING id
