//! Evaluation of a single query that is given by names.

use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::equivalence::Equivalences;
use super::error::TreeQueryError;
use super::kernel::count_template;
use super::options::read_run_labels;
use super::value_nodes::to_edge_form;
use crate::graph::NodeId;
#[cfg(feature = "trino")]
use crate::levelwise::cluster::RemoteQuery;
use crate::levelwise::{AdjacencyIndex, Labels, MAX_NODES, QueryMatcher, ResolvedQuery, resolve_node};
use crate::pattern::tree::{Query, Rule, Term};
use crate::report::{RowSink, Value};
use crate::search::{Limits, RunContext};
use crate::sql::FrequencyTable;
use crate::store::{GraphInfo, Run, Store};
use crate::{Error, Result};

/// Returns the number of distinct tuples that the variables of `query` take.
pub(super) fn count_answers(
    store: &Store,
    graph: &GraphInfo,
    query: &Query,
    labels: Option<Labels>,
    limits: &Limits,
) -> Result<u64> {
    query.check_graph(&graph.name).map_err(Error::invalid_argument)?;
    #[cfg(feature = "trino")]
    if graph.is_remote {
        return RemoteQuery::new(store, graph, labels.unwrap_or(Labels::Both))?.count_answers(query, limits);
    }
    let index = AdjacencyIndex::new(store.load_graph(graph)?);
    let resolved = ResolvedQuery::resolve(query, labels, &index).map_err(Error::invalid_argument)?;
    RunContext::run_with_limits(limits, store.task(), |context| count_frequency(&resolved, &index, context))
}

/// Counts the queries that the kernel does not support: those with attributes or with many nodes.
fn count_by_enumeration(query: &ResolvedQuery, index: &AdjacencyIndex, context: &RunContext) -> Result<u64> {
    let variables: Vec<usize> = query.template.iter_nodes(crate::pattern::tree::NodeKind::Variable).collect();
    let mut answer_count = 0;
    let mut matcher = crate::levelwise::QueryMatcher::new(index, query);
    let flow = matcher.for_each_answer(&variables, &mut |_| {
        answer_count += 1;
        context.check_cancelled().map_or_else(std::ops::ControlFlow::Break, std::ops::ControlFlow::Continue)
    });
    flow.break_value().map_or(Ok(answer_count), Err)
}

pub(super) fn count_frequency(query: &ResolvedQuery, index: &AdjacencyIndex, context: &RunContext) -> Result<u64> {
    if !query.filters.is_empty() || query.template.tree.node_count() > Query::MAX_NODES {
        return count_by_enumeration(query, index, context);
    }
    let filters: Vec<_> = query.key.iter().map(|&id| Some(FixedBitSet::from_iter([id as usize]))).collect();
    match count_template(index, &query.template, 1, &filters, context)?.iter().next() {
        Some((_, FrequencyTable::OVERFLOW)) => Err(Error::invalid_data(TreeQueryError::CountOverflow)),
        row => Ok(row.map_or(0, |(_, frequency)| frequency)),
    }
}

/// Resolves `query` as an antecedent for the patterns of a run with these `labels`, and returns its core.
pub(super) fn resolve_antecedent(query: &Query, index: &AdjacencyIndex, labels: Labels) -> Result<ResolvedQuery> {
    let query = &*to_edge_form(query, &index.graph);
    let mut resolved = ResolvedQuery::resolve(query, Some(labels), index).map_err(Error::invalid_argument)?;
    let unused_label = query.nodes().iter().find_map(|node| {
        let edge_label = node.edge_label.as_ref().filter(|_| !labels.uses_edge_labels());
        edge_label.or(node.label.as_ref().filter(|_| !labels.uses_node_labels()))
    });
    if let Some(label) = unused_label {
        let message = "the run did not use such labels; mine again with `labels`";
        return Err(Error::invalid_argument(query.create_error(label.offset, message)));
    }
    if let Some(attribute) = query.nodes().iter().find(|node| matches!(node.term, Term::Attribute(_))) {
        let message = "no stored query has this value or range; an antecedent can use those of a run `with_attributes`";
        return Err(Error::invalid_argument(query.create_error(attribute.edge_offset, message)));
    }
    if query.nodes().len() > MAX_NODES {
        let message = format!("an antecedent may have at most {MAX_NODES} nodes");
        return Err(Error::invalid_argument(query.create_error(0, message)));
    }
    while let Some(fold) =
        Equivalences::find_folds(&resolved.template).into_iter().find(|fold| fold.preserves_key(&resolved.key))
    {
        let (template, mapping) = resolved.template.extract_subtree(|node| fold.nodes[node] == node);
        resolved = ResolvedQuery::new(template, mapping.project_key(&resolved.key));
    }
    Ok(resolved)
}

