//! Validates changes as they are read, and records the net change of each element in each step.

use rustc_hash::FxHashMap;

use super::error::{HistoryError, HistoryWarning, LineError};
use super::pending::PendingHistory;
use crate::graph::history::{Change, EdgeId, Element, Endpoints, History, MAX_STEPS, Series, Step};
use crate::graph::{Graph, GraphBuilder, Interner, LabelId, NodeId};

/// An operation on a node or an edge, with the new label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Add(&'a str),
    Relabel(&'a str),
    Delete,
}

#[derive(Clone, Copy, Debug, Default)]
struct ElementState {
    /// `None` while the element does not exist.
    label: Option<LabelId>,
    /// The label at the start of the step, if the element has changed in it.
    label_at_step_start: Option<Option<LabelId>>,
    line: u64,
}

impl ElementState {
    /// Returns whether this is the element's first change in the step.
    fn set_label(&mut self, label: Option<LabelId>, line: u64) -> bool {
        let is_first_change = self.label_at_step_start.is_none();
        *self = Self { label, label_at_step_start: self.label_at_step_start.or(Some(self.label)), line };
        is_first_change
    }
}

#[derive(Debug, Default)]
struct NodeState {
    state: ElementState,
    ever_added: bool,
    /// All incident edges. May also contain stale entries for deleted or reattached edges.
    edges: Vec<EdgeId>,
}

/// Builds a [`History`] from changes ordered by series and step. The initial state is step 0 of the first series.
///
/// ```
/// use graphlode::graph::history_builder::{Action, HistoryBuilder};
///
/// let mut builder = HistoryBuilder::default();
/// builder.change_node("ann", Action::Add("trial"))?;
/// builder.start_step(1)?;
/// builder.change_node("ann", Action::Relabel("member"))?;
/// let (graph, warnings) = builder.finish()?;
/// assert_eq!((graph.history().unwrap().step_count(), warnings.len()), (1, 0));
/// # Ok::<(), graphlode::graph::history_builder::LineError>(())
/// ```
#[derive(Debug, Default)]
pub struct HistoryBuilder {
    history: History,
    /// The node names of each finished series. Node ids are local to a series until the history is attached to a graph.
    finished_nodes: Vec<Interner>,
    finished_step_count: u32,
    labels: Interner,
    warnings: Vec<LineError<HistoryWarning>>,
    line: u64,
    edges: Vec<(ElementState, Endpoints)>,
    current: CurrentSeries,
}

#[derive(Debug, Default)]
struct CurrentSeries {
    name: String,
    steps: Vec<Step>,
    first_step: Option<u32>,
    step: u32,
    node_names: Interner,
    nodes: Vec<NodeState>,
    edge_ids: FxHashMap<Box<str>, EdgeId>,
    changed_nodes: Vec<NodeId>,
    changed_edges: Vec<EdgeId>,
}

impl HistoryBuilder {
    /// Sets the line number that subsequent errors and warnings report.
    pub fn set_line(&mut self, line: u64) {
        self.line = line;
    }

    pub fn set_series_name(&mut self, name: &str) {
        name.clone_into(&mut self.current.name);
    }

    /// Ends the series and starts another, in step 0.
    pub fn start_next_series(&mut self) -> Result<(), LineError> {
        self.finish_step()?;
        let CurrentSeries { name, steps, first_step, step, node_names, .. } = std::mem::take(&mut self.current);
        let step_count = first_step.map_or(0, |first_step| step - first_step + 1);
        self.finished_step_count += step_count;
        self.history.series.push(Series { name, first_step: first_step.unwrap_or(1), step_count, steps });
        self.finished_nodes.push(node_names);
        Ok(())
    }

    /// Advances to step `number`; skipped steps are empty. The first call in a series sets its `first_step`.
    pub fn start_step(&mut self, number: u32) -> Result<(), LineError> {
        if number <= self.current.step {
            return Err(self.create_error(HistoryError::StepOutOfOrder(number, self.current.step)));
        }
        self.finish_step()?;
        let first_step = *self.current.first_step.get_or_insert(number);
        if number - first_step >= MAX_STEPS - self.finished_step_count || number == u32::MAX {
            return Err(self.create_error(HistoryError::TooManySteps));
        }
        self.current.step = number;
        Ok(())
    }

