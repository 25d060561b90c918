//! Edge probabilities under the null models `edges` and `edges-unpaired`.
//!
//! Those models rewire edges only within a *class*: one edge label, one pair of node label sets and, under `edges`, either
//! one-way edges or mutual pairs. Each class has its own configuration model. Loops belong to no class.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::configuration_model::{ConfigurationModel, count_by_degree};
use super::null_model::NullModel;
use crate::Result;
use crate::graph::{Adjacency, Graph, LabelId, NodeId};
use crate::search::RunContext;

/// The direction of an edge, relative to one of its endpoints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Orientation {
    #[default]
    Out,
    In,
    /// An undirected edge, or a pair of opposite edges.
    Mutual,
}

/// An edge, relative to one of its endpoints. It is packed, because a list of these sets the peak memory of a run.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed)]
struct EdgeEnd {
    label: LabelId,
    neighbour: u32,
    orientation: Orientation,
}

/// A class of edges, relative to their near endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeClass {
    pub label: LabelId,
    pub orientation: Orientation,
    pub near_label: LabelId,
    pub far_label: LabelId,
}

impl EdgeClass {
    /// Returns the class of the same edges relative to their other endpoints.
    pub fn reversed(self) -> Self {
        let orientation = [Orientation::In, Orientation::Out, Orientation::Mutual][self.orientation as usize];
        Self { label: self.label, orientation, near_label: self.far_label, far_label: self.near_label }
    }
}

/// The parameters of one node as the near endpoint of one class.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassMember {
    pub node: u32,
    /// The index of the class.
    pub class: u32,
    pub degree: u32,
    /// For [`ConfigurationModel::get_probability`], with the factor of a member of the opposite class.
    pub factor: f64,
}

/// The members of one class that have one degree in it.
#[derive(Clone, Copy, Debug)]
pub struct DegreeGroup {
    pub degree: u32,
    pub node_count: u32,
    pub factor: f64,
}

pub struct EdgeModel {
    /// Sorted.
    classes: Vec<EdgeClass>,
    /// For each class, the index of the same edges relative to their other endpoints.
    opposites: Vec<u32>,
    /// For each class, in ascending order of degree.
    degree_groups: Vec<Vec<DegreeGroup>>,
    /// For each class, its number of members.
    class_sizes: Vec<u64>,
    /// For each node, the label that represents its set of labels in a class.
    node_labels: Vec<LabelId>,
    members_by_class: Adjacency<ClassMember>,
    /// Each row is sorted by class.
    members_by_node: Adjacency<ClassMember>,
}

impl EdgeModel {
    /// `null_model` is [`NullModel::Edges`] or [`NullModel::EdgesUnpaired`].
    pub fn fit(graph: &Graph, null_model: NullModel, context: &RunContext) -> Result<Self> {
        let graph = &*graph.combine_labels();
        let (classes, members) = count_degrees(graph, null_model, context)?;
        let degree_counts = classes.iter().enumerate().flat_map(|(index, &class)| {
            let counts = count_by_degree(members.row(index).iter().map(|member| member.degree));
            counts.map(move |(degree, node_count)| (class, degree, node_count))
        });
        let model = Self::from_degree_counts(&degree_counts.collect_vec(), context)?;
        Ok(model.with_members(members.into_entries(), graph.node_labels.clone()))
    }

