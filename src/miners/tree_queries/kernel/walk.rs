//! Compilation of a plan to a sequence of operations, and its execution.

use std::ops::Range;

use rayon::prelude::*;

use super::input::{Bounds, CountInput};
use super::join::{Branch, BranchBuilder, BranchJoin, JoinWorkspace};
use super::partial::PartialMatch;
use super::plan::Plan;
use super::step::{Step, StepWorkspace};
use crate::Result;
use crate::graph::Adjacency;
use crate::levelwise::AdjacencyIndex;
use crate::pattern::tree::{Column, Key, Link, NodeKind, Template};
use crate::search::RunContext;
use crate::sql::{ColumnFilters, FrequencyTable};

/// The minimum edge count at which one template is counted on several threads.
const MIN_PARALLEL_EDGES: usize = 10_000;

/// Returns the rows of `template` that pass `filters` and whose frequency is at least `threshold`, in unspecified
/// order.
pub(in crate::miners::tree_queries) fn count_template(
    index: &AdjacencyIndex,
    template: &Template,
    threshold: u64,
    filters: &ColumnFilters,
    context: &RunContext,
) -> Result<FrequencyTable> {
    let input = CountInput { index, template, filters, context };
    let walk = input.compile_template(threshold.max(1))?;
    let count_from = |start_nodes: Range<usize>| {
        let mut rows = FrequencyTable::new(template.columns.len());
        walk.run(start_nodes, &mut |key, partial| {
            let frequency = partial.count_answers();
            if frequency >= walk.threshold {
                rows.push(key, frequency);
            }
        })?;
        Ok(rows)
    };
    // If the walk starts at a constant, disjoint start ranges produce disjoint rows.
    let start_count = walk.start_nodes.len();
    let thread_count = context.thread_count();
    if walk.start_kind != NodeKind::Constant || thread_count == 1 || index.graph.edges().len() < MIN_PARALLEL_EDGES {
        return count_from(0..start_count);
    }
    let chunk_count = 4 * thread_count;
    let ranges = (0..chunk_count)
        .into_par_iter()
        .map(|chunk| start_count * chunk / chunk_count..start_count * (chunk + 1) / chunk_count);
    let mut tables = context.install(|| ranges.map(count_from).collect::<Result<Vec<_>>>())?.into_iter();
    let mut rows = tables.next().expect("the chunk count is positive");
    tables.for_each(|table| rows.append(&table));
    Ok(rows)
}

/// Calls `visit` with the key and the frequency of each row that passes `filters` and has an answer, without storing it.
pub(in crate::miners::tree_queries) fn visit_template_rows(
    index: &AdjacencyIndex,
    template: &Template,
    filters: &ColumnFilters,
    context: &RunContext,
    mut visit: impl FnMut(&[u32], u64),
) -> Result<()> {
    let walk = CountInput { index, template, filters, context }.compile_template(1)?;
    walk.run(0..walk.start_nodes.len(), &mut |key, partial| visit(key, partial.count_answers()))
}

enum Operation<'a> {
    Step(Step<'a>),
    BranchJoin(BranchJoin),
    BindConstant { column: usize },
}

struct Walk<'a> {
    start_nodes: Vec<u32>,
    start_kind: NodeKind,
    /// Each operation with the bounds that hold after it.
    operations: Vec<(Operation<'a>, Bounds)>,
    threshold: u64,
    width: usize,
    context: &'a RunContext,
}

