//! The arguments that name the input of an import, and reading it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::build_usage_error;
use super::terminal::Terminal;
use crate::{ImportSpec, PendingGraph, import};

#[derive(Clone, Debug, clap::Args)]
pub struct InputArgs {
    /// The graph's name [default: that of the file read, or else the only graph]
    #[arg(long, value_name = "NAME")]
    pub graph: Option<String>,
    /// Write the mapping from the tables to the graph to a new TOML file
    #[arg(long, value_name = "FILE", conflicts_with = "query", help_heading = "Tables")]
    write_mapping: Option<PathBuf>,
    #[command(flatten)]
    pub spec: ImportSpec,
}

impl InputArgs {
    pub fn has_table_flag(&self) -> bool {
        self.spec.find_table_option().is_some() || self.write_mapping.is_some()
    }

    /// Reads the graph without opening `db` for writing, so that a failed import creates no file.
    pub fn read_graph(&self, db: &Path, file: Option<&Path>, terminal: &Terminal) -> anyhow::Result<PendingGraph> {
        if self.graph.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err(build_usage_error("the graph name is empty; set one with --graph"));
        }
        suppress_handled_panics();
        let mut spec = ImportSpec { file: file.map(Path::to_owned), ..self.spec.clone() };
        spec.options.verbatim = terminal.is_verbatim();
        spec.options.memory_inputs = terminal.memory_inputs().clone();
        let mut pending = spec.read_graph(db, terminal.task())?;
        if let Some(path) = &self.write_mapping {
            let mapping = pending.imported.graph.provenance().mapping().ok_or_else(|| {
                build_usage_error(
                    "--write-mapping applies only to the import of a whole database or directory of tables",
                )
            })?;
            (std::fs::File::create_new(path).and_then(|mut file| file.write_all(mapping.as_bytes())))
                .with_context(|| format!("cannot create {}", path.display()))?;
        }
        pending.name = self.graph.clone().unwrap_or(pending.name);
        Ok(pending)
    }
}

/// Installs a panic hook that does not print the panics that a reader converts to errors.
pub fn suppress_handled_panics() {
    static INSTALLATION: std::sync::Once = std::sync::Once::new();
    INSTALLATION.call_once(|| {
        let previous_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !import::is_panic_handled() {
                previous_hook(panic);
            }
        }));
    });
}
