//! The join of a partial match with a materialised side branch at the current node.

use super::input::Bounds;
use super::partial::{PartialMatch, Partitions, SparseAccumulator};
use crate::Result;
use crate::graph::Adjacency;
use crate::search::RunContext;

/// All partial matches of a side branch, indexed by their end node. An *assignment* is one tuple of values for the
/// branch's columns.
pub(super) struct Branch {
    columns: Vec<usize>,
    /// The column values of all assignments, concatenated.
    values: Vec<u32>,
    assignment_count: usize,
    /// For each node: the assignments, with the weight of that node's singleton.
    singletons: Adjacency<(u32, u64)>,
    /// For each node: the ids of the groups that contain it, ascending, and therefore sorted by assignment.
    memberships: Adjacency<u32>,
    /// The assignment and the weight of each group.
    groups: Vec<(u32, u64)>,
}

#[derive(Default)]
pub(super) struct BranchBuilder {
    columns: Vec<usize>,
    values: Vec<u32>,
    assignment_count: u32,
    singletons: Vec<(u32, u32, u64)>,
    memberships: Vec<(u32, u32)>,
    groups: Vec<(u32, u64)>,
}

impl BranchBuilder {
    pub(super) fn new(columns: Vec<usize>) -> Self {
        Self { columns, ..Self::default() }
    }

    /// Adds the partial match of a new assignment.
    pub(super) fn add_assignment(&mut self, key: &[u32], partial: &PartialMatch) {
        self.values.extend(self.columns.iter().map(|&column| key[column]));
        self.singletons
            .extend(partial.singletons().iter().map(|&(node, weight)| (node, self.assignment_count, weight)));
        for (members, weight) in partial.groups() {
            self.memberships.extend(members.iter().map(|&node| (node, self.groups.len() as u32)));
            self.groups.push((self.assignment_count, weight));
        }
        self.assignment_count += 1;
    }

    pub(super) fn finish(self, node_count: usize) -> Branch {
        let singletons =
            self.singletons.iter().map(|&(node, assignment, weight)| (node as usize, (assignment, weight)));
        let memberships = self.memberships.iter().map(|&(node, group)| (node as usize, group));
        Branch {
            singletons: Adjacency::from_pairs(node_count, singletons),
            memberships: Adjacency::from_pairs(if self.groups.is_empty() { 0 } else { node_count }, memberships),
            columns: self.columns,
            values: self.values,
            assignment_count: self.assignment_count as usize,
            groups: self.groups,
        }
    }
}

pub(super) struct BranchJoin {
    branch: Branch,
    /// For each node: the assignments, with the total weight of the sets that contain it. `None` if there are no
    /// groups, in which case this equals `singletons`.
    totals: Option<Adjacency<(u32, u64)>>,
}

pub(super) struct JoinWorkspace {
    partitions: Partitions,
    /// For each group of the branch: the size of its intersection with the current group, and the next write offset.
    intersections: Vec<(u32, usize)>,
    overlapping_groups: Vec<u32>,
    node_accumulator: Option<SparseAccumulator>,
    assignment_accumulator: Option<SparseAccumulator>,
}

impl BranchJoin {
    pub(super) fn new(branch: Branch, bounds: &Bounds) -> Self {
        let totals = (!branch.groups.is_empty()).then(|| {
            let (mut totals, mut accumulator, mut row) =
                (Adjacency::default(), SparseAccumulator::new(branch.assignment_count), Vec::new());
            for node in 0..bounds.len() {
                let group_weights = branch.memberships.row(node).iter().map(|&group| &branch.groups[group as usize]);
                branch
                    .singletons
                    .row(node)
                    .iter()
                    .chain(group_weights)
                    .for_each(|&(assignment, weight)| accumulator.add(assignment, weight));
                accumulator.drain(|assignment, weight| row.push((assignment, weight)));
                totals.push(row.drain(..));
            }
            totals
        });
        Self { branch, totals }
    }

    fn get_totals(&self, node: u32) -> &[(u32, u64)] {
        self.totals.as_ref().unwrap_or(&self.branch.singletons).row(node as usize)
    }

    pub(super) fn propagate_bounds(&self, after: &Bounds) -> Bounds {
        let get_max_weight = |node| self.get_totals(node).iter().map(|&(_, weight)| weight).max().unwrap_or(0);
        Bounds::new((0..).zip(after.iter()).map(|(node, bound)| bound.saturating_mul(get_max_weight(node))).collect())
    }

