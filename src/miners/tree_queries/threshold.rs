//! The default `min_support`, and the hint for a search without results.
//!
//! The default is the lowest support at which the estimated number of frequent queries fits a budget. The estimate
//! counts each template for a fixed sample of values of its first constant. Each node count from 4 gets a separate
//! threshold, because those queries are so numerous that a common threshold would exclude the smaller ones.

use std::ops::RangeInclusive;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::enumerator::TemplateLattice;
use super::equivalence::Equivalences;
use super::excerpt::GraphView;
use super::kernel::count_template;
use super::native_count::to_column_filters;
use super::search::TemplateSearch;
use crate::Result;
use crate::graph::Graph;
use crate::levelwise::{AdjacencyIndex, Level, LevelwiseOptions, search_levels};
use crate::pattern::tree::NodeKind;
use crate::search::{EmptyResultHint, Support, SupportSample, begin_threshold_selection, round_up_support};

/// The query budget for one node count is this multiple of the edge count, clamped to [`QUERY_BUDGET_RANGE`].
const QUERIES_PER_EDGE: f64 = 2.0;
const QUERY_BUDGET_RANGE: RangeInclusive<f64> = 200_000.0..=600_000.0;

/// A search with `mention` stores only a small fraction of its queries, so its budget is larger by this factor.
const MENTION_BUDGET_FACTOR: f64 = 10.0;

/// Queries with at most this many nodes share `min_support`.
const MAX_SHARED_THRESHOLD_NODES: usize = 3;

/// The lowest default support, except in tiny graphs. Most rules with a lower support are due to chance.
const MIN_DEFAULT_SUPPORT: u64 = 5;

/// The sample has one node for this many graph nodes, clamped to [`SAMPLE_SIZE_RANGE`]. In a large sparse graph, some
/// nodes of low degree occur in many queries, and a small sample misses them.
const NODES_PER_SAMPLE: u64 = 64;
const SAMPLE_SIZE_RANGE: RangeInclusive<u64> = 24..=1000;

/// The weight of a query with only variables. It represents its variants with existential nodes, which are not counted.
const EXISTENTIAL_VARIANT_WEIGHT: f64 = 3.0;

const NO_EDGES_HINT: &str = "The graph has no edges for a query to match.";

/// Selects the threshold of each node count just before the search reaches it, so that a run which a limit stops has
/// not spent its time on the thresholds of queries that it never counts.
pub(super) struct ThresholdSelector {
    index: Arc<AdjacencyIndex>,
    /// The search's options with the thresholds selected so far.
    pub selected: LevelwiseOptions,
    /// It never decreases.
    threshold: u64,
}

impl ThresholdSelector {
    pub(super) fn new(index: &Arc<AdjacencyIndex>, options: &LevelwiseOptions) -> Self {
        let threshold = (index.node_count() as u64 / 4).clamp(2, MIN_DEFAULT_SUPPORT);
        let selected = LevelwiseOptions { min_support: Some(Support::Count(threshold)), ..options.clone() };
        Self { index: index.clone(), selected, threshold }
    }

    /// Selects `min_support`. If it is stopped, `min_support` is the lower bound that was reached.
    pub(super) fn select_min_support(&mut self, search: &TemplateSearch) -> Result<()> {
        let outcome = self.raise_threshold(search, 2..=MAX_SHARED_THRESHOLD_NODES.min(self.selected.max_nodes));
        self.selected.min_support = Some(Support::Count(self.threshold));
        outcome
    }

    /// Returns the threshold for `node_count`. It must be called in ascending order, after [`Self::select_min_support`].
    pub(super) fn select_threshold(&mut self, search: &TemplateSearch, node_count: usize) -> Result<u64> {
        if node_count > MAX_SHARED_THRESHOLD_NODES {
            self.raise_threshold(search, node_count..=node_count)?;
            if self.threshold > self.selected.get_min_support(node_count) {
                self.selected.set_min_support_from(node_count, self.threshold);
            }
        }
        Ok(self.selected.get_min_support(node_count))
    }

