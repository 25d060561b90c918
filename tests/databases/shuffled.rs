//! With the columns shuffled, `explore` finds nothing.

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rusqlite::types::Value;

use crate::common::{TestDirectory, get_dataset_path};
use crate::fixture::{assert_contains, create_database};

/// Each column depends on another, NULLs occur together, and the orders have from 1 to 8 lines.
const CORRELATED_TABLES: &str = "
    CREATE TABLE customer (id INTEGER PRIMARY KEY, plan, age, region);
    CREATE TABLE product (id INTEGER PRIMARY KEY, price, colour);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customer, channel, freight, ordered_on, shipped_on);
    CREATE TABLE line (order_id REFERENCES orders, product_id REFERENCES product, quantity, discount);
    CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500) SELECT i FROM n;
    INSERT INTO customer SELECT i, 'plan ' || (i % 3), iif(i % 3, 20 + i % 40, NULL), 'region ' || (i % 6) FROM n WHERE i <= 90;
    INSERT INTO product SELECT i, i, 'colour ' || (i / 20) FROM n WHERE i <= 60;
    INSERT INTO orders SELECT i, iif(i % 10, 1 + i % 90, NULL), 'channel ' || (i % 3), iif(i % 10, i % 90, NULL),
        date('2020-01-01', i || ' days'), iif(i % 10, date('2020-01-01', (i + i % 9) || ' days'), NULL) FROM n;
    INSERT INTO line SELECT o.i, 1 + (o.i + 7 * p.i) % 60, o.i % 30, o.i % 3 FROM n o, n p WHERE p.i <= 1 + o.i % 8;";

/// Permutes each column of `t.db` other than `id` independently.
fn shuffle_source_columns(directory: &TestDirectory, seed: u64) {
    let (connection, mut random) = (directory.open_database("t.db"), ChaCha8Rng::seed_from_u64(seed));
    let sql = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name <> 'id'";
    let columns = directory.query_rows("t.db", sql);
    connection.execute_batch("PRAGMA foreign_keys = OFF; BEGIN").unwrap();
    for (table, column) in columns.iter().map(|row| row.split_once('|').unwrap()) {
        let mut select = connection.prepare(&format!("SELECT {column} FROM {table}")).unwrap();
        let mut values: Vec<Value> = select.query_map([], |row| row.get(0)).unwrap().try_collect().unwrap();
        values.shuffle(&mut random);
        let mut update = connection.prepare(&format!("UPDATE {table} SET {column} = ? WHERE rowid = ?")).unwrap();
        values.iter().zip(1..).for_each(|row: (_, i64)| assert_eq!(update.execute(row).unwrap(), 1));
    }
    connection.execute_batch("COMMIT").unwrap();
}

#[track_caller]
fn assert_no_finding(directory: &TestDirectory, graph: &str) {
    let page = directory.expect_success(&format!("explore t.db --graph {graph}"));
    assert_contains(&page, &["no finding is significant", "a description, not findings"]);
    let sql = format!("SELECT total(significant_rules), count(*) > 1 FROM lode_runs WHERE graph = '{graph}'");
    assert_eq!(directory.query_rows("t.db", &sql), ["0|1"], "{page}");
}

#[test]
fn tables_with_permuted_columns_give_no_finding() {
    assert_contains(
        &create_database(CORRELATED_TABLES).expect_success("explore t.db"),
        &["that chance does not explain"],
    );
    for seed in 1..=2 {
        let directory = create_database(CORRELATED_TABLES);
        shuffle_source_columns(&directory, seed);
        directory.expect_success("import t.db");
        assert_no_finding(&directory, "t");
    }
}

#[test]
fn the_null_model_columns_permutes_foreign_keys_too() {
    let directory = create_database(CORRELATED_TABLES);
    directory.expect_success("import t.db");
    directory.expect_success("shuffle t.db --null-model columns");
    assert_no_finding(&directory, "t-shuffled");
    for sql in [
        "SELECT label, target, count(*) FROM lode_edges WHERE graph = ? GROUP BY 1, 2",
        "SELECT label, time, count(*) FROM lode_edges WHERE graph = ? GROUP BY 1, 2",
        "SELECT label, attribute, count(*) FROM lode_attributes JOIN lode_nodes USING (graph, node) WHERE graph = ? GROUP BY 1, 2",
    ] {
        let [original, shuffled] =
            ["'t'", "'t-shuffled'"].map(|name| directory.query_rows("t.db", &sql.replace('?', name)));
        assert_eq!(original, shuffled, "{sql}");
    }

    let directory = TestDirectory::default();
    directory.expect_success(&format!("import t.db {}", get_dataset_path("flights")));
    assert_contains(&directory.expect_success("shuffle t.db"), &["--null-model columns"]);
    assert_no_finding(&directory, "flights-shuffled");
}

#[test]
fn import_is_suggested_only_for_an_imported_graph() {
    let directory = create_database(CORRELATED_TABLES);
    assert_contains(&directory.expect_success("explore t.db"), &["graphlode import t.db --dry-run"]);
    directory.expect_success("shuffle t.db");
    let page = directory.expect_success("explore t.db --graph t-shuffled");
    assert!(!page.contains("graphlode import"), "{page}");
}
