//! Tests of item sets and their rules under the null model `columns`.
//!
//! An item set is split into *conditions* that the model randomises separately: the items of a single-valued column
//! together, and each item of a multi-valued column alone. A condition is tested against the nodes that satisfy all the
//! others, and the set gets the largest of these p-values (Webb and Vreeken 2014). A single-valued column is permuted,
//! which gives Fisher's exact test. A multi-valued column keeps the item count of each node, which a
//! [`ConfigurationModel`] approximates.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::class_index::{ClassCounts, ClassIndex, sum_counts};
use crate::graph::Adjacency;
use crate::miners::closed::items::{ColumnKind, ItemId, Items};
use crate::statistics::{ConfigurationModel, kl_divergence, ln_binomial_tail, ln_hypergeometric_tail};

/// The nodes are partitioned by *type*, within which the columns are randomised, and further into *classes* of nodes
/// that have the same item count in each multi-valued column.
pub(super) struct ItemSetModel<'a> {
    items: &'a Items,
    pub classes: ClassIndex,
    class_types: Vec<u32>,
    type_sizes: Vec<u32>,
    /// For each item, the index of its column in `multi_valued_columns`.
    item_columns: Vec<Option<u32>>,
    /// For each multi-valued column, the parameters of each class.
    multi_valued_columns: Vec<Vec<ClassParameters>>,
    item_weights: Adjacency<TypeWeight>,
}

#[derive(Clone, Copy, Default)]
struct ClassParameters {
    factor: f64,
    /// The variance of a node's item count, if its items were independent.
    item_count_variance: f64,
    /// Whether all nodes of its type have the same item count, so that each item is a uniformly random subset.
    is_uniform: bool,
}

/// The frequency of a condition among the nodes of one type.
#[derive(Clone, Copy, Default)]
struct TypeWeight {
    node_type: u32,
    count: u32,
    /// Its factor in the configuration model, if its column is multi-valued.
    factor: f64,
}

pub(super) struct Condition<'a> {
    pub items: SmallVec<ItemId, 2>,
    /// `None` for a single-valued column.
    column: Option<u32>,
    weights: Cow<'a, [TypeWeight]>,
}

impl Condition<'_> {
    pub(super) fn is_single_valued(&self) -> bool {
        self.column.is_none()
    }
}

/// An item set as conditions on the nodes of the types in `type_items`, which the null model does not randomise.
pub(super) struct Conjunction<'a> {
    type_items: SmallVec<ItemId, 1>,
    /// Sorted by ascending frequency.
    pub conditions: Vec<Condition<'a>>,
}

impl Conjunction<'_> {
    pub(super) fn list_items(&self, omitted_index: Option<usize>) -> SmallVec<ItemId, 32> {
        let conditions = self.conditions.iter().enumerate().filter(|&(index, _)| Some(index) != omitted_index);
        conditions.flat_map(|(_, condition)| &condition.items).chain(&self.type_items).copied().collect()
    }
}

/// The number of nodes of a set that satisfy a condition, with its null distribution.
#[derive(Clone, Copy)]
pub(super) struct Overlap {
    observed: u64,
    pub set_size: u64,
    probability: f64,
    /// The population size and the success count, if the distribution is hypergeometric. Otherwise the binomial
    /// distribution bounds it.
    population: Option<(u64, u64)>,
}

impl Overlap {
    /// Returns the Chernoff-Hoeffding upper bound on [`Self::compute_ln_p_value`], which is much cheaper.
    pub(super) fn get_ln_bound(&self) -> f64 {
        -(self.set_size as f64) * kl_divergence(self.observed as f64 / self.set_size as f64, self.probability)
    }

    fn compute_ln_p_value(&self) -> f64 {
        match self.population {
            Some((size, success_count)) => ln_hypergeometric_tail(self.observed, size, success_count, self.set_size),
            None => ln_binomial_tail(self.observed, self.set_size, self.probability),
        }
    }
}

