//! A friendship graph whose nodes have interests, with a planted dense group and a planted pair of interests.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::{Attribute, Edge, Graph, GraphBuilder, LabelId, TimeInterval};
use crate::search::get_default_options;
use crate::{Error, Result};

/// All members of the planted group have both interests. Outside the group they are independent.
pub const GROUP_INTERESTS: [&str; 2] = ["chess", "go"];

/// A person with the first interest has the second with probability `PAIR_CONFIDENCE`.
pub const PAIRED_INTERESTS: [&str; 2] = ["rowing", "sailing"];
const PAIR_CONFIDENCE: f64 = 0.7;

pub const GROUP_SIZE: usize = 20;
const GROUP_EDGE_PROBABILITY: f64 = 0.6;

const BACKGROUND_INTEREST_COUNT: usize = 20;
const INTEREST_PROBABILITY: f64 = 0.1;

const MAX_PEOPLE: usize = 10_000_000;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of people
    #[arg(long, value_name = "N", default_value_t = 1000)]
    pub people: usize,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

pub fn describe_planted() -> Vec<String> {
    let ([first, second], [antecedent, consequent]) = (GROUP_INTERESTS, PAIRED_INTERESTS);
    vec![
        format!("Planted: a dense group of {GROUP_SIZE} friends who all have '{first}' and '{second}'."),
        format!("Planted: about {:.0}% of those with '{antecedent}' have '{consequent}'.", 100.0 * PAIR_CONFIDENCE),
    ]
}

/// Apart from the planted results, interests and friendships are independent. The mean background degree is 4.
pub fn generate_graph(options: &Options, seed: u64) -> Result<Graph> {
    if !(GROUP_SIZE..=MAX_PEOPLE).contains(&options.people) {
        return Err(Error::invalid_argument(format!("`people` must be from {GROUP_SIZE} to {MAX_PEOPLE}")));
    }
    let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
    let people = (1..=options.people).map(|number| builder.add_node(&format!("person {number}"))).collect_vec();
    let background_interests = (1..=BACKGROUND_INTEREST_COUNT).map(|number| format!("hobby {number}")).collect_vec();
    for (index, &person) in people.iter().enumerate() {
        let has_antecedent = rng.random_bool(INTEREST_PROBABILITY);
        let consequent_probability = if has_antecedent { PAIR_CONFIDENCE } else { INTEREST_PROBABILITY };
        let group_probability = if index < GROUP_SIZE { 1.0 } else { INTEREST_PROBABILITY };
        let planted_interests = GROUP_INTERESTS.map(|interest| (interest, group_probability)).into_iter().chain([
            (PAIRED_INTERESTS[0], f64::from(u8::from(has_antecedent))),
            (PAIRED_INTERESTS[1], consequent_probability),
        ]);
        let interests = background_interests.iter().map(|interest| (interest.as_str(), INTEREST_PROBABILITY));
        for (value, probability) in interests.chain(planted_interests) {
            if rng.random_bool(probability) {
                builder.add_attribute(person, Attribute { field: "", value });
            }
        }
    }
    let mut pairs =
        (0..GROUP_SIZE).array_combinations().filter(|_| rng.random_bool(GROUP_EDGE_PROBABILITY)).collect_vec();
    pairs.extend((0..2 * people.len()).map(|_| [(); 2].map(|()| rng.random_range(0..people.len()))));
    for [source, target] in pairs.into_iter().filter(|[a, b]| a != b).map(|pair| pair.map(|index| people[index])) {
        builder.add_edge(Edge {
            source,
            target,
            label: LabelId::NONE,
            directed: false,
            interval: TimeInterval::ALWAYS,
        });
    }
    Ok(builder.finish())
}
