//! The command line: summaries, `show`, `matches`, `explain`, the views, and the errors for invalid options.

use itertools::Itertools;

use crate::common::{TestDirectory, get_dataset_path};

/// Nodes a-d (`rows`) and d-g (`sings`) are two pairs of triangles that share d. Node h (`rows`) is adjacent only to g.
/// All nodes have `member`.
fn import_club_graph() -> TestDirectory {
    let directory = TestDirectory::default();
    let edges = "ab ac bc bd cd de df ef eg fg gh".split(' ').map(|edge| edge.chars().join(",")).join("\n");
    let extents = [("member", "abcdefgh"), ("rows", "abcdh"), ("sings", "defg")];
    let items =
        extents.iter().flat_map(|(item, nodes)| nodes.chars().map(move |node| format!("{node},{item}"))).join("\n");
    directory.write_file("edges.csv", format!("source,target\n{edges}\n"));
    directory.write_file("items.csv", format!("node,attribute\n{items}\n"));
    directory.expect_success("import g.db edges.csv --attributes items.csv");
    directory
}

#[test]
fn rule_is_listed_explained_and_matched() {
    let directory = import_club_graph();
    let summary = directory.expect_success("mine closed g.db --communities 3 --no-significance");
    assert!(summary.contains("found 2 patterns and 2 rules"), "{summary}");
    let sentence = "Of the 8 nodes with member, 4 (a, b, c and 1 more) form a community of overlapping triangles. Each of those also has rows.";
    assert!(summary.contains(sentence), "{summary}");

    let rule: i64 = directory.query_value("g.db", "SELECT rule_id FROM lode_rules WHERE consequent = '{member, rows}'");
    let output = directory.expect_success("show g.db --contains rows --format csv");
    assert!(
        output.lines().nth(1).unwrap().starts_with(&format!("{rule},{{member}},\"{{member, rows}}\",4,1.6,")),
        "{output}"
    );
    assert!(
        directory.expect_success(&format!("explain g.db {rule}")).contains("in the whole graph it holds for 5 of 8")
    );
    assert_eq!(directory.expect_success(&format!("matches g.db {rule} --format csv")), "node\na\nb\nc\nd\n");
    assert_eq!(directory.expect_success(&format!("matches g.db {rule} --exceptions --format csv")), "node\ne\nf\ng\n");
    assert_eq!(
        directory.query_rows("g.db", &directory.expect_success(&format!("explain g.db {rule} --sql"))),
        ["a", "b", "c", "d"]
    );
}

#[test]
fn pattern_has_measures_and_covers() {
    let directory = import_club_graph();
    directory.expect_success("mine closed g.db --abstraction core:2");
    let columns = "support, ordinary_support, edges, round(density, 3), round(modularity, 4)";
    let measures = directory
        .query_rows("g.db", &format!("SELECT {columns} FROM lode_closed_patterns WHERE pattern = '{{member, rows}}'"));
    // 5/11 - (12/22)²
    assert_eq!(measures, ["4|5|5|0.833|0.157"]);
    let id: i64 =
        directory.query_value("g.db", "SELECT pattern_id FROM lode_patterns WHERE pattern = '{member, rows}'");
    assert!(
        directory.expect_success(&format!("explain g.db {id}")).contains("Next wider: pattern 1, {member}, 7 nodes")
    );
}

#[test]
fn summary_omits_patterns_with_jaccard_index_above_half() {
    let directory = import_club_graph();
    directory.expect_success("mine closed g.db --abstraction core:2 --no-significance");
    let highlights_sql =
        "SELECT pattern FROM lode_highlights JOIN lode_patterns ON pattern_id = result_id ORDER BY pattern";
    // The seven nodes of {member} share four with each of these.
    assert_eq!(directory.query_rows("g.db", highlights_sql), ["{member, rows}", "{member, sings}"]);
}

