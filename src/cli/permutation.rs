//! `graphlode shuffle` and `graphlode test`

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::capture::{format_options, record_graph};
use super::options::ListOutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::search::Limits;
use crate::statistics::NullModel;
use crate::store::Access;
use crate::text::{escape_control, format_count, format_number};
use crate::{PermutationOptions, PermutationReport, ShuffleReport};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode shuffle web.db --graph edges
  graphlode mine trees web.db --graph edges-shuffled")]
pub struct ShuffleArgs {
    /// The SQLite file
    db: PathBuf,
    /// The graph to shuffle into NAME-shuffled. It is kept [default: the only one]
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
    /// What to randomise [default: times if edges have times, else edges, or columns if there are no edges]
    #[arg(long, value_enum, value_name = "MODEL")]
    null_model: Option<NullModel>,
    /// The same seed gives the same graph
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode test web.db
  graphlode test web.db --run 2 --permutations 999 --format csv")]
#[command(mut_arg("max_results", |argument| argument.hide(true)))]
pub struct TestArgs {
    /// The SQLite file
    db: PathBuf,
    /// The run whose results to test [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    #[command(flatten)]
    options: PermutationOptions,
    #[command(flatten)]
    rows: ListOutputArgs,
    #[command(flatten)]
    limits: Limits,
}

pub fn shuffle_graph(args: &ShuffleArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Write)?;
    let graph = database.store().get_graph(args.graph.as_deref())?;
    let ShuffleReport { graph: shuffled, null_model, remarks } =
        terminal.run_cancellable(|| Ok(database.shuffle_graph(&graph, args.null_model, args.seed)?))?;
    record_graph(&shuffled);
    let [original_name, shuffled_name] = [graph.name, shuffled.name].map(|name| escape_control(&name));
    terminal.print(format_args!(
        "Shuffled '{original_name}' into '{shuffled_name}' with {}.\n",
        format_options(&format!("`null_model={}`", null_model.name()))
    ))?;
    remarks.iter().for_each(print_stderr);
    Ok(ExitCode::SUCCESS)
}

pub fn test_run(args: &TestArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_with_limits(&args.db, Access::Write, &args.limits)?;
    let run = database.store().get_run(args.run)?;
    let report = terminal.run_cancellable(|| Ok(database.test_run(&run, &args.options)?))?;
    args.rows.warn_if_truncated(terminal.print_table(args.rows.output.format, |sink| {
        database.list_permutation_tests(&run, &report.null_models, args.rows.get_limit(), sink)
    })?);

    let PermutationReport { null_models, tested_count, adjusted_count, significant_count, alpha } = report;
    print_stderr(format_args!(
        "Recounted {} in {} shuffled graphs (null model {}).",
        format_count(tested_count, "result", "results"),
        format_number(args.options.permutations.into()),
        null_models.iter().map(|model| model.name()).join(", "),
    ));
    if adjusted_count == 0 {
        print_stderr("The run has no p-values to adjust for the whole search; mine again to get them.");
    } else if 1.0 / f64::from(args.options.permutations + 1) > alpha {
        print_stderr(format_args!("That is too few for any result to reach --alpha {alpha}; raise --permutations."));
    } else {
        let significant_count = format_number(significant_count);
        print_stderr(format_args!(
            "Significant at --alpha {alpha}, adjusted for the whole search: {significant_count}."
        ));
    }
    print_stderr(format_args!("List them with: SELECT * FROM lode_permutation_tests WHERE run_id = {};", run.id));
    Ok(ExitCode::SUCCESS)
}
