//! What the page of `explore` leaves out, and how it words the rest.

use crate::fixture::{assert_contains, create_database, import_tables};

const NUMBERS: &str =
    "CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2999) SELECT i FROM n;";

const SELECT_SENTENCES: &str = "SELECT sentence FROM lode_highlights JOIN lode_rules ON rule_id = result_id";

#[test]
fn sentences_use_roles_and_keys_in_place_of_raw_names() {
    let directory = create_database(&format!(
        "{NUMBERS} CREATE TABLE employees (id INTEGER PRIMARY KEY); CREATE TABLE products (id INTEGER PRIMARY KEY, name);
         CREATE TABLE orders (id INTEGER PRIMARY KEY, salesRepEmployeeNumber REFERENCES employees, channel);
         CREATE TABLE orderdetails (order_id REFERENCES orders, product_id REFERENCES products);
         INSERT INTO employees SELECT i FROM n WHERE i < 3;
         INSERT INTO products SELECT i, iif(i IN (1, 9), 'Ink', 'Item ' || i) FROM n WHERE i < 10;
         INSERT INTO orders SELECT i, i % 3, iif(i % 3 = 0 AND i > 0, 'web', 'shop') FROM n WHERE i < 630;
         INSERT INTO orderdetails SELECT id, iif(id % 7, 2 + id % 8, 0) FROM orders
             UNION ALL SELECT id, iif(id % 7, 2 + id / 21 % 8, 1) FROM orders;"
    ));
    let expected_parts =
        ["sales rep #0", "contain 'Item 0'", "contain Ink #1", "orders 0: expected channel 'web', found 'shop'"];
    assert_contains(&directory.expect_success("explore t.db --focus orders"), &expected_parts);
}

#[test]
fn copied_numbers_line_numbers_and_load_times_are_left_out() {
    let (_, report) = import_tables(&format!(
        "{NUMBERS} CREATE TABLE district (a1, a2, a3, a4); CREATE TABLE product (id INTEGER PRIMARY KEY, price);
         CREATE TABLE sale_items (item_id, product_id, district_id, price, size, colour, weight, ingested_at);
         INSERT INTO district SELECT i, 'Town ' || i, i % 2, i % 3 FROM n WHERE i < 20;
         INSERT INTO product SELECT i, i + 0.5 FROM n WHERE i < 10;
         INSERT INTO sale_items SELECT i % 4, i % 10, i % 20, i % 10 + 0.5, i % 10, 'red', 1, date('2020-01-01', i || ' days')
             FROM n WHERE i < 100;"
    ));
    let expected_parts = [
        "key a1 (inferred), named by a2",
        "edge district to district (inferred)",
        "price (a copy of product.price)",
        "item_id (line numbers)",
        "ingested_at (unused date)",
        "attributes: size, colour, weight",
    ];
    assert_contains(&report, &expected_parts);
}

#[test]
fn a_rule_that_few_orders_explain_is_no_finding() {
    let directory = create_database(&format!(
        "{NUMBERS} CREATE TABLE product (id INTEGER PRIMARY KEY, colour); CREATE TABLE orders (id INTEGER PRIMARY KEY, status);
         CREATE TABLE order_line (order_id REFERENCES orders, product_id REFERENCES product);
         INSERT INTO product SELECT i, iif(i < 60, 'red', 'blue') FROM n WHERE i < 240;
         INSERT INTO orders SELECT i, iif(i < 3, 'cancelled', 'shipped') FROM n WHERE i < 243;
         INSERT INTO order_line SELECT iif(id < 60, id % 3, 3 + id), id FROM product UNION ALL SELECT 3 + (id + 1) % 240, id FROM product;"
    ));
    directory.expect_success("explore t.db --focus product");
    let sql = "SELECT count(*) > 0 FROM lode_rules WHERE sentence LIKE '%cancelled%' AND adjusted_p_value < 0.05";
    assert!(directory.query_value::<bool>("t.db", sql));
    assert_eq!(directory.query_rows("t.db", SELECT_SENTENCES), [""; 0]);
}

/// Each of 30 branches has 100 accounts. One with 3 exceptions is lucky if the others have 10.
#[test]
fn an_exception_is_suspect_only_if_similar_rules_have_few() {
    for (is_held_elsewhere, expected_count) in [("i % 100 < iif(i < 100, 3, 10)", 0), ("i % 100 = 0", 30)] {
        let directory = create_database(&format!(
            "{NUMBERS} CREATE TABLE account (id INTEGER PRIMARY KEY, branch, holder);
             INSERT INTO account SELECT i, 'b' || (i / 100), iif({is_held_elsewhere}, 'x' || (i % 1000), 'h' || (i / 100 % 3)) FROM n;"
        ));
        let page = directory.expect_success("explore t.db");
        assert_eq!(
            directory.query_value::<u32>("t.db", "SELECT count(*) FROM lode_exceptions"),
            expected_count,
            "{page}"
        );
        assert!(
            expected_count == 0 || page.contains("no rule stands out, but 30 rows break a significant one"),
            "{page}"
        );
    }
}

