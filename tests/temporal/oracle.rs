//! A brute-force oracle for temporal rules. It enumerates every pattern, snapshot and pair of events.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::miners::temporal::Event;
use itertools::{Itertools, iproduct};

/// Triples of source, target and label. An undirected edge has one per direction.
pub type EdgeSet = BTreeSet<(usize, usize, u8)>;

/// A snapshot or a pattern, with single-letter labels. The focus of a pattern is node 0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OracleGraph {
    pub labels: Vec<u8>,
    pub edges: EdgeSet,
}

impl OracleGraph {
    pub fn from_event(event: &Event) -> Self {
        let edges =
            event.edges.iter().flat_map(|edge| {
                let label = edge.label.as_bytes()[0];
                [(edge.source, edge.target, label), (edge.target, edge.source, label)]
                    .into_iter()
                    .take(if edge.directed { 1 } else { 2 })
            });
        Self { labels: event.nodes.iter().map(|label| label.as_bytes()[0]).collect(), edges: edges.collect() }
    }

    /// Returns the nodes of `data` that match the focus under dual simulation.
    fn find_focus_matches(&self, data: &OracleGraph) -> Vec<usize> {
        let mut relation = self
            .labels
            .iter()
            .map(|label| data.labels.iter().map(|data_label| data_label == label).collect_vec())
            .collect_vec();
        loop {
            let violates_constraint = |&(node, x): &(usize, usize)| {
                let has_edge = |accepts: &dyn Fn(usize, usize) -> bool, label| {
                    data.edges
                        .iter()
                        .any(|&(source, target, data_label)| data_label == label && accepts(source, target))
                };
                relation[node][x]
                    && self.edges.iter().any(|&(from, to, label)| {
                        (from == node && !has_edge(&|source, target| source == x && relation[to][target], label))
                            || (to == node && !has_edge(&|source, target| target == x && relation[from][source], label))
                    })
            };
            let violations =
                iproduct!(0..self.labels.len(), 0..data.labels.len()).filter(violates_constraint).collect_vec();
            if violations.is_empty() {
                return relation[0].iter().positions(|&is_related| is_related).collect();
            }
            violations.into_iter().for_each(|(node, x)| relation[node][x] = false);
        }
    }

    pub fn is_refinement_of(&self, other: &OracleGraph) -> bool {
        other.find_focus_matches(self).contains(&0)
    }

    pub fn is_equivalent(&self, other: &OracleGraph) -> bool {
        self.is_refinement_of(other) && other.is_refinement_of(self)
    }

    fn to_canonical(&self) -> Self {
        let size = self.labels.len();
        let permute_vertices = |others: Vec<usize>| {
            let old_indices = [vec![0], others].concat();
            let get_new_index = |node| old_indices.iter().position(|&other| other == node).unwrap();
            let edges =
                self.edges.iter().map(|&(from, to, label)| (get_new_index(from), get_new_index(to), label)).collect();
            Self { labels: old_indices.iter().map(|&node| self.labels[node]).collect(), edges }
        };
        (1..size).permutations(size - 1).map(permute_vertices).min().unwrap()
    }
}

pub struct Oracle {
    pub snapshots: Vec<OracleGraph>,
    /// Whether each edge label is directed.
    pub edge_labels: BTreeMap<u8, bool>,
    pub focus: u8,
    pub candidates: Vec<usize>,
    pub max_edges: usize,
    pub min_lag: usize,
    pub window: usize,
    pub min_support: usize,
    pub min_percent: usize,
}

pub struct OracleEvent {
    pub pattern: OracleGraph,
    pub edge_count: usize,
    /// Indexed by candidate and tick.
    holds: Vec<Vec<bool>>,
}

impl OracleEvent {
    pub fn count_support(&self) -> usize {
        self.holds.iter().flatten().filter(|&&holds| holds).count()
    }
}

#[derive(Debug, PartialEq)]
pub struct RuleMeasures {
    pub support: usize,
    pub triggers: usize,
    pub hits: usize,
    pub focus_nodes: usize,
    pub same_tick: usize,
    pub together: usize,
    /// Formatted with nine decimals.
    pub lift: String,
    pub maximal: bool,
    /// The median and the 90th percentile of the lags in ticks, and the uncensored triggers and support.
    pub timing: Option<[usize; 4]>,
}

impl Oracle {
    /// Returns one smallest pattern for each frequent event.
    pub fn find_events(&self) -> Vec<OracleEvent> {
        let (mut events, mut level) =
            (Vec::<OracleEvent>::new(), vec![OracleGraph { labels: vec![self.focus], edges: EdgeSet::new() }]);
        for edge_count in 1..=self.max_edges {
            let extensions: BTreeSet<_> = level.iter().flat_map(|pattern| self.list_extensions(pattern)).collect();
            level = extensions.into_iter().sorted_by_key(|pattern| pattern.labels.len()).collect();
            for pattern in &level {
                let matches = self.snapshots.iter().map(|snapshot| pattern.find_focus_matches(snapshot)).collect_vec();
                let list_ticks = |node| matches.iter().map(|nodes| nodes.contains(node)).collect();
                let event = OracleEvent {
                    pattern: pattern.clone(),
                    edge_count,
                    holds: self.candidates.iter().map(list_ticks).collect(),
                };
                if event.count_support() >= self.min_support
                    && !events.iter().any(|known| known.pattern.is_equivalent(pattern))
                {
                    events.push(event);
                }
            }
        }
        events
    }

