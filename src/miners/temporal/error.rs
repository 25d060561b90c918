//! The errors that are specific to temporal rules.

use super::event_pattern::{MAX_EDGES, MAX_STEPS};
use crate::graph::ticks::TickDuration;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TemporalError {
    #[error("`maximal` and `max_edges` above 1 need one label as `focus`; the labels are: {labels}")]
    MissingFocus { labels: String },
    #[error("no node has the label '{name}'; the labels are: {labels}")]
    UnknownFocus { name: String, labels: String },
    #[error("no node has the label '{0}', or any other; omit `focus`, or import labels with `nodes`")]
    UnlabelledGraph(String),
    #[error("`focus_where` names '{node}', which is not a node with the label '{focus}'")]
    InvalidCandidate { node: String, focus: String },
    #[error("no node has the attribute '{attribute}'; the attributes are: {attributes}")]
    UnknownAttribute { attribute: String, attributes: String },
    #[error("no node with the label '{0}' satisfies `focus_where`")]
    NoCandidates(String),
    #[error("`max_edges` must be from 1 to {MAX_EDGES}")]
    MaxEdgesOutOfRange,
    #[error("`max_steps` must be from 1 to {MAX_STEPS}")]
    MaxStepsOutOfRange,
    #[error("`max_constants` must be 0 or 1, because an event with a constant has one edge")]
    TooManyConstants,
    #[error("`shared` must be 1 or 2")]
    SharedOutOfRange,
    #[error("`shared=2` cannot be used with `max_constants=1`, because the neighbour is then the partner")]
    ConstantsWithPartner,
    #[error(
        "`max_constants`, `max_steps`, `shared`, `merge_gap`, `distinct_nodes` and `tick=event` need events of one \
         edge; omit `max_edges`"
    )]
    SequencesWithLargeEvents,
    #[error("with `tick=event`, `window` and `min_lag` count events and take no unit")]
    DurationWithEventTicks,
    #[error("run {0} holds sequences, which a `Replay` does not match")]
    ReplayOfSequences(i64),
    #[error("`maximal` cannot be used with `no_rules`")]
    MaximalWithoutRules,
    #[error("the window of {window} tick(s) is less than the `min_lag` of {min_lag}; increase `window`")]
    EmptyWindow { window: u64, min_lag: u64 },
    #[error(
        "`tick={tick}` gives {tick_count} ticks, too many for edges with an end time or no time, which are present in \
         each; try `tick={suggested}`"
    )]
    TickTooShort { tick: TickDuration, tick_count: u32, suggested: TickDuration },
    #[error("no edge precedes the given time; the first edge is at {first_time}")]
    NoEarlierEdges { first_time: String },
    #[error("no complete window lies between the given time and the last edge, at {last_time}; choose an earlier time")]
    NoCompleteWindow { last_time: String },
    #[error("run {0} was mined on its entire graph; mine with `until`, or select other data with `graph` or `since`")]
    NoHeldOutData(i64),
    #[error("run {run_id} holds results of the miner '{miner}', not temporal rules")]
    WrongMiner { run_id: i64, miner: String },
    #[error("'{0}' edges were undirected in the mined graph, and are directed in this graph")]
    DirectionMismatch(String),
    #[error("there is no node {0}")]
    UnknownNode(String),
}
