//! The null model `columns` for a graph that was imported from tables, whose foreign keys are columns too.

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::attribute_shuffle::{permute_nodes, permute_values};
use super::edge_shuffle::swap_edges;
use crate::Result;
use crate::graph::{Edge, Graph};
use crate::search::TaskContext;

/// Returns `graph` with each column of each table permuted independently: its attributes, its foreign keys and its
/// times. A link table is rewired, so that no link occurs twice. A node's label is its table.
pub fn shuffle_tables(graph: &Graph, seed: u64, task: &TaskContext) -> Result<Graph> {
    let (mut shuffled, random) = (graph.clone(), &mut ChaCha8Rng::seed_from_u64(seed));
    permute_values(&mut shuffled, &graph.node_labels, random, task)?;
    swap_edges(&mut shuffled, false, None, random, task)?;
    let get_column = |edge: &Edge| (graph.node_label(edge.source), edge.label);
    shuffled.edges.sort_by_key(get_column);
    for column in shuffled.edges.chunk_by_mut(|a, b| get_column(a) == get_column(b)) {
        task.check_cancelled()?;
        let mut intervals = column.iter().map(|edge| edge.interval).collect_vec();
        intervals.shuffle(random);
        column.iter_mut().zip(intervals).for_each(|(edge, interval)| edge.interval = interval);
        // Swaps alone would leave each NULL key in its row.
        if column[0].directed && column.array_windows().all(|[a, b]| a.source != b.source) {
            let permutation = permute_nodes(&graph.node_labels, random);
            column.iter_mut().for_each(|edge| edge.source = permutation[edge.source.index()]);
        }
    }
    shuffled.edges.sort_unstable();
    Ok(shuffled)
}
