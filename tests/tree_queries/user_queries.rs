//! User-written queries: `count` and `rules --lhs`.

use graphlode::pattern::name::quote_sql_string;
use graphlode::pattern::tree::Query;
use itertools::Itertools;
use proptest::prelude::*;

use crate::case::TestCase;
use crate::common::{TestDirectory, get_dataset_path};
use crate::oracle;

fn import_seven_edges() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.expect_success(&format!("import g.db {}", get_dataset_path("seven-edges.csv")));
    directory
}

#[test]
fn count_of_a_printed_query_equals_its_stored_support() {
    for seed in 600..612 {
        let case = TestCase::new(seed, 4, 5, 11);
        let stored = case.list_pattern_rows(&case.mine(&case.options, 2));
        for (text, support) in stored.iter().step_by(stored.len() / 25 + 1).map(|row| row.split_once('|').unwrap()) {
            let query: Query = text.parse().unwrap();
            assert_eq!(query.to_string(), text);
            let count = case.database.count_answers(&case.graph, &query, case.options.levelwise.labels).unwrap();
            assert_eq!(count.to_string(), support, "seed {seed}: {text}");
        }
    }
}

#[test]
fn a_stored_query_as_the_antecedent_gives_its_stored_rules() {
    for seed in 700..712 {
        let case = TestCase::new(seed, 3, 5, 11);
        let options = case.with_rules("0.2");
        let run = case.mine(&options, 2);
        let all_rules = case.list_rule_rows(&run);
        let parse_antecedent = |row: &String| oracle::Query::parse(row.split('|').next().unwrap()).canonicalize();
        // Symmetric heads may be formatted differently, so the head is not compared.
        let select_compared_cells = |row: &String| {
            row.split('|').enumerate().filter(|(cell, _)| [1, 2, 4, 5].contains(cell)).map(|(_, cell)| cell).join("|")
        };
        for row in all_rules.iter().step_by(all_rules.len() / 4 + 1) {
            let query = row.split('|').next().unwrap().parse().unwrap();
            let derived_run =
                case.database.mine_rules(&run, Some(&query), options.rules.min_confidence.unwrap()).unwrap();
            let expected = all_rules
                .iter()
                .filter(|other| parse_antecedent(other) == parse_antecedent(row))
                .map(select_compared_cells)
                .sorted()
                .collect_vec();
            assert_eq!(
                case.list_rule_rows(&derived_run).iter().map(select_compared_cells).sorted().collect_vec(),
                expected,
                "seed {seed}: {query}"
            );
        }
    }
}

