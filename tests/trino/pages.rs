//! The browser's pages for a graph on the cluster.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;

use crate::mock::{MockResponse, MockServer};
use crate::session::Session;
use crate::significance::{GROUPS, upload_groups};
use crate::web_fixture::{Server, encode_parameter, extract_between};

/// Asserts that the page of the best result of the latest run lists its first match, and that a query is counted.
pub fn assert_pages_query_the_cluster(session: &Session, server: &Server) {
    let sql = "SELECT result_id FROM lode_highlights WHERE rank = 1 ORDER BY run_id DESC LIMIT 1";
    let id: i64 = session.directory.query_value("remote.db", sql);
    let matches = session.directory.expect_success(&format!("matches remote.db {id} --format csv --limit 1"));
    let node = matches.lines().nth(1).unwrap().split(',').next().unwrap();
    let page = server.get_page(&format!("/results/{id}"));
    let table = extract_between(&page, "<h2>Matches", "</section>").next().expect("the page has a table of matches");
    assert!(table.contains(&format!(">{node}<")), "{node}: {table}");
    let run_id: i64 = session.directory.query_value("remote.db", "SELECT max(run_id) FROM lode_tree_templates");
    let page = server.get_page(&format!("/runs/{run_id}/query?query={}", encode_parameter("x -[pays]-> y")));
    let edge_count = std::fs::read_to_string(session.directory.get_path("links.csv")).unwrap().matches("pays").count();
    assert!(page.contains(&format!(">{edge_count} answers")), "{page}");
}

#[test]
fn every_link_resolves_and_a_lost_cluster_is_reported() {
    let mock = MockServer::start_http();
    let session = Session::new(&mock.address(), 0);
    upload_groups(&session, 16);
    let runs = ["--closing", "--focus person --max-depth 1 --max-conditions 1 --min-support 6", "--min-support 10"];
    for options in runs {
        session.expect_mine(&format!("{} {options}", GROUPS[0]), 0, "complete");
    }
    let server = Server::start_with_file(&session.directory, "remote.db", "--time-limit 10m");
    assert_pages_query_the_cluster(&session, &server);

    let sql = "SELECT max(pattern_id) FROM lode_patterns GROUP BY run_id UNION SELECT max(rule_id) FROM lode_rules GROUP BY run_id";
    let samples = session.directory.query_rows("remote.db", sql).into_iter().map(|id| format!("/results/{id}"));
    let mut queue: VecDeque<_> = samples.chain(["/".to_owned()]).collect();
    let (last_result, mut visited) = (queue[queue.len() - 2].clone(), BTreeSet::new());
    while let Some(path) = queue.pop_front() {
        let page = server.get_page(&path);
        for link in extract_between(&page, "href=\"", "\"").filter(|link| link.starts_with('/')) {
            // Follow one link for each combination of run, route and table, in one format.
            let link = link.replace("&#38;", "&");
            let (route, query) = link.split_once('?').unwrap_or((&link, ""));
            let route = if route.starts_with("/runs") { route.to_owned() } else { route.replace(char::is_numeric, "") };
            let table = query.split('&').find(|pair| pair.starts_with("table=") || pair.starts_with("kind="));
            if visited.insert((route, table.map(str::to_owned), query.contains("query="))) {
                queue.push_back(link);
            }
        }
    }
    let routes = visited.iter().map(|entry| entry.0.replace(char::is_numeric, "")).sorted().dedup().join(" ");
    let expected = "/ /graph /node /results/ /results//download /results//matches /runs/ /runs//download /runs//list \
                    /runs//query /style.css";
    assert_eq!(routes, expected);

    mock.set_handler(|_| MockResponse::Failed("NO_NODES_AVAILABLE"));
    let (status, page) = server.get(&last_result);
    assert!(status == 200 && page.contains("class=\"sentence\"") && page.contains("NO_NODES_AVAILABLE"), "{page}");
}
