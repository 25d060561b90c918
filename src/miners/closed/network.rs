//! The simple undirected graph on which abstractions operate, with directions and layers in parallel arrays.

use itertools::Itertools;

use super::abstraction::Constraint;
use super::error::OptionError;
use super::options::{Mode, Options};
use crate::graph::{Adjacency, Edge, Graph, LabelId, Names, NodeId};

/// Above this edge count m, a modularity scaled by 4m² overflows `i64`.
const MAX_EDGES: u64 = 1 << 30;

/// An *entry* is an index into `neighbours`: one direction of one edge.
pub(super) struct Network {
    pub neighbours: Adjacency<NodeId>,
    pub layer_count: u32,
    /// The layers of each entry. Empty unless a constraint uses layers.
    pub layers: Adjacency<LabelId>,
    /// For each entry, whether it has an outgoing and an incoming arc. Empty unless a constraint uses directions.
    pub arcs: Vec<[bool; 2]>,
    /// The names of the nodes, which identify groups across graphs. Empty unless the run is local.
    pub node_names: Names,
}

impl Network {
    pub(super) fn from_graph(graph: &Graph, options: &Options) -> Result<Self, OptionError> {
        let layer = options.layer.as_deref().map(|name| find_layer(graph, name)).transpose()?;
        let is_included = |edge: &&Edge| edge.source != edge.target && layer.is_none_or(|layer| edge.label == layer);
        let edges = graph.edges().iter().filter(is_included);
        let directed_pairs =
            edges.clone().flat_map(|edge| [(edge.source, edge.target, edge), (edge.target, edge.source, edge)]);
        let neighbours = Adjacency::from_pairs_deduplicated(
            graph.node_count(),
            directed_pairs.clone().map(|(from, to, _)| (from.index(), to)),
        );
        let find_entry = |from: NodeId, to: NodeId| {
            neighbours.row_range(from.index()).start + neighbours.row(from.index()).partition_point(|&other| other < to)
        };

        let constraints = &options.abstraction.constraints;
        let (mut layer_count, mut layers, mut arcs) = (0, Adjacency::default(), Vec::new());
        if constraints.iter().any(|constraint| constraint.to_single_layer().is_some()) {
            layer_count = edges.map(|edge| edge.label).unique().count() as u32;
            let labels = directed_pairs.clone().map(|(from, to, edge)| (find_entry(from, to), edge.label));
            layers = Adjacency::from_pairs_deduplicated(neighbours.entries().len(), labels);
        }
        if constraints.iter().any(|constraint| matches!(constraint, Constraint::HubAuthority { .. })) {
            arcs = vec![[false; 2]; neighbours.entries().len()];
            for (from, to, edge) in directed_pairs {
                let [outgoing, incoming] = &mut arcs[find_entry(from, to)];
                *outgoing |= !edge.directed || edge.source == from;
                *incoming |= !edge.directed || edge.target == from;
            }
        }
        let node_names = if options.get_mode() == Mode::Abstract { Names::default() } else { graph.nodes.clone() };
        let network = Self { neighbours, layer_count, layers, arcs, node_names };
        network.validate(options).map(|()| network)
    }

    fn validate(&self, options: &Options) -> Result<(), OptionError> {
        match (self.edge_count(), options.get_mode()) {
            (0, _) if !options.abstraction.is_none() => return Err(OptionError::NoEdges("abstraction")),
            (0, Mode::Local) => return Err(OptionError::NoEdges("local")),
            (0, Mode::Communities(_)) => return Err(OptionError::NoEdges("communities")),
            (MAX_EDGES.., _) => return Err(OptionError::TooManyEdges),
            _ => {}
        }
        for constraint in &options.abstraction.constraints {
            match (constraint.to_single_layer(), *constraint) {
                (Some(alternative), _) if self.layer_count == 1 => {
                    let (constraint, alternative) = (constraint.to_string(), alternative.to_string());
                    return Err(match options.layer {
                        Some(_) => OptionError::LayerSelected { constraint, alternative },
                        None => OptionError::SingleLayer { constraint, alternative },
                    });
                }
                (_, Constraint::TriangleLayers(requested)) if requested > self.layer_count => {
                    return Err(OptionError::TooFewLayers { requested, layer_count: self.layer_count });
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn node_count(&self) -> usize {
        self.neighbours.row_count()
    }

    pub(super) fn edge_count(&self) -> u64 {
        self.neighbours.entries().len() as u64 / 2
    }

    pub(super) fn sum_degrees(&self, nodes: &[NodeId]) -> u64 {
        nodes.iter().map(|node| self.neighbours.row_range(node.index()).len() as u64).sum()
    }

    /// Returns the local modularity m_e/m - (D_e/2m)² of a group, scaled by 4m² so that comparisons are exact.
    pub(super) fn compute_scaled_modularity(&self, inner_edges: u64, degree_sum: u64) -> i64 {
        (4 * self.edge_count() * inner_edges) as i64 - degree_sum.pow(2) as i64
    }

    /// Returns an upper bound on [`Self::compute_scaled_modularity`] for the subsets of a group with `inner_edges`.
    pub(super) fn compute_modularity_bound(&self, inner_edges: u64) -> i64 {
        let total = self.edge_count();
        (if 2 * inner_edges >= total { total * total } else { 4 * inner_edges * (total - inner_edges) }) as i64
    }

    pub(super) fn unscale_modularity(&self, modularity: i64) -> f64 {
        modularity as f64 / (4 * self.edge_count().pow(2)) as f64
    }
}

fn find_layer(graph: &Graph, name: &str) -> Result<LabelId, OptionError> {
    let labels = || graph.edges().iter().map(|edge| edge.label);
    graph.find_label(name).filter(|label| labels().contains(label)).ok_or_else(|| {
        let used_labels = labels().unique().sorted().filter(|&label| label != LabelId::NONE);
        let available = used_labels.map(|label| graph.label_name(label).to_owned()).collect();
        OptionError::UnknownLayer { name: name.to_owned(), available }
    })
}
