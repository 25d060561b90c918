//! Draws a rule before and after its step, and an anomaly next to the rule from which it deviates.

use super::input_graph::load_run_graph;
use super::options::NodeLabels;
use super::settings::Settings;
use super::structure::{load_rule, load_structure};
use super::tag::{Effect, Tag};
use crate::Result;
use crate::graph::Graph;
use crate::pattern::graph::{SmallGraph, format_variable};
use crate::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol};
use crate::store::{ResultKind, Store, StoredResult};
use crate::text::format_count;

pub(super) fn draw_result(store: &Store, result: &StoredResult) -> Result<Figure> {
    let (input_graph, pattern) = (load_run_graph(store, &result.run)?, load_structure(store, result)?.graph);
    let has_named_labels = result.run.parse_options::<Settings>()?.options.node_labels == Some(NodeLabels::Names);
    let draw_panel = |graph: SmallGraph<Appearance>| build_diagram(graph, has_named_labels);
    let draw_after = |graph: &SmallGraph<Tag>| graph.map_labels(|tag| get_appearance_after(tag, &input_graph));
    let has_antecedent = pattern.iter_labels().any(Tag::is_preexisting);
    let mut headings = vec![if has_antecedent { "Before" } else { "Before: none of it" }.to_owned()];
    let mut diagrams = vec![draw_panel(pattern.map_labels(|tag| get_appearance_before(tag, &input_graph)))];
    if result.kind == ResultKind::Anomaly {
        let rule = load_rule(store, result)?;
        let expected = load_structure(store, &rule)?.graph;
        headings.extend([format!("Usually after (rule {})", rule.id), "Here instead".to_owned()]);
        for (graph, other, style) in [(&expected, &pattern, Style::Added), (&pattern, &expected, Style::Removed)] {
            diagrams.push(draw_panel(mark_differences(draw_after(graph), [graph, other], style)));
        }
        Diagram::align_sizes(&mut diagrams);
        let mut figure = Figure::new("The anomaly beside its rule", headings.into_iter().zip(diagrams));
        for (style, description) in [(Style::Added, "what the rule expects"), (Style::Removed, "what happened instead")]
        {
            for symbol in [Symbol::Node(Shape::Round), Symbol::Edge] {
                if !figure.has_legend_style(style) {
                    figure = figure.with_legend_entry(symbol, style, description);
                }
            }
        }
        return Ok(figure);
    }
    diagrams.push(draw_panel(draw_after(&pattern)));
    Diagram::align_sizes(&mut diagrams);
    let mut figure = Figure::new("One step", headings.into_iter().chain(["After".to_owned()]).zip(diagrams));
    for (style, description) in [(Style::Added, "added"), (Style::Changed, "relabelled"), (Style::Removed, "deleted")] {
        figure = figure.with_legend_entry(Symbol::Node(Shape::Round), style, format!("node {description}"));
        figure = figure.with_legend_entry(Symbol::Edge, style, format!("edge {description}"));
    }
    Ok(figure)
}

/// Gives `style` to the elements of `appearances` in which `graph` differs from `other`, and no colour to the rest.
/// An anomaly starts with the vertices and edges of its rule, in the same order.
fn mark_differences(
    mut appearances: SmallGraph<Appearance>,
    [graph, other]: [&SmallGraph<Tag>; 2],
    style: Style,
) -> SmallGraph<Appearance> {
    let mark_element = |appearance: &mut Appearance, tag: Tag, other_tag: Option<Tag>| {
        let is_different = other_tag != Some(tag);
        (appearance.style, appearance.needs_annotation) = (if is_different { style } else { Style::Plain }, true);
        if is_different && !tag.is_change() {
            appearance.annotation = "unchanged".to_owned();
        }
    };
    for (index, appearance) in appearances.vertices.iter_mut().enumerate() {
        mark_element(appearance, graph.vertices[index], other.vertices.get(index).copied());
    }
    for (index, edge) in appearances.edges.iter_mut().enumerate() {
        mark_element(&mut edge.label, graph.edges[index].label, other.edges.get(index).map(|edge| edge.label));
    }
    appearances
}

/// The rendering of a node or an edge in one panel.
#[derive(Clone)]
struct Appearance {
    label: String,
    annotation: String,
    style: Style,
    is_hidden: bool,
    /// Whether an edge needs its annotation, because its style does not convey the same information.
    needs_annotation: bool,
}

fn get_appearance_before(tag: Tag, input_graph: &Graph) -> Appearance {
    let age = tag.time.map(|time| format_count(time.unsigned_abs().into(), "step old", "steps old"));
    Appearance {
        label: input_graph.label_name(tag.old_label).to_owned(),
        annotation: age.unwrap_or_default(),
        style: Style::Plain,
        is_hidden: !tag.is_preexisting(),
        needs_annotation: true,
    }
}

fn get_appearance_after(tag: Tag, input_graph: &Graph) -> Appearance {
    let (label, annotation, style) = match tag.effect {
        Effect::Unchanged => (tag.new_label, String::new(), Style::Plain),
        Effect::Relabelled => (tag.new_label, format!("was {}", input_graph.label_name(tag.old_label)), Style::Changed),
        Effect::Deleted => (tag.old_label, "deleted".to_owned(), Style::Removed),
        Effect::Added => (tag.new_label, "new".to_owned(), Style::Added),
        Effect::Missing => (tag.new_label, "not added".to_owned(), Style::Muted),
    };
    let needs_annotation = !matches!(style, Style::Added | Style::Removed);
    Appearance {
        label: input_graph.label_name(label).to_owned(),
        annotation,
        style,
        is_hidden: false,
        needs_annotation,
    }
}

/// With `has_named_labels`, the label of a vertex is the name of a node.
fn build_diagram(graph: SmallGraph<Appearance>, has_named_labels: bool) -> Diagram {
    let join_texts = |left: String, right: String| match left.is_empty() || right.is_empty() {
        true => left + &right,
        false => format!("{left} · {right}"),
    };
    let nodes = graph.vertices.into_iter().enumerate().map(|(vertex, appearance)| {
        let (Appearance { label, annotation, style, is_hidden, .. }, variable) = (appearance, format_variable(vertex));
        let create_node = if has_named_labels && !label.is_empty() { Node::from_name } else { Node::new };
        let (text, note) =
            if label.is_empty() { (variable, annotation) } else { (label, join_texts(variable, annotation)) };
        create_node(&text, &note, Shape::Round, style).with_hidden(is_hidden)
    });
    let edges = graph.edges.into_iter().map(|edge| {
        let Appearance { label, annotation, style, is_hidden, needs_annotation } = edge.label;
        let text = if needs_annotation { join_texts(label, annotation) } else { label };
        Edge::new([edge.source, edge.target], edge.directed, &text, style).with_hidden(is_hidden)
    });
    Diagram { layout: Layout::Layered, nodes: nodes.collect(), edges: edges.collect() }
}
