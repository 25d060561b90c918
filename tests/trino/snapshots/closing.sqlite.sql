-- Rebuilds the frequency tables of run 2. Run it on the file that holds the run. It creates only temporary tables.

-- graph: the edges
CREATE TEMP TABLE edge AS SELECT DISTINCT source, label, target FROM lode_edge WHERE likely(graph_id = 2);
CREATE INDEX temp.edge_out ON edge (source, label, target);
CREATE INDEX temp.edge_in ON edge (target, label, source);

-- graph: each edge label with the labels of its endpoints
CREATE TEMP TABLE relation AS SELECT CAST(row_number() OVER (ORDER BY label, source_label, target_label) - 1 AS bigint) AS id, label, source_label, target_label FROM (SELECT *, 0 AS source_label, 0 AS target_label FROM edge) e GROUP BY label, source_label, target_label;

-- graph: the edges, labelled by relation
CREATE TEMP TABLE relation_edge AS SELECT e.source, r.id AS label, e.target FROM (SELECT *, 0 AS source_label, 0 AS target_label FROM edge) e JOIN relation r USING (label, source_label, target_label);
CREATE INDEX temp.relation_edge_out ON relation_edge (source, label, target);
CREATE INDEX temp.relation_edge_in ON relation_edge (target, label, source);

-- count: x1 -[l1]-> x2
CREATE TEMP TABLE f0 AS SELECT relation_edge.label AS l1, count(*) AS n FROM relation_edge GROUP BY relation_edge.label HAVING count(*) >= 2;

-- candidates: supports of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand1 AS SELECT f0.l1 FROM f0;

-- candidates: supports of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand1b AS SELECT f0.l1 AS added FROM f0;

-- count: supports of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE f1 AS SELECT relation_edge.label AS l1, relation_edge_2.label AS added, count(*) AS n FROM relation_edge CROSS JOIN cand1 ON cand1.l1 = relation_edge.label CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.source = relation_edge.source AND relation_edge_2.target = relation_edge.target CROSS JOIN cand1b ON cand1b.added = relation_edge_2.label GROUP BY relation_edge.label, relation_edge_2.label HAVING count(*) >= 2;

-- candidates: antecedents of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand1_antecedents AS SELECT DISTINCT f1.l1 FROM f1;

-- count: partial counts
CREATE TEMP TABLE s1 AS SELECT relation_edge.source AS v1, relation_edge.label AS l1, count(*) AS n FROM relation_edge CROSS JOIN cand1_antecedents ON cand1_antecedents.l1 = relation_edge.label GROUP BY relation_edge.source, relation_edge.label;

-- count: antecedents of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE a1 AS SELECT s1.l1, sum(s1.n) AS n FROM s1 GROUP BY s1.l1 HAVING sum(s1.n) >= 1;

-- rules: confident rules of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE r1 AS SELECT f1.l1, f1.added, f1.n FROM f1 CROSS JOIN a1 ON a1.l1 = f1.l1 WHERE f1.n >= a1.n / 10 * 2 + (a1.n % 10 * 2 + 9) / 10;

-- graph: the sources whose edges PCA confidence assumes to be complete
CREATE TEMP TABLE known_source AS SELECT DISTINCT source AS v, label FROM relation_edge WHERE label IN (SELECT label FROM relation_edge GROUP BY label HAVING count(DISTINCT target) <= count(DISTINCT source));

-- count: PCA denominators of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p1_source AS SELECT s1.l1, known_source.label AS added, sum(s1.n) AS n FROM s1 CROSS JOIN known_source ON known_source.v = s1.v1 CROSS JOIN r1 ON r1.l1 = s1.l1 AND r1.added = known_source.label GROUP BY s1.l1, known_source.label HAVING sum(s1.n) >= 1;

-- count: partial counts
CREATE TEMP TABLE s2 AS SELECT relation_edge.label AS l1, relation_edge.target AS v1, count(*) AS n FROM relation_edge CROSS JOIN cand1_antecedents ON cand1_antecedents.l1 = relation_edge.label GROUP BY relation_edge.label, relation_edge.target;

