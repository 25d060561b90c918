//! Attributes that the import computes from dates and from the columns of link tables.

use crate::fixture::{SHOP, assert_contains, create_database, import_tables};

#[test]
fn dates_and_link_columns_give_attributes() {
    let (directory, report) = import_tables(&format!(
        "{SHOP} ALTER TABLE orders ADD COLUMN shipped_on; ALTER TABLE line ADD COLUMN wrapping;
         UPDATE orders SET placed = '1971-12-30', shipped_on = '1972-01-02' WHERE id = 1;
         UPDATE line SET wrapping = iif(quantity = 1, 'gift', 'plain');"
    ));
    assert_contains(&report, &["derived for both ends: mean(line, quantity), any(line, wrapping)"]);
    let list_attributes = |node: &str| {
        directory.query_rows("t.db", &format!("SELECT attribute FROM lode_attributes WHERE node = '{node}' ORDER BY 1"))
    };
    let expected = [
        "any(line, wrapping)=gift",
        "any(line, wrapping)=plain",
        "days(placed, shipped_on)=3",
        "has(placed)=yes",
        "has(shipped_on)=yes",
        "mean(line, quantity)=1.5",
        "year(placed)=1971",
    ];
    assert_eq!(list_attributes("orders:1"), expected);
    assert_eq!(list_attributes("orders:3"), ["has(placed)=no", "has(shipped_on)=no"]);
    assert_eq!(list_attributes("tea"), ["any(line, wrapping)=plain", "mean(line, quantity)=3.5"]);
    directory.write_file("m.toml", directory.query_value::<String>("t.db", "SELECT mapping FROM lode_graphs"));
    assert_contains(&directory.expect_success("import t.db --mapping m.toml"), &["already stored"]);
}

#[test]
fn rules_use_derived_attributes() {
    let directory = create_database(
        "CREATE TABLE product (id INTEGER PRIMARY KEY);
         CREATE TABLE orders (id INTEGER PRIMARY KEY, channel, carrier, ordered_on, shipped_on);
         CREATE TABLE line (order_id REFERENCES orders, product_id REFERENCES product, discount);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 7) INSERT INTO product SELECT i FROM n;
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
         INSERT INTO orders SELECT i, iif(i % 4, 'shop', 'web'), iif(i % 3, 'van', 'ship'), date('2020-01-01', i || ' days'),
                                   date('2020-01-01', (i + iif(i % 3, 1, 9)) || ' days') FROM n;
         INSERT INTO line SELECT o.id, p.id, iif(channel = 'web', 0.2, 0) FROM orders o, product p WHERE (o.id + p.id) % 7 < 2;",
    );
    let page = directory.expect_success("explore t.db");
    assert_contains(&page, &["mean discount 0", "days from ordered date to shipped date"]);
    let sql = "SELECT antecedent FROM lode_rules WHERE antecedent LIKE '%mean(%' AND antecedent_support = 150";
    let query = directory.query_rows("t.db", sql).remove(0);
    let output = directory.build_command("count t.db").arg(&query).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stdout), &["150"]);
}

#[test]
fn an_invalid_derived_attribute_names_its_fault() {
    let directory = create_database(SHOP);
    for (derived, cause) in [
        ("function = 'mean', columns = ['placed']", "does not apply to its 'kind'"),
        ("function = 'days', columns = ['placed']", "needs 2 'columns'"),
        ("function = 'has', columns = []", "needs 1 entry in 'columns'"),
        ("function = 'year', columns = ['ship_country']", "needs columns of dates"),
    ] {
        directory.write_file("m.toml", format!("table = [{{ name = 'orders', derived = [{{ {derived} }}] }}]"));
        directory.expect_error(2, "import t.db --mapping m.toml", cause);
    }
}

#[test]
fn six_digit_numbers_are_dates_only_if_the_column_proves_it() {
    let (directory, report) = import_tables(
        "CREATE TABLE branch (id INTEGER PRIMARY KEY); INSERT INTO branch VALUES (1);
         CREATE TABLE loan (id INTEGER PRIMARY KEY, branch_id, date, repaid, month_date, reversed_date, amount);
         WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199),
              d AS (SELECT i, strftime('%Y%m%d', '1999-10-01', i || ' days') AS day FROM n)
         INSERT INTO loan SELECT i, 1, substr(day, 3) + 0,
             substr(strftime('%Y%m%d', '1999-10-11', i || ' days'), 3) || ' 00:00:00', 201001 + i % 12,
             (1 + i % 28) * 10000 + (1 + i % 12) * 100 + 24, 930101 + i FROM d;",
    );
    let expected_parts =
        ["time: date", "attributes: month_date, reversed_date, amount", "derived: year(date), days(date, repaid)"];
    assert_contains(&report, &expected_parts);
    let sql = "SELECT date(min(time), 'unixepoch'), date(max(time), 'unixepoch') FROM lode_edges";
    assert_eq!(directory.query_rows("t.db", sql), ["1999-10-01|2000-04-17"]);
    let sql = "SELECT DISTINCT attribute FROM lode_attributes WHERE attribute LIKE 'days%'";
    assert_eq!(directory.query_rows("t.db", sql), ["days(date, repaid)=10"]);
}
