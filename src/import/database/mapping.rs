//! The mapping from tables to a graph, and its TOML form.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::graph::Derivation;
use crate::import::{DateOrder, NumericTimeUnit, Options, Separator};
use crate::{Error, Result};

const HEADER: &str = "\
# How graphlode reads these tables as a graph. Edit it, and pass it back with --mapping.
# A table or a column that is not named here is left out. `left_out` and `inferred` are remarks, and have no effect.
";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    /// Whether the mapping was inferred for all tables, so that a later import should infer it again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undirected: bool,
    pub dates: Option<DateOrder>,
    pub time_unit: Option<NumericTimeUnit>,
    /// The separator and the encoding of the files in a directory.
    pub separator: Option<Separator>,
    pub encoding: Option<String>,
    #[serde(default, rename = "table")]
    pub tables: Vec<TableMapping>,
    /// The reason for each table that is not imported.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, String>,
}

/// What each row of a table becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableKind {
    /// A node, with an edge for each reference.
    #[default]
    Nodes,
    /// An edge from the row of the first reference to that of the second.
    Edges,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableMapping {
    pub name: String,
    #[serde(default)]
    pub kind: TableKind,
    /// The label of the nodes or edges. The default is `name`.
    pub label: Option<String>,
    /// The columns that identify a row. Without them the rowid does, or else the row number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// The columns that, joined by spaces, name a node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub display_name: Vec<String>,
    /// The column with the time of the row's edges.
    pub time: Option<String>,
    /// The attributes of a node, or the properties of an edge.
    #[serde(default)]
    pub attributes: Vec<String>,
    /// The reason for each column that is not imported.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, String>,
    #[serde(default, rename = "reference", skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<DerivedAttribute>,
}

/// An attribute that is computed from `columns`. That of a table of edges goes to the nodes at both ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DerivedAttribute {
    pub function: Derivation,
    pub columns: Vec<String>,
}

impl DerivedAttribute {
    pub(super) fn new(function: Derivation, columns: &[&str]) -> Self {
        Self { function, columns: columns.iter().map(|&name| name.to_owned()).collect() }
    }
}

/// A foreign key. Exactly one of `table` and `node_type` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub columns: Vec<String>,
    pub table: Option<String>,
    /// The referenced columns of `table`. The default is its key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// For things that have no table: each distinct value is a node with this label.
    pub node_type: Option<String>,
    /// The label of the edges of a table of nodes. The default is the column's name less its `_id`.
    pub label: Option<String>,
    /// Whether the schema does not declare the key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// For each column that should repeat a column of the referenced row, the name of that column.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub copies: BTreeMap<String, String>,
}

impl Mapping {
    /// Returns `options`, with the values of the mapping for those that are not set.
    pub fn complete_options(&self, options: &Options) -> Options {
        Options {
            undirected: options.undirected || self.undirected && !options.directed,
            dates: options.dates.or(self.dates),
            time_unit: options.time_unit.or(self.time_unit),
            separator: options.separator.or(self.separator),
            encoding: options.encoding.clone().or_else(|| self.encoding.clone()),
            ..options.clone()
        }
    }

    pub(super) fn with_options(self, options: &Options) -> Self {
        let Options { undirected, dates, time_unit, separator, encoding, .. } = options.clone();
        Self { undirected, dates, time_unit, separator, encoding, ..self }
    }
}

impl TableMapping {
    pub fn get_label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// Iterates over the columns that have a role in the graph.
    pub(super) fn iter_used_columns(&self) -> impl Iterator<Item = &String> {
        let foreign_keys = self.references.iter().flat_map(|reference| &reference.columns);
        self.key
            .iter()
            .chain(&self.display_name)
            .chain(&self.time)
            .chain(&self.attributes)
            .chain(foreign_keys)
            .chain(self.derived.iter().flat_map(|derived| &derived.columns))
    }
}

impl Reference {
    /// Returns the referenced table or node type.
    pub fn get_target_name(&self) -> &str {
        self.table.as_deref().or(self.node_type.as_deref()).unwrap_or_default()
    }
}

pub(super) fn build_mapping_error(message: impl fmt::Display) -> Error {
    Error::invalid_argument(format!("invalid mapping: {message}"))
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
            build_mapping_error(format_args!("line {line}: {}", error.message().replace('`', "'")))
        })
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{HEADER}\n{}", toml::to_string(self).map_err(|_| fmt::Error)?)
    }
}
