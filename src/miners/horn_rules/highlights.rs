//! Selects the rules of the summary: significant ones, with near-duplicates merged.

use itertools::Itertools;

use super::circular_support::PathMatcher;
use super::cycle::{CycleCode, list_cycle_codes};
use super::relations::RelationIndex;
use super::rule_table::{RuleMeasures, RuleTable};
use super::shape::RuleShape;
use super::significance::{PairSample, RuleTester, SAMPLE_SIZE, get_null_model};
use crate::graph::{Graph, NodeId};
use crate::pattern::name::quote_name;
use crate::pattern::tree::{Arrow, Key};
use crate::search::{Candidacy, DiverseSelection, HIGHLIGHT_COUNT, Representative, Scored, TopK};
use crate::statistics::NullModel;
use crate::store::HighlightEntry;
use crate::text::format_list;

const MAX_CANDIDATES_PER_SHAPE: usize = 2000;

/// The number of groups of near-duplicates among which the highlights are chosen.
const MAX_GROUPS: usize = 100;

/// The maximum number of groups with the same head label and size. Further ones would repeat their finding.
const MAX_GROUPS_PER_HEAD: usize = 2;

/// The rules of reciprocity are one group, whose remark names at most this many further labels.
const MAX_LISTED_LABELS: usize = 5;

/// A remark names this many exceptions to a rule that has at most this share of them.
const MAX_LISTED_EXCEPTIONS: usize = 2;
const MAX_EXCEPTION_SHARE: f64 = 0.05;

/// Selecting a highlight multiplies the score of each similar rule by every factor that applies.
const SAME_HEAD_DISCOUNT: f64 = 0.5;
const SHARED_RELATION_DISCOUNT: f64 = 0.7;
const SAME_SIZE_DISCOUNT: f64 = 0.8;

/// One node accounts for a rule if it is on every match of this share of the sampled pairs.
const DOMINANT_NODE_SHARE: f64 = 0.8;
const DOMINANT_NODE_DISCOUNT: f64 = 0.2;

/// After the first line, a rule needs this multiple of its expected support, counted by pair or by path.
const MIN_LIFT: f64 = 2.0;

/// A remark gives the lift by path if the lift by pair is below [`MIN_LIFT`] and this much smaller.
const MIN_PATH_LIFT_RATIO: f64 = 1.2;

/// Collects the highest-scoring rules of each shape.
pub(super) struct HighlightSelector<'a> {
    relations: &'a RelationIndex,
    /// `None` if rules are not tested.
    tester: Option<&'a RuleTester<'a>>,
    candidates: Vec<Scored<Candidate>>,
}

#[derive(Clone)]
struct Candidate {
    shape: RuleShape,
    key: Key,
    cycle: CycleCode,
    sample: PairSample,
    /// The confidence, if the rule states that a label is reciprocated.
    reciprocity: Option<f64>,
    lift: f64,
    path_lift: f64,
    has_exceptions: bool,
}

impl Candidate {
    /// Whether the rule states that a relation is transitive, and the data lists its whole closure.
    fn is_complete_closure(&self) -> bool {
        !self.has_exceptions
            && !self.shape.is_parallel
            && self.shape.arrows[..] == [Arrow::Out; 2]
            && self.key.iter().all_equal()
    }

    /// Returns the only position at which two rules of one shape and head have different relations.
    fn find_only_difference(&self, other: &Self) -> Option<usize> {
        let differences = self.key.iter().zip(&other.key).positions(|(first, second)| first != second);
        differences.exactly_one().ok().filter(|&index| self.shape == other.shape && index + 1 < self.key.len())
    }
}

impl<'a> HighlightSelector<'a> {
    pub(super) fn new(relations: &'a RelationIndex, tester: Option<&'a RuleTester<'a>>) -> Self {
        Self { relations, tester, candidates: Vec::new() }
    }

