//! The script of a run: its stored statements up to the last table of results, for a client without graphlode.

use std::fmt::Write;

use crate::sql::escape_literals;
use crate::store::{Run, Store};
use crate::text::escape_control;
use crate::{Error, Result};

#[derive(Debug, thiserror::Error)]
#[error("run {0} has no script: only tree queries and closing rules that were mined by version 0.2 or later have one")]
struct MissingScript(i64);

/// The stock statements read `edge` in both directions, and SQLite would otherwise index it for each of them.
const EDGE_INDICES: &str = "CREATE INDEX temp.{table}_out ON {table} (source, label, target);
CREATE INDEX temp.{table}_in ON {table} (target, label, source);
";

/// Returns a script that rebuilds the frequency tables of `run`, or of its parent if it holds only rules. It ends by
/// listing the tables of results.
pub fn generate_script(store: &Store, run: &Run) -> Result<String> {
    let run_id = run.parent.unwrap_or(run.id);
    let mut statement = store.connection().prepare(
        "SELECT purpose, name, description, sql FROM lode_statement
         WHERE run_id = ?1 AND name IS NOT NULL
           AND step <= (SELECT max(step) FROM lode_statement WHERE run_id = ?1 AND purpose <> 'rules')
         ORDER BY step",
    )?;
    let rows = statement.query_map([run_id], |row| <(String, String, String, String)>::try_from(row))?;
    let (mut script, mut listing) = (String::new(), String::new());
    for row in rows {
        let (purpose, name, description, sql) = row?;
        let (description, sql) = (escape_control(&description), escape_literals(&sql, run.graph.is_remote));
        writeln!(script, "\n-- {purpose}: {description}\n{sql};").expect("writing to a string succeeds");
        if purpose == "graph" && !run.graph.is_remote && (name.ends_with("edge") || name == "satisfies") {
            script += &EDGE_INDICES.replace("{table}", &name);
        } else if purpose == "results" {
            let columns = format!("'{name}' AS name, '{}' AS template", description.replace('\'', "''"));
            writeln!(listing, "SELECT {columns}, count(*) AS row_count, max(support) AS max_support FROM {name};")
                .expect("writing to a string succeeds");
        }
    }
    if script.is_empty() {
        return Err(Error::invalid_argument(MissingScript(run_id)));
    }
    let usage = match run.graph.is_remote {
        true => "Run it on Trino, in an empty schema",
        false => "Run it on the file that holds the run. It creates only temporary tables",
    };
    Ok(format!("-- Rebuilds the frequency tables of run {run_id}. {usage}.\n{script}\n{listing}"))
}
