//! Reads the edge lists of NetworkX, whose third field is a Python dictionary of properties.

use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::table::{RecordTable, Table};
use crate::import::{edges, values};

pub(in crate::import) fn has_dictionaries(table: &Table) -> bool {
    table.header().is_none() && table.width() == 3 && table.are_all_values(2, values::is_dictionary)
}

/// Reads `table` as an edge list with one more column for each key of the dictionaries.
pub(in crate::import) fn read_edge_dictionaries(table: Table, builder: &mut ImportBuilder) -> Result<()> {
    let (origin, mut records) = (table.origin, RecordTable::default());
    table.for_each_row(builder, |_, row| {
        let properties =
            parse_dictionary(row.get(2)).ok_or_else(|| ParseError::unexpected("a dictionary", row.get(2)))?;
        let endpoints = [("source", row.get(0)), ("target", row.get(1))];
        let escape_name = |name: &str| match endpoints.iter().any(|endpoint| endpoint.0 == name) {
            true => format!("property:{name}"),
            false => name.to_owned(),
        };
        let fields: Vec<_> = (endpoints.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
            .chain(properties.into_iter().map(|(name, value)| (escape_name(name), value.to_owned())))
            .collect();
        records.add_record(row.line, &fields);
        Ok::<_, ParseError>(())
    })?;
    records.open_table(origin, builder, edges::read_edges)
}

/// Parses a dictionary such as `{'weight': 2, 'kind': 'a'}` into names and values.
fn parse_dictionary(text: &str) -> Option<Vec<(&str, &str)>> {
    let mut rest = if text.is_empty() { text } else { text.strip_prefix('{')?.strip_suffix('}')? };
    let mut items = Vec::new();
    while !rest.is_empty() {
        let (name, tail) = rest.strip_prefix('\'')?.split_once("':")?;
        let (value, tail) = tail.split_at(find_value_end(tail));
        // NumPy prints a scalar as `np.float64(0.5)`.
        let scalar = value.trim().strip_prefix("np.").and_then(|call| call.split_once('(')?.1.strip_suffix(')'));
        let value = scalar.unwrap_or(value.trim());
        let unquoted = values::strip_quotes(value);
        items.push((name, unquoted.unwrap_or(if value == "None" { "" } else { value })));
        rest = tail.trim_start_matches([',', ' ']);
    }
    Some(items)
}

/// Returns the offset of the first comma outside of quotes and brackets, or else the length of `text`.
fn find_value_end(text: &str) -> usize {
    let (mut depth, mut quote, mut bytes) = (0_usize, None, text.bytes().enumerate());
    while let Some((offset, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (None, b',') if depth == 0 => return offset,
            (None, _) => {}
        }
    }
    text.len()
}
