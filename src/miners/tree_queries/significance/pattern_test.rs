//! The expected support and the p-value of the rows of one template.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::neighbour_sample::{ConstantEdge, FactorHistogram, MemberCounts, NeighbourSample, count_members};
use crate::Result;
use crate::levelwise::{AdjacencyIndex, QueryMatcher};
use crate::miners::tree_queries::query_ref::QueryRef;
use crate::pattern::tree::{Arrow, Column, Key, Link, NodeKind, Template};
use crate::search::RunContext;
use crate::sql::FrequencyTable;
use crate::statistics::{EdgeModel, ln_noncentral_hypergeometric_tail};

/// The p-value is computed for odds that are higher than the model's by this factor. The configuration model only
/// approximates fixed degrees, and without a margin its error of a few percent would be significant at large supports.
const ODDS_MARGIN: f64 = 1.1;

#[derive(Clone, Copy, Debug)]
pub(in crate::miners::tree_queries) struct PatternTest {
    pub expected_support: f64,
    pub ln_p_value: f64,
}

/// What a test needs to know about the answers of a *condition*, which is a query without the tested edge.
pub(super) trait ConditionAnswers {
    fn count_answers(&self) -> u64;

    /// Counts the answers in the classes that have the direction and the label of `edge`.
    fn count_members(&self, model: &EdgeModel, edge: ConstantEdge, known_edges: &[ConstantEdge]) -> MemberCounts;

    /// Whether the constant of `edge` is an answer, and has that edge as a loop.
    fn has_loop(&self, edge: ConstantEdge) -> bool;

    /// Whether the constant `node` has an edge to the constant `neighbour`, or to any node for `None`.
    fn has_edge(&self, node: u32, arrow: Arrow, label: Option<u32>, neighbour: Option<u32>) -> bool;
}

/// The answers in a graph in memory.
pub(super) struct LocalAnswers<'a> {
    index: &'a AdjacencyIndex,
    /// Ascending.
    nodes: Vec<u32>,
}

impl<'a> LocalAnswers<'a> {
    pub(super) fn find(index: &'a AdjacencyIndex, QueryRef { template, key }: QueryRef) -> Self {
        Self { index, nodes: QueryMatcher::from_template(index, template, key).list_first_variable_values() }
    }
}

impl ConditionAnswers for LocalAnswers<'_> {
    fn count_answers(&self) -> u64 {
        self.nodes.len() as u64
    }

    fn count_members(&self, model: &EdgeModel, edge: ConstantEdge, known_edges: &[ConstantEdge]) -> MemberCounts {
        count_members(self.index, model, &self.nodes, edge, known_edges)
    }

    fn has_loop(&self, ConstantEdge { arrow, label, constant }: ConstantEdge) -> bool {
        self.nodes.binary_search(&constant).is_ok() && self.index.has_edge(constant, arrow, label, constant)
    }

    fn has_edge(&self, node: u32, arrow: Arrow, label: Option<u32>, neighbour: Option<u32>) -> bool {
        match neighbour {
            Some(neighbour) => self.index.has_edge(node, arrow, label, neighbour),
            None => self.index.get_neighbours(node, arrow, label).len() > 0,
        }
    }
}

/// Whether `template` has one variable with at least two branches, one of which is a single constant. Every constant
/// must be a leaf, and every node within two edges of the variable, because a longer walk can reuse the tested edge.
pub(in crate::miners::tree_queries) fn is_testable(template: &Template) -> bool {
    let Ok(variable) = template.iter_nodes(NodeKind::Variable).exactly_one() else { return false };
    let (tree, links) = (&template.tree, template.tree.get_links(variable));
    let is_leaf = |node| tree.get_links(node).count() == 1;
    !is_leaf(variable)
        && template.iter_nodes(NodeKind::Constant).all(is_leaf)
        && links.clone().any(|link| template.kinds[link.to] == NodeKind::Constant)
        && links.flat_map(|link| tree.get_child_links(link.to, Some(variable))).all(|link| is_leaf(link.to))
}

/// Tests each row of a template that [`is_testable`]. Each edge from the variable to a constant is tested given the rest
/// of the query, and the row gets the test with the largest p-value. `find_answers` takes the tested link and the rest.
pub(super) fn test_rows<Answers: ConditionAnswers>(
    model: &EdgeModel,
    node_count: u64,
    template: &Template,
    rows: &FrequencyTable,
    find_answers: impl Fn(Link, QueryRef) -> Answers + Sync,
    context: &RunContext,
) -> Result<Vec<PatternTest>> {
    let mut tests = vec![PatternTest { expected_support: 0.0, ln_p_value: f64::NEG_INFINITY }; rows.len()];
    for link in list_constant_links(template) {
        let (condition, mapping) = template.extract_subtree(|node| node != link.to);
        let mut groups = FxHashMap::<Key, Vec<usize>>::default();
        for (row, (key, _)) in rows.iter().enumerate() {
            groups.entry(mapping.project_key(key)).or_default().push(row);
        }
        let test_group = |(key, group): (Key, Vec<usize>)| {
            context.check_cancelled()?;
            let condition = QueryRef { template: &condition, key: &key };
            let test = EdgeTest::new(model, node_count, condition, find_answers(link, condition));
            let edges =
                group.into_iter().map(|row| (row, get_constant_edge(QueryRef { template, key: rows.key(row) }, link)));
            Ok(test.test_edges(edges.collect(), rows))
        };
        let groups = groups.into_iter().collect_vec();
        let results = context.install(|| groups.into_par_iter().map(test_group).collect::<Result<Vec<_>>>())?;
        for (row, test) in results.into_iter().flatten() {
            if test.ln_p_value >= tests[row].ln_p_value {
                tests[row] = test;
            }
        }
    }
    Ok(tests)
}