/// Returns the largest logarithm of a p-value among `overlaps`, and the index that attains it.
pub(super) fn find_weakest(overlaps: &[Overlap]) -> (f64, usize) {
    let bounds = overlaps.iter().map(Overlap::get_ln_bound).enumerate().sorted_by(|a, b| b.1.total_cmp(&a.1));
    let mut weakest = (f64::NEG_INFINITY, 0);
    for (index, ln_bound) in bounds {
        if ln_bound <= weakest.0 {
            break;
        }
        let ln_p_value = overlaps[index].compute_ln_p_value();
        if ln_p_value > weakest.0 {
            weakest = (ln_p_value, index);
        }
    }
    weakest
}

impl<'a> ItemSetModel<'a> {
    pub(super) fn new(items: &'a Items, node_types: &[u32]) -> Self {
        let multi_valued_items = items.ids().filter(|&item| items.get(item).column_kind == ColumnKind::MultiValued);
        let columns = multi_valued_items.chunk_by(|&item| &items.get(item).field);
        let columns = columns.into_iter().map(|(_, column)| column.collect_vec()).collect_vec();
        let count_items_per_node = |column: &Vec<ItemId>| {
            let mut degrees = vec![0; node_types.len()];
            column.iter().flat_map(|&item| items.get_extent(item)).for_each(|node| degrees[node.index()] += 1);
            degrees
        };
        let node_degrees: Vec<Vec<u32>> = columns.iter().map(count_items_per_node).collect();
        let classes = ClassIndex::new(items, node_degrees.iter().fold(node_types.to_vec(), refine_classes));
        let get_first_node = |class: usize| classes.get_nodes(class as u32).first().map(|node| node.index());
        let get_type = |class| get_first_node(class).map_or(0, |node| node_types[node]);
        let mut type_sizes = vec![0; node_types.iter().max().map_or(0, |&node_type| node_type as usize + 1)];
        node_types.iter().for_each(|&node_type| type_sizes[node_type as usize] += 1);
        let mut model = Self {
            items,
            class_types: (0..classes.class_count()).map(get_type).collect(),
            classes,
            type_sizes,
            item_columns: vec![None; items.len()],
            multi_valued_columns: Vec::new(),
            item_weights: Adjacency::default(),
        };
        let mut weights = items.ids().map(|item| model.count_by_type(&[item])).collect_vec();
        for (column, degrees) in columns.iter().zip(&node_degrees) {
            column
                .iter()
                .for_each(|item| model.item_columns[item.index()] = Some(model.multi_valued_columns.len() as u32));
            let parameters = model.fit_column(column, degrees, &mut weights);
            model.multi_valued_columns.push(parameters);
        }
        weights.into_iter().for_each(|row| model.item_weights.push(row));
        model
    }

    /// Fits a configuration model for each type, and sets the factors of the items of `column` in `weights`.
    fn fit_column(
        &self,
        column: &[ItemId],
        node_degrees: &[u32],
        weights: &mut [Vec<TypeWeight>],
    ) -> Vec<ClassParameters> {
        let all_classes =
            (0..self.classes.class_count() as u32).filter(|&class| !self.classes.get_nodes(class).is_empty());
        let classes_by_type = all_classes.into_group_map_by(|&class| self.class_types[class as usize]);
        let entries = column.iter().flat_map(|item| {
            weights[item.index()].iter().enumerate().map(|(index, weight)| (weight.node_type, (item.index(), index)))
        });
        let get_degree = |class: u32| node_degrees[self.classes.get_nodes(class)[0].index()];
        let mut parameters = vec![ClassParameters::default(); self.classes.class_count()];
        for (node_type, entries) in entries.into_group_map() {
            let classes = &classes_by_type[&node_type];
            let item_degrees = entries.iter().map(|&(item, index)| weights[item][index].count).sorted().collect_vec();
            let nodes = classes.iter().flat_map(|&class| self.classes.get_nodes(class));
            let model = ConfigurationModel::fit(nodes.map(|node| node_degrees[node.index()]), item_degrees.clone());
            for (item, index) in entries {
                weights[item][index].factor = model.get_target_factor(weights[item][index].count);
            }
            let degree_counts = item_degrees.into_iter().dedup_with_count().collect_vec();
            let is_uniform = classes.iter().map(|&class| get_degree(class)).all_equal();
            for &class in classes {
                let factor = model.get_source_factor(get_degree(class));
                let get_variance = |&(item_count, degree): &(usize, u32)| {
                    let probability = ConfigurationModel::get_probability(factor, model.get_target_factor(degree));
                    item_count as f64 * probability * (1.0 - probability)
                };
                let item_count_variance = degree_counts.iter().map(get_variance).sum();
                parameters[class as usize] = ClassParameters { factor, item_count_variance, is_uniform };
            }
        }
        parameters
    }

