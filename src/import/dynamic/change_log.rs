//! Reads a change log: a table with one change per row, in any step order, with the columns of `lode_changes`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::history::{finish_history, locate_error};
use crate::Result;
use crate::graph::Interner;
use crate::graph::history_builder::{Action, HistoryBuilder, LineError};
use crate::import::builder::ImportBuilder;
use crate::import::error::{Excerpt, ParseError};
use crate::import::role::Role;
use crate::import::table::{Row, Table};
use crate::import::{headers, values};

#[derive(Debug, thiserror::Error)]
enum ChangeLogError {
    #[error("{0} is not a step; number the steps 0, 1, 2, …, as `dense_rank() OVER (ORDER BY …)` does in `query`")]
    InvalidStep(Excerpt),
    #[error("{0} is not a change; expected add, delete or relabel (`columns` reads the table as plain edges)")]
    InvalidChange(Excerpt),
    #[error("the row must identify either a node, or an edge by its id or its two endpoints")]
    MissingElement,
    #[error("an edge that is added needs a source and a target")]
    MissingEndpoints,
    #[error("the row relabels, but gives no label")]
    MissingLabel,
    #[error("there is no such edge from {0} to {1} to change at this step")]
    EdgeNotFound(Excerpt, Excerpt),
    #[error("several edges join {0} and {1}; identify one with an edge or old_label column")]
    AmbiguousEdge(Excerpt, Excerpt),
    #[error(transparent)]
    Cell(#[from] ParseError),
    #[error(transparent)]
    History(#[from] LineError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Series,
    Step,
    Change,
    Node,
    Edge,
    Source,
    Target,
    Directed,
    OldLabel,
    Label,
}

/// Accepted headers, in the order of [`Field`]. Each list is ordered by priority.
const FIELD_HEADERS: [&[&str]; 10] = [
    &["series", "graph"],
    &["step", "time", "t", "tick", "version"],
    &["change", "op", "operation", "action", "event"],
    &["node", "vertex", "nodeid", "vertexid"],
    &["edge", "edgeid"],
    &["source"],
    &["target"],
    &["directed"],
    &["old_label"],
    &["label", "newlabel"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Add,
    Delete,
    Relabel,
    /// Marks a step in which nothing changes.
    NoOp,
}

fn parse_operation(cell: &str) -> Option<Operation> {
    const KEYWORDS: [(Operation, &[&str]); 4] = [
        (Operation::Add, &["add", "added", "insert", "create", "+"]),
        (Operation::Delete, &["delete", "deleted", "remove", "removed", "del", "-"]),
        (Operation::Relabel, &["relabel", "relabelled", "relabeled", "update", "change"]),
        (Operation::NoOp, &["none"]),
    ];
    KEYWORDS
        .iter()
        .find(|(_, keywords)| keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(cell)))
        .map(|&(operation, _)| operation)
}

/// Data frames and spreadsheets may write an integer as 3.0 or 3E+00.
fn parse_step_number(cell: &str) -> Option<u32> {
    cell.parse::<f64>().ok().filter(|&number| f64::from(number as u32) == number).map(|number| number as u32)
}

struct LogLayout([Option<usize>; FIELD_HEADERS.len()]);

impl LogLayout {
    /// Returns `None` unless there are columns for the step, the change and the changed element.
    fn detect(names: impl Iterator<Item = impl AsRef<str>>) -> Option<Self> {
        let names = names
            .map(|name| (headers::normalize_name(name.as_ref()), headers::infer_role(name.as_ref())))
            .collect_vec();
        let find_column = |name: &&str| names.iter().position(|(key, _)| *key == headers::normalize_name(name));
        let mut columns = FIELD_HEADERS.map(|aliases| aliases.iter().find_map(find_column));
        for (field, expected) in
            [(Field::Source, Role::Source), (Field::Target, Role::Target), (Field::Label, Role::Label)]
        {
            let ranks = names.iter().enumerate().filter_map(|(column, (_, role))| {
                role.filter(|&(role, _)| role == expected).map(|(_, rank)| (rank, column))
            });
            columns[field as usize] = columns[field as usize].or(ranks.min().map(|(_, column)| column));
        }
        let has_field = |field| columns[field as usize].is_some();
        let has_element = has_field(Field::Node) || has_field(Field::Source) && has_field(Field::Target);
        (has_field(Field::Step) && has_field(Field::Change) && has_element).then_some(Self(columns))
    }

    fn get_cell<'a>(&self, row: &'a Row, field: Field) -> &'a str {
        self.0[field as usize].map_or("", |column| row.get(column))
    }
}

pub(in crate::import) fn is_header(row: &Row) -> bool {
    LogLayout::detect(row.iter()).is_some()
}

