//! `graphlode drop`

use std::path::PathBuf;
use std::process::ExitCode;

use super::terminal::{Terminal, print_stderr};
use crate::store::Access;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true), after_help = "Examples:
  graphlode drop web.db --run 3
  graphlode drop web.db --graph edges --with-runs
  graphlode drop web.db --all")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// Delete this run and its results
    #[arg(long, value_name = "ID", group = "target")]
    run: Option<i64>,
    /// Delete this graph
    #[arg(long, value_name = "NAME", group = "target")]
    graph: Option<String>,
    /// Delete every lode_ table and view, and keep your own
    #[arg(long, group = "target")]
    all: bool,
    /// Delete the graph's runs with it
    #[arg(long, conflicts_with_all = ["run", "all"])]
    with_runs: bool,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Write)?;
    if args.all {
        database.into_store().drop_all()?;
        print_stderr("Dropped every lode_ table and view.");
        return Ok(ExitCode::SUCCESS);
    }
    let store = database.store();
    if let Some(id) = args.run {
        store.drop_run(&store.get_run(Some(id))?)?;
        print_stderr(format_args!("Dropped run {id}."));
    } else {
        let graph = store.get_graph(args.graph.as_deref())?;
        if args.with_runs {
            store.drop_graph_with_runs(&graph)?
        } else {
            store.drop_graph(&graph)?
        }
        print_stderr(format_args!("Dropped graph '{}'.", graph.name));
    }
    Ok(ExitCode::SUCCESS)
}
