//! Tests a rule against each rule with one condition fewer (Hämäläinen 2012). Its p-value is the largest of these.
//!
//! Each comparison starts with Fisher's exact test. If that could be significant, it is repeated without the
//! associations that the graph's structure alone produces:
//!
//! - **Degree.** A node with many paths satisfies many conditions, so nodes are compared within strata of degree.
//! - **Missing values.** Nodes that have a value are compared with each other, because NULLs tend to occur together.
//! - **A common parent.** If both conditions are about the same parent, each parent counts once.
//! - **A common witness.** A node that reaches one shared node that satisfies both conditions is no evidence.
//! - **Clusters.** Otherwise the evidence is divided by the design effect of the parents.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bits::{BitSet, count_common, count_members, intersect_with, iter_bits, iter_members};
use super::clustering::Clustering;
use super::implication::{Implications, Proof};
use super::items::{Feature, Items};
use super::rules::{Contingency, FoundRule};
use super::strata::{Histogram, STRATUM_COUNT, Strata, compute_stratified_tail};
use crate::statistics::{HypothesisLayer, NullModel, TestResult, ln_hypergeometric_tail};

/// A longer rule is tested on a sample that has at least this many nodes, and this many that satisfy it.
const MIN_SAMPLE_POPULATION: u32 = 4_000;
const MIN_SAMPLE_SUPPORT: u32 = 500;

/// Fewer parents than this are categories, and count as clusters only for conditions that lead through them.
const MIN_CLUSTER_COUNT: usize = 30;

/// The converse of a dependency is tested from this confidence on, because its exceptions are suspect.
const MIN_CONVERSE_CONFIDENCE: f64 = 0.9;

/// A map whose values are computed once, outside its lock.
struct Cache<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get_or_compute(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().expect("no holder of this lock panics").entry(key).or_default().clone();
        cell.get_or_init(compute).clone()
    }
}

/// How one comparison groups the focus nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Design {
    /// The feature whose number of values defines the strata. Its column is set only if the nodes at the end of its path
    /// differ in their number of values, or of aggregated links.
    degree: Option<Feature>,
    /// The path whose end nodes count once.
    unit: Option<usize>,
}

#[derive(Clone, Copy)]
struct Comparison {
    ln_p_value: f64,
    /// The expected confidence.
    base_rate: f64,
    /// The evidence that remains, as a share of that of Fisher's test.
    retained_share: f64,
}

pub(super) struct RuleTester<'a> {
    items: &'a Items<'a>,
    implications: &'a Implications,
    /// For each path that defines clusters, those clusters.
    clusterings: Vec<Option<OnceLock<Clustering>>>,
    /// `None` if all nodes are in one stratum.
    strata: Cache<Feature, Option<Arc<Strata>>>,
    histograms: Cache<(Option<u32>, Design), Arc<Histogram>>,
    witnesses: Cache<(u32, usize), Arc<BitSet>>,
    common_witness_counts: Cache<[u32; 2], u64>,
    design_effects: Cache<[u32; 2], f64>,
}

/// A rule about attributes has the null model that shuffles those.
pub(super) fn get_null_model(has_attribute: bool) -> NullModel {
    if has_attribute { NullModel::Columns } else { NullModel::Edges }
}

impl<'a> RuleTester<'a> {
    pub(super) fn new(items: &'a Items<'a>, implications: &'a Implications) -> Self {
        let has_clusters = |path: usize| {
            let has_fan_in = items.paths[path].relations.iter().any(|&id| items.graph.get_index(id).has_fan_in);
            has_fan_in && items.is_to_one(path)
        };
        Self {
            items,
            implications,
            clusterings: (0..items.paths.len()).map(|path| has_clusters(path).then(OnceLock::new)).collect(),
            strata: Cache::new(),
            histograms: Cache::new(),
            witnesses: Cache::new(),
            common_witness_counts: Cache::new(),
            design_effects: Cache::new(),
        }
    }

