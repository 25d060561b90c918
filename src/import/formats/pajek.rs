//! Reads Pajek networks and projects. Only a project's first network is read. Its partitions and vectors become
//! attributes.

use std::collections::HashMap;

use html_escape::decode_html_entities;
use itertools::Itertools;

use super::numbered::{NumberedNodes, is_nonzero, parse_count};
use super::property_graph::{Properties, PropertyGraphReader};
use crate::Result;
use crate::graph::LabelId;
use crate::graph::properties::WEIGHT_PROPERTY;
use crate::import::builder::{ImportBuilder, ParsedEdge, TimeSpan};
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::table::split_tokens;
use crate::import::{headers, values};

const MAX_TITLE_LINES: u64 = 10;

const VERTEX_SHAPES: &str = "ellipse box diamond triangle cross empty house man woman";

/// The parameters with which Pajek draws a vertex or a line.
const DRAWING_PARAMETERS: &str = "s_size x_fact y_fact phi r q ic bc bw lc la lr lphi fos font sh shape url \
                                  w c p s a ap lp h1 h2 a1 a2 k1 k2";

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Start,
    Vertices,
    Pairs {
        directed: bool,
    },
    Lists {
        directed: bool,
    },
    /// Holds the number of cells read so far.
    Matrix(usize),
    /// A partition or a vector.
    Values,
    Skipped,
}

struct PajekReader<'a> {
    input: &'a Input<'a>,
    graph: PropertyGraphReader,
    section: Section,
    nodes: Option<NumberedNodes>,
    /// In a two-mode network, the number of nodes in the first mode.
    first_mode_size: Option<usize>,
    is_past_network: bool,
    label: LabelId,
    /// The label of each relation number that has a name.
    relations: HashMap<String, LabelId>,
    /// The name, the line and the values of each partition and vector.
    columns: Vec<(String, u64, Vec<&'a str>)>,
}

pub(in crate::import) fn read_pajek(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let mut reader = PajekReader {
        input,
        graph: PropertyGraphReader::default(),
        section: Section::Start,
        nodes: None,
        first_mode_size: None,
        is_past_network: false,
        label: LabelId::NONE,
        relations: HashMap::new(),
        columns: Vec::new(),
    };
    input.for_each_line(|line_number, line| match line.strip_prefix('*') {
        _ if line.starts_with(['%', '#']) => Ok(()),
        Some(heading) => reader.begin_section(heading, line_number, builder),
        None => reader.read_line(line, line_number, builder),
    })?;
    reader.check_matrix_size().map_err(|error| input.origin.create_error(error))?;
    let PajekReader { mut graph, nodes, columns, .. } = reader;
    let nodes = nodes
        .ok_or_else(|| input.origin.create_error(ParseError::MissingPart { element: "file", part: "*Vertices" }))?;
    for (name, line, values) in columns {
        if values.len() == nodes.0.len() {
            nodes.0.iter().zip(values).for_each(|(&node, value)| graph.add_property(node, &name, value));
        } else {
            builder.increment_counter("partitions and vectors of another size skipped", line);
        }
    }
    graph.finish(&input.origin, builder)
}

