//! Measures the rules of a run in another graph, for `diff`.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::stored_rule::{EncodedRule, EncodedSide, get_run_labels};
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms, SideInterner};
use crate::graph::Graph;
use crate::levelwise::AdjacencyIndex;
use crate::pattern::tree::Query;
use crate::prediction::PathJoin;
use crate::search::RunContext;
use crate::store::{Run, Store};

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let mut interner = SideInterner::<EncodedSide>::default();
    for &id in &ids.rules {
        context.check_cancelled()?;
        let rule = EncodedRule::load(store, run, id)?;
        interner.add_result(rule.head, Some(rule.antecedent));
    }
    let sides: Vec<Vec<Query>> = interner.sides.iter().map(|side| side.decode_paths(store, run)).try_collect()?;
    let (results, labels) = (interner.results, get_run_labels(run)?);
    let terms = ResultTerms::from_sides(&sides.iter().map(|paths| list_terms(paths)).collect_vec(), &results);
    // For each antecedent, the position and the head of each of its rules.
    let groups = results.iter().enumerate().filter_map(|(position, &(head, side))| Some((side?, (position, head))));
    let groups = groups.into_group_map().into_iter().collect_vec();
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let index = AdjacencyIndex::new(graph.clone());
        let joins = sides.iter().map(|paths| PathJoin::new(paths, labels, &index)).collect_vec();
        let list_sources = |(arrow, label)| {
            let label = labels.uses_edge_labels().then_some(label);
            (0..index.node_count() as u32).filter(|&node| index.get_neighbours(node, arrow, label).len() > 0).collect()
        };
        let first_edges = joins.iter().map(PathJoin::get_first_edge).unique();
        let sources: FxHashMap<_, Vec<u32>> = first_edges.map(|edge| (edge, list_sources(edge))).collect();
        let measure_group = |(antecedent, rules): &(usize, Vec<(usize, usize)>)| -> Result<Vec<_>> {
            let mut measurements = rules.iter().map(|rule| (rule.0, Measurement::default())).collect_vec();
            for &source in &sources[&joins[*antecedent].get_first_edge()] {
                context.check_cancelled()?;
                let targets = joins[*antecedent].find_targets(&index, source);
                for (&(_, head), (_, measurement)) in
                    rules.iter().zip(&mut measurements).filter(|_| !targets.is_empty())
                {
                    let head_targets = joins[head].find_targets(&index, source);
                    measurement.support +=
                        head_targets.iter().filter(|it| targets.binary_search(it).is_ok()).count() as u64;
                    measurement.total += targets.len() as u64;
                }
            }
            Ok(measurements)
        };
        let measured = groups.par_iter().map(measure_group).collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(measured.sorted_unstable_by_key(|entry| entry.0).map(|entry| entry.1).collect())
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: false })
}

fn list_terms(paths: &[Query]) -> ResultTerms {
    let labels = paths.iter().flat_map(Query::iter_edges).map(|edge| edge.2.as_ref().map(|label| &label.text));
    let terms = labels.map(ResultTerms::hash_term).collect_vec();
    let indirection_count = terms.len() - 1;
    ResultTerms::from_pattern(terms, indirection_count)
}
