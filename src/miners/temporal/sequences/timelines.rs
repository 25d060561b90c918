//! The steps of each subject, indexed by tick and by symbol.

use std::ops::{Range, RangeInclusive};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::probability::solve_match_count;
use super::step::{Role, Step};
use crate::Result;
use crate::graph::ticks::Ticks;
use crate::graph::{Adjacency, Edge, Graph, LabelId, NodeId};
use crate::miners::temporal::edge_types::Direction;
use crate::miners::temporal::options::{MAX_TICK_COUNT, RunSettings};
use crate::miners::temporal::scope::list_focus_nodes;
use crate::miners::temporal::scope::{filter_candidates, iter_labels};
use crate::search::RunContext;

/// An index into [`Timelines::symbols`].
pub(super) type SymbolId = u32;

/// A [`Step`] over the ids of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    pub label: LabelId,
    pub direction: Direction,
    pub role: Role,
    /// The id of the neighbour's label or of the neighbour, as `role` requires.
    pub neighbour: u32,
}

impl Symbol {
    /// Whether one edge can be an occurrence of both symbols at one subject.
    pub fn may_share_edge(self, other: Self) -> bool {
        let has_label_role = self.role == Role::Label || other.role == Role::Label;
        self == other || has_label_role && (self.label, self.direction) == (other.label, other.direction)
    }

    pub fn to_step(self, graph: &Graph) -> Step {
        let name = match self.role {
            Role::Label => graph.label_name(LabelId(self.neighbour)),
            Role::Constant => graph.node_name(NodeId(self.neighbour)),
            Role::Partner | Role::Other => "",
        };
        let label = graph.label_name(self.label).to_owned();
        Step { label, direction: self.direction, role: self.role, name: name.to_owned() }
    }
}

/// An edge of a subject that matches a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Occurrence {
    pub symbol: SymbolId,
    pub tick: u32,
    pub time: i64,
    pub neighbour: NodeId,
    pub edge_index: u32,
}

pub(super) struct Subject {
    pub node: NodeId,
    /// Equals `node` unless `shared=2`.
    pub partner: NodeId,
    /// The index of `node` among the candidates.
    pub candidate: u32,
    /// The number of edges of `node`, to any neighbour.
    pub edge_count: u32,
    /// The last tick of the data, or with event ticks that of `node`.
    pub last_tick: u32,
    /// The number of edges of `node` whose window holds an edge, and the total number of edges in these windows.
    pub window_totals: (u32, u64),
}

/// A subject and a tick in which it has an edge.
pub(super) struct Observation {
    pub subject: u32,
    pub tick: u32,
    /// The indices of the subject's observations that are `min_lag..=window` ticks later.
    pub window: Range<u32>,
    /// The number of other edges of the subject's node in the window, and from its own tick (with `min_lag=0`) or the
    /// next one on.
    pub window_edge_count: u32,
    pub later_edge_count: u32,
}

/// An edge of a candidate.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Incidence {
    time: i64,
    edge_index: u32,
    is_source: bool,
}

#[derive(Default)]
pub(super) struct Timelines {
    pub symbols: Vec<Symbol>,
    pub subjects: Vec<Subject>,
    /// Sorted by node, partner and tick.
    pub observations: Vec<Observation>,
    pub min_lag: u32,
    pub window: u32,
    pub has_event_ticks: bool,
    /// The weight of each subject, which is then also a candidate. Empty if all are 1.
    pub weights: Vec<u32>,
    symbol_ids: FxHashMap<Symbol, SymbolId>,
    /// The distinct symbols of each observation, except those of [`Role::Other`].
    observation_symbols: Adjacency<SymbolId>,
    /// The observation of each entry of `observation_symbols`.
    symbol_observations: Vec<u32>,
    /// For each observation, its candidate and the entries of `observation_symbols` that can extend a sequence.
    extension_ranges: Vec<(u32, Range<u32>)>,
    /// The sorted occurrences of each subject, except those of [`Role::Other`].
    subject_occurrences: Adjacency<Occurrence>,
    /// The sorted occurrences of [`Role::Other`] at each candidate.
    candidate_occurrences: Adjacency<Occurrence>,
    /// See [`Self::get_count_ratio`].
    count_ratios: FxHashMap<(u32, SymbolId), f32>,
}

