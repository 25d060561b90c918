//! The report on one node: its data, its neighbours, and what the runs on its graph say of it.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::index::{Coverage, Degree, GraphIndex, NodeRole, RunIndex};
use super::reports::Reports;
use super::table::Value;
use crate::Result;
use crate::graph::{LabelId, NodeId};
use crate::pattern::tree::{Arrow, push_arrow};
use crate::store::{ResultKind, Run, StoredResult};
use crate::text::{format_number, format_percent};

const MAX_NEIGHBOURS_PER_GROUP: usize = 8;
const MAX_RESULTS_PER_GROUP: usize = 3;
const MAX_PREDICTIONS: usize = 10;

/// What a file holds about one node. It displays as text for a terminal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeReport {
    pub graph: String,
    pub node: String,
    pub labels: Vec<String>,
    /// The row that the node was imported from, if its graph is a set of tables.
    pub source_table: Option<String>,
    pub source_key: Value,
    pub attributes: Vec<NodeAttribute>,
    /// `None` in a remote graph, whose edges are not in the file.
    pub degree: Option<Degree>,
    /// One more than the number of nodes with more neighbours.
    pub rank: u64,
    pub neighbours: Vec<NeighbourGroup>,
    /// The rows of `lode_exceptions` for the node, the least likely first.
    pub suspicions: Vec<NodeSuspicion>,
    /// The number of stored predicted edges at the node, of which `predictions` are the best.
    pub prediction_count: u64,
    pub predictions: Vec<NodePrediction>,
    /// The runs on the graph, newest first.
    pub runs: Vec<NodeRun>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeAttribute {
    /// `None` for a plain item.
    pub field: Option<String>,
    pub value: String,
}

/// The neighbours along the edges of one label and direction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NeighbourGroup {
    /// The edge in the notation, such as `-[buys]->`.
    pub arrow: String,
    pub count: u64,
    /// The names of the best connected ones.
    pub nodes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeSuspicion {
    pub rule_id: i64,
    /// The sentence of the rule.
    pub rule: String,
    pub expected: String,
    pub found: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodePrediction {
    pub run_id: i64,
    pub source: String,
    pub label: Option<String>,
    pub target: String,
    pub score: f64,
    /// The best rule that implies the edge, and its sentence.
    pub rule_id: i64,
    pub rule: String,
}

/// The results of one run that concern the node.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeRun {
    pub run_id: i64,
    pub miner: String,
    pub groups: Vec<NodeResultGroup>,
    /// Sentences on the results that were not searched.
    pub remarks: Vec<String>,
}

/// The results of one kind in which the node has one role.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeResultGroup {
    /// `patterns`, `rules` or `anomalies`
    pub kind: &'static str,
    pub role: NodeRole,
    /// Such as `3 rules name it`.
    pub heading: String,
    /// The number of results that a list shows by default, of which `results` are the first.
    pub count: u64,
    /// The number of further ones, which are obvious or not significant.
    pub hidden_count: u64,
    /// False if some of those were not searched, so that `hidden_count` is a lower bound.
    pub is_hidden_count_exact: bool,
    pub results: Vec<NodeResult>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeResult {
    pub kind: &'static str,
    pub id: i64,
    pub sentence: String,
    pub measures: String,
}

