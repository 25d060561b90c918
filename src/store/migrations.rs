//! Creates the `lode_` tables, or migrates them to the latest schema.

use itertools::Itertools;
use rusqlite::Connection;

use super::result_key::register_key_function;
use crate::Result;

/// Each script with the schema version that it produces. The first released version is 8.
const MIGRATIONS: [(usize, &str); 2] =
    [(8, include_str!("../../migrations/0008_tables.sql")), (9, include_str!("../../migrations/0009_miners.sql"))];

/// The outcome of all migrations. It creates a new file several times as fast, because SQLite parses the whole schema
/// again after each `ALTER TABLE`.
const SCHEMA: &str = include_str!("../../sql/schema.sql");

pub(super) const LATEST_VERSION: usize = MIGRATIONS[MIGRATIONS.len() - 1].0;

pub(super) fn get_schema_version(connection: &Connection) -> Result<usize> {
    if !connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'lode_store'")?.exists([])? {
        return Ok(0);
    }
    Ok(connection.query_one("SELECT schema_version FROM lode_store", [], |row| row.get(0))?)
}

/// Call it inside a transaction. The views have to be rebuilt afterwards.
pub(super) fn apply_migrations(connection: &Connection) -> Result<()> {
    match get_schema_version(connection)? {
        LATEST_VERSION => Ok(()),
        0 => Ok(connection.execute_batch(SCHEMA)?),
        current_version => {
            remove_strict_keywords(connection).and_then(|()| execute_scripts(connection, current_version))
        }
    }
}

fn execute_scripts(connection: &Connection, current_version: usize) -> Result<()> {
    register_key_function(connection)?;
    for (_, script) in MIGRATIONS.iter().filter(|(version, _)| *version > current_version) {
        connection.execute_batch(script)?;
    }
    connection.execute("UPDATE lode_store SET schema_version = ?", [LATEST_VERSION])?;
    Ok(())
}

/// The tables of schema 8 are STRICT, which makes the whole file unreadable before SQLite 3.37. The keyword does not
/// affect the stored rows, so this follows SQLite's documented procedure for editing a definition without a copy.
fn remove_strict_keywords(connection: &Connection) -> Result<()> {
    let query =
        "SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND name GLOB 'lode_*' AND sql GLOB '*) STRICT*'";
    let tables: Vec<(String, String)> =
        connection.prepare(query)?.query_map([], |row| row.try_into())?.try_collect()?;
    let schema_cookie: i64 = connection.pragma_query_value(None, "schema_version", |row| row.get(0))?;
    connection.pragma_update(None, "writable_schema", true)?;
    for (name, sql) in tables {
        let sql = sql.replace(") STRICT,", ")").replace(") STRICT", ")");
        connection.execute("UPDATE sqlite_schema SET sql = ? WHERE type = 'table' AND name = ?", [sql, name])?;
    }
    connection.pragma_update(None, "schema_version", schema_cookie + 1)?;
    Ok(connection.execute_batch("PRAGMA writable_schema = RESET")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schema_is_the_outcome_of_the_migrations() {
        let connection = Connection::open_in_memory().unwrap();
        execute_scripts(&connection, 0).unwrap();
        let mut script =
            "-- Generated from migrations/ by `SNAPSHOTS=overwrite cargo test --lib migrations`.\n".to_owned();
        let mut statement =
            connection.prepare("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY rowid").unwrap();
        for definition in statement.query_map([], |row| row.get::<_, String>(0)).unwrap() {
            let definition = definition.unwrap();
            let code = definition.lines().map(|line| line.split_once("--").map_or(line, |(code, _)| code));
            script += &format!("{};\n", code.flat_map(str::split_whitespace).join(" "));
        }
        let counters: (i64, i64, i64, i64) =
            connection.query_one("SELECT * FROM lode_store", [], |row| row.try_into()).unwrap();
        script += &format!("INSERT INTO lode_store VALUES {counters:?};\n");
        snapbox::assert_data_eq!(script, snapbox::file!["../../sql/schema.sql"].raw());
    }
}
