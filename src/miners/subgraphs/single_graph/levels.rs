//! The levelwise search: the frequent patterns with one edge, then their frequent extensions, and so on.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::domain::{StoredDomain, create_domains};
use super::extension::{Extension, iter_subpatterns};
use super::support::count_images;
use crate::Result;
use crate::miners::subgraphs::search::{FrequentPattern, PatternChunk, SearchEvent, SearchParameters, SearchVisitor};
use crate::pattern::graph::{EdgeTypeId, SmallGraph, VertexSet, take_prefix};

/// The work that one candidate costs apart from matching, for each of its edges.
const WORK_PER_CANDIDATE_EDGE: usize = 40;

/// If a label has more frequent edge types, counting them in a domain costs less than generating a candidate for each.
const MAX_UNFILTERED_TYPES: usize = 8;

const PATTERNS_PER_CHUNK: usize = 1024;

/// A frequent pattern.
struct CountedPattern {
    /// In canonical form.
    graph: SmallGraph,
    support: u64,
    domains: Vec<StoredDomain>,
}

struct Child {
    pattern: CountedPattern,
    /// The indices of its subpatterns with the same support, in the previous level.
    unclosed_patterns: Vec<usize>,
}

pub(in crate::miners::subgraphs) fn search_patterns<T: Send>(
    parameters: SearchParameters,
    visitor: SearchVisitor<T>,
) -> Result<()> {
    let (SearchVisitor { map_chunk, consume }, search) = (visitor, LevelSearch(parameters));
    let context = parameters.budget.context();
    let mut report_level = |level: &[CountedPattern], unclosed: FixedBitSet| {
        let patterns = level.iter().enumerate().filter(|(index, _)| !unclosed.contains(*index)).collect_vec();
        let map_patterns = |chunk: &[(usize, &CountedPattern)]| {
            let patterns = chunk.iter().map(|(_, CountedPattern { graph, support, .. })| FrequentPattern {
                graph: graph.clone(),
                support: *support,
                members: Vec::new(),
            });
            Ok(map_chunk(PatternChunk { patterns: patterns.collect(), level_size: level.len() as f64 }))
        };
        let chunks = patterns.chunks(PATTERNS_PER_CHUNK);
        context.par_map_ordered(chunks, map_patterns, |output| consume(SearchEvent::Patterns(output)))?;
        consume(SearchEvent::LevelComplete(level[0].graph.edges.len()))
    };
    let mut level = context.install(|| search.list_single_edges())?;
    while let Some(edge_count) = level.first().map(|pattern| pattern.graph.edges.len()) {
        if !parameters.options.closed {
            report_level(&level, FixedBitSet::new())?;
        }
        let children = if parameters.may_add_edge(edge_count) {
            context.install(|| search.expand_level(&level))?
        } else {
            Vec::new()
        };
        if parameters.options.closed {
            report_level(&level, children.iter().flat_map(|child| child.unclosed_patterns.iter().copied()).collect())?;
        }
        level = children.into_iter().map(|child| child.pattern).collect();
    }
    Ok(())
}

struct LevelSearch<'a>(SearchParameters<'a>);

