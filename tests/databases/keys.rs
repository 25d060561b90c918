//! Comparing and inferring keys.

use itertools::Itertools;

use crate::fixture::{assert_contains, import_tables, list_edges};

/// SQLite's own check of foreign keys is the oracle.
#[test]
fn keys_match_as_in_sqlite() {
    const TYPES: [&str; 7] = ["INT", "REAL", "NUMERIC", "TEXT", "", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"];
    const PARENT_VALUES: &str = "(1), ('2'), (3.0), (4.5), ('05'), ('ab'), ('É'), (x'6364'), (9007199254740993)";
    const CHILD_VALUES: &str = "(1), ('1'), (1.0), ('1.0'), (' 1'), (2), ('2'), (3), ('3.0'), (3.0), (4.5), ('4.50'), (5), \
        ('05'), ('AB'), ('ab '), ('é'), (x'6162'), ('cd'), (x'6364'), (9007199254740992), ('9007199254740993'), ('1e0')";
    let create_pair = |(index, (parent_type, child_type))| {
        format!(
            "CREATE TABLE p{index} (k {parent_type} UNIQUE); CREATE TABLE c{index} (id INTEGER PRIMARY KEY, k {child_type} REFERENCES p{index} (k));
             INSERT INTO p{index} VALUES {PARENT_VALUES}; INSERT INTO c{index} (k) VALUES {CHILD_VALUES};"
        )
    };
    let pairs = TYPES.iter().cartesian_product(&TYPES).enumerate().map(create_pair).join("");
    let (directory, _) = import_tables(&format!("BEGIN; {pairs} COMMIT;"));
    let expected = r#"SELECT "table" || ':' || rowid FROM pragma_foreign_key_check WHERE "table" GLOB 'c*' ORDER BY 1"#;
    let actual =
        "SELECT node FROM lode_nodes WHERE label GLOB 'c*' AND node NOT IN (SELECT source FROM lode_edges) ORDER BY 1";
    let [expected, actual] = [expected, actual].map(|sql| directory.query_rows("t.db", sql));
    assert!(expected.len() > 100);
    assert_eq!(actual, expected);
}

#[test]
fn undeclared_keys_are_inferred_from_names_and_values() {
    let (directory, report) = import_tables(
        "CREATE TABLE categories (id, name); CREATE TABLE airport (faa, size, elevation, runways);
         CREATE TABLE store (id, size); CREATE TABLE staff (staff_id, manager_id);
         CREATE TABLE item (id, category_id, sent_from, store_id, quantity, packing_staff_id);
         INSERT INTO categories VALUES (1, 'tea'), (2, 'pots'); INSERT INTO store VALUES (1, 5), (2, 5);
         INSERT INTO airport VALUES ('JFK', 1, 1, 1), ('LAX', 1, 1, 1), ('SFO', 1, 1, 1);
         INSERT INTO staff VALUES (1, NULL), (2, 1);
         INSERT INTO item VALUES (1, 1, 'JFK', 7, 1, 2), (2, 2, 'LAX', 8, 2, NULL), (3, NULL, 'SFO', 9, 1, NULL);",
    );
    let expected = [
        "item:1 -category-> tea",
        "item:1 -packing_staff-> staff:2",
        "item:1 -sent_from-> airport:JFK",
        "item:2 -category-> pots",
        "item:2 -sent_from-> airport:LAX",
        "item:3 -sent_from-> airport:SFO",
        "staff:2 -manager-> staff:1",
    ];
    assert_eq!(list_edges(&directory, "t.db"), expected);
    assert_contains(&report, &["category_id: edge category to categories (inferred, 1 NULL)", "key id (inferred)"]);
}

#[test]
fn tables_with_the_same_key_refer_to_the_one_it_is_named_after() {
    let (directory, _) = import_tables(
        "CREATE TABLE account (user_id INTEGER PRIMARY KEY); CREATE TABLE users (user_id INTEGER PRIMARY KEY);
         CREATE TABLE visit (id INTEGER PRIMARY KEY, user_id);
         INSERT INTO account VALUES (1); INSERT INTO users VALUES (1); INSERT INTO visit VALUES (1, 1);",
    );
    assert_eq!(list_edges(&directory, "t.db"), ["account:1 -user-> users:1", "visit:1 -user-> users:1"]);
}

#[test]
fn blob_keys_are_hexadecimal() {
    let (directory, _) = import_tables(
        "CREATE TABLE a (id BLOB PRIMARY KEY); CREATE TABLE b (id INTEGER PRIMARY KEY, a_id REFERENCES a);
         INSERT INTO a VALUES (x'00ab01'); INSERT INTO b VALUES (1, x'00ab01');",
    );
    assert_eq!(list_edges(&directory, "t.db"), ["b:1 -a-> a:00AB01"]);
    assert_eq!(
        directory.query_value::<u32>("t.db", "SELECT count(*) FROM lode_nodes JOIN a ON source_key = hex(id)"),
        1
    );
}

#[test]
fn a_unique_column_other_than_the_primary_key_can_be_referenced() {
    let (directory, report) = import_tables(
        "CREATE TABLE people (id INTEGER PRIMARY KEY, playerID, height, weight); CREATE TABLE award (playerID, yearID, votes);
         INSERT INTO people VALUES (1, 'ann01', 1, 1), (2, 'bo01', 1, 1); INSERT INTO award VALUES ('bo01', 2001, 5), ('bo01', 2001, 5);",
    );
    assert_eq!(list_edges(&directory, "t.db"), ["award:1 -player-> people:2", "award:2 -player-> people:2"]);
    assert_contains(&report, &["playerID (used only as a referenced key)", "attributes: yearID, votes"]);
}

#[test]
fn an_alternative_key_is_no_self_reference() {
    let (directory, _) = import_tables(
        "CREATE TABLE people (code TEXT PRIMARY KEY, old_code, height, weight);
         INSERT INTO people VALUES ('a', 'a', 1, 1), ('b', 'b', 1, 1), ('c', 'c', 1, 1), ('d', 'a', 1, 1);",
    );
    assert_eq!(list_edges(&directory, "t.db"), [""; 0]);
}

#[test]
fn a_role_or_a_reference_back_identifies_a_key() {
    let (_, report) = import_tables(
        "CREATE TABLE country (id INTEGER PRIMARY KEY, capital, area); CREATE TABLE town (id INTEGER PRIMARY KEY, country_id, size);
         CREATE TABLE final (id INTEGER PRIMARY KEY, countryIDwinner, score);
         WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 59) INSERT INTO town SELECT i, i / 3, 1 FROM n;
         INSERT INTO country SELECT country_id, max(id), 59 - max(id) FROM town GROUP BY 1;
         INSERT INTO final VALUES (1, 3, 0), (2, 3, 1);",
    );
    assert_contains(&report, &["capital: edge capital to town", "attributes: area", "edge countryIDwinner to country"]);
}
