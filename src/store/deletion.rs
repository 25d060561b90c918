//! Deleting the rows of a graph, except those that another version shares, and deleting large ranges of rows.

use std::ops::RangeInclusive;

use rusqlite::Connection;

use super::edge_lists::list_segments;
use super::metadata::GraphInfo;
use crate::Result;

/// Smaller ranges are deleted row by row.
const MIN_TRUNCATED_ROW_COUNT: u64 = 10_000;

/// Saving and restoring a row takes about as long as deleting this many.
const DELETIONS_PER_RESTORED_ROW: u64 = 2;

/// The tables of labels and nodes, which an appended version may also have rows of its own in.
const NODE_TABLES: [&str; 6] =
    ["lode_label", "lode_node", "lode_secondary_label", "lode_attribute", "lode_node_attribute", "lode_similarity"];

const SEGMENT_TABLES: [&str; 2] = ["lode_edge_list", "lode_edge_record"];

/// Deletes the rows of `table` whose `column`, the first of its primary key, is in `range`.
///
/// SQLite deletes a range row by row, but a whole table page by page if no foreign key involves it. So if most rows
/// are deleted, the others are saved and restored. `row_count` is an estimate of the number of rows in the range.
pub(super) fn delete_range(
    connection: &Connection,
    (table, column): (&str, &str),
    range: RangeInclusive<i64>,
    row_count: u64,
) -> Result<()> {
    let (first, last) = range.into_inner();
    let in_range = format!("FROM main.{table} WHERE {column} BETWEEN {first} AND {last}");
    let select_others = |columns| {
        let select = format!("SELECT {columns} FROM main.{table} WHERE {column}");
        format!("{select} < {first} UNION ALL {select} > {last}")
    };
    let has_rows =
        |select: &str, count: u64| connection.prepare(&format!("{select} LIMIT 1 OFFSET {count}"))?.exists([]);
    let truncates = row_count > MIN_TRUNCATED_ROW_COUNT
        && has_rows(&format!("SELECT 1 {in_range}"), MIN_TRUNCATED_ROW_COUNT)?
        && !has_rows(&select_others("1"), row_count / DELETIONS_PER_RESTORED_ROW)?;
    Ok(connection.execute_batch(&match truncates {
        true => format!(
            "CREATE TEMP TABLE lode_kept_row AS {}; DELETE FROM main.{table};
             INSERT INTO main.{table} SELECT * FROM lode_kept_row ORDER BY rowid; DROP TABLE temp.lode_kept_row",
            select_others("*")
        ),
        false => format!("DELETE {in_range}"),
    })?)
}

/// Deletes `graph`, which must have no runs. Call it in a transaction with cascading deletes.
pub(super) fn delete_graph(connection: &Connection, graph: &GraphInfo) -> Result<()> {
    let delete_rows = |table: &str, graph_id: i64| {
        let sql = format!("SELECT count(*) FROM {table} WHERE graph_id = ?");
        let row_count = connection.query_one(&sql, [graph_id], |row| row.get(0))?;
        delete_range(connection, (table, "graph_id"), graph_id..=graph_id, row_count)
    };
    let delete_node_rows = |graph_id| NODE_TABLES.into_iter().try_for_each(|table| delete_rows(table, graph_id));
    connection.execute("DELETE FROM lode_graph WHERE id = ?", [graph.id])?;
    if !graph.is_base() {
        delete_node_rows(graph.id)?;
    }
    let sql = "SELECT coalesce(max(id), 0), coalesce(max(nodes), 0) FROM lode_graph WHERE base_id = ?";
    let (newest_id, node_count): (i64, i64) = connection.query_one(sql, [graph.base_id], |row| row.try_into())?;
    let (kept, unused): (Vec<_>, Vec<_>) = list_segments(connection, &GraphInfo { id: i64::MAX, ..graph.clone() })?
        .into_iter()
        .partition(|it| it.id <= newest_id);
    for segment in unused {
        SEGMENT_TABLES.into_iter().try_for_each(|table| delete_rows(table, segment.id))?;
        connection.execute("DELETE FROM lode_segment WHERE id = ?", [segment.id])?;
    }
    let Some(newest) = kept.last() else {
        return [graph.base_id, -graph.base_id].into_iter().try_for_each(delete_node_rows);
    };
    for (table, column, count) in [
        ("lode_label", "id", newest.label_count.into()),
        ("lode_node", "id", node_count),
        ("lode_attribute", "id", newest.attribute_count.into()),
        ("lode_node_attribute", "node", node_count),
    ] {
        connection
            .execute(&format!("DELETE FROM {table} WHERE graph_id = ? AND {column} >= ?"), [-graph.base_id, count])?;
    }
    Ok(())
}
