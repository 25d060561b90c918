//! A miner from outside the crate works through every front end.
//!
//! This test has no harness: started with [`CLI_VARIABLE`] set, it is the `graphlode` command with the extra miner.

mod common;
#[path = "../examples/degree_miner.rs"]
mod degree_miner;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, ExitCode, Stdio};

use common::TestDirectory;
use graphlode::DatabaseOptions;
use graphlode::import::Source;

const CLI_VARIABLE: &str = "GRAPHLODE_TEST_AS_CLI";
const EDGES: &str = "source,target\nann,bo\nann,cy\nann,di\nbo,cy\nbo,di\ncy,di\n";

fn main() -> ExitCode {
    if std::env::var_os(CLI_VARIABLE).is_some() {
        return degree_miner::main();
    }
    let directory = TestDirectory::default();
    check_command_line(&directory);
    check_server(&directory);
    check_library();
    println!("custom_miner: 3 passed, 0 failed");
    ExitCode::SUCCESS
}

fn build_command(directory: &TestDirectory, arguments: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments.split(' ')).env(CLI_VARIABLE, "1").current_dir(directory.get_path(""));
    command
}

fn check_command_line(directory: &TestDirectory) {
    directory.write_file("edges.csv", EDGES);
    // The stock binary creates the file, so the miner's view has to be added to an existing schema.
    directory.expect_success("import g.db edges.csv");
    for (arguments, expected) in [
        ("mine degrees --help", "--min-degree <N>"),
        ("mine degrees g.db --min-degree 2", " 2. 'bo' has 2 outgoing edges."),
        ("show g.db --format csv", "1,ann,,,3\n2,bo,,,2\n"),
        ("explain g.db 1", "'ann' has 3 outgoing edges."),
        ("matches g.db 2 --format csv", "target\ncy\ndi\n"),
        ("export g.db --format html", "has 3 outgoing edges."),
        ("export g.db --result 1 --format svg", "degree 3"),
        ("export g.db --matches 2", "bo,cy"),
    ] {
        let output = build_command(directory, arguments).output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && stdout.contains(expected), "{arguments}: {output:?}");
    }
    assert_eq!(directory.query_rows("g.db", "SELECT node, degree FROM lode_degrees"), ["ann|3", "bo|2"]);
    directory.expect_error(2, "explain g.db 1", "there is no miner 'degrees'");
}

fn check_server(directory: &TestDirectory) {
    let mut server = build_command(directory, "serve g.db --port 0").stdout(Stdio::piped()).spawn().unwrap();
    let mut first_line = String::new();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut first_line).unwrap();
    let host = first_line.split("http://").nth(1).and_then(|url| url.split('/').next()).unwrap();
    let token = first_line.split("token=").nth(1).and_then(|rest| rest.split(' ').next()).unwrap();
    let fetch_page = |path: &str| -> std::io::Result<String> {
        let (mut stream, mut response) = (TcpStream::connect(host)?, String::new());
        write!(
            stream,
            "GET {path} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nConnection: close\r\n\r\n"
        )?;
        stream.read_to_string(&mut response).map(|_| response)
    };
    let pages = ["/runs/1", "/results/1"].map(fetch_page);
    server.kill().and_then(|()| server.wait()).unwrap();
    for page in pages.map(Result::unwrap) {
        assert!(page.contains("200 OK") && page.contains("has 3 outgoing edges.") && page.contains("<svg"), "{page}");
    }
}

fn check_library() {
    let options = DatabaseOptions { registry: degree_miner::build_registry(), ..DatabaseOptions::default() };
    let database = options.open_in_memory().unwrap();
    let source = Source::Bytes { name: "edges.csv", bytes: EDGES.as_bytes() };
    let graph = database.import_graph(&source.into(), &Default::default()).unwrap();
    let typed_run = database.mine(&graph, &degree_miner::Options { min_degree: 3 }).unwrap();
    let named_run = database.mine_by_name("degrees", &graph, serde_json::json!({"min_degree": 3})).unwrap();
    for run in [typed_run, named_run] {
        let nodes: Vec<_> = database.iter_patterns(&run).map(|pattern| pattern.unwrap().pattern).collect();
        assert_eq!(nodes, ["ann"]);
    }
}
