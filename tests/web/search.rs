//! Exact search, narrowing, totals and plots of a run's lists.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{
    EDGE_LABELS, MINE_ARGUMENTS, Server, encode_parameter, extract_between, extract_links, extract_rows, extract_text,
    extract_total, import_fixture, mine_fixture,
};

fn query_ids(directory: &TestDirectory, sql: &str) -> Vec<i64> {
    directory.query_rows("t.db", sql).iter().map(|id| id.parse().unwrap()).sorted().collect()
}

#[test]
fn search_matches_whole_names_and_suggests_others() {
    let directory = TestDirectory::default();
    let products = ["git", "gitk", "product 2", "product 21", "New York"];
    let edges = (0..6).cartesian_product(0..5).filter(|(customer, product)| customer != product);
    let edges = edges.map(|(customer, product)| format!("c{customer},{}\n", products[product]));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.format("")));
    directory.expect_success("mine trees t.db --from edges.csv --min-support 3 --no-significance");
    let server = Server::start(&directory, "--time-limit 10m");
    for (search, node) in [("git", "git"), ("product 2", "product 2"), ("\"New York\"", "New York"), (" 'git' ", "git")]
    {
        let sql = format!(
            "SELECT DISTINCT rule_id FROM lode_rules JOIN lode_tree_constants ON pattern_id = consequent_id WHERE node = '{node}'"
        );
        let (expected, query) = (query_ids(&directory, &sql), format!("all=on&search={}", encode_parameter(search)));
        let rows = server.get_all_rows(&format!("/runs/1/list?{query}"));
        let ids = rows.iter().map(|row| row[0].parse::<i64>().unwrap()).collect_vec();
        assert_eq!(server.download_ids(1, &query), ids);
        assert!(!expected.is_empty() && ids.into_iter().sorted().eq(expected), "{search}");
    }
    let page = server.get_page("/runs/1/list?search=git");
    assert!(extract_links(&page).contains(&"/node?name=edges&node=gitk".to_owned()), "names in the notation are links");
    assert!(page.contains("<option value=\"product 21\">"));
    for (search, suggestion) in [("york", "the node New York"), ("prodcut 21", "the node product 21")] {
        let page = server.get_page(&format!("/runs/1/list?search={}", encode_parameter(search)));
        assert!(page.contains("No node, label or condition is named") && page.contains(suggestion), "{page}");
    }
    let links = extract_links(&server.get_page("/search?q=YORK")).collect_vec();
    assert!(links.contains(&"/node?name=edges&node=New+York".to_owned()), "{links:?}");
    assert!(links.contains(&format!("/runs/1/list?condition={}", encode_parameter("-> 'New York'"))), "{links:?}");
    assert!(server.get_page("/search?q=zzzzzz").contains("No node, label or condition has such a name"));
}

#[test]
fn list_states_what_it_leaves_out_and_downloads_what_it_shows() {
    let directory = TestDirectory::default();
    directory.expect_success("generate t.db database --customers 600");
    directory.expect_success("mine trees t.db --focus customers --max-conditions 1");
    let server = Server::start(&directory, "--time-limit 10m");
    let count_rules =
        |condition: &str| query_ids(&directory, &format!("SELECT rule_id FROM lode_rules WHERE {condition}")).len();
    for (query, condition) in [("", "1"), ("min_support=8&min_confidence=0.75", "support >= 8 AND confidence >= 0.75")]
    {
        let page = server.get_page(&format!("/runs/1/list?kind=rules&{query}"));
        let listed_count = count_rules(&format!("{condition} AND obvious IS NOT 1 AND adjusted_p_value <= 0.05"));
        let obvious_count = count_rules(&format!("{condition} AND obvious"));
        let [obvious, insignificant] = [obvious_count, count_rules(condition) - obvious_count - listed_count]
            .map(|count| graphlode::text::format_number(count as u64));
        assert!(page.contains(&format!("Left out: {obvious} obvious rules and {insignificant} rules that")), "{page}");
        assert_eq!(
            [extract_total(&page), server.download_ids(1, &format!("kind=rules&{query}")).len()],
            [listed_count; 2]
        );
    }
    let page = server.get_page("/runs/1");
    let download = extract_links(&page).find(|link| link.contains("all=on&format=csv")).unwrap();
    assert_eq!(server.download_ids(1, download.split_once('?').unwrap().1).len(), count_rules("1"));
    assert!(page.contains("The list leaves out the rules that are obvious"), "{page}");

    let sql = "SELECT side || '=' || condition FROM lode_rule_conditions GROUP BY side, condition ORDER BY side, count(*) DESC";
    let filters = directory.query_rows("t.db", sql);
    for filter in [&filters[0], filters.iter().find(|filter| filter.starts_with("then")).unwrap()] {
        let (side, condition) = filter.split_once('=').unwrap();
        let sql = format!(
            "SELECT rule_id FROM lode_rule_conditions WHERE side = '{side}' AND condition = '{}'",
            condition.replace('\'', "''")
        );
        let ids = server.download_ids(1, &format!("kind=rules&all=on&{side}={}", encode_parameter(condition)));
        assert_eq!(ids.into_iter().sorted().collect_vec(), query_ids(&directory, &sql), "{filter}");
    }
}

