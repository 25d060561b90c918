//! The pairs of conditions of which one follows from the other, whatever the focus nodes do.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::columns::Column;
use super::items::Items;
use super::level::Level;
use super::vocabulary::is_location;
use crate::Result;
use crate::graph::DerivedField;
use crate::pattern::tree::ValueSet;
use crate::search::RunContext;
use crate::text::to_words;

/// A feature with this many values that each fix another feature is an *identifier*, as a city or a customer is.
const MIN_IDENTIFIER_VALUES: usize = 16;

/// A feature with as many values as an identifier is related to another if this many of them fix that one.
const MIN_RELATED_VALUES: usize = 4;

/// The share of a feature's values that must fix the other feature for a dependency, and for a mere relation.
const MIN_DEPENDENCY_SHARE: f64 = 0.9;
const MIN_RELATION_SHARE: f64 = 0.5;

/// The share of the nodes that must have the most frequent value of one feature, given the value of an identifier or of
/// a location, for the two to be related.
const MIN_PREDICTED_SHARE: f64 = 0.9;
const MIN_PREDICTED_LOCATION_SHARE: f64 = 0.7;

/// Two numeric columns of a table measure the same thing if two of their ranges have this phi coefficient.
const MIN_CORRELATION: f64 = 0.7;

/// Fewer categories than this may each lie within one range of a number without the number being their property.
const MIN_CATEGORIES_FOR_RANGES: usize = 4;

/// An implication is put down to chance if the negated logarithm of its probability is below this.
const MIN_IMPLICATION_SURPRISE: f64 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    /// A range lies within another, or the edges and attributes of a constant satisfy the rest of the other path.
    Facts,
    /// One column determines another, as a city does its country.
    Dependency,
}

#[derive(Default)]
pub(super) struct Implications {
    /// By premise and conclusion.
    proofs: FxHashMap<(u32, u32), Proof>,
    /// For each item, the index of its feature.
    features: Vec<u32>,
    /// The pairs of features of which one mostly determines the other, in both orders.
    related_features: FxHashSet<(u32, u32)>,
    identifier_features: FxHashSet<u32>,
    /// For each feature, the first of the numeric features that are correlated with it, or itself.
    subjects: Vec<u32>,
    /// For each feature that the import derives, the first feature that is computed from the same values.
    inputs: Vec<Option<u32>>,
}

/// How far the values of one feature fix another.
#[derive(Default)]
struct Dependency {
    is_related: bool,
    is_identifier: bool,
    /// Whether its rules without exceptions are obvious.
    is_strict: bool,
}

