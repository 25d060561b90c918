//! The miner and the census against the oracle.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::oracle::{OracleGraph, OraclePattern, count_minimum_images, is_connected};

/// Mines `graph`, and returns the id and the support of each pattern, read from the views.
fn mine_patterns(graph: &OracleGraph, directory: &TestDirectory, flags: &str) -> BTreeMap<OraclePattern, (i64, u64)> {
    directory.expect_success(&format!("mine subgraphs g.db --no-significance {flags}"));
    let connection = directory.open_database("g.db");
    let mut patterns = connection
        .prepare("SELECT pattern_id, support FROM lode_patterns WHERE run_id = (SELECT max(run_id) FROM lode_runs)")
        .unwrap();
    let mut nodes = connection
        .prepare("SELECT coalesce(label, '') FROM lode_subgraph_nodes WHERE pattern_id = ? ORDER BY position")
        .unwrap();
    let mut edges = connection
        .prepare("SELECT source, target, coalesce(label, '') FROM lode_subgraph_edges WHERE pattern_id = ?")
        .unwrap();
    let mut supports = BTreeMap::new();
    for (id, support) in patterns.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap) {
        let labels: Vec<String> = nodes.query_map([id], |row| row.get(0)).unwrap().try_collect().unwrap();
        let edges: Vec<_> = edges.query_map([id], |row| row.try_into()).unwrap().try_collect().unwrap();
        assert_eq!(supports.insert(graph.canonicalize(&labels, &edges).0, (id, support)), None, "{id} is stored twice");
    }
    supports
}

fn get_supports(patterns: BTreeMap<OraclePattern, (i64, u64)>) -> BTreeMap<OraclePattern, u64> {
    patterns.into_iter().map(|(pattern, (_, support))| (pattern, support)).collect()
}

/// Compares all frequent patterns of up to five edges, those of up to three nodes, and the closed ones.
fn assert_agreement(graph: &OracleGraph, min_support: u64, count_support: impl Fn(&[Vec<usize>]) -> u64) -> usize {
    let (directory, flags) = (graph.import(), format!("--min-support {min_support} --max-edges 5"));
    let supports =
        graph.list_occurrences(5).into_iter().map(|(pattern, occurrences)| (pattern, count_support(&occurrences)));
    let expected: BTreeMap<_, _> = supports.filter(|&(_, support)| support >= min_support).collect();
    assert_eq!(get_supports(mine_patterns(graph, &directory, &flags)), expected);

    let mut small = expected.clone();
    small.retain(|pattern, _| pattern.0.len() <= 3);
    assert_eq!(get_supports(mine_patterns(graph, &directory, &format!("{flags} --max-nodes 3"))), small);
    assert!(mine_patterns(graph, &directory, &format!("{flags} --threshold-only")).keys().eq(expected.keys()));

    let mut closed = expected.clone();
    for ((labels, edges), support) in expected.iter().filter(|(pattern, _)| pattern.1.len() > 1) {
        for subset in edges.iter().cloned().combinations(edges.len() - 1).filter(|subset| is_connected(subset)) {
            let subpattern = graph.canonicalize(labels, &subset).0;
            if expected[&subpattern] == *support {
                closed.remove(&subpattern);
            }
        }
    }
    assert_eq!(get_supports(mine_patterns(graph, &directory, &format!("{flags} --closed"))), closed);
    expected.len()
}

#[test]
fn minimum_image_supports_agree_with_the_oracle() {
    let count_patterns =
        |seed| assert_agreement(&OracleGraph::generate(seed, 1, 7, 12), 1 + seed / 8, count_minimum_images);
    assert!((0..24).map(count_patterns).sum::<usize>() > 1000);
}

/// The isolated nodes make the domains sparse, and the many labels make the search filter the edge types.
#[test]
fn minimum_image_supports_agree_with_the_oracle_around_a_hub() {
    for seed in 0..8 {
        let mut graph = OracleGraph::generate(seed, 1, 11, 9);
        graph.edges.extend((1..11).map(|node| (0, node, "r0".to_owned())));
        graph.edges.extend((0..seed as usize / 4 * 5).map(|node| (node, node + 5, format!("s{node}"))));
        graph.edges = graph.edges.into_iter().sorted().dedup().collect();
        graph.labels.extend((0..500).map(|node| format!("L{}", node % 2)));
        graph.members.extend([0; 500]);
        let (directory, occurrences) = (graph.import(), graph.list_occurrences(4));
        for min_support in [1, 2] {
            let supports = occurrences.iter().map(|(pattern, images)| (pattern.clone(), count_minimum_images(images)));
            let expected: BTreeMap<_, _> = supports.filter(|entry| entry.1 >= min_support).collect();
            let actual = mine_patterns(&graph, &directory, &format!("--min-support {min_support} --max-edges 4"));
            assert_eq!(get_supports(actual), expected, "seed {seed}");
        }
    }
}

