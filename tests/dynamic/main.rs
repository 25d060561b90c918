//! Tests of `mine dynamic` and of the input formats for dynamic graphs.

mod agreement;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod generator;
mod inputs;
mod options;
mod oracle;
mod predictions;
mod significance;
mod summary;
mod triggers;

use common::{TestDirectory, get_dataset_path};

/// Returns a temporary directory whose `g.db` contains the bundled orders dataset.
fn import_orders() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.expect_success(&format!("import g.db {}", get_dataset_path("orders.csv")));
    directory
}

/// Returns a temporary directory with the file `name`. `lines` holds its lines, separated by semicolons.
fn create_input_file(name: &str, lines: &str) -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file(name, lines.split(';').map(|line| format!("{}\n", line.trim())).collect::<String>());
    directory
}

/// Like [`create_input_file`], and imports the file into `g.db`.
fn import_lines(name: &str, lines: &str) -> TestDirectory {
    let directory = create_input_file(name, lines);
    directory.expect_success(&format!("import g.db {name}"));
    directory
}

/// Returns the consequent, support and confidence of each rule of the latest run, sorted.
fn list_rules(directory: &TestDirectory) -> Vec<String> {
    let latest = "run_id = (SELECT max(run_id) FROM lode_runs)";
    directory.query_rows(
        "g.db",
        &format!("SELECT consequent, support, round(confidence, 2) FROM lode_rules WHERE {latest} ORDER BY 1"),
    )
}
