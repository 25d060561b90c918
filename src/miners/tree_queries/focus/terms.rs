//! The conditions of the stored patterns of a focused run, for exact search and for the report on a node.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::condition::{Condition, Terminal};
use super::storage::ConditionReader;
use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::levelwise::{AdjacencyIndex, QueryMatcher, ResolvedQuery};
use crate::miners::tree_queries::options::read_run_labels;
use crate::report::index::{Term, TermIndex, TermKind, TermReader};
use crate::store::{ResultKind, Run, Store};

pub(in crate::miners::tree_queries) fn create_term_reader<'a>(
    store: &'a Store,
    run: &Run,
    graph: &'a Graph,
) -> TermReader<'a> {
    let (mut reader, mut terms_by_condition) =
        (ConditionReader::new(store, run), FxHashMap::<u32, Vec<Term>>::default());
    Box::new(move |row, terms| {
        // The sides of a rule are patterns.
        let ids: Vec<u32> =
            if row.kind == ResultKind::Pattern { serde_json::from_str(row.detail)? } else { Vec::new() };
        for id in ids {
            let condition_terms = match terms_by_condition.get(&id) {
                Some(condition_terms) => condition_terms,
                None => {
                    let condition_terms = intern_condition(&reader.get_conditions(&[id])?[0].0, graph, terms);
                    terms_by_condition.entry(id).or_insert(condition_terms)
                }
            };
            condition_terms.iter().for_each(|&term| terms.push_term(term));
        }
        Ok(())
    })
}

/// Returns the term of `condition` itself, and those of its labels and its constant.
fn intern_condition(condition: &Condition, graph: &Graph, terms: &mut TermIndex) -> Vec<Term> {
    let mut condition_terms = vec![terms.intern_text(TermKind::Condition, &condition.format_branch())];
    let labels = condition.steps.iter().flat_map(|step| [&step.edge_label, &step.node_label]).flatten();
    condition_terms
        .extend(labels.filter(|label| !label.is_empty()).map(|label| terms.intern_text(TermKind::Label, label)));
    if let Terminal::Constant(name) = &condition.terminal {
        condition_terms.extend(graph.find_node(name).map(Term::from_node));
    }
    condition_terms
}

/// Returns the conditions of `run` that `node` satisfies. A node of another type than the focus satisfies none.
pub(in crate::miners::tree_queries) fn list_node_conditions(
    store: &Store,
    run: &Run,
    node: NodeId,
) -> Result<Vec<String>> {
    let (index, labels) = (AdjacencyIndex::load(store, &run.graph)?, read_run_labels(run)?);
    let mut statement = store.connection().prepare("SELECT id FROM lode_tree_condition WHERE run_id = ?")?;
    let ids: Vec<u32> = statement.query_map([run.id], |row| row.get(0))?.try_collect()?;
    let (mut reader, mut conditions) = (ConditionReader::new(store, run), Vec::new());
    for id in ids.into_iter().filter(|_| run.count_results(ResultKind::Pattern) > 0) {
        store.task().check_cancelled()?;
        let query = ResolvedQuery::resolve_exact(&reader.build_query(&[id])?, labels, &index);
        if query.is_some_and(|query| QueryMatcher::new(&index, &query).is_answer(&[(0, node.0)])) {
            conditions.push(reader.get_conditions(&[id])?[0].0.format_branch());
        }
    }
    Ok(conditions)
}
