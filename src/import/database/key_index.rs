//! Finds the row that a foreign key refers to. As in SQLite, values are compared with the affinity and the collation
//! of the referenced column.

use super::data::{Cell, ColumnData, StorageClass, TableData};
use crate::graph::Interner;
use crate::import::values;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Affinity {
    Numeric,
    Text,
    #[default]
    None,
}

impl Affinity {
    /// Applies the rules of <https://sqlite.org/datatype3.html#determination_of_column_affinity>.
    pub fn from_declared_type(declared_type: &str) -> Self {
        let name = declared_type.to_ascii_uppercase();
        match name.as_str() {
            _ if name.contains("INT") => Self::Numeric,
            _ if ["CHAR", "CLOB", "TEXT"].iter().any(|part| name.contains(part)) => Self::Text,
            _ if name.contains("BLOB") => Self::None,
            "" | "ANY" => Self::None,
            _ => Self::Numeric,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Collation {
    #[default]
    Binary,
    NoCase,
    RightTrim,
}

impl Collation {
    /// An application's own collation is not available, and is read as BINARY.
    pub fn from_name(name: &[u8]) -> Self {
        match name.to_ascii_uppercase().as_slice() {
            b"NOCASE" => Self::NoCase,
            b"RTRIM" => Self::RightTrim,
            _ => Self::Binary,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Comparison {
    pub affinity: Affinity,
    pub collation: Collation,
}

impl Comparison {
    /// Appends a text that is equal for exactly the cells that compare equal.
    fn push_canonical(self, cell: Cell, key: &mut String) {
        let parse_text = || {
            let text = cell.text.trim_ascii();
            let real = || text.parse::<f64>().ok().filter(|real| real.is_finite()).map(|real| real.to_string());
            text.parse::<i64>().ok().map(|integer| integer.to_string()).or_else(real)
        };
        match (cell.class, self.affinity) {
            (StorageClass::Blob, _) => key.extend(["b", cell.text]),
            (StorageClass::Real, Affinity::Text) if !cell.text.contains('.') => key.extend(["t", cell.text, ".0"]),
            (StorageClass::Integer | StorageClass::Real, Affinity::Text) => key.extend(["t", cell.text]),
            (StorageClass::Integer | StorageClass::Real, _) => key.extend(["n", cell.text]),
            (StorageClass::Text, Affinity::Numeric) if let Some(number) = parse_text() => key.extend(["n", &number]),
            (StorageClass::Text, _) => match self.collation {
                Collation::Binary => key.extend(["t", cell.text]),
                Collation::NoCase => key.extend(["t", &cell.text.to_ascii_lowercase()]),
                Collation::RightTrim => key.extend(["t", cell.text.trim_end_matches(' ')]),
            },
        }
    }
}

/// What the foreign key of one row refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Row(u32),
    /// A part of the key is NULL, or is a text such as `NA` that no row has as its key.
    Null,
    Dangling,
}

impl Target {
    pub fn get_row(self) -> Option<usize> {
        if let Self::Row(row) = self { Some(row as usize) } else { None }
    }
}

/// Maps the values of some columns of a table to the first row that has them.
pub(super) struct KeyIndex {
    comparisons: Vec<Comparison>,
    keys: Interner,
    rows: Vec<u32>,
}

impl KeyIndex {
    pub fn new(table: &TableData, key_columns: &[usize]) -> Self {
        let comparisons = key_columns.iter().map(|&column| table.schema.columns[column].comparison).collect();
        let mut index = Self { comparisons, keys: Interner::default(), rows: Vec::new() };
        let (columns, mut key) = (table.select_columns(key_columns), String::new());
        for row in 0..table.row_count {
            if index.write_key(&columns, row, &mut key) && index.keys.intern(&key) as usize == index.rows.len() {
                index.rows.push(row as u32);
            }
        }
        index
    }

    /// Returns false if a part of the key is NULL.
    fn write_key(&self, columns: &[&ColumnData], row: usize, key: &mut String) -> bool {
        key.clear();
        for (position, (column, comparison)) in columns.iter().zip(&self.comparisons).enumerate() {
            let Some(cell) = column.get_cell(row) else { return false };
            if position > 0 {
                key.push('\0');
            }
            comparison.push_canonical(cell, key);
        }
        true
    }

    /// Iterates over the target of each row of `table`, whose foreign key is in `key_columns`.
    pub fn iter_targets(&self, table: &TableData, key_columns: &[usize]) -> impl Iterator<Item = Target> {
        let (columns, mut key) = (table.select_columns(key_columns), String::new());
        // A key of one column is looked up once for each distinct value.
        let mut cache = vec![None; if let [column] = columns[..] { column.value_count() } else { 0 }];
        (0..table.row_count).map(move |row| {
            let mut find_target = || {
                let is_missing = |column: &&ColumnData| {
                    column.get_cell(row).is_none_or(|cell| cell.text.is_empty() || values::is_missing(cell.text))
                };
                match self.write_key(&columns, row, &mut key).then(|| self.keys.find(&key)).flatten() {
                    Some(index) => Target::Row(self.rows[index as usize]),
                    None if columns.iter().any(is_missing) => Target::Null,
                    None => Target::Dangling,
                }
            };
            match columns[0].get_code(row).and_then(|code| cache.get_mut(code)) {
                Some(target) => *target.get_or_insert_with(find_target),
                None => find_target(),
            }
        })
    }
}
