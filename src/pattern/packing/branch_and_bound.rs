//! Branch and bound over overlap components.

use petgraph::algo::maximum_matching;
use petgraph::graph::UnGraph;

use super::bitmask;
use super::bounds::UNIT_PRICE;
use super::set_family::SetFamily;
use crate::Result;
use crate::graph::{Adjacency, NodeId};
use crate::search::RunContext;

const MAX_SUBGRADIENT_STEPS: u64 = 60;

/// The cost of building a set family or sorting its sets, in passes over its entries.
const REBUILD_PASSES: u64 = 10;

/// The quadratic part of maximum matching only clears arrays, so this many of its steps count as one unit of work.
const MATCHING_STEPS_PER_WORK_UNIT: u64 = 16;

/// The recursion has one level for each selected set. A deeper one runs on a thread with a larger stack.
const MAX_INLINE_DEPTH: usize = 128;
const STACK_BYTES_PER_LEVEL: usize = 8 << 10;

/// Conditions for returning before the bounds are equal. By default the result is exact.
#[derive(Clone, Copy, Debug, Default)]
pub struct PackingOptions {
    /// Return once the upper bound is below this size.
    pub min_size: usize,
    /// Return once a packing of this size is found.
    pub target_size: Option<usize>,
    /// Return after about this many visits to an element of a set. The result does not depend on elapsed time.
    pub work_limit: Option<u64>,
}

/// Pairwise disjoint sets, and an upper bound on the size of a maximum packing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packing {
    /// The row indices of the sets, in ascending order. Their number is the lower bound.
    pub selected_rows: Vec<usize>,
    pub upper_bound: usize,
}

impl Packing {
    fn from_optimum(selected_rows: Vec<usize>) -> Self {
        Self { upper_bound: selected_rows.len(), selected_rows }
    }

    pub fn is_exact(&self) -> bool {
        self.selected_rows.len() == self.upper_bound
    }
}

/// Selects a maximum number of pairwise disjoint rows of `sets`. Rows may be duplicated, unsorted and of any length.
/// Returns an error if `context` is cancelled.
///
/// ```
/// use graphlode::graph::{Adjacency, NodeId};
/// use graphlode::pattern::packing::{PackingOptions, pack_disjoint_sets};
/// use graphlode::search::{Limits, RunContext, TaskContext};
///
/// let mut sets = Adjacency::default();
/// for set in [[2, 3], [1, 2], [3, 4]] {
///     sets.push(set.map(NodeId));
/// }
/// let packing = RunContext::run_with_limits(&Limits::default(), &TaskContext::default(), |context| {
///     pack_disjoint_sets(&sets, PackingOptions::default(), context)
/// })?;
/// assert_eq!((packing.selected_rows, packing.upper_bound), (vec![1, 2], 2));
/// # Ok::<(), graphlode::Error>(())
/// ```
pub fn pack_disjoint_sets(sets: &Adjacency<NodeId>, options: PackingOptions, context: &RunContext) -> Result<Packing> {
    if sets.row_count() <= bitmask::MAX_SETS {
        return Ok(Packing::from_optimum(bitmask::find_maximum_packing(sets)));
    }
    let family = SetFamily::new(sets);
    let max_depth = family.len().min(family.element_count() / 2);
    let mut solver = PackingSolver { context, remaining_work: options.work_limit.unwrap_or(u64::MAX) };
    let solve = move || solver.solve_family(family, options.min_size, options.target_size.unwrap_or(usize::MAX));
    let mut packing = if max_depth <= MAX_INLINE_DEPTH {
        solve()?
    } else {
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(max_depth * STACK_BYTES_PER_LEVEL);
            builder.spawn_scoped(scope, solve)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?
    };
    packing.selected_rows.sort_unstable();
    Ok(packing)
}

struct PackingSolver<'a> {
    context: &'a RunContext,
    remaining_work: u64,
}

