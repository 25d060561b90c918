//! The union graph of each step: the union of the graphs before and after it, with a tag on every node and edge.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::options::{ConfidenceMeasure, EdgeEndings, Options, TimeAbstraction};
use super::tag::{Effect, Tag};
use crate::Result;
use crate::graph::history::{Change, Element, Endpoints, History, Series};
use crate::graph::{Graph, LabelId, NodeId};
use crate::pattern::graph::{EdgeTypeId, HostGraph, PatternEdge, SmallGraph};
use crate::search::{RunContext, StopReason, is_sampled};

/// Identifies a step of a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId {
    /// An index into [`History::series`].
    pub series: u32,
    pub step: u32,
}

/// The steps that get their union graph. Those of the others are empty.
#[derive(Clone, Copy)]
pub(super) enum StepSelection {
    /// About one step in this many.
    Sample(u32),
    /// The last step of each series.
    Last,
}

/// Interns tags, and maps each tag id to the id of its previous state.
#[derive(Default)]
pub(super) struct TagInterner {
    tags: Vec<Tag>,
    previous_ids: Vec<u32>,
    ids: FxHashMap<Tag, u32>,
}

impl TagInterner {
    fn intern(&mut self, tag: Tag) -> u32 {
        *self.ids.entry(tag).or_insert_with(|| {
            self.tags.push(tag);
            self.tags.len() as u32 - 1
        })
    }

    pub fn get_tag(&self, id: u32) -> Tag {
        self.tags[id as usize]
    }

    pub fn find_id(&self, tag: Tag) -> Option<u32> {
        self.ids.get(&tag).copied()
    }

    /// Maps a label of [`UnionGraphs::current`] to the corresponding label of [`UnionGraphs::previous`].
    pub fn get_previous_id(&self, id: u32) -> u32 {
        self.previous_ids[id as usize]
    }

    pub fn len(&self) -> u32 {
        self.tags.len() as u32
    }
}

/// All union graphs, one partition per step, in two host graphs with the same vertices and edges.
pub(super) struct UnionGraphs {
    pub tags: TagInterner,
    /// Labelled with tag ids. Rules are matched against this graph.
    pub current: HostGraph,
    /// Labelled with [previous states](Tag::to_previous_state). Antecedents are matched against this graph.
    pub previous: HostGraph,
    /// Maps each edge type id of `current` to the id of the same half-edges in `previous`.
    pub previous_edge_types: Vec<EdgeTypeId>,
    /// The node of each vertex.
    pub nodes: Vec<NodeId>,
    /// The number of self-loops that were skipped.
    pub self_loop_count: u64,
    /// Whether over half of the edges exist for a single step, which is typical of message and contact data.
    pub has_transient_edges: bool,
    /// About one step in this many has its union graph, and the others are empty. It is 1 except in a probe.
    pub sample_stride: u32,
    steps: Vec<StepId>,
    /// The first partition of each series, followed by the partition count.
    series_starts: Vec<u32>,
}

