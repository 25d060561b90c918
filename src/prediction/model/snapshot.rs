//! The adjacency arrays that a model reads: the distinct edges of a graph, up to some time.
//!
//! A **relation** is an edge label read in one direction: `2 * label` from the source, `2 * label + 1` from the target.
//! An undirected graph has only the former. An **arc** is an edge in one relation, and a **row** is the arcs of one node
//! in one relation.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use smallvec::SmallVec;

use crate::graph::Adjacency;
use crate::pattern::tree::Arrow;

/// The relation that contains every arc.
pub(crate) const ANY_RELATION: u32 = u32::MAX;

/// The number of relations, by descending size, that get a row in the affinity matrix.
const MAX_AFFINITY_RELATIONS: usize = 1024;
/// The number of rows of a node that affinities consider.
const MAX_AFFINITY_ROWS: usize = 48;
/// A node without an arc in a relation is asked about it only from this affinity on.
const MIN_AFFINITY: f32 = 0.2;

/// An event weighs 1/2 once this share of all events is more recent.
const HALF_WEIGHT_AGE: f32 = 0.005;

/// One occurrence of an edge. `time` is 0 if times are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Event {
    pub time: i64,
    pub source: u32,
    pub label: u32,
    pub target: u32,
}

/// An event at one of its nodes: the relation, the neighbour and the rank of its time.
pub(super) type Occurrence = (u32, u32, u32);

/// The properties that all snapshots of one graph share.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Domain {
    pub node_count: usize,
    pub label_count: usize,
    pub is_undirected: bool,
    pub is_timed: bool,
}

impl Domain {
    pub(crate) fn relation_count(self) -> usize {
        2 * self.label_count
    }

    pub(crate) fn invert_relation(self, relation: u32) -> u32 {
        if self.is_undirected || relation == ANY_RELATION { relation } else { relation ^ 1 }
    }

    /// Returns the direction of the edges of `relation` at the node that has them.
    pub(crate) fn get_arrow(self, relation: u32) -> Arrow {
        match relation % 2 {
            _ if self.is_undirected || relation == ANY_RELATION => Arrow::Undirected,
            0 => Arrow::Out,
            _ => Arrow::In,
        }
    }