    /// Returns the test, and the share of the rule's evidence that the structure of the graph does not explain. Once the
    /// p-value is known to be above `max_ln_p_value`, it is not refined further.
    pub(super) fn test_rule(&self, rule: &FoundRule, layer: HypothesisLayer, max_ln_p_value: f64) -> (TestResult, f64) {
        let mut ids = rule.premises.iter().chain([&rule.conclusion]);
        let null_model = get_null_model(ids.any(|&id| self.items.get(id).feature.column.is_some()));
        let adjust = |Comparison { ln_p_value, base_rate, .. }| {
            layer.adjust(null_model, base_rate * f64::from(rule.get_antecedent_support()), ln_p_value)
        };
        let is_converse =
            rule.premises.iter().any(|&premise| match self.implications.get_proof(rule.conclusion, premise) {
                Some(Proof::Dependency) => rule.get_confidence() < MIN_CONVERSE_CONFIDENCE,
                proof => proof.is_some(),
            });
        let is_artefact = rule.premises.iter().any(|&id| self.implications.share_input(id, rule.conclusion));
        if rule.is_obvious || is_converse || is_artefact {
            return (
                adjust(Comparison { ln_p_value: 0.0, base_rate: rule.get_confidence(), retained_share: 0.0 }),
                0.0,
            );
        }
        let comparisons = rule.tables.iter().map(|&table| {
            let [joint, population, conclusion, premise] =
                [table.joint, table.population, table.conclusion, table.premise].map(u64::from);
            let ln_p_value = ln_hypergeometric_tail(joint, population, conclusion, premise);
            Comparison { ln_p_value, base_rate: table.get_base_rate(), retained_share: 1.0 }
        });
        let comparisons: SmallVec<_, 3> = comparisons.collect();
        let mut weakest = comparisons.iter().copied().reduce(Comparison::max).expect("a rule has a premise");
        for (index, &fisher) in comparisons.iter().enumerate() {
            if weakest.ln_p_value <= max_ln_p_value {
                weakest = weakest.max(self.refine_comparison(rule, index, fisher));
            }
        }
        (adjust(weakest), weakest.retained_share)
    }

    /// Repeats the comparison `fisher`, with the rule that lacks the premise at `index`, given the graph's structure.
    fn refine_comparison(&self, rule: &FoundRule, index: usize, fisher: Comparison) -> Comparison {
        let (items, table, pair) = (self.items, rule.tables[index], [rule.premises[index], rule.conclusion]);
        let [left, right] = pair.map(|id| items.get_path(id));
        let common_len = left.relations.iter().zip(&right.relations).take_while(|(left, right)| left == right).count();
        let get_index = |depth: usize| items.graph.get_index(left.relations[depth]);
        let to_one_len = (0..common_len).take_while(|&depth| get_index(depth).is_to_one).count();
        let unit = Some(left.prefixes[to_one_len]).filter(|&path| self.clusterings[path].is_some());
        let shared_depth = (to_one_len..common_len).find(|&depth| get_index(depth).has_fan_in);
        let explained_count = shared_depth.map_or(0, |depth| self.count_common_witnesses(pair, depth + 1));
        if explained_count >= table.joint.into() {
            return Comparison { ln_p_value: 0.0, base_rate: rule.get_confidence(), retained_share: 0.0 };
        }

        let mut degrees =
            pair.iter().filter_map(|&id| self.find_degree(items.get(id).feature)).dedup().map(Some).collect_vec();
        if degrees.is_empty() && (unit.is_some() || explained_count > 0) {
            degrees.push(None);
        }
        let others = rule.premises.iter().copied().filter(|&id| id != pair[0]).collect_vec();
        let compare = |degree| {
            let (margins, joint, stride) = self.count_strata(&others, pair, table, Design { degree, unit });
            let unexplained_share = 1.0 - explained_count as f64 / f64::from(table.joint);
            let (ln_p_value, expected) =
                compute_stratified_tail(&margins, (f64::from(joint) * unexplained_share) as u64);
            let base_rate = (expected / f64::from(margins[1].iter().sum::<u32>().max(1))).min(1.0);
            Comparison { ln_p_value, base_rate, retained_share: ln_p_value * stride as f64 / fisher.ln_p_value }
        };
        let mut comparison = degrees.into_iter().map(compare).fold(fisher, Comparison::max);
        if unit.is_none() {
            let design_effect = self.get_design_effect(pair);
            comparison.ln_p_value /= design_effect;
            comparison.retained_share /= design_effect;
        }
        comparison
    }

