//! Reads a Horn rule from its stored structure, and enumerates its matches.

use std::fmt;
use std::ops::ControlFlow;

use itertools::Itertools;
use rusqlite::{OptionalExtension, Row};

use super::options::Options;
use super::relations::RelationSignature;
use super::shape::RuleShape;
use super::storage::ARROW_CODES;
use crate::graph::{LabelId, NodeId};
use crate::levelwise::{AdjacencyIndex, Labels};
use crate::pattern::tree::{Arrow, Name, Node, Query, Term, Tree};
use crate::prediction::PathJoin;
use crate::store::{Run, Store};
use crate::{Error, Result};
use serde::Deserialize;

/// The columns of `lode_rule` that [`EncodedRule::from_row`] reads.
pub(super) const RULE_COLUMNS: &str = "id, support, antecedent_support, lift, family, detail";

/// The `family` of the rules that only a prediction model has.
pub(super) const MODEL_FAMILY: i64 = 0;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HornRuleError {
    #[error("run {run_id} has no Horn rule with the id {rule_id}")]
    UnknownRule { run_id: i64, rule_id: i64 },
    #[error("the stored structure of rule {0} is invalid")]
    InvalidStructure(i64),
    #[error("`predict` needs a graph in the file, and cannot be combined with `no_model` or `directions`")]
    UnsupportedModelOptions,
    #[error("rule {0} belongs to the prediction model, so it has no supports to recount; use `held_out` to score it")]
    ModelRule(i64),
}

/// A stored rule, by names. Every query in it is a path whose first node is `x1` and whose last node is `x2`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HornRule {
    /// One path, or two parallel edges.
    pub antecedent: Vec<Query>,
    /// The edge that the rule implies.
    pub head: Query,
    pub support: u64,
    pub antecedent_support: u64,
    /// The number of pairs in the head relation: the denominator of head coverage.
    pub label_support: u64,
    /// The denominator of PCA confidence.
    pub pca_support: u64,
    /// The number of supporting pairs for which every antecedent match uses the head edge.
    pub circular_support: u64,
    /// The number of supporting pairs that have a match with distinct nodes. `None` if the rule was not tested.
    pub distinct_support: Option<u64>,
    pub lift: f64,
}

/// A row of `lode_rule`, with label ids. The module `storage` describes the encoding.
pub(super) struct EncodedRule {
    pub id: i64,
    pub support: u64,
    pub antecedent_support: u64,
    pub circular_support: u64,
    distinct_support: Option<u64>,
    label_support: u64,
    pca_support: u64,
    lift: f64,
    pub antecedent: EncodedSide,
    pub head: EncodedSide,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct EncodedSide {
    x1_label: u64,
    /// For each edge: its direction, its label, and the label of the node that it leads to.
    edges: Vec<(Arrow, u64, u64)>,
    is_parallel: bool,
}

impl EncodedRule {
    pub(super) fn load(store: &Store, run: &Run, rule_id: i64) -> Result<Self> {
        let sql = format!("SELECT {RULE_COLUMNS} FROM lode_rule WHERE id = ? AND run_id = ?");
        let mut statement = store.connection().prepare_cached(&sql)?;
        let rule = statement.query_one([rule_id, run.id], |row| Ok(Self::from_row(row))).optional()?;
        rule.ok_or_else(|| Error::invalid_argument(HornRuleError::UnknownRule { run_id: run.id, rule_id }))?
    }

    /// Returns the shape, and the signature of each antecedent edge and of the head.
    pub(super) fn to_shape_and_signatures(&self) -> (RuleShape, Vec<RelationSignature>) {
        let mut signatures = Vec::new();
        for side in [&self.antecedent, &self.head] {
            let mut near_label = side.x1_label;
            for &(arrow, label, far_label) in &side.edges {
                let endpoint_labels =
                    if arrow == Arrow::In { [far_label, near_label] } else { [near_label, far_label] };
                let endpoint_labels = endpoint_labels.map(|label| LabelId(label as u32));
                signatures.push(RelationSignature { label: LabelId(label as u32), endpoint_labels });
                near_label = if side.is_parallel { near_label } else { far_label };
            }
        }
        let arrows = self.antecedent.edges.iter().map(|&(arrow, ..)| arrow).collect();
        (RuleShape { arrows, is_parallel: self.antecedent.is_parallel }, signatures)
    }

