//! The edges and attributes of a graph, grouped by node type. Within a type, nodes have *local* indices from 0.

use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bits::{BitSet, create_set, select_indexes, transpose_masks};
use super::columns::{CellIndex, Column};
use super::condition::Step;
use super::vocabulary::{is_known_noun, split_event_line};
use crate::graph::{Adjacency, DerivedField, Graph, LabelId, NodeId};
use crate::levelwise::{GraphStatistics, Labels};
use crate::miners::tree_queries::focus_options::FocusError;
use crate::pattern::tree::Arrow;
use crate::text::{to_singular, to_words};

/// The values of `focus` that are not labels.
pub(in crate::miners::tree_queries) const ALL_NODES: &str = "all";
const SIDES: [&str; 2] = ["source", "target"];

pub(super) struct TypedGraph<'a> {
    pub graph: &'a Graph,
    /// The labels that queries print. With node labels, a type is a label id.
    pub labels: Labels,
    pub focus_type: usize,
    /// The value of `focus`, spelled as the graph's label if it is one.
    pub focus_name: String,
    /// For each node, its types with its local index in each. The primary one comes first.
    memberships: Adjacency<[u32; 2]>,
    members: Adjacency<NodeId>,
    /// For each kind of edge, its local source and target indices.
    edge_groups: Vec<Vec<[u32; 2]>>,
    pub relations: Vec<Relation>,
    pub cells: CellIndex,
    columns: Vec<OnceLock<Vec<Column>>>,
}

/// The edges with one label and direction from the nodes of `near_type` to those of `far_type`.
pub(super) struct Relation {
    pub near_type: usize,
    pub arrow: Arrow,
    pub label: LabelId,
    pub far_type: usize,
    /// Each edge group, with whether its targets are the near nodes.
    sources: Vec<(usize, bool)>,
    index: OnceLock<RelationIndex>,
}

pub(super) struct RelationIndex {
    /// For each far node, its distinct near nodes.
    pub near_nodes: Adjacency<u32>,
    /// No near node has several far nodes.
    pub is_to_one: bool,
    /// Some far node has several near nodes.
    pub has_fan_in: bool,
    /// Most of its edges are loops.
    pub is_reflexive: bool,
}

