//! Finds the frequent conditions. An *item* is a condition in terms of ids, with its extent.

use std::sync::Arc;

use itertools::Itertools;

use super::bits::{BitSet, count_members, create_full_set, intersect_with};
use super::columns::Column;
use super::condition::{Condition, Terminal};
use super::typed_graph::TypedGraph;
use super::vocabulary::{is_customer, is_event};
use crate::Result;
use crate::graph::{DerivedField, NodeId};
use crate::levelwise::Directions;
use crate::miners::tree_queries::focus_options::DEFAULT_MAX_DEPTH;
use crate::pattern::tree::{Arrow, AttributeTest, ValueSet};
use crate::search::{RunContext, SupportSample, round_up_support};

/// Without `max_depth`, the paths of one more edge are skipped if their extents take more steps than this.
const MAX_DEPTH_COST: u64 = 400_000_000;
const MAX_PATHS_PER_DEPTH: usize = 2_000;

/// An automatic support admits the conditions whose pairs take this many word operations, within the range below.
const MAX_PAIR_COST: usize = 1_500_000_000;
const ITEM_COUNT_RANGE: [usize; 2] = [400, 4_000];

/// A few nodes give no evidence about many conditions, so their number limits those too.
const ITEMS_PER_NODE: usize = 5;

/// An attribute of at most this many nodes stands for those nodes.
const MAX_IDENTIFIED_NODES: usize = 2;

/// Without `max_depth`, longer paths are skipped if they raise an automatic support above 1 in this many focus nodes.
const MAX_SUPPORT_DIVISOR: u64 = 20;

pub(super) struct Path {
    pub relations: Vec<usize>,
    /// The ids of its prefixes by length, from the empty path to itself.
    pub prefixes: Vec<usize>,
    /// For each node at its end, the number of walks from focus nodes. It bounds the support of a constant.
    pub walk_counts: Vec<u32>,
}

/// The conditions of one path and one column, or of one path and its constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Feature {
    pub path: usize,
    pub column: Option<usize>,
}

pub(super) struct Item {
    pub feature: Feature,
    /// The index of the column's value set, or the local index of the constant.
    pub value: u32,
    pub extent: BitSet,
    pub support: u32,
    pub condition: Condition,
    /// The condition in the notation. Patterns list their conditions in the order of `rank`.
    pub text: String,
    pub rank: u32,
    /// Whether a rule may conclude it.
    pub is_conclusion: bool,
    /// Whether it names one of many orders, or a person behind one. Such a rule describes that record, not the data.
    pub is_record_specific: bool,
}

pub(super) struct ItemOptions {
    /// `None` selects a support.
    pub min_support: Option<u64>,
    pub max_depth: Option<usize>,
    pub directions: Directions,
    /// Whether to skip the paths that return to the focus type from another type, mostly follow loops, or lead to the many
    /// neighbours of a shared parent.
    pub skips_returns: bool,
}

pub(super) struct Items<'a> {
    pub graph: &'a TypedGraph<'a>,
    pub paths: Vec<Arc<Path>>,
    /// The conclusions come first. Each part is in ascending order of support, which keeps prefix extents small.
    pub items: Vec<Item>,
    pub min_support: u64,
    /// The number of edges up to which paths were searched.
    pub max_depth: usize,
}

