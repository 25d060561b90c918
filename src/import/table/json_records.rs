//! Parses JSON and JSON Lines, and reads a sequence of objects or arrays as a table.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;

use super::json_layouts::{self, format_json_value};
use super::records::RecordTable;
use crate::Result;
use crate::import::error::ParseError;
use crate::import::headers;
use crate::import::input::Input;
use crate::import::role::Role;

/// Returns each top-level value with its line number.
pub(in crate::import) fn parse_json_values(input: &Input) -> Result<Vec<(u64, Value)>> {
    let text = replace_unsupported_numbers(&input.text);
    let mut stream = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let (mut values, mut line, mut counted_offset) = (Vec::new(), 1, 0);
    loop {
        input.task.check_cancelled()?;
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += text[std::mem::replace(&mut counted_offset, start)..start].matches('\n').count() as u64;
        match stream.next() {
            Some(value) => {
                values.push((line, value.map_err(|error| input.origin.create_error_at(error.line() as u64, error))?))
            }
            None => return Ok(values),
        }
    }
}

/// Replaces `NaN` and `Infinity`, which Python writes although they are not JSON, with `null`. Quotes each integer that
/// may exceed 64 bits, because `serde_json` would round it.
fn replace_unsupported_numbers(text: &str) -> Cow<'_, str> {
    const MAX_INTEGER_DIGITS: usize = 18;
    let (bytes, mut output, mut copied_length, mut offset) = (text.as_bytes(), String::new(), 0, 0);
    let is_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    while let Some(&byte) = bytes.get(offset) {
        let start = offset;
        offset += bytes[start..].iter().take_while(is_literal).count().max(1);
        if byte == b'"' {
            while let Some(&byte) = bytes.get(offset).filter(|&&byte| byte != b'"') {
                offset += if byte == b'\\' { 2 } else { 1 };
            }
            offset += 1;
            continue;
        }
        let literal = &bytes[start..offset];
        let replacement = match literal.strip_prefix(b"-").unwrap_or(literal) {
            b"NaN" | b"Infinity" => "null".to_owned(),
            digits if digits.len() > MAX_INTEGER_DIGITS && digits.iter().all(u8::is_ascii_digit) => {
                format!("\"{}\"", &text[start..offset])
            }
            _ => continue,
        };
        output.extend([&text[std::mem::replace(&mut copied_length, offset)..start], &replacement]);
    }
    if copied_length == 0 { text.into() } else { (output + &text[copied_length..]).into() }
}

/// Appends the scalars in `value` to `fields`. Nested names are joined by dots, and the elements of an array by `;`.
pub(in crate::import) fn flatten_json_value(name: &str, value: &Value, fields: &mut Vec<(String, String)>) {
    /// These objects only wrap the properties of a node or an edge.
    const WRAPPERS: [&str; 5] = ["", "data", "attributes", "properties", "metadata"];
    match value {
        Value::Object(object) => {
            for (key, value) in object {
                let name = if WRAPPERS.contains(&name) { key.clone() } else { format!("{name}.{key}") };
                flatten_json_value(&name, value, fields);
            }
        }
        Value::Array(items) => {
            fields.push((name.to_owned(), items.iter().map(format_json_value).collect::<Vec<_>>().join(";")));
        }
        scalar => fields.push((name.to_owned(), format_json_value(scalar))),
    }
}

/// Returns the array in `record` whose key names an endpoint, as in `{"from": "a", "to": ["b", "c"]}`.
fn find_endpoint_list(record: &Value) -> Option<(&String, &Vec<Value>)> {
    let is_endpoint = |key: &str| headers::infer_role(key).is_some_and(|(role, _)| Role::ENDPOINTS.contains(&role));
    let mut lists = record.as_object()?.iter().filter_map(|(key, value)| Some((key, value.as_array()?)));
    let is_unique = |key: &String| {
        let mut others = record.as_object().into_iter().flatten().filter(|(other, _)| *other != key);
        !others.any(|(other, _)| headers::infer_role(other).map(|it| it.0) == headers::infer_role(key).map(|it| it.0))
    };
    lists.find(|(key, items)| !items.is_empty() && is_endpoint(key) && is_unique(key))
}

/// Converts JSON Lines, or the rows in one top-level value, to a table.
pub(in crate::import) fn collect_json_records(input: &Input, mut values: Vec<(u64, Value)>) -> Result<RecordTable> {
    if let [(line, root)] = &mut values[..] {
        let rows = match root {
            Value::Array(items) if items.iter().all(|it| it.is_array() || it.is_object()) => {
                Some(std::mem::take(items))
            }
            Value::Object(object) => json_layouts::list_rows(object),
            _ => None,
        };
        if let Some(rows) = rows {
            values = std::iter::repeat(*line).zip(rows).collect();
        }
    }
    let (mut table, mut fields) = (RecordTable::default(), Vec::new());
    // Arrays of scalars are read like the lines of a CSV file. Pairs have no header unless it is a known one.
    let is_line = |value: &Value| value.as_array().is_some_and(|items| !items.iter().any(Value::is_object));
    let is_pair = |value: &Value| value.as_array().is_some_and(|items| items.len() == 2);
    let first_row = values.first().and_then(|(_, row)| row.as_array()).into_iter().flatten().map(format_json_value);
    table.is_positional = values.iter().all(|(_, value)| is_line(value))
        && (headers::has_endpoint_names(first_row) || !values.iter().all(|(_, value)| is_pair(value)));
    for (line, value) in values {
        fields.clear();
        match &value {
            Value::Object(_) => flatten_json_value("", &value, &mut fields),
            Value::Array(items) => {
                for (number, item) in (1..).zip(items) {
                    let name = if item.is_object() { String::new() } else { format!("column {number}") };
                    flatten_json_value(&name, item, &mut fields);
                }
            }
            scalar => {
                return Err(input
                    .origin
                    .create_error_at(line, ParseError::unexpected("an object or an array", &scalar.to_string())));
            }
        }
        let Some((key, items)) = find_endpoint_list(&value) else {
            table.add_record(line, &fields);
            continue;
        };
        let index = fields.iter().positions(|(name, _)| name == key).next_back().expect("an array is one field");
        for item in items {
            fields[index].1 = format_json_value(item);
            table.add_record(line, &fields);
        }
    }
    Ok(table)
}
