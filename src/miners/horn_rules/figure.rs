//! Draws a Horn rule: the antecedent, and the same diagram with the head edge added.

use super::stored_rule::HornRule;
use crate::pattern::tree::Query;
use crate::report::figure::{Diagram, Figure, Style, create_rule_figure, draw_query};

pub(super) fn draw_rule(HornRule { antecedent, head, .. }: &HornRule) -> Figure {
    let mut antecedent_diagram = draw_query(&antecedent[0]);
    for parallel_edge in &antecedent[1..] {
        add_endpoint_edge(&mut antecedent_diagram, parallel_edge, Style::Plain);
    }
    let mut consequent_diagram = antecedent_diagram.clone();
    add_endpoint_edge(&mut consequent_diagram, head, Style::Added);
    create_rule_figure([antecedent_diagram, consequent_diagram])
}

/// Adds the single edge of `query` between the first and the last node of `diagram`.
fn add_endpoint_edge(diagram: &mut Diagram, query: &Query, style: Style) {
    let endpoints = [0, diagram.nodes.len() - 1];
    for mut edge in draw_query(query).edges {
        (edge.source, edge.target, edge.style) = (endpoints[edge.source], endpoints[edge.target], style);
        diagram.edges.push(edge);
    }
}
