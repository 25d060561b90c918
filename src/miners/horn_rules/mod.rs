//! Closed Horn rules, which add an edge between two variables: `x1 -[isa]-> _ -[affects]-> x2 => x1 -[affects]-> x2`.
//!
//! The **antecedent** connects `x1` and `x2` by one edge, by two parallel edges, or by a path through existential
//! nodes. The **head** is an edge from `x1` to `x2` that is not in the antecedent. Support is the number of distinct
//! pairs that match both. Head coverage and PCA confidence are those of AMIE (Galárraga, Teflioudi, Hose and Suchanek,
//! WWW 2013).
//!
//! The adjustment for multiple testing covers all rules that the graph's labels allow. Single edges get 1/2 of alpha,
//! paths of two edges 1/6, parallel edges 1/12, and paths of k ≥ 3 edges 1/((k+1)(k+2)). Half of each part goes to the
//! few rules with one label throughout, such as symmetry and transitivity.
//!
//! 1. `shape` enumerates the antecedent shapes, `search` goes through them level by level, and `level_count` executes
//!    four plans for each.
//! 2. `shape_plan` generates those in stock SQL, over `relation_tables`. Their table functions are `support_count` and
//!    `pair_count`, which traverse the adjacency arrays of `relations`.
//! 3. `significance` compares the `distinct_matches` of each rule with its `null_model`. `ranking` computes the score,
//!    and `highlights` selects the summary. `recount` serves the permutation test.
//! 4. `recorder` and `storage` write the rules, and `stored_rule` reads them for `explain`, `figure` and `predictions`.
//! 5. `model_run` adds the rules of a prediction model, in the form of `model_rule`. `model_report` presents them.

mod circular_support;
mod cycle;
mod distinct_matches;
mod explain;
mod figure;
mod highlights;
mod level_count;
mod measurement;
mod model_report;
mod model_rule;
mod model_run;
mod notation;
mod null_model;
mod options;
mod pair_count;
mod predictions;
mod ranking;
mod recorder;
mod recount;
mod relation_tables;
mod relations;
#[cfg(feature = "trino")]
mod remote_measures;
#[cfg(feature = "trino")]
mod remote_tests;
mod rule_table;
mod search;
mod sentence;
mod shape;
mod shape_plan;
mod significance;
mod storage;
mod stored_rule;
mod support_count;
#[cfg(feature = "trino")]
mod table_run;
mod terms;
mod threshold;

use std::sync::Arc;

pub use options::Options;
pub use stored_rule::{HornRule, HornRuleError};

use super::{Miner, MinerInfo, Predictor, RecountGroup, Selector};
use crate::Result;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::levelwise::AdjacencyIndex;
use crate::miners::{GraphProfile, RunProposal};
use crate::prediction::{RuleScope, RuleSource, RuleSupports, StoredRules};
use crate::report::figure::{Detail, Figure};
use crate::report::index::TermReader;
use crate::report::{
    Describer, Expectation, Explanation, ListView, MatchOptions, MatchSummary, Reporter, RowSink, Subgraph,
};
use crate::search::{Limits, RunContext};
use crate::sql::Dialect;
use crate::store::{GraphInfo, MinerViews, ResultKind, Run, RunBuilder, RunSpec, SharedColumn, Store, StoredResult};
use model_report::ModelReporter;
use model_rule::ModelRule;
use model_run::LevelwiseRules;
use recorder::RuleRecorder;
use relations::RelationIndex;
use search::HornRuleSearch;
use significance::RuleTester;

/// The column `obvious` of `lode_closing_rules`. An untested rule is known to be obvious only if it is fully circular.
const OBVIOUS_SQL: &str = "CASE WHEN u.family = 0 THEN NULL \
                           WHEN json_array_length(u.detail) % 3 = 0 THEN json_extract(u.detail, '$[#-1]') = 0 \
                           WHEN json_extract(u.detail, '$[2]') = u.support THEN 1 END";

