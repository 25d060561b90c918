//! The content of the pages.

use std::collections::{BTreeSet, VecDeque};

use graphlode::Database;
use graphlode::report::{MatchOptions, Table};
use graphlode::store::ResultKind;
use itertools::Itertools;

use crate::common::{TestDirectory, get_dataset_path};
use crate::fixture::{
    INK_RULE_FILTER, Server, extract_between, extract_links, extract_rows, extract_text, extract_total,
    extract_xml_texts, mine_fixture, mine_ward, parse_csv_records, sample_result_ids, serve_shop_database,
};

/// Returns the `<text>` contents of each figure in `page`.
fn extract_figure_texts(page: &str) -> Vec<Vec<String>> {
    extract_between(page, "<figure>", "</figure>").map(|figure| extract_xml_texts(figure, "text")).collect()
}

#[test]
fn every_link_resolves_and_names_are_escaped() {
    let directory = mine_fixture();
    let (server, samples) = (Server::start(&directory, "--time-limit 10m"), sample_result_ids(&directory));
    let before = std::fs::read(directory.get_path("t.db")).unwrap();
    let mut queue: VecDeque<_> = samples.iter().map(|id| format!("/results/{id}")).chain(["/".to_owned()]).collect();
    let (mut visited, mut routes) = (BTreeSet::new(), BTreeSet::new());
    while let Some(path) = queue.pop_front() {
        let page = server.get_page(&path);
        assert!(!page.contains("<script") && !page.contains("<img") || path.contains("format="), "{path}\n{page}");
        let has_figure = !extract_figure_texts(&page).is_empty();
        assert!(has_figure || !samples.iter().any(|id| path == format!("/results/{id}")), "{path}");
        for link in extract_links(&page) {
            // Follow one link for each combination of run, route and parameter names.
            let (route, query) = link.split_once('?').unwrap_or((&link, ""));
            let route = if route.starts_with("/runs") { route.to_owned() } else { route.replace(char::is_numeric, "") };
            let parameters = query.split('&').map(|pair| match pair.split_once('=') {
                Some(("format" | "table" | "kind" | "related" | "view", _)) | None => pair,
                Some((name, _)) => name,
            });
            let parameters = parameters.collect_vec();
            let is_simple =
                parameters.len() <= 2 || route.ends_with("list") && link.contains("related=") && parameters.len() == 4;
            routes.insert(route.replace(char::is_numeric, ""));
            if is_simple && visited.insert((route, parameters.join("&"))) {
                queue.push_back(link);
            }
        }
    }
    let expected = "/ /graph /graph/download /graph/nodes /graph/query /node /node/edges /results/ /results//download \
                    /results//matches /runs/ /runs//download /runs//figure /runs//list /runs//predictions /runs//query \
                    /runs//suspects /style.css";
    assert_eq!(routes.iter().join(" "), expected);
    assert!(before == std::fs::read(directory.get_path("t.db")).unwrap(), "the database is unchanged");
}

#[test]
fn rule_page_has_sentence_figure_matches_exceptions_and_sql() {
    let (directory, server) = serve_shop_database();
    let id: i64 = directory.query_value("t.db", &format!("SELECT rule_id FROM lode_rules WHERE {INK_RULE_FILTER}"));
    let page = server.get_page(&format!("/results/{id}"));
    assert!(page.contains("3 of 4 (75%)") && page.contains("then that node links to &#39;ink&#39;"), "{page}");
    let added = extract_between(&page, "fill=\"#09573c\">", "<").collect_vec();
    assert_eq!(added, ["ink"], "only what the consequent adds is highlighted");
    let tables = extract_between(&page, "<tbody>", "</tbody>").map(|rows| extract_rows(rows).concat().join(" "));
    assert_eq!(tables.take(2).collect_vec(), ["c1 c2 c3", "c4"]);
    let sql = quick_xml::escape::unescape(extract_between(&page, "<pre>", "</pre>").next().unwrap()).unwrap();
    assert_eq!(directory.query_rows("t.db", &sql).into_iter().sorted().collect_vec(), ["c1", "c2", "c3"]);

    let antecedent: i64 =
        directory.query_value("t.db", &format!("SELECT antecedent_id FROM lode_rules WHERE {INK_RULE_FILTER}"));
    let page = server.get_page(&format!("/results/{antecedent}"));
    for heading in ["More general queries", "More specific queries", "Rules that start from it"] {
        assert!(page.contains(heading), "{heading}");
    }
    assert!(
        server.get_page(&format!("/runs/1/list?related=from&of={antecedent}")).contains(&format!("/results/{id}\""))
    );
}