impl Timelines {
    /// Indexes the edges of `graph` that start within `time_span`.
    pub fn build(graph: &Graph, settings: &RunSettings, time_span: (i64, i64), context: &RunContext) -> Result<Self> {
        context.start_stage("sorting the events", None);
        let focus_nodes = list_focus_nodes(graph, settings.options.focus.as_deref(), settings.is_case_log)?;
        let candidates = filter_candidates(graph, focus_nodes, &settings.options.focus_where);
        let create_ticks =
            || Ticks::from_span(time_span, graph.time_scale(), settings.get_tick_duration(), MAX_TICK_COUNT);
        let ticks = (!settings.has_event_ticks()).then(create_ticks).transpose()?;
        let mut candidate_indices = vec![None; graph.node_count()];
        candidates.iter().enumerate().for_each(|(index, node)| candidate_indices[node.index()] = Some(index));
        let has_partners = settings.options.has_partners();
        let get_start = |edge: &Edge| edge.interval.to_bounds().map(|(start, _)| start);
        // The edges of one pair of nodes and one label are adjacent, and sorted by time.
        let is_continuation = |index: usize, start: i64| {
            let (Some(gap), [.., previous, edge]) = (settings.options.merge_gap, &graph.edges()[..=index]) else {
                return false;
            };
            let is_within_gap = |earlier| {
                graph.time_scale().to_value(start.saturating_sub(earlier)).as_nanos() <= gap.to_value().as_nanos()
            };
            Edge { interval: edge.interval, ..*previous } == *edge && get_start(previous).is_some_and(is_within_gap)
        };
        let incidences = graph.edges().iter().zip(0_u32..).flat_map(|(edge, edge_index)| {
            let time =
                get_start(edge).filter(|&start| start <= time_span.1 && !is_continuation(edge_index as usize, start));
            // A loop has no partner, and an undirected one is a single step.
            let end_count = if edge.source != edge.target { 2 } else { 1 + usize::from(edge.directed) };
            let end_count = if edge.source == edge.target && has_partners { 0 } else { end_count };
            let ends = [(edge.source, true), (edge.target, false)].into_iter().take(end_count);
            let candidate_indices = &candidate_indices;
            ends.filter_map(move |(node, is_source)| {
                Some((candidate_indices[node.index()]?, Incidence { time: time?, edge_index, is_source }))
            })
        });
        let incidences = Adjacency::from_pairs(candidates.len(), incidences).with_sorted_rows();

        let [min_lag, window] =
            [settings.get_min_lag(), settings.get_window()].map(|lag| lag.min(MAX_TICK_COUNT.into()) as u32);
        let mut timelines = Self { min_lag, window, has_event_ticks: ticks.is_none(), ..Self::default() };
        let mut buffers = CandidateBuffers::default();
        for (&node, candidate) in candidates.iter().zip(0..) {
            context.check_cancelled()?;
            let edges = incidences.row(candidate as usize);
            buffers.edge_ticks.clear();
            for (edges, rank) in edges.chunk_by(|left, right| left.time == right.time).zip(0..) {
                let tick = ticks.map_or(rank, |ticks| ticks.get_index(edges[0].time) as u32);
                buffers.edge_ticks.extend(edges.iter().map(|_| tick));
            }
            timelines.collect_occurrences(graph, settings, edges, &mut buffers);
            context.check_cancelled()?;
            let last_tick = ticks.map(|ticks| ticks.count() - 1).or(buffers.edge_ticks.last().copied()).unwrap_or(0);
            timelines.add_subjects((node, candidate), last_tick, has_partners, &mut buffers, context)?;
        }
        Ok(timelines)
    }

