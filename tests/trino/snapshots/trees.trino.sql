-- Rebuilds the frequency tables of run 1. Run it on the file that holds the run. It creates only temporary tables.

-- graph: the edges
CREATE TEMP TABLE edge AS SELECT DISTINCT source, 0 AS label, target FROM lode_edge WHERE likely(graph_id = 1);
CREATE INDEX temp.edge_out ON edge (source, label, target);
CREATE INDEX temp.edge_in ON edge (target, label, source);

-- count: x1 -> x2
CREATE TEMP TABLE f1 AS SELECT count(*) AS n FROM edge HAVING count(*) >= 2;

-- results: x1 -> x2
CREATE TEMP TABLE template_1 AS SELECT f.n AS support FROM f1 f WHERE f.n < 9223372036854775807;

-- count: distinct partial matches
CREATE TEMP TABLE s1 AS SELECT DISTINCT edge.source AS v1 FROM edge;

-- count: x1 -> _
CREATE TEMP TABLE f2 AS SELECT count(*) AS n FROM s1 HAVING count(*) >= 2;

-- results: x1 -> _
CREATE TEMP TABLE template_2 AS SELECT f.n AS support FROM f2 f WHERE f.n < 9223372036854775807;

-- count: x1 -> c1
CREATE TEMP TABLE f3 AS SELECT edge.target AS c1, count(*) AS n FROM edge GROUP BY edge.target HAVING count(*) >= 2;

-- results: x1 -> c1
CREATE TEMP TABLE template_3 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f3 f WHERE f.n < 9223372036854775807;

-- count: distinct partial matches
CREATE TEMP TABLE s2 AS SELECT DISTINCT edge.target AS v1 FROM edge;

-- count: _ -> x1
CREATE TEMP TABLE f4 AS SELECT count(*) AS n FROM s2 HAVING count(*) >= 2;

-- results: _ -> x1
CREATE TEMP TABLE template_4 AS SELECT f.n AS support FROM f4 f WHERE f.n < 9223372036854775807;

-- count: c1 -> x1
CREATE TEMP TABLE f5 AS SELECT edge.source AS c1, count(*) AS n FROM edge GROUP BY edge.source HAVING count(*) >= 2;

-- results: c1 -> x1
CREATE TEMP TABLE template_5 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f5 f WHERE f.n < 9223372036854775807;

-- count: partial counts
CREATE TEMP TABLE s3 AS SELECT edge.source AS v1, count(*) AS n FROM edge GROUP BY edge.source;

-- count: x1 {-> x2, -> x3}
CREATE TEMP TABLE f6 AS SELECT sum(s3.n * s3_2.n) AS n FROM s3 JOIN s3 s3_2 ON s3_2.v1 = s3.v1 HAVING sum(s3.n * s3_2.n) >= 2;

-- results: x1 {-> x2, -> x3}
CREATE TEMP TABLE template_6 AS SELECT f.n AS support FROM f6 f WHERE f.n < 9223372036854775807;

-- count: partial counts
CREATE TEMP TABLE s4 AS SELECT edge.target AS v1, count(*) AS n FROM edge GROUP BY edge.target;

-- count: x1 -> x2 -> x3
CREATE TEMP TABLE f7 AS SELECT sum(s3.n * s4.n) AS n FROM s3 JOIN s4 ON s4.v1 = s3.v1 HAVING sum(s3.n * s4.n) >= 2;

-- results: x1 -> x2 -> x3
CREATE TEMP TABLE template_7 AS SELECT f.n AS support FROM f7 f WHERE f.n < 9223372036854775807;

-- count: x1 {-> x2, -> c1}
CREATE TEMP TABLE f8 AS SELECT edge.target AS c1, sum(s3.n) AS n FROM edge JOIN s3 ON s3.v1 = edge.source GROUP BY edge.target HAVING sum(s3.n) >= 2;

-- results: x1 {-> x2, -> c1}
CREATE TEMP TABLE template_8 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f8 f WHERE f.n < 9223372036854775807;

