//! Propagation of a partial match across one edge of the template.

use std::hint::select_unpredictable;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::input::{Bounds, CountInput};
use super::partial::{PartialMatch, Partitions, SparseAccumulator};
use super::union::{RowBitmaps, UnionBuffer, count_entries};
use crate::Result;
use crate::graph::Adjacency;
use crate::levelwise::{AdjacencyIndex, Slot, compute_digest};
use crate::pattern::tree::{Column, Link, NodeKind};
use crate::search::RunContext;

/// The number of rows that are prefetched at a time.
const PREFETCH_ROWS: usize = 64;

/// Equal groups share one union if their rows have this many entries for each member. Groups of hubs repeat often.
const MIN_SHARED_UNION_ENTRIES: usize = 256;

/// Rows are copied without the slots that cannot contribute to a result, if at least one slot in this many is such.
const FILTERED_SLOT_DIVISOR: usize = 8;

pub(super) struct Step<'a> {
    all_rows: &'a Adjacency<u32>,
    filtered_rows: Option<Arc<Adjacency<u32>>>,
    /// Equal for steps with the same rows.
    digest: u128,
    slots: &'a [Slot],
    label_starts: &'a [u32],
    bitmaps: OnceLock<RowBitmaps>,
    label_degrees: OnceLock<Adjacency<(u32, u32)>>,
    label_column: Option<usize>,
    output_mode: OutputMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OutputMode {
    /// At an existential node, each neighbour set remains one group.
    Groups,
    /// At a variable or a constant, each neighbour forms a distinct tuple.
    Singletons,
    /// At a variable that ends the walk, only the neighbour count is needed.
    Total,
    /// As `Total`, for each label. The accumulator is then indexed by label instead of by slot.
    TotalByLabel,
}

pub(super) struct StepWorkspace {
    accumulator: SparseAccumulator,
    union: Option<UnionBuffer>,
    partitions: Partitions,
}

impl<'a> Step<'a> {
    /// The step to `node` from the subtree at the far end of `link`.
    pub(super) fn new(input: &CountInput<'a>, node: usize, link: Link, bounds: &Bounds, ends_walk: bool) -> Self {
        let label_column = input.template.find_column(Column::EdgeLabel(link.edge));
        let adjacency = input.index.get_adjacency(link.arrow.reversed(), label_column.is_some());
        let is_viable = |slot: &Slot| {
            bounds[slot.node as usize] > 0 && label_column.is_none_or(|column| input.is_allowed(column, slot.label))
        };
        // Bytes are hashed far faster than `bool`s.
        let viable_slots: Vec<u8> = adjacency.slots.iter().map(|slot| is_viable(slot).into()).collect();
        let excluded_count = viable_slots.iter().filter(|&&is_viable| is_viable == 0).count();
        // Only the rows enforce the filters of a constant and of a label.
        let has_filter = input.template.kinds[node] == NodeKind::Constant
            || label_column.is_some_and(|column| input.filters[column].is_some());
        let is_filtered =
            excluded_count > 0 && (has_filter || excluded_count * FILTERED_SLOT_DIVISOR >= viable_slots.len());
        let digest = compute_digest((std::ptr::from_ref(adjacency), is_filtered.then_some(&viable_slots)));
        let filtered_rows = is_filtered.then(|| {
            let byte_count = size_of_val(adjacency.rows.entries()) + size_of::<u32>() * bounds.len();
            let filter_rows = || adjacency.rows.filter_entries(|slot| viable_slots[slot as usize] != 0);
            input.index.cache.get_or_compute(digest, byte_count, filter_rows)
        });
        let output_mode = match input.template.kinds[node] {
            NodeKind::Existential => OutputMode::Groups,
            _ if ends_walk && label_column.is_none() => OutputMode::Total,
            _ if ends_walk => OutputMode::TotalByLabel,
            _ => OutputMode::Singletons,
        };
        Self {
            all_rows: &adjacency.rows,
            filtered_rows,
            digest,
            slots: &adjacency.slots,
            label_starts: &adjacency.label_starts,
            bitmaps: OnceLock::new(),
            label_degrees: OnceLock::new(),
            label_column,
            output_mode,
        }
    }

