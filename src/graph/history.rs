//! The history of a dynamic graph: the additions, deletions and relabellings of each step.

use crate::graph::{LabelId, Names, NodeId};

/// The maximum total number of steps over all series, including empty steps.
pub const MAX_STEPS: u32 = 10_000_000;

/// The index of an edge in its [`History`]. Parallel edges have distinct ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeId(pub u32);

impl EdgeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Endpoints {
    pub source: NodeId,
    pub target: NodeId,
    pub directed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Node(NodeId),
    Edge(EdgeId, Endpoints),
}

/// `old_label` is `None` for an addition and `new_label` is `None` for a deletion. Re-adding an existing edge is an
/// addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub element: Element,
    pub old_label: Option<LabelId>,
    pub new_label: Option<LabelId>,
}

/// A step changes each element at most once and leaves no dangling edge. Step 0 adds the initial graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub number: u32,
    pub changes: Vec<Change>,
}

/// One dynamic graph. Its step numbers are `first_step..first_step + step_count`, with `first_step >= 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Series {
    pub name: String,
    pub first_step: u32,
    pub step_count: u32,
    /// The non-empty steps, in ascending order of number.
    pub steps: Vec<Step>,
}

/// One or more dynamic graphs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    pub(crate) series: Vec<Series>,
    /// The input name of each edge, indexed by [`EdgeId`]. A name may be empty.
    pub(crate) edge_names: Names,
}

impl History {
    pub fn series(&self) -> &[Series] {
        &self.series
    }

    pub fn edge_count(&self) -> usize {
        self.edge_names.len()
    }

    /// Returns the total number of steps over all series, including empty steps.
    pub fn step_count(&self) -> u64 {
        self.series.iter().map(|series| u64::from(series.step_count)).sum()
    }
}
