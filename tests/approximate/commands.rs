//! Tests of the command line.

use crate::common::TestDirectory;

/// Imports a triangle and a copy that lacks one edge. The floating-point sum of the penalties exceeds 0.3.
fn import_triangles() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\na,b\nb,c\na,c\ncost,it's\nit's,z\n");
    directory.write_file("similar.csv", "node,other,penalty\na,cost,0.1\nit's,b,0.2\nc,z,0.5\nz,c,0\n");
    directory.expect_success("import g.db edges.csv --similar similar.csv");
    directory
}

/// Imports three stars that contain millions of connected sets of 4 nodes.
fn import_stars() -> TestDirectory {
    let directory = TestDirectory::default();
    let leaves = (0..3).flat_map(|hub| (0..200).map(move |leaf| (hub, leaf)));
    let edges: String = leaves.clone().map(|(hub, leaf)| format!("h{hub},n{hub}_{leaf}\n")).collect();
    let nodes: String = leaves.map(|(hub, leaf)| format!("n{hub}_{leaf},c{}\n", leaf % 2)).collect();
    directory.write_file("edges.csv", format!("source,target\n{edges}"));
    directory.write_file("nodes.csv", format!("node,label\nh0,hub\nh1,hub\nh2,hub\n{nodes}"));
    directory.expect_success("import g.db edges.csv --nodes nodes.csv");
    directory
}

#[test]
fn matches_and_explain_show_images_costs_and_changed_edges() {
    let directory = import_triangles();
    let summary = directory.expect_success("mine approx g.db --tolerance 1.3 --no-significance");
    assert!(summary.contains(" 1. a, b and c look like cost, it's and z.") && !summary.contains(" 2. "), "{summary}");
    assert_eq!(
        directory.query_rows("g.db", "SELECT pattern FROM lode_patterns"),
        ["{'a', 'b', 'c'}", "{'cost', 'it''s', 'z'}"]
    );
    assert_eq!(
        directory.expect_success("matches g.db 1 --format csv"),
        "occurrence,cost,'a','b','c',missing,extra\n1,0.0,a,b,c,,\n2,1.3,cost,it's,z,cost -- z,\n"
    );
    let explanation = directory.expect_success("explain g.db 2");
    assert!(
        explanation.contains("cost 1.3: a for cost (0.1), b for it's (0.2), c for z; extra a -- c."),
        "{explanation}"
    );
    assert_eq!(directory.query_rows("g.db", &directory.expect_success("explain g.db 1 --sql"))[3], "2|1.3|a|cost|0.1");
    assert_eq!(
        directory.query_rows("g.db", "SELECT * FROM lode_approx_occurrences WHERE pattern_id = 1"),
        ["1|1|1|0|1|0|0", "1|1|2|1.3|0|1|0"]
    );
    assert_eq!(
        directory.query_rows("g.db", "SELECT node FROM lode_pattern_members WHERE pattern_id = 1"),
        ["a", "b", "c"]
    );
}

/// The path a-b-c occurs as x-b-y and as a-z-c, but has no occurrence disjoint from itself. The edge p-q has a copy.
#[test]
fn pattern_with_a_disjoint_occurrence_ranks_above_larger_patterns() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\na,b\nb,c\nx,b\nb,y\na,z\nz,c\np,q\nP,Q\n");
    directory.write_file("similar.csv", "node,other,penalty\na,x,0.2\nc,y,0.2\nb,z,0.4\np,P,0.2\nq,Q,0.2\n");
    let summary = directory
        .expect_success("mine approx g.db --from edges.csv --similar similar.csv --tolerance 0.4 --no-significance");
    assert!(summary.contains(" 1. P and Q look like p and q."), "{summary}");
    assert!(summary.contains("3 of 1 node") && !summary.contains("looks like"), "{summary}");
    let path = directory.expect_success("explain g.db 6");
    assert!(path.contains("a, b and c look like 2 other groups, but each shares a node with it."), "{path}");
    assert!(directory.expect_success("show g.db --limit 1").contains("{'P', 'Q'}"));
}

#[test]
fn edge_list_gets_notes_on_missing_labels_and_ignored_directions() {
    let directory = import_triangles();
    let [missing_input_note, ignored_input_note] =
        ["import labels with --nodes or similarities with --similar", "directions and labels"];
    let bare = directory.expect_success("mine approx bare.db --from edges.csv");
    assert!(bare.contains(missing_input_note) && bare.contains(ignored_input_note), "{bare}");
    let full = directory.expect_success("mine approx full.db --from edges.csv --similar similar.csv --undirected");
    assert!(!full.contains(missing_input_note) && !full.contains(ignored_input_note), "{full}");
}

