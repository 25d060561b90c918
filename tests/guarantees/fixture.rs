//! A graph that every miner can search, queries for its runs, and background processes.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

#[derive(Clone, Copy, Debug)]
pub struct MinerCase {
    /// The name, and the flags that it needs on a graph like [`write_graph`]'s.
    base: (&'static str, &'static str),
    /// Flags that give thousands of results in under a second.
    short_flags: &'static str,
    /// Flags for a search that does not terminate within a test.
    endless_flags: &'static str,
}

pub const MINERS: [MinerCase; 6] = [
    MinerCase {
        base: ("trees", ""),
        short_flags: "--min-support 4",
        endless_flags: "--min-support 1 --max-nodes 7 --max-constants 4",
    },
    MinerCase { base: ("closed", ""), short_flags: "--min-support 15", endless_flags: "--min-support 1" },
    MinerCase {
        base: ("dynamic", "--tick 1"),
        short_flags: "--min-support 3 --max-edges 2 --min-confidence 0",
        endless_flags: "--min-support 1 --min-confidence 0",
    },
    MinerCase {
        base: ("approx", "--all"),
        short_flags: "--min-support 2 --max-nodes 3",
        endless_flags: "--min-support 2 --max-nodes 10 --tolerance 20 --allow-disconnected",
    },
    MinerCase {
        base: ("temporal", "--focus person --tick 1"),
        short_flags: "--min-support 10 --max-edges 2 --min-confidence 0",
        endless_flags: "--min-support 1 --max-edges 5 --min-confidence 0",
    },
    MinerCase {
        base: ("subgraphs", ""),
        short_flags: "--min-support 5 --max-edges 3",
        endless_flags: "--min-support 1",
    },
];

impl MinerCase {
    /// The command that mines `g.db`.
    pub fn build_command(self, flags: &str) -> String {
        format!("mine {} g.db {} {flags}", self.base.0, self.base.1)
    }

    pub fn get_short_command(self) -> String {
        self.build_command(self.short_flags)
    }

    /// The graph is random, so only a run without significance tests has highlights.
    pub fn get_untested_command(self) -> String {
        self.get_short_command() + " --no-significance"
    }

    pub fn get_endless_command(self) -> String {
        self.build_command(self.endless_flags)
    }
}

pub const IMPORT_COMMAND: &str = "import g.db edges.csv --nodes nodes.csv --attributes items.csv";

/// Writes the files of [`IMPORT_COMMAND`]: timed and labelled edges between people and places that have items.
pub fn write_graph(directory: &TestDirectory) {
    const NODES: usize = 80;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let edges = (0..500).map(|_| {
        let [source, target, label, time] = [NODES, NODES, 3, 12].map(|bound| random.random_range(0..bound));
        format!("n{source},n{target},l{label},{time},{}\n", time + 3)
    });
    directory.write_file("edges.csv", format!("source,target,label,start,end\n{}", edges.collect::<String>()));
    let nodes = (0..NODES).map(|node| format!("n{node},{}\n", ["person", "place"][node % 2]));
    directory.write_file("nodes.csv", format!("node,label\n{}", nodes.collect::<String>()));
    let items = (0..NODES).cartesian_product(0..200).filter(|_| random.random_bool(0.4));
    directory.write_file(
        "items.csv",
        format!("node,attribute\n{}", items.map(|(node, item)| format!("n{node},i{item}\n")).join("")),
    );
}

/// A directory whose `g.db` holds the graph.
pub fn import_graph() -> TestDirectory {
    let directory = TestDirectory::default();
    write_graph(&directory);
    directory.expect_success(IMPORT_COMMAND);
    directory
}

/// A run's results without their ids, in the order stored.
pub fn query_results(directory: &TestDirectory, run: i64) -> Vec<String> {
    let queries = [
        "SELECT pattern, nodes, edges, support FROM lode_patterns WHERE run_id = ? ORDER BY pattern_id",
        "SELECT antecedent, consequent, support, confidence, lift FROM lode_rules WHERE run_id = ? ORDER BY rule_id",
        "SELECT pattern, support, outlierness FROM lode_anomalies WHERE run_id = ? ORDER BY anomaly_id",
    ];
    queries.iter().flat_map(|sql| directory.query_rows("g.db", &sql.replace('?', &run.to_string()))).collect()
}

#[track_caller]
pub fn assert_subset(part: &[String], complete: &[String]) {
    let complete: HashSet<&String> = complete.iter().collect();
    assert_eq!(part.iter().find(|row| !complete.contains(row)), None);
}

/// The status and stop reason of each run, as `stopped|memory`.
pub fn query_statuses(directory: &TestDirectory) -> Vec<String> {
    directory.query_rows("g.db", "SELECT status, stop_reason FROM lode_runs ORDER BY run_id")
}

/// SQLite finds nothing wrong, and the runs' counts are those of their rows.
#[track_caller]
pub fn assert_intact(directory: &TestDirectory) {
    assert_eq!(directory.query_rows("g.db", "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(directory.query_rows("g.db", "PRAGMA foreign_key_check"), [""; 0]);
    assert_eq!(directory.query_value::<i64>("g.db", UNCOUNTED_ROWS_SQL), 0);
}

pub const UNCOUNTED_ROWS_SQL: &str = "
    SELECT (SELECT count(*) FROM lode_pattern) + (SELECT count(*) FROM lode_rule) + (SELECT count(*) FROM lode_anomaly)
           - coalesce(sum(patterns + rules + anomalies), 0)
    FROM lode_runs";

/// A command in the background. It is killed if a test ends before it does.
pub struct Process(Child);

impl Process {
    pub fn start(directory: &TestDirectory, arguments: &str) -> Self {
        Self::spawn(&mut directory.build_command(arguments))
    }

    pub fn spawn(command: &mut std::process::Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Polls `condition`, and fails if the process ends before it holds.
    #[track_caller]
    pub fn wait_until(&mut self, condition: impl Fn() -> bool) {
        loop {
            let was_running = self.is_running();
            if condition() {
                return;
            }
            assert!(was_running, "the process ended too early");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Starts a search that cannot finish, and returns once its run is in the file.
    pub fn start_mining(directory: &TestDirectory, miner: MinerCase) -> Self {
        let previous = query_statuses(directory).len();
        let mut process = Self::start(directory, &format!("{} --threads 2", miner.get_endless_command()));
        process.wait_until(|| query_statuses(directory).len() > previous);
        process
    }

    #[track_caller]
    pub fn wait_for_stderr(&mut self, text: &str) {
        let mut lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)), "standard error lacks: {text}");
    }

    fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }

    /// `INT` is what Ctrl-C sends.
    pub fn send_signal(&mut self, name: &str) -> &mut Self {
        if self.is_running() {
            let kill = format!("kill -{name} {}", self.0.id());
            assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        }
        self
    }

    /// The exit status, or `None` if a signal ended it.
    pub fn wait(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
