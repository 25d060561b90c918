//! Temporal association rules: when one event holds at a node, another follows at that node within a window.
//!
//! After Namaki, Wu, Song, Lin and Ge, "Discovering Graph Temporal Association Rules", CIKM 2017.
//!
//! Time is divided into ticks, and the edges present in a tick are its snapshot. The *candidates* (C) are the nodes
//! with the focus label. An *event* (P) is a connected pattern with one focus node. It holds at a candidate and a tick
//! if the candidate matches the focus under [dual simulation](crate::pattern::simulation) in that snapshot. An event
//! *refines* another if the other matches in it, focus on focus. Events that refine each other are equivalent.
//!
//! An *occurrence* of the rule P1 => P2 is a candidate with ticks t1 of P1 and t2 of P2, where t2 - t1 is in
//! `min_lag..=window` (Δt). It is *minimal* if it contains no other occurrence. The *support* is the number of minimal
//! occurrences, and the *confidence* is the support divided by the number of matches of P1. A rule is *valid* if it
//! reaches both thresholds and P1 does not refine P2, and *maximal* if no other valid rule refines both its sides.
//!
//! 1. `snapshots` merges all snapshots into one graph, so that a simulation matches 64 ticks per operation.
//! 2. `growth` derives the frequent patterns of one size from those of the previous size and their `extensions`.
//! 3. `catalog` drops the redundant patterns, and orders the others by refinement.
//! 4. `rules` pairs the new events with all events, and `windows` counts the minimal occurrences of each pair.
//! 5. `significance` tests each rule against its `expectation` under random times.
//! 6. `search` repeats steps 2 to 5, stores rules as they are found, and finally marks the maximal ones.
//!
//! Runs with constants, sequences, a shared partner or event ticks have events of one edge, and are in `sequences`.
//! `run` selects between the two. Where it can, it searches an `excerpt` or the variants of a case log instead of the
//! whole graph, and stores that as a checkpoint, to which an update adds only the appended edges.
//!
//! ```
//! use graphlode::Database;
//! use graphlode::generate::temporal::generate_graph;
//! use graphlode::miners::temporal::{Event, Options, Rule};
//!
//! let database = Database::open_in_memory()?;
//! let graph = database.save_graph("ward", generate_graph(&Default::default(), 1)?)?;
//!
//! let (tick, window) = (Some("1h".parse()?), Some("2h".parse()?));
//! let run = database.mine(&graph, &Options { focus: Some("nurse".into()), tick, window, ..Options::default() })?;
//!
//! let top_rule = Rule::load(database.store(), run.highlights[0])?;
//! assert!(top_rule.measures.lift > 2.0);
//! assert_eq!(Event::load(database.store(), top_rule.consequent_id)?.to_string(), "u:nurse -[calls]-> a:pharmacy");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod condition;
mod diagnostics;
mod edge_types;
mod error;
mod event;
mod event_pattern;
mod excerpt;
mod expectation;
mod explain;
mod extensions;
mod figure;
mod growth;
mod input;
mod matches_sql;
mod measurement;
mod measures;
mod observations;
mod options;
mod predictions;
mod proposals;
mod ranking;
mod recount;
mod replay;
mod resolve;
mod rules;
mod run;
mod run_input;
mod scope;
mod search;
mod sentence;
mod sequences;
mod significance;
mod snapshots;
mod storage;
mod subgraph;
mod terms;
mod threshold;
mod windows;

pub use condition::Condition;
pub use error::TemporalError;
pub use event::{Event, EventEdge};
pub use event_pattern::MAX_EDGES;
pub use event_pattern::MAX_STEPS;
pub use measures::{Measures, Timing};
pub use options::{Options, RunSettings, TickOption};
pub use replay::{Replay, Trigger};
pub use storage::Rule;

use std::sync::Arc;

use crate::Result;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::miners::{GraphProfile, RunProposal};
use crate::miners::{Miner, MinerInfo, Predictor, RecountGroup};
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope, reject_options};
use crate::report::figure::{Detail, Figure};
use crate::report::index::TermReader;
use crate::report::{
    Describer, Expectation, Explanation, ListView, MatchOptions, MatchSummary, Reporter, RowSink, Subgraph,
};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, MinerViews, ResultKind, Run, Store, StoredResult};
use run_input::RunInput;

/// The miner of frequent events and temporal rules.
#[derive(Clone, Copy, Debug)]
pub struct TemporalRules;

