//! Supplies stored Horn rules to the prediction layer.

use rustc_hash::FxHashMap;

use super::stored_rule::{EncodedRule, EncodedSide, HornRule, MODEL_FAMILY, RULE_COLUMNS, get_run_labels};
use crate::Result;
use crate::levelwise::AdjacencyIndex;
use crate::prediction::{RuleScope, RuleSide, RuleSupports, StoredRule, StoredRules};
use crate::search::RunContext;
use crate::store::{Run, Store};

/// Every Horn rule implies edges. Circular pairs are excluded from the counts that give its weight.
pub(super) fn load_edge_rules(store: &Store, run: &Run, rule_id: Option<i64>) -> Result<StoredRules> {
    let (first_id, last_id) = rule_id.map_or((*run.ids.start(), *run.ids.end()), |id| (id, id));
    let sql = format!(
        "SELECT {RULE_COLUMNS} FROM lode_rule WHERE id BETWEEN ? AND ? AND run_id = ? AND family <> {MODEL_FAMILY}"
    );
    let mut statement = store.connection().prepare(&sql)?;
    let (mut stored_rules, mut side_indices) = (StoredRules::default(), FxHashMap::<EncodedSide, usize>::default());
    for rule in statement.query_and_then([first_id, last_id, run.id], EncodedRule::from_row)? {
        store.task().check_cancelled()?;
        let rule = rule?;
        let mut intern_side = |side: EncodedSide| -> Result<usize> {
            if let Some(&index) = side_indices.get(&side) {
                return Ok(index);
            }
            let index = stored_rules.add_side(RuleSide::Paths(side.decode_paths(store, run)?));
            side_indices.insert(side, index);
            Ok(index)
        };
        let (antecedent, consequent) = (intern_side(rule.antecedent)?, intern_side(rule.head)?);
        stored_rules.rules.push(StoredRule {
            id: rule.id,
            antecedent,
            consequent,
            support: rule.support - rule.circular_support,
            antecedent_support: rule.antecedent_support - rule.circular_support,
        });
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
    let (index, labels) = (AdjacencyIndex::new(store.load_graph(scope.graph)?), get_run_labels(scope.run)?);
    let count_pairs = |(id, rule): (i64, Result<HornRule>)| {
        let [antecedent, head] = rule?.resolve_sides(labels, &index);
        let (mut support, mut antecedent_support) = (0, 0);
        for source in 0..index.node_count() as u32 {
            context.check_cancelled()?;
            let targets = antecedent.find_targets(&index, source);
            if !targets.is_empty() {
                antecedent_support += targets.len() as u64;
                let head_targets = head.find_targets(&index, source);
                support += head_targets.iter().filter(|target| targets.binary_search(target).is_ok()).count() as u64;
            }
        }
        Ok(RuleSupports { id, support, antecedent_support })
    };
    context.par_map_ordered(rule_ids.iter().map(|&id| (id, HornRule::load(store, scope.run, id))), count_pairs, visit)
}
