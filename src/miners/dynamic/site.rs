//! The site of a rule: the one or two vertices by which its occurrences are counted.
//!
//! A *trigger* is a step with host vertices for the site, such that the site's component of the antecedent matches
//! there. Confidence is the share of triggers that extend to an occurrence of the whole rule.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::tag::{Effect, Tag};
use crate::pattern::graph::{PatternEdge, SmallGraph};

/// The change of a rule that determines its site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum PrimaryChange {
    Vertex(Tag),
    /// `outgoing` is relative to the first site vertex, and `None` for an undirected edge.
    Edge {
        tag: Tag,
        outgoing: Option<bool>,
        neighbour: Tag,
    },
}

impl PrimaryChange {
    pub fn get_tag(self) -> Tag {
        let (Self::Vertex(tag) | Self::Edge { tag, .. }) = self;
        tag
    }

    /// Returns the change without the ages of its elements.
    pub fn to_timeless(self) -> Self {
        let remove_time = |tag| Tag { time: None, ..tag };
        match self {
            Self::Vertex(tag) => Self::Vertex(remove_time(tag)),
            Self::Edge { tag, outgoing, neighbour } => {
                Self::Edge { tag: remove_time(tag), outgoing, neighbour: remove_time(neighbour) }
            }
        }
    }
}

/// A rule with its site.
#[derive(Clone, Debug)]
pub(super) struct AnchoredRule {
    pub graph: SmallGraph<Tag>,
    /// One vertex, or the source and the target of the primary change.
    pub site: SmallVec<usize, 2>,
    pub change: PrimaryChange,
}

impl AnchoredRule {
    /// Selects the site of `graph`. Returns `None` if its antecedent is empty.
    ///
    /// The primary change is the first of the most specific kind: a changed vertex; an edge added within a component of
    /// the antecedent; a relabelled edge; an edge added at a vertex that has an edge; a deleted edge; any added edge.
    pub fn new(graph: &SmallGraph<Tag>) -> Option<Self> {
        let anchor = |site: &[usize], change| Self { graph: graph.clone(), site: site.into(), change };
        if let Some(vertex) = graph.vertices.iter().position(|tag| tag.is_change() && tag.is_preexisting()) {
            return Some(anchor(&[vertex], PrimaryChange::Vertex(graph.vertices[vertex])));
        }
        let get_component = |vertex| list_component(graph, vertex, Tag::is_preexisting);
        let rank_edge = |edge: &PatternEdge<Tag>| {
            let [source, target] = [edge.source, edge.target];
            let (priority, size, vertex, is_pair) = match edge.label.effect {
                Effect::Unchanged | Effect::Missing => return None,
                Effect::Relabelled => (1, 0, source, true),
                Effect::Deleted => (3, 0, source, true),
                Effect::Added if get_component(source).contains(&target) => (0, 0, source, true),
                Effect::Added => {
                    let existing = [target, source].into_iter().filter(|&end| graph.vertices[end].is_preexisting());
                    let (size, vertex) = existing.map(|end| (get_component(end).len(), end)).max_by_key(|end| end.0)?;
                    (if size > 1 { 2 } else { 4 }, size, vertex, false)
                }
            };
            Some(((priority, Reverse(size)), *edge, vertex, is_pair))
        };
        let (_, edge, vertex, is_pair) = graph.edges.iter().filter_map(rank_edge).min_by_key(|ranked| ranked.0)?;
        let neighbour = edge.get_opposite(vertex)?;
        let outgoing = edge.directed.then_some(vertex == edge.source);
        let change = PrimaryChange::Edge { tag: edge.label, outgoing, neighbour: graph.vertices[neighbour] };
        Some(anchor(&[vertex, neighbour][..1 + usize::from(is_pair)], change))
    }

    /// Whether the site is an unordered pair.
    pub fn has_unordered_site(&self) -> bool {
        self.site.len() == 2 && matches!(self.change, PrimaryChange::Edge { outgoing: None, .. })
    }

    /// Returns the site's component of the antecedent, still labelled with the rule's tags.
    pub fn to_trigger(&self) -> Self {
        self.extract_component(Tag::is_preexisting).expect("the site is connected in the antecedent")
    }

    /// Returns the component of the site after removing the edge with index `edge`, or `None` if the site is split.
    pub fn remove_edge(&self, edge: usize) -> Option<Self> {
        let mut rule = self.clone();
        rule.graph.edges.remove(edge);
        rule.extract_component(|_| true)
    }

    /// Whether the site's vertices are connected by edges of the antecedent.
    pub fn has_connected_site(&self) -> bool {
        let component = list_component(&self.graph, self.site[0], Tag::is_preexisting);
        self.site.iter().all(|vertex| component.contains(vertex))
    }

    /// Returns the component of the site in the subgraph of the edges whose tags satisfy `predicate`.
    fn extract_component(&self, predicate: impl Fn(Tag) -> bool + Copy) -> Option<Self> {
        let component = list_component(&self.graph, self.site[0], predicate);
        let find_index = |vertex: usize| component.iter().position(|&member| member == vertex);
        let edges = self.graph.edges.iter().filter(|edge| predicate(edge.label)).filter_map(|edge| {
            Some(PatternEdge { source: find_index(edge.source)?, target: find_index(edge.target)?, ..*edge })
        });
        let vertices = component.iter().map(|&vertex| self.graph.vertices[vertex]).collect();
        Some(Self {
            graph: SmallGraph { vertices, edges: edges.collect() },
            site: self.site.iter().map(|&vertex| find_index(vertex)).collect::<Option<_>>()?,
            change: self.change,
        })
    }
}

/// Returns the vertices that `start` reaches over the edges whose tags satisfy `predicate`, in breadth-first order.
fn list_component(graph: &SmallGraph<Tag>, start: usize, predicate: impl Fn(Tag) -> bool) -> SmallVec<usize, 12> {
    let (mut component, mut queue_head) = (SmallVec::from([start]), 0);
    while let Some(&vertex) = component.get(queue_head) {
        for edge in graph.edges.iter().filter(|edge| predicate(edge.label)) {
            let neighbour = edge.get_opposite(vertex).filter(|neighbour| !component.contains(neighbour));
            component.extend(neighbour);
        }
        queue_head += 1;
    }
    component
}
