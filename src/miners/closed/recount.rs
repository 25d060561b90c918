//! Recounts the results of a run in shuffled graphs, for a permutation test.
//!
//! A group has no identity in a shuffled graph. So the count of the k-th largest group of a pattern is the size of the
//! k-th largest group of that pattern there, and a rule has the count of its group.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::extents::Extents;
use super::items::{ItemId, Items};
use super::network::Network;
use super::options::Options;
use super::sets::SetInterner;
use super::significance::get_null_model;
use super::structure::SubgraphAnalyzer;
use crate::Result;
use crate::graph::Graph;
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::search::RunContext;
use crate::store::{Run, Store};

struct PatternRecounter {
    options: Options,
    /// The names of the run's frequent items, by stored id.
    item_names: FxHashMap<u32, String>,
    /// The distinct patterns, as stored item ids.
    patterns: SetInterner<u32>,
    /// For each result, the index of its pattern and the rank of its group by size.
    results: Vec<(usize, usize)>,
}

pub(super) fn prepare_recount(
    store: &Store,
    run: &Run,
    graph: &Graph,
    context: &RunContext,
) -> Result<Vec<RecountGroup>> {
    let (options, connection): (Options, _) = (run.parse_options()?, store.connection());
    let mut statement = connection.prepare("SELECT id, name FROM lode_closed_item WHERE run_id = ?")?;
    let item_names = statement.query_map([run.id], |row| <(u32, String)>::try_from(row))?.try_collect()?;
    let null_model = get_null_model(graph, &options);
    let mut counter = PatternRecounter { options, item_names, patterns: SetInterner::default(), results: Vec::new() };

    let mut statement = connection.prepare(
        "SELECT id, support, detail -> 1 FROM lode_pattern WHERE id BETWEEN ?1 AND ?2
         UNION ALL
         SELECT u.id, p.support, p.detail -> 1 FROM lode_rule u JOIN lode_pattern p ON p.id = u.consequent_id
         WHERE u.id BETWEEN ?1 AND ?2",
    )?;
    let (mut result_ids, mut supports) = (Vec::new(), Vec::new());
    for row in statement.query_map([run.ids.start(), run.ids.end()], |row| <(i64, u32, String)>::try_from(row))? {
        context.check_cancelled()?;
        let (id, support, items) = row?;
        counter.results.push((counter.patterns.intern(&serde_json::from_str::<Vec<u32>>(&items)?), 0));
        result_ids.push(id);
        supports.push(support);
    }
    let group_sizes = counter.list_group_sizes(graph, context)?;
    for ((pattern_index, rank), support) in counter.results.iter_mut().zip(supports) {
        *rank = group_sizes[*pattern_index].partition_point(|&size| size > support);
    }
    Ok(vec![RecountGroup { null_model, result_ids, counter: Box::new(counter) }])
}

/// Returns the sizes of the groups of each of `patterns` in `graph`, in descending order. The patterns consist of keys
/// of `item_names`.
pub(super) fn list_group_sizes<'a>(
    graph: &Graph,
    options: &Options,
    item_names: &FxHashMap<u32, String>,
    patterns: impl Iterator<Item = &'a [u32]>,
    context: &RunContext,
) -> Result<Vec<Vec<u32>>> {
    let (items, network) = (Items::from_graph(graph, options)?, Network::from_graph(graph, options)?);
    let ids_by_name: FxHashMap<&str, ItemId> = items.ids().map(|id| (items.get(id).name.as_str(), id)).collect();
    let new_ids: FxHashMap<u32, Option<ItemId>> =
        item_names.iter().map(|(&id, name)| (id, ids_by_name.get(name.as_str()).copied())).collect();
    let (extents, mut analyzer) = (Extents::new(&items, graph.node_count()), SubgraphAnalyzer::new(&network, context));
    let abstraction = options.get_effective_abstraction();
    let list_sizes = |pattern: &[u32]| {
        context.check_cancelled()?;
        let pattern: Option<Vec<ItemId>> = pattern.iter().map(|id| new_ids[id]).collect();
        match pattern {
            None => Ok(Vec::new()),
            Some(pattern) if options.is_plain() => Ok(vec![extents.count_nodes(&pattern)]),
            Some(pattern) => {
                let mut nodes = extents.list_nodes(&pattern);
                analyzer.project(&abstraction, &mut nodes, 1)?;
                analyzer.list_group_sizes(options.get_mode(), &nodes)
            }
        }
    };
    patterns.map(list_sizes).collect()
}

impl PatternRecounter {
    fn list_group_sizes(&self, graph: &Graph, context: &RunContext) -> Result<Vec<Vec<u32>>> {
        let patterns = (0..self.patterns.len()).map(|index| self.patterns.get(index));
        list_group_sizes(graph, &self.options, &self.item_names, patterns, context)
    }
}

impl SupportCounter for PatternRecounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let group_sizes = self.list_group_sizes(graph, context)?;
        let get_support = |&(index, rank): &(usize, usize)| group_sizes[index].get(rank).map_or(0, |&size| size.into());
        Ok(Recount { supports: self.results.iter().map(get_support).collect(), min_ln_p_value: None })
    }
}
