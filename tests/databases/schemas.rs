//! What tables and columns become, in usual and in odd schemas.

use crate::fixture::{SHOP, assert_contains, create_database, import_tables, list_edges};

#[test]
fn rows_become_nodes_and_keys_become_edges() {
    let (directory, report) = import_tables(SHOP);
    let expected = [
        "orders:1 -customer-> Ann Lee",
        "orders:1 -line-> pot",
        "orders:1 -line-> tea",
        "orders:2 -customer-> Bo Ek",
        "orders:2 -line-> tea",
        "orders:3 -customer-> Di Roy",
    ];
    assert_eq!(list_edges(&directory, "t.db"), expected);
    assert_contains(
        &report,
        &[
            "customer_id: edge customer to customers (1 NULL, 1 dangling)",
            "line: 3 rows as edges",
            "Dangling keys: in 1 row of orders, customer_id is not in customers, such as '9'.",
            "email (contact details or secrets)",
            "picture (binary)",
            "ship_country (a copy of customers.country)",
        ],
    );
    let query = |sql| directory.query_rows("t.db", sql);
    assert_eq!(query("SELECT time FROM lode_edges WHERE label = 'customer' ORDER BY source"), ["86400", "172800", ""]);
    assert_eq!(query("SELECT value FROM lode_edge_properties WHERE property = 'quantity' ORDER BY 1"), ["1", "2", "5"]);
    assert_eq!(
        query("SELECT attribute FROM lode_attributes WHERE node = 'Ann Lee' ORDER BY 1"),
        ["age=30", "country=NZ"]
    );
    let join =
        "SELECT node, label, email FROM lode_nodes JOIN customers ON source_table = 'customers' AND id = source_key
                WHERE age > 50";
    assert_eq!(query(join), ["Di Roy|customers|d@x"]);
}

#[test]
fn equal_display_names_stay_distinct_nodes() {
    let (directory, _) = import_tables(
        "CREATE TABLE a (id INTEGER PRIMARY KEY, name); CREATE TABLE b (id INTEGER PRIMARY KEY, name);
         INSERT INTO a VALUES (1, 'x'), (2, 'y'), (3, 'y'), (4, NULL), (5, 'a:4'), (6, 'z'); INSERT INTO b VALUES (1, 'x');",
    );
    let expected = ["x (a)", "y (a:2)", "y (a:3)", "a:4", "a:4 #5", "z", "x (b)"];
    assert_eq!(directory.query_rows("t.db", "SELECT node FROM lode_nodes ORDER BY source_table, source_key"), expected);
}

#[test]
fn a_table_without_keys_gives_nodes_by_rowid() {
    let (directory, report) = import_tables(
        "CREATE TABLE log (level, host, size);
         INSERT INTO log (rowid, level, host, size) VALUES (5, 'info', 'a', 1), (7, 'info', 'a', 1), (9, 'warn', 'b', 2);",
    );
    assert_contains(&report, &["log: 3 rows as nodes, key rowid", "attributes: level, host, size"]);
    let sql = "SELECT node FROM lode_nodes JOIN log ON log.rowid = source_key WHERE level = 'warn'";
    assert_eq!(directory.query_rows("t.db", sql), ["log:9"]);
}

#[test]
fn a_table_of_pairs_without_keys_gives_edges() {
    let (directory, _) = import_tables(
        "CREATE TABLE bought (basket, item); INSERT INTO bought VALUES (1, 'tea'), (1, 'pot'), (2, 'tea');",
    );
    assert_eq!(
        list_edges(&directory, "t.db"),
        ["basket:1 -bought-> pot", "basket:1 -bought-> tea", "basket:2 -bought-> tea"]
    );
    let (directory, _) =
        import_tables("CREATE TABLE cites (source, target, weight); INSERT INTO cites VALUES (1, 2, 0.5), (2, 3, 1);");
    assert_eq!(list_edges(&directory, "t.db"), ["1 -cites-> 2", "2 -cites-> 3"]);
}

#[test]
fn composite_keys_work_without_rowids() {
    let (directory, _) = import_tables(
        "CREATE TABLE room (building TEXT, number INT, PRIMARY KEY (building, number)) WITHOUT ROWID;
         CREATE TABLE desk (id INT PRIMARY KEY, n, b, FOREIGN KEY (b, n) REFERENCES room) WITHOUT ROWID;
         INSERT INTO room VALUES ('A', 1), ('A', 2), ('B\"', 1);
         INSERT INTO desk VALUES (1, 2, 'A'), (2, 1, 'B\"'), (3, NULL, 'A'), (4, 2, 'B\"');",
    );
    assert_eq!(list_edges(&directory, "t.db"), ["desk:1 -room-> room:A,2", "desk:2 -room-> room:B\",1"]);
    let join = "SELECT count(*) FROM lode_nodes JOIN room ON source_key = json_array(building, number)";
    assert_eq!(directory.query_value::<u32>("t.db", join), 3);
}