#[test]
fn costs_are_compared_as_exact_decimals() {
    let directory = import_triangles();
    for (tolerance, is_listed) in [("0.3", true), ("0.2999999999999999999999999999", false)] {
        directory.expect_success(&format!("mine approx g.db --tolerance {tolerance}"));
        assert_eq!(directory.expect_success("show g.db --all").contains("{'a', 'b'}"), is_listed);
    }
}

#[test]
fn empty_result_reports_the_highest_support_and_a_threshold() {
    let directory = import_triangles();
    let summary = directory.expect_success("mine approx g.db --min-support 9");
    assert!(summary.contains("The highest support of any single node is 2. Try --min-support 2."), "{summary}");
    directory.write_file("far.csv", "node,other,penalty\na,z,2.5\n");
    assert!(
        directory
            .expect_success("mine approx far.db --from edges.csv --similar far.csv")
            .contains("Try --min-support 2 --tolerance 2.5")
    );
    assert!(directory.expect_success("mine approx far.db --tolerance 2.5").contains("No two joined nodes"));
    directory.write_file("loops.csv", "source,target\na,a\nb,b\n");
    assert!(directory.expect_success("mine approx loops.db --from loops.csv").contains("No edge joins two nodes"));
}

#[test]
fn invalid_options_name_their_flag_and_store_no_run() {
    let directory = import_triangles();
    for invalid_option in [
        "--tolerance -1",
        "--tolerance much",
        "--tolerance 2000000",
        "--max-nodes 0",
        "--max-nodes 33",
        "--distance-cap 1",
        "--by-shape --tolerance 1",
        "--alpha 0",
        "--like a,nobody",
        "--like a,z",
        "--like a --min-support 3",
        "--greedy --all",
    ] {
        directory.expect_error(
            2,
            &format!("mine approx g.db {invalid_option}"),
            invalid_option.split(' ').next().unwrap(),
        );
    }
    for invalid_option in ["--size 1", "--copies 1", "--noise 7", "--background 0"] {
        directory.expect_error(
            2,
            &format!("generate g.db motif {invalid_option}"),
            invalid_option.split(' ').next().unwrap(),
        );
    }
    for (generator, option) in [
        ("shop", "--products 9223372036854775807"),
        ("shop", "--products 0"),
        ("shop", "--customers 18446744073709551615"),
        ("dynamic", "--steps 4294967295"),
        ("dynamic", "--orders 4294967295"),
        ("dynamic", "--customers 4294967295"),
        ("temporal", "--nurses 1000000 --hours 1000000"),
        ("temporal", "--nodes 4294967295 --edges 1"),
        ("temporal", "--edges 18446744073709551615 --nodes 1000"),
        ("motif", "--size 18446744073709551615"),
    ] {
        directory.expect_error(2, &format!("generate g.db {generator} {option}"), option.split(' ').next().unwrap());
    }
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_runs"), 0);
}

#[test]
fn invalid_penalty_reports_its_line_and_unknown_nodes_are_counted() {
    let directory = import_triangles();
    for penalty in ["-0.5", "high"] {
        directory.write_file("bad.csv", format!("node,other,penalty\na,b,0.5\nb,c,{penalty}\n"));
        directory.expect_error(1, "import bad.db edges.csv --similar bad.csv", "line 3");
    }
    directory.write_file("some.csv", "node,other,penalty\na,b,0.5\na,nobody,0.5\nnothing,c,0.5\n");
    let (stdout, stderr) = directory.expect_status(0, "import some.db edges.csv --similar some.csv");
    assert!(format!("{stdout}{stderr}").contains("unknown nodes, skipped: 2 (first at line 3)"), "{stdout}{stderr}");
}

#[test]
fn default_thresholds_are_tightened_and_reported_for_a_large_search() {
    let directory = import_stars();
    assert!(
        directory
            .expect_success("mine approx g.db --allow-disconnected")
            .contains("so it used --min-support 2 --max-nodes 3")
    );
    assert!(
        directory
            .expect_success("mine approx g.db --max-nodes 4 --allow-disconnected")
            .contains("so it used --min-support 4")
    );
    let sql = "SELECT options ->> 'min_support', options ->> 'max_nodes', patterns FROM lode_runs";
    assert_eq!(directory.query_rows("g.db", sql), ["2|3|59700", "4|4|600"]);
}

