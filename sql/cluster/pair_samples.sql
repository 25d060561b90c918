SELECT {keys}, pair_hash, x1, x2
FROM (SELECT *, row_number() OVER (PARTITION BY {keys} ORDER BY pair_hash, x1, x2) AS sample_rank
      FROM (SELECT {keys}, x1, x2,
                   ((x1 * 1103515245 + 12345) % 2147483647) * ((x2 * 1103515245 + 12345) % 2147483647) % 2147483647 AS pair_hash
            FROM ({trials}) AS trial WHERE is_closed = 1) AS hashed) AS ranked
WHERE sample_rank <= {sample_size}
