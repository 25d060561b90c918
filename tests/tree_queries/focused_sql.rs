//! Focused rules go through the SQL loop: every way of counting stores the same rows, and the stored SQL repeats them.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{TestDirectory, execute_statements, query_rows};

/// Customers with a text column and a numeric one, who buy products that have a maker and a price.
fn import_shop(seed: u64) -> TestDirectory {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(seed));
    let mut nodes = vec!["node,label,city,amount".to_owned()];
    let (mut purchases, mut makers) = (vec!["source,target,label".to_owned()], Vec::new());
    for customer in 0..60 {
        let city = ["O'Fallon", "Žilina", ""][random.random_range(0..3)];
        nodes.push(format!("c{customer},customer,{city},{}", f64::from(random.random_range(-50..400)) / 10.0));
        purchases
            .extend((0..3).map(|_| format!("c{customer},p{},bought", random.random_range(0..4) + customer % 2 * 3)));
    }
    for product in 0..7 {
        nodes.push(format!("p{product},product,,{}", product % 3));
        makers.push(format!("m{},p{product},makes", product % 2));
    }
    directory.write_file("nodes.csv", nodes.join("\n"));
    directory.write_file("edges.csv", [purchases.clone(), makers].concat().join("\n"));
    directory.write_file("purchases.csv", purchases.join("\n"));
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --graph typed");
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --undirected --graph undirected");
    directory.expect_success("import g.db purchases.csv --graph plain");
    directory
}

#[test]
fn all_ways_agree_and_the_stored_sql_gives_the_stored_supports() {
    let cases = [
        "--graph typed --focus customer --min-support 12",
        "--graph typed --focus customer --min-support 10 --conclusion city --max-conditions 2",
        "--graph typed --focus customer --min-support 8 --selective",
        "--graph undirected --focus customer --min-support 14 --max-conditions 2",
        "--graph typed --focus all --min-support 12 --max-depth 2",
        "--graph plain --focus source --min-support 3",
        "--graph plain --focus target --min-support 2 --max-conditions 1",
    ];
    for (seed, options) in (0..).zip(cases) {
        let directory = import_shop(seed);
        let results = ["auto", "native", "sql"].map(|counting| {
            directory.expect_success(&format!("mine trees g.db {options} --counting {counting}"));
            let selects =
                ["pattern, support FROM lode_patterns", "antecedent, consequent, confidence, p_value FROM lode_rules"];
            let in_run = "WHERE run_id = (SELECT max(run_id) FROM lode_runs)";
            selects.map(|select| directory.query_rows("g.db", &format!("SELECT {select} {in_run}")))
        });
        assert!(results.iter().all_equal() && results[0][0].len() > 10, "{options}");
        let ways = "SELECT DISTINCT run_id, way FROM lode_statements WHERE name = 'f2' ORDER BY 1";
        assert_eq!(directory.query_rows("g.db", ways)[1..], ["2|native", "3|sql"], "{options}");

        let connection = directory.open_database("g.db");
        for row in query_rows(&connection, "SELECT template_id, sql FROM lode_tree_templates WHERE run_id = 2") {
            let (id, sql) = row.split_once('|').unwrap();
            directory.expect_success(&format!("table g.db {id} --run 2 --create-view stored_{id}"));
            assert_eq!(
                query_rows(&connection, sql),
                query_rows(&connection, &format!("SELECT * FROM stored_{id}")),
                "{sql}"
            );
        }
        // This compares the row count of every table, in a run that counted natively and in one that executed them.
        execute_statements(&connection, 2, |_| true);
        execute_statements(&directory.open_database("g.db"), 3, |_| true);
    }
}
