//! Splits the events of a graph into those that a model sees and those that it should predict.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::snapshot::{Domain, Event, Snapshot};
use crate::graph::Adjacency;
use crate::pattern::tree::Arrow;

/// One edge in this many is held out.
const FOLD_COUNT: usize = 10;

/// The edges that a model is fitted to predict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PredictionTask {
    /// Edges that are missing at random. Times are ignored
    Missing,
    /// The same, if an edge is missing together with its reverse, as after a random `graphlode split`
    MissingPairs,
    /// New edges in the period after the graph's last time
    NextPeriod,
    /// The edges of the next time step, repeated ones included
    NextStep,
}

impl PredictionTask {
    pub(crate) fn is_timed(self) -> bool {
        matches!(self, Self::NextPeriod | Self::NextStep)
    }

    /// Whether an edge that the graph has can be predicted again.
    pub(crate) fn allows_repeats(self) -> bool {
        self == Self::NextStep
    }
}

/// Asks for the neighbours of `node` in `relation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Question {
    pub relation: u32,
    pub node: u32,
}

impl Question {
    pub(crate) fn new(node: u32, arrow: Arrow, label: u32) -> Self {
        Self { relation: 2 * label + u32::from(arrow == Arrow::In), node }
    }
}

/// A snapshot, and the arcs to predict from it.
pub(crate) struct Episode {
    pub snapshot: Snapshot,
    /// For each relation, the ascending pairs of a node and an answer.
    pub answers: Adjacency<(u32, u32)>,
}

impl Episode {
    /// Unless `allows_repeats`, the events of `hidden` whose edge is in `snapshot` are not answers.
    pub(crate) fn new(snapshot: Snapshot, hidden: &[Event], allows_repeats: bool) -> Self {
        let is_new = |event: &&Event| {
            allows_repeats
                || snapshot.get_neighbours(event.source, 2 * event.label).binary_search(&event.target).is_err()
        };
        Self { answers: group_events(snapshot.domain, hidden.iter().filter(is_new)), snapshot }
    }

    /// Holds out the events of the fold with the index `fold`.
    pub(super) fn from_fold(domain: Domain, events: &[Event], task: PredictionTask, fold: usize) -> Self {
        let (hidden, visible): (Vec<_>, Vec<_>) =
            events.iter().partition(|&&Event { source, label, target, .. }| {
                let is_reversed = task == PredictionTask::MissingPairs && source > target;
                let key = if is_reversed { [target, label, source] } else { [source, label, target] };
                hash_words(&key) % FOLD_COUNT as u64 == fold as u64
            });
        Self::new(Snapshot::new(domain, &visible), &hidden, false)
    }

    /// Predicts `events[window]` from the events before it.
    pub(crate) fn from_window(domain: Domain, events: &[Event], task: PredictionTask, window: Range<usize>) -> Self {
        Self::new(Snapshot::new(domain, &events[..window.start]), &events[window], task.allows_repeats())
    }

    /// Returns a key for sampling, so that the episodes of a graph do not all sample the same questions.
    pub(super) fn get_seed(&self) -> u32 {
        self.snapshot.event_count as u32
    }

    /// Returns the number of answers for each arc of the snapshot.
    pub(super) fn compute_held_out_ratio(&self) -> f32 {
        self.answers.entries().len() as f32 / self.snapshot.neighbours.len().max(1) as f32
    }

    /// Iterates over the questions of `relation`, each with its pairs in `answers`.
    pub(crate) fn iter_questions(&self, relation: u32) -> impl Iterator<Item = (Question, &[(u32, u32)])> + Clone {
        let groups = self.answers.row(relation as usize).chunk_by(|a, b| a.0 == b.0);
        groups.map(move |pairs| (Question { relation, node: pairs[0].0 }, pairs))
    }
}

/// Returns the pairs of `question` in `arcs`, which has the form of [`Episode::answers`].
pub(crate) fn get_answers(arcs: &Adjacency<(u32, u32)>, question: Question) -> &[(u32, u32)] {
    let pairs = arcs.row(question.relation as usize);
    let pairs = &pairs[pairs.partition_point(|pair| pair.0 < question.node)..];
    &pairs[..pairs.partition_point(|pair| pair.0 == question.node)]
}

/// Returns the arcs of `events` in the form of [`Episode::answers`].
pub(crate) fn group_events<'a>(
    domain: Domain,
    events: impl Iterator<Item = &'a Event> + Clone,
) -> Adjacency<(u32, u32)> {
    group_arcs(domain, events.flat_map(|&event| domain.to_arcs(event)))
}

/// Groups `[relation, node, neighbour]` triples by relation.
pub(super) fn group_arcs(domain: Domain, arcs: impl Iterator<Item = [u32; 3]> + Clone) -> Adjacency<(u32, u32)> {
    let pairs = arcs.map(|[relation, node, neighbour]| (relation as usize, (node, neighbour)));
    Adjacency::from_pairs_deduplicated(domain.relation_count(), pairs)
}

/// Divides `events[range]` into at most `max_count` consecutive windows of similar size, and never divides one time.
/// If there are at most `max_count` times, each is a window.
pub(crate) fn divide_by_time(events: &[Event], range: Range<usize>, max_count: usize) -> Vec<Range<usize>> {
    let find_start =
        |index: usize| events.get(index).map_or(index, |event| events.partition_point(|other| other.time < event.time));
    let range = find_start(range.start)..find_start(range.end);
    let mut starts =
        range.clone().filter(|&index| index == 0 || events[index - 1].time < events[index].time).collect_vec();
    if starts.len() > max_count {
        starts =
            (0..max_count).map(|index| find_start(range.start + index * range.len() / max_count)).dedup().collect();
    }
    starts.into_iter().chain([range.end]).tuple_windows().map(|(start, end)| start..end).collect()
}

/// A fixed pseudo-random function (SplitMix64), so that samples depend on neither order nor thread count.
pub(super) fn hash_words(words: &[u32]) -> u64 {
    words.iter().fold(0, |state: u64, &word| {
        let state = (state ^ u64::from(word)).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        state ^ state >> 31
    })
}

/// Maps `key` to a pseudo-random number in [0, 1).
pub(super) fn draw_uniform(key: &[u32]) -> f32 {
    (hash_words(key) >> 40) as f32 / (1 << 24) as f32
}

/// Whether the item with `key` is in a sample that includes it with `probability`.
pub(super) fn is_sampled(key: &[u32], probability: f32) -> bool {
    draw_uniform(key) < probability
}
