//! Recounts the rules of a run in shuffled graphs, for the permutation test.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::distinct_matches::fold_distinct_pairs;
use super::options::Options;
use super::relations::{RelationIndex, RelationSignature};
use super::search::HornRuleSearch;
use super::shape::RuleShape;
use super::significance::{RuleTester, get_null_model};
use super::stored_rule::{EncodedRule, HornRuleError, MODEL_FAMILY, RULE_COLUMNS};
use crate::graph::Graph;
use crate::levelwise::{AdjacencyIndex, Counting, EngineChoice};
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::pattern::tree::Key;
use crate::search::RunContext;
use crate::sql::FrequencyTable;
use crate::statistics::NullModel;
use crate::store::{Run, Store};
use crate::{Error, Result};

/// The rules of one null model. A shuffle may change relation ids, so they are kept as signatures.
struct RuleCounter {
    options: Options,
    null_model: NullModel,
    /// In the order of [`RecountGroup::result_ids`], in which the rules of a shape are consecutive.
    rules: Vec<(RuleShape, Vec<RelationSignature>)>,
    /// The supports in the run's graph, which is the first graph that is counted.
    observed_supports: OnceLock<Vec<u64>>,
}

pub(super) fn prepare_recount(
    store: &Store,
    run: &Run,
    graph: &Arc<Graph>,
    context: &RunContext,
) -> Result<Vec<RecountGroup>> {
    let options: Options = run.parse_options()?;
    let relations = RelationIndex::from_options(&AdjacencyIndex::new(graph.clone()), &options.levelwise)?;
    let sql = format!(
        "SELECT {RULE_COLUMNS} FROM lode_rule WHERE id BETWEEN ? AND ? AND run_id = ? AND family <> {MODEL_FAMILY} ORDER BY id"
    );
    let mut statement = store.connection().prepare(&sql)?;
    let mut rules_by_model = BTreeMap::<_, (Vec<i64>, Vec<_>)>::new();
    for rule in statement.query_and_then([*run.ids.start(), *run.ids.end(), run.id], EncodedRule::from_row)? {
        context.check_cancelled()?;
        let rule = rule?;
        let (shape, signatures) = rule.to_shape_and_signatures();
        let key = find_key(&relations, &signatures)
            .ok_or_else(|| Error::invalid_data(HornRuleError::InvalidStructure(rule.id)))?;
        let (ids, rules) = rules_by_model.entry(get_null_model(&relations, &shape, &key)).or_default();
        ids.push(rule.id);
        rules.push((shape, signatures));
    }
    let create_group = |(null_model, (result_ids, rules))| {
        let mut options = options.clone();
        if null_model == NullModel::EdgesUnpaired {
            // Only rules of two nodes have this null model.
            options.levelwise.max_nodes = 2;
        }
        RecountGroup {
            null_model,
            result_ids,
            counter: Box::new(RuleCounter { options, null_model, rules, observed_supports: OnceLock::new() }),
        }
    };
    Ok(rules_by_model.into_iter().map(create_group).collect())
}

fn find_key(relations: &RelationIndex, signatures: &[RelationSignature]) -> Option<Key> {
    signatures.iter().map(|signature| relations.find_relation(signature)).collect()
}

impl SupportCounter for RuleCounter {
    /// Counts the distinct support of each rule, and repeats the search on the same index.
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let index = &Arc::new(AdjacencyIndex::new(graph.clone()));
        let relations = &Arc::new(RelationIndex::from_options(index, &self.options.levelwise)?);
        let mut supports = Vec::with_capacity(self.rules.len());
        for rules in self.rules.chunk_by(|a, b| a.0 == b.0) {
            let (shape, first_index) = (&rules[0].0, supports.len());
            supports.resize(first_index + rules.len(), 0);
            // The count column holds the rule's index in `supports`.
            let mut keys = FrequencyTable::new(shape.edge_count() + 1);
            for (index, (_, signatures)) in (first_index as u64..).zip(rules) {
                find_key(relations, signatures).inspect(|key| keys.push(key, index));
            }
            let keys = keys.filter_and_sort(|_, _| true);
            let counts = context.install(|| {
                fold_distinct_pairs(relations, shape, &keys, context, |count: &mut u64, matches| {
                    *count += matches.supporting_targets.len() as u64;
                })
            })?;
            keys.iter().zip(counts).for_each(|((_, index), count)| supports[index as usize] = count);
        }

        // A shuffle that keeps mutual pairs leaves the rules of reciprocity unchanged, so it does not test them.
        let is_unchanged = *self.observed_supports.get_or_init(|| supports.clone()) == supports;
        if is_unchanged && self.null_model == NullModel::EdgesUnpaired {
            return Ok(Recount { supports, min_ln_p_value: Some(0.0) });
        }

        // With an alpha of 0, the tester keeps no samples for a summary.
        let (tester, mut min_ln_p_value) = (RuleTester::fit(graph, relations, 0.0, context)?, 0.0_f64);
        let search = HornRuleSearch { relations, options: &self.options, tester: Some(&tester), context };
        // The statements are not stored, so they need no graph id.
        search.find_rules(0, index, &EngineChoice::Sqlite(Counting::Native), |table| {
            let tests = table.measures.iter().filter_map(|measures| Some(measures.test.as_ref()?.result));
            let ln_p_values = tests.filter(|test| test.null_model == self.null_model).map(|test| test.ln_p_value);
            min_ln_p_value = ln_p_values.fold(min_ln_p_value, f64::min);
            Ok(())
        })?;
        Ok(Recount { supports, min_ln_p_value: Some(min_ln_p_value) })
    }
}