impl UnionGraphs {
    pub fn new(
        graph: &Graph,
        history: &History,
        options: &Options,
        time_abstraction: TimeAbstraction,
        selection: StepSelection,
        context: &RunContext,
    ) -> Result<Self> {
        context.start_stage("building the union graphs", Some(history.step_count()));
        let mut replay = HistoryReplay {
            options,
            window: Some(options.window.get_value()).filter(|&window| window > 0).unwrap_or(u64::MAX),
            selection,
            time_abstraction,
            nodes: ElementTable::new(graph.node_count()),
            edges: ElementTable::new(history.edge_count()),
            endpoints: vec![None; history.edge_count()],
            node_vertices: vec![0; graph.node_count()],
            output: UnionGraphData { partition_starts: vec![0], ..UnionGraphData::default() },
        };
        let (mut steps, mut series_starts) = (Vec::new(), vec![0]);
        // An empty step after each of several series makes its final state a trigger, at which no rule holds.
        let has_final_steps = history.series().len() > 1 && options.confidence == ConfidenceMeasure::Occurrences;
        for (series, id) in history.series().iter().zip(0..) {
            let numbers = series.first_step..series.first_step + series.step_count + u32::from(has_final_steps);
            replay.replay_series(series, numbers.clone(), context)?;
            steps.extend(numbers.map(|step| StepId { series: id, step }));
            series_starts.push(steps.len() as u32);
        }

        let UnionGraphData {
            mut tags,
            labels,
            nodes,
            edges,
            partition_starts,
            self_loop_count,
            added_edge_count,
            transient_edge_count,
        } = replay.into_output();
        tags.previous_ids = (0..tags.len()).map(|id| tags.intern(tags.get_tag(id).to_previous_state())).collect();
        tracing::debug!("the union graphs have {} vertices and {} edges", labels.len(), edges.len());
        context.reserve_memory(28 * labels.len() + 64 * edges.len())?;
        let build_host = |map_tag: &dyn Fn(u32) -> u32| {
            let to_edge = |&(source, target, directed, tag): &(u32, u32, bool, u32)| PatternEdge {
                source: source as usize,
                target: target as usize,
                directed,
                label: map_tag(tag),
            };
            HostGraph::new(
                labels.iter().map(|&tag| map_tag(tag)).collect(),
                edges.iter().map(to_edge),
                partition_starts.clone(),
                context,
            )
        };
        let (current, previous) =
            context.install(|| rayon::join(|| build_host(&|tag| tag), || build_host(&|tag| tags.get_previous_id(tag))));
        let (current, previous) = (current?, previous?);
        let previous_edge_types = (current.edge_types().iter())
            .map(|&edge_type| {
                let mut edge_type = edge_type;
                [edge_type.vertex_label, edge_type.label, edge_type.neighbour_label] =
                    [edge_type.vertex_label, edge_type.label, edge_type.neighbour_label]
                        .map(|tag| tags.get_previous_id(tag));
                previous.find_edge_type(edge_type).expect("both host graphs have the same edges")
            })
            .collect();
        let has_transient_edges = 2 * transient_edge_count > added_edge_count;
        Ok(Self {
            tags,
            current,
            previous,
            previous_edge_types,
            nodes,
            self_loop_count,
            has_transient_edges,
            sample_stride: if let StepSelection::Sample(stride) = selection { stride } else { 1 },
            steps,
            series_starts,
        })
    }

    #[inline]
    pub fn get_step(&self, partition: u32) -> StepId {
        self.steps[partition as usize]
    }

    pub fn find_partition(&self, step: StepId) -> Option<u32> {
        self.steps.binary_search(&step).ok().map(|partition| partition as u32)
    }

    /// Returns whether the support unit is a series, which holds if there are several. Otherwise it is a step.
    #[inline]
    pub fn has_series_units(&self) -> bool {
        self.series_starts.len() > 2
    }

    pub fn unit_count(&self) -> u64 {
        (if self.has_series_units() { self.series_starts.len() - 1 } else { self.steps.len() }) as u64
    }

    /// Returns the range of partitions in the same support unit as `partition`.
    #[inline]
    pub fn get_unit_range(&self, partition: u32) -> Range<u32> {
        if !self.has_series_units() {
            return partition..partition + 1;
        }
        let series = self.get_step(partition).series as usize;
        self.series_starts[series]..self.series_starts[series + 1]
    }

    /// Counts the distinct support units of the sorted `partitions`.
    pub fn count_units(&self, partitions: impl IntoIterator<Item = u32>) -> u64 {
        let mut end = 0;
        let starts_unit =
            |&partition: &u32| (partition >= end).then(|| end = self.get_unit_range(partition).end).is_some();
        partitions.into_iter().filter(starts_unit).count() as u64
    }

