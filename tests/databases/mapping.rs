//! Writing, editing and passing back a mapping.

use crate::fixture::{SHOP, assert_contains, create_database, list_edges};

#[test]
fn an_edited_mapping_changes_the_graph_and_is_stored() {
    let directory = create_database(SHOP);
    assert_contains(&directory.expect_success("import t.db --dry-run --write-mapping m.toml"), &["Would import"]);
    assert_eq!(directory.query_value::<u32>("t.db", "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'lode_*'"), 0);
    let mapping = std::fs::read_to_string(directory.get_path("m.toml")).unwrap();
    let edited =
        mapping.replace("label = \"line\"", "label = \"contains\"").replace("\"country\", \"age\"", "\"email\"");
    directory.write_file("m.toml", &edited);
    directory.expect_error(1, "import t.db --write-mapping m.toml", "cannot create m.toml");
    assert_eq!(std::fs::read_to_string(directory.get_path("m.toml")).unwrap(), edited);

    assert_contains(&directory.expect_success("import t.db --mapping m.toml"), &["country, age (not in the mapping)"]);
    directory.expect_success("explore t.db");
    assert!(list_edges(&directory, "t.db").contains(&"orders:1 -contains-> tea".to_owned()));
    assert_eq!(
        directory.query_rows("t.db", "SELECT DISTINCT field FROM lode_attributes ORDER BY 1"),
        ["email", "has(placed)", "mean(contains, quantity)"]
    );
    assert_eq!(directory.query_rows("t.db", "SELECT source, mapping LIKE '%contains%' FROM lode_graphs"), ["main|1"]);
}

#[test]
fn a_short_mapping_gets_defaults() {
    let directory = create_database(SHOP);
    let mapping = r#"
        table = [{ name = "orders", reference = [{ columns = ["customer_id"], table = "customers" }] },
                 { name = "customers", label = "buyer", key = ["id"] }]"#;
    directory.write_file("m.toml", mapping);
    directory.expect_success("import t.db --mapping m.toml");
    assert_eq!(list_edges(&directory, "t.db")[0], "orders:1 -customer-> buyer:1");
    assert_eq!(
        directory.query_rows("t.db", "SELECT source_table FROM lode_nodes WHERE node = 'buyer:1'"),
        ["customers"]
    );
}

#[test]
fn an_invalid_mapping_names_its_fault() {
    let directory = create_database(SHOP);
    directory.expect_error(2, "import t.db --mapping m.toml", "--write-mapping creates one");
    let with_reference = |reference| format!("table = [{{ name = 'orders', reference = [{{ {reference} }}] }}]");
    for (mapping, cause) in [
        ("[[table]]\nname = 'orders'\ncolour = 1".to_owned(), "line 3: unknown field 'colour'"),
        ("table = [{ name = 'nothing' }]".to_owned(), "there is no table 'nothing'"),
        ("table = [{ name = 'orders' }, { name = 'ORDERS' }]".to_owned(), "is listed twice"),
        ("table = [{ name = 'orders', attributes = ['x'] }]".to_owned(), "has no column 'x'; it has: id,"),
        ("table = [{ name = 'orders', kind = 'edges' }]".to_owned(), "needs 2 references and not 0"),
        ("table = [{ name = 'orders', label = ' ' }]".to_owned(), "a label of table 'orders' is empty"),
        (with_reference("columns = ['customer_id'], table = 'customers'"), "not mapped with the kind 'nodes'"),
        (with_reference("columns = ['id'], table = 'orders'"), "a different number of columns"),
        (with_reference("columns = [], table = 'orders'"), "needs either 'columns' and 'table'"),
    ] {
        directory.write_file("m.toml", mapping);
        directory.expect_error(2, "import t.db --mapping m.toml", cause);
    }
}