#[test]
fn paper_example_has_the_same_count_in_both_syntaxes() {
    let directory = import_seven_edges();
    assert_eq!(directory.expect_success(r#"count g.db "'0' -> _ {-> '8', -> x1}""#), "3\n");
    let select = "select distinct G3.to as x from edges G1, edges G2, edges G3 where G1.from=0 and G1.to=G2.from and G1.to=G3.from and G2.to=8";
    assert_eq!(directory.expect_success(&format!("count g.db '{select}'")), "3\n");
    let joined = "SELECT DISTINCT a.source, b.target FROM lode_edges a JOIN lode_edges b ON a.target = b.source";
    assert_eq!(directory.expect_success(&format!("count g.db '{joined}'")), "3\n");
}

#[test]
fn an_antecedent_may_be_redundant_or_omit_labels() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,label\na,p,likes\nb,p,owns\nc,p,owns\na,q,owns\nb,q,owns\n");
    directory.expect_success("mine trees g.db --from e.csv --min-support 2 --no-rules");
    assert_eq!(directory.expect_success(r#"count g.db "x -> 'p'""#), "3\n");
    directory.expect_success(r#"rules g.db --lhs "who {-> 'p', -> _}""#);
    let rules =
        directory.query_rows("g.db", "SELECT antecedent, consequent, support, antecedent_support FROM lode_rules");
    assert_eq!(rules, ["x1 -> 'p'|x1 -[owns]-> 'p'|2|3"]);
    let rule: i64 = directory.query_value("g.db", "SELECT rule_id FROM lode_rules");
    assert_eq!(directory.expect_success(&format!("matches g.db {rule} --exceptions --format csv")), "x1\na\n");
}

#[test]
fn an_omitted_label_matches_any_edge_and_an_empty_label_only_unlabelled_ones() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,label\na,b,likes\nc,b,hates\nd,b,hates\ne,b,\n");
    directory.write_file("n.csv", "node,label\na,person\n");
    directory.expect_success("mine trees g.db --from e.csv --nodes n.csv --min-support 1 --max-nodes 2 --no-rules");
    for select in
        ["SELECT DISTINCT source FROM lode_edges", "SELECT DISTINCT source FROM lode_edges WHERE label IS NULL"]
    {
        let expected = directory.query_rows("g.db", select).len();
        assert_eq!(directory.expect_success(&format!("count g.db \"{select}\"")), format!("{expected}\n"));
    }
    for (query, expected) in [("x -> _", "4\n"), ("x -['']-> _", "1\n"), ("x:'' -> _", "3\n"), ("x:person -> _", "1\n")]
    {
        assert_eq!(directory.expect_success(&format!("count g.db \"{query}\"")), expected, "{query}");
    }
    let sql =
        format!("SELECT pattern_id, support FROM lode_patterns WHERE pattern = {}", quote_sql_string("x1 -['']-> 'b'"));
    let rows = directory.query_rows("g.db", &sql);
    let id = rows[0].strip_suffix("|1").unwrap();
    assert_eq!(directory.expect_success(&format!("matches g.db {id} --format csv")), "x1\ne\n");
    directory.expect_error(2, "count g.db \"SELECT DISTINCT source FROM orders\"", "write edges or lode_edges");
    directory.expect_error(2, "count g.db \"SELECT DISTINCT source FROM edges WHERE label = ''\"", "label IS NULL");
}

#[test]
fn printed_names_with_control_characters_parse_to_the_same_names() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,label\na,\"b\n'\\n\u{1b}c\",r\u{202e}s\nd,e\\t,r\u{202e}s\n");
    directory.expect_success("mine trees g.db --from e.csv --min-support 1 --max-nodes 2 --no-rules");
    let rows = directory.query_rows("g.db", "SELECT support, pattern FROM lode_patterns");
    assert!(rows.contains(&r"1|x1 -[E'r\u{202e}s']-> E'b\n''\\n\u{1b}c'".to_owned()), "{rows:?}");
    let listing = directory.expect_success("show g.db --all --limit 100");
    for (support, pattern) in rows.iter().map(|row| row.split_once('|').unwrap()) {
        assert!(listing.contains(pattern), "{listing}");
        let output = directory.build_command("count g.db").arg(pattern).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), support, "{pattern}");
    }
    directory.expect_error(2, r#"count g.db "x -> E'\q'""#, "the escapes are");
}

#[test]
fn a_select_that_names_a_graph_uses_that_graph() {
    let directory = import_seven_edges();
    directory.expect_success("mine trees g.db --min-support 1 --no-rules");
    directory.write_file("small.csv", "source,target\n0,1\n");
    directory.expect_success("mine trees g.db --from small.csv --min-support 1 --no-rules");
    let select = |graph| format!("\"SELECT DISTINCT source FROM lode_edges WHERE graph = '{graph}'\"");
    assert_eq!(directory.expect_success(&format!("count g.db {}", select("small"))), "1\n");
    assert_eq!(directory.expect_success(&format!("count g.db {}", select("seven-edges"))), "3\n");
    assert!(
        directory
            .expect_success(&format!("rules g.db --lhs {}", select("seven-edges")))
            .contains("trees on seven-edges")
    );
    directory.expect_error(
        2,
        &format!("count g.db --graph seven-edges {}", select("small")),
        "graph in use is 'seven-edges'",
    );
    directory.expect_error(
        2,
        &format!("rules g.db --run 1 --lhs {}", select("small")),
        "graph in use is 'seven-edges'",
    );
}

