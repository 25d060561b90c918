//! `import --append`: every version equals the graph from one import, and survives the drop of any other.

use graphlode::Database;
use graphlode::graph::{Attribute, Edge, Graph, GraphBuilder, TimeInterval};
use graphlode::store::{AppendOutcome, GraphInfo};
use itertools::Itertools;
use proptest::prelude::*;

use crate::common::{TestDirectory, query_rows};

const VIEW_QUERIES: [&str; 6] = [
    "SELECT nodes, edges, undirected_edges, timed_edges, node_labels, edge_labels, attributes, content_hash FROM lode_graphs",
    "SELECT node, label FROM lode_nodes",
    "SELECT node, label FROM lode_node_labels",
    "SELECT node, attribute, value FROM lode_attributes",
    "SELECT source, target, label, directed, time, end_time, weight FROM lode_edges",
    "SELECT source, target, label, time, record, property, value FROM lode_edge_properties",
];

const SHARED_TABLES: [&str; 7] = [
    "lode_label",
    "lode_node",
    "lode_attribute",
    "lode_node_attribute",
    "lode_segment",
    "lode_edge_list",
    "lode_edge_record",
];

#[derive(Clone, Debug)]
struct InputEdge {
    endpoints: [u8; 2],
    label: u8,
    span: Option<(i64, i64)>,
    weight: u8,
}

fn generate_edge() -> impl Strategy<Value = InputEdge> {
    let span = prop::option::weighted(0.8, (-1_i64..3, 0_i64..2).prop_map(|(start, length)| (start, start + length)));
    (prop::array::uniform2(prop_oneof![0_u8..3, 0_u8..30]), 0_u8..4, span, 0_u8..3)
        .prop_map(|(endpoints, label, span, weight)| InputEdge { endpoints, label, span, weight })
}

/// The label and the attributes of a node depend only on its name. A loop of each direction makes every part mixed.
fn build_graph(edges: &[InputEdge]) -> Graph {
    let mut builder = GraphBuilder::default();
    let loops = [0, 1].map(|label| InputEdge { endpoints: [0, 0], label, span: None, weight: 0 });
    for edge in edges.iter().chain(&loops) {
        let [source, target] = edge.endpoints.map(|number| {
            let node = builder.add_node(&number.to_string());
            let label = builder.add_label(["", "z", "a", "b", "é"][usize::from(number % 5)]);
            builder.set_label(node, label);
            if number % 4 != 0 {
                builder.add_attribute(node, Attribute { field: "size", value: &(number % 7).to_string() });
            }
            node
        });
        let label = builder.add_label(["", "y", "b", "c"][usize::from(edge.label)]);
        let interval = edge.span.map_or(TimeInterval::ALWAYS, |(start, end)| TimeInterval::new(start, end).unwrap());
        let record = builder.add_record(&mut [("weight", ["", "1", "2.5"][usize::from(edge.weight)])]);
        builder.add_edge_with_record(Edge { source, target, label, directed: edge.label != 1, interval }, record);
    }
    builder.finish()
}

#[track_caller]
fn assert_version_equals(database: &Database, name: &str, expected: &Graph) {
    let reference = Database::open_in_memory().unwrap();
    reference.save_graph(name, expected.clone()).unwrap();
    for query in VIEW_QUERIES {
        let [actual_rows, expected_rows] = [database, &reference].map(|database| {
            query_rows(database.store().connection(), &format!("{query} WHERE graph = '{name}'"))
                .into_iter()
                .sorted()
                .collect_vec()
        });
        assert_eq!(actual_rows, expected_rows, "{query}");
    }
    let info = database.store().get_graph(Some(name)).unwrap();
    assert_eq!(*database.store().load_graph_with_properties(&info).unwrap(), *expected);
}

/// `versions` holds the name and the expected contents of each version.
fn append_edges(
    database: &Database,
    versions: &mut Vec<(String, Vec<InputEdge>)>,
    edges: &[InputEdge],
) -> AppendOutcome {
    let (name, old_edges) = versions.last().unwrap().clone();
    let old: GraphInfo = database.store().get_graph(Some(&name)).unwrap();
    let outcome = database.store().append_graph(&old, "test", build_graph(edges)).unwrap();
    if let Some(previous_name) = &outcome.previous_name {
        versions.last_mut().unwrap().0 = previous_name.clone();
        versions.push((name, [&old_edges, edges].concat()));
    } else {
        assert_eq!(build_graph(&[&old_edges, edges].concat()), build_graph(&old_edges));
    }
    outcome
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn versions_equal_single_imports_after_any_appends_and_drops(
        first_edges in prop::collection::vec(generate_edge(), 0..12),
        steps in prop::collection::vec((prop::collection::vec(generate_edge(), 0..8), prop::option::of(0_usize..9)), 1..5),
    ) {
        let database = Database::open_in_memory().unwrap();
        let drop_version = |name: &str| database.store().drop_graph(&database.store().get_graph(Some(name)).unwrap()).unwrap();
        database.save_graph("g", build_graph(&first_edges)).unwrap();
        let mut versions = vec![("g".to_owned(), first_edges)];
        for (edges, dropped_index) in steps {
            append_edges(&database, &mut versions, &edges);
            prop_assert!(append_edges(&database, &mut versions, &edges).previous_name.is_none());
            if let Some(index) = dropped_index.filter(|_| versions.len() > 1) {
                drop_version(&versions.remove(index % versions.len()).0);
            }
            versions.iter().for_each(|(name, edges)| assert_version_equals(&database, name, &build_graph(edges)));
        }
        versions.iter().for_each(|(name, _)| drop_version(name));
        for table in SHARED_TABLES {
            prop_assert_eq!(query_rows(database.store().connection(), &format!("SELECT count(*) FROM {table}")), ["0"]);
        }
    }
}

