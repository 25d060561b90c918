//! The errors of the dynamic-rule miner.

use crate::graph::ticks::TickDuration;

/// The cause of an [`Error`](crate::Error), available through [`downcast_cause`](crate::Error::downcast_cause).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DynamicError {
    #[error("with `support=disjoint`, `min_support` takes a count of occurrences and not a share")]
    RelativeDisjointSupport,
    #[error("anomalies are not defined for `support=disjoint`; omit it or `min_outlierness`")]
    AnomaliesWithDisjointSupport,
    #[error("`min_outlierness` cannot be used with `no_rules`, because anomalies are deviations from rules")]
    AnomaliesWithoutRules,
    #[error("`alpha` cannot be used with `confidence=steps`, whose rules are not tested")]
    AlphaWithStepConfidence,
    #[error("`node_labels=keep` requires at most one label per node, and the node {0} has several")]
    MultipleNodeLabels(String),
    #[error("`max_nodes` must be at least 1")]
    ZeroMaxNodes,
    #[error("the graph has no steps and no edge times; import a change log, a .dgr file or timed edges")]
    NoSteps,
    #[error("the graph was imported with explicit steps, so it takes no `tick`")]
    TickWithExplicitSteps,
    #[error("`window={0}` is a duration and requires timed edges; for a change log, give a number of steps")]
    WindowWithoutTick(TickDuration),
    #[error("the rules were mined from a change log, and graph '{0}' is not one")]
    NotAChangeLog(String),
    #[error("the run was mined on its entire graph; mine with `until`, set `graph` to another graph, or set `since`")]
    MissingTestGraph,
    #[error("no step precedes the given time")]
    NoEarlierSteps,
    #[error("no step starts at the given time or later; choose an earlier time")]
    NoLaterSteps,
    #[error("there is no node {0}")]
    UnknownNode(String),
    #[error("result {0} does not belong to a run of the dynamic miner")]
    WrongMiner(i64),
}
