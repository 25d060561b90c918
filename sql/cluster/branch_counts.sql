SELECT count(DISTINCT label), count(*), count(CASE WHEN degree >= {min_support} THEN 1 END)
FROM (SELECT label, is_incoming, count(*) AS degree
      FROM (SELECT label, 0 AS is_incoming, target AS far FROM {edge}
            UNION ALL SELECT label, 1, source FROM {edge} WHERE {is_directed}) AS edge_end
      GROUP BY label, is_incoming, far) AS branch
GROUP BY is_incoming
