//! Runs every command and query that the README and the manual show.
//!
//! Each page runs top to bottom in a temporary directory that holds `datasets/` and `sql/`. In a `console` block, a line
//! that starts with `$ ` is run by the shell, and the lines under it are its output: `[..]` stands for any text, and a
//! line of `...` for any lines. A command with no lines under it only has to succeed. An `sql` block runs on the
//! database that the page named last, and must return a row. The tests of the Python package run the `python` blocks of
//! `docs/python.md`. Any other block must be marked `text`, and is not run.

#![cfg(unix)]

mod common;

use std::path::Path;
use std::process::Command;

use common::{BINARY, TestDirectory};
use itertools::Itertools;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn every_page_runs_as_shown() {
    let manual = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    // Set PAGE to part of a file name to run only that page.
    let name_filter = std::env::var("PAGE").unwrap_or_default();
    let pages = manual.chain([Path::new(ROOT).join("README.md")]).filter(|page| {
        page.extension().is_some_and(|extension| extension == "md")
            && page.file_name().unwrap().to_string_lossy().contains(&name_filter)
    });
    let (command_counts, failed_pages): (Vec<usize>, Vec<_>) =
        pages.map(|page| std::panic::catch_unwind(|| run_page(&page)).map_err(|_| page)).partition_result();
    assert!(failed_pages.is_empty(), "these pages differ from the program's output: {failed_pages:?}");
    assert!(command_counts.iter().sum::<usize>() > 0, "no page shows a command");
}

fn run_page(page: &Path) -> usize {
    let directory = TestDirectory::default();
    for name in ["datasets", "sql"] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(name), directory.get_path(name)).unwrap();
    }
    let text = std::fs::read_to_string(page).unwrap();
    let (mut database, mut command_count) = (None, 0);
    for block in text.split("```").skip(1).step_by(2) {
        if let Some(session) = block.strip_prefix("console") {
            for step in session.replace("\\\n", "").split("\n$ ").skip(1) {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                database = command.split(' ').find(|word| word.ends_with(".db")).map(str::to_owned).or(database);
                run_command(&directory, page, command, expected);
                command_count += 1;
            }
        } else if let Some(queries) = block.strip_prefix("sql\n") {
            let database = database.as_deref().expect("a command names the database before any query");
            for query in queries.split(";\n").filter(|query| !query.trim().is_empty()) {
                assert!(!directory.query_rows(database, query).is_empty(), "{}: no rows from {query}", page.display());
            }
        } else {
            let language = block.lines().next().unwrap_or_default();
            let is_allowed = language == "text" || (language == "python" && page.ends_with("docs/python.md"));
            assert!(is_allowed, "{}: no test runs a block marked `{language}`", page.display());
        }
    }
    command_count
}

fn run_command(directory: &TestDirectory, page: &Path, command: &str, expected: &str) {
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let script = format!("exec 2>&1; {}", command.replace("cargo run --profile quick -q --", "graphlode"));
    let output = Command::new("sh")
        .args(["-c", &script])
        .env("PATH", path)
        .current_dir(directory.get_path(""))
        .output()
        .unwrap();
    let actual = String::from_utf8(output.stdout).unwrap();
    if expected.trim().is_empty() {
        assert!(output.status.success(), "{}: {command}\n{actual}", page.display());
    } else {
        println!("{}: {command}", page.display());
        snapbox::Assert::new().normalize_paths(false).eq(actual.trim_end(), expected.trim_end());
    }
}
