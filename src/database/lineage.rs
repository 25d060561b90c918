//! The versions of one graph with their runs: which runs `refresh` repeats, and which `keep` drops.
//!
//! A *series* is the runs that one command made over time: the same selection, miner and options, apart from thresholds.

use std::cmp::Reverse;

use itertools::Itertools;
use serde_json::{Value, json};

use super::handle::Database;
use crate::Result;
use crate::search::{Limits, Ratio, StopReason};
use crate::store::{DerivationStep, GraphInfo, MiningRequest, RuleRequest, Run, RunRequest, RunStatus};
use crate::text::{format_count, format_list};

/// The options of any miner that do not identify a series. [`crate::miners::Miner::THRESHOLD_OPTIONS`] adds to them.
const SHARED_THRESHOLD_OPTIONS: [&str; 5] = ["min_support", "min_confidence", "no_rules", "alpha", "no_significance"];

/// A version, or a graph that is derived from one.
struct LineageGraph {
    graph: GraphInfo,
    version_id: i64,
    steps: Vec<DerivationStep>,
}

/// A run that can be repeated.
#[derive(Clone)]
pub(super) struct SeriesRun {
    pub run: Run,
    pub request: RunRequest,
    pub steps: Vec<DerivationStep>,
    pub version_id: i64,
    is_superseded: bool,
    threshold_options: &'static [&'static str],
}

impl SeriesRun {
    /// Equal for the runs of one series. With `is_source`, it is the key of the run from which this one derives rules.
    pub(super) fn get_series_key(&self, is_source: bool) -> Value {
        match &self.request {
            RunRequest::Explore { focus, .. } => json!([self.steps, focus]),
            RunRequest::Mine(MiningRequest { options, rules, .. }) => {
                let is_threshold =
                    |name: &str| SHARED_THRESHOLD_OPTIONS.contains(&name) || self.threshold_options.contains(&name);
                let options = options.iter().filter(|(name, _)| !is_threshold(name));
                let options: Value = options.map(|(name, value)| (name, value.clone())).collect();
                let rules = rules.as_ref().filter(|_| !is_source).map(|rules| [&rules.antecedent]);
                json!([self.steps, self.run.miner, options, rules])
            }
        }
    }
}

pub(super) struct Lineage {
    current_id: i64,
    members: Vec<LineageGraph>,
    /// The runs of all members, oldest first.
    runs: Vec<Run>,
    /// Each series with its runs, oldest first.
    pub series: Vec<Vec<SeriesRun>>,
}

impl Lineage {
    pub(super) fn load(database: &Database, current: &GraphInfo) -> Result<Self> {
        let store = database.store();
        let get_lineage_id = |graph| store.find_source(graph).map(|source| source.map(|source| source.lineage_id));
        let (graphs, own_lineage_id) = (store.list_graphs()?, get_lineage_id(current)?);
        let (mut members, mut unrelated_ids) = (Vec::new(), Vec::new());
        for graph in &graphs {
            if graph.id == current.id || graph.version_of.as_ref() == Some(&current.name) {
                match get_lineage_id(graph)?.zip(own_lineage_id) {
                    Some((id, own_id)) if id != own_id => unrelated_ids.push(graph.id),
                    _ => members.push(LineageGraph { graph: graph.clone(), version_id: graph.id, steps: Vec::new() }),
                }
            } else if let Some(record) = store.find_derivation(graph)?.filter(|record| record.root_name == current.name)
            {
                members.push(LineageGraph { graph: graph.clone(), version_id: record.root_id, steps: record.steps });
            }
        }
        members.retain(|member| !unrelated_ids.contains(&member.version_id));

        let (mut runs, mut series, mut series_keys) = (Vec::new(), Vec::<Vec<SeriesRun>>::new(), Vec::new());
        for run in store.list_runs()? {
            let Some(member) = members.iter().find(|member| member.graph.id == run.graph.id) else { continue };
            runs.push(run.clone());
            let Some(request) = database.load_request(&run)? else { continue };
            let (steps, version_id, is_superseded) =
                (member.steps.clone(), member.version_id, store.is_superseded(&run)?);
            let threshold_options =
                database.get_miner(&run).map(|miner| miner.list_threshold_options()).unwrap_or_default();
            let entry = SeriesRun { run, request, steps, version_id, is_superseded, threshold_options };
            let key = entry.get_series_key(false);
            if let Some(index) = series_keys.iter().position(|other| *other == key) {
                series[index].push(entry);
            } else {
                series.push(vec![entry]);
                series_keys.push(key);
            }
        }
        Ok(Self { current_id: current.id, members, runs, series })
    }

