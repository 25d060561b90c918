//! Frequent tree queries and their association rules.
//!
//! After Goethals, Hoekx and Van den Bussche: "Mining tree queries in a graph" (KDD 2005) and "Mining association rules
//! of tree queries" (ICDM 2006).
//!
//! A **query** is a tree whose nodes are variables (`x1`; the paper's distinguished nodes), existential (`_`) or
//! constants (`'Cod'`; the paper's parameters). Its **frequency** is the number of distinct tuples that homomorphisms
//! into the graph assign to its variables. A **rule** relates two frequent queries when a containment mapping shows that
//! the answers of one are a subset of those of the other; its confidence is the ratio of their frequencies.
//!
//! 1. `run` sequences a run: `threshold` selection, and `search`, whose results `recorder` stores.
//! 2. `search` goes level by level through the canonical templates of `enumerator`, and builds a relational plan for
//!    each: a join of its parents' frequency tables, and the grouped count of `count_plan`.
//! 3. An engine executes the plans: SQLite, which may call the `kernel` through `native_count`, or Trino (`table_run`).
//! 4. `equivalence` removes automorphic duplicates and redundant queries.
//! 5. `rules` joins the frequency tables, `significance` tests the results, and `ranking` selects the summary.
//! 6. `reader` reconstructs stored results for `explain`, `figure` and `predictions`.
//!
//! With the option `focus`, the module of that name replaces steps 1 to 5. With `support=graphs`, `transactional` does.
//!
//! ```
//! use graphlode::Database;
//! use graphlode::graph::GraphBuilder;
//! use graphlode::miners::tree_queries::Options;
//! use graphlode::search::Support;
//!
//! let mut builder = GraphBuilder::default();
//! for (customer, product) in [("c1", "printer"), ("c1", "ink"), ("c2", "printer"), ("c2", "ink"), ("c3", "ink")] {
//!     builder.add_triple(customer, "", product);
//! }
//! let database = Database::open_in_memory()?;
//! let graph = database.save_graph("shop", builder.finish())?;
//!
//! let mut options = Options::default();
//! options.levelwise.min_support = Some(Support::Count(2));
//! database.mine(&graph, &options)?;
//! let sql = "SELECT confidence FROM lode_rules WHERE antecedent = ? AND consequent = ?";
//! let sides = ["x1 -> 'printer'", "x1 {-> 'ink', -> 'printer'}"];
//! assert_eq!(database.store().connection().query_one(sql, sides, |row| row.get::<_, f64>(0))?, 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod count_plan;
mod enumerator;
mod equivalence;
mod error;
mod excerpt;
mod explain;
mod figure;
mod focus;
mod focus_options;
mod head;
mod highlight_text;
mod kernel;
mod label_mixing;
mod measurement;
mod native_count;
mod node_types;
mod obvious;
mod options;
mod pipeline;
mod predictions;
mod proposals;
mod query_ref;
mod ranking;
mod reader;
mod recorder;
mod recount;
mod related;
mod result_sql;
mod rules;
mod run;
mod search;
mod sentence;
mod significance;
mod storage;
#[cfg(feature = "trino")]
mod table_run;
mod table_sql;
mod terms;
mod text;
mod threshold;
mod transactional;
mod user_query;
mod value_nodes;

#[cfg(feature = "trino")]
pub use crate::levelwise::cluster::{ClusterOptions, Engine, TableError};
pub use error::TreeQueryError;
pub use focus_options::{FocusError, FocusOptions};
pub use options::{Measure, Options};

use std::sync::Arc;

use crate::Result;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::levelwise::{Counting, Labels};
use crate::miners::{GraphProfile, RunProposal};
use crate::miners::{Miner, MinerInfo, Predictor, QueryEngine, RecountGroup};
use crate::pattern::tree::{Query, Rule};
use crate::prediction::{RuleScope, RuleSource, RuleSupports, StoredRules};
use crate::report::figure::{Detail, Figure};
use crate::report::index::{CoverageMethod, TermReader};
use crate::report::{
    Describer, Expectation, Explanation, ListView, MatchOptions, MatchSummary, RelatedResults, Reporter, RowSink,
    RuleException, Subgraph,
};
use crate::search::{Limits, Ratio, RunContext, Support};
use crate::store::{GraphInfo, MinerViews, ResultKind, Run, SharedColumn, Store, StoredResult};