#[test]
fn unquoted_node_name_triggers_a_warning() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target\nann,ink\nbo,ink\nbo,pen\n");
    directory.expect_success("mine trees g.db --from e.csv --min-support 1 --no-rules");
    for command in ["count g.db", "rules g.db --lhs"] {
        assert!(directory.expect_status(0, &format!("{command} 'x -> ink'")).1.contains("For the node, write 'ink'."));
        assert!(!directory.expect_status(0, &format!("{command} \"x -> 'ink'\"")).1.contains("is a variable"));
    }
}

#[test]
fn untested_rules_from_an_antecedent_are_shown_even_with_a_score_of_zero() {
    let directory = import_seven_edges();
    directory.expect_success("mine trees g.db --min-support 1 --no-rules --no-significance");
    let summary = directory.expect_success("rules g.db --lhs 'x -> y' --min-confidence 0.2");
    assert!(summary.contains(" 1. If ") && !summary.contains("--min-support"), "{summary}");
    assert!(directory.expect_success(r#"rules g.db --lhs "x -> '0'""#).contains("The antecedent has no answers."));
}

#[test]
fn invalid_query_reports_the_error_column() {
    let directory = import_seven_edges();
    directory.expect_success("mine trees g.db --min-support 2");
    // `count` takes any pattern, and an antecedent must be a tree.
    let antecedents = [
        ("x -> y -> x", "makes a cycle", "x -> y -> "),
        ("x -- y", "the graph is directed", "x "),
        ("x -> y, y -> z", "braces", "x -> y"),
    ];
    let queries = [
        ("x -> '99'", "no node '99'", "x -> "),
        ("x -> 8", "write '8'", "x -> "),
        ("x -[likes]-> y", "label 'likes'", "x -["),
        ("x {-> y, -> z", "closing brace", "x {-> y, -> z"),
        ("x -> 'é", "never closed", "x -> "),
        ("_ -> '8'", "needs a variable", ""),
        ("x", "needs an edge", "x"),
        (
            "SELECT DISTINCT a.source FROM edges a, edges b",
            "no equality joins",
            "SELECT DISTINCT a.source FROM edges a, ",
        ),
        (
            "SELECT DISTINCT a.source FROM edges a WHERE a.source = a.target",
            "closes a cycle",
            "SELECT DISTINCT a.source FROM ",
        ),
        (
            "SELECT DISTINCT source FROM edges WHERE target > 3",
            "only equalities",
            "SELECT DISTINCT source FROM edges WHERE ",
        ),
        ("SELECT source FROM edges", "expected SELECT DISTINCT", ""),
    ];
    let cases = antecedents.map(|case| ("rules g.db --lhs", case)).into_iter();
    for (command, (query, message, prefix)) in cases.chain(queries.map(|case| ("count g.db", case))) {
        let (_, stderr) = directory.expect_status(2, &format!("{command} \"{query}\""));
        assert!(stderr.contains(message), "{stderr}");
        assert!(stderr.ends_with(&format!("\n  {query}\n  {}^\n", " ".repeat(prefix.len()))), "{stderr}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(3000) })]

    #[test]
    fn any_text_is_rejected_or_round_trips(text in r"(x|y|z|_|'a'|'é''|:t|:|\{|\}|,|->|<-|--|-\[p\]->|<-\[|\]-| |\n){0,14}|(x|_)( ?(->|<-|-\['a b'\]-) ?(y|z|_|_:t|'a''')){1,4}") {
        match text.parse::<Query>() {
            Ok(query) => prop_assert_eq!(query.to_string().parse::<Query>().unwrap().to_string(), query.to_string()),
            Err(error) => prop_assert!(error.to_string().ends_with('^')),
        }
    }
}