-- graph: the targets whose edges PCA confidence assumes to be complete
CREATE TEMP TABLE known_target AS SELECT DISTINCT target AS v, label FROM relation_edge WHERE label IN (SELECT label FROM relation_edge GROUP BY label HAVING count(DISTINCT target) > count(DISTINCT source));

-- count: PCA denominators of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p1_target AS SELECT s2.l1, known_target.label AS added, sum(s2.n) AS n FROM s2 CROSS JOIN known_target ON known_target.v = s2.v1 CROSS JOIN r1 ON r1.l1 = s2.l1 AND r1.added = known_target.label GROUP BY s2.l1, known_target.label HAVING sum(s2.n) >= 1;

-- count: PCA denominators of x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p1 AS SELECT l1, added, n FROM p1_source UNION ALL SELECT l1, added, n FROM p1_target;

-- results: x1 -[l1]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE rules_1 AS SELECT (SELECT name FROM lode_label WHERE graph_id = 2 AND id = l1.label) AS l1, (SELECT name FROM lode_label WHERE graph_id = 2 AND id = added.label) AS added, a1.n AS antecedent_support, p1.n AS pca_support, r1.n AS support FROM r1 CROSS JOIN a1 ON a1.l1 = r1.l1 CROSS JOIN p1 ON p1.l1 = r1.l1 AND p1.added = r1.added CROSS JOIN relation l1 ON l1.id = r1.l1 CROSS JOIN relation added ON added.id = r1.added WHERE l1.id <> added.id;

-- candidates: supports of x1 <-[l1]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand2 AS SELECT f0.l1 FROM f0;

-- candidates: supports of x1 <-[l1]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand2b AS SELECT f0.l1 AS added FROM f0;

-- count: supports of x1 <-[l1]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE f2 AS SELECT relation_edge.label AS l1, relation_edge_2.label AS added, count(*) AS n FROM relation_edge CROSS JOIN cand2 ON cand2.l1 = relation_edge.label CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.source = relation_edge.target AND relation_edge_2.target = relation_edge.source CROSS JOIN cand2b ON cand2b.added = relation_edge_2.label GROUP BY relation_edge.label, relation_edge_2.label HAVING count(*) >= 2;

-- candidates: antecedents of x1 <-[l1]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand2_antecedents AS SELECT DISTINCT f2.l1 FROM f2;

-- count: partial counts
CREATE TEMP TABLE s3 AS SELECT relation_edge.target AS v1, relation_edge.label AS l1, count(*) AS n FROM relation_edge CROSS JOIN cand2_antecedents ON cand2_antecedents.l1 = relation_edge.label GROUP BY relation_edge.target, relation_edge.label;

-- count: antecedents of x1 <-[l1]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE a2 AS SELECT s3.l1, sum(s3.n) AS n FROM s3 GROUP BY s3.l1 HAVING sum(s3.n) >= 1;

-- rules: confident rules of x1 <-[l1]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE r2 AS SELECT f2.l1, f2.added, f2.n FROM f2 CROSS JOIN a2 ON a2.l1 = f2.l1 WHERE f2.n >= a2.n / 10 * 2 + (a2.n % 10 * 2 + 9) / 10;

-- candidates: supports of x1 -[l1]-> x2, x1 -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand3 AS SELECT f1.l1, f1_2.l1 AS l2, f1.added FROM f1 CROSS JOIN f1 f1_2 ON f1_2.added = f1.added;

-- count: supports of x1 -[l1]-> x2, x1 -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE f3 AS SELECT relation_edge.label AS l1, relation_edge_2.label AS l2, relation_edge_3.label AS added, count(*) AS n FROM relation_edge CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.source = relation_edge.source AND relation_edge_2.target = relation_edge.target CROSS JOIN relation_edge relation_edge_3 ON relation_edge_3.source = relation_edge.source AND relation_edge_3.target = relation_edge.target CROSS JOIN cand3 ON cand3.l1 = relation_edge.label AND cand3.l2 = relation_edge_2.label AND cand3.added = relation_edge_3.label GROUP BY relation_edge.label, relation_edge_2.label, relation_edge_3.label HAVING count(*) >= 2;