impl<'a> CountInput<'a> {
    fn compile_template(&self, threshold: u64) -> Result<Walk<'a>> {
        let count_candidates = |column: usize| self.filters[column].as_ref().map(|ids| ids.count_ones(..));
        let plan = Plan::optimize(self.template, &self.index.statistics, count_candidates);
        self.compile_walk(&plan, None, threshold)
    }

    /// Compiles the walk to the root of `plan`, followed by `next_edge` if `plan` is a side branch. Operations are
    /// compiled in reverse order, because each is pruned by the bounds of its successors.
    fn compile_walk(&self, plan: &Plan, next_edge: Option<(usize, Link)>, threshold: u64) -> Result<Walk<'a>> {
        let mut operations = Vec::new();
        let node_count = self.index.node_count();
        let mut bounds = self.index.cache.get_or_compute((), size_of::<u64>() * node_count, || vec![1; node_count]);
        // Whether a later operation reaches a variable. Otherwise a partial match adds at most 1 to a row.
        let mut has_later_variable = next_edge.is_some();
        let (mut plan, mut next_edge) = (plan, next_edge);
        loop {
            self.context.check_cancelled()?;
            if let Some((to, link)) = next_edge {
                let step = Step::new(self, to, link, &bounds, operations.is_empty() && threshold > 0);
                has_later_variable |= self.template.kinds[to] == NodeKind::Variable;
                let previous_bounds = step.propagate_bounds(
                    self.index,
                    &bounds,
                    has_later_variable && self.template.kinds[to] != NodeKind::Constant,
                );
                operations.push((Operation::Step(step), std::mem::replace(&mut bounds, previous_bounds)));
            }
            if let Some(column) = self.template.find_column(Column::Constant(plan.node)) {
                let previous_bounds = self.filters[column].as_ref().map_or_else(
                    || bounds.clone(),
                    |allowed_nodes| {
                        let mut filtered = vec![0; node_count];
                        let nodes = allowed_nodes.ones().take_while(|&node| node < node_count);
                        nodes.for_each(|node| filtered[node] = bounds[node]);
                        Bounds::new(filtered)
                    },
                );
                operations.push((Operation::BindConstant { column }, std::mem::replace(&mut bounds, previous_bounds)));
            }
            let mut side_branches = Vec::new();
            for (link, branch) in plan.branches.iter().skip(1) {
                has_later_variable |= self.template.branch_contains(link.to, plan.node, NodeKind::Variable);
                side_branches.push(self.materialize_branch(branch, plan.node, *link)?);
            }
            side_branches.extend(
                self.template.find_column(Column::NodeLabel(plan.node)).map(|column| self.build_label_branch(column)),
            );
            for side_branch in side_branches {
                let join = BranchJoin::new(side_branch, &bounds);
                let previous_bounds = join.propagate_bounds(&bounds);
                operations.push((Operation::BranchJoin(join), std::mem::replace(&mut bounds, previous_bounds)));
            }
            let Some((link, first)) = plan.branches.first() else { break };
            (plan, next_edge) = (first, Some((plan.node, *link)));
        }
        operations.reverse();
        let start_nodes = (0..).zip(bounds.iter()).filter(|&(_, &bound)| bound > 0).map(|(node, _)| node).collect();
        let (start_kind, width) = (self.template.kinds[plan.node], self.template.columns.len());
        Ok(Walk { start_nodes, start_kind, operations, threshold, width, context: self.context })
    }

    /// Executes a side branch, including its edge to `node`, and materialises every partial match.
    fn materialize_branch(&self, plan: &Plan, node: usize, link: Link) -> Result<Branch> {
        let is_in_branch = |member| self.template.tree.branch_contains(link.to, node, &|other| other == member);
        let columns = self.template.columns.iter().enumerate().filter(|(_, column)| match **column {
            Column::Constant(member) | Column::NodeLabel(member) => is_in_branch(member),
            Column::EdgeLabel(edge) => is_in_branch(edge) || edge == link.edge,
        });
        let mut branch = BranchBuilder::new(columns.map(|(index, _)| index).collect());
        let walk = self.compile_walk(plan, Some((node, link)), 0)?;
        walk.run(0..walk.start_nodes.len(), &mut |key, partial| branch.add_assignment(key, partial))?;
        Ok(branch.finish(self.index.node_count()))
    }

    /// Represents a node label column as a side branch without variables, with one group of nodes for each label.
    fn build_label_branch(&self, column: usize) -> Branch {
        let labelled_nodes = self.index.iter_node_label_pairs().map(|[node, label]| (label as usize, node));
        let nodes_by_label = Adjacency::from_pairs(self.index.graph.label_count(), labelled_nodes);
        let (mut branch, mut key) = (BranchBuilder::new(vec![column]), vec![0; self.template.columns.len()]);
        for label in (0..nodes_by_label.row_count())
            .filter(|&label| !nodes_by_label.row(label).is_empty() && self.is_allowed(column, label as u32))
        {
            let mut label_match = PartialMatch::default();
            label_match.add_group(nodes_by_label.row(label).iter().copied(), 1);
            key[column] = label as u32;
            branch.add_assignment(&key, &label_match);
        }
        branch.finish(self.index.node_count())
    }
}

