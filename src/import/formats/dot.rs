//! Reads Graphviz DOT. Subgraphs are flattened. Attributes that only affect the drawing are ignored.

use std::collections::BTreeMap;

use graphviz_rust::dot_structures::{Attribute, EdgeTy, Graph, GraphAttributes, Id, Stmt, Vertex};
use itertools::Itertools;

use super::property_graph::{EdgeDeclaration, Properties, PropertyGraphReader};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::headers::contains_word;
use crate::import::input::Input;
use crate::import::limits;
use crate::import::table::catch_panic;

const DRAWING_ATTRIBUTES: &str = "pos lp width height fontname fontsize fontcolor margin arrowsize fixedsize tooltip \
                                  constraint minlen headport tailport lhead ltail";

/// The parser backtracks once for each enclosing subgraph. This is the allowed average number of passes over a byte.
const MAX_PASSES_PER_BYTE: u64 = 64;

type Attributes = BTreeMap<String, String>;

pub(in crate::import) fn read_dot(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    check_nesting(&input.text).map_err(|error| input.origin.create_error(error))?;
    let graph = catch_panic(input, || Ok::<_, ParseError>(graphviz_rust::parse(&input.text)))?.map_err(|message| {
        // The message starts with ` --> LINE:COLUMN` and ends with `= expected ...`.
        let line = message.split_once("--> ").and_then(|(_, rest)| rest.split(':').next()?.parse().ok());
        input.origin.create_error_at(
            line.unwrap_or(1),
            format!("not valid DOT: {}", message.rsplit("= ").next().unwrap_or_default()),
        )
    })?;
    let (directed, statements) = match &graph {
        Graph::Graph { stmts, .. } => (false, stmts),
        Graph::DiGraph { stmts, .. } => (true, stmts),
    };
    let remaining_bytes = limits::get_max_expanded_bytes(input.text.len());
    let mut reader =
        DotReader { graph: Default::default(), nodes: BTreeMap::new(), directed, remaining_bytes, builder };
    reader.read_statements(statements, Default::default()).map_err(|error| input.origin.create_error(error))?;
    let DotReader { mut graph, nodes, .. } = reader;
    for (id, attributes) in nodes {
        let properties: Properties = attributes.into_iter().filter(|(_, value)| value != "\\N").collect();
        graph.add_node(&id, &properties, builder).map_err(|error| input.origin.create_error(error))?;
    }
    graph.finish(&input.origin, builder)
}