    /// Fills `buffers.occurrences` from the `edges` of one candidate, and stores those of [`Role::Other`].
    fn collect_occurrences(
        &mut self,
        graph: &Graph,
        settings: &RunSettings,
        edges: &[Incidence],
        buffers: &mut CandidateBuffers,
    ) {
        buffers.occurrences.clear();
        let mut other_occurrences = Vec::new();
        for (&Incidence { time, edge_index, is_source }, &tick) in edges.iter().zip(&buffers.edge_ticks) {
            let edge = graph.edges()[edge_index as usize];
            let (neighbour, direction) =
                if is_source { (edge.target, Direction::Out) } else { (edge.source, Direction::In) };
            let direction = if edge.directed { direction } else { Direction::Undirected };
            let mut create_occurrence = |role, id| {
                // The import of an event log also labels each edge with its activity.
                let is_redundant = role == Role::Constant && graph.label_name(edge.label) == graph.node_name(neighbour);
                let label = if is_redundant { LabelId::NONE } else { edge.label };
                let symbol = self.intern_symbol(Symbol { label, direction, role, neighbour: id });
                Occurrence { symbol, tick, time, neighbour, edge_index }
            };
            if settings.options.has_partners() {
                buffers.occurrences.push(create_occurrence(Role::Partner, 0));
                other_occurrences.push(create_occurrence(Role::Other, 0));
                continue;
            }
            let has_constants = settings.options.max_constants > Some(0);
            buffers.occurrences.extend(has_constants.then(|| create_occurrence(Role::Constant, neighbour.0)));
            // In a case log, an event without its activity says only that the case goes on.
            if !(has_constants && settings.is_case_log) {
                let labels = iter_labels(graph, neighbour);
                buffers.occurrences.extend(labels.map(|label| create_occurrence(Role::Label, label.0)));
            }
        }
        other_occurrences.sort_unstable();
        self.candidate_occurrences.push(other_occurrences);
    }

    /// The two symbols of an edge type with `shared=2` get consecutive ids, that of [`Role::Partner`] first.
    fn intern_symbol(&mut self, symbol: Symbol) -> SymbolId {
        *self.symbol_ids.entry(symbol).or_insert_with(|| {
            self.symbols.push(symbol);
            self.symbols.len() as SymbolId - 1
        })
    }

    fn add_subjects(
        &mut self,
        (node, candidate): (NodeId, u32),
        last_tick: u32,
        has_partners: bool,
        CandidateBuffers { edge_ticks, occurrences }: &mut CandidateBuffers,
        context: &RunContext,
    ) -> Result<()> {
        let (min_lag, window) = (u64::from(self.min_lag), u64::from(self.window));
        let count_before = |end: u64| edge_ticks.partition_point(|&tick| u64::from(tick) < end) as u32;
        let count_edges = |start: u64, end: u64| count_before(end) - count_before(start) - u32::from(min_lag == 0);
        let count_window = |tick: u32| count_edges(u64::from(tick) + min_lag, u64::from(tick) + window + 1);
        let window_counts = edge_ticks.iter().map(|&tick| count_window(tick)).filter(|&count| count > 0);
        let window_totals = window_counts.fold((0, 0), |totals, count| (totals.0 + 1, totals.1 + u64::from(count)));

        let tick_sizes = edge_ticks.chunk_by(|left, right| left == right).map(<[_]>::len);
        let has_batches = tick_sizes.clone().any(|size| size > 1);
        let tick_sizes = tick_sizes.filter(|_| has_batches).sorted_unstable().dedup_with_count().collect_vec();

        let get_partner = |occurrence: &Occurrence| if has_partners { occurrence.neighbour } else { node };
        occurrences.sort_unstable_by_key(|occurrence| (get_partner(occurrence), occurrence.tick, occurrence.symbol));
        for occurrences in occurrences.chunk_by_mut(|left, right| get_partner(left) == get_partner(right)) {
            context.check_cancelled()?;
            let (subject, first_index) = (self.subjects.len() as u32, self.observations.len());
            for same_tick in occurrences.chunk_by(|left, right| left.tick == right.tick) {
                let tick = same_tick[0].tick;
                let later_edge_count = count_edges(u64::from(tick) + min_lag.min(1), u64::MAX);
                let window_edge_count = count_window(tick);
                self.observations.push(Observation {
                    subject,
                    tick,
                    window: 0..0,
                    window_edge_count,
                    later_edge_count,
                });
                self.observation_symbols.push(same_tick.iter().map(|occurrence| occurrence.symbol).dedup());
                self.symbol_observations
                    .resize(self.observation_symbols.entries().len(), self.observations.len() as u32 - 1);
            }
            let observations = &mut self.observations[first_index..];
            for index in 0..observations.len() {
                let [start, end] = [min_lag, window + 1].map(|lag| {
                    let bound = u64::from(observations[index].tick) + lag;
                    (first_index + observations.partition_point(|other| u64::from(other.tick) < bound)) as u32
                });
                observations[index].window = start..end;
                let get_end = |observation: usize| self.observation_symbols.row_range(observation).end as u32;
                let last_skipped = (start as usize).max(first_index + index + 1) - 1;
                self.extension_ranges.push((candidate, get_end(last_skipped)..get_end(end as usize - 1)));
            }
            let (partner, edge_count) = (get_partner(&occurrences[0]), edge_ticks.len() as u32);
            self.subjects.push(Subject { node, partner, candidate, edge_count, last_tick, window_totals });
            occurrences.sort_unstable();
            let runs = occurrences.chunk_by(|left, right| left.symbol == right.symbol);
            for run in runs.filter(|run| has_batches && run.len() > 1) {
                let tick_count = run.iter().map(|occurrence| occurrence.tick).dedup().count();
                let ratio = solve_match_count(edge_count, &tick_sizes, tick_count) / run.len() as f64;
                self.count_ratios.insert((subject, run[0].symbol), ratio as f32);
            }
            self.subject_occurrences.push(occurrences.iter().copied());
        }
        Ok(())
    }

