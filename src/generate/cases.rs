//! An event log of insurance claims, with planted sequences and cases that deviate from the process.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::{Edge, Graph, GraphBuilder, LabelId, TimeInterval, TimeUnit};
use crate::search::get_default_options;
use crate::text::format_list;
use crate::{Error, Result};

/// The antecedent and the consequent of each planted rule, and the probability with which it holds.
pub const PLANTED_RULES: [(&[&str], &str, f64); 2] =
    [(&["claim online", "check", "assess"], "approve", 0.9), (&["reject", "notify"], "appeal", 0.7)];

/// The probability that a claim by phone is approved.
const PHONE_APPROVAL_PROBABILITY: f64 = 0.3;

const NOTE_ACTIVITY_COUNT: u32 = 12;
const MAX_CASES: usize = 10_000_000;

/// 2024-01-01 in Unix seconds.
const START_TIME: i64 = 1_704_067_200;
const HOUR: i64 = 3_600;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of cases, each with about 9 events
    #[arg(long, value_name = "N", default_value_t = 1000)]
    pub cases: usize,
    /// Number of cases that skip the assessment
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub deviations: usize,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

/// Returns the names of the cases that skip the assessment. They are evenly spread.
pub fn list_deviating_cases(options: &Options) -> Vec<String> {
    (1..=options.deviations).map(|index| format!("case {}", index * options.cases / options.deviations)).collect()
}

pub fn describe_planted(options: &Options) -> Vec<String> {
    let rules = PLANTED_RULES.map(|(steps, consequent, probability)| {
        format!("Planted, {:.0}% of the time: '{consequent}' after '{}'", 100.0 * probability, steps.join("', '"))
    });
    let cases = format_list(&list_deviating_cases(options));
    let deviations =
        (options.deviations > 0).then(|| format!("Planted deviation: no 'assess' after 'check' in {cases}"));
    rules.into_iter().chain(deviations).collect()
}

pub fn generate_graph(options: &Options, seed: u64) -> Result<Graph> {
    if !(1..=MAX_CASES).contains(&options.cases) || options.deviations > options.cases {
        return Err(Error::invalid_argument(format!(
            "`cases` must be from 1 to {MAX_CASES}, and at least `deviations`"
        )));
    }
    let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
    builder.set_time_unit(TimeUnit::UnixSeconds);
    let mut deviating_cases = list_deviating_cases(options).into_iter().peekable();
    for number in 1..=options.cases {
        let name = format!("case {number}");
        let (source, is_deviating) = (builder.add_node(&name), deviating_cases.next_if_eq(&name).is_some());
        let notes: Vec<String> = (0..rng.random_range(0..=2))
            .map(|_| format!("note {}", rng.random_range(1..=NOTE_ACTIVITY_COUNT)))
            .collect();
        let (channel, approval_probability) = match rng.random_bool(0.5) {
            true => ("claim online", PLANTED_RULES[0].2),
            false => ("claim by phone", PHONE_APPROVAL_PROBABILITY),
        };
        let decision: &[_] = match (rng.random_bool(approval_probability), rng.random_bool(PLANTED_RULES[1].2)) {
            (true, _) => &["approve", "notify", "pay"],
            (false, true) => &["reject", "notify", "appeal"],
            (false, false) => &["reject", "notify"],
        };
        let activities = (["register"].into_iter().chain(notes.iter().map(String::as_str)).chain([channel, "check"]))
            .chain((!is_deviating).then_some("assess"))
            .chain(decision.iter().copied())
            .chain(["close"]);
        let mut time = START_TIME + (number as i64) * 365 * 24 * HOUR / options.cases as i64;
        for activity in activities {
            let (target, interval) = (builder.add_node(activity), TimeInterval::from_instant(time));
            builder.add_edge(Edge { source, target, label: LabelId::NONE, directed: true, interval });
            time += rng.random_range(1..=48) * HOUR;
        }
    }
    Ok(builder.finish())
}