/// The supports of the rules of a model are exact only if they have a constant.
const SUPPORT_EXACT_SQL: &str = "u.family > 0 OR json_extract(u.detail, '$[2]') >= 0";

/// The miner of Horn rules. Its runs have rules and no patterns.
#[derive(Clone, Copy, Debug)]
pub struct HornRules;

impl Miner for HornRules {
    type Options = Options;

    const THRESHOLD_OPTIONS: &[&str] = &["min_support_from", "counting"];

    const INFO: MinerInfo = MinerInfo {
        name: "horn_rules",
        about: "Rules that add an edge between two variables, such as x1 <- x2 => x1 -> x2",
        views: MinerViews {
            sql: include_str!("views.sql"),
            shared_columns: &[
                (SharedColumn::RuleObvious, OBVIOUS_SQL),
                (SharedColumn::RuleSupportExact, SUPPORT_EXACT_SQL),
            ],
        },
        selector: Some(Selector {
            command: "trees",
            flag: "closing",
            help: "Find rules that add an edge between two variables instead, such as x1 <- x2 => x1 -> x2. With \
                   neither threshold given, both are chosen for the graph",
        }),
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        let is_suitable = profile.is_network() && profile.graph.history().is_none();
        let proposal = RunProposal::new("Edges that other edges imply", profile.is_large());
        profile.propose_if(is_suitable, RunProposal { options: serde_json::json!({"no_model": true}), ..proposal })
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.levelwise.validate()?;
        #[cfg(feature = "trino")]
        options.cluster.validate()?;
        options.significance.validate()
    }

    fn mine(&self, store: &Store, graph: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        let run_builder = RunBuilder::new(store, limits);
        let index = Arc::new(AdjacencyIndex::new(run_builder.load_graph(graph)?));
        let levelwise = options.levelwise.resolve(&index.graph, &index.statistics)?;
        let relations = &Arc::new(RelationIndex::from_options(&index, &levelwise)?);
        let (mut options, engine) = (Options { levelwise, ..options.clone() }, options.choose_engine()?);
        options.predict = model_run::choose_task(store, graph, &index.graph, &options)?;
        let threshold_note = threshold::resolve_thresholds(relations, index.statistics.count_nodes(), &mut options);

        let spec = RunSpec { graph, miner: Self::INFO.name, options: &options, parent: None };
        run_builder.record(&spec, is_shuffled(store, graph), |is_shuffled, result_writer, context| {
            threshold_note.into_iter().for_each(|note| result_writer.add_note(note));
            let task = options.predict.filter(|_| !result_writer.is_dry_run());
            let fit_tester = |alpha| RuleTester::fit(&index.graph, relations, alpha, context);
            let tester = options.significance.get_alpha().map(fit_tester).transpose()?;
            let search = HornRuleSearch { relations, options: &options, tester: tester.as_ref(), context };
            let mut recorder = RuleRecorder::new(search, &index.graph, result_writer);
            let mut levelwise_rules = LevelwiseRules::default();
            let outcome = search.find_rules(graph.id, &index, &engine, |table| {
                if task.is_some() {
                    levelwise_rules.add_table(recorder.next_id(), &table, relations, options.significance.get_alpha());
                }
                recorder.add_table(table)
            });
            recorder.finish(outcome, Dialect::Sqlite, is_shuffled)?;
            drop(tester);
            task.map_or(Ok(()), |task| {
                model_run::record_model(&index.graph, (&options, task), levelwise_rules, result_writer, context)
            })
        })
    }

    #[cfg(feature = "trino")]
    fn has_remote_graph(&self, options: &Options) -> bool {
        options.cluster.edge_table.is_some()
    }