-- count: partial matches
CREATE TEMP TABLE s5 AS SELECT edge.source AS v1, edge.target AS v2, s3.n FROM edge JOIN s3 ON s3.v1 = edge.source;

-- count: the largest set of each union
CREATE TEMP TABLE s6 AS SELECT s5.v2 AS v1, max(s5.n % 2147483648 * 4294967296 + s5.v1) % 4294967296 AS v2, count(*) AS n FROM s5 GROUP BY s5.v2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s7 AS SELECT s6.v1, count(DISTINCT edge.target) AS n FROM s6 JOIN s5 ON s5.v2 = s6.v1 JOIN edge ON edge.source = s5.v1 LEFT JOIN edge largest ON largest.source = s6.v2 AND largest.target = edge.target WHERE s5.v1 <> s6.v2 AND largest.source IS NULL AND s6.n >= 2 GROUP BY s6.v1;

-- count: the size of each union
CREATE TEMP TABLE s8 AS SELECT s6.v1, s3.n + coalesce(s7.n, 0) AS n FROM s6 JOIN s3 ON s3.v1 = s6.v2 LEFT JOIN s7 ON s7.v1 = s6.v1;

-- count: _ {-> x1, -> x2}
CREATE TEMP TABLE f9 AS SELECT sum(s8.n) AS n FROM s8 HAVING sum(s8.n) >= 2;

-- results: _ {-> x1, -> x2}
CREATE TEMP TABLE template_9 AS SELECT f.n AS support FROM f9 f WHERE f.n < 9223372036854775807;

-- count: c1 {-> x1, -> x2}
CREATE TEMP TABLE f10 AS SELECT s3.v1 AS c1, s3.n * s3_2.n AS n FROM s3 JOIN s3 s3_2 ON s3_2.v1 = s3.v1 WHERE s3.n * s3_2.n >= 2;

-- results: c1 {-> x1, -> x2}
CREATE TEMP TABLE template_10 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f10 f WHERE f.n < 9223372036854775807;

-- count: x1 -> x2 -> _
CREATE TEMP TABLE f11 AS SELECT sum(s4.n) AS n FROM s1 JOIN s4 ON s4.v1 = s1.v1 HAVING sum(s4.n) >= 2;

-- results: x1 -> x2 -> _
CREATE TEMP TABLE template_11 AS SELECT f.n AS support FROM f11 f WHERE f.n < 9223372036854775807;

-- count: x1 -> x2 -> c1
CREATE TEMP TABLE f12 AS SELECT edge.target AS c1, sum(s4.n) AS n FROM edge JOIN s4 ON s4.v1 = edge.source GROUP BY edge.target HAVING sum(s4.n) >= 2;

-- results: x1 -> x2 -> c1
CREATE TEMP TABLE template_12 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f12 f WHERE f.n < 9223372036854775807;

-- count: partial matches
CREATE TEMP TABLE s9 AS SELECT edge.target AS v1, edge.source AS v2, s3.n FROM edge JOIN s3 ON s3.v1 = edge.target;

-- count: the largest set of each union
CREATE TEMP TABLE s10 AS SELECT s9.v2 AS v1, max(s9.n % 2147483648 * 4294967296 + s9.v1) % 4294967296 AS v2, count(*) AS n FROM s9 GROUP BY s9.v2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s11 AS SELECT s10.v1, count(DISTINCT edge.target) AS n FROM s10 JOIN s9 ON s9.v2 = s10.v1 JOIN edge ON edge.source = s9.v1 LEFT JOIN edge largest ON largest.source = s10.v2 AND largest.target = edge.target WHERE s9.v1 <> s10.v2 AND largest.source IS NULL AND s10.n >= 2 GROUP BY s10.v1;

-- count: the size of each union
CREATE TEMP TABLE s12 AS SELECT s10.v1, s3.n + coalesce(s11.n, 0) AS n FROM s10 JOIN s3 ON s3.v1 = s10.v2 LEFT JOIN s11 ON s11.v1 = s10.v1;

