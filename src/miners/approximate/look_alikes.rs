//! Finds the look-alikes of one given set: its occurrences that share no node with it, which may overlap each other.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cost::Cost;
use super::lazy::LazyPacker;
use super::matcher::Matcher;
use super::network::Network;
use super::occurrences::{Occurrences, SupportBounds};
use super::options::MAX_NODES;
use super::support::SupportCounter;
use super::template::{PerNode, Template};
use super::topology::Topology;
use crate::graph::{Graph, NodeId};
use crate::search::RunContext;
use crate::{Error, Result};

pub(super) const MAX_LOOK_ALIKES: usize = 1_000;

/// The search from one root node ends after this many steps. The cancellation is checked between root nodes.
const MAX_STEPS_PER_ROOT: u64 = 10_000_000;

pub(super) struct LookAlikes {
    /// The cheapest map onto each node set, for the [`MAX_LOOK_ALIKES`] cheapest sets, in ascending order of cost.
    pub occurrences: Occurrences,
    /// Whether the search reached its step limit at some node, so that cheaper look-alikes may exist.
    pub is_truncated: bool,
}

/// Returns the sorted nodes that `names` denote. An entry that is not the name of a node is split at its commas.
pub(super) fn resolve_members(graph: &Graph, names: &[String]) -> Result<PerNode<NodeId>> {
    let split_entry = |entry: &'_ String| match graph.find_node(entry.trim()) {
        Some(_) => vec![entry.trim().to_owned()],
        None => entry.split(',').map(|name| name.trim().to_owned()).collect(),
    };
    let find_node = |name: String| {
        let create_error =
            || Error::invalid_argument(format!("`like` names '{name}', which is not a node of the graph"));
        graph.find_node(&name).ok_or_else(create_error)
    };
    let nodes: BTreeSet<NodeId> = names.iter().flat_map(split_entry).map(find_node).try_collect()?;
    if nodes.len() > MAX_NODES {
        return Err(Error::invalid_argument(format!(
            "`like` names {} nodes, and the maximum is {MAX_NODES}",
            nodes.len()
        )));
    }
    let members: PerNode<NodeId> = nodes.into_iter().collect();
    let get_positions = |nodes: [NodeId; 2]| {
        members.binary_search(&nodes[0].min(nodes[1])).ok().zip(members.binary_search(&nodes[0].max(nodes[1])).ok())
    };
    let edges = graph.edges().iter().filter_map(|edge| get_positions([edge.source, edge.target]));
    match Topology::new(members.len(), edges.filter(|(source, target)| source != target).unique()).count_components() {
        1 => Ok(members),
        count => Err(Error::invalid_argument(format!(
            "the nodes of `like` must be connected by the edges among them, and they form {count} components"
        ))),
    }
}

/// Returns the look-alikes that were found, and the error that ended the search early.
pub(super) fn find_look_alikes(
    network: &Network,
    members: &[NodeId],
    context: &RunContext,
) -> (LookAlikes, Result<()>) {
    let mut matcher = Matcher::new(network, &Template::from_nodes(network, members), &[]);
    matcher.requires_connected = network.requires_connected;
    matcher.block_nodes(members);
    let (mut closest, mut is_truncated) = (ClosestMaps::default(), false);
    let mut result = Ok(());
    for &root in matcher.get_roots().iter().filter(|root| !members.contains(root)) {
        result = context.check_cancelled();
        if result.is_err() || closest.cost_limit == Some(0) {
            break;
        }
        // A map that is not cheaper than all retained ones is not needed.
        matcher.tolerance = closest.cost_limit.map_or(network.tolerance, |limit| limit - 1);
        matcher.remaining_steps = MAX_STEPS_PER_ROOT;
        let flow = matcher.visit_occurrences(&[root], &mut |images, cost| {
            closest.insert(images, cost);
            if closest.cost_limit == Some(0) { Break(()) } else { Continue(()) }
        });
        is_truncated |= flow.is_break() && matcher.remaining_steps == 0;
    }
    let mut occurrences = Occurrences::new(members.len());
    closest.take_sorted().for_each(|(_, (cost, images))| occurrences.push(images, cost));
    (LookAlikes { occurrences, is_truncated }, result)
}

/// Returns the bounds on the support of `members`.
pub(super) fn count_support(network: &Network, members: &[NodeId], context: &RunContext) -> Result<SupportBounds> {
    if network.lists.is_by_label() {
        let template = Template::from_nodes(network, members);
        return LazyPacker::for_shape(network, &template, 1, context).compute_routine_bounds(usize::MAX);
    }
    let counter = SupportCounter::new(network, 1, context);
    Ok(counter.count_support(&counter.create_set(members))?.bounds().clone())
}

/// A map with its cost.
type CostedMap = (Cost, PerNode<NodeId>);

/// The cheapest maps onto distinct node sets.
#[derive(Default)]
struct ClosestMaps {
    /// The key is the sorted images.
    maps: FxHashMap<PerNode<NodeId>, CostedMap>,
    /// Set once [`MAX_LOOK_ALIKES`] maps cost at most this.
    cost_limit: Option<Cost>,
}

impl ClosestMaps {
    fn insert(&mut self, images: &[NodeId], cost: Cost) {
        if self.cost_limit.is_some_and(|limit| cost >= limit) {
            return;
        }
        let map = self.maps.entry(images.iter().copied().sorted().collect()).or_insert((cost, images.into()));
        if cost < map.0 {
            *map = (cost, images.into());
        }
        if self.maps.len() == 2 * MAX_LOOK_ALIKES {
            self.maps = self.take_sorted().collect();
            self.cost_limit = self.maps.values().map(|map| map.0).max();
        }
    }

    /// Removes all maps, and returns the [`MAX_LOOK_ALIKES`] cheapest.
    fn take_sorted(&mut self) -> impl Iterator<Item = (PerNode<NodeId>, CostedMap)> + use<> {
        self.maps.drain().sorted_by(|left, right| left.1.cmp(&right.1)).take(MAX_LOOK_ALIKES)
    }
}
