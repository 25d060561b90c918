//! The probability that a step adds an edge under the `times` null model.
//!
//! Each edge receives the interval of a random edge, so a tick keeps its share of all edges. Edges of one pair of nodes
//! that fall into the same ticks are one edge of the snapshots. The model therefore conditions on the pair's number of
//! distinct tick ranges, and not on its number of edges, which a burst of messages would inflate.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::options::Options;
use super::site::PrimaryChange;
use crate::Result;
use crate::graph::ticks::Ticks;
use crate::graph::{Adjacency, Edge, Graph, LabelId, NodeId, TimeInterval};
use crate::search::RunContext;

const BISECTION_COUNT: usize = 48;

/// The label and direction of an edge relative to one endpoint, and the label of the other endpoint.
type EdgeKey = (LabelId, Option<bool>, LabelId);

pub(super) struct TimedRates {
    node_labels: Vec<LabelId>,
    /// For each step t: the logarithms of the shares of edges that miss tick t - 1, and that do not start at tick t.
    ln_miss_shares: Vec<[f64; 2]>,
    /// For each number of distinct tick ranges, the number of random draws that is expected to give it.
    draw_counts: Vec<f64>,
    /// For each node, sorted: a key, a neighbour, and the number of distinct tick ranges of their edges.
    range_counts: Adjacency<(EdgeKey, NodeId, u32)>,
    /// For each node, sorted: a key, a number of distinct tick ranges, and the number of neighbours with that many.
    histograms: Adjacency<(EdgeKey, u32, u32)>,
}

impl TimedRates {
    pub fn new(graph: &Graph, ticks: Ticks, options: &Options, context: &RunContext) -> Result<Self> {
        let get_range = |edge: &Edge| {
            let range = ticks.get_range(edge.interval).filter(|_| edge.interval != TimeInterval::ALWAYS)?;
            Some((range.start().0 as usize, range.end().0 as usize))
        };
        let mut range_frequencies: FxHashMap<(usize, usize), u64> = FxHashMap::default();
        for range in graph.edges().iter().filter_map(get_range) {
            *range_frequencies.entry(range).or_default() += 1;
        }

        let pairs: Vec<(Edge, u32)> = (graph.edges())
            .chunk_by(|a, b| (a.source, a.target, a.label, a.directed) == (b.source, b.target, b.label, b.directed))
            .filter(|edges| edges[0].source != edges[0].target && edges.iter().all(|edge| get_range(edge).is_some()))
            .map(|edges| match edges {
                [edge] => (*edge, 1),
                _ => (edges[0], edges.iter().filter_map(get_range).sorted_unstable().dedup().count() as u32),
            })
            .collect();
        let mut draw_counts = vec![0.0; pairs.iter().map(|pair| pair.1 as usize + 1).max().unwrap_or(0)];
        let frequency_counts = range_frequencies.values().copied().sorted_unstable().dedup_with_count().collect_vec();
        for &(_, range_count) in &pairs {
            context.check_cancelled()?;
            if draw_counts[range_count as usize] == 0.0 {
                draw_counts[range_count as usize] = solve_draw_count(&frequency_counts, range_count);
            }
        }

        let node_labels = graph.nodes().map(|node| options.map_node_label(graph.node_label(node))).collect_vec();
        let half_edges = pairs.iter().flat_map(|&(edge, range_count)| {
            [(edge.source, edge.target, true), (edge.target, edge.source, false)].map(|(node, neighbour, is_source)| {
                let key = (edge.label, edge.directed.then_some(is_source), node_labels[neighbour.index()]);
                (node.index(), (key, neighbour, range_count))
            })
        });
        let range_counts = Adjacency::from_pairs(graph.node_count(), half_edges).with_sorted_rows();
        let mut histograms = Adjacency::default();
        for node in 0..graph.node_count() {
            context.check_cancelled()?;
            let counts = range_counts.row(node).iter().map(|&(key, _, count)| (key, count)).sorted_unstable();
            histograms.push(counts.dedup_with_count().map(|(frequency, (key, count))| (key, count, frequency as u32)));
        }
        let ln_miss_shares = compute_ln_miss_shares(&range_frequencies, ticks.count() as usize);
        Ok(Self { node_labels, ln_miss_shares, draw_counts, range_counts, histograms })
    }

