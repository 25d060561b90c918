//! Times the library's facade, with the system allocator: `cargo bench --bench library`.

use std::time::Instant;

use anyhow::Result;
use graphlode::{Database, import};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

/// Returns CSV in which the nodes with low numbers have the most edges.
fn generate_edges(edge_count: usize) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut draw_node = || (random.random::<f64>().powi(2) * edge_count as f64 / 5.0) as usize;
    let lines = (0..edge_count).map(|_| format!("{},{}\n", draw_node(), draw_node()));
    std::iter::once("source,target\n".to_owned()).chain(lines).collect()
}

fn print_seconds<T>(work: impl FnOnce() -> graphlode::Result<T>) -> Result<T> {
    let start_time = Instant::now();
    let value = work()?;
    print!(" {:.3} |", start_time.elapsed().as_secs_f64());
    Ok(value)
}

fn main() -> Result<()> {
    println!("| Edges | Import | Default trees | Read the results | Results |\n|--:|--:|--:|--:|--:|");
    for edge_count in [1_000, 100_000, 1_000_000] {
        let (directory, csv) = (tempfile::tempdir()?, generate_edges(edge_count));
        let database = Database::create(directory.path().join("g.db"))?;
        let source = import::Source::Bytes { name: "edges.csv", bytes: csv.as_bytes() };
        print!("| {edge_count} |");
        let graph = print_seconds(|| database.import_graph(&source.into(), &Default::default()))?;
        let run = print_seconds(|| database.mine_by_name("trees", &graph, json!({})))?;
        let result_count = print_seconds(|| {
            let patterns = database.iter_patterns(&run).collect::<graphlode::Result<Vec<_>>>()?;
            Ok(patterns.len() + database.iter_rules(&run).collect::<graphlode::Result<Vec<_>>>()?.len())
        })?;
        println!(" {result_count} |");
    }
    Ok(())
}