/// Rejects nesting that would overflow the stack, or that would take the parser exponential time.
fn check_nesting(text: &str) -> Result<(), ParseError> {
    let (mut depth, mut cost, mut is_quoted, mut is_escaped) = (0_u32, 0_u64, false, false);
    let (mut html_depth, mut max_html_depth) = (0_usize, 0);
    for byte in text.bytes() {
        match byte {
            b'"' if !is_escaped => is_quoted = !is_quoted,
            b'{' if !is_quoted => depth += 1,
            b'}' if !is_quoted => depth = depth.saturating_sub(1),
            b'<' if !is_quoted => html_depth += 1,
            b'>' if !is_quoted => html_depth = html_depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
        max_html_depth = max_html_depth.max(html_depth);
        cost = cost.saturating_add(2_u64.saturating_pow(depth.saturating_sub(1)));
    }
    let is_too_deep = cost > MAX_PASSES_PER_BYTE * text.len() as u64 + (1 << 20) || max_html_depth > 10;
    if is_too_deep { Err(ParseError::DotNestingLimit) } else { Ok(()) }
}

struct DotReader<'a, 'options> {
    graph: PropertyGraphReader,
    /// A node may be mentioned several times, so its attributes are collected first.
    nodes: BTreeMap<String, Attributes>,
    directed: bool,
    /// Default attributes are copied to every element, and `{a b} -> {c d}` is a product, so both need a limit.
    remaining_bytes: u64,
    builder: &'a mut ImportBuilder<'options>,
}

impl DotReader<'_, '_> {
    /// `defaults` are the inherited attributes of nodes and of edges. Returns the nodes that `statements` mention.
    fn read_statements(
        &mut self,
        statements: &[Stmt],
        mut defaults: [Attributes; 2],
    ) -> Result<Vec<String>, ParseError> {
        let mut mentioned = Vec::new();
        for statement in statements {
            self.charge_copy(&defaults[0])?;
            self.charge_copy(&defaults[1])?;
            match statement {
                Stmt::GAttribute(GraphAttributes::Node(attributes)) => {
                    defaults[0].extend(decode_attributes(attributes))
                }
                Stmt::GAttribute(GraphAttributes::Edge(attributes)) => {
                    defaults[1].extend(decode_attributes(attributes))
                }
                Stmt::GAttribute(GraphAttributes::Graph(_)) | Stmt::Attribute(_) => {}
                Stmt::Subgraph(subgraph) => mentioned.extend(self.read_statements(&subgraph.stmts, defaults.clone())?),
                Stmt::Node(node) => {
                    let id = decode_id(&node.id.0);
                    self.nodes
                        .entry(id.clone())
                        .or_insert_with(|| defaults[0].clone())
                        .extend(decode_attributes(&node.attributes));
                    mentioned.push(id);
                }
                Stmt::Edge(edge) => {
                    let vertices = match &edge.ty {
                        EdgeTy::Pair(source, target) => vec![source, target],
                        EdgeTy::Chain(vertices) => vertices.iter().collect(),
                    };
                    let groups: Vec<_> =
                        vertices.into_iter().map(|vertex| self.read_vertex(vertex, &defaults)).try_collect()?;
                    let mut attributes = defaults[1].clone();
                    attributes.extend(decode_attributes(&edge.attributes));
                    self.add_edges(&groups, attributes)?;
                    mentioned.extend(groups.into_iter().flatten());
                }
            }
        }
        Ok(mentioned.into_iter().unique().collect())
    }

    fn read_vertex(&mut self, vertex: &Vertex, defaults: &[Attributes; 2]) -> Result<Vec<String>, ParseError> {
        self.charge_copy(&defaults[0])?;
        match vertex {
            Vertex::S(subgraph) => self.read_statements(&subgraph.stmts, defaults.clone()),
            Vertex::N(node) => {
                let id = decode_id(&node.0);
                self.nodes.entry(id.clone()).or_insert_with(|| defaults[0].clone());
                Ok(vec![id])
            }
        }
    }

    /// Connects each node of a group to each node of the next group.
    fn add_edges(&mut self, groups: &[Vec<String>], mut attributes: Attributes) -> Result<(), ParseError> {
        let direction = attributes.remove("dir").filter(|_| self.directed);
        let has_id = attributes.remove("key").or(attributes.remove("id")).is_some();
        let directed = Some(self.directed && !matches!(direction.as_deref(), Some("none" | "both")));
        let properties: Properties = attributes.clone().into_iter().collect();
        for (source, target) in
            groups.array_windows().flat_map(|[sources, targets]| sources.iter().cartesian_product(targets))
        {
            self.charge_copy(&attributes)?;
            let endpoints = if direction.as_deref() == Some("back") { [target, source] } else { [source, target] };
            let endpoints = endpoints.map(String::as_str);
            let edge =
                EdgeDeclaration { endpoints, directed, has_id, intervals: &[], properties: &properties, line: 1 };
            self.graph.add_edge(&edge, self.builder)?;
        }
        Ok(())
    }

    fn charge_copy(&mut self, attributes: &Attributes) -> Result<(), ParseError> {
        const BYTES_PER_ENTRY: usize = 32;
        let bytes = attributes.iter().map(|(name, value)| name.len() + value.len() + BYTES_PER_ENTRY).sum::<usize>()
            + BYTES_PER_ENTRY;
        let limit = limits::get_max_expanded_bytes(0);
        self.remaining_bytes =
            self.remaining_bytes.checked_sub(bytes as u64).ok_or(ParseError::DefaultValueLimit(limit))?;
        Ok(())
    }
}

fn decode_attributes(attributes: &[Attribute]) -> impl Iterator<Item = (String, String)> {
    let pairs = attributes.iter().map(|Attribute(name, value)| (decode_id(name), decode_id(value)));
    pairs.filter(|(name, _)| !contains_word(DRAWING_ATTRIBUTES, name))
}

fn decode_id(id: &Id) -> String {
    match id {
        Id::Plain(text) | Id::Anonymous(text) => text.trim().to_owned(),
        Id::Html(text) => text.trim().get(1..text.trim().len() - 1).unwrap_or_default().trim().to_owned(),
        Id::Escaped(text) => {
            let parts = text.get(1..text.len() - 1).unwrap_or_default().split("\\\\");
            let text = parts.map(|part| part.replace("\\\"", "\"").replace("\\n", "\n")).join("\\");
            html_escape::decode_html_entities(text.trim()).into_owned()
        }
    }
}
