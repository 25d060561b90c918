//! Sorts edges into their canonical order.

use rayon::prelude::*;

use super::properties::{EdgeProperties, RecordId};
use super::{Edge, Interner, NodeId};

#[inline]
fn pack_endpoints(edge: &Edge) -> u64 {
    u64::from(edge.source.0) << 32 | u64::from(edge.target.0)
}

/// Equivalent to the `Ord` of `Edge`, but compares both endpoints as one integer.
#[inline]
fn compare_edges(a: &Edge, b: &Edge) -> std::cmp::Ordering {
    pack_endpoints(a).cmp(&pack_endpoints(b)).then_with(|| a.cmp(b))
}

/// Edges that differ only in their endpoints are sorted as integers, which are a quarter of the size.
pub(super) fn sort_edges(edges: &mut [Edge]) {
    let Some(&first) = edges.first() else { return };
    if !edges.iter().all(|edge| Edge { source: first.source, target: first.target, ..*edge } == first) {
        return edges.par_sort_unstable_by(compare_edges);
    }
    let mut keys: Vec<u64> = edges.par_iter().map(pack_endpoints).collect();
    sort_keys(&mut keys, rayon::current_num_threads());
    edges.par_iter_mut().zip(keys).for_each(|(edge, key)| {
        (edge.source, edge.target) = (NodeId((key >> 32) as u32), NodeId(key as u32));
    });
}

/// Splits `keys` at medians into a part for each thread. The standard sort is branchless on integers, unlike rayon's.
fn sort_keys(keys: &mut [u64], thread_count: usize) {
    if thread_count < 2 || keys.len() < 1 << 16 {
        return keys.sort_unstable();
    }
    let (lower, _, upper) = keys.select_nth_unstable(keys.len() / 2);
    rayon::join(|| sort_keys(lower, thread_count / 2), || sort_keys(upper, thread_count / 2));
}

/// Sorts `edges` and, unless `keeps_duplicates`, merges equal ones. A merged edge keeps each distinct record.
pub(super) fn sort_edges_with_records(
    edges: &mut Vec<Edge>,
    edge_records: Vec<Option<RecordId>>,
    records: Interner,
    keeps_duplicates: bool,
) -> EdgeProperties {
    const NO_RECORD: u32 = u32::MAX;
    let (records, new_record_ids) = records.into_sorted();
    let record_ids =
        edge_records.into_iter().map(|record| record.map_or(NO_RECORD, |id| new_record_ids[id.0 as usize]));
    let mut rows: Vec<(Edge, u32)> = edges.drain(..).zip(record_ids.chain(std::iter::repeat(NO_RECORD))).collect();
    rows.par_sort_unstable_by(|a, b| compare_edges(&a.0, &b.0).then(a.1.cmp(&b.1)));
    let mut assignments = Vec::with_capacity(rows.len());
    for (edge, record) in rows {
        if keeps_duplicates || edges.last() != Some(&edge) {
            edges.push(edge);
        }
        let assignment = (edges.len() as u32 - 1, record);
        if record != NO_RECORD && assignments.last() != Some(&assignment) {
            assignments.push(assignment);
        }
    }
    EdgeProperties { records, assignments }
}