    /// Adds the rules of `table`, whose ids are consecutive from `first_id`.
    pub(super) fn add_rules(&mut self, first_id: i64, table: &RuleTable) {
        let RuleTable { shape, rules, measures, .. } = table;
        let is_eligible = |&row: &usize| {
            measures[row].test.as_ref().map_or(measures[row].score > 0.0, |test| !test.sample.is_empty())
        };
        let rows = (0..measures.len()).filter(is_eligible);
        let mut top_k = TopK::new(MAX_CANDIDATES_PER_SHAPE);
        top_k.extend(rows.map(|row| Scored { score: measures[row].score, id: first_id + row as i64, item: row }));
        for Scored { score, id, item: row } in top_k.into_sorted_vec() {
            let key = rules.key(row);
            let cycle = match self.tester {
                Some(tester) => tester.get_canonical_cycle(shape, key),
                None => list_cycle_codes(self.relations, shape, key, |_| false).into_iter().min().unwrap_or_default(),
            };
            let is_reciprocity = get_null_model(self.relations, shape, key) == NullModel::EdgesUnpaired;
            let reciprocity = is_reciprocity.then(|| rules.count(row) as f64 / measures[row].antecedent_support as f64);
            let RuleMeasures { antecedent_support, lift, ref test, .. } = measures[row];
            let (sample, path_lift) =
                test.as_ref().map(|test| (test.sample.clone(), test.path_lift)).unwrap_or_default();
            let (shape, has_exceptions) = (shape.clone(), rules.count(row) < antecedent_support);
            let item =
                Candidate { shape, key: key.into(), cycle, sample, reciprocity, lift, path_lift, has_exceptions };
            self.candidates.push(Scored { score, id, item });
        }
    }

    pub(super) fn has_reciprocity_rule(&self) -> bool {
        self.candidates.iter().any(|rule| rule.item.reciprocity.is_some())
    }

    /// Returns the highlights among the stored rules, which are those with an id below `next_id`, and a note
    /// on the relations that are transitive by construction.
    pub(super) fn select_highlights(mut self, next_id: i64, graph: &Graph) -> (Vec<HighlightEntry>, Option<String>) {
        self.candidates.retain(|rule| rule.id < next_id);
        self.candidates.sort_unstable();
        let candidates = || self.candidates.iter().map(|rule| (rule.id, rule));
        let mut groups = DiverseSelection::<&Scored<Candidate>>::default();
        groups.fill(MAX_GROUPS, candidates(), |rule, groups| self.classify_rule(rule, groups));
        groups.count_duplicates(candidates(), |rule, groups| {
            groups.classify(rule, |group, rule| is_near_duplicate(&group.item, &rule.item))
        });

        let score_group = |Representative { id, item: rule, duplicate_count }: Representative<&Scored<Candidate>>| {
            let dominant_node = self.find_dominant_node(&rule.item);
            let remark = dominant_node.map(|node| {
                format!("Nearly all of its cases involve one node, {}.", quote_name(graph.node_name(NodeId(node))))
            });
            let remark = remark
                .into_iter()
                .chain(describe_path_lift(&rule.item))
                .chain(self.describe_exceptions(&rule.item, graph))
                .chain(self.describe_other_reciprocities(&rule.item, graph))
                .reduce(|a, b| a + " " + &b);
            let score = rule.score * if dominant_node.is_some() { DOMINANT_NODE_DISCOUNT } else { 1.0 };
            Scored {
                score,
                id,
                item: (
                    rule.item.clone(),
                    HighlightEntry { id, similar_count: duplicate_count, remark, variant_text: None },
                ),
            }
        };
        let (mut closures, mut groups): (Vec<_>, Vec<_>) =
            groups.into_representatives().into_iter().partition(|group| group.item.item.is_complete_closure());
        let has_large_effect = |Candidate { lift, path_lift, .. }: &Candidate| lift.max(*path_lift) >= MIN_LIFT;
        if groups.iter().any(|group| has_large_effect(&group.item.item)) {
            groups.retain(|group| has_large_effect(&group.item.item));
        } else {
            groups.truncate(1);
            groups.append(&mut closures);
        }
        let closure_note = self.describe_closures(closures.iter().map(|group| &group.item.item), graph);
        let groups = groups.into_iter().map(score_group).collect();
        let selection =
            DiverseSelection::from_discounted_scores(HIGHLIGHT_COUNT, groups, |(selected, _), (other, _)| {
                let discounts = [
                    (self.has_same_head(selected, other), SAME_HEAD_DISCOUNT),
                    (other.key.iter().any(|relation| selected.key.contains(relation)), SHARED_RELATION_DISCOUNT),
                    (has_same_size(selected, other), SAME_SIZE_DISCOUNT),
                ];
                discounts.into_iter().filter_map(|(applies, factor)| applies.then_some(factor)).product()
            });
        let rules = selection.items().map(|(rule, _)| rule).collect_vec();
        let entries = selection.items().enumerate().map(|(index, (rule, entry))| {
            let get_name = |relation| quote_name(graph.label_name(self.relations.get_signature(relation).label));
            let names = rule.key.iter().map(|&relation| get_name(relation)).dedup().collect_vec();
            let can_vary = !self.relations.labels.uses_node_labels();
            let find_original = |(index, other): (usize, &&Candidate)| Some((index, rule.find_only_difference(other)?));
            // Other rules read too differently from each other to be variants.
            let (form, text) = if can_vary && (names.len() == 1 || rule.shape.edge_count() == 1) {
                (Ok((&rule.shape, names.len())), format!("with {}", format_list(&names)))
            } else if can_vary
                && let Some((index, position)) = rules[..index].iter().enumerate().find_map(find_original)
            {
                let [name, original] = [rule, rules[index]].map(|rule| get_name(rule.key[position]));
                (Err(index), format!("with {name} in place of {original}"))
            } else {
                (Err(index), String::new())
            };
            (entry.clone(), form, text)
        });
        (HighlightEntry::group_by_form(entries), closure_note)
    }

