//! Escaping of formulas, terminal escape sequences and bidirectional overrides in command output.

use itertools::Itertools;

use crate::common::TestDirectory;

/// Creates `t.db`, in which pattern 1 has one match for each of `names`.
fn mine_names(names: &[&str]) -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file(
        "edges.csv",
        format!("source,target\n{}", names.iter().map(|name| format!("{name},hub\n")).join("")),
    );
    directory.expect_success("import t.db edges.csv --verbatim");
    directory.expect_success("mine trees t.db --min-support 1 --max-nodes 2 --directions out --no-rules");
    directory
}

fn find_pattern(directory: &TestDirectory, condition: &str) -> i64 {
    directory.query_value("t.db", &format!("SELECT min(pattern_id) FROM lode_patterns WHERE {condition}"))
}

fn list_first_cells(csv: &str) -> Vec<&str> {
    csv.lines().skip(1).map(|line| line.split(',').next().unwrap()).filter(|&cell| cell != "hub").sorted().collect()
}

#[test]
fn stdout_escapes_only_executable_cells_and_files_escape_all_formulas() {
    let names = ["+44", "-cmd|x!A0", "=1", "@SUM(A1)", "@ann"];
    let directory = mine_names(&names);
    let id = find_pattern(&directory, "pattern = 'x1 -> _'");
    for command in [format!("matches t.db {id} --format csv"), "export t.db --graph".to_owned()] {
        let (stdout, stderr) = directory.expect_status(0, &command);
        assert_eq!(list_first_cells(&stdout), ["'-cmd|x!A0", "'=1", "'@SUM(A1)", "+44", "@ann"], "{command}");
        assert!(stderr.contains("3 cells") && stderr.contains("--verbatim"), "{stderr}");
        let (stdout, stderr) = directory.expect_status(0, &format!("{command} --verbatim"));
        assert_eq!((list_first_cells(&stdout), &*stderr), (names.to_vec(), ""), "{command}");
    }
    directory.expect_success("export t.db --graph -o graph.csv");
    let csv = std::fs::read_to_string(directory.get_path("graph.csv")).unwrap();
    assert_eq!(list_first_cells(&csv), names.map(|name| format!("'{name}")));
}

#[test]
fn graph_export_escapes_reversibly() {
    let names = ["''@b", "'=a", "'tis", "=a", "@b"];
    let directory = mine_names(&names);
    directory.expect_success("export t.db --graph -o graph.csv");
    let file = std::fs::read_to_string(directory.get_path("graph.csv")).unwrap();
    for csv in [file, directory.expect_success("export t.db --graph")] {
        let restored = list_first_cells(&csv).into_iter().map(graphlode::text::unescape_formula);
        assert_eq!(restored.sorted().collect_vec(), names);
    }
}

const CONTROL_NAME: &str = "a\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}z";

#[track_caller]
fn assert_no_control_characters(output: &str, command: &str) {
    let is_raw = |character| ['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}', '\u{2066}'].contains(&character);
    assert!(!output.contains(is_raw), "{command}: {output:?}");
}

#[test]
fn json_and_sql_encode_control_characters_losslessly() {
    let directory = mine_names(&[CONTROL_NAME, "b"]);
    let (id, constant_id) =
        (find_pattern(&directory, "pattern = 'x1 -> _'"), find_pattern(&directory, "pattern LIKE '%2J%'"));
    let run_checked = |command: &str| {
        let stdout = directory.expect_success(command);
        assert_no_control_characters(&stdout, command);
        stdout
    };
    let matches: serde_json::Value = run_checked(&format!("matches t.db {id} --format json")).parse().unwrap();
    assert!(matches.as_array().unwrap().iter().any(|row| row["x1"] == CONTROL_NAME), "{matches}");
    assert_eq!(directory.query_rows("t.db", &run_checked(&format!("explain t.db {constant_id} --sql"))), ["hub"]);
    for options in ["", "--format json"] {
        run_checked(&format!("explain t.db {constant_id} {options}"));
        run_checked(&format!("show t.db --all {options}"));
        run_checked(&format!("show t.db --summary {options}"));
    }
    for format in ["jsonl", "dot", "graphml"] {
        run_checked(&format!("export t.db --graph --format {format}"));
    }
    for format in ["svg", "html"] {
        run_checked(&format!("export t.db --result {constant_id} --format {format}"));
    }
    let csv = directory.expect_success(&format!("matches t.db {id} --format csv"));
    assert_eq!(list_first_cells(&csv), [CONTROL_NAME, "b"], "a pipe receives the exact names");
}

/// `script`, from util-linux, runs a command on a pseudo-terminal.
#[cfg(target_os = "linux")]
#[test]
fn csv_on_a_terminal_escapes_control_characters() {
    let directory = mine_names(&[CONTROL_NAME, "b"]);
    let id = find_pattern(&directory, "pattern = 'x1 -> _'");
    for arguments in [
        &format!("matches t.db {id} --format csv"),
        "export t.db --graph --verbatim",
        "export t.db --graph --format csv -o /dev/stdout",
    ] {
        let command = format!("{} {arguments} 2>/dev/null", shlex::try_quote(crate::common::BINARY).unwrap());
        let mut script = std::process::Command::new("script");
        let output = script.args(["-qec", &command, "/dev/null"]).current_dir(directory.get_path("")).output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        assert!(stdout.contains(r"a\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}z"), "{arguments}: {stdout:?}");
        assert_no_control_characters(&stdout, arguments);
    }
}