    #[inline]
    fn rows(&self) -> &Adjacency<u32> {
        self.filtered_rows.as_deref().unwrap_or(self.all_rows)
    }

    /// Returns the bounds before this step from those `after` it. If `is_additive`, the bounds of all neighbours under
    /// one label are summed; otherwise their maximum is used.
    pub(super) fn propagate_bounds(&self, index: &AdjacencyIndex, after: &[u64], is_additive: bool) -> Bounds {
        let key = (self.digest, after, is_additive);
        index.cache.get_or_compute(key, size_of_val(after), || self.compute_bounds(after, is_additive))
    }

    fn compute_bounds(&self, after: &[u64], is_additive: bool) -> Vec<u64> {
        let slot_bounds: Vec<u64> = self.slots.iter().map(|slot| after[slot.node as usize]).collect();
        let has_labels = self.label_starts.len() > 2;
        let (mut bounds, mut maxima, mut entry_bounds) = (Vec::with_capacity(after.len()), Vec::new(), Vec::new());
        for (offsets, entries) in self.rows().iter_blocks() {
            let get_index = |offset: u32| (offset - offsets[0]) as usize;
            // The cache misses of this short loop overlap.
            entry_bounds.clear();
            entry_bounds.extend(entries.iter().map(|&slot| slot_bounds[slot as usize]));
            // A segmented scan. An element holds a mask, which is 0 at the start of a row, until the running maximum
            // of its row replaces it.
            maxima.clear();
            maxima.resize(entries.len() + 1, u64::MAX);
            offsets.iter().for_each(|&start| maxima[get_index(start)] = 0);
            let (mut sum, mut maximum, mut previous_label) = (0_u64, 0, 0);
            for ((&slot, &bound), element) in entries.iter().zip(&entry_bounds).zip(&mut maxima) {
                let (label, row_mask) = (if has_labels { self.slots[slot as usize].label } else { 0 }, *element);
                let extends_sum = is_additive & (label == std::mem::replace(&mut previous_label, label));
                sum = select_unpredictable(extends_sum, sum & row_mask, 0).saturating_add(bound);
                maximum = (maximum & row_mask).max(sum);
                *element = maximum;
            }
            bounds.extend(
                offsets.array_windows().map(|&[start, end]| {
                    select_unpredictable(start < end, maxima[get_index(end).saturating_sub(1)], 0)
                }),
            );
        }
        bounds
    }

    pub(super) fn create_workspace(&self) -> StepWorkspace {
        let label_count = self.slots.last().map_or(0, |slot| slot.label) as usize + 1;
        StepWorkspace {
            accumulator: SparseAccumulator::new(if self.output_mode == OutputMode::TotalByLabel {
                label_count
            } else {
                self.slots.len()
            }),
            union: None,
            partitions: Partitions::new(label_count),
        }
    }

    pub(super) fn write_key(&self, label: u32, key: &mut [u32]) {
        if let Some(column) = self.label_column {
            key[column] = label;
        }
    }

