//! Recomputes the supports of stored rules in another graph.

use itertools::Itertools;

use super::options::RuleScope;
use super::source::{RuleSource, RuleSupports, check_directedness};
use crate::Result;
use crate::report::{ListView, to_sql_limit};
use crate::search::{Limits, RunContext};
use crate::store::{ResultKind, Store};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecountedRule {
    pub id: i64,
    /// The display text of the antecedent.
    pub antecedent: String,
    pub consequent: String,
    /// The confidence in the graph that was mined.
    pub mined_confidence: f64,
    /// The support in the graph of the [`RuleScope`].
    pub support: u64,
    pub antecedent_support: u64,
}

/// Calls `visit` for at most `limit` non-obvious rules, by descending score, with their supports in `scope.graph`.
pub fn recount_rules(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    limit: Option<u64>,
    limits: &Limits,
    mut visit: impl FnMut(RecountedRule) -> Result<()>,
) -> Result<()> {
    check_directedness(store, &scope.run.graph, scope.graph)?;
    let rule_ids: Vec<i64> = match scope.rule {
        Some(id) => vec![id],
        None => {
            let ListView { name: view, default_filter, .. } = source.get_list_view(ResultKind::Rule);
            let filter = default_filter.unwrap_or("1");
            let sql = format!(
                "SELECT rule_id FROM {view} WHERE run_id = ? AND {filter} ORDER BY score DESC, rule_id LIMIT ?"
            );
            let mut statement = store.connection().prepare(&sql)?;
            statement.query_map([scope.run.id, to_sql_limit(limit)], |row| row.get(0))?.try_collect()?
        }
    };
    let mut statement =
        store.connection().prepare("SELECT antecedent, consequent, confidence FROM lode_rules WHERE rule_id = ?")?;
    RunContext::run_with_limits(limits, store.task(), |context| {
        source.count_supports(
            store,
            scope,
            &rule_ids,
            context,
            &mut |RuleSupports { id, support, antecedent_support }| {
                let (antecedent, consequent, mined_confidence) = statement.query_one([id], |row| row.try_into())?;
                visit(RecountedRule { id, antecedent, consequent, mined_confidence, support, antecedent_support })
            },
        )
    })
}
