//! The probability of a rule's primary change at a trigger, if the antecedent had no effect.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::options::Options;
use super::site::{AnchoredRule, PrimaryChange};
use super::tag::{Effect, Tag};
use super::timed_rates::TimedRates;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::graph::ticks::Ticks;
use crate::graph::{Graph, LabelId};
use crate::pattern::graph::{EdgeTypeId, PatternEdge};
use crate::search::RunContext;

pub(super) enum BaseRates {
    /// For timed edges: the `times` null model.
    Timed(TimedRates),
    /// For a change log: the frequency of the change among all elements.
    Pooled(PooledRates),
}

impl BaseRates {
    pub fn new(
        graph: &Graph,
        ticks: Option<Ticks>,
        union_graphs: &UnionGraphs,
        options: &Options,
        context: &RunContext,
    ) -> Result<Self> {
        Ok(match ticks {
            Some(ticks) => Self::Timed(TimedRates::new(graph, ticks, options, context)?),
            None => Self::Pooled(PooledRates::new(union_graphs, options.window.get_value())),
        })
    }

    /// Whether the model gives a probability for the primary change of `rule`.
    pub fn is_applicable(&self, rule: &AnchoredRule) -> bool {
        let tag = rule.change.get_tag();
        match self {
            // A vertex without a preexisting edge may be in the window only because of the addition.
            Self::Timed(_) => {
                let is_incident = |edge: &&PatternEdge<Tag>| edge.get_opposite(rule.site[0]).is_some();
                tag.effect == Effect::Added
                    && rule.graph.edges.iter().filter(is_incident).any(|edge| edge.label.is_preexisting())
            }
            // An element that is older than the window is in the union graph only when it changes.
            Self::Pooled(rates) => {
                rates.window == 0 || tag.time.is_none_or(|age| u64::from(age.unsigned_abs()) < rates.window)
            }
        }
    }
}

/// What a change does, without the state from which it starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ChangeOutcome {
    Vertex(Effect, LabelId),
    Edge(Effect, LabelId),
    /// A vertex gains an edge with this label and direction to a vertex with this effect and new label.
    AddedAtVertex(LabelId, Option<bool>, Effect, LabelId),
    /// A pair of preexisting vertices gains an edge with this label, which is directed or not.
    AddedAtPair(LabelId, bool),
}

pub(super) struct PooledRates {
    window: u64,
    outcome_counts: FxHashMap<ChangeOutcome, u64>,
    /// The numbers of preexisting vertices, edges and ordered pairs of vertices, summed over all steps.
    vertex_count: u64,
    edge_count: u64,
    pair_count: u64,
}

impl PooledRates {
    fn new(union_graphs: &UnionGraphs, window: u64) -> Self {
        let (host, get_tag) = (&union_graphs.current, |id| union_graphs.tags.get_tag(id));
        let mut rates =
            Self { window, outcome_counts: FxHashMap::default(), vertex_count: 0, edge_count: 0, pair_count: 0 };
        let mut half_edge_counts = vec![0_u64; host.edge_types().len()];
        let (mut tag_counts, mut additions) = (vec![0; union_graphs.tags.len() as usize], Vec::new());
        let get_addition = |id: EdgeTypeId| {
            let edge_type = host.edge_types()[id.index()];
            let (tag, neighbour) = (get_tag(edge_type.label), get_tag(edge_type.neighbour_label));
            (tag.effect == Effect::Added).then_some(ChangeOutcome::AddedAtVertex(
                tag.new_label,
                edge_type.outgoing,
                neighbour.effect,
                neighbour.new_label,
            ))
        };
        for partition in 0..host.partition_count() {
            let mut vertex_count = 0_u64;
            for vertex in
                host.get_vertex_range(partition).filter(|&vertex| get_tag(host.get_label(vertex)).is_preexisting())
            {
                vertex_count += 1;
                tag_counts[host.get_label(vertex) as usize] += 1;
                additions.clear();
                for same_type in host.get_half_edges(vertex).chunk_by(|a, b| a.edge_type == b.edge_type) {
                    half_edge_counts[same_type[0].edge_type.index()] += same_type.len() as u64;
                    additions.extend(get_addition(same_type[0].edge_type));
                }
                additions.iter().unique().for_each(|&outcome| rates.add_outcome(outcome, 1));
            }
            rates.vertex_count += vertex_count;
            rates.pair_count += vertex_count * vertex_count.saturating_sub(1);
        }
        for (tag, count) in (0..).map(get_tag).take(tag_counts.len()).zip(tag_counts) {
            rates.add_outcome(ChangeOutcome::Vertex(tag.effect, tag.new_label), count);
        }
        for (edge_type, count) in host.edge_types().iter().zip(half_edge_counts) {
            let tag = get_tag(edge_type.label);
            if tag.is_preexisting() {
                // Both totals count each edge twice.
                rates.edge_count += count;
                rates.add_outcome(ChangeOutcome::Edge(tag.effect, tag.new_label), count);
            } else if edge_type.outgoing != Some(false) && get_tag(edge_type.neighbour_label).is_preexisting() {
                rates.add_outcome(ChangeOutcome::AddedAtPair(tag.new_label, edge_type.outgoing.is_some()), count);
            }
        }
        rates
    }

    fn add_outcome(&mut self, outcome: ChangeOutcome, count: u64) {
        *self.outcome_counts.entry(outcome).or_default() += count;
    }

    /// Returns the share of all preexisting vertices, edges or pairs with the outcome of the primary change of `rule`.
    pub fn get_probability(&self, rule: &AnchoredRule) -> f64 {
        let (outcome, total) = match rule.change {
            PrimaryChange::Vertex(tag) => (ChangeOutcome::Vertex(tag.effect, tag.new_label), self.vertex_count),
            PrimaryChange::Edge { tag, .. } if tag.is_preexisting() => {
                (ChangeOutcome::Edge(tag.effect, tag.new_label), self.edge_count)
            }
            PrimaryChange::Edge { tag, outgoing, .. } if rule.site.len() == 2 => {
                (ChangeOutcome::AddedAtPair(tag.new_label, outgoing.is_some()), self.pair_count)
            }
            PrimaryChange::Edge { tag, outgoing, neighbour } => (
                ChangeOutcome::AddedAtVertex(tag.new_label, outgoing, neighbour.effect, neighbour.new_label),
                self.vertex_count,
            ),
        };
        (self.outcome_counts.get(&outcome).copied().unwrap_or(0) as f64 / total.max(1) as f64).min(1.0)
    }
}
