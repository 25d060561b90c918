//! The stored SQL runs without graphlode, and gives the stored rows.

use std::io::Write;
use std::process::{Command, Stdio};

use graphlode::levelwise::Counting;
use graphlode::miners::QueryEngine;
use graphlode::miners::tree_queries::{Options, TreeQueries};
use graphlode::report::generate_script;
use graphlode::search::{Ratio, Support};
use graphlode::store::Run;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rusqlite::Connection;

use crate::case::{TestCase, limit_threads};
use crate::common::{TestDirectory, execute_statements, get_dataset_path, query_rows};

fn query_sorted_rows(connection: &Connection, sql: &str) -> Vec<String> {
    query_rows(connection, sql).into_iter().sorted().collect()
}

/// Asserts that `get_sql`, given a template id and its `sql`, selects the template's stored rows. Returns their number.
fn assert_stored_rows(case: &TestCase, run: &Run, get_sql: impl Fn(&str, &str) -> String) -> usize {
    let connection = case.database.store().connection();
    let templates = format!("SELECT template_id, sql FROM lode_tree_templates WHERE run_id = {}", run.id);
    let compare_rows = |row: &String| {
        let (id, sql) = row.split_once('|').unwrap();
        let stored_sql = case.database.select_frequency_table(run, id.parse().unwrap()).unwrap();
        let expected = query_sorted_rows(connection, &stored_sql);
        assert_eq!(query_sorted_rows(connection, &get_sql(id, sql)), expected, "{sql}");
        expected.len()
    };
    query_rows(connection, &templates).iter().map(compare_rows).sum()
}

/// The store's connection has none of the table functions, which are registered only on the engine's own.
#[test]
fn statements_scripts_and_templates_give_the_stored_rows() {
    let mut pattern_count = 0;
    for seed in 500..524 {
        let case = TestCase::new(seed, if seed % 5 == 0 { 4 } else { 3 }, 6, 12);
        let mut options = case.with_rules("0.6");
        options.no_label_rules = false;
        options.levelwise.counting = [Counting::Auto, Counting::Native, Counting::Sql][seed as usize % 3];
        options.mention = (seed % 7 == 0).then(|| "n1".to_owned());
        if seed % 11 < 3 && options.levelwise.labels.is_some_and(|labels| labels.uses_edge_labels()) {
            options.levelwise.only_labels = vec!["l2".to_owned()];
        }
        let (run, store) = (case.mine(&options, 2), case.database.store());
        let (connection, select_results) =
            (store.connection(), |id: &str, _: &str| format!("SELECT * FROM template_{id}"));
        assert_eq!(assert_stored_rows(&case, &run, |_, sql| sql.to_owned()), case.list_pattern_rows(&run).len());

        connection.execute_batch("SAVEPOINT scratch").unwrap();
        execute_statements(connection, run.id, |_| true);
        pattern_count += assert_stored_rows(&case, &run, select_results);
        connection.execute_batch("ROLLBACK TO scratch; RELEASE scratch").unwrap();

        // The statements of a run that has only rules read the tables of its parent's script.
        let antecedent = (seed % 2 == 0 || options.mention.is_some()).then(|| "x -> 'n1'".parse().unwrap());
        let rules = TreeQueries.mine_rules(store, &run, antecedent.as_ref(), Ratio::HALF, &limit_threads(1)).unwrap();
        let script = generate_script(store, &rules).unwrap();
        script.split(";\n").filter(|sql| !sql.trim().is_empty()).for_each(|sql| _ = query_rows(connection, sql));
        assert_stored_rows(&case, &run, select_results);
        execute_statements(connection, rules.id, |_| true);
    }
    assert!(pattern_count > 2000, "{pattern_count}");
}

/// Only an expensive count has shared differences, a mirrored half and partitions.
#[test]
fn expensive_plans_give_the_native_rows_in_the_engine_and_in_a_client() {
    for (seed, max_nodes) in [(0, 4), (5, 3), (6, 3), (3, 3), (8, 3)] {
        let case = TestCase::new(seed, max_nodes, 60, 2200);
        let mut options = Options { max_constants: 2, keep_padded: false, ..case.options.clone() };
        options.mention = (seed == 5).then(|| "n7".to_owned());
        (options.levelwise.min_support, options.levelwise.counting) = (Some(Support::Count(8)), Counting::Native);
        let expected = case.list_pattern_rows(&case.mine(&options, 2));
        options.levelwise.counting = Counting::Sql;
        let (run, connection) = (case.mine(&options, 1 + seed as usize % 3), case.database.store().connection());
        assert_eq!(case.list_pattern_rows(&run), expected, "seed {seed}");
        for condition in ["name GLOB 'half_*'", "description = 'differences between sets'"] {
            let sql = format!("SELECT name FROM lode_statements WHERE way = 'sql' AND actual_rows > 0 AND {condition}");
            assert!(!query_rows(connection, &sql).is_empty(), "seed {seed}: {condition}");
        }
        if max_nodes == 3 {
            assert_eq!(assert_stored_rows(&case, &run, |_, sql| sql.to_owned()), expected.len());
        }
    }
}

