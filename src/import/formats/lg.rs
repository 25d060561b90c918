//! Reads the line format of gSpan and GraMi: `t # graph`, `v id label`, `e source target label`.
//!
//! Neither declares a direction. A gSpan file contains many undirected graphs, whose nodes are named `graph:id`. A
//! GraMi file contains one graph, which is read as directed.

use std::collections::HashSet;

use crate::Result;
use crate::graph::{Attribute, MEMBER_FIELD};
use crate::import::builder::{ImportBuilder, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::nodes;

/// The graph name is a prefix of every node name, so its length is limited.
const MAX_GRAPH_NAME_BYTES: usize = 200;

pub(in crate::import) fn read_lg(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let headings =
        || input.text.lines().map(|line| split_first_token(line.trim())).filter(|(keyword, _)| *keyword == "t");
    let has_multiple_graphs = headings().filter(|(_, rest)| parse_graph_name(rest) != "-1").nth(1).is_some();
    builder.directed_by_default = headings().nth(1).is_none();
    let (mut prefix, mut graph_names) = (String::new(), HashSet::new());
    input.for_each_line(|line_number, line| {
        let (keyword, rest) = split_first_token(line);
        let (id, rest_of_line) = split_first_token(rest);
        match keyword {
            "t" if !graph_names.insert(parse_graph_name(rest)) => {
                return Err(ParseError::DuplicateDeclaration(line.into()));
            }
            "t" if parse_graph_name(rest).len() > MAX_GRAPH_NAME_BYTES => {
                return Err(ParseError::unexpected("a short name for the graph", line));
            }
            "t" if has_multiple_graphs => prefix = format!("{}:", parse_graph_name(rest)),
            "t" => {}
            "v" if !id.is_empty() => {
                let node = builder.graph.add_node(&format!("{prefix}{id}"));
                if let Some(value) = prefix.strip_suffix(':') {
                    builder.graph.add_attribute(node, Attribute { field: MEMBER_FIELD, value });
                }
                nodes::assign_label(builder, node, rest_of_line)?;
            }
            "e" | "u" | "d" => {
                let (target_id, label) = split_first_token(rest_of_line);
                let [source, target] = [id, target_id].map(|id| {
                    builder
                        .graph
                        .find_node(&format!("{prefix}{id}"))
                        .ok_or_else(|| ParseError::UndeclaredNode(id.into()))
                });
                let (label, directed) = (builder.graph.add_label(label), (keyword != "e").then_some(keyword == "d"));
                builder.add_edge(ParsedEdge { label, directed, ..ParsedEdge::new(source?, target?) }, line_number)?;
            }
            _ if line.starts_with(['#', '%']) => builder.increment_counter("comment lines skipped", line_number),
            _ => return Err(ParseError::unexpected("`t # graph`, `v id label` or `e source target label`", line)),
        }
        Ok(())
    })
}

fn split_first_token(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(token, rest)| (token, rest.trim_start()))
}

fn parse_graph_name(heading: &str) -> &str {
    split_first_token(heading.trim_start_matches('#').trim_start()).0
}
