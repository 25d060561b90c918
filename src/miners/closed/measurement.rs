//! Measures the results of a run in another graph, for `diff`.
//!
//! As in `recount`, a group is identified by the rank of its size. A local rule has the measurement of its group,
//! because the groups of its antecedent in another graph need not contain that one.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::options::{Mode, Options};
use super::recount::list_group_sizes;
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms, SideInterner};
use crate::graph::Graph;
use crate::search::RunContext;
use crate::store::{Run, Store};

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    graph: &Graph,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let (mut options, connection): (Options, _) = (run.parse_options()?, store.connection());
    let mut statement = connection.prepare("SELECT id, name, field FROM lode_closed_item WHERE run_id = ?")?;
    let (mut item_names, mut item_terms) = (FxHashMap::default(), FxHashMap::default());
    for row in statement.query_map([run.id], |row| <(u32, String, String)>::try_from(row))? {
        let (id, name, field) = row?;
        item_terms.insert(id, ResultTerms::hash_term(if field.is_empty() { &name } else { &field }));
        item_names.insert(id, name);
        // Another graph may have enough values to cut a column that this run did not cut.
        if !options.cuts.iter().any(|cuts| cuts.field == field) && !options.categorical.contains(&field) {
            options.categorical.push(field);
        }
    }

    let (mut interner, mut supports) = (SideInterner::<Vec<u32>>::default(), Vec::new());
    let queries = [
        (&ids.patterns, "SELECT support, detail -> 1, NULL FROM lode_pattern WHERE id = ?"),
        (
            &ids.rules,
            "SELECT p.support, p.detail -> 1, u.detail -> 2 FROM lode_rule u JOIN lode_pattern p ON p.id = u.consequent_id
             WHERE u.id = ?",
        ),
    ];
    for (ids, sql) in queries {
        let mut statement = connection.prepare(sql)?;
        for id in ids {
            context.check_cancelled()?;
            let (support, items, antecedent): (u32, String, Option<String>) =
                statement.query_one([id], |row| row.try_into())?;
            interner.add_result(
                serde_json::from_str(&items)?,
                antecedent.as_deref().map(serde_json::from_str).transpose()?,
            );
            supports.push(support);
        }
    }
    let SideInterner { sides: patterns, results, .. } = interner;
    let list_terms =
        |items: &Vec<u32>| ResultTerms::from_pattern(items.iter().map(|id| item_terms[id]).dedup().collect(), 0);
    let terms = ResultTerms::from_sides(&patterns.iter().map(list_terms).collect_vec(), &results);

    let is_local = options.get_mode() != Mode::Abstract;
    let list_sizes = move |graph: &Graph, context: &RunContext| {
        list_group_sizes(
            graph,
            &restrict_to_fields(&options, graph),
            &item_names,
            patterns.iter().map(Vec::as_slice),
            context,
        )
    };
    let mut ranks = vec![0; results.len()];
    if is_local {
        let sizes = list_sizes(graph, context)?;
        for (rank, &(pattern, _), support) in itertools::izip!(&mut ranks, &results, supports) {
            *rank = sizes[pattern].partition_point(|&size| size > support);
        }
    }
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let sizes = list_sizes(graph, context)?;
        let get_size = |pattern: usize, rank: usize| sizes[pattern].get(rank).map_or(0, |&size| u64::from(size));
        let measure_result = |(&(pattern, antecedent), &rank): (&(usize, Option<usize>), &usize)| Measurement {
            support: get_size(pattern, rank),
            total: antecedent.filter(|_| !is_local).map_or(graph.node_count() as u64, |side| get_size(side, 0)),
        };
        Ok(results.iter().zip(&ranks).map(measure_result).collect())
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: false })
}

/// Removes the options on columns that `graph` lacks, which would be errors. An ignored column is in no result.
fn restrict_to_fields(options: &Options, graph: &Graph) -> Options {
    let mut options = Options { ignore: Vec::new(), ..options.clone() };
    options.cuts.retain(|cuts| !graph.find_field(&cuts.field).is_empty());
    options.categorical.retain(|field| !field.is_empty() && !graph.find_field(field).is_empty());
    options
}