impl Implications {
    /// `pairs` is the level of all frequent pairs.
    pub(super) fn find(items: &Items, pairs: &Level, context: &RunContext) -> Result<Self> {
        let distinct_features = items.items.iter().map(|item| item.feature).sorted().dedup().collect_vec();
        let features =
            items.items.iter().map(|item| distinct_features.partition_point(|&other| other < item.feature) as u32);
        let mut implications = Self { features: features.collect(), ..Self::default() };
        let fields = distinct_features.iter().map(|&feature| items.get_derived_field(feature)).collect_vec();
        let find_input = |field: &Option<DerivedField>| {
            let field = field.as_ref()?;
            fields.iter().position(|other| other.is_some_and(|other| field.shares_input(&other))).map(|it| it as u32)
        };
        implications.inputs = fields.iter().map(find_input).collect();
        implications.find_correlations(items, pairs, distinct_features.len());
        implications.find_approximate_dependencies(items, pairs, distinct_features.len());
        let get_features = |pair: [u32; 2]| pair.map(|id| implications.features[id as usize]);
        let value_counts = implications.features.iter().copied().counts();
        // For each pair of features: how many values of the first occur with a value of the second, and with a rare one.
        let feature_count = distinct_features.len();
        let mut cooccurrences = vec![[false; 2]; items.items.len() * feature_count];
        for entry in 0..pairs.len() {
            for [id, other] in
                [[0, 1], [1, 0]].map(|positions| positions.map(|position| pairs.get_items(entry)[position]))
            {
                let flags =
                    &mut cooccurrences[id as usize * feature_count + implications.features[other as usize] as usize];
                *flags = [true, flags[1] || is_rare(items, other)];
            }
        }
        let items_by_feature = (0..items.items.len()).into_group_map_by(|&id| implications.features[id]);
        let count_cooccurrences = |[from, to]: [u32; 2]| {
            let flags = items_by_feature[&from].iter().map(|id| cooccurrences[id * feature_count + to as usize]);
            [0, 1].map(|index| flags.clone().filter(|flags| flags[index]).count())
        };

        // Only a rule without exceptions can be proved.
        let exact_rules = (0..pairs.len()).flat_map(|entry| {
            let &[left, right] = pairs.get_items(entry) else { unreachable!("the level has pairs") };
            [[left, right], [right, left]]
                .into_iter()
                .filter(move |rule| items.get(rule[0]).support == pairs.supports[entry])
        });
        let mut witnesses = FxHashMap::default();
        for (feature_pair, rules) in exact_rules.into_group_map_by(|&rule| get_features(rule)) {
            context.check_cancelled()?;
            let [from, to] = feature_pair.map(|index| distinct_features[index as usize]);
            let depth = items.paths[from.path].relations.len();
            let is_continuation = items.paths[to.path].prefixes.get(depth) == Some(&from.path);
            let dependency = match from == to {
                true => Dependency::default(),
                false => {
                    measure_dependency(items, &rules, value_counts[&feature_pair[0]], count_cooccurrences(feature_pair))
                }
            };
            let is_identifier = dependency.is_identifier && !is_continuation && items.is_single_valued(from);
            implications.identifier_features.extend(is_identifier.then_some(feature_pair[0]));
            // A duration or an aggregate is a measurement, which no schema ties to another column.
            let is_measured = [from, to]
                .iter()
                .filter_map(|&feature| items.get_derived_field(feature))
                .any(|field| field.context.is_some());
            let determines_column = from.path == to.path
                && !is_measured
                && from != to
                && items.get_column(from).zip(items.get_column(to)).is_some_and(|(from, to)| is_functional(from, to));
            if determines_column || dependency.is_related {
                implications.related_features.extend([feature_pair.into(), (feature_pair[1], feature_pair[0])]);
            }
            for [premise, conclusion] in rules {
                let mut holds_at_terminal = || {
                    let nodes = witnesses
                        .entry((conclusion, depth))
                        .or_insert_with(|| items.compute_witnesses(conclusion, depth));
                    let terminals = items.get_terminal_nodes(from, &items.get(premise).value);
                    terminals.iter().all(|&node| nodes[node as usize / 64] >> (node % 64) & 1 == 1)
                };
                let intervals = [premise, conclusion].map(|id| items.get_values(id).and_then(ValueSet::to_interval));
                let proof = match intervals {
                    [Some(inner), Some(outer)] if from == to => {
                        (outer[0] <= inner[0] && inner[1] <= outer[1]).then_some(Proof::Facts)
                    }
                    _ if is_continuation && from.column.is_none() => holds_at_terminal().then_some(Proof::Facts),
                    _ if determines_column => holds_at_terminal().then_some(Proof::Dependency),
                    _ => dependency.is_strict.then_some(Proof::Dependency),
                };
                implications.proofs.extend(proof.map(|proof| ((premise, conclusion), proof)));
            }
        }
        Ok(implications)
    }

    fn find_correlations(&mut self, items: &Items, pairs: &Level, feature_count: usize) {
        self.subjects = (0..feature_count as u32).collect();
        let node_count = items.graph.count_focus_nodes() as f64;
        let is_number = |id: u32| items.is_range(id) && items.is_single_valued(items.get(id).feature);
        let is_number = (0..items.items.len() as u32).map(is_number).collect_vec();
        for entry in (0..pairs.len()).filter(|&entry| pairs.get_items(entry).iter().all(|&id| is_number[id as usize])) {
            let ids = [0, 1].map(|position| pairs.get_items(entry)[position]);
            let [left, right] = ids.map(|id| f64::from(items.get(id).support) / node_count);
            let covariance = f64::from(pairs.supports[entry]) / node_count - left * right;
            let [first, second] = ids.map(|id| self.get_subject(id));
            if items.get(ids[0]).feature.path == items.get(ids[1]).feature.path
                && covariance > MIN_CORRELATION * (left * (1.0 - left) * right * (1.0 - right)).sqrt()
                && first != second
            {
                let merged = self.subjects.iter_mut().filter(|subject| **subject == first.max(second));
                merged.for_each(|subject| *subject = first.min(second));
            }
        }
    }

