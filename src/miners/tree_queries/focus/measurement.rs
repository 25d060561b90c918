//! Measures the results of a focused run in another graph, for `diff`.

use std::sync::Arc;

use itertools::Itertools;

use super::bits::count_members;
use super::condition::{Condition, Terminal};
use super::evaluation::{compute_extents, index_graph, intersect_extents, load_conditions};
use super::storage::ConditionReader;
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms, SideInterner};
use crate::graph::Graph;
use crate::search::RunContext;
use crate::store::{Run, Store};

pub(in crate::miners::tree_queries) fn prepare_measurement(
    store: &Store,
    run: &Run,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let (mut reader, mut interner) = (ConditionReader::new(store, run), SideInterner::default());
    for &id in &ids.patterns {
        context.check_cancelled()?;
        interner.add_result(reader.read_condition_ids(id)?, None);
    }
    for &id in &ids.rules {
        context.check_cancelled()?;
        let mut consequent = reader.read_rule_condition_ids(id)?;
        let antecedent = consequent[..consequent.len() - 1].to_vec();
        consequent.sort_unstable();
        interner.add_result(consequent, Some(antecedent));
    }
    let SideInterner { sides: conjunctions, results, .. } = interner;
    let conditions = load_conditions(&mut reader, conjunctions.iter().flatten().copied())?;
    let list_terms = |ids: &Vec<u32>| {
        let indirection_count = ids.iter().filter(|id| conditions[id].steps.len() > 1).count();
        ResultTerms::from_pattern(ids.iter().map(|id| to_term(&conditions[id])).collect(), indirection_count)
    };
    let terms = ResultTerms::from_sides(&conjunctions.iter().map(list_terms).collect_vec(), &results);
    let focus = run.options["focus"].as_str().unwrap_or_default().to_owned();
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let graph = index_graph(graph, &focus)?;
        let (extents, total) =
            (compute_extents(&graph, &conditions, context.task())?, graph.count_focus_nodes() as u64);
        let measure_conjunction = |ids: &Vec<u32>| -> Result<_> {
            context.check_cancelled()?;
            Ok(Measurement { support: count_members(&intersect_extents(&graph, &extents, ids)).into(), total })
        };
        let measurements: Vec<_> = conjunctions.iter().map(measure_conjunction).try_collect()?;
        Ok(Measurement::from_sides(&measurements, &results))
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: false })
}

/// The values of one field are one term: if one becomes more common, the others become rarer.
fn to_term(condition: &Condition) -> u64 {
    match &condition.terminal {
        Terminal::Attribute(test) if !test.field.is_empty() => ResultTerms::hash_term(&test.field),
        _ => ResultTerms::hash_term(condition.format_value()),
    }
}
