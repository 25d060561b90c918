//! The page on which the user enters a pattern.

use itertools::Itertools;

use crate::fixture::{
    GRAPH_NAME, INK_RULE_FILTER, Server, encode_parameter, extract_between, extract_links, extract_rows, extract_text,
    import_fixture, parse_csv_records, serve_shop_database,
};

#[test]
fn query_page_matches_rules_command_and_stores_nothing() {
    let (directory, server) = serve_shop_database();
    let file_contents = std::fs::read(directory.get_path("t.db")).unwrap();
    let path = format!("/runs/1/query?all=on&query={}", encode_parameter("x -> 'printer'"));
    let page = server.get_page(&path);
    assert!(file_contents == std::fs::read(directory.get_path("t.db")).unwrap(), "the database is unchanged");
    assert_eq!(directory.query_rows("t.db", "SELECT run_id FROM lode_runs"), ["1"]);
    directory.expect_success("rules t.db --lhs \"x -> 'printer'\"");
    let rule_count: usize = directory.query_value("t.db", "SELECT rules FROM lode_runs WHERE run_id = 2");
    assert!(page.contains(">4 answers") && page.contains(&format!("total\">{rule_count} rule")), "{page}");
    assert_eq!(parse_csv_records(&server.get_page(&format!("{path}&table=rules&format=csv"))).len(), rule_count);
    let consequent_id: i64 = directory
        .query_value("t.db", &format!("SELECT consequent_id FROM lode_rules WHERE run_id = 1 AND {INK_RULE_FILTER}"));
    assert!(extract_links(&page).contains(&format!("/results/{consequent_id}")));
}

#[test]
fn any_pattern_has_all_its_answers_in_pages_and_in_a_download() {
    let directory = import_fixture(1);
    let server = Server::start(&directory, "--time-limit 10m");
    for pattern in ["a -- b -- c", "a -- b -- c -> d, not a -> c, a != c"] {
        let path = format!("/graph/query?name={}&query={}", encode_parameter(GRAPH_NAME), encode_parameter(pattern));
        let (rows, download) =
            (server.get_all_rows(&path), parse_csv_records(&server.get_page(&format!("{path}&format=csv"))));
        let count = directory.expect_success(&format!("count t.db '{pattern}'"));
        assert!(rows.len() > 50 && rows.iter().all_unique() && count.starts_with(&rows.len().to_string()), "{count}");
        assert_eq!(download.len(), rows.len());
    }
}

#[test]
fn rules_keep_the_variable_names_of_the_query() {
    let directory = import_fixture(1);
    directory.expect_success("mine trees t.db --min-support 2 --labels none --no-rules --no-significance");
    let server = Server::start(&directory, "--time-limit 10m");
    for query in ["x2 -> x1", "x1 <- x2", "buyer -> item"] {
        let path = format!("/runs/1/query?all=on&min_confidence=0&query={}", encode_parameter(query));
        let rules = parse_csv_records(&server.get_page(&format!("{path}&table=rules&format=csv")));
        assert!(rules.len() > 10 && rules.iter().all(|rule| rule[1] == query), "{rules:?}");
        // The first variable of a rule is the source of its edge, so swapped names would give other answers.
        let list_answers = |query: &str| {
            let path = format!("/runs/1/query?format=csv&query={}", encode_parameter(query));
            parse_csv_records(&server.get_page(&path)).into_iter().map(|row| row[..2].to_vec()).collect_vec()
        };
        let answers = list_answers(query);
        for rule in rules.iter().filter(|rule| rule[3].is_empty()).take(8) {
            assert!(list_answers(&rule[2]).iter().all(|answer| answers.contains(answer)), "{rule:?}");
        }
        let page = server.get_page(&format!("{path}&rule_page=1"));
        assert!(extract_rows(&page).iter().any(|row| row.get(1).is_some_and(|cell| cell == query)), "{page}");
    }
}

#[test]
fn error_in_a_query_is_marked_where_it_is() {
    let (directory, server) = serve_shop_database();
    let long_query = format!("{}x -> 'printr'", "x -> _, ".repeat(30));
    for (query, marked_text, cause) in [
        ("x -> 'printr'", "'printr'", "'printer'"),
        (&long_query, "'printr'", "'printer'"),
        ("x ->", " ", "expected a variable"),
        ("x -> \"ink\"", "\"ink\"", "single quotes: 'ink'"),
        ("x -[“buys”]-> y", "“buys”]->", "single quotes: 'buys'"),
        ("x -> New York, x -> y", "New", "write 'New York'"),
        ("SELEC DISTINCT a.source FROM edges a", "SELEC", "did you mean SELECT?"),
        ("SELECT DISTINC a.source FROM edges a", "DISTINC", "did you mean DISTINCT?"),
        ("SELECT DISTINCT a.source\nFORM edges a", "FORM", "did you mean FROM?"),
        ("SELECT DISTINCT a.source FROM edges a WHER a.target = 'ink'", "WHER", "did you mean WHERE?"),
        ("SELECT DISTINCT a.source FROM edges a WHERE a.target = = 'ink'", "=", "Expected"),
        ("SELECT DISTINCT a.source FROM edges a WHERE a.target = \"ink\"", "\"ink\"", "single quotes: 'ink'"),
        ("SELECT DISTINCT a.source FROM edges a WHERE a.target = ink", "ink", "single quotes: 'ink'"),
    ] {
        let (status, page) = server.get(&format!("/runs/1/query?query={}", encode_parameter(query)));
        let error =
            extract_between(&page, "role=\"alert\">", "</div>").next().unwrap_or_else(|| panic!("{query}: {page}"));
        assert_eq!(
            extract_between(error, "<mark>", "</mark>").map(extract_text).collect_vec(),
            [marked_text],
            "{error}"
        );
        assert!(status == 200 && extract_text(error).contains(cause), "{error}");
    }
    let [long, too_long] =
        [1_950, 20_000].map(|terms| format!("SELECT DISTINCT e.source FROM e WHERE 1{}", "-1".repeat(terms)));
    for (query, cause) in [(&*long, "too long"), (&too_long, "at most"), ("DROP TABLE lode_run", "<mark>")] {
        assert!(server.get(&format!("/runs/1/query?query={}", encode_parameter(query))).1.contains(cause), "{cause}");
    }
    let page = server.get_page(&format!("/runs/1/query?query={}", encode_parameter("x -> ink")));
    assert!(extract_text(&page).contains("ink is read as a variable, for any node. For the node, write 'ink'."));

    let (_, stderr) = directory.expect_status(2, &format!("count t.db \"{long_query}\""));
    let (caret_line, source_line) = stderr.lines().rev().filter(|line| !line.is_empty()).next_tuple().unwrap();
    assert!(source_line.chars().count() < 80, "{stderr}");
    assert_eq!(source_line.chars().skip(caret_line.len() - 1).collect::<String>(), "'printr'");
}