    /// Relates an identifier or a location to the features that it predicts, although hardly any value does so without
    /// exceptions: some cities of each name are in another state.
    fn find_approximate_dependencies(&mut self, items: &Items, pairs: &Level, feature_count: usize) {
        let is_category = |id: u32| !items.is_range(id) && items.is_single_valued(items.get(id).feature);
        let is_category = (0..items.items.len() as u32).map(is_category).collect_vec();
        let mut best_supports = vec![0; items.items.len() * feature_count];
        for entry in (0..pairs.len()).filter(|&entry| pairs.get_items(entry).iter().all(|&id| is_category[id as usize]))
        {
            for [id, other] in [[0, 1], [1, 0]].map(|pair| pair.map(|at| pairs.get_items(entry)[at] as usize)) {
                let best = &mut best_supports[id * feature_count + self.features[other] as usize];
                *best = pairs.supports[entry].max(*best);
            }
        }
        let groups = is_category.iter().positions(|&it| it).into_group_map_by(|&id| self.features[id]);
        let is_location = |id: usize| is_location(&to_words(items.items[id].condition.get_field().unwrap_or_default()));
        let groups = groups.into_iter().map(|(feature, ids)| (feature, is_location(ids[0]), ids)).collect_vec();
        for (from, is_from_location, ids) in &groups {
            let total: f64 = ids.iter().map(|&id| f64::from(items.items[id].support)).sum();
            for (to, is_to_location, values) in groups.iter().filter(|group| group.2.len() > 1) {
                let min_share = match () {
                    () if *is_from_location && *is_to_location => MIN_PREDICTED_LOCATION_SHARE,
                    // A feature with one dominant value is predicted by anything.
                    () if ids.len() >= MIN_IDENTIFIER_VALUES && values.iter().all(|&id| is_rare(items, id as u32)) => {
                        MIN_PREDICTED_SHARE
                    }
                    () => continue,
                };
                let predicted = ids.iter().map(|id| f64::from(best_supports[id * feature_count + *to as usize]));
                if predicted.sum::<f64>() >= min_share * total {
                    self.related_features.extend([(*from, *to), (*to, *from)]);
                }
            }
        }
    }

    /// A number that is equal for the items of one feature, and for those of correlated numeric columns.
    pub(super) fn get_subject(&self, id: u32) -> u32 {
        self.subjects[self.features[id as usize] as usize]
    }

    /// Whether the import computes both items from the same dates or links, which associates them in any data.
    #[inline]
    pub(super) fn share_input(&self, left: u32, right: u32) -> bool {
        let [left, right] = [left, right].map(|id| self.inputs[self.features[id as usize] as usize]);
        left.is_some() && left == right
    }

    #[inline]
    pub(super) fn get_proof(&self, premise: u32, conclusion: u32) -> Option<Proof> {
        self.proofs.get(&(premise, conclusion)).copied()
    }

    /// Whether an item of `entry` follows from its other items, by a dependency or by chance. An implication that is
    /// neither is a finding, and may be part of a longer rule: a conclusion can imply one of its own premises.
    pub(super) fn has_redundant_item(&self, items: &Items, [previous, level]: [&Level; 2], entry: usize) -> bool {
        level.iter_implied_items(entry, previous).any(|id| {
            let rate = f64::from(items.get(id).support) / items.graph.count_focus_nodes() as f64;
            -f64::from(level.supports[entry]) * rate.ln() < MIN_IMPLICATION_SURPRISE
                || level.get_items(entry).iter().any(|&other| other != id && self.are_related(other, id))
        })
    }

    pub(super) fn is_identifier(&self, id: u32) -> bool {
        self.identifier_features.contains(&self.features[id as usize])
    }

