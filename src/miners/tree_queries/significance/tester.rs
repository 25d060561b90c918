//! The tests of one run, and their correction for the size of its search space.

use std::sync::OnceLock;

use super::pattern_test::{LocalAnswers, PatternTest, is_testable, test_rows};
use crate::Result;
use crate::levelwise::AdjacencyIndex;
use crate::miners::tree_queries::excerpt::GraphView;
use crate::miners::tree_queries::options::Options;
use crate::pattern::tree::{Arrow, Template};
use crate::search::RunContext;
use crate::sql::FrequencyTable;
use crate::statistics::{EdgeModel, HypothesisLayer, NullModel, TestResult};

/// The part of alpha for the rules that conclude a node label, in a run that uses node labels.
const LABEL_RULE_SHARE: f64 = 0.25;

pub(in crate::miners::tree_queries) struct SignificanceTester<'a> {
    pub alpha: f64,
    view: &'a GraphView,
    model: OnceLock<EdgeModel>,
    /// Indexed by node count.
    query_layers: Vec<HypothesisLayer>,
    label_layer: HypothesisLayer,
}

/// The numbers of distinct edges that a query can have at a node. The null model preserves all of them.
struct BranchCounts {
    /// Combinations of a direction and an edge label.
    edge_types: f64,
    /// Edges to a constant or an existential node.
    all: f64,
    /// Those that can have `min_support` answers.
    frequent: f64,
}

impl BranchCounts {
    /// Returns the three counts, without the edges to existential nodes.
    fn count_constant_branches(index: &AdjacencyIndex, options: &Options) -> [u64; 3] {
        let arrows: &[Arrow] = if index.statistics.is_undirected { &[Arrow::Out] } else { &[Arrow::Out, Arrow::In] };
        let min_support = options.levelwise.get_min_support(2);
        let (mut edge_types, mut all, mut frequent) = (0, 0, 0);
        for &arrow in arrows {
            let adjacency = index.get_adjacency(arrow, options.levelwise.get_labels().uses_edge_labels());
            let mut slot_degrees = vec![0u64; adjacency.slots.len()];
            adjacency.rows.entries().iter().for_each(|&slot| slot_degrees[slot as usize] += 1);
            edge_types += adjacency.label_starts.len() - 1;
            all += slot_degrees.len();
            frequent += slot_degrees.iter().filter(|&&degree| degree >= min_support).count();
        }
        [edge_types, all, frequent].map(|count| count as u64)
    }

    fn new([edge_types, all, frequent]: [u64; 3], node_label_count: f64) -> Self {
        let existential_count = edge_types as f64 * node_label_count;
        Self {
            edge_types: edge_types as f64,
            all: all as f64 + existential_count,
            frequent: frequent as f64 + existential_count,
        }
    }
}

impl<'a> SignificanceTester<'a> {
    /// Returns `None` if `options` disable the tests, or an excerpt lacks them. `antecedent_size` is the node count of a
    /// user's antecedent, which restricts the hypotheses to its extensions.
    pub(in crate::miners::tree_queries) fn new(
        view: &'a GraphView,
        options: &Options,
        antecedent_size: Option<usize>,
    ) -> Option<Self> {
        let alpha = options.significance.get_alpha()?;
        let uses_node_labels = options.levelwise.get_labels().uses_node_labels();
        let used_labels = view.get_statistics().nodes_by_label.iter().filter(|&&node_count| node_count > 0);
        let node_label_count = if uses_node_labels { used_labels.count() as f64 } else { 1.0 };
        let constant_branches = match view {
            GraphView::Local(index) => BranchCounts::count_constant_branches(index, options),
            GraphView::Excerpt(_, summary) => summary.tests.as_ref()?.branch_counts,
        };
        let counts = BranchCounts::new(constant_branches, node_label_count);
        // A tree with e edges can be built from an ordered list of e branches in at least as many ways as it has shapes.
        let ln_query_count = |node_count: usize| {
            let edge_count = node_count.saturating_sub(1) as f64;
            let ln_branches = if node_count <= 3 { counts.frequent.ln() } else { counts.all.ln() };
            let ln_tree_count = match antecedent_size {
                Some(size) => node_count.saturating_sub(size) as f64 * ln_branches,
                None if options.mention.is_some() => {
                    (edge_count - 1.0) * ln_branches + (edge_count * counts.edge_types).ln()
                }
                None if node_count == 3 => 2.0 * ln_branches - 2f64.ln(),
                None => edge_count * ln_branches,
            };
            ln_tree_count + node_label_count.ln()
        };
        let max_nodes = options.levelwise.max_nodes;
        let query_share = if uses_node_labels { 1.0 - LABEL_RULE_SHARE } else { 1.0 } / (max_nodes - 2).max(1) as f64;
        Some(Self {
            alpha,
            view,
            model: OnceLock::new(),
            query_layers: (0..=max_nodes)
                .map(|node_count| HypothesisLayer::new(ln_query_count(node_count), query_share))
                .collect(),
            label_layer: HypothesisLayer::new(ln_query_count(antecedent_size.unwrap_or(2)), LABEL_RULE_SHARE),
        })
    }

    /// Returns one test for each row, or none if the template cannot be tested.
    pub(in crate::miners::tree_queries) fn test_patterns(
        &self,
        template: &Template,
        rows: &FrequencyTable,
        context: &RunContext,
    ) -> Result<Vec<PatternTest>> {
        if rows.is_empty() || !is_testable(template) {
            return Ok(Vec::new());
        }
        let index = match self.view {
            GraphView::Local(index) => index,
            GraphView::Excerpt(_, summary) => {
                let tests = summary.tests.as_ref().and_then(|tests| tests.find_tests(template, rows)).into_iter();
                let to_test = |[expected_support, ln_p_value]: [f64; 2]| PatternTest { expected_support, ln_p_value };
                return Ok(tests.flatten().map(to_test).collect());
            }
        };
        let model = match self.model.get() {
            Some(model) => model,
            None => {
                let model = EdgeModel::fit(&index.graph, NullModel::Edges, context)?;
                self.model.get_or_init(|| model)
            }
        };
        test_rows(
            model,
            index.node_count() as u64,
            template,
            rows,
            |_, query| LocalAnswers::find(index, query),
            context,
        )
    }

    /// Adjusts the test of a query of `template`, or of a rule with that consequent. A rule's p-value is at least its
    /// consequent's, so the rules add no hypotheses.
    pub(in crate::miners::tree_queries) fn adjust_query_test(
        &self,
        template: &Template,
        test: PatternTest,
    ) -> TestResult {
        self.query_layers[template.tree.node_count()].adjust(NullModel::Edges, test.expected_support, test.ln_p_value)
    }

    /// Adjusts the test of a rule that concludes only its variable's label.
    pub(in crate::miners::tree_queries) fn adjust_label_test(&self, test: PatternTest) -> TestResult {
        self.label_layer.adjust(NullModel::Columns, test.expected_support, test.ln_p_value)
    }
}
