//! A test directory with input files, and the address of a mock or real cluster.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::{EitherOrBoth, Itertools};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::common::TestDirectory;

pub struct Session {
    pub directory: TestDirectory,
    pub address: String,
    /// Of the variables that the engine reads, only these are set.
    pub environment: Vec<(&'static str, String)>,
}

impl Session {
    /// Writes a random graph to `edges.csv` (without labels, and with them to `labelled.csv`) and `nodes.csv`.
    pub fn new(address: &str, seed: u64) -> Self {
        let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(seed));
        let special_names =
            ["it's", "007", "7", "\u{a0}spaced\u{3000}", "spaced", "Žluť", "🐟", "\u{ff5e}", "a\\b", "{edge}"];
        let names =
            special_names.into_iter().map(str::to_owned).chain((0..6).map(|number| format!("n{number}"))).collect_vec();
        let mut sample_edge = |labels: [&'static str; 3]| {
            // The minimum of two samples skews the degree distribution.
            let [source, target] = [(); 2].map(|()| random.random_range(0..16).min(random.random_range(0..16)));
            (&names[source], &names[15 - target], labels[random.random_range(0..3)])
        };
        let edges = (0..60).map(|_| sample_edge(["eats", "is o'", ""])).collect_vec();
        let lines = |line: fn(&(&String, &String, &str)) -> String| edges.iter().map(line).join("\n");
        directory.write_file("edges.csv", format!("source,target\n{}", lines(|edge| format!("{},{}", edge.0, edge.1))));
        let labelled = lines(|(source, target, label)| format!("{source},{target},{label}"));
        directory.write_file("labelled.csv", format!("source,target,label\n{labelled}"));
        let nodes =
            names[5..].iter().zip(["fish", "eats"].iter().cycle()).map(|(node, label)| format!("{node},{label}"));
        directory.write_file("nodes.csv", format!("node,label\nalone,fish\n{}", nodes.format("\n")));
        Self { directory, address: address.to_owned(), environment: Vec::new() }
    }

