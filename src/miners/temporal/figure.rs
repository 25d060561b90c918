//! Draws the events of a result, and a timeline of the nodes with the most matches.

use std::cmp::Reverse;

use itertools::Itertools;

use super::event::Event;
use super::options::RunSettings;
use super::replay::{Replay, Trigger};
use super::sentence::describe_lag;
use super::storage::Rule;
use crate::Result;
use crate::graph::NodeId;
use crate::graph::ticks::Tick;
use crate::report::figure::{Detail, Diagram, Edge, Figure, Layout, Marker, Node, Shape, Style, Symbol, Timeline};
use crate::store::{ResultKind, Store, StoredResult};

const MAX_TIMELINE_ROWS: usize = 12;
const MAX_TIMELINE_TICKS: u32 = 72;

pub(super) fn draw_result(store: &Store, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>> {
    let rule = (result.kind == ResultKind::Rule).then(|| Rule::load(store, result.id)).transpose()?;
    let event_figure = match &rule {
        Some(rule) => {
            let consequent_heading = format!("Then, {}", describe_lag(&RunSettings::from_run(&result.run)?)?);
            let antecedent = Event::load(store, rule.antecedent_id)?;
            let consequent =
                draw_event(&Event::load(store, rule.consequent_id)?, Style::Added, antecedent.count_neighbours());
            let antecedent = draw_event(&antecedent, Style::Plain, 0);
            Figure::new("The rule", [("When".to_owned(), antecedent), (consequent_heading, consequent)])
        }
        None => Figure::new("The event", [("", draw_event(&Event::load(store, result.id)?, Style::Plain, 0))]),
    }
    .with_legend_entry(Symbol::Node(Shape::Round), Style::Accent, "the node that it is about")
    .with_legend_entry(Symbol::Edge, Style::Added, "what follows");
    if detail == Detail::Brief {
        return Ok(vec![event_figure]);
    }

    let mut replay = Replay::from_mined_data(store, &result.run)?;
    let (markers, match_legend) = match &rule {
        Some(rule) => {
            let triggers = replay.list_triggers(rule)?.into_iter();
            (triggers.map(|trigger| (trigger.node, create_trigger_marker(trigger))).collect_vec(), "triggered")
        }
        None => {
            let matches = replay.list_event_matches(result.id)?.into_iter();
            (matches.map(|(node, tick)| (node, create_match_marker(tick))).collect(), "it happens")
        }
    };
    let timeline = draw_timeline(&replay, &markers)
        .with_legend_entry(Symbol::Node(Shape::Dot), Style::Accent, match_legend)
        .with_legend_entry(Symbol::Node(Shape::Diamond), Style::Added, "followed")
        .with_legend_entry(Symbol::Node(Shape::Circle), Style::Removed, "triggered, and not followed")
        .with_legend_entry(Symbol::Node(Shape::Circle), Style::Muted, "still open at the end");
    Ok(vec![event_figure, timeline])
}

fn create_match_marker(tick: Tick) -> Marker {
    Marker { tick, shape: Shape::Dot, style: Style::Accent, end_tick: None }
}

fn create_trigger_marker(trigger: Trigger) -> Marker {
    let (shape, style) = match trigger.consequent_tick {
        Some(_) => (Shape::Dot, Style::Accent),
        None if trigger.is_censored => (Shape::Circle, Style::Muted),
        None => (Shape::Circle, Style::Removed),
    };
    Marker { tick: trigger.tick, shape, style, end_tick: trigger.consequent_tick }
}

fn draw_event(event: &Event, style: Style, used_variable_count: usize) -> Diagram {
    let nodes = event.nodes.iter().enumerate().map(|(index, label)| {
        let variable = Event::format_unused_variable(index, used_variable_count);
        let [text, note] = if label.is_empty() { [&variable, label] } else { [label, &variable] };
        Node::new(text, note, Shape::Round, if index == 0 { Style::Accent } else { style })
    });
    let edges = event.edges.iter().map(|edge| Edge::new([edge.source, edge.target], edge.directed, &edge.label, style));
    Diagram { layout: Layout::Layered, nodes: nodes.collect(), edges: edges.collect() }
}

/// Draws the tick range and the nodes with the most `markers`, which are sorted by node. All markers count equally,
/// so that the selection does not favour triggers with a consequent.
fn draw_timeline(replay: &Replay, markers: &[(NodeId, Marker)]) -> Figure {
    let ticks = replay.ticks();
    let marker_ticks = markers.iter().map(|(_, marker)| marker.tick.0).sorted().collect_vec();
    let count_before = |end: u32| marker_ticks.partition_point(|&tick| tick < end);
    let count_in_range = |start: u32| count_before(start + MAX_TIMELINE_TICKS) - count_before(start);
    let densest_start = marker_ticks.iter().copied().dedup().min_by_key(|&start| Reverse(count_in_range(start)));
    let start = densest_start.unwrap_or(0).min(ticks.count().saturating_sub(MAX_TIMELINE_TICKS));
    let range = start..ticks.count().min(start + MAX_TIMELINE_TICKS);

    let by_node = markers.iter().copied().filter(|(_, marker)| range.contains(&marker.tick.0)).into_group_map();
    let rows = (by_node.into_iter().k_smallest_by_key(MAX_TIMELINE_ROWS, |(node, row)| (Reverse(row.len()), *node)))
        .map(|(node, row)| (replay.graph().node_name(node).to_owned(), row))
        .collect_vec();
    let node_count = markers.iter().map(|(node, _)| node).dedup().count();
    let truncations = [(rows.len(), node_count, "nodes"), (range.len(), ticks.count() as usize, "ticks")];
    let heading = format!("From {}, in ticks of {}", ticks.format_start_time(Tick(start)), ticks.format_tick_count(1));
    Figure::new("Timeline", [(heading, Timeline { ticks, range, rows })]).with_truncation_note("busiest", truncations)
}
