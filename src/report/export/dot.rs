//! A subgraph in Graphviz's DOT language.

use std::io::Write;

use crate::Result;
use crate::report::subgraph::Subgraph;
use crate::search::TaskContext;
use crate::text::quote_dot_label;

pub(super) fn write_subgraph(subgraph: &Subgraph, task: &TaskContext, output: &mut dyn Write) -> Result<()> {
    writeln!(output, "digraph {{")?;
    for &node in subgraph.nodes.keys() {
        writeln!(output, "  n{} [label={}]", node.0, quote_dot_label(&[subgraph.graph.node_name(node)]))?;
    }
    for edge in &subgraph.edges {
        task.check_cancelled()?;
        let label = quote_dot_label(&[subgraph.graph.label_name(edge.label)]);
        let direction = if edge.directed { "" } else { ", dir=none" };
        writeln!(output, "  n{} -> n{} [label={label}{direction}]", edge.source.0, edge.target.0)?;
    }
    Ok(writeln!(output, "}}")?)
}