    pub fn get_subject(&self, observation: u32) -> &Subject {
        &self.subjects[self.observations[observation as usize].subject as usize]
    }

    /// Returns the occurrences of the subject of `observation`, sorted by symbol, except those of [`Role::Other`].
    pub fn get_subject_occurrences(&self, observation: u32) -> &[Occurrence] {
        self.subject_occurrences.row(self.observations[observation as usize].subject as usize)
    }

    pub fn get_symbols(&self, observation: u32) -> &[SymbolId] {
        self.observation_symbols.row(observation as usize)
    }

    pub fn get_symbol(&self, symbol: SymbolId) -> Symbol {
        self.symbols[symbol as usize]
    }

    /// Returns `None` if no edge of a candidate matches `step`.
    pub fn find_symbol(&self, graph: &Graph, step: &Step) -> Option<SymbolId> {
        let neighbour = match step.role {
            Role::Label => graph.find_label(&step.name)?.0,
            Role::Constant => graph.find_node(&step.name)?.0,
            Role::Partner | Role::Other => 0,
        };
        let (label, Step { direction, role, .. }) = (graph.find_label(&step.label)?, step);
        self.symbol_ids.get(&Symbol { label, direction: *direction, role: *role, neighbour }).copied()
    }

    /// Returns the edges of `subject` in `ticks` that match `symbol`, by tick. For [`Role::Other`] they include those
    /// to the partner.
    fn slice_occurrences(&self, subject: u32, symbol: SymbolId, ticks: &RangeInclusive<u32>) -> &[Occurrence] {
        let row = match self.get_symbol(symbol).role {
            Role::Other => self.candidate_occurrences.row(self.subjects[subject as usize].candidate as usize),
            _ => self.subject_occurrences.row(subject as usize),
        };
        let row = &row[row.partition_point(|entry| (entry.symbol, entry.tick) < (symbol, *ticks.start()))..];
        &row[..row.partition_point(|entry| (entry.symbol, entry.tick) <= (symbol, *ticks.end()))]
    }

