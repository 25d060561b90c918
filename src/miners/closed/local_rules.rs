//! Local rules: from each minimal pattern that has a concept as a group to the pattern of that concept.

use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog::{ConceptCatalog, RuleBatch, RuleSink};
use super::premises::MinimalPremises;
use super::problem::MiningProblem;
use super::ranking::RankedConcept;
use crate::Result;
use crate::store::RowBatch;

/// Also records the rule of highest conditional lift of each concept of `shortlist` in `best_rules`.
pub(super) fn mine_local_rules(
    problem: &MiningProblem,
    max_len: usize,
    catalog: &ConceptCatalog,
    premises: &MinimalPremises,
    (shortlist, best_rules): (&[RankedConcept], &mut FxHashMap<i64, (f64, i64)>),
    sink: &mut RuleSink,
) -> Result<()> {
    let shortlisted_ids: FxHashSet<i64> = shortlist.iter().map(|concept| concept.id).collect();
    let build_batch = |start: usize| {
        let (mut batch, mut highlight_candidates) = (RuleBatch::new(problem, catalog), Vec::new());
        for index in start..catalog.measures.len().min(start + RowBatch::CAPACITY) {
            let (pattern, pattern_id) = (catalog.patterns.row(index), catalog.first_id + index as i64);
            if pattern.len() > max_len {
                continue;
            }
            problem.context.check_cancelled()?;
            for antecedent in premises.get_sorted(pattern, &catalog.anchors[index]) {
                if let Some((row_index, conditional_lift)) = batch.push_rule(antecedent, index)
                    && !antecedent.is_empty()
                    && shortlisted_ids.contains(&pattern_id)
                {
                    highlight_candidates.push((pattern_id, conditional_lift, row_index as i64));
                }
            }
        }
        Ok((batch, highlight_candidates))
    };
    let batch_starts = (0..catalog.measures.len()).step_by(RowBatch::CAPACITY);
    problem.context.par_map_ordered(batch_starts, build_batch, |(batch, highlight_candidates)| {
        let first_id = batch.write(sink)?;
        for (pattern_id, conditional_lift, row_index) in highlight_candidates {
            if best_rules.get(&pattern_id).is_none_or(|&(max_lift, _)| conditional_lift > max_lift) {
                best_rules.insert(pattern_id, (conditional_lift, first_id + row_index));
            }
        }
        Ok(())
    })
}