/// The miner `trees`.
#[derive(Clone, Copy, Debug, Default)]
pub struct TreeQueries;

impl Miner for TreeQueries {
    type Options = Options;

    const THRESHOLD_OPTIONS: &[&str] = &["min_support_from", "counting"];

    const INFO: MinerInfo = MinerInfo {
        name: options::MINER_NAME,
        about: "Tree-shaped queries with many answers, and rules between them: \"what eats herring also eats sprat\"",
        views: MinerViews {
            sql: include_str!("views.sql"),
            shared_columns: &[
                (SharedColumn::RuleHead, "json_extract(u.detail, iif(substr(u.detail, 1, 1) = '[', '$[0]', '$'))"),
                (SharedColumn::RuleObvious, "u.family"),
                (SharedColumn::RuleConditions, include_str!("rule_conditions.sql")),
            ],
        },
        selector: None,
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        proposals::propose_runs(profile)
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.validate()
    }

    fn mine(&self, store: &Store, graph: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        if options.support == Some(Measure::Graphs) {
            options.focus.require_unset()?;
            return transactional::mine_collection(store, graph, options, limits);
        }
        // A graph without edges has no other tree queries than conjunctions of attributes.
        let is_edgeless = graph.edge_count == 0 && !store.load_graph(graph)?.node_attributes().is_empty();
        if let Some(focus) = options.focus.focus.as_deref().or(is_edgeless.then_some(focus::ALL_NODES)) {
            return focus::mine_graph(store, graph, focus, options, None, limits);
        }
        options.focus.require_unset()?;
        if options.with_attributes {
            let mut options = Options { with_attributes: false, ..options.clone() };
            let support = &mut options.levelwise.min_support;
            *support = support.map(|support| Support::Count(support.resolve(graph.node_count)));
            return self.mine(store, &value_nodes::store_derived_graph(store, graph)?, &options, limits);
        }
        run::mine_graph(store, graph, options, limits)
    }

    #[cfg(feature = "trino")]
    fn has_remote_graph(&self, options: &Options) -> bool {
        options.cluster.edge_table.is_some()
    }

    #[cfg(feature = "trino")]
    fn mine_remote_graph(
        &self,
        store: &Store,
        source: crate::miners::RemoteSource,
        options: &Options,
        limits: &Limits,
    ) -> Result<Run> {
        if options.with_attributes {
            return Err(crate::Error::invalid_data(TreeQueryError::NoAttributes));
        }
        if options.focus.focus.is_none() {
            options.focus.require_unset()?;
        }
        table_run::mine_edge_table(store, source, options, limits)
    }

    fn prepare_measurement(
        &self,
        store: &Store,
        run: &Run,
        _graph: &Arc<Graph>,
        ids: &ResultIds,
        context: &RunContext,
    ) -> Result<MeasurementPlan> {
        match focus::is_focused_run(run) {
            true => focus::prepare_measurement(store, run, ids, context),
            false => measurement::prepare_measurement(store, run, ids, context),
        }
    }

    fn prepare_recount(
        &self,
        store: &Store,
        run: &Run,
        _graph: &Arc<Graph>,
        _context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        if focus::is_focused_run(run) {
            focus::prepare_recount(store, run)
        } else if transactional::is_transactional_run(run) {
            transactional::prepare_recount(store, run)
        } else {
            recount::prepare_recount(store, run)
        }
    }

    /// The repeated search runs in memory, with the kernel.
    fn get_repeat_options(&self, run: &Run) -> Result<Options> {
        let mut options: Options = run.parse_options()?;
        (options.significance.no_significance, options.levelwise.counting) = (false, Counting::Native);
        Ok(Options {
            #[cfg(feature = "trino")]
            cluster: ClusterOptions::default(),
            ..options
        })
    }

    fn as_predictor(&self) -> Option<&dyn Predictor> {
        Some(self)
    }

    fn as_query_engine(&self) -> Option<&dyn QueryEngine> {
        Some(self)
    }
}

impl QueryEngine for TreeQueries {
    fn count_answers(
        &self,
        store: &Store,
        graph: &GraphInfo,
        query: &Query,
        labels: Option<Labels>,
        limits: &Limits,
    ) -> Result<u64> {
        user_query::count_answers(store, graph, query, labels, limits)
    }

