//! The *domain* of a pattern vertex: a superset of its images, over the range of the vertices with its label.

use std::borrow::Cow;
use std::ops::Range;

use crate::pattern::graph::{EdgeType, HostGraph, SmallGraph, VertexSet};

/// A domain in the smaller of two representations, because those of two whole levels are in memory.
pub(super) enum StoredDomain {
    Dense(VertexSet),
    Sparse(Range<u32>, Box<[u32]>),
}

impl StoredDomain {
    pub(super) fn new(domain: VertexSet) -> Self {
        match domain.count_vertices() * u64::from(u32::BITS) < domain.range().len() as u64 {
            true => Self::Sparse(domain.range(), domain.iter().collect()),
            false => Self::Dense(domain),
        }
    }

    pub(super) fn to_set(&self) -> Cow<'_, VertexSet> {
        match self {
            Self::Dense(domain) => Cow::Borrowed(domain),
            Self::Sparse(range, vertices) => Cow::Owned(VertexSet::new(range.clone(), vertices)),
        }
    }
}

/// Returns the domains of `pattern` without any knowledge of its subpatterns: for each vertex, the nodes that have the
/// rarest of its edge types. The vertices of `host` must be sorted by label.
pub(super) fn create_domains(host: &HostGraph, pattern: &SmallGraph) -> Vec<VertexSet> {
    let create_domain = |(vertex, &label): (usize, &u32)| {
        let candidate_lists = pattern.edges.iter().filter(|edge| edge.get_opposite(vertex).is_some()).map(|edge| {
            let edge_type = EdgeType::from_edge(edge, &pattern.vertices);
            let id = host.find_edge_type(if edge.source == vertex { edge_type } else { edge_type.to_reversed() });
            id.map_or(&[][..], |id| host.get_vertices_with_edge_type(id))
        });
        let labelled_vertices = host.get_vertices_with_label(label);
        let start = labelled_vertices.first().copied().unwrap_or(0);
        let candidates = candidate_lists.min_by_key(|list| list.len()).unwrap_or(labelled_vertices);
        VertexSet::new(start..start + labelled_vertices.len() as u32, candidates)
    };
    pattern.vertices.iter().enumerate().map(create_domain).collect()
}
