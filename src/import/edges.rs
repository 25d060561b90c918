//! Reads a table with one edge per row, including SNAP and KONECT lists, whose leading comments describe the graph.

use std::borrow::Cow;
use std::collections::HashSet;

use itertools::iproduct;

use super::builder::{ImportBuilder, ParsedEdge};
use super::columns::{self, ColumnLayout};
use super::edge_times::SpanReader;
use super::endpoint_cells::EndpointCells;
use super::endpoint_lists::ListSyntax;
use super::endpoints::EndpointResolver;
use super::error::ParseError;
use super::role::Role;
use super::table::{Row, Table};
use super::value_column::ValueColumn;
use super::{exported, headers, limits, values};
use crate::Result;
use crate::graph::Interner;
use crate::graph::properties::{RecordId, WEIGHT_PROPERTY};

/// Metadata from the comment lines that precede an edge list.
#[derive(Default)]
struct Preamble {
    directed: Option<bool>,
    roles: Option<Vec<Role>>,
    /// Sources and targets have separate id ranges.
    is_bipartite: bool,
}

impl Preamble {
    fn parse(table: &Table, builder: &mut ImportBuilder) -> Self {
        let first = table.comments().first().filter(|line| line.starts_with('%'));
        if let Some(kind @ ("sym" | "asym" | "bip")) = first.and_then(|line| line[1..].split_whitespace().next()) {
            builder.add_format_detail("KONECT");
            let standard_roles = [Role::Source, Role::Target, Role::Weight, Role::Time].into_iter();
            let roles = standard_roles.chain(std::iter::repeat(Role::Skip)).take(table.width()).collect();
            return Self { directed: Some(kind == "asym"), roles: Some(roles), is_bipartite: kind == "bip" };
        }
        let directed = table.comments().iter().find_map(|line| {
            let line = line.trim_start_matches(['#', '%', ' ']).to_lowercase();
            ["undirected", "directed"].iter().position(|keyword| line.starts_with(&format!("{keyword} graph")))
        });
        if directed.is_some() {
            builder.add_format_detail("SNAP");
        }
        Self { directed: directed.map(|index| index == 1), ..Self::default() }
    }
}

pub(super) fn read_edges(table: Table, builder: &mut ImportBuilder) -> Result<()> {
    let origin = table.origin;
    let preamble = Preamble::parse(&table, builder);
    let layout = match (preamble.roles, &builder.options.columns) {
        (Some(roles), None) if roles.len() >= Role::ENDPOINTS.len() => ColumnLayout::from_roles(&roles, table.width()),
        (_, specified) => {
            columns::assign_roles(&table, specified.as_ref()).map_err(|error| origin.create_error(error))?
        }
    };
    report_layout(&table, &layout, builder);
    let mut resolver = EndpointResolver::new(&table, &layout, preamble.is_bipartite, builder)?;
    let properties = list_property_columns(&table, &layout, builder);
    let mut ids = layout.get_column(Role::Id).map(|_| EdgeIdIndex::default());
    if ids.is_some() {
        builder.graph.keep_duplicate_edges();
    }
    builder.has_end_times = layout.get_column(Role::EndTime).is_some() && !is_edges_view(&table);
    let (span_reader, mut spans) = (SpanReader::new(&table, &layout, builder), Vec::new());
    let mut endpoint_cells = EndpointCells::new(&table, &layout, builder);
    let columns = layout.get_endpoint_columns();
    let mut detect_lists = |columns| ListSyntax::detect(&table, columns, builder).map_err(|it| origin.create_error(it));
    let list_syntaxes = [detect_lists(columns)?, detect_lists([columns[1], columns[0]])?];
    let mut nodes = [Vec::new(), Vec::new()];
    builder.graph.reserve(table.max_row_count, 0);
    table.for_each_row_with_nodes(if resolver.is_plain { &columns } else { &[] }, builder, |builder, row| {
        let row = &*endpoint_cells.normalize_row(row)?;
        if !endpoint_cells.check_row(row, builder)? {
            return Ok(());
        }
        for (side, nodes) in nodes.iter_mut().enumerate() {
            nodes.clear();
            for cell in list_syntaxes[side].split_cell(row.get(columns[side])) {
                nodes.extend(resolver.resolve_node(side, cell, row, &layout, builder).transpose()?);
            }
        }
        let [sources, targets] = &nodes;
        let Some((&source, &target)) = sources.first().zip(targets.first()) else { return Ok(()) };
        let mut edge = ParsedEdge::new(source, target);
        edge.label = builder.graph.add_label(layout.get_cell(row, Role::Label));
        edge.directed = match layout.get_cell(row, Role::Directed) {
            "" => preamble.directed,
            direction => Some(values::parse_direction(direction)?),
        };
        if !properties.is_empty() {
            edge.record = read_record(row, &properties, builder)?;
        }
        spans.clear();
        span_reader.read_spans(row, builder, &mut spans)?;
        if let ([span], [_], [_], None) = (&spans[..], &sources[..], &targets[..], &ids) {
            return builder.add_edge(ParsedEdge { span: *span, ..edge }, row.line);
        }
        let counts = [spans.len(), sources.len(), targets.len()];
        let edge_count = counts.into_iter().fold(1, usize::saturating_mul);
        if edge_count > limits::MAX_LIST_PAIRS && !counts.contains(&edge_count) {
            return Err(ParseError::TooManyPairs);
        }
        for (&span, &source, &target) in iproduct!(&spans, sources, targets) {
            (edge.span, edge.endpoints) = (span, [source, target]);
            if ids.as_mut().is_some_and(|ids| ids.is_duplicate(layout.get_cell(row, Role::Id), edge)) {
                builder.increment_counter("rows that repeat an edge and its id, skipped", row.line);
            } else {
                builder.add_edge(edge, row.line)?;
            }
        }
        Ok::<_, ParseError>(())
    })?;
    if let Some(name) = ["NULL", "NA", "NaN", "nan", "None"].iter().find(|name| builder.graph.find_node(name).is_some())
    {
        builder.add_note(format!("'{name}' is read as the name of a node; an empty cell is a missing value"));
    }
    resolver.finish(origin, builder)
}

