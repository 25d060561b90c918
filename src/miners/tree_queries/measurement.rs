//! Measures the results of a run in another graph, for `diff`.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::kernel::visit_template_rows;
use super::options::read_run_labels;
use super::reader::ResultReader;
use super::transactional::{count_member_graphs, is_transactional_run};
use super::user_query::count_frequency;
use super::value_nodes::to_edge_form;
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms};
use crate::graph::Graph;
use crate::levelwise::{AdjacencyIndex, ResolvedQuery};
use crate::pattern::tree::{Arrow, Query, Template, Term};
use crate::search::RunContext;
use crate::store::{Run, Store};

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let (mut reader, mut queries) = (ResultReader::new(store, run), Vec::new());
    let (mut pattern_indices, mut text_indices) = (FxHashMap::default(), FxHashMap::default());
    let mut intern_pattern = |reader: &mut ResultReader, queries: &mut Vec<Query>, id: i64| -> Result<usize> {
        context.check_cancelled()?;
        let index = *pattern_indices.entry(id).or_insert(queries.len());
        if index == queries.len() {
            queries.push(reader.read_pattern(id)?);
        }
        Ok(index)
    };
    // For each result, the index in `queries` of its pattern or consequent, and that of its antecedent.
    let mut results = Vec::new();
    for &id in &ids.patterns {
        results.push((intern_pattern(&mut reader, &mut queries, id)?, None));
    }
    let mut statement =
        store.connection().prepare("SELECT antecedent_id, consequent_id FROM lode_rule WHERE id = ?")?;
    for &id in &ids.rules {
        let (antecedent_id, consequent_id): (Option<i64>, i64) = statement.query_one([id], |row| row.try_into())?;
        let antecedent = match antecedent_id {
            Some(pattern_id) => intern_pattern(&mut reader, &mut queries, pattern_id)?,
            None => {
                let query = reader.read_rule(id)?.antecedent;
                *text_indices.entry(query.to_string()).or_insert_with(|| {
                    queries.push(query);
                    queries.len() - 1
                })
            }
        };
        results.push((intern_pattern(&mut reader, &mut queries, consequent_id)?, Some(antecedent)));
    }
    let terms = ResultTerms::from_sides(&queries.iter().map(list_terms).collect_vec(), &results);
    let (labels, counts_graphs) = (read_run_labels(run)?, is_transactional_run(run));
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let index = AdjacencyIndex::new(graph.clone());
        let resolve = |query| ResolvedQuery::resolve_exact(&to_edge_form(query, graph), labels, &index);
        let resolved = queries.iter().map(resolve).collect_vec();
        let measurements = match counts_graphs {
            true => count_member_graphs(&resolved, &index, context)?,
            false => count_answers(&queries, &resolved, &index, context)?,
        };
        Ok(Measurement::from_sides(&measurements, &results))
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: false })
}

/// The constants and attributes of `query`, or its labels if it has none.
fn list_terms(query: &Query) -> ResultTerms {
    let constants = query.nodes().iter().filter_map(|node| match &node.term {
        Term::Constant(name) => Some(ResultTerms::hash_term(&name.text)),
        Term::Attribute(test) => Some(ResultTerms::hash_term(test.to_string())),
        Term::Variable(_) | Term::Existential => None,
    });
    let mut terms = constants.collect_vec();
    let indirection_count = query.nodes().len() - terms.len() - 1;
    if terms.is_empty() {
        let labels = query.nodes().iter().flat_map(|node| [&node.label, &node.edge_label]).flatten();
        terms.extend(labels.map(|label| ResultTerms::hash_term(&label.text)));
    }
    ResultTerms::from_pattern(terms, indirection_count)
}

/// `resolved` is `None` for a query with a name that the graph lacks. The queries of one template share a traversal.
fn count_answers(
    queries: &[Query],
    resolved: &[Option<ResolvedQuery>],
    index: &AdjacencyIndex,
    context: &RunContext,
) -> Result<Vec<Measurement>> {
    let mut populations = FxHashMap::default();
    let create_measurement = |query| {
        let population = get_population(query);
        let total = *populations.entry(population).or_insert_with(|| count_population(population, index));
        Measurement { support: 0, total }
    };
    let mut measurements = queries.iter().map(create_measurement).collect_vec();
    let resolved = resolved.iter().enumerate().filter_map(|(position, query)| Some((position, query.as_ref()?)));
    let (plain, filtered): (Vec<_>, Vec<_>) = resolved.partition(|(_, query)| query.filters.is_empty());
    let groups = plain.into_iter().into_group_map_by(|(_, query)| &query.template).into_iter().collect_vec();
    let count_group = |(template, members): &(&Template, Vec<(usize, &ResolvedQuery)>)| -> Result<Vec<_>> {
        let mut supports: FxHashMap<&[u32], u64> = members.iter().map(|(_, query)| (&query.key[..], 0)).collect();
        let list_values = |column: usize| supports.keys().map(|key| key[column] as usize).collect::<FixedBitSet>();
        let filters = (0..template.columns.len()).map(|column| Some(list_values(column))).collect_vec();
        let mut found = Vec::new();
        visit_template_rows(index, template, &filters, context, |key, support| {
            found.extend(supports.get_key_value(key).map(|(&key, _)| (key, support)));
        })?;
        supports.extend(found);
        Ok(members.iter().map(|&(position, query)| (position, supports[&query.key[..]])).collect())
    };
    let count_one = |&(position, query): &(usize, _)| Ok(vec![(position, count_frequency(query, index, context)?)]);
    let counts: Vec<_> =
        groups.par_iter().map(count_group).chain(filtered.par_iter().map(count_one)).collect::<Result<_>>()?;
    counts.into_iter().flatten().for_each(|(position, support)| measurements[position].support = support);
    Ok(measurements)
}

/// The nodes that the first variable of a query could match: their label, and the direction of one of their edges.
type Population<'a> = (Option<&'a str>, Option<Arrow>);

fn get_population(query: &Query) -> Population<'_> {
    let variable = query.get_sorted_variables()[0].0;
    let label = query.nodes()[variable].label.as_ref().map(|label| label.text.as_str());
    (label, query.get_structure().get_links(variable).next().map(|link| link.arrow))
}

fn count_population((label, arrow): Population, index: &AdjacencyIndex) -> u64 {
    let label = label.map(|name| index.graph.find_label(name));
    let is_member = |&node: &u32| {
        label.is_none_or(|label| label.is_some_and(|label| index.has_label(node, label.0)))
            && arrow.is_none_or(|arrow| index.get_neighbours(node, arrow, None).len() > 0)
    };
    (0..index.node_count() as u32).filter(is_member).count() as u64
}
