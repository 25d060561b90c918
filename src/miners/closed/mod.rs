//! Abstract and local closed patterns in attributed graphs.
//!
//! Henry Soldano, Guillaume Santini and Dominique Bouthinon, *Local rules associated to k-communities in an
//! attributed graph*, ASONAM 2015.
//!
//! Each node has a set of items. ext(q) is the set of nodes that have all the items of a pattern q, and int(e) is
//! the set of items that all the nodes of e have. An [`Abstraction`] p maps a node set to its largest subset in whose
//! induced subgraph every node satisfies a constraint, such as a degree of at least 2.
//!
//! - An *abstract closed pattern* is c = int(p(ext(c))). Its *members* are p(ext(c)), and its support counts them.
//! - An *abstract rule* g → c \ g leads from a minimal g ≠ c that has the same members as c.
//! - A *local concept* is a component e of some p(ext(q)), with its pattern l = int(e).
//! - A *local rule* (c, e, l) has a minimal abstract closed c ≠ l among those that have e as a component.
//! - With *communities*, the k-clique percolation communities replace the components.
//!
//! One search computes all of these. The pattern l of a local concept is itself abstract closed, with e among its
//! components, so splitting the members of each abstract closed pattern finds every concept exactly once: when the
//! component shares no further item. Otherwise the pattern is a premise of a rule. Communities are found likewise
//! under the abstraction `clique:k`, whose closed patterns are those of the paper's graph of k-cliques.

mod abstract_rules;
mod abstraction;
mod catalog;
mod columns;
mod concepts;
mod diagnostics;
mod error;
mod explain;
mod extents;
mod figure;
mod findings;
mod formatter;
mod item_reader;
mod items;
mod levels;
mod local_rules;
mod match_subgraph;
mod measurement;
mod network;
mod options;
mod order;
mod order_figure;
mod pipeline;
mod premises;
mod problem;
mod ranking;
mod reader;
mod recount;
mod rules;
mod search;
mod sentence;
mod sets;
mod significance;
mod storage;
mod structure;
mod summary;
mod terms;
mod threshold;

pub use crate::graph::binning::Cuts;
pub use abstraction::Abstraction;
pub use error::OptionError;
pub use options::Options;
pub use order::{ConceptOrder, Cover};

use std::sync::Arc;

use crate::Result;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::miners::{GraphProfile, RunProposal};
use crate::miners::{Miner, MinerInfo, RecountGroup};
use crate::report::figure::{Detail, Figure};
use crate::report::index::{CoverageMethod, TermReader};
use crate::report::{
    ContextFigureInfo, Describer, Expectation, Explanation, ListView, MatchOptions, MatchSummary, Reporter, RowSink,
    Subgraph, select_rows, to_sql_limit,
};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, ResultKind, Run, Store, StoredResult};

/// The context figure reads every pattern of the run, so it counts as expensive above this many.
const MAX_INLINE_ORDER_PATTERNS: u64 = 20_000;

/// Mines closed patterns and their rules.
///
/// ```
/// use graphlode::graph::{Attribute, GraphBuilder};
/// use graphlode::miners::closed::{ClosedPatterns, Options};
/// use graphlode::miners::{Miner, Registry};
/// use graphlode::search::{Limits, TaskContext};
/// use graphlode::store::{IfExists, ResultKind, Store};
///
/// // A triangle whose nodes have both items, and a pendant node that has only one.
/// let mut builder = GraphBuilder::default();
/// for (source, target) in [("ann", "bo"), ("bo", "cy"), ("cy", "ann"), ("cy", "di")] {
///     builder.add_triple(source, "", target);
/// }
/// for (name, items) in [("ann", "row sing"), ("bo", "row sing"), ("cy", "row sing"), ("di", "row")] {
///     let node = builder.add_node(name);
///     items.split(' ').for_each(|value| builder.add_attribute(node, Attribute { field: "", value }));
/// }
/// let store = Store::open_in_memory(&Registry::default().build_views(), &TaskContext::default())?;
/// let (graph, _) = store.save_graph("friends", "example", builder.finish(), IfExists::Fail)?;
///
/// let options = Options { abstraction: "core:2".parse()?, ..Options::default() };
/// let run = ClosedPatterns.mine(&store, &graph, &options, &Limits::default())?;
/// assert_eq!(run.count_results(ResultKind::Pattern), 1);
/// let row: (String, u64) =
///     store.connection().query_one("SELECT pattern, support FROM lode_patterns", [], |row| row.try_into())?;
/// assert_eq!(row, ("{row, sing}".to_owned(), 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ClosedPatterns;

impl Miner for ClosedPatterns {
    type Options = Options;

    const SCOPE_OPTIONS: &[&str] = &["layer"];

