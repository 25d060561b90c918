//! A database that the release with schema 8 wrote opens with the same contents.
//!
//! That release ran `schema-8-commands.txt` on the CSV files here to write `schema-8.db.gz`, and printed
//! `schema-8-output.txt` from it. The file's own views, before it is migrated, give the expected rows.

#[path = "../common/mod.rs"]
mod common;

use std::io::Read;

use common::{TestDirectory, query_rows};
use itertools::Itertools;
use rusqlite::Connection;

/// The columns whose values a migration may change.
const MIGRATED_COLUMNS: [&str; 3] = ["miner", "options", "sql"];

/// The flags that `CHANGELOG.md` gives for the results of 0.1.0, each with the text of the commands that need it.
const UPGRADE_FLAGS: [(&str, &str); 4] = [
    ("--labels both", "--no-label-rules"),
    ("mine dynamic", "--confidence steps"),
    ("generate g.db motif", "--allow-disconnected"),
    ("mine approx", "--allow-disconnected"),
];

/// The columns that a new run computes differently, as it does the results of its summary. An attribute's
/// `value` is a number in a new graph; the column `attribute` has its text.
const REDEFINED_COLUMNS: [&str; 3] = ["lift", "score", "value"];

/// A helper view of schema 8 that the manual does not show.
const PRIVATE_VIEW: &str = "lode_approx_witness";

/// Returns a directory with two copies of the fixture: `g.db`, and `released.db`, which graphlode never opens.
fn extract_fixture() -> TestDirectory {
    let (directory, mut bytes) = (TestDirectory::default(), Vec::new());
    flate2::read::GzDecoder::new(&include_bytes!("schema-8.db.gz")[..]).read_to_end(&mut bytes).unwrap();
    directory.write_file("g.db", &bytes);
    directory.write_file("released.db", &bytes);
    directory
}

#[track_caller]
fn assert_views_equal(
    released: &Connection,
    actual: &Connection,
    ignored_columns: &[&str],
    ignored_views: &[&str],
    normalise_row: fn(String) -> String,
) {
    let views = query_rows(released, "SELECT name FROM sqlite_schema WHERE type = 'view'");
    for view in views.iter().filter(|view| *view != PRIVATE_VIEW && !ignored_views.contains(&view.as_str())) {
        let columns = query_rows(released, &format!("SELECT name FROM pragma_table_info('{view}')"));
        let columns = columns.iter().filter(|column| !ignored_columns.contains(&column.as_str()));
        let sql = format!("SELECT {} FROM {view}", columns.map(|column| format!("quote(\"{column}\")")).join(", "));
        let [expected, actual] =
            [released, actual].map(|connection| query_rows(connection, &sql).into_iter().map(normalise_row).sorted());
        assert!(expected.len() > 0, "{view} is empty in the fixture");
        assert_eq!(actual.len(), expected.len(), "{view}");
        actual.zip(expected).for_each(|(actual, expected)| assert_eq!(actual, expected, "{sql}"));
    }
}

#[test]
fn every_view_has_the_same_rows_after_migration() {
    let directory = extract_fixture();
    directory.expect_success("runs g.db");
    let [released, migrated] = ["released.db", "g.db"].map(|name| directory.open_database(name));
    let ignored_columns = [&MIGRATED_COLUMNS[..], &["purpose"]].concat();
    assert_views_equal(&released, &migrated, &ignored_columns, &[], std::convert::identity);
    let list_statements = |connection, column| query_rows(connection, &format!("SELECT {column} FROM lode_statements"));
    assert_eq!(list_statements(&migrated, "description"), list_statements(&released, "purpose"));
    assert_eq!(list_statements(&migrated, "DISTINCT purpose"), ["count", "rules"]);
    directory.expect_error(2, "explain g.db --run 1 --script", "run 1 has no script");
    assert!(directory.expect_success("explain g.db --run 1").contains("FROM count_f1(7)"));
    assert!(directory.expect_success("table g.db 1 --run 1").contains("support"));
    assert_eq!(query_rows(&migrated, "PRAGMA integrity_check"), ["ok"]);
    let miners = query_rows(&migrated, "SELECT DISTINCT miner FROM lode_runs ORDER BY 1");
    assert_eq!(miners, ["approx", "closed", "dynamic", "horn_rules", "temporal", "trees"]);
}

#[test]
fn migrated_schema_equals_a_new_schema() {
    let directory = extract_fixture();
    directory.expect_success("runs g.db");
    directory.expect_success("generate new.db shop");
    let sql = r#"SELECT s.type, s.name, c.name, c.type, c."notnull", t.strict
                 FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c LEFT JOIN pragma_table_list(s.name) t
                 ORDER BY s.name, c.cid"#;
    assert_eq!(directory.query_rows("g.db", sql), directory.query_rows("new.db", sql));
}

