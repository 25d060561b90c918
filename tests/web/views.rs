//! Every view, filtered and sorted by each of its columns, in a file that holds runs of all miners.
//!
//! SQLite may compute a column for a row of another miner before the view's own conditions remove that row.

use std::process::Command;

use itertools::Itertools;

use crate::common::{TestDirectory, query_rows};
use crate::fixture::{GRAPH_NAME, MINE_ARGUMENTS, mine_fixture};

/// Extends the fixture so that every format of the `detail` column occurs and every view has rows.
fn create_extended_fixture() -> TestDirectory {
    let directory = mine_fixture();
    directory.write_file("edges.csv", "source,target,weight\na,b,1\nb,c,2.5\nd,e,3\ne,f,4\n");
    directory.write_file("similar.csv", "node,other,penalty\na,d,0.1\nb,e,0.2\nc,f,0\n");
    directory.write_file("log.csv", "step,change,source,target\n1,add,a,b\n2,add,b,c\n3,delete,a,b\n");
    directory.write_file("collection.lg", "t # 0\nv 0 C\nv 1 O\ne 0 1 b\nt # 1\nv 0 C\nv 1 C\ne 0 1 b\n");
    directory.write_file("classes.csv", "node,graph_label\n0:0,active\n1:0,inactive\n");
    let tables_sql = "CREATE TABLE team (id INTEGER PRIMARY KEY); INSERT INTO team VALUES (1), (2);
                      CREATE TABLE player (id INTEGER PRIMARY KEY, team_id REFERENCES team);
                      PRAGMA foreign_keys = OFF; INSERT INTO player VALUES (1, 1), (2, 2), (3, 9);";
    rusqlite::Connection::open(directory.get_path("tables.db")).unwrap().execute_batch(tables_sql).unwrap();
    for command in [
        "mine closed t.db --min-support 2",
        "rules t.db --run 1 --min-confidence 0.9",
        "predict t.db --run 2",
        "test t.db --run 2 --permutations 3",
        "mine trees t.db --min-support 8",
        "mine approx t.db --from edges.csv --similar similar.csv --min-support 2 --max-nodes 3 --tolerance 1",
        "import t.db log.csv",
        &format!("mine trees t.db --graph '{GRAPH_NAME}' --closing --max-nodes 2 --min-support 1 --min-confidence 0"),
        &format!("drop t.db --run {}", MINE_ARGUMENTS.len() + 3),
        "exceptions t.db --run 1 --min-confidence 0.5",
        "mine approx t.db --graph edges --like a,b,c --tolerance 1",
        "generate t.db cases --cases 200",
        "mine temporal t.db --graph cases",
        "mine subgraphs t.db --from collection.lg --nodes classes.csv --min-support 1",
        "import t.db tables.db --graph tables",
        "generate t.db facts --people 60",
        "split t.db --graph facts",
        "mine trees t.db --graph facts-train --closing",
        "score t.db",
        "diff t.db 1 9",
    ] {
        directory.expect_success(command);
    }
    let has_heads = "SELECT count(*) > 0 FROM lode_tree_rules WHERE head LIKE 'x_ = %'";
    assert!(directory.query_value::<bool>("t.db", has_heads), "some rule merges or binds a variable");
    directory
}

/// Compares each view with a materialised copy. `execute` runs statements on one connection and concatenates their rows.
fn check_views(execute: impl Fn(&TestDirectory, &[String]) -> Vec<String>) {
    let directory = create_extended_fixture();
    for table in ["lode_pattern", "lode_rule", "lode_anomaly"] {
        assert_eq!(
            directory
                .query_rows("t.db", &format!("SELECT detail FROM {table} WHERE json_valid(coalesce(detail, 0)) = 0")),
            [""; 0]
        );
    }
    let connection = directory.open_database("t.db");
    // Statistics change the order of the joins.
    for setup_sql in ["", "ANALYZE"] {
        connection.execute_batch(setup_sql).unwrap();
        for view in query_rows(&connection, "SELECT name FROM sqlite_schema WHERE type = 'view'") {
            let columns = query_rows(&connection, &format!("SELECT name FROM pragma_table_info('{view}')"));
            let clauses = columns.iter().flat_map(|column| {
                let values =
                    query_rows(&connection, &format!("SELECT DISTINCT quote({column}) FROM {view} ORDER BY {column}"));
                let median = values.get(values.len() / 2).unwrap_or_else(|| panic!("{view} has no rows"));
                let order = format!("ORDER BY {column} DESC, {}", columns.join(", "));
                let predicates = [format!("= {median}"), format!("< {median}"), "IS NULL".to_owned()];
                predicates
                    .map(|predicate| format!("WHERE {column} {predicate} {order}"))
                    .into_iter()
                    .chain([order + " LIMIT 5"])
            });
            let clauses = clauses.collect_vec();
            let [actual, expected] = [view.as_str(), "materialised"].map(|source| {
                let queries = clauses.iter().map(|clause| format!("SELECT * FROM {source} {clause}"));
                let copy = format!("CREATE TEMP TABLE materialised AS SELECT * FROM {view}");
                execute(&directory, &[copy].into_iter().chain(queries).collect_vec())
            });
            assert!(!actual.is_empty() && actual == expected, "{view} differs from its copy {setup_sql}");
        }
    }
}

#[test]
fn view_matches_materialised_copy() {
    check_views(|directory, statements| {
        let connection = directory.open_database("t.db");
        statements.iter().flat_map(|sql| query_rows(&connection, sql)).collect()
    });
}

#[test]
#[ignore = "needs sqlite3"]
fn view_matches_materialised_copy_in_sqlite3_shell() {
    check_views(|directory, statements| {
        directory.write_file("script.sql", statements.join(";\n") + ";\n");
        let script = std::fs::File::open(directory.get_path("script.sql")).unwrap();
        let mut shell = Command::new("sqlite3");
        let output = shell.args(["-bail", "-readonly"]).arg(directory.get_path("t.db")).stdin(script).output().unwrap();
        assert!(output.status.success(), "{}\n{}", statements[0], String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
    });
}
