//! The frequent conjunctions of one size, and the generation of the next size from them.

use std::ops::Range;

use itertools::Itertools;

use super::counter::{CandidateClass, PairCounter};
use super::items::Items;
use crate::Result;
use crate::search::{RunContext, StopReason};
use crate::sql::FrequencyTable;

/// The number of conjunctions whose rules one parallel task derives.
const CHUNK_LEN: usize = 1024;

/// The approximate cost of the classes that one parallel task counts.
const TASK_COST: f64 = 2e6;

/// The cost of deriving, testing and storing the rules of one frequent conjunction.
const CONJUNCTION_COST: f64 = 1_500.0;

/// The conjunctions are sorted, and so are the item ids within each. An *entry* is the index of a conjunction.
#[derive(Default)]
pub(super) struct Level {
    pub size: usize,
    items: Vec<u32>,
    /// Parallel to `items`: the entry in the previous level of the conjunction without that item.
    subsets: Vec<u32>,
    pub supports: Vec<u32>,
    /// For each entry of the previous level, the first entry that it is the prefix of. The entry count comes last.
    child_starts: Vec<u32>,
}

/// The last two levels, with the entries of the last that may be extended.
#[derive(Clone, Copy)]
pub(super) struct Frontier<'a> {
    pub previous: &'a Level,
    pub level: &'a Level,
    pub is_extendable: &'a [bool],
    /// Only classes whose first item is below this are counted.
    pub first_item_end: u32,
}

impl Level {
    /// The levels of the empty conjunction and of the single items.
    pub(super) fn create_first_levels(items: &Items) -> Vec<Self> {
        let item_count = items.items.len() as u32;
        let singles = Self {
            size: 1,
            items: (0..item_count).collect(),
            subsets: vec![0; item_count as usize],
            supports: items.items.iter().map(|item| item.support).collect(),
            child_starts: vec![0, item_count],
        };
        vec![Self { supports: vec![items.graph.count_focus_nodes() as u32], ..Self::default() }, singles]
    }

    pub(super) fn len(&self) -> usize {
        self.supports.len()
    }

    /// The entries, in the chunks whose rules one parallel task derives.
    pub(super) fn split_entries(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.len()).step_by(CHUNK_LEN).map(|start| start..self.len().min(start + CHUNK_LEN))
    }

    #[inline]
    pub(super) fn get_items(&self, entry: usize) -> &[u32] {
        &self.items[entry * self.size..][..self.size]
    }

    #[inline]
    pub(super) fn get_subsets(&self, entry: usize) -> &[u32] {
        &self.subsets[entry * self.size..][..self.size]
    }

    /// The items of `entry` that hold for all nodes that satisfy its other items.
    pub(super) fn iter_implied_items(&self, entry: usize, previous: &Self) -> impl Iterator<Item = u32> {
        let items = self.get_items(entry).iter().zip(self.get_subsets(entry));
        items
            .filter(move |&(_, &subset)| previous.supports[subset as usize] == self.supports[entry])
            .map(|(&item, _)| item)
    }

    #[inline]
    fn get_last_item(&self, entry: usize) -> u32 {
        self.items[(entry + 1) * self.size - 1]
    }

    fn get_children(&self, prefix: usize) -> Range<usize> {
        self.child_starts[prefix] as usize..self.child_starts[prefix + 1] as usize
    }

    /// The entry of the conjunction of `items`.
    fn find_entry(&self, items: &[u32]) -> Option<usize> {
        let Range { mut start, mut end } = 0..self.len();
        while start < end {
            let middle = start.midpoint(end);
            if self.get_items(middle) < items { start = middle + 1 } else { end = middle }
        }
        (start < self.len() && self.get_items(start) == items).then_some(start)
    }

    /// Sets `child_starts` for a previous level with `prefix_count` entries.
    fn index_prefixes(mut self, prefix_count: usize) -> Self {
        self.child_starts = vec![0; prefix_count + 1];
        for entry in 0..self.len() {
            let prefix = self.get_subsets(entry)[self.size - 1] as usize;
            self.child_starts[prefix + 1] += 1;
        }
        (0..prefix_count).for_each(|prefix| self.child_starts[prefix + 1] += self.child_starts[prefix]);
        self
    }

    /// The entry that adds `item` to the entry `prefix` of the previous level.
    #[inline]
    fn find_child(&self, prefix: u32, item: u32) -> Option<usize> {
        let Range { mut start, end } = self.get_children(prefix as usize);
        let mut len = end - start;
        while len > 1 {
            start += if self.get_last_item(start + len / 2) <= item { len / 2 } else { 0 };
            len -= len / 2;
        }
        (len == 1 && self.get_last_item(start) == item).then_some(start)
    }
}

