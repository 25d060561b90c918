//! Selects the rules of the summary: strong ones that no earlier line accounts for.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::bits::{BitSet, count_common, count_members, intersect_with};
use super::implication::Implications;
use super::items::{Feature, Items};
use super::relevance::{MIN_REMAINING_EXCESS, RelevanceFilter};
use super::rules::FoundRule;
use super::storage::PatternWriter;
use crate::search::{HIGHLIGHT_COUNT, Scored, TopK};
use crate::statistics::kl_divergence;
use crate::store::{HighlightEntry, MAX_VARIANTS};
use crate::text::describe_variant;

/// The rules that are retained for each form, and that the selection examines.
const CANDIDATES_PER_FORM: usize = 40;
const MAX_CANDIDATES: usize = 1_000;

/// A rule must raise the confidence of every simpler rule by this difference and factor, or else divide the share of
/// exceptions by [`MIN_EXCEPTION_RATIO`] from a base rate below the maximum. Each pair has the bound for any line, and
/// the bound below which a line is *weak*.
const MIN_CONFIDENCE_GAIN: [f64; 2] = [0.15, 0.2];
const MIN_CONFIDENCE_FACTOR: f64 = 1.3;
const MIN_EXCEPTION_RATIO: f64 = 5.0;
const MAX_BASE_RATE: [f64; 2] = [0.9, 0.8];

/// A rule that fails about as often as it holds is weak, unless it multiplies the base rate by this factor.
const MIN_STRONG_CONFIDENCE: f64 = 0.6;
const MIN_STRONG_FACTOR: f64 = 3.0;

/// Weak rules rank after all others, and only fill a summary up to this number of lines.
const WEAK_RULE_WEIGHT: f64 = 1e-6;
const MAX_LINES_WITH_WEAK_RULES: usize = 2;

/// A range that holds more than this share of the nodes says too little as a conclusion.
const MAX_CONCLUDED_RANGE_RATE: f64 = 0.55;

/// The few nodes with one value of an identifier, such as the tracks of one album, agree in most respects. A rule about
/// them with this confidence, and for less than this share of the nodes, is no finding.
const MIN_LOCAL_CONFIDENCE: f64 = 0.8;
const MAX_LOCAL_SHARE: f64 = 0.02;

/// A line needs this support, or 1% of the nodes if that is less.
const MIN_SUPPORT: f64 = 15.0;

/// Numbers of one row often correlate for plain reasons, so a rule of ranges only gets this share of its score.
const RANGE_RULE_WEIGHT: f64 = 0.2;

/// The share of its score that a rule keeps for each premise: in general, for a range, and for one of several values.
const PREMISE_WEIGHT: f64 = 0.6;
const RANGE_PREMISE_WEIGHT: f64 = 0.4;
const MULTI_VALUED_PREMISE_WEIGHT: f64 = 0.45;

const MAX_LINES_PER_CONCLUSION: usize = 3;

#[derive(Clone)]
struct Candidate {
    premises: SmallVec<u32, 3>,
    conclusion: u32,
    confidence: f64,
    is_weak: bool,
}

/// The best rules of each *form*: the features of the premises, and that of the conclusion.
pub(super) struct RuleRanking {
    by_form: FxHashMap<u64, TopK<Scored<Candidate>>>,
    capacity: usize,
}

/// A candidate with its extents.
struct Finding {
    entry: HighlightEntry,
    rule: Candidate,
    form: u64,
    antecedent: BitSet,
    joint: BitSet,
}

impl RuleRanking {
    pub(super) fn new(is_basket_data: bool) -> Self {
        Self {
            by_form: FxHashMap::default(),
            capacity: if is_basket_data { MAX_CANDIDATES / 3 } else { CANDIDATES_PER_FORM },
        }
    }

