//! A knowledge graph of people, companies and cities, with two planted Horn rules.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::{Graph, GraphBuilder};
use crate::search::get_default_options;

/// The probability that a person is assigned to the city of their employer and not to a random one.
const COMMUTE_PROBABILITY: f64 = 0.7;

/// The probability that a `knows` edge is added together with its reverse.
const RECIPROCATION_PROBABILITY: f64 = 0.4;

const PEOPLE_PER_COMPANY: u32 = 10;
const CITY_COUNT: u32 = 20;
const ACQUAINTANCES_PER_PERSON: usize = 3;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of people
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    pub people: u32,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

pub fn describe_planted() -> Vec<String> {
    let reciprocity = 2.0 * RECIPROCATION_PROBABILITY / (1.0 + RECIPROCATION_PROBABILITY);
    vec![
        format!("Planted: about {:.0}% of the people live in the city of their employer.", 100.0 * COMMUTE_PROBABILITY),
        format!("Planted: about {:.0}% of the 'knows' edges are returned.", 100.0 * reciprocity),
    ]
}

/// Apart from the planted rules, all edges are independent and uniform.
pub fn generate_graph(&Options { people }: &Options, seed: u64) -> Graph {
    let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
    let mut add_fact = |source: (&str, u32), edge_label: &str, target: (&str, u32)| {
        let [source, target] = [source, target].map(|(node_label, index)| {
            let name = format!("{node_label} {}", index + 1);
            let (node, node_label) = (builder.add_node(&name), builder.add_label(node_label));
            builder.set_label(node, node_label);
            name
        });
        builder.add_triple(&source, edge_label, &target);
    };
    let company_count = people.div_ceil(PEOPLE_PER_COMPANY);
    let company_cities: Vec<u32> = (0..company_count).map(|_| rng.random_range(0..CITY_COUNT)).collect();
    (0..)
        .zip(&company_cities)
        .for_each(|(company, &city)| add_fact(("company", company), "located_in", ("city", city)));
    for person in 0..people {
        let company = rng.random_range(0..company_count);
        add_fact(("person", person), "works_at", ("company", company));
        let is_commuter = rng.random_bool(COMMUTE_PROBABILITY);
        let city = if is_commuter { company_cities[company as usize] } else { rng.random_range(0..CITY_COUNT) };
        add_fact(("person", person), "lives_in", ("city", city));
        for _ in 0..ACQUAINTANCES_PER_PERSON {
            let (other, is_reciprocated) = (rng.random_range(0..people), rng.random_bool(RECIPROCATION_PROBABILITY));
            if other != person {
                add_fact(("person", person), "knows", ("person", other));
                if is_reciprocated {
                    add_fact(("person", other), "knows", ("person", person));
                }
            }
        }
    }
    builder.finish()
}