impl<'a> Items<'a> {
    /// `is_conclusion` selects the conditions that rules may conclude.
    pub(super) fn find(
        graph: &'a TypedGraph<'a>,
        options: &ItemOptions,
        is_conclusion: impl Fn(&Condition) -> bool,
        context: &RunContext,
    ) -> Result<Self> {
        let node_count = graph.count_focus_nodes() as u64;
        let lowest_support = round_up_support((node_count / 10).clamp(2, 5).max(node_count / 1000));
        let mut items = Self {
            graph,
            paths: Vec::new(),
            items: Vec::new(),
            min_support: options.min_support.unwrap_or(lowest_support).max(1),
            max_depth: options.max_depth.unwrap_or(DEFAULT_MAX_DEPTH),
        };
        let mut paths = 0..0;
        for depth in 0..=items.max_depth {
            context.start_stage(format!("conditions of {depth} edges"), None);
            let is_optional = options.max_depth.is_none() && depth > 1;
            let first_path = items.paths.len();
            if depth == 0 {
                let walk_counts = vec![1; node_count as usize];
                items.paths.push(Arc::new(Path { relations: Vec::new(), prefixes: vec![0], walk_counts }));
            }
            if !(items.add_paths(paths, options, is_optional, context)?
                && items.add_items(first_path, options.min_support.is_none(), is_optional, context)?)
            {
                items.paths.truncate(first_path);
                items.max_depth = depth - 1;
                break;
            }
            paths = first_path..items.paths.len();
        }
        items.items.sort_by(|a, b| (a.condition.steps.len(), &a.text).cmp(&(b.condition.steps.len(), &b.text)));
        for (rank, item) in (0..).zip(&mut items.items) {
            (item.rank, item.is_conclusion) = (rank, is_conclusion(&item.condition));
        }
        items.items.sort_by_key(|item| (!item.is_conclusion, item.support));
        Ok(items)
    }

    /// Extends the paths `parents` by one edge. Returns false if that `is_optional` and too expensive.
    fn add_paths(
        &mut self,
        parents: std::ops::Range<usize>,
        options: &ItemOptions,
        is_optional: bool,
        context: &RunContext,
    ) -> Result<bool> {
        let (graph, mut cost, first_path) = (self.graph, 0, self.paths.len());
        for parent in parents {
            let parent = self.paths[parent].clone();
            let previous = parent.relations.last().map(|&relation| &graph.relations[relation]);
            for id in graph.find_relations(graph.get_end_type(&parent.relations)) {
                let relation = &graph.relations[id];
                let is_reversal = previous.is_some_and(|previous| {
                    (previous.label, previous.arrow.reversed()) == (relation.label, relation.arrow)
                });
                let is_return = relation.far_type == graph.focus_type && relation.near_type != graph.focus_type;
                let is_against_direction = options.directions == Directions::Out && relation.arrow == Arrow::In;
                let leads_to_siblings =
                    || graph.starts_at_shared_parent(&parent.relations) && !graph.get_index(id).is_to_one;
                if is_reversal
                    || is_against_direction
                    || (options.skips_returns && (is_return || graph.get_index(id).is_reflexive || leads_to_siblings()))
                {
                    continue;
                }
                context.check_cancelled()?;
                cost += graph.estimate_pass_cost(id);
                if is_optional && (cost > MAX_DEPTH_COST || self.paths.len() - first_path > MAX_PATHS_PER_DEPTH) {
                    return Ok(false);
                }
                let near_nodes = &graph.get_index(id).near_nodes;
                let walk_counts =
                    (0..near_nodes.row_count()).map(|far| parent.count_walks(near_nodes.row(far))).collect_vec();
                if walk_counts.iter().map(|&count| u64::from(count)).sum::<u64>() >= self.min_support {
                    let [relations, prefixes] =
                        [[&parent.relations, &[id][..]], [&parent.prefixes, &[self.paths.len()][..]]]
                            .map(|parts| parts.concat());
                    self.paths.push(Arc::new(Path { relations, prefixes, walk_counts }));
                }
            }
        }
        Ok(true)
    }