    /// `graphlode mine trees remote.db --engine … ARGUMENTS`
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command =
            self.directory.build_command(&format!("mine trees remote.db --engine '{}' {arguments}", self.address));
        for name in ["TRINO_PASSWORD", "TRINO_TOKEN", "SSL_CERT_FILE"] {
            command.env_remove(name);
        }
        command.envs(self.environment.clone()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Asserts the exit `status` and that the output contains `text`. Returns standard output and standard error.
    #[track_caller]
    pub fn expect_mine(&self, arguments: &str, status: i32, text: &str) -> String {
        expect_exit(self.build_command(arguments).spawn().unwrap(), status, text)
    }

    /// Mines on the cluster, with `source`, and in SQLite, with `file`, and expects the same rows in the same order.
    #[track_caller]
    pub fn assert_same_rows(&self, source: &str, file: &str, options: &str) {
        self.expect_mine(&format!("{source} {options}"), 0, "complete");
        // A run on a remote table has neither a prediction model nor rules that conclude a label.
        let local_flags = match source.contains("--edge-table") {
            true if options.contains("--closing") => "--no-model",
            true => "--no-label-rules",
            false => "",
        };
        self.directory.expect_success(&format!("mine trees local.db {file} {options} {local_flags}"));
        self.assert_same_results(&format!("{source} {options}"));
    }

    /// Compares the latest runs of both files. Fractions may differ by rounding, since the cluster adds in any order.
    #[track_caller]
    pub fn assert_same_results(&self, description: &str) {
        let [remote, local] = ["remote.db", "local.db"].map(|file| self.list_results(file));
        assert!(local.len() > 20, "{description} finds too little to compare");
        let is_same_cell = |cells: EitherOrBoth<&str>| {
            let Some((first, second)) = cells.both() else { return false };
            let parse_fraction =
                |cell: &str| cell.parse::<f64>().ok().filter(|_| first.contains('.') || second.contains('.'));
            let numbers = parse_fraction(first).zip(parse_fraction(second));
            first == second || numbers.is_some_and(|(a, b)| (a - b).abs() <= 1e-4 * a.abs().max(b.abs()) + 1e-12)
        };
        let is_same_row = |(a, b): (&String, &String)| a.split('|').zip_longest(b.split('|')).all(is_same_cell);
        let difference = remote.iter().zip_longest(&local).find(|pair| !pair.both().is_some_and(is_same_row));
        assert_eq!(difference, None, "{description}");
    }

    /// The results whose ids `id_sql` selects must have the same matches and exceptions in both files.
    #[track_caller]
    pub fn assert_same_matches(&self, id_sql: &str) {
        let ids = self.directory.query_rows("remote.db", id_sql);
        assert!(!ids.is_empty(), "{id_sql}");
        let all_flags = if id_sql.contains("rule_id") { &["", "--exceptions --limit 7"][..] } else { &[""] };
        for (id, flags) in ids.iter().cartesian_product(all_flags) {
            let [remote, local] = ["remote.db", "local.db"]
                .map(|file| self.directory.expect_success(&format!("matches {file} {id} {flags} --format csv")));
            assert_eq!(remote, local, "result {id} {flags}");
        }
    }

    /// The rows of the latest run, in all views.
    pub fn list_results(&self, file: &str) -> Vec<String> {
        let selects = [
            "pattern, nodes, support, expected_support, p_value, adjusted_p_value FROM lode_patterns",
            "expected_support, p_value, adjusted_p_value FROM lode_rules",
            "template_id, template FROM lode_tree_templates",
            "template_id, position, node FROM lode_tree_constants",
            "template_id, kind, position, label FROM lode_tree_labels",
            "antecedent, consequent, head, support, confidence, lift, score, obvious FROM lode_tree_rules",
            "antecedent, consequent, support, confidence, pca_confidence, head_coverage, circular_support, lift, score \
             FROM lode_closing_rules",
        ];
        let rows = |select| format!("SELECT {select} WHERE run_id = (SELECT max(run_id) FROM lode_runs)");
        selects.into_iter().flat_map(|select| self.directory.query_rows(file, &rows(select))).collect()
    }

    /// Checks the file, and returns the status of each run.
    #[track_caller]
    pub fn list_statuses(&self) -> Vec<String> {
        assert_eq!(self.directory.query_rows("remote.db", "PRAGMA integrity_check"), ["ok"]);
        self.directory.query_rows("remote.db", "SELECT status FROM lode_runs ORDER BY run_id")
    }

    /// Copies one of the files into a table on the cluster. An empty cell becomes NULL.
    pub fn upload_table(&self, file: &str, table: &str) {
        let text = std::fs::read_to_string(self.directory.get_path(file)).unwrap();
        let (header, rows) = text.split_once('\n').unwrap();
        let cell =
            |cell: &str| if cell.is_empty() { "NULL".to_owned() } else { format!("'{}'", cell.replace('\'', "''")) };
        let rows = rows.lines().map(|row| row.split(',').map(cell).join(",")).join("),(");
        self.execute_sql(&format!("DROP TABLE IF EXISTS {table}"));
        self.execute_sql(&format!("CREATE TABLE {table} ({} varchar)", header.replace(',', " varchar, ")));
        self.execute_sql(&format!("INSERT INTO {table} VALUES ({rows})"));
    }

    /// Asserts that keys of each type give the names that an import gives them.
    #[track_caller]
    pub fn assert_typed_keys_match_an_import(&self) {
        for (types, rows, expected) in [
            ("source double, target bigint", "(1e0, 2), (2e0, 1), (25e-1, 1), (NULL, 1)", &["1", "2", "2.5"][..]),
            ("source decimal(10, 2), target real", "(10.00, 1e1), (0.50, 1e1)", &["0.5", "10"]),
            ("source varbinary, target varchar", "(X'6162', 'ab'), (X'ff00', 'ab')", &["ab", "ff00"]),
        ] {
            self.execute_sql("DROP TABLE IF EXISTS typed");
            self.execute_sql(&format!("CREATE TABLE typed ({types})"));
            self.execute_sql(&format!("INSERT INTO typed VALUES {rows}"));
            self.expect_mine("--edge-table typed --min-support 1 --max-nodes 2", 0, "complete");
            let sql = "SELECT DISTINCT node FROM lode_tree_constants
                       WHERE run_id = (SELECT max(run_id) FROM lode_runs) ORDER BY node";
            assert_eq!(self.directory.query_rows("remote.db", sql), expected, "{types}");
        }
    }

    /// Runs a statement on the cluster, over plain HTTP.
    #[track_caller]
    pub fn execute_sql(&self, sql: &str) -> Vec<Value> {
        let port = self.address.parse::<ureq::http::Uri>().unwrap().port_u16().unwrap();
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let request = agent.post(format!("http://127.0.0.1:{port}/v1/statement")).header("X-Trino-User", "miner");
        let mut response = request.header("X-Trino-Catalog", "memory").header("X-Trino-Schema", "default").send(sql);
        let mut rows = Vec::new();
        loop {
            let page: Value = response.unwrap().body_mut().read_json().unwrap();
            assert!(page["error"].is_null(), "{}\n{sql}", page["error"]["message"]);
            rows.extend(page["data"].as_array().into_iter().flatten().cloned());
            let Some(next) = page["nextUri"].as_str() else { return rows };
            response = agent.get(next).header("X-Trino-User", "miner").call();
        }
    }

    /// The SELECT of the template whose id `id_sql` selects must return its stored supports on the cluster.
    #[track_caller]
    pub fn assert_template_sql(&self, id_sql: &str) {
        let filter = format!("WHERE template_id = ({id_sql}) AND run_id = (SELECT max(run_id) FROM lode_runs)");
        let sql: String =
            self.directory.query_value("remote.db", &format!("SELECT sql FROM lode_tree_templates {filter}"));
        let actual = self.execute_sql(&sql).into_iter().map(|row| row.as_array().unwrap().last().unwrap().to_string());
        let expected =
            self.directory.query_rows("remote.db", &format!("SELECT support FROM lode_tree_patterns {filter}"));
        assert_eq!(actual.sorted().collect_vec(), expected.into_iter().sorted().collect_vec());
    }

    /// The SELECT that `explain` gives for a result must have as many rows on the cluster as its support says.
    #[track_caller]
    pub fn assert_explained_sql(&self, pattern_id: &str) {
        let explanation = self.directory.expect_success(&format!("explain remote.db {pattern_id} --format json"));
        let explanation: Value = serde_json::from_str(&explanation).unwrap();
        let support = format!("SELECT support FROM lode_patterns WHERE pattern_id = {pattern_id}");
        let rows = self.execute_sql(explanation["sql"].as_str().unwrap());
        assert_eq!(
            rows.len(),
            self.directory.query_value::<usize>("remote.db", &support),
            "{}",
            explanation["notation"]
        );
    }
}

#[track_caller]
pub fn expect_exit(child: Child, status: i32, text: &str) -> String {
    let output = child.wait_with_output().unwrap();
    let output_text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{output_text}");
    assert!(output_text.contains(text), "expected: {text}\ngot: {output_text}");
    output_text
}

/// Sends the signal `name`, such as INT, to `child`.
pub fn send_signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(300), "the condition timed out");
        std::thread::sleep(Duration::from_millis(20));
    }
}
