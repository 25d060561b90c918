//! Runs every command with default options on graphs that are hard to scale to, at two sizes that differ tenfold:
//! `cargo bench --bench scaling -- [SHAPE/COMMAND…]`. `EDGES` sets the larger size. See `docs/performance.md`.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wait4::Wait4;

const SHAPES: [&str; 7] = ["uniform", "many-labels", "power-law", "star", "ten-hubs", "biclique", "chain"];

/// Each runs on the database that the earlier ones left, so a command that reads a run follows its miner.
const COMMANDS: [(&str, &str); 16] = [
    ("import", "import g.db edges.csv --nodes nodes.csv --graph g"),
    ("trees", "mine trees g.db"),
    ("show", "show g.db"),
    ("report", "export g.db --format html"),
    ("closing", "mine trees g.db --closing"),
    ("predict", "predict g.db"),
    ("closed", "mine closed g.db"),
    ("dynamic", "mine dynamic g.db --tick 1"),
    ("approx", "mine approx g.db"),
    ("temporal", "mine temporal g.db"),
    ("subgraphs", "mine subgraphs g.db"),
    ("census-3", "mine subgraphs g.db --census 3"),
    ("census-4", "mine subgraphs g.db --census 4"),
    ("explore", "explore g.db"),
    ("export", "export g.db --graph"),
    ("shuffle", "shuffle g.db --null-model edges"),
];

/// A command is killed after this long.
const TIMEOUT: Duration = Duration::from_secs(45);

/// Shorter times are mostly the start of the process, so the CPU ratio uses at least this.
const MIN_CPU_SECONDS: f64 = 0.05;

struct Measurement {
    seconds: f64,
    cpu_seconds: f64,
    peak_bytes: u64,
    status: Option<i32>,
}

fn main() -> Result<()> {
    let name_filters: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let edge_count: usize = std::env::var("EDGES").map_or(Ok(1_000_000), |text| text.parse())?;
    println!(
        "| Shape | Command | Status | Seconds | CPU seconds | Peak MB | CPU ratio | Memory ratio | Seconds to stop |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    for shape in SHAPES {
        let is_selected = |name: &str| {
            name_filters.is_empty() || name_filters.iter().any(|filter| format!("{shape}/{name}").contains(filter))
        };
        if !COMMANDS.iter().any(|(name, _)| is_selected(name)) {
            continue;
        }
        let [small, large] = [tempfile::tempdir()?, tempfile::tempdir()?];
        write_graph(shape, edge_count / 10, small.path())?;
        write_graph(shape, edge_count, large.path())?;
        for (name, arguments) in COMMANDS.into_iter().filter(|&(name, _)| name == "import" || is_selected(name)) {
            let baseline = measure_command(arguments, small.path(), "KILL", TIMEOUT)?;
            let Measurement { seconds, cpu_seconds, peak_bytes, status } =
                measure_command(arguments, large.path(), "KILL", TIMEOUT)?;
            let cpu_ratio = cpu_seconds / baseline.cpu_seconds.max(MIN_CPU_SECONDS);
            let memory_ratio = peak_bytes as f64 / baseline.peak_bytes as f64;
            let status = status.map_or("killed".to_owned(), |status| status.to_string());
            let latency = measure_signal_latency(arguments, large.path(), seconds)?;
            let megabytes = peak_bytes / 1_000_000;
            println!(
                "| {shape} | {name} | {status} | {seconds:.1} | {cpu_seconds:.1} | {megabytes} | {cpu_ratio:.1} | {memory_ratio:.1} | {latency} |"
            );
        }
    }
    Ok(())
}

/// Repeats a command that took over a second on a copy of the database, and interrupts it halfway.
fn measure_signal_latency(arguments: &str, directory: &Path, seconds: f64) -> Result<String> {
    if seconds < 1.0 {
        return Ok(String::new());
    }
    if !arguments.starts_with("import") {
        std::fs::copy(directory.join("g.db"), directory.join("copy.db"))?;
    }
    let delay = Duration::from_secs_f64(seconds.min(10.0) / 2.0);
    let measurement = measure_command(&arguments.replace("g.db", "copy.db"), directory, "INT", delay)?;
    Ok(format!("{:.2}", (measurement.seconds - delay.as_secs_f64()).max(0.0)))
}

/// Runs graphlode, and sends it `signal` after `delay`.
fn measure_command(arguments: &str, directory: &Path, signal: &str, delay: Duration) -> Result<Measurement> {
    let mut command = Command::new("timeout");
    command.args(["--foreground", "--preserve-status", "--kill-after=30", "--signal", signal]);
    command.arg(delay.as_secs_f64().to_string()).arg(env!("CARGO_BIN_EXE_graphlode")).args(arguments.split(' '));
    let start_time = Instant::now();
    let exit = command.current_dir(directory).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    Ok(Measurement {
        seconds: start_time.elapsed().as_secs_f64(),
        cpu_seconds: (exit.rusage.utime + exit.rusage.stime).as_secs_f64(),
        peak_bytes: exit.rusage.maxrss,
        status: exit.status.code().filter(|&status| status < 128),
    })
}

/// Writes `edges.csv`, with random labels and 100 times, and `nodes.csv`, with a label and two random attributes.
fn write_graph(shape: &str, edge_count: usize, directory: &Path) -> Result<()> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let side = edge_count.isqrt();
    let (node_count, edge_label_count, node_label_count) = match shape {
        "many-labels" => (edge_count / 5, edge_count / 100, 4),
        "star" => (edge_count / 2 + 1, 1, 4),
        "ten-hubs" => (edge_count / 2 + 10, 3, 50),
        "biclique" => (2 * side, 1, 4),
        "chain" => (edge_count + 1, 1, 4),
        _ => (edge_count / 5, 3, 4),
    };
    let mut edges = "source,target,label,time\n".to_owned();
    for index in 0..if shape == "biclique" { side * side } else { edge_count } {
        let [source, target] = match shape {
            // Log-uniform ranks have probabilities of about 1 / rank.
            "power-law" => [(); 2].map(|()| (node_count as f64).powf(random.random()) as usize - 1),
            "star" if index.is_multiple_of(2) => [index / 2 + 1, 0],
            "star" => [0, index / 2 + 1],
            "ten-hubs" => [index / 2 + 10, random.random_range(0..10)],
            "biclique" => [index / side, side + index % side],
            "chain" => [index, index + 1],
            _ => [(); 2].map(|()| random.random_range(0..node_count)),
        };
        let [label, time] = [edge_label_count, 100].map(|bound| random.random_range(0..bound));
        writeln!(edges, "n{source},n{target},r{label},{time}")?;
    }
    let mut nodes = "node,label,a,b\n".to_owned();
    for node in 0..node_count {
        let [first, second] = [8, 20].map(|bound| random.random_range(0..bound));
        writeln!(nodes, "n{node},L{},a{first},b{second}", node % node_label_count)?;
    }
    std::fs::write(directory.join("edges.csv"), edges)?;
    Ok(std::fs::write(directory.join("nodes.csv"), nodes)?)
}