#[test]
fn run_with_few_results_has_a_diagnostic_note() {
    let directory = import_club_graph();
    for (options, expected_note) in [
        ("--abstraction core:2 --local", "all connected. Try --communities 3"),
        ("--abstraction core:2 --min-support 8", "The highest support of any pattern is 7. Try --min-support 4"),
        ("--communities 3 --min-support 5", "The highest support of any pattern is 4. Try --min-support 4"),
        ("--min-support 6", "Only one pattern is that frequent. Try --min-support 5"),
        ("--abstraction core:5", "No node passes core:5, so the highest support is 0"),
        ("--abstraction core:4294967295", "densest core is --abstraction core:2, with 7 nodes"),
        ("--communities 4", "no clique of 4 nodes, so the highest support is 0. Try --communities 3 or lower."),
        ("--min-support 99999999999", "The highest support of any pattern is 8"),
        ("", "so it used --min-support 2"),
    ] {
        let summary = directory.expect_success(&format!("mine closed g.db {options}"));
        assert!(summary.contains(expected_note), "{options}\n{summary}");
    }
}

#[test]
fn invalid_options_are_rejected_without_storing_a_run() {
    let directory = import_club_graph();
    for (options, cause) in [
        ("--abstraction kore:2", "choose from none, core:K"),
        ("--abstraction core:2+", "unknown abstraction ''"),
        ("--abstraction core", "as in core:2"),
        ("--abstraction core:1.5", "whole number"),
        ("--abstraction truss:1", "at least 2"),
        ("--abstraction ha:2", "as in ha:2:3"),
        ("--abstraction avgdeg:0", "above 0"),
        (
            "--abstraction avgdeg:2.5",
            "has only one; import edges with a label column that names their layer, or use core:3",
        ),
        ("--abstraction trilayers:1", "or use clique:3"),
        ("--communities 1", "try --communities 3"),
        ("--communities 3 --abstraction core:2", "omit --abstraction"),
        ("--communities 3 --local", "cannot be used with"),
        ("--layer work", "no edge has the label 'work'"),
        ("--top 0", "at least 1"),
        ("--bins 1", "at least 2"),
        ("--cuts age", "as in age=30,45"),
        ("--cuts age=30", "no column 'age'"),
        ("--ignore member --ignore rows --ignore sings", "--ignore excludes every attribute"),
    ] {
        directory.expect_error(2, &format!("mine closed g.db {options}"), cause);
    }
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_runs"), 0);

    directory.expect_error(1, "mine closed bare.db --from edges.csv", "import it with --attributes FILE");
    directory.write_file("loop.csv", "source,target\na,a\n");
    directory.expect_success("import loop.db loop.csv --attributes items.csv");
    for option in ["--local", "--communities 3", "--abstraction core:1"] {
        directory.expect_error(2, &format!("mine closed loop.db {option}"), "the graph has none; omit it");
    }
    directory.write_file("layers.csv", "source,target,label\na,b,work\nb,c,home\n");
    directory.expect_success("import layers.db layers.csv --attributes items.csv");
    directory.expect_error(2, "mine closed layers.db --layer wrok", "are: home, work");
    directory.expect_error(2, "mine closed layers.db --layer work --abstraction avgdeg:1", "omit --layer");
    directory.expect_error(2, "mine closed layers.db --abstraction trilayers:3", "try trilayers:2");
}

#[test]
fn undirected_edge_counts_as_two_arcs() {
    let directory = import_club_graph();
    directory.expect_success("import both.db edges.csv --attributes items.csv --undirected");
    let mine_patterns = |database: &str, abstraction: &str| {
        directory.expect_success(&format!("mine closed {database} --abstraction {abstraction}"));
        let sql =
            "SELECT pattern, support FROM lode_patterns WHERE run_id = (SELECT max(run_id) FROM lode_runs) ORDER BY 1";
        directory.query_rows(database, sql)
    };
    assert_eq!(mine_patterns("both.db", "ha:2:2"), mine_patterns("both.db", "core:2"));
    assert_ne!(mine_patterns("g.db", "ha:2:2"), mine_patterns("both.db", "ha:2:2"));
}

