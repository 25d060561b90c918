//! Reads Cytoscape's simple interaction format. A line has a node, a relation and its targets, or only a node.

use itertools::Itertools;

use crate::Result;
use crate::import::builder::{ImportBuilder, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::table::split_tokens;

pub(in crate::import) fn read_sif(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    // If any line contains a tab, tabs are the separator and names may contain spaces.
    let has_tabs = input.text.lines().any(|line| line.trim().contains('\t'));
    input.for_each_line(|line_number, line| {
        if line.starts_with("# ") {
            builder.increment_counter("comment lines skipped", line_number);
            return Ok(());
        }
        let cells: Vec<&str> = if has_tabs { line.split('\t').collect() } else { split_tokens(line).try_collect()? };
        match &cells[..] {
            [source, ..] if source.trim().is_empty() => return Err(ParseError::MissingEndpoint("source")),
            [node] => drop(builder.graph.add_node(node)),
            [source, relation, targets @ ..] if !targets.is_empty() => {
                let (source, label) = (builder.graph.add_node(source), builder.graph.add_label(relation));
                for target in targets.iter().filter(|target| !target.trim().is_empty()) {
                    let target = builder.graph.add_node(target);
                    builder.add_edge(ParsedEdge { label, ..ParsedEdge::new(source, target) }, line_number)?;
                }
            }
            _ => return Err(ParseError::unexpected("a node, a relation and its targets", line)),
        }
        Ok(())
    })
}
