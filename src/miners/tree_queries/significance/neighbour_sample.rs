//! The neighbours of a constant under the null model `edges`, relative to the answers of a query.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::graph::LabelId;
use crate::levelwise::AdjacencyIndex;
use crate::pattern::tree::Arrow;
use crate::statistics::{ClassMember, ConfigurationModel, EdgeClass, EdgeModel, Orientation};

/// An edge from a query's variable to a constant. A `label` of `None` matches every label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ConstantEdge {
    pub arrow: Arrow,
    pub label: Option<u32>,
    pub constant: u32,
}

/// The number of nodes with each class, degree in it, and set of known edges in it, which has a bit for each.
pub(super) type MemberCounts = FxHashMap<(u32, u32, u32), u32>;

/// The factors of a node set, for edges of one direction and label.
pub(super) struct FactorHistogram {
    /// Class, factor and node count, sorted by class.
    entries: Vec<(u32, f64, f64)>,
}

/// The neighbours of a constant as a random sample of the nodes that can have the edge.
#[derive(Default)]
pub(super) struct NeighbourSample {
    /// The expected number of neighbours in the histogram's node set.
    pub expected_count: f64,
    pub degree: u64,
    /// Upper bounds on the number of nodes that can have the edge, inside and outside the set.
    pub eligible_counts: [u64; 2],
}

impl FactorHistogram {
    /// Each of the counted nodes has all `known_edges`.
    ///
    /// Degrees are fixed, so a known edge of the same class leaves one edge fewer for other targets. The factor is scaled
    /// by the remaining degree over the expected degree without the known targets.
    pub(super) fn new(model: &EdgeModel, counts: MemberCounts, known_edges: &[ConstantEdge]) -> Self {
        let entries = counts.into_iter().sorted_unstable().map(|((class, degree, known_mask), node_count)| {
            let member = &ClassMember { class, degree, factor: model.get_factor(class, degree), node: 0 };
            let known_targets = known_edges.iter().enumerate().filter(|(bit, _)| known_mask >> bit & 1 == 1);
            let known_probability: f64 =
                known_targets.map(|(_, edge)| model.get_class_probability(member, edge.constant)).sum();
            let remaining_degree = f64::from(degree.saturating_sub(known_mask.count_ones()));
            let scale =
                remaining_degree / (f64::from(degree) - known_probability).max(remaining_degree).max(f64::EPSILON);
            (class, member.factor * scale, f64::from(node_count))
        });
        Self { entries: entries.collect() }
    }

    /// Describes the neighbours of the constant of `edge`, relative to this node set.
    pub(super) fn describe_neighbours(&self, model: &EdgeModel, edge: ConstantEdge) -> NeighbourSample {
        let mut sample = NeighbourSample::default();
        let targets = model.get_memberships(edge.constant, &model.find_classes(edge.label.map(LabelId))).iter();
        for target in targets.filter(|target| matches_arrow(model.get_class(target.class), edge.arrow.reversed())) {
            let class = model.get_opposite(target.class);
            let entries = &self.entries[self.entries.partition_point(|entry| entry.0 < class)..];
            let mut member_count = 0.0;
            for &(_, factor, node_count) in entries.iter().take_while(|entry| entry.0 == class) {
                sample.expected_count += node_count * ConfigurationModel::get_probability(factor, target.factor);
                member_count += node_count;
            }
            sample.degree += u64::from(target.degree);
            sample.eligible_counts[0] += member_count as u64;
            sample.eligible_counts[1] += model.count_members(class) - member_count as u64;
        }
        sample
    }
}

/// Counts `nodes` in the classes that have the direction and the label of `edge`. Each node has all `known_edges`.
pub(super) fn count_members(
    index: &AdjacencyIndex,
    model: &EdgeModel,
    nodes: &[u32],
    edge: ConstantEdge,
    known_edges: &[ConstantEdge],
) -> MemberCounts {
    let (classes, mut counts) = (model.find_classes(edge.label.map(LabelId)), MemberCounts::default());
    for member in nodes.iter().flat_map(|&node| model.get_memberships(node, &classes)) {
        let class = model.get_class(member.class);
        if matches_arrow(class, edge.arrow) {
            let known_mask = (known_edges.iter().enumerate()).fold(0, |mask, (bit, &edge)| {
                mask | u32::from(is_in_class(index, model, member.node, edge, class)) << bit
            });
            *counts.entry((member.class, member.degree, known_mask)).or_default() += 1;
        }
    }
    counts
}

/// Whether `class` has the direction and the label of `edge`.
pub(super) fn may_be_in_class(edge: ConstantEdge, class: EdgeClass) -> bool {
    edge.label.is_none_or(|label| label == class.label.0) && matches_arrow(class, edge.arrow)
}

fn matches_arrow(class: EdgeClass, arrow: Arrow) -> bool {
    matches!(
        (class.orientation, arrow),
        (Orientation::Mutual, _) | (Orientation::Out, Arrow::Out) | (Orientation::In, Arrow::In)
    )
}

/// Whether `edge`, which `node` has, belongs to `class`.
fn is_in_class(index: &AdjacencyIndex, model: &EdgeModel, node: u32, edge: ConstantEdge, class: EdgeClass) -> bool {
    // The row of the constant stays in the CPU cache from one node to the next.
    let has_edge = |arrow: Arrow| index.has_edge(edge.constant, arrow.reversed(), Some(class.label.0), node);
    may_be_in_class(edge, class)
        && node != edge.constant
        && model.get_node_label(edge.constant) == class.far_label
        && (edge.label.is_some() || !index.statistics.has_edge_labels() || has_edge(edge.arrow))
        && has_edge(edge.arrow.reversed()) == (class.orientation == Orientation::Mutual)
}