-- candidates: supports of x1 <-[l1]- x2, x1 <-[l2]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand4 AS SELECT f2.l1, f2_2.l1 AS l2, f2.added FROM f2 CROSS JOIN f2 f2_2 ON f2_2.added = f2.added;

-- count: supports of x1 <-[l1]- x2, x1 <-[l2]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE f4 AS SELECT relation_edge.label AS l1, relation_edge_2.label AS l2, relation_edge_3.label AS added, count(*) AS n FROM relation_edge CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.target = relation_edge.target AND relation_edge_2.source = relation_edge.source CROSS JOIN relation_edge relation_edge_3 ON relation_edge_3.source = relation_edge.target AND relation_edge_3.target = relation_edge.source CROSS JOIN cand4 ON cand4.l1 = relation_edge.label AND cand4.l2 = relation_edge_2.label AND cand4.added = relation_edge_3.label GROUP BY relation_edge.label, relation_edge_2.label, relation_edge_3.label HAVING count(*) >= 2;

-- candidates: supports of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand5 AS SELECT f0.l1 AS added FROM f0;

-- count: distinct partial matches
CREATE TEMP TABLE s5 AS SELECT DISTINCT relation_edge.source AS v1, relation_edge.label AS l1, relation_edge_2.label AS l2, relation_edge_2.target AS v2, relation_edge_3.label AS l3 FROM relation_edge CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.source = relation_edge.target CROSS JOIN relation_edge relation_edge_3 ON relation_edge_3.source = relation_edge.source AND relation_edge_3.target = relation_edge_2.target CROSS JOIN cand5 ON cand5.added = relation_edge_3.label;

-- count: supports of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE f5 AS SELECT s5.l1, s5.l2, s5.l3 AS added, count(*) AS n FROM s5 GROUP BY s5.l1, s5.l2, s5.l3 HAVING count(*) >= 2;

-- count: partial counts
CREATE TEMP TABLE s8 AS SELECT relation_edge.source AS v1, relation_edge.label AS l1, count(*) AS n FROM relation_edge GROUP BY relation_edge.source, relation_edge.label;

-- candidates: antecedents of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand5_antecedents AS SELECT DISTINCT f5.l1, f5.l2 FROM f5;

-- count: partial matches
CREATE TEMP TABLE s9 AS SELECT relation_edge.source AS v1, relation_edge.label AS l1, relation_edge.target AS v2, s8.l1 AS l2, s8.n FROM relation_edge CROSS JOIN s8 ON s8.v1 = relation_edge.target CROSS JOIN cand5_antecedents ON cand5_antecedents.l1 = relation_edge.label AND cand5_antecedents.l2 = s8.l1;

-- count: the largest set of each union
CREATE TEMP TABLE s10 AS SELECT s9.v1, s9.l1, s9.l2, max(s9.n % 2147483648 * 4294967296 + s9.v2) % 4294967296 AS v2, count(*) AS n FROM s9 GROUP BY s9.v1, s9.l1, s9.l2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s11 AS SELECT s10.v1, s10.l1, s10.l2, count(DISTINCT relation_edge.target) AS n FROM s10 CROSS JOIN s9 ON s9.v1 = s10.v1 AND s9.l1 = s10.l1 AND s9.l2 = s10.l2 CROSS JOIN relation_edge ON relation_edge.source = s9.v2 AND relation_edge.label = s10.l2 LEFT JOIN relation_edge largest ON largest.source = s10.v2 AND largest.label = s10.l2 AND largest.target = relation_edge.target WHERE s9.v2 <> s10.v2 AND largest.source IS NULL AND s10.n >= 2 GROUP BY s10.v1, s10.l1, s10.l2;

-- count: the size of each union
CREATE TEMP TABLE s12 AS SELECT s10.v1, s10.l1, s10.l2, s8.n + coalesce(s11.n, 0) AS n FROM s10 CROSS JOIN s8 ON s8.v1 = s10.v2 AND s8.l1 = s10.l2 LEFT JOIN s11 ON s11.v1 = s10.v1 AND s11.l1 = s10.l1 AND s11.l2 = s10.l2;

