//! Draws a pattern beside its occurrences, with each image at the position of its member.

use itertools::Itertools;

use super::witness::{Occurrence, Witness, read_witness_prefix};
use crate::Result;
use crate::report::figure::{Detail, Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol};
use crate::store::{Store, StoredResult};

const MAX_BRIEF_OCCURRENCES: usize = 2;
const MAX_FULL_OCCURRENCES: usize = 11;

pub(super) fn draw_pattern(store: &Store, result: &StoredResult, detail: Detail) -> Result<Figure> {
    let max_count = if detail == Detail::Brief { MAX_BRIEF_OCCURRENCES } else { MAX_FULL_OCCURRENCES };
    let (witness, counts) = read_witness_prefix(store, result, max_count + 1)?;
    let occurrences = witness.get_shown_occurrences().iter().filter(|occurrence| occurrence.nodes != witness.members);
    let drawn = occurrences.take(max_count).collect_vec();
    let total_count = counts.shown_count - usize::from(counts.has_identity);

    let identity = Occurrence { nodes: witness.members.clone(), ..Occurrence::default() };
    let mut diagrams = vec![draw_occurrence(&witness, &identity, Style::Accent)];
    diagrams.extend(drawn.iter().map(|occurrence| draw_occurrence(&witness, occurrence, Style::Plain)));
    Diagram::align_sizes(&mut diagrams);

    let headings = drawn.iter().map(|occurrence| format!("Look-alike, at cost {}", occurrence.cost));
    let headings = ["The pattern".to_owned()].into_iter().chain(headings);
    Ok(Figure::new("The pattern and its look-alikes", headings.zip(diagrams))
        .with_truncation_note("closest", [(drawn.len(), total_count, "look-alikes")])
        .with_legend_entry(Symbol::Edge, Style::Removed, "missing edge")
        .with_legend_entry(Symbol::Edge, Style::Added, "extra edge"))
}

fn draw_occurrence(witness: &Witness, occurrence: &Occurrence, style: Style) -> Diagram {
    let get_label = |index: usize| if witness.shape.is_some() { witness.labels[index].as_str() } else { "" };
    let nodes = occurrence.nodes.iter().enumerate().map(|(index, name)| match occurrence.penalties.get(index) {
        Some(&penalty) if penalty > 0.0 => Node::from_name(name, &format!("penalty {penalty}"), Shape::Round, style),
        _ => Node::from_name(name, get_label(index), Shape::Round, style),
    });
    let pattern_edges =
        witness.edges.iter().map(|edge| (edge, if occurrence.missing.contains(edge) { Style::Removed } else { style }));
    let edges = pattern_edges.chain(occurrence.extra.iter().map(|edge| (edge, Style::Added)));
    let edges = edges.map(|(&endpoints, style)| Edge::new(endpoints.into(), false, "", style));
    Diagram { layout: Layout::Circular, nodes: nodes.collect(), edges: edges.collect() }
}