    /// Fits a model that knows no nodes. `degree_counts` has a class, a degree and a node count in each entry. It must
    /// be sorted, and have both sides of each class.
    pub fn from_degree_counts(degree_counts: &[(EdgeClass, u32, u32)], context: &RunContext) -> Result<Self> {
        let to_group =
            |&(_, degree, node_count): &(EdgeClass, u32, u32)| DegreeGroup { degree, node_count, factor: 0.0 };
        let (classes, mut degree_groups): (Vec<EdgeClass>, Vec<Vec<DegreeGroup>>) = degree_counts
            .chunk_by(|a, b| a.0 == b.0)
            .map(|counts| (counts[0].0, counts.iter().map(to_group).collect()))
            .unzip();
        let find_opposite = |class: &EdgeClass| classes.binary_search(&class.reversed()).expect("an edge has two ends");
        let opposites = classes.iter().map(|class| find_opposite(class) as u32).collect_vec();
        for (class, opposite) in opposites.iter().map(|&opposite| opposite as usize).enumerate() {
            context.check_cancelled()?;
            if class > opposite {
                continue;
            }
            let get_counts = |class: usize| degree_groups[class].iter().map(|group| (group.degree, group.node_count));
            let model = ConfigurationModel::fit_counts(get_counts(class), get_counts(opposite));
            for group in &mut degree_groups[class] {
                group.factor = model.get_source_factor(group.degree);
            }
            for group in &mut degree_groups[opposite] {
                let factor = model.get_target_factor(group.degree);
                // The fit determines only the product of the two sides' factors.
                group.factor = if class == opposite { (group.factor * factor).sqrt() } else { factor };
            }
        }
        let count_members = |groups: &Vec<DegreeGroup>| groups.iter().map(|group| u64::from(group.node_count)).sum();
        Ok(Self {
            class_sizes: degree_groups.iter().map(count_members).collect(),
            members_by_class: Adjacency::from_pairs(classes.len(), std::iter::empty()),
            members_by_node: Adjacency::default(),
            node_labels: Vec::new(),
            classes,
            opposites,
            degree_groups,
        })
    }

    /// Sets the nodes that the model knows, and the factors of `members`, which are sorted by class and node.
    pub fn with_members(self, mut members: Vec<ClassMember>, node_labels: Vec<LabelId>) -> Self {
        members.iter_mut().for_each(|member| member.factor = self.get_factor(member.class, member.degree));
        let index_members = |row_count, get_row: fn(&ClassMember) -> u32| {
            Adjacency::from_pairs(row_count, members.iter().map(|member| (get_row(member) as usize, *member)))
        };
        Self {
            members_by_class: index_members(self.classes.len(), |member| member.class),
            members_by_node: index_members(node_labels.len(), |member| member.node),
            node_labels,
            ..self
        }
    }

    pub fn get_degree_groups(&self, class: u32) -> &[DegreeGroup] {
        &self.degree_groups[class as usize]
    }

    /// Returns the factor of the members of `class` with this `degree`, or 0 if there are none.
    pub fn get_factor(&self, class: u32, degree: u32) -> f64 {
        let groups = self.get_degree_groups(class);
        groups.binary_search_by_key(&degree, |group| group.degree).map_or(0.0, |index| groups[index].factor)
    }

    /// Returns the number of near endpoints of `class`, including those that the model does not know.
    pub fn count_members(&self, class: u32) -> u64 {
        self.class_sizes[class as usize]
    }

    pub fn get_class(&self, class: u32) -> EdgeClass {
        self.classes[class as usize]
    }

    /// Returns the `near_label` of the classes of which `node` is a member.
    pub fn get_node_label(&self, node: u32) -> LabelId {
        self.node_labels[node as usize]
    }

    pub fn get_opposite(&self, class: u32) -> u32 {
        self.opposites[class as usize]
    }

    /// Returns the indices of the classes with this edge `label`, or of all.
    pub fn find_classes(&self, label: Option<LabelId>) -> Range<u32> {
        let Some(label) = label else { return 0..self.classes.len() as u32 };
        let start = self.classes.partition_point(|class| class.label < label);
        start as u32..self.classes.partition_point(|class| class.label <= label) as u32
    }

    /// Returns the near endpoints of `class`, ascending.
    pub fn get_members(&self, class: u32) -> &[ClassMember] {
        self.members_by_class.row(class as usize)
    }

