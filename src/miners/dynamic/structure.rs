//! The structure of a stored pattern, rule or anomaly, and its JSON encoding in the `detail` column.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::DynamicError;
use super::tag::{Effect, Tag};
use super::union_graphs::StepId;
use crate::graph::{Graph, LabelId, NodeId};
use crate::pattern::graph::{PatternEdge, SmallGraph, format_variable};
use crate::store::{ResultKind, Store, StoreError, StoredResult};
use crate::{Error, Result};

/// The value of `lode_runs.miner` for runs of this miner.
pub(super) const MINER_NAME: &str = "dynamic";

/// A pattern, rule or anomaly in structured form. Label and node ids refer to the run's graph. With
/// `node_labels=names`, that lacks the labels of nodes, which [`load_transition`](super::load_transition) gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PatternStructure {
    /// Vertex n has the [variable name](format_variable) with index n. An anomaly has the vertices and edges of its
    /// rule, in the same order. An unexpected addition has one more edge, and at most one more vertex.
    pub graph: SmallGraph<Tag>,
    /// The steps in which the result occurs, sorted.
    pub steps: Vec<StepId>,
    /// For an anomaly: the nodes bound to each variable in each step.
    pub bindings: Vec<VariableBinding>,
    /// For an anomaly whose outlierness counts occurrences: the denominator of the outlierness.
    pub outlierness_total: Option<u64>,
}

/// The nodes bound to a variable in one step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VariableBinding {
    pub step: StepId,
    pub variable: usize,
    pub nodes: Vec<NodeId>,
}

/// The JSON schema of the `detail` column. `views.sql` documents the fields.
#[derive(Serialize, Deserialize)]
struct DetailJson {
    parts: Vec<ElementJson>,
    steps: Vec<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    roles: Vec<(u64, String, Vec<u32>)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    total: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    names: BTreeMap<u32, String>,
}

#[derive(Serialize, Deserialize)]
struct ElementJson(Effect, u32, u32, Option<i32>, String, Option<String>, Option<bool>);

fn encode_step(step: StepId) -> u64 {
    u64::from(step.series) << 32 | u64::from(step.step)
}

fn decode_step(step: u64) -> StepId {
    StepId { series: (step >> 32) as u32, step: step as u32 }
}

impl PatternStructure {
    /// `named_graph` is set if its node labels are names, which the stored graph lacks.
    pub(super) fn to_json(&self, named_graph: Option<&Graph>) -> String {
        let node_labels = self.graph.vertices.iter().flat_map(|tag| [tag.old_label, tag.new_label]);
        let names = (node_labels.filter(|&label| label != LabelId::NONE))
            .filter_map(|label| Some((label.0, named_graph?.label_name(label).to_owned())));
        let encode_element = |tag: Tag, vertex, target, directed| {
            ElementJson(
                tag.effect,
                tag.old_label.0,
                tag.new_label.0,
                tag.time,
                format_variable(vertex),
                target,
                directed,
            )
        };
        let vertices =
            self.graph.vertices.iter().enumerate().map(|(vertex, &tag)| encode_element(tag, vertex, None, None));
        let encode_edge = |edge: &PatternEdge<Tag>| {
            encode_element(edge.label, edge.source, Some(format_variable(edge.target)), Some(edge.directed))
        };
        let encode_binding = |binding: &VariableBinding| {
            (
                encode_step(binding.step),
                format_variable(binding.variable),
                binding.nodes.iter().map(|node| node.0).collect(),
            )
        };
        let detail = DetailJson {
            parts: vertices.chain(self.graph.edges.iter().map(encode_edge)).collect(),
            steps: self.steps.iter().copied().map(encode_step).collect(),
            roles: self.bindings.iter().map(encode_binding).collect(),
            total: self.outlierness_total,
            names: names.collect(),
        };
        serde_json::to_string(&detail).expect("numbers and names are JSON")
    }

    pub(super) fn from_json(text: &str) -> Option<Self> {
        let detail: DetailJson = serde_json::from_str(text).ok()?;
        let find_vertex =
            |name: &String| detail.parts.iter().position(|element| element.4 == *name && element.5.is_none());
        let mut graph = SmallGraph { vertices: Vec::new(), edges: Vec::new() };
        for ElementJson(effect, old, new, time, source, target, directed) in &detail.parts {
            let label = Tag { effect: *effect, old_label: LabelId(*old), new_label: LabelId(*new), time: *time };
            match target {
                None => graph.vertices.push(label),
                Some(target) => {
                    let (source, target) = (find_vertex(source)?, find_vertex(target)?);
                    graph.edges.push(PatternEdge { source, target, directed: (*directed)?, label });
                }
            }
        }
        let decode_binding = |(step, variable, nodes): &(u64, String, Vec<u32>)| {
            let nodes = nodes.iter().copied().map(NodeId).collect();
            Some(VariableBinding { step: decode_step(*step), variable: find_vertex(variable)?, nodes })
        };
        let bindings = detail.roles.iter().map(decode_binding).collect::<Option<_>>()?;
        Some(Self {
            graph,
            steps: detail.steps.into_iter().map(decode_step).collect(),
            bindings,
            outlierness_total: detail.total,
        })
    }
}

/// Loads the structure of a pattern, rule or anomaly. For a rule, this is the structure of its consequent.
pub fn load_structure(store: &Store, result: &StoredResult) -> Result<PatternStructure> {
    if result.run.miner != MINER_NAME {
        return Err(Error::invalid_argument(DynamicError::WrongMiner(result.id)));
    }
    let query = match result.kind {
        ResultKind::Pattern => "SELECT detail FROM lode_pattern WHERE id = ?",
        ResultKind::Rule => {
            "SELECT p.detail FROM lode_rule u JOIN lode_pattern p ON p.id = u.consequent_id WHERE u.id = ?"
        }
        ResultKind::Anomaly => "SELECT detail FROM lode_anomaly WHERE id = ?",
    };
    let detail: String = store.connection().query_one(query, [result.id], |row| row.get(0))?;
    PatternStructure::from_json(&detail).ok_or_else(|| Error::invalid_data(StoreError::Corrupt))
}

/// Loads the rule from which `anomaly` deviates.
pub fn load_rule(store: &Store, anomaly: &StoredResult) -> Result<StoredResult> {
    let query = "SELECT rule_id FROM lode_anomaly WHERE id = ?";
    store.get_result(store.connection().query_one(query, [anomaly.id], |row| row.get(0))?)
}
