//! The errors of opening a database and of looking up its graphs, runs and results.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    #[error("no such file; `graphlode import` creates one")]
    FileNotFound,
    #[error("not a SQLite database; the first argument is the database, and a graph file comes after it")]
    NotADatabase,
    #[error("holds no graph yet; add one with `graphlode import`")]
    NoGraphs,
    #[error("written by a newer graphlode (schema {version}; the latest supported is {supported}); upgrade to open it")]
    NewerSchema { version: usize, supported: usize },
    #[error("opened for reading only")]
    ReadOnly,
    #[error("the file is read-only; make it writable, or work on a copy")]
    WriteProtected,
    #[error("the file was renamed or deleted while it was being written; a renamed file has the rows stored so far")]
    FileMoved,
    #[error("there is no graph '{name}'; the file holds: {}", available.join(", "))]
    UnknownGraph { name: String, available: Vec<String> },
    #[error("the file holds several graphs; choose one with `graph`: {}", .0.join(", "))]
    AmbiguousGraph(Vec<String>),
    #[error("a different graph is already named '{0}'; pass `replace`, or another name with `graph`")]
    GraphExists(String),
    #[error(
        "the edges of graph '{0}' are in a remote table, not in this file; `graphlode explain` gives the SELECT that \
         lists a result's matches there"
    )]
    RemoteEdges(String),
    #[error("cannot append to graph '{name}': {cause}")]
    Append { name: String, cause: Box<AppendError> },
    #[error("graph '{name}' has {run_count} run(s); pass `with_runs` to drop them with it")]
    GraphHasRuns { name: String, run_count: usize },
    #[error("the rules of run {child} refer to the patterns of run {run}; drop run {child} first")]
    RunHasChild { run: i64, child: i64 },
    #[error("the file holds no run yet; start one with `graphlode mine`")]
    NoRuns,
    #[error("there is no run {0}; `graphlode runs` lists them")]
    UnknownRun(i64),
    #[error("there is no pattern, rule or anomaly {0}; `graphlode show` lists them")]
    UnknownResult(i64),
    #[error("the stored graph is damaged: its lode_ tables were changed by another program")]
    Corrupt,
}

/// Why an input cannot be appended to a graph.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AppendError {
    #[error("it is a selection from another graph; append to that one")]
    Derived,
    #[error("the graph or the input is a set of tables; `graphlode refresh` reads the tables again")]
    Tables,
    #[error("the graph or the input is a change log; import the whole log with `replace`")]
    History,
    #[error(
        "the graph or the input has intervals without a start or an end, whose bounds depend on all edges; import all \
         edges with `replace`"
    )]
    OpenIntervals,
    #[error(
        "the nodes have display names instead of their keys, so the input must list all of them under the same names, \
         but it lacks '{0}'; pass the whole node table as `nodes`, or import everything with `replace`"
    )]
    DisplayNames(String),
    #[error("its edges are {0}, and those of the input are not; pass `{0}`")]
    Direction(&'static str),
    #[error("either its times or those of the input are dates, and the others are plain numbers; set `time_unit`")]
    TimeUnit,
    #[error("the times do not fit in 64 bits with the decimals of both the graph and the input")]
    TimeOverflow,
    #[error(
        "node '{node}' has the {field} '{}' in the graph and '{}' in the input; import everything with `replace` to \
         change a stored node", values[0], values[1]
    )]
    NodeConflict { node: String, field: String, values: [String; 2] },
}
