//! The page of a node, `show --node`, and the search for a node in a list.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::Database;
use graphlode::pattern::name::quote_name;
use graphlode::report::{Listing, MatchOptions, Table, Value};
use graphlode::store::{ResultKind, Run};
use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{
    GRAPH_NAME, NODE_LABELS, NODE_NAMES, Server, encode_parameter, extract_links, extract_text, extract_total,
    mine_fixture, serve_shop_database,
};

/// Returns the nodes of some listed results of this `kind`, by result id: those that it names, those in its matches,
/// and those in its exceptions.
fn list_nodes_by_role(database: &Database, run: &Run, kind: ResultKind) -> BTreeMap<i64, [BTreeSet<&'static str>; 3]> {
    let (reports, mut results) = (database.reports(), Table::default());
    reports
        .list_results(run, &Listing { kind: Some(kind), limit: Some(150), ..Listing::default() }, &mut results)
        .unwrap();
    let list_nodes = |row: &Vec<Value>| {
        let result = database.store().get_result(row[0].to_string().parse().unwrap()).unwrap();
        let [covered, broken] = [false, true].map(|exceptions| {
            let mut table = Table::default();
            if !exceptions || kind == ResultKind::Rule {
                reports.list_matches(&result, MatchOptions { exceptions, limit: None }, &mut table).unwrap();
            }
            NODE_NAMES.into_iter().filter(|&name| table.rows.iter().flatten().contains(&Value::from(name))).collect()
        });
        let is_named = |name: &&str| row.iter().any(|value| value.to_string().contains(&quote_name(name)));
        (result.id, [NODE_NAMES.into_iter().filter(is_named).collect(), covered, broken])
    };
    results.rows.iter().step_by(5).map(list_nodes).collect()
}

#[test]
fn search_for_a_node_agrees_with_the_matches_of_every_miner() {
    let directory = mine_fixture();
    directory.expect_success("mine closed t.db --min-support 2 --no-significance");
    directory.expect_success(&format!(
        "mine trees t.db --focus '{}' --min-support 2 --max-depth 1 --no-significance",
        NODE_LABELS[0]
    ));
    let (server, database) =
        (Server::start(&directory, "--time-limit 10m"), Database::open(directory.get_path("t.db")).unwrap());
    for run in database.store().list_runs().unwrap() {
        let mut found_count = 0;
        for kind in ResultKind::ALL.into_iter().filter(|&kind| run.count_results(kind) > 0) {
            let results = list_nodes_by_role(&database, &run, kind);
            // The items of the closed patterns are spelt like nodes, and an anomaly's nodes are not in its notation.
            let first_role = usize::from(run.miner == "closed" || kind == ResultKind::Anomaly);
            let roles = ["named", "covered", "exception"].into_iter().enumerate().skip(first_role);
            for (name, (role_index, role)) in
                [NODE_NAMES[0], NODE_NAMES[5], NODE_NAMES[8]].into_iter().cartesian_product(roles)
            {
                if role == "named" && run.options["focus"].is_string() && run.miner == "trees" {
                    continue;
                }
                let query = format!("kind={}&role={role}&search={}", kind.plural_name(), encode_parameter(name));
                let actual = server.download_ids(run.id, &query).into_iter().filter(|id| results.contains_key(id));
                let expected = results.iter().filter(|(_, nodes)| nodes[role_index].contains(name)).map(|(&id, _)| id);
                let expected = expected.collect_vec();
                assert_eq!(actual.sorted().collect_vec(), expected, "run {} {query}", run.id);
                found_count += expected.len();
            }
        }
        assert!(found_count > 0, "run {}", run.id);
    }
}

