//! Rules and anomalies in dynamic graphs, after Vaculík and Popelínský, "DGRMiner: Anomaly Detection and Explanation in
//! Dynamic Graphs" (IDA 2016).
//!
//! Each step has a *union graph*, in which each node and edge has a [`Tag`]: its change in the step, and the number of
//! steps since its previous change. A *rule* is a connected tagged multigraph with at least one change. Its *support*
//! is the number of units in which it occurs; a unit is a step, or a series if there are several. Its *antecedent* is
//! its state before the step, and its *confidence* is the share of the antecedent's occurrences at which it holds
//! (`site`), or in the paper the share of units. An *anomaly* is a rare deviation from the rule at such an occurrence.
//!
//! A *deviation* starts from an occurrence of the antecedent that shares no node with the rule's own occurrences in that
//! step. Its elements get the tags that they really have, as many of the rule's additions as possible are matched, and
//! each other one becomes `(!L)`. Isomorphic deviations are one anomaly. One that differs only by `!` counts only in
//! units without the rule. With disjoint support and `confidence=steps`, the denominator of the confidence packs the
//! occurrences without their added nodes, together with the occurrences of the antecedent that avoid them all.
//!
//! The miner builds the union graphs (`union_graphs`) and enumerates patterns in order of edge count (`search`). For
//! each pattern it counts support (`counting`), measures and tests it as a rule (`evaluation`), finds the anomalies
//! (`anomaly`, `additions`), and generates the candidates with one more edge (`candidates`).
//!
//! ```
//! use graphlode::Database;
//! use graphlode::graph::history_builder::{Action, HistoryBuilder};
//! use graphlode::miners::dynamic::Options;
//! use graphlode::search::Support;
//!
//! // Each step adds a guest, and relabels the previous guest as a member.
//! let mut builder = HistoryBuilder::default();
//! builder.change_node("0", Action::Add("guest"))?;
//! for step in 1..=5 {
//!     builder.start_step(step)?;
//!     builder.change_node(&step.to_string(), Action::Add("guest"))?;
//!     builder.change_node(&(step - 1).to_string(), Action::Relabel("member"))?;
//! }
//! let database = Database::open_in_memory()?;
//! let graph = database.save_graph("club", builder.finish()?.0)?;
//!
//! database.mine(&graph, &Options { min_support: Some(Support::Count(5)), ..Options::default() })?;
//! let query = "SELECT consequent, confidence FROM lode_rules WHERE antecedent = 'a:guest@0'";
//! let rule: (String, f64) = database.store().connection().query_one(query, [], |row| row.try_into())?;
//! assert_eq!(rule, ("a:(guest=>member)@1".to_owned(), 1.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abstraction;
mod additions;
mod anomaly;
mod base_rate;
mod candidates;
mod counting;
mod deviation;
mod diagnostics;
mod error;
mod evaluation;
mod explain;
mod extension;
mod figure;
mod highlights;
mod input_graph;
mod measurement;
mod occurrences;
mod options;
mod predictions;
mod ranking;
mod recount;
mod rule_sentence;
mod run;
mod search;
mod sentence;
mod settings;
mod significance;
mod site;
mod storage;
mod structure;
mod symmetry;
mod tag;
mod terms;
mod threshold;
mod timed_rates;
mod transition;
mod triggers;
mod union_graphs;

use std::sync::Arc;

pub use error::DynamicError;
pub use occurrences::{Occurrence, visit_occurrences};
pub use options::{ConfidenceMeasure, EdgeEndings, NodeLabels, Options, SupportMeasure, TimeAbstraction};
pub use structure::{PatternStructure, VariableBinding, load_rule, load_structure};
pub use tag::{Effect, Tag, format_pattern};
pub use transition::{ElementChange, Transition, TransitionEdge, TransitionNode, load_transition};
pub use union_graphs::StepId;

use crate::Result;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::miners::{GraphProfile, RunProposal};
use crate::miners::{Miner, MinerInfo, Predictor, RecountGroup};
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope};
use crate::report::figure::{Detail, Figure};
use crate::report::index::TermReader;
use crate::report::{
    Describer, Expectation, Explanation, ListView, MatchOptions, MatchSummary, Reporter, RowSink, Subgraph,
};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, MinerViews, ResultKind, Run, Store, StoredResult};

/// The miner of rules and anomalies in dynamic graphs.
#[derive(Clone, Copy, Debug, Default)]
pub struct DynamicRules;

impl Miner for DynamicRules {
    type Options = Options;

    const SCOPE_OPTIONS: &[&str] = &["until"];

    const THRESHOLD_OPTIONS: &[&str] = &["min_outlierness"];

    const INFO: MinerInfo = MinerInfo {
        name: structure::MINER_NAME,
        about: "Rules about how a graph changes from step to step, and the changes that break them",
        views: MinerViews { sql: include_str!("views.sql"), shared_columns: &[] },
        selector: None,
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        let has_history = profile.graph.history().is_some();
        let is_suitable = has_history || profile.is_network() && profile.has_sequences();
        profile.propose_if(is_suitable, RunProposal::new("How the graph changes", !has_history))
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.validate()
    }

    fn mine(&self, store: &Store, graph: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        run::record_run(store, graph, options, limits)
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
        _graph: &Arc<Graph>,
        _context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        recount::prepare_recount(store, run)
    }

    fn as_predictor(&self) -> Option<&dyn Predictor> {
        Some(self)
    }
}

impl Predictor for DynamicRules {
    fn predicts_edges(&self) -> bool {
        false
    }

    fn predict(
        &self,
        store: &Store,
        scope: RuleScope,
        options: &PredictionOptions,
        limits: &Limits,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>> {
        predictions::list_predictions(store, scope, options, limits, sink)
    }

    fn evaluate(
        &self,
        store: &Store,
        scope: RuleScope,
        options: &EvaluationOptions,
        limits: &Limits,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>> {
        predictions::evaluate_rules(store, scope, options, limits, sink)
    }
}

impl Reporter for DynamicRules {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        match kind {
            ResultKind::Rule => ListView {
                name: "lode_dynamic_rules",
                columns: &["antecedent", "consequent", "support", "confidence", "lift"],
                ..ListView::for_kind(kind)
            },
            ResultKind::Anomaly => ListView {
                name: "lode_dynamic_anomalies",
                columns: &["rule_id", "pattern", "support", "outlierness", "first_step", "first_node"],
                node_columns: &["first_node"],
                ..ListView::for_kind(kind)
            },
            ResultKind::Pattern => ListView::for_kind(kind),
        }
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        explain::explain_result(store, result)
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
        explain::list_matches(store, result, options, sink)
    }

    fn prepare_expectation(&self, store: &Store, rule: &StoredResult) -> Result<Expectation> {
        explain::prepare_expectation(store, rule)
    }

    fn create_term_reader<'a>(&self, store: &'a Store, run: &'a Run, _graph: &'a Graph) -> Result<TermReader<'a>> {
        terms::create_term_reader(store, run)
    }

    fn summarise_matches(&self, store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
        explain::summarise_matches(store, result, exceptions)
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, _detail: Detail) -> Result<Vec<Figure>> {
        Ok(vec![figure::draw_result(store, result)?])
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        occurrences::collect_matched_subgraph(store, result)
    }
}
