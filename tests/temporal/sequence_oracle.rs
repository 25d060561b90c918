//! Compares sequences and their rules with a brute-force count from the definition, on seeded random graphs.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::Database;
use graphlode::graph::{Edge, GraphBuilder, TimeInterval};
use graphlode::report::{MatchOptions, Table, select_rows};
use graphlode::store::ResultKind;
use itertools::{Itertools, iproduct};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::common::query_rows;

pub const NODE_COUNT: usize = 5;

/// An edge as one of its endpoints sees it. `arrow` is its notation.
#[derive(Clone)]
pub struct Incidence {
    pub node: usize,
    pub neighbour: usize,
    pub arrow: String,
    pub time: i64,
}

/// A node, its partner or itself, and a tick.
pub type Position = (usize, usize, i64);

pub struct Oracle {
    pub incidences: Vec<Incidence>,
    pub last_time: i64,
    /// `None` for event ticks.
    pub tick: Option<i64>,
    pub min_lag: i64,
    pub window: i64,
    pub has_partners: bool,
    pub has_constants: bool,
    pub has_node_support: bool,
    pub min_support: usize,
    pub max_steps: usize,
}

impl Oracle {
    fn get_tick(&self, incidence: &Incidence) -> i64 {
        let earlier =
            self.incidences.iter().filter(|other| other.node == incidence.node && other.time < incidence.time);
        self.tick.map_or_else(|| earlier.map(|other| other.time).unique().count() as i64, |tick| incidence.time / tick)
    }

    /// Returns the earliest time of each event at each position.
    pub fn list_events(&self) -> BTreeMap<String, BTreeMap<Position, i64>> {
        let mut events = BTreeMap::<String, BTreeMap<Position, i64>>::new();
        for incidence @ Incidence { node, neighbour, arrow, time } in &self.incidences {
            let mut neighbours = vec![("a".to_owned(), *node)];
            neighbours.extend(self.has_constants.then(|| (format!("'n{neighbour}'"), *node)));
            if self.has_partners {
                let others =
                    (0..NODE_COUNT).filter(|other| other != neighbour).map(|other| ("a != v".to_owned(), other));
                neighbours = others.chain([("v".to_owned(), *neighbour)]).collect();
            }
            for (text, partner) in neighbours {
                let times = events.entry(format!("u {arrow} {text}")).or_default();
                let earliest = times.entry((*node, partner, self.get_tick(incidence))).or_insert(*time);
                *earliest = (*earliest).min(*time);
            }
        }
        events
    }

