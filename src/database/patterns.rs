//! A user's own patterns.

use std::sync::Arc;

use super::handle::Database;
use crate::Result;
use crate::graph::Graph;
use crate::levelwise::Labels;
use crate::pattern::general::GraphPattern;
use crate::query::PatternJoin;
use crate::report::{Explanation, RowSink, explain_graph_pattern, list_pattern_matches};
use crate::search::RunContext;
use crate::store::GraphInfo;

impl Database {
    /// Returns the number of distinct tuples that the variables of `pattern` take. A tree is counted without listing
    /// them, and `labels` applies to it as in [`Self::count_answers`].
    pub fn count_pattern(&self, graph: &GraphInfo, pattern: &GraphPattern, labels: Option<Labels>) -> Result<u64> {
        let has_reversible_edge = pattern.links.iter().any(|link| link.condition.is_reversible);
        if let Some(tree) = pattern.as_tree()
            && !(has_reversible_edge
                && !graph.is_remote
                && self.store().load_graph(graph)?.edges().iter().any(|edge| edge.directed))
        {
            return self.count_answers(graph, tree, labels);
        }
        let join = PatternJoin::new(pattern, &*self.load_graph_for(graph, pattern)?)?;
        RunContext::run_with_limits(self.limits(), self.store().task(), |context| join.count_answers(context))
    }

    /// Sends one match for each of the first `limit` answers to `sink`: the variables, and then the value of each `_`.
    pub fn list_pattern_matches(
        &self,
        graph: &GraphInfo,
        pattern: &GraphPattern,
        limit: Option<u64>,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let graph = self.load_graph_for(graph, pattern)?;
        RunContext::run_with_limits(self.limits(), self.store().task(), |context| {
            list_pattern_matches(pattern, &graph, limit, context, sink)
        })
    }

    /// Describes `pattern` in English and as stock SQL, with its number of answers.
    pub fn explain_pattern(&self, graph: &GraphInfo, pattern: &GraphPattern) -> Result<Explanation> {
        Ok(explain_graph_pattern(pattern, &graph.name, self.count_pattern(graph, pattern, None)?))
    }

    fn load_graph_for(&self, graph: &GraphInfo, pattern: &GraphPattern) -> Result<Arc<Graph>> {
        match pattern.links.iter().any(|link| !link.condition.tests.is_empty()) {
            true => self.store().load_graph_with_properties(graph),
            false => self.store().load_graph(graph),
        }
    }
}