/// Each of the two cocktail party graphs (15 pairs, complete except within a pair) has 2^15 maximal cliques.
#[test]
fn communities_are_found_among_exponentially_many_cliques() {
    let directory = TestDirectory::default();
    let cocktail_party_edges = |first: usize| (first..first + 30).array_combinations().filter(|[a, b]| a / 2 != b / 2);
    let small_clique = (60..65).array_combinations().filter(|&edge| edge != [60, 61]);
    let edges =
        cocktail_party_edges(0).chain(cocktail_party_edges(30)).chain(small_clique).chain([[0, 30], [0, 32], [30, 62]]);
    directory
        .write_file("edges.csv", format!("source,target\n{}\n", edges.map(|[a, b]| format!("{a},{b}")).join("\n")));
    directory.write_file(
        "items.csv",
        format!("node,attribute\n{}\n", (0..65).map(|node| format!("{node},i{}", node / 30)).join("\n")),
    );
    directory
        .expect_success("mine closed g.db --from edges.csv --attributes items.csv --communities 4 --min-support 1");
    let rules = directory.query_rows("g.db", "SELECT antecedent, consequent, support FROM lode_rules ORDER BY 2");
    assert_eq!(rules, ["{}|{i0}|30", "{}|{i1}|30", "{}|{i2}|5"]);
}

#[test]
fn dropping_a_run_deletes_its_items() {
    let directory = import_club_graph();
    directory.expect_success("mine closed g.db");
    let row_counts_sql = "SELECT (SELECT count(*) FROM lode_closed_run), (SELECT count(*) FROM lode_closed_item), count(*) FROM lode_closed_node";
    assert_eq!(directory.query_rows("g.db", row_counts_sql), ["1|3|8"]);
    directory.expect_success("drop g.db --run 1");
    assert_eq!(directory.query_rows("g.db", row_counts_sql), ["0|0|0"]);
}

#[test]
fn views_select_by_id_with_an_index() {
    let directory = import_club_graph();
    let by_pattern =
        ["lode_closed_patterns", "lode_pattern_items", "lode_pattern_members"].map(|view| (view, "pattern_id"));
    let by_rule =
        ["lode_closed_rules", "lode_closed_rule_items", "lode_closed_exceptions"].map(|view| (view, "rule_id"));
    for (view, id) in by_pattern.into_iter().chain(by_rule).chain([("lode_closed_memberships", "run_id")]) {
        for column in [id, "run_id"] {
            let plan =
                directory.query_rows("g.db", &format!("EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE {column} = 1"));
            assert!(
                plan.iter().all(|step| !step.contains("SCAN") || step.contains("VIRTUAL TABLE")),
                "{view} by {column}: {plan:#?}"
            );
        }
    }
}

#[test]
fn example_queries_return_rows() {
    let directory = TestDirectory::default();
    let [edges, nodes, tags] =
        ["edges", "nodes", "attributes"].map(|file| get_dataset_path(&format!("debian/{file}.csv")));
    directory.expect_success(&format!(
        "mine closed g.db --from {edges} --nodes {nodes} --attributes {tags} --abstraction core:2 --local"
    ));
    for query in include_str!("../../sql/examples/closed.sql").split_terminator(";\n") {
        assert!(!directory.query_rows("g.db", query).is_empty(), "{query}");
    }
}

#[test]
fn stored_options_reproduce_the_run() {
    let directory = import_club_graph();
    directory.write_file(
        "ages.csv",
        format!("node,age\n{}\n", ('a'..='h').zip(20..).map(|(node, age)| format!("{node},{age}")).join("\n")),
    );
    directory.expect_success("mine closed ages.db --from edges.csv --nodes ages.csv --bins 3 --local");
    let database = graphlode::Database::create(directory.get_path("ages.db")).unwrap();
    let first_run = database.store().get_run(None).unwrap();
    assert_eq!(first_run.options["cuts"], serde_json::json!(["age=22,25"]));
    let second_run = database.mine_by_name("closed", &first_run.graph, first_run.options.clone()).unwrap();
    assert_eq!(second_run.options, first_run.options);
    let [expected, actual] = [first_run.id, second_run.id].map(|run_id| {
        let sql = format!("SELECT pattern, support FROM lode_patterns WHERE run_id = {run_id} ORDER BY pattern_id");
        directory.query_rows("ages.db", &sql)
    });
    assert!(expected.len() > 3, "{expected:?}");
    assert_eq!(actual, expected);
}