-- count: antecedents of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE a5 AS SELECT s12.l1, s12.l2, sum(s12.n) AS n FROM s12 GROUP BY s12.l1, s12.l2 HAVING sum(s12.n) >= 1;

-- rules: confident rules of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE r5 AS SELECT f5.l1, f5.l2, f5.added, f5.n FROM f5 CROSS JOIN a5 ON a5.l1 = f5.l1 AND a5.l2 = f5.l2 WHERE f5.n >= a5.n / 10 * 2 + (a5.n % 10 * 2 + 9) / 10;

-- count: PCA denominators of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p5_source AS SELECT s12.l1, s12.l2, known_source.label AS added, sum(s12.n) AS n FROM s12 CROSS JOIN known_source ON known_source.v = s12.v1 CROSS JOIN r5 ON r5.l1 = s12.l1 AND r5.l2 = s12.l2 AND r5.added = known_source.label GROUP BY s12.l1, s12.l2, known_source.label HAVING sum(s12.n) >= 1;

-- count: partial counts
CREATE TEMP TABLE s13 AS SELECT relation_edge.label AS l1, relation_edge.target AS v1, count(*) AS n FROM relation_edge GROUP BY relation_edge.label, relation_edge.target;

-- count: partial matches
CREATE TEMP TABLE s14 AS SELECT relation_edge.source AS v1, relation_edge.label AS l1, relation_edge.target AS v2, s13.l1 AS l2, s13.n FROM relation_edge CROSS JOIN s13 ON s13.v1 = relation_edge.source CROSS JOIN cand5_antecedents ON cand5_antecedents.l1 = s13.l1 AND cand5_antecedents.l2 = relation_edge.label;

-- count: the largest set of each union
CREATE TEMP TABLE s15 AS SELECT s14.l1, s14.v2 AS v1, s14.l2, max(s14.n % 2147483648 * 4294967296 + s14.v1) % 4294967296 AS v2, count(*) AS n FROM s14 GROUP BY s14.l1, s14.v2, s14.l2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s16 AS SELECT s15.l1, s15.v1, s15.l2, count(DISTINCT relation_edge.source) AS n FROM s15 CROSS JOIN s14 ON s14.l1 = s15.l1 AND s14.v2 = s15.v1 AND s14.l2 = s15.l2 CROSS JOIN relation_edge ON relation_edge.label = s15.l2 AND relation_edge.target = s14.v1 LEFT JOIN relation_edge largest ON largest.source = relation_edge.source AND largest.label = s15.l2 AND largest.target = s15.v2 WHERE s14.v1 <> s15.v2 AND largest.source IS NULL AND s15.n >= 2 GROUP BY s15.l1, s15.v1, s15.l2;

-- count: the size of each union
CREATE TEMP TABLE s17 AS SELECT s15.l1, s15.v1, s15.l2, s13.n + coalesce(s16.n, 0) AS n FROM s15 CROSS JOIN s13 ON s13.l1 = s15.l2 AND s13.v1 = s15.v2 LEFT JOIN s16 ON s16.l1 = s15.l1 AND s16.v1 = s15.v1 AND s16.l2 = s15.l2;

-- count: PCA denominators of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p5_target AS SELECT s17.l2 AS l1, s17.l1 AS l2, known_target.label AS added, sum(s17.n) AS n FROM s17 CROSS JOIN known_target ON known_target.v = s17.v1 CROSS JOIN r5 ON r5.l1 = s17.l2 AND r5.l2 = s17.l1 AND r5.added = known_target.label GROUP BY s17.l2, s17.l1, known_target.label HAVING sum(s17.n) >= 1;

-- count: PCA denominators of x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p5 AS SELECT l1, l2, added, n FROM p5_source UNION ALL SELECT l1, l2, added, n FROM p5_target;

