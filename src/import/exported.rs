//! The conventions with which exported tables hold what a plain table cannot, so that an import restores the graph.

use super::role::Role;
use super::{dates, headers};
use crate::graph::properties::WEIGHT_PROPERTY;

/// The first columns of an exported edge table.
pub(crate) const EDGE_COLUMNS: [&str; 4] = ["source", "target", "type", "label"];

/// The first columns of an exported node table. Gephi displays `label`, so that column repeats the name.
pub(crate) const NODE_COLUMNS: [&str; 3] = ["id", "label", "labels"];

/// The column of a node's plain items.
pub(crate) const ITEMS_COLUMN: &str = "attributes";

/// Marks a property or attribute whose name would otherwise give its column a role.
const PROPERTY_PREFIX: &str = "property:";

/// Whether `names` starts with `columns`.
pub(super) fn has_columns(names: &[String], columns: &[&str]) -> bool {
    names.get(..columns.len()).is_some_and(|prefix| prefix == columns)
}

/// Returns the column name for an edge property. `sample` is one of its values.
pub(crate) fn format_edge_property(name: &str, sample: &str, has_weights: bool) -> String {
    let has_role = match headers::infer_role(name) {
        Some((Role::Weight, _)) => {
            name != WEIGHT_PROPERTY && (!has_weights || headers::normalize_name(name) == WEIGHT_PROPERTY)
        }
        Some(_) => true,
        None => headers::infer_interval_role(&headers::split_words(name)).is_some() || name == "graph",
    };
    let is_time = dates::is_date(sample) || headers::is_time_header(name);
    add_prefix(name, has_role || is_time || headers::is_row_index_header(name))
}

/// Returns the column name for an attribute field, which is empty for plain items.
pub(crate) fn format_node_field(field: &str) -> String {
    let is_reserved = headers::contains_word("label labels role attribute attributes", &headers::normalize_name(field));
    match field {
        "" => ITEMS_COLUMN.to_owned(),
        _ => add_prefix(field, is_reserved || headers::is_node_header(field) || headers::is_unnamed_header(field)),
    }
}

fn add_prefix(name: &str, is_reserved: bool) -> String {
    if is_reserved || name.contains(':') { format!("{PROPERTY_PREFIX}{name}") } else { name.to_owned() }
}

/// Returns the name of the property in a column that [`format_edge_property`] or [`format_node_field`] has marked.
pub(super) fn strip_property_prefix(header: &str) -> Option<&str> {
    header.strip_prefix(PROPERTY_PREFIX)
}

/// The inverse of [`format_node_field`].
pub(super) fn parse_node_field(header: &str) -> &str {
    strip_property_prefix(header).unwrap_or(if header == ITEMS_COLUMN { "" } else { header })
}

/// Joins `values` with `|`. Within a value, `|` is written as `\|`, and backslashes before a `|` are doubled.
pub(crate) fn join_values<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    let mut cell = String::new();
    let double_backslashes = |cell: &mut String| *cell += &"\\".repeat(cell.len() - cell.trim_end_matches('\\').len());
    for (index, value) in values.into_iter().enumerate() {
        for (part_index, part) in value.split('|').enumerate() {
            if (index, part_index) != (0, 0) {
                double_backslashes(&mut cell);
                cell += if part_index == 0 { "|" } else { "\\|" };
            }
            cell += part;
        }
    }
    cell
}

/// The inverse of [`join_values`].
pub(super) fn split_values(cell: &str) -> Vec<String> {
    let (mut values, mut value) = (Vec::new(), String::new());
    for part in cell.split_inclusive('|') {
        let Some(text) = part.strip_suffix('|') else {
            value += part;
            break;
        };
        let backslash_count = text.len() - text.trim_end_matches('\\').len();
        value += &text[..text.len() - backslash_count.div_ceil(2)];
        if backslash_count % 2 == 1 { value.push('|') } else { values.push(std::mem::take(&mut value)) }
    }
    values.push(value);
    values.retain(|value| !value.is_empty());
    values
}
