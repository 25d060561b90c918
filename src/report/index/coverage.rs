//! The results of a run that name a node, that cover it, and that it breaks.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use serde::Serialize;

use super::run::{RunIndex, Selection};
use crate::graph::{Adjacency, Graph, NodeId};
use crate::report::reporter::{MatchOptions, Reporter};
use crate::report::reports::Reports;
use crate::report::table::{RowSink, Value};
use crate::report::terms::{CoverageMethod, Term};
use crate::store::{ResultKind, StoredResult};
use crate::text::{format_count, format_number};
use crate::{Error, Result};

/// The work that the search of one kind of result may take. A search costs one unit for each node and edge of the graph.
const WORK_BUDGET: u64 = 20_000_000;
const WORK_PER_ROW: u64 = 20;

const MAX_SEARCHED_RESULTS: usize = 500;

/// Hidden results are searched only up to this number of results in all.
const MAX_SEARCHED_WITH_HIDDEN: usize = 200;

/// A result with more matches or exceptions counts as not searched.
const MAX_ROWS_PER_RESULT: u64 = 200_000;

/// The relation of a node to a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeRole {
    /// The result names the node.
    Named,
    /// The node is in a match of the result.
    Covered,
    /// The node is in an exception to the rule.
    Exception,
}

impl NodeRole {
    pub const ALL: [Self; 3] = [Self::Named, Self::Covered, Self::Exception];

    pub fn name(self) -> &'static str {
        ["named", "covered", "exception"][self as usize]
    }

    /// Returns a phrase such as `3 rules name it`.
    pub fn describe_count(self, kind: ResultKind, count: u64) -> String {
        let results = format_count(count, kind.name(), kind.plural_name());
        let suffix = if count == 1 { "s" } else { "" };
        match (self, kind) {
            (Self::Named, _) => format!("{results} name{suffix} it"),
            (Self::Covered, ResultKind::Rule) => format!("{results} hold{suffix} for it"),
            (Self::Covered, _) => format!("{results} cover{suffix} it"),
            (Self::Exception, _) => format!("it breaks {results}"),
        }
    }
}

/// For each [`NodeRole`], the offsets of the results of a run in which one node has it.
#[derive(Clone, Debug)]
pub struct NodeRoles([FixedBitSet; 3]);

impl NodeRoles {
    /// Returns the part of `selection` in which the node has `role`, or any role.
    pub fn filter_selection(&self, selection: &Selection, role: Option<NodeRole>) -> Selection {
        let (mut selection, [named, covered, broken]) = (selection.clone(), &self.0);
        match role {
            Some(role) => selection.intersect(&self.0[role as usize]),
            None => selection.intersect(&(&(named | covered) | broken)),
        }
        selection
    }
}

/// The outcome of [`CoverageMethod::Search`] for one run.
#[derive(Debug)]
pub struct Coverage {
    method: CoverageMethod,
    /// For each node: the offset of a result, and whether the node is in an exception and not in a match.
    results_by_node: Adjacency<(u32, bool)>,
    /// The offsets of the results whose matches and exceptions were all listed.
    searched_offsets: Vec<u32>,
}

/// Collects the distinct nodes of a table of matches.
struct NodeCollector<'a> {
    graph: &'a Graph,
    reporter: &'a dyn Reporter,
    node_columns: Vec<usize>,
    row_count: u64,
    nodes: rustc_hash::FxHashSet<NodeId>,
}

impl RowSink for NodeCollector<'_> {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.node_columns = names.iter().positions(|name| self.reporter.is_node_column(name)).collect();
        Ok(())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        self.row_count += 1;
        for &column in &self.node_columns {
            if let Value::Text(name) = &values[column] {
                self.nodes.extend(self.graph.find_node(name));
            }
        }
        Ok(())
    }
}

