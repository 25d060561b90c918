//! The random graphs that results are compared with.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::attribute_shuffle::{permute_attribute_rows, permute_classes, permute_columns};
use super::edge_shuffle::swap_edges;
use crate::graph::{Collection, Graph, TimeInterval};
use crate::search::TaskContext;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
#[non_exhaustive]
pub enum NullModel {
    /// Rewire the edges. Each node keeps its degrees per edge label, and its number of mutual neighbours
    Edges,
    /// As edges, but mutual pairs are not preserved. It tests reciprocity itself
    EdgesUnpaired,
    /// Keep the edges, and permute whole rows of attributes among the nodes of each label
    Attributes,
    /// Keep the edges, and permute each attribute column and the node label independently. A shuffle of imported tables
    /// also permutes their foreign keys
    Columns,
    /// Keep the edges, and permute their times
    Times,
    /// In a collection: as edges, but each edge stays in its member graph
    Members,
    /// In a collection: keep the member graphs, and permute their classes
    Classes,
}

impl NullModel {
    pub fn name(self) -> &'static str {
        ["edges", "edges-unpaired", "attributes", "columns", "times", "members", "classes"][self as usize]
    }

    /// Whether a shuffle of this model destroys the structure that is tested against `other`.
    pub fn randomises(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::EdgesUnpaired, Self::Edges) | (Self::Columns, Self::Attributes))
    }

    /// Returns `times` for a graph with timed edges, `edges` for one with other edges, and otherwise `columns`.
    pub fn get_default(graph: &Graph) -> Self {
        match graph.edges() {
            [] => Self::Columns,
            _ if has_times(graph) => Self::Times,
            _ => Self::Edges,
        }
    }

    /// Returns an error if `graph` has nothing that this model randomises.
    pub fn check_applicable(self, graph: &Graph) -> Result<()> {
        let has_attributes = !graph.node_attributes().is_empty();
        let missing = match self {
            _ if graph.history().is_some() => {
                return Err(Error::invalid_data("a change log has no permutation that keeps it consistent"));
            }
            Self::Edges | Self::EdgesUnpaired if graph.edges().is_empty() && !has_attributes => "edges",
            Self::Attributes if !has_attributes => "attributes",
            Self::Columns if !has_attributes && graph.count_used_labels().0 == 0 => "attributes or node labels",
            Self::Times if !has_times(graph) => "timed edges",
            Self::Members if Collection::from_graph(graph).is_none() => "member graphs",
            Self::Classes
                if Collection::from_graph(graph).is_none_or(|collection| collection.class_names().len() < 2) =>
            {
                "member graphs of different classes"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid_argument(format!("`null_model={}` needs {missing}, and the graph has none", self.name())))
    }

    /// Returns a random graph of this model. Node, label and attribute ids are those of `graph`. The result depends
    /// only on `graph`, `seed` and `stream`; each `stream` gives an independent graph.
    pub fn shuffle_graph(self, graph: &Graph, seed: u64, stream: u64, task: &TaskContext) -> Result<Graph> {
        self.check_applicable(graph)?;
        let (mut shuffled, mut random) = (graph.clone(), ChaCha8Rng::seed_from_u64(seed));
        random.set_stream(stream);
        match self {
            // The items of a graph without edges are its bipartite edges.
            Self::Edges | Self::EdgesUnpaired if graph.edges().is_empty() => {
                permute_columns(&mut shuffled, &mut random, task)?;
            }
            Self::Edges | Self::EdgesUnpaired => {
                swap_edges(&mut shuffled, self == Self::Edges, None, &mut random, task)?
            }
            Self::Members => {
                swap_edges(&mut shuffled, true, Collection::from_graph(graph).as_ref(), &mut random, task)?
            }
            Self::Classes => permute_classes(&mut shuffled, &mut random),
            Self::Attributes => permute_attribute_rows(&mut shuffled, &mut random),
            Self::Columns => permute_columns(&mut shuffled, &mut random, task)?,
            Self::Times => permute_times(&mut shuffled, &mut random),
        }
        Ok(shuffled)
    }
}

fn has_times(graph: &Graph) -> bool {
    graph.edges().iter().any(|edge| edge.interval != TimeInterval::ALWAYS)
}

/// Two edges between the same nodes may get the same time. Both are kept.
fn permute_times(graph: &mut Graph, random: &mut ChaCha8Rng) {
    let mut intervals: Vec<_> = graph.edges.iter().map(|edge| edge.interval).collect();
    intervals.retain(|&interval| interval != TimeInterval::ALWAYS);
    intervals.shuffle(random);
    let timed_edges = graph.edges.iter_mut().filter(|edge| edge.interval != TimeInterval::ALWAYS);
    timed_edges.zip(intervals).for_each(|(edge, interval)| edge.interval = interval);
    graph.edges.sort_unstable();
}
