//! JSON, DOT, Turtle, XES, TU collections, Neo4j's bulk format and baskets.

use graphlode::import::Format;

use crate::common::TestDirectory;
use crate::fixture::{Fixture, create_fixture};

#[test]
fn reads_json_graphs() {
    for text in [
        r#"{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]}"#,
        r#"{"elements": {"nodes": [{"data": {"id": "a"}}], "edges": [{"data": {"source": "a", "target": "b"}}]}}"#,
        r#"{"elements": [{"data": {"id": "a"}}, {"data": {"source": "a", "target": "b"}}]}"#,
        r#"{"graph": {"nodes": {"a": {}, "b": {}}, "edges": [{"source": "a", "target": "b"}]}}"#,
        r#"{"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"from": "a", "to": "b", "weight": NaN}]}"#,
        r#"{"directed": true, "nodes": [{"id": "a"}, {"id": "b"}], "adjacency": [[{"id": "b"}], []]}"#,
        r#"[{"source": "a", "target": "b"}]"#,
        r#"[["a", "b"]]"#,
        "{\"type\": \"node\", \"id\": \"a\"}\n{\"type\": \"relationship\", \"start\": {\"id\": \"a\"}, \"end\": {\"id\": \"b\"}}",
    ] {
        create_fixture(text).assert_graph("a>b");
    }
    create_fixture("{\"source\": 1, \"target\": 2.0}\n{\"source\": 2,").assert_error(&["line 2"]);
    create_fixture("{\"source\": 1, \"target\": 2.0}\n").assert_graph("1>2");
}

#[test]
fn reads_dot_graphs() {
    create_fixture("/* c */ strict graph { a -- {b c} -- d }").assert_graph("a~b; a~c; b~d; c~d");
    create_fixture("digraph { edge [label=x]; a:port -> b [dir=back]; a -> c [dir=none] }")
        .assert_graph("a~c[x]; b>a[x]");
    create_fixture("digraph {\n a -> \n}").assert_error(&["line 3", "not valid DOT"]);
    create_fixture(format!("digraph {}{}", "{".repeat(200), "}".repeat(200))).assert_error(&["nested too deeply"]);
}

#[test]
fn anonymous_blank_nodes_have_repeatable_names() {
    create_fixture("PREFIX : <urn:>\n:a :p [ :q 1 ] .")
        .assert_graph("_:b0>\"1\"^^<http://www.w3.org/2001/XMLSchema#integer>[urn:q]; urn:a>_:b0[urn:p]");
    create_fixture("@prefix : <urn:> .\n:a :p .").assert_error(&["line 2"]);
}

#[test]
fn reads_a_tu_collection_from_its_file_or_its_directory() {
    let directory = TestDirectory::default();
    std::fs::create_dir(directory.get_path("TOY")).unwrap();
    for (suffix, text) in [
        ("A", "1, 2\n2, 1\n3, 4\n4, 3\n"),
        ("graph_indicator", "1\n1\n2\n2\n"),
        ("node_labels", "0\n1\n0\n0\n"),
        ("edge_labels", "5\n5\n6\n6\n"),
    ] {
        directory.write_file(&format!("TOY/TOY_{suffix}.txt"), text);
    }
    for path in ["TOY", "TOY/TOY_A.txt"] {
        directory.expect_success(&format!("import g.db {path} --graph g"));
        let edges = directory.query_rows("g.db", "SELECT source, target, label, directed FROM lode_edges");
        assert_eq!(edges, ["1:1|1:2|5|0", "2:3|2:4|6|0"]);
    }
    directory.write_file("TOY/TOY_graph_labels.txt", crate::fixture::encode_utf16("7\r8\r \r", u16::to_le_bytes));
    directory.expect_success("import g.db TOY --graph labelled");
    let classes = "SELECT value FROM lode_attributes WHERE field = 'graph_label' ORDER BY node";
    assert_eq!(directory.query_rows("g.db", classes), ["7", "7", "8", "8"]);
    directory.write_file("TOY/TOY_graph_labels.txt", "7\n");
    directory.expect_error(1, "import g.db TOY", "TOY_graph_labels.txt has 1 lines; expected 2");
    directory.write_file("TOY/TOY_node_labels.txt", "0\n");
    directory.expect_error(1, "import g.db TOY", "TOY_node_labels.txt has 1 lines; expected 4");
}

#[test]
fn neo4j_id_spaces_keep_nodes_apart() {
    let edges = create_fixture(":START_ID(Actor),role:string,:END_ID(Movie),:TYPE\n1,Neo,1,IN\n");
    let nodes = Some("id:ID(Movie),year:int,:LABEL\n1,1999,Film;Classic\n");
    Fixture { nodes, ..edges }.assert_graph("Actor:1>Movie:1[IN]; Actor:1:Actor; Movie:1:Classic:Film{year=1999}");
}

#[test]
fn reads_baskets() {
    create_fixture("1 2 5 \n1 3\n1 2 3 4\n").assert_graph("1{1,2,5}; 2{1,3}; 3{1,2,3,4}");
    create_fixture("@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=jam\n1 2\n2\n").assert_graph("1{jam,tea}; 2{jam}");
    create_fixture("tea,jam,rye\nTrue,False,True\n").assert_graph("1{rye,tea}");
    let as_baskets = |text| create_fixture(text).with_options(|options| options.input_format = Some(Format::Baskets));
    as_baskets("a,b\nb,c\n").assert_graph("1{a,b}; 2{b,c}");
    as_baskets("id,tea,jam\nt1,1,0\nt2,1,1\n").assert_graph("t1{tea}; t2{jam,tea}");
    // An adjacency list has the same shape, and is not taken for baskets.
    create_fixture("1 2 3 4\n2 3 4\n3 4\n").assert_error(&["--input-format adjacency-list"]);
}

#[test]
fn a_node_table_must_match_the_edges() {
    let fixture = Fixture { nodes: Some("id,login\n1,a\n2,b\n"), ..create_fixture("source,target\na,b\n") };
    fixture.assert_error(&["no value of column 'id'", "--node-key login"]);
    fixture.with_options(|options| options.node_key = Some("login".into())).assert_graph("a>b; a{id=1}; b{id=2}");
    let one_hot = Some(",tea,jam\n0,1,0\n1,1,1\n");
    Fixture { attributes: one_hot, ..create_fixture("source,target\n") }.assert_graph("0{tea}; 1{jam,tea}");
    Fixture { nodes: one_hot, ..create_fixture("source,target\n") }.assert_graph("0{jam=0,tea=1}; 1{jam=1,tea=1}");
}
