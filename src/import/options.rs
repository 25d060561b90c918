//! The options that override what is detected from the input.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::column_spec::Columns;
use super::format::Format;
use super::memory::MemoryInputs;
use crate::{Error, Result};

// The doc comments of the fields are the help texts of the command line.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[group(skip)]
#[command(next_help_heading = "Reading")]
pub struct Options {
    /// Make every edge undirected
    #[arg(long)]
    pub undirected: bool,
    /// Make every edge directed. An edge that the file declares undirected becomes two directed edges
    #[arg(long, conflicts_with = "undirected")]
    pub directed: bool,
    /// The format [default: detected from the content]
    #[arg(long, value_enum, value_name = "FORMAT", hide_short_help = true)]
    pub input_format: Option<Format>,
    /// The column roles, by position (target,source,skip,time) or by header (source=buyer,target=seller)
    #[arg(long, value_name = "ROLES", allow_hyphen_values = true)]
    pub columns: Option<Columns>,
    /// The type of the sources. It becomes their label, and separates their keys from the targets'
    #[arg(long, value_name = "TYPE", hide_short_help = true)]
    pub source_type: Option<String>,
    /// The type of the targets
    #[arg(long, value_name = "TYPE", hide_short_help = true)]
    pub target_type: Option<String>,
    /// Treat equal source and target values as one node, regardless of headers and foreign keys
    #[arg(long, conflicts_with_all = ["source_type", "target_type"], hide_short_help = true)]
    pub same_nodes: bool,
    /// The column of the node table that contains the nodes of the edges
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    pub node_key: Option<String>,
    /// The column of the node table, or the property of the nodes, to show as their names
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    pub node_name: Option<String>,
    /// The column of the node table, or the property of the nodes, that is their label
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    pub node_label: Option<String>,
    /// The first row is a header
    #[arg(long, hide_short_help = true)]
    pub header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header", hide_short_help = true)]
    pub no_header: bool,
    /// The field separator: a character, `tab` or `space`
    #[arg(long, value_name = "CHARACTER", hide_short_help = true)]
    pub separator: Option<Separator>,
    /// The characters between several nodes in one source or target cell; '' keeps each cell whole
    #[arg(long, value_name = "CHARACTERS", hide_short_help = true)]
    pub list_separator: Option<String>,
    /// Skip exactly the lines that start with this prefix; '' skips none
    #[arg(long, value_name = "TEXT", hide_short_help = true)]
    pub comment: Option<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub encoding: Option<String>,
    /// The order of day and month in a date such as 01/02/2024
    #[arg(long, value_enum, value_name = "ORDER", hide_short_help = true)]
    pub dates: Option<DateOrder>,
    /// The decimal separator in a number such as 1,200 [default: detected from the other values of its column]
    #[arg(long, value_enum, value_name = "CHARACTER", hide_short_help = true)]
    pub decimal_separator: Option<DecimalSeparator>,
    /// What an empty source or target means
    #[arg(long, value_enum, value_name = "MEANING", hide_short_help = true)]
    pub blank_cells: Option<BlankCells>,
    /// In CSV, keep the ' that an export puts before a name such as =a or @a
    #[arg(skip)]
    pub verbatim: bool,
    /// The unit of numeric times, counted from 1970 [default: detected if only one unit gives plausible dates]
    #[arg(long, value_enum, value_name = "UNIT", hide_short_help = true)]
    pub time_unit: Option<NumericTimeUnit>,
    /// The sheet of a workbook [default: the one named edges, or else the first visible one]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub sheet: Option<String>,
    /// Read instead of the files at their paths
    #[arg(skip)]
    #[serde(skip)]
    pub memory_inputs: MemoryInputs,
}

impl Options {
    /// The options that have no effect on tables of nodes, attributes or similarities.
    pub(crate) const EDGE_OPTIONS: &[&str] = &[
        "columns",
        "input_format",
        "directed",
        "undirected",
        "source_type",
        "target_type",
        "same_nodes",
        "list_separator",
        "blank_cells",
    ];

