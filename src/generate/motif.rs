//! A random network that contains a motif and noisy copies of it, with labels and similarities.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rust_decimal::Decimal;

use crate::graph::{Edge, Graph, GraphBuilder, LabelId, NodeId, TimeInterval};
use crate::search::get_default_options;
use crate::text::{format_count, format_list};
use crate::{Error, Result};

const LABELS: [&str; 8] = ["kinase", "ligase", "receptor", "channel", "protease", "helicase", "adaptor", "chaperone"];
/// The changed edges of a copy are drawn again while they disconnect it, at most this often.
const MAX_NOISE_ATTEMPTS: usize = 100;
const EDGES_PER_NODE: usize = 2;
/// The probability of a motif edge that is not in the motif's spanning tree.
const EDGE_PROBABILITY: f64 = 0.4;
/// Penalties in hundredths: between nodes with the same role, and between random background nodes.
const PLANTED_PENALTY: std::ops::RangeInclusive<i64> = 1..=10;
const BACKGROUND_PENALTY: std::ops::RangeInclusive<i64> = 30..=90;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    #[error("`size` must be from 2 to 26, not {0}")]
    Size(usize),
    #[error("`copies` must be from 2 to 1,000, not {0}")]
    Copies(usize),
    #[error("`background` must be from 2 to 10,000,000, not {0}")]
    Background(usize),
    #[error("`noise` must be at most {0}, the number of node pairs in the motif")]
    Noise(usize),
}

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of nodes in the motif
    #[arg(long, value_name = "N", default_value_t = 4)]
    pub size: usize,
    /// Number of planted copies, including the original
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub copies: usize,
    /// Number of edges added or removed in each copy except the original
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub noise: usize,
    /// Number of nodes in the random background network
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub background: usize,
    /// Let the changed edges disconnect a copy
    #[arg(long)]
    pub allow_disconnected: bool,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlantedMotif {
    pub graph: Graph,
    /// The node names of each copy, the original first. The node m2c has the third role in the second copy.
    pub copies: Vec<Vec<String>>,
    /// The maximum cost of a copy as an occurrence of the original.
    pub tolerance: Decimal,
}

/// Returns sentences that name the motif and the options with which the approximate miner finds it.
pub fn describe_planted(&Options { size, copies, noise, .. }: &Options, planted: &PlantedMotif) -> Vec<String> {
    vec![
        format!(
            "Planted the motif {}, and {} with {} changed.",
            format_list(&planted.copies[0]),
            format_count(copies as u64 - 1, "copy", "copies"),
            format_count(noise as u64, "edge", "edges")
        ),
        format!(
            "`mine approx` finds it with `min_support={copies}` `tolerance={}` `max_nodes={size}`.",
            planted.tolerance
        ),
    ]
}

pub fn generate_graph(options: &Options, seed: u64) -> Result<PlantedMotif> {
    validate_options(options).map_err(Error::invalid_argument)?;
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut builder = GraphBuilder::default();
    let labels = LABELS.map(|name| builder.add_label(name));
    let background = add_background(&mut builder, options.background, &labels, rng);

    let mut pairs = (0..options.size).array_combinations().map(|[source, target]| (source, target)).collect_vec();
    let parents: Vec<_> = (0..options.size).map(|role| rng.random_range(0..role.max(1))).collect();
    let motif_edges: Vec<_> = pairs
        .iter()
        .copied()
        .filter(|&(source, target)| parents[target] == source || rng.random_bool(EDGE_PROBABILITY))
        .collect();

    let get_names = |copy| ('a'..='z').take(options.size).map(|role| format!("m{copy}{role}")).collect_vec();
    let copies: Vec<_> = (1..=options.copies).map(get_names).collect();
    let (mut copy_nodes, mut tolerance) = (Vec::<Vec<NodeId>>::new(), Decimal::ZERO);
    for names in &copies {
        let nodes = names.iter().map(|name| builder.add_node(name)).collect_vec();
        for (&node, &label) in nodes.iter().zip(labels.iter().cycle()) {
            builder.set_label(node, label);
            add_undirected_edge(&mut builder, node, *background.choose(rng).expect("the background is not empty"));
        }
        let noise = if copy_nodes.is_empty() { 0 } else { options.noise };
        for _ in 0..MAX_NOISE_ATTEMPTS {
            pairs.shuffle(rng);
            let edges = pairs.iter().enumerate().filter(|&(index, pair)| motif_edges.contains(pair) != (index < noise));
            let mut components = UnionFind::new(options.size);
            if options.allow_disconnected
                || edges.filter(|&(_, &(source, target))| components.union(source, target)).count() + 1 == options.size
            {
                break;
            }
        }
        for (index, pair) in pairs.iter().enumerate() {
            if motif_edges.contains(pair) != (index < noise) {
                add_undirected_edge(&mut builder, nodes[pair.0], nodes[pair.1]);
            }
        }
        for (copy, earlier) in copy_nodes.iter().enumerate() {
            let mut cost = Decimal::from(noise);
            for (&node, &other) in nodes.iter().zip(earlier) {
                let penalty = Decimal::new(rng.random_range(PLANTED_PENALTY), 2);
                builder.add_similarity(node, other, penalty);
                cost += penalty;
            }
            if copy == 0 {
                tolerance = tolerance.max(cost.normalize());
            }
        }
        copy_nodes.push(nodes);
    }
    Ok(PlantedMotif { graph: builder.finish(), copies, tolerance })
}

fn validate_options(&Options { size, copies, noise, background, .. }: &Options) -> Result<(), OptionError> {
    if !(2..=26).contains(&size) {
        Err(OptionError::Size(size))
    } else if !(2..=1000).contains(&copies) {
        Err(OptionError::Copies(copies))
    } else if !(2..=10_000_000).contains(&background) {
        Err(OptionError::Background(background))
    } else if noise > size * (size - 1) / 2 {
        Err(OptionError::Noise(size * (size - 1) / 2))
    } else {
        Ok(())
    }
}

/// Adds `node_count` nodes, each with edges to random earlier nodes and a similarity to one random node.
fn add_background(
    builder: &mut GraphBuilder,
    node_count: usize,
    labels: &[LabelId],
    rng: &mut ChaCha8Rng,
) -> Vec<NodeId> {
    let nodes = (1..=node_count).map(|number| builder.add_node(&format!("n{number}"))).collect_vec();
    for (index, &node) in nodes.iter().enumerate() {
        builder.set_label(node, labels[rng.random_range(0..labels.len())]);
        nodes[..index].sample(rng, EDGES_PER_NODE).for_each(|&earlier| add_undirected_edge(builder, node, earlier));
        let penalty = Decimal::new(rng.random_range(BACKGROUND_PENALTY), 2);
        builder.add_similarity(node, nodes[rng.random_range(0..node_count)], penalty);
    }
    nodes
}

fn add_undirected_edge(builder: &mut GraphBuilder, source: NodeId, target: NodeId) {
    builder.add_edge(Edge { source, target, label: LabelId::NONE, directed: false, interval: TimeInterval::ALWAYS });
}
