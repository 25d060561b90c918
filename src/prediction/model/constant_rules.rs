//! Learns the rules whose head has a constant, `x1 -[r]-> 'c'`, with exact supports.
//!
//! An **item** is a relation and a neighbour, or a relation alone. Its members are the nodes that have such an arc. A
//! rule's body is one item, or is empty in a prior.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

use super::budget::Budget;
use super::snapshot::{ANY_RELATION, Snapshot};
use crate::Result;
use crate::graph::Adjacency;
use crate::search::RunContext;

/// As a body's node, any neighbour. As the constant of a prior, `x1` itself.
pub(crate) const NO_NODE: u32 = u32::MAX;

const MIN_SUPPORT: u32 = 2;

/// The number of members that an item with a constant needs, to be the head or the body of a rule that is not a prior.
const MIN_MEMBER_COUNT: u32 = 3;

/// Added to the denominator of a confidence.
const SMOOTHING_COUNT: f32 = 3.0;

/// The number of most frequent neighbours of a relation that get a prior.
const MAX_PRIORS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ConstantRule {
    pub id: i64,
    pub constant: u32,
    /// [`ANY_RELATION`] in a prior.
    pub body_relation: u32,
    pub body_node: u32,
    pub support: u32,
    /// The members of the body: all nodes, in a prior.
    pub antecedent_support: u32,
    /// Those of them that have an arc in the head's relation.
    pub pca_support: u32,
}

impl ConstantRule {
    pub(crate) fn is_prior(&self) -> bool {
        self.body_relation == ANY_RELATION
    }

    #[inline]
    pub(super) fn compute_confidence(&self) -> f32 {
        self.support as f32 / (self.antecedent_support as f32 + SMOOTHING_COUNT)
    }

    #[inline]
    pub(super) fn compute_pca_confidence(&self) -> f32 {
        self.support as f32 / (self.pca_support as f32 + SMOOTHING_COUNT)
    }
}

#[derive(Clone, Copy)]
struct Item {
    relation: u32,
    node: u32,
    member_count: u32,
}

/// The number of times that each item was added.
struct ItemCounts {
    counts: Vec<u32>,
    used_items: Vec<u32>,
}

impl ItemCounts {
    fn new(item_count: usize) -> Self {
        Self { counts: vec![0; item_count], used_items: Vec::new() }
    }

    /// Replaces the counts by those of the items of `nodes`.
    fn count_items(&mut self, items_by_node: &Adjacency<u32>, nodes: &[u32]) {
        self.used_items.drain(..).for_each(|item| self.counts[item as usize] = 0);
        for &node in nodes {
            for &item in items_by_node.row(node as usize) {
                if self.counts[item as usize] == 0 {
                    self.used_items.push(item);
                }
                self.counts[item as usize] += 1;
            }
        }
    }
}

