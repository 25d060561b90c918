//! The interface through which a miner supplies its stored rules, by node and label names.

use super::error::PredictionError;
use super::options::RuleScope;
use crate::pattern::tree::Query;
use crate::report::Reporter;
use crate::search::RunContext;
use crate::store::{GraphInfo, Run, Store};
use crate::{Error, Result};

/// One side of a rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RuleSide {
    /// A tree query. Its answers are the tuples of its variables.
    Tree(Query),
    /// Paths from `x1` to `x2`. Its answers are the node pairs that all of them connect.
    Paths(Vec<Query>),
}

/// A rule that may imply edges. Its sides are indices into [`StoredRules::sides`].
#[derive(Clone, Copy, Debug)]
pub struct StoredRule {
    pub id: i64,
    pub antecedent: usize,
    pub consequent: usize,
    /// The two counts from which the rule's weight is computed.
    pub support: u64,
    pub antecedent_support: u64,
}

/// Rules that share an antecedent should share its entry in `sides`, so that it is matched once.
#[derive(Clone, Debug, Default)]
pub struct StoredRules {
    pub sides: Vec<RuleSide>,
    pub rules: Vec<StoredRule>,
}

impl StoredRules {
    /// Appends `side` and returns its index.
    pub fn add_side(&mut self, side: RuleSide) -> usize {
        self.sides.push(side);
        self.sides.len() - 1
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RuleSupports {
    pub id: i64,
    pub support: u64,
    pub antecedent_support: u64,
}

/// A miner whose rules imply edges. Its run options have the keys of `LevelwiseOptions`, and `min_confidence`.
pub trait RuleSource: Reporter {
    /// Returns the rules of `run` that may imply edges, restricted to `rule_id` if it is set.
    fn load_edge_rules(&self, store: &Store, run: &Run, rule_id: Option<i64>) -> Result<StoredRules>;

    /// Calls `visit` with the supports of each of `rule_ids` in `scope.graph`, in order.
    fn count_supports(
        &self,
        store: &Store,
        scope: RuleScope,
        rule_ids: &[i64],
        context: &RunContext,
        visit: &mut dyn FnMut(RuleSupports) -> Result<()>,
    ) -> Result<()>;
}

/// Returns an error if exactly one of the two graphs is undirected, because their edges are then not comparable.
pub(super) fn check_directedness(store: &Store, first: &GraphInfo, second: &GraphInfo) -> Result<()> {
    let sql = "SELECT edges > 0 AND undirected_edges = edges FROM lode_graph WHERE id = ?";
    let is_undirected = |graph: &GraphInfo| store.connection().query_one(sql, [graph.id], |row| row.get(0));
    let [directed, undirected] = match (is_undirected(first)?, is_undirected(second)?) {
        (false, true) => [first, second],
        (true, false) => [second, first],
        _ => return Ok(()),
    }
    .map(|graph| graph.name.clone());
    Err(Error::invalid_argument(PredictionError::DirectednessMismatch { directed, undirected }))
}
