//! `explore` and `exceptions`: running the miners that suit a graph, and storing the suspect rows of runs.

use std::collections::BTreeSet;

use itertools::Itertools;
use rust_decimal::{Decimal, RoundingStrategy};
use serde_json::Value;

use super::handle::Database;
use crate::miners::{AnyMiner, GraphProfile, RunProposal};
use crate::report::{Exploration, ExploredRun, Suggestion};
use crate::search::{Ratio, StopReason, run_task_with_limits};
use crate::statistics::SignificanceOptions;
use crate::store::{GraphInfo, Run, RunRequest};
use crate::{Error, Result};

/// The number of findings on the page, which its runs share.
const MAX_FINDINGS: usize = 12;
const MAX_FINDINGS_PER_RUN: usize = 7;
const MAX_VARIANTS: usize = 2;

pub(super) struct ExplorationOutcome {
    pub exploration: Exploration,
    pub runs: Vec<Run>,
    pub is_interrupted: bool,
}

/// A line in the summary of one of the runs.
struct Finding {
    run_index: usize,
    rank: usize,
    id: i64,
    confidence: f64,
    /// The fields that the rule relates or, if it has only one field, its values.
    terms: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct ExploreOptions {
    /// Find rules about this table or node label only [default: those with the most columns and relations]
    #[arg(long, value_name = "TYPE")]
    pub focus: Option<String>,
    /// The accepted probability that chance alone gives any finding. The runs share it equally [default: 0.05]
    #[arg(long, value_name = "P")]
    pub alpha: Option<Ratio>,
}

impl ExploreOptions {
    pub fn validate(&self) -> Result<()> {
        SignificanceOptions { alpha: self.alpha, no_significance: false }.validate()
    }
}

impl Database {
    /// Runs the miners that suit `graph`, and stores the suspect rows of the runs. A run that an earlier exploration
    /// completed with the same options is reused. The limits apply to each run.
    pub fn explore(&self, graph: &GraphInfo, options: &ExploreOptions) -> Result<Exploration> {
        Ok(self.run_exploration(graph, options)?.exploration)
    }

    pub(super) fn run_exploration(&self, graph: &GraphInfo, options: &ExploreOptions) -> Result<ExplorationOutcome> {
        options.validate()?;
        let (store, contents) = (self.store(), self.store().load_graph(graph)?);
        let profile = GraphProfile::new(&contents, store.find_table_origin(graph)?.is_some(), options.focus.as_deref());
        let mut proposals = Vec::new();
        for miner in self.registry().iter() {
            proposals.extend(miner.list_proposals(&profile).into_iter().map(|proposal| (miner, proposal)));
        }
        let (deferred, planned): (Vec<_>, Vec<_>) = proposals.into_iter().partition(|(_, it)| it.is_deferred);
        let alpha =
            SignificanceOptions { alpha: options.alpha, no_significance: false }.get_alpha().unwrap_or_default();
        let run_alpha = divide_alpha(alpha, planned.len().max(1))?;

        let (mut runs, mut notes, mut is_interrupted) = (Vec::new(), Vec::new(), false);
        let mut proposal_texts = Vec::new();
        for (miner, proposal) in &planned {
            match self.run_proposal(*miner, graph, proposal, run_alpha) {
                Ok((run, proposal_text)) => {
                    proposal_texts.push(proposal_text);
                    is_interrupted = run.stop_reason == Some(StopReason::Interrupted);
                    runs.push(ExploredRun { run, suggestion: create_suggestion(*miner, proposal) });
                }
                Err(Error::Stopped(StopReason::Interrupted)) if !runs.is_empty() => is_interrupted = true,
                Err(error @ (Error::InvalidData(_) | Error::InvalidArgument(_))) if options.focus.is_none() => {
                    notes.push(format!("{} was skipped: {error}.", proposal.subject));
                }
                Err(error) => return Err(error),
            }
            if is_interrupted {
                // The signal that stopped the search must not also cancel the page of what it found.
                store.task().cancellation.reset();
                notes.push("Interrupted: the later subjects and the suspect rows were not searched.".to_owned());
                break;
            }
        }
        let finding_ids = self.select_findings(&runs)?;
        for (explored, proposal_text) in runs.iter_mut().zip(&proposal_texts) {
            explored.run = store.mark_explored(&explored.run, proposal_text, &finding_ids, MAX_VARIANTS)?;
        }
        if planned.is_empty() {
            notes.push("There are too few rows, or too little is known about each, to search for rules.".to_owned());
        }
        let stored_runs = runs.iter().map(|explored| explored.run.clone()).collect_vec();
        if !is_interrupted {
            self.find_exceptions(&stored_runs, None)?;
            store.write_transaction(|_| {
                runs.iter().try_for_each(|ExploredRun { run, suggestion }| {
                    let (focus, subject) = (options.focus.clone(), suggestion.subject.clone());
                    store.save_request(run, Some(&RunRequest::Explore { focus, alpha: options.alpha, subject }))
                })
            })?;
        }
        let suggestions = deferred.iter().map(|(miner, proposal)| create_suggestion(*miner, proposal)).collect_vec();
        let mut exploration = self.reports().summarise_exploration(graph, alpha, &runs, &suggestions)?;
        exploration.is_complete &= !is_interrupted;
        exploration.notes.extend(notes);
        Ok(ExplorationOutcome { exploration, runs: stored_runs, is_interrupted })
    }

