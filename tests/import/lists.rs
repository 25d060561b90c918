//! Adjacency lists, lines with the size of the graph, and cells that hold several nodes.

use graphlode::import::Format;
use itertools::Itertools;

use crate::fixture::{Fixture, create_fixture};

#[test]
fn a_line_with_the_node_and_edge_counts_is_not_an_edge() {
    for text in ["3 4\n1 2\n2 1\n2 3\n3 1\n", "% a graph\n3 3 4\n1 2\n2 1\n2 3\n3 1\n", "3,4\n1,2\n2,1\n2,3\n3,1\n"] {
        create_fixture(text).assert_graph("1>2; 2>1; 2>3; 3>1").assert_counter("numbers of nodes and edges", 1);
    }
    create_fixture("3 2\n1 2 0.5\n2 3 1.5\n").assert_graph("1>2; 2>3");
    let with_weights = create_fixture("3 2\n1 2 7\n2 3 9\n").with_columns("source,target,weight");
    with_weights.assert_graph("1>2; 2>3");
    let rows: String = (0..3_000).map(|index| format!("{} {}\n", index / 50, index % 50)).collect();
    for (edge_count, expected) in [(3_000, 3_000), (2_999, 3_001), (3_001, 3_001)] {
        assert_eq!(create_fixture(format!("60 {edge_count}\n{rows}")).expect_import().graph.edges().len(), expected);
    }
}

#[test]
fn counts_that_could_be_an_edge_are_ambiguous() {
    let fixture = create_fixture("3 2\n1 2\n2 3\n");
    fixture.assert_error(&["line 1", "'3, 2'", "--header", "--no-header"]);
    fixture.clone().with_options(|options| options.header = true).assert_graph("1>2; 2>3");
    fixture.with_options(|options| options.no_header = true).assert_graph("1>2; 2>3; 3>2");
    create_fixture("3 2\n1 2\n2 4\n").assert_graph("1>2; 2>4; 3>2");
}

#[test]
fn reads_adjacency_lists() {
    for text in [
        "a b c\nb c\nc a b d\nd\n",
        "a,b,c\nb,c,\nc,a,b,d\nd,,,\n",
        "a: b c\nb: c\nc: a b d\nd:\n",
        "a: [b, c]\nb: [c]\nc: [a, b, d]\nd: []\n",
        "a: b, c\nb: c\nc: a, b, d\n",
        "#write.py --all\n# GMT Wed Jan 31 14:30:00 2024\n# \na b c\nb c\nc a b d\n",
    ] {
        create_fixture(text).assert_graph("a>b; a>c; b>c; c>a; c>b; c>d");
    }
    Fixture { name: "g.adjlist", ..create_fixture("0 1\n1 2\n2\n3\n") }.assert_graph("0>1; 1>2; 3");
    let fixture = create_fixture("1 2 3\n2 4 5\n");
    fixture.assert_error(&["--input-format adjacency-list"]);
    let named = fixture.with_options(|options| options.input_format = Some(Format::AdjacencyList));
    named.assert_graph("1>2; 1>3; 2>4; 2>5");
    create_fixture("#write.py\n# GMT Wed Jan 31 14:30:00 2024\n# \na 1\nb {}\nb 0\n").assert_error(&["multiline"]);
}

#[test]
fn a_long_adjacency_list_with_sorted_neighbours_is_not_baskets() {
    let list_neighbours =
        |node: usize| (0..node % 4).map(move |step| 3_000 + node / 2 + step).filter(move |_| node < 3_000);
    let format_line = |node| std::iter::once(node).chain(list_neighbours(node)).join(" ");
    let graph = create_fixture((0..5_000).map(format_line).join("\n")).expect_import().graph;
    assert_eq!((graph.node_count(), graph.edges().len()), (5_000, 4_500));
}

#[test]
fn a_sparse_matrix_is_not_an_adjacency_list() {
    for corner in ["", "x"] {
        create_fixture(format!("{corner},a,b,c\na,,1,\nb,,,1\nc,,,\n")).assert_graph("a>b; b>c");
    }
}

#[test]
fn reads_metis_graphs() {
    create_fixture("% a path\n5 3\n2\n1 4 5\n\n2\n2\n").assert_graph("1~2; 2~4; 2~5; 3");
    create_fixture("4 4\n2 3\n1 4\n1 4\n2 3\n").assert_graph("1~2; 1~3; 2~4; 3~4");
}

#[test]
fn a_list_of_addresses_or_an_array_gives_one_edge_for_each_item() {
    create_fixture("from,to,year\na@x,b@x; c@x,2001\nb@x,\"a@x, c@x\",2002\nc@x,a@x,2003\n")
        .assert_graph("a@x>b@x@2001; a@x>c@x@2001; b@x>a@x@2002; b@x>c@x@2002; c@x>a@x@2003");
    create_fixture("from,to\na@x,\"Doe, J <j@x>; b@x\"\n").assert_graph("a@x>Doe, J <j@x>; a@x>b@x");
    create_fixture("node,neighbors\na,\"['b', 'Doe, J']\"\nb,['a']\nc,[]\n").assert_graph("a>Doe, J; a>b; b>a; c");
    create_fixture("node,neighbors\na,\"['René', 'é']\"\n").assert_graph("a>René; a>é");
    create_fixture("source,target\n1,\"{2,3}\"\n2,{3}\n").assert_graph("1>2; 1>3; 2>3");
}

#[test]
fn other_lists_of_nodes_are_ambiguous() {
    let with_separator = |fixture: &Fixture, separator: &str| {
        fixture.clone().with_options(|options| options.list_separator = Some(separator.into()))
    };
    let authors = create_fixture("paper,authors\np,Ann; Bo\nq,Bo; Cy\n");
    authors.assert_error(&["'Ann; Bo'", "--list-separator ';'", "--list-separator ''"]);
    with_separator(&authors, ";").assert_graph("p>Ann; p>Bo; q>Bo; q>Cy");
    with_separator(&authors, "").assert_graph("p>Ann; Bo; q>Bo; Cy");
    for text in ["1\t2,3\n2\t3\n", "1\t2,3\n2\t3\n3\t1,2,4\n"] {
        create_fixture(text).with_columns("source,target").assert_error(&["--list-separator ','"]);
    }
    with_separator(&create_fixture("source,target\na|b,c|d\n"), "|").assert_graph("a>c; a>d; b>c; b>d");
    let list = (0..200).join("|");
    with_separator(&create_fixture(format!("source,target\n{list},{list}\n")), "|").assert_error(&["line 2", "limit"]);
}

#[test]
fn names_with_punctuation_are_not_lists() {
    for [first, second, third] in
        [["Doe, J", "Doe, K", "Doe"], ["sp|P1|A", "sp|P2|B", "sp|P3|C"], ["[0, 1]", "[0, 2]", "[1, 2]"]]
    {
        let text = format!("source\ttarget\n{first}\t{second}\n{second}\t{third}\n");
        create_fixture(text).assert_graph(&format!("{first}>{second}; {second}>{third}"));
    }
}