impl<'a> Frontier<'a> {
    /// Each class that has a candidate, with the entries of its members.
    fn iter_classes(self) -> impl Iterator<Item = (CandidateClass<'a>, Vec<usize>)> {
        let Self { previous, level, is_extendable, first_item_end } = self;
        let prefixes = (0..previous.len()).filter(|&prefix| level.get_children(prefix).len() > 1);
        let prefixes = prefixes
            .filter(move |&prefix| previous.get_items(prefix).first().is_none_or(|&item| item < first_item_end));
        prefixes.filter_map(move |prefix| {
            let entries = level.get_children(prefix).filter(|&entry| is_extendable[entry]).collect_vec();
            let class = CandidateClass {
                prefix: previous.get_items(prefix),
                prefix_support: previous.supports[prefix],
                members: entries.iter().map(|&entry| level.get_last_item(entry)).collect(),
                total_support: entries.iter().map(|&entry| u64::from(level.supports[entry])).sum(),
            };
            (entries.len() > 1).then_some((class, entries))
        })
    }

    /// Whether the next level is estimated to cost at most `budget`, in units of [`PairCounter::estimate_cost`].
    pub(super) fn is_within_budget(self, counter: &PairCounter, budget: f64) -> bool {
        let mut cost = 0.0;
        self.iter_classes().all(|(class, _)| {
            cost += counter.estimate_cost(&class) + CONJUNCTION_COST * counter.estimate_frequent_count(&class);
            cost <= budget
        })
    }

    /// Returns the frequent conjunctions of the next size whose subsets are all extendable. The run stops if there are
    /// more than `max_len`.
    pub(super) fn count_next_level(self, counter: &PairCounter, max_len: u64, context: &RunContext) -> Result<Level> {
        let (level, mut classes) = (self.level, self.iter_classes());
        let tasks = std::iter::from_fn(|| {
            let (mut task, mut cost) = (Vec::new(), 0.0);
            while cost < TASK_COST
                && let Some(class) = classes.next()
            {
                cost += counter.estimate_cost(&class.0);
                task.push(class);
            }
            (!task.is_empty()).then_some(task)
        });
        let count_task = |task: Vec<(CandidateClass, Vec<usize>)>| {
            let (mut part, mut buffer) = (Level::default(), Vec::new());
            for (class, entries) in task {
                for (pair, support) in counter.count_pairs(&class, &mut buffer, context)? {
                    self.push_union(pair.map(|index| entries[index as usize]), support, &mut part);
                }
            }
            Ok(part)
        };
        let mut next = Level { size: level.size + 1, ..Level::default() };
        context.par_map_ordered(tasks, count_task, |mut part| {
            next.items.append(&mut part.items);
            next.subsets.append(&mut part.subsets);
            next.supports.append(&mut part.supports);
            if next.len() as u64 > max_len.min(u32::MAX.into()) {
                Err(context.stop(StopReason::MaxResults))
            } else {
                Ok(())
            }
        })?;
        Ok(next.index_prefixes(level.len()))
    }

    /// As [`Self::count_next_level`], from the sorted `rows` that an engine has counted.
    pub(super) fn collect_next_level(self, rows: &FrequencyTable, max_len: u64, context: &RunContext) -> Result<Level> {
        if rows.len() as u64 > max_len.min(u32::MAX.into()) {
            return Err(context.stop(StopReason::MaxResults));
        }
        let (level, mut next) = (self.level, Level { size: self.level.size + 1, ..Level::default() });
        for (items, support) in rows.iter() {
            let second = [&items[..level.size - 1], &items[level.size..]].concat();
            let parents = [&items[..level.size], &second[..]].map(|items| level.find_entry(items));
            self.push_union(
                parents.map(|entry| entry.expect("a candidate joins two entries")),
                support as u32,
                &mut next,
            );
        }
        Ok(next.index_prefixes(level.len()))
    }

    /// Appends the union of two entries with a common prefix to `next`, unless one of its subsets is not extendable.
    #[inline]
    fn push_union(self, [first, second]: [usize; 2], support: u32, next: &mut Level) {
        let (level, added_item) = (self.level, self.level.get_last_item(second));
        for &prefix in &level.get_subsets(first)[..level.size - 1] {
            match level.find_child(prefix, added_item).filter(|&subset| self.is_extendable[subset]) {
                Some(subset) => next.subsets.push(subset as u32),
                None => return next.subsets.truncate(next.items.len()),
            }
        }
        next.subsets.extend([second as u32, first as u32]);
        next.items.extend_from_slice(level.get_items(first));
        next.items.push(added_item);
        next.supports.push(support);
    }
}
