//! Supplies stored tree rules to the prediction layer.

use rustc_hash::FxHashMap;

use super::error::TreeQueryError;
use super::reader::ResultReader;
use super::transactional::is_transactional_run;
use super::user_query::count_frequency;
use crate::levelwise::{AdjacencyIndex, LevelwiseOptions, ResolvedQuery};
use crate::pattern::tree::Rule;
use crate::prediction::{RuleScope, RuleSide, RuleSupports, StoredRule, StoredRules};
use crate::search::RunContext;
use crate::store::{Run, Store};
use crate::{Error, Result};

/// Loads the rules with no head whose consequent has one variable and at least one constant.
pub(super) fn load_edge_rules(store: &Store, run: &Run, rule_id: Option<i64>) -> Result<StoredRules> {
    let (id_column, id) = rule_id.map_or(("run_id", run.id), |rule_id| ("rule_id", rule_id));
    let mut statement = store.connection().prepare(&format!(
        "SELECT rule_id, antecedent_id, consequent_id, support, antecedent_support FROM lode_tree_rules
         WHERE {id_column} = ? AND head IS NULL AND consequent_id IN
             (SELECT pattern_id FROM lode_tree_patterns WHERE run_id = ? AND variables = 1 AND constants IS NOT 0)"
    ))?;
    let (mut reader, mut stored_rules) = (ResultReader::new(store, run), StoredRules::default());
    let (mut sides_by_pattern, mut unstored_sides) = (FxHashMap::default(), FxHashMap::default());
    for row in statement.query_map([id, run.parent.unwrap_or(run.id)], |row| row.try_into())? {
        store.task().check_cancelled()?;
        let (id, antecedent_id, consequent_id, support, antecedent_support): (_, Option<i64>, _, _, _) = row?;
        let mut intern_pattern = |pattern_id: i64| -> Result<usize> {
            if let Some(&index) = sides_by_pattern.get(&pattern_id) {
                return Ok(index);
            }
            let index = stored_rules.add_side(RuleSide::Tree(reader.read_pattern(pattern_id)?));
            sides_by_pattern.insert(pattern_id, index);
            Ok(index)
        };
        let consequent = intern_pattern(consequent_id)?;
        let antecedent = match antecedent_id {
            Some(pattern_id) => intern_pattern(pattern_id)?,
            // With `lhs` or `mention`, an antecedent need not be a stored pattern.
            None => {
                let query = reader.read_rule(id)?.antecedent;
                *unstored_sides.entry(query.to_string()).or_insert_with(|| stored_rules.add_side(RuleSide::Tree(query)))
            }
        };
        stored_rules.rules.push(StoredRule { id, antecedent, consequent, support, antecedent_support });
    }
    Ok(stored_rules)
}

pub(super) fn count_supports(
    store: &Store,
    scope: RuleScope,
    rule_ids: &[i64],
    context: &RunContext,
    visit: &mut dyn FnMut(RuleSupports) -> Result<()>,
) -> Result<()> {
    if is_transactional_run(scope.run) {
        return Err(Error::invalid_argument(TreeQueryError::ConflictsWithGraphSupport("score")));
    }
    let index = AdjacencyIndex::new(store.load_graph(scope.graph)?);
    let labels = scope.run.parse_options::<LevelwiseOptions>()?.get_labels();
    let count_answers = |query| {
        let resolved = ResolvedQuery::resolve_exact(&query, labels, &index);
        resolved.map_or(Ok(0), |resolved| count_frequency(&resolved, &index, context))
    };
    let count_rule = |(id, rule): (i64, Result<Rule>)| {
        let Rule { antecedent, consequent, .. } = rule?;
        Ok(RuleSupports { id, antecedent_support: count_answers(antecedent)?, support: count_answers(consequent)? })
    };
    let mut reader = ResultReader::new(store, scope.run);
    context.par_map_ordered(rule_ids.iter().map(|&id| (id, reader.read_rule(id))), count_rule, visit)
}
