//! `graphlode mine`, with one subcommand per registered miner.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::exit::build_usage_error;
use super::import::GraphSourceArgs;
use super::options::OutputArgs;
use super::summary::finish_run;
use super::terminal::{Terminal, print_stderr};
use crate::miners::{AnyMiner, Registry, RemoteSource};
use crate::search::Limits;
use crate::selection::SelectionOptions;
use crate::store::{Access, SaveOutcome};

#[derive(Debug, clap::Args)]
struct CommonArgs {
    /// The SQLite file. With --from it is created if need be
    db: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    limits: Limits,
}

/// If `arguments` contain the flag of a miner's selector, the selector's subcommand gets that miner's options.
pub fn add_miner_commands(command: Command, registry: &Registry, arguments: &[OsString]) -> Command {
    let has_flag = |flag: &str| {
        let flag = format!("--{flag}");
        arguments.iter().take_while(|argument| *argument != "--").any(|argument| *argument == *flag)
    };
    let build_subcommand = |miner: &dyn AnyMiner| {
        let (mut subcommand, mut selected_miner) = (Command::new(miner.info().name), miner);
        for alternative in registry.iter() {
            let selector = alternative.info().selector.filter(|selector| selector.command == miner.info().name);
            let Some(selector) = selector else { continue };
            let argument = Arg::new(selector.flag).long(selector.flag).help(selector.help);
            subcommand = subcommand.arg(argument.action(ArgAction::SetTrue));
            if has_flag(selector.flag) {
                selected_miner = alternative;
            }
        }
        let subcommand = selected_miner.augment_command(subcommand).next_help_heading(None);
        CommonArgs::augment_args(subcommand).about(selected_miner.info().about).long_about(None)
    };
    command.subcommand_required(true).arg_required_else_help(true).subcommands(registry.iter().map(build_subcommand))
}

pub fn run_command(matches: &ArgMatches, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let (name, matches) = matches.subcommand().expect("the subcommand is required");
    let is_selected = |miner: &&dyn AnyMiner| {
        miner.info().selector.is_some_and(|selector| selector.command == name && matches.get_flag(selector.flag))
    };
    let registry = terminal.registry();
    let miner = registry.iter().find(is_selected).map_or_else(|| registry.get_miner(name), Ok)?;
    let args = CommonArgs::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let options = &*miner.parse_matches(matches).unwrap_or_else(|error| error.exit());
    miner.validate_options(options)?;

    let is_remote = miner.is_remote(options)?;
    if is_remote && (args.source.has_input() || args.selection != SelectionOptions::default()) {
        return Err(build_usage_error(
            "a remote table cannot be used with --from, --query, --where, --cut-edges or node files",
        ));
    }
    let open_database = || match is_remote {
        true => Ok((terminal.open_database(&args.db, Access::Create)?, None, SaveOutcome::Unchanged)),
        false => args
            .source
            .open_graph(&args.db, terminal)
            .map(|(database, graph, outcome)| (database, Some(graph), outcome)),
    };
    let (database, graph, outcome) =
        terminal.task().limit_lock_waits(args.limits.time_limit, || terminal.run_cancellable(open_database))?;
    let remote_source = RemoteSource { graph_name: args.source.graph_name(), options: args.source.options() };
    let run = terminal.run_cancellable(|| match &graph {
        Some(graph) => {
            let graph = database.select_graph(graph, &args.selection)?;
            Ok(miner.mine_graph(database.store(), &graph, options, &args.limits)?)
        }
        None => Ok(miner.mine_remote(database.store(), remote_source, options, &args.limits)?),
    });
    // Some options can only be checked against the graph, which has taken the name of a stored one by then.
    if let (Err(_), Some(graph), SaveOutcome::Renamed(version_name)) = (&run, &graph, &outcome)
        && database.store().revert_replacement(graph, version_name).is_ok_and(|is_reverted| is_reverted)
    {
        print_stderr(format_args!("The import is undone, and '{}' is the earlier graph again.", graph.name));
    }
    finish_run(&database, &run?, &args.output, terminal)
}