    pub fn change_node(&mut self, name: &str, action: Action) -> Result<(), LineError> {
        let node = self.intern_node(name);
        let NodeState { state, ever_added, .. } = self.current.nodes[node.index()];
        match action {
            Action::Add(_) if state.label.is_some() => {
                return Err(self.create_error(HistoryError::DuplicateNode(name.into())));
            }
            Action::Add(_) => self.current.nodes[node.index()].ever_added = true,
            _ if !ever_added => return Err(self.create_error(HistoryError::UnknownElement("node", name.into()))),
            _ => {}
        }
        if let Some(label) = self.resolve_action("node", name, state, action)
            && self.current.nodes[node.index()].state.set_label(label, self.line)
        {
            self.current.changed_nodes.push(node);
        }
        Ok(())
    }

    /// Deletes all edges incident to the node `name`.
    pub fn delete_incident_edges(&mut self, name: &str) {
        let node = self.intern_node(name);
        for edge in std::mem::take(&mut self.current.nodes[node.index()].edges) {
            if self.is_incident(edge, node) {
                self.set_edge(edge, None);
            }
        }
    }

    /// Adds the edge `name`. Both endpoints must exist by the end of the step.
    pub fn add_edge(&mut self, name: &str, [source, target]: [&str; 2], directed: bool, label: &str) {
        let (source, target) = (self.intern_node(source), self.intern_node(target));
        let (source, target) = if directed || source < target { (source, target) } else { (target, source) };
        let endpoints = Endpoints { source, target, directed };
        let existing_edge = self.current.edge_ids.get(name).copied().filter(|&edge| {
            let (state, old_endpoints) = self.edges[edge.index()];
            let warning = match state {
                ElementState { label_at_step_start: Some(_), .. } => {
                    Some(HistoryWarning::ChangedTwice("edge", name.into()))
                }
                ElementState { label: Some(_), .. } => Some(HistoryWarning::DuplicateEdge(name.into())),
                _ => None,
            };
            self.warnings.extend(warning.map(|cause| LineError { line: self.line, cause }));
            // An edge that is deleted and re-added with other endpoints in one step gets a new id.
            state.label.is_some() || state.label_at_step_start.is_none() || old_endpoints == endpoints
        });
        let edge = existing_edge.unwrap_or_else(|| {
            let edge = EdgeId(self.history.edge_names.push(name));
            self.edges.push((ElementState::default(), endpoints));
            self.current.edge_ids.insert(name.into(), edge);
            edge
        });
        let state = &mut self.edges[edge.index()].0;
        if state.label.take().is_some() {
            state.label_at_step_start = state.label_at_step_start.and(Some(None));
        }
        self.edges[edge.index()].1 = endpoints;
        let label = LabelId(self.labels.intern(label));
        self.set_edge(edge, Some(label));
    }

    /// Relabels the edge `name`, or deletes it if `label` is `None`.
    pub fn change_edge(&mut self, name: &str, label: Option<&str>) -> Result<(), LineError> {
        let create_unknown_error = || self.create_error(HistoryError::UnknownElement("edge", name.into()));
        let edge = *self.current.edge_ids.get(name).ok_or_else(create_unknown_error)?;
        let action = label.map_or(Action::Delete, Action::Relabel);
        if let Some(label) = self.resolve_action("edge", name, self.edges[edge.index()].0, action) {
            self.set_edge(edge, label);
        }
        Ok(())
    }

    /// Returns the current label of the edge `name`, or `None` if the edge does not exist.
    pub fn get_edge_label(&self, name: &str) -> Option<&str> {
        let label = self.edges[self.current.edge_ids.get(name)?.index()].0.label?;
        Some(self.labels.names().get(label.0))
    }

    /// Returns whether the edge `name` was deleted in the current step.
    pub fn is_deleted_in_current_step(&self, name: &str) -> bool {
        let state = self.current.edge_ids.get(name).map(|edge| self.edges[edge.index()].0);
        state.is_some_and(|state| state.label.is_none() && state.label_at_step_start.is_some())
    }

    /// Returns the graph, built as documented on [`PendingHistory`], and the warnings.
    pub fn finish(self) -> Result<(Graph, Vec<LineError<HistoryWarning>>), LineError> {
        let mut builder = GraphBuilder::default();
        let (history, warnings) = self.finish_into(&mut builder)?;
        let mut graph = builder.finish();
        history.attach_to(&mut graph);
        Ok((graph, warnings))
    }

    /// Like [`Self::finish`], but adds the nodes and edges to `builder`, so that the caller can add more data.
    pub fn finish_into(
        mut self,
        builder: &mut GraphBuilder,
    ) -> Result<(PendingHistory, Vec<LineError<HistoryWarning>>), LineError> {
        self.start_next_series()?;
        Ok((PendingHistory::new(self.history, &self.finished_nodes, self.labels, builder), self.warnings))
    }

