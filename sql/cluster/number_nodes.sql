-- A single sequence would route every name through one worker, so the ids come from 256 interleaved sequences.
SELECT row_number() OVER (PARTITION BY part ORDER BY node) * 256 + part AS id, node AS name, l.id AS label,
       CASE WHEN least_label <> n.label THEN node END AS with_two_labels
FROM (SELECT *, crc32(to_utf8(node)) % 256 AS part FROM {named}) AS n
JOIN {label} l ON l.name = coalesce(n.label, '')
