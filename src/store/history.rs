//! Saving and loading the steps of a dynamic graph. A step is one row, because it is always read in full.

use rusqlite::Row;

use super::batch::TableSpec;
use super::graph_rows::{GraphRows, build_corruption_error, check_id, get_text};
use crate::Result;
use crate::graph::history::{Change, EdgeId, Element, Endpoints, History, MAX_STEPS, Series, Step};
use crate::graph::{Graph, LabelId, NodeId};

const SERIES: TableSpec = TableSpec::new("lode_series", &["graph_id", "id", "name", "first_step", "steps"]);
const STEPS: TableSpec = TableSpec::new("lode_step", &["graph_id", "series", "step", "changes"]);
const EDGE_NAMES: TableSpec = TableSpec::new("lode_edge_name", &["graph_id", "id", "name"]);

/// The encoding of a missing label or edge id.
const ABSENT: i64 = -1;

/// Source or node, old label, new label, edge, target, directed.
type EncodedChange = [i64; 6];

fn encode_change(change: &Change) -> EncodedChange {
    let [old, new] = [change.old_label, change.new_label].map(|label| label.map_or(ABSENT, |label| label.0.into()));
    match change.element {
        Element::Node(node) => [node.0.into(), old, new, ABSENT, ABSENT, ABSENT],
        Element::Edge(edge, endpoints) => {
            [endpoints.source.0.into(), old, new, edge.0.into(), endpoints.target.0.into(), endpoints.directed.into()]
        }
    }
}

pub(super) fn save_history(rows: &GraphRows, history: &History) -> Result<()> {
    rows.insert_rows(SERIES, history.series.iter().enumerate(), |row, (id, series)| {
        row.push_count(id).push_text(&series.name).push_integer(series.first_step).push_integer(series.step_count);
    })?;
    rows.insert_rows(EDGE_NAMES, history.edge_names.iter().enumerate(), |row, (id, name)| {
        row.push_count(id).push_text(name);
    })?;
    let steps =
        history.series.iter().enumerate().flat_map(|(id, series)| series.steps.iter().map(move |step| (id, step)));
    rows.insert_rows(STEPS, steps, |row, (series, step)| {
        let changes: Vec<EncodedChange> = step.changes.iter().map(encode_change).collect();
        row.push_count(series)
            .push_integer(step.number)
            .push_text(&serde_json::to_string(&changes).expect("integers are JSON"));
    })
}

pub(super) fn load_history(rows: &GraphRows, graph: &Graph) -> Result<Option<History>> {
    let mut history = History::default();
    rows.for_each_row("SELECT name, first_step, steps FROM lode_series WHERE graph_id = ? ORDER BY id", |row| {
        let (first_step, step_count): (u32, u32) = (row.get(1)?, row.get(2)?);
        first_step
            .checked_add(step_count)
            .filter(|_| first_step > 0 && step_count <= MAX_STEPS)
            .ok_or_else(build_corruption_error)?;
        history.series.push(Series { name: row.get(0)?, first_step, step_count, steps: Vec::new() });
        Ok(())
    })?;
    rows.for_each_row("SELECT name FROM lode_edge_name WHERE graph_id = ? ORDER BY id", |row| {
        history.edge_names.push(get_text(row, 0)?);
        Ok(())
    })?;
    rows.for_each_row("SELECT series, step, changes FROM lode_step WHERE graph_id = ? ORDER BY series, step", |row| {
        let step = read_step(row, graph, history.edge_count())?;
        history.series.get_mut(row.get::<_, usize>(0)?).ok_or_else(build_corruption_error)?.steps.push(step);
        Ok(())
    })?;
    Ok(Some(history).filter(|history| !history.series.is_empty()))
}

fn read_step(row: &Row, graph: &Graph, edge_count: usize) -> Result<Step> {
    let id = |cell: i64, count| check_id(cell.try_into().map_err(|_| build_corruption_error())?, count);
    let node = |cell| id(cell, graph.node_count()).map(NodeId);
    let label = |cell| (cell != ABSENT).then(|| id(cell, graph.label_count()).map(LabelId)).transpose();
    let change = |[source, old, new, edge, target, directed]: EncodedChange| {
        let element = if edge == ABSENT {
            Element::Node(node(source)?)
        } else {
            let endpoints = Endpoints { source: node(source)?, target: node(target)?, directed: directed == 1 };
            Element::Edge(EdgeId(id(edge, edge_count)?), endpoints)
        };
        Ok(Change { element, old_label: label(old)?, new_label: label(new)? })
    };
    let changes = serde_json::from_str::<Vec<EncodedChange>>(get_text(row, 2)?)?
        .into_iter()
        .map(change)
        .collect::<Result<_>>()?;
    Ok(Step { number: row.get(1)?, changes })
}
