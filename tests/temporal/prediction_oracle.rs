//! Compares `predict` and `score` for sequences and partners with brute force from the definition, on seeded random data.

use std::collections::BTreeMap;

use graphlode::Database;
use graphlode::graph::{Edge, GraphBuilder, TimeInterval};
use graphlode::prediction::{EvaluationOptions, PredictionOptions, RuleScope};
use graphlode::report::{Table, Value};
use itertools::{Itertools, iproduct};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::sequence_oracle::{Incidence, NODE_COUNT, Oracle, Position};

const UNTIL: i64 = 30;

/// The earliest time of each event at each position.
type Events = BTreeMap<String, BTreeMap<Position, i64>>;

/// In this data a subject has at most one edge in a tick, so one sequence of each length ends at a position.
struct PredictionOracle {
    mined: Oracle,
    mined_events: Events,
    events: Events,
}

impl PredictionOracle {
    fn find_matches(&self, events: &Events, sequence: &[&str]) -> BTreeMap<Position, i64> {
        let (last, prefix) = sequence.split_last().unwrap();
        let mut matches = events.get(*last).cloned().unwrap_or_default();
        if !prefix.is_empty() {
            let earlier = self.find_matches(events, prefix);
            matches.retain(|&later, _| earlier.keys().any(|&start| self.mined.is_within(start, later, 1)));
        }
        matches
    }

    fn is_frequent(&self, sequence: &[&str]) -> bool {
        (1..=sequence.len())
            .all(|end| self.find_matches(&self.mined_events, &sequence[..end]).len() >= self.mined.min_support)
    }

    fn compute_probabilities(&self, sequence: &[&str]) -> BTreeMap<String, f64> {
        let shorter = (1..sequence.len()).map(|start| &sequence[start..]).find(|suffix| self.is_frequent(suffix));
        let mut probabilities = shorter.map(|suffix| self.compute_probabilities(suffix)).unwrap_or_default();
        let triggers = self.find_matches(&self.mined_events, sequence);
        let total = (triggers.len() + if probabilities.is_empty() { 0 } else { 10 }) as f64;
        probabilities.values_mut().for_each(|probability| *probability *= 10.0 / total);
        for (name, times) in &self.mined_events {
            if self.is_frequent(&[&name.replace("a != v", "v")]) && self.mined.measure_rule(&triggers, times).is_some()
            {
                let is_hit = |&&start: &&Position| times.keys().any(|&end| self.mined.is_within(start, end, 1));
                *probabilities.entry(name.clone()).or_default() +=
                    triggers.keys().filter(is_hit).count() as f64 / total;
            }
        }
        probabilities
    }

    fn iter_steps(events: &Events) -> impl Iterator<Item = (&str, Position, i64)> + Clone {
        let events = events.iter().filter(|(name, _)| !name.contains("!="));
        events.flat_map(|(name, times)| times.iter().map(|(&position, &time)| (name.as_str(), position, time)))
    }

    /// Returns the probabilities that the longest frequent sequence gives at each position.
    fn list_predictions(&self) -> BTreeMap<Position, BTreeMap<String, f64>> {
        let (names, mut predictions) = (Self::iter_steps(&self.events).map(|step| step.0).dedup(), BTreeMap::new());
        for length in 1..=self.mined.max_steps {
            for sequence in std::iter::repeat_n(names.clone(), length).multi_cartesian_product() {
                if self.is_frequent(&sequence) {
                    let probabilities = self.compute_probabilities(&sequence);
                    let positions = self.find_matches(&self.events, &sequence).into_keys();
                    predictions.extend(positions.map(|position| (position, probabilities.clone())));
                }
            }
        }
        predictions
    }

