//! Applies abstractions to node sets and partitions node sets into groups.

use rust_decimal::Decimal;

use super::groups::{self, Group};
use super::subgraph::Subgraph;
use super::{cliques, clubs, communities, degrees, triangles};
use crate::Result;
use crate::graph::NodeId;
use crate::miners::closed::abstraction::{Abstraction, Constraint};
use crate::miners::closed::network::Network;
use crate::miners::closed::options::Mode;
use crate::search::{RunContext, WorkBudget};

/// The per-thread buffers for subgraph computations. All node lists are sorted.
pub struct SubgraphAnalyzer<'a> {
    network: &'a Network,
    subgraph: Subgraph,
    pub budget: WorkBudget<'a>,
}

impl<'a> SubgraphAnalyzer<'a> {
    pub fn new(network: &'a Network, context: &'a RunContext) -> Self {
        Self { network, subgraph: Subgraph::new(network), budget: WorkBudget::unlimited(context) }
    }

    pub fn induce(&mut self, nodes: &[NodeId]) -> Result<&Subgraph> {
        self.subgraph.induce(self.network, nodes, &mut self.budget)?;
        Ok(&self.subgraph)
    }

    /// Computes p(e): removes nodes that violate a constraint until a fixed point. Clears `nodes` if fewer than
    /// `min_size` remain.
    pub fn project(&mut self, abstraction: &Abstraction, nodes: &mut Vec<NodeId>, min_size: u32) -> Result<()> {
        if abstraction.is_none() {
            return Ok(());
        }
        // The k-core is cheap to compute and shrinks the input of the other constraints.
        self.induce(nodes)?;
        let mut is_stale = retain_passing(nodes, &degrees::mark_core(&self.subgraph, abstraction.min_degree()));
        let constraints = if abstraction.is_core() { &[][..] } else { &abstraction.constraints };
        let mut satisfied_count = 0;
        for constraint in constraints.iter().cycle() {
            if satisfied_count == constraints.len() || nodes.len() < min_size as usize {
                break;
            }
            if is_stale {
                self.induce(nodes)?;
            }
            is_stale = retain_passing(nodes, &self.evaluate_constraint(*constraint)?);
            // Except for `trilayers`, a second application of a constraint removes no node.
            let is_idempotent = !matches!(constraint, Constraint::TriangleLayers(_));
            satisfied_count = if is_stale { usize::from(is_idempotent) } else { satisfied_count + 1 };
        }
        if nodes.len() < min_size as usize {
            nodes.clear();
        }
        Ok(())
    }

    fn evaluate_constraint(&mut self, constraint: Constraint) -> Result<Vec<bool>> {
        let Self { network, subgraph, budget } = self;
        budget.spend(2 * subgraph.slot_count())?;
        Ok(match constraint {
            Constraint::Core(degree) => degrees::mark_core(subgraph, degree),
            Constraint::Star(degree) => degrees::mark_stars(subgraph, degree),
            Constraint::Component(size) => groups::mark_large_components(subgraph, size),
            Constraint::AverageDegree(degree) => {
                let total = (degree * Decimal::from(network.layer_count)).ceil().try_into().unwrap_or(u64::MAX);
                degrees::mark_weighted_core(subgraph, total, |slot| {
                    network.layers.row_range(subgraph.entry(slot)).len() as u64
                })
            }
            Constraint::HubAuthority { hub, authority } => {
                degrees::mark_hubs_and_authorities(subgraph, network, [hub, authority])
            }
            Constraint::Clique(size) => cliques::mark_clique_members(subgraph, size as usize, budget)?,
            Constraint::Club(size) => clubs::mark_club_members(subgraph, size as usize, budget)?,
            Constraint::Truss(size) => triangles::mark_truss(subgraph, size - 2, budget)?,
            Constraint::TriangleLayers(layers) => triangles::mark_layered_triangles(subgraph, network, layers, budget)?,
        })
    }

    /// Returns the sizes of the groups of `nodes` in descending order. In [`Mode::Abstract`], `nodes` is one group.
    pub fn list_group_sizes(&mut self, mode: Mode, nodes: &[NodeId]) -> Result<Vec<u32>> {
        if mode == Mode::Abstract {
            return Ok(vec![nodes.len() as u32]);
        }
        let mut sizes: Vec<u32> =
            self.find_groups(mode, nodes, 1)?.iter().map(|group| group.members.len() as u32).collect();
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        Ok(sizes)
    }

    /// Returns the components or communities of `nodes` that have at least `min_size` members.
    pub fn find_groups(&mut self, mode: Mode, nodes: &[NodeId], min_size: u32) -> Result<Vec<Group>> {
        self.induce(nodes)?;
        self.budget.spend(8 * nodes.len() + 2 * self.subgraph.slot_count())?;
        match mode {
            Mode::Communities(size @ 3..) => {
                communities::find_communities(&self.subgraph, nodes, size, min_size, &mut self.budget)
            }
            // The 2-clique communities are the connected components.
            _ => Ok(groups::find_components(&self.subgraph, nodes, min_size)),
        }
    }
}

/// Keeps the nodes whose flag in `passing` is set. Returns whether any node was removed.
fn retain_passing(nodes: &mut Vec<NodeId>, passing: &[bool]) -> bool {
    let mut flags = passing.iter();
    nodes.retain(|_| flags.next() == Some(&true));
    nodes.len() < passing.len()
}