    /// Returns the run of `series` to repeat. With `is_new_version`, the target is a successor of the current version.
    pub(super) fn select_run<'a>(&self, series: &'a [SeriesRun], is_new_version: bool) -> Option<&'a SeriesRun> {
        match series.iter().rfind(|entry| entry.version_id == self.current_id) {
            Some(entry) => is_new_version.then_some(entry),
            None => series.last().filter(|entry| !entry.is_superseded),
        }
    }

    /// Drops all but the `version_count` newest versions, with their runs, oldest first. A run stays if it is the last of
    /// its series, and so does its graph. Returns remarks.
    pub(super) fn drop_old_versions(&self, database: &Database, version_count: usize) -> Result<Vec<String>> {
        let store = database.store();
        let version_ids = self.members.iter().map(|member| member.version_id).unique();
        let version_ids = version_ids.sorted_by_key(|&id| (id != self.current_id, Reverse(id))).collect_vec();
        let (kept_ids, old_ids) = version_ids.split_at(version_count.min(version_ids.len()));
        let has_successor = |run: &Run| {
            let series = self.series.iter().find(|series| series.iter().any(|entry| entry.run.id == run.id));
            series.is_none_or(|series| {
                // A run that a limit stopped does not replace a complete one.
                let is_replacement = |entry: &SeriesRun| match (run.status, entry.run.status) {
                    (RunStatus::Complete, RunStatus::Stopped) => false,
                    (RunStatus::Complete, _) if entry.run.id > run.id && entry.run.graph.id != run.graph.id => true,
                    _ => kept_ids.contains(&entry.version_id),
                };
                series.last().is_some_and(|entry| entry.is_superseded) || series.iter().any(is_replacement)
            })
        };
        let (mut notes, mut dropped_names, mut dropped_run_count) = (Vec::new(), Vec::new(), 0);
        for version_id in old_ids.iter().rev() {
            for LineageGraph { graph, .. } in
                self.members.iter().rev().filter(|member| member.version_id == *version_id)
            {
                let mut kept_runs = Vec::<&Run>::new();
                for run in self.runs.iter().rev().filter(|run| run.graph.id == graph.id) {
                    if has_successor(run) && kept_runs.iter().all(|kept| kept.parent != Some(run.id)) {
                        store.drop_run(run)?;
                        dropped_run_count += 1;
                    } else {
                        kept_runs.push(run);
                    }
                }
                if let Some(run) = kept_runs.first() {
                    notes.push(format!(
                        "Kept '{}', because run {} has not been repeated in full on a later version.",
                        graph.name, run.id
                    ));
                } else if store.has_evaluations(graph)? {
                    notes.push(format!(
                        "Kept '{}', because the predictions or scores of another run refer to it.",
                        graph.name
                    ));
                } else {
                    store.drop_graph(graph)?;
                    dropped_names.push(format!("'{}'", graph.name));
                }
            }
        }
        dropped_names.extend((dropped_run_count > 0).then(|| format_count(dropped_run_count, "run", "runs")));
        notes.splice(..0, (!dropped_names.is_empty()).then(|| format!("Dropped {}.", format_list(&dropped_names))));
        Ok(notes)
    }
}

impl Database {
    /// Returns the command behind `run`, or `None` if it failed or was interrupted. For a run of 0.1.0 only its resolved
    /// options are known.
    pub(super) fn load_request(&self, run: &Run) -> Result<Option<RunRequest>> {
        if matches!(run.status, RunStatus::Running | RunStatus::Failed)
            || run.stop_reason == Some(StopReason::Interrupted)
        {
            return Ok(None);
        }
        let (None, Ok(miner)) = (&run.version, self.get_miner(run)) else { return self.store().find_request(run) };
        let source = self.store().get_run(run.parent.or(Some(run.id)))?;
        let mut request = MiningRequest::new(miner.normalise_options(&source.options)?, &Limits::default());
        if run.parent.is_some() {
            let min_confidence = serde_json::from_value::<Option<Ratio>>(run.options["min_confidence"].clone())?;
            let antecedent = run.options["lhs"].as_str().map(str::to_owned);
            request.rules = Some(RuleRequest { antecedent, min_confidence: min_confidence.unwrap_or(Ratio::HALF) });
        }
        Ok(Some(RunRequest::Mine(request)))
    }
}
