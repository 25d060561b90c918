//! Aggregates the weights of all rules that imply an edge, one node at a time.
//!
//! An edge's **score** is the noisy-or of its rules' weights. Rules that imply the same edge are usually correlated,
//! so the weights are sorted in descending order and the i-th is multiplied by `WEIGHT_DECAY` to the power i.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edge_view::EdgeView;
use super::path_join::PathJoin;
use super::rule_set::{Antecedent, RuleSet};
use super::scorer::{EdgeScorer, Prediction};
use crate::graph::{Adjacency, NodeId};
use crate::levelwise::{AdjacencyIndex, Labels};
use crate::pattern::tree::Arrow;

/// The factor applied to a rule's weight for each higher-weighted rule that implies the same edge.
const WEIGHT_DECAY: f64 = 0.5;

/// Rules are referenced by their index in [`RuleSet::edge_rules`].
pub(super) struct RuleAggregator<'a> {
    edges: EdgeView<'a>,
    rules: &'a RuleSet,
    /// The maximum length of [`Prediction::rule_ids`].
    max_rule_ids: usize,
    rules_by_antecedent: Adjacency<u32>,
    rules_by_constant: Adjacency<u32>,
    /// By rule id.
    path_joins: FxHashMap<i64, &'a [PathJoin; 2]>,
    /// For each node, the tree antecedents that have it as an answer.
    antecedents_by_answer: Adjacency<u32>,
    /// Path antecedents as `(antecedent index, start endpoint)`, keyed by the first edge from that endpoint.
    paths_by_first_edge: FxHashMap<(Arrow, u32), Vec<(usize, usize)>>,
}

/// A rule that implies edges at a node: its label, its index, and the index of the list of opposite endpoints.
type RuleMatch = (u32, u32, usize);

impl<'a> RuleAggregator<'a> {
    pub(super) fn new(index: &'a AdjacencyIndex, labels: Labels, rules: &'a RuleSet, max_rule_ids: usize) -> Self {
        let indexed_rules = rules.edge_rules.iter().zip(0..);
        let antecedent_entries = indexed_rules.clone().map(|(rule, rule_index)| (rule.antecedent, rule_index));
        let constant_entries =
            indexed_rules.filter_map(|(rule, rule_index)| Some((rule.constant? as usize, rule_index)));
        let answers = rules.antecedents.iter().zip(0..).flat_map(|(antecedent, antecedent_index)| {
            antecedent.as_answers().iter().map(move |&node| (node as usize, antecedent_index))
        });
        let mut paths_by_first_edge = FxHashMap::<_, Vec<_>>::default();
        for (antecedent_index, antecedent) in rules.antecedents.iter().enumerate() {
            if let Antecedent::Pairs(joins) = antecedent {
                (0..2).for_each(|endpoint| {
                    paths_by_first_edge
                        .entry(joins[endpoint].get_first_edge())
                        .or_default()
                        .push((antecedent_index, endpoint))
                });
            }
        }
        let path_joins = rules.edge_rules.iter().filter_map(|rule| match &rules.antecedents[rule.antecedent] {
            Antecedent::Pairs(joins) => Some((rule.id, joins)),
            Antecedent::Answers(_) => None,
        });
        Self {
            path_joins: path_joins.collect(),
            edges: EdgeView::new(index, labels),
            rules,
            max_rule_ids,
            rules_by_antecedent: Adjacency::from_pairs(rules.antecedents.len(), antecedent_entries),
            rules_by_constant: Adjacency::from_pairs(index.node_count(), constant_entries),
            antecedents_by_answer: Adjacency::from_pairs(index.node_count(), answers),
            paths_by_first_edge,
        }
    }

