//! Timed events on a hospital ward, with two planted temporal rules and optional random noise.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::graph::{Edge, Graph, GraphBuilder, LabelId, NodeId, TimeInterval, TimeUnit};
use crate::search::get_default_options;
use crate::{Error, Result};

const SECONDS_PER_HOUR: i64 = 3600;

/// 2024-03-04, 00:00 UTC.
const START_TIME: i64 = 1_709_510_400;

const MAX_SIZE: u64 = 50_000_000;

/// The node labels of the ward: nurse, patient, doctor, sample and pharmacy.
const WARD_LABEL_COUNT: u32 = 5;

/// A rule whose consequent follows its antecedent after one or two hours, with the given probability.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PlantedRule {
    pub antecedent: &'static str,
    pub consequent: &'static str,
    pub probability: f64,
}

pub const PLANTED_RULES: [PlantedRule; 2] = [
    PlantedRule {
        antecedent: "u:nurse -[visits]-> a:patient, a <-[examines]- b:doctor",
        consequent: "u:nurse -[takes]-> a:sample",
        probability: 0.9,
    },
    PlantedRule {
        antecedent: "u:nurse <-[briefs]- a:doctor",
        consequent: "u:nurse -[calls]-> a:pharmacy",
        probability: 0.8,
    },
];

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of nurses. The ward has twice as many patients and a third as many doctors
    #[arg(long, value_name = "N", default_value_t = 12)]
    pub nurses: u32,
    /// Number of hours that the graph covers
    #[arg(long, value_name = "N", default_value_t = 120)]
    pub hours: u32,
    /// Number of noise nodes to add
    #[arg(long, value_name = "N", requires = "edges")]
    pub nodes: Option<u32>,
    /// Number of noise edges to add
    #[arg(long, value_name = "N", requires = "nodes")]
    pub edges: Option<u64>,
    /// Total number of node labels in a graph with noise
    #[arg(long, value_name = "N", default_value_t = 273, requires = "nodes")]
    pub labels: u32,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    #[error("`nurses` and `hours` must be from 3 to 1,000,000")]
    Size,
    #[error("`labels` must be greater than {WARD_LABEL_COUNT} and at most `nodes`")]
    Labels,
    #[error("`nodes` and `edges` must be given together")]
    IncompleteNoise,
    #[error("`nurses` times `hours`, `nodes` and `edges` must each be at most 50,000,000")]
    TooLarge,
}

/// Returns one sentence for each of the [`PLANTED_RULES`], and one with the options that find them.
pub fn describe_planted() -> Vec<String> {
    let rules = PLANTED_RULES.iter().map(|rule| {
        format!("Planted, {:.0}% of the time: {} => {}", 100.0 * rule.probability, rule.antecedent, rule.consequent)
    });
    let hint = "Find them with `graphlode mine temporal` and `focus=nurse` `tick=1h` `window=2h`.".to_owned();
    rules.chain([hint]).collect()
}

/// The graph is a function of `options` and `seed`.
pub fn generate_graph(options: &Options, seed: u64) -> Result<Graph> {
    validate_options(options).map_err(Error::invalid_argument)?;
    let mut generator =
        WardGenerator { builder: GraphBuilder::default(), rng: ChaCha8Rng::seed_from_u64(seed), hours: options.hours };
    generator.builder.set_time_unit(TimeUnit::UnixSeconds);
    let nurses = generator.add_nodes("nurse", options.nurses);
    let patients = generator.add_nodes("patient", 2 * options.nurses);
    generator.add_ward_events(&nurses, &patients);
    if let Some((node_count, edge_count)) = options.nodes.zip(options.edges) {
        generator.add_noise(node_count, edge_count, options.labels - WARD_LABEL_COUNT, [&nurses, &patients]);
    }
    Ok(generator.builder.finish())
}

fn validate_options(&Options { nurses, hours, nodes, edges, labels }: &Options) -> Result<(), OptionError> {
    let sizes = [u64::from(nurses) * u64::from(hours), nodes.unwrap_or(0).into(), edges.unwrap_or(0)];
    if ![nurses, hours].iter().all(|size| (3..=1_000_000).contains(size)) {
        Err(OptionError::Size)
    } else if sizes.iter().any(|&size| size > MAX_SIZE) {
        Err(OptionError::TooLarge)
    } else if nodes.is_some() != edges.is_some() {
        Err(OptionError::IncompleteNoise)
    } else if nodes.is_some_and(|node_count| labels <= WARD_LABEL_COUNT || node_count < labels) {
        Err(OptionError::Labels)
    } else {
        Ok(())
    }
}

struct WardGenerator {
    builder: GraphBuilder,
    rng: ChaCha8Rng,
    hours: u32,
}

