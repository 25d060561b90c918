//! The nodes and edges that the matches of an event or a rule cover.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::event::Event;
use super::replay::Replay;
use super::storage::Rule;
use crate::Result;
use crate::graph::ticks::Tick;
use crate::pattern::simulation::{EdgeFilter, SubgraphCollector, SubgraphPattern, VertexFilter};
use crate::report::Subgraph;
use crate::store::{ResultKind, Store, StoredResult};

/// For a rule, only minimal occurrences are included, and each role starts with `when` or `then`.
pub(super) fn build_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let mut replay = Replay::from_mined_data(store, &result.run)?;
    // The role prefix, pattern id and matches of each event.
    let events = if result.kind == ResultKind::Rule {
        let rule = Rule::load(store, result.id)?;
        let (antecedent_matches, consequent_matches) = (replay.list_triggers(&rule)?.into_iter())
            .filter(|trigger| trigger.is_minimal)
            .filter_map(|trigger| Some(((trigger.node, trigger.tick), (trigger.node, trigger.consequent_tick?))))
            .unzip();
        vec![("when ", rule.antecedent_id, antecedent_matches), ("then ", rule.consequent_id, consequent_matches)]
    } else {
        vec![("", result.id, replay.list_event_matches(result.id)?)]
    };

    let graph = replay.graph();
    let mut edges_by_tick: BTreeMap<Tick, Vec<usize>> =
        events.iter().flat_map(|(_, _, matches)| matches).map(|&(_, tick)| (tick, Vec::new())).collect();
    for (edge_index, edge) in graph.edges().iter().enumerate() {
        if let Some(ticks) = replay.scope().get_tick_range(edge.interval) {
            edges_by_tick.range_mut(Tick(ticks.start)..Tick(ticks.end)).for_each(|(_, edges)| edges.push(edge_index));
        }
    }
    let mut collector = SubgraphCollector::new(graph, store.task());
    for (role_prefix, pattern_id, matches) in events {
        let event = Event::load(store, pattern_id)?;
        let pattern = to_subgraph_pattern(&event, role_prefix);
        for (tick, nodes) in matches.into_iter().map(|(node, tick)| (tick, node)).into_group_map() {
            let edge_indices = edges_by_tick[&tick].iter().copied();
            collector.add_filtered_matches(&pattern, edge_indices, |node| nodes.binary_search(&node).is_ok())?;
        }
    }
    Ok(Subgraph::from_elements(graph.clone(), collector.into_elements()))
}

fn to_subgraph_pattern<'a>(event: &'a Event, role_prefix: &str) -> SubgraphPattern<'a> {
    let vertices = event.nodes.iter().enumerate().map(|(index, label)| VertexFilter {
        role: format!("{role_prefix}{}", Event::format_variable(index)),
        name: None,
        label: Some(label),
    });
    let edges = event.edges.iter().map(|edge| EdgeFilter {
        source: edge.source,
        target: edge.target,
        directed: edge.directed,
        label: Some(&edge.label),
    });
    SubgraphPattern { vertices: vertices.collect(), edges: edges.collect() }
}
