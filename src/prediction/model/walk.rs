//! Matches the bodies of path rules from one node, by propagating a frontier along each.
//!
//! Each frontier node keeps one path, and is never extended to a node on it. So every match is a path of distinct
//! nodes. Up to two edges, every such path is found unless a step exceeds `max_step_arcs`.

use std::ops::Range;

use super::snapshot::{Domain, Row, Snapshot};

pub(crate) const MAX_BODY_LENGTH: usize = 5;

/// A sequence of relations. Bodies with a common prefix are adjacent in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Body {
    /// Whether each edge must have an event that is no earlier than that of the edge before it.
    pub is_ordered: bool,
    relations: [u32; MAX_BODY_LENGTH],
    length: u8,
}

impl Body {
    pub(crate) fn relations(&self) -> &[u32] {
        &self.relations[..self.length.into()]
    }

    /// Returns the unordered body that leads from the last node to the first.
    pub(crate) fn to_reversed(self, domain: Domain) -> Self {
        self.relations().iter().rev().map(|&relation| domain.invert_relation(relation)).collect()
    }

    pub(crate) fn with_order(self, is_ordered: bool) -> Self {
        Self { is_ordered, ..self }
    }
}

impl FromIterator<u32> for Body {
    /// Panics if there are more than [`MAX_BODY_LENGTH`] relations.
    fn from_iter<I: IntoIterator<Item = u32>>(relations: I) -> Self {
        let mut body = Self::default();
        for relation in relations {
            body.relations[usize::from(body.length)] = relation;
            body.length += 1;
        }
        body
    }
}

/// A node of a frontier.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub node: u32,
    /// The index of the previous visit on one path.
    parent: u32,
    /// The probability that a random walk along the body ends here.
    pub probability: f32,
    /// The sum over the paths of the product of their arc weights: their number, if times are ignored.
    pub strength: f32,
    /// In an ordered body, the earliest time rank at which the node is reached.
    arrival: u32,
}

pub(super) struct Walker {
    max_step_arcs: usize,
    /// The frontiers of the prefixes of the current body, concatenated.
    visits: Vec<Visit>,
    frontiers: Vec<Range<usize>>,
    body: Body,
    /// For each node, its index in `visits`. An entry is valid only if that visit is in the new frontier and has the node.
    visit_indices: Vec<u32>,
    pending_rows: Vec<(u32, Row)>,
    /// The number of rows looked up and arcs followed.
    pub work: usize,
}

impl Walker {
    pub(super) fn new(node_count: usize, max_step_arcs: usize) -> Self {
        Self {
            max_step_arcs,
            visits: Vec::new(),
            frontiers: Vec::new(),
            body: Body::default(),
            visit_indices: vec![0; node_count],
            pending_rows: Vec::new(),
            work: 0,
        }
    }

    pub(super) fn start_at(&mut self, node: u32) {
        self.visits.clear();
        self.visits.push(Visit { node, parent: 0, probability: 1.0, strength: 1.0, arrival: 0 });
        self.frontiers.clear();
        self.frontiers.push(0..1);
        self.body = Body::default();
    }

    /// Moves to the end of `body`, and reuses the prefix that it shares with the previous one.
    #[inline]
    pub(super) fn follow_body(&mut self, snapshot: &Snapshot, body: &Body) {
        let pairs = self.body.relations().iter().zip(body.relations());
        let shared_length = pairs.take_while(|(a, b)| a == b && self.body.is_ordered == body.is_ordered).count();
        self.frontiers.truncate(shared_length + 1);
        self.visits.truncate(self.frontiers[shared_length].end);
        self.body = *body;
        for &relation in &body.relations()[shared_length..] {
            let (frontier, start) = (self.frontiers[self.frontiers.len() - 1].clone(), self.visits.len());
            if !frontier.is_empty() {
                self.extend_frontier(snapshot, frontier, relation);
            }
            self.frontiers.push(start..self.visits.len());
        }
    }

    /// The nodes at the end of the current body.
    #[inline]
    pub(super) fn get_frontier(&self) -> &[Visit] {
        &self.visits[self.frontiers[self.frontiers.len() - 1].clone()]
    }

    /// Returns the nodes of a path from the start to `visit`, which is in the frontier.
    pub(super) fn trace_path(&self, visit: &Visit) -> Vec<u32> {
        let ancestors = std::iter::successors(Some(visit), |visit| Some(&self.visits[visit.parent as usize]));
        let mut nodes: Vec<u32> = ancestors.take(self.frontiers.len()).map(|visit| visit.node).collect();
        nodes.reverse();
        nodes
    }

    fn extend_frontier(&mut self, snapshot: &Snapshot, frontier: Range<usize>, relation: u32) {
        let Self { visits, visit_indices, pending_rows, .. } = self;
        pending_rows.clear();
        let rows = frontier.clone().map(|index| (index as u32, snapshot.find_row(visits[index].node, relation)));
        pending_rows.extend(rows.filter(|(_, row)| row.len() > 0));
        let arc_count: usize = pending_rows.iter().map(|(_, row)| row.len()).sum();
        if arc_count > self.max_step_arcs {
            // The arcs that carry the most probability go first. Positive floats are ordered like their bits.
            let get_key = |&(index, row): &(u32, Row)| {
                u64::from(!(visits[index as usize].probability / row.len() as f32).to_bits()) << 32 | u64::from(index)
            };
            pending_rows.sort_unstable_by_key(get_key);
        }
        self.work += frontier.len() + arc_count.min(self.max_step_arcs);

        let (start, mut remaining_arcs) = (visits.len(), self.max_step_arcs);
        for &(parent, row) in pending_rows.iter() {
            if remaining_arcs == 0 {
                break;
            }
            let (origin, mut cursor) = (visits[parent as usize], parent);
            let path_nodes: [u32; MAX_BODY_LENGTH] = std::array::from_fn(|_| {
                let visit = &visits[cursor as usize];
                cursor = visit.parent;
                visit.node
            });
            let unit_probability = origin.probability / row.weight;
            for arc in row.arcs().take(remaining_arcs) {
                let (node, weight) = (snapshot.neighbours[arc], snapshot.get_weight(arc));
                if path_nodes.contains(&node) {
                    continue;
                }
                let arrival = if self.body.is_ordered { snapshot.find_time_rank(arc, origin.arrival) } else { Some(0) };
                let Some(arrival) = arrival else { continue };
                let (probability, strength) = (unit_probability * weight, origin.strength * weight);
                let index = visit_indices[node as usize] as usize;
                match visits.get_mut(index).filter(|visit| index >= start && visit.node == node) {
                    Some(visit) => {
                        visit.probability += probability;
                        visit.strength += strength;
                        if arrival < visit.arrival {
                            (visit.arrival, visit.parent) = (arrival, parent);
                        }
                    }
                    None => {
                        visit_indices[node as usize] = visits.len() as u32;
                        visits.push(Visit { node, parent, probability, strength, arrival });
                    }
                }
            }
            remaining_arcs = remaining_arcs.saturating_sub(row.len());
        }
    }
}