    /// Returns the page of the exploration that made `run`, from its stored runs and suspect rows.
    pub fn load_exploration(&self, run: &Run) -> Result<Exploration> {
        let (store, mut runs) = (self.store(), Vec::new());
        let (contents, is_relational) = (store.load_graph(&run.graph)?, store.find_table_origin(&run.graph)?.is_some());
        let profile = GraphProfile::new(&contents, is_relational, None);
        for run in store.list_explored_with(run)? {
            let message = || format!("run {} is not part of an exploration", run.id);
            let mut options = store.find_proposal(&run)?.ok_or_else(|| Error::invalid_argument(message()))?;
            options.as_object_mut().map(|options| options.shift_remove("alpha"));
            // The subject is not stored, so it is that of the same proposal.
            let (miner, focus) = (self.get_miner(&run)?, options["focus"].as_str());
            let focused_profile = GraphProfile { focus, ..profile.clone() };
            let proposals = [&profile, &focused_profile].map(|profile| miner.list_proposals(profile)).concat();
            let subject = proposals
                .into_iter()
                .find(|it| it.options == options)
                .map_or_else(|| run.miner.clone(), |it| it.subject);
            let suggestion = create_suggestion(miner, &RunProposal { subject, options, is_deferred: false });
            runs.push(ExploredRun { run, suggestion });
        }
        let mut suggestions = Vec::new();
        for miner in self.registry().iter() {
            let deferred = miner.list_proposals(&profile).into_iter().filter(|proposal| proposal.is_deferred);
            suggestions.extend(deferred.map(|proposal| create_suggestion(miner, &proposal)));
        }
        // The share of each run was rounded down.
        let total_alpha =
            Decimal::try_from(run.alpha.unwrap_or_default()).map_err(Error::invalid_data)? * Decimal::from(runs.len());
        let alpha = total_alpha.round_sf_with_strategy(2, RoundingStrategy::AwayFromZero).unwrap_or(total_alpha);
        let alpha = alpha.to_string().parse().map_err(Error::invalid_data)?;
        self.reports().summarise_exploration(&run.graph, alpha, &runs, &suggestions)
    }

    /// Returns the run, and the JSON of its options, by which a later exploration finds it.
    fn run_proposal(
        &self,
        miner: &dyn AnyMiner,
        graph: &GraphInfo,
        proposal: &RunProposal,
        alpha: Ratio,
    ) -> Result<(Run, String)> {
        let mut options = proposal.options.clone();
        options["alpha"] = serde_json::to_value(alpha)?;
        let (store, proposal_text) = (self.store(), options.to_string());
        let run = match store.find_explored_run(graph, miner.info().name, &proposal_text)? {
            Some(run) => run,
            None => {
                let run = miner.mine_graph(store, graph, &*miner.parse_json(options)?, self.limits())?;
                // `refresh` repeats the exploration as a whole, once that has finished.
                store.save_request(&run, None).map(|()| run)?
            }
        };
        Ok((run, proposal_text))
    }