    fn match_rules(
        &self,
        node: u32,
        arrow: Arrow,
        label_filter: impl Fn(u32) -> bool,
    ) -> (Vec<RuleMatch>, Vec<Cow<'a, [u32]>>) {
        let (edge_rules, antecedents) = (&self.rules.edge_rules, &self.rules.antecedents);
        let (mut rule_matches, mut endpoint_lists) = (Vec::new(), Vec::new());
        // Selects the rules whose edge has direction `arrow` at `node`, which is `x1` if `endpoint` is 0.
        let select_rules = |rule_indices: &[u32], endpoint: usize| {
            let arrow_at_x1 = if endpoint == 0 { arrow } else { arrow.reversed() };
            let rules = rule_indices.iter().map(|&rule_index| (rule_index, &edge_rules[rule_index as usize]));
            rules.filter(|(_, rule)| rule.arrow == arrow_at_x1 && label_filter(rule.label)).collect::<SmallVec<_, 8>>()
        };
        for &antecedent in self.antecedents_by_answer.row(node as usize) {
            for (rule_index, rule) in select_rules(self.rules_by_antecedent.row(antecedent as usize), 0) {
                rule_matches.push((rule.label, rule_index, endpoint_lists.len()));
                endpoint_lists.push(Cow::Borrowed(rule.constant.as_slice()));
            }
        }
        for (rule_index, rule) in select_rules(self.rules_by_constant.row(node as usize), 1) {
            rule_matches.push((rule.label, rule_index, endpoint_lists.len()));
            endpoint_lists.push(Cow::Borrowed(antecedents[rule.antecedent].as_answers()));
        }
        let incident_labels = self
            .edges
            .get_arrows()
            .iter()
            .flat_map(|&direction| self.edges.iter_incident(node, direction).map(move |edge| (direction, edge.0)));
        for &(antecedent, endpoint) in
            incident_labels.dedup().filter_map(|first| self.paths_by_first_edge.get(&first)).flatten()
        {
            let rules = select_rules(self.rules_by_antecedent.row(antecedent), endpoint);
            if let (Antecedent::Pairs(joins), false) = (&antecedents[antecedent], rules.is_empty()) {
                let targets = joins[endpoint].find_targets(self.edges.index, node);
                if !targets.is_empty() {
                    rule_matches
                        .extend(rules.iter().map(|(rule_index, rule)| (rule.label, *rule_index, endpoint_lists.len())));
                    endpoint_lists.push(Cow::Owned(targets));
                }
            }
        }
        (rule_matches, endpoint_lists)
    }
}

impl EdgeScorer for RuleAggregator<'_> {
    fn predict_incident(&self, node: u32, arrow: Arrow, labels: Option<&[u32]>) -> Vec<Prediction> {
        let label_filter = |label| labels.is_none_or(|labels| labels.binary_search(&label).is_ok());
        let (mut rule_matches, endpoint_lists) = self.match_rules(node, arrow, label_filter);
        rule_matches.sort_unstable();
        let (mut predictions, mut state_by_neighbour) = (Vec::<Prediction>::new(), FxHashMap::default());
        for rule_matches in rule_matches.chunk_by(|a, b| a.0 == b.0) {
            state_by_neighbour.clear();
            for &(label, rule_index, list_index) in rule_matches {
                let rule = &self.rules.edge_rules[rule_index as usize];
                for &other in endpoint_lists[list_index].iter() {
                    let state = state_by_neighbour.entry(other).or_insert_with(|| {
                        self.edges.is_candidate(node, arrow, label, other).then(|| {
                            predictions.push(Prediction::new(node, arrow, label, other));
                            (predictions.len() - 1, 1.0, None)
                        })
                    });
                    // In an undirected graph, one rule can imply the same edge from both endpoints.
                    let Some((prediction_index, decay, last_rule_id)) =
                        state.as_mut().filter(|state| state.2 != Some(rule.id))
                    else {
                        continue;
                    };
                    let edge = &mut predictions[*prediction_index];
                    edge.score += (1.0 - edge.score) * rule.weight * *decay;
                    edge.rule_count += 1;
                    edge.rule_ids.extend((edge.rule_ids.len() < self.max_rule_ids).then_some(rule.id));
                    // Flush `decay` to zero before it becomes subnormal, because subnormal arithmetic is slow.
                    (*decay, *last_rule_id) =
                        (if *decay > f64::EPSILON { *decay * WEIGHT_DECAY } else { 0.0 }, Some(rule.id));
                }
            }
        }
        predictions
    }

    fn explain_predictions(&self, predictions: &mut [&mut Prediction]) {
        let (index, mut frontiers_by_rule) = (self.edges.index, FxHashMap::default());
        for edge in predictions {
            let ((node, arrow), neighbour) = (edge.origin, edge.get_neighbour());
            let trace_path = |rule_id: &i64| {
                let joins = self.path_joins.get(rule_id)?;
                // The origin is `x1` if `endpoint` is 0.
                let mut endpoints = (0..2).filter(|&endpoint| arrow != [Arrow::In, Arrow::Out][endpoint]);
                endpoints.find_map(|endpoint| {
                    let join = &joins[endpoint];
                    let frontiers = frontiers_by_rule
                        .entry((*rule_id, endpoint))
                        .or_insert_with(|| join.find_frontiers(index, node));
                    let nodes = join.trace_path(index, frontiers, neighbour)?.into_iter().map(NodeId);
                    Some(if endpoint == 0 { nodes.collect() } else { nodes.rev().collect() })
                })
            };
            edge.paths = edge.rule_ids.iter().map(trace_path).map(Option::unwrap_or_default).collect();
        }
    }
}
