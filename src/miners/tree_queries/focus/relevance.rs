//! Recognises the significant rules that are about other nodes than the focus, or only about a period, so that a summary can leave them out.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bits::{BitSet, count_common, count_members};
use super::items::Items;
use super::strata::{STRATUM_COUNT, Strata};
use super::vocabulary::{is_event, is_known_noun, is_product, is_year_field};
use crate::graph::binning::parse_float;

/// Two conditions on one path restate a rule about the next node if this share of the rarer one's nodes satisfy both.
const MIN_RESTATED_SHARE: f64 = 0.8;

/// A condition that fewer orders or other events than this give to the focus nodes describes those events.
const MIN_EVENT_COUNT: u32 = 15;

/// Something accounts for a rule if less than this share of its excess support remains.
pub(super) const MIN_REMAINING_EXCESS: f64 = 0.4;

pub(super) struct RelevanceFilter<'a> {
    items: &'a Items<'a>,
    /// The results of [`Items::compute_witnesses`], by item and depth.
    witnesses: FxHashMap<(u32, usize), BitSet>,
    /// The results of [`group_by_year`], by path.
    periods: FxHashMap<usize, Strata>,
}

impl<'a> RelevanceFilter<'a> {
    pub(super) fn new(items: &'a Items<'a>) -> Self {
        Self { items, witnesses: FxHashMap::default(), periods: FxHashMap::default() }
    }

    pub(super) fn is_relevant(&mut self, premises: &[u32], conclusion: u32) -> bool {
        let ids = || premises.iter().copied().chain([conclusion]);
        let is_repetition = |&premise: &u32| {
            self.compares_one_measure(premise, conclusion) || self.compares_parallel_records(premise, conclusion)
        };
        !ids().any(|id| self.is_about_siblings(id) || self.names_dated_row(id))
            && !premises.iter().any(is_repetition)
            && !self.is_restatement(premises, conclusion)
            && !ids().any(|id| self.has_few_events(id))
    }

    /// Whether both sides of a rule merely belong to the same years, as two teams of one era do. A node's year is its
    /// own, or the latest along the path of a condition. A rule that names a year may be about the period, unless
    /// it only dates one of many linked rows other than goods.
    pub(super) fn is_explained_by_period(&mut self, premises: &[u32], conclusion: u32, antecedent: &[u64]) -> bool {
        let (items, ids) = (self.items, premises.iter().copied().chain([conclusion]));
        let is_year = |id: u32| items.get_column(items.get(id).feature).is_some_and(|it| is_year_field(&it.field));
        let can_have_trend = |id: u32| {
            items.is_to_one(items.get(id).feature.path)
                || is_product(&items.graph.get_noun(items.graph.get_end_type(&items.get_path(id).relations)))
        };
        if ids.clone().any(is_year) && ids.clone().all(can_have_trend) {
            return false;
        }
        let find_dated_path =
            |id: u32| items.get_path(id).prefixes.iter().copied().find(|&path| find_year_field(items, path).is_some());
        let conclusion = &items.get(conclusion).extent;
        ids.filter_map(find_dated_path).unique().any(|path| {
            let periods = self.periods.entry(path).or_insert_with(|| group_by_year(items, path));
            let histograms =
                [&items.compute_extent([])[..], antecedent, conclusion].map(|set| periods.count_by_stratum(set));
            let compute_expected =
                |[population, left, right]: [u32; 3]| f64::from(left) * f64::from(right) / f64::from(population.max(1));
            let expected: f64 = (0..STRATUM_COUNT).map(|year| compute_expected(histograms.map(|it| it[year]))).sum();
            let support = f64::from(count_common(antecedent, conclusion));
            let excess = support - compute_expected(histograms.map(|it| it.iter().sum()));
            support - expected < MIN_REMAINING_EXCESS * excess
        })
    }