/// An edge list may also have `time` and `action` columns, so with those headers the values must be operations.
pub(in crate::import) fn is_change_log(table: &Table) -> bool {
    let Some(LogLayout(columns)) = table.header().and_then(|names| LogLayout::detect(names.iter())) else {
        return false;
    };
    let Some((step, change)) = columns[Field::Step as usize].zip(columns[Field::Change as usize]) else { return false };
    let is_named = |column, name| headers::normalize_name(&table.get_column_name(column)) == name;
    is_named(step, "step") && is_named(change, "change")
        || table.are_all_values(change, |cell| parse_operation(cell).is_some())
            && (is_named(step, "step")
                || table.iter_values(change).any(|cell| parse_operation(cell) != Some(Operation::Add)))
}

/// A parsed row. Strings are indices into one interner, where 0 is the empty string.
#[derive(Clone, Copy)]
struct Entry {
    line: u64,
    series: u32,
    step: u32,
    operation: Operation,
    node: u32,
    edge: u32,
    endpoints: [u32; 2],
    directed: Option<bool>,
    old_label: u32,
    label: u32,
}

impl Entry {
    fn parse(row: &Row, layout: &LogLayout, strings: &mut Interner) -> Result<Self, ChangeLogError> {
        let get_cell = |field| layout.get_cell(row, field);
        let (step, change, directed) = (get_cell(Field::Step), get_cell(Field::Change), get_cell(Field::Directed));
        let mut intern_cell = |field| strings.intern(get_cell(field));
        let entry = Self {
            line: row.line,
            series: intern_cell(Field::Series),
            step: parse_step_number(step).ok_or_else(|| ChangeLogError::InvalidStep(step.into()))?,
            operation: parse_operation(change).ok_or_else(|| ChangeLogError::InvalidChange(change.into()))?,
            node: intern_cell(Field::Node),
            edge: intern_cell(Field::Edge),
            endpoints: [Field::Source, Field::Target].map(&mut intern_cell),
            directed: (!directed.is_empty())
                .then(|| values::parse_direction(directed.trim_end_matches(".0")))
                .transpose()?,
            old_label: intern_cell(Field::OldLabel),
            label: intern_cell(Field::Label),
        };
        let (has_endpoints, is_edge) = (!entry.endpoints.contains(&0), entry.edge != 0 || entry.endpoints != [0, 0]);
        match entry.operation {
            Operation::NoOp if entry.node == 0 && !is_edge => Ok(entry),
            Operation::NoOp => Err(ChangeLogError::InvalidChange(change.into())),
            Operation::Add if is_edge && entry.node == 0 && !has_endpoints => Err(ChangeLogError::MissingEndpoints),
            _ if is_edge == (entry.node != 0) || is_edge && entry.edge == 0 && !has_endpoints => {
                Err(ChangeLogError::MissingElement)
            }
            Operation::Relabel if entry.label == 0 && entry.old_label == 0 => Err(ChangeLogError::MissingLabel),
            _ => Ok(entry),
        }
    }
}

pub(in crate::import) fn read_change_log(table: Table, builder: &mut ImportBuilder) -> Result<()> {
    let layout = table.header().and_then(|names| LogLayout::detect(names.iter())).expect("the table is a log");
    builder.add_format_detail("a change log");
    for column in 0..table.width() {
        let field = layout.0.iter().position(|&assigned| assigned == Some(column));
        builder.record_column(&table.get_column_name(column), field.map_or("skipped", |field| FIELD_HEADERS[field][0]));
    }
    let (origin, mut strings, mut entries) = (table.origin, Interner::default(), Vec::new());
    strings.intern("");
    table.for_each_row(builder, |_, row| Entry::parse(row, &layout, &mut strings).map(|entry| entries.push(entry)))?;
    if entries.is_empty() {
        return Err(origin.create_error(ParseError::Empty));
    }
    let series_order: FxHashMap<u32, usize> =
        entries.iter().map(|entry| entry.series).dedup().unique().zip(0..).collect();
    entries.sort_by_cached_key(|entry| (series_order[&entry.series], entry.step));

    let declares_nodes = entries.iter().any(|entry| entry.node != 0 && entry.operation == Operation::Add);
    if !declares_nodes {
        builder.add_note("no row adds a node, so all edge endpoints exist from the first step");
    }
    let (history, directed) = (HistoryBuilder::default(), builder.options.get_directed());
    let mut replayer = LogReplayer {
        history,
        strings: &strings,
        directed,
        edges_by_endpoints: FxHashMap::default(),
        duplicate_lines: Vec::new(),
    };
    for (index, series) in entries.chunk_by(|a, b| a.series == b.series).enumerate() {
        replayer.begin_series(series, index > 0, declares_nodes).map_err(|error| locate_error(origin, error))?;
        let mut step = 0;
        for entry in series {
            builder.task.check_cancelled()?;
            let starts_at_zero = series[0].step == 0;
            replayer.apply_entry(entry, &mut step, starts_at_zero).map_err(|error| match error {
                ChangeLogError::History(error) => locate_error(origin, error),
                other => origin.create_error_at(entry.line, other),
            })?;
        }
    }
    replayer
        .duplicate_lines
        .iter()
        .for_each(|&line| builder.increment_counter("additions of an edge that is already there, ignored", line));
    finish_history(replayer.history, origin, builder)
}

