//! `refresh`: imports a changed source again, and repeats the latest runs of its graph.
//!
//! The new version is built under a staging name, and one last transaction gives it the name of the graph. So a failure
//! at any point leaves that name with the earlier version, and the next refresh deletes the staged one and starts again.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::exploration::ExploreOptions;
use super::handle::Database;
use super::importing::StoredSource;
use super::lineage::{Lineage, SeriesRun};
use super::refresh_report::RefreshReport;
use crate::search::{Limits, StopReason};
use crate::store::{
    DerivationStep, GraphInfo, MiningRequest, Run, RunRequest, RunStatus, link_to_previous, mark_superseded,
};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct RefreshOptions {
    /// The graph [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub graph: Option<String>,
    /// Then drop all but the N newest versions of the graph, with the runs that a later version repeats
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
}

/// The outcome of reading the source of a graph.
enum SourceUpdate {
    Staged(GraphInfo),
    /// The sentence that says why there is no new version.
    Current(String),
    /// The sentence that says that the source cannot be read again.
    Unavailable(String),
}

impl Database {
    /// Imports the source of a graph again if it has changed, and repeats the latest run of each command that the newest
    /// version lacks. A threshold that the command left out is chosen again. The limits apply to each run.
    pub fn refresh(&self, options: &RefreshOptions) -> Result<RefreshReport> {
        if options.keep == Some(0) {
            return Err(Error::invalid_argument("`keep` must be at least 1, which keeps only the current version"));
        }
        let current = self.get_refreshed_graph(options.graph.as_deref())?;
        self.discard_staged(&current)?;
        let mut report = self.build_version(&current, options).inspect_err(|_| {
            // If this fails too, as on a full disk, the next refresh does it.
            let _ = self.discard_staged(&current);
        })?;
        if let Some(version_count) = options.keep {
            report.notes.extend(Lineage::load(self, &report.graph)?.drop_old_versions(self, version_count)?);
        }
        let remaining_ids = self.store().list_runs()?.iter().map(|run| run.id).collect_vec();
        for run in &mut report.runs {
            *run = self.store().get_run(Some(run.id))?;
            run.previous = run.previous.filter(|id| remaining_ids.contains(id));
        }
        Ok(report)
    }

    /// A derived graph is refreshed through the graph that it is derived from.
    fn get_refreshed_graph(&self, name: Option<&str>) -> Result<GraphInfo> {
        let (store, graph) = (self.store(), self.store().get_graph(name)?);
        match (store.find_derivation(&graph)?, &graph.version_of) {
            (Some(derivation), _) => store.get_graph(Some(&derivation.root_name)),
            (None, Some(current_name)) => Err(Error::invalid_argument(format!(
                "graph '{}' is a version of '{current_name}', and never changes; pass the name without its suffix",
                graph.name
            ))),
            (None, None) => Ok(graph),
        }
    }

    fn discard_staged(&self, current: &GraphInfo) -> Result<()> {
        let store = self.store();
        let is_staged = |graph: &GraphInfo| graph.is_staged() && graph.name == current.get_staging_name();
        let Some(staged) = store.list_graphs()?.into_iter().find(is_staged) else { return Ok(()) };
        store.list_with_derived(&staged)?.iter().try_for_each(|graph| store.drop_graph_with_runs(graph))
    }

