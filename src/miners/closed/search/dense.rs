//! Levels whose columns are bitsets, built by intersecting the columns of the parent level.
//!
//! The abstraction is already applied to a child's column. This is exact, since p(e ∩ ext(x)) = p(e ∩ p(ext(x))), and
//! an item whose column falls below `min_size` is pruned from the whole subtree.

use std::sync::Arc;

use multiversion::multiversion;

use super::frame::Frame;
use super::visitor::{Traversal, Visitor};
use super::worker::{Column, ColumnData, Level, Staging, Worker};
use crate::Result;
use crate::miners::closed::sets::{insert_bit, insert_sorted, iter_ones, iter_word_ones};

/// A level gets a restricted frame if that has a single word or `MIN_WIDTH_REDUCTION` times fewer words, and if it has
/// enough children to amortise the renumbering.
const MIN_WIDTH_REDUCTION: usize = 4;
const MIN_CHILDREN_TO_RESTRICT: usize = 5;

/// The columns of a new level, in the frame of that level.
#[derive(Default)]
struct LevelBuilder {
    banned: Vec<Column>,
    children: Vec<Column>,
    words: Vec<u64>,
}

/// Builds the first dense level below a sparse one. The abstraction is not yet applied to `columns`.
#[multiversion(targets("x86_64+avx2+popcnt+bmi1+bmi2", "x86_64+popcnt"))]
pub(super) fn build_first_level(
    worker: &mut Worker,
    frame: Frame,
    columns: &[Column],
    banned_count: usize,
    words: &mut [u64],
) -> Result<Option<Level>> {
    let mut builder = LevelBuilder::default();
    for (index, column) in columns.iter().enumerate() {
        let set = &mut words[column.start..][..frame.width];
        let is_banned = index < banned_count;
        let size = if is_banned {
            peel(worker, &frame, set, column.size)?.0
        } else {
            project(worker, &frame, set, column.size)?
        };
        if size >= worker.config.min_size {
            let target_columns = if is_banned { &mut builder.banned } else { &mut builder.children };
            target_columns.push(Column { size, start: builder.words.len(), ..*column });
            builder.words.extend_from_slice(set);
        }
    }
    Ok((!builder.children.is_empty()).then(|| builder.finish(worker, Arc::new(frame))))
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt+bmi1+bmi2",
    "x86_64+avx2+popcnt+bmi1+bmi2",
    "x86_64+popcnt"
))]
pub(super) fn visit_child(
    worker: &mut Worker,
    columns: &[Column],
    child: usize,
    frame: &Arc<Frame>,
    words: &[u64],
    visitor: &mut dyn Visitor,
) -> Result<Option<Level>> {
    if frame.width == 1 {
        visit_column::<true>(worker, columns, child, frame, words, visitor)
    } else {
        visit_column::<false>(worker, columns, child, frame, words, visitor)
    }
}

#[inline(always)]
fn visit_column<const SINGLE_WORD: bool>(
    worker: &mut Worker,
    columns: &[Column],
    child: usize,
    frame: &Arc<Frame>,
    words: &[u64],
    visitor: &mut dyn Visitor,
) -> Result<Option<Level>> {
    let width = if SINGLE_WORD { 1 } else { frame.width };
    let (earlier, column, later) = (&columns[..child], columns[child], &columns[child + 1..]);
    let set = &words[column.start..][..width];
    worker.analyzer.budget.spend(32 + columns.len() * (2 + width / 2))?;

    insert_sorted(&mut worker.pattern, column.item);
    for other in earlier {
        if other.size >= column.size && is_subset(set, &words[other.start..][..width]) {
            match worker.traversal {
                Traversal::Closed => return Ok(None),
                Traversal::Generators => insert_sorted(&mut worker.pattern, other.item),
            }
        }
    }
    stage_intersections(worker, set, later, words);
    for (other, _) in worker.staging.columns.extract_if(.., |(other, _)| other.size == column.size) {
        insert_sorted(&mut worker.pattern, other.item);
    }
    let edge_count =
        if worker.config.lists_members { frame.list_members::<SINGLE_WORD>(set, &mut worker.members) } else { 0 };
    if !worker.notify_visitor(column.size, edge_count, visitor)? || worker.staging.columns.is_empty() {
        return Ok(None);
    }

    let restricted_width = (column.size as usize).div_ceil(64);
    let should_restrict = !SINGLE_WORD
        && (restricted_width == 1 || restricted_width * MIN_WIDTH_REDUCTION <= width)
        && worker.staging.columns.len() >= MIN_CHILDREN_TO_RESTRICT;
    let restricted_frame = if should_restrict {
        Some(Arc::new(frame.restrict(set, column.size, &mut worker.staging.new_indexes)))
    } else {
        None
    };
    let child_frame = restricted_frame.as_ref().unwrap_or(frame);
    let child_width = if SINGLE_WORD { 1 } else { child_frame.width };

    let mut builder = LevelBuilder::default();
    builder.words.reserve(child_width * (worker.staging.columns.len() + earlier.len()));
    for index in 0..worker.staging.columns.len() {
        let (staged, parent_size) = worker.staging.columns[index];
        let start = builder.append_column(&worker.staging, staged, width, child_width);
        let size = project(worker, child_frame, &mut builder.words[start..], staged.size)?;
        if size < worker.config.min_size {
            builder.words.truncate(start);
        } else if worker.traversal == Traversal::Generators && size == parent_size {
            // The added item does not shrink this column, so no minimal generator contains both items.
            builder.banned.push(Column { size, start, ..staged });
        } else {
            builder.children.push(Column { size, start, ..staged });
        }
    }
    if builder.children.is_empty() {
        return Ok(None);
    }
    stage_intersections(worker, set, earlier, words);
    builder.banned.reserve(worker.staging.columns.len() + builder.children.len());
    for &(staged, _) in worker.staging.columns.iter().filter(|(staged, _)| staged.size < column.size) {
        let start = builder.append_column(&worker.staging, staged, width, child_width);
        builder.banned.push(Column { start, ..staged });
    }
    Ok(Some(builder.finish(worker, child_frame.clone())))
}

