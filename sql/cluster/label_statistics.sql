SELECT l.name, coalesce(edges, 0), coalesce(nodes, 0), coalesce(last_id, 0), with_two_labels
FROM {label} l
LEFT JOIN (SELECT coalesce(label, '') AS name, count(*) AS edges FROM {names} WHERE {edge_filter} GROUP BY label) AS e
  ON e.name = l.name
LEFT JOIN (SELECT label, count(*) AS nodes, max(id) AS last_id,
                  min(with_two_labels) AS with_two_labels
           FROM {node} GROUP BY label) AS n
  ON n.label = l.id
ORDER BY l.id