    pub(super) fn from_row(row: &Row) -> Result<Self> {
        if row.get::<_, i64>("family")? == MODEL_FAMILY {
            return Err(Error::invalid_argument(HornRuleError::ModelRule(row.get("id")?)));
        }
        let (id, support, antecedent_support, lift, node_count, detail): (_, _, _, _, usize, String) =
            row.try_into()?;
        let detail: Vec<u64> = serde_json::from_str(&detail)?;
        let decode_rule = || {
            let (&[pca_support, label_support, circular_support, head_label, x1_label], edges) =
                detail.split_first_chunk()?;
            let decode_edge =
                |&[arrow, label, node_label]: &[u64; 3]| Some((*ARROW_CODES.get(arrow as usize)?, label, node_label));
            let (edges, trailer) = edges.as_chunks();
            let edges: Vec<_> = edges.iter().map(decode_edge).collect::<Option<_>>()?;
            let &(last_arrow, _, x2_label) = edges.last()?;
            let head_arrow = if last_arrow == Arrow::Undirected { Arrow::Undirected } else { Arrow::Out };
            let head = EncodedSide { x1_label, edges: vec![(head_arrow, head_label, x2_label)], is_parallel: false };
            let antecedent = EncodedSide { x1_label, is_parallel: edges.len() == node_count, edges };
            Some(Self {
                id,
                support,
                antecedent_support,
                circular_support,
                distinct_support: trailer.first().copied(),
                label_support,
                pca_support,
                lift,
                antecedent,
                head,
            })
        };
        decode_rule().ok_or_else(|| Error::invalid_data(HornRuleError::InvalidStructure(id)))
    }
}

impl EncodedSide {
    /// Returns the paths of this side, with the label names of the graph of `run`.
    pub(super) fn decode_paths(&self, store: &Store, run: &Run) -> Result<Vec<Query>> {
        let sql = "SELECT coalesce((SELECT name FROM lode_label WHERE graph_id = ? AND id = ?), '')";
        let mut statement = store.connection().prepare_cached(sql)?;
        let labels = Option::<Labels>::deserialize(&run.options["labels"])?.unwrap_or(Labels::Edges);
        let mut get_name = |label: u64, is_used: bool| {
            is_used.then(|| statement.query_one((run.graph.id, label), |row| row.get::<_, String>(0))).transpose()
        };
        let decode_path = |edges: &[(Arrow, u64, u64)]| {
            let mut tree = Tree::default();
            let mut nodes = vec![Node::new(
                Term::Variable(Name::new("x1")),
                get_name(self.x1_label, labels.uses_node_labels())?,
                None,
            )];
            for (parent, &(arrow, edge_label, node_label)) in edges.iter().enumerate() {
                let is_last = tree.add_child(parent, arrow) == edges.len();
                let term = if is_last { Term::Variable(Name::new("x2")) } else { Term::Existential };
                let node_label = get_name(node_label, labels.uses_node_labels())?;
                nodes.push(Node::new(term, node_label, get_name(edge_label, labels.uses_edge_labels())?));
            }
            Ok(Query::new(tree, nodes))
        };
        self.edges.chunks(if self.is_parallel { 1 } else { self.edges.len() }).map(decode_path).collect()
    }
}

impl HornRule {
    /// Reads the rule `rule_id` of `run`.
    pub fn load(store: &Store, run: &Run, rule_id: i64) -> Result<Self> {
        let rule = EncodedRule::load(store, run, rule_id)?;
        let EncodedRule { support, antecedent_support, label_support, pca_support, circular_support, lift, .. } = rule;
        let (antecedent, head) =
            (rule.antecedent.decode_paths(store, run)?, rule.head.decode_paths(store, run)?.remove(0));
        Ok(Self {
            antecedent,
            head,
            support,
            antecedent_support,
            label_support,
            pca_support,
            circular_support,
            distinct_support: rule.distinct_support,
            lift,
        })
    }

    /// Calls `visit` in ascending order for the supporting pairs or, with `exceptions`, for the pairs that match only
    /// the antecedent, until `visit` breaks.
    pub(super) fn for_each_pair(
        &self,
        store: &Store,
        run: &Run,
        exceptions: bool,
        mut visit: impl FnMut(NodeId, NodeId) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let index = AdjacencyIndex::load(store, &run.graph)?;
        let [antecedent, head] = self.resolve_sides(get_run_labels(run)?, &index);
        for source in 0..index.node_count() as u32 {
            store.task().check_cancelled()?;
            let head_targets = head.find_targets(&index, source);
            if head_targets.is_empty() && !exceptions {
                continue;
            }
            for target in antecedent.find_targets(&index, source) {
                let is_exception = head_targets.binary_search(&target).is_err();
                if is_exception == exceptions && visit(NodeId(source), NodeId(target))?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Resolves the antecedent and the head against `index`.
    pub(super) fn resolve_sides(&self, labels: Labels, index: &AdjacencyIndex) -> [PathJoin; 2] {
        [&self.antecedent[..], std::slice::from_ref(&self.head)].map(|paths| PathJoin::new(paths, labels, index))
    }
}

impl fmt::Display for HornRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}  =>  {}", self.antecedent.iter().format(", "), self.head)
    }
}

pub(super) fn get_run_labels(run: &Run) -> Result<Labels> {
    Ok(run.parse_options::<Options>()?.levelwise.get_labels())
}