    /// Returns the rows of `predict --all`.
    fn list_open_predictions(&self) -> Vec<String> {
        let mut best = BTreeMap::<String, f64>::new();
        for (start @ (node, partner, tick), probabilities) in self.list_predictions() {
            let steps = Self::iter_steps(&self.events).filter(|step| self.mined.tick.is_some() || step.1.0 == node);
            let is_open = steps.map(|step| step.1.2).all(|last_tick| tick + self.mined.window > last_tick);
            for (name, probability) in probabilities {
                if is_open && !self.events[&name].keys().any(|&end| self.mined.is_within(start, end, 1)) {
                    let subject = [node, partner].map(|node| format!("n{node}"));
                    let key = format!("{}|{name}", subject[..1 + usize::from(self.mined.has_partners)].join("|"));
                    let maximum = best.entry(key).or_default();
                    *maximum = maximum.max(probability);
                }
            }
        }
        best.into_iter().map(|(key, probability)| format!("{key}|{probability:.7}")).sorted().collect()
    }

    /// Returns the rows of `score`, without the name of the predictor.
    fn compute_scores(&self) -> [String; 2] {
        let (predictions, steps) = (self.list_predictions(), Self::iter_steps(&self.events).collect_vec());
        let mut ranks = [Vec::new(), Vec::new()];
        for &(answer, (node, answer_partner, tick), _) in steps.iter().filter(|step| step.2 >= UNTIL) {
            let is_trigger = |start: Position, partner| self.mined.is_within(start, (node, partner, tick), 1);
            let previous = steps.iter().filter(|step| is_trigger(step.1, node)).max_by_key(|step| step.1);
            let candidates = match previous {
                _ if self.mined.has_partners => {
                    (0..NODE_COUNT).filter(|&other| other != node).map(|other| (answer, other)).collect_vec()
                }
                Some(_) => steps.iter().map(|step| (step.0, node)).dedup().collect(),
                None => continue,
            };
            let get_scores = |(name, partner): (&str, usize)| {
                let count = match previous {
                    Some(&(previous_name, ..)) if !self.mined.has_partners => {
                        let pairs =
                            iproduct!(Self::iter_steps(&self.mined_events), Self::iter_steps(&self.mined_events));
                        pairs
                            .filter(|(from, to)| {
                                (from.0, to.0, from.1.0, from.1.2 + 1) == (previous_name, name, to.1.0, to.1.2)
                            })
                            .count()
                    }
                    _ => steps
                        .iter()
                        .filter(|step| (step.0, step.1.0, step.1.1) == (name, node, partner) && step.1.2 < tick)
                        .count(),
                };
                let triggered = predictions.iter().filter(|(start, _)| is_trigger(**start, partner));
                let probability =
                    triggered.filter_map(|(_, probabilities)| probabilities.get(name)).fold(0.0, |a, &b| b.max(a));
                [(probability, count), (0.0, count)]
            };
            let is_true = |&(name, partner): &(&str, usize)| self.events[name].contains_key(&(node, partner, tick));
            let rivals = candidates.into_iter().filter(|candidate| !is_true(candidate)).map(get_scores).collect_vec();
            for (index, score) in get_scores((answer, answer_partner)).into_iter().enumerate() {
                let [higher_count, tied_count] =
                    [PartialOrd::gt, PartialEq::eq].map(|compare: fn(&(f64, usize), &(f64, usize)) -> bool| {
                        rivals.iter().filter(|rival| compare(&rival[index], &score)).count() as f64
                    });
                ranks[index].push(1.0 + higher_count + tied_count / 2.0);
            }
        }
        ranks.map(|ranks| {
            let get_mean = |measure: fn(&f64) -> f64| ranks.iter().map(measure).sum::<f64>() / ranks.len() as f64;
            let means =
                [|rank: &f64| rank.recip(), |rank: &f64| f64::from(*rank <= 1.0), |rank: &f64| f64::from(*rank <= 3.0)];
            format!("{}|{:.7}", ranks.len(), means.map(get_mean).iter().format("|"))
        })
    }
}

