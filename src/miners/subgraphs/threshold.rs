//! The default `min_support` and size limit, and the hint for a search without results.

use std::ops::RangeInclusive;

use super::dispatch::search_patterns;
use super::input::SearchInput;
use super::options::Options;
use super::search::{PatternChunk, SearchEvent, SearchParameters, SearchVisitor};
use super::shape::to_skeleton;
use crate::Result;
use crate::graph::Graph;
use crate::search::{
    EmptyResultHint, ProbeCost, RunContext, Support, WorkBudget, begin_threshold_selection, catch_exhaustion,
    descend_min_support, is_sampled,
};

/// The budget of a search is a constant plus an amount for each edge of the graph. A unit takes about 20 ns.
const BASE_WORK: u64 = 40_000_000;
const WORK_PER_EDGE: u64 = 40;

const MAX_PATTERNS: usize = 20_000;

/// The lowest default support, except in tiny graphs.
const MIN_DEFAULT_SUPPORT: u64 = 5;

/// The candidates for the default `max_nodes`. Rings of up to six atoms matter in molecules. In one large graph, each
/// further node multiplies the cost.
const NODE_LIMITS_IN_COLLECTION: [usize; 2] = [4, 10];
const NODE_LIMITS: [usize; 2] = [3, 4];

/// The higher limit is probed only if the lower one takes at most the budget divided by this.
const MIN_COST_GROWTH: u64 = 4;

/// A large collection is probed on a sample of its graphs that has at least about this many edges and graphs.
const SAMPLE_EDGE_COUNT: u64 = 100_000;
const SAMPLE_GRAPH_COUNT: u64 = 2_000;

/// A search that fits the budget.
#[derive(Clone, Copy, Default)]
struct Probe {
    min_support: u64,
    work: u64,
    pattern_count: usize,
    max_node_count: usize,
    has_cycle: bool,
}

impl Probe {
    fn from_chunk(PatternChunk { patterns, .. }: PatternChunk) -> Self {
        let graphs = patterns.iter().map(|pattern| &pattern.graph);
        Self {
            pattern_count: patterns.len(),
            max_node_count: graphs.clone().map(|graph| graph.vertices.len()).max().unwrap_or(0),
            has_cycle: graphs.into_iter().any(|graph| to_skeleton(graph).edges.len() >= graph.vertices.len()),
            ..Self::default()
        }
    }
}

/// Returns `options` with about the lowest support whose search fits the budget.
///
/// If `max_nodes` was left out, the higher limit is used unless its support loses the cycles that the lower one finds, or
/// leaves no larger pattern. If neither fits, patterns have one edge.
pub(super) fn select_thresholds(
    graph: &Graph,
    input: &SearchInput,
    options: &Options,
    context: &RunContext,
) -> Result<Options> {
    begin_threshold_selection(context);
    let max_support = find_max_support(input).max(1);
    let (min_support, [lower_limit, higher_limit]) = match input.collection {
        Some(_) => (MIN_DEFAULT_SUPPORT.max(input.get_total() / 100), NODE_LIMITS_IN_COLLECTION),
        None => (MIN_DEFAULT_SUPPORT, NODE_LIMITS),
    };
    let min_support = min_support.min(max_support.div_ceil(2));
    let work_limit = BASE_WORK + WORK_PER_EDGE * input.edge_count as u64;
    let sample = sample_collection(graph, input, options, context)?;
    let (total, input) = (input.get_total(), sample.as_ref().unwrap_or(input));
    let selector = SupportSelector { input, total, options, supports: min_support..=max_support, work_limit, context };
    let create_options = |max_nodes: usize, support: u64| Options {
        max_nodes: Some(max_nodes),
        min_support: Some(Support::Count(support)),
        ..options.clone()
    };
    if let Some(max_nodes) = options.max_nodes {
        let selected = selector.select_support(max_nodes)?;
        return Ok(create_options(max_nodes, selected.map_or(max_support, |probe| probe.min_support)));
    }
    let Some(small) = selector.select_support(lower_limit)? else {
        return Ok(Options { max_edges: Some(1), ..create_options(2, min_support) });
    };
    // The patterns of a collection can be too many at a low support, although each is cheap.
    if (input.collection.is_some() || small.min_support == min_support && small.work <= work_limit / MIN_COST_GROWTH)
        && let Some(large) = selector.select_support(higher_limit)?
        && (large.min_support == min_support
            || large.max_node_count > lower_limit && (large.has_cycle || !small.has_cycle))
    {
        return Ok(create_options(higher_limit, large.min_support));
    }
    Ok(create_options(lower_limit, small.min_support))
}

