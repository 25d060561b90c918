use crate::common::TestDirectory;

pub const SHOP: &str = "
    CREATE TABLE customers (id INTEGER PRIMARY KEY, first_name, last_name, country, email, age INTEGER);
    CREATE TABLE product (id INTEGER PRIMARY KEY, name TEXT, picture BLOB);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, placed DATE, ship_country);
    CREATE TABLE line (order_id REFERENCES orders, product_id REFERENCES product, quantity, PRIMARY KEY (order_id, product_id));
    INSERT INTO customers VALUES (1, 'Ann', 'Lee', 'NZ', 'a@x', 30), (2, 'Bo', 'Ek', 'SE', 'b@x', 41),
        (3, 'Cy', 'Day', 'NZ', 'c@x', NULL), (4, 'Di', 'Roy', 'FR', 'd@x', 52);
    INSERT INTO product VALUES (1, 'tea', x'00ff'), (2, 'pot', x'01ff');
    INSERT INTO orders VALUES (1, 1, '1970-01-02', 'NZ'), (2, 2, '1970-01-03', 'SE'), (3, 4, NULL, 'FR'),
        (4, NULL, '1970-01-04', NULL), (5, 9, '1970-01-04', NULL);
    INSERT INTO line VALUES (1, 1, 2), (1, 2, 1), (2, 1, 5);";

pub fn execute_sql(directory: &TestDirectory, database: &str, sql: &str) {
    directory.open_database(database).execute_batch(&format!("PRAGMA foreign_keys = OFF; {sql}")).unwrap();
}

/// Returns a directory in which `t.db` has the tables that `sql` creates.
pub fn create_database(sql: &str) -> TestDirectory {
    let directory = TestDirectory::default();
    execute_sql(&directory, "t.db", sql);
    directory
}

/// Imports the tables that `sql` creates, in place, and returns the report too.
#[track_caller]
pub fn import_tables(sql: &str) -> (TestDirectory, String) {
    let directory = create_database(sql);
    let report = directory.expect_success("import t.db");
    (directory, report)
}

/// Lists the edges of `database` as `source -label-> target`, sorted.
#[track_caller]
pub fn list_edges(directory: &TestDirectory, database: &str) -> Vec<String> {
    directory.query_rows(database, "SELECT source || ' -' || label || '-> ' || target FROM lode_edges ORDER BY 1")
}

#[track_caller]
pub fn assert_contains(text: &str, expected_parts: &[&str]) {
    for part in expected_parts {
        assert!(text.contains(part), "expected: {part}\ngot:\n{text}");
    }
}
