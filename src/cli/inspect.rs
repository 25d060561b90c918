//! `graphlode info`, `runs`, `matches` and `explain`

use std::path::PathBuf;
use std::process::ExitCode;

use super::capture::{format_options, record_report};
use super::count::PatternArgs;
use super::options::{ListOutputArgs, OutputArgs};
use super::terminal::{Terminal, print_stderr};
use crate::report::{MatchOptions, Table, TableFormat, Value, generate_script, select_rows};
use crate::sql::escape_literals;
use crate::store::{Access, Run, Store};
use crate::text::escape_control;

#[derive(Debug, clap::Args)]
pub struct ListArgs {
    /// The SQLite file
    db: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode matches web.db 42
  graphlode matches web.db \"a -> b -> c -> a\" --distinct
  graphlode matches web.db 1207 --exceptions --format csv")]
pub struct MatchesArgs {
    /// The SQLite file
    db: PathBuf,
    /// The id of a pattern, rule or anomaly, or a pattern in the notation
    #[arg(value_name = "ID|PATTERN")]
    id: String,
    #[command(flatten)]
    pattern: PatternArgs,
    /// List where the rule's antecedent holds and its consequent does not
    #[arg(long)]
    exceptions: bool,
    #[command(flatten)]
    rows: ListOutputArgs,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode explain web.db 42
  graphlode explain web.db 42 --sql | sqlite3 web.db
  graphlode explain web.db --run 1
  graphlode explain web.db --run 1 --script | sqlite3 web.db")]
pub struct ExplainArgs {
    /// The SQLite file
    db: PathBuf,
    /// The id of a pattern, rule or anomaly, or a pattern in the notation. Without it, the SQL that a run executed is
    /// shown
    #[arg(value_name = "ID|PATTERN")]
    id: Option<String>,
    #[command(flatten)]
    pattern: PatternArgs,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    run: Option<i64>,
    /// Print only the SELECT that lists the result's matches
    #[arg(long, requires = "id", conflicts_with = "format")]
    sql: bool,
    /// Print a script that rebuilds the run's frequency tables, level by level, in stock SQL
    #[arg(long, conflicts_with_all = ["id", "format"])]
    script: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn list_graphs(args: &ListArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    print_query(args, terminal, include_str!("../../sql/list_graphs.sql"))
}

pub fn list_runs(args: &ListArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    print_query(args, terminal, include_str!("../../sql/list_runs.sql"))
}

fn print_query(args: &ListArgs, terminal: &Terminal, sql: &str) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Read)?;
    let store = database.store();
    terminal.print_table(args.output.format, |sink| select_rows(store, sql, [], sink))?;
    Ok(ExitCode::SUCCESS)
}

pub fn list_matches(args: &MatchesArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Read)?;
    let (store, limit, format) = (database.store(), args.rows.get_limit(), args.rows.output.format);
    let row_count = if let Some(id) = args.pattern.parse_result_id(&args.id)? {
        let (result, options) = (store.get_result(id)?, MatchOptions { exceptions: args.exceptions, limit });
        terminal.print_table(format, |sink| database.reports().list_matches(&result, options, sink))?
    } else if args.exceptions {
        return Err(
            crate::Error::invalid_argument("`exceptions` needs the id of a rule; in a pattern, write `not`").into()
        );
    } else {
        let (pattern, graph) = args.pattern.resolve(&args.id, store)?;
        terminal.print_table(format, |sink| database.list_pattern_matches(&graph, &pattern, limit, sink))?
    };
    args.rows.warn_if_truncated(row_count);
    Ok(ExitCode::SUCCESS)
}

pub fn print_explanation(args: &ExplainArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Read)?;
    let store = database.store();
    let Some(subject) = &args.id else {
        let run = store.get_run(args.run)?;
        if args.script {
            let script = generate_script(store, &run)?;
            // Closing locks the file for a moment, and a client at the other end of a pipe may not wait for that.
            drop(database);
            terminal.print(script)?;
        } else {
            print_statements(store, &run, args.output.format, terminal)?;
        }
        return Ok(ExitCode::SUCCESS);
    };
    let (name, mut explanation) = if let Some(id) = args.pattern.parse_result_id(subject)? {
        let result = store.get_result(id)?;
        (format!("{} {id} of run {}", result.kind.name(), result.run.id), database.reports().explain(&result)?)
    } else {
        let (pattern, graph) = args.pattern.resolve(subject, store)?;
        (format!("in '{}'", graph.name), terminal.run_cancellable(|| Ok(database.explain_pattern(&graph, &pattern)?))?)
    };
    explanation.details.iter_mut().for_each(|line| *line = format_options(line));
    record_report(&explanation)?;
    // Closing locks the file for a moment, and a client at the other end of a pipe may not wait for that.
    drop(database);
    let sql = explanation.sql.as_deref();
    match args.output.format {
        _ if args.sql => match sql {
            Some(sql) => terminal.print(format_args!("{sql};\n"))?,
            None => anyhow::bail!("no SELECT lists the matches of {name}; `graphlode matches` does"),
        },
        TableFormat::Json => terminal.print_json(&explanation)?,
        TableFormat::Csv => drop(terminal.print_table(TableFormat::Csv, |sink| {
            sink.write_header(&["notation", "sentence", "measures", "sql"])?;
            let cells = [&explanation.notation, &explanation.sentence, &explanation.measures, sql.unwrap_or("")];
            sink.write_row(cells.map(Value::from).into())
        })?),
        TableFormat::Table => {
            let heading = format!("{name}: {}", explanation.measures);
            for line in [&explanation.sentence, &explanation.notation, &heading].into_iter().chain(&explanation.details)
            {
                terminal.print(escape_control(line) + "\n")?;
            }
            if let Some(sql) = sql {
                let lines: Vec<_> = sql.lines().map(escape_control).collect();
                terminal.print(format_args!("\n{};\n", lines.join("\n")))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_statements(store: &Store, run: &Run, format: TableFormat, terminal: &Terminal) -> anyhow::Result<()> {
    if format != TableFormat::Table {
        let sql = "SELECT step, purpose, sql, name, description, way, native_sql, estimated_rows, actual_rows
                   FROM lode_statements WHERE run_id = ? ORDER BY step";
        return terminal.print_table(format, |sink| select_rows(store, sql, [run.id], sink)).map(drop);
    }
    let sql = "SELECT coalesce(name || ': ', '') || description, coalesce(native_sql, sql) FROM lode_statements
               WHERE run_id = ? AND (way IS NOT 'native' OR native_sql IS NOT NULL) ORDER BY step";
    let mut table = Table::default();
    select_rows(store, sql, [run.id], &mut table)?;
    if table.rows.is_empty() {
        print_stderr(format_args!("Run {} ({}) executed no SQL to find its results.", run.id, run.miner));
    }
    table.rows.iter().try_for_each(|row| {
        let statement = escape_literals(&row[1].to_string(), run.graph.is_remote);
        terminal.print(format_args!("-- {}\n{statement};\n\n", escape_control(&row[0].to_string())))
    })
}
