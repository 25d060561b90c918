//! A pattern, rule or anomaly with the label of each element before and after the step, by name.

use serde::Serialize;

use super::input_graph::load_run_graph;
use super::structure::load_structure;
use super::tag::{Effect, Tag};
use crate::Result;
use crate::pattern::graph::{PatternEdge, format_variable};
use crate::store::{Store, StoredResult};

/// An anomaly has the nodes and edges of [its rule](super::load_rule) in the same order, so both can share one layout.
/// An unexpected addition has one more edge, and at most one more node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Transition {
    pub nodes: Vec<TransitionNode>,
    pub edges: Vec<TransitionEdge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TransitionNode {
    /// The variable name used in the notation, the sentence and the matches.
    pub variable: String,
    pub change: ElementChange,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TransitionEdge {
    /// `source` and `target` are indices into [`Transition::nodes`].
    pub source: usize,
    pub target: usize,
    pub directed: bool,
    pub change: ElementChange,
}

/// The change of a node or an edge in the step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ElementChange {
    pub effect: Effect,
    /// The label before the step, possibly empty, or `None` if the element did not exist. `after` is analogous.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The number of steps for which the element has had the label `before`, or `None` under time abstraction.
    pub age: Option<u32>,
}

/// Loads the transition of `result`. Returns an error for a result of another miner.
pub fn load_transition(store: &Store, result: &StoredResult) -> Result<Transition> {
    let (graph, input_graph) = (load_structure(store, result)?.graph, load_run_graph(store, &result.run)?);
    let to_change = |tag: Tag| ElementChange {
        effect: tag.effect,
        before: tag.is_preexisting().then(|| input_graph.label_name(tag.old_label).to_owned()),
        after: (!matches!(tag.effect, Effect::Deleted | Effect::Missing))
            .then(|| input_graph.label_name(tag.new_label).to_owned()),
        age: tag.time.map(i32::unsigned_abs),
    };
    let to_node = |(vertex, &tag)| TransitionNode { variable: format_variable(vertex), change: to_change(tag) };
    let to_edge = |&PatternEdge { source, target, directed, label }| TransitionEdge {
        source,
        target,
        directed,
        change: to_change(label),
    };
    Ok(Transition {
        nodes: graph.vertices.iter().enumerate().map(to_node).collect(),
        edges: graph.edges.iter().map(to_edge).collect(),
    })
}