#[test]
fn self_references_and_cycles_give_edges() {
    let (directory, _) = import_tables(
        "CREATE TABLE person (id INTEGER PRIMARY KEY, boss_id REFERENCES person, TeamId REFERENCES team);
         CREATE TABLE team (id INTEGER PRIMARY KEY, lead_id REFERENCES person);
         CREATE TABLE follows (a REFERENCES person, b REFERENCES person);
         INSERT INTO person VALUES (1, 1, 1), (2, 1, NULL); INSERT INTO team VALUES (1, 2); INSERT INTO follows VALUES (2, 1);",
    );
    let expected = [
        "person:1 -Team-> team:1",
        "person:1 -boss-> person:1",
        "person:2 -boss-> person:1",
        "person:2 -follows-> person:1",
        "team:1 -lead-> person:2",
    ];
    assert_eq!(list_edges(&directory, "t.db"), expected);
}

#[test]
fn a_described_table_of_two_keys_gives_nodes() {
    let (_, report) = import_tables(&format!(
        "{SHOP} CREATE TABLE ticket (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, product_id REFERENCES product,
                                     status, channel, minutes);
         INSERT INTO ticket VALUES (1, 1, 1, 'open', 'chat', 3), (2, 2, 1, 'open', 'chat', 4);"
    ));
    assert_contains(&report, &["ticket: 2 rows as nodes", "attributes: status, channel, minutes"]);
}

#[test]
fn views_and_virtual_tables_are_left_out_unless_named() {
    let (directory, report) = import_tables(&format!(
        "{SHOP} CREATE VIEW adult AS SELECT id AS customer_id, country FROM customers WHERE age > 40;
         CREATE VIEW broken AS SELECT * FROM missing;
         CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search VALUES ('text');"
    ));
    assert_contains(&report, &["names them): adult, broken", "(virtual and shadow tables): search, search_config"]);
    let labels = "SELECT DISTINCT label FROM lode_nodes ORDER BY 1";
    assert_eq!(directory.query_rows("t.db", labels), ["customers", "orders", "product"]);
    assert!(!directory.expect_success("import t.db --dry-run").contains("lode_"));
    directory.expect_success("import t.db --replace --tables ADULT,customers");
    assert_eq!(list_edges(&directory, "t.db"), ["adult:2 -customer-> Bo Ek", "adult:4 -customer-> Di Roy"]);
    directory.expect_error(1, "import t.db --tables broken", "cannot read table 'broken'");
    directory.expect_error(2, "import t.db --tables custmers", "there is no table 'custmers'; it has: adult");
}

#[test]
fn stray_values_do_not_change_the_type_of_a_column() {
    let (directory, report) = import_tables(
        "CREATE TABLE m (id INTEGER PRIMARY KEY, size, kind, parent_id REFERENCES m, seen);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
         INSERT INTO m SELECT i, CASE i WHEN 1 THEN 'large' WHEN 2 THEN 'NA' WHEN 3 THEN '2.5' WHEN 4 THEN x'00' ELSE i END,
             CASE i % 3 WHEN 0 THEN 1 WHEN 1 THEN 'one' ELSE 1.5 END, 1,
             CASE i WHEN 1 THEN 7 WHEN 2 THEN 'never' ELSE date(i * 86400, 'unixepoch') END FROM n;",
    );
    assert_contains(&report, &["size: 2 values that are not numbers, left out", "time: seen (2 rows without one)"]);
    let sizes = "SELECT count(*), min(value), max(value) FROM lode_attributes WHERE field = 'size'";
    assert_eq!(directory.query_rows("t.db", sizes), ["37|2.5|40"]);
    let kinds = "SELECT DISTINCT value FROM lode_attributes WHERE field = 'kind' ORDER BY 1";
    assert_eq!(directory.query_rows("t.db", kinds), ["1", "1.5", "one"]);
}

#[test]
fn empty_tables_are_reported() {
    let (_, report) =
        import_tables(&format!("{SHOP} CREATE TABLE unused (id INTEGER PRIMARY KEY, order_id REFERENCES orders);"));
    assert_contains(&report, &["Left out (empty): unused"]);
    for command in ["import", "explore", "mine trees"] {
        let directory = create_database("CREATE TABLE unused (a)");
        directory.expect_error(1, &format!("{command} t.db"), "there is no table with rows to import; 'unused': empty");
        assert_eq!(directory.query_rows("t.db", "SELECT name FROM sqlite_schema"), ["unused"]);
    }
}