#[test]
fn default_search_by_label_stores_one_pattern_per_shape_and_reaches_larger_sizes() {
    let directory = TestDirectory::default();
    let ring_edges = (0..240).map(|node| format!("n{node},n{}\n", node / 6 * 6 + (node + 1) % 6));
    directory.write_file("rings.csv", format!("source,target\n{}", ring_edges.collect::<String>()));
    let summary = directory.expect_success("mine approx g.db --from rings.csv --undirected");
    assert!(summary.contains(" 1. A ring of 6 nodes occurs 40 times without overlap."), "{summary}");
    assert!(summary.contains("so it used --min-support 3 --max-nodes 6.") && !summary.contains(" 2. "), "{summary}");
    assert_eq!(
        directory.query_rows("g.db", "SELECT nodes, edges, support FROM lode_approx_patterns WHERE nodes IN (1, 6)"),
        ["1|0|240", "6|6|40"]
    );
}

#[test]
fn one_shape_within_several_labels_is_one_highlight() {
    let directory = TestDirectory::default();
    let edges = (0..210).map(|node| format!("n{node},n{}\n", node / 3 * 3 + (node + 1) % 3));
    let nodes = (0..210).map(|node| format!("n{node},{}\n", if node < 120 { "red" } else { "blue" }));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.collect::<String>()));
    directory.write_file("nodes.csv", format!("node,label\n{}", nodes.collect::<String>()));
    let summary = directory.expect_success("mine approx g.db --from edges.csv --nodes nodes.csv --undirected");
    assert!(summary.contains(" 1. A triangle of nodes labelled 'red' occurs 40 times without overlap."), "{summary}");
    assert!(summary.contains("among the nodes labelled 'blue'.") && !summary.contains(" 2. "), "{summary}");
}

#[test]
fn node_with_several_labels_matches_those_with_the_same_set() {
    let directory = TestDirectory::default();
    let edges = (0..210).map(|node| format!("n{node},n{}\n", node / 3 * 3 + (node + 1) % 3));
    let nodes = (0..210).map(|node| format!("n{node},{}\n", if node < 120 { "Person;Actor" } else { "Person" }));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.collect::<String>()));
    directory.write_file("nodes.csv", format!("node,labels\n{}", nodes.collect::<String>()));
    let summary = directory.expect_success("mine approx g.db --from edges.csv --nodes nodes.csv --undirected");
    assert!(summary.contains(" 1. A triangle of nodes labelled 'Actor;Person' occurs 40 times"), "{summary}");
    directory.expect_success("test g.db --permutations 2");
    let sql = "SELECT support, observed FROM lode_patterns JOIN lode_permutation_tests ON result_id = pattern_id
               WHERE nodes = 3 ORDER BY support";
    assert_eq!(directory.query_rows("g.db", sql), ["30|30", "40|40"]);
}

#[test]
fn modules_with_the_same_structure_share_a_line() {
    let directory = TestDirectory::default();
    let edges = (0..900).map(|node| format!("n{node},n{}\n", node / 3 * 3 + (node + 1) % 3));
    let pairs = (0..48).filter(|node| node % 6 < 3).map(|node| format!("n{node},n{},0\n", node + 3));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.collect::<String>()));
    directory.write_file("similar.csv", format!("node,other,penalty\n{}", pairs.collect::<String>()));
    let summary = directory.expect_success("mine approx g.db --from edges.csv --similar similar.csv --undirected");
    assert!(summary.matches("Likewise n").count() == 4 && !summary.contains(" 2. "), "{summary}");
}

/// Each sampled set of the 300 mutually similar nodes has so many occurrences that the sampling takes seconds.
#[test]
fn run_stopped_while_sampling_has_the_smallest_patterns() {
    let directory = TestDirectory::default();
    let edges = (0..300).map(|node| format!("n{node},n{}\n", (node + 1) % 300));
    let pairs = (0..300).flat_map(|node| (0..node).map(move |other| format!("n{node},n{other},0\n")));
    directory.write_file("edges.csv", format!("source,target\nx,y\nX,Y\n{}", edges.collect::<String>()));
    directory.write_file("similar.csv", format!("node,other,penalty\nx,X,0\ny,Y,0\n{}", pairs.collect::<String>()));
    directory.expect_success("import g.db edges.csv --similar similar.csv");
    let (summary, _) = directory.expect_status(3, "mine approx g.db --time-limit 0.5 --no-significance");
    assert!(summary.contains("The search is complete for patterns of up to"), "{summary}");
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_patterns WHERE nodes = 1"), 304);
}

