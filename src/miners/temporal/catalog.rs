//! The frequent events of a run, each as its smallest pattern, with the refinement order between them.

use std::ops::Index;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edge_types::{EdgeTypeId, EdgeTypes};
use super::event_pattern::{HalfEdges, compute_walk_signature};
use super::expectation::{EventModel, ExpectationIndex};
use super::growth::FrequentPattern;
use super::observations::ObservationSet;
use super::windows::WindowIndex;
use crate::Result;
use crate::pattern::simulation::matches_at_root;
use crate::search::RunContext;

/// Ids are assigned by ascending edge count, and then by descending support.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EventId(pub u32);

impl EventId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The distinct edge types of a pattern, sorted. A pattern contains the set of every pattern that it refines.
type EdgeTypeSet = SmallVec<EdgeTypeId, 4>;

pub(super) struct CatalogEntry {
    pub frequent: Arc<FrequentPattern>,
    /// The other events that this event refines, ascending.
    pub generalizations: Vec<EventId>,
    /// The least frequent generalisation with fewer edges. `None` for an event with one edge.
    pub parent: Option<EventId>,
    pub children: Vec<EventId>,
    half_edges: HalfEdges,
    edge_type_set: EdgeTypeSet,
    /// The [class](EdgeTypes::get_class) of each edge type.
    edge_classes: SmallVec<u32, 4>,
    predecessors: OnceLock<(ObservationSet, u64)>,
    model: OnceLock<ConsequentModel>,
}

/// The baselines of an event as a consequent.
pub(super) struct ConsequentModel {
    pub model: EventModel,
    /// Any activity of a candidate raises the probability p of the event in the following window to
    /// 1 - (1 - p)^`activity_exponent`. It is at least 1, and higher if activity comes in bursts.
    pub activity_exponent: f64,
}

impl CatalogEntry {
    pub fn get_model(&self, index: &ExpectationIndex, windows: &WindowIndex) -> &ConsequentModel {
        self.model.get_or_init(|| {
            let FrequentPattern { matches, pattern, .. } = &*self.frequent;
            let model = index.fit_model(matches, pattern.edge_count());
            let hit_rate = self.get_predecessors(windows).1 as f64 / matches.len() as f64;
            let activity_exponent = index.fit_exponent(&model, 0..matches.len(), matches.len(), hit_rate);
            ConsequentModel { model, activity_exponent }
        })
    }

    /// Whether one graph edge can match an edge of both events.
    pub fn has_common_edge_type(&self, other: &Self) -> bool {
        self.edge_classes.iter().any(|class| other.edge_classes.contains(class))
    }

    /// Whether one graph edge may be part of the matches at several candidates. That is impossible only for a single
    /// edge whose two directions have different types.
    pub fn can_share_edges(&self) -> bool {
        !matches!(&self.half_edges[..], [forward, backward] if forward.edge_type != backward.edge_type)
    }

    /// Returns the observations whose window contains this event, and their count.
    pub fn get_predecessors(&self, windows: &WindowIndex) -> &(ObservationSet, u64) {
        self.predecessors.get_or_init(|| {
            let predecessors = windows.find_predecessors(&self.frequent.matches);
            let count = predecessors.count_ones(..) as u64;
            (predecessors, count)
        })
    }
}

#[derive(Default)]
pub(super) struct EventCatalog {
    entries: Vec<CatalogEntry>,
    /// The events without a parent.
    pub roots: Vec<EventId>,
    /// Each event with its walk signature.
    by_edge_types: FxHashMap<EdgeTypeSet, Vec<(EventId, u128)>>,
}

impl Index<EventId> for EventCatalog {
    type Output = CatalogEntry;

    #[inline]
    fn index(&self, id: EventId) -> &CatalogEntry {
        &self.entries[id.index()]
    }
}

impl EventCatalog {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn iter_ids(&self) -> impl DoubleEndedIterator<Item = EventId> + Clone + use<> {
        (0..self.len() as u32).map(EventId)
    }

    /// Returns whether `specific` implies `general`. The relation is reflexive.
    pub fn is_refinement(&self, specific: EventId, general: EventId) -> bool {
        specific == general || self[specific].generalizations.binary_search(&general).is_ok()
    }

