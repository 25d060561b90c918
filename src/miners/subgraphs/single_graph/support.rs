//! The minimum image support of one pattern (Bringmann and Nijssen 2008).
//!
//! Each node of a domain needs only one occurrence as a witness, and an occurrence is a witness for all its nodes. Only
//! the minimum matters, so a vertex is abandoned as soon as it has as many images as an earlier one.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itertools::Itertools;

use super::domain::create_domains;
use crate::Result;
use crate::miners::subgraphs::input::SearchInput;
use crate::miners::subgraphs::shape::count_degrees;
use crate::pattern::graph::{EdgeType, EdgeTypeId, HalfEdge, HostGraph, Matcher, SmallGraph, VertexSet};
use crate::search::{WorkBudget, catch_exhaustion};

/// The maximum number of passes that remove nodes without a neighbour in an adjacent domain.
const MAX_PRUNING_PASSES: usize = 3;

pub(in crate::miners::subgraphs) fn count_support(
    input: &SearchInput,
    pattern: &SmallGraph,
    budget: &WorkBudget,
) -> Result<u64> {
    count_images(&input.host, pattern, &mut create_domains(&input.host, pattern), 1..=u64::MAX, budget)
}

/// Returns the support if it is within `range`. Otherwise returns the end of `range` for a higher support, and a value
/// below its start for a lower one. Removes the nodes that prove not to be images from `domains`.
pub(super) fn count_images(
    host: &HostGraph,
    pattern: &SmallGraph,
    domains: &mut [VertexSet],
    range: RangeInclusive<u64>,
    budget: &WorkBudget,
) -> Result<u64> {
    let (min_support, mut support) = range.into_inner();
    if !prune_domains(host, pattern, domains, min_support, budget)? {
        return Ok(0);
    }
    let orbits = find_orbits(pattern);
    let mut images = domains.iter().map(|domain| VertexSet::new(domain.range(), &[])).collect_vec();
    let (symmetry_classes, is_first_pass) = (pattern.get_symmetry_classes(), AtomicBool::new(true));
    // The first pass defers the nodes whose search is long, because the others may decide the result.
    let zero_budget = WorkBudget::new(budget.context(), 0);
    let check_budget = || {
        budget.spend_shared(Matcher::CANCELLATION_CHECK_INTERVAL as usize)?;
        if is_first_pass.load(Relaxed) { zero_budget.spend_shared(1) } else { Ok(()) }
    };
    let roots = orbits.iter().copied().unique().sorted_by_cached_key(|&root| domains[root].count_vertices());
    for root in roots {
        let mut matcher = Matcher::with_symmetry_classes(host, pattern, &symmetry_classes, &[root], &check_budget);
        let mut pending_nodes = domains[root].iter().filter(|&node| !images[root].contains(node)).collect_vec();
        let mut image_count = images[root].count_vertices();
        let mut upper_bound = image_count + pending_nodes.len() as u64;
        for is_first in [true, false] {
            is_first_pass.store(is_first, Relaxed);
            for node in std::mem::take(&mut pending_nodes) {
                if upper_bound < min_support {
                    return Ok(upper_bound);
                } else if image_count >= support {
                    break;
                } else if images[root].contains(node) {
                    continue;
                }
                budget.spend_shared(2 * pattern.edges.len())?;
                let outcome = matcher.find_occurrence_at(node, domains);
                match if is_first { catch_exhaustion(outcome)? } else { Some(outcome?) } {
                    None => pending_nodes.push(node),
                    Some(Some(occurrence)) => {
                        for (&orbit, &image) in orbits.iter().zip(occurrence) {
                            image_count += u64::from(images[orbit].insert(image) && orbit == root);
                        }
                    }
                    Some(None) => {
                        orbits.iter().positions(|&orbit| orbit == root).for_each(|vertex| domains[vertex].remove(node));
                        upper_bound -= 1;
                    }
                }
            }
        }
        support = support.min(image_count);
        if support < min_support {
            break;
        }
    }
    Ok(support)
}

/// Removes the nodes that lack a neighbour for some pattern edge. Returns whether each domain keeps `min_size` nodes.
fn prune_domains(
    host: &HostGraph,
    pattern: &SmallGraph,
    domains: &mut [VertexSet],
    min_size: u64,
    budget: &WorkBudget,
) -> Result<bool> {
    let mut sizes = domains.iter().map(VertexSet::count_vertices).collect_vec();
    budget.spend_shared(domains.iter().map(|domain| domain.range().len() / 64).sum())?;
    let mut constraints = Vec::new();
    for edge in &pattern.edges {
        let edge_type = EdgeType::from_edge(edge, &pattern.vertices);
        for (vertex, other, edge_type) in
            [(edge.source, edge.target, edge_type), (edge.target, edge.source, edge_type.to_reversed())]
        {
            let Some(edge_type) = host.find_edge_type(edge_type) else { return Ok(false) };
            constraints.push((vertex, other, edge_type));
        }
    }
    constraints.sort_by_key(|&(vertex, ..)| sizes[vertex]);
    let has_neighbour = |node: u32, edge_type: EdgeTypeId, domain: &VertexSet| {
        let half_edges = host.get_half_edges_from(node, HalfEdge { edge_type, neighbour: 0 }).iter();
        half_edges
            .take_while(|half_edge| half_edge.edge_type == edge_type)
            .any(|half_edge| domain.contains(half_edge.neighbour))
    };
    let mut removed_nodes = Vec::new();
    for _ in 0..MAX_PRUNING_PASSES {
        let total_size: u64 = sizes.iter().sum();
        for &(vertex, other, edge_type) in &constraints {
            if sizes[vertex] < min_size {
                return Ok(false);
            }
            budget.spend_shared(sizes[vertex] as usize)?;
            removed_nodes
                .extend(domains[vertex].iter().filter(|&node| !has_neighbour(node, edge_type, &domains[other])));
            sizes[vertex] -= removed_nodes.len() as u64;
            removed_nodes.drain(..).for_each(|node| domains[vertex].remove(node));
        }
        // A pass that removes few nodes costs more than it saves.
        if 8 * sizes.iter().sum::<u64>() > 7 * total_size {
            break;
        }
    }
    Ok(sizes.iter().all(|&size| size >= min_size))
}

/// Returns, for each vertex, the lowest vertex to which an automorphism maps it.
fn find_orbits(pattern: &SmallGraph) -> Vec<usize> {
    let degrees = count_degrees(pattern);
    let keys = pattern.vertices.iter().zip(&degrees).collect_vec();
    let get_rooted_form = |vertex: usize| {
        let is_unique = keys.iter().filter(|&&key| key == keys[vertex]).count() == 1;
        let form = (!is_unique).then(|| {
            let mut rooted = pattern.clone();
            rooted.vertices[vertex] = u32::MAX;
            rooted.to_canonical()
        });
        (keys[vertex], form)
    };
    let forms = (0..keys.len()).map(get_rooted_form).collect_vec();
    forms.iter().map(|form| forms.iter().position(|other| other == form).expect("a form equals itself")).collect()
}
