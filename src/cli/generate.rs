//! `graphlode generate`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::capture::{format_options, record_graph};
use super::terminal::Terminal;
use crate::generate::{GeneratedGraph, Generator, database};
use crate::search::TaskContext;
use crate::store::{Access, IfExists};
use crate::text::format_number;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode generate demo.db shop
  graphlode generate tables.db database
  graphlode generate ward.db temporal
  graphlode generate big.db temporal --nurses 300 --hours 80 --nodes 430000 --edges 2170000")]
pub struct Args {
    /// The SQLite file. It is created if it does not exist
    db: PathBuf,
    #[command(subcommand)]
    kind: Kind,
    /// The name to store the graph under [default: the name of the generator]
    #[arg(long, value_name = "NAME", global = true)]
    graph: Option<String>,
    /// The same seed gives the same graph
    #[arg(long, value_name = "N", default_value_t = 1, global = true)]
    seed: u64,
    /// Replace a different graph of that name
    #[arg(long, global = true)]
    replace: bool,
}

/// A generator has no side effects, so on cancellation its thread is left to end with the process.
fn generate_until_cancelled(generator: Generator, seed: u64, task: &TaskContext) -> anyhow::Result<GeneratedGraph> {
    const POLL_INTERVAL: Duration = Duration::from_millis(5);
    task.start_stage(format!("generating {}", generator.name()), None);
    tracing::debug!("generating {} with seed {seed}", generator.name());
    let worker = std::thread::spawn(move || generator.generate_graph(seed));
    while !worker.is_finished() {
        task.check_cancelled()?;
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// The tables of a shop with planted rules and errors, for `explore`
    Database(database::Options),
    #[command(flatten)]
    Graph(Generator),
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    match &args.kind {
        Kind::Database(options) => generate_tables(args, options, terminal),
        Kind::Graph(generator) => generate_graph(args, generator, terminal),
    }
}

fn generate_tables(args: &Args, options: &database::Options, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    if args.graph.is_some() || args.replace {
        return Err(super::build_usage_error("--graph and --replace apply to graphs; tables are never replaced"));
    }
    let generated = terminal.run_cancellable(|| {
        let generated = database::generate_database(options, args.seed, terminal.task())?;
        let database = terminal.open_database(&args.db, Access::Create)?;
        database.store().write_transaction(|connection| generated.write_tables(connection, terminal.task()))?;
        Ok(generated)
    })?;
    terminal.print(format_args!(
        "Wrote {} rows.\n{}\n",
        format_number(generated.count_rows()),
        generated.notes.join("\n")
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn generate_graph(args: &Args, generator: &Generator, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let generated = terminal.run_cancellable(|| generate_until_cancelled(*generator, args.seed, terminal.task()))?;
    let name = args.graph.as_deref().unwrap_or(generator.name());
    let source = format!("generate {} --seed {}", generator.name(), args.seed);
    let if_exists = if args.replace { IfExists::Replace } else { IfExists::Fail };
    let (info, _) = terminal.run_cancellable(|| {
        let database = terminal.open_database(&args.db, Access::Create)?;
        Ok(database.store().save_graph(name, &source, generated.graph, if_exists)?)
    })?;
    record_graph(&info);
    let [node_count, edge_count] = [info.node_count, info.edge_count].map(format_number);
    terminal.print(format_args!("Graph '{name}' has {node_count} nodes and {edge_count} edges.\n"))?;
    for note in &generated.notes {
        terminal.print(format_args!("{}\n", format_options(note)))?;
    }
    Ok(ExitCode::SUCCESS)
}
