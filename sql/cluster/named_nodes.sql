SELECT node, max(label) AS label, min(label) AS least_label
  FROM (SELECT source AS node, CAST(NULL AS varchar) AS label FROM {edges}
        UNION ALL SELECT target, NULL FROM {edges} {node_rows}) AS mention
  WHERE node IS NOT NULL
  GROUP BY node