-- count: x1 -> _ -> x2
CREATE TEMP TABLE f13 AS SELECT sum(s12.n) AS n FROM s12 HAVING sum(s12.n) >= 2;

-- results: x1 -> _ -> x2
CREATE TEMP TABLE template_13 AS SELECT f.n AS support FROM f13 f WHERE f.n < 9223372036854775807;

-- count: x1 -> c1 -> x2
CREATE TEMP TABLE f14 AS SELECT s3.v1 AS c1, s3.n * s4.n AS n FROM s3 JOIN s4 ON s4.v1 = s3.v1 WHERE s3.n * s4.n >= 2;

-- results: x1 -> c1 -> x2
CREATE TEMP TABLE template_14 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f14 f WHERE f.n < 9223372036854775807;

-- count: _ -> x1 -> x2
CREATE TEMP TABLE f15 AS SELECT sum(s3.n) AS n FROM s2 JOIN s3 ON s3.v1 = s2.v1 HAVING sum(s3.n) >= 2;

-- results: _ -> x1 -> x2
CREATE TEMP TABLE template_15 AS SELECT f.n AS support FROM f15 f WHERE f.n < 9223372036854775807;

-- count: c1 -> x1 -> x2
CREATE TEMP TABLE f16 AS SELECT edge.source AS c1, sum(s3.n) AS n FROM edge JOIN s3 ON s3.v1 = edge.target GROUP BY edge.source HAVING sum(s3.n) >= 2;

-- results: c1 -> x1 -> x2
CREATE TEMP TABLE template_16 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f16 f WHERE f.n < 9223372036854775807;

-- candidates: x1 {-> c1, -> c2}
CREATE TEMP TABLE cand17 AS SELECT f3.c1 FROM f3 JOIN f8 ON f8.c1 = f3.c1;

-- candidates: x1 {-> c1, -> c2}
CREATE TEMP TABLE cand17b AS SELECT f3.c1 AS c2 FROM f3 JOIN f8 ON f8.c1 = f3.c1;

-- count: x1 {-> c1, -> c2}
CREATE TEMP TABLE f17 AS SELECT cand17.c1, edge_2.target AS c2, count(*) AS n FROM cand17 JOIN edge ON edge.target = cand17.c1 JOIN edge edge_2 ON edge_2.source = edge.source JOIN cand17b ON cand17b.c2 = edge_2.target GROUP BY cand17.c1, edge_2.target HAVING count(*) >= 2;

-- results: x1 {-> c1, -> c2}
CREATE TEMP TABLE template_17 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c2) AS c2, f.n AS support FROM f17 f WHERE (f.c2, f.c1) >= (f.c1, f.c2) AND f.c1 <> f.c2 AND f.n < 9223372036854775807;

-- candidates: _ {-> x1, -> c1}
CREATE TEMP TABLE cand18 AS SELECT f8.c1 FROM f8;

-- count: _ {-> x1, -> c1}
CREATE TEMP TABLE f18 AS SELECT cand18.c1, s8.n FROM cand18 JOIN s8 ON s8.v1 = cand18.c1 WHERE s8.n >= 2;

-- results: _ {-> x1, -> c1}
CREATE TEMP TABLE template_18 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f18 f WHERE f.n < 9223372036854775807;

-- count: distinct partial matches
CREATE TEMP TABLE s13 AS SELECT DISTINCT edge.source AS v1 FROM edge JOIN s1 ON s1.v1 = edge.target;

-- count: x1 -> _ -> _
CREATE TEMP TABLE f19 AS SELECT count(*) AS n FROM s13 HAVING count(*) >= 2;

-- candidates: x1 -> _ -> c1
CREATE TEMP TABLE cand20 AS SELECT f12.c1 FROM f12;

-- count: partial matches
CREATE TEMP TABLE s14 AS SELECT edge.source AS v1, edge.target AS v2, s4.n FROM edge JOIN s4 ON s4.v1 = edge.source;