impl Reports<'_> {
    /// Returns the runs on the graph of `index`, newest first.
    pub fn list_graph_runs(self, index: &GraphIndex) -> Result<Vec<Run>> {
        let runs = self.store.list_runs()?.into_iter().rev().filter(|run| run.graph.id == index.info.id);
        runs.map(|run| self.store.resolve_run_status(run)).collect()
    }

    /// Returns the report on `node` without [`NodeReport::runs`], which [`Self::describe_node_in_run`] gives.
    pub fn describe_node(self, index: &GraphIndex, node: NodeId) -> Result<NodeReport> {
        let (graph, name, connection) = (&index.graph, index.graph.node_name(node), self.store.connection());
        let sql = "SELECT source_table, source_key FROM lode_nodes WHERE graph = ? AND node = ?";
        let (source_table, source_key) =
            connection.query_one(sql, [&index.info.name, name], |row| Ok((row.get(0)?, row.get_ref(1)?.into())))?;
        let attributes = graph.iter_node_attributes(node).map(|index| graph.get_attribute(index)).map(|attribute| {
            let field = (!attribute.field.is_empty()).then(|| attribute.field.to_owned());
            NodeAttribute { field, value: attribute.value.to_owned() }
        });
        let (prediction_count, predictions) = self.list_node_predictions(index, node)?;
        Ok(NodeReport {
            graph: index.info.name.clone(),
            node: name.to_owned(),
            labels: graph.iter_node_labels(node).map(|label| graph.label_name(label).to_owned()).collect(),
            source_table,
            source_key,
            attributes: attributes.collect(),
            degree: (!index.info.is_remote).then(|| index.get_degree(node)),
            rank: index.get_rank(node),
            neighbours: list_neighbour_groups(index, node),
            suspicions: self.list_node_suspicions(index, node)?,
            prediction_count,
            predictions,
            runs: Vec::new(),
        })
    }

    fn list_node_suspicions(self, index: &GraphIndex, node: NodeId) -> Result<Vec<NodeSuspicion>> {
        let mut statement = self.store.connection().prepare(
            "SELECT e.rule_id, e.expected, e.found FROM lode_run r CROSS JOIN lode_exception e ON e.run_id = r.id
             WHERE r.graph_id = ? AND e.node = ? ORDER BY e.surprise DESC, e.rule_id",
        )?;
        let suspicions = statement.query_and_then((index.info.id, node.0), |row| {
            let (rule_id, expected, found) = row.try_into()?;
            Ok(NodeSuspicion { rule_id, rule: self.describe_results(&[rule_id])?.concat(), expected, found })
        })?;
        suspicions.collect()
    }

    fn list_node_predictions(self, index: &GraphIndex, node: NodeId) -> Result<(u64, Vec<NodePrediction>)> {
        let mut statement = self.store.connection().prepare(
            "SELECT run_id, source, label, target, score, json_extract(rule_ids, '$[0]') FROM lode_prediction
             WHERE graph_id = ?1 AND (source = ?2 OR target = ?2) ORDER BY score DESC, run_id DESC, rank",
        )?;
        let rows: Vec<(i64, u32, u32, u32, f64, i64)> =
            statement.query_map((index.info.id, node.0), |row| row.try_into())?.try_collect()?;
        let rules = self.describe_results(&rows.iter().take(MAX_PREDICTIONS).map(|row| row.5).collect_vec())?;
        let predictions = rows.iter().zip(rules).map(|(&(run_id, source, label, target, score, rule_id), rule)| {
            let [source, target] = [source, target].map(|node| index.graph.node_name(NodeId(node)).to_owned());
            let label = Some(index.graph.label_name(LabelId(label)).to_owned()).filter(|label| !label.is_empty());
            NodePrediction { run_id, source, label, target, score, rule_id, rule }
        });
        Ok((rows.len() as u64, predictions.collect()))
    }

    /// Returns the results of the run of `index` that name or cover `node`, and the rules that it breaks.
    pub fn describe_node_in_run(self, index: &RunIndex, coverage: &Coverage, node: NodeId) -> Result<NodeRun> {
        let (run, roles) = (&index.run, coverage.find_roles(self, index, node)?);
        let (mut groups, mut remarks, mut has_listed_rules) = (Vec::new(), Vec::new(), false);
        for kind in [ResultKind::Anomaly, ResultKind::Rule, ResultKind::Pattern] {
            if run.count_results(kind) == 0 {
                continue;
            }
            let mut all_results = index.select_kind(kind);
            let is_searched = coverage.describe_limit(&all_results).is_none();
            for role in NodeRole::ALL {
                let mut selection = roles.filter_selection(&all_results, Some(role));
                let hidden = index.remove_hidden(&mut selection);
                let (count, hidden_count) = (selection.count_results(), hidden.obvious + hidden.insignificant);
                // The nodes that an anomaly names are those of its matches.
                if count + hidden_count == 0 || kind == ResultKind::Anomaly && !groups.is_empty() {
                    continue;
                }
                // The patterns of a run mostly restate its rules.
                let max_count = if kind == ResultKind::Pattern && has_listed_rules { 0 } else { MAX_RESULTS_PER_GROUP };
                has_listed_rules |= kind == ResultKind::Rule && count > 0;
                let offsets = index.iter_ranked(&selection).take(max_count.min(count as usize));
                let results =
                    self.list_node_results(run, kind, &offsets.map(|offset| index.to_id(offset)).collect_vec())?;
                groups.push(NodeResultGroup {
                    kind: kind.plural_name(),
                    role,
                    heading: role.describe_count(kind, count),
                    count,
                    hidden_count,
                    is_hidden_count_exact: is_searched || role == NodeRole::Named,
                    results,
                });
            }
            index.remove_hidden(&mut all_results);
            remarks.extend(coverage.describe_limit(&all_results));
        }
        Ok(NodeRun { run_id: run.id, miner: run.miner.clone(), groups, remarks })
    }

    fn list_node_results(self, run: &Run, kind: ResultKind, ids: &[i64]) -> Result<Vec<NodeResult>> {
        let describe_measures = |id: i64| -> Result<String> {
            let columns = match kind {
                ResultKind::Anomaly => return Ok(self.explain(&StoredResult { run: run.clone(), kind, id })?.measures),
                ResultKind::Rule => "support, confidence, lift",
                ResultKind::Pattern => "support, NULL, NULL",
            };
            let sql = format!("SELECT {columns} FROM {} WHERE id = ?", kind.table_name());
            let (support, confidence, lift): (u64, Option<f64>, Option<f64>) =
                self.store.connection().prepare_cached(&sql)?.query_one([id], |row| row.try_into())?;
            let confidence = confidence.map(|confidence| format!("confidence {}", format_percent(confidence, 1)));
            let measures = [Some(format!("support {}", format_number(support))), confidence];
            Ok(measures.into_iter().flatten().chain(lift.map(|lift| format!("lift {lift:.1}"))).join(", "))
        };
        let results = ids.iter().zip(self.list_sentences(run, kind, ids)?);
        results
            .map(|(&id, sentence)| Ok(NodeResult { kind: kind.name(), id, sentence, measures: describe_measures(id)? }))
            .collect()
    }
}

