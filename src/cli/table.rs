//! `graphlode table`

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::ListOutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::database::SchemaObject;
use crate::report::{select_rows, to_sql_limit};
use crate::store::Access;
use crate::text::escape_control;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode table web.db 25
  graphlode table web.db 25 --run 1 --create shared_prey")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// A template_id from lode_tree_templates
    template: i64,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    /// Copy the rows into a new table of this name. It is yours, and stays when the run is dropped
    #[arg(long, value_name = "NAME", conflicts_with_all = ["format", "limit"])]
    create: Option<String>,
    /// Create a view of this name, which reads the run's rows
    #[arg(long, value_name = "NAME", conflicts_with_all = ["create", "format", "limit"])]
    create_view: Option<String>,
    #[command(flatten)]
    rows: ListOutputArgs,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let table = args.create.as_deref().map(|name| (SchemaObject::Table, name));
    let target = table.or(args.create_view.as_deref().map(|name| (SchemaObject::View, name)));
    let database = terminal.open_database(&args.db, if target.is_some() { Access::Write } else { Access::Read })?;
    let run = database.store().get_run(args.run)?;
    if let Some((object, name)) = target {
        database.create_frequency_table(&run, args.template, object, name)?;
        print_stderr(format_args!("Created {} '{}'.", object.get_keyword(), escape_control(name)));
    } else {
        let sql = database.select_frequency_table(&run, args.template)? + " ORDER BY support DESC LIMIT ?";
        let limit = [to_sql_limit(args.rows.get_limit())];
        let row_count =
            terminal.print_table(args.rows.output.format, |sink| select_rows(database.store(), &sql, limit, sink))?;
        args.rows.warn_if_truncated(row_count);
    }
    Ok(ExitCode::SUCCESS)
}