    fn count_support<'a>(&self, positions: impl Iterator<Item = &'a Position>) -> usize {
        if self.has_node_support { positions.map(|position| position.0).unique().count() } else { positions.count() }
    }

    pub fn is_within(&self, earlier: Position, later: Position, min_lag: i64) -> bool {
        (earlier.0, earlier.1) == (later.0, later.1) && (min_lag..=self.window).contains(&(later.2 - earlier.2))
    }

    /// Returns the rows of the patterns that can be antecedents, and of the rules.
    fn list_rows(&self) -> [BTreeSet<String>; 2] {
        let events = self.list_events();
        let is_frequent =
            |name: &str| self.count_support(events[&name.replace("a != v", "v")].keys()) >= self.min_support;
        let steps = events.iter().filter(|(name, _)| !name.contains("!=") && is_frequent(name)).collect_vec();
        let mut stack = steps.iter().map(|&(name, times)| (vec![name.as_str()], times.clone())).collect_vec();
        let (mut patterns, mut rules) = (BTreeSet::new(), BTreeSet::new());
        while let Some((names, triggers)) = stack.pop() {
            patterns.insert(format!("{}|{}", names.join(" then "), self.count_support(triggers.keys())));
            for (name, times) in events.iter().filter(|(name, _)| is_frequent(name)) {
                let [last, this] = [names[names.len() - 1], name].map(|text| text[2..].split_once(' ').unwrap());
                let may_be_same_edge = last.0 == this.0 && (last.1 == this.1 || last.1 == "a" || this.1 == "a");
                let measures = self.measure_rule(&triggers, times).filter(|_| self.min_lag > 0 || !may_be_same_edge);
                rules.extend(measures.map(|measures| format!("{}|{name}|{measures}", names.join(" then "))));
            }
            for &(name, times) in steps.iter().filter(|_| names.len() < self.max_steps) {
                let mut matches = times.clone();
                matches.retain(|&later, _| {
                    triggers.keys().any(|&earlier| self.is_within(earlier, later, self.min_lag.max(1)))
                });
                if self.count_support(matches.keys()) >= self.min_support {
                    stack.push(([&names[..], &[name.as_str()]].concat(), matches));
                }
            }
        }
        let to_row = |rule: &String| {
            format!("{rule}|{}", u8::from(!rules.iter().any(|other| is_proper_refinement(other, rule))))
        };
        [patterns, rules.iter().map(to_row).collect()]
    }

    /// Returns `None` if the support is too low or the confidence is below 0.2.
    pub fn measure_rule(
        &self,
        triggers: &BTreeMap<Position, i64>,
        consequents: &BTreeMap<Position, i64>,
    ) -> Option<String> {
        let occurrences = iproduct!(triggers.keys().copied(), consequents.keys().copied());
        let occurrences = occurrences.filter(|&(start, end)| self.is_within(start, end, self.min_lag)).collect_vec();
        let contains_other = |outer: &(Position, Position)| {
            occurrences.iter().any(|inner| inner != outer && outer.0 <= inner.0 && inner.1 <= outer.1)
        };
        let minimal = occurrences.iter().filter(|occurrence| !contains_other(occurrence)).collect_vec();
        if minimal.len() < self.min_support || 5 * minimal.len() < triggers.len() {
            return None;
        }
        let is_uncensored = |&(node, _, tick): &Position| {
            let own_ticks = self.incidences.iter().filter(|other| other.node == node).map(|other| self.get_tick(other));
            Some(tick + self.window)
                <= self.tick.map_or_else(|| own_ticks.max(), |length| Some(self.last_time / length))
        };
        let lags =
            minimal.iter().map(|(start, end)| (consequents[end] - triggers[start]).max(0)).sorted().collect_vec();
        let find_percentile = |percent| {
            lags.iter()
                .find(|&lag| 100 * lags.iter().filter(|&other| other <= lag).count() >= percent * lags.len())
                .unwrap()
        };
        let uncensored_count = triggers.keys().filter(|trigger| is_uncensored(trigger)).count();
        let uncensored_support = minimal.iter().filter(|(start, _)| is_uncensored(start)).count();
        let counts = [
            minimal.len(),
            triggers.len(),
            occurrences.iter().map(|occurrence| occurrence.0).unique().count(),
            minimal.iter().map(|(start, _)| start.0).unique().count(),
            triggers.keys().filter(|trigger| consequents.contains_key(trigger)).count(),
            // The least common multiple of 1 to 16 keeps most quotients exact.
            (720_720 * uncensored_support).checked_div(uncensored_count).unwrap_or(0),
        ];
        Some(format!("{}|{}|{}", counts.iter().join("|"), find_percentile(50), find_percentile(90)))
    }
}

/// Whether the steps and the consequent of the row `general` are implied by the last ones of the row `specific`.
fn is_proper_refinement(specific: &str, general: &str) -> bool {
    fn iter_steps(row: &str) -> impl Iterator<Item = &str> + Clone {
        let (antecedent, consequent) = row.split('|').next_tuple().unwrap();
        [consequent].into_iter().chain(antecedent.rsplit(" then "))
    }
    let is_implied = |(specific, general): (&str, &str)| {
        specific == general
            || specific.split_once('\'').is_some_and(|(prefix, _)| Some(prefix) == general.strip_suffix('a'))
    };
    let (specific_steps, general_steps) = (iter_steps(specific), iter_steps(general));
    specific_steps.clone().zip(general_steps.clone()).all(is_implied)
        && specific != general
        && specific_steps.count() >= general_steps.count()
}

