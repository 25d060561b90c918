//! Storing a shuffled copy of a graph.

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::handle::Database;
use crate::Result;
use crate::graph::{Edge, Graph};
use crate::statistics::{NullModel, shuffle_tables};
use crate::store::{GraphInfo, IfExists, SaveOutcome};

/// The start of `lode_graphs.source` for a shuffled graph.
const SOURCE_PREFIX: &str = "shuffle of ";

/// The outcome of [`Database::shuffle_graph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShuffleReport {
    pub graph: GraphInfo,
    pub null_model: NullModel,
    /// Complete sentences.
    pub remarks: Vec<String>,
}

impl Database {
    /// Stores a random graph of `null_model` as `NAME-shuffled`. An earlier shuffle of that name is replaced, or kept
    /// under a version name if it has runs.
    pub fn shuffle_graph(&self, info: &GraphInfo, null_model: Option<NullModel>, seed: u64) -> Result<ShuffleReport> {
        let (store, name) = (self.store(), format!("{}-shuffled", info.name));
        let graph = store.load_graph_with_properties(info)?;
        let is_relational = graph.provenance().mapping().is_some();
        let default_model = if is_relational { NullModel::Columns } else { NullModel::get_default(&graph) };
        let null_model = null_model.unwrap_or(default_model);
        let permutes_keys = is_relational && null_model == NullModel::Columns;
        store.task().start_stage(format!("shuffling {}", info.name), None);
        let mut shuffled = match permutes_keys {
            true => shuffle_tables(&graph, seed, store.task())?,
            false => null_model.shuffle_graph(&graph, seed, 0, store.task())?,
        };
        shuffled.provenance.reference_errors.clear();
        if !graph.edge_properties().is_empty() {
            let is_rewired = null_model.randomises(NullModel::Edges) || null_model == NullModel::Members;
            let origins = match_edges(&graph, &shuffled, permutes_keys || is_rewired, seed);
            shuffled.edge_properties = graph.edge_properties().select_edges(origins.into_iter());
        }
        // A graph of that name that the user imported is never deleted.
        let sql = "SELECT 1 FROM lode_graphs WHERE graph = ?1 AND substr(source, 1, length(?2)) = ?2";
        let is_earlier_shuffle = store.connection().prepare(sql)?.exists([&name, SOURCE_PREFIX])?;
        let if_exists = if is_earlier_shuffle { IfExists::Replace } else { IfExists::KeepBoth };
        let source = format!("{SOURCE_PREFIX}{}, null model {}, seed {seed}", info.name, null_model.name());
        let (stored, outcome) = store.save_graph(&name, &source, shuffled, if_exists)?;

        let mut remarks = Vec::new();
        if let SaveOutcome::Renamed(version_name) = outcome {
            remarks.push(format!("The earlier graph of that name is kept as '{version_name}'."));
        }
        if permutes_keys {
            remarks.push("The foreign keys are columns of the tables, so they are permuted too.".to_owned());
        }
        if null_model == NullModel::Edges && has_mutual_pair(&graph) {
            let remark = "Mutual pairs stay mutual, so rules of reciprocity still hold; \
                          `null_model=edges-unpaired` separates them.";
            remarks.push(remark.to_owned());
        }
        Ok(ShuffleReport { graph: stored, null_model, remarks })
    }
}

/// Returns for each edge of `shuffled` the index of the edge of `original` whose properties it gets. Properties stay with
/// their label and their source, and unless the edges are rewired with their target.
fn match_edges(original: &Graph, shuffled: &Graph, is_rewired: bool, seed: u64) -> Vec<usize> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let [old_order, new_order] = [original, shuffled].map(|graph| {
        let mut indices = (0..graph.edges().len()).collect_vec();
        if is_rewired {
            indices.shuffle(&mut random);
        }
        indices.sort_by_cached_key(|&index| {
            let Edge { source, target, label, directed, .. } = graph.edges()[index];
            (label, directed, source, (!is_rewired).then_some(target))
        });
        indices
    });
    let mut origins = vec![0; new_order.len()];
    new_order.into_iter().zip(old_order).for_each(|(new_index, old_index)| origins[new_index] = old_index);
    origins
}

fn has_mutual_pair(graph: &Graph) -> bool {
    let arcs = graph.edges().iter().filter(|edge| edge.directed && edge.source != edge.target);
    let pairs = arcs.map(|edge| (edge.source.min(edge.target), edge.source.max(edge.target), edge.label, edge.source));
    pairs.sorted_unstable().tuple_windows().any(|(a, b)| (a.0, a.1, a.2) == (b.0, b.1, b.2) && a.3 != b.3)
}