    fn create_error(&self, cause: HistoryError) -> LineError {
        LineError { line: self.line, cause }
    }

    fn intern_node(&mut self, name: &str) -> NodeId {
        let node = NodeId(self.current.node_names.intern(name));
        self.current.nodes.resize_with(self.current.node_names.names().len(), NodeState::default);
        node
    }

    fn is_incident(&self, edge: EdgeId, node: NodeId) -> bool {
        let (state, endpoints) = self.edges[edge.index()];
        state.label.is_some() && (endpoints.source == node || endpoints.target == node)
    }

    /// Returns the element's label after `action`, or `None` if `action` is ignored. Records a warning where one
    /// applies.
    fn resolve_action(
        &mut self,
        kind: &'static str,
        name: &str,
        state: ElementState,
        action: Action,
    ) -> Option<Option<LabelId>> {
        let warning = match (action, state.label) {
            (Action::Delete, None) => Some(HistoryWarning::DeletedTwice(kind, name.into())),
            _ if state.label_at_step_start.is_some() => Some(HistoryWarning::ChangedTwice(kind, name.into())),
            (Action::Relabel(_), None) => Some(HistoryWarning::RelabelledAfterDeletion(kind, name.into())),
            _ => None,
        };
        self.warnings.extend(warning.map(|cause| LineError { line: self.line, cause }));
        match action {
            Action::Add(label) | Action::Relabel(label) => Some(Some(LabelId(self.labels.intern(label)))),
            Action::Delete => state.label.and(Some(None)),
        }
    }

    fn set_edge(&mut self, edge: EdgeId, label: Option<LabelId>) {
        let (state, endpoints) = &mut self.edges[edge.index()];
        if state.label.is_none() {
            [endpoints.source, endpoints.target]
                .iter()
                .for_each(|endpoint| self.current.nodes[endpoint.index()].edges.push(edge));
        }
        if state.set_label(label, self.line) {
            self.current.changed_edges.push(edge);
        }
    }

    fn finish_step(&mut self) -> Result<(), LineError> {
        self.validate_endpoints()?;
        let mut changes = Vec::with_capacity(self.current.changed_nodes.len() + self.current.changed_edges.len());
        let mut record_change = |element, state: &mut ElementState| {
            let (old_label, new_label) = (state.label_at_step_start.take().flatten(), state.label);
            changes.extend(old_label.or(new_label).map(|_| Change { element, old_label, new_label }));
        };
        for node in self.current.changed_nodes.drain(..) {
            record_change(Element::Node(node), &mut self.current.nodes[node.index()].state);
        }
        for edge in self.current.changed_edges.drain(..) {
            let (state, endpoints) = &mut self.edges[edge.index()];
            record_change(Element::Edge(edge, *endpoints), state);
        }
        if !changes.is_empty() {
            self.current.steps.push(Step { number: self.current.step, changes });
        }
        Ok(())
    }

    fn validate_endpoints(&mut self) -> Result<(), LineError> {
        let get_name = |node: NodeId| self.current.node_names.names().get(node.0).to_owned();
        let is_missing = |node: &NodeId| self.current.nodes[node.index()].state.label.is_none();
        for &node in self.current.changed_nodes.iter().filter(|node| is_missing(node)) {
            let NodeState { state, edges, .. } = &self.current.nodes[node.index()];
            if let Some(edge) = edges.iter().find(|&&edge| self.is_incident(edge, node)) {
                let edge = self.history.edge_names.get(edge.0).to_owned();
                return Err(LineError {
                    line: state.line,
                    cause: HistoryError::DanglingEdge { node: get_name(node), edge },
                });
            }
        }
        for (state, endpoints) in self.current.changed_edges.iter().map(|edge| self.edges[edge.index()]) {
            // Reject an endpoint that was never added: it would otherwise become a node of the graph.
            let is_invalid = |endpoint: &NodeId| {
                !self.current.nodes[endpoint.index()].ever_added || state.label.is_some() && is_missing(endpoint)
            };
            if let Some(endpoint) = [endpoints.source, endpoints.target].into_iter().find(is_invalid) {
                return Err(LineError { line: state.line, cause: HistoryError::MissingEndpoint(get_name(endpoint)) });
            }
        }
        for node in &self.current.changed_nodes {
            let node = &mut self.current.nodes[node.index()];
            if node.state.label.is_none() {
                node.edges.clear();
            }
        }
        Ok(())
    }
}