#[test]
fn two_hundred_tables_are_imported_and_explored() {
    let create_table = |index: usize| {
        format!(
            "CREATE TABLE t{index} (id INTEGER PRIMARY KEY, next_id REFERENCES t{}, color);
             WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 25) INSERT INTO t{index} SELECT i, i, 'c' || i % 2 FROM n;",
            (index + 1) % 200
        )
    };
    let directory = create_database(&format!("BEGIN; {} COMMIT;", (0..200).map(create_table).collect::<String>()));
    directory.expect_success("explore t.db");
    assert_eq!(directory.query_rows("t.db", "SELECT nodes, edges, node_labels FROM lode_graphs"), ["5000|5000|200"]);
    assert!(directory.query_value::<u32>("t.db", "SELECT count(*) FROM lode_runs") <= 5);
}

#[test]
fn quoted_names_stay_text() {
    let (directory, _) = import_tables(
        r#"CREATE TABLE "a ""b""; --" ("select" INTEGER PRIMARY KEY, "né [x]" TEXT);
           CREATE TABLE "order" (rowid, "it's id" REFERENCES "A ""B""; --", n);
           INSERT INTO "a ""b""; --" VALUES (1, 'v'), (2, 'v'); INSERT INTO "order" VALUES (8, 2, 0), (8, NULL, 0);"#,
    );
    assert_eq!(list_edges(&directory, "t.db"), [r#"order:1 -it's-> a "b"; --:2"#]);
    directory.write_file("m.toml", directory.query_value::<String>("t.db", "SELECT mapping FROM lode_graphs"));
    assert_contains(&directory.expect_success("import t.db --mapping m.toml"), &["already stored"]);
}

#[test]
fn ambiguous_dates_are_left_out_until_their_order_is_given() {
    let (directory, report) = import_tables(&format!("{SHOP} UPDATE orders SET placed = '02/01/1970';"));
    assert_contains(&report, &["placed (dates with an unknown order of day and month, which --dates sets)"]);
    directory.expect_success("import t.db --replace --dates day-first");
    directory.expect_success("explore t.db");
    assert_eq!(
        directory.query_rows("t.db", "SELECT DISTINCT time FROM lode_edges WHERE label = 'customer'"),
        ["86400"]
    );
}

#[test]
fn a_column_that_restates_a_reference_is_left_out() {
    let (directory, report) = import_tables(
        "CREATE TABLE buyer (id INTEGER PRIMARY KEY, town, zone);
         CREATE TABLE sale (id INTEGER PRIMARY KEY, buyer_id REFERENCES buyer, ship_town, ship_zone);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10) INSERT INTO buyer SELECT i, 't' || i, 'z' || i % 3 FROM n;
         INSERT INTO sale SELECT NULL, a.id, a.town, a.zone FROM buyer a, buyer b;
         UPDATE sale SET ship_town = 't2', ship_zone = 'other' WHERE id = (SELECT min(id) FROM sale WHERE buyer_id = 1);",
    );
    assert_contains(&report, &["ship_town (a copy of buyer.town in all but 1 row)", "attributes: ship_zone"]);
    assert_eq!(directory.query_rows("t.db", "SELECT DISTINCT label FROM lode_edges"), ["buyer"]);
}

#[test]
fn secrets_are_left_out_and_misspelled_keys_are_reported() {
    let directory = create_database(
        "CREATE TABLE land (code TEXT PRIMARY KEY); CREATE TABLE staff (id INTEGER PRIMARY KEY, password, land REFERENCES land);
         INSERT INTO land VALUES ('uSA'); INSERT INTO staff VALUES (1, 'hash', 'USA'), (2, 'hash', 'USA');",
    );
    assert_contains(&directory.expect_status(0, "explore t.db").1, &["such as 'USA', which is spelled 'uSA' there."]);
    assert_eq!(directory.query_value::<u32>("t.db", "SELECT count(*) FROM lode_attributes"), 0);
}

#[test]
fn missing_markers_blobs_and_days_give_no_attribute() {
    let (directory, report) = import_tables(
        "CREATE TABLE a (id INTEGER PRIMARY KEY, mass, sex, birth_day); CREATE TABLE b (id INTEGER PRIMARY KEY, market, city);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 62)
         INSERT INTO a SELECT i, iif(i = 1, 'NA', 5), CASE i WHEN 1 THEN 'NA' WHEN 2 THEN x'ff' ELSE 'f' END, 1 + i % 31 FROM n;
         INSERT INTO b VALUES (1, 'NA', NULL), (2, 'NA', NULL), (3, 'N/A', NULL);",
    );
    assert_contains(&report, &["sex: 1 blob, left out", "birth_day (days of the month)"]);
    let sql = "SELECT DISTINCT attribute FROM lode_attributes ORDER BY 1";
    assert_eq!(directory.query_rows("t.db", sql), ["market=NA", "mass=5", "sex=f"]);
}