impl Coverage {
    /// Lists the matches of the summary's results, and then of the others in their ranking until the budget is spent.
    pub fn build(reports: Reports, index: &RunIndex, graph: &Graph) -> Result<Self> {
        let (store, run, reporter) = (reports.store, &index.run, reports.get_reporter(&index.run)?);
        let method = reporter.get_coverage_method(store, run)?;
        let (mut pairs, mut searched_offsets) = (Vec::new(), Vec::new());
        for kind in ResultKind::ALL.into_iter().filter(|_| method == CoverageMethod::Search && !run.graph.is_remote) {
            let (mut result, mut work) = (StoredResult { run: run.clone(), kind, id: 0 }, 0);
            for offset in list_candidates(index, kind) {
                result.id = index.to_id(offset);
                if work >= WORK_BUDGET && !run.highlights.contains(&result.id) {
                    break;
                }
                let mut is_complete = true;
                for exceptions in [false, true].into_iter().take(1 + usize::from(kind == ResultKind::Rule)) {
                    store.task().check_cancelled()?;
                    let (node_columns, nodes) = Default::default();
                    let mut collector = NodeCollector { graph, reporter, node_columns, row_count: 0, nodes };
                    let options = MatchOptions { exceptions, limit: Some(MAX_ROWS_PER_RESULT) };
                    match reporter.list_matches(store, &result, options, &mut collector) {
                        Err(Error::InvalidArgument(_) | Error::Unsupported { .. }) => is_complete = false,
                        outcome => outcome?,
                    }
                    is_complete &= collector.row_count < MAX_ROWS_PER_RESULT;
                    work += run.graph.node_count + run.graph.edge_count + WORK_PER_ROW * collector.row_count;
                    pairs.extend(collector.nodes.into_iter().map(|node| (node.index(), (offset, exceptions))));
                }
                searched_offsets.extend(is_complete.then_some(offset));
            }
        }
        Ok(Self {
            method,
            results_by_node: Adjacency::from_pairs(graph.node_count(), pairs.iter().copied()),
            searched_offsets,
        })
    }

    pub fn find_roles(&self, reports: Reports, index: &RunIndex, node: NodeId) -> Result<NodeRoles> {
        let (run, terms) = (&index.run, &index.terms);
        let create_empty = || FixedBitSet::with_capacity(run.ids.clone().count());
        let named =
            if terms.has_named_nodes() { terms.find_results(Term::from_node(node), None) } else { create_empty() };
        if self.method == CoverageMethod::Search {
            let mut roles = [named, create_empty(), create_empty()];
            for &(offset, is_exception) in self.results_by_node.row(node.index()) {
                roles[1 + usize::from(is_exception)].grow_and_insert(offset as usize);
            }
            return Ok(NodeRoles(roles));
        }
        let conditions = reports.get_reporter(run)?.list_node_conditions(reports.store, run, node)?;
        let [mut covered, broken] = terms.test_conditions(&conditions);
        if self.method == CoverageMethod::Members {
            covered = terms.find_results(Term::from_member(node), None);
        }
        Ok(NodeRoles([named, covered, broken]))
    }

    /// Returns a sentence on the results of `selection` that were not searched, if there are any.
    pub fn describe_limit(&self, selection: &Selection) -> Option<String> {
        let searched_count = self.searched_offsets.iter().filter(|&&offset| selection.contains(offset)).count() as u64;
        let (total_count, kind) = (selection.count_results(), selection.kind);
        let results = format_count(total_count, kind.name(), kind.plural_name());
        (self.method == CoverageMethod::Search && searched_count < total_count).then(|| {
            format!(
                "The node was looked for in the matches of {} of {results}, the highest ranked. The others count only \
                 if they name it.",
                format_number(searched_count)
            )
        })
    }
}

/// Returns the offsets of the results of this `kind` to search, in the order of their priority.
fn list_candidates(index: &RunIndex, kind: ResultKind) -> Vec<u32> {
    let (highlights, all) = (index.select_ids(kind, &index.run.highlights), index.select_kind(kind));
    let mut listed = all.clone();
    index.remove_hidden(&mut listed);
    let offsets = index.iter_ranked(&highlights).chain(index.iter_ranked(&listed)).unique();
    let offsets = offsets.take(MAX_SEARCHED_RESULTS).collect_vec();
    let max_count = offsets.len().max(MAX_SEARCHED_WITH_HIDDEN);
    offsets.into_iter().chain(index.iter_ranked(&all)).unique().take(max_count).collect()
}
