//! `graphlode import` and `mine --from`, on the real binary.

use std::process::Stdio;

use crate::common::TestDirectory;
use crate::fixture::compress_gzip;

const EDGES: &str = "SELECT graph, source, target FROM lode_edges ORDER BY 1, 2, 3";

fn create_web_directory() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("web.csv", "source,target\na,b\nc,b\n");
    directory
}

#[test]
fn import_prints_a_report_and_dry_run_writes_nothing() {
    let directory = TestDirectory::default();
    directory.write_file("web.csv", "A food web\nPrey;Predator;Weight;Type;Note\na;b;1;eats;\n# c\na;b;2;eats;\n");
    let expected_output = "Read web.csv: delimited text, separated by semicolons
  fields: Prey = source, Predator = target, Weight = weight, Type = label, Note = property
  no direction is stated, so edges are directed; --undirected changes that
  comment lines skipped: 1 (first at line 4)
  lines above the table skipped: 1 (first at line 1)
Would import graph 'web': 2 nodes, 1 directed edge, 1 repeat dropped, 1 edge label.
";
    assert_eq!(directory.expect_success("import g.db web.csv --dry-run"), expected_output);
    assert_eq!(std::fs::read_dir(directory.get_path("")).unwrap().count(), 1);
    assert_eq!(directory.expect_success("import g.db web.csv"), expected_output.replace("Would import", "Imported"));
    assert_eq!(directory.query_rows("g.db", "SELECT * FROM lode_edges"), ["web|a|b|eats|1|||3"]);
}

#[test]
fn standard_input_may_be_gzipped() {
    let directory = TestDirectory::default();
    directory.write_file("piped", compress_gzip(b"1 2\n"));
    let input = std::fs::File::open(directory.get_path("piped")).unwrap();
    assert!(directory.build_command("import g.db -").stdin(input).stdout(Stdio::null()).status().unwrap().success());
    assert_eq!(directory.query_rows("g.db", EDGES), ["stdin|1|2"]);
}

#[test]
fn imported_data_is_stored_and_reloaded() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,label,start,end,directed\na,b,x,1,5,yes\nc,b,,,,no\n");
    directory.write_file("n.csv", "node,label,age\na,fish,3\nd,,\n");
    directory.write_file("a.csv", "node,attribute\nb,red\n");
    directory.write_file("s.csv", "node,other,penalty\nb,a,0.5\n");
    let import = "import g.db e.csv --nodes n.csv --attributes a.csv --similar s.csv --graph g";
    directory.expect_success(import);
    let rows = |view| directory.query_rows("g.db", &format!("SELECT * FROM lode_{view}"));
    assert_eq!(rows("edges"), ["g|a|b|x|1|1|5|", "g|b|c||0|||"]);
    assert_eq!(
        directory.query_rows("g.db", "SELECT graph, node, label FROM lode_nodes"),
        ["g|a|fish", "g|b|", "g|c|", "g|d|"]
    );
    assert_eq!(rows("attributes"), ["g|a|age=3|age|3", "g|b|red||red"]);
    assert_eq!(rows("similarities"), ["g|a|b|0.5"]);
    assert!(directory.expect_success(import).contains("already stored"));
}

#[test]
fn failed_import_leaves_the_database_unchanged() {
    let directory = create_web_directory();
    directory.write_file("bad.csv", "node,label\na,x\n,y\n");
    directory.expect_error(1, "import g.db web.csv --nodes bad.csv", "bad.csv, line 3");
    assert!(!directory.get_path("g.db").exists());
    directory.expect_success("import g.db web.csv");
    let before = std::fs::read(directory.get_path("g.db")).unwrap();
    directory.expect_error(1, "import g.db web.csv --nodes bad.csv --replace", "bad.csv, line 3");
    assert!(std::fs::read(directory.get_path("g.db")).unwrap() == before);
}

