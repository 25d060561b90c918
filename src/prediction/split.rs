//! Splits the edges of a graph into a training graph and a test graph, with a seeded shuffle.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rusqlite::OptionalExtension;

use super::error::PredictionError;
use crate::graph::{Edge, Graph};
use crate::search::Ratio;
use crate::store::{GraphInfo, IfExists, Store};
use crate::{Error, Result};

const TRAINING_SUFFIX: &str = "-train";
const TEST_SUFFIX: &str = "-test";

/// Stores and returns `NAME-train` and `NAME-test`. Both have all nodes; the latter has `test_ratio` of the edges.
///
/// All edges with one label between two nodes go to the same graph, whatever their times and directions. Otherwise a
/// training edge would reveal a test edge.
pub fn split_graph(store: &Store, graph: &GraphInfo, test_ratio: Ratio, seed: u64) -> Result<[GraphInfo; 2]> {
    let full_graph = store.load_graph_with_properties(graph)?;
    if full_graph.history().is_some() {
        return Err(Error::invalid_argument(PredictionError::DynamicGraph(graph.name.clone())));
    }
    let get_group_key = |&index: &usize| {
        let Edge { source, target, label, .. } = full_graph.edges()[index];
        (source.min(target), source.max(target), label)
    };
    let mut indices: Vec<usize> = (0..full_graph.edges().len()).collect();
    indices.sort_by_cached_key(get_group_key);
    let mut edge_groups: Vec<&[usize]> = indices.chunk_by(|a, b| get_group_key(a) == get_group_key(b)).collect();
    let test_edge_count = test_ratio.get_min_count(edge_groups.len() as u64) as usize;
    if test_edge_count == 0 || test_edge_count == edge_groups.len() {
        let error = PredictionError::EmptyPartition { test_edge_count, edge_count: edge_groups.len() };
        return Err(Error::invalid_argument(error));
    }
    edge_groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let source = format!("split of {} with --held-out {test_ratio} --seed {seed}", graph.name);
    let save_partition = |suffix: &str, edge_groups: &[&[usize]]| {
        let mut indices = edge_groups.concat();
        indices.sort_unstable();
        let edges = indices.iter().map(|&index| full_graph.edges()[index]).collect();
        let edge_properties = full_graph.edge_properties().select_edges(indices.iter().copied());
        let partition = Graph { edges, edge_properties, ..Graph::clone(&full_graph) };
        let name = format!("{}{suffix}", graph.name);
        store.save_graph(&name, &source, partition, IfExists::KeepBoth).map(|saved| saved.0)
    };
    let (test_groups, training_groups) = edge_groups.split_at(test_edge_count);
    let partitions = [save_partition(TRAINING_SUFFIX, training_groups)?, save_partition(TEST_SUFFIX, test_groups)?];
    // Either graph may have been stored by an earlier split, so both get a `source` that identifies the test graph.
    store.write_transaction(|connection| {
        let sql = "UPDATE lode_graph SET source = ?1 || ' (test graph ' ||
                       (SELECT coalesce(content_hash, id) FROM lode_graph WHERE id = ?3) || ')'
                   WHERE id IN (?2, ?3)";
        Ok(connection.execute(sql, (&source, partitions[0].id, partitions[1].id))?)
    })?;
    Ok(partitions)
}

/// Returns the test graph that [`split_graph`] stored with the training graph `graph`, even if both were renamed.
pub fn find_test_graph(store: &Store, graph: &GraphInfo) -> Result<Option<GraphInfo>> {
    // In a file of schema 8, `source` does not identify the test graph, whose id follows that of the training graph.
    let sql = "SELECT test.name FROM lode_graph training JOIN lode_graph test USING (source)
               WHERE training.id = ? AND test.id <> training.id AND source GLOB 'split of *'
                 AND (source GLOB '* (test graph *)' OR test.id = training.id + 1)
                 AND (test.name GLOB '*-test' OR test.name GLOB '*-test@*')
               ORDER BY test.id LIMIT 1";
    let name: Option<String> = store.connection().query_one(sql, [graph.id], |row| row.get(0)).optional()?;
    name.map(|name| store.get_graph(Some(&name))).transpose()
}

/// Whether [`split_graph`] stored `graph`.
pub(crate) fn is_random_split(store: &Store, graph: &GraphInfo) -> Result<bool> {
    let sql = "SELECT 1 FROM lode_graph WHERE id = ? AND source GLOB 'split of *'";
    Ok(store.connection().prepare(sql)?.exists([graph.id])?)
}
