//! Searching, filtering, sorting and paging, in the browser and in `show`.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use crate::common::TestDirectory;
use crate::fixture::{Server, encode_parameter, extract_rows, import_fixture};

fn extract_result_ids(page: &str) -> Vec<String> {
    extract_rows(page).into_iter().map(|mut row| row.remove(0)).collect()
}

fn list_ids_with_cli(directory: &TestDirectory, options: &str) -> Vec<String> {
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&directory.expect_success(&format!("show t.db --format json {options}"))).unwrap();
    rows.iter().map(|row| row.as_object().unwrap().values().next().unwrap().to_string()).collect()
}

#[test]
fn list_is_filtered_sorted_and_paginated() {
    let directory = import_fixture(1);
    directory.expect_success("mine trees t.db --min-support 2 --min-confidence 0.1 --no-significance");
    let server = Server::start(&directory, "");
    let sql =
        "SELECT rule_id FROM lode_rules WHERE support >= 3 AND confidence >= 0.25 ORDER BY support, rule_id LIMIT 100";
    let list = "/runs/1/list?kind=rules&all=on&min_support=3&min_confidence=0.25&search=&sort=support&ascending=on";
    let pages = [1, 2].map(|page| extract_result_ids(&server.get_page(&format!("{list}&page={page}")))).concat();
    assert_eq!((pages.len(), pages), (100, directory.query_rows("t.db", sql)));

    for (search, node) in
        [("IT'S", "it's"), ("éMILE", "Émile 漢字"), ("slash\\N", "back\\slash\\N\\"), ("=1+1", "=1+1")]
    {
        let node = node.replace('\'', "''");
        let sql =
            format!("SELECT DISTINCT pattern_id FROM lode_tree_constants WHERE node = '{node}' ORDER BY 1 LIMIT 50");
        let page = server.get_page(&format!(
            "/runs/1/list?kind=patterns&sort=pattern_id&ascending=on&text={}",
            encode_parameter(search)
        ));
        assert!(!extract_result_ids(&page).is_empty());
        assert_eq!(extract_result_ids(&page), directory.query_rows("t.db", &sql), "{search}");
    }
    for wildcard in ["%", "0_7", "é*", "é?ile", "[é]"] {
        assert_eq!(
            list_ids_with_cli(&directory, &format!("--patterns --contains '{wildcard}'")),
            [""; 0],
            "{wildcard}"
        );
    }
}

/// A limited listing of a large run uses a different query plan from the full listing.
#[test]
fn limited_listing_of_large_run_is_prefix_of_full_listing() {
    let (directory, mut rng) = (TestDirectory::default(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let pairs = (0..12).cartesian_product(0..420).filter(|_| rng.random_bool(0.6));
    directory.write_file(
        "edges.csv",
        format!("source,target\n{}", pairs.map(|(customer, product)| format!("c{customer},p{product}\n")).join("")),
    );
    // Runs 1 and 3 detect an id range that extends beyond run 2.
    for support in [9, 1, 9] {
        directory.expect_success(&format!(
            "mine trees t.db --from edges.csv --min-support {support} --directions out --no-rules --no-significance"
        ));
    }
    assert!(directory.query_value::<i64>("t.db", "SELECT patterns FROM lode_runs WHERE run_id = 2") > 80_000);
    let server = Server::start(&directory, "--time-limit 10m");
    for (options, query) in [("", ""), ("--sort pattern_id", "sort=pattern_id"), ("--contains p9", "text=p9")] {
        let all_ids = list_ids_with_cli(&directory, &format!("--run 2 {options}"));
        assert_eq!(list_ids_with_cli(&directory, &format!("--run 2 --limit 30 {options}")), all_ids[..30]);
        assert_eq!(extract_result_ids(&server.get_page(&format!("/runs/2/list?page=3&{query}"))), all_ids[100..150]);
    }
    assert_eq!(list_ids_with_cli(&directory, "--run 2 --limit 5 --contains nowhere"), [""; 0]);
}

#[test]
fn prediction_search_ignores_case_and_wildcards() {
    let directory = TestDirectory::default();
    directory.write_file("knows.csv", "source,target\na,b\nb,a\nÉmile,Zoë\nÉmile,c\nc,Zoë\n");
    directory
        .expect_success("mine trees t.db --from knows.csv --closing --max-nodes 2 --min-support 1 --min-confidence 0");
    directory.expect_success("predict t.db");
    let server = Server::start(&directory, "");
    for (search, edge_count) in [("", 3), ("Émile", 2), ("émile", 2), ("émile ZOË", 1), ("%", 0)] {
        let page = server.get_page(&format!("/runs/1/predictions?search={}", encode_parameter(search)));
        assert_eq!(page.matches("href=\"/results/1\"").count(), edge_count, "{search}");
    }
}

#[test]
fn empty_list_has_no_download_links() {
    let directory = import_fixture(1);
    directory.expect_success("mine closed t.db --min-support 2 --no-significance");
    directory.expect_success("mine closed t.db --min-support 1000");
    let server = Server::start(&directory, "");
    let paths = ["/runs/1", "/runs/1/list", "/runs/1/list?search=nowhere", "/runs/2"];
    assert_eq!(paths.map(|path| server.get_page(path).contains("format=svg")), [true, true, false, false]);
}