#[test]
fn stored_results_have_the_same_matches() {
    let directory = extract_fixture();
    for step in include_str!("schema-8-output.txt").split("$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap();
        let actual = directory.expect_success(command);
        // Later releases may append columns.
        assert_eq!(actual.lines().count(), expected.lines().count(), "{command}");
        assert!(
            actual.lines().zip(expected.lines()).all(|(actual, expected)| actual.starts_with(expected)),
            "{command}"
        );
    }
}

#[test]
fn every_stored_run_can_be_summarised_exported_and_dropped() {
    let directory = extract_fixture();
    for run_id in directory.query_rows("released.db", "SELECT run_id FROM lode_runs ORDER BY 1 DESC") {
        assert!(directory.expect_success(&format!("show g.db --run {run_id} --summary")).contains("complete) found"));
        assert!(directory.expect_success(&format!("export g.db --run {run_id} --format html")).contains("<svg"));
    }
    directory.expect_success("rules g.db --run 2 --min-confidence 0.9");
    let count_sql = "SELECT rules FROM lode_runs WHERE parent_run_id = 2 AND options ->> 'lhs' IS NULL";
    assert!(directory.query_rows("g.db", count_sql).iter().all_equal());
    for graph in ["edges", "motif", "dynamic"] {
        directory.expect_success(&format!("drop g.db --graph {graph} --with-runs"));
    }
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_rule"), 0);
}

#[test]
fn released_commands_store_the_same_rows() {
    let directory = extract_fixture();
    std::fs::remove_file(directory.get_path("g.db")).unwrap();
    directory.write_file("edges.csv", include_str!("edges.csv"));
    directory.write_file("nodes.csv", include_str!("nodes.csv"));
    directory.write_file("items.csv", include_str!("items.csv"));
    for command in include_str!("schema-8-commands.txt").lines() {
        let upgrade_flags = UPGRADE_FLAGS.iter().filter(|(text, _)| command.contains(text)).map(|(_, flags)| flags);
        directory.expect_success(&format!("{command} {}", upgrade_flags.format(" ")));
    }
    let [released, actual] = ["released.db", "g.db"].map(|name| directory.open_database(name));
    // The migration computes the same keys as a new run, where the notation is the same.
    let migrated = extract_fixture();
    migrated.expect_success("runs g.db");
    let sql = "SELECT result_key FROM lode_patterns WHERE NOT instr(pattern, char(39, 39)) AND run_id = ?1 UNION ALL
               SELECT result_key FROM lode_rules WHERE NOT instr(antecedent || consequent, char(39, 39)) AND run_id = ?1";
    for run_id in query_rows(&actual, "SELECT run_id FROM lode_runs") {
        let [old_keys, new_keys] =
            [&migrated, &directory].map(|directory| directory.query_rows("g.db", &sql.replace("?1", &run_id)));
        let old_keys = std::collections::HashSet::<_>::from_iter(old_keys);
        assert!(new_keys.iter().all(|key| old_keys.contains(key)), "run {run_id}");
    }
    // 0.1.0 printed a missing label as nothing, where a new run prints ''.
    let volatile_columns = ["imported_at", "started_at", "updated_at", "seconds", "notes", "sql"];
    assert_views_equal(
        &released,
        &actual,
        &[&MIGRATED_COLUMNS[..], &REDEFINED_COLUMNS, &volatile_columns].concat(),
        &["lode_highlights", "lode_statements"],
        |row| row.replace("-['''']->", "->").replace("<-['''']-", "<-").replace(":''''", ""),
    );
}

/// `.ci/run` installs SQLite 3.30, and names its shell in `OLDEST_SQLITE3`.
#[test]
#[ignore = "needs the shells of SQLite 3.30 and 3.40"]
fn schema_parses_in_sqlite_3_30_and_views_run_in_the_stock_shell() {
    let directory = extract_fixture();
    directory.expect_success("runs g.db");
    directory.expect_success("generate new.db shop");
    let run_shell = |program: &str, database: &str, sql: &str| {
        let output = std::process::Command::new(program).arg(directory.get_path(database)).arg(sql).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let oldest_shell = std::env::var("OLDEST_SQLITE3").unwrap();
    let sql = "CREATE TABLE own (value); INSERT INTO own VALUES (7); SELECT value FROM own; PRAGMA integrity_check";
    assert!(run_shell(&oldest_shell, "released.db", sql).contains("malformed database schema"));
    for database in ["g.db", "new.db"] {
        assert_eq!(run_shell(&oldest_shell, database, sql), "7\nok\n");
    }
    for view in directory.query_rows("g.db", "SELECT name FROM sqlite_schema WHERE type = 'view'") {
        let row_count: usize = directory.query_value("g.db", &format!("SELECT count(*) FROM {view}"));
        let sql = format!("CREATE TEMP TABLE copy AS SELECT * FROM {view}; SELECT count(*) FROM copy");
        assert_eq!(run_shell("sqlite3", "g.db", &sql), format!("{row_count}\n"), "{view}");
    }
}
