//! `graphlode import`, and the arguments with which `mine` selects or imports its graph.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::build_usage_error;
use super::capture::{format_options, record_graph};
use super::input::InputArgs;
use super::terminal::{Terminal, print_stderr, print_warning};
use crate::import::{self, ImportReport, Options};
use crate::store::{Access, GraphInfo, IfExists, SaveOutcome, open_user_connection};
use crate::text::{escape_control, format_count};
use crate::{Database, PendingGraph};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode import shop.db
  graphlode import results.db shop.db --tables customer,orders,product
  graphlode import web.db edges.csv --nodes nodes.csv
  graphlode import web.db next-week.csv --append
  graphlode import web.db cites.txt --columns target,source --dry-run
  graphlode import shop.db --query 'SELECT customer_id, product_id, ordered_at AS time FROM orders'")]
pub struct Args {
    /// The SQLite file. It is created if it does not exist
    db: PathBuf,
    /// A graph file, another SQLite file, a directory of tables, or `-` for standard input [default: the tables of DB]
    file: Option<PathBuf>,
    /// Replace a different graph of the same name. If it has runs, it is kept for them as NAME@1
    #[arg(long)]
    replace: bool,
    /// Add the input's edges and nodes to the graph as a new version, which shares the stored edges with the old one.
    /// The reading options and node tables default to those of the first import
    #[arg(long, conflicts_with_all = ["replace", "tables", "mapping", "write_mapping"])]
    append: bool,
    /// Show how the input is interpreted, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    input: InputArgs,
}

/// The graph that `mine` runs on: a stored one, or one that it imports first.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Graph", about = None, long_about = None)]
pub struct GraphSourceArgs {
    /// Import this file, SQLite database or directory of tables first, unless DB already contains the same graph
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

impl GraphSourceArgs {
    pub fn graph_name(&self) -> Option<&str> {
        self.input.graph.as_deref()
    }

    pub fn options(&self) -> &Options {
        &self.input.spec.options
    }

    /// Whether any argument names a file or a query to import.
    pub fn has_input(&self) -> bool {
        self.has_edge_input() || self.input.spec.find_node_table_option().is_some()
    }

    fn has_edge_input(&self) -> bool {
        self.from.is_some() || self.input.spec.query.is_some() || self.input.has_table_flag()
    }

    /// As [`Self::open_graph`], and reads the tables of `db` again if the stored graph was imported from them.
    pub fn open_current_graph(&self, db: &Path, terminal: &Terminal) -> anyhow::Result<(Database, GraphInfo)> {
        let Some((database, stored)) = self.find_stored_graph(db, terminal)? else {
            let pending = self.input.read_graph(db, self.from.as_deref(), terminal)?;
            // The decisions on a set of tables fill a screen. `import --dry-run` prints them.
            let warnings = pending.imported.reports.iter().flat_map(|report| &report.warnings);
            warnings.for_each(|warning| print_stderr(escape_control(warning)));
            let report_length = pending.imported.reports.iter().map(|report| report.format_lines().len()).sum();
            let skipped_count = pending.imported.graph.provenance().mapping().map_or(0, |_| report_length);
            let (database, graph, report, outcome) = pending.save_graph(db, IfExists::KeepBoth, terminal)?;
            let has_decisions = !matches!(outcome, SaveOutcome::Unchanged | SaveOutcome::Subsumed);
            report.lines().skip(if has_decisions { skipped_count } else { 0 }).for_each(print_stderr);
            return Ok((database, graph));
        };
        let (graph, warning) = database.update_table_graph(&stored)?;
        warning.into_iter().for_each(print_stderr);
        if graph != stored {
            print_stderr(
                "The tables have changed, and were imported again. Earlier runs keep their version of the graph.",
            );
        }
        Ok((database, graph))
    }

