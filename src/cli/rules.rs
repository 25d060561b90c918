//! `graphlode rules`

use std::path::PathBuf;
use std::process::ExitCode;

use super::count::{parse_query, warn_about_unquoted_nodes};
use super::options::OutputArgs;
use super::summary::finish_run;
use super::terminal::Terminal;
use crate::pattern::tree::Query;
use crate::search::{Limits, Ratio};
use crate::store::Access;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode rules web.db --min-confidence 0.9
  graphlode rules web.db --lhs \"x <- 'herring'\"
  graphlode rules web.db --lhs \"SELECT DISTINCT e.target FROM edges e WHERE e.source = 'herring'\"")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// The run whose queries to use [default: the latest of `mine trees`]
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    /// Only rules from this query: in the notation, or as a SELECT DISTINCT over the edges
    #[arg(long, value_name = "QUERY")]
    lhs: Option<String>,
    /// Keep rules that hold at least this often, from 0 to 1
    #[arg(long, value_name = "C", default_value_t = Ratio::HALF)]
    min_confidence: Ratio,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    limits: Limits,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let antecedent = args.lhs.as_deref().map(parse_query).transpose()?;
    let database = terminal.open_with_limits(&args.db, Access::Write, &args.limits)?;
    let latest_run_id = (database.store().list_runs()?.into_iter())
        .filter(|run| antecedent.as_ref().and_then(Query::graph).is_none_or(|graph| run.graph.name == graph))
        .rfind(|run| database.get_miner(run).is_ok_and(|miner| miner.get_query_engine().is_ok()))
        .map(|run| run.id);
    let source = database.store().get_run(args.run.or(latest_run_id))?;
    let run =
        terminal.run_cancellable(|| Ok(database.mine_rules(&source, antecedent.as_ref(), args.min_confidence)?))?;
    antecedent
        .map_or(Ok(()), |query| warn_about_unquoted_nodes(query.iter_variables(), database.store(), &run.graph))?;
    finish_run(&database, &run, &args.output, terminal)
}