    /// Returns the first edge of `subject` in `ticks` that matches `symbol`.
    pub fn find_occurrence(&self, subject: u32, symbol: SymbolId, ticks: RangeInclusive<u32>) -> Option<&Occurrence> {
        let is_other = self.get_symbol(symbol).role == Role::Other;
        let is_match = |entry: &&Occurrence| !is_other || entry.neighbour != self.subjects[subject as usize].partner;
        self.slice_occurrences(subject, symbol, &ticks).iter().find(is_match)
    }

    /// Counts the edges of `subject` from `first_tick` on that match `symbol`.
    pub fn count_occurrences(&self, subject: u32, symbol: SymbolId, first_tick: u32) -> usize {
        let count_symbol = |symbol| self.slice_occurrences(subject, symbol, &(first_tick..=u32::MAX)).len();
        count_symbol(symbol) - if self.get_symbol(symbol).role == Role::Other { count_symbol(symbol - 1) } else { 0 }
    }

    /// Returns the factor that turns the number of edges of `subject` with `symbol` into the number that would reach as
    /// many ticks in a random order.
    pub fn get_count_ratio(&self, subject: u32, symbol: SymbolId) -> f64 {
        self.count_ratios.get(&(subject, symbol)).map_or(1.0, |&ratio| ratio.into())
    }

    /// Returns the first edge of `observation` that matches `symbol`, which must hold there.
    pub fn get_occurrence(&self, observation: u32, symbol: SymbolId) -> &Occurrence {
        let Observation { subject, tick, .. } = self.observations[observation as usize];
        self.find_occurrence(subject, symbol, tick..=tick).expect("the symbol holds at the observation")
    }

    /// Returns the observations of each symbol. Those of [`Role::Other`] are the ones that have an edge to another node.
    pub fn list_symbol_matches(&self) -> Vec<Vec<u32>> {
        let mut matches = vec![Vec::new(); self.symbols.len()];
        let other_symbols = (0..).zip(&self.symbols).filter(|(_, symbol)| symbol.role == Role::Other).collect_vec();
        for (&Observation { subject, tick, .. }, index) in self.observations.iter().zip(0..) {
            let others = other_symbols.iter().map(|&(id, _)| id);
            let others = others.filter(|&symbol| self.find_occurrence(subject, symbol, tick..=tick).is_some());
            self.get_symbols(index).iter().copied().chain(others).for_each(|id| matches[id as usize].push(index));
        }
        matches
    }

    /// Iterates over the union of the windows of the sorted `observations`. Each window starts after its own
    /// observation, unless `includes_same_tick`.
    pub fn iter_windows(&self, observations: &[u32], includes_same_tick: bool) -> impl Iterator<Item = u32> {
        let mut previous_end = 0;
        observations.iter().flat_map(move |&index| {
            let Range { start, end } = self.observations[index as usize].window;
            let start = start.max(index + u32::from(!includes_same_tick)).max(previous_end);
            previous_end = end;
            start..end
        })
    }

    /// Calls `visit` with the candidate, the observation and the symbol of each step in the union of the windows of the
    /// sorted `observations`. Each window starts after its own observation.
    #[inline]
    pub fn visit_extensions(&self, observations: &[u32], mut visit: impl FnMut(u32, u32, SymbolId)) {
        let mut previous_end = 0;
        for &index in observations {
            let (candidate, Range { start, end }) = self.extension_ranges[index as usize];
            for entry in start.max(previous_end) as usize..end as usize {
                visit(candidate, self.symbol_observations[entry], self.observation_symbols.entries()[entry]);
            }
            previous_end = end;
        }
    }

    /// Counts the distinct candidates of the sorted `observations`.
    pub fn count_nodes(&self, observations: impl IntoIterator<Item = u32>) -> u64 {
        let candidates = observations.into_iter().map(|index| self.extension_ranges[index as usize].0).dedup();
        candidates.map(|candidate| u64::from(self.get_subject_weight(candidate))).sum()
    }
}

/// The buffers for one candidate.
#[derive(Default)]
struct CandidateBuffers {
    /// The tick of each of its edges, ascending.
    edge_ticks: Vec<u32>,
    occurrences: Vec<Occurrence>,
}