    /// Returns `None` if the graph has to be imported.
    fn find_stored_graph(&self, db: &Path, terminal: &Terminal) -> anyhow::Result<Option<(Database, GraphInfo)>> {
        if self.has_edge_input() {
            return Ok(None);
        }
        match self.open_stored_graph(db, terminal) {
            Err(_) if !self.has_input() && has_only_user_tables(db, terminal)? => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Opens `db` for writing, and imports the graph if an argument names one, or if `db` has tables and no graph.
    pub fn open_graph(&self, db: &Path, terminal: &Terminal) -> anyhow::Result<(Database, GraphInfo, SaveOutcome)> {
        let Some((database, graph)) = self.find_stored_graph(db, terminal)? else {
            let pending = self.input.read_graph(db, self.from.as_deref(), terminal)?;
            let (database, graph, report, outcome) = pending.save_graph(db, IfExists::KeepBoth, terminal)?;
            print_stderr(report);
            return Ok((database, graph, outcome));
        };
        database.check_source(&graph)?.into_iter().for_each(print_warning);
        Ok((database, graph, SaveOutcome::Unchanged))
    }

    fn open_stored_graph(&self, db: &Path, terminal: &Terminal) -> anyhow::Result<(Database, GraphInfo)> {
        let node_table_flag = self.input.spec.find_node_table_option().map(str::to_owned);
        if let Some(option) = node_table_flag.or_else(|| self.options().find_set_option(&[])) {
            return Err(build_usage_error(format!("`{option}` is an import option and requires --from or --query")));
        }
        let database = terminal.open_database(db, Access::Write)?;
        let graph = database.store().get_graph(self.graph_name())?;
        Ok((database, graph))
    }
}

fn has_only_user_tables(db: &Path, terminal: &Terminal) -> anyhow::Result<bool> {
    if !import::is_sqlite_file(db) {
        return Ok(false);
    }
    let connection = open_user_connection(db, terminal.task())?;
    let has_graphs =
        connection.table_exists(None, "lode_graph")? && connection.prepare("SELECT 1 FROM lode_graph")?.exists([])?;
    Ok(!has_graphs && import::has_user_tables(&connection)?)
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let report = terminal.run_cancellable(|| {
        if args.append {
            return append_input(args, terminal);
        }
        let pending = args.input.read_graph(&args.db, args.file.as_deref(), terminal)?;
        if args.dry_run {
            return Ok(pending.format_report("Would import"));
        }
        let if_exists = if args.replace { IfExists::Replace } else { IfExists::Fail };
        Ok(pending.save_graph(&args.db, if_exists, terminal)?.2)
    })?;
    terminal.print(report)?;
    Ok(ExitCode::SUCCESS)
}

/// Appends the input to the stored graph, and returns the report to print.
fn append_input(args: &Args, terminal: &Terminal) -> anyhow::Result<String> {
    let database = terminal.open_database(&args.db, if args.dry_run { Access::Read } else { Access::Write })?;
    let old = database.store().get_graph(args.input.graph.as_deref())?;
    let mut input = args.input.clone();
    input.spec.file.clone_from(&args.file);
    input.spec = database.complete_append_spec(&old, &input.spec)?;
    let mut pending = input.read_graph(&args.db, args.file.as_deref(), terminal)?;
    pending.name = old.name.clone();
    if args.dry_run {
        return Ok(pending.format_report("Would append to"));
    }
    let (report, input_edge_count) = (pending.format_source_reports(), pending.imported.graph.edges().len() as u64);
    let outcome = database.append_import(&old, pending)?;
    let (name, graph) = (escape_control(&old.name), &outcome.graph);
    record_graph(graph);
    let Some(previous_name) = outcome.previous_name else {
        return Ok(format!("{report}Graph '{name}' already has these edges and nodes, so nothing was stored.\n"));
    };
    let format_sizes = |node_count, edge_count| {
        format!("{} and {}", format_count(edge_count, "edge", "edges"), format_count(node_count, "node", "nodes"))
    };
    let added_edge_count = graph.edge_count - old.edge_count;
    let lines = [
        Some(format!(
            "Appended {} to graph '{name}', which now has {}.",
            format_sizes(graph.node_count - old.node_count, added_edge_count),
            format_sizes(graph.node_count, graph.edge_count)
        )),
        (input_edge_count > added_edge_count).then(|| {
            format!("{} already stored.", format_count(input_edge_count - added_edge_count, "edge was", "edges were"))
        }),
        outcome.copy_reason.map(|reason| format!("The new version is stored in full, because {reason}.")),
        Some(format!("The earlier version is kept as '{}'.", escape_control(&previous_name))),
    ];
    Ok(lines.into_iter().flatten().fold(report, |report, line| report + &line + "\n"))
}

impl PendingGraph {
    /// Stores the graph in `db`. The returned string is the report to print.
    fn save_graph(
        self,
        db: &Path,
        if_exists: IfExists,
        terminal: &Terminal,
    ) -> anyhow::Result<(Database, GraphInfo, String, SaveOutcome)> {
        let (mut report, contents) = (self.format_report("Imported"), self.imported.format_contents());
        let database = terminal.open_database(db, Access::Create)?;
        let (graph, outcome) = database.save_import(self, if_exists)?;
        record_graph(&graph);
        match &outcome {
            SaveOutcome::Added => {}
            SaveOutcome::Unchanged => {
                report = format!("Graph '{}' is already stored: {contents}.\n", escape_control(&graph.name));
            }
            SaveOutcome::Subsumed => {
                let name = escape_control(&graph.name);
                report = format!("Graph '{name}' is already stored with these edges and more data on its nodes.\n");
            }
            SaveOutcome::Replaced => report += "It replaces the earlier graph of that name.\n",
            SaveOutcome::Renamed(new_name) => {
                report += &format!("The earlier graph of that name is kept as '{}'.\n", escape_control(new_name));
            }
        }
        Ok((database, graph, report, outcome))
    }

    fn format_report(&self, verb: &str) -> String {
        let summary = format!("{verb} graph '{}': {}.", self.name, self.imported.format_contents());
        self.format_source_reports() + &escape_control(&summary) + "\n"
    }

    fn format_source_reports(&self) -> String {
        let lines = self.imported.reports.iter().flat_map(ImportReport::format_lines).map(|line| format_options(&line));
        lines.map(|line| escape_control(&line) + "\n").collect()
    }
}