    /// `expected_confidence` and `retained_share` come from the rule's test, if it has one.
    #[inline]
    pub(super) fn add_rule(
        &mut self,
        id: i64,
        rule: &FoundRule,
        [expected_confidence, retained_share]: [f64; 2],
        items: &Items,
        implications: &Implications,
    ) {
        let (confidence, base_rate) = (rule.get_confidence(), rule.get_best_base_rate().max(expected_confidence));
        if rule.is_obvious || !has_effect(confidence, base_rate, 0) {
            return;
        }
        let node_count = items.graph.count_focus_nodes() as f64;
        let ids = rule.premises.iter().copied().chain([rule.conclusion]);
        let is_local = confidence >= MIN_LOCAL_CONFIDENCE
            && f64::from(rule.get_antecedent_support()) < MAX_LOCAL_SHARE * node_count;
        if f64::from(rule.get_support()) < MIN_SUPPORT.min(node_count / 100.0)
            || ids.clone().any(|id| items.get(id).is_record_specific || (is_local && implications.is_identifier(id)))
        {
            return;
        }
        let overall_rate = f64::from(items.get(rule.conclusion).support) / node_count;
        if items.is_range(rule.conclusion) && overall_rate > MAX_CONCLUDED_RANGE_RATE {
            return;
        }
        let is_correlated =
            |&id: &u32| items.is_range(id) && implications.get_subject(id) == implications.get_subject(rule.conclusion);
        let is_weak = !has_effect(confidence, base_rate, 1)
            || confidence < MIN_STRONG_CONFIDENCE.min(MIN_STRONG_FACTOR * base_rate)
            || rule.premises.iter().any(is_correlated);
        let information = f64::from(rule.get_antecedent_support()) * kl_divergence(confidence, overall_rate);
        let weight = compute_simplicity(items, rule) * if is_weak { WEAK_RULE_WEIGHT } else { 1.0 };
        let score = weight * information * retained_share.sqrt() * confidence.powi(2);
        let best = self
            .by_form
            .entry(hash_form(items, rule.premises, rule.conclusion))
            .or_insert_with(|| TopK::new(self.capacity));
        if best.get_cutoff().is_none_or(|cutoff| score > cutoff.score)
            && !ids.array_combinations().any(|[left, right]| implications.are_related(left, right))
        {
            let item = Candidate { premises: rule.premises.into(), conclusion: rule.conclusion, confidence, is_weak };
            best.insert(Scored { score, id, item });
        }
    }

    /// Adds the rules of `other`, whose ids count from `first_id`.
    pub(super) fn merge(&mut self, other: Self, first_id: i64) {
        for (form, rules) in other.by_form {
            let best = self.by_form.entry(form).or_insert_with(|| TopK::new(self.capacity));
            best.extend(rules.into_sorted_vec().into_iter().map(|rule| Scored { id: first_id + rule.id, ..rule }));
        }
    }

    /// Only the rules below `end_id` were stored.
    pub(super) fn select_highlights(
        self,
        items: &Items,
        implications: &Implications,
        pattern_writer: &PatternWriter,
        end_id: i64,
    ) -> Vec<HighlightEntry> {
        // The best rules of all forms precede the second best, so that the limit does not exclude a form.
        let candidates = self.by_form.into_values().flat_map(|rules| rules.into_sorted_vec().into_iter().enumerate());
        let candidates = candidates
            .filter(|(_, rule)| rule.id < end_id)
            .map(|(index, rule)| (index / 4, rule))
            .k_smallest(MAX_CANDIDATES);
        let has_one_conclusion =
            items.items.iter().filter(|item| item.is_conclusion).map(|item| item.feature).all_equal();
        let mut filter = RelevanceFilter::new(items);
        let lines_per_form = if items.is_basket_data() { 2 } else { 1 };
        let (mut findings, mut lines) = (Vec::<Finding>::new(), Vec::<(u64, Feature)>::new());
        for Scored { id, item: rule, .. } in candidates.map(|candidate| candidate.1).sorted() {
            if rule.is_weak && lines.len() >= MAX_LINES_WITH_WEAK_RULES
                || !filter.is_relevant(&rule.premises, rule.conclusion)
            {
                continue;
            }
            let antecedent = items.compute_extent(rule.premises.iter().copied());
            let mut joint = antecedent.clone();
            intersect_with(&mut joint, &items.get(rule.conclusion).extent);
            let form = hash_form(items, &rule.premises, rule.conclusion);
            let finding = Finding { entry: id.into(), rule, form, antecedent, joint };
            if let Some(earlier) = findings.iter_mut().find(|earlier| earlier.accounts_for(&finding, items)) {
                earlier.entry.similar_count += 1;
                continue;
            }
            let variant_count = findings.iter().filter(|earlier| earlier.form == form).count();
            let line = (form, items.get(finding.rule.conclusion).feature);
            let has_capacity = if variant_count == 0 {
                let conclusion_count = lines.iter().filter(|other| other.1 == line.1).count();
                lines.len() < HIGHLIGHT_COUNT
                    && (conclusion_count < MAX_LINES_PER_CONCLUSION || has_one_conclusion)
                    && finding.rule.has_new_subjects(&findings, items, implications)
            } else {
                !finding.rule.is_weak && variant_count < lines_per_form * (1 + MAX_VARIANTS)
            };
            let Finding { rule, antecedent, .. } = &finding;
            if has_capacity && !filter.is_explained_by_period(&rule.premises, rule.conclusion, antecedent) {
                lines.extend((variant_count == 0).then_some(line));
                findings.push(finding);
            }
        }
        let mut variant_counts = FxHashMap::<u64, usize>::default();
        HighlightEntry::group_by_form(findings.into_iter().map(|Finding { entry, rule, form, .. }| {
            let count = variant_counts.entry(form).or_default();
            *count += 1;
            let text = describe_variant(None, &pattern_writer.describe_rule(&rule.premises, rule.conclusion));
            (entry, (form, (*count - 1) / (1 + MAX_VARIANTS)), text)
        }))
    }
}

