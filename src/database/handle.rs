//! Opening a database, and adding graphs to it.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::graph::Graph;
use crate::miners::{AnyMiner, Registry};
use crate::report::Reports;
use crate::report::export::Export;
use crate::search::{Limits, TaskContext, run_task_with_limits};
use crate::store::{Access, GraphInfo, IfExists, Run, Store};

/// The settings with which a [`Database`] is opened.
///
/// ```
/// use graphlode::DatabaseOptions;
/// use graphlode::search::ProgressTracker;
///
/// let mut options = DatabaseOptions::default();
/// options.limits.threads = Some(1);
/// options.task.progress = ProgressTracker::with_callback(|progress| eprintln!("{}", progress.stage));
/// let cancellation = options.task.cancellation.clone(); // `cancellation.cancel()` works from any thread.
/// let database = options.open_in_memory()?;
/// # Ok::<(), graphlode::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct DatabaseOptions {
    pub registry: Registry,
    pub task: TaskContext,
    /// The limits of each run, count and prediction.
    pub limits: Limits,
}

impl DatabaseOptions {
    pub fn open(&self, path: impl AsRef<Path>, access: Access) -> Result<Database> {
        let open_store = || Store::open(path, access, &self.registry.build_views(), &self.task);
        let store = self.task.limit_lock_waits(self.limits.time_limit, open_store)?;
        Ok(Database { store, options: self.clone() })
    }

    pub fn open_in_memory(&self) -> Result<Database> {
        let store = Store::open_in_memory(&self.registry.build_views(), &self.task)?;
        Ok(Database { store, options: self.clone() })
    }
}

/// An open SQLite database, with the miners that can run on it.
#[derive(Debug)]
pub struct Database {
    store: Store,
    options: DatabaseOptions,
}

impl Database {
    /// Opens any SQLite file for writing, or creates it.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        DatabaseOptions::default().open(path, Access::Create)
    }

    /// Opens a file that holds graphs, for reading.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        DatabaseOptions::default().open(path, Access::Read)
    }

    pub fn open_in_memory() -> Result<Self> {
        DatabaseOptions::default().open_in_memory()
    }

    /// Looks up and drops graphs and runs, and gives the connection for SQL queries.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn into_store(self) -> Store {
        self.store
    }

    /// Explains, lists, draws and summarises results.
    pub fn reports(&self) -> Reports<'_> {
        Reports::new(&self.store, &self.options.registry)
    }

    pub fn options(&self) -> &DatabaseOptions {
        &self.options
    }

    pub fn registry(&self) -> &Registry {
        &self.options.registry
    }

    pub fn limits(&self) -> &Limits {
        &self.options.limits
    }

    pub fn set_limits(&mut self, limits: Limits) {
        self.options.limits = limits;
    }

    /// Writes `export` to `output` within the time and memory limits, and returns the number of CSV cells that were
    /// escaped. A limit or a cancellation gives [`crate::Error::Stopped`].
    pub fn export(&self, export: &Export, output: &mut dyn Write) -> Result<u64> {
        run_task_with_limits(self.limits(), self.store.task(), || export.write(self.reports(), output))
    }

    /// See [`Store::interrupt_queries_on_cancel`].
    pub fn interrupt_queries_on_cancel(&mut self) -> Result<()> {
        self.store.interrupt_queries_on_cancel()
    }

    /// Returns the miner that recorded `run`.
    pub fn get_miner(&self, run: &Run) -> Result<&dyn AnyMiner> {
        self.registry().get_miner(&run.miner)
    }

    /// Stores a graph from a [`crate::graph::GraphBuilder`]. Fails if a different graph is named `name`.
    pub fn save_graph(&self, name: &str, graph: Graph) -> Result<GraphInfo> {
        Ok(self.store.save_graph(name, "library", graph, IfExists::Fail)?.0)
    }
}
