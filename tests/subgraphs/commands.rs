//! Summaries, significance and errors.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

/// Imports a sparse random graph into which 40 triangles are planted.
fn import_triangles(seed: u64) -> TestDirectory {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(seed));
    let noise = (0..300).map(|_| [(); 2].map(|()| random.random_range(0..300)));
    let triangles = (0..120).map(|node| [node, node / 3 * 3 + (node + 1) % 3]);
    let edges = noise.chain(triangles).map(|[source, target]| format!("n{source},n{target}\n")).join("");
    directory.write_file("e.csv", format!("source,target\n{edges}"));
    directory.expect_success("import g.db e.csv --undirected --graph g");
    directory
}

#[test]
fn planted_triangles_lead_the_summary_and_shuffles_have_no_finding() {
    for (seed, flags) in (0..3).cartesian_product(["", "--census 3", "--census 4"]) {
        let directory = import_triangles(seed);
        let summary = directory.expect_success(&format!("mine subgraphs g.db {flags}"));
        assert!(summary.contains(" 1. A triangle") && summary.contains("expected"), "{summary}");
        directory.expect_success(&format!("shuffle g.db --seed {seed}"));
        let summary = directory.expect_success(&format!("mine subgraphs g.db --graph g-shuffled {flags}"));
        assert!(summary.contains("No result is significant"), "{summary}");
        assert_eq!(summary.contains("The support does not count the copies"), flags.is_empty(), "{summary}");
    }
}

#[test]
fn default_size_limit_is_lowered_if_patterns_are_too_many() {
    // Each leaf has its own label, so that every set of edges is a pattern.
    for (leaf_count, flag, pattern_count) in
        [(10, "--max-nodes 4", 175), (60, "--max-nodes 3", 1830), (210, "--max-edges 1", 210)]
    {
        let directory = TestDirectory::default();
        let edges = (0..leaf_count).map(|leaf| format!("hub,n{leaf},r{leaf}\n")).join("");
        directory.write_file("e.csv", format!("source,target,label\n{edges}"));
        let summary = directory.expect_success("mine subgraphs g.db --from e.csv --no-significance");
        assert!(summary.contains(&format!("--min-support 1 {flag}")), "{summary}");
        assert_eq!(directory.query_value::<u64>("g.db", "SELECT count(*) FROM lode_patterns"), pattern_count);
    }
}

#[test]
fn rare_labelled_triangles_are_tested_before_commoner_patterns_without_an_excess() {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(1));
    // The dense part has over 100 kinds of triangle, each with a higher support than the planted kind.
    let dense_edges = (0..6000).map(|_| [(); 2].map(|()| random.random_range(0..360)));
    let triangles = (0..90).map(|node| [node, node / 3 * 3 + (node + 1) % 3]);
    let paths = (90..1500).step_by(3).flat_map(|node| [[node, node + 1], [node + 1, node + 2]]);
    let edges = dense_edges.chain(triangles.chain(paths).map(|ends| ends.map(|node| 360 + node)));
    let labels = (0..1860).map(|node| format!("v {node} L{}\n", if node < 360 { node % 9 } else { 10 + node % 3 }));
    let edges = edges.map(|[source, target]| format!("e {source} {target} r\n"));
    directory.write_file("g.lg", format!("t # 0\n{}", labels.chain(edges).collect::<String>()));
    let summary =
        directory.expect_success("mine subgraphs g.db --from g.lg --undirected --min-support 5 --max-nodes 3");
    let line = summary.lines().find(|line| line.starts_with(" 1. A triangle")).expect(&summary);
    assert!(["'L10'", "'L11'", "'L12'"].iter().all(|label| line.contains(label)), "{summary}");
}

#[test]
fn expected_counts_agree_with_the_permutation_test() {
    let directory = import_triangles(1);
    for (run, flags) in [(1, "--census 3"), (2, "--min-support 50 --max-nodes 3")] {
        directory.expect_success(&format!("mine subgraphs g.db {flags}"));
        directory.expect_success(&format!("test g.db --run {run} --permutations 19"));
    }
    let sql = "SELECT observed = support, abs(expected_support - null_mean) <= null_sd + 1
               FROM lode_permutation_tests JOIN lode_patterns ON pattern_id = result_id WHERE nodes = 3";
    assert_eq!(directory.query_rows("g.db", sql), ["1|1"; 4]);
    let sql = "SELECT z_score > 10, z_score < -10 FROM lode_subgraph_patterns WHERE run_id = 1 ORDER BY edges";
    assert_eq!(directory.query_rows("g.db", sql), ["0|1", "1|0"]);
}

