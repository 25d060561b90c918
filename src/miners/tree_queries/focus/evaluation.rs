//! Evaluates stored conditions in a graph, to recount results and to list the exceptions of many rules at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bits::{BitSet, count_members, create_full_set, intersect_with};
use super::condition::{Condition, Step, Terminal};
use super::significance::get_null_model;
use super::storage::ConditionReader;
use super::typed_graph::TypedGraph;
use crate::graph::Graph;
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::search::{RunContext, TaskContext};
use crate::store::{Run, Store};
use crate::{Error, Result};

/// The relations of `steps`, or `None` if the graph lacks one.
pub(super) fn resolve_steps(graph: &TypedGraph, steps: &[Step]) -> Option<Vec<usize>> {
    let mut relations = Vec::new();
    for step in steps {
        relations.push(graph.find_relations(graph.get_end_type(&relations)).find(|&id| graph.to_step(id) == *step)?);
    }
    Some(relations)
}

/// Returns the extent of each condition, by id.
pub(super) fn compute_extents(
    graph: &TypedGraph,
    conditions: &BTreeMap<u32, Condition>,
    task: &TaskContext,
) -> Result<FxHashMap<u32, BitSet>> {
    let mut extents = FxHashMap::default();
    for (steps, group) in conditions.iter().into_group_map_by(|(_, condition)| &condition.steps) {
        let Some(relations) = resolve_steps(graph, steps) else {
            extents.extend(group.iter().map(|&(&id, _)| (id, vec![0; graph.count_focus_nodes().div_ceil(64)])));
            continue;
        };
        let end_type = graph.get_end_type(&relations);
        let list_nodes = |condition: &Condition| match &condition.terminal {
            Terminal::Constant(name) => {
                Vec::from_iter(graph.graph.find_node(name).and_then(|node| graph.find_local_index(node, end_type)))
            }
            Terminal::Attribute(test) => {
                let find_groups = |attribute: u32| graph.cells.find_groups(end_type, attribute..attribute + 1);
                let groups = test.find_attributes(graph.graph).into_iter().flat_map(find_groups);
                groups.map(|group| graph.cells.get_nodes(group)).collect_vec().concat()
            }
        };
        for chunk in group.chunks(64) {
            task.check_cancelled()?;
            let nodes = chunk.iter().map(|(_, condition)| list_nodes(condition)).collect_vec();
            let found = graph.compute_extents(&relations, end_type, &nodes.iter().map(Vec::as_slice).collect_vec());
            extents.extend(chunk.iter().map(|&(&id, _)| id).zip(found));
        }
    }
    Ok(extents)
}

/// The focus nodes that satisfy all conditions in `ids`.
pub(super) fn intersect_extents(graph: &TypedGraph, extents: &FxHashMap<u32, BitSet>, ids: &[u32]) -> BitSet {
    let mut extent = create_full_set(graph.count_focus_nodes());
    ids.iter().for_each(|id| intersect_with(&mut extent, &extents[id]));
    extent
}

/// Loads the distinct conditions among `ids`.
pub(super) fn load_conditions(
    reader: &mut ConditionReader,
    ids: impl Iterator<Item = u32>,
) -> Result<BTreeMap<u32, Condition>> {
    let ids = ids.unique().collect_vec();
    Ok(ids.iter().zip(reader.get_conditions(&ids)?).map(|(&id, condition)| (id, condition.0.clone())).collect())
}

pub(super) fn index_graph<'a>(graph: &'a Graph, focus: &str) -> Result<TypedGraph<'a>> {
    TypedGraph::new(graph, focus).map_err(Error::invalid_data)
}

struct ConjunctionRecounter {
    focus: String,
    conditions: Arc<BTreeMap<u32, Condition>>,
    /// The condition ids of each result.
    conjunctions: Vec<Vec<u32>>,
}

/// A rule's count is its consequent's support.
pub(in crate::miners::tree_queries) fn prepare_recount(store: &Store, run: &Run) -> Result<Vec<RecountGroup>> {
    let mut statement = store.connection().prepare(
        "SELECT id, detail FROM lode_pattern WHERE id BETWEEN ?1 AND ?2 UNION ALL
         SELECT u.id, p.detail FROM lode_rule u JOIN lode_pattern p ON p.id = u.consequent_id WHERE u.id BETWEEN ?1 AND ?2",
    )?;
    let read_row =
        |row: &rusqlite::Row| -> Result<_> { Ok((row.get(0)?, serde_json::from_str(&row.get::<_, String>(1)?)?)) };
    let results: Vec<(i64, Vec<u32>)> =
        statement.query_and_then([run.ids.start(), run.ids.end()], read_row)?.try_collect()?;
    let ids = results.iter().flat_map(|result| result.1.iter().copied());
    let conditions = Arc::new(load_conditions(&mut ConditionReader::new(store, run), ids)?);
    let has_attribute = |ids: &[u32]| ids.iter().any(|id| matches!(conditions[id].terminal, Terminal::Attribute(_)));
    let groups = results.into_iter().into_group_map_by(|result| get_null_model(has_attribute(&result.1)));
    let create_group = |(null_model, results): (_, Vec<_>)| {
        let (result_ids, conjunctions) = results.into_iter().unzip();
        let focus = run.options["focus"].as_str().unwrap_or_default().to_owned();
        RecountGroup {
            null_model,
            result_ids,
            counter: Box::new(ConjunctionRecounter { focus, conditions: conditions.clone(), conjunctions }),
        }
    };
    Ok(groups.into_iter().sorted_by_key(|group| group.0).map(create_group).collect())
}

impl SupportCounter for ConjunctionRecounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let graph = index_graph(graph, &self.focus)?;
        let extents = compute_extents(&graph, &self.conditions, context.task())?;
        let count = |ids: &Vec<u32>| {
            context.check_cancelled().map(|()| u64::from(count_members(&intersect_extents(&graph, &extents, ids))))
        };
        Ok(Recount { supports: self.conjunctions.iter().map(count).try_collect()?, min_ln_p_value: None })
    }
}
