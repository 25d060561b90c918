//! Summarises the rules that imply each candidate answer of a question as a vector of features.
//!
//! The best few confidences of each rule kind are separate features from their sum and their count, so the fitted
//! pooling can discount rules that repeat each other.

use super::budget::Budget;
use super::constant_rules::{ConstantRule, NO_NODE};
use super::episode::Question;
use super::network::{FEATURE_COUNT, Features};
use super::path_rules::PathRule;
use super::rule_index::{MatchVisitor, RelationRules, match_rules};
use super::snapshot::{ANY_RELATION, Snapshot};
use super::walk::Walker;

/// The weights of the ranker before fitting, by feature index: the candidate's degree, its random walk probability and
/// the best confidence of a path rule. They decide the order if a graph has too few edges to fit them.
pub(super) const INITIAL_WEIGHTS: [(usize, f32); 3] = [(0, 1.0), (1, 2.0), (2, 1.0)];

/// The work of computing and pooling the features of one candidate.
const CANDIDATE_WORK: usize = 30;

/// In the confidence of a path rule for one question, its overall confidence counts as this many matches.
const LOCAL_PRIOR_COUNT: f32 = 4.0;

/// Features are logarithmic in shares above the inverse of this, and linear below.
const SHARE_RESOLUTION: f32 = 2000.0;

/// The three largest of some confidences, their sum and their number.
#[derive(Clone, Copy, Default)]
struct ConfidenceSummary {
    best: [f32; 3],
    sum: f32,
    count: f32,
}

impl ConfidenceSummary {
    #[inline]
    fn add_confidence(&mut self, confidence: f32) {
        let [first, second, third] = self.best;
        self.best = [max(first, confidence), max(second, min(first, confidence)), max(third, min(second, confidence))];
        self.sum += confidence;
        self.count += 1.0;
    }

    fn to_features(self) -> [f32; 6] {
        let [first, second, third] = self.best.map(scale_share);
        [first, second, third, self.best[0] * 2.0, scale_share(self.sum), scale_count(self.count)]
    }
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    node: u32,
    is_known: bool,
    has_prior: bool,
    paths: ConfidenceSummary,
    /// The best confidence of a path rule among the known answers of this question.
    local_confidence: f32,
    local_sum: f32,
    /// The random walk probabilities times the precisions of their rules: the maximum, and the sums by body length.
    best_walk: f32,
    walk_sums: [f32; 4],
    strength_sum: f32,
    /// The random walk probabilities of the bodies with [`ANY_RELATION`].
    proximities: [f32; 5],
    constants: ConfidenceSummary,
    /// The sum of the confidences of the rules with constants whose body has the relation of their head.
    same_relation_sum: f32,
    /// The sum of the squared confidences of all rules with constants, without the condition of PCA confidence.
    square_sum: f32,
    best_plain_confidence: f32,
    best_pca_confidence: f32,
    members: ConfidenceSummary,
}

impl Evidence {
    /// Selects the shortlist. `degree_share` is the candidate's share of the arcs of the relation.
    #[inline]
    fn compute_preliminary_score(&self, degree_share: f32) -> f32 {
        let add_best = |summary: &ConfidenceSummary| summary.best[0] + summary.best[1];
        let (paths, constants, members) = (add_best(&self.paths), add_best(&self.constants), add_best(&self.members));
        0.3 * paths + self.walk_sums.iter().sum::<f32>() + 0.2 * constants + 0.1 * members + 2.0 * degree_share
    }

    #[inline]
    fn add_constant_rule(&mut self, confidence: f32, is_same_relation: bool) {
        self.same_relation_sum += if is_same_relation { confidence } else { 0.0 };
        self.square_sum += confidence * confidence;
    }
}

/// The candidates of one question.
struct EvidenceTable {
    entries: Vec<Evidence>,
    /// For each node, its index in `entries`. It is valid only if that entry has the node.
    indices: Vec<u32>,
    /// The relation of the question, and its inverse.
    relations: [u32; 2],
    excludes_known: bool,
}

impl EvidenceTable {
    #[inline]
    fn find_index(&self, node: u32) -> Option<usize> {
        let index = self.indices[node as usize] as usize;
        self.entries.get(index).is_some_and(|entry| entry.node == node).then_some(index)
    }

    #[inline]
    fn get_entry(&mut self, node: u32) -> &mut Evidence {
        let index = self.find_index(node).unwrap_or_else(|| {
            self.indices[node as usize] = self.entries.len() as u32;
            self.entries.push(Evidence { node, ..Evidence::default() });
            self.entries.len() - 1
        });
        &mut self.entries[index]
    }
}