#[test]
fn collection_reports_the_pattern_that_separates_its_classes() {
    let directory = TestDirectory::default();
    // Each graph is a path of four nodes, which a further edge closes in 18 of the first 20 and in 2 of the others.
    let graphs = (0..40).map(|graph| {
        let ring_edge = if (2..22).contains(&graph) { "e 0 3 b\n" } else { "" };
        format!("t # {graph}\nv 0 C\nv 1 C\nv 2 C\nv 3 C\ne 0 1 b\ne 1 2 b\ne 2 3 b\n{ring_edge}")
    });
    directory.write_file("g.lg", graphs.collect::<String>());
    let classes = (0..40).map(|graph| format!("{graph}:0,{}\n", if graph < 20 { "active" } else { "inactive" }));
    directory.write_file("n.csv", format!("node,graph_label\n{}", classes.collect::<String>()));
    let summary = directory.expect_success("mine subgraphs g.db --from g.lg --nodes n.csv");
    assert!(
        summary.contains(" 1. A ring of 4 'C' nodes, joined by 'b' edges.") && !summary.contains(" 2. "),
        "{summary}"
    );
    assert!(
        summary.contains("in 18 of 20 (90%) graphs of class 'active', against 2 of 20 (10%) of class 'inactive'"),
        "{summary}"
    );
    let sql = "SELECT class, c.support, graphs FROM lode_subgraph_classes c JOIN lode_patterns USING (pattern_id) WHERE edges = 4";
    assert_eq!(directory.query_rows("g.db", sql), ["active|18|20", "inactive|2|20"]);
    // Fisher's exact test: the tables with 18, 19 and 20 rings in the first class, out of 40 choose 20.
    let p_value: f64 = directory.query_value("g.db", "SELECT p_value FROM lode_patterns WHERE edges = 4");
    assert!((p_value * 137_846_528_820.0 - (190.0 * 190.0 + 400.0 + 1.0)).abs() < 0.01, "{p_value}");

    directory.expect_success("test g.db --permutations 39");
    let sql = "SELECT null_model, observed, abs(null_mean - 10) < 1, t.adjusted_p_value FROM lode_permutation_tests t
               JOIN lode_patterns ON pattern_id = result_id WHERE edges = 4";
    assert_eq!(directory.query_rows("g.db", sql), ["classes|18|1|0.025"]);
    directory.expect_success("shuffle g.db --null-model classes");
    let summary = directory.expect_success("mine subgraphs g.db --graph g-shuffled");
    assert!(summary.contains("No result is significant"), "{summary}");
    let sql = "SELECT graphs FROM lode_subgraph_classes JOIN lode_patterns p USING (pattern_id) WHERE p.run_id = 2 AND edges = 4";
    assert_eq!(directory.query_rows("g.db", sql), ["20"; 2]);
}

#[test]
fn collection_without_classes_is_compared_with_shuffles_of_each_member_graph() {
    let directory = TestDirectory::default();
    // Each graph is a ring of five nodes with a tail of nine.
    let nodes = (0..14).map(|node| format!("v {node} C\n")).join("");
    let edges = (0..13).map(|node| format!("e {node} {} b\n", node + 1)).join("");
    directory.write_file("g.lg", (0..200).map(|graph| format!("t # {graph}\n{nodes}{edges}e 0 4 b\n")).join(""));
    let summary = directory.expect_success("mine subgraphs g.db --from g.lg --min-support 50% --max-edges 6");
    assert!(summary.contains(" 1. A ring of 5 'C' nodes") && summary.contains("200 (100%) graphs, where"), "{summary}");
    directory.expect_success("test g.db --permutations 4");
    let sql = "SELECT null_model, observed, abs(null_mean - expected_support) < 15 FROM lode_permutation_tests
               JOIN lode_patterns ON pattern_id = result_id WHERE edges = 5 AND nodes = 5";
    assert_eq!(directory.query_rows("g.db", sql), ["members|200|1"]);
    directory.expect_error(2, "test g.db --null-model classes", "member graphs of different classes");
    directory.expect_error(2, "test g.db --null-model edges", "no edge may join two graphs");

    directory.expect_success("shuffle g.db --null-model members");
    let summary = directory.expect_success("mine subgraphs g.db --graph g-shuffled --support graphs --max-edges 6");
    assert!(summary.contains("No result is significant"), "{summary}");
}

