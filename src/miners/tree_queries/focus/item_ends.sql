SELECT id AS item, path, depth, node AS v FROM item WHERE node IS NOT NULL
UNION ALL
SELECT m.item, m.path, m.depth, o.node
FROM lode_node_attribute o CROSS JOIN json_each(o.attributes) j CROSS JOIN item_attribute m ON m.attribute = j.value
CROSS JOIN node_type t ON t.v = o.node AND t.type = m.type
WHERE {in_graph}
