//! `graphlode predict` and `graphlode score`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::exit::build_usage_error;
use super::options::ListOutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope};
use crate::report::RowSink;
use crate::search::Limits;
use crate::store::{Access, GraphInfo, ResultKind, Run, RunStatus};
use crate::{Database, Error};

#[derive(Debug, clap::Args)]
#[command(after_help = "--source, --label, --target, --per-node and --top are for tree and closing rules.

Examples:
  graphlode predict facts.db
  graphlode predict facts.db --source vim --label depends_on
  graphlode predict shop.db --per-node 10 --format csv
  graphlode predict shop.db --node 'customer 7' --all
  graphlode predict ward.db --rule 42 --at '2024-03-07 12:00' --format csv")]
pub struct PredictArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    options: PredictionOptions,
    #[command(flatten)]
    rows: ListOutputArgs,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode score facts.db --held-out facts-test
  graphlode score facts.db --held-out test --filter valid
  graphlode score shop.db --graph next-year
  graphlode mine temporal ward.db --focus nurse --tick 1h --window 2h --until 2024-03-07
  graphlode score ward.db
  graphlode score ward.db --graph april --format csv")]
pub struct ScoreArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    options: EvaluationOptions,
    #[command(flatten)]
    rows: ListOutputArgs,
    #[command(flatten)]
    limits: Limits,
}

// Which stored rules to apply, and to which graph.
#[derive(Debug, clap::Args)]
struct ScopeArgs {
    /// The SQLite file
    db: PathBuf,
    /// The run whose rules to use [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    /// Use only this rule
    #[arg(long, value_name = "ID", conflicts_with = "run")]
    rule: Option<i64>,
    /// Use the rules on this graph [default: the one they were mined from]
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
}

impl ScopeArgs {
    fn to_scope<'a>(&self, run: &'a Run, graph: &'a GraphInfo) -> RuleScope<'a> {
        RuleScope { run, rule: self.rule, graph, is_graph_explicit: self.graph.is_some() }
    }

    /// Fails if the run has no rules.
    fn open_run(&self, terminal: &Terminal) -> anyhow::Result<(Database, Run, GraphInfo)> {
        let database = terminal.open_database(&self.db, Access::Read)?;
        let store = database.store();
        let run = match self.rule.map(|id| store.get_result(id)).transpose()? {
            Some(result) if result.kind == ResultKind::Rule => result.run,
            Some(result) => {
                return Err(build_usage_error(format!("{} {} is not a rule", result.kind.name(), result.id)));
            }
            None => store.get_run(self.run)?,
        };
        let has_rules = run.count_results(ResultKind::Rule) > 0;
        anyhow::ensure!(has_rules, "run {} has no rules; choose another with --run", run.id);
        if run.status != RunStatus::Complete && self.rule.is_none() {
            print_stderr(format_args!("Run {} is {}, so it lacks some rules.", run.id, run.status.name()));
        }
        let graph = self.graph.as_deref().map_or(Ok(run.graph.clone()), |name| store.get_graph(Some(name)))?;
        Ok((database, run, graph))
    }
}

pub fn print_predictions(args: &PredictArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let (mut database, run, graph) = args.scope.open_run(terminal)?;
    let scope = args.scope.to_scope(&run, &graph);
    let options = PredictionOptions { limit: args.rows.get_limit(), ..args.options.clone() };
    if database.get_miner(&run)?.get_predictor()?.predicts_edges() && options.is_stored(scope) {
        drop(database);
        database = (terminal.open_with_limits(&args.scope.db, Access::Write, &args.limits))
            .context("pass --no-store to only print predictions")?;
        check_scope_exists(&database, scope)?;
    }
    database.set_limits(args.limits.clone());
    print_with_remarks(&args.rows, terminal, |sink| database.predict(scope, &options, sink))
}

pub fn print_evaluation(args: &ScoreArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let (mut database, run, graph) = args.scope.open_run(terminal)?;
    let scope = args.scope.to_scope(&run, &graph);
    let mut options = EvaluationOptions { limit: args.rows.get_limit(), ..args.options.clone() };
    if database.get_miner(&run)?.get_predictor()?.predicts_edges() && options.is_stored(scope) {
        drop(database);
        database = match terminal.open_with_limits(&args.scope.db, Access::Write, &args.limits) {
            Ok(database) => database,
            Err(error @ Error::Stopped(_)) => return Err(error.into()),
            Err(error) => {
                print_stderr(format_args!("The measures are not stored: {error}"));
                options.no_store = true;
                terminal.open_database(&args.scope.db, Access::Read)?
            }
        };
        check_scope_exists(&database, scope)?;
    }
    database.set_limits(args.limits.clone());
    print_with_remarks(&args.rows, terminal, |sink| database.evaluate(scope, &options, sink))
}

/// Another writer may have dropped the graph or the run while this process waited for the lock.
fn check_scope_exists(database: &Database, RuleScope { run, graph, .. }: RuleScope) -> anyhow::Result<()> {
    anyhow::ensure!(database.store().list_graphs()?.contains(graph), "graph '{}' has changed", graph.name);
    Ok(database.store().get_run(Some(run.id)).map(drop)?)
}

fn print_with_remarks(
    rows: &ListOutputArgs,
    terminal: &Terminal,
    write_rows: impl FnOnce(&mut dyn RowSink) -> crate::Result<Vec<String>>,
) -> anyhow::Result<ExitCode> {
    let mut remarks = Vec::new();
    rows.warn_if_truncated(terminal.print_table(rows.output.format, |sink| {
        terminal.run_cancellable(|| Ok(write_rows(sink)?)).map(|sentences| remarks = sentences)
    })?);
    remarks.iter().for_each(print_stderr);
    Ok(ExitCode::SUCCESS)
}