/// Returns a source, a target and a time for each edge: mails among the nodes, or cases whose activities are those nodes.
fn generate_edges(has_partners: bool, rng: &mut ChaCha8Rng) -> Vec<(usize, usize, i64)> {
    let mut generate_edge = |_| {
        let (source, time) = (rng.random_range(0..if has_partners { NODE_COUNT } else { 12 }), rng.random_range(0..45));
        let offset = rng.random_range(1..NODE_COUNT).min(rng.random_range(1..NODE_COUNT));
        if has_partners { (source, (source + offset) % NODE_COUNT, time) } else { (NODE_COUNT + source, offset, time) }
    };
    let get_subject = |&(source, target, time): &(usize, usize, i64)| {
        if has_partners { (source.min(target), source.max(target), time) } else { (source, source, time) }
    };
    (0..110).map(&mut generate_edge).unique_by(get_subject).collect()
}

fn format_rows(table: Table, columns: std::ops::Range<usize>) -> Vec<String> {
    let format_value =
        |value: &Value| if let Value::Real(real) = value { format!("{real:.7}") } else { value.to_string() };
    table.rows.iter().map(|row| row[columns.clone()].iter().map(format_value).join("|")).collect()
}

#[test]
fn predictions_and_reciprocal_ranks_match_the_oracle() {
    let (database, mut prediction_counts) = (Database::open_in_memory().unwrap(), [0, 0]);
    for seed in 0..40 {
        let (mut rng, mut builder, has_partners) =
            (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default(), seed % 2 == 0);
        let (edges, label) = (generate_edges(has_partners, &mut rng), builder.add_label("x"));
        for &(source, target, time) in &edges {
            let [source, target] = [source, target].map(|node| builder.add_node(&format!("n{node}")));
            builder.add_edge(Edge {
                source,
                target,
                label,
                directed: true,
                interval: TimeInterval::from_instant(time),
            });
        }
        let (window, min_support) = (rng.random_range(1..4), rng.random_range(1..4));
        let create_oracle = |until: i64| {
            let incidences = edges.iter().filter(|edge| edge.2 < until).flat_map(|&(source, target, time)| {
                let ends = [(source, target, "-[x]->"), (target, source, "<-[x]-")]
                    .into_iter()
                    .take(1 + usize::from(has_partners));
                ends.map(move |(node, neighbour, arrow)| Incidence { node, neighbour, arrow: arrow.to_owned(), time })
            });
            Oracle {
                incidences: incidences.collect(),
                last_time: until - 1,
                tick: has_partners.then_some(1),
                min_lag: 1,
                window,
                has_partners,
                has_constants: !has_partners,
                has_node_support: false,
                min_support,
                max_steps: if window == 1 { 3 } else { 1 },
            }
        };
        let [mined_events, events] = [UNTIL, 2 * UNTIL].map(|until| {
            let mut events = create_oracle(until).list_events();
            // Every event of a case log names its activity.
            events.remove("u -[x]-> a");
            events
        });
        let oracle = PredictionOracle { mined: create_oracle(UNTIL), mined_events, events };

        let options = json!({
            "tick": if has_partners { "1" } else { "event" }, "window": window, "shared": 1 + u8::from(has_partners),
            "min_support": min_support, "min_confidence": 0.2, "max_steps": oracle.mined.max_steps, "until": UNTIL,
        });
        let graph = database.save_graph(&seed.to_string(), builder.finish()).unwrap();
        let run = database.mine_by_name("temporal", &graph, options.clone()).unwrap();
        let scope = RuleScope { run: &run, rule: None, graph: &graph, is_graph_explicit: false };
        let (mut predictions, mut scores) = (Table::default(), Table::default());
        database.predict(scope, &PredictionOptions { all: true, ..Default::default() }, &mut predictions).unwrap();
        database.evaluate(scope, &EvaluationOptions::default(), &mut scores).unwrap();
        let predictions = format_rows(predictions, 0..3 + usize::from(has_partners)).into_iter().sorted().collect_vec();
        assert_eq!(predictions, oracle.list_open_predictions(), "seed {seed}, {options}");
        assert_eq!(format_rows(scores, 1..5), oracle.compute_scores(), "seed {seed}, {options}");
        prediction_counts[usize::from(has_partners)] += predictions.len();
    }
    assert!(prediction_counts.iter().all(|&count| count > 50), "{prediction_counts:?}");
}