impl<'a> TypedGraph<'a> {
    pub(super) fn new(graph: &'a Graph, focus: &str) -> Result<Self, FocusError> {
        let statistics = GraphStatistics::from_graph(graph);
        let (types, focus_type, focus_label) = assign_types(graph, &statistics, focus)?;
        let type_count = graph.label_count().max(SIDES.len());
        let secondary_labels = if focus_label.is_some() { graph.secondary_labels() } else { &[] };
        let (mut memberships, mut member_counts, mut secondary) =
            (Adjacency::default(), vec![0; type_count], secondary_labels.iter());
        for node in graph.nodes() {
            let labels = secondary.take_while_ref(|pair| pair.0 == node).map(|pair| pair.1.0);
            memberships.push(std::iter::once(types[node.index()]).chain(labels).map(|node_type| {
                member_counts[node_type as usize] += 1;
                [node_type, member_counts[node_type as usize] - 1]
            }));
        }
        let get_memberships = |node: NodeId| memberships.row(node.index()).iter().copied();
        let members =
            graph.nodes().flat_map(|node| get_memberships(node).map(move |[node_type, _]| (node_type as usize, node)));
        let members = Adjacency::from_pairs(type_count, members);

        let (mut keys, mut edge_groups) = (Vec::new(), Vec::<Vec<[u32; 2]>>::new());
        // Most labels have one group, so the latest group of each label saves a lookup.
        let (mut group_ids, mut latest_groups) = (FxHashMap::default(), vec![0; graph.label_count()]);
        for edge in graph.edges() {
            for [source_type, source] in get_memberships(edge.source) {
                for [target_type, target] in get_memberships(edge.target) {
                    let key = ([source_type as usize, target_type as usize], edge.label, edge.directed);
                    let group = &mut latest_groups[edge.label.index()];
                    if keys.get(*group) != Some(&key) {
                        *group = *group_ids.entry(key).or_insert_with(|| {
                            keys.push(key);
                            edge_groups.push(Vec::new());
                            keys.len() - 1
                        });
                    }
                    edge_groups[*group].push([source, target]);
                }
            }
        }
        let mut sources = Vec::new();
        for (group, ([source_type, target_type], label, is_directed)) in keys.into_iter().enumerate() {
            // In a graph with both kinds of edge, an undirected one matches either direction.
            let arrows: &[[Arrow; 2]] = match is_directed {
                true => &[[Arrow::Out, Arrow::In]],
                false if statistics.is_undirected => &[[Arrow::Undirected; 2]],
                false => &[[Arrow::Out, Arrow::In], [Arrow::In, Arrow::Out]],
            };
            for &[forward, backward] in arrows {
                sources.push(((source_type, forward, label, target_type), (group, false)));
                sources.push(((target_type, backward, label, source_type), (group, true)));
            }
        }
        sources.sort_unstable();
        let relations = sources.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let ((near_type, arrow, label, far_type), sources) =
                (group[0].0, group.iter().map(|entry| entry.1).collect());
            Relation { near_type, arrow, label, far_type, sources, index: OnceLock::new() }
        });

        Ok(Self {
            graph,
            labels: Labels::new(statistics.has_edge_labels(), focus_label.is_some()),
            focus_type,
            focus_name: focus_label.unwrap_or(focus).to_owned(),
            relations: relations.collect(),
            cells: CellIndex::new(graph, &members),
            columns: (0..type_count).map(|_| OnceLock::new()).collect(),
            memberships,
            members,
            edge_groups,
        })
    }

    pub(super) fn get_members(&self, node_type: usize) -> &[NodeId] {
        self.members.row(node_type)
    }

    pub(super) fn count_focus_nodes(&self) -> usize {
        self.get_members(self.focus_type).len()
    }

    /// The local index of `node`, if it has `node_type`.
    pub(super) fn find_local_index(&self, node: NodeId, node_type: usize) -> Option<u32> {
        self.memberships.row(node.index()).iter().find(|entry| entry[0] as usize == node_type).map(|entry| entry[1])
    }

    pub(super) fn get_primary_type(&self, node: NodeId) -> usize {
        self.memberships.row(node.index())[0][0] as usize
    }

    /// `None` if the types are not labels.
    pub(super) fn get_type_label(&self, node_type: usize) -> Option<&'a str> {
        self.labels.uses_node_labels().then(|| self.graph.label_name(LabelId(node_type as u32)))
    }

    /// The singular noun for the nodes of `node_type`.
    pub(super) fn get_noun(&self, node_type: usize) -> String {
        match self.get_type_label(node_type) {
            Some(label) if !label.is_empty() => {
                let words = split_event_line(to_words(label));
                let words = words.trim_start_matches("tbl ").trim_end_matches(" table").trim_end_matches(" tbl");
                let noun = to_singular(words);
                // A single table is often named after its topic, and not after what a row is.
                let is_topic = self.graph.edges().is_empty() && noun == words && !is_known_noun(&noun);
                match () {
                    () if is_topic => "row".to_owned(),
                    // A name such as `HallOfFame`, `sales-2024` or `pitching` has no plural.
                    () if noun.contains(" of ") || noun.contains(['-', '.']) => format!("{label} record"),
                    () if words.ends_with("ing") && !is_known_noun(words) => format!("{words} record"),
                    () => noun,
                }
            }
            _ if !self.graph.edges().is_empty() => "node".to_owned(),
            _ if self.focus_name != ALL_NODES => to_singular(&to_words(&self.focus_name)),
            _ => if self.graph.find_field("").is_empty() { "node" } else { "basket" }.to_owned(),
        }
    }

    /// The type at the end of a path of `relations` from the focus.
    pub(super) fn get_end_type(&self, relations: &[usize]) -> usize {
        relations.last().map_or(self.focus_type, |&relation| self.relations[relation].far_type)
    }

    /// Whether the first of `relations` leads each node to at most one node, which others may share.
    pub(super) fn starts_at_shared_parent(&self, relations: &[usize]) -> bool {
        relations.first().map(|&id| self.get_index(id)).is_some_and(|index| index.is_to_one && index.has_fan_in)
    }

    /// The ids of the relations that start at `node_type`.
    pub(super) fn find_relations(&self, node_type: usize) -> std::ops::Range<usize> {
        let start = self.relations.partition_point(|relation| relation.near_type < node_type);
        start..self.relations.partition_point(|relation| relation.near_type <= node_type)
    }

    pub(super) fn to_step(&self, relation: usize) -> Step {
        let Relation { arrow, label, far_type, .. } = self.relations[relation];
        let edge_label = self.labels.uses_edge_labels().then(|| self.graph.label_name(label).to_owned());
        Step { arrow, edge_label, node_label: self.get_type_label(far_type).map(str::to_owned) }
    }

    /// The number of steps of one pass over `relation`.
    pub(super) fn estimate_pass_cost(&self, relation: usize) -> u64 {
        let Relation { near_type, far_type, ref sources, .. } = self.relations[relation];
        let edge_count: usize = sources.iter().map(|source| self.edge_groups[source.0].len()).sum();
        (edge_count + self.get_members(near_type).len() + self.get_members(far_type).len()) as u64
    }

    pub(super) fn get_index(&self, relation: usize) -> &RelationIndex {
        let Relation { near_type, far_type, sources, index, .. } = &self.relations[relation];
        index.get_or_init(|| {
            let pairs = sources.iter().flat_map(|&(group, is_reversed)| {
                let [near, far] = if is_reversed { [1, 0] } else { [0, 1] };
                self.edge_groups[group].iter().map(move |edge| (edge[far] as usize, edge[near]))
            });
            let near_nodes = Adjacency::from_pairs_deduplicated(self.get_members(*far_type).len(), pairs);
            let mut is_seen = vec![false; self.get_members(*near_type).len()];
            let is_to_one =
                near_nodes.entries().iter().all(|&near| !std::mem::replace(&mut is_seen[near as usize], true));
            let has_fan_in = (0..near_nodes.row_count()).any(|far| near_nodes.row(far).len() > 1);
            let loops = (0..near_nodes.row_count()).filter(|&far| near_nodes.row(far).contains(&(far as u32)));
            let is_reflexive = near_type == far_type && 2 * loops.count() > near_nodes.entries().len();
            RelationIndex { near_nodes, is_to_one, has_fan_in, is_reflexive }
        })
    }

    pub(super) fn get_columns(&self, node_type: usize) -> &[Column] {
        let node_count = self.get_members(node_type).len();
        self.columns[node_type].get_or_init(|| self.cells.build_columns(self.graph, node_type, node_count))
    }

    /// For an aggregate over links at the nodes of `node_type`, the relation of those links.
    pub(super) fn find_aggregated_relation(&self, node_type: usize, column: &Column) -> Option<usize> {
        let label = DerivedField::parse(&column.field)?.get_edge_label()?;
        self.find_relations(node_type).find(|&id| self.graph.label_name(self.relations[id].label) == label)
    }

    /// For an aggregate over links, the number of those links at each node of `node_type`.
    pub(super) fn count_aggregated_links(&self, node_type: usize, column: &Column) -> Option<Vec<u32>> {
        let relation = self.find_aggregated_relation(node_type, column)?;
        let far_count = self.get_members(self.relations[relation].far_type).len();
        Some(self.propagate_back(&[relation], vec![1; far_count], u32::saturating_add))
    }

    /// Moves the values of the far nodes of `relations` to their near nodes. `merge` combines those that meet.
    pub(super) fn propagate_back<T: Copy + Default + PartialEq>(
        &self,
        relations: &[usize],
        far_values: Vec<T>,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        relations.iter().rev().fold(far_values, |far_values, &relation| {
            let mut values = vec![T::default(); self.get_members(self.relations[relation].near_type).len()];
            let near_nodes = &self.get_index(relation).near_nodes;
            for (far, &value) in far_values.iter().enumerate() {
                if value == T::default() {
                    continue;
                }
                for &near in near_nodes.row(far) {
                    values[near as usize] = merge(values[near as usize], value);
                }
            }
            values
        })
    }

    /// For each of at most 64 lists of nodes of `end_type`, returns the nodes that reach one of them along `relations`.
    pub(super) fn compute_extents(&self, relations: &[usize], end_type: usize, terminals: &[&[u32]]) -> Vec<BitSet> {
        if relations.is_empty() {
            return terminals.iter().map(|nodes| create_set(self.get_members(end_type).len(), nodes)).collect();
        }
        if let [nodes] = terminals {
            let mut flags = vec![0u8; self.get_members(end_type).len()];
            for &node in *nodes {
                flags[node as usize] = 1;
            }
            return vec![select_indexes(&self.propagate_back(relations, flags, |_, flag| flag), 1)];
        }
        let mut masks = vec![0u64; self.get_members(end_type).len()];
        for (bit, nodes) in terminals.iter().enumerate() {
            nodes.iter().for_each(|&node| masks[node as usize] |= 1 << bit);
        }
        transpose_masks(&self.propagate_back(relations, masks, |left, right| left | right), terminals.len())
    }
}

