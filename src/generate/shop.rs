//! A graph of customers, their purchases and their cities, with planted associations between products.

use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::{Graph, GraphBuilder};
use crate::search::get_default_options;
use crate::{Error, Result};

/// The planted associations, as `(antecedent product, consequent product, confidence)`.
pub const ASSOCIATIONS: [(&str, &str, f64); 3] =
    [("printer", "ink", 0.9), ("camera", "memory card", 0.8), ("tent", "sleeping bag", 0.7)];

/// For each association, the probability that a customer buys the antecedent product.
const ANTECEDENT_PROBABILITIES: [f64; 3] = [0.10, 0.06, 0.04];

/// The probability that a customer buys a consequent product without its antecedent.
const BACKGROUND_PROBABILITY: f64 = 0.08;

const CITY_COUNT: usize = 12;
const MAX_NODE_COUNT: usize = 10_000_000;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    #[error("`customers` must be at most 10,000,000, not {0}")]
    Customers(usize),
    #[error("`products` must be from 1 to 10,000,000, not {0}")]
    Products(usize),
}

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of customers
    #[arg(long, value_name = "N", default_value_t = 2000)]
    pub customers: usize,
    /// Number of products, excluding those of the planted associations
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub products: usize,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

/// Returns one sentence for each of the [`ASSOCIATIONS`].
pub fn describe_planted() -> Vec<String> {
    let describe_association = |(antecedent, consequent, confidence): (_, _, f64)| {
        format!("Planted: about {:.0}% of those who bought '{antecedent}' bought '{consequent}'.", 100.0 * confidence)
    };
    ASSOCIATIONS.map(describe_association).into()
}

/// Apart from the [`ASSOCIATIONS`], all purchases are independent of each other and of the city.
/// Product popularity follows Zipf's law.
pub fn generate_graph(options: &Options, seed: u64) -> Result<Graph> {
    if options.customers > MAX_NODE_COUNT {
        return Err(Error::invalid_argument(OptionError::Customers(options.customers)));
    }
    if !(1..=MAX_NODE_COUNT).contains(&options.products) {
        return Err(Error::invalid_argument(OptionError::Products(options.products)));
    }
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let popularity =
        WeightedIndex::new((1..=options.products).map(|rank| 1.0 / rank as f64)).expect("the weights are positive");
    let mut builder = GraphBuilder::default();
    for customer in 1..=options.customers {
        let customer = format!("customer {customer}");
        let mut add_edge = |edge_label, node_label, target: &str| {
            builder.add_triple(&customer, edge_label, target);
            for (name, node_label) in [(customer.as_str(), "customer"), (target, node_label)] {
                let (node, node_label) = (builder.add_node(name), builder.add_label(node_label));
                builder.set_label(node, node_label);
            }
        };
        add_edge("lives_in", "city", &format!("city {}", rng.random_range(1..=CITY_COUNT)));
        for _ in 0..rng.random_range(2..=6) {
            add_edge("bought", "product", &format!("product {}", rng.sample(&popularity) + 1));
        }
        for ((antecedent, consequent, confidence), probability) in
            ASSOCIATIONS.into_iter().zip(ANTECEDENT_PROBABILITIES)
        {
            let has_antecedent = rng.random_bool(probability);
            if has_antecedent {
                add_edge("bought", "product", antecedent);
            }
            if rng.random_bool(if has_antecedent { confidence } else { BACKGROUND_PROBABILITY }) {
                add_edge("bought", "product", consequent);
            }
        }
    }
    Ok(builder.finish())
}
