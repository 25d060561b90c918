//! Levels whose columns are node lists, built by scanning the items of each member (occurrence deliver).
//!
//! These levels order the items by global frequency, so the banned items are exactly those ranked before the last added
//! item, and need no columns.

use super::dense;
use super::frame::Frame;
use super::visitor::{Traversal, Visitor};
use super::worker::{Column, ColumnData, Level, Worker};
use crate::Result;
use crate::graph::NodeId;
use crate::miners::closed::items::ItemId;
use crate::miners::closed::sets::insert_bit;

pub(super) fn visit_child(
    worker: &mut Worker,
    column: Column,
    lists: &[NodeId],
    visitor: &mut dyn Visitor,
) -> Result<Option<Level>> {
    let config = worker.config;
    let mut members = lists[column.start..][..column.size as usize].to_vec();
    worker.analyzer.project(&config.abstraction, &mut members, config.min_size)?;
    if members.is_empty() { Ok(None) } else { visit_closure(worker, members, Some(column.item), visitor) }
}

/// Visits the closure of `members`, the support set of `worker.pattern` extended by `added_item`.
pub(super) fn visit_closure(
    worker: &mut Worker,
    members: Vec<NodeId>,
    added_item: Option<ItemId>,
    visitor: &mut dyn Visitor,
) -> Result<Option<Level>> {
    let config = worker.config;
    let support = members.len() as u32;
    worker.members = members;
    let rank = |column: &Column| config.ranks[column.item.index()];
    let is_banned =
        |column: &Column| added_item.is_some_and(|added_item| rank(column) < config.ranks[added_item.index()]);

    let (closure, mut columns): (Vec<_>, Vec<_>) =
        count_items(worker)?.into_iter().partition(|column| column.size == support);
    let is_new = |column: &Column| worker.pattern.binary_search(&column.item).is_err();
    if worker.traversal == Traversal::Closed && closure.iter().any(|column| is_banned(column) && is_new(column)) {
        return Ok(None);
    }
    worker.pattern = closure.iter().map(|column| column.item).collect();
    worker.pattern.sort_unstable();
    let edge_count = if config.lists_members { worker.analyzer.induce(&worker.members)?.edge_count() } else { 0 };
    if !worker.notify_visitor(support, edge_count, visitor)? || columns.iter().all(is_banned) {
        return Ok(None);
    }

    columns.sort_unstable_by_key(rank);
    let banned_count = columns.partition_point(is_banned);
    let width = worker.members.len().div_ceil(64);
    let occurrence_count: usize = columns.iter().map(|column| column.size as usize).sum();
    if width > 1 && columns.len() * width > occurrence_count {
        columns.drain(..banned_count);
        return Ok(Some(build_sparse_level(worker, columns)));
    }
    let mut words = vec![0; columns.len() * width];
    columns.iter_mut().enumerate().for_each(|(index, column)| column.start = index * width);
    for_each_occurrence(worker, &columns, |column, index, _| insert_bit(&mut words[column * width..], index));
    let frame = if config.reads_edges() {
        Frame::from_subgraph(worker.members.clone(), worker.analyzer.induce(&worker.members)?)
    } else {
        Frame::without_edges(worker.members.len())
    };
    dense::build_first_level(worker, frame, &columns, banned_count, &mut words)
}

/// Returns the items that at least `min_size` members have, with their counts.
fn count_items(worker: &mut Worker) -> Result<Vec<Column>> {
    let Worker { config, counts, members, analyzer, .. } = worker;
    let (mut seen, mut steps) = (Vec::new(), 0);
    for member in members {
        let row = config.items_by_node.row(member.index());
        steps += 4 + 3 * row.len();
        for &item in row {
            if counts[item.index()] == 0 {
                seen.push(item);
            }
            counts[item.index()] += 1;
        }
    }
    let columns =
        seen.into_iter().map(|item| Column { item, size: std::mem::take(&mut counts[item.index()]), start: 0 });
    let frequent = columns.filter(|column| column.size >= config.min_size).collect();
    analyzer.budget.spend(steps).map(|()| frequent)
}

fn build_sparse_level(worker: &mut Worker, mut columns: Vec<Column>) -> Level {
    let mut total = 0;
    for column in &mut columns {
        column.start = total;
        total += column.size as usize;
    }
    let mut lists = vec![NodeId::default(); total];
    let mut cursors: Vec<usize> = columns.iter().map(|column| column.start).collect();
    for_each_occurrence(worker, &columns, |column, _, member| {
        lists[cursors[column]] = member;
        cursors[column] += 1;
    });
    worker.build_level(columns, 0, ColumnData::Sparse(lists))
}

/// Calls `callback` with a column index, and the index and id of each member that has the column's item.
fn for_each_occurrence(worker: &mut Worker, columns: &[Column], mut callback: impl FnMut(usize, usize, NodeId)) {
    let Worker { config, counts: column_of, members, .. } = worker;
    columns.iter().zip(1..).for_each(|(column, ordinal)| column_of[column.item.index()] = ordinal);
    for (index, &member) in members.iter().enumerate() {
        for item in config.items_by_node.row(member.index()) {
            if let Some(column) = column_of[item.index()].checked_sub(1) {
                callback(column as usize, index, member);
            }
        }
    }
    columns.iter().for_each(|column| column_of[column.item.index()] = 0);
}
