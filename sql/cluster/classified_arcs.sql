SELECT a.near, a.far, a.label, a.orientation, n.label AS near_label, f.label AS far_label
FROM (SELECT near, far, label, CASE WHEN count(*) = 2 THEN 2 ELSE min(is_incoming) END AS orientation
      FROM (SELECT source AS near, target AS far, label, 0 AS is_incoming FROM all_edge
            UNION ALL SELECT target, source, label, 1 FROM all_edge) AS edge_end
      WHERE near <> far GROUP BY near, far, label{further_key}) AS a
JOIN all_node n ON n.v = a.near
JOIN all_node f ON f.v = a.far