    fn describe_closures<'r>(&self, rules: impl Iterator<Item = &'r Candidate>, graph: &Graph) -> Option<String> {
        let labels = rules.map(|rule| graph.label_name(self.relations.get_signature(rule.key[0]).label)).unique();
        let subjects = labels.take(MAX_LISTED_LABELS).map(|label| match label {
            "" => "edges".to_owned(),
            label => format!("{} edges", quote_name(label)),
        });
        let subjects = subjects.collect_vec();
        (!subjects.is_empty()).then(|| {
            format!("The {} are transitive without exception, probably by construction.", format_list(&subjects))
        })
    }

    fn classify_rule<'r>(
        &self,
        rule: &'r Scored<Candidate>,
        groups: &DiverseSelection<&'r Scored<Candidate>>,
    ) -> Candidacy<&'r Scored<Candidate>> {
        let is_same_kind = |group: &&Scored<Candidate>| {
            self.has_same_head(&group.item, &rule.item) && has_same_size(&group.item, &rule.item)
        };
        match groups.find_index(|group| is_near_duplicate(&group.item, &rule.item)) {
            Some(index) => Candidacy::DuplicateOf(index),
            None if groups.count_matching(is_same_kind) >= MAX_GROUPS_PER_HEAD => Candidacy::Ineligible,
            None => Candidacy::Distinct(rule),
        }
    }

    /// Names the exceptions to a rule of one edge that nearly always holds, because they may be errors in the data.
    fn describe_exceptions(&self, Candidate { shape, key, .. }: &Candidate, graph: &Graph) -> Option<String> {
        let (&[arrow], &[relation, head]) = (&shape.arrows[..], &key[..]) else { return None };
        let [adjacency, head_adjacency] = [arrow, Arrow::Out].map(|arrow| self.relations.get_adjacency(arrow));
        let pairs = adjacency.get_sources(relation).iter().flat_map(|&source| {
            let is_exception =
                move |target: &&u32| head_adjacency.get_neighbours(source, head).binary_search(target).is_err();
            adjacency.get_neighbours(source, relation).iter().filter(is_exception).map(move |&target| [source, target])
        });
        let max_count = (MAX_EXCEPTION_SHARE * self.relations.get_pair_count(relation) as f64) as usize;
        let pairs = pairs.take(max_count + 1).collect_vec();
        let format_pair = |&[source, target]: &[u32; 2]| {
            let nodes = if arrow == Arrow::In { [target, source] } else { [source, target] };
            nodes.map(|node| quote_name(graph.node_name(NodeId(node)))).join(" to ")
        };
        let examples = format_list(&pairs.iter().take(MAX_LISTED_EXCEPTIONS).map(format_pair).collect_vec());
        (1..=max_count).contains(&pairs.len()).then(|| format!("Its exceptions may be errors, such as {examples}."))
    }

    /// If `rule` states reciprocity, returns a sentence with the other labels for which a candidate does.
    fn describe_other_reciprocities(&self, rule: &Candidate, graph: &Graph) -> Option<String> {
        rule.reciprocity?;
        let get_label = |rule: &Candidate| self.relations.get_signature(rule.key[0]).label;
        let others = self.candidates.iter().filter_map(|other| Some((get_label(&other.item), other.item.reciprocity?)));
        let others = others.filter(|&(label, _)| label != get_label(rule)).unique_by(|&(label, _)| label);
        let entries = others
            .take(MAX_LISTED_LABELS)
            .map(|(label, confidence)| format!("{} ({:.0}%)", quote_name(graph.label_name(label)), 100.0 * confidence))
            .collect_vec();
        (!entries.is_empty()).then(|| format!("The same holds for {}.", format_list(&entries)))
    }

    fn has_same_head(&self, first: &Candidate, second: &Candidate) -> bool {
        let get_head = |rule: &Candidate| {
            let head = rule.key[rule.shape.edge_count()];
            head.min(self.relations.get_inverse(head))
        };
        get_head(first) == get_head(second)
    }

    /// Returns a node that is an endpoint of nearly all sampled pairs of `rule`, or is on all of their paths.
    fn find_dominant_node(&self, Candidate { shape, key, sample, .. }: &Candidate) -> Option<u32> {
        let matcher = self.relations.has_edges().then_some(PathMatcher { relations: self.relations, shape, key })?;
        let has_path_without = |[source, target]: [u32; 2], node: u32| {
            let avoids_node = |_, endpoints: [u32; 2]| !endpoints.contains(&node);
            matcher.has_path(0..shape.edge_count(), source, target, &avoids_node)
        };
        let is_required = |pair: [u32; 2], node: u32| {
            pair.contains(&node) || (shape.node_count() > 2 && !has_path_without(pair, node))
        };
        let max_exceptions = ((1.0 - DOMINANT_NODE_SHARE) * sample.len() as f64) as usize;
        // A dominant node is on one of any `max_exceptions + 1` matches.
        let matches = sample.iter().take(max_exceptions + 1).map(|&(_, pair)| match shape.node_count() {
            2 => pair.to_vec(),
            _ => matcher.find_path(pair),
        });
        let node_counts = matches.flatten().counts();
        let candidates =
            node_counts.into_iter().sorted_unstable_by_key(|&(node, count)| (std::cmp::Reverse(count), node));
        candidates
            .map(|(node, _)| node)
            .find(|&node| sample.iter().filter(|&&(_, pair)| !is_required(pair, node)).nth(max_exceptions).is_none())
    }
}