    /// Returns the probability that `step` adds the edge `change` between `node` and `neighbour`, or any node if
    /// `neighbour` is `None`.
    pub fn get_probability(&self, change: PrimaryChange, step: u32, node: NodeId, neighbour: Option<NodeId>) -> f64 {
        let PrimaryChange::Edge { tag, outgoing, neighbour: neighbour_tag } = change else { return 0.0 };
        let [ln_miss_before, ln_miss_start] = self.ln_miss_shares[step as usize];
        // This is exact for one range, and for any number of ranges if all ticks have equal shares.
        let get_pair_probability = |range_count: u32| {
            let draw_count = self.draw_counts[range_count as usize];
            ((draw_count - 1.0) * ln_miss_before).exp() * -(draw_count * ln_miss_start).exp_m1()
        };
        if let Some(neighbour) = neighbour {
            // An unordered site may list its nodes in the other order than the rule does.
            let key = (tag.new_label, outgoing, self.node_labels[neighbour.index()]);
            let row = self.range_counts.row(node.index());
            let index = row.binary_search_by_key(&(key, neighbour), |entry| (entry.0, entry.1));
            return index.map_or(0.0, |index| get_pair_probability(row[index].2));
        }
        let (key, row) = ((tag.new_label, outgoing, neighbour_tag.new_label), self.histograms.row(node.index()));
        let entries = row[row.partition_point(|entry| entry.0 < key)..].iter().take_while(|entry| entry.0 == key);
        let miss_all = entries.map(|&(_, count, frequency)| (1.0 - get_pair_probability(count)).powi(frequency as i32));
        1.0 - miss_all.product::<f64>()
    }
}

fn compute_ln_miss_shares(range_frequencies: &FxHashMap<(usize, usize), u64>, tick_count: usize) -> Vec<[f64; 2]> {
    let (mut start_counts, mut end_counts) = (vec![0; tick_count], vec![0; tick_count]);
    for (&(start, end), &frequency) in range_frequencies {
        start_counts[start] += frequency;
        end_counts[end] += frequency;
    }
    let (edge_count, mut active_count) = (start_counts.iter().sum::<u64>().max(1) as f64, 0);
    let get_ln_miss_share = |count: u64| (1.0 - count as f64 / edge_count).max(f64::MIN_POSITIVE).ln();
    let mut ln_miss_shares = vec![[0.0; 2]];
    for step in 1..tick_count {
        active_count += start_counts[step - 1];
        ln_miss_shares.push([active_count, start_counts[step]].map(get_ln_miss_share));
        active_count -= end_counts[step - 1];
    }
    ln_miss_shares
}

/// Returns the number of draws with replacement from the edges that is expected to give `range_count` distinct ranges.
/// `frequency_counts` holds pairs of a number of ranges and the number of edges that each of them has.
fn solve_draw_count(frequency_counts: &[(usize, u64)], range_count: u32) -> f64 {
    if range_count == 1 {
        return 1.0;
    }
    let edge_count = frequency_counts.iter().map(|&(count, frequency)| count as u64 * frequency).sum::<u64>() as f64;
    let count_expected_ranges = |draw_count: f64| -> f64 {
        let get_hit_probability = |frequency: u64| 1.0 - (1.0 - frequency as f64 / edge_count).powf(draw_count);
        frequency_counts.iter().map(|&(count, frequency)| count as f64 * get_hit_probability(frequency)).sum()
    };
    let (mut lower, mut upper) = (f64::from(range_count), edge_count.max(range_count.into()));
    for _ in 0..BISECTION_COUNT {
        let midpoint = (lower * upper).sqrt();
        if count_expected_ranges(midpoint) < f64::from(range_count) { lower = midpoint } else { upper = midpoint }
    }
    upper
}
