//! Files that are read-only, that are no database, or that are the user's own.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use itertools::Itertools;

use crate::common::{BINARY, TestDirectory};
use crate::fixture::{IMPORT_COMMAND, MINERS, MinerCase, assert_intact, import_graph, write_graph};

fn list_write_commands() -> impl Iterator<Item = String> {
    MINERS
        .map(MinerCase::get_short_command)
        .into_iter()
        .chain([format!("{IMPORT_COMMAND} --graph other"), "drop g.db --graph edges".into()])
}

/// The names of the files in the directory, and the bytes of the database.
fn snapshot_files(directory: &TestDirectory) -> (Vec<std::ffi::OsString>, Vec<u8>) {
    let names = std::fs::read_dir(directory.get_path("")).unwrap().map(|file| file.unwrap().file_name());
    (names.sorted().collect(), std::fs::read(directory.get_path("g.db")).unwrap())
}

#[track_caller]
fn assert_refused_unmodified(directory: &TestDirectory, cause: &str) {
    let before = snapshot_files(directory);
    for command in list_write_commands().chain(["info g.db".into(), "show g.db".into()]) {
        directory.expect_error(1, &command, cause);
    }
    assert!(snapshot_files(directory) == before);
}

#[test]
fn non_database_or_newer_schema_is_refused_unmodified() {
    let directory = import_graph();
    directory.open_database("g.db").execute("UPDATE lode_store SET schema_version = schema_version + 1", []).unwrap();
    assert_refused_unmodified(&directory, "g.db: written by a newer graphlode");
    for contents in ["source,target\na,b\n".repeat(500), "a,b".into()] {
        directory.write_file("g.db", contents);
        assert_refused_unmodified(&directory, "g.db: not a SQLite database");
    }
}

#[test]
fn truncated_file_is_refused_unmodified() {
    let directory = import_graph();
    let (_, bytes) = snapshot_files(&directory);
    directory.write_file("g.db", &bytes[..bytes.len() / 2]);
    assert_refused_unmodified(&directory, "g.db: database disk image is malformed");
}

#[test]
fn only_an_import_creates_or_starts_a_file() {
    let directory = TestDirectory::default();
    for miner in MINERS {
        directory.expect_error(1, &miner.get_short_command(), "no such file");
    }
    assert_eq!(std::fs::read_dir(directory.get_path("")).unwrap().count(), 0);
    directory.write_file("g.db", "");
    directory.expect_error(1, &MINERS[0].get_short_command(), "holds no graph");
    assert_eq!(snapshot_files(&directory), (vec!["g.db".into()], Vec::new()));
}