/// In a dense graph nearly every pair has some path, which hides an effect that grows with the number of paths.
fn describe_path_lift(&Candidate { lift, path_lift, .. }: &Candidate) -> Option<String> {
    (lift < MIN_LIFT && path_lift >= MIN_PATH_LIFT_RATIO * lift).then(|| {
        format!(
            "Two nodes can be joined by several such paths. Counted by path, it holds {path_lift:.1} times as often as \
             expected."
        )
    })
}

fn has_same_size(first: &Candidate, second: &Candidate) -> bool {
    (first.shape.node_count(), first.shape.edge_count()) == (second.shape.node_count(), second.shape.edge_count())
}

/// Whether two rules both state reciprocity, describe the same cycle, or hold for mostly the same pairs. A rule between two nodes and one with
/// a path are different findings even then.
fn is_near_duplicate(first: &Candidate, second: &Candidate) -> bool {
    if first.reciprocity.is_some() || second.reciprocity.is_some() {
        return first.reciprocity.is_some() && second.reciprocity.is_some();
    }
    if first.cycle == second.cycle {
        return true;
    }
    if first.sample.is_empty() || (first.shape.node_count() == 2) != (second.shape.node_count() == 2) {
        return false;
    }
    // The smallest hashes of the union are a uniform sample of it, up to the last hash of a truncated sample.
    let get_limit = |sample: &PairSample| sample.get(SAMPLE_SIZE - 1).map_or(u32::MAX, |&(hash, _)| hash);
    let limit = get_limit(&first.sample).min(get_limit(&second.sample));
    let [first_hashes, second_hashes] = [first, second]
        .map(|rule| rule.sample.iter().map(|&(hash, _)| hash).dedup().take_while(move |&hash| hash <= limit));
    let (mut shared_count, mut union_count) = (0, 0);
    for entry in first_hashes.merge_join_by(second_hashes, u32::cmp) {
        shared_count += usize::from(entry.is_both());
        union_count += 1;
    }
    2 * shared_count > union_count
}
