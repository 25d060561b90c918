//! Recounts the results of a run in a shuffled graph, for the permutation test.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::{Candidate, StepOccurrences};
use super::counting::SupportCounter;
use super::evaluation::RuleEvaluator;
use super::input_graph::derive_graph;
use super::options::ConfidenceMeasure;
use super::search::{FrequentPattern, PatternSearch};
use super::settings::{SearchInput, Settings};
use super::significance::HypothesisSpace;
use super::site::AnchoredRule;
use super::structure::PatternStructure;
use super::tag::Tag;
use crate::graph::Graph;
use crate::miners::{self, Recount, RecountGroup};
use crate::pattern::graph::{Matcher, SmallGraph};
use crate::search::RunContext;
use crate::statistics::NullModel;
use crate::store::{Run, Store, StoreError};
use crate::{Error, Result};

struct RunRecounter {
    settings: Settings,
    /// The pattern of each result, and whether the result is a rule.
    results: Vec<(SmallGraph<Tag>, bool)>,
}

/// Selects the rules of `run`, or its patterns if it has no rules.
pub(super) fn prepare_recount(store: &Store, run: &Run) -> Result<Vec<RecountGroup>> {
    let mut statement = store.connection().prepare(
        "SELECT u.id, p.detail, 1 FROM lode_rule u JOIN lode_pattern p ON p.id = u.consequent_id
         WHERE u.id BETWEEN ?1 AND ?2
         UNION ALL SELECT id, detail, 0 FROM lode_pattern
         WHERE id BETWEEN ?1 AND ?2 AND NOT EXISTS (SELECT 1 FROM lode_rule WHERE id BETWEEN ?1 AND ?2)",
    )?;
    let (mut result_ids, mut results) = (Vec::new(), Vec::new());
    for row in statement.query_map([run.ids.start(), run.ids.end()], |row| row.try_into())? {
        let (id, detail, is_rule): (i64, String, bool) = row?;
        let structure = PatternStructure::from_json(&detail).ok_or_else(|| Error::invalid_data(StoreError::Corrupt))?;
        result_ids.push(id);
        results.push((structure.graph, is_rule));
    }
    let counter = Box::new(RunRecounter { settings: run.parse_options()?, results });
    Ok(vec![RecountGroup { null_model: NullModel::Times, result_ids, counter }])
}

impl miners::SupportCounter for RunRecounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let (options, check_cancelled) = (&self.settings.options, || context.check_cancelled());
        let graph = &derive_graph(graph.clone(), options)?;
        let SearchInput { union_graphs, base_rates } = self.settings.build_input(graph, context)?;
        let counter = SupportCounter::new(&union_graphs, options.support, context, &check_cancelled);
        let mut evaluator = RuleEvaluator::new(&counter, options.confidence, base_rates.as_ref());
        evaluator.hypotheses = Some(HypothesisSpace::new(&union_graphs));

        // The bits of the largest -ln p so far. Non-negative floats are ordered as their bits.
        let (best_bits, mut rule_supports) = (AtomicU64::new(0), FxHashMap::default());
        if let Some(min_confidence) = options.rules.get_threshold().filter(|_| base_rates.is_some()) {
            let evaluate = |FrequentPattern { mut pattern, support }| {
                let tags = evaluator.apply_display_order(&mut pattern);
                let min_ln_p_value = -f64::from_bits(best_bits.load(Relaxed));
                let measures = evaluator.evaluate_rule((&pattern, &tags), support, min_confidence, min_ln_p_value)?;
                if let Some(test) = measures.as_ref().and_then(|measures| measures.test) {
                    best_bits.fetch_max(test.ln_p_value.abs().to_bits(), Relaxed);
                }
                Ok(measures.map(|measures| (tags, measures.support)))
            };
            let search = PatternSearch::new(&counter, self.settings.get_min_support(), options);
            let collect_supports = |batch: Vec<_>| {
                rule_supports.extend(batch.into_iter().flatten());
                Ok(())
            };
            search.visit_patterns(evaluate, collect_supports, |_| {})?;
        }
        let count_result = |(tags, is_rule): &(SmallGraph<Tag>, bool)| {
            context.check_cancelled()?;
            let is_per_trigger = *is_rule && options.confidence == ConfidenceMeasure::Occurrences;
            if let Some(&support) = rule_supports.get(tags).filter(|_| is_per_trigger) {
                return Ok(support);
            }
            if let Some(rule) = AnchoredRule::new(tags).filter(|_| is_per_trigger) {
                return evaluator.triggers.count_fulfilled(&rule);
            }
            let Some(mut pattern) = locate_pattern(&counter, tags)? else { return Ok(0) };
            if is_per_trigger { Ok(pattern.steps.len() as u64) } else { counter.count_support(&mut pattern) }
        };
        let supports = self.results.iter().map(count_result).try_collect()?;
        Ok(Recount { supports, min_ln_p_value: Some(-f64::from_bits(best_bits.load(Relaxed))) })
    }
}

/// Finds the steps in which the pattern `tags` occurs. Returns `None` if the union graphs lack one of its tags.
pub(super) fn locate_pattern(counter: &SupportCounter, tags: &SmallGraph<Tag>) -> Result<Option<Candidate>> {
    let Some(graph) = counter.union_graphs.resolve_tags(tags) else { return Ok(None) };
    let mut matcher = Matcher::new(&counter.union_graphs.current, &graph, counter.check_cancelled);
    let (mut steps, mut next_partition) = (Vec::new(), 0);
    while let Some(partition) = matcher.find_next_partition(next_partition) {
        if matcher.has_occurrence(partition)? {
            steps.push(StepOccurrences { partition, max_disjoint: u32::MAX });
        }
        next_partition = partition + 1;
    }
    Ok(Some(Candidate { graph, steps }))
}