/// Sends at most `max_rows` answers of `query` to `sink`, sorted, with one column for each variable. If `query` is the
/// antecedent of `violated_rule`, only the answers for which that rule fails are sent.
pub(super) fn list_answers(
    store: &Store,
    run: &Run,
    query: &Query,
    violated_rule: Option<&Rule>,
    max_rows: u64,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let (nodes, names): (Vec<usize>, Vec<&str>) = query.get_sorted_variables().into_iter().unzip();
    sink.write_header(&names)?;
    #[cfg(feature = "trino")]
    if run.graph.is_remote {
        let remote = RemoteQuery::new(store, &run.graph, read_run_labels(run)?)?;
        let select =
            violated_rule.map_or_else(|| remote.select_answers(query, &[]), |rule| remote.select_exceptions(rule));
        return remote.list_rows(&select, names.len(), max_rows, |row| {
            sink.write_row(row.into_iter().map(Value::Text).collect())
        });
    }
    let (index, labels) = (AdjacencyIndex::load(store, &run.graph)?, read_run_labels(run)?);
    let resolve = |query| ResolvedQuery::resolve(query, Some(labels), &index).map_err(Error::invalid_argument);
    let resolved = resolve(query)?;
    let consequent = violated_rule.map(|rule| resolve(&rule.consequent)).transpose()?;
    let rule_check = violated_rule.zip(consequent.as_ref());
    let mut rule_check =
        rule_check.map(|(rule, consequent)| RuleCheck::new(rule, consequent, &names, &index)).transpose()?;
    if max_rows == 0 {
        return Ok(());
    }

    let mut row_count = 0;
    let mut write_answer = |tuple: &[u32]| {
        store.task().check_cancelled()?;
        if !rule_check.as_mut().is_some_and(|check| check.is_satisfied(tuple)) {
            sink.write_row(tuple.iter().map(|&node| Value::from(index.graph.node_name(NodeId(node)))).collect())?;
            row_count += 1;
        }
        Ok(row_count == max_rows)
    };
    let flow = QueryMatcher::new(&index, &resolved).for_each_answer(&nodes, &mut |tuple| match write_answer(tuple) {
        Ok(false) => ControlFlow::Continue(()),
        outcome => ControlFlow::Break(outcome.map(drop)),
    });
    flow.break_value().unwrap_or(Ok(()))
}

/// Tests whether an answer of a rule's antecedent satisfies the head and the consequent.
struct RuleCheck<'a> {
    consequent: QueryMatcher<'a>,
    /// Each variable node of the consequent, with its column in the answer.
    shared_variables: Vec<(usize, usize)>,
    /// The pairs of columns that the head equates.
    equal_columns: Vec<(usize, usize)>,
    /// The columns that the head binds to a graph node.
    bound_columns: Vec<(usize, u32)>,
}

impl<'a> RuleCheck<'a> {
    /// `column_names` are the antecedent's variables.
    fn new(
        rule: &Rule,
        consequent: &'a ResolvedQuery,
        column_names: &[&str],
        index: &'a AdjacencyIndex,
    ) -> Result<Self> {
        let find_column = |name: &str| {
            column_names.iter().position(|&other| other == name).expect("the antecedent has every variable of its rule")
        };
        let (mut equal_columns, mut bound_columns) = (Vec::new(), Vec::new());
        for (variable, term) in &rule.head {
            match term {
                Term::Variable(other) => equal_columns.push((find_column(variable), find_column(&other.text))),
                Term::Constant(name) => {
                    let node = resolve_node(&index.graph, &name.text).map_err(Error::invalid_data)?;
                    bound_columns.push((find_column(variable), node));
                }
                Term::Existential | Term::Attribute(_) => {}
            }
        }
        let shared_variables = rule.consequent.iter_variables().map(|(node, name)| (node, find_column(name))).collect();
        Ok(Self { consequent: QueryMatcher::new(index, consequent), shared_variables, equal_columns, bound_columns })
    }

    fn is_satisfied(&mut self, answer: &[u32]) -> bool {
        let assignment = self.shared_variables.iter().map(|&(node, column)| (node, answer[column]));
        self.equal_columns.iter().all(|&(left, right)| answer[left] == answer[right])
            && self.bound_columns.iter().all(|&(column, node)| answer[column] == node)
            && self.consequent.is_answer(&assignment.collect_vec())
    }
}
