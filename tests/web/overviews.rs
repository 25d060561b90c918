//! The home page, the page of a graph, explorations, suspect rows, censuses and differences.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{
    Server, encode_parameter, extract_between, extract_links, extract_rows, extract_text, extract_total,
    import_fixture, parse_csv_records, serve_shop_database,
};

#[test]
fn home_page_tells_runs_apart_and_shows_those_that_died() {
    let (directory, server) = serve_shop_database();
    directory.expect_success("rules t.db --run 1 --lhs \"x -> 'ink'\"");
    directory.expect_success("mine trees t.db --closing --min-support 1");
    directory.expect_status(3, "mine trees t.db --min-support 2 --max-results 5");
    let list_runs =
        || extract_between(&server.get_page("/"), "class=\"card run\">", "</article>").map(extract_text).collect_vec();
    let expected = [
        ["Run 4: trees on shop stopped", "--min-support 2", "the limit on results was reached"],
        ["Run 3: trees --closing on shop complete", "--min-support 1", "Found"],
        ["Run 2: rules from run 1 on shop", "--lhs", "'ink'"],
        ["Run 1: trees on shop", "--min-support 3", "a node links to 'printer'"],
    ];
    for (run, texts) in list_runs().iter().zip_eq(expected) {
        assert!(texts.iter().all(|text| run.contains(text)), "{texts:?}: {run}");
    }

    // This is the state of the file while a run is being written, and then after `kill -9`.
    directory
        .open_database("t.db")
        .execute("UPDATE lode_run SET status = 'running', stop_reason = NULL WHERE id = 4", [])
        .unwrap();
    let lock_file = std::fs::File::create(directory.get_path("t.db-lode-lock")).unwrap();
    lock_file.lock().unwrap();
    assert!(list_runs()[0].contains("still running") && server.get_page("/runs/4/list").contains("still running"));
    lock_file.unlock().unwrap();
    assert!(list_runs()[0].contains("This run failed") && server.get_page("/runs/4/list").contains("This run failed"));
    assert!(directory.expect_status(0, "show t.db").1.contains("Run 4 is failed"));
    directory.expect_success("mine trees t.db --min-support 3");
    assert!(list_runs()[1].contains("This run failed"));
}

#[test]
fn graph_page_draws_and_ranks_the_hubs_of_a_bipartite_graph() {
    let directory = TestDirectory::default();
    directory.expect_success("generate t.db shop");
    let server = Server::start(&directory, "--time-limit 10m");
    let page = server.get_page("/graph?name=shop");
    let sql = "SELECT target || '|' || count(DISTINCT source) FROM lode_edges GROUP BY target ORDER BY count(DISTINCT source) DESC, target LIMIT 10";
    let hubs = directory.query_rows("t.db", sql);
    assert_eq!(
        extract_rows(&page).iter().map(|row| format!("{}|{}", row[1], row[3].replace(',', ""))).collect_vec(),
        hubs
    );
    let figure = extract_between(&page, "<title>The graph</title>", "</svg>").next().unwrap();
    let get_diameter = |hub: &String| -> f64 {
        let title = format!("<title>{}</title>", hub.split_once('|').unwrap().0);
        let dot = extract_between(figure, &title, "</g>").next().unwrap().to_owned();
        extract_between(&dot, "width=\"", "\"").next().unwrap().parse().unwrap()
    };
    let diameters = hubs.iter().map(get_diameter).collect_vec();
    assert!(diameters.is_sorted_by(|a, b| a >= b) && diameters[0] > diameters[9], "{diameters:?}");

    let node_count: u64 = directory.query_value("t.db", "SELECT nodes FROM lode_graphs");
    for heading in ["Nodes by neighbours", "Nodes by outgoing edges", "Nodes by incoming edges"] {
        let chart = extract_between(&page, heading, "</section>").next().unwrap();
        assert_eq!(
            extract_between(chart, "value=\"", "\"").map(|count| count.parse::<u64>().unwrap()).sum::<u64>(),
            node_count
        );
    }
    assert_eq!(server.get_all_rows("/graph/nodes?name=shop&label=city").len(), 12);
}

#[test]
fn exploration_links_its_findings_suspect_rows_and_tables() {
    let directory = TestDirectory::default();
    directory.expect_success("generate t.db database");
    let report: serde_json::Value = directory.expect_success("explore t.db --format json").parse().unwrap();
    let (server, graph) =
        (Server::start(&directory, "--time-limit 10m"), encode_parameter(report["graph"].as_str().unwrap()));
    let page =
        server.get_page(&extract_links(&server.get_page("/")).find(|link| link.ends_with("/exploration")).unwrap());
    let (text, links) = (extract_text(&page), extract_links(&page).collect_vec());
    assert!(text.contains("at --alpha 0.05."), "{text}");
    for subject in report["subjects"].as_array().unwrap() {
        for finding in subject["findings"].as_array().unwrap() {
            assert!(
                text.contains(subject["subject"].as_str().unwrap())
                    && links.contains(&format!("/results/{}", finding["id"]))
            );
        }
    }
    let suspects_path = links.iter().find(|link| link.contains("/suspects")).unwrap();
    let rows = server.get_all_rows(suspects_path);
    assert!(!rows.is_empty() && report["suspect_rows"] == rows.len());
    assert_eq!(parse_csv_records(&server.get_page(&format!("{suspects_path}&format=csv"))).len(), rows.len());

    let [node, table, key, ..] = &rows[0][..] else { panic!("{rows:?}") };
    let text = extract_text(&server.get_page(&format!("/node?name={graph}&node={}", encode_parameter(node))));
    assert!(
        text.contains(&format!("the row of the table {table} with the key {key}")) && text.contains("A suspect row"),
        "{text}"
    );
    let page = server.get_page(&format!("/graph?name={graph}"));
    assert!(
        extract_between(&page, "Tables and keys", "</figure>").next().unwrap().contains(&format!(">{table}</text>"))
    );
}

