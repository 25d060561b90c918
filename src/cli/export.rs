//! `graphlode export`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::ValueEnum;

use super::exit::build_usage_error;
use super::show::{SelectionArgs, warn_if_insignificant, warn_if_partial};
use super::terminal::{Terminal, lock_stdout, print_stderr, report_escaped_cells};
use crate::report::MatchOptions;
use crate::report::export::{Export, ExportFormat, ExportSource, GraphTable, write_file_atomically};
use crate::search::{Limits, parse_duration, parse_size};
use crate::store::{Access, Store};
use crate::text::FormulaGuard;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode export web.db -o report.html
  graphlode export web.db --min-confidence 0.9 -o rules.csv
  graphlode export web.db --result 42 -o rule.svg
  graphlode export web.db --matches 42 -o matches.graphml
  graphlode export web.db --graph --table nodes -o nodes.csv")]
#[command(group = clap::ArgGroup::new("source").conflicts_with_all(["selection", "limit"]))]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// The file to write, or - [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: what the file's extension says, or csv]
    #[arg(long, value_enum)]
    format: Option<ExportFormat>,
    /// Overwrite the file if it exists, unless it is a database
    #[arg(long, requires = "output")]
    replace: bool,
    /// One pattern, rule or anomaly, in place of a run's results
    #[arg(long, value_name = "ID", group = "source")]
    result: Option<i64>,
    /// The nodes and edges that match a pattern, rule or anomaly
    #[arg(long, value_name = "ID", group = "source")]
    matches: Option<i64>,
    /// A whole graph [default: the only one]
    #[arg(long, value_name = "NAME", group = "source")]
    graph: Option<Option<String>>,
    /// Which table of --graph or --matches [default: edges]
    #[arg(long, value_enum)]
    table: Option<TableKind>,
    #[command(flatten, next_help_heading = "A run's results")]
    selection: SelectionArgs,
    /// At most N results [default: all in a table, 200 in a report, 10 as figures]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Fail after this long: seconds, or a duration such as 5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = "Limits")]
    time_limit: Option<Duration>,
    /// Fail if the export uses more memory than this, such as 2GB [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Limits")]
    memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum TableKind {
    Edges,
    Nodes,
    /// What `graphlode matches` lists
    Matches,
    Exceptions,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let output = args.output.as_ref().filter(|path| path.as_os_str() != "-");
    let format = match (args.format, output) {
        (Some(format), _) => format,
        (None, None) => ExportFormat::Csv,
        (None, Some(path)) => ExportFormat::from_path(path).ok_or_else(|| {
            let extensions =
                itertools::join(ExportFormat::value_variants().iter().map(|format| format.get_extension()), ", ");
            build_usage_error(format!(
                "the name {} does not say which format to write; pass --format, or end it in one of: {extensions}",
                path.display()
            ))
        })?,
    };
    let mut database = terminal.open_database(&args.db, Access::Read)?;
    database.set_limits(Limits { time_limit: args.time_limit, memory: args.memory, ..Limits::default() });
    database.interrupt_queries_on_cancel()?;
    let store = database.store();
    let default_guard = if output.is_some() { FormulaGuard::Full } else { FormulaGuard::Executable };
    let formula_guard = terminal.resolve_formula_guard(default_guard);
    let export = Export { source: resolve_source(args, store)?, format, formula_guard };
    match output {
        Some(path) => terminal.run_cancellable(|| {
            Ok(write_file_atomically(store, path, args.replace, |writer| database.export(&export, writer).map(drop))?)
        })?,
        None if format.is_binary() && std::io::stdout().is_terminal() => {
            return Err(build_usage_error("a workbook is not text; name a file with --output"));
        }
        None => {
            let mut writer = lock_stdout();
            let escaped_cell_count = database.export(&export, &mut writer)?;
            writer.flush()?;
            report_escaped_cells(escaped_cell_count);
        }
    }
    export.list_omissions(database.reports())?.into_iter().for_each(print_stderr);
    Ok(ExitCode::SUCCESS)
}

fn resolve_source(args: &Args, store: &Store) -> anyhow::Result<ExportSource> {
    let graph_table = if args.table == Some(TableKind::Nodes) { GraphTable::Nodes } else { GraphTable::Edges };
    Ok(match (args.matches, &args.graph, args.table) {
        (Some(id), _, Some(table @ (TableKind::Matches | TableKind::Exceptions))) => ExportSource::Matches(
            store.get_result(id)?,
            MatchOptions { exceptions: table == TableKind::Exceptions, limit: None },
        ),
        (Some(id), ..) => ExportSource::MatchedSubgraph(store.get_result(id)?, graph_table),
        (_, Some(name), None | Some(TableKind::Edges | TableKind::Nodes)) => {
            ExportSource::Graph(store.get_graph(name.as_deref())?, graph_table)
        }
        (.., Some(_)) => return Err(build_usage_error("--table needs --matches or, for edges and nodes, --graph")),
        _ => match args.result {
            Some(id) => ExportSource::from_result(&store.get_result(id)?),
            None => {
                let run = store.get_run(args.selection.run)?;
                warn_if_partial(&run);
                let listing = args.selection.to_listing(args.limit);
                warn_if_insignificant(&run, &listing);
                ExportSource::Results(run, listing)
            }
        },
    })
}
