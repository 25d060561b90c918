//! The input of a run, shared by all its passes.

use super::abstraction::{Abstraction, Constraint};
use super::extents::Extents;
use super::formatter::PatternFormatter;
use super::items::Items;
use super::network::Network;
use super::options::{Mode, Options};
use super::significance::ResultTester;
use super::structure::SubgraphAnalyzer;
use crate::Result;
use crate::graph::NodeId;
use crate::search::RunContext;

pub(super) struct MiningProblem<'a> {
    pub options: &'a Options,
    pub mode: Mode,
    pub items: &'a Items,
    pub network: &'a Network,
    pub extents: Extents<'a>,
    pub formatter: PatternFormatter<'a>,
    /// `options.abstraction`, or `clique:k` for communities.
    pub abstraction: Abstraction,
    /// p(all nodes): the members of the most general pattern.
    pub root_members: Vec<NodeId>,
    /// `None` if `no_significance` is set.
    pub tester: Option<&'a ResultTester<'a>>,
    /// The context of the current phase of the run.
    pub context: RunContext,
}

impl<'a> MiningProblem<'a> {
    pub(super) fn new(
        options: &'a Options,
        items: &'a Items,
        network: &'a Network,
        tester: Option<&'a ResultTester<'a>>,
        context: &RunContext,
    ) -> Result<Self> {
        let (mode, abstraction) = (options.get_mode(), options.get_effective_abstraction());
        context.start_stage(format!("applying {abstraction} to the whole graph"), None);
        let mut root_members = (0..network.node_count() as u32).map(NodeId).collect();
        SubgraphAnalyzer::new(network, context).project(&abstraction, &mut root_members, 1)?;
        let extents = Extents::new(items, network.node_count());
        let formatter = PatternFormatter::new(items, network.node_count());
        Ok(Self {
            options,
            mode,
            items,
            network,
            extents,
            formatter,
            abstraction,
            root_members,
            tester,
            context: context.clone(),
        })
    }

    /// Adds `cc:min_support` for a local run without rules. That changes no local concept, only the rule premises.
    pub(super) fn get_search_abstraction(&self, min_support: u32) -> Abstraction {
        let has_small_components = min_support > self.abstraction.min_degree().saturating_add(1);
        if self.is_local() && self.options.no_rules && has_small_components {
            self.abstraction.with_constraint(Constraint::Component(min_support))
        } else {
            self.abstraction.clone()
        }
    }

    pub(super) fn is_local(&self) -> bool {
        self.mode != Mode::Abstract
    }

    /// Whether the members of every pattern equal its extent, as in closed item set mining.
    pub(super) fn is_plain(&self) -> bool {
        !self.is_local() && self.abstraction.is_none()
    }

    pub(super) fn has_edges(&self) -> bool {
        self.network.edge_count() > 0
    }

    /// Returns the ranking key of `top`: the scaled modularity, or the support in a graph without edges.
    pub(super) fn compute_score(&self, support: u32, edge_count: u64, degree_sum: u64) -> i64 {
        if self.has_edges() { self.network.compute_scaled_modularity(edge_count, degree_sum) } else { support.into() }
    }

    /// Returns an upper bound on [`Self::compute_score`] for the subsets of a group.
    pub(super) fn compute_score_bound(&self, support: u32, edge_count: u64) -> i64 {
        if self.has_edges() { self.network.compute_modularity_bound(edge_count) } else { support.into() }
    }
}