#[test]
fn predictions_link_to_their_rules() {
    let (directory, server) = serve_shop_database();
    let page = server.get_page("/runs/1/predictions");
    assert!(page.contains("None are stored") && page.contains("graphlode predict t.db --run 1<"), "{page}");
    directory.expect_success("predict t.db");
    let rule: i64 =
        directory.query_value("t.db", "SELECT rule_id FROM lode_predictions WHERE source = 'c4' AND target = 'ink'");
    let page = server.get_page("/runs/1/predictions?search=INK");
    assert!(page.contains(">c4<") && extract_links(&page).contains(&format!("/results/{rule}")), "{page}");
    assert!(page.contains("then that node links to &#39;ink&#39;"), "{page}");
    directory.open_database("t.db").execute("UPDATE lode_prediction SET total = 1234", []).unwrap();
    assert!(server.get_page("/runs/1/predictions").contains("The rules imply 1,234 edges, of which the best"));
    assert!(!server.get_page("/runs/1/predictions?search=nowhere").contains(">c4<"));
}

#[test]
fn each_miner_draws_figures() {
    let directory = mine_fixture();
    let server = Server::start(&directory, "");
    let assert_figure_texts = |sql: &str, texts: &[&str]| {
        let page = server.get_page(&format!("/results/{}", directory.query_rows("t.db", sql)[0]));
        let actual = extract_figure_texts(&page).concat();
        texts.iter().for_each(|text| {
            assert!(actual.iter().any(|label| label.starts_with(text)), "{sql}: no {text} in {actual:?}")
        });
    };
    let all_term_kinds_sql =
        "SELECT pattern_id FROM lode_tree_patterns WHERE constants = 1 AND variables = 1 AND nodes = 3";
    assert_figure_texts(all_term_kinds_sql, &["an answer", "any node", "this very node"]);
    assert_figure_texts("SELECT rule_id FROM lode_rules WHERE run_id = 2", &["If", "Then", "what the rule adds"]);
    assert_figure_texts(
        "SELECT pattern_id FROM lode_patterns WHERE run_id = 3 ORDER BY support",
        &["in the group", "a neighbour", "this group"],
    );
    let inexact_pattern_sql = "SELECT pattern_id FROM lode_approx_occurrences WHERE run_id = 4 AND missing_edges > 0";
    assert_figure_texts(inexact_pattern_sql, &["The pattern", "Look-alike", "missing edge"]);
    let min_confidence_rule_sql = "SELECT rule_id FROM lode_rules WHERE run_id = 5 ORDER BY confidence";
    assert_figure_texts(min_confidence_rule_sql, &["When", "Then, 1 to 2", "followed", "triggered, and not followed"]);
    assert_figure_texts(
        "SELECT rule_id FROM lode_rules WHERE run_id = 6 AND consequent LIKE '%[(+%'",
        &["Before", "After", "edge added"],
    );
    assert_figure_texts(
        "SELECT anomaly_id FROM lode_anomalies WHERE pattern LIKE '%[(!%'",
        &["Usually after", "Here instead", "what the rule expects", "what happened instead"],
    );
}

#[test]
fn matches_have_a_total_a_search_and_a_download_that_agree() {
    let directory = mine_ward();
    let id: i64 = directory.query_value("t.db", "SELECT result_id FROM lode_highlights WHERE rank = 1");
    let (server, path) = (Server::start(&directory, "--time-limit 10m"), format!("/results/{id}/matches"));
    let expected = parse_csv_records(&directory.expect_success(&format!("matches t.db {id} --format csv")));
    assert!(expected.len() > 50);
    assert_eq!(server.get_all_rows(&path), expected);
    assert!(server.get_page(&path).contains("rel=\"last\""));
    // The name is a prefix of `nurse-10`.
    let expected = expected.into_iter().filter(|row| row[0] == "nurse-1").collect_vec();
    assert!(!expected.is_empty());
    assert_eq!(server.get_all_rows(&format!("{path}?search=nurse-1")), expected);
    assert_eq!(parse_csv_records(&server.get_page(&format!("{path}?search=nurse-1&format=csv"))), expected);
}

