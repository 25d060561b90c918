//! The stored form of the rules that only a prediction model has, and their notation.
//!
//! Their `family` is [`MODEL_FAMILY`], and `detail` is an integer array:
//!
//! | Index | Value |
//! |---|---|
//! | 0 | Its [`RuleKind`] |
//! | 1 | The relation of the head |
//! | 2, 3 | The constants of the head and of the body, or -1 |
//! | from 4 | The relations of the body |

use rusqlite::OptionalExtension;

use super::stored_rule::{HornRuleError, MODEL_FAMILY};
use crate::graph::{Graph, LabelId, NodeId};
use crate::pattern::name::push_quoted;
use crate::pattern::tree::push_arrow;
use crate::prediction::{ANY_RELATION, Body, Domain, MAX_BODY_LENGTH, NO_NODE, RuleStructure};
use crate::store::{Run, Store};
use crate::{Error, Result};

/// In the order of the column `kind` of `lode_model_rules`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RuleKind {
    Path,
    OrderedPath,
    Constant,
    Prior,
}

impl RuleKind {
    pub(super) fn from_structure(structure: &RuleStructure) -> Self {
        match structure.constant {
            None if structure.body.is_ordered => Self::OrderedPath,
            None => Self::Path,
            Some(_) if structure.body.relations().is_empty() => Self::Prior,
            Some(_) => Self::Constant,
        }
    }
}

pub(super) struct ModelRule {
    pub structure: RuleStructure,
    /// Estimates, in a rule without a constant.
    pub support: u64,
    pub antecedent_support: u64,
}

impl ModelRule {
    /// Returns `None` if `rule_id` is not such a rule.
    pub(super) fn find(store: &Store, run: &Run, rule_id: i64) -> Result<Option<Self>> {
        let sql =
            "SELECT support, antecedent_support, detail FROM lode_rule WHERE id = ? AND run_id = ? AND family = ?";
        let mut statement = store.connection().prepare_cached(sql)?;
        let row = statement.query_one([rule_id, run.id, MODEL_FAMILY], |row| <(u64, u64, String)>::try_from(row));
        let Some((support, antecedent_support, detail)) = row.optional()? else { return Ok(None) };
        let detail: Vec<i64> = serde_json::from_str(&detail)?;
        let fields = detail.split_first_chunk().filter(|(_, relations)| relations.len() <= MAX_BODY_LENGTH);
        let (&[kind, head_relation, constant, body_node], relations) =
            fields.ok_or_else(|| Error::invalid_data(HornRuleError::InvalidStructure(rule_id)))?;
        let body = relations.iter().map(|&relation| relation as u32).collect::<Body>();
        let structure = RuleStructure {
            head_relation: head_relation as u32,
            body: body.with_order(kind == RuleKind::OrderedPath as i64),
            constant: constant.try_into().ok(),
            body_node: body_node.try_into().ok(),
        };
        Ok(Some(Self { structure, support, antecedent_support }))
    }

    pub(super) fn encode_detail(&self) -> impl Iterator<Item = i64> {
        let RuleStructure { head_relation, body, constant, body_node } = &self.structure;
        let [constant, body_node] = [constant, body_node].map(|node| node.map_or(-1, i64::from));
        let fields = [RuleKind::from_structure(&self.structure) as i64, i64::from(*head_relation), constant, body_node];
        fields.into_iter().chain(body.relations().iter().map(|&relation| relation.into()))
    }
}

/// Resolves the ids of rules to the names in a graph.
#[derive(Clone, Copy)]
pub(super) struct RuleNames<'a> {
    pub graph: &'a Graph,
    pub domain: Domain,
    pub is_labelled: bool,
}

impl<'a> RuleNames<'a> {
    /// Returns `None` if the run ignores labels, or for [`ANY_RELATION`].
    pub(super) fn get_label(self, relation: u32) -> Option<&'a str> {
        (self.is_labelled && relation != ANY_RELATION).then(|| self.graph.label_name(LabelId(relation / 2)))
    }

    pub(super) fn push_antecedent(self, text: &mut String, structure: &RuleStructure) {
        text.push_str("x1");
        let relations = structure.body.relations();
        for (index, &relation) in relations.iter().enumerate() {
            self.push_edge(text, relation);
            match structure.body_node {
                Some(node) => push_quoted(text, self.graph.node_name(NodeId(node))),
                None if index + 1 == relations.len() && structure.constant.is_none() => text.push_str("x2"),
                None => text.push('_'),
            }
        }
        if structure.body.is_ordered {
            text.push_str(" in time order");
        }
    }

    pub(super) fn push_consequent(self, text: &mut String, structure: &RuleStructure) {
        text.push_str("x1");
        self.push_edge(text, structure.head_relation);
        match structure.constant {
            None => text.push_str("x2"),
            Some(NO_NODE) => text.push_str("x1"),
            Some(node) => push_quoted(text, self.graph.node_name(NodeId(node))),
        }
    }

    fn push_edge(self, text: &mut String, relation: u32) {
        text.push(' ');
        match relation {
            ANY_RELATION => text.push_str("-[*]- "),
            _ => push_arrow(text, self.domain.get_arrow(relation), self.get_label(relation)),
        }
    }
}