fn assert_collection_agreement(graph: &OracleGraph, min_support: u64) -> usize {
    let count_members =
        |occurrences: &[Vec<usize>]| occurrences.iter().map(|images| graph.members[images[0]]).unique().count() as u64;
    assert_agreement(graph, min_support, count_members)
}

#[test]
fn graph_supports_agree_with_the_oracle() {
    let count_patterns = |seed| assert_collection_agreement(&OracleGraph::generate(seed, 5, 5, 8), 1 + seed / 8);
    assert!((0..16).map(count_patterns).sum::<usize>() > 1000);
}

/// Isolated nodes put the others at offsets that are multiples of 32. The graphs are sparse, so they have twin leaves.
#[test]
fn graph_supports_agree_with_the_oracle_if_offsets_collide_in_the_bloom_filter() {
    let count_patterns = |seed| {
        let mut graph = OracleGraph::generate(seed, 4, 8, 8);
        // The names of nodes with four digits are sorted like their indices.
        let spread = |node: usize| 1000 + 32 * node;
        let get_original = |node: usize| node.saturating_sub(1000) / 32;
        graph.labels = (0..spread(32)).map(|node| graph.labels[get_original(node)].clone()).collect();
        graph.members =
            (0..spread(32)).map(|node| if node < 1000 { 4 + node / 250 } else { get_original(node) / 8 }).collect();
        graph.edges.iter_mut().for_each(|edge| (edge.0, edge.1) = (spread(edge.0), spread(edge.1)));
        assert_collection_agreement(&graph, 1 + seed % 3)
    };
    assert!((0..8).map(count_patterns).sum::<usize>() > 200);
}

#[test]
fn many_labels_of_any_length_are_stored_whole() {
    let mut graph = OracleGraph::generate(1, 2, 151, 0);
    graph.edges = (0..150).map(|node| (node, node + 1, format!("{}{node}", "é".repeat(node % 12)))).collect();
    graph.labels = (0..302).map(|node| "L".repeat(1 + node % 20)).collect();
    let directory = graph.import();
    let expected = graph.edges.iter().map(|edge| (graph.canonicalize(&graph.labels, std::slice::from_ref(edge)).0, 1));
    assert_eq!(get_supports(mine_patterns(&graph, &directory, "--min-support 1 --max-edges 1")), expected.collect());
    let texts = graph
        .edges
        .iter()
        .map(|(source, target, label)| format!("a:{} -[{label}]-> b:{}", graph.labels[*source], graph.labels[*target]));
    assert_eq!(list_pattern_texts(&directory, "--min-support 1 --max-edges 1"), texts.sorted().collect_vec());
}

#[test]
fn census_agrees_with_the_oracle() {
    for (seed, node_count) in (0..8).cartesian_product([3, 4]) {
        let graph = OracleGraph::generate(seed, 1, 11, 20 + 12 * seed as usize);
        let mut actual = get_supports(mine_patterns(&graph, &graph.import(), &format!("--census {node_count}")));
        assert_eq!(actual.len(), [[2, 6], [13, 199]][usize::from(graph.is_directed)][node_count - 3]);
        actual.retain(|_, count| *count > 0);
        assert_eq!(actual, graph.count_induced(node_count), "seed {seed}");
    }
}