#[test]
fn broken_references_have_a_page() {
    let directory = TestDirectory::default();
    let sql = "CREATE TABLE team (id INTEGER PRIMARY KEY); INSERT INTO team VALUES (1), (2);
               CREATE TABLE player (id INTEGER PRIMARY KEY, team_id REFERENCES team);
               PRAGMA foreign_keys = OFF; INSERT INTO player VALUES (1, 1), (2, 2), (3, 9);";
    rusqlite::Connection::open(directory.get_path("tables.db")).unwrap().execute_batch(sql).unwrap();
    directory.expect_success("import t.db tables.db --graph tables");
    let server = Server::start(&directory, "");
    let path = extract_links(&server.get_page("/graph?name=tables")).find(|link| link.contains("references")).unwrap();
    assert_eq!(server.get_all_rows(&path), [["player", "3", "team_id", "team", "9"]]);
}

#[test]
fn census_draws_every_shape_with_its_count() {
    let directory = import_fixture(1);
    directory.expect_success("mine subgraphs t.db --census 3");
    let page = Server::start(&directory, "--time-limit 10m").get_page("/runs/1/figure");
    let counts = extract_between(&page, "font-weight=\"bold\" fill=\"#56616e\">", " cop").collect_vec();
    assert_eq!(counts, directory.query_rows("t.db", "SELECT support FROM lode_patterns ORDER BY support DESC"));
    assert!(counts.len() > 2 && page.contains(" expected<"), "{page}");
}

#[test]
fn event_sequences_are_found_by_activity_and_by_deviating_case() {
    let directory = TestDirectory::default();
    directory.expect_success("generate t.db cases --cases 200");
    directory.expect_success("mine temporal t.db");
    let server = Server::start(&directory, "--time-limit 10m");
    let case: String = directory.query_value("t.db", "SELECT min(node) FROM lode_temporal_deviations");
    let sql = format!("SELECT count(*) FROM lode_temporal_deviations WHERE node = '{case}'");
    let page = server.get_page(&format!("/runs/1/list?kind=anomalies&search={}", encode_parameter(&case)));
    assert_eq!(extract_total(&page), directory.query_value::<usize>("t.db", &sql));
    let sql = "SELECT count(DISTINCT pattern_id) FROM lode_temporal_steps WHERE name = 'check'";
    assert_eq!(
        server.download_ids(1, "kind=patterns&all=on&search=check").len(),
        directory.query_value::<usize>("t.db", sql)
    );
    let id = server.download_ids(1, "kind=rules&search=check")[0];
    let page = server.get_page(&format!("/results/{id}"));
    assert!(extract_between(&page, "<figure>", "</figure>").any(|figure| figure.contains("node=check\"")), "{page}");
}

/// Creates `t.db` with two compared runs. In the second, the buyers of printers no longer buy ink.
pub fn compare_runs() -> TestDirectory {
    let directory = TestDirectory::default();
    for (graph, supply) in [("before", "ink"), ("after", "paper")] {
        let rows = (0..60).map(|customer| match customer % 2 {
            0 => format!("{graph}{customer},printer\n{graph}{customer},{supply}\n"),
            _ => {
                format!("{graph}{customer},{}\n{graph}{customer},pen\n", if supply == "ink" { "paper" } else { "ink" })
            }
        });
        directory.write_file(&format!("{graph}.csv"), format!("source,target\n{}", rows.format("")));
        directory.expect_success(&format!("mine trees t.db --from {graph}.csv --min-support 10 --directions out"));
    }
    directory.expect_success("diff t.db 1 2");
    directory
}

#[test]
fn differences_show_the_summary_of_diff_and_list_all_rows() {
    let directory = compare_runs();
    let server = Server::start(&directory, "--time-limit 10m");
    let page = server
        .get_page(&extract_links(&server.get_page("/runs/1")).find(|link| link.ends_with("/differences")).unwrap());
    let sql = "SELECT '/results/' || coalesce(result_b, result_a) FROM lode_run_differences WHERE rank ORDER BY rank";
    let links = extract_between(&page, "class=\"name\" ", ">").flat_map(extract_links).collect_vec();
    assert!(!links.is_empty() && links == directory.query_rows("t.db", sql), "{page}");
    assert!(page.contains("30 of 30 (100%)") && page.contains("<svg"), "{page}");
    let paths = extract_links(&page).filter(|link| link.contains("/differences/list"));
    for (path, condition) in paths.zip_eq(["change <> 'unchanged'", "1"]) {
        let expected = directory
            .query_rows("t.db", &format!("SELECT result FROM lode_run_differences WHERE {condition} ORDER BY 1"));
        assert_eq!(
            server.get_all_rows(&path).into_iter().map(|mut row| row.remove(1)).sorted().collect_vec(),
            expected
        );
    }
}
