//! Enumerates the occurrences of a stored result by matching it against the rebuilt union graphs.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::additions::{is_addition, list_age_variants};
use super::anomaly::{is_reportable, locate_rule};
use super::candidates::{Candidate, StepOccurrences};
use super::deviation::{ABSENT, Deviation, DeviationFinder, build_deviation_graph};
use super::input_graph::load_run_graph;
use super::settings::Settings;
use super::structure::{PatternStructure, load_rule, load_structure};
use super::tag::{Effect, Tag};
use super::union_graphs::{StepId, UnionGraphs};
use crate::graph::{Edge, NodeId, TimeInterval, TimeUnit};
use crate::pattern::graph::{MatchConstraints, Matcher, SmallGraph, VisitControl, format_variable};
use crate::report::Subgraph;
use crate::search::{Limits, RunContext};
use crate::store::{ResultKind, Store, StoreError, StoredResult};
use crate::{Error, Result};

/// One match of a result in one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Occurrence<'a> {
    pub step: StepId,
    /// The node bound to each variable, or `None` for an addition that did not occur.
    pub nodes: Vec<Option<NodeId>>,
    /// The actual tags of the matched nodes and edges.
    pub graph: &'a SmallGraph<Tag>,
}

/// Visits the occurrences of a pattern, rule or anomaly in step order. If `lists_deviations` is set, visits instead the
/// occurrences of a rule's antecedent that deviate from the rule.
///
/// Of the occurrences that differ only by swapping interchangeable variables, one is visited.
pub fn visit_occurrences(
    store: &Store,
    result: &StoredResult,
    lists_deviations: bool,
    mut visit: impl FnMut(Occurrence) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let structure = load_structure(store, result)?;
    let (graph, settings) = (load_run_graph(store, &result.run)?, result.run.parse_options::<Settings>()?);
    RunContext::run_with_limits(&Limits::default(), store.task(), |context| {
        let union_graphs = settings.build_union_graphs(&graph, context)?;
        let check_cancelled = || context.check_cancelled();
        let mut visit_image = |partition, image: &mut dyn Iterator<Item = u32>, graph: &SmallGraph<Tag>| {
            let nodes = image.map(|vertex| (vertex != ABSENT).then(|| union_graphs.nodes[vertex as usize])).collect();
            let flow = visit(Occurrence { step: union_graphs.get_step(partition), nodes, graph })?;
            Ok(if flow.is_break() { VisitControl::Stop } else { VisitControl::NextOccurrence })
        };
        let is_anomaly = result.kind == ResultKind::Anomaly;
        let violated_rule = is_anomaly.then(|| load_structure(store, &load_rule(store, result)?)).transpose()?;
        let patterns = match &violated_rule {
            Some(rule) if is_addition(&rule.graph, &structure.graph) => {
                Some(list_age_variants(&union_graphs, &rule.graph, &structure.graph))
            }
            None if !lists_deviations => Some(vec![structure.graph.clone()]),
            _ => None,
        };
        if let Some(patterns) = patterns {
            let resolve = |graph| resolve_pattern(&union_graphs, &PatternStructure { graph, ..structure.clone() });
            let patterns: Vec<Candidate> = patterns.into_iter().map(resolve).collect::<Result<_>>()?;
            let create_matcher =
                |pattern: &Candidate| Matcher::new(&union_graphs.current, &pattern.graph, &check_cancelled);
            let mut matchers: Vec<_> = patterns.iter().map(create_matcher).collect();
            for &StepOccurrences { partition, .. } in patterns.iter().take(1).flat_map(|pattern| &pattern.steps) {
                for matcher in &mut matchers {
                    let visit_match =
                        |image: &[u32]| visit_image(partition, &mut image.iter().copied(), &structure.graph);
                    if matcher.for_each_occurrence(partition, &MatchConstraints::default(), visit_match)? {
                        return Ok(());
                    }
                }
            }
            return Ok(());
        }

        let anomaly_form = is_anomaly.then(|| structure.graph.to_canonical_with_permutation());
        let rule = resolve_pattern(&union_graphs, violated_rule.as_ref().unwrap_or(&structure))?;
        let mut finder = DeviationFinder::new(&union_graphs, &rule.graph, &check_cancelled);
        let mut next_partition = 0;
        while let Some(partition) = finder.find_next_partition(next_partition)? {
            next_partition = partition + 1;
            if is_anomaly && structure.steps.binary_search(&union_graphs.get_step(partition)).is_err() {
                continue;
            }
            let (is_in_partition, is_in_unit) = locate_rule(&union_graphs, &rule, partition);
            let constraints = finder.exclude_rule_occurrences(partition, is_in_partition)?;
            let visit_deviation = |deviation: Deviation| {
                if !is_reportable(deviation, is_in_unit) {
                    return Ok(VisitControl::NextOccurrence);
                }
                let graph = build_deviation_graph(&union_graphs, &rule.graph, deviation.tags);
                let Some((expected_form, anomaly_permutation)) = &anomaly_form else {
                    return visit_image(partition, &mut deviation.image.iter().copied(), &graph);
                };
                let (form, permutation) = graph.to_canonical_with_permutation();
                if form != *expected_form {
                    return Ok(VisitControl::NextOccurrence);
                }
                // Map the anomaly's variables to the deviation's vertices through their common canonical form.
                let find_vertex = |canonical_index| permutation.iter().position(|index| index == canonical_index);
                let vertices = anomaly_permutation.iter().filter_map(find_vertex);
                visit_image(partition, &mut vertices.map(|vertex| deviation.image[vertex]), &structure.graph)
            };
            if finder.for_each_deviation(partition, &constraints, visit_deviation)? {
                break;
            }
        }
        Ok(())
    })
}

