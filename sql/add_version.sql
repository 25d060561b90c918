INSERT INTO lode_graph (id, name, source, imported_at, nodes, edges, undirected_edges, timed_edges, node_labels,
                        edge_labels, attributes, similar_pairs, times_are_dates, time_scale, content_hash, base_id)
SELECT next_graph_id, ?2, ?3, datetime(), nodes + ?4, edges + ?5, undirected_edges + ?6, timed_edges + ?7, ?8, ?9,
       attributes + ?10, similar_pairs, times_are_dates, time_scale, ?11, base_id
FROM lode_store, lode_graph
WHERE id = ?1