#[test]
fn a_read_only_file_or_directory_can_be_read_and_is_not_written() {
    const UNPRIVILEGED_UID: u32 = 65_534;
    let (directory, programs) = (import_graph(), TestDirectory::default());
    directory.expect_status(3, &format!("{} --max-results 5", MINERS[0].get_short_command()));
    let set_mode = |path, mode| std::fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    // Root may write anything, so it runs the program as another user, from a directory that this user can enter. A
    // child makes the copy: a file that another thread's fork holds open for writing could not be run.
    let is_root = std::fs::metadata(directory.get_path("g.db")).unwrap().uid() == 0;
    assert!(Command::new("cp").arg(BINARY).arg(programs.get_path("graphlode")).status().unwrap().success());
    set_mode(programs.get_path(""), 0o755);
    let run = |arguments: &str| {
        let mut command = Command::new(programs.get_path("graphlode"));
        command.args(arguments.split_whitespace()).current_dir(directory.get_path(""));
        let output =
            if is_root { command.uid(UNPRIVILEGED_UID).gid(UNPRIVILEGED_UID).output() } else { command.output() }
                .unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let before = snapshot_files(&directory);
    for (file_mode, directory_mode, cause) in [
        (0o444, 0o777, "read-only"),
        (if is_root { 0o644 } else { 0o444 }, 0o777, "read-only"),
        (0o666, 0o555, "its directory"),
        (0o444, 0o555, "its directory"),
    ] {
        set_mode(directory.get_path("g.db"), file_mode);
        set_mode(directory.get_path(""), directory_mode);
        for command in list_write_commands() {
            let (exit, message) = run(&command);
            assert!(exit == Some(1) && message.contains(cause), "{command}: {message}");
        }
        for command in ["runs g.db", "show g.db", "explain g.db 1", "matches g.db 1", "count g.db x->y"] {
            let (exit, message) = run(command);
            assert!(exit == Some(0) && !message.is_empty(), "{command}: {message}");
        }
        assert!(snapshot_files(&directory) == before, "{:?}", snapshot_files(&directory).0);
    }
    directory.write_file("g.db-lode-lock", "");
    [("g.db", 0o666), ("", 0o777), ("g.db-lode-lock", 0o444)]
        .into_iter()
        .for_each(|(name, mode)| set_mode(directory.get_path(name), mode));
    assert_eq!(run("drop g.db --run 1").0, Some(0), "a lock file of another user does not block");
}

#[test]
fn a_users_own_database_keeps_its_tables_and_pragmas() {
    let directory = TestDirectory::default();
    write_graph(&directory);
    let user_schema =
        "PRAGMA page_size = 1024; PRAGMA encoding = 'UTF-16le'; PRAGMA user_version = 42; PRAGMA application_id = 7;
               CREATE TABLE edges (source, target); CREATE TABLE nodes (id INTEGER PRIMARY KEY AUTOINCREMENT);
               CREATE TABLE runs (node REFERENCES nodes); CREATE VIEW patterns AS SELECT * FROM edges;
               INSERT INTO edges VALUES ('mine', 'yours'); INSERT INTO runs VALUES (NULL)";
    directory.open_database("g.db").execute_batch(user_schema).unwrap();
    let pragmas = ["user_version", "application_id", "journal_mode", "page_size", "encoding", "auto_vacuum"];
    let query_user_objects = || {
        let tables = ["SELECT * FROM sqlite_schema WHERE tbl_name NOT GLOB 'lode_*'", "SELECT * FROM edges, runs"];
        let queries = pragmas.map(|name| format!("PRAGMA {name}")).into_iter().chain(tables.map(String::from));
        queries.flat_map(|sql| directory.query_rows("g.db", &sql)).collect_vec()
    };
    let objects = || directory.query_rows("g.db", "SELECT name FROM sqlite_schema");
    let before = query_user_objects();
    directory.expect_success(IMPORT_COMMAND);
    let after_import = objects();
    MINERS.iter().for_each(|miner| drop(directory.expect_success(&miner.get_short_command())));
    assert_eq!(objects(), after_import);
    assert_intact(&directory);
    directory.expect_success("drop g.db --graph edges --with-runs");
    assert_eq!(query_user_objects(), before);
    assert_eq!(snapshot_files(&directory).0, ["edges.csv", "g.db", "items.csv", "nodes.csv"]);
    for table in
        directory.query_rows("g.db", "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'lode_*'")
    {
        let rows: i64 = directory.query_value("g.db", &format!("SELECT count(*) FROM {table}"));
        assert_eq!(rows, i64::from(table == "lode_store"), "{table}");
    }
}

#[test]
fn drop_all_restores_the_users_schema() {
    let directory = TestDirectory::default();
    write_graph(&directory);
    directory
        .open_database("g.db")
        .execute_batch("CREATE TABLE lodger (name); INSERT INTO lodger VALUES ('ann')")
        .unwrap();
    let schema = directory.query_rows("g.db", "SELECT * FROM sqlite_schema");
    directory.expect_success(IMPORT_COMMAND);
    directory.expect_success(&MINERS[0].get_short_command());
    directory.expect_success("drop g.db --all");
    assert_eq!(directory.query_rows("g.db", "SELECT * FROM sqlite_schema"), schema);
    assert_eq!(directory.query_rows("g.db", "SELECT * FROM lodger"), ["ann"]);
    directory.expect_success(IMPORT_COMMAND);
}
