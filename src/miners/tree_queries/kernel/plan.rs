//! Join ordering for one template: the root, and the order of the branches at each node.
//!
//! All orders give the same counts. The planner estimates the number of partial matches on each edge, which favours
//! starting at constants and crossing existential nodes early.

use crate::levelwise::GraphStatistics;
use crate::pattern::tree::{Column, Link, NodeKind, Template};

/// A node and the subtrees that are evaluated before it.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub node: usize,
    /// Each with the edge relative to this node. The first is streamed, and the others are materialised.
    pub branches: Vec<(Link, Plan)>,
}

/// The inputs of the cost model.
#[derive(Clone, Copy, Debug)]
struct CostInputs<'a> {
    node_count: f64,
    degree: f64,
    /// For each template node, the number of graph nodes that it may match.
    candidates: &'a [f64],
}

/// The estimated partial matches at a node. Each key (an assignment of the constants) has groups of node values.
#[derive(Clone, Copy, Debug)]
struct Estimate {
    cost: f64,
    keys: f64,
    groups: f64,
    values: f64,
}

impl Plan {
    /// Returns the plan with the lowest estimated cost. Its root is never existential, so the counts at the root can be
    /// summed. `count_candidates` returns the number of permitted values of a column, if it is known.
    pub(super) fn optimize(
        template: &Template,
        statistics: &GraphStatistics,
        count_candidates: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        let node_count = statistics.count_nodes().max(1) as f64;
        let count_node_candidates = |node| template.find_column(Column::Constant(node)).and_then(&count_candidates);
        let candidates: Vec<f64> = template
            .tree
            .nodes()
            .map(|node| count_node_candidates(node).map_or(node_count, |count| (count as f64).clamp(1.0, node_count)))
            .collect();
        // Walks are biased towards hubs, so their expected degree exceeds the mean degree.
        let degree = (3.0 * statistics.count_edges() as f64 / node_count).clamp(1.0, node_count);
        let inputs = CostInputs { node_count, degree, candidates: &candidates };
        let roots = template.tree.nodes().filter(|&node| template.kinds[node] != NodeKind::Existential);
        let plans = roots.map(|root| Planner { template, inputs }.plan_subtree(root, None));
        plans.min_by(|a, b| a.1.cost.total_cmp(&b.1.cost)).expect("a template has a variable").0
    }
}

struct Planner<'a> {
    template: &'a Template,
    inputs: CostInputs<'a>,
}

impl Planner<'_> {
    fn plan_subtree(&self, node: usize, parent: Option<usize>) -> (Plan, Estimate) {
        let (kind, candidates) = (self.template.kinds[node], self.inputs.candidates[node]);
        let (mut branches, estimates): (Vec<_>, Vec<_>) = (self.template.tree.get_child_links(node, parent))
            .map(|link| {
                let (plan, subtree) = self.plan_subtree(link.to, Some(node));
                let is_last = parent.is_none() && self.template.tree.get_links(node).count() == 1;
                ((link, plan), self.estimate_step(subtree, node, is_last))
            })
            .unzip();
        let estimate_order = |first: usize| {
            let other_estimates = estimates.iter().enumerate().filter(|&(index, _)| index != first);
            (
                first,
                other_estimates.fold(estimates[first], |streamed, (_, &materialized)| {
                    self.estimate_join(streamed, materialized, kind)
                }),
            )
        };
        let mut estimate = match (0..branches.len()).map(estimate_order).min_by(|a, b| a.1.cost.total_cmp(&b.1.cost)) {
            Some((first, estimate)) => {
                branches[..=first].rotate_right(1);
                estimate
            }
            None => {
                let groups = if kind == NodeKind::Existential { 1.0 } else { candidates };
                Estimate { cost: candidates, keys: 1.0, groups, values: candidates }
            }
        };
        if kind == NodeKind::Constant {
            estimate.keys = estimate.values;
        }
        (Plan { node, branches }, estimate)
    }

    fn estimate_step(&self, subtree: Estimate, to: usize, is_last: bool) -> Estimate {
        let (kind, candidates) = (self.template.kinds[to], self.inputs.candidates[to]);
        let work = subtree.values * self.inputs.degree * (candidates / self.inputs.node_count).max(0.05);
        // The last step into a variable needs no grouping by node, which makes it cheaper.
        let ends_walk = is_last && kind == NodeKind::Variable;
        let cost = subtree.cost + if ends_walk { work / 4.0 } else { work };
        if kind == NodeKind::Existential {
            let values = work.min(subtree.groups * candidates);
            Estimate { cost: cost + values, values, ..subtree }
        } else {
            let values = work.min(subtree.keys * candidates);
            let enumeration_cost = if ends_walk { 0.0 } else { values };
            Estimate { cost: cost + enumeration_cost, groups: values, values, ..subtree }
        }
    }

    fn estimate_join(&self, streamed: Estimate, materialized: Estimate, kind: NodeKind) -> Estimate {
        let values = streamed.values * (materialized.values / self.inputs.node_count).max(1.0);
        let groups =
            if kind == NodeKind::Existential { values.min(streamed.groups * materialized.groups) } else { values };
        let cost = streamed.cost + materialized.cost + 3.0 * materialized.values + 2.0 * values;
        Estimate { cost, keys: values.min(streamed.keys * materialized.keys), groups, values }
    }
}