    /// Adds the frequent conditions of the paths from `first_path` on. Returns false, and changes nothing, if they are
    /// `is_optional` and too many.
    fn add_items(
        &mut self,
        first_path: usize,
        raises_support: bool,
        is_optional: bool,
        context: &RunContext,
    ) -> Result<bool> {
        let (graph, node_count) = (self.graph, self.graph.count_focus_nodes());
        let (mut candidates, mut cost) = (Vec::new(), 0);
        for path in first_path..self.paths.len() {
            context.check_cancelled()?;
            let mut terminals = self.list_terminals(path);
            terminals.retain(|&(feature, value)| {
                let (nodes, mut walk_count) = (self.get_terminal_nodes(feature, &value), 0);
                nodes.iter().any(|&node| {
                    walk_count += u64::from(self.paths[path].walk_counts[node as usize]);
                    walk_count >= self.min_support
                })
            });
            let pass_cost: u64 = self.paths[path].relations.iter().map(|&id| graph.estimate_pass_cost(id)).sum();
            cost += terminals.len().div_ceil(64) as u64 * pass_cost;
            if is_optional && cost > MAX_DEPTH_COST {
                return Ok(false);
            }
            candidates.extend(terminals.chunks(64).map(<[_]>::to_vec));
        }

        let [min_count, limit] = ITEM_COUNT_RANGE;
        let max_count = (2 * MAX_PAIR_COST / node_count.div_ceil(64).max(1)).isqrt().min(ITEMS_PER_NODE * node_count);
        let max_count = max_count.clamp(min_count, limit);
        let mut sample = SupportSample::from_supports(self.items.iter().map(|item| item.support.into()));
        let (mut min_support, mut found) = (self.min_support, Vec::new());
        let compute_extents = |terminals: Vec<(Feature, u32)>| {
            let relations = &self.paths[terminals[0].0.path].relations;
            let nodes = terminals.iter().map(|(feature, value)| self.get_terminal_nodes(*feature, value)).collect_vec();
            let extents = graph.compute_extents(relations, graph.get_end_type(relations), &nodes);
            Ok(extents
                .into_iter()
                .zip(&terminals)
                .map(|(extent, &terminal)| (count_members(&extent), terminal, extent))
                .collect_vec())
        };
        context.par_map_ordered(candidates, compute_extents, |mut extents| {
            extents.retain(|extent| u64::from(extent.0) >= min_support);
            sample.extend(extents.iter().map(|extent| (extent.0.into(), 1.0)));
            found.append(&mut extents);
            if raises_support && let Some(support) = sample.prune_to_budget(max_count as f64) {
                min_support = min_support.max(round_up_support(support).min(node_count as u64));
                found.retain(|extent| u64::from(extent.0) >= min_support);
            }
            Ok(())
        })?;
        if is_optional && min_support > self.min_support.max(node_count as u64 / MAX_SUPPORT_DIVISOR) {
            return Ok(false);
        }
        self.min_support = min_support;
        self.items.retain(|item| u64::from(item.support) >= min_support);
        for (support, (feature, value), extent) in found {
            let condition = self.build_condition(feature, value);
            let text = condition.format_branch();
            let noun = graph.get_noun(graph.get_end_type(&self.paths[feature.path].relations));
            let is_record_specific = self.get_terminal_nodes(feature, &value).len() <= MAX_IDENTIFIED_NODES
                && !self.is_to_one(feature.path)
                && (is_event(&noun) || (is_customer(&noun) && condition.steps.len() > 1));
            self.items.push(Item {
                feature,
                value,
                extent,
                support,
                condition,
                text,
                rank: 0,
                is_conclusion: true,
                is_record_specific,
            });
        }
        Ok(true)
    }

    /// Every value set and every permitted constant at the end of `path`.
    fn list_terminals(&self, path: usize) -> Vec<(Feature, u32)> {
        let (graph, relations) = (self.graph, &self.paths[path].relations);
        let end_type = graph.get_end_type(relations);
        let focus_type = graph.focus_type;
        let joins_focus_nodes = graph.find_relations(focus_type).any(|id| graph.relations[id].far_type == focus_type);
        // A constant has no label in a query, so a node with several labels is listed under one of them.
        let is_constant = |&node: &NodeId| {
            graph.get_primary_type(node) == end_type
                && (joins_focus_nodes || graph.find_local_index(node, focus_type).is_none())
        };
        let end_nodes = if relations.is_empty() { &[] } else { graph.get_members(end_type) };
        // A query without a node label would also match the other side's nodes that have the same field.
        let is_ambiguous = |column: &Column| {
            let attributes = graph.graph.find_field(&column.field);
            let is_unlabelled_root = relations.is_empty() && !graph.labels.uses_node_labels();
            is_unlabelled_root && !graph.cells.find_groups(1 - end_type, attributes).is_empty()
        };
        let columns = graph.get_columns(end_type).iter().enumerate().filter(|(_, column)| !is_ambiguous(column));
        let values = columns.flat_map(|(index, column)| (0..column.sets.len()).map(move |value| (Some(index), value)));
        let constants = end_nodes.iter().positions(is_constant).map(|value| (None, value));
        values.chain(constants).map(|(column, value)| (Feature { path, column }, value as u32)).collect()
    }