    /// Raises the threshold until the queries of each of `node_counts` fit the budget.
    fn raise_threshold(&mut self, search: &TemplateSearch, node_counts: RangeInclusive<usize>) -> Result<()> {
        let (TemplateSearch { options, context, .. }, index) = (search, &*self.index);
        begin_threshold_selection(context);
        let node_weights = sample_nodes(&index.graph);
        let sampled_nodes: FixedBitSet = node_weights.keys().map(|&node| node as usize).collect();
        let mut budget = compute_query_budget(index.graph.edges().len() as f64);
        let mut max_constants = options.max_constants;
        if search.mention.is_some() {
            // `mention` fixes one constant of the templates with `max_constants`, so those have few rows.
            budget *= MENTION_BUDGET_FACTOR;
            max_constants -= 1;
        }
        let mut supports = SupportSample::default();
        let mut lattice = TemplateLattice::new(search.enumerator, max_constants, options.keep_padded);
        search_levels(&mut lattice, *node_counts.end(), context, |Level { node_count, depth }, templates| {
            if !node_counts.contains(&node_count) {
                return Ok(Vec::new());
            }
            if depth == 0 {
                supports = SupportSample::default();
            }
            // Frequencies decrease with depth, so the threshold rises early and prunes the later levels.
            for template in &templates {
                let has_constant = template.kinds.contains(&NodeKind::Constant);
                if !has_constant && template.kinds.contains(&NodeKind::Existential) {
                    continue;
                }
                let equivalences = Equivalences::new(template);
                if equivalences.is_always_redundant() {
                    continue;
                }
                let mut filters = to_column_filters(&search.labels, template);
                if has_constant {
                    filters[0] = Some(sampled_nodes.clone());
                }
                let rows = count_template(index, template, self.threshold, &filters, context)?;
                let get_weight =
                    |key: &[u32]| if has_constant { node_weights[&key[0]] } else { EXISTENTIAL_VARIANT_WEIGHT };
                let queries = rows.iter().filter(|(key, _)| equivalences.is_representative(key));
                supports.extend(queries.map(|(key, support)| (support, get_weight(key))));
                self.threshold = supports.prune_to_budget(budget).map_or(self.threshold, round_up_support);
            }
            Ok(templates)
        })
    }
}

fn compute_query_budget(edge_count: f64) -> f64 {
    (QUERIES_PER_EDGE * edge_count).clamp(*QUERY_BUDGET_RANGE.start(), *QUERY_BUDGET_RANGE.end())
}

/// Sets the thresholds for a graph whose edges are not in memory, from its degrees alone.
///
/// The frequencies of a template add up to at most its number of matches, which bounds its frequent rows. So does the
/// number of its keys. Both bounds are loose, so these thresholds are higher than sampled ones.
#[cfg(feature = "trino")]
pub(super) fn estimate_thresholds(model: &crate::levelwise::CostModel, options: &mut super::Options) {
    /// The growth of the number of templates with each node, beyond that of the edge directions.
    const TEMPLATE_GROWTH: f64 = 4.0;
    let (levelwise, budget) = (&mut options.levelwise, compute_query_budget(model.edge_count()));
    let mut threshold = (model.node_count() as u64 / 4).clamp(2, MIN_DEFAULT_SUPPORT);
    for node_count in MAX_SHARED_THRESHOLD_NODES.min(levelwise.max_nodes)..=levelwise.max_nodes {
        let (edge_count, is_small) = (node_count as i32 - 1, node_count <= MAX_SHARED_THRESHOLD_NODES);
        let match_count: f64 = model.iter_degrees().map(|(degree, count)| degree.powi(edge_count) * count).sum();
        let estimate_query_count = |threshold: f64| {
            // In a query of three nodes with two constants, each has an edge to every answer.
            let hubs = model.iter_degrees().filter(|&(degree, _)| !is_small || degree >= threshold);
            let pair_count = hubs.map(|(_, count)| count).sum::<f64>().powi(options.max_constants.min(2) as i32);
            let label_count = model.edge_label_count.powi(edge_count);
            let [with_one, with_two] =
                [model.node_count(), pair_count].map(|keys| (keys * label_count).min(match_count / threshold));
            TEMPLATE_GROWTH.powi(edge_count - 2) * (TEMPLATE_GROWTH * with_one + with_two / 2.0)
        };
        while estimate_query_count(threshold as f64) > budget && threshold < 1 << 60 {
            threshold = round_up_support(threshold + threshold / 8 + 1);
        }
        if is_small {
            levelwise.min_support = Some(Support::Count(threshold));
        } else if threshold > levelwise.get_min_support(node_count) {
            levelwise.set_min_support_from(node_count, threshold);
        }
    }
}