/// Returns the nodes and edges of all occurrences of `result`. An edge's time is the step number, and its label is the
/// one after the step, or the one before it for a deletion.
pub(super) fn collect_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let mut subgraph = Subgraph::new(store.load_graph(&result.run.graph)?);
    let mut edges = BTreeSet::new();
    visit_occurrences(store, result, false, |Occurrence { step, nodes, graph }| {
        for (vertex, node) in nodes.iter().enumerate() {
            if let Some(node) = *node {
                subgraph.add_node(node, &format_variable(vertex));
            }
        }
        edges.extend(graph.edges.iter().filter(|edge| edge.label.effect != Effect::Missing).filter_map(|edge| {
            let (source, target, tag) = (nodes[edge.source]?, nodes[edge.target]?, edge.label);
            let (source, target) = if edge.directed || source < target { (source, target) } else { (target, source) };
            let label = if tag.effect == Effect::Deleted { tag.old_label } else { tag.new_label };
            let interval = TimeInterval::from_instant(step.step.into());
            Some(Edge { source, target, label, directed: edge.directed, interval })
        }));
        Ok(ControlFlow::Continue(()))
    })?;
    subgraph.edges = edges.into_iter().collect();
    subgraph.time_scale = TimeUnit::Unitless.into();
    Ok(subgraph)
}

/// Maps the tags and steps of `structure` to the ids of `union_graphs`. The disjoint counts of the steps are unbounded.
pub(super) fn resolve_pattern(union_graphs: &UnionGraphs, structure: &PatternStructure) -> Result<Candidate> {
    let resolve_step =
        |&step| Some(StepOccurrences { partition: union_graphs.find_partition(step)?, max_disjoint: u32::MAX });
    let steps = structure.steps.iter().map(resolve_step).collect::<Option<_>>();
    let resolved = union_graphs.resolve_tags(&structure.graph).zip(steps);
    resolved.map(|(graph, steps)| Candidate { graph, steps }).ok_or_else(|| Error::invalid_data(StoreError::Corrupt))
}