impl WardGenerator {
    fn add_ward_events(&mut self, nurses: &[NodeId], patients: &[NodeId]) {
        let (doctors, pharmacies) = (self.add_nodes("doctor", nurses.len() as u32 / 3), self.add_nodes("pharmacy", 2));
        let [examines, visits, helps, briefs, takes, calls] =
            ["examines", "visits", "helps", "briefs", "takes", "calls"].map(|name| self.builder.add_label(name));
        let mut sample_count = 0;
        for hour in 0..self.hours {
            let mut examined: Vec<NodeId> = doctors.iter().map(|_| self.sample_uniform(patients)).collect();
            doctors
                .iter()
                .zip(&examined)
                .for_each(|(&doctor, &patient)| self.add_edge(doctor, examines, patient, hour));
            examined.sort_unstable();
            for &nurse in nurses {
                let (patient, colleague, doctor) =
                    (self.sample_uniform(patients), self.sample_uniform(nurses), self.sample_uniform(&doctors));
                let [is_visiting, is_helping, is_briefed] =
                    [0.6, 0.25, 0.08].map(|probability| self.rng.random_bool(probability));
                let edges = [
                    is_visiting.then_some((nurse, visits, patient)),
                    (is_helping && colleague != nurse).then_some((nurse, helps, colleague)),
                    is_briefed.then_some((doctor, briefs, nurse)),
                ];
                edges
                    .into_iter()
                    .flatten()
                    .for_each(|(source, label, target)| self.add_edge(source, label, target, hour));
                for hour in self.sample_consequent_hours(
                    is_visiting && examined.binary_search(&patient).is_ok(),
                    PLANTED_RULES[0],
                    hour,
                ) {
                    sample_count += 1;
                    let sample = self.add_node("sample", sample_count);
                    self.add_edge(nurse, takes, sample, hour);
                }
                for hour in self.sample_consequent_hours(is_briefed, PLANTED_RULES[1], hour) {
                    let pharmacy = self.sample_uniform(&pharmacies);
                    self.add_edge(nurse, calls, pharmacy, hour);
                }
            }
        }
    }

    /// Returns the hours of the consequent of `rule`: `hour` as noise, and a later one if `is_triggered`.
    fn sample_consequent_hours(&mut self, is_triggered: bool, rule: PlantedRule, hour: u32) -> Vec<u32> {
        let noise_hour = self.rng.random_bool(0.04).then_some(hour);
        let triggered_hour =
            (is_triggered && self.rng.random_bool(rule.probability)).then(|| hour + self.rng.random_range(1..=2));
        noise_hour.into_iter().chain(triggered_hour).filter(|&hour| hour < self.hours).collect()
    }

    /// Adds nodes with `label_count` new labels. Each new label, and each of `people`, has edges to two of those labels.
    fn add_noise(&mut self, node_count: u32, edge_count: u64, label_count: u32, people: [&[NodeId]; 2]) {
        let get_class_size = |class| node_count / label_count + u32::from(class < node_count % label_count);
        let classes: Vec<_> = (0..label_count)
            .map(|class| self.add_nodes(&format!("kind{}", class + 1), get_class_size(class)))
            .collect();
        let uses = self.builder.add_label("uses");
        let mut remaining_edges = edge_count;
        for group in people {
            let target_classes = [(); 2].map(|()| self.rng.random_range(0..classes.len()));
            for (&person, hour, class) in itertools::iproduct!(group, 0..self.hours, target_classes) {
                if remaining_edges > 0 && self.rng.random_bool(0.5) {
                    let target = self.sample_skewed(&classes[class]);
                    self.add_edge(person, uses, target, hour);
                    remaining_edges -= 1;
                }
            }
        }
        let schema: Vec<_> =
            (0..2 * classes.len()).map(|index| (index / 2, self.rng.random_range(0..classes.len()))).collect();
        for _ in 0..remaining_edges {
            let ((source_class, target_class), hour) =
                (self.sample_uniform(&schema), self.rng.random_range(0..self.hours));
            let (source, target) =
                (self.sample_skewed(&classes[source_class]), self.sample_skewed(&classes[target_class]));
            self.add_edge(source, uses, target, hour);
        }
    }

    fn add_nodes(&mut self, label: &str, count: u32) -> Vec<NodeId> {
        (1..=count).map(|number| self.add_node(label, number)).collect()
    }

    fn add_node(&mut self, label: &str, number: u32) -> NodeId {
        let (node, label) = (self.builder.add_node(&format!("{label}-{number}")), self.builder.add_label(label));
        self.builder.set_label(node, label);
        node
    }

    fn add_edge(&mut self, source: NodeId, label: LabelId, target: NodeId, hour: u32) {
        let time = START_TIME + SECONDS_PER_HOUR * i64::from(hour) + 60 * self.rng.random_range(0..60);
        self.builder.add_edge(Edge {
            source,
            target,
            label,
            directed: true,
            interval: TimeInterval::from_instant(time),
        });
    }

    fn sample_uniform<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(&mut self.rng).expect("no group is empty")
    }

    /// Samples from a skewed distribution, in which the first tenth of `nodes` has probability 0.46.
    fn sample_skewed(&mut self, nodes: &[NodeId]) -> NodeId {
        let uniform: f64 = self.rng.random();
        nodes[(uniform * uniform * uniform * nodes.len() as f64) as usize]
    }
}