impl PackingSolver<'_> {
    fn spend_passes(&mut self, family: &SetFamily, pass_count: u64) -> Result<()> {
        self.remaining_work = self.remaining_work.saturating_sub(pass_count * family.sets.entries().len() as u64);
        self.context.check_cancelled()
    }

    /// `min_size` and `target_size` are as in [`PackingOptions`]. The bounds are valid after an early return too.
    fn solve_family(&mut self, mut family: SetFamily, min_size: usize, target_size: usize) -> Result<Packing> {
        let mut selected_rows = Vec::new();
        while family.apply_reductions(&mut selected_rows) {
            self.spend_passes(&family, REBUILD_PASSES)?;
        }
        let mut upper_bound = selected_rows.len();
        let mut components = family.into_components().into_iter().peekable();
        while let Some(component) = components.next() {
            // The required size is known only for the last component, which is the largest.
            let required_size = if components.peek().is_none() { min_size.saturating_sub(upper_bound) } else { 0 };
            let packing =
                self.solve_component(component, required_size, target_size.saturating_sub(selected_rows.len()))?;
            selected_rows.extend(packing.selected_rows);
            upper_bound += packing.upper_bound;
        }
        Ok(Packing { selected_rows, upper_bound })
    }

    fn solve_component(&mut self, mut family: SetFamily, min_size: usize, target_size: usize) -> Result<Packing> {
        self.spend_passes(&family, REBUILD_PASSES)?;
        if family.len() <= bitmask::MAX_SETS {
            let selected_sets = bitmask::find_maximum_packing(&family.sets);
            return Ok(Packing::from_optimum(selected_sets.into_iter().map(|set| family.rows[set]).collect()));
        }
        let incidence = family.build_incidence();
        let mut best = Packing {
            selected_rows: family.pack_greedily(&incidence),
            upper_bound: family.compute_hitting_set_bound(&incidence),
        };
        let get_required_size = |best: &Packing| min_size.max(best.selected_rows.len() + 1);
        let is_finished =
            |best: &Packing| best.upper_bound < get_required_size(best) || best.selected_rows.len() >= target_size;
        if is_finished(&best) {
            return Ok(best);
        }
        // Maximum matching cannot be interrupted, so it runs only if its cost fits `remaining_work`.
        let matching_work = (family.element_count() as u64).pow(2) / MATCHING_STEPS_PER_WORK_UNIT;
        if matching_work <= self.remaining_work && (0..family.len()).all(|set| family.sets.row(set).len() == 2) {
            return Ok(Packing::from_optimum(find_maximum_matching(&family)));
        }

        let max_steps = (self.remaining_work / family.sets.entries().len() as u64).clamp(1, MAX_SUBGRADIENT_STEPS);
        let (dual_bound, step_count) = family.optimise_prices(get_required_size(&best) - 1, max_steps);
        self.spend_passes(&family, step_count + REBUILD_PASSES)?;
        best.upper_bound = best.upper_bound.min((dual_bound / UNIT_PRICE) as usize);
        if !is_finished(&best) {
            best.selected_rows = std::cmp::max_by_key(family.pack_greedily(&incidence), best.selected_rows, Vec::len);
        }

        // Branch on the element of minimum degree: a packing contains one of its sets, or none.
        let pivot = (0..family.element_count()).min_by_key(|&element| incidence.row(element).len()).unwrap_or(0);
        let mut branches: Vec<_> = incidence.row(pivot).iter().copied().map(Some).collect();
        branches.sort_by_key(|set| set.map(|set| family.get_price(set)));
        branches.push(None);
        let (pivot, mut max_branch_bound) = ([pivot as u32], 0);
        for branch_set in branches {
            if is_finished(&best) || self.remaining_work == 0 {
                return Ok(best);
            }
            // The price of a set in excess of 1 is subtracted from the bound of every packing that contains it.
            let get_bound_with =
                |set| ((dual_bound - (family.get_price(set) - UNIT_PRICE).max(0)).max(0) / UNIT_PRICE) as usize;
            let required_size = get_required_size(&best);
            let (blocked, added_count) = branch_set.map_or((&pivot[..], 0), |set| (family.sets.row(set), 1));
            if branch_set.is_none_or(|set| get_bound_with(set) >= required_size) {
                let is_disjoint = |set| family.sets.row(set).iter().all(|element| !blocked.contains(element));
                let subfamily = family.filter_sets(|set| is_disjoint(set) && get_bound_with(set) >= required_size);
                self.spend_passes(&family, REBUILD_PASSES)?;
                let branch_target = target_size.min(best.upper_bound) - added_count;
                let mut packing = self.solve_family(subfamily, required_size - added_count, branch_target)?;
                packing.selected_rows.extend(branch_set.map(|set| family.rows[set]));
                max_branch_bound = max_branch_bound.max(packing.upper_bound + added_count);
                best.selected_rows = std::cmp::max_by_key(packing.selected_rows, best.selected_rows, Vec::len);
            }
            // This bounds the packings that contain a set pruned by its price.
            max_branch_bound = max_branch_bound.max(required_size - 1);
        }
        best.upper_bound = best.upper_bound.min(max_branch_bound);
        Ok(best)
    }
}

/// Solves a family of two-element sets in polynomial time.
fn find_maximum_matching(family: &SetFamily) -> Vec<usize> {
    let get_endpoints = |set| (family.sets.row(set)[0], family.sets.row(set)[1]);
    let graph = UnGraph::<(), ()>::from_edges((0..family.len()).map(get_endpoints));
    let matching = maximum_matching(&graph);
    let is_matched = |(source, target): (u32, u32)| matching.contains_edge(source.into(), target.into());
    (0..family.len()).filter(|&set| is_matched(get_endpoints(set))).map(|set| family.rows[set]).collect()
}