fn report_layout(table: &Table, layout: &ColumnLayout, builder: &mut ImportBuilder) {
    for column in 0..table.width() {
        let role = layout.get_role(column);
        let is_also_label = role != Role::Label && layout.get_column(Role::Label) == Some(column);
        let description = match role {
            Role::Source if is_also_label => "source and label",
            Role::Target if is_also_label => "target and label",
            _ => role.description(),
        };
        builder.record_column(&table.get_column_name(column), description);
    }
}

/// Whether `table` has the columns of `lode_edges`, where an edge without an end time is an instant.
fn is_edges_view(table: &Table) -> bool {
    let names = table.header().unwrap_or_default();
    ["source", "target", "directed", "time", "end_time"]
        .iter()
        .all(|expected| names.iter().any(|name| name == expected))
}

/// A weight column is the property `weight`, and also keeps its own name if it has one.
fn list_property_columns(
    table: &Table,
    layout: &ColumnLayout,
    builder: &mut ImportBuilder,
) -> Vec<(String, ValueColumn)> {
    let mut properties = Vec::new();
    for column in 0..table.width() {
        let (role, is_weight) = (layout.get_role(column), layout.get_column(Role::Weight) == Some(column));
        let name = match table.header() {
            Some(names) if let Some(name) = exported::strip_property_prefix(&names[column]) => name.to_owned(),
            Some(_) => headers::get_plain_name(&table.get_column_name(column)).to_owned(),
            None => format!("column{}", column + 1),
        };
        let is_graph_name = name == "graph" && is_edges_view(table);
        let has_own_name =
            role == Role::Weight && table.header().is_some() && !name.eq_ignore_ascii_case(WEIGHT_PROPERTY);
        let own_name = (role == Role::Property && !is_graph_name || has_own_name).then_some(name);
        if own_name.is_some() || is_weight {
            let values = ValueColumn::new(table, column, is_weight, builder).with_serial_dates(table, builder);
            values.report_format(table, builder);
            if is_weight && !values.is_numeric() && !table.is_export() {
                builder.add_note("the weights are not comparable numbers, so they are stored as a text property");
            }
            // The first property of a name wins, and the weight column has priority over a column named weight.
            properties.splice(..0, is_weight.then(|| (WEIGHT_PROPERTY.to_owned(), values)));
            properties.extend(own_name.map(|name| (name, values)));
        }
    }
    properties
}

fn read_record(
    row: &Row,
    properties: &[(String, ValueColumn)],
    builder: &mut ImportBuilder,
) -> Result<Option<RecordId>, ParseError> {
    let mut record = smallvec::SmallVec::<(&str, Cow<str>), 8>::new();
    for (name, values) in properties {
        record.push((name, values.read_value(row, builder)?));
    }
    Ok(builder.graph.add_record(&mut record))
}

/// The edges seen for each edge id. A join can repeat one edge many times, with different properties.
#[derive(Default)]
struct EdgeIdIndex {
    ids: Interner,
    first_edges: Vec<ParsedEdge>,
    /// Empty unless different edges share an id, or have none.
    additional_edges: HashSet<(usize, ParsedEdge)>,
}

impl EdgeIdIndex {
    fn is_duplicate(&mut self, id: &str, edge: ParsedEdge) -> bool {
        let (id, key) = (self.ids.intern(id) as usize, ParsedEdge { record: None, ..edge });
        match self.first_edges.get(id) {
            Some(&first) => first == key || !self.additional_edges.insert((id, key)),
            None => {
                self.first_edges.push(key);
                false
            }
        }
    }
}