/// Writes `all.csv`, its two parts `old.csv` and `new.csv`, and `nodes.csv`. The new part has new nodes and labels.
fn write_stream(directory: &TestDirectory) {
    let format_row = |index: usize| {
        let (node_count, label_count) = if index < 240 { (20, 2) } else { (31, 3) };
        let [source, target] = [index * index / 7 % node_count, index * 5 / 3 % node_count];
        format!("{source},{target},{},{}\n", ["mails", "visits", "calls"][index / 2 % label_count], index / 10)
    };
    for (name, rows) in [("all.csv", 0..300), ("old.csv", 0..240), ("new.csv", 240..300)] {
        directory.write_file(name, format!("source,target,label,time\n{}", rows.map(format_row).join("")));
    }
    for (name, node_count) in [("nodes.csv", 31), ("old-nodes.csv", 20)] {
        let format_node = |node: usize| {
            format!("{node},{},{}\n", if node > 25 { "A" } else { ["B", "C"][node % 2] }, ["x", "y", "z"][node % 3])
        };
        directory.write_file(name, format!("node,label,group\n{}", (0..node_count).map(format_node).join("")));
    }
}

#[test]
fn every_miner_gives_the_rows_of_a_single_import() {
    let directory = TestDirectory::default();
    write_stream(&directory);
    directory.expect_success("import whole.db all.csv --nodes nodes.csv --graph g");
    directory.expect_success("import parts.db old.csv --nodes old-nodes.csv --graph g");
    let report = directory.expect_success("import parts.db new.csv --nodes nodes.csv --append");
    assert!(report.contains("Appended 60 edges and 11 nodes") && !report.contains("in full"), "{report}");
    directory.expect_success("drop parts.db --graph g@1");
    let commands = [
        "mine temporal DB --focus B --tick 1 --max-edges 1 --min-support 5 --min-confidence 0.1",
        "mine trees DB --max-nodes 2 --min-support 3",
        "mine trees DB --closing --min-support 3 --min-confidence 0.1",
        "predict DB",
        "mine closed DB --min-support 2",
        "mine subgraphs DB --max-edges 2 --min-support 3",
        "mine approx DB --min-support 3 --max-nodes 3",
        "mine dynamic DB --tick 10 --min-support 2 --max-nodes 2",
    ];
    for (command, database) in itertools::iproduct!(commands, ["whole.db", "parts.db"]) {
        directory.expect_success(&command.replace("DB", database));
    }
    let views = "SELECT name FROM sqlite_schema WHERE type = 'view' AND name GLOB 'lode_*s'
                 AND name NOT IN ('lode_approx_witness', 'lode_graphs', 'lode_runs', 'lode_statements', 'lode_tree_templates')";
    for view in directory.query_rows("whole.db", views) {
        let [whole, parts] = ["whole.db", "parts.db"].map(|database| {
            directory.query_rows(database, &format!("SELECT * FROM {view}")).into_iter().sorted().collect_vec()
        });
        assert_eq!(whole, parts, "{view}");
    }
    let miner_count = "SELECT count(DISTINCT miner) FROM lode_runs WHERE patterns + rules > 0";
    assert_eq!(directory.query_value::<i64>("parts.db", miner_count), 7);
    let [whole, parts] = ["whole.db", "parts.db"].map(|database| {
        let statements = directory.query_rows(database, "SELECT sql FROM lode_tree_templates WHERE run_id = 2");
        statements.iter().flat_map(|sql| directory.query_rows(database, sql)).sorted().collect_vec()
    });
    assert!(!whole.is_empty());
    assert_eq!(whole, parts);
}

#[test]
fn append_stores_only_the_new_rows() {
    let directory = TestDirectory::default();
    write_stream(&directory);
    directory.expect_success("import g.db old.csv");
    // The input overlaps the stored edges.
    assert!(directory.expect_success("import g.db all.csv --append").contains("edges were already stored"));
    directory.expect_success("mine temporal g.db --tick 1 --max-edges 1 --min-support 5");
    let sizes = "SELECT nodes = (SELECT count(*) FROM lode_node), edges = (SELECT count(*) FROM lode_stored_edge)
                 FROM lode_graphs WHERE graph = 'old'";
    assert_eq!(directory.query_rows("g.db", sizes), ["1|1"]);
    assert!(directory.expect_success("import g.db new.csv --append").contains("nothing was stored"));
    assert_eq!(directory.query_rows("g.db", "SELECT graph FROM lode_graphs ORDER BY 1"), ["old", "old@1"]);
}

