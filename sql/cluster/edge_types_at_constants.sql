SELECT DISTINCT e.near, e.backwards, e.label, {node_label}
FROM (SELECT source AS near, 0 AS backwards, label, target AS far FROM {edge}
      UNION ALL SELECT target, 1, label, source FROM {edge}) AS e
JOIN {node} t ON t.id = e.far
WHERE e.near IN (SELECT source FROM {pair})