/// The shapes of 9 nodes in a dense graph are too many for the time limit.
#[test]
fn run_stopped_before_its_tests_numbers_no_pattern() {
    let directory = TestDirectory::default();
    let pairs = (0..200).flat_map(|node| (0..node).map(move |other| (node, other)));
    let edges = pairs.filter(|(node, other)| (node * node + 7 * other * other + node * other) % 11 < 4);
    let rows: String = edges.map(|(node, other)| format!("n{node},n{other}\n")).collect();
    directory.write_file("edges.csv", format!("source,target\n{rows}"));
    directory.expect_success("import g.db edges.csv --undirected");
    let (summary, _) =
        directory.expect_status(3, "mine approx g.db --by-shape --min-support 2 --max-nodes 9 --time-limit 1");
    assert!(summary.contains("not tested against chance") && summary.contains("are not findings"), "{summary}");
    assert!(!summary.contains(" 1. "), "{summary}");
}

#[test]
fn shared_view_marks_a_support_that_is_a_lower_bound() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db motif --background 600");
    directory.expect_success("mine approx g.db --by-label --max-nodes 3 --no-significance");
    let sql = "SELECT DISTINCT p.support_exact, a.support = a.support_max
               FROM lode_patterns p JOIN lode_approx_patterns a USING (pattern_id) ORDER BY 1";
    assert_eq!(directory.query_rows("g.db", sql), ["0|0", "1|1"]);
}

#[test]
fn stopped_run_contains_the_smallest_patterns_with_their_witnesses() {
    let directory = import_stars();
    let (summary, _) = directory
        .expect_status(3, "mine approx g.db --min-support 2 --max-nodes 9 --all --max-results 1500 --no-significance");
    assert!(
        summary.contains("603 of 1 node, 600 of 2 nodes and 297 of 3 nodes") && summary.contains(" 1. "),
        "{summary}"
    );
    assert!(summary.contains("The search is complete for patterns of up to 2 nodes."), "{summary}");
    let sql = "SELECT count(DISTINCT pattern_id) FROM lode_approx_occurrences";
    assert_eq!(directory.query_value::<i64>("g.db", sql), 1500);
    directory.expect_status(3, "mine approx g.db --min-support 2 --max-nodes 9 --time-limit 0.1");
    directory.expect_status(3, "mine approx g.db --min-support 2 --max-nodes 9 --memory 1MB");
    assert_eq!(
        directory.query_rows("g.db", "SELECT stop_reason FROM lode_runs"),
        ["max-results", "time-limit", "memory"]
    );
    (1..=3).for_each(|run| drop(directory.expect_success(&format!("drop g.db --run {run}"))));
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_approx_shape"), 0);
}

#[cfg(unix)]
#[test]
fn sigint_stops_the_run_and_keeps_its_results() {
    let directory = import_stars();
    let mut command = directory.build_command("mine approx g.db --min-support 2 --max-nodes 9 --time-limit 60");
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    while directory.query_rows("g.db", "SELECT run_id FROM lode_runs").is_empty() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(directory.query_rows("g.db", "SELECT status, stop_reason FROM lode_runs"), ["stopped|interrupted"]);
}

#[test]
fn example_queries_return_rows_and_id_filters_use_an_index() {
    let directory = TestDirectory::default();
    directory.expect_success("generate net.db motif");
    directory.expect_success("mine approx net.db --min-support 3 --tolerance 1.5");
    for query in include_str!("../../sql/examples/approx.sql").split(';').filter(|query| !query.trim().is_empty()) {
        assert!(!directory.query_rows("net.db", query).is_empty(), "{query}");
    }
    for view in ["patterns", "occurrences", "matches", "edges"] {
        for column in ["pattern_id", "run_id"] {
            let plan = directory.query_rows(
                "net.db",
                &format!("EXPLAIN QUERY PLAN SELECT * FROM lode_approx_{view} WHERE {column} = 1"),
            );
            assert!(plan.iter().all(|step| !step.contains("SCAN") || step.contains("VIRTUAL TABLE")), "{plan:#?}");
        }
    }
}

#[test]
fn rings_within_a_label_that_has_triangles_are_no_further_highlight() {
    let directory = TestDirectory::default();
    let cliques = (0..320).flat_map(|node| (node + 1..node / 4 * 4 + 4).map(move |other| (node, other)));
    let rings = (320..640).map(|node| (node, node / 4 * 4 + (node + 1) % 4));
    let edges = cliques.chain(rings).map(|(source, target)| format!("n{source},n{target}\n"));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.collect::<String>()));
    let nodes = (0..640).map(|node| format!("n{node},red\n"));
    directory.write_file("nodes.csv", format!("node,label\n{}", nodes.collect::<String>()));
    let summary = directory.expect_success("mine approx g.db --from edges.csv --nodes nodes.csv --undirected");
    assert!(summary.contains(" 1. ") && !summary.contains(" 2. "), "{summary}");
}
