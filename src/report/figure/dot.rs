//! Figures in Graphviz's DOT language. Timeline panels have no DOT representation and are omitted.

use std::io::{Result, Write};

use itertools::Itertools;

use super::diagram::Diagram;
use super::model::{FigureGroup, PanelContent};
use super::style::{Shape, Style};
use crate::text::quote_dot_label;

/// Writes one digraph, with a cluster for each group and a nested cluster for each panel.
pub(in crate::report) fn write_dot(groups: &[FigureGroup], output: &mut dyn Write) -> Result<()> {
    writeln!(output, "digraph {{\n  graph [rankdir=LR, fontname=Helvetica, labeljust=l, color=\"#dfe4ea\"]")?;
    writeln!(output, "  node [fontname=Helvetica, fontsize=12]\n  edge [fontname=Helvetica, fontsize=11]")?;
    // With rankdir=LR, Graphviz stacks the outer clusters from bottom to top.
    for (group_index, group) in groups.iter().enumerate().rev() {
        writeln!(output, "  subgraph cluster_{group_index} {{\n    label={}", quote_dot_label(&group.caption_lines))?;
        let panels = group.figures.iter().flat_map(|figure| &figure.panels);
        for (panel_index, panel) in panels.enumerate() {
            if let PanelContent::Diagram(diagram) = &panel.content {
                let cluster_id = format!("{group_index}_{panel_index}");
                writeln!(
                    output,
                    "    subgraph cluster_{cluster_id} {{\n      label={}",
                    quote_dot_label(&[&panel.heading])
                )?;
                write_diagram(diagram, &cluster_id, output)?;
                writeln!(output, "    }}")?;
            }
        }
        writeln!(output, "  }}")?;
    }
    writeln!(output, "}}")
}

fn write_diagram(diagram: &Diagram, cluster_id: &str, output: &mut dyn Write) -> Result<()> {
    let format_pen_attributes = |style: Style| {
        let width = if style.is_emphasised() { 2 } else { 1 };
        format!("color=\"{}\", fontcolor=\"{}\", penwidth={width}", style.get_stroke_colour(), style.get_text_colour())
    };
    let get_line_style = |style| if style == Style::Removed { "dashed" } else { "solid" };
    for (index, node) in diagram.nodes.iter().enumerate().filter(|(_, node)| !node.is_hidden) {
        let lines = node.lines.iter().chain([&node.note]).filter(|line| !line.is_empty()).collect_vec();
        writeln!(
            output,
            "      n{cluster_id}_{index} [label={}, shape={}, style=\"filled,{}\", fillcolor=\"{}\", {}]",
            quote_dot_label(&lines),
            if node.shape == Shape::Box { "box" } else { "ellipse" },
            if node.shape == Shape::Dotted { "dotted" } else { get_line_style(node.style) },
            node.style.get_fill_colour(),
            format_pen_attributes(node.style)
        )?;
    }
    for edge in diagram.edges.iter().filter(|edge| !edge.is_hidden) {
        writeln!(
            output,
            "      n{cluster_id}_{} -> n{cluster_id}_{} [label={}, dir={}, style={}, {}]",
            edge.source,
            edge.target,
            quote_dot_label(&[&edge.label]),
            if edge.is_directed { "forward" } else { "none" },
            get_line_style(edge.style),
            format_pen_attributes(edge.style)
        )?;
    }
    Ok(())
}