    fn count_by_type(&self, items: &[ItemId]) -> Vec<TypeWeight> {
        let counts = self.classes.count_extent(items).into_iter();
        let counts = counts.map(|(class, count)| (self.class_types[class as usize], count)).sorted_unstable();
        let totals = counts.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        totals.map(|(node_type, count)| TypeWeight { node_type, count, factor: 0.0 }).collect()
    }

    /// Splits the sorted `items` into conditions, without implied bounds.
    pub(super) fn split_conditions(&self, items: &[ItemId]) -> Conjunction<'_> {
        let is_type = |item: &ItemId| self.items.get(*item).column_kind == ColumnKind::NodeType;
        let is_explicit = |item: &ItemId| !is_type(item) && !self.items.is_implied(*item, items);
        let explicit_items: SmallVec<ItemId, 32> = items.iter().copied().filter(is_explicit).collect();
        let build_condition = |items: &[ItemId]| Condition {
            items: items.into(),
            column: self.item_columns[items[0].index()],
            weights: match items {
                [item] => self.item_weights.row(item.index()).into(),
                _ => self.count_by_type(items).into(),
            },
        };
        let mut conditions =
            explicit_items.chunk_by(|&a, &b| self.is_same_condition(a, b)).map(build_condition).collect_vec();
        conditions.sort_by_key(|condition| condition.weights.iter().map(|weight| weight.count).sum::<u32>());
        Conjunction { type_items: items.iter().copied().filter(is_type).collect(), conditions }
    }

    fn is_same_condition(&self, left: ItemId, right: ItemId) -> bool {
        self.item_columns[left.index()].is_none() && self.items.get(left).field == self.items.get(right).field
    }

    /// Whether `condition` is on a column that `conjunction` constrains already, so that the two are dependent by
    /// construction. That holds for single-valued columns, and for bounds on any column.
    pub(super) fn shares_column(&self, conjunction: &Conjunction, condition: &Condition) -> bool {
        let item = self.items.get(condition.items[0]);
        let is_dependent = condition.is_single_valued() || self.items.cuts.iter().any(|cuts| cuts.field == item.field);
        is_dependent && conjunction.conditions.iter().any(|other| self.items.get(other.items[0]).field == item.field)
    }

    pub(super) fn count_extent(&self, items: &[ItemId]) -> ClassCounts {
        self.classes.count_extent(items)
    }

    /// Returns the overlap of each condition of `conjunction`, which has `support`, with all the others.
    pub(super) fn list_overlaps(&self, conjunction: &Conjunction, support: u32) -> Vec<Overlap> {
        (0..conjunction.conditions.len())
            .map(|index| self.get_overlap_with_others(conjunction, index, support))
            .collect()
    }

    pub(super) fn get_overlap_with_others(&self, conjunction: &Conjunction, index: usize, support: u32) -> Overlap {
        let other_counts = self.count_extent(&conjunction.list_items(Some(index)));
        self.get_null_overlap(&conjunction.conditions[index], &other_counts, support)
    }

    /// Returns the overlap of `condition` with a fixed node set that has `set_counts`.
    pub(super) fn get_null_overlap(&self, condition: &Condition, set_counts: &ClassCounts, observed: u32) -> Overlap {
        let set_size = sum_counts(set_counts);
        let first_class = set_counts[0].0 as usize;
        let node_type = self.class_types[first_class];
        let is_uniform =
            condition.column.is_none_or(|column| self.multi_valued_columns[column as usize][first_class].is_uniform);
        if is_uniform && set_counts.iter().all(|&(class, _)| self.class_types[class as usize] == node_type) {
            let size = u64::from(self.type_sizes[node_type as usize]);
            let success_count = find_weight(condition, node_type).map_or(0, |weight| weight.count.into());
            let probability = success_count as f64 / size as f64;
            return Overlap {
                observed: observed.into(),
                set_size,
                probability,
                population: Some((size, success_count)),
            };
        }
        let expected_counts =
            set_counts.iter().map(|&(class, count)| f64::from(count) * self.get_probability(condition, class));
        let probability = (expected_counts.sum::<f64>() / set_size as f64).min(1.0);
        Overlap { observed: observed.into(), set_size, probability, population: None }
    }

    /// Returns the overlap of the rule `antecedent` → `conclusion`, which holds for all of its `support` nodes, within
    /// the nodes of the simpler rule that lacks the condition at `omitted_index`.
    pub(super) fn get_simpler_rule_overlap(
        &self,
        (antecedent, conclusion): (&Conjunction, &Condition),
        omitted_index: usize,
        support: u32,
    ) -> Overlap {
        let mut items = antecedent.list_items(Some(omitted_index));
        let size = sum_counts(&self.count_extent(&items));
        items.extend(conclusion.items.iter().copied());
        let success_count = sum_counts(&self.count_extent(&items));
        let (support, probability) = (support.into(), success_count as f64 / size as f64);
        Overlap { observed: support, set_size: support, probability, population: Some((size, success_count)) }
    }

    fn get_probability(&self, condition: &Condition, class: u32) -> f64 {
        let node_type = self.class_types[class as usize];
        let Some(weight) = find_weight(condition, node_type) else { return 0.0 };
        match condition.column {
            None => f64::from(weight.count) / f64::from(self.type_sizes[node_type as usize]),
            Some(column) => {
                let factor = self.multi_valued_columns[column as usize][class as usize].factor;
                ConfigurationModel::get_probability(factor, weight.factor)
            }
        }
    }

    /// Returns the expected number of nodes of a set with `set_counts` that satisfy all `conditions`, given that they
    /// all satisfy `given_conditions`.
    ///
    /// A node's item count is fixed, so each item that it has lowers the probability of the next one in that column.
    /// This is corrected to first order, which is exact in the limit of rare items.
    pub(super) fn compute_expected_count(
        &self,
        set_counts: &ClassCounts,
        given_conditions: &[Condition],
        conditions: &[Condition],
    ) -> f64 {
        let mut used_capacities = SmallVec::<f64, 2>::new();
        let get_expected_count = |&(class, count): &(u32, u32)| {
            used_capacities.clear();
            used_capacities.resize(self.multi_valued_columns.len(), 0.0);
            let mut expected_count = f64::from(count);
            for (index, condition) in given_conditions.iter().chain(conditions).enumerate() {
                let mut probability = self.get_probability(condition, class);
                if let Some(column) = condition.column.map(|column| column as usize) {
                    let variance = self.multi_valued_columns[column][class as usize].item_count_variance;
                    let used_capacity = used_capacities[column];
                    used_capacities[column] += 1.0 - probability;
                    probability *= (1.0 - (1.0 - probability) * used_capacity / variance.max(f64::EPSILON)).max(0.0);
                }
                if index >= given_conditions.len() {
                    expected_count *= probability;
                }
            }
            expected_count
        };
        set_counts.iter().map(get_expected_count).sum()
    }

    pub(super) fn compute_expected_support(&self, conjunction: &Conjunction) -> f64 {
        self.compute_expected_count(&self.count_extent(&conjunction.type_items), &[], &conjunction.conditions)
    }
}

fn find_weight(condition: &Condition, node_type: u32) -> Option<TypeWeight> {
    let index = condition.weights.binary_search_by_key(&node_type, |weight| weight.node_type).ok()?;
    Some(condition.weights[index])
}

/// Splits each class by the `values` of its nodes, and numbers the new classes in order of first appearance.
fn refine_classes(node_classes: Vec<u32>, values: impl AsRef<[u32]>) -> Vec<u32> {
    let mut class_ids = FxHashMap::default();
    let get_class_id = |key| {
        let next_id = class_ids.len() as u32;
        *class_ids.entry(key).or_insert(next_id)
    };
    node_classes.into_iter().zip(values.as_ref()).map(get_class_id).collect()
}
