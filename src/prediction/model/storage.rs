//! Writes a model to `lode_model`, `lode_model_relation` and, through `snapshot_storage`, `lode_model_snapshot`, and
//! reads it for a graph.
//!
//! A relation has its own row of JSON arrays, so that one question reads only the rows of its label:
//!
//! | Column | The values of one rule |
//! |---|---|
//! | `paths` | Its id, the bits of its confidence and of its precision, whether it is ordered, its length, its relations |
//! | `constants` | Its id, then the other fields of [`ConstantRule`] |
//!
//! `offsets` has the [`Network::offsets`](super::network::Network::offsets) of the ranker and of the calibrator, or null.

use rusqlite::OptionalExtension;

use super::constant_rules::{ConstantRule, NO_NODE};
use super::episode::PredictionTask;
use super::network::{Network, Units};
use super::path_rules::PathRule;
use super::rule_index::RelationRules;
use super::scoring::Model;
use super::snapshot::{ANY_RELATION, Domain, Snapshot};
use super::snapshot_storage::{read_snapshot, write_snapshot};
use super::walk::{Body, MAX_BODY_LENGTH};
use crate::graph::{Graph, LabelId, NodeId};
use crate::prediction::error::PredictionError;
use crate::prediction::options::RuleScope;
use crate::prediction::source::RuleSource;
use crate::search::RunContext;
use crate::store::{ResultWriter, RowBatch, Run, Store, TableSpec};
use crate::{Error, Result};

const MODELS: TableSpec = TableSpec::new("lode_model", &["run_id", "parameters"]);
const RELATIONS: TableSpec =
    TableSpec::new("lode_model_relation", &["run_id", "relation", "paths", "constants", "offsets"]);

/// The rules must have their ids. The row of `lode_model` is written last, so a run that is stopped earlier has no model.
pub(crate) fn write_model(model: &Model, snapshot: &Snapshot, result_writer: &mut ResultWriter) -> Result<()> {
    let mut batch = RowBatch::new(RELATIONS);
    for (relation, RelationRules { paths, constants, .. }) in model.rules.iter().enumerate() {
        let offsets = model.networks.each_ref().map(|network| network.offsets.get(&(relation as u32)));
        if !paths.is_empty() || !constants.is_empty() || offsets != [None; 2] {
            batch.push_integer(result_writer.run_id()).push_count(relation);
            batch.push_integer_array(paths.iter().flat_map(|rule| {
                let PathRule { id, body, confidence, precision, .. } = rule;
                let fields =
                    [confidence.to_bits(), precision.to_bits(), body.is_ordered.into(), body.relations().len() as u32];
                std::iter::once(*id).chain(fields.into_iter().chain(body.relations().iter().copied()).map(i64::from))
            }));
            batch.push_integer_array(constants.iter().flat_map(|rule| {
                let &ConstantRule { id, constant, body_relation, body_node, support, antecedent_support, pca_support } =
                    rule;
                std::iter::once(id).chain(
                    [constant, body_relation, body_node, support, antecedent_support, pca_support].map(i64::from),
                )
            }));
            batch.push_text(&serde_json::to_string(&offsets)?);
        }
    }
    result_writer.write_rows(batch)?;
    write_snapshot(snapshot, result_writer)?;
    let mut batch = RowBatch::new(MODELS);
    batch.push_integer(result_writer.run_id()).push_text(&serde_json::to_string(&(
        model,
        snapshot.domain,
        snapshot.event_count,
    ))?);
    result_writer.write_rows(batch)
}

/// A model whose rules are not loaded yet.
#[derive(serde::Deserialize)]
pub(crate) struct StoredModel {
    model: Model,
    /// The domain and the number of events of the mined graph.
    pub domain: Domain,
    event_count: usize,
}

impl StoredModel {
    /// Returns `None` if the run has no model, or if `scope` is a single rule that `source` supplies.
    pub(crate) fn find(store: &Store, source: &dyn RuleSource, scope: RuleScope) -> Result<Option<Self>> {
        let RuleScope { run, rule, .. } = scope;
        if rule.is_some() && !source.load_edge_rules(store, run, rule)?.rules.is_empty() {
            return Ok(None);
        }
        let sql = "SELECT parameters FROM lode_model WHERE run_id = ?";
        let Some(text) = store.connection().query_one(sql, [run.id], |row| row.get::<_, String>(0)).optional()? else {
            return Ok(None);
        };
        let is_valid = |Self { model, domain, event_count }: &Self| {
            model.networks.iter().all(Network::is_valid)
                && domain.node_count as u64 == run.graph.node_count
                && *event_count as u64 <= 2 * run.graph.edge_count
        };
        serde_json::from_str::<Self>(&text)
            .ok()
            .filter(is_valid)
            .map(Some)
            .ok_or_else(|| Error::invalid_data(PredictionError::InvalidModel(run.id)))
    }

    pub(crate) fn task(&self) -> PredictionTask {
        self.model.task
    }