    /// Partitions the result by edge label. Drops the final totals below `threshold` and, if `node_bounds` is set, each
    /// node whose weight times its bound is below it.
    pub(super) fn apply<'w>(
        &self,
        partial: &PartialMatch,
        StepWorkspace { accumulator, union, partitions }: &'w mut StepWorkspace,
        threshold: u64,
        node_bounds: Option<&[u64]>,
        context: &RunContext,
    ) -> Result<&'w mut Partitions> {
        context.check_cancelled()?;
        let (rows, mut total) = (self.rows(), 0u64);
        let mut add_to_total =
            |size: usize, weight: u64| total = total.saturating_add(weight.saturating_mul(size as u64));
        for singletons in partial.singletons().chunks(PREFETCH_ROWS) {
            let nodes = singletons.iter().map(|&(node, _)| node as usize);
            if self.output_mode == OutputMode::TotalByLabel {
                let label_degrees = self.get_label_degrees();
                label_degrees.prefetch_rows(nodes);
                for &(node, weight) in singletons {
                    for &(label, degree) in label_degrees.row(node as usize) {
                        accumulator.add(label, weight.saturating_mul(degree.into()));
                    }
                }
                continue;
            }
            rows.prefetch_rows(nodes.clone());
            if self.output_mode == OutputMode::Singletons {
                accumulator.prefetch(nodes.map(|node| rows.row(node)));
            }
            for &(node, weight) in singletons {
                let row = rows.row(node as usize);
                match self.output_mode {
                    OutputMode::Groups => self.add_groups(row, weight, accumulator, partitions),
                    OutputMode::Singletons => accumulator.add_all(row, weight),
                    OutputMode::Total | OutputMode::TotalByLabel => add_to_total(row.len(), weight),
                }
            }
        }
        if partial.has_groups() {
            let bitmaps = self.bitmaps.get_or_init(|| RowBitmaps::new(rows, self.slots.len()));
            let union = union.get_or_insert_with(|| UnionBuffer::new(self.slots.len()));
            let is_shared = |members: &[u32]| count_entries(rows, members) >= MIN_SHARED_UNION_ENTRIES * members.len();
            let mut shared_groups = FxHashMap::<&[u32], u64>::default();
            for (members, weight) in partial.groups().filter(|(members, _)| is_shared(members)) {
                let total_weight = shared_groups.entry(members).or_default();
                *total_weight = total_weight.saturating_add(weight);
            }
            let has_shared_groups = !shared_groups.is_empty();
            let other_groups = partial.groups().filter(|(members, _)| !(has_shared_groups && is_shared(members)));
            for (members, weight) in other_groups.chain(shared_groups) {
                context.check_cancelled()?;
                match self.output_mode {
                    OutputMode::Groups => {
                        let slots = union.list_ids(rows, bitmaps, members);
                        if self.label_column.is_some() {
                            slots.sort_unstable();
                        }
                        self.add_groups(slots, weight, accumulator, partitions);
                    }
                    OutputMode::Singletons => accumulator.add_all(union.list_ids(rows, bitmaps, members), weight),
                    OutputMode::Total => add_to_total(union.count_ids(rows, bitmaps, members), weight),
                    OutputMode::TotalByLabel => {
                        union.count_by_range(self.label_starts, rows, bitmaps, members, |slot, size| {
                            accumulator.add(self.slots[slot as usize].label, weight.saturating_mul(size as u64));
                        })
                    }
                }
            }
        }
        if total > 0 {
            partitions.get_or_insert(0).add_singleton(0, total);
        }
        if self.output_mode == OutputMode::TotalByLabel {
            partitions.add_totals(accumulator, threshold);
        }
        accumulator.drain(|slot, weight| {
            let Slot { label, node } = self.slots[slot as usize];
            if node_bounds.is_none_or(|bounds| weight.saturating_mul(bounds[node as usize]) >= threshold) {
                partitions.get_or_insert(label).add_singleton(node, weight);
            }
        });
        Ok(partitions)
    }

    #[inline]
    fn add_groups(&self, slots: &[u32], weight: u64, accumulator: &mut SparseAccumulator, partitions: &mut Partitions) {
        let mut add_group_of_label = |same_label: &[u32]| match *same_label {
            [] => {}
            [slot] => accumulator.add(slot, weight),
            [first, ..] => {
                let nodes = same_label.iter().map(|&slot| self.slots[slot as usize].node);
                partitions.get_or_insert(self.slots[first as usize].label).add_group(nodes, weight);
            }
        };
        if self.label_column.is_some() {
            self.chunk_by_label(slots).for_each(add_group_of_label)
        } else {
            add_group_of_label(slots)
        }
    }

    /// For each node, its neighbour count under each label. The rows are contiguous, unlike the slots that they summarise.
    fn get_label_degrees(&self) -> &Adjacency<(u32, u32)> {
        self.label_degrees.get_or_init(|| {
            let mut label_degrees = Adjacency::default();
            for node in 0..self.rows().row_count() {
                let chunks = self.chunk_by_label(self.rows().row(node));
                label_degrees.push(chunks.map(|slots| (self.slots[slots[0] as usize].label, slots.len() as u32)));
            }
            label_degrees
        })
    }

    fn chunk_by_label<'s>(&self, sorted_slots: &'s [u32]) -> impl Iterator<Item = &'s [u32]> {
        sorted_slots.chunk_by(|&a, &b| self.slots[a as usize].label == self.slots[b as usize].label)
    }
}
