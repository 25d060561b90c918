//! `--nodes`, `--attributes` and `--similar`.

use crate::fixture::{Fixture, create_fixture};

fn create_single_edge() -> Fixture {
    create_fixture("source,target\na,b\n")
}

fn with_nodes(table: &'static str) -> Fixture {
    Fixture { nodes: Some(table), ..create_single_edge() }
}

fn with_attributes(table: &'static str) -> Fixture {
    Fixture { attributes: Some(table), ..create_single_edge() }
}

fn with_similarities(table: &'static str) -> Fixture {
    Fixture { similar: Some(table), ..create_single_edge() }
}

#[test]
fn reads_node_tables() {
    for table in [
        "node,label,age\na,x,3\nb,,\nc,y,\n",
        "The club\n\nAge ; Label ; ID\n3;x;a\n;;b\n;y;c",
        ",name,label,age\n0,a,x,3\n1,b,,\n2,c,y,\n",
    ] {
        let import = with_nodes(table).assert_counter("no edge mentions", 1).expect_import();
        assert_eq!(crate::fixture::format_graph(&import.graph).to_lowercase(), "a>b; a:x{age=3}; c:y");
    }
    with_nodes("a,x\nb,y\n").assert_graph("a>b; a:x; b:y");
    with_nodes("node\nsea cow\n").assert_graph("a>b; sea cow");
    with_nodes("node,label\n").assert_graph("a>b");
    with_nodes("a,x,3\n").assert_error(&["needs a header"]);
    with_nodes("node,label\na,x\na,y\n").assert_graph("a>b; a:x:y");
    with_nodes("node,label\n,x\n").assert_error(&["nodes, line 2", "no node name"]);
}

#[test]
fn selects_name_and_label_columns() {
    with_nodes("Id,Label\na,a\nb,b\n").assert_graph("a>b");
    let people = with_nodes("id,full name,team\na,Ann,red\nb,Bo,red\n").with_options(|options| {
        (options.node_name, options.node_label) = (Some("Full Name".into()), Some("team".into()));
    });
    Fixture { attributes: Some("a,tall\nBo,short\n"), ..people }.assert_graph("Ann>Bo; Ann:red{tall}; Bo:red{short}");
}

#[test]
fn a_node_table_alone_is_a_graph_without_edges() {
    create_fixture("Id,Label,age\na,a,3\n").assert_graph("a{age=3}");
}

#[test]
fn normalizes_decimal_commas() {
    with_nodes("node;size\na;1,5\nb;2\n").assert_graph("a>b; a{size=1.5}; b{size=2}");
    with_nodes("node;size\na;1,500\nb;2\n").assert_error(&["'1,500'", "--decimal-separator comma"]);
    with_nodes("node;size\na;1.200,5\nb;2.000\nc;1\u{a0}000\n")
        .assert_graph("a>b; a{size=1200.5}; b{size=2000}; c{size=1000}");
    with_nodes("node;size\na;1,200.5\nb;-2,000\n").assert_graph("a>b; a{size=1200.5}; b{size=-2000}");
    with_similarities("node;other;penalty\na;b;0,25\n").assert_graph("a>b; a=b/0.25");
}

#[test]
fn reads_attribute_lists() {
    for table in ["node,attribute\na,x\na,y\nb,x\na,x\n", "a\tx\ty\nb\tx\n", "tag,id\nx,a\ny,a\nx,b\n"] {
        with_attributes(table).assert_graph("a>b; a{x,y}; b{x}");
    }
    with_attributes("node,key,value\na,age,3\n").assert_graph("a>b; a{age=3}");
    with_attributes("node,age,team\na,3,red\n").assert_graph("a>b; a{age=3,team=red}");
}

#[test]
fn reads_similarity_tables() {
    with_similarities("node,other,penalty\nb,a,2\na,b,0.10\na,a,0\na,z,1\n")
        .assert_graph("a>b; a=b/0.1")
        .assert_counter("unknown nodes", 1);
    with_similarities("a b 1e-2\n").assert_graph("a>b; a=b/0.01");
    with_similarities("node,other,similarity\na,b,0.9\n").assert_error(&["is a similarity"]);
    with_similarities("node,other,penalty\na,b,-1\n").assert_error(&["line 2", "negative"]);
    with_similarities("node,other,penalty\na,b,low\n").assert_error(&["line 2", "not a number"]);
    with_similarities("node,other\na,b\n").assert_error(&["three columns"]);
}

#[test]
fn serial_dates_in_an_attribute_are_dates() {
    let nodes = Some("id,join_date,date_key,salary\na,45322,45322,45322\nb,45323.5,45323,45323\n");
    let fixture = Fixture { nodes, ..create_fixture("source,target\na,b\n") };
    fixture.assert_graph(
        "a>b; a{date_key=45322,join_date=2024-01-31,salary=45322}; \
         b{date_key=45323,join_date=2024-02-01 12:00:00,salary=45323}",
    );
    fixture.with_options(|options| options.time_unit = Some(graphlode::import::NumericTimeUnit::None)).assert_graph(
        "a>b; a{date_key=45322,join_date=45322,salary=45322}; b{date_key=45323,join_date=45323.5,salary=45323}",
    );
}
