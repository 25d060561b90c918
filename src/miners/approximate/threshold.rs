//! Selects `min_support` or `max_nodes` so that the number of frequent sets, or the work on shapes, fits a budget.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::enumeration::SetEnumerator;
use super::network::Network;
use super::options::{MAX_NODES, Options, Thresholds};
use super::shape_search::{CountedShape, ShapeSearch};
use super::support::SupportCounter;
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::NodeId;
use crate::search::{RunContext, SupportSample, ThresholdNote, begin_threshold_selection};
use crate::text::format_number;

pub(super) const DEFAULT_MIN_SUPPORT: usize = 2;
const DEFAULT_MAX_NODES: usize = 4;

/// About the number of frequent sets that are found and stored in a few seconds.
const PATTERN_BUDGET: f64 = 1_000_000.0;
const RANDOM_WALK_COUNT: usize = 2_000;
const PACKED_SAMPLE_COUNT: f64 = 400.0;

/// By shape, the support is raised to reach [`DEFAULT_MAX_NODES`], and further levels up to this size are added while
/// they fit the budget. In a graph with more edges, even a few shapes take seconds.
const MAX_DEFAULT_SHAPE_NODES: usize = 6;
const MAX_EDGES_FOR_FURTHER_LEVELS: u64 = 500_000;
const MAX_SUPPORT_INCREASES: usize = 6;

/// The matcher steps for one level of shapes. A level up to [`DEFAULT_MAX_NODES`] gets the larger budget if the graph
/// has a distance table, which makes each step several times faster.
const LEVEL_BUDGET: u64 = 40_000_000;
const REQUIRED_LEVEL_BUDGET: u64 = 240_000_000;

/// A small graph gets at most this many steps per edge for a level up to [`DEFAULT_MAX_NODES`], and for a later one.
const REQUIRED_LEVEL_STEPS_PER_EDGE: u64 = 30_000;
const LEVEL_STEPS_PER_EDGE: u64 = 3_000;

/// Runs the search by shape, and updates `thresholds` with the values that it selects. After an error, `search` holds
/// the levels that are complete.
pub(super) fn search_shapes<'a>(
    network: &'a Network<'a>,
    options: &Options,
    thresholds: &mut Thresholds,
    search: &mut ShapeSearch<'a>,
    context: &RunContext,
) -> Result<()> {
    if options.min_support.is_some() {
        return search.add_levels(thresholds.max_nodes, u64::MAX, context).map(drop);
    }
    let budget = if network.distances.has_table() { REQUIRED_LEVEL_BUDGET } else { LEVEL_BUDGET };
    let edge_count = network.graph.edges().len().max(100) as u64;
    let budget = budget.min(REQUIRED_LEVEL_STEPS_PER_EDGE * edge_count);
    let required_size = thresholds.max_nodes;
    // A lower support is rarely significant, and admits many more shapes.
    let mut min_support = (network.graph.node_count().isqrt() / 4).max(DEFAULT_MIN_SUPPORT);
    *search = ShapeSearch::new(network, min_support);
    let mut is_complete = search.add_levels(required_size, budget, context)?;
    let mut total_work = search.work;
    for _ in 0..MAX_SUPPORT_INCREASES {
        if is_complete || total_work > 2 * budget {
            break;
        }
        min_support += min_support.div_ceil(2);
        let mut attempt = ShapeSearch::new(network, min_support);
        is_complete = attempt.add_levels(required_size, budget, context)?;
        total_work += attempt.work;
        // A support that no shape of the added levels reaches is no improvement.
        let is_frequent = |shape: &CountedShape| shape.bounds.witness.len() >= min_support;
        if attempt.levels.iter().skip(search.levels.len()).flatten().any(is_frequent) {
            *search = attempt;
        }
    }
    if options.max_nodes.is_some() {
        search.add_levels(required_size, u64::MAX, context)?;
    } else if search.levels.len() == required_size && edge_count <= MAX_EDGES_FOR_FURTHER_LEVELS {
        search.add_levels(MAX_DEFAULT_SHAPE_NODES, LEVEL_BUDGET.min(LEVEL_STEPS_PER_EDGE * edge_count), context)?;
    }
    thresholds.max_nodes = search.levels.len();
    Ok(())
}

