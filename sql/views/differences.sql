-- The views of `diff`.

CREATE VIEW lode_run_comparisons AS
SELECT run_a, run_b, alpha, compared, significant, notes FROM lode_comparison;

CREATE VIEW lode_run_differences AS
SELECT c.run_a, c.run_b, d.rank, d.kind, d.result_key, d.result_a, d.result_b,
       CASE d.kind WHEN 'pattern' THEN (SELECT pattern FROM lode_pattern WHERE id = coalesce(d.result_b, d.result_a))
       ELSE (SELECT coalesce(u.antecedent, (SELECT pattern FROM lode_pattern WHERE id = u.antecedent_id)) || '  =>  '
                    || coalesce(u.consequent, (SELECT pattern FROM lode_pattern WHERE id = u.consequent_id))
             FROM lode_rule u WHERE u.id = coalesce(d.result_b, d.result_a)) END AS result,
       d.change, d.support_a, d.total_a, d.support_a * 1.0 / d.total_a AS rate_a,
       d.support_b, d.total_b, d.support_b * 1.0 / d.total_b AS rate_b,
       d.p_value, d.adjusted_p_value, d.score, d.similar_results, d.sentence || ' ' || d.measures AS sentence,
       d.position
FROM lode_comparison c JOIN lode_difference d ON d.comparison_id = c.id;