    /// Whether the edges are events: they are timed, or most last one step.
    pub fn has_events(&self, options: &Options) -> bool {
        self.has_transient_edges || options.tick.is_some()
    }

    /// Returns `pattern` labelled with tag ids, or `None` if one of its tags is in no union graph.
    pub fn resolve_tags(&self, pattern: &SmallGraph<Tag>) -> Option<SmallGraph> {
        let mut has_known_tags = true;
        let resolved = pattern.map_labels(|tag| {
            let id = self.tags.find_id(tag);
            has_known_tags &= id.is_some();
            id.unwrap_or_default()
        });
        has_known_tags.then_some(resolved)
    }

    /// Returns the antecedent of `rule` as a pattern for [`Self::previous`], and the rule vertex of each of its
    /// vertices.
    pub fn build_antecedent(&self, rule: &SmallGraph) -> (SmallGraph, Vec<usize>) {
        rule.map_labels(|tag| self.tags.get_previous_id(tag))
            .filter_by_label(|tag| self.tags.get_tag(tag).is_preexisting())
    }
}

#[derive(Clone, Copy, Default)]
struct ElementState {
    /// The labels before and after the last change.
    old_label: Option<LabelId>,
    new_label: Option<LabelId>,
    /// The step numbers of the last change and of the change before it.
    last_change_step: u32,
    previous_change_step: u32,
    /// The last step in which the element or an incident edge changed. The window starts there.
    last_active_step: u32,
    is_in_window: bool,
}

impl ElementState {
    fn get_tag(&self, step: u32, has_time: bool) -> Tag {
        let (effect, old_label, time) = match (self.old_label, self.new_label) {
            _ if self.last_change_step != step => {
                (Effect::Unchanged, self.new_label, Some(-((step - self.last_change_step) as i32)))
            }
            (None, _) => (Effect::Added, None, None),
            (old_label, None) => (Effect::Deleted, old_label, Some((step - self.previous_change_step) as i32)),
            (old_label, _) => (Effect::Relabelled, old_label, Some((step - self.previous_change_step) as i32)),
        };
        Tag {
            effect,
            old_label: old_label.unwrap_or_default(),
            new_label: self.new_label.unwrap_or_default(),
            time: time.filter(|_| has_time),
        }
    }
}

/// The states of all nodes or all edges. `ids_in_window` lists those in the window, so a step takes time linear in the
/// size of its union graph.
struct ElementTable {
    states: Vec<ElementState>,
    ids_in_window: Vec<u32>,
}

impl ElementTable {
    fn new(count: usize) -> Self {
        Self { states: vec![ElementState::default(); count], ids_in_window: Vec::new() }
    }

    fn mark_active(&mut self, id: u32, step: u32) {
        let state = &mut self.states[id as usize];
        state.last_active_step = step;
        if !std::mem::replace(&mut state.is_in_window, true) {
            self.ids_in_window.push(id);
        }
    }

    fn record_change(&mut self, id: u32, change: &Change, step: u32) {
        let state = &mut self.states[id as usize];
        *state = ElementState {
            old_label: change.old_label,
            new_label: change.new_label,
            last_change_step: step,
            previous_change_step: state.last_change_step,
            ..*state
        };
        self.mark_active(id, step);
    }

    fn retain(&mut self, predicate: impl Fn(&ElementState) -> bool) {
        self.ids_in_window.retain(|&id| {
            let state = &mut self.states[id as usize];
            state.is_in_window = predicate(state);
            state.is_in_window
        });
    }
}

#[derive(Default)]
struct UnionGraphData {
    tags: TagInterner,
    labels: Vec<u32>,
    nodes: Vec<NodeId>,
    edges: Vec<(u32, u32, bool, u32)>,
    partition_starts: Vec<u32>,
    self_loop_count: u64,
    added_edge_count: u64,
    /// The number of edges deleted one step after their last change.
    transient_edge_count: u64,
}