#[inline(always)]
fn is_subset(subset: &[u64], superset: &[u64]) -> bool {
    subset.iter().zip(superset).all(|(subset, superset)| subset & !superset == 0)
}

/// Stages the intersections of `set` with `columns` that have at least `min_size` nodes.
#[inline(always)]
fn stage_intersections(worker: &mut Worker, set: &[u64], columns: &[Column], words: &[u64]) {
    let (staging, width, min_size) = (&mut worker.staging, set.len(), worker.config.min_size);
    staging.columns.clear();
    if staging.words.len() < columns.len() * width {
        staging.words.resize(columns.len() * width, 0);
    }
    let mut start = 0;
    for column in columns {
        let (common, other) = (&mut staging.words[start..][..width], &words[column.start..][..width]);
        let mut size = 0;
        for index in 0..width {
            common[index] = set[index] & other[index];
            size += u64::from(common[index].count_ones());
        }
        if size as u32 >= min_size {
            staging.columns.push((Column { item: column.item, size: size as u32, start }, column.size));
            start += width;
        }
    }
}

/// Applies the minimum degree of the abstraction. Returns the new size and whether the projection is complete.
#[inline(always)]
fn peel(worker: &mut Worker, frame: &Frame, set: &mut [u64], size: u32) -> Result<(u32, bool)> {
    let (min_degree, min_size) = (worker.config.min_degree, worker.config.min_size);
    if min_degree == 0 {
        return Ok((size, worker.config.is_core));
    }
    worker.analyzer.budget.spend(size as usize * 3 * set.len().min(8))?;
    let (size, is_final) = if set.len() == 1 {
        frame.peel::<true>(set, size, min_degree, min_size)
    } else {
        frame.peel::<false>(set, size, min_degree, min_size)
    };
    Ok((size, size < min_size || (is_final && worker.config.is_core)))
}

/// Applies the abstraction to `set` and returns the new size.
#[inline(always)]
fn project(worker: &mut Worker, frame: &Frame, set: &mut [u64], size: u32) -> Result<u32> {
    match peel(worker, frame, set, size)? {
        (size, true) => Ok(size),
        _ => project_as_list(worker, frame, set),
    }
}

fn project_as_list(worker: &mut Worker, frame: &Frame, set: &mut [u64]) -> Result<u32> {
    let nodes = &mut worker.staging.nodes;
    nodes.clear();
    nodes.extend(iter_ones(set).map(|index| frame.nodes[index]));
    worker.analyzer.project(&worker.config.abstraction, nodes, worker.config.min_size)?;
    frame.retain_nodes(set, nodes);
    Ok(nodes.len() as u32)
}

impl LevelBuilder {
    /// Appends the words of a staged column, renumbered if `child_width` is less than `width`. Returns their offset.
    #[inline(always)]
    fn append_column(&mut self, staging: &Staging, column: Column, width: usize, child_width: usize) -> usize {
        let (start, staged) = (self.words.len(), &staging.words[column.start..][..width]);
        if let &[word] = staged {
            self.words.push(word);
        } else if child_width == width {
            self.words.extend_from_slice(staged);
        } else {
            self.words.resize(start + child_width, 0);
            let target = &mut self.words[start..];
            for (index, &word) in staged.iter().enumerate() {
                iter_word_ones(word).for_each(|bit| insert_bit(target, staging.new_indexes[64 * index + bit] as usize));
            }
        }
        start
    }

    fn finish(mut self, worker: &Worker, frame: Arc<Frame>) -> Level {
        let banned_count = self.banned.len();
        self.children.sort_unstable_by_key(|column| u64::from(column.size) << 32 | u64::from(column.item.0));
        self.banned.append(&mut self.children);
        worker.build_level(self.banned, banned_count, ColumnData::Dense(frame, self.words))
    }
}