/// Returns the thresholds in `options`, with the default for each that is not set.
pub(super) fn get_initial_thresholds(network: &Network, options: &Options) -> Thresholds {
    let node_count = network.graph.node_count() as u64;
    Thresholds {
        min_support: options.min_support.map_or(DEFAULT_MIN_SUPPORT, |support| support.resolve(node_count) as usize),
        max_nodes: options.max_nodes.unwrap_or(if options.greedy { MAX_NODES } else { DEFAULT_MAX_NODES }),
    }
}

/// Tightens `thresholds` if the estimated pattern count exceeds the budget, and then returns a note with the reason.
pub(super) fn select_thresholds(
    network: &Network,
    options: &Options,
    thresholds: &mut Thresholds,
    context: &RunContext,
) -> Result<Option<ThresholdNote>> {
    begin_threshold_selection(context);
    let counter = SupportCounter::new_unrestricted(network, DEFAULT_MIN_SUPPORT, context);
    let samples = sample_sets(&counter, thresholds.max_nodes)?;
    let estimate_count = |max_nodes| {
        samples.iter().filter(|sample| sample.members.len() <= max_nodes).map(|sample| sample.weight).sum::<f64>()
    };
    let estimated_count = estimate_count(thresholds.max_nodes);
    if estimated_count <= PATTERN_BUDGET {
        return Ok(None);
    }
    let reason = format!(
        "support {DEFAULT_MIN_SUPPORT} at {} nodes would mean roughly {} million patterns",
        thresholds.max_nodes,
        format_number((estimated_count / 1e6).round() as u64)
    );
    // By label, nearly every small set has a high support, so only `max_nodes` reduces the pattern count.
    let note = if network.lists.is_by_label() && options.max_nodes.is_none() {
        thresholds.max_nodes =
            (2..DEFAULT_MAX_NODES).rfind(|&size| estimate_count(size) <= PATTERN_BUDGET).unwrap_or(2);
        ThresholdNote::new(thresholds.min_support as u64).with_option("max_nodes", thresholds.max_nodes)
    } else {
        thresholds.min_support = select_min_support(&counter, &samples, estimated_count)?;
        ThresholdNote::new(thresholds.min_support as u64)
    };
    Ok(Some(note.with_reason(reason)))
}

/// A set that may be frequent, and the number of sets that it represents.
struct SampledSet {
    members: PerNode<NodeId>,
    weight: f64,
}

/// Samples the sets whose upper bound reaches the default support.
fn sample_sets(counter: &SupportCounter, max_nodes: usize) -> Result<Vec<SampledSet>> {
    let mut samples = Vec::new();
    let enumerator = SetEnumerator::new(counter.network, DEFAULT_MIN_SUPPORT);
    enumerator.sample_sets(max_nodes, RANDOM_WALK_COUNT, |members, weight| -> Result<bool> {
        let may_be_frequent = counter.may_be_frequent(&counter.create_set(members))?;
        samples.extend(may_be_frequent.then(|| SampledSet { members: members.into(), weight }));
        Ok(may_be_frequent)
    })?;
    Ok(samples)
}

/// Resamples `samples` at equal intervals of `total_weight`, and returns the lowest support that fits the budget.
fn select_min_support(counter: &SupportCounter, samples: &[SampledSet], total_weight: f64) -> Result<usize> {
    let interval = total_weight / PACKED_SAMPLE_COUNT;
    let (mut supports, mut cache, mut cumulative_weight) = (Vec::new(), FxHashMap::default(), 0.0);
    for SampledSet { members, weight } in samples {
        cumulative_weight += weight;
        while (supports.len() as f64 + 0.5) * interval < cumulative_weight {
            let template = Template::from_nodes(counter.network, members);
            supports.push(match cache.entry(template.select_positions(&template.get_canonical_order())) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(counter.create_packer(&template).pack_greedily()?.len() as u64),
            });
        }
    }
    let min_support = SupportSample::from_supports(supports).prune_to_budget(PATTERN_BUDGET / interval);
    Ok((min_support.unwrap_or(0) as usize).max(DEFAULT_MIN_SUPPORT))
}