    /// Returns the first of [`Self::EDGE_OPTIONS`] that differs from its default.
    pub(crate) fn find_edge_option(&self) -> Option<&'static str> {
        let set_names = self.list_set_options();
        Self::EDGE_OPTIONS.iter().copied().find(|&name| set_names.iter().any(|set_name| set_name == name))
    }

    /// Returns the name of the first option that differs from its default and is not in `allowed`.
    pub fn find_set_option(&self, allowed: &[&str]) -> Option<String> {
        self.list_set_options().into_iter().find(|name| !allowed.contains(&name.as_str()))
    }

    /// Returns the names of the options that differ from their defaults.
    fn list_set_options(&self) -> Vec<String> {
        let [actual, default] = [self, &Self::default()].map(|it| serde_json::to_value(it).unwrap_or_default());
        let options = actual.as_object().into_iter().flatten();
        options.filter(|&(name, value)| default[name] != *value).map(|(name, _)| name.clone()).collect()
    }

    /// Returns these options, with each one that is not set taken from `earlier` unless it conflicts with them or is
    /// `excluded`.
    pub(crate) fn inherit_from(&self, earlier: &Self, excluded: &[&str]) -> Result<Self> {
        let (mut options, default) = (self.clone(), serde_json::to_value(Self::default())?);
        for (name, value) in serde_json::to_value(earlier)?.as_object().into_iter().flatten() {
            let mut fields = serde_json::to_value(&options)?;
            if fields[name] == default[name] && !excluded.contains(&name.as_str()) {
                fields[name] = value.clone();
                let candidate: Self = serde_json::from_value(fields)?;
                options = if candidate.validate().is_ok() { candidate } else { options };
            }
        }
        Ok(Self { memory_inputs: self.memory_inputs.clone(), ..options })
    }

    /// Rejects mutually exclusive options.
    pub(super) fn validate(&self) -> Result<()> {
        let conflicts = [
            ("directed", "undirected", self.directed && self.undirected),
            ("header", "no_header", self.header && self.no_header),
            ("same_nodes", "source_type", self.same_nodes && self.source_type.is_some()),
            ("same_nodes", "target_type", self.same_nodes && self.target_type.is_some()),
        ];
        match conflicts.into_iter().find(|&(.., is_conflict)| is_conflict) {
            Some((first, second, _)) => {
                Err(Error::invalid_argument(format!("`{first}` cannot be used with `{second}`")))
            }
            None => Ok(()),
        }
    }

    /// Returns the direction that is forced on all edges, if any.
    pub(super) fn get_directed(&self) -> Option<bool> {
        (self.directed || self.undirected).then_some(self.directed)
    }

    pub(super) fn get_has_header(&self) -> Option<bool> {
        (self.header || self.no_header).then_some(self.header)
    }

    pub(super) fn get_endpoint_types(&self) -> [Option<&str>; 2] {
        [self.source_type.as_deref(), self.target_type.as_deref()]
    }

    /// Returns the name of an option that is set but has no effect on `format`.
    pub(super) fn find_inapplicable_option(&self, format: Format) -> Option<&'static str> {
        let is_text = format.is_delimited();
        let has_optional_header = is_text || format == Format::Spreadsheet;
        let is_table = has_optional_header
            || matches!(format, Format::Parquet | Format::Query | Format::MemoryTable | Format::Json | Format::Xes);
        let has_edge_columns = is_table && (!is_text || format == Format::Delimited);
        let options = [
            ("columns", self.columns.is_some(), has_edge_columns),
            ("list_separator", self.list_separator.is_some(), has_edge_columns),
            ("source_type", self.source_type.is_some(), is_table),
            ("target_type", self.target_type.is_some(), is_table),
            ("header", self.header, is_table),
            ("blank_cells", self.blank_cells.is_some(), is_table),
            ("no_header", self.no_header, has_optional_header),
            ("separator", self.separator.is_some(), is_text),
            ("sheet", self.sheet.is_some(), format == Format::Spreadsheet),
        ];
        options.into_iter().find(|&(_, is_set, is_applicable)| is_set && !is_applicable).map(|(name, ..)| name)
    }
}

/// The order of day and month in a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DecimalSeparator {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl DecimalSeparator {
    pub(super) fn describe_commas(self) -> &'static str {
        if self == Self::Point { "thousands separators" } else { "decimal commas" }
    }
}

/// The meaning of an empty endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BlankCells {
    /// The row adds its other endpoint, and no edge
    Missing,
    /// The first endpoint is that of the row above, as in a pivot table or merged cells
    Repeat,
}

/// The unit of times that are written as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NumericTimeUnit {
    #[value(alias = "ns")]
    Nanoseconds,
    #[value(alias = "us")]
    Microseconds,
    #[value(alias = "ms")]
    Milliseconds,
    #[value(alias = "s")]
    Seconds,
    Minutes,
    Hours,
    Days,
    /// The serial numbers of a spreadsheet: days since 1899-12-30
    SpreadsheetDays,
    /// Keep the numbers as they are
    None,
}

impl NumericTimeUnit {
    pub(super) fn get_nanos(self) -> i64 {
        const SECOND: i64 = 1_000_000_000;
        match self {
            Self::Nanoseconds => 1,
            Self::Microseconds => 1_000,
            Self::Milliseconds => 1_000_000,
            Self::Seconds | Self::None => SECOND,
            Self::Minutes => 60 * SECOND,
            Self::Hours => 3_600 * SECOND,
            Self::Days | Self::SpreadsheetDays => 86_400 * SECOND,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Spaces,
}

crate::serde_as_text!(Separator);

impl Separator {
    /// Returns the plural noun for an import report.
    pub(super) fn describe(self) -> String {
        match self {
            Self::Spaces | Self::Byte(b'\t') => format!("{self}s"),
            Self::Byte(b',') => "commas".to_owned(),
            Self::Byte(b';') => "semicolons".to_owned(),
            Self::Byte(_) => format!("'{self}'"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected one ASCII character, 'tab' or 'space'")]
#[non_exhaustive]
pub struct InvalidSeparator;

impl FromStr for Separator {
    type Err = InvalidSeparator;

    fn from_str(text: &str) -> Result<Self, InvalidSeparator> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self::Byte(b'\t')),
            b"space" | b" " => Ok(Self::Spaces),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(Self::Byte(byte)),
            _ => Err(InvalidSeparator),
        }
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Spaces => formatter.write_str("space"),
            Self::Byte(b'\t') => formatter.write_str("tab"),
            Self::Byte(byte) => write!(formatter, "{}", char::from(*byte)),
        }
    }
}