#[test]
fn expensive_plans_give_the_native_closing_rules() {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(1));
    let edges = (0..2500).map(|_| [60, 60, 3].map(|limit| random.random_range(0..limit)).iter().join(","));
    directory.write_file("g.csv", format!("source,target,label\n{}", edges.format("\n")));
    let [native, stock] = ["native", "sql"].map(|counting| {
        let flags = format!("--closing --min-support 1 --min-confidence 0 --no-significance --counting {counting}");
        directory.expect_success(&format!("mine trees {counting}.db --from g.csv {flags}"));
        directory.query_rows(&format!("{counting}.db"), "SELECT * FROM lode_closing_rules ORDER BY rule_id")
    });
    assert!(native.len() > 100);
    assert_eq!(stock, native);
    let sql = "SELECT count(*) FROM lode_statements WHERE actual_rows > 0 AND description = 'differences between sets'";
    assert!(directory.query_value::<i64>("sql.db", sql) > 0);
}

#[test]
fn auto_executes_the_cheap_statements_and_depends_only_on_the_graph() {
    let directory = TestDirectory::default();
    directory.expect_success(&format!("import g.db {}", get_dataset_path("debian/edges.csv")));
    for flags in ["--threads 1", "--threads 3", "--counting native", "--counting sql"] {
        directory.expect_success(&format!("mine trees g.db --min-support 5 --no-rules --no-significance {flags}"));
    }
    let query = |select: &str, run_id: usize| directory.query_rows("g.db", &select.replace('?', &run_id.to_string()));
    let statements = "SELECT name, sql, way, estimated_rows, actual_rows FROM lode_statements WHERE run_id = ?";
    assert_eq!(query(statements, 1), query(statements, 2));
    let ways = "SELECT DISTINCT purpose, way FROM lode_statements WHERE run_id = ? AND actual_rows > 0
                AND (purpose = 'candidates' AND sql GLOB '* JOIN *' OR name GLOB 'f*' AND sql GLOB '*GROUP BY*HAVING*')
                ORDER BY 1, 2";
    assert_eq!(query(ways, 1), ["candidates|sql", "count|native", "count|sql"]);
    assert_eq!(query(ways, 3), ["count|native"]);
    assert_eq!(query(ways, 4), ["candidates|sql", "count|sql"]);
    assert_eq!(query("SELECT count(*) FROM lode_statements WHERE run_id = ? AND description = 'suffixes'", 4), ["1"]);
    let patterns = "SELECT pattern, support FROM lode_patterns WHERE run_id = ? ORDER BY pattern_id";
    assert!([3, 4].iter().all(|&run_id| query(patterns, run_id) == query(patterns, 1)));
}

#[test]
fn a_frequency_table_becomes_a_table_or_a_view() {
    let directory = TestDirectory::default();
    directory.write_file("g.csv", "source,target,label\na,it's,likes\nb,it's,likes\na,q,owns\nb,q,owns\nc,q,owns");
    directory.expect_success("mine trees g.db --from g.csv --min-support 2");
    let sql = "SELECT template_id FROM lode_tree_templates WHERE template = 'x1 {-[l1]-> c1, -[l2]-> c2}'";
    let id: i64 = directory.query_value("g.db", sql);
    assert_eq!(
        directory.expect_success(&format!("table g.db {id} --format csv")),
        "c1,c2,l1,l2,support\nit's,q,likes,owns,2\n"
    );
    directory.expect_success(&format!("table g.db {id} --create 'my \"pairs\"'"));
    directory.expect_success(&format!("table g.db {id} --create-view live"));
    assert_eq!(directory.query_rows("g.db", "SELECT * FROM live"), ["it's|q|likes|owns|2"]);
    directory.expect_error(2, &format!("table g.db {id} --create LIVE"), "already has a table, view or index");
    directory.expect_error(2, &format!("table g.db {id} --create lode_mine"), "start with lode_");
    directory.expect_error(2, "table g.db 9999", "run 1 has no template 9999");
    directory.expect_success("drop g.db --run 1");
    assert_eq!(directory.query_rows("g.db", "SELECT * FROM \"my \"\"pairs\"\"\""), ["it's|q|likes|owns|2"]);
}

#[test]
#[ignore = "needs the sqlite3 shell"]
fn the_script_and_the_templates_run_in_the_sqlite3_shell() {
    let directory = TestDirectory::default();
    directory
        .expect_success(&format!("mine trees g.db --from {} --min-support 50", get_dataset_path("debian/edges.csv")));
    let run_shell = |sql: &str| {
        directory.write_file("input.sql", sql);
        let mut shell = Command::new("sqlite3");
        shell.args(["-readonly", "-bail"]).arg(directory.get_path("g.db")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut shell = shell.spawn().unwrap();
        writeln!(shell.stdin.take().unwrap(), ".read '{}'", directory.get_path("input.sql").display()).unwrap();
        let output = shell.wait_with_output().unwrap();
        assert!(output.status.success(), "{sql}");
        String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect_vec()
    };
    let expected = "SELECT 'template_' || template_id, template, count(*), max(support) FROM lode_tree_templates
                    JOIN lode_tree_patterns USING (run_id, template_id) GROUP BY template_id";
    assert_eq!(run_shell(&directory.expect_success("explain g.db --script")), directory.query_rows("g.db", expected));
    let selects =
        directory.query_rows("g.db", "SELECT 'SELECT sum(support) FROM (' || sql || ');' FROM lode_tree_templates");
    let expected = "SELECT sum(support) FROM lode_tree_patterns GROUP BY template_id";
    assert_eq!(run_shell(&selects.join("\n")), directory.query_rows("g.db", expected));
}