    /// Returns the entries of `node` for those of `classes` in which it has an edge.
    pub fn get_memberships(&self, node: u32, classes: &Range<u32>) -> &[ClassMember] {
        let row = self.members_by_node.row(node as usize);
        let row = &row[row.partition_point(|member| member.class < classes.start)..];
        &row[..row.partition_point(|member| member.class < classes.end)]
    }

    /// Returns the probability of an edge in the class of `member` between its node and `far_node`.
    pub fn get_class_probability(&self, member: &ClassMember, far_node: u32) -> f64 {
        let opposite = self.get_opposite(member.class);
        let far_member = self.get_memberships(far_node, &(opposite..opposite + 1)).first();
        far_member.map_or(0.0, |far_member| ConfigurationModel::get_probability(member.factor, far_member.factor))
    }

    /// Returns the probability that an edge of any class joins the two nodes.
    pub fn get_probability(&self, left: NodeId, right: NodeId) -> f64 {
        let mut nodes = [left, right];
        nodes.sort_by_key(|node| self.members_by_node.row(node.index()).len());
        let members = self.members_by_node.row(nodes[0].index()).iter();
        members.fold(0.0, |sum, member| sum + (1.0 - sum) * self.get_class_probability(member, nodes[1].0))
    }
}

/// Returns the sorted classes, and the members of each without their factors.
fn count_degrees(
    graph: &Graph,
    null_model: NullModel,
    context: &RunContext,
) -> Result<(Vec<EdgeClass>, Adjacency<ClassMember>)> {
    let edge_ends = graph.edges().iter().filter(|edge| edge.source != edge.target).flat_map(|edge| {
        let orientations = if edge.directed { [Orientation::Out, Orientation::In] } else { [Orientation::Mutual; 2] };
        let label = edge.label;
        [
            (edge.source.index(), EdgeEnd { label, neighbour: edge.target.0, orientation: orientations[0] }),
            (edge.target.index(), EdgeEnd { label, neighbour: edge.source.0, orientation: orientations[1] }),
        ]
    });
    let edge_ends = Adjacency::from_pairs_deduplicated(graph.node_count(), edge_ends);
    let (mut class_ids, mut members, mut node_classes) = (FxHashMap::default(), Vec::new(), Vec::new());
    for node in 0..graph.node_count() as u32 {
        context.check_cancelled()?;
        for ends in edge_ends.row(node as usize).chunk_by(|a, b| (a.label, a.neighbour) == (b.label, b.neighbour)) {
            let orientations: &[Orientation] = match ends {
                [EdgeEnd { orientation: orientation @ (Orientation::Out | Orientation::In), .. }] => {
                    std::slice::from_ref(orientation)
                }
                _ if null_model == NullModel::EdgesUnpaired => &[Orientation::Out, Orientation::In],
                _ => &[Orientation::Mutual],
            };
            let EdgeEnd { label, neighbour, .. } = ends[0];
            let [near_label, far_label] = [node, neighbour].map(|endpoint| graph.node_label(NodeId(endpoint)));
            let to_class = |&orientation| EdgeClass { label, orientation, near_label, far_label };
            node_classes.extend(orientations.iter().map(to_class));
        }
        node_classes.sort_unstable();
        members.extend(node_classes.drain(..).dedup_with_count().map(|(degree, class)| {
            let next_id = class_ids.len() as u32;
            ClassMember { node, class: *class_ids.entry(class).or_insert(next_id), degree: degree as u32, factor: 0.0 }
        }));
    }
    drop(edge_ends);
    let (classes, ids): (Vec<_>, Vec<u32>) = class_ids.into_iter().sorted_unstable().unzip();
    let mut indices = vec![0; ids.len()];
    ids.into_iter().zip(0..).for_each(|(id, index)| indices[id as usize] = index);
    members.iter_mut().for_each(|member| member.class = indices[member.class as usize]);
    let members = Adjacency::from_pairs(classes.len(), members.iter().map(|&member| (member.class as usize, member)));
    Ok((classes, members))
}
