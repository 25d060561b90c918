SELECT {model} AS model, s.v, s.class, {label} AS label, s.orientation, f.opposite, f.factor,
       s.degree / greatest(s.degree - coalesce(f.factor * g.factor / (1 + f.factor * g.factor), 0), s.degree / 2e0) AS scale
FROM {member} s
JOIN ({factors}) AS f ON f.class = s.class AND f.degree = s.degree
LEFT JOIN {member} t ON t.v = s.v AND t.class = f.opposite
LEFT JOIN ({factors}) AS g ON g.class = t.class AND g.degree = t.degree
