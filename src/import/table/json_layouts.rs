//! Converts a JSON object that holds a whole table into its rows: the orientations of pandas, the envelope of an API
//! response, and adjacency maps.

use serde_json::{Map, Value, json};

use crate::import::headers;

type Object = Map<String, Value>;

fn is_scalar(value: &Value) -> bool {
    !value.is_array() && !value.is_object()
}

fn is_row_list(value: &Value) -> bool {
    value.as_array().is_some_and(|rows| !rows.is_empty() && !rows.iter().any(is_scalar))
}

/// Returns the rows in `root`, or `None` if it is one row itself.
pub(super) fn list_rows(root: &Object) -> Option<Vec<Value>> {
    if let (Some(Value::Array(names)), Some(Value::Array(rows))) = (root.get("columns"), root.get("data")) {
        let to_record = |row: &Value| {
            let names = names.iter().map(format_json_value);
            row.as_array().map_or_else(|| row.clone(), |cells| Value::Object(names.zip(cells.clone()).collect()))
        };
        return Some(rows.iter().map(to_record).collect());
    }
    if let [rows] = root.values().filter(|value| is_row_list(value)).collect::<Vec<_>>()[..]
        && root.values().filter(|value| value.is_array()).count() == 1
    {
        return rows.as_array().cloned();
    }
    if root.is_empty() || root.values().any(is_scalar) {
        return None;
    }
    let has_column_names =
        headers::has_endpoint_names(root.keys()) || root.keys().any(|key| headers::is_node_header(key));
    let is_keyed_by_index = |value: &Value| {
        value
            .as_object()
            .is_some_and(|cells| cells.iter().all(|(key, cell)| key.parse::<u64>().is_ok() && is_scalar(cell)))
    };
    let is_node = |name: &str| root.contains_key(name);
    let has_neighbors = |value: &Value| match value {
        Value::Object(cells) => cells.iter().any(|(key, cell)| is_node(key) || cell.is_object()),
        _ => value.as_array().into_iter().flatten().any(|it| is_node(&format_json_value(it))),
    };
    let mut lengths = root.values().map(|value| value.as_array().map(Vec::len));
    let first_length = lengths.next()?;
    let is_rectangular = lengths.all(|length| length == first_length);
    Some(if !has_column_names && (!is_rectangular || root.values().any(has_neighbors)) {
        list_adjacent_pairs(root)
    } else if has_column_names || first_length.is_some() || root.values().all(is_keyed_by_index) {
        transpose_columns(root)
    } else {
        root.iter().map(|(key, fields)| add_row_key(key, fields)).collect()
    })
}

/// Reads `{"a": ["b"]}`, `{"a": {"b": 2}}` or `{"a": {"b": {"weight": 2}}}`.
fn list_adjacent_pairs(root: &Object) -> Vec<Value> {
    let mut rows = Vec::new();
    for (source, neighbors) in root {
        let row_count = rows.len();
        rows.extend(
            neighbors.as_array().into_iter().flatten().map(|target| json!({"source": source, "target": target})),
        );
        for (target, properties) in neighbors.as_object().into_iter().flatten() {
            let name = if properties.is_object() { "properties" } else { "weight" };
            rows.push(json!({"source": source, "target": target, name: properties}));
        }
        if rows.len() == row_count {
            rows.push(json!({"source": source, "target": null}));
        }
    }
    rows
}

/// Reads columns that are arrays, or objects with one entry per row.
fn transpose_columns(root: &Object) -> Vec<Value> {
    let mut rows = Object::new();
    for (name, column) in root {
        let numbered =
            column.as_array().into_iter().flatten().enumerate().map(|(index, cell)| (index.to_string(), cell));
        let keyed = column.as_object().into_iter().flatten().map(|(key, cell)| (key.clone(), cell));
        for (key, cell) in numbered.chain(keyed) {
            rows.entry(key).or_insert(Value::Null)[name] = cell.clone();
        }
    }
    rows.iter().map(|(key, fields)| add_row_key(key, fields)).collect()
}

/// Makes `key` the first column, without a name, like the row index of a CSV file.
fn add_row_key(key: &str, fields: &Value) -> Value {
    json!({"": key, "properties": fields})
}

/// Returns a scalar as text. A float without a fraction is an integer, so that `2.0` and `2` are one key.
pub(super) fn format_json_value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace('\0', ""),
        Value::Number(number) if let Some(real) = number.as_f64().filter(|_| number.is_f64()) => real.to_string(),
        other => other.to_string(),
    }
}
