//! Runs the real binary in a temporary directory.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rusqlite::Connection;
use rusqlite::types::{FromSql, ValueRef};

pub const BINARY: &str = env!("CARGO_BIN_EXE_graphlode");

/// The absolute path of a file in `datasets/`, quoted for a command line.
pub fn get_dataset_path(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("datasets").join(name);
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

pub struct TestDirectory(tempfile::TempDir);

impl Default for TestDirectory {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl TestDirectory {
    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.get_path(name), contents).unwrap();
    }

    /// `graphlode ARGUMENTS`, split as a shell would.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(shlex::split(arguments).expect("balanced quotes")).current_dir(self.0.path());
        command
    }

    pub fn run_command(&self, arguments: &str) -> Output {
        self.build_command(arguments).output().unwrap()
    }

    /// Expects the exit status, and returns standard output and standard error.
    #[track_caller]
    pub fn expect_status(&self, status: i32, arguments: &str) -> (String, String) {
        let output = self.run_command(arguments);
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "graphlode {arguments}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    /// Expects success, and returns standard output.
    #[track_caller]
    pub fn expect_success(&self, arguments: &str) -> String {
        self.expect_status(0, arguments).0
    }

    /// Expects the exit status, and an error message that contains `cause`.
    #[track_caller]
    pub fn expect_error(&self, status: i32, arguments: &str, cause: &str) {
        let (_, stderr) = self.expect_status(status, arguments);
        assert!(stderr.contains(cause), "graphlode {arguments}\nexpected: {cause}\ngot: {stderr}");
    }

    pub fn open_database(&self, database: &str) -> Connection {
        Connection::open(self.get_path(database)).unwrap()
    }

    #[track_caller]
    pub fn query_value<T: FromSql>(&self, database: &str, sql: &str) -> T {
        self.open_database(database).query_one(sql, [], |row| row.get(0)).unwrap()
    }

    #[track_caller]
    pub fn query_rows(&self, database: &str, sql: &str) -> Vec<String> {
        query_rows(&self.open_database(database), sql)
    }
}

/// The rows of a query, as the `sqlite3` shell would print them: cells joined by `|`.
#[track_caller]
pub fn query_rows(connection: &Connection, sql: &str) -> Vec<String> {
    let mut statement = connection.prepare(sql).unwrap_or_else(|error| panic!("{error}\n{sql}"));
    let column_count = statement.column_count();
    let format_cell = |value: ValueRef| match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(value) => value.to_string(),
        ValueRef::Real(value) => value.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
    };
    let format_row = |row: &rusqlite::Row| {
        Ok((0..column_count).map(|index| format_cell(row.get_ref_unwrap(index))).collect::<Vec<_>>().join("|"))
    };
    statement.query_map([], format_row).unwrap().map(Result::unwrap).collect()
}

/// Executes the stored statements of a run in order. Each whose name passes `has_stored_count` must give as many rows as
/// it did in the run.
#[track_caller]
pub fn execute_statements(connection: &Connection, run_id: i64, has_stored_count: impl Fn(&str) -> bool) {
    let sql = format!(
        "SELECT name, actual_rows, sql FROM lode_statements WHERE run_id = {run_id} AND sql <> '' ORDER BY step"
    );
    for row in query_rows(connection, &sql) {
        let [name, stored_count, sql] = row.splitn(3, '|').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let mut rows = query_rows(connection, sql);
        if !name.is_empty() {
            rows = query_rows(connection, &format!("SELECT 1 FROM {name}"));
        }
        if !stored_count.is_empty() && has_stored_count(name) {
            assert_eq!(rows.len().to_string(), stored_count, "{sql}");
        }
    }
}
