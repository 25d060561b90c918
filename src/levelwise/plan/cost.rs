//! Estimates of the rows and the cost of a join, from the graph's degree distribution.
//!
//! The model is a random graph with the same degrees: two tables that meet at a node have most of their rows at the
//! same hubs. Equal labels are not assumed to remove rows, so an estimate is more often too high than too low. The unit
//! of cost is one row visited in SQLite.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::atom::{Atom, Variable};
use super::table::{Estimate, Skew};
use crate::levelwise::MAX_NODES;

/// The cost of preparing a statement, of sorting a row, and of fetching and indexing a result row.
const STATEMENT_COST: f64 = 800.0;
const SORT_COST: f64 = 4.0;
const OUTPUT_COST: f64 = 2.5;

const MAX_UNIFORM_LABELS: f64 = 4.0;

pub(crate) struct CostModel {
    /// Each pair of an out-degree and an in-degree with its node count, sorted.
    degree_counts: Vec<([u64; 2], u64)>,
    /// For each skew, the sum of its weight over all nodes.
    moments: [[f64; MAX_NODES + 1]; MAX_NODES + 1],
    pub max_degree: u64,
    pub edge_label_count: f64,
    node_label_count: f64,
}

fn compute_weight(degrees: [u64; 2], skew: Skew) -> f64 {
    (degrees[0] as f64).powi(skew[0] as i32) * (degrees[1] as f64).powi(skew[1] as i32)
}

fn add_skews(first: Skew, second: Skew) -> Skew {
    [0, 1].map(|direction| (first[direction] + second[direction]).min(MAX_NODES))
}

impl CostModel {
    /// `degrees` has pairs of an out-degree and an in-degree, each with a node count.
    pub(crate) fn new(
        degrees: impl Iterator<Item = ([u64; 2], u64)>,
        edge_label_count: usize,
        node_label_count: usize,
    ) -> Self {
        let mut counts = FxHashMap::<[u64; 2], u64>::default();
        degrees.for_each(|(degrees, node_count)| *counts.entry(degrees).or_default() += node_count);
        let mut degree_counts = Vec::from_iter(counts);
        degree_counts.sort_unstable();
        let compute_moment = |skew| {
            let terms = degree_counts.iter().map(|&(degrees, count)| compute_weight(degrees, skew) * count as f64);
            terms.sum::<f64>().max(1.0)
        };
        let moments = std::array::from_fn(|out| std::array::from_fn(|inward| compute_moment([out, inward])));
        let [edge_label_count, node_label_count] = [edge_label_count, node_label_count].map(|n| n.max(1) as f64);
        let max_degree = degree_counts.iter().flat_map(|&(degrees, _)| degrees).max().unwrap_or(0);
        Self { degree_counts, moments, max_degree, edge_label_count, node_label_count }
    }

    pub(crate) fn node_count(&self) -> f64 {
        self.get_moment([0, 0])
    }

    pub(crate) fn edge_count(&self) -> f64 {
        self.get_moment([1, 0])
    }

    /// Each node's number of edges in both directions, paired with a node count.
    #[cfg(feature = "trino")]
    pub(crate) fn iter_degrees(&self) -> impl Iterator<Item = (f64, f64)> {
        self.degree_counts.iter().map(|&([out, inward], count)| ((out + inward) as f64, count as f64))
    }

    fn get_moment(&self, skew: Skew) -> f64 {
        self.moments[skew[0]][skew[1]]
    }

    /// The share of the rows of a join that are at its `hub_count` largest nodes, if its operands have these skews.
    pub(super) fn compute_hub_share(&self, [first, second]: [Skew; 2], mut hub_count: u64) -> f64 {
        let skew = add_skews(first, second);
        let mut weights: Vec<_> =
            self.degree_counts.iter().map(|&(degrees, count)| (compute_weight(degrees, skew), count)).collect();
        weights.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let take_hubs = |(weight, node_count): (f64, u64)| {
            let taken_count = node_count.min(hub_count);
            hub_count -= taken_count;
            weight * taken_count as f64
        };
        weights.into_iter().map(take_hubs).sum::<f64>() / self.get_moment(skew)
    }

    /// As [`Self::estimate_projected_join`], for a statement that does not group its rows.
    pub(crate) fn estimate_join(&self, atoms: &[Atom], keys: &[Variable]) -> Estimate {
        self.estimate_projected_join(atoms, keys, false)
    }

    /// As [`Self::estimate_projected_join`], for a statement that groups its rows by `keys`.
    pub(crate) fn estimate_grouped_join(&self, atoms: &[Atom], keys: &[Variable]) -> Estimate {
        self.estimate_projected_join(atoms, keys, true)
    }

    /// Estimates the nested-loop join of `atoms`, projected onto `keys`. `is_grouped` adds the cost of a sort, unless
    /// the first atom has all keys.
    pub(super) fn estimate_projected_join(&self, atoms: &[Atom], keys: &[Variable], is_grouped: bool) -> Estimate {
        let (mut rows, mut cost) = (1.0, STATEMENT_COST);
        let mut bound: SmallVec<(Variable, Skew), 16> = SmallVec::new();
        for atom in atoms {
            cost += rows;
            if atom.iter_variables().all(|variable| bound.iter().any(|entry| entry.0 == variable)) {
                continue;
            }
            rows *= atom.estimated_rows;
            for binding in &atom.bindings {
                match bound.iter_mut().find(|entry| entry.0 == binding.variable) {
                    Some((Variable::Node(_), skew)) => {
                        let joined = add_skews(*skew, binding.skew);
                        rows *= self.get_moment(joined) / self.get_moment(*skew) / self.get_moment(binding.skew);
                        *skew = joined;
                    }
                    Some(_) => {}
                    None => bound.push((binding.variable, binding.skew)),
                }
            }
            cost += rows;
        }
        if keys.iter().all(|&key| atoms[0].has_variable(key)) {
            rows = rows.min(atoms[0].estimated_rows);
        } else if is_grouped {
            cost += SORT_COST * rows;
        }
        let get_domain_size = |key: &Variable| match key {
            Variable::Node(_) | Variable::Value(_) => self.node_count(),
            Variable::EdgeLabel(_) => self.edge_label_count,
            Variable::NodeLabel(_) => self.node_label_count,
        };
        rows = rows.min(keys.iter().map(get_domain_size).product());
        // With one node column, a node's rows differ only in labels. A few labels bound them, whatever its degree.
        let has_one_node = keys.iter().filter(|key| matches!(key, Variable::Node(_))).count() == 1;
        let is_uniform = rows <= self.node_count() * if has_one_node { MAX_UNIFORM_LABELS } else { 1.0 };
        let get_skew = |key| bound.iter().find(|entry| entry.0 == key && !is_uniform).map(|entry| entry.1);
        let skews = keys.iter().map(|&key| get_skew(key).unwrap_or_default()).collect();
        Estimate { rows, cost: cost + OUTPUT_COST * rows, skews }
    }
}