#[test]
fn matches_and_the_select_list_the_occurrences_of_the_oracle() {
    for seed in [5, 6] {
        let graph = OracleGraph::generate(seed, 1, 7, 14);
        let (directory, occurrences) = (graph.import(), graph.list_occurrences(3));
        let list_matches = |id: i64| {
            let rows = directory.expect_success(&format!("matches g.db {id} --format csv"));
            let rows = rows.lines().skip(1).map(|row| row.replace(',', "|")).sorted().collect_vec();
            let select = directory.expect_success(&format!("explain g.db {id} --sql"));
            assert_eq!(directory.query_rows("g.db", &select).into_iter().sorted().collect_vec(), rows, "{select}");
            rows.len()
        };
        for (pattern, (id, _)) in
            mine_patterns(&graph, &directory, "--min-support 1 --max-edges 3").into_iter().step_by(5)
        {
            assert_eq!(list_matches(id), occurrences[&pattern].len());
        }
        for ((labels, edges), (id, count)) in mine_patterns(&graph, &directory, "--census 3") {
            assert_eq!(list_matches(id), count as usize * graph.canonicalize(&labels, &edges).1.len());
        }
    }
}

fn list_pattern_texts(directory: &TestDirectory, arguments: &str) -> Vec<String> {
    directory.expect_success(&format!("mine subgraphs g.db --no-significance {arguments}"));
    let sql = "SELECT pattern FROM lode_patterns WHERE run_id = (SELECT max(run_id) FROM lode_runs) ORDER BY 1";
    directory.query_rows("g.db", sql)
}

/// At support 1, both measures select the same patterns, which the two searches reach by different routes.
#[test]
fn both_searches_store_the_same_texts_for_patterns_beyond_the_oracle() {
    for seed in 0..8 {
        let directory = OracleGraph::generate(seed, 2, 8, 11).import();
        let texts = list_pattern_texts(&directory, "--min-support 1");
        assert!(texts.len() > 30 && texts.iter().all_unique(), "seed {seed}");
        assert_eq!(list_pattern_texts(&directory, "--min-support 1 --support mni"), texts, "seed {seed}");
    }
}

#[test]
fn text_of_a_pattern_does_not_depend_on_the_other_labels_or_the_size_of_member_graphs() {
    for seed in [6, 7] {
        let mut graph = OracleGraph::generate(seed, 4, 6, 9);
        let expected = list_pattern_texts(&graph.import(), "--min-support 2");
        assert!(expected.len() > 10);
        // These nodes precede the others in their member graph, so that offsets need more than a byte.
        graph.labels.extend((0..1000).map(|node| format!("A{}", node % 7)));
        graph.members.extend([0; 1000]);
        assert_eq!(list_pattern_texts(&graph.import(), "--min-support 2"), expected);
    }
}

fn import_two_copies(node_count: usize, edges: impl Iterator<Item = [usize; 2]>) -> TestDirectory {
    let (nodes, edges) = (
        (0..node_count).map(|node| format!("v {node} C\n")).join(""),
        edges.map(|[a, b]| format!("e {a} {b} s\n")).join(""),
    );
    let directory = TestDirectory::default();
    directory.write_file("g.lg", format!("t # 0\n{nodes}{edges}t # 1\n{nodes}{edges}"));
    directory.expect_success("import g.db g.lg");
    directory
}

#[test]
fn patterns_grow_to_64_nodes() {
    for (ring_size, pattern_count, closed_size) in [(64, 64, "64|64"), (70, 63, "64|63")] {
        let directory = import_two_copies(ring_size, (0..ring_size).map(|node| [node, (node + 1) % ring_size]));
        assert_eq!(list_pattern_texts(&directory, "--min-support 2").len(), pattern_count);
        let closed = list_pattern_texts(&directory, "--min-support 2 --closed");
        assert_eq!(list_pattern_texts(&directory, "--min-support 2 --closed --support mni"), closed);
        assert_eq!(
            directory.query_rows("g.db", "SELECT nodes, edges FROM lode_patterns WHERE run_id = 2"),
            [closed_size]
        );
        let count = directory.expect_success(&format!("count g.db '{}' --distinct", closed[0]));
        assert_eq!(count.trim(), (4 * ring_size).to_string());
    }
}

/// The occurrences with 8 edges exceed one part of a level.
#[test]
fn cliques_contain_every_connected_graph_once() {
    let directory = import_two_copies(8, (0..8).array_combinations());
    directory.expect_success("mine subgraphs g.db --min-support 2 --max-edges 9 --no-significance");
    let counts =
        directory.query_rows("g.db", "SELECT count(DISTINCT pattern), count(*) FROM lode_patterns GROUP BY edges");
    // The connected graphs of up to 8 nodes, by edge count.
    assert_eq!(counts, [1, 1, 3, 5, 12, 30, 79, 180, 364].map(|count| format!("{count}|{count}")));
}