    fn build_condition(&self, feature: Feature, value: u32) -> Condition {
        let (graph, relations) = (self.graph, &self.paths[feature.path].relations);
        let terminal = match self.get_column(feature) {
            Some(Column { field, sets, .. }) => {
                Terminal::Attribute(AttributeTest { field: field.clone(), values: sets[value as usize].clone() })
            }
            None => {
                let node = graph.get_members(graph.get_end_type(relations))[value as usize];
                Terminal::Constant(graph.graph.node_name(node).to_owned())
            }
        };
        Condition { steps: relations.iter().map(|&relation| graph.to_step(relation)).collect(), terminal }
    }

    pub(super) fn get(&self, id: u32) -> &Item {
        &self.items[id as usize]
    }

    pub(super) fn get_path(&self, id: u32) -> &Path {
        &self.paths[self.get(id).feature.path]
    }

    pub(super) fn get_column(&self, feature: Feature) -> Option<&'a Column> {
        let end_type = self.graph.get_end_type(&self.paths[feature.path].relations);
        feature.column.map(|column| &self.graph.get_columns(end_type)[column])
    }

    /// `None` for a constant.
    pub(super) fn get_values(&self, id: u32) -> Option<&'a ValueSet> {
        self.get_column(self.get(id).feature).map(|column| &column.sets[self.get(id).value as usize])
    }

    pub(super) fn is_range(&self, id: u32) -> bool {
        matches!(self.get_values(id), Some(ValueSet::Range { .. }))
    }

    pub(super) fn get_derived_field(&self, feature: Feature) -> Option<DerivedField<'a>> {
        DerivedField::parse(&self.get_column(feature)?.field)
    }

    /// The node in which `item` ends, which must not be an attribute's.
    pub(super) fn get_constant(&self, item: &Item) -> NodeId {
        self.graph.get_members(self.graph.get_end_type(&self.paths[item.feature.path].relations))[item.value as usize]
    }

    /// The local nodes at the end of the path that have `value`.
    pub(super) fn get_terminal_nodes<'b>(&'b self, feature: Feature, value: &'b u32) -> &'b [u32] {
        self.get_column(feature).map_or(std::slice::from_ref(value), |column| column.get_nodes(*value as usize))
    }

    /// The nodes after `depth` edges of the item's path from which the rest of its condition holds.
    pub(super) fn compute_witnesses(&self, id: u32, depth: usize) -> BitSet {
        let (Item { feature, value, .. }, relations) = (self.get(id), &self.get_path(id).relations);
        let nodes = self.get_terminal_nodes(*feature, value);
        self.graph.compute_extents(&relations[depth..], self.graph.get_end_type(relations), &[nodes]).remove(0)
    }

    /// Whether no focus node reaches several nodes along `path`.
    pub(super) fn is_to_one(&self, path: usize) -> bool {
        self.paths[path].relations.iter().all(|&relation| self.graph.get_index(relation).is_to_one)
    }

    /// Whether a focus node has at most one value of `feature`.
    pub(super) fn is_single_valued(&self, feature: Feature) -> bool {
        self.is_to_one(feature.path) && self.get_column(feature).is_none_or(|column| column.value_counts.is_none())
    }

    /// Whether all conditions are the items of a basket: plain attributes, or the constants along one edge.
    pub(super) fn is_basket_data(&self) -> bool {
        let features = self.items.iter().map(|item| item.feature);
        features.clone().all_equal() && features.take(1).all(|feature| self.paths[feature.path].relations.len() <= 1)
    }

    /// The focus nodes that satisfy all of `ids`.
    pub(super) fn compute_extent(&self, ids: impl IntoIterator<Item = u32>) -> BitSet {
        let mut extent = create_full_set(self.graph.count_focus_nodes());
        ids.into_iter().for_each(|id| intersect_with(&mut extent, &self.get(id).extent));
        extent
    }
}

impl Path {
    /// The number of walks that end in `nodes`, saturating.
    fn count_walks(&self, nodes: &[u32]) -> u32 {
        nodes.iter().fold(0, |sum, &node| sum.saturating_add(self.walk_counts[node as usize]))
    }
}