struct HistoryReplay<'a> {
    options: &'a Options,
    window: u64,
    selection: StepSelection,
    time_abstraction: TimeAbstraction,
    nodes: ElementTable,
    edges: ElementTable,
    endpoints: Vec<Option<Endpoints>>,
    /// Each node's vertex in the current step.
    node_vertices: Vec<u32>,
    output: UnionGraphData,
}

impl HistoryReplay<'_> {
    /// Frees the states of the elements.
    fn into_output(self) -> UnionGraphData {
        self.output
    }

    fn replay_series(&mut self, series: &Series, numbers: Range<u32>, context: &RunContext) -> Result<()> {
        self.nodes.retain(|_| false);
        self.edges.retain(|_| false);
        let mut steps = series.steps.iter().peekable();
        for number in numbers {
            context.check_cancelled()?;
            context.advance(1);
            while let Some(step) = steps.next_if(|step| step.number <= number) {
                // The initial graph is treated as changed in the step before `first_step`.
                step.changes
                    .iter()
                    .for_each(|change| self.apply_change(change, step.number.max(series.first_step - 1)));
            }
            let is_selected = match self.selection {
                StepSelection::Sample(stride) => is_sampled(number, stride),
                StepSelection::Last => number + 1 == series.first_step + series.step_count,
            };
            if is_selected {
                self.append_union_graph(number);
            }
            self.output.partition_starts.push(self.output.labels.len() as u32);
            if self.output.labels.len() + self.node_vertices.len() >= u32::MAX as usize {
                return Err(context.stop(StopReason::Memory));
            }
        }
        Ok(())
    }

    fn apply_change(&mut self, change: &Change, step: u32) {
        match change.element {
            Element::Node(node) => {
                let [old_label, new_label] = [change.old_label, change.new_label]
                    .map(|label| label.map(|label| self.options.map_node_label(label)));
                self.nodes.record_change(node.0, &Change { old_label, new_label, ..*change }, step);
            }
            Element::Edge(edge, endpoints) if endpoints.source == endpoints.target => {
                self.output.self_loop_count += u64::from(change.old_label.is_none());
                self.endpoints[edge.index()] = None;
            }
            Element::Edge(edge, endpoints) => {
                self.endpoints[edge.index()] = Some(endpoints);
                let last_change = self.edges.states[edge.index()].last_change_step;
                self.output.added_edge_count += u64::from(change.old_label.is_none());
                self.output.transient_edge_count += u64::from(change.new_label.is_none() && step == last_change + 1);
                self.edges.record_change(edge.0, change, step);
                [endpoints.source, endpoints.target].into_iter().for_each(|end| self.nodes.mark_active(end.0, step));
            }
        }
    }

    fn append_union_graph(&mut self, step: u32) {
        let window = self.window;
        let is_visible = |state: &ElementState| {
            (state.new_label.is_some() || state.last_change_step == step)
                && u64::from(step - state.last_active_step) < window
        };
        self.nodes.retain(is_visible);
        self.edges.retain(is_visible);
        let output = &mut self.output;
        for &node in &self.nodes.ids_in_window {
            self.node_vertices[node as usize] = output.labels.len() as u32;
            let tag = self.nodes.states[node as usize].get_tag(step, self.time_abstraction == TimeAbstraction::None);
            output.labels.push(output.tags.intern(tag));
            output.nodes.push(NodeId(node));
        }
        for &edge in &self.edges.ids_in_window {
            let Some(endpoints) = self.endpoints[edge as usize] else { continue };
            let tag = self.edges.states[edge as usize].get_tag(step, self.time_abstraction != TimeAbstraction::All);
            let tag = if self.options.edge_endings == Some(EdgeEndings::Ignore) { tag.to_unended() } else { tag };
            let [source, target] = [endpoints.source, endpoints.target].map(|end| self.node_vertices[end.index()]);
            output.edges.push((source, target, endpoints.directed, output.tags.intern(tag)));
        }
    }
}
