//! Builds the indexes of the newest runs ahead of the first request.

use std::sync::{Arc, Mutex};

use super::error::HttpResult;
use super::job_table::ServerState;
use super::request::{RequestContext, RequestTarget};
use super::{graphs, runs};
use crate::search::TaskContext;
use crate::store::{ResultKind, Run, RunStatus};

/// The newest runs are indexed at startup, up to these numbers of runs and of results.
const MAX_PRELOADED_RUNS: usize = 20;
const MAX_PRELOADED_RESULTS: u64 = 20_000_000;

type PreloadStep = fn(&RequestContext, &Run) -> HttpResult<()>;

/// What most pages need comes first.
const PRELOAD_STEPS: [PreloadStep; 6] = [
    |request, run| request.get_graph_index(&run.graph).map(drop),
    |request, run| request.get_run_index(run).map(drop),
    |request, run| request.get_coverage(&request.get_run_index(run)?).map(drop),
    |request, run| graphs::get_overview(request, &run.graph).map(drop),
    |request, run| {
        let mut kinds = ResultKind::ALL.into_iter().filter(|&kind| run.count_results(kind) > 0);
        kinds.try_for_each(|kind| request.get_column_index(run, kind).map(drop))
    },
    |request, run| runs::get_run_figure(request, run).map(drop),
];

/// Builds the indexes of the newest runs, on all cores. The page that needs an index reports an error in it.
pub(super) fn preload_indexes(server: &Arc<ServerState>) -> HttpResult<()> {
    let open_context = || RequestContext::open(server.clone(), RequestTarget::default(), TaskContext::default(), None);
    let mut result_count = 0;
    let runs = open_context()?.list_runs()?.into_iter().filter(|run| run.status != RunStatus::Running);
    let runs: Vec<_> = (runs.take(MAX_PRELOADED_RUNS))
        .take_while(|run| {
            result_count += run.ids.clone().count() as u64;
            result_count <= MAX_PRELOADED_RESULTS
        })
        .collect();
    let tasks = Mutex::new(itertools::iproduct!(PRELOAD_STEPS, &runs));
    let take_task = || tasks.lock().expect("no holder of this lock panics").next();
    std::thread::scope(|scope| {
        for _ in 0..rayon::current_num_threads() {
            scope.spawn(|| {
                while let Some((step, run)) = take_task() {
                    let _ = open_context().and_then(|request| step(&request, run));
                }
            });
        }
    });
    Ok(())
}
