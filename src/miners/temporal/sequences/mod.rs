//! Rules between sequences of single edges: named neighbours, a shared partner, and a node's own order as the ticks.
//!
//! A *subject* is a candidate, or with `shared=2` a candidate and one neighbour, its *partner*. A [`Step`] is one edge
//! of the subject. A *sequence* holds at a subject and a tick if its last step holds there, and the sequence before it
//! held within the window before. A rule has a sequence as its antecedent and one step as its consequent.
//!
//! 1. `timelines` sorts the steps of each subject by tick, with the settings that `resolve` and `selection` choose.
//! 2. `search` extends the frequent sequences by one step at a time.
//! 3. `evaluation` counts the rules of each sequence, and tests them against a random order of each node's edges.
//! 4. `run` stores both, with the nodes that deviate from a rule, and `highlights` selects the summary.

pub(super) mod case_log;
mod evaluation;
pub(super) mod explain;
mod highlights;
pub(super) mod hints;
mod lag_window;
mod matches_sql;
mod maximality;
pub(super) mod measurement;
mod outcomes;
pub(super) mod predictions;
mod probability;
pub(super) mod recount;
pub(super) mod resolve;
pub(super) mod run;
pub(super) mod scoring;
mod search;
pub(super) mod selection;
mod step;
mod storage;
pub(super) mod terms;
mod timelines;
mod variants;
mod weights;