    /// Returns the largest generalisations of `id` among those with fewer edges.
    pub fn list_simpler_events(&self, id: EventId) -> impl Iterator<Item = EventId> {
        let count_edges = |event: EventId| self[event].frequent.pattern.edge_count();
        let smaller =
            self[id].generalizations.iter().copied().filter(move |&other| count_edges(other) < count_edges(id));
        let max_edge_count = smaller.clone().map(count_edges).max();
        smaller.filter(move |&other| Some(count_edges(other)) == max_edge_count)
    }

    /// Adds the patterns of `level` that are not equivalent to an existing event. Returns the first new id.
    pub fn add_level(
        &mut self,
        level: &[Arc<FrequentPattern>],
        edge_types: &EdgeTypes,
        context: &RunContext,
    ) -> Result<EventId> {
        let first_new = EventId(self.len() as u32);
        for frequent in level {
            context.check_cancelled()?;
            self.insert_if_new(frequent, edge_types);
        }
        let new_generalizations: Vec<Vec<EventId>> = context.install(|| {
            let find_for_event = |id| {
                context.check_cancelled()?;
                // An event can refine one with more edges, so existing events are compared with the new ones too.
                Ok(self.find_generalizations(id, if id < first_new { first_new } else { EventId(0) }))
            };
            (0..self.len() as u32).into_par_iter().map(EventId).map(find_for_event).collect::<Result<_>>()
        })?;
        for (entry, generalizations) in self.entries.iter_mut().zip(new_generalizations) {
            entry.generalizations.extend(generalizations);
        }
        for id in self.iter_ids().skip(first_new.index()) {
            let smaller = self[id].generalizations.iter().copied().take_while(|&general| general < first_new);
            let parent = smaller.min_by_key(|&general| self[general].frequent.support);
            self.entries[id.index()].parent = parent;
            parent.map_or(&mut self.roots, |parent| &mut self.entries[parent.index()].children).push(id);
        }
        Ok(first_new)
    }

    fn insert_if_new(&mut self, frequent: &Arc<FrequentPattern>, edge_types: &EdgeTypes) {
        let half_edges = frequent.pattern.to_half_edges(edge_types).expect("the graph has each frequent edge type");
        let edge_type_set: EdgeTypeSet =
            half_edges.chunks(2).map(|pair| pair[0].edge_type.min(pair[1].edge_type)).sorted().dedup().collect();
        let signature = compute_walk_signature(&half_edges);
        let bucket = self.by_edge_types.entry(edge_type_set.clone()).or_default();
        let is_equivalent = |other: &CatalogEntry| {
            other.frequent.support == frequent.support
                && matches_at_root(&half_edges, &other.half_edges)
                && matches_at_root(&other.half_edges, &half_edges)
        };
        if !bucket.iter().any(|&(id, other)| other == signature && is_equivalent(&self.entries[id.index()])) {
            bucket.push((EventId(self.entries.len() as u32), signature));
            self.entries.push(CatalogEntry {
                frequent: frequent.clone(),
                generalizations: Vec::new(),
                parent: None,
                children: Vec::new(),
                half_edges,
                edge_classes: edge_type_set.iter().map(|&edge_type| edge_types.get_class(edge_type)).collect(),
                edge_type_set,
                predecessors: OnceLock::new(),
                model: OnceLock::new(),
            });
        }
    }

    /// Returns the other events that `id` refines, among those with an id of at least `min_id`, ascending.
    fn find_generalizations(&self, id: EventId, min_id: EventId) -> Vec<EventId> {
        let entry = &self[id];
        let subsets = (1..1u32 << entry.edge_type_set.len()).map(|mask| -> EdgeTypeSet {
            let members = entry.edge_type_set.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
            members.map(|(_, &edge_type)| edge_type).collect()
        });
        let signature = compute_walk_signature(&entry.half_edges);
        let is_generalization = |other: &CatalogEntry| {
            other.frequent.support >= entry.frequent.support && matches_at_root(&other.half_edges, &entry.half_edges)
        };
        (subsets.filter_map(|subset| self.by_edge_types.get(&subset)).flatten())
            .filter(|(_, other_signature)| other_signature & !signature == 0)
            .map(|&(other, _)| other)
            .filter(|&other| other >= min_id && other != id && is_generalization(&self[other]))
            .sorted_unstable()
            .collect()
    }
}