/// Returns `None` unless `input` is a collection that is several times as large as a sample.
fn sample_collection(
    graph: &Graph,
    input: &SearchInput,
    options: &Options,
    context: &RunContext,
) -> Result<Option<SearchInput>> {
    let stride = (input.edge_count as u64 / SAMPLE_EDGE_COUNT).min(input.get_total() / SAMPLE_GRAPH_COUNT);
    let Some(collection) = input.collection.as_ref().filter(|_| stride > 1) else { return Ok(None) };
    let members = (0..collection.member_count()).filter(|&member| is_sampled(member as u32, stride as u32)).collect();
    SearchInput::new(&collection.extract_members(graph, &members), options, context).map(Some)
}

/// Supports and work refer to the whole graph.
struct SupportSelector<'a> {
    /// The whole graph, or a sample of it.
    input: &'a SearchInput,
    /// The [total](SearchInput::get_total) of the whole graph.
    total: u64,
    options: &'a Options,
    supports: RangeInclusive<u64>,
    work_limit: u64,
    context: &'a RunContext,
}

impl SupportSelector<'_> {
    /// Probes the lowest support first, because with few labels the cost hardly depends on it.
    fn select_support(&self, max_nodes: usize) -> Result<Option<Probe>> {
        let options = &Options { max_nodes: Some(max_nodes), ..self.options.clone() };
        let mut selected = self.run_probe(options, *self.supports.start())?;
        if selected.is_none() && self.supports.start() < self.supports.end() {
            let mut total_work = 0;
            descend_min_support(self.supports.start() + 1..=*self.supports.end(), |support| {
                let Some(probe) = self.run_probe(options, support)? else { return Ok(ProbeCost::OverBudget) };
                (selected, total_work) = (Some(probe), total_work + probe.work);
                let is_near = total_work > self.work_limit + BASE_WORK || probe.pattern_count > MAX_PATTERNS / 2;
                Ok(if is_near { ProbeCost::NearBudget } else { ProbeCost::Low })
            })?;
        }
        Ok(selected)
    }

    /// Returns `None` if the search exceeds the budget or [`MAX_PATTERNS`].
    fn run_probe(&self, options: &Options, min_support: u64) -> Result<Option<Probe>> {
        let sample_share = self.input.get_total().max(1) as f64 / self.total.max(1) as f64;
        let scale_to_sample = |value: u64| (value as f64 * sample_share).ceil() as u64;
        let (budget, mut probe) = (&WorkBudget::new(self.context, scale_to_sample(self.work_limit)), Probe::default());
        let consume = &mut |event: SearchEvent<Probe>| {
            if let SearchEvent::Patterns(chunk) = event {
                probe.pattern_count += chunk.pattern_count;
                probe.max_node_count = probe.max_node_count.max(chunk.max_node_count);
                probe.has_cycle |= chunk.has_cycle;
            }
            budget.spend_shared(if probe.pattern_count > MAX_PATTERNS { self.work_limit as usize + 1 } else { 0 })
        };
        let parameters =
            SearchParameters { input: self.input, options, min_support: scale_to_sample(min_support), budget };
        let outcome = search_patterns(parameters, SearchVisitor { map_chunk: &Probe::from_chunk, consume });
        let work = (budget.spent() as f64 / sample_share) as u64;
        Ok(catch_exhaustion(outcome)?.map(|()| Probe { min_support, work, ..probe }))
    }
}

/// Returns the highest support of any pattern, which is that of a single edge.
fn find_max_support(input: &SearchInput) -> u64 {
    input.iter_frequent_edge_types(1).map(|id| input.count_edge_support(id)).max().unwrap_or(0)
}

pub(super) fn create_empty_result_hint(input: &SearchInput) -> String {
    match find_max_support(input) {
        0 => "The graph has no edge between two different nodes.".to_owned(),
        max_support => EmptyResultHint::new("pattern", max_support, max_support.div_ceil(2))
            .with_option("max_nodes", NODE_LIMITS[1])
            .to_string(),
    }
}
