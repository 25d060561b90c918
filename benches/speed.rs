//! Times whole commands beside their peers: `cargo bench --bench speed -- [NAME…]`. See `docs/performance.md`.
//!
//! Each file in `benches/cases/` is one table. A case's commands run in a shell, in a temporary directory, with `graphlode`
//! on the path. A case that uses an unset `$VARIABLE` is skipped, and so is a peer.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wait4::Wait4;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A command is repeated up to this often, while it has used less than this many seconds. The median counts.
const MAX_REPETITIONS: usize = 7;
const SECONDS_PER_COMMAND: f64 = 3.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    title: String,
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    /// Run once, untimed. Each repeat starts from a copy of the files that it leaves.
    #[serde(default)]
    setup: String,
    command: String,
    /// If its last line is JSON with `seconds`, those count instead of its whole process.
    peer: Option<String>,
}

#[derive(Clone, Copy)]
struct Timing {
    seconds: f64,
    cpu_seconds: f64,
    peak_bytes: u64,
}

fn main() -> Result<()> {
    let name_filters: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(Path::new(ROOT).join("benches/cases"))?.flatten().map(|file| file.path()).collect();
    files.sort();
    for file in files {
        let Suite { title, case: mut cases } = toml::from_str(&std::fs::read_to_string(&file)?)?;
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        cases.retain(|case| {
            name_filters.is_empty() || name_filters.iter().any(|part| format!("{stem}/{}", case.name).contains(part))
        });
        if !cases.is_empty() {
            run_suite(&title, &cases)?;
        }
    }
    Ok(())
}

fn run_suite(title: &str, cases: &[Case]) -> Result<()> {
    println!(
        "\n## {title}\n\n| Case | Seconds | CPU seconds | Peak MB | Peer seconds | Times as fast |\n|---|--:|--:|--:|--:|--:|"
    );
    let mut ratios = Vec::new();
    for case in cases {
        if let Some(variable) = find_unset_variable(&case.setup).or(find_unset_variable(&case.command)) {
            println!("| {} | skipped: set ${variable} | | | | |", case.name);
            continue;
        }
        let setup_directory = tempfile::tempdir()?;
        measure_script(&case.setup, setup_directory.path())?;
        let timing = measure_median(&case.command, setup_directory.path())?;
        let peer = case.peer.as_ref().filter(|peer| find_unset_variable(peer).is_none());
        let peer = peer.map(|peer| measure_median(peer, setup_directory.path())).transpose()?.map(|peer| peer.seconds);
        ratios.extend(peer.map(|peer| peer / timing.seconds));
        let peer_cells = peer.map_or("|".to_owned(), |peer| format!("{peer:.2} | {:.1}", peer / timing.seconds));
        let Timing { seconds, cpu_seconds, peak_bytes } = timing;
        println!("| {} | {seconds:.3} | {cpu_seconds:.3} | {} | {peer_cells} |", case.name, peak_bytes / 1_000_000);
    }
    if ratios.len() > 1 {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("| Geometric mean | | | | | {mean:.1} |");
    }
    Ok(())
}

fn find_unset_variable(script: &str) -> Option<&str> {
    let names =
        script.split('$').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next());
    names
        .filter(|&name| !name.is_empty() && !["DATASETS", "BENCHES"].contains(&name))
        .find(|name| std::env::var_os(name).is_none())
}

fn measure_median(script: &str, setup_directory: &Path) -> Result<Timing> {
    let mut timings: Vec<Timing> = Vec::new();
    while timings.len() < MAX_REPETITIONS
        && timings.iter().map(|timing| timing.seconds).sum::<f64>() < SECONDS_PER_COMMAND
    {
        let directory = tempfile::tempdir()?;
        for file in std::fs::read_dir(setup_directory)?.flatten() {
            let copy = directory.path().join(file.file_name());
            std::fs::copy(file.path(), &copy)?;
            // Otherwise the timed command's first sync would pay for writing the copy.
            std::fs::File::open(copy)?.sync_all()?;
        }
        timings.push(measure_script(script, directory.path())?);
    }
    timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(timings[timings.len() / 2])
}

fn measure_script(script: &str, directory: &Path) -> Result<Timing> {
    let binaries = Path::new(env!("CARGO_BIN_EXE_graphlode")).parent().context("the binary is in a directory")?;
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(directory)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH")?));
    command.env("DATASETS", Path::new(ROOT).join("datasets"));
    command.env("BENCHES", Path::new(ROOT).join("benches"));
    let started = Instant::now();
    let exit = command.spawn()?.wait4()?;
    let elapsed = started.elapsed().as_secs_f64();
    std::io::Seek::rewind(&mut log)?;
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut log, &mut bytes)?;
    let output = String::from_utf8_lossy(&bytes);
    ensure!(exit.status.success(), "{script}\n{}\n{output}", exit.status);
    let last_line = serde_json::from_str::<serde_json::Value>(output.lines().last().unwrap_or_default());
    Ok(Timing {
        seconds: last_line.ok().and_then(|report| report["seconds"].as_f64()).unwrap_or(elapsed),
        cpu_seconds: (exit.rusage.utime + exit.rusage.stime).as_secs_f64(),
        peak_bytes: exit.rusage.maxrss,
    })
}