-- results: x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE rules_5 AS SELECT (SELECT name FROM lode_label WHERE graph_id = 2 AND id = l1.label) AS l1, (SELECT name FROM lode_label WHERE graph_id = 2 AND id = l2.label) AS l2, (SELECT name FROM lode_label WHERE graph_id = 2 AND id = added.label) AS added, a5.n AS antecedent_support, p5.n AS pca_support, r5.n AS support FROM r5 CROSS JOIN a5 ON a5.l1 = r5.l1 AND a5.l2 = r5.l2 CROSS JOIN p5 ON p5.l1 = r5.l1 AND p5.l2 = r5.l2 AND p5.added = r5.added CROSS JOIN relation l1 ON l1.id = r5.l1 CROSS JOIN relation l2 ON l2.id = r5.l2 CROSS JOIN relation added ON added.id = r5.added;

-- candidates: supports of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand6 AS SELECT f0.l1 AS added FROM f0;

-- count: distinct partial matches
CREATE TEMP TABLE s6 AS SELECT DISTINCT relation_edge.source AS v1, relation_edge.label AS l1, relation_edge.target AS v2, relation_edge_2.label AS l2, relation_edge_3.label AS l3 FROM relation_edge CROSS JOIN cand6 ON cand6.added = relation_edge.label CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.target = relation_edge.source CROSS JOIN relation_edge relation_edge_3 ON relation_edge_3.source = relation_edge_2.source AND relation_edge_3.target = relation_edge.target;

-- count: supports of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE f6 AS SELECT s6.l2 AS l1, s6.l3 AS l2, s6.l1 AS added, count(*) AS n FROM s6 GROUP BY s6.l2, s6.l3, s6.l1 HAVING count(*) >= 2;

-- candidates: antecedents of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand6_antecedents AS SELECT DISTINCT f6.l1, f6.l2 FROM f6;

-- count: partial matches
CREATE TEMP TABLE s18 AS SELECT relation_edge.target AS v1, relation_edge.label AS l1, relation_edge.source AS v2, s8.l1 AS l2, s8.n FROM relation_edge CROSS JOIN s8 ON s8.v1 = relation_edge.source CROSS JOIN cand6_antecedents ON cand6_antecedents.l1 = relation_edge.label AND cand6_antecedents.l2 = s8.l1;

-- count: the largest set of each union
CREATE TEMP TABLE s19 AS SELECT s18.v1, s18.l1, s18.l2, max(s18.n % 2147483648 * 4294967296 + s18.v2) % 4294967296 AS v2, count(*) AS n FROM s18 GROUP BY s18.v1, s18.l1, s18.l2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s20 AS SELECT s19.v1, s19.l1, s19.l2, count(DISTINCT relation_edge.target) AS n FROM s19 CROSS JOIN s18 ON s18.v1 = s19.v1 AND s18.l1 = s19.l1 AND s18.l2 = s19.l2 CROSS JOIN relation_edge ON relation_edge.source = s18.v2 AND relation_edge.label = s19.l2 LEFT JOIN relation_edge largest ON largest.source = s19.v2 AND largest.label = s19.l2 AND largest.target = relation_edge.target WHERE s18.v2 <> s19.v2 AND largest.source IS NULL AND s19.n >= 2 GROUP BY s19.v1, s19.l1, s19.l2;

-- count: the size of each union
CREATE TEMP TABLE s21 AS SELECT s19.v1, s19.l1, s19.l2, s8.n + coalesce(s20.n, 0) AS n FROM s19 CROSS JOIN s8 ON s8.v1 = s19.v2 AND s8.l1 = s19.l2 LEFT JOIN s20 ON s20.v1 = s19.v1 AND s20.l1 = s19.l1 AND s20.l2 = s19.l2;

-- count: antecedents of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE a6 AS SELECT s21.l1, s21.l2, sum(s21.n) AS n FROM s21 GROUP BY s21.l1, s21.l2 HAVING sum(s21.n) >= 1;

-- rules: confident rules of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE r6 AS SELECT f6.l1, f6.l2, f6.added, f6.n FROM f6 CROSS JOIN a6 ON a6.l1 = f6.l1 AND a6.l2 = f6.l2 WHERE f6.n >= a6.n / 10 * 2 + (a6.n % 10 * 2 + 9) / 10;

