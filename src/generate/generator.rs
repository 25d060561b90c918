//! Selection of a generator at run time.

use super::{cases, dynamic, facts, groups, motif, shop, temporal};
use crate::Result;
use crate::graph::Graph;

#[derive(Clone, Copy, Debug, clap::Subcommand)]
#[non_exhaustive]
pub enum Generator {
    /// Customers and products with planted associations, for `mine trees`
    Shop(shop::Options),
    /// People, companies and cities with planted rules, for `mine trees --closing`
    Facts(facts::Options),
    /// People with interests, a planted dense group and a planted pair of interests, for `mine closed`
    Groups(groups::Options),
    /// A changing graph with planted rules and anomalies, for `mine dynamic`
    Dynamic(dynamic::Options),
    /// A network with planted noisy copies of a motif, for `mine approx`
    Motif(motif::Options),
    /// Timed edges with planted rules, for `mine temporal`
    Temporal(temporal::Options),
    /// An event log with planted sequences and deviating cases, for `mine temporal`
    Cases(cases::Options),
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GeneratedGraph {
    pub graph: Graph,
    /// Sentences that describe the planted results.
    pub notes: Vec<String>,
}

impl Generator {
    /// The name of the subcommand of `generate`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Shop(_) => "shop",
            Self::Facts(_) => "facts",
            Self::Groups(_) => "groups",
            Self::Dynamic(_) => "dynamic",
            Self::Motif(_) => "motif",
            Self::Temporal(_) => "temporal",
            Self::Cases(_) => "cases",
        }
    }

    pub fn generate_graph(&self, seed: u64) -> Result<GeneratedGraph> {
        let (notes, graph) = match self {
            Self::Shop(options) => (shop::describe_planted(), shop::generate_graph(options, seed)?),
            Self::Facts(options) => (facts::describe_planted(), facts::generate_graph(options, seed)),
            Self::Groups(options) => (groups::describe_planted(), groups::generate_graph(options, seed)?),
            Self::Dynamic(options) => {
                let (graph, anomalies) = dynamic::generate_graph(options, seed)?;
                (dynamic::describe_planted(&anomalies), graph)
            }
            Self::Motif(options) => {
                let planted = motif::generate_graph(options, seed)?;
                (motif::describe_planted(options, &planted), planted.graph)
            }
            Self::Cases(options) => {
                let graph = cases::generate_graph(options, seed)?;
                (cases::describe_planted(options), graph)
            }
            Self::Temporal(options) => (temporal::describe_planted(), temporal::generate_graph(options, seed)?),
        };
        Ok(GeneratedGraph { graph, notes })
    }
}