    fn build_version(&self, current: &GraphInfo, options: &RefreshOptions) -> Result<RefreshReport> {
        let (store, lineage) = (self.store(), Lineage::load(self, current)?);
        let update = self.stage_changed_source(current)?;
        let staged = if let SourceUpdate::Staged(graph) = &update { Some(graph) } else { None };
        let selected =
            lineage.series.iter().filter_map(|series| Some((lineage.select_run(series, staged.is_some())?, series)));
        // A run that derives rules needs the new run of its source.
        let has_source = |entry: &SeriesRun| entry.get_series_key(true) != entry.get_series_key(false);
        let selected = selected.sorted_by_key(|(entry, _)| (has_source(entry), entry.run.id)).collect_vec();

        let mut report = RefreshReport::new(current.clone(), staged.is_some());
        match &update {
            SourceUpdate::Unavailable(reason) if selected.is_empty() && options.keep.is_none() => {
                return Err(Error::invalid_data(format!(
                    "{reason} Import the new data with `graph` and `replace`; a refresh then repeats the runs"
                )));
            }
            SourceUpdate::Current(reason) | SourceUpdate::Unavailable(reason) => report.headline = reason.clone(),
            SourceUpdate::Staged(_) => {}
        }
        let (target, mut superseded) = (staged.unwrap_or(current), Vec::new());
        for (entry, series) in selected {
            match self.repeat_command(entry, series, target) {
                Ok(runs) => {
                    report.runs.extend(runs);
                    superseded.extend(series);
                }
                Err(error @ (Error::InvalidArgument(_) | Error::InvalidData(_) | Error::UnknownMiner { .. })) => {
                    report
                        .notes
                        .push(format!("Run {} could not be repeated: {error}. Drop it to stop trying.", entry.run.id));
                    report.is_complete = false;
                }
                Err(error) => return Err(error),
            }
            store.task().check_cancelled()?;
        }
        report.is_complete &= report.runs.iter().all(|run| run.status == RunStatus::Complete);
        if staged.is_some() || !superseded.is_empty() {
            store.write_transaction(|connection| {
                superseded.iter().try_for_each(|entry| mark_superseded(connection, &entry.run))?;
                report.runs.iter().try_for_each(|run| link_to_previous(connection, run))?;
                staged.map_or(Ok(()), |staged| store.publish_version(connection, staged, &current.name))
            })?;
        }
        if staged.is_some() {
            let previous = store.list_graphs()?.into_iter().find(|graph| graph.id == current.id);
            report.describe_import(store.get_graph(Some(&current.name))?, previous.as_ref().unwrap_or(current));
        }
        Ok(report)
    }

    fn stage_changed_source(&self, current: &GraphInfo) -> Result<SourceUpdate> {
        let (store, name) = (self.store(), &current.name);
        let Some(stored) = self.load_live_source(current)? else {
            return Ok(match store.find_source(current)? {
                _ if current.is_appended() => SourceUpdate::Current(format!(
                    "Graph '{name}' has appended edges, so its first source is not read again."
                )),
                Some(_) => SourceUpdate::Unavailable(format!(
                    "Graph '{name}' was read from standard input, a pipe or memory, which cannot be read again."
                )),
                None => SourceUpdate::Unavailable(format!(
                    "Graph '{name}' records no source: it was generated, is remote, or was imported by version 0.1.0."
                )),
            });
        };
        if let Some(path) = stored.source.find_missing_path() {
            return Err(Error::file(
                &path,
                format!(
                    "the source of graph '{name}' is gone; import it from its new location with `graph` and `replace`"
                ),
            ));
        }
        let fingerprint = stored.source.compute_fingerprint(store.path(), store.task());
        let (is_unchanged, is_recorded) =
            (fingerprint.has_equal_contents(stored.fingerprint), fingerprint == stored.fingerprint);
        let stored = StoredSource { fingerprint, ..stored };
        let mut reason = format!("The source of graph '{name}' has not changed.");
        if !is_unchanged {
            let read = stored.source.read_graph(store.path(), store.task())?;
            let graph = read.imported.graph;
            // An export that failed must not displace the last good version, which `keep` would then drop.
            if graph.node_count() == 0 && current.node_count > 0 || graph.edges().is_empty() && current.edge_count > 0 {
                return Err(Error::invalid_data(format!(
                    "the source of graph '{name}' is empty now; if that is right, import it with `graph` and `replace`"
                )));
            }
            let has_equal_size =
                (current.node_count, current.edge_count) == (graph.node_count() as u64, graph.edges().len() as u64);
            if !has_equal_size || *store.load_graph_with_properties(current)? != graph {
                read.imported.reports.iter().flat_map(|report| &report.warnings).for_each(|it| tracing::warn!("{it}"));
                return store
                    .stage_version(current, &read.description, graph, &stored.to_record()?)
                    .map(SourceUpdate::Staged);
            }
            reason = format!("The source of graph '{name}' still gives the same graph.");
        }
        if !is_recorded {
            store.save_source(current, &stored.to_record()?)?;
        }
        Ok(SourceUpdate::Current(reason))
    }