#[test]
fn append_reads_its_input_as_the_first_import_did() {
    let directory = TestDirectory::default();
    write_stream(&directory);
    directory.write_file("nodes.csv", "node,label\n0,A\n");
    let flags = "--undirected --columns target,source,skip,time --nodes nodes.csv";
    directory.expect_success(&format!("import g.db old.csv {flags}"));
    directory.write_file("nodes.csv", "node,label\n0,A\n30,B\n");
    directory.expect_success("import g.db new.csv --append --time-unit none");
    directory.expect_success(&format!("import g.db all.csv {flags}"));
    let hash_count = "SELECT count(*), count(DISTINCT content_hash) FROM lode_graphs WHERE graph IN ('old', 'all')";
    assert_eq!(directory.query_rows("g.db", hash_count), ["2|1"]);
}

#[test]
fn display_names_need_the_whole_node_table() {
    let directory = TestDirectory::default();
    directory.write_file("old.csv", "source,target\n1,2\n");
    directory.write_file("new.csv", "source,target\n2,3\n");
    directory.write_file("nodes.csv", "node,person\n1,Ann\n2,Bo\n");
    directory.expect_success("import g.db old.csv --nodes nodes.csv --node-name person");
    for rows in ["3,Cy\n", "1,Ann\n2,Bo\n3,Ann\n"] {
        directory.write_file("nodes.csv", format!("node,person\n{rows}"));
        directory.expect_error(1, "import g.db new.csv --append", "it lacks 'Ann'");
    }
    directory.write_file("nodes.csv", "node,person\n1,Ann\n2,Bo\n3,Cy\n");
    directory.expect_success("import g.db new.csv --append");
    let edges = "SELECT source, target FROM lode_edges WHERE graph = 'old' ORDER BY 1";
    assert_eq!(directory.query_rows("g.db", edges), ["Ann|Bo", "Bo|Cy"]);
}

#[test]
fn times_are_converted_to_the_finer_resolution() {
    let directory = TestDirectory::default();
    for (index, time) in ["-9", "2.25", "3"].into_iter().enumerate() {
        directory.write_file("e.csv", format!("source,target,time\na,b,{time}\n"));
        let report =
            directory.expect_success(if index == 0 { "import g.db e.csv" } else { "import g.db e.csv --append" });
        assert_eq!(report.contains("more decimals"), index == 1, "{report}");
    }
    assert_eq!(
        directory.query_rows("g.db", "SELECT time FROM lode_edges WHERE graph = 'e' ORDER BY 1"),
        ["-9", "2.25", "3"]
    );
}

#[test]
fn incompatible_input_is_rejected_with_its_cause() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,source_label,time\na,b,A,2024-01-31\n");
    directory.expect_success("import g.db e.csv");
    for (contents, flags, cause) in [
        ("source,target,time\na,c,7\n", "", "--time-unit"),
        ("source,target,time\na,c,2024-02-01\n", "--undirected", "its edges are directed"),
        ("source,target,source_label\na,c,B\n", "", "node 'a' has the label 'A' in the graph and 'B' in the input"),
        ("source,target,start,end\na,c,2024-02-01,\na,d,2024-02-01,2024-02-03\n", "", "without a start or an end"),
    ] {
        directory.write_file("new.csv", contents);
        let output = directory.run_command(&format!("import g.db new.csv --append {flags}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{message}");
    }
    assert_eq!(directory.query_rows("g.db", "SELECT graph, edges FROM lode_graphs"), ["e|1"]);
}

#[test]
fn dropping_most_rows_of_a_table_keeps_the_others() {
    let directory = TestDirectory::default();
    directory.write_file("small.csv", "source,target\na,b\n");
    directory.write_file("path.txt", (0..12_000).map(|node| format!("{node} {}\n", node + 1)).join(""));
    for arguments in ["small.csv --graph first", "path.txt", "small.csv --graph last"] {
        directory.expect_success(&format!("import g.db {arguments}"));
    }
    directory.expect_success("drop g.db --graph path");
    assert_eq!(
        directory.query_rows("g.db", "SELECT graph, source, target FROM lode_edges ORDER BY 1"),
        ["first|a|b", "last|a|b"]
    );
    assert_eq!(directory.query_rows("g.db", "SELECT count(*) FROM lode_node"), ["4"]);
}

#[test]
fn inherited_node_table_is_appended_without_the_inherited_edge_options() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\na,b\n");
    directory.write_file("nodes.csv", "node,label\na,A\nb,B\n");
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --undirected");
    directory.write_file("nodes.csv", "node,label\na,A\nb,B\nc,B\n");
    directory.expect_success("import g.db --append");
    assert_eq!(
        directory.query_rows("g.db", "SELECT node FROM lode_nodes WHERE graph = 'edges' ORDER BY 1"),
        ["a", "b", "c"]
    );
}
