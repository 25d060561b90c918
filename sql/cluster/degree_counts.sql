SELECT out_degree, in_degree, count(*)
FROM (SELECT sum(is_source) AS out_degree, sum(1 - is_source) AS in_degree
      FROM (SELECT source AS node, 1 AS is_source FROM {edge} UNION ALL SELECT target, 0 FROM {edge}) AS endpoint
      GROUP BY node) AS degree
GROUP BY out_degree, in_degree