/// Draws a systematic sample with probability proportional to degree, because hubs occur in most queries. Returns each
/// sampled node with its inverse probability.
fn sample_nodes(graph: &Graph) -> FxHashMap<u32, f64> {
    let mut degrees = vec![0u64; graph.node_count()];
    graph.edges().iter().flat_map(|edge| [edge.source, edge.target]).for_each(|node| degrees[node.index()] += 1);
    let sample_size =
        (graph.node_count() as u64 / NODES_PER_SAMPLE).clamp(*SAMPLE_SIZE_RANGE.start(), *SAMPLE_SIZE_RANGE.end());
    let stride = (2 * graph.edges().len() as u64).div_ceil(sample_size).max(1);
    let mut nodes: Vec<(u64, u32)> = degrees.into_iter().zip(0..).collect();
    nodes.sort_unstable();
    let mut cumulative_degree = stride / 2;
    let is_sampled = |&(degree, _): &(u64, u32)| {
        cumulative_degree += degree;
        cumulative_degree / stride > (cumulative_degree - degree) / stride
    };
    nodes
        .into_iter()
        .filter(is_sampled)
        .map(|(degree, node)| (node, (stride as f64 / degree as f64).max(1.0)))
        .collect()
}

/// The note for a search that stored no query.
pub(super) fn create_empty_result_hint(view: &GraphView, search: &TemplateSearch) -> Result<String> {
    let TemplateSearch { options, statistics, context, .. } = *search;
    let min_support = options.levelwise.get_min_support(0);
    if let Some(node) = &options.mention {
        let suggested_support = min_support.div_ceil(4);
        return Ok(format!(
            "No frequent query mentions '{node}'. Try a lower support, such as `min_support={suggested_support}`."
        ));
    }
    let GraphView::Local(index) = view else {
        return Ok(match statistics.edges_by_label.iter().max() {
            None | Some(0) => NO_EDGES_HINT.to_owned(),
            Some(&max_edge_count) => format!(
                "No query has so many answers among {} edges. Try a lower support, such as `min_support={}`.",
                statistics.count_edges(),
                max_edge_count.min(min_support).div_ceil(10)
            ),
        });
    };
    // The most frequent query of a tree has only variables, so the first level of each node count suffices.
    let (mut lattice, mut max_support) = (TemplateLattice::new(search.enumerator, 0, false), 0);
    search_levels(&mut lattice, options.levelwise.max_nodes, context, |_, templates| {
        for template in &templates {
            let rows = count_template(
                index,
                template,
                max_support + 1,
                &to_column_filters(&search.labels, template),
                context,
            )?;
            max_support = rows.iter().map(|(_, support)| support).fold(max_support, u64::max);
        }
        Ok(Vec::new())
    })?;
    if max_support == 0 {
        return Ok(NO_EDGES_HINT.to_owned());
    }
    let suggested_support = max_support.min(statistics.count_nodes()).div_ceil(10).max(2).min(max_support);
    Ok(EmptyResultHint::new("query", max_support, suggested_support).with_alternative("leave it out").to_string())
}