    /// An upper bound on the number of focus nodes that reach, after `depth` edges, a node that satisfies both items.
    fn count_common_witnesses(&self, pair: [u32; 2], depth: usize) -> u64 {
        let items = self.items;
        if pair.iter().all(|&id| items.get(id).feature.column.is_none() && items.get_path(id).relations.len() == depth)
        {
            return 0;
        }
        self.common_witness_counts.get_or_compute(pair, || {
            let [left, right] =
                pair.map(|id| self.witnesses.get_or_compute((id, depth), || items.compute_witnesses(id, depth).into()));
            let common = left.iter().zip(&*right).map(|(left, right)| left & right).collect_vec();
            let walk_counts = &items.paths[items.get_path(pair[0]).prefixes[depth]].walk_counts;
            iter_members(&common).map(|node| u64::from(walk_counts[node])).sum()
        })
    }

    fn get_clustering(&self, path: usize) -> Option<&Clustering> {
        Some(self.clusterings[path].as_ref()?.get_or_init(|| Clustering::new(self.items, path)))
    }

    fn get_design_effect(&self, pair: [u32; 2]) -> f64 {
        let items = self.items;
        if self.clusterings.iter().all(Option::is_none) {
            return 1.0;
        }
        self.design_effects.get_or_compute(pair, || {
            let joint = count_common(&items.get(pair[0]).extent, &items.get(pair[1]).extent);
            let features = pair.map(|id| items.get(id).feature);
            // A rule that names a parent is about that parent's nodes, so they are its evidence.
            let is_named = |path: usize| {
                features
                    .iter()
                    .any(|feature| feature.column.is_none() && items.paths[path].prefixes.contains(&feature.path))
            };
            let is_traversed = |path: usize| pair.iter().any(|&id| items.get_path(id).prefixes.contains(&path));
            (0..items.paths.len())
                .filter(|&path| !is_named(path))
                .filter_map(|path| {
                    self.get_clustering(path)
                        .filter(|clusters| clusters.cluster_count >= MIN_CLUSTER_COUNT || is_traversed(path))
                })
                .map(|clusters| clusters.compute_design_effect(items, pair, joint))
                .fold(1.0, f64::max)
        })
    }

    /// The key of the strata for `feature`, unless all nodes have equally many values of it.
    fn find_degree(&self, feature: Feature) -> Option<Feature> {
        let items = self.items;
        let is_uneven = items.get_column(feature).is_some_and(|it| it.value_counts.is_some() || it.has_missing_values)
            || items.get_derived_field(feature).is_some_and(|field| field.derivation.is_aggregate());
        let key = Feature { column: feature.column.filter(|_| is_uneven), ..feature };
        // Every attribute of an optional parent also says that the parent exists.
        let is_parent_attribute = feature.column.is_some() && feature.path > 0;
        ((is_uneven || is_parent_attribute || !items.is_to_one(feature.path)) && self.get_strata(key).is_some())
            .then_some(key)
    }

    fn get_strata(&self, feature: Feature) -> Option<Arc<Strata>> {
        self.strata.get_or_compute(feature, || {
            let path = &self.items.paths[feature.path];
            let weights = self.count_values(feature);
            let degrees = self.items.graph.propagate_back(&path.relations, weights, u32::saturating_add);
            Strata::from_degrees(&degrees).map(Arc::new)
        })
    }