impl Miner for TemporalRules {
    type Options = Options;

    const SCOPE_OPTIONS: &[&str] = &["until", "focus_where"];

    const INFO: MinerInfo = MinerInfo {
        name: options::MINER_NAME,
        about: "Rules that one event at a node is followed by another within a window of time",
        views: MinerViews { sql: include_str!("views.sql"), shared_columns: &[] },
        selector: None,
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        proposals::propose_runs(profile)
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.validate()
    }

    fn mine(&self, store: &Store, graph: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        run::record_run(RunInput { store, graph, options }, None, limits)
    }

    fn update(
        &self,
        store: &Store,
        graph: &GraphInfo,
        previous: &Run,
        options: &Options,
        limits: &Limits,
    ) -> Result<Run> {
        run::record_run(RunInput { store, graph, options }, Some(previous), limits)
    }

    fn prepare_measurement(
        &self,
        store: &Store,
        run: &Run,
        _graph: &Arc<Graph>,
        ids: &ResultIds,
        context: &RunContext,
    ) -> Result<MeasurementPlan> {
        match has_sequences(run)? {
            true => sequences::measurement::prepare_measurement(store, run, ids, context),
            false => measurement::prepare_measurement(store, run, ids, context),
        }
    }

    fn prepare_recount(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        Ok(vec![match has_sequences(run)? {
            true => sequences::recount::prepare_recount(store, run)?,
            false => recount::prepare_recount(store, run, graph, context)?,
        }])
    }

    fn as_predictor(&self) -> Option<&dyn Predictor> {
        Some(self)
    }
}

fn has_sequences(run: &Run) -> Result<bool> {
    Ok(RunSettings::from_run(run)?.has_sequences)
}

impl Reporter for TemporalRules {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        match kind {
            ResultKind::Rule => ListView {
                name: "lode_temporal_rules",
                columns: &["antecedent", "consequent", "support", "confidence", "lift", "focus_nodes", "maximal"],
                order: "score DESC, confidence DESC",
                default_filter: None,
                ..ListView::for_kind(kind)
            },
            _ => ListView::for_kind(kind),
        }
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        match result.kind {
            _ if has_sequences(&result.run)? => sequences::explain::explain_result(store, result),
            ResultKind::Rule => explain::explain_rule(store, result),
            _ => explain::explain_event(store, result),
        }
    }

    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        if has_sequences(run)? {
            return sequences::explain::create_describer(store, run);
        }
        explain::create_describer(store, run)
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        match result.kind {
            _ if has_sequences(&result.run)? => sequences::explain::list_matches(store, result, options, sink),
            ResultKind::Rule => explain::list_rule_matches(store, result, options, sink),
            _ => explain::list_event_matches(store, result, options, sink),
        }
    }

    /// A trigger whose window has not ended is not suspect.
    fn prepare_expectation(&self, store: &Store, rule: &StoredResult) -> Result<Expectation> {
        if has_sequences(&rule.run)? {
            return sequences::explain::prepare_expectation(store, rule);
        }
        explain::prepare_expectation(store, rule)
    }

    fn create_term_reader<'a>(&self, _store: &'a Store, run: &'a Run, graph: &'a Graph) -> Result<TermReader<'a>> {
        if has_sequences(run)? {
            sequences::terms::create_term_reader(run, graph)
        } else {
            Ok(terms::create_term_reader())
        }
    }

    fn summarise_matches(&self, store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
        explain::summarise_matches(store, result, exceptions)
    }

    fn is_node_column(&self, name: &str) -> bool {
        matches!(name, "node" | "partner")
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>> {
        if has_sequences(&result.run)? {
            return Ok(vec![sequences::explain::draw_result(store, result)?]);
        }
        figure::draw_result(store, result, detail)
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        if has_sequences(&result.run)? {
            return sequences::explain::build_matched_subgraph(store, result);
        }
        subgraph::build_matched_subgraph(store, result)
    }
}

impl Predictor for TemporalRules {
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
        reject_options("tree and closing rules", &[("top", options.top.is_some())])?;
        if has_sequences(scope.run)? {
            return sequences::predictions::list_predictions(store, scope, options, limits, sink);
        }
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
        reject_options("tree and closing rules", &[("precision_at", !options.precision_at.is_empty())])?;
        if has_sequences(scope.run)? {
            return sequences::scoring::score_predictions(store, scope, options, limits, sink);
        }
        predictions::evaluate_rules(store, scope, options, limits, sink)
    }
}