struct LogReplayer<'a> {
    history: HistoryBuilder,
    strings: &'a Interner,
    /// The direction that the options force on all edges.
    directed: Option<bool>,
    /// The names of the added edges, keyed by endpoints and direction.
    edges_by_endpoints: FxHashMap<([u32; 2], bool), Vec<String>>,
    duplicate_lines: Vec<u64>,
}

fn get_endpoint_key([source, target]: [u32; 2], directed: bool) -> ([u32; 2], bool) {
    (if directed { [source, target] } else { [source.min(target), source.max(target)] }, directed)
}

impl<'a> LogReplayer<'a> {
    fn get_string(&self, index: u32) -> &'a str {
        self.strings.names().get(index)
    }

    fn begin_series(&mut self, series: &[Entry], is_continuation: bool, declares_nodes: bool) -> Result<(), LineError> {
        if is_continuation {
            self.history.start_next_series()?;
        }
        self.edges_by_endpoints.clear();
        self.history.set_series_name(self.get_string(series[0].series));
        let added = series.iter().filter(|entry| !declares_nodes && entry.operation == Operation::Add);
        let mut endpoints = added.flat_map(|entry| entry.endpoints).unique();
        endpoints.try_for_each(|endpoint| self.history.change_node(self.get_string(endpoint), Action::Add("")))
    }

    fn apply_entry(&mut self, entry: &Entry, step: &mut u32, starts_at_zero: bool) -> Result<(), ChangeLogError> {
        self.history.set_line(entry.line);
        if *step == 0 && entry.step > 1 && starts_at_zero {
            self.history.start_step(1)?;
        }
        if std::mem::replace(step, entry.step) < entry.step {
            self.history.start_step(entry.step)?;
        }
        let (node, label) = (self.get_string(entry.node), self.get_string(entry.label));
        match (entry.operation, entry.node) {
            (Operation::NoOp, _) => {}
            (Operation::Add, 0) => self.add_edge(entry),
            (operation, 0) => {
                let name =
                    if entry.edge == 0 { self.find_edge(entry)? } else { self.get_string(entry.edge).to_owned() };
                // Deleting a node also deletes its edges, which the log may list explicitly afterwards.
                if !(operation == Operation::Delete && self.history.is_deleted_in_current_step(&name)) {
                    self.history.change_edge(&name, (operation == Operation::Relabel).then_some(label))?;
                }
            }
            (Operation::Add, _) => self.history.change_node(node, Action::Add(label))?,
            (Operation::Relabel, _) => self.history.change_node(node, Action::Relabel(label))?,
            (Operation::Delete, _) => {
                self.history.change_node(node, Action::Delete)?;
                self.history.delete_incident_edges(node);
            }
        }
        Ok(())
    }

    fn add_edge(&mut self, entry: &Entry) {
        let (endpoints, label, id) = (
            entry.endpoints.map(|endpoint| self.get_string(endpoint)),
            self.get_string(entry.label),
            self.get_string(entry.edge),
        );
        let directed = self.directed.or(entry.directed).unwrap_or(true);
        let names = self.edges_by_endpoints.entry(get_endpoint_key(entry.endpoints, directed)).or_default();
        let name = if !id.is_empty() {
            id.to_owned()
        } else if names.iter().any(|name| self.history.get_edge_label(name) == Some(label)) {
            return self.duplicate_lines.push(entry.line);
        } else {
            format!("row {}", entry.line)
        };
        names.retain(|existing| {
            *existing != name
                && (self.history.get_edge_label(existing).is_some()
                    || self.history.is_deleted_in_current_step(existing))
        });
        self.history.add_edge(&name, endpoints, directed, label);
        names.push(name);
    }

    /// Returns the unique edge between the entry's endpoints, filtered by the entry's old label if it has one.
    fn find_edge(&self, entry: &Entry) -> Result<String, ChangeLogError> {
        let expected =
            if entry.old_label == 0 && entry.operation == Operation::Delete { entry.label } else { entry.old_label };
        let directions = [true, false]
            .into_iter()
            .filter(|&direction| self.directed.or(entry.directed).is_none_or(|specified| specified == direction));
        let names = directions
            .filter_map(|direction| self.edges_by_endpoints.get(&get_endpoint_key(entry.endpoints, direction)))
            .flatten();
        let has_expected_label = |name: &&String| {
            self.history.get_edge_label(name).is_some_and(|label| expected == 0 || label == self.get_string(expected))
        };
        let [source, target] = entry.endpoints.map(|endpoint| self.get_string(endpoint).into());
        let find_deleted = || {
            names
                .clone()
                .find(|name| entry.operation == Operation::Delete && self.history.is_deleted_in_current_step(name))
        };
        match names.clone().filter(has_expected_label).at_most_one() {
            Ok(name) => name.or_else(find_deleted).cloned().ok_or(ChangeLogError::EdgeNotFound(source, target)),
            Err(_) => Err(ChangeLogError::AmbiguousEdge(source, target)),
        }
    }
}
