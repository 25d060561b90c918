//! Items from a node table: categorical columns, numeric columns and names with special characters.

use itertools::Itertools;

use crate::common::TestDirectory;

/// Imports a cycle of twelve nodes with the columns in `header`.
fn import_ring_graph(header: &str, format_row: impl Fn(usize) -> String) -> TestDirectory {
    let directory = TestDirectory::default();
    let ring = (0..12).map(|node| format!("p{node},p{}", (node + 1) % 12)).join("\n");
    directory.write_file("edges.csv", format!("source,target\n{ring}\n"));
    directory.write_file(
        "people.csv",
        format!("node,{header}\n{}\n", (0..12).map(|node| format!("p{node},{}", format_row(node))).join("\n")),
    );
    directory.expect_success("import g.db edges.csv --nodes people.csv");
    directory
}

/// Mines with `options`, and returns each item of `field` with its support.
fn mine_field_items(directory: &TestDirectory, options: &str, field: &str) -> Vec<String> {
    directory.expect_success(&format!("mine closed g.db --min-support 1 {options}"));
    let sql = format!(
        "SELECT item, max(support) FROM lode_pattern_items JOIN lode_patterns USING (run_id, pattern_id)
         WHERE run_id = (SELECT max(run_id) FROM lode_runs) AND field = '{field}' GROUP BY item ORDER BY item"
    );
    directory.query_rows("g.db", &sql)
}

#[test]
fn numbers_are_cut_at_quantiles_or_explicit_points() {
    let directory = import_ring_graph("age,city", |node| format!("{},{}", 5 + node, ["Oslo", "Rome"][node / 6]));
    assert_eq!(
        mine_field_items(&directory, "", "age"),
        ["age<=10|6", "age<=13|9", "age<=7|3", "age>10|6", "age>13|3", "age>7|9"]
    );
    assert_eq!(mine_field_items(&directory, "", "city"), ["city=Oslo|6", "city=Rome|6"]);
    assert_eq!(mine_field_items(&directory, "--bins 2", "age"), ["age<=10|6", "age>10|6"]);
    assert_eq!(mine_field_items(&directory, "--bins 4000000000", "age").len(), 22);
    assert_eq!(mine_field_items(&directory, "--cuts age=8.5,-1", "age"), ["age<=8.5|4", "age>-1|12", "age>8.5|8"]);
    assert_eq!(mine_field_items(&directory, "--categorical age", "age").len(), 12);
    assert_eq!(mine_field_items(&directory, "--ignore age", "age").len(), 0);
    directory.expect_error(2, "mine closed g.db --cuts city=1", "contains 'Oslo', which is not a number");
    directory.expect_error(2, "mine closed g.db --ignore town", "their columns are: age, city");
    directory.expect_error(2, "mine closed g.db --cuts age=9 --ignore age", "more than once");
}

#[test]
fn codes_missing_values_and_long_numbers_are_parsed_exactly() {
    let format_row = |node: usize| {
        let score = if node < 4 { "NA".to_owned() } else { node.to_string() };
        format!(
            "{},0{},{score},{},{}",
            ["1", "1.0", "2"][node % 3],
            100 + node,
            (1u64 << 60) + node as u64,
            node.min(4)
        )
    };
    let directory = import_ring_graph("office,zip,score,stamp,capped", format_row);
    assert_eq!(mine_field_items(&directory, "", "office"), ["office=1|8", "office=2|4"]);
    assert_eq!(mine_field_items(&directory, "", "zip")[0], "zip=0100|1");
    assert_eq!(mine_field_items(&directory, "--bins 2", "score"), ["score<=7|4", "score>7|4"]);
    assert_eq!(
        mine_field_items(&directory, "--bins 2", "stamp"),
        ["stamp<=1152921504606846981|6", "stamp>1152921504606846981|6"]
    );
    assert_eq!(mine_field_items(&directory, "--bins 2", "capped"), ["capped<=3|4", "capped>3|8"]);
}

#[test]
fn pattern_text_omits_implied_bounds() {
    let directory = import_ring_graph("age", |node| (5 + node).to_string());
    let summary = directory.expect_success("mine closed g.db --no-significance");
    assert!(
        summary.contains("Cut numbers at age=7,10,13")
            && summary.contains("6 nodes (p0, p1, p2 and 3 more) have age<=10."),
        "{summary}"
    );
    let interval_sql = "SELECT item, implied FROM lode_pattern_items JOIN lode_patterns USING (pattern_id)
                    WHERE pattern = '{age>7, age<=10}' ORDER BY item";
    assert_eq!(directory.query_rows("g.db", interval_sql), ["age<=10|0", "age<=13|1", "age>7|0"]);
    // With a single column, every rule only loosens a bound.
    assert_eq!(directory.expect_success("show g.db --format csv").lines().count(), 1);
    assert!(directory.expect_success("show g.db --all --format csv").contains("{age<=7},{age<=10}"));
}

#[test]
fn node_labels_are_items() {
    let directory = import_ring_graph("label", |node| ["cook", "waiter"][node / 8].to_owned());
    assert_eq!(mine_field_items(&directory, "", "label"), ["label=cook|8", "label=waiter|4"]);
}

#[test]
fn special_characters_and_colliding_names_are_quoted() {
    let directory =
        import_ring_graph("city", |node| ["Oslo", "\"it's {a, b}\"", "Zürich am schönen See"][node / 4].to_owned());
    directory.write_file("items.csv", "node,attribute\np0,city=Oslo\np11,city=Oslo\n");
    directory.expect_success("mine closed both.db --from edges.csv --nodes people.csv --attributes items.csv");
    assert_eq!(
        directory.query_rows("both.db", "SELECT pattern, support FROM lode_patterns ORDER BY pattern"),
        ["{'''city=Oslo'''}|2", "{'city=it''s {a, b}'}|4", "{city=Oslo}|4", "{city=Zürich am schönen See}|4", "{}|12"]
    );
}
