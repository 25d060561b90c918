//! Finds the unexpected additions of a rule: an edge that is rarely added at one of its nodes in the step in which it
//! holds. Such an anomaly is the rule's pattern, followed by that edge and, if it leads out of the pattern, its other
//! endpoint. The age of that endpoint is ignored, because it would split a common addition into many rare ones.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::Candidate;
use super::site::AnchoredRule;
use super::structure::{PatternStructure, VariableBinding};
use super::tag::{Effect, Tag};
use super::triggers::TriggerCounter;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::search::Ratio;

/// Whether `anomaly` of `rule` is an unexpected addition, as opposed to a deviation.
pub(super) fn is_addition(rule: &SmallGraph<Tag>, anomaly: &SmallGraph<Tag>) -> bool {
    anomaly.edges.len() > rule.edges.len()
}

/// Returns the unexpected additions of `rule`, each with its number of cases. A case is a step and a node for the first
/// vertex of the site.
pub(super) fn find_unexpected_additions(
    counter: &TriggerCounter,
    (rule, pattern): (&AnchoredRule, &Candidate),
    min_outlierness: Ratio,
) -> Result<Vec<(PatternStructure, u64)>> {
    let list_images = |graph: &SmallGraph<Tag>, vertex: usize| {
        (counter.check_cancelled)()?;
        let rooted = AnchoredRule { graph: graph.clone(), site: [vertex][..].into(), change: rule.change };
        counter.list_images(&rooted, pattern.steps.iter().map(|step| step.partition))
    };
    let (mut groups, mut group_indices) = (Vec::<(_, BTreeSet<(u32, NodeId)>)>::new(), FxHashMap::default());
    for mut extension in list_extensions(counter.union_graphs, &rule.graph) {
        let cases = list_images(&extension, rule.site[0])?;
        if !cases.is_empty() {
            extension.vertices[rule.graph.vertices.len()..].iter_mut().for_each(|tag| tag.time = None);
            let index = *group_indices.entry(extension.to_canonical()).or_insert_with(|| {
                groups.push((extension, BTreeSet::new()));
                groups.len() - 1
            });
            groups[index].1.extend(cases);
        }
    }
    let total = list_images(&rule.graph, rule.site[0])?.len() as u64;
    groups.retain(|(_, cases)| min_outlierness.is_reached_by(total - cases.len() as u64, total));

    let get_step = |partition| counter.union_graphs.get_step(partition);
    let create_anomaly = |(graph, cases): (SmallGraph<Tag>, BTreeSet<(u32, NodeId)>)| {
        let (variants, mut images) = (list_age_variants(counter.union_graphs, &rule.graph, &graph), BTreeSet::new());
        for (variant, variable) in variants.iter().cartesian_product(0..graph.vertices.len()) {
            images.extend(
                list_images(variant, variable)?.into_iter().map(|(partition, node)| (partition, variable, node)),
            );
        }
        let images = images.into_iter().collect_vec();
        let bindings = images.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)).map(|images| {
            let nodes = images.iter().map(|image| image.2).collect();
            VariableBinding { step: get_step(images[0].0), variable: images[0].1, nodes }
        });
        let steps = cases.iter().map(|case| get_step(case.0)).dedup().collect();
        let structure = PatternStructure { graph, steps, bindings: bindings.collect(), outlierness_total: Some(total) };
        Ok((structure, cases.len() as u64))
    };
    groups.into_iter().map(create_anomaly).collect()
}

/// Returns `rule` with one more added edge, for each type of edge in the union graphs that fits one of its vertices.
fn list_extensions(union_graphs: &UnionGraphs, rule: &SmallGraph<Tag>) -> Vec<SmallGraph<Tag>> {
    let mut extensions = Vec::new();
    for edge_type in union_graphs.current.edge_types() {
        let [vertex_tag, label, neighbour_tag] = [edge_type.vertex_label, edge_type.label, edge_type.neighbour_label]
            .map(|id| union_graphs.tags.get_tag(id));
        let find_vertices = |tag| rule.vertices.iter().positions(move |&other| other == tag);
        for vertex in find_vertices(vertex_tag).filter(|_| label.effect == Effect::Added) {
            for neighbour in find_vertices(neighbour_tag).filter(|&other| other > vertex).chain([rule.vertices.len()]) {
                let mut extension = rule.clone();
                extension.vertices.extend((neighbour == rule.vertices.len()).then_some(neighbour_tag));
                let (source, target) =
                    if edge_type.outgoing == Some(false) { (neighbour, vertex) } else { (vertex, neighbour) };
                extension.edges.push(PatternEdge { source, target, directed: edge_type.outgoing.is_some(), label });
                extensions.push(extension);
            }
        }
    }
    extensions
}

/// Returns the patterns that the unexpected `addition` of `rule` stands for: one for each age of its further vertex.
pub(super) fn list_age_variants(
    union_graphs: &UnionGraphs,
    rule: &SmallGraph<Tag>,
    addition: &SmallGraph<Tag>,
) -> Vec<SmallGraph<Tag>> {
    let Some(&timeless) = addition.vertices.get(rule.vertices.len()) else { return vec![addition.clone()] };
    let tags = (0..union_graphs.tags.len()).map(|id| union_graphs.tags.get_tag(id));
    let create_variant = |tag| {
        let mut variant = addition.clone();
        variant.vertices[rule.vertices.len()] = tag;
        variant
    };
    tags.filter(|&tag| Tag { time: None, ..tag } == timeless).map(create_variant).collect()
}