    const INFO: MinerInfo = MinerInfo {
        name: storage::MINER_NAME,
        about: "Sets of attributes that well-connected groups of nodes share",
        views: storage::VIEWS,
        selector: None,
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        let is_suitable = profile.is_network() && profile.graph.attributes().len() > 0;
        profile.propose_if(is_suitable, RunProposal::new("What connected groups share", profile.is_large()))
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.significance.validate()?;
        Ok(options.validate()?)
    }

    fn mine(&self, store: &Store, graph: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        pipeline::mine_graph(store, graph, options, limits)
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
        recount::prepare_recount(store, run, graph, context)
    }
}

impl Reporter for ClosedPatterns {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        match kind {
            ResultKind::Pattern => ListView {
                name: "lode_closed_patterns",
                columns: &["pattern", "support", "ordinary_support", "density", "modularity"],
                order: "adjusted_p_value, modularity DESC, support DESC",
                default_filter: None,
                ..ListView::for_kind(kind)
            },
            ResultKind::Rule => ListView {
                name: "lode_closed_rules",
                columns: &["antecedent", "consequent", "support", "lift", "modularity"],
                order: "adjusted_p_value, modularity DESC, support DESC, lift DESC",
                default_filter: Some("NOT obvious"),
                ..ListView::for_kind(kind)
            },
            ResultKind::Anomaly => ListView::for_kind(kind),
        }
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        explain::explain_result(store, result)
    }

    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        let (options, mut result) =
            (run.parse_options()?, StoredResult { run: run.clone(), kind: ResultKind::Pattern, id: 0 });
        let mut item_reader = item_reader::ItemReader::new(store, run);
        Ok(Box::new(move |kind, id| {
            (result.kind, result.id) = (kind, id);
            Ok(explain::explain_in_isolation(store, &result, &options, &mut item_reader)?.sentence.into())
        }))
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let sql = if options.exceptions {
            reader::build_exceptions_sql(result.id)
        } else {
            reader::build_members_sql(reader::get_pattern_id(store, result)?)
        };
        select_rows(store, &format!("{sql} LIMIT ?"), [to_sql_limit(options.limit)], sink)
    }

    /// A rule always holds in its group, so its exceptions are those in the whole graph. Whether its items occur
    /// together by chance is the test of its pattern.
    fn get_rule_rates_sql(&self) -> &'static str {
        "SELECT run_id, rule_id, obvious, ordinary_confidence AS confidence, ordinary_antecedent_support AS trials,
                1.0 / lift AS base_confidence,
                (SELECT adjusted_p_value FROM lode_pattern WHERE id = pattern_id) AS adjusted_p_value
         FROM lode_closed_rules"
    }

    fn prepare_expectation(&self, store: &Store, rule: &StoredResult) -> Result<Expectation> {
        let mut item_reader = item_reader::ItemReader::new(store, &rule.run);
        let pattern = item_reader.read_pattern(reader::get_pattern_id(store, rule)?, 0)?.items;
        let [_, added_items] = item_reader.read_rule_sides(rule.id, &pattern)?;
        let items = crate::text::format_list(&added_items);
        Ok(Box::new(move |_| Some(items.clone())))
    }

    fn create_term_reader<'a>(&self, store: &'a Store, run: &'a Run, _graph: &'a Graph) -> Result<TermReader<'a>> {
        terms::create_term_reader(store, run)
    }

    fn get_coverage_method(&self, store: &Store, run: &Run) -> Result<CoverageMethod> {
        terms::get_coverage_method(store, run)
    }

    fn list_node_conditions(&self, store: &Store, run: &Run, node: crate::graph::NodeId) -> Result<Vec<String>> {
        terms::list_node_items(store, run, node)
    }

    fn summarise_matches(&self, store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
        let remark = "The rule holds for every node of its group. These nodes are outside the group: they have the items \
                      of its condition, and lack one that it concludes.";
        match exceptions {
            true => Ok(MatchSummary { row_count: None, remark: Some(remark.to_owned()) }),
            false => MatchSummary::from_supports(store, result, false),
        }
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>> {
        figure::draw_result(store, result, detail)
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        match_subgraph::build_member_subgraph(store, result)
    }

    fn get_run_figure_title(&self, _run: &Run) -> Option<&'static str> {
        Some("Order of groups")
    }

    fn draw_run(&self, store: &Store, run: &Run) -> Result<Figure> {
        order_figure::draw_run_order(store, run)
    }

    fn get_context_figure_info(&self, result: &StoredResult) -> Option<ContextFigureInfo> {
        let is_expensive = result.run.count_results(ResultKind::Pattern) > MAX_INLINE_ORDER_PATTERNS;
        (result.kind == ResultKind::Pattern).then_some(ContextFigureInfo { title: order_figure::TITLE, is_expensive })
    }

    fn draw_context(&self, store: &Store, result: &StoredResult) -> Result<Figure> {
        order_figure::draw_pattern_covers(store, &result.run, reader::get_pattern_id(store, result)?)
    }
}
