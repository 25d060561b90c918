SELECT CAST(iif(is_reversed, target, source) AS INT) AS near, label, CAST(iif(is_reversed, source, target) AS INT) AS far,
       CAST(is_incoming AS INT) AS is_incoming
FROM lode_edge, (SELECT 0 AS is_reversed UNION SELECT 1), (SELECT 0 AS is_incoming UNION SELECT 1)
WHERE {in_graph} AND (is_incoming = is_reversed OR NOT directed)
