//! Significance in the pages and in the HTML report.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{Server, extract_between, extract_rows};

fn mine_shop() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.expect_success("generate t.db shop");
    directory.expect_success("mine trees t.db");
    directory
}

fn get_summary(directory: &TestDirectory) -> serde_json::Value {
    directory.expect_success("show t.db --summary --format json").parse().unwrap()
}

fn list_card_names(html: &str) -> Vec<&str> {
    extract_between(html, "class=\"name\"", "</").map(|rest| rest.split_once('>').unwrap().1).collect()
}

fn list_summary_names(entries: &serde_json::Value) -> Vec<String> {
    let entries = entries.as_array().unwrap().iter().filter(|entry| entry["variant"].is_null());
    entries.map(|entry| format!("{} {}", entry["kind"].as_str().unwrap(), entry["id"])).collect()
}

#[test]
fn run_page_and_report_show_the_highlights_of_the_summary() {
    let directory = mine_shop();
    let (summary, server) = (get_summary(&directory), Server::start(&directory, "--time-limit 10m"));
    let highlights = summary["highlights"].as_array().unwrap();
    assert!(!highlights.is_empty());
    let (lines, variants): (Vec<_>, Vec<_>) = highlights.iter().partition(|highlight| highlight["variant"].is_null());
    let grouped_count = lines.iter().filter(|highlight| highlight["similar_results"] != 0).count();
    for html in [server.get_page("/runs/1"), directory.expect_success("export t.db --format html")] {
        assert_eq!(list_card_names(&html), list_summary_names(&summary["highlights"]));
        assert_eq!(html.matches("It also stands for").count(), grouped_count);
        assert_eq!(html.matches("Likewise with").count(), variants.len());
        assert!(html.contains("significant at --alpha 0.05") && html.contains("expected"), "{html}");
        assert!(html.contains("that chance may explain") && !html.contains("Not significant"), "{html}");
    }
}

#[test]
fn lists_hide_and_count_insignificant_results() {
    let directory = mine_shop();
    let server = Server::start(&directory, "--time-limit 10m");
    let ids = directory.query_rows("t.db", "SELECT rule_id FROM lode_rules WHERE adjusted_p_value > 0.05 ORDER BY 1");
    let link = format!("href=\"/results/{}\"", ids[0]);
    let path = "/runs/1/list?kind=rules&sort=adjusted_p_value";
    let page = server.get_page(path);
    let p_values = extract_rows(&page).into_iter().map(|mut row| row.pop().unwrap());
    let p_values = p_values.map(|text| text.trim_start_matches("below ").parse::<f64>().unwrap()).collect_vec();
    assert!(!p_values.is_empty() && p_values.iter().all(|&p_value| p_value <= 0.05), "{p_values:?}");
    assert!(!page.contains(&link) && page.contains("that chance may explain") && page.contains("all=on"), "{page}");
    let page = server.get_page("/runs/1/list?kind=rules&sort=adjusted_p_value&all=on");
    assert!(page.contains(">1.000<") && !page.contains("that chance may explain"), "{page}");

    assert!(server.get_page(&format!("/results/{}", ids[0])).contains("Not significant: chance may explain it."));
    for format in ["svg", "html"] {
        let output = directory.expect_success(&format!("export t.db --result {} --format {format}", ids[0]));
        assert!(output.contains("Not significant: chance may explain it."), "{format}");
    }
}

#[test]
fn run_without_findings_shows_frequent_patterns_under_a_heading() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\na,x\nb,x\nc,x\na,y\nb,y\nd,y\n");
    directory.expect_success("mine trees t.db --from edges.csv --min-support 2");
    let (summary, server) = (get_summary(&directory), Server::start(&directory, ""));
    let names = list_summary_names(&summary["frequent_patterns"]);
    assert!(!names.is_empty());
    for html in [server.get_page("/runs/1"), directory.expect_success("export t.db --format html")] {
        let (notes, cards) = html.split_once("but are not findings</h2>").unwrap();
        assert!(notes.contains("No result is significant") && list_card_names(notes).is_empty(), "{html}");
        assert_eq!(list_card_names(cards), names);
    }
    directory.expect_error(1, "export t.db -o rules.svg", "--all includes them");
}

#[test]
fn result_page_and_report_show_the_permutation_test() {
    let directory = mine_shop();
    let id = &get_summary(&directory)["highlights"][0]["id"];
    let server = Server::start(&directory, "--time-limit 10m");
    assert!(!server.get_page(&format!("/results/{id}")).contains("Permutation test"));
    directory.expect_success("test t.db --permutations 4");
    let sql = format!("SELECT printf('%.3f', null_mean) FROM lode_permutation_tests WHERE result_id = {id}");
    let null_mean: String = directory.query_value("t.db", &sql);
    let report = directory.expect_success(&format!("export t.db --result {id} --format html"));
    for html in [server.get_page(&format!("/results/{id}")), report] {
        let table = extract_between(&html, "Permutation test", "</table>").next().unwrap();
        assert!(table.contains(">edges<") && table.contains(&format!(">{null_mean}<")), "{table}");
    }
}