impl LevelSearch<'_> {
    fn list_single_edges(&self) -> Result<Vec<CountedPattern>> {
        let SearchParameters { input, min_support, .. } = self.0;
        let count_type = |id: EdgeTypeId| {
            let edge_type = input.host.edge_types()[id.index()];
            let vertices = vec![edge_type.vertex_label, edge_type.neighbour_label];
            let graph = SmallGraph { vertices, edges: vec![edge_type.to_edge(0, 1)] }.to_canonical();
            self.count_from_domains(create_domains(&input.host, &graph), graph).transpose()
        };
        let edge_types = input.iter_frequent_edge_types(min_support).filter(|&id| id == id.to_unoriented());
        edge_types.collect_vec().into_par_iter().filter_map(count_type).collect()
    }

    fn expand_level(&self, level: &[CountedPattern]) -> Result<Vec<Child>> {
        let SearchParameters { input, min_support, .. } = self.0;
        let indices: FxHashMap<&SmallGraph, usize> = level.iter().map(|pattern| &pattern.graph).zip(0..).collect();
        let edge_types = input.iter_frequent_edge_types(min_support);
        let edge_types = edge_types.into_group_map_by(|id| input.host.edge_types()[id.index()].vertex_label);
        let expand = |parent: &CountedPattern| {
            let list_types = |vertex: usize| match &edge_types[&parent.graph.vertices[vertex]][..] {
                types if types.len() <= MAX_UNFILTERED_TYPES => Ok(Cow::Borrowed(types)),
                _ => self.list_frequent_types(&parent.domains[vertex].to_set()).map(Cow::Owned),
            };
            let candidates = self.list_candidates(&parent.graph, list_types)?.into_par_iter();
            candidates.filter_map(|graph| self.count_candidate(graph, level, &indices).transpose()).collect()
        };
        let children: Vec<Vec<_>> = level.par_iter().map(expand).collect::<Result<_>>()?;
        Ok(children.into_iter().flatten().collect())
    }

    /// Returns the edge types that at least the minimum support of the nodes in `domain` have.
    fn list_frequent_types(&self, domain: &VertexSet) -> Result<Vec<EdgeTypeId>> {
        let mut node_counts = FxHashMap::<EdgeTypeId, u64>::default();
        for node in domain.iter() {
            let mut half_edges = self.0.input.host.get_half_edges(node);
            while let Some(edge_type) = half_edges.first().map(|half_edge| half_edge.edge_type) {
                *node_counts.entry(edge_type).or_default() += 1;
                half_edges = &half_edges[take_prefix(half_edges, |other| other.edge_type == edge_type).len()..];
            }
        }
        self.0.budget.spend_shared(node_counts.values().sum::<u64>() as usize / 2 + domain.range().len() / 64)?;
        Ok(node_counts.into_iter().filter(|entry| entry.1 >= self.0.min_support).map(|entry| entry.0).collect())
    }

    /// Returns the children of `parent` that add an edge of one of the types that `list_types` gives for a vertex.
    fn list_candidates<'t>(
        &self,
        parent: &SmallGraph,
        list_types: impl Fn(usize) -> Result<Cow<'t, [EdgeTypeId]>>,
    ) -> Result<Vec<SmallGraph>> {
        let (host, vertex_count) = (&self.0.input.host, parent.vertices.len());
        let mut candidates = Vec::new();
        for vertex in 0..vertex_count {
            for &edge_type in list_types(vertex)?.iter() {
                let far_label = host.edge_types()[edge_type.index()].neighbour_label;
                let neighbours = (vertex + 1..vertex_count).filter(|&other| parent.vertices[other] == far_label);
                for neighbour in neighbours.chain(self.0.may_add_vertex(vertex_count).then_some(vertex_count)) {
                    self.0.budget.spend_shared(WORK_PER_CANDIDATE_EDGE * parent.edges.len())?;
                    let extension = Extension { vertex: vertex as u8, neighbour: neighbour as u8, edge_type };
                    let is_parallel = parent.edges.iter().any(|edge| edge.get_opposite(vertex) == Some(neighbour));
                    if !is_parallel
                        || self.0.input.has_parallel_edges && !parent.edges.contains(&extension.to_edge(host))
                    {
                        candidates.extend(extension.apply(parent, host));
                    }
                }
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        Ok(candidates)
    }

    /// Counts `graph` if all its subpatterns are in `level`, whose domains then bound its own.
    fn count_candidate(
        &self,
        graph: SmallGraph,
        level: &[CountedPattern],
        indices: &FxHashMap<&SmallGraph, usize>,
    ) -> Result<Option<Child>> {
        let subpatterns = iter_subpatterns(&graph).map(|(form, vertices)| Some((*indices.get(&form)?, vertices)));
        let Some(subpatterns) = subpatterns.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let mut domains: Vec<Option<VertexSet>> = vec![None; graph.vertices.len()];
        for (index, vertices) in &subpatterns {
            for &(subpattern_vertex, vertex) in vertices {
                let bound = level[*index].domains[subpattern_vertex].to_set();
                match &mut domains[vertex] {
                    Some(domain) => domain.intersect_with(&bound),
                    None => domains[vertex] = Some(bound.into_owned()),
                }
            }
        }
        let domains = domains.into_iter().map(|domain| domain.expect("each vertex is in a subpattern")).collect();
        Ok(self.count_from_domains(domains, graph)?.map(|child| {
            let indices = subpatterns.iter().map(|entry| entry.0);
            Child {
                unclosed_patterns: indices.filter(|&index| level[index].support == child.support).collect(),
                pattern: child,
            }
        }))
    }

    fn count_from_domains(&self, mut domains: Vec<VertexSet>, graph: SmallGraph) -> Result<Option<CountedPattern>> {
        let max_support = if self.0.options.threshold_only { self.0.min_support } else { u64::MAX };
        let support =
            count_images(&self.0.input.host, &graph, &mut domains, self.0.min_support..=max_support, self.0.budget)?;
        let domains = domains.into_iter().map(StoredDomain::new);
        Ok((support >= self.0.min_support).then(|| CountedPattern { graph, support, domains: domains.collect() }))
    }
}
