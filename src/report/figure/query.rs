//! Figures of queries in the tree notation, and of rules between them.

use super::diagram::{Diagram, Edge, Layout, Node};
use super::model::Figure;
use super::style::{Shape, Style, Symbol};
use crate::pattern::general::GraphPattern;
use crate::pattern::tree::{Name, Query, Term};

/// Returns a diagram in which node `n` is the query's node `n`, and edge `n - 1` joins that node to its parent.
pub fn draw_query(query: &Query) -> Diagram {
    fn get_text(name: &Option<Name>) -> &str {
        name.as_ref().map_or("", |name| &name.text)
    }
    let nodes = query.nodes().iter().map(|node| match &node.term {
        Term::Variable(name) => Node::new(&name.text, get_text(&node.label), Shape::Round, Style::Accent),
        Term::Existential => Node::new("some", get_text(&node.label), Shape::Dotted, Style::Plain),
        Term::Constant(name) => Node::from_name(&name.text, "", Shape::Box, Style::Plain),
        Term::Attribute(test) => {
            Node::new(test.to_string().trim_matches(['[', ']']), "attribute", Shape::Box, Style::Plain)
        }
    });
    let edges = query
        .iter_edges()
        .map(|(endpoints, is_directed, label)| Edge::new(endpoints, is_directed, get_text(label), Style::Plain));
    Diagram { layout: Layout::Layered, nodes: nodes.collect(), edges: edges.collect() }
}

pub fn create_query_figure(query: &Query) -> Figure {
    add_query_legend(Figure::new("The query", [("", draw_query(query))]))
}

pub fn create_pattern_figure(pattern: &GraphPattern) -> Figure {
    let nodes = pattern.nodes.iter().map(|node| {
        let labels = node.labels.iter().map(|label| label.text.clone());
        let note = labels.chain(node.tests.iter().map(|(test, _)| test.describe())).collect::<Vec<_>>().join(", ");
        match &node.term {
            Term::Variable(name) => Node::new(&name.text, &note, Shape::Round, Style::Accent),
            Term::Constant(name) => Node::from_name(&name.text, &note, Shape::Box, Style::Plain),
            _ => Node::new("some", &note, Shape::Dotted, Style::Plain),
        }
    });
    // In a mined induced pattern, every other edge is absent.
    let links = pattern.links.iter().filter(|link| !link.is_absent || !pattern.is_distinct);
    let edges = links.map(|link| {
        let label = link.condition.label.iter().map(|label| label.text.clone());
        let text =
            label.chain(link.condition.tests.iter().map(|(test, _)| test.describe())).collect::<Vec<_>>().join(", ");
        let style = if link.is_absent { Style::Removed } else { Style::Plain };
        Edge::new(link.endpoints, !link.condition.is_reversible, &text, style)
    });
    let diagram = Diagram { layout: Layout::Layered, nodes: nodes.collect(), edges: edges.collect() };
    add_query_legend(Figure::new("The pattern", [("", diagram)])).with_legend_entry(
        Symbol::Edge,
        Style::Removed,
        "no such edge",
    )
}

/// `consequent` marks what the rule adds with [`Style::Added`].
pub fn create_rule_figure([antecedent, consequent]: [Diagram; 2]) -> Figure {
    let mut figure = add_query_legend(Figure::new("The rule", [("If", antecedent), ("Then", consequent)]));
    for symbol in [Symbol::Edge, Symbol::Node(Shape::Box), Symbol::Node(Shape::Round), Symbol::Node(Shape::Dotted)] {
        if !figure.has_legend_style(Style::Added) {
            figure = figure.with_legend_entry(symbol, Style::Added, "what the rule adds");
        }
    }
    figure
}

fn add_query_legend(figure: Figure) -> Figure {
    figure
        .with_shape_legend_entry(Shape::Round, Style::Accent, "an answer")
        .with_shape_legend_entry(Shape::Dotted, Style::Plain, "any node")
        .with_shape_legend_entry(Shape::Box, Style::Plain, "this very node")
}