/// Whether `confidence` is far enough above `base_rate` for any line, in `tier` 0, or for one that is not weak, in 1.
#[inline]
pub(super) fn has_effect(confidence: f64, base_rate: f64, tier: usize) -> bool {
    confidence >= (base_rate + MIN_CONFIDENCE_GAIN[tier]).max(base_rate * MIN_CONFIDENCE_FACTOR)
        || (1.0 - confidence) * MIN_EXCEPTION_RATIO <= 1.0 - base_rate && base_rate < MAX_BASE_RATE[tier]
}

/// A factor of the score that is lower for more conditions, longer paths and ranges.
fn compute_simplicity(items: &Items, rule: &FoundRule) -> f64 {
    let count_steps = |id: u32| items.get(id).condition.steps.len() as f64;
    let weigh_premise = |&id: &u32| {
        let weight = match () {
            () if items.is_range(id) => RANGE_PREMISE_WEIGHT,
            () if items.is_single_valued(items.get(id).feature) => PREMISE_WEIGHT,
            () => MULTI_VALUED_PREMISE_WEIGHT,
        };
        weight / (1.0 + 0.08 * count_steps(id))
    };
    let has_only_ranges = rule.premises.iter().chain([&rule.conclusion]).all(|&id| items.is_range(id));
    let weight = rule.premises.iter().map(weigh_premise).product::<f64>()
        * if has_only_ranges { RANGE_RULE_WEIGHT } else { 1.0 };
    // Of a rule and its converse, the one that predicts something about the focus node itself is more useful.
    weight / (1.0 + 0.35 * count_steps(rule.conclusion))
}

/// It does not depend on the order of `premises`.
#[inline]
pub(super) fn hash_form(items: &Items, premises: &[u32], conclusion: u32) -> u64 {
    let hash = |id: u32, is_conclusion: bool| {
        FxBuildHasher.hash_one((items.get(id).feature, is_conclusion)).wrapping_pow(3).rotate_left(29)
    };
    premises.iter().fold(hash(conclusion, true), |sum, &id| sum.wrapping_add(hash(id, false)))
}

impl Candidate {
    fn iter_items(&self) -> impl Iterator<Item = u32> + Clone {
        self.premises.iter().copied().chain([self.conclusion])
    }