impl MatchVisitor for EvidenceTable {
    fn visit_path(&mut self, rule: &PathRule, walker: &Walker) {
        let (frontier, relations) = (walker.get_frontier(), rule.body.relations());
        let proximity_index = match relations {
            _ if rule.body.is_ordered => None,
            [ANY_RELATION] => Some(4),
            [ANY_RELATION, _] => Some(0),
            [ANY_RELATION, _, ANY_RELATION] => Some(1),
            [ANY_RELATION, _, _] => Some(2),
            [_, ANY_RELATION, _] => Some(3),
            _ => None,
        };
        let (mut known_count, mut mass) = (0.0, f32::MIN_POSITIVE);
        for visit in frontier {
            let is_known = self.get_entry(visit.node).is_known;
            known_count += f32::from(is_known);
            mass += if is_known && self.excludes_known { 0.0 } else { visit.probability };
        }
        let local_confidence =
            (known_count + LOCAL_PRIOR_COUNT * rule.confidence) / (frontier.len() as f32 - 1.0 + LOCAL_PRIOR_COUNT);
        let (walk_factor, length_index) = (rule.precision / mass, relations.len().min(4) - 1);
        for visit in frontier {
            let entry = &mut self.entries[self.indices[visit.node as usize] as usize];
            let walk = walk_factor * visit.probability;
            if let Some(index) = proximity_index {
                entry.proximities[index] = visit.probability;
            }
            entry.paths.add_confidence(rule.confidence);
            entry.local_confidence = max(entry.local_confidence, local_confidence);
            entry.local_sum += local_confidence;
            entry.best_walk = max(entry.best_walk, walk);
            entry.walk_sums[length_index] += walk;
            entry.strength_sum += rule.confidence * visit.strength.sqrt();
        }
    }

    fn visit_constant(&mut self, rule: &ConstantRule) {
        let (is_same_relation, confidence) = (rule.body_relation == self.relations[0], rule.compute_confidence());
        let entry = self.get_entry(rule.constant);
        entry.constants.add_confidence(rule.compute_pca_confidence());
        entry.add_constant_rule(confidence, is_same_relation);
        entry.best_plain_confidence = max(entry.best_plain_confidence, confidence);
    }

    fn visit_members(&mut self, rule: &ConstantRule, candidates: &[u32]) {
        let confidence = rule.compute_confidence();
        let (is_same_relation, pca_confidence) =
            (rule.body_relation == self.relations[1], rule.compute_pca_confidence());
        for &node in candidates {
            let entry = self.get_entry(node);
            entry.members.add_confidence(confidence);
            entry.add_constant_rule(confidence, is_same_relation);
            entry.best_pca_confidence = max(entry.best_pca_confidence, pca_confidence);
        }
    }
}

/// The buffers of one thread.
pub(crate) struct Workspace {
    pub(super) walker: Walker,
    table: EvidenceTable,
    ranking: Vec<u64>,
    /// The shortlisted candidates of the last question, by a preliminary score.
    pub(super) candidates: Vec<u32>,
    pub(super) features: Vec<Features>,
    /// The work that the last question took.
    pub(super) work: usize,
}

impl Workspace {
    pub(super) fn new(node_count: usize, budget: &Budget) -> Self {
        let table = EvidenceTable {
            entries: Vec::new(),
            indices: vec![0; node_count],
            relations: [0; 2],
            excludes_known: true,
        };
        let walker = Walker::new(node_count, budget.max_step_arcs);
        Self { walker, table, ranking: Vec::new(), candidates: Vec::new(), features: Vec::new(), work: 0 }
    }