/// The buffers of one operation, reused across partial matches.
enum Workspace {
    Step(StepWorkspace),
    BranchJoin(JoinWorkspace),
    BindConstant(PartialMatch),
}

type MatchCallback<'a> = dyn FnMut(&[u32], &PartialMatch) + 'a;

impl Walk<'_> {
    fn run(&self, start_nodes: Range<usize>, on_match: &mut MatchCallback) -> Result<()> {
        let mut start = PartialMatch::default();
        match &self.start_nodes[start_nodes] {
            [] => return Ok(()),
            nodes @ [_, _, ..] if self.start_kind == NodeKind::Existential => start.add_group(nodes.iter().copied(), 1),
            nodes => nodes.iter().for_each(|&node| start.add_singleton(node, 1)),
        }
        let create_workspace = |(operation, _): &(Operation, Bounds)| match operation {
            Operation::Step(step) => Workspace::Step(step.create_workspace()),
            Operation::BranchJoin(join) => Workspace::BranchJoin(join.create_workspace()),
            Operation::BindConstant { .. } => Workspace::BindConstant(PartialMatch::default()),
        };
        let mut workspaces: Vec<_> = self.operations.iter().map(create_workspace).collect();
        self.apply_operations(
            &self.operations,
            &mut workspaces,
            &start,
            &mut Key::from_iter(std::iter::repeat_n(0, self.width)),
            on_match,
        )
    }

    fn apply_operations(
        &self,
        operations: &[(Operation, Bounds)],
        workspaces: &mut [Workspace],
        partial: &PartialMatch,
        key: &mut [u32],
        on_match: &mut MatchCallback,
    ) -> Result<()> {
        let (Some(((operation, bounds), remaining)), Some((workspace, remaining_workspaces))) =
            (operations.split_first(), workspaces.split_first_mut())
        else {
            on_match(key, partial);
            return Ok(());
        };
        let mut forward = |partition: &PartialMatch, key: &mut [u32]| {
            if remaining.is_empty() || partition.may_reach(self.threshold, bounds) {
                self.apply_operations(remaining, remaining_workspaces, partition, key, on_match)
            } else {
                Ok(())
            }
        };
        match (operation, workspace) {
            (Operation::Step(step), Workspace::Step(workspace)) => {
                // Directly before a bind operation, each node forms a separate row and must reach the threshold alone.
                let node_bounds =
                    matches!(remaining.first(), Some((Operation::BindConstant { .. }, _))).then_some(&bounds[..]);
                let partitions = step.apply(partial, workspace, self.threshold, node_bounds, self.context)?;
                while let Some((label, partition)) = partitions.pop() {
                    step.write_key(label, key);
                    forward(partition, key)?;
                }
            }
            (Operation::BranchJoin(join), Workspace::BranchJoin(workspace)) => {
                // A side branch has threshold 0, and keeps its nodes.
                let partitions = if remaining.is_empty() && self.threshold > 0 {
                    join.count_answers(partial, workspace, self.threshold)
                } else {
                    join.apply(partial, workspace, self.context)?
                };
                while let Some((assignment, partition)) = partitions.pop() {
                    join.write_key(assignment, key);
                    forward(partition, key)?;
                }
            }
            (Operation::BindConstant { column }, Workspace::BindConstant(partition)) => {
                for &(node, weight) in partial.singletons() {
                    if weight.saturating_mul(bounds[node as usize]) >= self.threshold {
                        key[*column] = node;
                        partition.clear();
                        partition.add_singleton(node, weight);
                        forward(partition, key)?;
                    }
                }
            }
            _ => unreachable!("each workspace has the variant of its operation"),
        }
        Ok(())
    }
}