    /// Whether the item leads to a shared parent and then to its many neighbours, or to an aggregate of those.
    fn is_about_siblings(&self, id: u32) -> bool {
        let items = self.items;
        items.graph.starts_at_shared_parent(&items.get_path(id).relations)
            && (!items.is_to_one(items.get(id).feature.path) || self.find_aggregated_relation(id).is_some())
    }

    /// Whether the item names one of the many dated rows that a node is linked to, such as one race of a driver.
    fn names_dated_row(&self, id: u32) -> bool {
        let (items, feature) = (self.items, self.items.get(id).feature);
        feature.column.is_none()
            && !items.is_to_one(feature.path)
            && find_year_field(items, feature.path).is_some()
            && !is_known_noun(&items.graph.get_noun(items.graph.get_end_type(&items.get_path(id).relations)))
    }

    fn find_aggregated_relation(&self, id: u32) -> Option<usize> {
        let (graph, column) = (self.items.graph, self.items.get_column(self.items.get(id).feature)?);
        graph.find_aggregated_relation(graph.get_end_type(&self.items.get_path(id).relations), column)
    }

    /// Whether the items come from two tables that both link the focus to one other type: the results and the standings
    /// of a driver in each race.
    fn compares_parallel_records(&self, premise: u32, conclusion: u32) -> bool {
        let graph = self.items.graph;
        let find_relation = |id: u32| {
            let relation = self.items.get_path(id).relations.first().copied();
            relation.or_else(|| self.find_aggregated_relation(id)).filter(|&it| !graph.get_index(it).is_to_one)
        };
        let list_linked_types = |relation: usize| {
            let far_type = graph.relations[relation].far_type;
            let is_child = !graph.get_index(relation).has_fan_in;
            let references =
                graph.find_relations(far_type).filter(move |&id| is_child && graph.get_index(id).is_to_one);
            references.map(|id| graph.relations[id].far_type).chain([far_type]).filter(|&it| it != graph.focus_type)
        };
        find_relation(premise).zip(find_relation(conclusion)).is_some_and(|(left, right)| {
            left != right && list_linked_types(left).any(|it| list_linked_types(right).contains(&it))
        })
    }

    fn get_witnesses(&mut self, id: u32, depth: usize) -> &BitSet {
        self.witnesses.entry((id, depth)).or_insert_with(|| self.items.compute_witnesses(id, depth))
    }

    /// Whether the rule belongs to a run with another focus: it is all about one parent, or a premise and the
    /// conclusion hold at nearly the same neighbours.
    fn is_restatement(&mut self, premises: &[u32], conclusion: u32) -> bool {
        let items = self.items;
        let Some(&relation) = items.get_path(conclusion).relations.first() else { return false };
        let shares_edge = |&id: &u32| items.get_path(id).relations.first() == Some(&relation);
        if items.graph.get_index(relation).is_to_one {
            // The country of which a city is the capital is also the city's country.
            let is_inverse = |&other: &usize| {
                let (index, [own, other]) =
                    (items.graph.get_index(other), [relation, other].map(|id| &items.graph.relations[id]));
                index.is_to_one && !index.has_fan_in && own.far_type == other.far_type && own.arrow != other.arrow
            };
            let has_inverse = |&id: &u32| items.get_path(id).relations.first().is_some_and(is_inverse);
            return premises.iter().all(|id| shares_edge(id) || has_inverse(id));
        }
        // Two link tables between the same tables mostly lead to the same neighbours.
        let get_far_type = |&relation: &usize| items.graph.relations[relation].far_type;
        let shares_edge = |&id: &u32| {
            let far_type = items.get_path(id).relations.first().map(get_far_type);
            let has_own_type = get_far_type(&relation) == items.graph.focus_type;
            shares_edge(&id) || !has_own_type && far_type == Some(get_far_type(&relation))
        };
        let is_neighbour = |id: u32| items.get(id).feature.column.is_none() && items.get_path(id).relations.len() == 1;
        let pairs = premises.iter().copied().filter(shares_edge).map(|premise| [premise, conclusion]);
        pairs.filter(|pair| !pair.iter().all(|&id| is_neighbour(id))).any(|pair| {
            let [left_count, right_count] = pair.map(|id| count_members(self.get_witnesses(id, 1)));
            let [left, right] = pair.map(|id| &self.witnesses[&(id, 1)]);
            f64::from(count_common(left, right)) >= MIN_RESTATED_SHARE * f64::from(left_count.min(right_count))
        })
    }

