SELECT result_id,
       coalesce((SELECT pattern FROM lode_pattern WHERE id = result_id),
                (SELECT antecedent || '  =>  ' || consequent FROM lode_rules WHERE rule_id = result_id)) AS result,
       null_model, observed, null_mean, null_sd, z_score, p_value, adjusted_p_value
FROM (SELECT t.*, h.rank
      FROM lode_permutation_tests t LEFT JOIN (SELECT * FROM lode_highlights WHERE run_id = ?1) h USING (result_id)
      WHERE t.run_id = ?1 AND null_model IN (SELECT value FROM json_each(?2))
      ORDER BY h.rank NULLS LAST, adjusted_p_value NULLS LAST, z_score DESC, result_id
      LIMIT ?3)
ORDER BY rank NULLS LAST, adjusted_p_value NULLS LAST, z_score DESC, result_id