#[test]
fn stated_number_of_matches_is_the_number_of_rows() {
    let directory = mine_fixture();
    let (server, database) =
        (Server::start(&directory, "--time-limit 10m"), Database::open(directory.get_path("t.db")).unwrap());
    for id in sample_result_ids(&directory) {
        let result = database.store().get_result(id.parse().unwrap()).unwrap();
        for table_name in ["matches", "exceptions"].into_iter().take(1 + usize::from(result.kind == ResultKind::Rule)) {
            let (options, mut table) =
                (MatchOptions { exceptions: table_name == "exceptions", limit: None }, Table::default());
            database.reports().list_matches(&result, options, &mut table).unwrap();
            assert_eq!(
                extract_total(&server.get_page(&format!("/results/{id}/matches?table={table_name}"))),
                table.rows.len()
            );
            let reporter = database.reports().get_reporter(&result.run).unwrap();
            let summary = reporter.summarise_matches(database.store(), &result, options.exceptions).unwrap();
            assert!(summary.row_count.is_none_or(|count| count == table.rows.len() as u64), "{table_name} of {id}");
        }
    }
}

#[test]
fn temporal_rule_accounts_for_every_trigger_and_names_its_sides_apart() {
    let directory = mine_ward();
    let sql = "SELECT rule_id, triggers, support, triggers - hits, hits - support FROM lode_temporal_rules
               WHERE antecedent = 'u:nurse <-[briefs]- a:doctor' AND consequent = 'u:nurse -[calls]-> a:pharmacy'";
    let (id, triggers, support, failed, merged): (i64, u64, u64, u64, u64) =
        directory.open_database("t.db").query_one(sql, [], |row| row.try_into()).unwrap();
    let page = Server::start(&directory, "--time-limit 10m").get_page(&format!("/results/{id}"));
    let remark = format!(
        "Of {triggers} triggers, {support} count as matches and {failed} as exceptions. The other {merged} were"
    );
    assert!(merged > 0 && page.contains(&remark), "{page}");
    assert!(page.contains(&format!(">{support} rows<")) && page.contains(&format!(">{failed} rows<")), "{page}");
    assert!(extract_text(&page).contains("a:doctor => u:nurse -[calls]-> b:pharmacy"));
    let variables = extract_figure_texts(&page).remove(0).into_iter().filter(|text| text.len() == 1);
    assert_eq!(variables.collect_vec(), ["u", "a", "u", "b"]);
    assert!(page.contains("expected by chance") && page.contains(&format!("<progress value=\"{support}\"")));
}

#[test]
fn anomaly_marks_only_its_difference_and_is_listed_with_step_and_node() {
    let directory = TestDirectory::default();
    let orders = get_dataset_path("orders.csv");
    directory.expect_success(&format!("mine dynamic t.db --from {orders} --min-outlierness 0.9 --confidence steps"));
    let server = Server::start(&directory, "--time-limit 10m");
    let sql = "SELECT anomaly_id, rule_id FROM lode_anomalies WHERE pattern LIKE '%ready=>lost%' ORDER BY length(pattern) DESC LIMIT 1";
    let (id, rule_id): (i64, i64) = directory.open_database("t.db").query_one(sql, [], |row| row.try_into()).unwrap();
    let page = server.get_page(&format!("/results/{id}"));
    let texts =
        ["fill=\"#09573c\">", "fill=\"#a02a22\">"].map(|colour| extract_between(&page, colour, "<").collect_vec());
    assert_eq!(texts, [["delivered"], ["lost"]]);

    let page = server.get_page("/runs/1/list?kind=anomalies&search=order31");
    let expected = directory.query_rows(
        "t.db",
        "SELECT DISTINCT anomaly_id FROM lode_dynamic_anomaly_nodes WHERE node = 'order31' ORDER BY 1",
    );
    let rows = extract_rows(&page);
    assert_eq!(
        rows.iter().map(|row| row[0].clone()).sorted_by_key(|id| id.parse::<i64>().unwrap()).collect_vec(),
        expected
    );
    assert!(rows.iter().all(|row| row[5] == "24" && row[6].ends_with("31")) && page.contains("Saw: "), "{page}");
    assert!(
        server
            .get_page(&format!("/results/{rule_id}"))
            .contains("Each row is one occurrence. The measures count steps")
    );
}

#[test]
fn concept_lattice_labels_each_concept_with_its_items() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\na,b\nb,c\nc,d\n");
    directory.write_file("items.csv", "node,attribute\na,ink\nb,ink\nb,paper\nc,paper\nd,ink\nd,paper\nd,toner\n");
    directory.expect_success("mine closed t.db --from edges.csv --attributes items.csv --min-support 1");
    let texts = extract_figure_texts(&Server::start(&directory, "").get_page("/runs/1/figure")).concat();
    for label in ["no item", "ink", "paper", "ink, paper", "+ toner"] {
        assert!(texts.iter().any(|text| text == label), "{label} is not among {texts:?}");
    }
}