/// The links from the only variable of `template` to constants.
pub(super) fn list_constant_links(template: &Template) -> impl Iterator<Item = Link> {
    template.tree.get_links(template.find_first_variable()).filter(|link| template.kinds[link.to] == NodeKind::Constant)
}

/// `link` leads from the variable of `query` to a constant.
fn get_constant_edge(query: QueryRef, link: Link) -> ConstantEdge {
    let constant = query.get_value(Column::Constant(link.to)).expect("the link leads to a constant");
    ConstantEdge { arrow: link.arrow, label: query.get_value(Column::EdgeLabel(link.edge)), constant }
}

/// Tests further edges to constants, given the answers of one `condition`.
struct EdgeTest<'a, Answers> {
    model: &'a EdgeModel,
    node_count: u64,
    condition: QueryRef<'a>,
    variable: usize,
    known_edges: Vec<ConstantEdge>,
    answers: Answers,
}

impl<'a, Answers: ConditionAnswers> EdgeTest<'a, Answers> {
    fn new(model: &'a EdgeModel, node_count: u64, condition: QueryRef<'a>, answers: Answers) -> Self {
        let known_edges =
            list_constant_links(condition.template).map(|link| get_constant_edge(condition, link)).collect();
        Self { model, node_count, condition, variable: condition.template.find_first_variable(), known_edges, answers }
    }

    /// `edges` pairs rows of `rows` with their tested edges, which all have the same direction.
    fn test_edges(&self, mut edges: Vec<(usize, ConstantEdge)>, rows: &FrequencyTable) -> Vec<(usize, PatternTest)> {
        edges.sort_unstable_by_key(|(_, edge)| edge.label);
        let mut tests = Vec::with_capacity(edges.len());
        for chunk in edges.chunk_by(|a, b| a.1.label == b.1.label) {
            let counts = self.answers.count_members(self.model, chunk[0].1, &self.known_edges);
            let histogram = FactorHistogram::new(self.model, counts, &self.known_edges);
            tests.extend(chunk.iter().map(|&(row, edge)| {
                let support = rows.count(row);
                if self.is_dependent(edge) {
                    return (row, PatternTest { expected_support: support as f64, ln_p_value: 0.0 });
                }
                // A loop at the constant is an answer in every shuffled graph.
                let loop_count = u64::from(self.answers.has_loop(edge));
                let test = self.test_sample(histogram.describe_neighbours(self.model, edge), support - loop_count);
                (row, PatternTest { expected_support: test.expected_support + loop_count as f64, ..test })
            }));
        }
        tests
    }

    /// Given its degree, the constant's neighbours are drawn without replacement from the answers and the other nodes.
    /// Nodes within each group are given equal odds, which overstates the variance, and the groups' odds ratio is
    /// chosen to give the expected count.
    fn test_sample(&self, sample: NeighbourSample, support: u64) -> PatternTest {
        let NeighbourSample { expected_count, degree, eligible_counts: [inner_count, outer_count] } = sample;
        // With ignored edge labels, one neighbour can occur in several classes.
        let (answer_count, node_count) = (self.answers.count_answers(), self.node_count);
        let inner_count = inner_count.min(answer_count).max(support);
        let outer_count = outer_count.min(node_count - answer_count).max(degree.saturating_sub(support));
        let [inner, outer, draws] = [inner_count, outer_count, degree].map(|count| count as f64);
        let expected_support = expected_count.max(draws - outer).min(inner.min(draws));
        if expected_support >= inner.min(draws) {
            return PatternTest { expected_support, ln_p_value: 0.0 };
        }
        let outer_misses = (outer - draws + expected_support).max(0.5);
        let odds_ratio = expected_support.max(f64::EPSILON) * outer_misses
            / ((inner - expected_support) * (draws - expected_support));
        let ln_p_value =
            ln_noncentral_hypergeometric_tail(support, [inner_count, outer_count], degree, ODDS_MARGIN * odds_ratio);
        PatternTest { expected_support, ln_p_value }
    }

    /// Whether `edge` can itself satisfy a branch of the condition, so that the two co-occur in shuffled graphs too.
    /// That holds for the reverse of a known edge, because mutual pairs are preserved, and for an edge whose constant
    /// matches an inner existential node.
    fn is_dependent(&self, edge: ConstantEdge) -> bool {
        let (condition, tree) = (self.condition, &self.condition.template.tree);
        let get_label = |link: Link| condition.get_value(Column::EdgeLabel(link.edge));
        let matches_at_constant = |link: Link| {
            let target = condition.get_value(Column::Constant(link.to));
            self.answers.has_edge(edge.constant, link.arrow, get_label(link), target)
        };
        self.known_edges.iter().any(|known| (known.label, known.constant) == (edge.label, edge.constant))
            || tree.get_links(self.variable).filter(|&link| get_label(link) == edge.label).any(|link| {
                let mut child_links = tree.get_child_links(link.to, Some(self.variable)).peekable();
                child_links.peek().is_some() && child_links.all(matches_at_constant)
            })
    }
}