    /// Returns the two arcs of `event` as `[relation, node, neighbour]`.
    pub(crate) fn to_arcs(self, Event { source, label, target, .. }: Event) -> [[u32; 3]; 2] {
        [[2 * label, source, target], [self.invert_relation(2 * label), target, source]]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row {
    pub relation: u32,
    start: u32,
    end: u32,
    /// The sum of the weights of its arcs.
    pub weight: f32,
}

impl Row {
    #[inline]
    pub(super) fn arcs(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        (self.end - self.start) as usize
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RelationStatistics {
    pub arc_count: u32,
    /// The number of nodes with a row.
    pub row_count: u32,
    pub loop_count: u32,
    pub weight: f32,
}

pub(crate) struct Snapshot {
    pub domain: Domain,
    /// For each node, by ascending relation.
    pub(super) rows: Adjacency<Row>,
    /// For each node, its row of [`ANY_RELATION`], and a bit set of its relations modulo 64.
    summaries: Vec<(Row, u64)>,
    /// For each arc. Ascending within a row.
    pub(super) neighbours: Vec<u32>,
    /// For each arc, the sum of the recency weights of its events. Empty if times are ignored.
    weights: Vec<f32>,
    /// For each arc, the ascending ranks of the times of its events. Empty if times are ignored.
    time_ranks: Adjacency<u32>,
    pub relations: Vec<RelationStatistics>,
    /// The relation with the most rows, among those read from the source.
    pub(super) largest_relation: u32,
    pub(super) event_count: usize,
    /// For each relation, its index in `affinities`, if it has one.
    affinity_indices: Vec<Option<u16>>,
    /// The share of the nodes with a row of the outer relation that have a row of the inner one.
    affinities: Vec<Vec<f32>>,
    /// For each row of `affinities`, the relations that reach `MIN_AFFINITY`.
    related_relations: Vec<Vec<u32>>,
}

impl Snapshot {
    /// `events` must be sorted by time.
    pub(crate) fn new(domain: Domain, events: &[Event]) -> Self {
        // The rank of a time is the number of events up to and including it.
        let mut arcs = Vec::with_capacity(2 * events.len());
        for simultaneous in events.chunk_by(|a, b| a.time == b.time) {
            let rank = (arcs.len() / 2 + simultaneous.len()) as u32;
            let new_arcs = simultaneous.iter().flat_map(|&event| domain.to_arcs(event));
            arcs.extend(new_arcs.map(|[relation, node, neighbour]| (node, (relation, neighbour, rank))));
        }
        let arcs =
            Adjacency::from_pairs_deduplicated(domain.node_count, arcs.iter().map(|arc| (arc.0 as usize, arc.1)));
        let mut snapshot = Self::without_nodes(domain, events.len());
        (0..domain.node_count).for_each(|node| snapshot.push_node(arcs.row(node)));
        snapshot.compute_affinities();
        snapshot
    }

    pub(super) fn without_nodes(domain: Domain, event_count: usize) -> Self {
        Self {
            domain,
            rows: Adjacency::default(),
            summaries: Vec::with_capacity(domain.node_count),
            neighbours: Vec::with_capacity(2 * event_count),
            weights: Vec::new(),
            time_ranks: Adjacency::default(),
            relations: vec![RelationStatistics::default(); domain.relation_count()],
            largest_relation: 0,
            event_count,
            affinity_indices: vec![None; domain.relation_count()],
            affinities: Vec::new(),
            related_relations: Vec::new(),
        }
    }

    /// Adds the next node. `occurrences` must be sorted and distinct.
    pub(super) fn push_node(&mut self, occurrences: &[Occurrence]) {
        let (node, start) = (self.summaries.len() as u32, self.neighbours.len() as u32);
        let rows = occurrences.chunk_by(|a, b| a.0 == b.0).map(|occurrences| self.push_row(node, occurrences));
        let rows: SmallVec<Row, 16> = rows.collect();
        let (end, weight) = (self.neighbours.len() as u32, rows.iter().map(|row| row.weight).sum());
        let mask = rows.iter().fold(0, |mask, row| mask | 1 << (row.relation % 64));
        self.summaries.push((Row { relation: ANY_RELATION, start, end, weight }, mask));
        self.rows.push(rows);
    }

    /// Iterates over the occurrences of `node` in order. If times are ignored, their ranks are 0.
    pub(super) fn iter_occurrences(&self, node: u32) -> impl Iterator<Item = Occurrence> {
        let arcs = self.get_rows(node).iter().flat_map(|row| row.arcs().map(|arc| (row.relation, arc)));
        arcs.flat_map(move |(relation, arc)| {
            let ranks = if self.domain.is_timed { self.time_ranks.row(arc) } else { &[0] };
            ranks.iter().map(move |&rank| (relation, self.neighbours[arc], rank))
        })
    }

    /// `occurrences` are sorted, and have one relation.
    fn push_row(&mut self, node: u32, occurrences: &[Occurrence]) -> Row {
        let (relation, start, mut weight) = (occurrences[0].0, self.neighbours.len(), 0.0);
        for occurrences in occurrences.chunk_by(|a, b| a.1 == b.1) {
            self.neighbours.push(occurrences[0].1);
            self.relations[relation as usize].loop_count += u32::from(occurrences[0].1 == node);
            if self.domain.is_timed {
                let ranks = occurrences.iter().map(|occurrence| occurrence.2);
                self.weights.push(ranks.clone().map(|rank| self.compute_recency(rank)).sum());
                self.time_ranks.push(ranks);
            }
            weight += self.get_weight(self.neighbours.len() - 1);
        }
        let row = Row { relation, start: start as u32, end: self.neighbours.len() as u32, weight };
        let statistics = &mut self.relations[relation as usize];
        statistics.arc_count += row.len() as u32;
        statistics.row_count += 1;
        statistics.weight += weight;
        row
    }

    /// Completes a snapshot that has all its nodes.
    pub(super) fn compute_affinities(&mut self) {
        let used_relations = (0..self.relations.len()).filter(|&relation| self.relations[relation].row_count > 0);
        let by_size = used_relations.sorted_by_key(|&relation| Reverse(self.relations[relation].row_count));
        let relations = by_size.take(MAX_AFFINITY_RELATIONS).collect_vec();
        self.largest_relation =
            relations.iter().find(|&relation| relation % 2 == 0).map_or(0, |&relation| relation as u32);
        (0..).zip(&relations).for_each(|(index, &relation)| self.affinity_indices[relation] = Some(index));
        let (mut counts, mut indices) = (vec![vec![0.0; relations.len()]; relations.len()], Vec::new());
        for node in 0..self.domain.node_count as u32 {
            indices.clear();
            indices.extend(self.iter_affinity_indices(node));
            indices.iter().for_each(|&outer| indices.iter().for_each(|&inner| counts[outer][inner] += 1.0));
        }
        for (outer, row) in counts.iter_mut().enumerate() {
            let total = std::mem::take(&mut row[outer]) + 1.0;
            row.iter_mut().for_each(|count| *count /= total);
            let related = relations.iter().zip(row).filter(|(_, share)| **share >= MIN_AFFINITY);
            self.related_relations.push(related.map(|(&relation, _)| relation as u32).collect());
        }
        self.affinities = counts;
    }

    fn iter_affinity_indices(&self, node: u32) -> impl Iterator<Item = usize> {
        let rows = self.get_rows(node).iter().take(MAX_AFFINITY_ROWS);
        rows.filter_map(|row| self.affinity_indices[row.relation as usize].map(usize::from))
    }

    /// Returns the maximum and the mean, over the other relations of `node`, of the share of their nodes that have a
    /// row of `relation`. It is high if `node` has the type that `relation` needs.
    pub(super) fn compute_affinity(&self, node: u32, relation: u32) -> [f32; 2] {
        let Some(inner) = self.affinity_indices[relation as usize].map(usize::from) else { return [0.0; 2] };
        let (mut maximum, mut sum, mut count) = (0.0_f32, 0.0, 0.0_f32);
        for outer in self.iter_affinity_indices(node).filter(|&outer| outer != inner) {
            let share = self.affinities[outer][inner];
            (maximum, sum, count) = (maximum.max(share), sum + share, count + 1.0);
        }
        [maximum, sum / count.max(1.0)]
    }

    /// Returns the ascending relations of `node`, and those with which one of them has an affinity of `MIN_AFFINITY`.
    pub(crate) fn list_likely_relations(&self, node: u32) -> Vec<u32> {
        let related = self.iter_affinity_indices(node).flat_map(|outer| &self.related_relations[outer]).copied();
        self.get_rows(node).iter().map(|row| row.relation).chain(related).sorted_unstable().dedup().collect()
    }

    /// Returns the weight in (0, 1] of an event with the time rank `rank`. It decays hyperbolically with the share of
    /// later events, so it does not depend on the unit of time.
    fn compute_recency(&self, rank: u32) -> f32 {
        let half_weight_count = HALF_WEIGHT_AGE * self.event_count as f32;
        half_weight_count / (half_weight_count + (self.event_count as u32 - rank) as f32)
    }

    /// Returns the earliest time rank of `arc` that is at least `min_rank`.
    #[inline]
    pub(super) fn find_time_rank(&self, arc: usize, min_rank: u32) -> Option<u32> {
        let ranks = self.time_ranks.row(arc);
        ranks.get(ranks.partition_point(|&rank| rank < min_rank)).copied()
    }

    #[inline]
    pub(super) fn get_weight(&self, arc: usize) -> f32 {
        self.weights.get(arc).copied().unwrap_or(1.0)
    }

    #[inline]
    pub(super) fn get_rows(&self, node: u32) -> &[Row] {
        self.rows.row(node as usize)
    }

    /// Returns an empty row if `node` has no arc in `relation`.
    #[inline(always)]
    pub(super) fn find_row(&self, node: u32, relation: u32) -> Row {
        let (all_arcs, mask) = self.summaries[node as usize];
        if relation == ANY_RELATION {
            return all_arcs;
        }
        if mask & 1 << (relation % 64) == 0 {
            return Row::default();
        }
        let rows = self.get_rows(node);
        rows.binary_search_by_key(&relation, |row| row.relation).map_or(Row::default(), |index| rows[index])
    }

    #[inline]
    pub(crate) fn get_neighbours(&self, node: u32, relation: u32) -> &[u32] {
        &self.neighbours[self.find_row(node, relation).arcs()]
    }

    /// Whether an edge of any label or direction joins the two nodes.
    pub(crate) fn is_adjacent(&self, first: u32, second: u32) -> bool {
        let [node, other] =
            if self.get_rows(first).len() < self.get_rows(second).len() { [first, second] } else { [second, first] };
        self.get_rows(node).iter().any(|row| self.neighbours[row.arcs()].binary_search(&other).is_ok())
    }

    /// Iterates over all rows, each with its node.
    pub(crate) fn iter_rows(&self) -> impl Iterator<Item = (u32, Row)> + Clone {
        (0..self.domain.node_count as u32).flat_map(|node| self.get_rows(node).iter().map(move |&row| (node, row)))
    }

    /// Iterates over all arcs as `[relation, node, neighbour]`.
    pub(super) fn iter_arcs(&self) -> impl Iterator<Item = [u32; 3]> + Clone {
        self.iter_rows().flat_map(|(node, row)| {
            self.neighbours[row.arcs()].iter().map(move |&neighbour| [row.relation, node, neighbour])
        })
    }
}
