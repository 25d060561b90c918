//! The command line. It parses flags into the library's options, and prints results and errors.

mod capture;
mod count;
mod diff;
mod drop;
mod exceptions;
mod exit;
mod explore;
mod export;
mod generate;
mod import;
mod input;
mod inspect;
mod manual;
mod mine;
mod options;
mod permutation;
mod predict;
mod refresh;
mod rules;
#[cfg(feature = "server")]
mod serve;
mod show;
mod signals;
mod split;
mod summary;
mod table;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

pub use capture::{Capture, CapturedOutput, OptionFormatter};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use exit::build_usage_error;
use terminal::Terminal;

use crate::DatabaseOptions;
use crate::import::MemoryInputs;
use crate::miners::Registry;

/// Finds patterns and rules in a graph, and leaves them in a SQLite file that any client can query.
#[derive(Debug, Parser)]
#[command(
    name = "graphlode",
    version,
    max_term_width = 110,
    after_help = "Examples:
  graphlode explore shop.db
  graphlode mine trees web.db --from edges.csv
  graphlode show web.db

With no data at hand:
  graphlode generate demo.db shop
  graphlode mine trees demo.db"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each stage, and the SQL that is executed, to standard error
    #[arg(short, long, global = true, display_order = 100)]
    verbose: bool,
    /// In CSV, keep names exactly: no ' before those that a spreadsheet would run as formulas
    #[arg(long, global = true, display_order = 100)]
    verbatim: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Find what stands out in a database or a graph, and the rows that look wrong
    Explore(Box<explore::Args>),
    /// Read a graph from a file, or from your own tables, into the database
    Import(Box<import::Args>),
    /// Find patterns and rules in a graph
    Mine,
    /// Find rules among the tree queries of a stored run, or for an antecedent of your own
    Rules(rules::Args),
    /// Count the answers of a pattern of your own
    Count(count::Args),
    /// List the graphs in the database
    Info(inspect::ListArgs),
    /// List the runs in the database
    Runs(inspect::ListArgs),
    /// List the patterns, rules or anomalies of a run
    Show(show::Args),
    /// Browse the graphs and results in a web browser
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// List where a result or a pattern of your own holds, or the exceptions to a rule
    Matches(inspect::MatchesArgs),
    /// List the suspect rows: the exceptions to rules that hold almost always
    Exceptions(exceptions::Args),
    /// Put a result or a pattern into plain English and SQL, or show the SQL that a run executed
    Explain(inspect::ExplainArgs),
    /// List one frequency table of a run of tree queries, or make it a table or view of your own
    Table(table::Args),
    /// List what the rules of a run predict
    Predict(predict::PredictArgs),
    /// Check the rules of a run on other data
    Score(predict::ScoreArgs),
    /// Write results, pictures, a report or a graph to a file
    Export(export::Args),
    /// Hold a random share of a graph's edges out, to score predictions against
    Split(split::Args),
    /// Store a random copy of a graph, to see what chance alone produces
    Shuffle(permutation::ShuffleArgs),
    /// Test the results of a run against shuffled copies of its graph
    Test(permutation::TestArgs),
    /// Import a graph's source again if it has changed, and repeat its latest runs
    Refresh(refresh::RefreshArgs),
    /// List the results that are new, gone, stronger or weaker between two runs
    Diff(diff::DiffArgs),
    /// Delete a run, a graph, or everything that graphlode added
    Drop(drop::Args),
    /// Add a synthetic graph, or tables, with planted results to the database
    Generate(generate::Args),
    /// Print a script that completes graphlode's commands and flags in your shell
    Completions(manual::CompletionArgs),
    /// Print the man page, or write one for each command into a directory
    Man(manual::ManArgs),
}

/// Runs the command in the arguments of the process, with the miners in `registry`.
pub fn main(registry: Registry) -> ExitCode {
    run_in_terminal(registry, &std::env::args_os().collect::<Vec<_>>())
}

/// As [`main`], for the command in `arguments`, which start with the name of the program.
pub fn run_in_terminal(registry: Registry, arguments: &[OsString]) -> ExitCode {
    let matches = build_command(&registry, arguments).get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let terminal = Terminal::new(DatabaseOptions { registry, ..Default::default() }, cli.verbose);
    run_command(&cli, &matches, &terminal.with_verbatim(cli.verbatim)).unwrap_or_else(|it| exit::report_error(&it))
}

/// Runs the command in `arguments` and sends its output to `capture`. Only the task of `options` cancels it. Returns
/// whether its results are complete. The error is a [`clap::Error`] if `arguments` cannot be parsed.
pub fn run_captured(
    options: DatabaseOptions,
    arguments: &[OsString],
    memory_inputs: MemoryInputs,
    capture: &Capture,
) -> anyhow::Result<bool> {
    let matches = build_command(&options.registry, arguments).try_get_matches_from(arguments)?;
    let cli = Cli::from_arg_matches(&matches)?;
    let terminal = Terminal::new(options, cli.verbose).with_verbatim(cli.verbatim).with_memory_inputs(memory_inputs);
    Ok(capture.collect(|| run_command(&cli, &matches, &terminal))? == ExitCode::SUCCESS)
}

fn run_command(cli: &Cli, matches: &ArgMatches, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    match &cli.command {
        Command::Explore(args) => explore::run_command(args, terminal),
        Command::Exceptions(args) => exceptions::run_command(args, terminal),
        Command::Import(args) => import::run_command(args, terminal),
        Command::Mine => mine::run_command(matches.subcommand_matches("mine").expect("it was matched"), terminal),
        Command::Rules(args) => rules::run_command(args, terminal),
        Command::Count(args) => count::run_command(args, terminal),
        Command::Info(args) => inspect::list_graphs(args, terminal),
        Command::Runs(args) => inspect::list_runs(args, terminal),
        Command::Show(args) => show::run_command(args, terminal),
        Command::Matches(args) => inspect::list_matches(args, terminal),
        Command::Explain(args) => inspect::print_explanation(args, terminal),
        Command::Table(args) => table::run_command(args, terminal),
        Command::Predict(args) => predict::print_predictions(args, terminal),
        Command::Score(args) => predict::print_evaluation(args, terminal),
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::run_command(args, terminal),
        Command::Export(args) => export::run_command(args, terminal),
        Command::Split(args) => split::run_command(args, terminal),
        Command::Shuffle(args) => permutation::shuffle_graph(args, terminal),
        Command::Test(args) => permutation::test_run(args, terminal),
        Command::Refresh(args) => refresh::refresh_graph(args, terminal),
        Command::Diff(args) => diff::compare_runs(args, terminal),
        Command::Drop(args) => drop::run_command(args, terminal),
        Command::Generate(args) => generate::run_command(args, terminal),
        Command::Completions(args) => {
            manual::print_completions(args, build_command(terminal.registry(), &[]), terminal)
        }
        Command::Man(args) => manual::write_man_pages(args, build_command(terminal.registry(), &[]), terminal),
    }
}

/// Returns the definition of all commands. A flag in `arguments`, such as `--closing`, selects the options of its miner.
pub fn build_command(registry: &Registry, arguments: &[OsString]) -> clap::Command {
    Cli::command().mut_subcommands(|command| match command.get_name() {
        "mine" => mine::add_miner_commands(command, registry, arguments),
        _ => command,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn command_definitions_are_consistent() {
        let registry = Registry::default();
        build_command(&registry, &[]).debug_assert();
        for selector in registry.iter().filter_map(|miner| miner.info().selector) {
            build_command(&registry, &[format!("--{}", selector.flag).into()]).debug_assert();
        }
    }
}
