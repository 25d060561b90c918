//! What each null model preserves, and `graphlode shuffle`.

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::TestDirectory;
use graphlode::graph::{Graph, GraphBuilder};
use graphlode::import::{self, Source, Sources};
use graphlode::search::TaskContext;
use graphlode::statistics::NullModel;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Returns the CSV text of timed edges, of a node table and of items.
fn generate_tables(seed: u64) -> [String; 3] {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut sample = |bound: u32| random.random_range(0..bound);
    let edges = (0..400).map(|_| format!("n{},n{},l{},{}\n", sample(30), sample(30), sample(2), sample(1000))).join("");
    let nodes = (0..30).map(|node| format!("n{node},t{},c{},s{}\n", node % 2, sample(4), sample(3))).join("");
    let items = (0..90).map(|_| format!("n{},i{}\n", sample(30), sample(12))).join("");
    [
        format!("source,target,label,time\n{edges}"),
        format!("node,label,city,size\n{nodes}"),
        format!("node,attribute\n{items}"),
    ]
}

fn generate_graph(seed: u64, undirected: bool) -> Graph {
    let tables = generate_tables(seed);
    let [edges, nodes, attributes] =
        tables.each_ref().map(|text| Some(Source::Bytes { name: "g.csv", bytes: text.as_bytes() }));
    let (sources, options) = (
        Sources { edges, nodes, attributes, ..Sources::default() },
        import::Options { undirected, ..Default::default() },
    );
    import::read_graph(&sources, &options, &TaskContext::default()).unwrap().graph
}

fn shuffle_graph(graph: &Graph, null_model: NullModel, stream: u64) -> Graph {
    null_model.shuffle_graph(graph, 1, stream, &TaskContext::default()).unwrap()
}

/// Counts each node's distinct neighbours by edge label, neighbour label, direction and kind of pair.
fn count_degrees(graph: &Graph, distinguishes_mutual: bool) -> BTreeMap<(u32, u32, u32, bool, bool, bool), usize> {
    let triples: BTreeSet<_> =
        graph.edges().iter().map(|edge| (edge.source, edge.label, edge.target, edge.directed)).collect();
    let endpoints = triples.iter().flat_map(|&(source, label, target, directed)| {
        let is_mutual = distinguishes_mutual && triples.contains(&(target, label, source, directed));
        [(source, target, directed), (target, source, false)].map(|(node, neighbour, is_outgoing)| {
            (node.0, label.0, graph.node_label(neighbour).0, is_outgoing, is_mutual, node == neighbour)
        })
    });
    endpoints.counts().into_iter().collect()
}

fn list_attribute_rows(graph: &Graph) -> Vec<(u32, Vec<u32>)> {
    let get_row = |node| graph.node_attributes().iter().filter(|pair| pair.0 == node).map(|pair| pair.1).collect();
    graph.nodes().map(|node| (graph.node_label(node).0, get_row(node))).sorted().collect()
}

#[test]
fn edge_swaps_preserve_degrees_labels_loops_and_mutual_pairs() {
    for (seed, undirected) in itertools::iproduct!(0..5, [false, true]) {
        let graph = generate_graph(seed, undirected);
        for (null_model, preserves_mutual) in [(NullModel::Edges, true), (NullModel::EdgesUnpaired, false)] {
            let shuffled = shuffle_graph(&graph, null_model, 0);
            assert_eq!(count_degrees(&shuffled, preserves_mutual), count_degrees(&graph, preserves_mutual));
            assert_eq!(
                (shuffled.edges().len(), shuffled.node_attributes()),
                (graph.edges().len(), graph.node_attributes())
            );
            assert!(
                shuffled.edges().is_sorted()
                    && shuffled.edges().iter().all(|edge| edge.directed || edge.source <= edge.target)
            );
            let unmoved_count = shuffled.edges().iter().filter(|edge| graph.edges().contains(edge)).count();
            assert!(unmoved_count < graph.edges().len() / 4, "{unmoved_count}");
        }
    }
}

