//! Rules about one type of node: the tree queries with a single variable, whose branches are *conditions*.
//!
//! A condition is a path from the variable that ends in an attribute or a constant. Its *extent* is the set of focus
//! nodes that satisfy it. A pattern is a conjunction of conditions, and a rule concludes one condition of a pattern from
//! the others, so the search is Apriori (Agrawal and Srikant, VLDB 1994) over the extents.
//!
//! The adjustment for multiple testing covers all rules among the frequent conditions. Rules with one, two and three
//! conditions get 1/2, 1/6 and 1/12 of alpha. A rule's share of that is the product of the weights of its conditions,
//! times the number of orders of its antecedent. The weights sum to 1: they halve with each of the first three edges,
//! and are divided equally among columns and then among values.
//!
//! 1. `typed_graph` and `columns` index the edges and attributes by type, and `items` finds the frequent conditions.
//! 2. `search` runs the level loop. `level` generates the candidates, `counter` counts them, and in a selective search
//!    `beam` limits them. `antecedent` restricts them to the rules of one given antecedent.
//! 3. `rules` derives the rules of a level. `implication` marks the obvious ones, `significance` tests the others, or
//!    those that `screening` selects, and `ranking` selects the summary among those that `relevance` admits.
//! 4. `storage` writes and reads the results, `phrase` and `sentence` describe them, and `evaluation` matches them again.

mod antecedent;
mod beam;
mod bits;
mod clustering;
mod columns;
mod condition;
mod condition_sql;
mod counter;
mod evaluation;
mod exceptions;
mod implication;
mod items;
mod level;
mod level_plan;
mod measurement;
mod phrase;
mod ranking;
mod relevance;
mod rules;
mod run;
mod screening;
mod search;
mod sentence;
mod significance;
mod storage;
mod strata;
#[cfg(feature = "trino")]
mod table_run;
mod terms;
mod typed_graph;
mod vocabulary;

pub(super) use evaluation::prepare_recount;
pub(super) use exceptions::visit_exceptions;
pub(super) use measurement::prepare_measurement;
pub(super) use run::{is_focused_run, mine_graph};
pub(super) use storage::ConditionReader;
#[cfg(feature = "trino")]
pub(super) use table_run::mine_edge_table;
pub(super) use terms::{create_term_reader, list_node_conditions};
pub(super) use typed_graph::ALL_NODES;
