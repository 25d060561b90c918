//! `graphlode count`

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::OutputArgs;
use super::terminal::{Terminal, print_warning};
use crate::Error;
use crate::levelwise::Labels;
use crate::pattern::general::GraphPattern;
use crate::pattern::tree::Query;
use crate::report::{TableFormat, Value};
use crate::store::{Access, GraphInfo, Store};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode count web.db \"a -> b -> c -> a, not b -> a\" --distinct
  graphlode count web.db \"x {<- 'herring', -> _}\"
  graphlode count web.db \"SELECT DISTINCT a.source, b.target FROM edges a, edges b WHERE a.target = b.source\"")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// A pattern in the notation, or a tree query as a SELECT DISTINCT over the edges
    query: String,
    #[command(flatten)]
    pattern: PatternArgs,
    /// Read the query as `mine trees` with these labels prints it. This matters only if some labels are missing
    #[arg(long, value_enum)]
    labels: Option<Labels>,
    #[command(flatten)]
    output: OutputArgs,
}

// The flags that go with a pattern of the user's own.
#[derive(Debug, clap::Args)]
pub struct PatternArgs {
    /// The graph in which to match a pattern [default: the only one]
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
    /// Match the nodes of a pattern with different nodes
    #[arg(long)]
    distinct: bool,
}

impl PatternArgs {
    /// Parses `text`, and returns it with its graph.
    pub fn resolve(&self, text: &str, store: &Store) -> crate::Result<(GraphPattern, GraphInfo)> {
        let pattern = text.parse::<GraphPattern>().map_err(Error::invalid_argument)?;
        let graph = store.get_graph(self.graph.as_deref().or(pattern.as_tree().and_then(Query::graph)))?;
        warn_about_unquoted_nodes(pattern.iter_variables(), store, &graph)?;
        Ok((pattern.with_distinct(self.distinct), graph))
    }

    /// Returns the id that `text` is, or `None` for a pattern.
    pub fn parse_result_id(&self, text: &str) -> crate::Result<Option<i64>> {
        match text.trim().parse() {
            Ok(_) if self.graph.is_some() || self.distinct => {
                Err(Error::invalid_argument("`graph` and `distinct` apply to a pattern, not to the id of a result"))
            }
            id => Ok(id.ok()),
        }
    }
}

pub fn parse_query(text: &str) -> crate::Result<Query> {
    text.parse::<Query>().map_err(Error::invalid_argument)
}

/// An unquoted node name is a valid variable, which silently changes the meaning of a query.
pub fn warn_about_unquoted_nodes<'a>(
    variables: impl Iterator<Item = (usize, &'a str)>,
    store: &Store,
    graph: &GraphInfo,
) -> crate::Result<()> {
    if graph.is_remote {
        return Ok(());
    }
    let graph = store.load_graph(graph)?;
    for (_, name) in variables.filter(|(_, name)| graph.find_node(name).is_some()) {
        print_warning(format_args!(
            "Here {name} is a variable, which stands for any node. For the node, write '{name}'."
        ));
    }
    Ok(())
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Read)?;
    let (pattern, graph) = args.pattern.resolve(&args.query, database.store())?;
    let support = terminal.run_cancellable(|| Ok(database.count_pattern(&graph, &pattern, args.labels)?))?;
    if args.output.format == TableFormat::Table {
        terminal.print(format_args!("{support}\n"))?;
    } else {
        terminal.print_table(args.output.format, |sink| {
            sink.write_header(&["pattern", "support"])?;
            sink.write_row(vec![Value::Text(pattern.to_string()), Value::Integer(support as i64)])
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
