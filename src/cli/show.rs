//! `graphlode show`

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::ListOutputArgs;
use super::summary::print_summary;
use super::terminal::{Terminal, print_stderr};
use crate::Error;
use crate::database::Database;
use crate::report::{Listing, TableFormat};
use crate::search::Ratio;
use crate::store::{Access, ResultKind, Run, RunStatus};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode show web.db --contains herring --min-confidence 0.9
  graphlode show web.db --node herring
  graphlode show web.db --patterns --sort support --format csv")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Print the run's summary again, with its ten most interesting results
    #[arg(long, group = "kind", conflicts_with_all = ["contains", "min_support", "min_confidence", "sort", "all", "limit"])]
    summary: bool,
    /// Report on this node: its data, its neighbours, and the results of every run that concern it
    #[arg(long, value_name = "NAME", group = "kind", allow_hyphen_values = true,
          conflicts_with_all = ["contains", "min_support", "min_confidence", "sort", "all", "limit"])]
    node: Option<String>,
    /// The graph of --node [default: that of --run, or the one that has the node]
    #[arg(long, value_name = "NAME", requires = "node")]
    graph: Option<String>,
    #[command(flatten)]
    rows: ListOutputArgs,
}

// Which results of which run, in which order.
#[derive(Debug, clap::Args)]
#[group(id = "selection")]
pub struct SelectionArgs {
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    pub run: Option<i64>,
    /// List the patterns [default: the rules, if the run has any]
    #[arg(long, group = "kind")]
    patterns: bool,
    /// List the rules
    #[arg(long, group = "kind")]
    rules: bool,
    /// List the anomalies
    #[arg(long, group = "kind")]
    anomalies: bool,
    /// Only results whose text contains this; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    contains: Vec<String>,
    /// Only results with at least this support
    #[arg(long, value_name = "COUNT", value_parser = parse_count)]
    min_support: Option<u64>,
    /// Only rules with at least this confidence
    #[arg(long, value_name = "C")]
    min_confidence: Option<Ratio>,
    /// Sort by this column, from high to low [default: the most interesting first]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// Sort from low to high
    #[arg(long, requires = "sort")]
    ascending: bool,
    /// Include the results that are not significant, or are hidden as obvious
    #[arg(long)]
    all: bool,
}

fn parse_count(text: &str) -> Result<u64, &'static str> {
    text.parse().map_err(|_| "expected a count, such as 25; only `mine` takes a share")
}

impl SelectionArgs {
    pub fn to_listing(&self, limit: Option<u64>) -> Listing {
        let kind_flags = [self.patterns, self.rules, self.anomalies];
        Listing {
            kind: ResultKind::ALL.into_iter().find(|&kind| kind_flags[kind as usize]),
            contains: self.contains.clone(),
            min_support: self.min_support,
            min_confidence: self.min_confidence,
            sort: self.sort.clone(),
            ascending: self.ascending,
            all: self.all,
            limit,
            ..Listing::default()
        }
    }
}

pub fn warn_if_partial(run: &Run) {
    if run.status != RunStatus::Complete {
        print_stderr(format_args!("Run {} is {}, so this list is not complete.", run.id, run.status.name()));
    }
}

pub fn warn_if_insignificant(run: &Run, listing: &Listing) {
    if let Some(sentence) = listing.describe_insignificant(run) {
        print_stderr(format_args!("{sentence} --all includes them."));
    }
}

fn print_node(args: &Args, name: &str, database: &Database, terminal: &Terminal) -> anyhow::Result<()> {
    let format = args.rows.output.format;
    if format == TableFormat::Csv {
        return Err(Error::invalid_argument("the report of `node` is not one table; use `format=json`").into());
    }
    let run = args.selection.run.map(|id| database.store().get_run(Some(id))).transpose()?;
    let graph = match (&args.graph, &run) {
        (Some(graph_name), _) => database.store().get_graph(Some(graph_name))?,
        (None, Some(run)) => run.graph.clone(),
        (None, None) => database.find_graph_of_node(name)?,
    };
    let report = terminal.run_cancellable(|| Ok(database.describe_node(&graph, name, run.as_ref())?))?;
    super::capture::record_report(&report)?;
    if format == TableFormat::Json { terminal.print_json(&report) } else { terminal.print(report) }
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Read)?;
    let store = database.store();
    if let Some(name) = &args.node {
        return print_node(args, name, &database, terminal).map(|()| ExitCode::SUCCESS);
    }
    let run = store.resolve_run_status(store.get_run(args.selection.run)?)?;
    if args.summary {
        print_summary(&database, &run, &args.rows.output, terminal)?;
        return Ok(ExitCode::SUCCESS);
    }
    warn_if_partial(&run);
    let listing = args.selection.to_listing(args.rows.get_limit());
    args.rows.warn_if_truncated(
        terminal.print_table(args.rows.output.format, |sink| database.reports().list_results(&run, &listing, sink))?,
    );
    warn_if_insignificant(&run, &listing);
    Ok(ExitCode::SUCCESS)
}