#[test]
fn invalid_arguments_are_reported() {
    let directory = create_web_directory();
    directory.expect_error(2, "import web.csv", "name a file to import after the database");
    directory.expect_error(1, "import g.db nothing.csv", "nothing.csv");
    std::fs::create_dir(directory.get_path("empty")).unwrap();
    directory.expect_error(1, "import g.db empty --graph g", "error: empty");
    directory.expect_error(1, "import no/g.db web.csv", "no/g.db");
    directory.expect_error(2, "import g.db web.csv --columns source,colour", "'colour' is not a role");
    directory.expect_error(2, "import g.db web.csv --node-label team", "--node-label");
    directory.expect_error(2, "mine trees g.db --undirected", "requires --from or --query");
    assert!(!directory.get_path("g.db").exists());
}

#[test]
fn a_database_may_have_any_name() {
    let directory = create_web_directory();
    for name in ["'file:a?mode=memory'", ":memory:", "'é #%20.db'"].into_iter().filter(|_| cfg!(unix)) {
        directory.expect_success(&format!("import {name} web.csv"));
        assert!(directory.expect_success(&format!("info {name}")).contains("web"));
    }
}

#[test]
fn a_different_graph_of_the_same_name_needs_replace() {
    let directory = create_web_directory();
    directory.expect_success("import g.db web.csv");
    directory.write_file("web.csv", "source,target\nx,y\n");
    directory.expect_error(1, "import g.db web.csv", "--replace");
    directory.expect_success("import g.db web.csv --replace");
    assert_eq!(directory.query_rows("g.db", EDGES), ["web|x|y"]);
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_node"), 2);
}

#[test]
fn repeated_mine_from_does_not_duplicate_the_graph() {
    let directory = create_web_directory();
    let runs = || directory.query_rows("g.db", "SELECT graph FROM lode_runs ORDER BY run_id");
    directory.expect_success("mine trees g.db --from web.csv --min-support 1");
    directory.write_file("web.csv", "From;To\nc;b\na;b\n");
    directory.expect_success("mine trees g.db --from web.csv --min-support 2");
    assert_eq!(runs(), ["web", "web"]);
    directory.expect_success("mine trees g.db --from web.csv --undirected");
    assert_eq!(runs(), ["web@1", "web@1", "web"]);
    directory.expect_success("mine trees g.db --from web.csv");
    directory.expect_success("mine trees g.db");
    assert_eq!(runs(), ["web", "web", "web@2", "web", "web"]);
    assert_eq!(directory.query_rows("g.db", EDGES), ["web|a|b", "web|c|b", "web@2|a|b", "web@2|b|c"]);
}

#[test]
fn edge_options_require_edges() {
    let directory = create_web_directory();
    directory.write_file("items.csv", "node,item\na,tea\n");
    let flags = "--columns=source,target --input-format=baskets --directed --undirected --source-type=a --target-type=a \
                 --same-nodes --list-separator=+ --blank-cells=repeat";
    for flag in flags.split(' ') {
        let name = flag.split('=').next().unwrap();
        let cause = format!("{name} applies to the file of edges, not to --attributes; give the file without");
        directory.expect_error(2, &format!("import g.db --attributes items.csv {flag}"), &cause);
    }
    // The options of the first import are not an error.
    directory.expect_success("import g.db web.csv --undirected");
    directory.expect_success("import g.db --append --attributes items.csv");
    directory.expect_error(2, "import g.db --append --nodes items.csv --undirected", "not to --nodes");
}

#[test]
fn inapplicable_option_names_the_layout_of_delimited_text() {
    let directory = create_web_directory();
    for (format, expected) in [("baskets", "baskets"), ("matrix", "a matrix"), ("adjlist", "an adjacency list")] {
        let command = format!("import g.db web.csv --columns source,target --input-format {format}");
        directory.expect_error(2, &command, &format!("--columns does not apply to {expected}"));
    }
}
