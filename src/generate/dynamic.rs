//! A dynamic graph of order processing, with planted rules and anomalies.
//!
//! An order is created with a pending payment. One step later the payment clears, the order is packed and a parcel is
//! added. In the next step the parcel is delivered, the order is closed and the payment is deleted. In the last step
//! the order and the parcel are deleted. As noise, customers change their tier and gain edges to each other at random.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::graph::Graph;
use crate::graph::history_builder::{Action, HistoryBuilder, LineError};
use crate::search::get_default_options;
use crate::{Error, Result};

const TIERS: [&str; 3] = ["basic", "silver", "gold"];

/// The number of steps from the creation of an order to its deletion.
const LIFETIME: u32 = 3;

const PLANTED_RULES: [&str; 3] = [
    "Planted rule: a placed order is packed, its pending payment clears, and a parcel for it appears.",
    "Planted rule: a packed order is closed, its parcel is delivered, and its payment is deleted.",
    "Planted rule: a closed order and its parcel are deleted.",
];

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of steps
    #[arg(long, value_name = "N", default_value_t = 500)]
    pub steps: u32,
    /// Mean number of new orders per step
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub orders: u32,
    /// Number of customers
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub customers: u32,
    /// Number of anomalous orders
    #[arg(long, value_name = "N", default_value_t = 6)]
    pub anomalies: u32,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    #[error("`steps` must be at least 4, `orders` at least 1 and `customers` at least 2")]
    TooSmall,
    #[error("`anomalies` must be at most {max_anomalies} for `steps={steps}`, because each needs a separate step")]
    TooManyAnomalies { steps: u32, max_anomalies: u32 },
    #[error("the graph would have over 10,000,000 orders and customers; lower `steps`, `orders` or `customers`")]
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnomalyKind {
    /// The order is packed while its payment stays pending.
    Unpaid,
    /// The order is packed, and no parcel appears.
    NoParcel,
    /// The parcel is lost, not delivered.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlantedAnomaly {
    pub kind: AnomalyKind,
    pub step: u32,
    /// The name of the order's node.
    pub order: String,
}

struct Order {
    number: u32,
    creation_step: u32,
    anomaly: Option<AnomalyKind>,
}

/// Returns one sentence for each planted rule and for each of `anomalies`.
pub fn describe_planted(anomalies: &[PlantedAnomaly]) -> Vec<String> {
    let describe_anomaly = |PlantedAnomaly { kind, step, order }: &PlantedAnomaly| {
        let deviation = match kind {
            AnomalyKind::Unpaid => "is packed while its payment stays pending",
            AnomalyKind::NoParcel => "is packed without a parcel",
            AnomalyKind::Lost => "has its parcel lost",
        };
        format!("Planted anomaly: at step {step}, {order} {deviation}.")
    };
    PLANTED_RULES.map(str::to_owned).into_iter().chain(anomalies.iter().map(describe_anomaly)).collect()
}

/// Returns the graph, and its anomalies sorted by step.
pub fn generate_graph(options: &Options, seed: u64) -> Result<(Graph, Vec<PlantedAnomaly>)> {
    let Options { steps, orders, customers, anomalies } = *options;
    let max_anomalies = steps.saturating_sub(LIFETIME);
    if max_anomalies == 0 || orders == 0 || customers < 2 {
        return Err(Error::invalid_argument(OptionError::TooSmall));
    } else if anomalies > max_anomalies {
        return Err(Error::invalid_argument(OptionError::TooManyAnomalies { steps, max_anomalies }));
    } else if u64::from(steps) * u64::from(orders) + u64::from(customers) > 10_000_000 {
        return Err(Error::invalid_argument(OptionError::TooLarge));
    }
    simulate_orders(options, seed).map_err(Error::invalid_argument)
}