impl<'a> PajekReader<'a> {
    fn begin_section(&mut self, heading: &str, line: u64, builder: &mut ImportBuilder) -> Result<(), ParseError> {
        self.check_matrix_size()?;
        let (keyword, rest) = heading.split_once(char::is_whitespace).unwrap_or((heading, ""));
        let (keyword, rest) = (keyword.to_lowercase(), rest.trim());
        self.section = match keyword.as_str() {
            "vertices" if matches!(self.section, Section::Values | Section::Skipped) => self.section,
            "partition" | "vector" => {
                let name = if rest.is_empty() { &keyword } else { rest.trim_matches('"') };
                self.columns.push((name.to_owned(), line, Vec::new()));
                Section::Values
            }
            "network" if self.nodes.is_none() => Section::Start,
            "vertices" if self.nodes.is_none() => {
                let mut counts = rest.split_whitespace();
                let count = parse_count(counts.next(), "the number of vertices")?;
                self.first_mode_size =
                    counts.next().and_then(|first| first.parse().ok()).filter(|&first| first < count);
                self.nodes = Some(NumberedNodes::add_nodes(count, "", self.input, builder)?);
                Section::Vertices
            }
            "network" | "vertices" => {
                self.is_past_network = true;
                builder.increment_counter("further networks skipped", line);
                Section::Skipped
            }
            "arcs" | "edges" | "arcslist" | "edgeslist" | "matrix" if self.is_past_network => Section::Skipped,
            "arcs" | "edges" => Section::Pairs { directed: keyword == "arcs" },
            "arcslist" | "edgeslist" => Section::Lists { directed: keyword == "arcslist" },
            "matrix" => Section::Matrix(0),
            "permutation" | "cluster" | "hierarchy" => {
                builder.increment_counter("permutations, clusters and hierarchies skipped", line);
                Section::Skipped
            }
            _ => return Err(ParseError::unexpected("a section such as *Vertices, *Arcs or *Edges", heading)),
        };
        // A relation number and name, as in `*Arcs :2 "likes"`.
        let tokens: Vec<&str> = split_tokens(rest.strip_prefix(':').unwrap_or_default()).take(2).try_collect()?;
        if let [number, name] = tokens[..] {
            self.relations.insert(number.to_owned(), builder.graph.add_label(&decode_html_entities(name)));
        }
        self.label = tokens.first().map_or(LabelId::NONE, |number| self.get_relation_label(number, builder));
        Ok(())
    }

    fn get_relation_label(&self, number: &str, builder: &mut ImportBuilder) -> LabelId {
        self.relations.get(number).copied().unwrap_or_else(|| builder.graph.add_label(number))
    }

    /// Returns the row count, the column count, and the offset of the first column's node number.
    fn get_matrix_shape(&self) -> (usize, usize, usize) {
        let count = self.nodes.as_ref().map_or(0, |nodes| nodes.0.len());
        self.first_mode_size.map_or((count, count, 0), |first| (first, count - first, first))
    }

    fn check_matrix_size(&self) -> Result<(), ParseError> {
        let (rows, columns, _) = self.get_matrix_shape();
        match self.section {
            Section::Matrix(actual) if actual != rows * columns => {
                Err(ParseError::EntryCount { actual, expected: rows * columns })
            }
            _ => Ok(()),
        }
    }

