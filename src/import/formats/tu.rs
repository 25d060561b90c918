//! Reads a graph collection of TU Dortmund: `NAME_A.txt` and the files beside it. Node 7 of graph 2 is named `2:7`.

use std::collections::HashSet;

use itertools::Itertools;

use super::numbered::parse_count;
use crate::Result;
use crate::graph::{Attribute, CLASS_FIELD, MEMBER_FIELD};
use crate::import::builder::{ImportBuilder, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::input::Input;

const PARTS: [&str; 6] =
    ["graph_indicator", "graph_labels", "node_labels", "node_attributes", "edge_labels", "edge_attributes"];

pub(in crate::import) fn read_tu(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let to_error = |error: ParseError| input.origin.create_error(error);
    let mut files = Vec::new();
    for part in PARTS {
        let file = input.decode_companion(&format!("_{part}.txt"), builder)?;
        files.extend(file.map(|(name, text)| (part, name, text)));
    }
    // Returns the lines of a companion file, which must have `expected` of them if that is known.
    let read_lines = |part: &str, expected: Option<usize>| {
        let Some((_, name, text)) = files.iter().find(|file| file.0 == part) else { return Ok(Vec::new()) };
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect_vec();
        match expected.filter(|&expected| expected != lines.len()) {
            Some(expected) => {
                Err(input.origin.create_error(format!("{name} has {} lines; expected {expected}", lines.len())))
            }
            None => Ok(lines),
        }
    };
    let parse_graph_number = |id| parse_count(Some(id), "the number of a graph").map_err(to_error);
    let graph_numbers: Vec<usize> =
        read_lines("graph_indicator", None)?.into_iter().map(parse_graph_number).try_collect()?;
    let Some(&graph_count) = graph_numbers.iter().max() else {
        return Err(to_error(ParseError::MissingPart { element: "collection", part: "file NAME_graph_indicator.txt" }));
    };
    let node_count = Some(graph_numbers.len());
    let (node_labels, node_attributes) =
        (read_lines("node_labels", node_count)?, read_lines("node_attributes", node_count)?);
    let graph_labels = read_lines("graph_labels", Some(graph_count))?;
    let mut nodes = Vec::new();
    for (index, &graph_number) in graph_numbers.iter().enumerate() {
        let node = builder.graph.add_node(&format!("{graph_number}:{}", index + 1));
        let label = builder.graph.add_label(node_labels.get(index).unwrap_or(&""));
        builder.graph.set_label(node, label);
        builder.graph.add_attribute(node, Attribute { field: MEMBER_FIELD, value: &graph_number.to_string() });
        if let Some(value) = graph_labels.get(graph_number.wrapping_sub(1)) {
            builder.graph.add_attribute(node, Attribute { field: CLASS_FIELD, value });
        }
        for (field, value) in split_attributes(node_attributes.get(index)) {
            builder.graph.add_attribute(node, Attribute { field: &field, value });
        }
        nodes.push(node);
    }
    let mut edges = Vec::new();
    input.for_each_line(|line_number, line| {
        let parse_node = |token: Option<&str>| {
            let number = parse_count(token, "the number of a node")?;
            nodes.get(number.wrapping_sub(1)).copied().ok_or(ParseError::NodeOutOfRange { number, count: nodes.len() })
        };
        let mut tokens = line.split([',', ';', ' ', '\t']).filter(|token| !token.is_empty());
        edges.push((line_number, [parse_node(tokens.next())?, parse_node(tokens.next())?]));
        Ok::<_, ParseError>(())
    })?;
    let (edge_labels, edge_attributes) =
        (read_lines("edge_labels", Some(edges.len()))?, read_lines("edge_attributes", Some(edges.len()))?);
    // An undirected collection lists every edge in both directions.
    let pairs: HashSet<_> = edges.iter().map(|edge| edge.1).collect();
    let directed = Some(!pairs.iter().all(|&[source, target]| pairs.contains(&[target, source])));
    for (index, (line, [source, target])) in edges.into_iter().enumerate() {
        let attributes = split_attributes(edge_attributes.get(index)).collect_vec();
        let record =
            builder.graph.add_record(&mut attributes.iter().map(|(name, value)| (name.as_str(), value)).collect_vec());
        let label = builder.graph.add_label(edge_labels.get(index).unwrap_or(&""));
        builder
            .add_edge(ParsedEdge { label, record, directed, ..ParsedEdge::new(source, target) }, line)
            .map_err(to_error)?;
    }
    Ok(())
}

/// Names the comma-separated values of `line` as `attribute1`, `attribute2` and so on.
fn split_attributes<'a>(line: Option<&&'a str>) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
    let values = line.copied().into_iter().flat_map(|line| line.split(',')).map(str::trim);
    (1..)
        .zip(values)
        .filter(|(_, value)| !value.is_empty())
        .map(|(number, value)| (format!("attribute{number}"), value))
}
