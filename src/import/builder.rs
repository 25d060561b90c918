//! The builder that all readers add nodes and edges to. It also collects the report of each source.

use std::collections::HashSet;

use super::error::ParseError;
use super::options::Options;
use super::origin::{Origin, PositionUnit};
use super::report::{Counter, ImportReport, ImportedGraph};
use super::times::{Time, TimeParser};
use super::values;
use crate::Result;
use crate::graph::history_builder::PendingHistory;
use crate::graph::properties::{RecordId, WEIGHT_PROPERTY};
use crate::graph::{Edge, GraphBuilder, LabelId, NodeId, TimeInterval, TimeUnit, TimeValue};
use crate::search::TaskContext;

pub(super) const MISSING_VALUES: &str = "missing values";

/// An edge whose direction and times are not resolved yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ParsedEdge {
    pub endpoints: [NodeId; 2],
    pub label: LabelId,
    /// The direction that the input declares, if any.
    pub directed: Option<bool>,
    pub span: TimeSpan,
    pub record: Option<RecordId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum TimeSpan {
    Unbounded,
    Closed(Time, Time),
    /// A missing bound resolves to the minimum or maximum time of the input.
    Open(Option<Time>, Option<Time>),
    /// A start time. It has an open end if any other edge has an end time, and is otherwise an instant.
    Start(Time),
}

impl ParsedEdge {
    pub fn new(source: NodeId, target: NodeId) -> Self {
        Self {
            endpoints: [source, target],
            label: LabelId::NONE,
            directed: None,
            span: TimeSpan::Unbounded,
            record: None,
        }
    }
}

pub(super) struct ImportBuilder<'a> {
    pub graph: GraphBuilder,
    pub options: &'a Options,
    pub task: &'a TaskContext,
    pub time_parser: TimeParser,
    /// The steps of a dynamic graph.
    pub history: Option<PendingHistory>,
    /// The direction of edges for which neither the input nor the options specify one.
    pub directed_by_default: bool,
    /// Whether a node table follows the main source.
    pub has_node_table: bool,
    /// Whether any source had node columns or properties that `node_name` and `node_label` can select.
    pub has_node_fields: bool,
    reports: Vec<ImportReport>,
    recorded_columns: HashSet<String>,
    /// The index, time span and line number of each edge whose interval depends on later input.
    deferred_spans: Vec<(usize, TimeSpan, u64)>,
    /// Whether the input has a column or a property for end times.
    pub has_end_times: bool,
    /// Whether the sources and the targets are in different Neo4j id spaces.
    pub has_id_spaces: bool,
    /// Whether the node names start with the id of their graph in a collection.
    pub has_graph_ids: bool,
    /// The number of nodes after the main source was read.
    pub edge_node_count: usize,

    is_direction_assumed: bool,
}

impl<'a> ImportBuilder<'a> {
    pub fn new(options: &'a Options, task: &'a TaskContext) -> Self {
        Self {
            graph: GraphBuilder::default(),
            options,
            task,
            time_parser: TimeParser::new(options),
            history: None,
            directed_by_default: true,
            has_node_table: false,
            has_node_fields: false,
            reports: Vec::new(),
            recorded_columns: HashSet::new(),
            deferred_spans: Vec::new(),
            has_end_times: false,
            has_id_spaces: false,
            has_graph_ids: false,
            edge_node_count: 0,

            is_direction_assumed: false,
        }
    }

    /// Starts the report of the next source.
    pub fn begin_source(&mut self, source: &str) {
        self.reports.push(ImportReport {
            source_name: source.to_owned(),
            format_details: vec![String::new()],
            ..ImportReport::default()
        });
        self.recorded_columns.clear();
    }

    /// Whether the current source is the first. The layout options apply to that source only.
    pub fn is_first_source(&self) -> bool {
        self.reports.len() == 1
    }

    fn get_current_report(&mut self) -> &mut ImportReport {
        self.reports.last_mut().expect("a source is being read")
    }

    pub fn set_format(&mut self, format: &str, unit: PositionUnit) {
        self.get_current_report().format_details[0] = format.to_owned();
        self.get_current_report().position_unit = unit;
    }

    pub fn add_format_detail(&mut self, detail: impl Into<String>) {
        self.get_current_report().format_details.push(detail.into());
    }