#[test]
fn correlated_columns_do_not_crowd_a_rule_out_of_the_tested_ones() {
    let noise = |column: u32| format!("(i + 1) * (i + {column}) * {} % 1009", 7 + 2 * column);
    let measures =
        (0..14).map(|column| format!("i + {} * 2 AS m{column}", noise(column))).collect::<Vec<_>>().join(", ");
    let directory = create_database(&format!(
        "{NUMBERS} CREATE TABLE sample AS SELECT i AS id, {measures}, 'k' || (i % 3) AS kind, 's' || (i % 4) AS site,
             iif(i % 12 = 0 OR i % 7 = 0, 'failed', 'passed') AS outcome FROM n;"
    ));
    let expected_parts = ["it tested the 8,000 most promising", "kind 'k0' and site 's0' have outcome 'failed'"];
    assert_contains(&directory.expect_success("mine trees t.db --focus sample"), &expected_parts);
}

#[test]
fn two_link_tables_between_the_same_tables_get_distinct_words_and_give_no_finding() {
    let directory = create_database(&format!(
        "{NUMBERS} CREATE TABLE race (id INTEGER PRIMARY KEY); CREATE TABLE team (id INTEGER PRIMARY KEY, name);
         CREATE TABLE team_start (race_id REFERENCES race, team_id REFERENCES team);
         CREATE TABLE team_finish (race_id REFERENCES race, team_id REFERENCES team);
         INSERT INTO race SELECT i FROM n WHERE i < 330; INSERT INTO team SELECT i, 'T' || i FROM n WHERE i < 21;
         INSERT INTO team_start SELECT id, id % 10 FROM race UNION ALL SELECT id, 10 + id % 11 FROM race;
         INSERT INTO team_finish SELECT * FROM team_start;"
    ));
    directory.expect_success("explore t.db --focus race");
    let sentences = directory.query_rows("t.db", "SELECT sentence FROM lode_rules WHERE adjusted_p_value < 0.05");
    assert_contains(&sentences.join("\n"), &["T3 (via team start) have team T3 (via team finish)."]);
    assert_eq!(directory.query_rows("t.db", SELECT_SENTENCES), [""; 0]);
}

#[test]
fn a_recurring_name_is_completed_by_its_year() {
    let (directory, report) = import_tables(&format!(
        "{NUMBERS} CREATE TABLE race (id INTEGER PRIMARY KEY, year, name);
         INSERT INTO race SELECT i, 2000 + i / 3, 'Cup ' || char(65 + i % 3) FROM n WHERE i < 30;"
    ));
    assert_contains(&report, &["named by name + year", "attributes: year, name"]);
    assert_eq!(directory.query_rows("t.db", "SELECT node FROM lode_nodes WHERE source_key = 4"), ["Cup B 2001"]);
}

#[test]
fn a_role_after_an_identifier_precedes_its_noun() {
    let directory = create_database(&format!(
        "{NUMBERS} CREATE TABLE team (teamID INTEGER PRIMARY KEY, name);
         CREATE TABLE game (id INTEGER PRIMARY KEY, teamIDwinner, venue, weather, length);
         INSERT INTO team VALUES (0, 'Ajax'), (1, 'Benfica'), (2, 'Celtic');
         INSERT INTO game SELECT i, iif(i % 5 = 0, 0, 1 + i % 2), iif(i % 5 = 0 OR i % 7 = 0, 'home', 'away'), 'dry', 90
             FROM n WHERE i < 700;"
    ));
    assert_contains(&directory.expect_success("explore t.db"), &["winner team Ajax"]);
}

/// Three pairs of teams each enter the same races: those of one decade, or a third of each year's.
#[test]
fn contemporaries_are_no_finding() {
    for (year, expects_finding) in [("1990 + i % 3 * 10 + i / 3 % 10", false), ("1990 + i / 3 % 30", true)] {
        let directory = create_database(&format!(
            "{NUMBERS} CREATE TABLE race (id INTEGER PRIMARY KEY, year); CREATE TABLE team (id INTEGER PRIMARY KEY, name);
             CREATE TABLE entry (race_id REFERENCES race, team_id REFERENCES team);
             INSERT INTO race SELECT i, {year} FROM n WHERE i < 900; INSERT INTO team SELECT i, 'T' || i FROM n WHERE i < 6;
             INSERT INTO entry SELECT id, id % 3 FROM race UNION ALL SELECT id, 3 + id % 3 FROM race;"
        ));
        let page = directory.expect_success("explore t.db --focus race");
        let sql = format!("{SELECT_SENTENCES} WHERE sentence NOT LIKE '%year%'");
        assert_eq!(!directory.query_rows("t.db", &sql).is_empty(), expects_finding, "{page}");
    }
}
