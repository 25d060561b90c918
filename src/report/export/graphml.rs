//! A subgraph as GraphML, converted from its node table and its edge table.

use std::io::Write;

use super::graph_tables::{EDGE_ID_COLUMN, EdgeTableLayout, list_node_columns, write_edge_table, write_node_table};
use crate::Result;

use crate::report::subgraph::Subgraph;
use crate::report::table::{RowSink, Value};
use crate::search::TaskContext;
use crate::text::escape_xml;

// The columns before these indices become XML attributes, and the others become `<data>` elements.
const FIRST_NODE_DATA_COLUMN: usize = 1;
const FIRST_EDGE_DATA_COLUMN: usize = 3;

pub(super) fn write_subgraph(subgraph: &Subgraph, task: &TaskContext, output: &mut dyn Write) -> Result<()> {
    writeln!(
        output,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">"
    )?;
    let mut write_key = |tag: &str, column: usize, name: &str, data_type: &str| {
        let name = escape_xml(name);
        writeln!(output, "<key id=\"{tag}{column}\" for=\"{tag}\" attr.name=\"{name}\" attr.type=\"{data_type}\"/>")
    };
    for (column, name) in list_node_columns(subgraph).iter().enumerate().skip(FIRST_NODE_DATA_COLUMN) {
        write_key("node", column, name, "string")?;
    }
    let columns = EdgeTableLayout::new(subgraph).columns;
    let id_column = columns.iter().position(|(name, _)| name == EDGE_ID_COLUMN);
    for (column, (name, is_numeric)) in columns.iter().enumerate().skip(FIRST_EDGE_DATA_COLUMN) {
        let is_integer = (name == "time" || name == "end_time") && subgraph.time_scale.decimals == 0;
        if Some(column) != id_column {
            write_key(
                "edge",
                column,
                name,
                if !is_numeric {
                    "string"
                } else if is_integer {
                    "long"
                } else {
                    "double"
                },
            )?;
        }
    }
    let is_directed = subgraph.edges.iter().any(|edge| edge.directed);
    writeln!(output, "<graph edgedefault=\"{}\">", if is_directed { "directed" } else { "undirected" })?;
    write_node_table(subgraph, task, &mut ElementWriter { output, tag: "node", is_directed, id_column: None })?;
    write_edge_table(subgraph, task, &mut ElementWriter { output, tag: "edge", is_directed, id_column })?;
    Ok(writeln!(output, "</graph>\n</graphml>")?)
}

/// Writes each row of a node table or an edge table as an XML element.
struct ElementWriter<'a> {
    output: &'a mut dyn Write,
    tag: &'static str,
    /// Whether the graph's `edgedefault` is `directed`.
    is_directed: bool,
    /// The column that becomes the `id` attribute of an edge.
    id_column: Option<usize>,
}

impl RowSink for ElementWriter<'_> {
    fn write_header(&mut self, _: &[&str]) -> Result<()> {
        Ok(())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        let (tag, escape_cell) = (self.tag, |column: usize| match values[column] {
            Value::Real(number) => number.to_string(),
            ref value => escape_xml(&value.to_string()),
        });
        let first_data_column = if tag == "node" {
            write!(self.output, "<node id=\"{}\">", escape_cell(0))?;
            FIRST_NODE_DATA_COLUMN
        } else {
            let direction = if self.is_directed && escape_cell(2) == "Undirected" { " directed=\"false\"" } else { "" };
            let id = self.id_column.map_or(String::new(), |column| format!(" id=\"e{}\"", escape_cell(column)));
            write!(self.output, "<edge{id} source=\"{}\" target=\"{}\"{direction}>", escape_cell(0), escape_cell(1))?;
            FIRST_EDGE_DATA_COLUMN
        };
        for column in (first_data_column..values.len())
            .filter(|&column| values[column] != Value::Null && Some(column) != self.id_column)
        {
            write!(self.output, "<data key=\"{tag}{column}\">{}</data>", escape_cell(column))?;
        }
        Ok(writeln!(self.output, "</{tag}>")?)
    }
}
