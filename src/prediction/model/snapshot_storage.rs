//! Stores the snapshot of a mined graph in `lode_model_snapshot`, so that one question need not read and sort its edges.
//!
//! A row has consecutive nodes from `first_node` on. `occurrences` is little-endian 32-bit words: for each node their
//! number, and for each [`Occurrence`] its relation, its neighbour and, in a forecast, the rank of its time.

use super::snapshot::{Domain, Occurrence, Snapshot};
use crate::Result;
use crate::search::RunContext;
use crate::store::{ResultWriter, RowBatch, Store, TableSpec};

const SNAPSHOTS: TableSpec = TableSpec::new("lode_model_snapshot", &["run_id", "first_node", "occurrences"]);

/// A row ends with the node that reaches this size.
const MIN_ROW_BYTES: usize = 1 << 17;

fn count_occurrence_words(domain: Domain) -> usize {
    2 + usize::from(domain.is_timed)
}

pub(super) fn write_snapshot(snapshot: &Snapshot, result_writer: &mut ResultWriter) -> Result<()> {
    let (node_count, word_count) = (snapshot.domain.node_count as u32, count_occurrence_words(snapshot.domain));
    let (mut batch, mut node) = (RowBatch::new(SNAPSHOTS), 0);
    while node < node_count {
        result_writer.check_cancelled()?;
        batch.push_integer(result_writer.run_id()).push_integer(node);
        let mut bytes = Vec::new();
        while node < node_count && bytes.len() < MIN_ROW_BYTES {
            bytes.extend((snapshot.iter_occurrences(node).count() as u32).to_le_bytes());
            snapshot.iter_occurrences(node).for_each(|(relation, neighbour, rank)| {
                bytes.extend_from_slice([relation, neighbour, rank].map(u32::to_le_bytes)[..word_count].as_flattened());
            });
            node += 1;
        }
        batch.push_blob(bytes);
    }
    result_writer.write_rows(batch)
}

/// Returns `None` if the rows are malformed, or do not fit `domain` and `event_count`.
pub(super) fn read_snapshot(
    store: &Store,
    run_id: i64,
    domain: Domain,
    event_count: usize,
    context: &RunContext,
) -> Result<Option<Snapshot>> {
    let sql = "SELECT occurrences FROM lode_model_snapshot WHERE run_id = ? ORDER BY first_node";
    let mut statement = store.connection().prepare(sql)?;
    let (mut rows, mut snapshot) = (statement.query([run_id])?, Snapshot::without_nodes(domain, event_count));
    while let Some(row) = rows.next()? {
        context.check_cancelled()?;
        if row.get_ref(0)?.as_blob().ok().and_then(|bytes| decode_nodes(bytes, &mut snapshot)).is_none() {
            return Ok(None);
        }
    }
    Ok((snapshot.rows.row_count() == domain.node_count).then(|| {
        snapshot.compute_affinities();
        snapshot
    }))
}

/// Appends the nodes in `bytes` to `snapshot`. Returns `None` if one is malformed.
fn decode_nodes(bytes: &[u8], snapshot: &mut Snapshot) -> Option<()> {
    let (domain, event_count) = (snapshot.domain, snapshot.event_count);
    let (mut words, word_count) = (bytes.as_chunks::<4>().0, count_occurrence_words(domain));
    let mut occurrences = Vec::<Occurrence>::new();
    while let Some((&count, rest)) = words.split_first() {
        let node_words;
        (node_words, words) = rest.split_at_checked((u32::from_le_bytes(count) as usize).checked_mul(word_count)?)?;
        occurrences.clear();
        occurrences.extend(node_words.chunks_exact(word_count).map(|words| {
            let rank = words.get(2).map_or(0, |&word| u32::from_le_bytes(word));
            (u32::from_le_bytes(words[0]), u32::from_le_bytes(words[1]), rank)
        }));
        let is_in_range = |&(relation, neighbour, rank): &Occurrence| {
            (relation as usize) < domain.relation_count()
                && (neighbour as usize) < domain.node_count
                && rank as usize <= event_count
        };
        (occurrences.iter().all(is_in_range) && occurrences.is_sorted()).then(|| snapshot.push_node(&occurrences))?;
    }
    Some(())
}