    /// Whether the rule connects two features that no earlier line does, or is the short form of an earlier line. The
    /// values of a multi-valued feature, such as products, count as features of their own.
    fn has_new_subjects(&self, earlier: &[Finding], items: &Items, implications: &Implications) -> bool {
        let list_pairs = |rule: &Self| {
            let conclusion = implications.get_subject(rule.conclusion);
            let premises = rule.premises.iter().map(|&id| implications.get_subject(id));
            premises.map(|premise| [premise.min(conclusion), premise.max(conclusion)]).collect_vec()
        };
        let is_refinement = |other: &Self| {
            other.conclusion == self.conclusion && self.premises.iter().all(|id| other.premises.contains(id))
        };
        let known =
            earlier.iter().filter(|it| !is_refinement(&it.rule)).flat_map(|it| list_pairs(&it.rule)).collect_vec();
        let is_item_pair = |pair: &[u32; 2]| pair[0] == pair[1] && !items.is_range(self.conclusion);
        list_pairs(self).iter().any(|pair| is_item_pair(pair) || !known.contains(pair))
    }
}

impl Finding {
    /// Whether a reader who knows this finding learns little from `other`.
    fn accounts_for(&self, other: &Self, items: &Items) -> bool {
        let (rule, node_count) = (&self.rule, items.graph.count_focus_nodes() as f64);
        // The ranges of one number, and the two values of a flag, are one subject.
        let is_same_subject = |left: u32, right: u32| {
            let feature = items.get(left).feature;
            let is_flag = || {
                items.is_single_valued(feature)
                    && items.get_column(feature).is_some_and(|column| column.sets.len() == 2)
            };
            left == right || (feature == items.get(right).feature && (items.is_range(left) || is_flag()))
        };
        let is_within = |inner: &Candidate, outer: &Candidate| {
            inner.iter_items().all(|left| outer.iter_items().any(|right| is_same_subject(left, right)))
        };
        let has_same_conclusion = rule.conclusion == other.rule.conclusion;
        if is_within(&other.rule, rule) {
            // A shorter rule is a finding of its own if it also holds outside this one's antecedent.
            let is_shorter = other.rule.premises.len() < rule.premises.len();
            return !(is_shorter && has_same_conclusion) || other.is_explained_by(&self.antecedent, items);
        }
        if is_within(rule, &other.rule) {
            return !has_same_conclusion || other.rule.confidence < rule.confidence + MIN_CONFIDENCE_GAIN[0];
        }
        if compute_similarity(&self.joint, &other.joint, node_count) > 0.5 {
            return true;
        }
        // If `other` shares a subject with one side of this rule, the opposite side may explain it.
        let conclusion = &items.get(rule.conclusion).extent;
        [(&rule.premises[..], conclusion), (&[rule.conclusion][..], &self.antecedent)].into_iter().any(
            |(side, opposite)| {
                let is_shared = |id: u32| side.iter().any(|&own| is_same_subject(own, id));
                let is_premise_shared = other.rule.premises.iter().any(|&id| is_shared(id))
                    && compute_similarity(opposite, &other.antecedent, node_count) < 0.8;
                (is_shared(other.rule.conclusion) || is_premise_shared) && other.is_explained_by(opposite, items)
            },
        )
    }

    /// Whether most of the rule's excess support disappears when the nodes are split by membership in `stratum`.
    fn is_explained_by(&self, stratum: &[u64], items: &Items) -> bool {
        let (conclusion, node_count) =
            (&items.get(self.rule.conclusion).extent, items.graph.count_focus_nodes() as f64);
        let [antecedents, conclusions] =
            [&self.antecedent, conclusion].map(|set| [count_members(set), count_common(set, stratum)].map(f64::from));
        let (support, stratum_size) = (f64::from(count_members(&self.joint)), f64::from(count_members(stratum)));
        let expected = antecedents[1] * conclusions[1] / stratum_size
            + (antecedents[0] - antecedents[1]) * (conclusions[0] - conclusions[1])
                / (node_count - stratum_size).max(1.0);
        support - expected < MIN_REMAINING_EXCESS * (support - antecedents[0] * conclusions[0] / node_count)
    }
}

/// The Jaccard index of two sets, less the overlap that independent sets would have.
fn compute_similarity(left: &[u64], right: &[u64], node_count: f64) -> f64 {
    let [left_len, right_len, common] =
        [count_members(left), count_members(right), count_common(left, right)].map(f64::from);
    let expected = left_len * right_len / node_count;
    (common - expected) / (left_len + right_len - common - expected).max(f64::MIN_POSITIVE)
}
