SELECT {keys}, count(*), sum(is_closed), sum(is_closed * w), max(w),
       sum(p0), sum(w * p0), sum(w * w * p0), sum(p1), sum(w * p1), sum(w * w * p1),
       coalesce(sum(least(1e0, mutual / nullif(reversed, 0))), 0)
FROM (SELECT {keys}, w, is_closed,
             sum(CASE WHEN model = 0 AND is_reversed = 0 THEN p ELSE 0 END) AS p0,
             sum(CASE WHEN model = {unpaired_model} AND is_reversed = 0 THEN p ELSE 0 END) AS p1,
             sum(CASE WHEN model = 0 AND is_reversed = 0 AND orientation = 2 THEN p ELSE 0 END) AS mutual,
             sum(CASE WHEN model = 0 AND is_reversed = 1 THEN p ELSE 0 END) AS reversed
      FROM (SELECT t.*, s.model, s.orientation,
                   coalesce(s.scale * s.factor * f.factor / (1 + s.factor * f.factor), 0) AS p
            FROM (SELECT *, CASE WHEN is_reversed = 0 THEN x1 ELSE x2 END AS near,
                         CASE WHEN is_reversed = 0 THEN x2 ELSE x1 END AS far
                  FROM ({trials}) AS trial CROSS JOIN ({directions}) AS direction) AS t
            LEFT JOIN (SELECT * FROM edge_term WHERE orientation <> 1) AS s ON s.v = t.near AND s.label = t.head_label
            LEFT JOIN edge_term f ON f.v = t.far AND f.model = s.model AND f.class = s.opposite) AS term
      GROUP BY {keys}, x1, x2, w, is_closed) AS pair
GROUP BY {keys}