    /// Sets `candidates` and `features`. Unless `allows_repeats`, the known answers are not candidates.
    pub(super) fn collect_evidence(
        &mut self,
        rules: &[RelationRules],
        snapshot: &Snapshot,
        question: Question,
        budget: &Budget,
        allows_repeats: bool,
    ) {
        let Self { table, ranking, .. } = self;
        let Question { relation, node } = question;
        let (inverse, known) = (snapshot.domain.invert_relation(relation), snapshot.get_neighbours(node, relation));
        table.entries.clear();
        known.iter().for_each(|&answer| table.get_entry(answer).is_known = true);
        (table.relations, table.excludes_known) = ([relation, inverse], !allows_repeats);
        self.walker.work = 0;
        match_rules(rules, snapshot, question, budget, &mut self.walker, table);

        let statistics = snapshot.relations[relation as usize];
        let length = budget.shortlist_length + (known.len() / 4).min(4 * budget.shortlist_length);
        let mut prior_count = 0;
        for rule in rules[relation as usize].get_priors() {
            if prior_count < length / 2 || rule.constant == NO_NODE {
                let entry = table.get_entry(if rule.constant == NO_NODE { node } else { rule.constant });
                entry.has_prior = true;
                prior_count += usize::from(!entry.is_known);
            }
        }

        ranking.clear();
        for (index, entry) in table.entries.iter().enumerate().skip(if allows_repeats { 0 } else { known.len() }) {
            let has_rule = entry.has_prior || entry.paths.count + entry.constants.count + entry.members.count > 0.0;
            if has_rule && (entry.node != node || statistics.loop_count > 0) {
                let share = snapshot.find_row(entry.node, inverse).weight / statistics.weight.max(f32::MIN_POSITIVE);
                let score = entry.compute_preliminary_score(share) + f32::from(entry.node == node);
                ranking.push(u64::from(!score.to_bits()) << 32 | index as u64);
            }
        }
        if ranking.len() > length {
            ranking.select_nth_unstable(length);
            ranking.truncate(length);
        }
        ranking.sort_unstable();
        self.work = self.walker.work + 4 * table.entries.len() + CANDIDATE_WORK * (ranking.len() + 1);

        let [affinity, mean_affinity] = snapshot.compute_affinity(node, relation);
        let own_arcs = snapshot.find_row(node, ANY_RELATION);
        let entries = ranking.iter().map(|&key| &table.entries[key as u32 as usize]);
        let best_confidence = entries.clone().fold(0.0, |best, entry| max(best, entry.paths.best[0]));
        let best_constant = entries.clone().fold(0.0, |best, entry| max(best, entry.constants.best[0]));
        let inverse_statistics = snapshot.relations[inverse as usize];
        let question_features = [
            scale_count(known.len() as f32),
            f32::from(known.is_empty()),
            scale_count(own_arcs.len() as f32),
            if snapshot.domain.is_timed {
                scale_share(snapshot.find_row(node, relation).weight / 10.0)
            } else {
                mean_affinity
            },
            affinity,
            scale_count(statistics.arc_count as f32 / statistics.row_count.max(1) as f32 - 1.0),
            scale_count(statistics.arc_count as f32 / inverse_statistics.row_count.max(1) as f32 - 1.0),
            scale_share(best_confidence),
            scale_share(best_constant),
        ];
        self.candidates.clear();
        self.features.clear();
        for entry in entries {
            let (row, all_arcs) = (snapshot.find_row(entry.node, inverse), snapshot.find_row(entry.node, ANY_RELATION));
            let [affinity, mean_affinity] = snapshot.compute_affinity(entry.node, inverse);
            let is_loop = entry.node == node;
            let mut features = [0.0; FEATURE_COUNT];
            let mut offset = 0;
            let mut append = |values: &[f32]| {
                features[offset..offset + values.len()].copy_from_slice(values);
                offset += values.len();
            };
            append(&[scale_count(row.len() as f32), scale_share(entry.walk_sums.iter().sum())]);
            append(&entry.paths.to_features());
            append(&entry.constants.to_features());
            append(&entry.members.to_features());
            append(&entry.walk_sums.map(scale_share));
            append(&entry.proximities.map(scale_share));
            append(&[entry.local_confidence, entry.local_sum, entry.best_walk, entry.strength_sum].map(scale_share));
            append(&[
                f32::from(row.len() == 0),
                scale_share(row.weight / statistics.weight.max(f32::MIN_POSITIVE)),
                scale_count(all_arcs.len() as f32),
                scale_count(snapshot.find_row(entry.node, relation).len() as f32),
                affinity,
                mean_affinity,
                f32::from(is_loop),
                if is_loop { 4.0 * statistics.loop_count as f32 / statistics.row_count as f32 } else { 0.0 },
                f32::from(entry.is_known),
                if snapshot.domain.is_timed { scale_share(all_arcs.weight / 100.0) } else { 0.0 },
            ]);
            append(
                &[entry.same_relation_sum, entry.square_sum, entry.best_plain_confidence, entry.best_pca_confidence]
                    .map(scale_share),
            );
            append(&question_features);
            append(&[2.0 * entry.local_confidence.min(1.0), scale_count(self.candidates.len() as f32)]);
            self.candidates.push(entry.node);
            self.features.push(features);
        }
    }
}

/// Unlike `f32::max`, it is one instruction, because it need not handle NaN.
#[inline]
fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline]
fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// A continuous, increasing approximation of log2(1 + value), within 0.01.
#[inline]
fn approximate_log(value: f32) -> f32 {
    let bits = (1.0 + value).to_bits();
    let fraction = (bits & 0x7f_ffff) as f32 / (1 << 23) as f32;
    ((bits >> 23) as i32 - 127) as f32 + fraction * (1.346 - 0.346 * fraction)
}

#[inline]
fn scale_count(count: f32) -> f32 {
    approximate_log(max(count, 0.0)) / 4.0
}

#[inline]
pub(super) fn scale_share(share: f32) -> f32 {
    approximate_log(share * SHARE_RESOLUTION) / 6.0
}