    #[cfg(feature = "trino")]
    fn mine_remote_graph(
        &self,
        store: &Store,
        source: super::RemoteSource,
        options: &Options,
        limits: &Limits,
    ) -> Result<Run> {
        self.validate(options)?;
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
        measurement::prepare_measurement(store, run, ids, context)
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

    fn as_predictor(&self) -> Option<&dyn Predictor> {
        Some(self)
    }
}

/// Whether `graph` was made by `shuffle` with the null model `edges`.
fn is_shuffled(store: &Store, graph: &GraphInfo) -> Result<bool> {
    let sql = "SELECT 1 FROM lode_graph WHERE id = ? AND source GLOB '*, null model edges, seed *'";
    Ok(store.connection().prepare(sql)?.exists([graph.id])?)
}

impl Reporter for HornRules {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        let columns = &["antecedent", "consequent", "support", "confidence", "pca_confidence", "head_coverage", "lift"];
        match kind {
            ResultKind::Rule => ListView {
                name: "lode_closing_rules",
                columns,
                default_filter: Some("obvious IS NOT 1"),
                ..ListView::for_kind(kind)
            },
            _ => ListView::for_kind(kind),
        }
    }

    fn count_model_rules(&self, store: &Store, run: &Run) -> Result<u64> {
        let sql = "SELECT count(*) FROM lode_model_rules WHERE run_id = ?";
        let has_model = !run.options["predict"].is_null();
        Ok(if has_model { store.connection().query_one(sql, [run.id], |row| row.get(0))? } else { 0 })
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        match ModelRule::find(store, &result.run, result.id)? {
            Some(rule) => Ok(ModelReporter::new(store, &result.run)?.explain_rule(&rule)),
            None => explain::explain_rule(store, result),
        }
    }

    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        explain::create_describer(store, run)
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        sink.write_header(&["x1", "x2"])?;
        match ModelRule::find(store, &result.run, result.id)? {
            Some(rule) => ModelReporter::new(store, &result.run)?.list_matches(&rule.structure, options, sink),
            None => explain::list_matches(store, result, options, sink),
        }
    }

    fn prepare_expectation(&self, store: &Store, rule: &StoredResult) -> Result<Expectation> {
        let (label, is_incoming) = match ModelRule::find(store, &rule.run, rule.id)? {
            Some(model_rule) => ModelReporter::new(store, &rule.run)?.describe_head(&model_rule.structure),
            None => {
                let head = HornRule::load(store, &rule.run, rule.id)?.head;
                (head.nodes().iter().find_map(|node| Some(node.edge_label.as_ref()?.text.clone())), false)
            }
        };
        let label = label.filter(|label| !label.is_empty());
        let edge = label.map_or_else(|| "an edge".to_owned(), |label| format!("an edge '{label}'"));
        let preposition = if is_incoming { "from" } else { "to" };
        Ok(Box::new(move |pair| Some(format!("{edge} {preposition} '{}'", pair.get(1)?))))
    }

    fn create_term_reader<'a>(&self, _store: &'a Store, _run: &'a Run, graph: &'a Graph) -> Result<TermReader<'a>> {
        Ok(terms::create_term_reader(graph))
    }

    fn summarise_matches(&self, store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
        match ModelRule::find(store, &result.run, result.id)? {
            Some(_) => {
                let remark = "The measures of a model's rule are estimates, so they can differ from this list.";
                Ok(MatchSummary { row_count: None, remark: Some(remark.to_owned()) })
            }
            None => MatchSummary::from_supports(store, result, exceptions),
        }
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, _detail: Detail) -> Result<Vec<Figure>> {
        Ok(vec![match ModelRule::find(store, &result.run, result.id)? {
            Some(rule) => ModelReporter::new(store, &result.run)?.draw_rule(&rule.structure),
            None => figure::draw_rule(&HornRule::load(store, &result.run, result.id)?),
        }])
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        match ModelRule::find(store, &result.run, result.id)? {
            Some(rule) => ModelReporter::new(store, &result.run)?.get_matched_subgraph(&rule.structure),
            None => explain::get_matched_subgraph(store, result),
        }
    }
}

impl RuleSource for HornRules {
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