    /// Returns the ids of the summary lines that the page shows. The runs take turns. Where two runs relate the same
    /// fields, as seen from different tables, the shorter rule stays, or else the more confident one.
    fn select_findings(&self, runs: &[ExploredRun]) -> Result<Vec<i64>> {
        let mut candidates = Vec::new();
        for (run_index, ExploredRun { run, .. }) in runs.iter().enumerate() {
            for (rank, &id) in run.highlights.iter().take(MAX_FINDINGS_PER_RUN).enumerate() {
                let (confidence, terms) = self.load_terms(run, id)?;
                candidates.push(Finding { run_index, rank, id, confidence, terms });
            }
        }
        candidates.sort_by(|a, b| a.terms.len().cmp(&b.terms.len()).then(b.confidence.total_cmp(&a.confidence)));
        let mut findings = Vec::<Finding>::new();
        for candidate in candidates {
            let is_restated = |other: &Finding| {
                other.run_index != candidate.run_index
                    && other.terms.len() > 1
                    && other.terms.is_subset(&candidate.terms)
            };
            if !findings.iter().any(is_restated) {
                findings.push(candidate);
            }
        }
        findings.sort_by_key(|finding| (finding.rank, finding.run_index));
        Ok(findings.iter().take(MAX_FINDINGS).map(|finding| finding.id).collect())
    }

    /// Returns the confidence and the [`Finding::terms`] of the result `id`. A pattern has no terms.
    fn load_terms(&self, run: &Run, id: i64) -> Result<(f64, BTreeSet<String>)> {
        let sql = "SELECT field, value, (SELECT confidence FROM lode_rule WHERE id = ?2) FROM lode_rule_conditions
                   WHERE run_id = ?1 AND rule_id = ?2 AND field IS NOT NULL AND value IS NOT NULL";
        let rows: Vec<(String, String, f64)> = self
            .store()
            .connection()
            .prepare_cached(sql)?
            .query_map([run.id, id], |row| row.try_into())?
            .try_collect()?;
        let has_one_field = rows.iter().map(|row| &row.0).all_equal();
        let terms =
            rows.iter().map(|(field, value, _)| if has_one_field { format!("{field}={value}") } else { field.clone() });
        Ok((rows.first().map_or(0.0, |row| row.2), terms.collect()))
    }

    /// Finds the suspect rows of `runs`, and stores them in `lode_exceptions` in place of the earlier ones. A node is
    /// stored once, with the rule that makes it least likely. Returns remarks, as sentences.
    pub fn find_exceptions(&self, runs: &[Run], min_confidence: Option<Ratio>) -> Result<Vec<String>> {
        let (mut rows, mut remarks) = (Vec::new(), Vec::new());
        for run in runs {
            self.store().task().start_stage("finding suspect rows", None);
            let find_rows = || self.reports().find_suspect_rows(run, min_confidence);
            let suspects = run_task_with_limits(self.limits(), self.store().task(), find_rows)?;
            rows.extend(suspects.rows.into_iter().map(|row| (run.graph.id, row)));
            remarks.extend(suspects.remarks);
        }
        rows.sort_by(|a, b| b.1.surprise.total_cmp(&a.1.surprise));
        let rows = rows.into_iter().unique_by(|(graph_id, row)| (*graph_id, row.node)).map(|(_, row)| row);
        self.store().save_suspect_rows(runs, &rows.collect_vec())?;
        Ok(remarks)
    }
}

/// Rounds down, so that the shares sum to at most `alpha`.
fn divide_alpha(alpha: f64, run_count: usize) -> Result<Ratio> {
    let share = Decimal::try_from(alpha).map_err(Error::invalid_argument)? / Decimal::from(run_count);
    let share = share.round_sf_with_strategy(3, RoundingStrategy::ToZero).unwrap_or(share);
    share.normalize().to_string().parse().map_err(Error::invalid_argument)
}

fn create_suggestion(miner: &dyn AnyMiner, proposal: &RunProposal) -> Suggestion {
    let info = miner.info();
    let mut flags = Vec::from_iter(info.selector.map(|selector| format!("--{}", selector.flag)));
    for (name, value) in proposal.options.as_object().into_iter().flatten() {
        flags.push(format!("--{}", name.replace('_', "-")));
        flags.extend(match value {
            Value::Bool(_) => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        });
    }
    let command = format!("mine {}", info.selector.map_or(info.name, |selector| selector.command));
    Suggestion { subject: proposal.subject.clone(), command, flags }
}