    fn list_extensions(&self, pattern: &OracleGraph) -> Vec<OracleGraph> {
        let (size, mut extensions) = (pattern.labels.len(), Vec::new());
        let new_labels = self.snapshots[0].labels.iter().unique().map(Some).chain([None]);
        for (new_label, (&label, &directed), endpoints) in
            iproduct!(new_labels, &self.edge_labels, (0..=size).permutations(2))
        {
            let mut extended = pattern.clone();
            if endpoints.contains(&size) == new_label.is_some()
                && extended.edges.insert((endpoints[0], endpoints[1], label))
            {
                extended.labels.extend(new_label);
                extended.edges.extend((!directed).then_some((endpoints[1], endpoints[0], label)));
                extensions.push(extended.to_canonical());
            }
        }
        extensions
    }

    /// Returns the valid rules, keyed by the indices of their sides in `events`.
    pub fn find_rules(&self, events: &[OracleEvent]) -> BTreeMap<(usize, usize), RuleMeasures> {
        let refines = events
            .iter()
            .map(|a| events.iter().map(|b| a.pattern.is_refinement_of(&b.pattern)).collect_vec())
            .collect_vec();
        let pairs = iproduct!(0..events.len(), 0..events.len())
            .filter(|&(antecedent, consequent)| !refines[antecedent][consequent]);
        let mut valid: BTreeMap<_, _> = pairs
            .filter_map(|(antecedent, consequent)| {
                Some(((antecedent, consequent), self.measure_rule(&events[antecedent], &events[consequent])?))
            })
            .collect();
        let rules = valid.keys().copied().collect_vec();
        for (&rule, measures) in &mut valid {
            measures.maximal =
                !rules.iter().any(|&other| other != rule && refines[other.0][rule.0] && refines[other.1][rule.1]);
        }
        valid
    }

    /// Returns `None` if the rule is below `min_support` or `min_percent`.
    fn measure_rule(&self, antecedent: &OracleEvent, consequent: &OracleEvent) -> Option<RuleMeasures> {
        let is_occurrence = |v: usize, t1: usize, t2: usize| {
            (t1 + self.min_lag..=t1 + self.window).contains(&t2)
                && antecedent.holds[v][t1]
                && consequent.holds[v].get(t2) == Some(&true)
        };
        let iter_pairs = || iproduct!(0..self.candidates.len(), 0..self.snapshots.len());
        let triggers = iter_pairs().filter(|&(v, t)| antecedent.holds[v][t]).collect_vec();
        let occurrences = triggers.iter().flat_map(|&(v, t1)| (t1..=t1 + self.window).map(move |t2| (v, t1, t2)));
        let minimal = (occurrences.filter(|&(v, t1, t2)| is_occurrence(v, t1, t2)))
            .filter(|&(v, t1, t2)| {
                iproduct!(t1..=t2, t1..=t2).all(|inner| inner == (t1, t2) || !is_occurrence(v, inner.0, inner.1))
            })
            .collect_vec();
        if minimal.len() < self.min_support || 100 * minimal.len() < self.min_percent * triggers.len() {
            return None;
        }
        let is_hit = |&&(v, t): &&(usize, usize)| {
            (t + self.min_lag..=t + self.window).any(|t2| consequent.holds[v].get(t2) == Some(&true))
        };
        let has_edge = |&(v, t): &(usize, usize)| {
            self.snapshots[t].edges.iter().any(|&(source, target, _)| [source, target].contains(&self.candidates[v]))
        };
        let get_hit_rate = |pairs: &[(usize, usize)]| pairs.iter().filter(is_hit).count() as f64 / pairs.len() as f64;
        let lags = minimal.iter().map(|&(_, t1, t2)| t2 - t1).collect_vec();
        let find_percentile = |percent: usize| {
            (0..).find(|&bound| 100 * lags.iter().filter(|&&lag| lag <= bound).count() >= percent * lags.len()).unwrap()
        };
        let is_uncensored = |t: usize| t + self.window < self.snapshots.len();
        let uncensored_trigger_count = triggers.iter().filter(|trigger| is_uncensored(trigger.1)).count();
        let uncensored_support = minimal.iter().filter(|occurrence| is_uncensored(occurrence.1)).count();
        Some(RuleMeasures {
            timing: Some([find_percentile(50), find_percentile(90), uncensored_trigger_count, uncensored_support]),
            support: minimal.len(),
            triggers: triggers.len(),
            hits: triggers.iter().filter(is_hit).count(),
            focus_nodes: minimal.iter().map(|&(v, _, _)| v).unique().count(),
            same_tick: minimal.iter().filter(|(_, t1, t2)| t1 == t2).count(),
            together: triggers.iter().filter(|&&(v, t)| consequent.holds[v][t]).count(),
            lift: format!(
                "{:.9}",
                get_hit_rate(&triggers) / get_hit_rate(&iter_pairs().filter(has_edge).collect_vec())
            ),
            maximal: false,
        })
    }
}