-- count: PCA denominators of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p6_source AS SELECT s21.l1, s21.l2, known_source.label AS added, sum(s21.n) AS n FROM s21 CROSS JOIN known_source ON known_source.v = s21.v1 CROSS JOIN r6 ON r6.l1 = s21.l1 AND r6.l2 = s21.l2 AND r6.added = known_source.label GROUP BY s21.l1, s21.l2, known_source.label HAVING sum(s21.n) >= 1;

-- count: partial counts
CREATE TEMP TABLE s22 AS SELECT relation_edge.label AS l1, relation_edge.source AS v1, count(*) AS n FROM relation_edge GROUP BY relation_edge.label, relation_edge.source;

-- count: partial matches
CREATE TEMP TABLE s23 AS SELECT relation_edge.source AS v1, relation_edge.label AS l1, relation_edge.target AS v2, s22.l1 AS l2, s22.n FROM relation_edge CROSS JOIN s22 ON s22.v1 = relation_edge.source CROSS JOIN cand6_antecedents ON cand6_antecedents.l1 = s22.l1 AND cand6_antecedents.l2 = relation_edge.label;

-- count: the largest set of each union
CREATE TEMP TABLE s24 AS SELECT s23.l1, s23.v2 AS v1, s23.l2, max(s23.n % 2147483648 * 4294967296 + s23.v1) % 4294967296 AS v2, count(*) AS n FROM s23 GROUP BY s23.l1, s23.v2, s23.l2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s25 AS SELECT s24.l1, s24.v1, s24.l2, count(DISTINCT relation_edge.target) AS n FROM s24 CROSS JOIN s23 ON s23.l1 = s24.l1 AND s23.v2 = s24.v1 AND s23.l2 = s24.l2 CROSS JOIN relation_edge ON relation_edge.label = s24.l2 AND relation_edge.source = s23.v1 LEFT JOIN relation_edge largest ON largest.target = relation_edge.target AND largest.label = s24.l2 AND largest.source = s24.v2 WHERE s23.v1 <> s24.v2 AND largest.target IS NULL AND s24.n >= 2 GROUP BY s24.l1, s24.v1, s24.l2;

-- count: the size of each union
CREATE TEMP TABLE s26 AS SELECT s24.l1, s24.v1, s24.l2, s22.n + coalesce(s25.n, 0) AS n FROM s24 CROSS JOIN s22 ON s22.l1 = s24.l2 AND s22.v1 = s24.v2 LEFT JOIN s25 ON s25.l1 = s24.l1 AND s25.v1 = s24.v1 AND s25.l2 = s24.l2;

-- count: PCA denominators of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p6_target AS SELECT s26.l2 AS l1, s26.l1 AS l2, known_target.label AS added, sum(s26.n) AS n FROM s26 CROSS JOIN known_target ON known_target.v = s26.v1 CROSS JOIN r6 ON r6.l1 = s26.l2 AND r6.l2 = s26.l1 AND r6.added = known_target.label GROUP BY s26.l2, s26.l1, known_target.label HAVING sum(s26.n) >= 1;

-- count: PCA denominators of x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE p6 AS SELECT l1, l2, added, n FROM p6_source UNION ALL SELECT l1, l2, added, n FROM p6_target;

-- results: x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2
CREATE TEMP TABLE rules_6 AS SELECT (SELECT name FROM lode_label WHERE graph_id = 2 AND id = l1.label) AS l1, (SELECT name FROM lode_label WHERE graph_id = 2 AND id = l2.label) AS l2, (SELECT name FROM lode_label WHERE graph_id = 2 AND id = added.label) AS added, a6.n AS antecedent_support, p6.n AS pca_support, r6.n AS support FROM r6 CROSS JOIN a6 ON a6.l1 = r6.l1 AND a6.l2 = r6.l2 CROSS JOIN p6 ON p6.l1 = r6.l1 AND p6.l2 = r6.l2 AND p6.added = r6.added CROSS JOIN relation l1 ON l1.id = r6.l1 CROSS JOIN relation l2 ON l2.id = r6.l2 CROSS JOIN relation added ON added.id = r6.added;

-- candidates: supports of x1 <-[l1]- _ <-[l2]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand7 AS SELECT f0.l1 AS added FROM f0;