fn simulate_orders(options: &Options, seed: u64) -> Result<(Graph, Vec<PlantedAnomaly>), LineError> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut anomaly_steps =
        rand::seq::index::sample(&mut rng, (options.steps - LIFETIME) as usize, options.anomalies as usize).into_vec();
    anomaly_steps.sort_unstable();
    let get_customer_name = |number: u32| format!("customer{}", number + 1);
    let (mut builder, mut planted, mut open_orders) = (HistoryBuilder::default(), Vec::new(), Vec::<Order>::new());
    let mut tiers: Vec<usize> = (0..options.customers).map(|_| rng.random_range(0..TIERS.len())).collect();
    tiers
        .iter()
        .zip(0..)
        .try_for_each(|(&tier, number)| builder.change_node(&get_customer_name(number), Action::Add(TIERS[tier])))?;
    let mut order_count = 0;
    for step in 1..=options.steps {
        builder.start_step(step)?;
        open_orders.iter().try_for_each(|order| order.apply_step(step, &mut builder, &mut planted))?;
        open_orders.retain(|order| step - order.creation_step < LIFETIME);

        let kinds = [AnomalyKind::Unpaid, AnomalyKind::NoParcel, AnomalyKind::Lost];
        let mut anomaly =
            anomaly_steps.binary_search(&(step as usize - 1)).ok().map(|index| kinds[index % kinds.len()]);
        for _ in 0..rng.random_range(0..=2 * options.orders).max(anomaly.is_some().into()) {
            order_count += 1;
            let order = Order { number: order_count, creation_step: step, anomaly: anomaly.take() };
            order.add_to_history(&get_customer_name(rng.random_range(0..options.customers)), &mut builder)?;
            open_orders.push(order);
        }

        let customer = rng.random_range(0..options.customers);
        let other_customer = (customer + rng.random_range(1..options.customers)) % options.customers;
        if rng.random_bool(0.2) {
            let tier = &mut tiers[customer as usize];
            *tier = (*tier + rng.random_range(1..TIERS.len())) % TIERS.len();
            builder.change_node(&get_customer_name(customer), Action::Relabel(TIERS[*tier]))?;
        } else if rng.random_bool(0.2) {
            builder.add_edge(
                &format!("knows{step}"),
                [&get_customer_name(customer), &get_customer_name(other_customer)],
                false,
                "knows",
            );
        }
    }
    Ok((builder.finish()?.0, planted))
}

impl Order {
    fn get_element_names(&self) -> [String; 6] {
        ["order", "payment", "parcel", "buys", "pays", "ships"].map(|kind| format!("{kind}{}", self.number))
    }

    fn add_to_history(&self, customer: &str, builder: &mut HistoryBuilder) -> Result<(), LineError> {
        let [order, payment, _, buys, pays, _] = self.get_element_names();
        builder.add_edge(&buys, [customer, &order], true, "buys");
        builder.add_edge(&pays, [&payment, &order], true, "pays");
        builder.change_node(&order, Action::Add("placed"))?;
        builder.change_node(&payment, Action::Add("pending"))
    }

    fn apply_step(
        &self,
        step: u32,
        builder: &mut HistoryBuilder,
        planted: &mut Vec<PlantedAnomaly>,
    ) -> Result<(), LineError> {
        let [order, payment, parcel, _, _, ships] = self.get_element_names();
        let (age, has_parcel) = (step - self.creation_step, self.anomaly != Some(AnomalyKind::NoParcel));
        let current_anomaly = self.anomaly.filter(|&anomaly| age == if anomaly == AnomalyKind::Lost { 2 } else { 1 });
        planted.extend(current_anomaly.map(|anomaly| PlantedAnomaly { kind: anomaly, step, order: order.clone() }));
        let delete_node = |builder: &mut HistoryBuilder, node: &str| {
            builder.delete_incident_edges(node);
            builder.change_node(node, Action::Delete)
        };
        match age {
            1 => {
                if current_anomaly != Some(AnomalyKind::Unpaid) {
                    builder.change_node(&payment, Action::Relabel("cleared"))?;
                }
                if has_parcel {
                    builder.change_node(&parcel, Action::Add("ready"))?;
                    builder.add_edge(&ships, [&order, &parcel], true, "ships");
                }
                builder.change_node(&order, Action::Relabel("packed"))
            }
            2 => {
                if has_parcel {
                    builder.change_node(
                        &parcel,
                        Action::Relabel(if current_anomaly.is_some() { "lost" } else { "delivered" }),
                    )?;
                }
                delete_node(builder, &payment)?;
                builder.change_node(&order, Action::Relabel("closed"))
            }
            _ => has_parcel
                .then_some(&parcel)
                .into_iter()
                .chain([&order])
                .try_for_each(|node| delete_node(builder, node)),
        }
    }
}
