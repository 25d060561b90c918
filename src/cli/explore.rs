//! `graphlode explore`

use std::path::PathBuf;
use std::process::ExitCode;

use super::capture::record_report;
use super::exit::{EXIT_STOPPED, build_usage_error};
use super::import::GraphSourceArgs;
use super::options::OutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::ExploreOptions;
use crate::report::export::{write_exploration_report, write_file_atomically};
use crate::report::{Exploration, TableFormat, Value};
use crate::search::Limits;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode explore shop.db
  graphlode explore results.db --from shop.db --focus customer
  graphlode explore web.db --from edges.csv -o report.html")]
pub struct Args {
    /// The SQLite file, with tables or a graph. With --from it is created if need be
    db: PathBuf,
    #[command(flatten)]
    options: ExploreOptions,
    /// Also write the page, with pictures, to an HTML file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite that file if it exists, unless it is a database
    #[arg(long, requires = "output")]
    replace: bool,
    #[command(flatten)]
    format: OutputArgs,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    limits: Limits,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    args.options.validate()?;
    if let Some(path) = &args.output
        && path
            .extension()
            .is_some_and(|extension| !["html", "htm"].iter().any(|it| extension.eq_ignore_ascii_case(it)))
    {
        return Err(build_usage_error(format!("--output writes HTML, so {} should end in .html", path.display())));
    }
    let open_graph = || terminal.run_cancellable(|| args.source.open_current_graph(&args.db, terminal));
    let (mut database, graph) = terminal.task().limit_lock_waits(args.limits.time_limit, open_graph)?;
    database.set_limits(args.limits.clone());
    let exploration = terminal.run_cancellable(|| Ok(database.explore(&graph, &args.options)?))?;
    let printed = print_exploration(&exploration, args.format.format, terminal);
    if let Some(path) = &args.output {
        terminal.run_cancellable(|| {
            Ok(write_file_atomically(database.store(), path, args.replace, |writer| {
                write_exploration_report(database.reports(), &exploration, writer)
            })?)
        })?;
    }
    printed.map(|()| if exploration.is_complete { ExitCode::SUCCESS } else { EXIT_STOPPED.into() })
}

fn print_exploration(exploration: &Exploration, format: TableFormat, terminal: &Terminal) -> anyhow::Result<()> {
    record_report(exploration)?;
    match format {
        TableFormat::Table => terminal.print(exploration),
        TableFormat::Json => terminal.print_json(exploration),
        TableFormat::Csv => {
            exploration.list_introduction().iter().for_each(print_stderr);
            let row_count = terminal.print_table(format, |sink| {
                sink.write_header(&["run_id", "id", "subject", "kind", "notation", "sentence", "measures"])?;
                exploration.subjects.iter().try_for_each(|subject| {
                    subject.findings.iter().try_for_each(|finding| {
                        let (ids, text) = ([subject.run_id, finding.id].map(Value::Integer), &finding.explanation);
                        let cells = [&subject.subject, finding.kind, &text.notation, &text.sentence, &text.measures];
                        sink.write_row(ids.into_iter().chain(cells.map(Value::from)).collect())
                    })
                })
            });
            row_count.map(drop)
        }
    }
}