    /// Whether one of the items, or its feature, mostly determines the other. A rule between them is no finding.
    pub(super) fn are_related(&self, left: u32, right: u32) -> bool {
        self.related_features.contains(&(self.features[left as usize], self.features[right as usize]))
            || self.get_proof(left, right).is_some()
            || self.get_proof(right, left).is_some()
    }
}

/// Whether the nodes with one value of `from` nearly always have one text of `to`, or numbers in the same ranges.
fn is_functional(from: &Column, to: &Column) -> bool {
    let is_comparable = match to.sets[0] {
        ValueSet::Text(_) => true,
        ValueSet::Number(_) => false,
        ValueSet::Range { .. } => from.sets.len() >= MIN_CATEGORIES_FOR_RANGES,
    };
    if !is_comparable
        || from.value_counts.is_some()
        || to.value_counts.is_some()
        || to.sets.len() < 2
        || matches!(from.sets[0], ValueSet::Range { .. })
    {
        return false;
    }
    // For each node, a number that identifies the sets that it is in. There are at most 6 ranges, and only they overlap.
    let mut values = vec![0; to.nodes.iter().max().map_or(0, |&node| node as usize + 1)];
    for set in 0..to.sets.len() {
        to.get_nodes(set).iter().for_each(|&node| values[node as usize] = values[node as usize] * 8 + set as u32 + 1);
    }
    let get_value = |&node: &u32| values.get(node as usize).filter(|&&value| value > 0);
    let repeated = (0..from.sets.len())
        .map(|set| from.get_nodes(set).iter().filter_map(get_value))
        .filter(|values| values.clone().nth(1).is_some());
    let is_fixed = repeated.map(|mut values| values.all_equal()).collect_vec();
    is_fixed.iter().filter(|&&is_fixed| is_fixed).count() as f64 >= MIN_DEPENDENCY_SHARE * is_fixed.len().max(1) as f64
}

/// A conclusion that most nodes satisfy is often exact by chance.
fn is_rare(items: &Items, id: u32) -> bool {
    items.get(id).support as usize <= items.graph.count_focus_nodes() / 2
}

/// `rules` are the exact rules from one feature, which has `value_count` frequent values, to another. Of those values,
/// `cooccurrence_counts` occur with any value of the other feature, and with a rare one.
fn measure_dependency(
    items: &Items,
    rules: &[[u32; 2]],
    value_count: usize,
    cooccurrence_counts: [usize; 2],
) -> Dependency {
    let [from, to] = rules[0].map(|id| &items.get(id).condition);
    let [from_name, to_name] = [from, to].map(|condition| to_words(condition.get_field().unwrap_or_default()));
    let is_copy = |rule: &[u32; 2]| {
        rule.iter().map(|&id| items.get(id).condition.format_value()).all_equal()
            && (from_name.ends_with(&to_name) || to_name.ends_with(&from_name))
    };
    if from_name.is_empty() || to_name.is_empty() {
        return Dependency::default();
    }
    // Two locations are a hierarchy, or the same address, however few they are.
    let is_same_kind = (is_location(&from_name) && is_location(&to_name)) || rules.iter().any(is_copy);
    let fixed_count =
        rules.iter().filter(|rule| is_same_kind || is_rare(items, rule[1])).map(|rule| rule[0]).unique().count();
    let share = fixed_count as f64 / cooccurrence_counts[usize::from(!is_same_kind)].max(1) as f64;
    let is_related = share >= MIN_RELATION_SHARE
        && (is_same_kind || (value_count >= MIN_IDENTIFIER_VALUES && fixed_count >= MIN_RELATED_VALUES));
    let is_identifier = is_related && fixed_count >= MIN_IDENTIFIER_VALUES;
    let is_text = items.get_values(rules[0][1]).is_none_or(|values| matches!(values, ValueSet::Text(_)));
    // Features with many values per node often contain each other by chance.
    let [is_from_single, is_to_single] = rules[0].map(|id| items.is_single_valued(items.get(id).feature));
    let is_functional = if is_from_single && is_to_single {
        is_same_kind || (is_identifier && is_text)
    } else {
        is_from_single != is_to_single && is_same_kind
    };
    let is_strict = is_functional && share >= MIN_DEPENDENCY_SHARE;
    Dependency { is_related, is_identifier, is_strict }
}