    pub(super) fn create_workspace(&self) -> JoinWorkspace {
        let intersections = vec![(0, 0); self.branch.groups.len()];
        JoinWorkspace {
            partitions: Partitions::new(self.branch.assignment_count),
            intersections,
            overlapping_groups: Vec::new(),
            node_accumulator: None,
            assignment_accumulator: None,
        }
    }

    #[inline]
    pub(super) fn write_key(&self, assignment: u32, key: &mut [u32]) {
        let Branch { columns, values, .. } = &self.branch;
        for (&column, &value) in columns.iter().zip(&values[assignment as usize * columns.len()..]) {
            key[column] = value;
        }
    }

    /// As [`Self::apply`] for the last operation of a walk, which needs only the answer counts that reach `threshold`.
    pub(super) fn count_answers<'w>(
        &self,
        partial: &PartialMatch,
        workspace: &'w mut JoinWorkspace,
        threshold: u64,
    ) -> &'w mut Partitions {
        let totals = workspace
            .assignment_accumulator
            .get_or_insert_with(|| SparseAccumulator::new(self.branch.assignment_count));
        for &(node, weight) in partial.singletons() {
            self.get_totals(node)
                .iter()
                .for_each(|&(assignment, factor)| totals.add(assignment, weight.saturating_mul(factor)));
        }
        workspace.partitions.add_totals(totals, threshold);
        &mut workspace.partitions
    }

    /// Partitions the result by assignment.
    pub(super) fn apply<'w>(
        &self,
        partial: &PartialMatch,
        workspace: &'w mut JoinWorkspace,
        context: &RunContext,
    ) -> Result<&'w mut Partitions> {
        for &(node, weight) in partial.singletons() {
            for &(assignment, factor) in self.get_totals(node) {
                workspace.partitions.get_or_insert(assignment).add_singleton(node, weight.saturating_mul(factor));
            }
        }
        for (members, weight) in partial.groups() {
            context.check_cancelled()?;
            for &node in members {
                for &(assignment, factor) in self.branch.singletons.row(node as usize) {
                    workspace.partitions.get_or_insert(assignment).add_singleton(node, weight.saturating_mul(factor));
                }
            }
            if !self.branch.groups.is_empty() {
                self.intersect(members, weight, workspace);
            }
        }
        if partial.has_groups() {
            let accumulator = workspace
                .node_accumulator
                .get_or_insert_with(|| SparseAccumulator::new(self.branch.singletons.row_count()));
            workspace.partitions.for_each(|partition| partition.merge_singletons(accumulator));
        }
        Ok(&mut workspace.partitions)
    }

    /// Intersects the group `members` with every overlapping group of the branch.
    fn intersect(
        &self,
        members: &[u32],
        weight: u64,
        JoinWorkspace { partitions, intersections, overlapping_groups, .. }: &mut JoinWorkspace,
    ) {
        let Branch { memberships, groups, .. } = &self.branch;
        for &node in members {
            for &group in memberships.row(node as usize) {
                let (size, _) = &mut intersections[group as usize];
                *size += 1;
                if *size == 2 {
                    overlapping_groups.push(group);
                }
            }
        }
        for &group in overlapping_groups.iter() {
            let ((size, offset), (assignment, factor)) = (&mut intersections[group as usize], groups[group as usize]);
            *offset = partitions.get_or_insert(assignment).reserve_group(*size as usize, weight.saturating_mul(factor));
        }
        for &node in members {
            // Most intersections are singletons. Sum those of one assignment before storing them.
            let has_same_assignment = |a: &u32, b: &u32| groups[*a as usize].0 == groups[*b as usize].0;
            for assignment_groups in memberships.row(node as usize).chunk_by(has_same_assignment) {
                let (partition, mut singleton_weight) =
                    (partitions.get_or_insert(groups[assignment_groups[0] as usize].0), 0u64);
                for &group in assignment_groups {
                    let (size, offset) = &mut intersections[group as usize];
                    if *size == 1 {
                        *size = 0;
                        singleton_weight = singleton_weight.saturating_add(groups[group as usize].1);
                    } else {
                        partition.set_member(*offset, node);
                        *offset += 1;
                    }
                }
                if singleton_weight > 0 {
                    partition.add_singleton(node, weight.saturating_mul(singleton_weight));
                }
            }
        }
        overlapping_groups.drain(..).for_each(|group| intersections[group as usize].0 = 0);
    }
}
