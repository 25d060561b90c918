//! Frequent approximate patterns in one network, following gApprox (Chen, Yan, Zhu and Han, "gApprox: Mining Frequent
//! Approximate Patterns from a Massive Network", ICDM 2007).
//!
//! The network is treated as simple and undirected. A *pattern* is a connected set of its nodes. The *matchable list* of
//! a node contains the node itself and its similar nodes, each with a penalty, or without similarities all nodes with
//! its label. An *occurrence* is an injective map `m` from the pattern to the network, with each image in the node's
//! list, such that
//!
//! ```text
//! Σ penalty(v, m(v))  +  Σ over pairs |d(u, v) − d(m(u), m(v))|  ≤  tolerance
//! ```
//!
//! where `d` is the hop distance in the whole network, up to `distance_cap`. *Support* is the maximum number of
//! node-disjoint occurrences whose images are connected. gApprox also counts disconnected images. That support is
//! anti-monotone, because restricting an occurrence does not increase its cost, so the search prunes with it.
//!
//! 1. `search` extends the frequent sets by one node per level, and `enumeration` generates each set exactly once.
//! 2. `support` counts the support of a set. `occurrences` extends and packs a short occurrence list, and `lazy` packs
//!    without listing, once for each `template`.
//! 3. By label, `shape_search` can replace both steps: it extends templates and never enumerates sets.
//! 4. `copy_significance` tests a pattern that is matched by similarity, and `shape_significance` one matched by label.
//! 5. `storage` writes a frequent set with its packing as a witness, and `witness` reads it.
//!
//! Two other searches replace steps 1 to 4: `look_alikes` for one given set, and the incomplete `greedy` for large sets.
//!
//! ```
//! use graphlode::Database;
//! use graphlode::graph::GraphBuilder;
//! use graphlode::miners::approximate::{Options, read_witness};
//!
//! // A triangle, and a copy of it that lacks one edge.
//! let mut builder = GraphBuilder::default();
//! for (source, target) in [("a", "b"), ("b", "c"), ("a", "c"), ("A", "B"), ("B", "C")] {
//!     builder.add_triple(source, "", target);
//! }
//! for name in ["a", "b", "c"] {
//!     let (node, copy) = (builder.add_node(name), builder.add_node(&name.to_uppercase()));
//!     builder.add_similarity(node, copy, "0.1".parse()?);
//! }
//! let database = Database::open_in_memory()?;
//! let graph = database.save_graph("g", builder.finish())?;
//!
//! let options = Options { tolerance: Some("1.3".parse()?), ..Options::default() };
//! let run = database.mine(&graph, &options)?;
//! let witness = read_witness(database.store(), &database.store().get_result(*run.ids.end())?)?;
//! assert_eq!(witness.members, ["a", "b", "c"]);
//! assert_eq!(witness.occurrences[1].nodes, ["A", "B", "C"]);
//! assert_eq!(witness.occurrences[1].missing, [(0, 2)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copy_significance;
mod cores;
mod cost;
mod diagnostics;
mod distances;
mod effort;
mod enumeration;
mod explain;
mod figure;
mod greedy;
mod highlights;
mod hypotheses;
mod lazy;
mod look_alikes;
mod match_lists;
mod matcher;
mod matches;
mod measurement;
mod network;
mod occurrence_count;
mod occurrences;
mod options;
mod ranking;
mod recount;
mod run;
mod search;
mod sentence;
mod shape_search;
mod shape_significance;
mod storage;
mod support;
mod template;
mod terms;
mod threshold;
mod topology;
mod witness;

pub use options::{OptionError, Options};
pub use witness::{EdgeEndpoints, Occurrence, Witness, read_witness};

use std::sync::Arc;

use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::miners::{GraphProfile, RunProposal};
use crate::miners::{Miner, MinerInfo, RecountGroup};
use crate::report::figure::{Detail, Figure};
use crate::report::index::TermReader;
use crate::report::{Describer, Explanation, ListView, MatchOptions, Reporter, RowSink, Subgraph};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, MinerViews, ResultKind, Run, SharedColumn, Store, StoredResult};
use crate::{Error, Result};

/// The miner of approximate patterns.
#[derive(Clone, Copy, Debug, Default)]
pub struct ApproximatePatterns;

impl Miner for ApproximatePatterns {
    type Options = Options;

    const INFO: MinerInfo = MinerInfo {
        name: witness::MINER_NAME,
        about: "Connected sets of nodes that have disjoint approximate copies in the same network",
        views: MinerViews {
            sql: include_str!("views.sql"),
            shared_columns: &[
                (SharedColumn::SupportExact, "json_extract(p.detail, '$.max') IS NULL"),
                (SharedColumn::Members, "json_extract(p.detail, '$.members')"),
            ],
        },
        selector: None,
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        let has_similarities = !profile.graph.similarities().is_empty();
        let is_suitable = has_similarities || profile.is_network() && profile.graph.count_used_labels().0 > 1;
        profile.propose_if(is_suitable, RunProposal::new("Modules with look-alikes", !has_similarities))
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.significance.validate()?;
        options.validate().map_err(Error::invalid_argument)
    }

    fn mine(&self, store: &Store, info: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        run::mine_graph(store, info, options, limits)
    }

    fn prepare_measurement(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        ids: &ResultIds,
        context: &RunContext,
    ) -> Result<MeasurementPlan> {
        measurement::prepare_measurement(store, run, graph, ids, context)
    }

    fn prepare_recount(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        Ok(vec![recount::prepare_recount(store, run, graph, context)?])
    }
}

impl Reporter for ApproximatePatterns {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        match kind {
            ResultKind::Pattern => ListView {
                name: "lode_approx_patterns",
                columns: &["pattern", "nodes", "edges", "support", "support_max", "closest_cost"],
                order: "p_value NULLS LAST, closest_cost IS NULL, nodes DESC, closest_cost, edges DESC, support DESC",
                default_filter: None,
                ..ListView::for_kind(kind)
            },
            _ => ListView::for_kind(kind),
        }
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        explain::explain_pattern(store, result)
    }

    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        Ok(explain::create_describer(store, run))
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        matches::write_matches(store, result, options.limit, sink)
    }

    fn create_term_reader<'a>(&self, _store: &'a Store, run: &'a Run, graph: &'a Graph) -> Result<TermReader<'a>> {
        terms::create_term_reader(run, graph)
    }

    /// The heading of a member's column is its quoted name.
    fn is_node_column(&self, name: &str) -> bool {
        name.ends_with('\'')
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>> {
        Ok(vec![figure::draw_pattern(store, result, detail)?])
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        matches::get_matched_subgraph(store, result)
    }
}