    fn read_line(&mut self, text: &'a str, line: u64, builder: &mut ImportBuilder) -> Result<(), ParseError> {
        match (self.section, self.columns.last_mut()) {
            (Section::Skipped, _) => return Ok(()),
            (Section::Start, _) if line <= MAX_TITLE_LINES => {
                builder.increment_counter("title lines skipped", line);
                return Ok(());
            }
            (Section::Values, Some((.., values))) => {
                values.extend(text.split_whitespace());
                return Ok(());
            }
            _ => {}
        }
        let nodes = self.nodes.as_ref().ok_or_else(|| ParseError::unexpected("*Vertices", text))?;
        let mut cells: Vec<&str> = split_tokens(text).try_collect()?;
        // A line may start with its relation number, as in `2: 1 3`.
        let relation = cells.first().and_then(|cell| cell.strip_suffix(':'));
        let label = relation.map_or(self.label, |number| self.get_relation_label(number, builder));
        cells.drain(..usize::from(relation.is_some()));
        let parse_node = |index: usize| nodes.parse(cells.get(index).copied());
        let make_edge = |source, target, directed| ParsedEdge {
            label,
            directed: Some(directed),
            ..ParsedEdge::new(source, target)
        };
        match self.section {
            Section::Vertices => {
                let node = parse_node(0)?;
                self.graph.add_property(node, "label", &decode_html_entities(cells.get(1).unwrap_or(&"")));
                let is_position = |cell: &&str| {
                    values::parse_number(cell).is_some() || headers::contains_word(VERTEX_SHAPES, &cell.to_lowercase())
                };
                for (name, value) in parse_properties(cells.iter().copied().skip(2).skip_while(is_position)) {
                    // Pajek's own label is the name of the vertex.
                    self.graph.add_property(node, if name == "label" { "labels" } else { &name }, &value);
                }
            }
            Section::Pairs { directed } => {
                let mut edge = make_edge(parse_node(0)?, parse_node(1)?, directed);
                edge.record = cells.get(2).and_then(|weight| builder.add_weight_record(weight));
                if edge.record.is_some() {
                    builder.record_column("edge values", "weight");
                }
                let mut properties =
                    parse_properties(cells.iter().copied().skip(2 + usize::from(edge.record.is_some())));
                if !properties.is_empty() {
                    properties.iter_mut().filter(|pair| pair.0 == "l").for_each(|pair| pair.0 = "label".to_owned());
                    properties.extend(edge.record.map(|_| (WEIGHT_PROPERTY.to_owned(), cells[2].to_owned())));
                    let ([label, start, end], record) = self.graph.extract_edge_fields(&properties, builder)?;
                    if !label.1.is_empty() {
                        edge.label = builder.graph.add_label(label.1);
                    }
                    (edge.span, edge.record) = (builder.parse_span(start.1, end.1, start.0 != "time", line)?, record);
                }
                let Some((_, intervals)) = text.strip_suffix(']').and_then(|text| text.rsplit_once('[')) else {
                    return builder.add_edge(edge, line);
                };
                for interval in intervals.split(',') {
                    edge.span = parse_interval(interval.trim(), line, builder)?;
                    builder.add_edge(edge, line)?;
                }
            }
            Section::Lists { directed } => {
                (1..cells.len()).try_for_each(|index| {
                    builder.add_edge(make_edge(parse_node(0)?, parse_node(index)?, directed), line)
                })?;
            }
            Section::Matrix(cell_count) => {
                let (rows, columns, column_offset) = self.get_matrix_shape();
                if cell_count + cells.len() > rows * columns {
                    return Err(ParseError::EntryCount { actual: cell_count + cells.len(), expected: rows * columns });
                }
                for (index, cell) in (cell_count..).zip(&cells) {
                    if is_nonzero(cell)? {
                        let (source, target) = (index / columns + 1, column_offset + index % columns + 1);
                        let edge = make_edge(nodes.get(source)?, nodes.get(target)?, true);
                        let record = builder.add_weight_record(cell);
                        builder.add_edge(ParsedEdge { record, ..edge }, line)?;
                    }
                }
                self.section = Section::Matrix(cell_count + cells.len());
            }
            Section::Start | Section::Values | Section::Skipped => {}
        }
        Ok(())
    }
}

/// Parses the pairs of a name and a value that end a line, before any time intervals. NetworkX writes attributes there.
fn parse_properties<'a>(cells: impl Iterator<Item = &'a str>) -> Properties {
    let pairs = cells.tuples().take_while(|(name, _)| !name.starts_with('['));
    let properties = pairs.filter(|(name, _)| !headers::contains_word(DRAWING_PARAMETERS, &name.to_lowercase()));
    properties.map(|(name, value)| (name.to_owned(), decode_html_entities(value).into_owned())).collect()
}

/// Parses `3`, `3-7`, or the open interval `3-*`.
fn parse_interval(interval: &str, line: u64, builder: &mut ImportBuilder) -> Result<TimeSpan, ParseError> {
    match interval.split_once('-') {
        Some((start, "*")) if !start.is_empty() => Ok(TimeSpan::Open(builder.parse_time(start, line)?, None)),
        Some((start, end)) => builder.parse_span(start, end, false, line),
        None => builder.parse_span(interval, "", false, line),
    }
}