/// Groups the neighbours of `node` by the label and the direction of their edges, the largest group first.
fn list_neighbour_groups(index: &GraphIndex, node: NodeId) -> Vec<NeighbourGroup> {
    let arcs = index.iter_edges(node).map(|edge| {
        let arrow = match (edge.directed, edge.source == node) {
            (false, _) => Arrow::Undirected,
            (true, true) => Arrow::Out,
            (true, false) => Arrow::In,
        };
        let neighbour = if edge.source == node { edge.target } else { edge.source };
        ((edge.label, arrow), Reverse(index.get_degree(neighbour).neighbours), neighbour)
    });
    let arcs = arcs.sorted_unstable().dedup().collect_vec();
    let groups = arcs.chunk_by(|a, b| a.0 == b.0).map(|arcs| {
        let ((label, arrow), mut text) = (arcs[0].0, String::new());
        push_arrow(&mut text, arrow, Some(index.graph.label_name(label)).filter(|label| !label.is_empty()));
        let nodes = arcs.iter().take(MAX_NEIGHBOURS_PER_GROUP).map(|arc| index.graph.node_name(arc.2).to_owned());
        NeighbourGroup { arrow: text.trim().to_owned(), count: arcs.len() as u64, nodes: nodes.collect() }
    });
    groups.sorted_by_key(|group| Reverse(group.count)).collect()
}