#[test]
fn sequences_and_rules_match_the_oracle() {
    let (database, mut rule_count) = (Database::open_in_memory().unwrap(), 0);
    for seed in 0..90 {
        let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
        let nodes = (0..NODE_COUNT).map(|index| builder.add_node(&format!("n{index}"))).collect_vec();
        let mut incidences = Vec::new();
        for _ in 0..30 {
            let (source, time) = (rng.random_range(0..NODE_COUNT), rng.random_range(0..24));
            let (target, directed) = ((source + rng.random_range(1..3)) % NODE_COUNT, rng.random_bool(0.8));
            let (label, interval) =
                (builder.add_label(if directed { "x" } else { "y" }), TimeInterval::from_instant(time));
            builder.add_edge(Edge { source: nodes[source], target: nodes[target], label, directed, interval });
            let arrows = if directed { ["-[x]->", "<-[x]-"] } else { ["-[y]-"; 2] };
            for ((node, neighbour), arrow) in [(source, target), (target, source)].into_iter().zip(arrows) {
                incidences.push(Incidence { node, neighbour, arrow: arrow.to_owned(), time });
            }
        }
        let merge_gap = (seed % 5 == 0).then_some(2);
        let is_continuation = |later: &Incidence| {
            let is_same_edge = |earlier: &&Incidence| {
                (earlier.node, earlier.neighbour, &earlier.arrow) == (later.node, later.neighbour, &later.arrow)
            };
            let mut gaps = incidences.iter().filter(is_same_edge).map(|earlier| later.time - earlier.time);
            merge_gap.is_some_and(|max_gap| gaps.any(|gap| (1..=max_gap).contains(&gap)))
        };
        let last_time = incidences.iter().map(|incidence| incidence.time).max().unwrap();
        let incidences = incidences.iter().filter(|incidence| !is_continuation(incidence)).cloned().collect();
        let (min_lag, is_maximal_only) = (rng.random_range(0..3), seed % 7 == 0);
        let oracle = Oracle {
            incidences,
            last_time,
            tick: rng.random_bool(0.5).then(|| rng.random_range(1..4)),
            min_lag,
            window: min_lag + rng.random_range(0..3),
            has_partners: seed % 3 == 0,
            has_constants: seed % 3 == 1,
            has_node_support: rng.random_bool(0.25),
            min_support: rng.random_range(1..4),
            max_steps: rng.random_range(2..4),
        };
        let options = json!({
            "tick": oracle.tick.map_or("event".to_owned(), |tick| tick.to_string()),
            "min_lag": oracle.min_lag, "window": oracle.window, "shared": 1 + u8::from(oracle.has_partners),
            "max_constants": u8::from(oracle.has_constants), "distinct_nodes": oracle.has_node_support,
            "min_support": oracle.min_support, "min_confidence": 0.2, "max_steps": oracle.max_steps,
            "merge_gap": merge_gap, "maximal": is_maximal_only,
        });
        let graph = database.save_graph(&seed.to_string(), builder.finish()).unwrap();
        let run = database.mine_by_name("temporal", &graph, options.clone()).unwrap();
        let actual = [
            "pattern, support FROM lode_patterns WHERE pattern NOT LIKE '%!=%' AND",
            "antecedent, consequent, support, triggers, hits, focus_nodes, together,
             coalesce(CAST(720720 * uncensored_confidence + 1e-6 AS INTEGER), 0), median_lag, p90_lag, maximal
             FROM lode_temporal_rules WHERE",
        ]
        .map(|query| query_rows(database.store().connection(), &format!("SELECT {query} run_id = {}", run.id)));
        rule_count += actual[1].len();
        for id in run.ids.clone().sample(&mut rng, 4) {
            let result = database.store().get_result(id).unwrap();
            let sql = database.reports().explain(&result).unwrap().sql.unwrap();
            let (mut listed, mut selected) = (Table::default(), Table::default());
            database.reports().list_matches(&result, MatchOptions::default(), &mut listed).unwrap();
            select_rows(database.store(), &sql, [], &mut selected).unwrap();
            assert!(
                listed == selected || result.kind == ResultKind::Anomaly,
                "seed {seed}: {sql}\n{listed:?}\n{selected:?}"
            );
        }
        let mut expected = oracle.list_rows();
        expected[1].retain(|row| !is_maximal_only || row.ends_with('1'));
        for (actual, expected) in actual.into_iter().zip(expected) {
            let differences = BTreeSet::from_iter(actual).symmetric_difference(&expected).cloned().collect_vec();
            assert!(differences.is_empty(), "seed {seed}, {options}: {differences:#?}");
        }
    }
    assert!(rule_count > 2_000, "{rule_count} rules");
}
