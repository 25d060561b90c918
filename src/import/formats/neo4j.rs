//! Reads the CSV export of Neo4j's APOC library, which has nodes and relationships in one table.

use super::property_graph::{EdgeDeclaration, Properties, PropertyGraphReader};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::table::{Row, Table};

/// Any other column is a property of the node or the relationship in its row.
const HEADERS: [&str; 5] = ["_id", "_labels", "_start", "_end", "_type"];

/// Returns the column of each of `HEADERS`, if all are present.
pub(in crate::import) fn find_columns<'a>(names: impl Iterator<Item = &'a str>) -> Option<[usize; 5]> {
    let names: Vec<&str> = names.collect();
    let columns: Option<Vec<usize>> =
        HEADERS.iter().map(|header| names.iter().position(|name| name.eq_ignore_ascii_case(header))).collect();
    columns?.try_into().ok()
}

pub(in crate::import) fn read_export(table: Table, columns: [usize; 5], builder: &mut ImportBuilder) -> Result<()> {
    let [id, labels, start, end, edge_type] = columns;
    let (origin, names) = (table.origin, table.header().unwrap_or_default().to_vec());
    let list_properties = |row: &Row, (name, column): (&str, usize)| -> Properties {
        let others = (0..names.len())
            .filter(|other| !columns.contains(other) && !row.get(*other).is_empty())
            .map(|other| (names[other].clone(), row.get(other).to_owned()));
        std::iter::once((name.to_owned(), row.get(column).to_owned())).chain(others).collect()
    };
    builder.add_format_detail("a Neo4j export");
    let mut reader = PropertyGraphReader::default();
    table.for_each_row(builder, |builder, row| {
        if row.get(start).is_empty() {
            return reader.add_node(row.get(id), &list_properties(row, ("labels", labels)), builder);
        }
        let properties = &list_properties(row, ("label", edge_type));
        let endpoints = [row.get(start), row.get(end)];
        let edge = EdgeDeclaration {
            endpoints,
            directed: Some(true),
            has_id: true,
            intervals: &[],
            properties,
            line: row.line,
        };
        reader.add_edge(&edge, builder)
    })?;
    reader.finish(origin, builder)
}
