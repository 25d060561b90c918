//! Figures of a tree query, and of a rule with the additions of its consequent highlighted.

use itertools::Itertools;

use super::reader::ResultReader;
use crate::Result;
use crate::pattern::tree::{Name, Rule, Term, Tree};
use crate::report::figure::{Diagram, Figure, Style, create_query_figure, create_rule_figure, draw_query};
use crate::store::{ResultKind, Store, StoredResult};

pub(super) fn draw_result(store: &Store, result: &StoredResult) -> Result<Figure> {
    let mut reader = ResultReader::new(store, &result.run);
    if result.kind == ResultKind::Pattern {
        return Ok(create_query_figure(&reader.read_pattern(result.id)?));
    }
    Ok(draw_rule(&reader.read_rule(result.id)?))
}

pub(super) fn draw_rule(rule: &Rule) -> Figure {
    let consequent = draw_additions(rule).unwrap_or_else(|| draw_query(&rule.consequent));
    create_rule_figure([draw_query(&rule.antecedent), consequent])
}

/// Draws the consequent with every element highlighted that the antecedent lacks, under the homomorphism with the
/// fewest such elements. Returns `None` if there is no homomorphism.
fn draw_additions(Rule { antecedent, consequent, head }: &Rule) -> Option<Diagram> {
    let (left, right) = (antecedent.nodes(), consequent.nodes());
    let find_equality = |node: usize| match &left[node].term {
        Term::Variable(variable) => head.iter().find(|(name, _)| *name == variable.text),
        _ => None,
    };
    let is_compatible =
        |node: usize, image: usize| match find_equality(node).map_or(&left[node].term, |(_, value)| value) {
            Term::Existential => !matches!(right[image].term, Term::Attribute(_)),
            term => *term == right[image].term,
        };
    let map_edge =
        |map: &[usize], edge: usize| Tree::get_edge_between(map[edge], map[antecedent.tree().get_parent(edge).0]);
    let preserves_labels = |map: &[usize]| {
        let preserves_label =
            |label: &Option<Name>, image_label: &Option<Name>| label.is_none() || label == image_label;
        let preserves_node_label = |node: usize| {
            matches!(right[map[node]].term, Term::Constant(_))
                || preserves_label(&left[node].label, &right[map[node]].label)
        };
        antecedent
            .tree()
            .edges()
            .all(|edge| preserves_label(&left[edge].edge_label, &right[map_edge(map, edge)].edge_label))
            && antecedent.tree().nodes().all(preserves_node_label)
    };
    let draw_under_map = |map: &[usize]| {
        let mut diagram = draw_query(consequent);
        for (image, node) in diagram.nodes.iter_mut().enumerate() {
            let iter_preimages = || map.iter().positions(|&other| other == image);
            let names = iter_preimages().filter_map(find_equality).map(|(name, _)| name).join(", ");
            if !names.is_empty() {
                *node = node.clone().with_note(format!("{} = {names}", node.note()).trim());
                node.style = Style::Added;
            } else if !iter_preimages().any(|source| left[source].term == right[image].term) {
                node.style = Style::Added;
            }
        }
        for (image, edge) in (1..).zip(&mut diagram.edges) {
            if !antecedent.tree().edges().any(|source_edge| map_edge(map, source_edge) == image) {
                edge.style = Style::Added;
            }
        }
        diagram
    };
    let count_additions = |diagram: &Diagram| {
        let styles = diagram.nodes.iter().map(|node| node.style).chain(diagram.edges.iter().map(|edge| edge.style));
        styles.filter(|&style| style == Style::Added).count()
    };
    let maps = antecedent.tree().find_homomorphisms(consequent.tree(), is_compatible);
    maps.iter().filter(|map| preserves_labels(map)).map(|map| draw_under_map(map)).min_by_key(count_additions)
}
