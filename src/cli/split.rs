//! `graphlode split`

use std::path::PathBuf;
use std::process::ExitCode;

use super::capture::record_graph;
use super::terminal::Terminal;
use crate::prediction::split_graph;
use crate::search::Ratio;
use crate::store::Access;
use crate::text::{escape_control, format_count};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode split facts.db --graph facts --held-out 10% --seed 7
  graphlode mine trees facts.db --graph facts-train --closing
  graphlode score facts.db")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// The graph to split into NAME-train and NAME-test. It is kept [default: the only one]
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
    /// The share of the edges that goes to NAME-test
    #[arg(long, value_name = "SHARE", default_value = "10%")]
    held_out: Ratio,
    /// The same seed gives the same split
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Write)?;
    let store = database.store();
    let graph = store.get_graph(args.graph.as_deref())?;
    let parts = terminal.run_cancellable(|| Ok(split_graph(store, &graph, args.held_out, args.seed)?))?;
    parts.iter().for_each(record_graph);
    let [training, held_out] = parts
        .map(|part| format!("'{}' ({})", escape_control(&part.name), format_count(part.edge_count, "edge", "edges")));
    terminal.print(format_args!("Split '{}' into {training} and {held_out}.\n", escape_control(&graph.name)))?;
    Ok(ExitCode::SUCCESS)
}