    /// Whether both items reach one fact by different routes: the price of a line and that of its product, the means
    /// of one column in two link tables, or one node through two link tables. Two numbers in one
    /// column of many rows, such as two positions in a race, follow from the number of those rows.
    fn compares_one_measure(&self, premise: u32, conclusion: u32) -> bool {
        let items = self.items;
        let [left, right] = [premise, conclusion].map(|id| items.get(id));
        let [left_type, right_type] =
            [premise, conclusion].map(|id| items.graph.get_end_type(&items.get_path(id).relations));
        let [left_aggregate, right_aggregate] = [left, right].map(|item| {
            items.get_derived_field(item.feature).filter(|it| it.derivation.is_aggregate()).map(|it| it.column)
        });
        let is_same_number = items.is_range(premise)
            && items.is_range(conclusion)
            && (left_type != right_type
                || left.feature != right.feature && left.feature.path.min(right.feature.path) > 0)
            && left.condition.get_field() == right.condition.get_field();
        let is_same_node = left.feature.column.is_none()
            && left.condition.terminal == right.condition.terminal
            && left_type != items.graph.focus_type
            && !items.is_single_valued(right.feature);
        let are_positions = left.feature == right.feature
            && items.get_column(left.feature).is_some_and(|column| !column.field.is_empty())
            && !items.is_to_one(left.feature.path)
            && [left, right].iter().all(|item| item.condition.format_value().parse::<u8>().is_ok());
        are_positions || is_same_number || is_same_node || left_aggregate.is_some() && left_aggregate == right_aggregate
    }

    /// Whether the item holds for its nodes because they share a few events: the products of two large orders.
    fn has_few_events(&mut self, id: u32) -> bool {
        let (items, graph, path) = (self.items, self.items.graph, self.items.get_path(id));
        (1..=path.relations.len()).any(|depth| {
            is_event(&graph.get_noun(graph.get_end_type(&path.relations[..depth])))
                && !items.is_to_one(path.prefixes[depth])
                && count_members(self.get_witnesses(id, depth)) < MIN_EVENT_COUNT.min(items.get(id).support)
        })
    }
}

/// The field with the year of the nodes at the end of `path`.
fn find_year_field<'a>(items: &Items<'a>, path: usize) -> Option<&'a str> {
    let columns = items.graph.get_columns(items.graph.get_end_type(&items.paths[path].relations));
    columns.iter().map(|column| column.field.as_str()).find(|field| is_year_field(field))
}

/// Groups the focus nodes by the latest year at the end of `path`. The nodes without one are in stratum 0.
fn group_by_year(items: &Items, path: usize) -> Strata {
    let (graph, relations) = (items.graph, &items.paths[path].relations);
    let (end_type, field) = (graph.get_end_type(relations), find_year_field(items, path).unwrap_or_default());
    let groups = graph.cells.find_groups(end_type, graph.graph.find_field(field)).iter();
    let groups = groups.filter_map(|it| Some((parse_float(graph.graph.get_attribute(it.attribute).value)?, it)));
    let groups = groups.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let mut strata = vec![0; graph.get_members(end_type).len()];
    for (rank, (_, group)) in groups.iter().enumerate() {
        let stratum = (1 + rank / groups.len().div_ceil(STRATUM_COUNT - 1)) as u8;
        graph.cells.get_nodes(group).iter().for_each(|&node| strata[node as usize] = stratum);
    }
    Strata::new(graph.propagate_back(relations, strata, u8::max))
}