/// Returns the type of each node, the type that `focus` names, and its label if it has one.
fn assign_types<'a>(
    graph: &'a Graph,
    statistics: &GraphStatistics,
    focus: &str,
) -> Result<(Vec<u32>, usize, Option<&'a str>), FocusError> {
    let is_node_label = |&label: &LabelId| {
        statistics.has_nodes_with_label(label) || graph.secondary_labels().iter().any(|pair| pair.1 == label)
    };
    let labels = (1..graph.label_count() as u32).map(LabelId).filter(is_node_label);
    let normalise = |name: &str| to_singular(&to_words(name)).replace(' ', "");
    let exact = labels.clone().find(|&label| graph.label_name(label) == focus);
    if let Some(label) =
        exact.or_else(|| labels.clone().find(|&label| normalise(graph.label_name(label)) == normalise(focus)))
    {
        let types = graph.nodes().map(|node| graph.node_label(node).0).collect();
        return Ok((types, label.index(), Some(graph.label_name(label))));
    }
    // Without edges and labels there is one kind of node, and `focus` only gives it a name.
    if focus == ALL_NODES || (graph.edges().is_empty() && labels.clone().next().is_none()) {
        return Ok((vec![0; graph.node_count()], 0, None));
    }
    let mut types = vec![0; graph.node_count()];
    graph.edges().iter().for_each(|edge| types[edge.target.index()] = 1);
    let is_bipartite = graph.edges().iter().all(|edge| edge.directed && types[edge.source.index()] == 0);
    let sides = if is_bipartite && !graph.edges().is_empty() { &SIDES[..] } else { &[] };
    match sides.iter().position(|&side| side == focus) {
        Some(side) => Ok((types, side, None)),
        None => {
            let choices = labels.map(|label| graph.label_name(label)).chain(sides.iter().copied()).chain([ALL_NODES]);
            Err(FocusError::UnknownType { name: focus.to_owned(), choices: choices.map(str::to_owned).collect() })
        }
    }
}