-- count: the largest set of each union
CREATE TEMP TABLE s15 AS SELECT s14.v2 AS v1, max(s14.n % 2147483648 * 4294967296 + s14.v1) % 4294967296 AS v2, count(*) AS n FROM s14 GROUP BY s14.v2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s16 AS SELECT s15.v1, count(DISTINCT edge.source) AS n FROM s15 JOIN s14 ON s14.v2 = s15.v1 JOIN edge ON edge.target = s14.v1 LEFT JOIN edge largest ON largest.target = s15.v2 AND largest.source = edge.source WHERE s14.v1 <> s15.v2 AND largest.target IS NULL AND s15.n >= 2 GROUP BY s15.v1;

-- count: the size of each union
CREATE TEMP TABLE s17 AS SELECT s15.v1, s4.n + coalesce(s16.n, 0) AS n FROM s15 JOIN s4 ON s4.v1 = s15.v2 LEFT JOIN s16 ON s16.v1 = s15.v1;

-- count: x1 -> _ -> c1
CREATE TEMP TABLE f20 AS SELECT cand20.c1, s17.n FROM cand20 JOIN s17 ON s17.v1 = cand20.c1 WHERE s17.n >= 2;

-- count: _ -> x1 -> _
CREATE TEMP TABLE f21 AS SELECT count(*) AS n FROM s1 JOIN s2 ON s2.v1 = s1.v1 HAVING count(*) >= 2;

-- results: _ -> x1 -> _
CREATE TEMP TABLE template_21 AS SELECT f.n AS support FROM f21 f WHERE f.n < 9223372036854775807;

-- candidates: _ -> x1 -> c1
CREATE TEMP TABLE cand22 AS SELECT f12.c1 FROM f12 JOIN f3 ON f3.c1 = f12.c1;

-- count: _ -> x1 -> c1
CREATE TEMP TABLE f22 AS SELECT cand22.c1, count(*) AS n FROM cand22 JOIN edge ON edge.target = cand22.c1 JOIN s2 ON s2.v1 = edge.source GROUP BY cand22.c1 HAVING count(*) >= 2;

-- results: _ -> x1 -> c1
CREATE TEMP TABLE template_22 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f22 f WHERE f.n < 9223372036854775807;

-- count: distinct partial matches
CREATE TEMP TABLE s18 AS SELECT DISTINCT edge.target AS v1 FROM edge JOIN s2 ON s2.v1 = edge.source;

-- count: _ -> _ -> x1
CREATE TEMP TABLE f23 AS SELECT count(*) AS n FROM s18 HAVING count(*) >= 2;

-- results: _ -> _ -> x1
CREATE TEMP TABLE template_23 AS SELECT f.n AS support FROM f23 f WHERE f.n < 9223372036854775807;

-- candidates: c1 -> x1 -> _
CREATE TEMP TABLE cand24 AS SELECT f16.c1 FROM f16 JOIN f5 ON f5.c1 = f16.c1;

-- count: c1 -> x1 -> _
CREATE TEMP TABLE f24 AS SELECT cand24.c1, count(*) AS n FROM cand24 JOIN edge ON edge.source = cand24.c1 JOIN s1 ON s1.v1 = edge.target GROUP BY cand24.c1 HAVING count(*) >= 2;

-- results: c1 -> x1 -> _
CREATE TEMP TABLE template_24 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f24 f WHERE f.n < 9223372036854775807;

-- candidates: c1 -> x1 -> c2
CREATE TEMP TABLE cand25b AS SELECT f16.c1 FROM f16 JOIN f5 ON f5.c1 = f16.c1;

-- candidates: c1 -> x1 -> c2
CREATE TEMP TABLE cand25 AS SELECT f12.c1 AS c2 FROM f12 JOIN f3 ON f3.c1 = f12.c1;