    fn get_run_labels(&self, run: &Run) -> Result<Option<Labels>> {
        options::read_run_labels(run).map(Some)
    }

    fn list_answers(
        &self,
        store: &Store,
        run: &Run,
        query: &Query,
        max_rows: u64,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        user_query::list_answers(store, run, query, None, max_rows, sink)
    }

    fn read_rule(&self, store: &Store, rule: &StoredResult, antecedent: &Query) -> Result<Rule> {
        Ok(reader::ResultReader::new(store, &rule.run).read_rule(rule.id)?.with_variables_of(antecedent))
    }

    fn present_rule(&self, store: &Store, stored: &StoredResult, rule: &Rule) -> Result<(String, Figure)> {
        Ok((sentence::SentenceWriter::new(store, &stored.run).describe_rule(stored.id, rule)?, figure::draw_rule(rule)))
    }

    fn select_frequency_table(&self, store: &Store, run: &Run, template_id: i64) -> Result<String> {
        table_sql::select_frequency_table(store, run, template_id)
    }

    fn mine_rules(
        &self,
        store: &Store,
        run: &Run,
        antecedent: Option<&Query>,
        min_confidence: Ratio,
        limits: &Limits,
    ) -> Result<Run> {
        run::mine_rules(store, run, antecedent, min_confidence, limits)
    }
}

impl RuleSource for TreeQueries {
    fn load_edge_rules(&self, store: &Store, run: &Run, rule_id: Option<i64>) -> Result<StoredRules> {
        predictions::load_edge_rules(store, run, rule_id)
    }

    fn count_supports(
        &self,
        store: &Store,
        scope: RuleScope,
        rule_ids: &[i64],
        context: &RunContext,
        visit: &mut dyn FnMut(RuleSupports) -> Result<()>,
    ) -> Result<()> {
        predictions::count_supports(store, scope, rule_ids, context, visit)
    }
}

impl Reporter for TreeQueries {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        explain::get_list_view(kind)
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        explain::explain_result(store, result)
    }

    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        let mut writer = sentence::SentenceWriter::new(store, run);
        Ok(Box::new(move |kind, id| writer.describe_result(kind, id)))
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        explain::list_matches(store, result, options, sink)
    }

    fn prepare_expectation(&self, store: &Store, rule: &StoredResult) -> Result<Expectation> {
        if transactional::is_transactional_run(&rule.run) {
            return Err(crate::Error::invalid_argument(TreeQueryError::ConflictsWithGraphSupport("exceptions")));
        }
        let expected = explain::describe_conclusion(store, rule)?;
        Ok(Box::new(move |_| Some(expected.clone())))
    }

    fn visit_exceptions(
        &self,
        store: &Store,
        run: &Run,
        rule_ids: &[i64],
        visit: &mut dyn FnMut(RuleException),
    ) -> Result<Option<usize>> {
        let visit_all = || focus::visit_exceptions(store, run, rule_ids, visit).map(|()| rule_ids.len());
        focus::is_focused_run(run).then(visit_all).transpose()
    }

    fn create_term_reader<'a>(&self, store: &'a Store, run: &'a Run, graph: &'a Graph) -> Result<TermReader<'a>> {
        Ok(terms::create_term_reader(store, run, graph))
    }

    fn get_coverage_method(&self, _store: &Store, run: &Run) -> Result<CoverageMethod> {
        let has_conditions = focus::is_focused_run(run) && !run.graph.is_remote;
        Ok(if has_conditions { CoverageMethod::Conditions } else { CoverageMethod::Search })
    }

    fn list_node_conditions(&self, store: &Store, run: &Run, node: crate::graph::NodeId) -> Result<Vec<String>> {
        focus::list_node_conditions(store, run, node)
    }

    fn summarise_matches(&self, store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
        if exceptions || !transactional::is_transactional_run(&result.run) {
            return MatchSummary::from_supports(store, result, exceptions);
        }
        let remark = "Each row is one answer. The support counts the graphs that have one.";
        Ok(MatchSummary { row_count: None, remark: Some(remark.to_owned()) })
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, _detail: Detail) -> Result<Vec<Figure>> {
        Ok(vec![figure::draw_result(store, result)?])
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        explain::get_matched_subgraph(store, result)
    }

    fn list_related(&self, store: &Store, result: &StoredResult) -> Result<Vec<RelatedResults>> {
        related::list_related_queries(store, result)
    }
}