    /// Records the role of a column or property. Later calls with the same `name` are ignored.
    pub fn record_column(&mut self, name: &str, role: &'static str) {
        if !self.recorded_columns.contains(name) {
            self.recorded_columns.insert(name.to_owned());
            self.get_current_report().columns.push((name.to_owned(), role));
        }
    }

    pub fn add_warning(&mut self, warning: String) {
        self.get_current_report().warnings.push(warning);
    }

    pub fn add_note(&mut self, note: impl Into<String>) {
        self.get_current_report().notes.push(note.into());
    }

    /// Increments the counter for `description`, a plural phrase such as "comment lines skipped".
    pub fn increment_counter(&mut self, description: &'static str, line: u64) {
        let counters = &mut self.get_current_report().counters;
        match counters.iter_mut().find(|counter| counter.description == description) {
            Some(counter) => counter.count += 1,
            None => counters.push(Counter { description, count: 1, first_position: line }),
        }
    }

    /// Returns `None` if `text` is empty or denotes a missing value.
    pub fn parse_time(&mut self, text: &str, line: u64) -> Result<Option<Time>, ParseError> {
        if text.is_empty() {
            return Ok(None);
        }
        match self.time_parser.parse(text, line) {
            Err(_) if values::is_missing_number(text) => {
                self.increment_counter(MISSING_VALUES, line);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// Parses an edge's time span. If `end` is missing, the span is open if `is_interval`, and otherwise an instant.
    pub fn parse_span(&mut self, start: &str, end: &str, is_interval: bool, line: u64) -> Result<TimeSpan, ParseError> {
        if !end.is_empty() && values::is_open_end(end) {
            return self.parse_interval([(start, false), ("", false)], line);
        }
        match (self.parse_time(start, line)?, self.parse_time(end, line)?) {
            (Some(start), Some(end)) if end.is_open_end() => Ok(TimeSpan::Open(Some(start), None)),
            (Some(start), None) if is_interval => Ok(TimeSpan::Start(start)),
            (Some(start), end) => Ok(TimeSpan::Closed(start, end.unwrap_or(start))),
            (None, Some(_)) => Err(ParseError::EndWithoutStart),
            (None, None) => Ok(TimeSpan::Unbounded),
        }
    }

    /// Parses the start and end of an interval, each with whether it is exclusive. An empty bound is open.
    pub fn parse_interval(&mut self, bounds: [(&str, bool); 2], line: u64) -> Result<TimeSpan, ParseError> {
        let mut times = [None; 2];
        for ((time, (text, is_exclusive)), direction) in times.iter_mut().zip(bounds).zip([1, -1]) {
            *time = self.parse_time(text, line)?.filter(|time| !time.is_open_end());
            time.iter_mut().for_each(|time| time.step_offset = direction * i8::from(is_exclusive));
        }
        Ok(match times {
            [Some(start), Some(end)] => TimeSpan::Closed(start, end),
            [None, None] => TimeSpan::Unbounded,
            [start, end] => TimeSpan::Open(start, end),
        })
    }

    /// Interns a record whose only property is the weight.
    pub fn add_weight_record(&mut self, weight: &str) -> Option<RecordId> {
        // Fortran writes the exponent of a double as D.
        let number = values::parse_number(&weight.replace(['D', 'd'], "E"))?;
        self.graph.add_record(&mut [(WEIGHT_PROPERTY, format!("{number:?}"))])
    }

    pub fn add_edge(&mut self, edge: ParsedEdge, line: u64) -> Result<(), ParseError> {
        let ParsedEdge { endpoints: [source, target], label, span, record, .. } = edge;
        let interval = match span {
            TimeSpan::Unbounded => Some(TimeInterval::ALWAYS),
            TimeSpan::Closed(start, end)
                if let (Some(start), Some(end)) =
                    (self.time_parser.to_integer(start), self.time_parser.to_integer(end)) =>
            {
                Some(TimeInterval::new(start, end).ok_or(ParseError::EndBeforeStart)?)
            }
            _ => None,
        };
        let direction = self.options.get_directed().or(edge.directed);
        self.is_direction_assumed |= direction.is_none();
        let directed = direction.unwrap_or(self.directed_by_default);
        let mut insert_edge = |source, target| {
            if interval.is_none() {
                self.deferred_spans.push((self.graph.edges().len(), span, line));
            }
            let interval = interval.unwrap_or(TimeInterval::ALWAYS);
            self.graph.add_edge_with_record(Edge { source, target, label, directed, interval }, record);
        };
        insert_edge(source, target);
        if directed && edge.directed == Some(false) && source != target {
            insert_edge(target, source);
        }
        Ok(())
    }

    /// Scales all times to integers with as many decimals as the input has, and sets the deferred intervals.
    fn resolve_times(&mut self, origin: &Origin) -> Result<()> {
        let parser = &self.time_parser;
        if self.deferred_spans.is_empty() && parser.are_integers_final() {
            return Ok(());
        }
        let get_bounds = |span| match span {
            TimeSpan::Unbounded => [None; 2],
            TimeSpan::Closed(start, end) => [Some(start), Some(end)],
            TimeSpan::Open(start, end) => [start, end],
            TimeSpan::Start(start) => [Some(start), (!self.has_end_times).then_some(start)],
        };
        let integers =
            self.graph.edges().iter().filter_map(|edge| edge.interval.to_bounds()).flat_map(<[i64; 2]>::from);
        let deferred_times = self.deferred_spans.iter().flat_map(|&(_, span, _)| get_bounds(span)).flatten();
        let times =
            integers.map(|time| parser.resolve_integer(time)).chain(deferred_times.map(|time| parser.resolve(time)));
        let ranges = times.map(|time| (time, time, time.count_decimals()));
        let Some((first, last, exact_decimals)) = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2.max(b.2)))
        else {
            return Ok(());
        };
        let (decimals, (first, last)) = (0..=exact_decimals)
            .rev()
            .find_map(|decimals| Some((decimals, first.to_scaled(decimals).zip(last.to_scaled(decimals))?)))
            .ok_or_else(|| origin.create_error(ParseError::TimeOutOfRange))?;
        let scale = |time: TimeValue| time.to_scaled(decimals).expect("the minimum and the maximum fit");
        for interval in self.graph.iter_intervals_mut() {
            if let Some((start, end)) = interval.to_bounds() {
                let [start, end] = [start, end].map(|time| scale(parser.resolve_integer(time)));
                *interval =
                    TimeInterval::new(start, end).ok_or_else(|| origin.create_error(ParseError::EndBeforeStart))?;
            }
        }
        for &(edge_index, span, line) in &self.deferred_spans {
            let [start, end] =
                get_bounds(span).map(|bound| bound.map(|time| (scale(parser.resolve(time)), time.step_offset)));
            if start.is_none() || end.is_none() {
                self.graph.mark_open_intervals();
            }
            let ((start, start_offset), (end, end_offset)) = (start.unwrap_or((first, 0)), end.unwrap_or((last, 0)));
            let closed = TimeInterval::new(start, end)
                .ok_or_else(|| origin.create_error_at(line, ParseError::EndBeforeStart))?;
            let open =
                TimeInterval::new(start.saturating_add(start_offset.into()), end.saturating_add(end_offset.into()));
            self.graph.set_interval(edge_index, open.unwrap_or(closed));
        }
        self.graph.set_time_decimals(decimals);
        if decimals < exact_decimals {
            self.add_note(format!("times were rounded down to {decimals} decimals, so that they fit in 64 bits"));
        }
        Ok(())
    }

    /// Resolves the times and reports what was assumed. Call it after the last edge.
    pub fn finish_edges(&mut self, origin: &Origin) -> Result<()> {
        if let Some((line, error)) = self.time_parser.get_unresolved_error() {
            return Err(origin.create_error_at(line, error));
        }
        self.resolve_times(origin)?;
        self.edge_node_count = self.graph.node_count();
        if self.time_parser.has_unix_times() {
            self.graph.set_time_unit(TimeUnit::UnixSeconds);
        }
        if let Some(note) = self.time_parser.describe_inferred_encoding() {
            self.add_note(note);
        }
        match (self.is_direction_assumed, self.directed_by_default) {
            (true, true) => self.add_note("no direction is stated, so edges are directed; `undirected` changes that"),
            (true, false) => self.add_note("no direction is stated, so edges are undirected; `directed` changes that"),
            (false, _) => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Result<ImportedGraph> {
        self.task.start_stage("sorting", None);
        let input_edge_count = self.graph.edges().len();
        let mut graph = self.graph.finish();
        self.history.into_iter().for_each(|history| history.attach_to(&mut graph));
        self.task.check_cancelled()?;
        Ok(ImportedGraph {
            duplicate_edge_count: (input_edge_count - graph.edges().len()) as u64,
            graph,
            reports: self.reports,
        })
    }
}
