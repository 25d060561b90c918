//! The properties of edges, such as weights. No miner reads them directly; they serve filters, SQL and export.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::{Adjacency, Names};

/// The name of the property that `lode_edges.weight` shows.
pub const WEIGHT_PROPERTY: &str = "weight";

/// Identifies a set of properties within a [`super::GraphBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(pub(super) u32);

/// A record is the set of properties of one input row, as a JSON object with sorted keys. An edge has several records
/// if it occurred several times with different properties.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EdgeProperties {
    /// The distinct records, sorted.
    pub(crate) records: Names,
    /// Sorted pairs of an edge index and an index into `records`.
    pub(crate) assignments: Vec<(u32, u32)>,
}

impl EdgeProperties {
    pub fn is_empty(&self) -> bool {
        self.assignments.is_empty()
    }

    /// Iterates over the records of the edge at `edge_index` in [`super::Graph::edges`], as JSON text.
    pub fn iter_records(&self, edge_index: usize) -> impl Iterator<Item = &str> {
        let start = self.assignments.partition_point(|pair| (pair.0 as usize) < edge_index);
        let pairs = self.assignments[start..].iter().take_while(move |pair| pair.0 as usize == edge_index);
        pairs.map(|pair| self.records.get(pair.1))
    }

    /// Returns the properties of a graph whose edge at each index has the records of the edge at `origins[index]`.
    pub(crate) fn select_edges(&self, origins: impl Iterator<Item = usize> + Clone) -> Self {
        if self.is_empty() {
            return Self::default();
        }
        let edge_count = origins.clone().max().map_or(0, |index| index + 1);
        let pairs = self.assignments.iter().map(|&(edge, record)| (edge as usize, record));
        let by_edge = Adjacency::from_pairs(edge_count, pairs.take_while(move |pair| pair.0 < edge_count));
        let mut assignments: Vec<(u32, u32)> = (0..)
            .zip(origins)
            .flat_map(|(edge, origin)| by_edge.row(origin).iter().map(move |&record| (edge, record)))
            .collect();
        let (mut records, mut new_ids) = (Names::default(), vec![None; self.records.len()]);
        assignments.iter().for_each(|pair| new_ids[pair.1 as usize] = Some(0));
        for (record, new_id) in self.records.iter().zip(&mut new_ids) {
            *new_id = new_id.map(|_| records.push(record));
        }
        assignments.iter_mut().for_each(|pair| pair.1 = new_ids[pair.1 as usize].expect("the record is in use"));
        Self { records, assignments }
    }

    /// Describes each property, in the order of their names.
    pub fn list_columns(&self) -> Vec<PropertyColumn> {
        let mut columns = std::collections::BTreeMap::new();
        for (name, value) in self.records.iter().flat_map(parse_record) {
            let sample = value.as_str().unwrap_or_default();
            let create_column =
                |name: &String| PropertyColumn { name: name.clone(), is_numeric: true, sample: sample.to_owned() };
            columns.entry(name).or_insert_with_key(create_column).is_numeric &= value.is_number();
        }
        columns.into_values().collect()
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PropertyColumn {
    pub name: String,
    /// Whether all values are numbers.
    pub is_numeric: bool,
    /// The first value, if it is text.
    pub sample: String,
}

pub fn parse_record(record: &str) -> Map<String, Value> {
    serde_json::from_str(record).unwrap_or_default()
}

/// Parses `text` if it is a number in its usual form. `007`, `+1` and an integer of more than 18 digits are text.
pub fn parse_property_number(text: &str) -> Option<serde_json::Number> {
    let number: serde_json::Number =
        text.starts_with(|first: char| first.is_ascii_digit() || first == '-').then(|| text.parse().ok())??;
    match number.as_f64() {
        _ if number.is_i64() => Some(number),
        _ if !text.contains(['.', 'e', 'E']) => None,
        Some(real) if real.fract() == 0.0 && real.abs() < 1e15 => Some((real as i64).into()),
        _ => Some(number),
    }
}

/// Writes the properties with non-empty values to `record`. Of several with the same name, the first is kept.
pub(super) fn encode_record(properties: &mut [(&str, impl AsRef<str>)], record: &mut String) {
    properties.sort_by_key(|property| property.0);
    record.clear();
    let mut previous_name = None;
    for (name, value) in properties.iter().map(|(name, value)| (*name, value.as_ref().trim())) {
        if !value.is_empty() && previous_name.replace(name) != Some(name) {
            record.push(if record.is_empty() { '{' } else { ',' });
            push_json_string(name, record);
            record.push(':');
            match parse_property_number(value) {
                Some(number) => write!(record, "{number}").expect("writing to a String succeeds"),
                None => push_json_string(value, record),
            }
        }
    }
    if !record.is_empty() {
        record.push('}');
    }
}

fn push_json_string(text: &str, output: &mut String) {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        write!(output, "{}", Value::from(text)).expect("writing to a String succeeds");
    } else {
        output.extend(["\"", text, "\""]);
    }
}
