//! The stored form of edges. A *segment* holds the edges of one import, as a JSON array for each source.
//!
//! An element is `code`, `"code@time"` or `"code@time/end_time"`, where `code` is
//! `(target * label_count + label) * 2 + directed`. The view `lode_stored_edge` decodes the same form.

use rusqlite::Connection;

use super::batch::TableSpec;
use super::graph_rows::{GraphRows, build_corruption_error, get_text};
use super::metadata::GraphInfo;
use crate::Result;
use crate::graph::{Edge, Graph, LabelId, NodeId, TimeInterval};

const EDGE_LISTS: TableSpec =
    TableSpec::new("lode_edge_list", &["graph_id", "source_name", "position", "source", "edges"]);

/// A longer list is split, so that a row usually fits in a B-tree page.
const MAX_LIST_LENGTH: usize = 128;

/// A row of `lode_segment`. Its counts include those of the earlier segments.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Segment {
    /// The id of the graph that added it.
    pub id: i64,
    pub label_count: u32,
    /// The size of the dictionary of the appended nodes' attributes.
    pub attribute_count: u32,
    /// The greatest start time in this segment and the earlier ones.
    pub last_time: Option<i64>,
    pub has_records: bool,
}

/// Returns the segments of `graph`, oldest first. A remote graph has none until its excerpt is saved.
pub(super) fn list_segments(connection: &Connection, graph: &GraphInfo) -> Result<Vec<Segment>> {
    let mut statement = connection.prepare_cached(
        "SELECT id, label_count, attribute_count, last_time, has_records FROM lode_segment
         WHERE base_id = ? AND id <= ? ORDER BY id",
    )?;
    let segments = statement.query_map([graph.base_id, graph.id], |row| {
        let (id, label_count, attribute_count, last_time, has_records) = row.try_into()?;
        Ok(Segment { id, label_count, attribute_count, last_time, has_records })
    })?;
    Ok(segments.collect::<Result<_, _>>()?)
}

/// Iterates over the stored lists of `edges`, each with the position of its first edge among those of its source.
pub(super) fn iter_lists(edges: &[Edge]) -> impl Iterator<Item = (usize, &[Edge])> + Send {
    (edges.chunk_by(|left, right| left.source == right.source))
        .flat_map(|edges| (0..).step_by(MAX_LIST_LENGTH).zip(edges.chunks(MAX_LIST_LENGTH)))
}

impl Segment {
    /// Inserts the edges of `graph`. `map_edge` converts the ids of an edge to the stored ones.
    pub(super) fn save_edges(
        &self,
        rows: &GraphRows,
        graph: &Graph,
        map_edge: impl Fn(Edge) -> Edge + Sync,
    ) -> Result<()> {
        rows.with_graph_id(self.id).insert_rows(EDGE_LISTS, iter_lists(&graph.edges), |row, (position, edges)| {
            row.push_text(graph.node_name(edges[0].source)).push_count(position);
            row.push_integer(map_edge(edges[0]).source.0).push_text_with(|text| {
                let mut separator = '[';
                for &edge in edges {
                    text.push(std::mem::replace(&mut separator, ','));
                    self.encode_edge(map_edge(edge), text);
                }
                text.push(']');
            });
        })
    }

    #[inline]
    fn encode_edge(&self, edge: Edge, text: &mut String) {
        let code = (u64::from(edge.target.0) * u64::from(self.label_count) + u64::from(edge.label.0)) * 2
            + u64::from(edge.directed);
        let mut buffer = itoa::Buffer::new();
        let Some((start, end)) = edge.interval.to_bounds() else { return text.push_str(buffer.format(code)) };
        text.push('"');
        text.push_str(buffer.format(code));
        text.push('@');
        text.push_str(buffer.format(start));
        if end != start {
            text.push('/');
            text.push_str(buffer.format(end));
        }
        text.push('"');
    }

    /// Appends the edges with their stored ids, in the order of their names. Node ids must be less than `node_count`.
    pub(super) fn load_edges(&self, rows: &GraphRows, node_count: usize, edges: &mut Vec<Edge>) -> Result<()> {
        let sql = "SELECT source, edges FROM lode_edge_list WHERE graph_id = ? ORDER BY source_name, position";
        rows.with_graph_id(self.id).for_each_row(sql, |row| {
            let list = row.get_ref(1)?.as_bytes().map_err(|_| build_corruption_error())?;
            self.decode_list(NodeId(row.get(0)?), list, node_count, edges).ok_or_else(build_corruption_error)?;
            rows.check_limits(edges.len())
        })
    }

    /// As [`Self::load_edges`], for one source.
    pub(super) fn load_source_edges(&self, connection: &Connection, name: &str, edges: &mut Vec<Edge>) -> Result<()> {
        let mut statement = connection.prepare_cached(
            "SELECT source, edges FROM lode_edge_list WHERE graph_id = ? AND source_name = ? ORDER BY position",
        )?;
        let mut rows = statement.query((self.id, name))?;
        while let Some(row) = rows.next()? {
            let (source, list) = (NodeId(row.get(0)?), get_text(row, 1)?.as_bytes());
            self.decode_list(source, list, u32::MAX as usize, edges).ok_or_else(build_corruption_error)?;
        }
        Ok(())
    }

    /// Returns `None` if `list` is malformed.
    #[inline]
    fn decode_list(&self, source: NodeId, list: &[u8], node_count: usize, edges: &mut Vec<Edge>) -> Option<()> {
        let (mut rest, label_count) = (list.strip_prefix(b"[")?, u64::from(self.label_count));
        loop {
            let is_timed = skip_byte(&mut rest, b'"');
            let (code, mut interval) = (parse_digits(&mut rest)?, TimeInterval::ALWAYS);
            if is_timed {
                let start = skip_byte(&mut rest, b'@').then(|| parse_time(&mut rest))??;
                let end = if skip_byte(&mut rest, b'/') { parse_time(&mut rest)? } else { start };
                interval = TimeInterval::new(start, end).filter(|_| skip_byte(&mut rest, b'"'))?;
            }
            // A division takes as long as parsing the code.
            let target = if label_count == 1 { code / 2 } else { (code / 2).checked_div(label_count)? };
            if target.max(source.0.into()) >= node_count as u64 {
                return None;
            }
            let label = LabelId((code / 2 - target * label_count) as u32);
            edges.push(Edge { source, target: NodeId(target as u32), label, directed: code % 2 == 1, interval });
            if !skip_byte(&mut rest, b',') {
                return (rest == b"]").then_some(());
            }
        }
    }
}

/// Removes `byte` from the start of `rest`, and returns whether it was there.
#[inline]
fn skip_byte(rest: &mut &[u8], byte: u8) -> bool {
    rest.strip_prefix(&[byte]).map(|tail| *rest = tail).is_some()
}

/// Parses the 1 to 19 digits at the start of `rest`.
#[inline]
fn parse_digits(rest: &mut &[u8]) -> Option<u64> {
    let (mut number, length) = (0_u64, rest.len());
    while let [digit @ b'0'..=b'9', tail @ ..] = *rest {
        (number, *rest) = (number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), tail);
    }
    (1..=19).contains(&(length - rest.len())).then_some(number)
}

#[inline]
fn parse_time(rest: &mut &[u8]) -> Option<i64> {
    match skip_byte(rest, b'-') {
        true => 0_i64.checked_sub_unsigned(parse_digits(rest)?),
        false => parse_digits(rest)?.try_into().ok(),
    }
}
