//! `--query`: a graph from the user's own tables.

use crate::common::TestDirectory;

const SHOP: &str = "
    CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, referrer INTEGER REFERENCES customer);
    CREATE TABLE product (id INTEGER PRIMARY KEY, title TEXT);
    CREATE TABLE orders (who REFERENCES customer, what REFERENCES Product (id), placed TEXT);
    CREATE TABLE loose (customer_id, product_id);
    CREATE VIEW sales AS SELECT who, what FROM orders;
    INSERT INTO customer VALUES (7, 'Ann', NULL), (8, 'Bo', 7), (9, 'Bo', 7);
    INSERT INTO product VALUES (7, 'tea'), (8, NULL);
    INSERT INTO orders VALUES (7, 7, '1970-01-02'), (8, 7, '1970-01-03'), (9, 8, '1970-01-03');
    INSERT INTO loose VALUES (7, 7);";

fn create_shop() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.open_database("shop.db").execute_batch(SHOP).unwrap();
    directory
}

#[track_caller]
fn import_edges(directory: &TestDirectory, query: &str, flags: &str) -> Vec<String> {
    directory.expect_success(&format!("import shop.db --replace --query \"{query}\" {flags}"));
    directory.query_rows("shop.db", "SELECT concat_ws(' ', source, target, label, time) FROM lode_edges")
}

#[test]
fn foreign_keys_determine_node_types_and_names() {
    let directory = create_shop();
    let expected = ["Ann tea", "Bo (customer:8) tea", "Bo (customer:9) product:8"];
    for query in [
        "SELECT who, what FROM orders",
        "SELECT * FROM sales",
        "WITH o AS (SELECT * FROM orders) SELECT c.id, p.id FROM o, customer c, product p WHERE who = c.id AND what = p.id;",
    ] {
        assert_eq!(import_edges(&directory, query, ""), expected);
    }
    assert_eq!(directory.query_rows("shop.db", "SELECT DISTINCT label FROM lode_nodes"), ["customer", "product"]);
    let timed = "SELECT who, what, 'buys' AS label, placed AS time FROM orders WHERE who = 7";
    assert_eq!(import_edges(&directory, timed, ""), ["Ann tea buys 86400"]);
    assert_eq!(import_edges(&directory, "SELECT id, referrer FROM customer", ""), ["8 7", "9 7"]);
}

#[test]
fn overlapping_keys_require_a_type_option() {
    let directory = create_shop();
    directory.expect_error(
        1,
        "import shop.db --query 'SELECT * FROM loose'",
        "--source-type customer --target-type product",
    );
    assert_eq!(import_edges(&directory, "SELECT * FROM loose", "--source-type c --target-type p"), ["c:7 p:7"]);
    assert_eq!(import_edges(&directory, "SELECT * FROM loose", "--same-nodes"), ["7 7"]);
    let (sales, referrals) = ("SELECT who, what FROM orders", "SELECT id, referrer FROM customer");
    for union in [format!("{sales} UNION ALL {referrals}"), format!("{referrals} UNION {sales}")] {
        directory.expect_error(1, &format!("import shop.db --replace --query '{union}'"), "source_type");
    }
    let typed = "SELECT 1 AS source, 'a' AS source_type, 1 AS target, 'b' AS target_type UNION SELECT 1, 'a', 2, 'a'";
    assert_eq!(import_edges(&directory, typed, ""), ["a:1 a:2", "a:1 b:1"]);
}

#[test]
fn values_of_every_type_become_names() {
    let directory = create_shop();
    assert_eq!(
        import_edges(&directory, "SELECT '007' AS a, 7.0 AS b UNION SELECT x'00ff', 2.5", ""),
        ["007 7", "00ff 2.5"]
    );
    assert_eq!(import_edges(&directory, "SELECT who, what FROM orders WHERE 0", ""), [""; 0]);
    directory.expect_error(1, "import shop.db --query 'SELECT 1 AS a, NULL AS b, 3 AS time'", "the query, row 1");
}

#[test]
fn statements_other_than_one_select_are_rejected() {
    let directory = create_shop();
    let before = std::fs::read(directory.get_path("shop.db")).unwrap();
    for statement in [
        "DELETE FROM orders RETURNING who, what",
        "SELECT who, what FROM orders; DROP TABLE orders",
        "WITH o AS (SELECT 1) DELETE FROM orders",
        "WITH o AS (SELECT 1) INSERT INTO loose SELECT 1, 2 RETURNING *",
        "PRAGMA user_version = 3",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "SELEC 1",
        "",
    ] {
        directory.expect_error(2, &format!("import shop.db --query \"{statement}\""), "one SELECT");
    }
    directory.expect_error(1, "import shop.db --query 'SELECT a, b FROM nowhere'", "no such table: nowhere");
    directory.expect_error(
        1,
        "import shop.db --query 'SELECT who FROM orders'",
        "cannot identify the source and target",
    );
    directory.expect_error(1, "import missing.db --query 'SELECT 1, 2'", "no such file");
    assert!(std::fs::read(directory.get_path("shop.db")).unwrap() == before);
    assert_eq!(std::fs::read_dir(directory.get_path("")).unwrap().count(), 1);
}

#[test]
fn accepts_what_sqlite_accepts_and_follows_its_collations() {
    let directory = TestDirectory::default();
    directory.open_database("shop.db").execute_batch(include_str!("inputs/s01-own-db.sql")).unwrap();
    for query in [
        "SELECT a, b FROM knows WHERE a NOT GLOB 'x*' AND NOT w ISNULL AND floor(w) >= 1 AND ln(w) > 0",
        "WITH k AS MATERIALIZED (SELECT * FROM knows) SELECT a, b FROM knows WHERE w IN (SELECT w FROM k)",
        "SELECT a, b FROM knows CROSS JOIN people ON name = a, json_each('[1]')",
    ] {
        assert_eq!(import_edges(&directory, query, ""), ["Ann Bo", "Bo Cy"]);
    }
}

#[test]
fn repeated_mine_query_reads_current_rows() {
    let directory = create_shop();
    let mine = |support: u32| {
        directory.expect_success(&format!("mine trees shop.db --query 'SELECT * FROM sales' --min-support {support}"))
    };
    let graphs = || directory.query_rows("shop.db", "SELECT graph, edges FROM lode_graphs ORDER BY 1");
    mine(1);
    mine(2);
    assert_eq!(graphs(), ["query|3"]);
    directory.open_database("shop.db").execute("INSERT INTO orders VALUES (7, 8, NULL)", []).unwrap();
    mine(2);
    assert_eq!(graphs(), ["query|4", "query@1|3"]);
}