/// Four disjoint edges have 4! rewirings.
#[test]
fn edge_swaps_sample_uniformly() {
    let mut builder = GraphBuilder::default();
    (0..4).for_each(|index| builder.add_triple(&format!("source{index}"), "", &format!("target{index}")));
    let graph = builder.finish();
    let counts = (0..4800).map(|stream| shuffle_graph(&graph, NullModel::Edges, stream).edges().to_vec()).counts();
    assert_eq!(counts.len(), 24);
    assert!(counts.values().all(|count| (140..260).contains(count)), "{:?}", counts.values());
}

#[test]
fn attribute_column_and_time_permutations_preserve_their_margins() {
    let graph = generate_graph(1, false);
    let list_values = |graph: &Graph| graph.node_attributes().iter().map(|pair| pair.1).sorted().collect_vec();
    let list_owners = |graph: &Graph| graph.node_attributes().iter().map(|pair| pair.0).collect_vec();
    let list_labels = |graph: &Graph| graph.nodes().map(|node| graph.node_label(node)).collect_vec();
    let list_triples =
        |graph: &Graph| graph.edges().iter().map(|edge| (edge.source, edge.target, edge.label)).collect_vec();
    let list_times = |graph: &Graph| graph.edges().iter().map(|edge| edge.interval).sorted().collect_vec();

    let rows = shuffle_graph(&graph, NullModel::Attributes, 0);
    assert_eq!((rows.edges(), list_attribute_rows(&rows)), (graph.edges(), list_attribute_rows(&graph)));
    assert_ne!(rows.node_attributes(), graph.node_attributes());

    let columns = shuffle_graph(&graph, NullModel::Columns, 0);
    assert_eq!(
        (columns.edges(), list_values(&columns), list_owners(&columns)),
        (graph.edges(), list_values(&graph), list_owners(&graph))
    );
    assert_ne!(list_attribute_rows(&columns), list_attribute_rows(&graph));
    assert_ne!(list_labels(&columns), list_labels(&graph));
    assert_eq!(list_labels(&columns).iter().counts(), list_labels(&graph).iter().counts());

    let times = shuffle_graph(&graph, NullModel::Times, 0);
    assert_eq!((list_triples(&times), list_times(&times)), (list_triples(&graph), list_times(&graph)));
    assert_ne!(times.edges(), graph.edges());
}

#[test]
fn column_permutation_keeps_type_labels() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop");
    directory.expect_success("shuffle g.db --null-model columns");
    let sql = "SELECT count(*) FROM (SELECT DISTINCT node, label FROM lode_nodes)";
    assert_eq!(directory.query_rows("g.db", sql), directory.query_rows("g.db", "SELECT max(nodes) FROM lode_graphs"));
}

#[test]
fn shuffle_command_is_seeded_and_keeps_the_original() {
    let directory = TestDirectory::default();
    directory.write_file("g.csv", &generate_tables(1)[0]);
    directory.expect_success("import g.db g.csv");
    let query_hash = |graph: &str| -> String {
        directory.query_value("g.db", &format!("SELECT content_hash FROM lode_graphs WHERE graph = '{graph}'"))
    };
    let original_hash = query_hash("g");
    let hashes = [1, 2, 1].map(|seed| {
        assert!(
            directory.expect_success(&format!("shuffle g.db --graph g --seed {seed}")).contains("--null-model times")
        );
        query_hash("g-shuffled")
    });
    assert!(hashes[0] == hashes[2] && hashes[0] != hashes[1] && hashes[0] != original_hash);
    directory.expect_success("import g.db g.csv --graph copy");
    assert_eq!([query_hash("g"), query_hash("copy")], [original_hash.as_str(); 2]);
    assert_eq!(directory.query_rows("g.db", "SELECT graph FROM lode_graphs ORDER BY 1"), ["copy", "g", "g-shuffled"]);
    directory.expect_error(2, "shuffle g.db --graph g --null-model attributes", "needs attributes");
}