-- count: distinct partial matches
CREATE TEMP TABLE s7 AS SELECT DISTINCT relation_edge.source AS v1, relation_edge.label AS l1, relation_edge.target AS v2, relation_edge_2.label AS l2, relation_edge_3.label AS l3 FROM relation_edge CROSS JOIN cand7 ON cand7.added = relation_edge.label CROSS JOIN relation_edge relation_edge_2 ON relation_edge_2.target = relation_edge.source CROSS JOIN relation_edge relation_edge_3 ON relation_edge_3.target = relation_edge_2.source AND relation_edge_3.source = relation_edge.target;

-- count: supports of x1 <-[l1]- _ <-[l2]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE f7 AS SELECT s7.l2 AS l1, s7.l3 AS l2, s7.l1 AS added, count(*) AS n FROM s7 GROUP BY s7.l2, s7.l3, s7.l1 HAVING count(*) >= 2;

-- count: partial counts
CREATE TEMP TABLE s27 AS SELECT relation_edge.target AS v1, relation_edge.label AS l1, count(*) AS n FROM relation_edge GROUP BY relation_edge.target, relation_edge.label;

-- candidates: antecedents of x1 <-[l1]- _ <-[l2]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE cand7_antecedents AS SELECT DISTINCT f7.l1, f7.l2 FROM f7;

-- count: partial matches
CREATE TEMP TABLE s28 AS SELECT relation_edge.target AS v1, relation_edge.label AS l1, relation_edge.source AS v2, s27.l1 AS l2, s27.n FROM relation_edge CROSS JOIN s27 ON s27.v1 = relation_edge.source CROSS JOIN cand7_antecedents ON cand7_antecedents.l1 = relation_edge.label AND cand7_antecedents.l2 = s27.l1;

-- count: the largest set of each union
CREATE TEMP TABLE s29 AS SELECT s28.v1, s28.l1, s28.l2, max(s28.n % 2147483648 * 4294967296 + s28.v2) % 4294967296 AS v2, count(*) AS n FROM s28 GROUP BY s28.v1, s28.l1, s28.l2;

-- count: the elements outside the largest set
CREATE TEMP TABLE s30 AS SELECT s29.v1, s29.l1, s29.l2, count(DISTINCT relation_edge.source) AS n FROM s29 CROSS JOIN s28 ON s28.v1 = s29.v1 AND s28.l1 = s29.l1 AND s28.l2 = s29.l2 CROSS JOIN relation_edge ON relation_edge.target = s28.v2 AND relation_edge.label = s29.l2 LEFT JOIN relation_edge largest ON largest.target = s29.v2 AND largest.label = s29.l2 AND largest.source = relation_edge.source WHERE s28.v2 <> s29.v2 AND largest.target IS NULL AND s29.n >= 2 GROUP BY s29.v1, s29.l1, s29.l2;

-- count: the size of each union
CREATE TEMP TABLE s31 AS SELECT s29.v1, s29.l1, s29.l2, s27.n + coalesce(s30.n, 0) AS n FROM s29 CROSS JOIN s27 ON s27.v1 = s29.v2 AND s27.l1 = s29.l2 LEFT JOIN s30 ON s30.v1 = s29.v1 AND s30.l1 = s29.l1 AND s30.l2 = s29.l2;

-- count: antecedents of x1 <-[l1]- _ <-[l2]- x2 => x1 -[added]-> x2
CREATE TEMP TABLE a7 AS SELECT s31.l1, s31.l2, sum(s31.n) AS n FROM s31 GROUP BY s31.l1, s31.l2 HAVING sum(s31.n) >= 1;

SELECT 'rules_1' AS name, 'x1 -[l1]-> x2 => x1 -[added]-> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM rules_1;
SELECT 'rules_5' AS name, 'x1 -[l1]-> _ -[l2]-> x2 => x1 -[added]-> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM rules_5;
SELECT 'rules_6' AS name, 'x1 <-[l1]- _ -[l2]-> x2 => x1 -[added]-> x2' AS template, count(*) AS row_count, max(support) AS max_support FROM rules_6;