    /// For each node at the end of the path of `feature`, how many values it has, or how many links a value aggregates.
    fn count_values(&self, feature: Feature) -> Vec<u32> {
        let (items, path) = (self.items, &self.items.paths[feature.path]);
        let Some(column) = items.get_column(feature) else { return vec![1; path.walk_counts.len()] };
        let link_counts = items.graph.count_aggregated_links(items.graph.get_end_type(&path.relations), column);
        let link_counts = link_counts.filter(|_| items.is_to_one(feature.path));
        link_counts.or_else(|| column.value_counts.clone()).unwrap_or_else(|| {
            let mut counts = vec![0; path.walk_counts.len()];
            column.nodes.iter().for_each(|&node| counts[node as usize] = 1);
            counts
        })
    }

    /// Among the nodes that satisfy `others`: the histograms of all of them and of those with each item of `pair`, and
    /// the number with both. Only one word in the returned stride is read.
    fn count_strata(
        &self,
        others: &[u32],
        pair: [u32; 2],
        table: Contingency,
        design: Design,
    ) -> ([Histogram; 3], u32, usize) {
        let items = self.items;
        let strata = design.degree.and_then(|feature| self.get_strata(feature));
        let get_stratum = |node: usize| strata.as_ref().map_or(0, |strata| usize::from(strata.by_node[node]));
        let units = design.unit.and_then(|path| self.get_clustering(path)).map(|clusters| &clusters.representatives);
        let [premise, conclusion] = pair.map(|id| &items.get(id).extent);
        let restrict = |index: usize, word: u64| units.map_or(word, |units| word & units[index]);
        if others.is_empty() {
            let get_histogram = |id: Option<u32>| {
                *self.histograms.get_or_compute((id, design), || {
                    let mut extent = items.compute_extent(id);
                    units.iter().for_each(|units| intersect_with(&mut extent, units));
                    let mut histogram = [0; STRATUM_COUNT];
                    match &strata {
                        Some(strata) => histogram = strata.count_by_stratum(&extent),
                        None => histogram[0] = count_members(&extent),
                    }
                    Arc::new(histogram)
                })
            };
            let joint = units.map_or(table.joint, |units| count_common(&items.compute_extent(pair), units));
            return ([None, Some(pair[0]), Some(pair[1])].map(get_histogram), joint, 1);
        }
        let stride = match units {
            Some(_) => 1,
            None => (table.population / MIN_SAMPLE_POPULATION).min(table.joint / MIN_SAMPLE_SUPPORT).max(1) as usize,
        };
        let extents = others.iter().map(|&id| &items.get(id).extent[..]).collect_vec();
        // For each stratum, the node counts by whether they have the premise (1) and the conclusion (2).
        let mut cells = [[0; 4]; STRATUM_COUNT];
        for index in (0..premise.len()).step_by(stride) {
            let word = restrict(index, extents.iter().fold(u64::MAX, |word, extent| word & extent[index]));
            let (premise, conclusion) = (premise[index], conclusion[index]);
            for bit in iter_bits(word) {
                cells[get_stratum(index * 64 + bit)][((premise >> bit & 1) | (conclusion >> bit & 1) << 1) as usize] +=
                    1;
            }
        }
        let margins = [
            cells.map(|cell| cell.iter().sum()),
            cells.map(|cell| cell[1] + cell[3]),
            cells.map(|cell| cell[2] + cell[3]),
        ];
        (margins, cells.iter().map(|cell| cell[3]).sum(), stride)
    }
}

impl Comparison {
    /// The one with the larger p-value.
    fn max(self, other: Self) -> Self {
        let weaker = if other.ln_p_value > self.ln_p_value { other } else { self };
        Self { retained_share: self.retained_share.min(other.retained_share), ..weaker }
    }
}