#[test]
fn large_collection_is_compared_with_shuffles_of_samples() {
    let directory = TestDirectory::default();
    // The first 3,000 graphs are rings of five nodes with a tail, and the others paths, which no shuffle can give such a ring.
    let format_graph = |graph: usize| {
        let (node_count, ring_edge) = if graph < 3000 { (14, "e 0 4 b\n") } else { (4, "") };
        let nodes = (0..node_count).map(|node| format!("v {node} C\n")).join("");
        let edges = (1..node_count).map(|node| format!("e {} {node} b\n", node - 1)).join("");
        format!("t # {graph}\n{nodes}{edges}{ring_edge}")
    };
    directory.write_file("g.lg", (0..12_000).map(format_graph).join(""));
    let summary = directory.expect_success("mine subgraphs g.db --from g.lg --min-support 20% --max-nodes 5");
    assert!(summary.contains(" 1. A ring of 5 'C' nodes") && summary.contains("3,000 of 12,000"), "{summary}");

    directory.expect_success("shuffle g.db --null-model members");
    let summary = directory.expect_success("mine subgraphs g.db --graph g-shuffled --min-support 1% --max-nodes 5");
    assert!(summary.contains("No result is significant"), "{summary}");
    // The estimates from the samples agree with the supports in a shuffle of the whole collection.
    let sql = "SELECT abs(p.expected_support / shuffled.support - 1) < 0.2
               FROM lode_patterns p JOIN lode_patterns shuffled USING (pattern)
               WHERE p.run_id = 1 AND shuffled.run_id = 2 AND p.edges IN (2, 5)";
    assert_eq!(directory.query_rows("g.db", sql), ["1"; 2]);
}

#[test]
fn threshold_that_a_sample_selects_applies_to_the_whole_collection() {
    let directory = TestDirectory::default();
    // Paths of 50 edges. One in 50 starts with the label x, and one in 200 with y.
    let format_graph = |graph: usize| {
        let first_label = if graph.is_multiple_of(50) {
            "x"
        } else if graph % 200 == 1 {
            "y"
        } else {
            "b"
        };
        let nodes = (0..=50).map(|node| format!("v {node} C{node}\n")).join("");
        let edges = (1..50).map(|node| format!("e {node} {} b\n", node + 1)).join("");
        format!("t # {graph}\n{nodes}e 0 1 {first_label}\n{edges}")
    };
    directory.write_file("g.lg", (0..4200).map(format_graph).join(""));
    let summary = directory.expect_success("mine subgraphs g.db --from g.lg --max-nodes 2 --no-significance");
    assert!(summary.contains("--min-support 42"), "{summary}");
    let supports = directory.query_rows("g.db", "SELECT support, count(*) FROM lode_patterns GROUP BY 1");
    assert_eq!(supports, ["84|1", "4095|1", "4200|49"]);
}

#[test]
fn views_ignore_the_rows_of_other_miners() {
    let directory = import_triangles(1);
    directory.expect_success("mine trees g.db --min-support 20 --no-rules");
    directory.open_database("g.db").execute("UPDATE lode_pattern SET detail = 'not JSON'", []).unwrap();
    for view in ["patterns", "nodes", "edges", "classes"] {
        let sql = format!(
            "SELECT v.* FROM lode_patterns p LEFT JOIN lode_subgraph_{view} v USING (pattern_id) WHERE p.pattern_id = 1"
        );
        assert!(directory.query_rows("g.db", &sql).iter().exactly_one().unwrap().starts_with('|'), "{view}");
    }
}

#[test]
fn stopped_run_states_up_to_which_size_it_is_complete() {
    let directory = crate::oracle::OracleGraph::generate(6, 4, 8, 14).import();
    for measure in ["graphs", "mni"] {
        let arguments = format!("mine subgraphs g.db --min-support 2 --max-edges 6 --support {measure}");
        let sql =
            "SELECT pattern, support, edges FROM lode_patterns WHERE run_id = (SELECT max(run_id) FROM lode_runs)";
        directory.expect_success(&format!("{arguments} --threads 1"));
        let rows = directory.query_rows("g.db", sql);
        let small_count = rows.iter().filter(|row| ["|1", "|2"].iter().any(|suffix| row.ends_with(suffix))).count();
        let summary =
            directory.expect_status(3, &format!("{arguments} --threads 3 --max-results {}", small_count + 1)).0;
        assert!(summary.contains("all patterns of up to 2 edges"), "{summary}");
        assert_eq!(directory.query_rows("g.db", sql), rows[..=small_count]);
    }
}

#[test]
fn invalid_options_report_their_cause_and_an_empty_run_suggests_a_support() {
    let directory = import_triangles(1);
    for (flags, cause) in [
        ("--census 5", "must be 3 or 4"),
        ("--census 3 --min-support 2", "takes no support"),
        ("--max-nodes 65", "from 2 to 64"),
        ("--closed --threshold-only", "compares exact supports"),
        ("--support graphs", "needs a collection"),
    ] {
        directory.expect_error(2, &format!("mine subgraphs g.db {flags}"), cause);
    }
    let summary = directory.expect_success("mine subgraphs g.db --min-support 1000");
    let flags = summary.lines().find_map(|line| Some(&line[line.find("--min-support")?..])).unwrap();
    let flags = flags.split(' ').take(4).join(" ");
    directory.expect_success(&format!("mine subgraphs g.db {}", flags.trim_end_matches(['.', ','])));
    assert!(directory.query_value::<u64>("g.db", "SELECT count(*) FROM lode_patterns") > 0);
}
