//! Counts the results of a run in collections whose member graphs are shuffled, for the permutation test.

use std::sync::Arc;

use itertools::Itertools;

use super::members::{find_members, load_collection};
use crate::Result;
use crate::graph::Graph;
use crate::levelwise::AdjacencyIndex;
use crate::miners::tree_queries::query_ref::QueryRef;
use crate::miners::tree_queries::storage::{load_frequency_table, load_templates};
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::pattern::tree::Template;
use crate::search::RunContext;
use crate::sql::FrequencyTable;
use crate::statistics::NullModel;
use crate::store::{Run, Store};

struct MemberCounter {
    /// The run's queries, in the order of their ids.
    tables: Vec<(Template, FrequencyTable)>,
    /// For each result, the index of its query or its consequent.
    query_indices: Vec<usize>,
}

pub(in crate::miners::tree_queries) fn prepare_recount(store: &Store, run: &Run) -> Result<Vec<RecountGroup>> {
    let mut statement = store.connection().prepare(
        "SELECT id, id - ?1 FROM lode_pattern WHERE id BETWEEN ?1 AND ?2
         UNION ALL SELECT id, consequent_id - ?1 FROM lode_rule WHERE id BETWEEN ?1 AND ?2",
    )?;
    let rows = statement.query_map([run.ids.start(), run.ids.end()], |row| <(i64, usize)>::try_from(row))?;
    let (result_ids, query_indices) = rows.try_collect()?;
    let tables = load_templates(store, run)?
        .into_iter()
        .map(|stored| load_frequency_table(store, &stored).map(|table| (stored.template, table)));
    let counter = Box::new(MemberCounter { tables: tables.try_collect()?, query_indices });
    Ok(vec![RecountGroup { null_model: NullModel::Members, result_ids, counter }])
}

impl SupportCounter for MemberCounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let (index, collection, mut supports) =
            (AdjacencyIndex::new(graph.clone()), load_collection(graph)?, Vec::new());
        for (template, table) in &self.tables {
            for (key, _) in table.iter() {
                context.check_cancelled()?;
                supports.push(find_members(QueryRef { template, key }, &index, &collection).count_ones(..) as u64);
            }
        }
        // The search computes no p-value, so there is no need to repeat it.
        Ok(Recount {
            supports: self.query_indices.iter().map(|&index| supports[index]).collect(),
            min_ln_p_value: Some(0.0),
        })
    }
}
