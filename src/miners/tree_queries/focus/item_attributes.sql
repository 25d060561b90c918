SELECT a.id AS attribute, i.id AS item, i.path, i.depth, i.type
FROM lode_attribute a CROSS JOIN item i ON i.field = a.field AND i.value = a.value
WHERE {in_graph}
UNION ALL
SELECT a.id, i.id, i.path, i.depth, i.type
FROM lode_attribute a CROSS JOIN item i ON i.field = a.field AND i.value IS NULL
WHERE {in_graph} AND a.field <> '' AND CAST(a.value AS NUMERIC) = a.value AND a.value NOT GLOB '0[0-9]*'
  AND (i.low IS NULL OR CAST(a.value AS REAL) > i.low OR i.has_low AND CAST(a.value AS REAL) = i.low)
  AND (i.high IS NULL OR CAST(a.value AS REAL) < i.high OR i.has_high AND CAST(a.value AS REAL) = i.high)
