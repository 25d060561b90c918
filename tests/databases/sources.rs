//! Tables in another file or in a directory, and queries over them.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{SHOP, assert_contains, create_database, execute_sql, list_edges};

fn read_source_files(directory: &TestDirectory) -> Vec<(String, Vec<u8>)> {
    let names = ["t.db", "t.db-wal", "t.db-journal", "t.db-lode-lock"].into_iter();
    names.filter_map(|name| Some((name.to_owned(), std::fs::read(directory.get_path(name)).ok()?))).collect_vec()
}

#[test]
fn a_source_is_never_changed() {
    for journal_mode in ["delete", "wal", "unfinished wal"] {
        let directory = create_database(SHOP);
        if journal_mode != "delete" {
            let connection = directory.open_database("t.db");
            connection
                .execute_batch("PRAGMA journal_mode = WAL; UPDATE product SET name = 'chai' WHERE id = 1")
                .unwrap();
            let keeps_wal = journal_mode == "unfinished wal";
            connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_wal).unwrap();
        }
        let expected = read_source_files(&directory);
        assert_eq!(expected.len(), 1 + usize::from(journal_mode == "unfinished wal"));
        for command in ["import out.db t.db", "explore out.db --from t.db", "mine trees q.db --from t.db --query line"]
        {
            directory.expect_success(command);
            assert!(read_source_files(&directory) == expected, "{command} changed a source in mode {journal_mode}");
        }
        assert_eq!(
            list_edges(&directory, "out.db").iter().any(|edge| edge.ends_with("chai")),
            journal_mode != "delete"
        );
        let source = directory.get_path("t.db").canonicalize().unwrap().display().to_string();
        assert_eq!(directory.query_rows("out.db", "SELECT source FROM lode_graphs"), [source]);
    }
}

#[test]
fn mine_imports_the_tables_of_a_file_without_a_graph() {
    let directory = create_database(SHOP);
    assert_contains(&directory.expect_status(0, "mine trees t.db").1, &["Imported graph 't'"]);
    directory.expect_success("mine trees t.db --from t.db");
    assert_eq!(directory.query_rows("t.db", "SELECT graph FROM lode_runs"), ["t", "t"]);
}

#[test]
fn a_directory_of_files_is_a_set_of_tables() {
    let directory = TestDirectory::default();
    std::fs::create_dir(directory.get_path("shop")).unwrap();
    directory.write_file("shop/customers.csv", "id;name;zone;balance\n7;Ann;NA;1,5\n007;Bo;NA;2,25\n");
    directory.write_file("shop/orders.tsv", "id\tcustomer_id\tnote\tnote\n1\t7.0\ta\tb\n2\t007\ta\tb\n3\tNA\ta\tb\n");
    directory.write_file("shop/returns.csv", "id,order_id\n");
    directory.write_file("shop/README.txt", "not a table");
    let parquet = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/inputs/q01-brotli.parquet");
    std::fs::copy(parquet, directory.get_path("shop/pairs.parquet")).unwrap();
    let report = directory.expect_success("import out.db shop --dry-run");
    assert_contains(&report, &["Read shop: 3 tables", "Left out (empty): returns", "  pairs: "]);
    directory.expect_success("import out.db shop --tables customers,orders");
    assert_eq!(list_edges(&directory, "out.db"), ["orders:1 -customer-> Ann", "orders:2 -customer-> Bo"]);
    let attributes = "SELECT attribute FROM lode_attributes WHERE node = 'Bo' ORDER BY 1";
    assert_eq!(directory.query_rows("out.db", attributes), ["balance=2.25", "zone=NA"]);
    directory.expect_success("import query.db shop --query 'SELECT name AS source, zone AS target FROM customers'");

    directory.write_file("shop/returns.csv", "id,order_id\n1,2\n2,1,3\n");
    directory.expect_error(1, "import other.db shop", "returns.csv, line 3");
    assert!(!directory.get_path("other.db").exists());
}

#[test]
fn queries_and_node_flags_read_either_file() {
    let directory = create_database(SHOP);
    execute_sql(&directory, "out.db", "CREATE TABLE tags (node, attribute); INSERT INTO tags VALUES ('tea', 'hot');");
    let nodes = "'SELECT id, ship_country FROM orders'";
    directory.expect_success(&format!("import out.db t.db --query line --nodes {nodes} --attributes tags"));
    let attributes = "SELECT node, attribute FROM lode_attributes WHERE node IN ('tea', 'orders:2') ORDER BY 1";
    assert_eq!(directory.query_rows("out.db", attributes), ["orders:2|ship_country=SE", "tea|hot"]);
    directory.expect_error(1, "import out.db t.db --query 'SELECT * FROM absent'", "no such table: absent");
    directory.expect_error(1, "import out.db t.db --query line --nodes nothing", "nothing: No such file");
    directory.expect_error(2, "import out.db t.db --nodes tags", "need --query");
    directory.expect_error(
        2,
        "import out.db t.db --columns source,target",
        "--columns does not apply to a set of tables",
    );
}