#[test]
fn node_page_and_show_give_the_same_report_with_the_totals_of_its_lists() {
    let directory = mine_fixture();
    directory.expect_success("predict t.db --run 2");
    let name = NODE_NAMES[2];
    let report: serde_json::Value =
        directory.expect_success(&format!("show t.db --node '{name}' --format json")).parse().unwrap();
    let server = Server::start(&directory, "--time-limit 10m");
    let path = format!("/node?name={}&node={}", encode_parameter(GRAPH_NAME), encode_parameter(name));
    let page = server.get_page(&path);
    let page_text = extract_text(&page);
    assert!(!page.contains("<img") && page.contains("<svg"), "{page}");
    assert_eq!(server.get_page(&format!("/search?q={}", encode_parameter(name))), page);

    let count_rows = |sql: &str| directory.query_value::<u64>("t.db", &sql.replace('?', &format!("'{name}'")));
    assert_eq!(report["degree"]["outgoing"], count_rows("SELECT count(*) FROM lode_edges WHERE source = ?"));
    assert_eq!(
        report["attributes"].as_array().unwrap().len() as u64,
        count_rows("SELECT count(*) FROM lode_attributes WHERE node = ?")
    );
    assert_eq!(
        report["prediction_count"],
        count_rows("SELECT count(*) FROM lode_predictions WHERE ? IN (source, target)")
    );
    assert!(report["prediction_count"] != 0 && page.contains("Predicted edges"));
    let edges = server.get_all_rows(&path.replace("/node", "/node/edges"));
    assert_eq!(edges.len() as u64, count_rows("SELECT count(*) FROM lode_edges WHERE ? IN (source, target)"));

    for run in report["runs"].as_array().unwrap() {
        assert!(!run["groups"].as_array().unwrap().is_empty(), "{run}");
        for group in run["groups"].as_array().unwrap() {
            let [kind, role, heading] = ["kind", "role", "heading"].map(|key| group[key].as_str().unwrap());
            let list_path =
                format!("/runs/{}/list?search={}&kind={kind}&role={role}", run["run_id"], encode_parameter(name));
            assert!(extract_links(&page).contains(&list_path) && page_text.contains(&heading[1..]), "{list_path}");
            assert_eq!(group["count"], extract_total(&server.get_page(&list_path)), "{list_path}");
            for result in group["results"].as_array().unwrap() {
                assert!(extract_links(&page).contains(&format!("/results/{}", result["id"])), "{result}");
            }
        }
    }
}

#[test]
fn show_node_prints_the_rules_that_it_breaks_and_rejects_bad_requests() {
    let (directory, server) = serve_shop_database();
    let text = directory.expect_success("show t.db --node c4");
    let (_, broken_rules) = text.split_once("it breaks").unwrap_or_else(|| panic!("{text}"));
    assert!(text.contains("-> 'printer'") && broken_rules.contains("links to 'ink'"), "{text}");
    directory.expect_error(2, "show t.db --node printr", "'printer'");
    directory.expect_error(2, "show t.db --node c4 --format csv", "--format json");
    directory.expect_error(2, "show t.db --graph shop", "--node");
    let (status, page) = server.get("/node?name=shop&node=printr");
    assert!(status == 404 && page.contains("printer"), "{page}");

    directory.write_file("other.csv", "source,target\nc4,toner\n");
    directory.expect_success("import t.db other.csv");
    assert!(directory.expect_success("show t.db --node toner").contains("Node 'toner' in other"));
    directory.expect_error(2, "show t.db --node c4", "--graph");
    directory.expect_error(2, "show t.db --node c4 --graph other --run 1", "not on the graph");
    let links = extract_links(&server.get_page("/search?q=c4")).collect_vec();
    assert!(["shop", "other"].iter().all(|graph| links.contains(&format!("/node?name={graph}&node=c4"))), "{links:?}");
}

#[test]
fn partial_search_says_what_it_leaves_out() {
    let directory = TestDirectory::default();
    let edges = (0..3).cartesian_product(0..40).map(|(customer, product)| format!("c{customer},p{product}\n"));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.format("")));
    directory.expect_success(
        "mine trees t.db --from edges.csv --min-support 3 --directions out --no-rules --no-significance",
    );
    let text = directory.expect_success("show t.db --node c0");
    let pattern_count: u64 = directory.query_value("t.db", "SELECT patterns FROM lode_runs");
    let remark = format!("in the matches of 500 of {} patterns", graphlode::text::format_number(pattern_count));
    assert!(pattern_count > 500 && text.contains(&remark), "{text}");
    assert!(
        Server::start(&directory, "--time-limit 10m").get_page("/runs/1/list?search=c0&role=covered").contains(&remark)
    );
}
