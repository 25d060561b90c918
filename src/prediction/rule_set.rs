//! Resolves the stored rules that imply edges to the node and label ids of the graph in which they are applied.

use rayon::prelude::*;

use super::error::PredictionError;
use super::options::RuleScope;
use super::path_join::PathJoin;
use super::source::{RuleSide, RuleSource, StoredRules};
use crate::levelwise::{AdjacencyIndex, Labels, QueryMatcher, ResolvedQuery};
use crate::pattern::tree::{Arrow, Query, Term};
use crate::search::RunContext;
use crate::store::Store;
use crate::{Error, Result};

/// Added to the denominator of a rule's confidence to give its weight, so that 3 of 3 weighs less than 90 of 100.
const SMOOTHING_COUNT: f64 = 5.0;

pub(super) struct RuleSet {
    /// Sorted by descending weight.
    pub edge_rules: Vec<EdgeRule>,
    pub antecedents: Vec<Antecedent>,
}

/// One implied edge of a stored rule. A stored rule that implies two edges gives two values.
pub(super) struct EdgeRule {
    pub id: i64,
    pub weight: f64,
    /// An index into [`RuleSet::antecedents`].
    pub antecedent: usize,
    pub label: u32,
    /// The direction of the edge at `x1`.
    pub arrow: Arrow,
    /// The other endpoint, or `None` if it is `x2`.
    pub constant: Option<u32>,
}

pub(super) enum Antecedent {
    /// Paths, traversed from `x1` and from `x2`.
    Pairs([PathJoin; 2]),
    /// The values of the single variable, ascending.
    Answers(Vec<u32>),
}

/// An edge between `x1` and another non-existential node, by names.
#[derive(PartialEq)]
struct IncidentEdge<'a> {
    arrow: Arrow,
    label: &'a str,
    constant: Option<&'a str>,
}

impl RuleSet {
    pub(super) fn load(
        store: &Store,
        source: &dyn RuleSource,
        scope: RuleScope,
        index: &AdjacencyIndex,
        labels: Labels,
        context: &RunContext,
    ) -> Result<Self> {
        context.start_stage(format!("reading the rules of run {}", scope.run.id), None);
        let StoredRules { sides, rules } = source.load_edge_rules(store, scope.run, scope.rule)?;
        let incident_edges: Vec<_> = sides.iter().map(list_incident_edges).collect();

        let (mut edge_rules, mut implies_edges) = (Vec::new(), false);
        let (mut used_sides, mut antecedent_indices) = (Vec::new(), vec![None; sides.len()]);
        for rule in rules {
            context.check_cancelled()?;
            // The head of a path rule is never in its antecedent, whose first edge need not end at `x2`.
            let is_new = |edge: &&IncidentEdge| {
                matches!(sides[rule.antecedent], RuleSide::Paths(_)) || !incident_edges[rule.antecedent].contains(edge)
            };
            for edge in incident_edges[rule.consequent].iter().filter(is_new) {
                implies_edges = true;
                // In the mined graph, a rule without exceptions implies only edges that exist.
                if rule.support == rule.antecedent_support && *scope.graph == scope.run.graph {
                    continue;
                }
                let constant = edge.constant.map(|name| index.graph.find_node(name).map(|node| node.0));
                // Skip an edge whose label or constant does not occur in this graph.
                let (Some(label), None | Some(Some(_))) = (index.graph.find_label(edge.label), constant) else {
                    continue;
                };
                let antecedent = *antecedent_indices[rule.antecedent].get_or_insert_with(|| {
                    used_sides.push(&sides[rule.antecedent]);
                    used_sides.len() - 1
                });
                edge_rules.push(EdgeRule {
                    id: rule.id,
                    weight: rule.support as f64 / (rule.antecedent_support as f64 + SMOOTHING_COUNT),
                    antecedent,
                    label: label.0,
                    arrow: edge.arrow,
                    constant: constant.flatten(),
                });
            }
        }
        if !implies_edges {
            let error = scope.rule.map_or(PredictionError::NoEdgeRules(scope.run.id), PredictionError::NotAnEdgeRule);
            return Err(Error::invalid_data(error));
        }
        edge_rules.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(a.id.cmp(&b.id)));

        let resolve_side = |side| context.check_cancelled().map(|()| Antecedent::new(side, labels, index));
        let antecedents = context.install(|| used_sides.into_par_iter().map(resolve_side).collect::<Result<_>>())?;
        Ok(Self { edge_rules, antecedents })
    }
}

impl Antecedent {
    fn new(side: &RuleSide, labels: Labels, index: &AdjacencyIndex) -> Self {
        match side {
            RuleSide::Paths(paths) => {
                let forward = PathJoin::new(paths, labels, index);
                Self::Pairs([forward.clone(), forward.into_reversed()])
            }
            RuleSide::Tree(query) => Self::Answers(
                ResolvedQuery::resolve_exact(query, labels, index)
                    .map_or(Vec::new(), |resolved| QueryMatcher::new(index, &resolved).list_first_variable_values()),
            ),
        }
    }

    /// The answers of a tree antecedent. Empty for paths.
    pub(super) fn as_answers(&self) -> &[u32] {
        if let Self::Answers(answers) = self { answers } else { &[] }
    }
}

/// Returns the edges between the first variable of `side` and its non-existential neighbours.
fn list_incident_edges(side: &RuleSide) -> Vec<IncidentEdge<'_>> {
    let query: &Query = match side {
        RuleSide::Tree(query) => query,
        RuleSide::Paths(paths) => &paths[0],
    };
    let (variable, _) = query.get_sorted_variables()[0];
    let edges = query.tree().get_links(variable).filter_map(|link| {
        let label = query.nodes()[link.edge].edge_label.as_ref().map_or("", |name| &name.text);
        let constant = match &query.nodes()[link.to].term {
            Term::Constant(name) => Some(name.text.as_str()),
            Term::Variable(_) => None,
            Term::Existential | Term::Attribute(_) => return None,
        };
        Some(IncidentEdge { arrow: link.arrow, label, constant })
    });
    edges.collect()
}