/// Returns the rules of each relation, priors included.
pub(super) fn learn_constant_rules(
    snapshot: &Snapshot,
    budget: &Budget,
    context: &RunContext,
) -> Result<Vec<Vec<ConstantRule>>> {
    let domain = snapshot.domain;
    let get_members = |item: &Item| snapshot.get_neighbours(item.node, domain.invert_relation(item.relation));
    let rows = snapshot.iter_rows();
    let nodes_by_relation =
        Adjacency::from_pairs(domain.relation_count(), rows.clone().map(|(node, row)| (row.relation as usize, node)));
    let all_items = rows.map(|(node, row)| Item {
        relation: domain.invert_relation(row.relation),
        node,
        member_count: row.len() as u32,
    });
    let mut items = all_items.filter(|item| item.member_count >= 2).collect_vec();
    items.sort_by_key(|item| Reverse(item.member_count));

    let mut rules = vec![Vec::new(); domain.relation_count()];
    let mut add_prior = |relation: u32, constant, support| {
        let (rules, count): (&mut Vec<_>, _) =
            (&mut rules[relation as usize], snapshot.relations[relation as usize].row_count);
        let (body_relation, body_node, antecedent_support, pca_support) =
            (ANY_RELATION, NO_NODE, domain.node_count as u32, count);
        if support > 0 && rules.len() < MAX_PRIORS {
            rules.push(ConstantRule {
                id: 0,
                constant,
                body_relation,
                body_node,
                support,
                antecedent_support,
                pca_support,
            });
        }
    };
    (0..)
        .zip(&snapshot.relations)
        .for_each(|(relation, statistics)| add_prior(relation, NO_NODE, statistics.loop_count));
    items.iter().for_each(|item| add_prior(item.relation, item.node, item.member_count));

    // Counting takes the square of each node's number of items, so only the largest items are kept.
    let (mut item_counts, mut work) = (vec![0_usize; domain.node_count], 0);
    let is_within_budget = |item: &&Item| {
        for &member in get_members(item) {
            work += 2 * item_counts[member as usize] + snapshot.get_rows(member).len() + 1;
            item_counts[member as usize] += 1;
        }
        work <= budget.constant_work && item.member_count >= MIN_MEMBER_COUNT
    };
    let head_count = items.iter().take_while(is_within_budget).count();
    items.truncate(head_count);
    let heads_by_relation = (0..head_count).into_group_map_by(|&index| items[index].relation);
    let statistics = (0..).zip(&snapshot.relations);
    items.extend(statistics.map(|(relation, row)| Item { relation, node: NO_NODE, member_count: row.row_count }));
    let memberships = (0..).zip(&items).flat_map(|(index, item)| {
        let members =
            if item.node == NO_NODE { nodes_by_relation.row(item.relation as usize) } else { get_members(item) };
        members.iter().map(move |&member| (member as usize, index))
    });
    let items_by_node = Adjacency::from_pairs(domain.node_count, memberships);
    let root_total: f32 = items[..head_count].iter().map(|item| (item.member_count as f32).sqrt()).sum();

    let add_rules = |counts: &mut [ItemCounts; 2], (relation, rules): (usize, &mut Vec<ConstantRule>)| {
        let Some(heads) = heads_by_relation.get(&(relation as u32)) else { return Ok(()) };
        let [supports, pca_supports] = counts;
        let sources = nodes_by_relation.row(relation);
        pca_supports.count_items(&items_by_node, sources);
        let mut scored = Vec::new();
        for &head_index in heads {
            context.check_cancelled()?;
            let head = items[head_index];
            supports.count_items(&items_by_node, get_members(&head));
            let base_rate = head.member_count as f32 / domain.node_count as f32;
            let pca_base_rate = head.member_count as f32 / sources.len() as f32;
            for &index in &supports.used_items {
                let support = supports.counts[index as usize];
                if support < MIN_SUPPORT || index as usize == head_index {
                    continue;
                }
                let body = items[index as usize];
                let rule = ConstantRule {
                    id: 0,
                    constant: head.node,
                    body_relation: body.relation,
                    body_node: body.node,
                    support,
                    antecedent_support: body.member_count,
                    pca_support: pca_supports.counts[index as usize],
                };
                let confidence = rule.compute_confidence();
                if confidence > base_rate
                    && (body.node, body.relation) != (NO_NODE, head.relation)
                    && rule.compute_pca_confidence() > pca_base_rate
                {
                    // A rule without exceptions predicts nothing, so exceptions raise the score.
                    let score = confidence * ((rule.antecedent_support - support) as f32 + 0.5).sqrt().sqrt();
                    scored.push((!score.to_bits(), index, rule));
                }
            }
            let max_count =
                (budget.constant_rule_count as f32 * (head.member_count as f32).sqrt() / root_total).ceil() as usize;
            if scored.len() > max_count {
                scored.select_nth_unstable_by_key(max_count, |entry| (entry.0, entry.1));
                scored.truncate(max_count);
            }
            scored.sort_unstable_by_key(|entry| (entry.0, entry.1));
            rules.extend(scored.drain(..).map(|entry| entry.2));
        }
        Ok(())
    };
    let create_counts = || [(); 2].map(|()| ItemCounts::new(items.len()));
    context.install(|| rules.par_iter_mut().enumerate().try_for_each_init(create_counts, add_rules)).map(|()| rules)
}