#[test]
fn each_narrowing_link_gives_the_number_of_results_beside_it() {
    let directory = mine_fixture();
    let server = Server::start(&directory, "--time-limit 10m");
    for run_id in (1..=MINE_ARGUMENTS.len()).filter(|&run_id| !MINE_ARGUMENTS[run_id - 1].starts_with("approx")) {
        let query = if MINE_ARGUMENTS[run_id - 1].starts_with("closed") { "?kind=patterns" } else { "" };
        let mut path = format!("/runs/{run_id}/list{query}");
        for depth in 0..2 {
            let page = server.get_page(&path);
            let groups = extract_between(&page, "<p class=\"terms\">", "</p>");
            let links = groups.map(|group| extract_between(group, "<a ", "</a>").next().unwrap()).collect_vec();
            assert!(depth > 0 || !links.is_empty(), "{path}: {page}");
            for link in links.into_iter().rev() {
                path = extract_links(link).next().unwrap();
                let count = extract_between(link, "<small>", "</small>").next().unwrap().replace(',', "");
                assert_eq!(extract_total(&server.get_page(&path)).to_string(), count, "{path}");
            }
        }
    }
    let sql = format!(
        "SELECT DISTINCT pattern_id FROM lode_tree_labels WHERE kind = 'edge' AND label = '{}'",
        EDGE_LABELS[0]
    );
    let ids = server.download_ids(1, &format!("kind=patterns&search={}", encode_parameter(EDGE_LABELS[0])));
    assert_eq!(ids.into_iter().sorted().collect_vec(), query_ids(&directory, &sql));
}

#[test]
fn sorted_pages_follow_the_order_of_sql() {
    let directory = import_fixture(1);
    directory.expect_success("mine trees t.db --min-support 3 --min-confidence 0.1 --no-significance");
    let server = Server::start(&directory, "--time-limit 10m");
    for (column, direction) in
        ["consequent", "head", "confidence", "lift"].into_iter().cartesian_product(["", "&ascending=on"])
    {
        let query = format!("all=on&sort={column}{direction}");
        let expected = server.download_ids(1, &query);
        for page in [2, expected.len().div_ceil(50)] {
            let rows = extract_rows(&server.get_page(&format!("/runs/1/list?{query}&page={page}")));
            let ids = rows.iter().map(|row| row[0].parse::<i64>().unwrap()).collect_vec();
            assert_eq!(ids, expected.chunks(50).nth(page - 1).unwrap(), "{query}&page={page}");
        }
    }
}

#[test]
fn plot_has_every_rule_of_the_list_in_one_dot() {
    let directory = TestDirectory::default();
    directory.expect_success("generate t.db shop");
    directory.expect_success("mine trees t.db");
    let server = Server::start(&directory, "--time-limit 10m");
    let page = server.get_page("/runs/1/list?view=plots&all=on&min_support=10");
    let plots = extract_between(&page, "<svg", "</svg>").collect_vec();
    for (plot, condition) in plots.iter().zip(["1", "lift NOT NULL", "expected_support NOT NULL"]) {
        let tooltips = extract_between(plot, "<title>rule ", "</title>");
        let count_others = |tooltip| {
            extract_between(tooltip, "; and ", " ").next().map_or(0, |count| count.replace(',', "").parse().unwrap())
        };
        let expected =
            query_ids(&directory, &format!("SELECT rule_id FROM lode_rules WHERE support >= 10 AND {condition}"));
        assert_eq!(tooltips.map(|tooltip| 1 + count_others(tooltip)).sum::<usize>(), expected.len(), "{condition}");
    }
    assert!(extract_text(plots[2]).contains("Observed against expected"));
    let cards = server.get_page("/runs/1/list?view=pictures&all=on&page=2");
    let expected = server.download_ids(1, "all=on")[10..20].iter().map(|id| format!("/results/{id}")).collect_vec();
    assert_eq!(extract_between(&cards, "class=\"name\" ", ">").flat_map(extract_links).collect_vec(), expected);
}