-- count: c1 -> x1 -> c2
CREATE TEMP TABLE f25 AS SELECT cand25b.c1, edge_2.target AS c2, count(*) AS n FROM cand25b JOIN edge ON edge.source = cand25b.c1 JOIN edge edge_2 ON edge_2.source = edge.target JOIN cand25 ON cand25.c2 = edge_2.target GROUP BY cand25b.c1, edge_2.target HAVING count(*) >= 2;

-- results: c1 -> x1 -> c2
CREATE TEMP TABLE template_25 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c2) AS c2, f.n AS support FROM f25 f WHERE f.n < 9223372036854775807;

-- candidates: c1 -> _ -> x1
CREATE TEMP TABLE cand26 AS SELECT f16.c1 FROM f16;

-- count: c1 -> _ -> x1
CREATE TEMP TABLE f26 AS SELECT cand26.c1, s12.n FROM cand26 JOIN s12 ON s12.v1 = cand26.c1 WHERE s12.n >= 2;

-- results: c1 -> _ -> x1
CREATE TEMP TABLE template_26 AS SELECT (SELECT name FROM lode_node WHERE graph_id = 1 AND id = f.c1) AS c1, f.n AS support FROM f26 f WHERE f.n < 9223372036854775807;

SELECT 'template_1' AS name, 'x1 -> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM template_1;
SELECT 'template_2' AS name, 'x1 -> _' AS template, count(*) AS row_count, max(support) AS max_support FROM template_2;
SELECT 'template_3' AS name, 'x1 -> c1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_3;
SELECT 'template_4' AS name, '_ -> x1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_4;
SELECT 'template_5' AS name, 'c1 -> x1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_5;
SELECT 'template_6' AS name, 'x1 {-> x2, -> x3}' AS template, count(*) AS row_count, max(support) AS max_support FROM template_6;
SELECT 'template_7' AS name, 'x1 -> x2 -> x3' AS template, count(*) AS row_count, max(support) AS max_support FROM template_7;
SELECT 'template_8' AS name, 'x1 {-> x2, -> c1}' AS template, count(*) AS row_count, max(support) AS max_support FROM template_8;
SELECT 'template_9' AS name, '_ {-> x1, -> x2}' AS template, count(*) AS row_count, max(support) AS max_support FROM template_9;
SELECT 'template_10' AS name, 'c1 {-> x1, -> x2}' AS template, count(*) AS row_count, max(support) AS max_support FROM template_10;
SELECT 'template_11' AS name, 'x1 -> x2 -> _' AS template, count(*) AS row_count, max(support) AS max_support FROM template_11;
SELECT 'template_12' AS name, 'x1 -> x2 -> c1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_12;
SELECT 'template_13' AS name, 'x1 -> _ -> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM template_13;
SELECT 'template_14' AS name, 'x1 -> c1 -> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM template_14;
SELECT 'template_15' AS name, '_ -> x1 -> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM template_15;
SELECT 'template_16' AS name, 'c1 -> x1 -> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM template_16;
SELECT 'template_17' AS name, 'x1 {-> c1, -> c2}' AS template, count(*) AS row_count, max(support) AS max_support FROM template_17;
SELECT 'template_18' AS name, '_ {-> x1, -> c1}' AS template, count(*) AS row_count, max(support) AS max_support FROM template_18;
SELECT 'template_21' AS name, '_ -> x1 -> _' AS template, count(*) AS row_count, max(support) AS max_support FROM template_21;
SELECT 'template_22' AS name, '_ -> x1 -> c1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_22;
SELECT 'template_23' AS name, '_ -> _ -> x1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_23;
SELECT 'template_24' AS name, 'c1 -> x1 -> _' AS template, count(*) AS row_count, max(support) AS max_support FROM template_24;
SELECT 'template_25' AS name, 'c1 -> x1 -> c2' AS template, count(*) AS row_count, max(support) AS max_support FROM template_25;
SELECT 'template_26' AS name, 'c1 -> _ -> x1' AS template, count(*) AS row_count, max(support) AS max_support FROM template_26;