    /// Returns the snapshot of the mined graph, whose names `graph` has. That is several times as fast as reading its edges.
    pub(crate) fn load_snapshot(
        &self,
        store: &Store,
        run: &Run,
        graph: &Graph,
        context: &RunContext,
    ) -> Result<Snapshot> {
        let domain = Domain { label_count: graph.label_count(), ..self.domain };
        let snapshot = read_snapshot(store, run.id, domain, self.event_count, context)?;
        snapshot.ok_or_else(|| Error::invalid_data(PredictionError::InvalidModel(run.id)))
    }

    /// Returns the model with the ids of `graph`. It has only the rules of `label`, if that is set, and lacks those that
    /// name a node or a label that `graph` lacks.
    pub(crate) fn load_rules(
        self,
        store: &Store,
        RuleScope { run, graph: info, .. }: RuleScope,
        graph: &Graph,
        label: Option<u32>,
        context: &RunContext,
    ) -> Result<Model> {
        let other_graph = (*info != run.graph).then(|| store.load_graph_names(&run.graph)).transpose()?;
        let mined_graph = other_graph.as_deref().unwrap_or(graph);
        context.start_stage(format!("reading the rules of run {}", run.id), None);
        let (mut model, ids) = (self.model, IdMap { mined_graph, graph });
        model.rules = vec![RelationRules::default(); 2 * graph.label_count()];
        let mined_label =
            label.map(|label| mined_graph.find_label(graph.label_name(LabelId(label))).map_or(-1, |id| id.0.into()));
        let [first, last] = mined_label.map_or([0, i64::MAX], |label| [2 * label, 2 * label + 1]);
        let sql = "SELECT relation, paths, constants, offsets FROM lode_model_relation
             WHERE run_id = ? AND relation BETWEEN ? AND ?";
        let mut statement = store.connection().prepare(sql)?;
        for row in statement.query_map([run.id, first, last], |row| <(u32, String, String, String)>::try_from(row))? {
            context.check_cancelled()?;
            let (relation, paths, constants, offsets) = row?;
            if let Some(relation) = ids.map_relation(relation)
                && let Some(rules) = model.rules.get_mut(relation as usize)
            {
                let offsets: [Option<[Units; 2]>; 2] = serde_json::from_str(&offsets)?;
                for (network, offsets) in model.networks.iter_mut().zip(offsets) {
                    network.offsets.extend(offsets.map(|offsets| (relation, offsets)));
                }
                let paths = decode_paths(&serde_json::from_str::<Vec<i64>>(&paths)?, &ids);
                let paths = paths.ok_or_else(|| Error::invalid_data(PredictionError::InvalidModel(run.id)))?;
                *rules =
                    RelationRules::new(paths, decode_constants(&serde_json::from_str::<Vec<i64>>(&constants)?, &ids));
            }
        }
        Ok(model)
    }
}

/// Maps the ids of `mined_graph` to those of `graph`, by name.
struct IdMap<'a> {
    mined_graph: &'a Graph,
    graph: &'a Graph,
}

impl IdMap<'_> {
    fn map_relation(&self, relation: u32) -> Option<u32> {
        match relation {
            ANY_RELATION => Some(relation),
            _ if relation as usize >= 2 * self.mined_graph.label_count() => None,
            _ if std::ptr::eq(self.mined_graph, self.graph) => Some(relation),
            _ => Some(2 * self.graph.find_label(self.mined_graph.label_name(LabelId(relation / 2)))?.0 + relation % 2),
        }
    }

    fn map_node(&self, node: u32) -> Option<u32> {
        match node {
            NO_NODE => Some(node),
            _ if node as usize >= self.mined_graph.node_count() => None,
            _ if std::ptr::eq(self.mined_graph, self.graph) => Some(node),
            _ => Some(self.graph.find_node(self.mined_graph.node_name(NodeId(node)))?.0),
        }
    }
}

/// Returns `None` if `values` is malformed.
fn decode_paths(mut values: &[i64], ids: &IdMap) -> Option<Vec<PathRule>> {
    let mut rules = Vec::new();
    while let Some((&[id, confidence, precision, is_ordered, length], rest)) = values.split_first_chunk() {
        let relations;
        (relations, values) =
            rest.split_at_checked(Some(length as usize).filter(|length| (1..=MAX_BODY_LENGTH).contains(length))?)?;
        let [confidence, precision] = [confidence, precision].map(|bits| f32::from_bits(bits as u32));
        if let Some(body) =
            relations.iter().map(|&relation| ids.map_relation(relation as u32)).collect::<Option<Body>>()
        {
            rules.push(PathRule {
                id,
                body: body.with_order(is_ordered != 0),
                confidence,
                precision,
                support: 0,
                antecedent_support: 0,
            });
        }
    }
    Some(rules)
}

fn decode_constants(values: &[i64], ids: &IdMap) -> Vec<ConstantRule> {
    let decode_rule = |&[id, ref fields @ ..]: &[i64; 7]| {
        let [constant, body_relation, body_node, support, antecedent_support, pca_support] =
            fields.map(|value| value as u32);
        let (constant, body_relation, body_node) =
            (ids.map_node(constant)?, ids.map_relation(body_relation)?, ids.map_node(body_node)?);
        Some(ConstantRule { id, constant, body_relation, body_node, support, antecedent_support, pca_support })
    };
    values.as_chunks().0.iter().filter_map(decode_rule).collect()
}