    /// Returns the new runs, each with the run that it repeats. An interruption is an error.
    fn repeat_command(&self, entry: &SeriesRun, series: &[SeriesRun], version: &GraphInfo) -> Result<Vec<Run>> {
        let (mut graph, mut implied_options) = (version.clone(), Vec::new());
        for step in &entry.steps {
            match step {
                DerivationStep::Selection(options) if implied_options.is_empty() => {
                    graph = self.select_graph(&graph, options)?
                }
                DerivationStep::MinerOption(name) if matches!(entry.request, RunRequest::Mine(_)) => {
                    implied_options.push(name)
                }
                _ => return Err(Error::invalid_data(format!("only a miner derives graph '{}'", entry.run.graph.name))),
            }
        }
        let mut runs = match &entry.request {
            RunRequest::Mine(request) => {
                let mut request = request.clone();
                request.options.extend(implied_options.into_iter().map(|name| (name.clone(), true.into())));
                vec![self.repeat_mining(entry, request, &graph, version)?]
            }
            RunRequest::Explore { focus, alpha, .. } => {
                let explored = self.run_exploration(&graph, &ExploreOptions { focus: focus.clone(), alpha: *alpha })?;
                if explored.is_interrupted {
                    return Err(Error::Stopped(StopReason::Interrupted));
                }
                explored.runs
            }
        };
        let get_subject = |request: &RunRequest| match request {
            RunRequest::Explore { subject, .. } => Some(subject.clone()),
            RunRequest::Mine(_) => None,
        };
        for run in &mut runs {
            if run.stop_reason == Some(StopReason::Interrupted) {
                return Err(Error::Stopped(StopReason::Interrupted));
            }
            let subject = self.store().find_request(run)?.as_ref().and_then(get_subject);
            let is_predecessor = |other: &&SeriesRun| {
                other.version_id == entry.version_id
                    && other.run.miner == run.miner
                    && get_subject(&other.request) == subject
            };
            run.previous = series.iter().rfind(is_predecessor).map(|other| other.run.id).filter(|&id| id != run.id);
        }
        Ok(runs)
    }

    fn repeat_mining(
        &self,
        entry: &SeriesRun,
        request: MiningRequest,
        graph: &GraphInfo,
        version: &GraphInfo,
    ) -> Result<Run> {
        let (miner, own_limits) = (self.get_miner(&entry.run)?, self.limits());
        let limits = Limits {
            max_results: own_limits.max_results.min(request.max_results),
            time_limit: own_limits.time_limit.or(request.time_limit),
            ..own_limits.clone()
        };
        let (store, options) = (self.store(), miner.parse_json(request.options.into())?);
        let run = match &request.rules {
            None => miner.update_run(store, graph, &entry.run, &*options, &limits)?,
            Some(rules) => {
                let lineage = Lineage::load(self, &store.get_graph(Some(version.get_root_name()))?)?;
                let is_source = |other: &&SeriesRun| {
                    other.version_id == version.id && other.get_series_key(false) == entry.get_series_key(true)
                };
                let source = match lineage.series.iter().flatten().rfind(is_source) {
                    Some(source) => source.run.clone(),
                    None => miner.mine_graph(store, graph, &*options, &limits)?,
                };
                let antecedent =
                    rules.antecedent.as_deref().map(str::parse).transpose().map_err(Error::invalid_data)?;
                self.derive_rules(&source, antecedent.as_ref(), rules.min_confidence, &limits)?
            }
        };
        // The limits of this refresh do not carry over to the next.
        store.save_request(&run, Some(&entry.request)).map(|()| run)
    }
}
