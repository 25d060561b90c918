//! Counts the patterns of a run in shuffled graphs, for a permutation test.

use std::cell::LazyCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lazy::LazyPacker;
use super::network::Network;
use super::occurrence_count::OccurrenceCounter;
use super::options::Options;
use super::shape_significance::count_greedily;
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::search::RunContext;
use crate::statistics::NullModel;
use crate::store::{Run, Store};

/// Counts what the miner tests: by label the greedy packing of each shape or all its occurrences, and by similarity the pattern and its
/// disjoint copies.
struct PatternRecounter {
    options: Options,
    /// The distinct templates, each with the members of its first pattern and whether all occurrences count.
    templates: Vec<(Template, PerNode<NodeId>, bool)>,
    /// The index in `templates` of each pattern.
    template_indices: Vec<usize>,
}

pub(super) fn prepare_recount(store: &Store, run: &Run, graph: &Graph, context: &RunContext) -> Result<RecountGroup> {
    let options: Options = run.parse_options()?;
    let graph = graph.combine_labels();
    let network = Network::new(&graph, &options);
    let sql = "SELECT id, json_extract(detail, '$.members'), json_extract(detail, '$.occurrences') IS NOT NULL
               FROM lode_pattern WHERE id BETWEEN ? AND ? ORDER BY id";
    let mut statement = store.connection().prepare(sql)?;
    let (mut result_ids, mut templates, mut template_indices) = (Vec::new(), Vec::new(), Vec::new());
    let mut indices = FxHashMap::default();
    for row in statement.query_map([run.ids.start(), run.ids.end()], |row| <(i64, String, bool)>::try_from(row))? {
        context.check_cancelled()?;
        let (id, members, counts_occurrences) = row?;
        let members: PerNode<_> = serde_json::from_str::<Vec<u32>>(&members)?.into_iter().map(NodeId).collect();
        let index = indices.entry(Template::from_nodes(&network, &members)).or_insert_with_key(|template| {
            templates.push((template.clone(), members, counts_occurrences));
            templates.len() - 1
        });
        result_ids.push(id);
        template_indices.push(*index);
    }
    let counter = Box::new(PatternRecounter { options, templates, template_indices });
    Ok(RecountGroup { null_model: NullModel::Edges, result_ids, counter })
}

impl SupportCounter for PatternRecounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let graph = &*graph.combine_labels();
        let mut network = Network::new(graph, &self.options);
        if network.lists.is_by_label() {
            network = network.replace_edges(graph);
        }
        let occurrence_counter = LazyCell::new(|| OccurrenceCounter::new(&network));
        let count_support = |(template, members, counts_occurrences): &(Template, PerNode<NodeId>, bool)| {
            if *counts_occurrences {
                Ok(occurrence_counter.count_occurrences(&network, template) as usize)
            } else if network.lists.is_by_label() {
                count_greedily(&network, template, context)
            } else {
                Ok(1 + LazyPacker::for_shape(&network, template, 1, context).count_copies(members)?)
            }
        };
        let counts: Vec<usize> = self.templates.iter().map(count_support).try_collect()?;
        let supports = self.template_indices.iter().map(|&index| counts[index] as u64).collect();
        Ok(Recount { supports, min_ln_p_value: (!self.options.is_exhaustive()).then_some(0.0) })
    }
}
