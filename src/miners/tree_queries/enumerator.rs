//! Enumeration of templates, each in one canonical form.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::options::Options;
use crate::levelwise::{Directions, GraphStatistics, Lattice};
use crate::pattern::tree::{Arrow, Column, Mapping, NodeKind, NodeMap, Template, Tree};

#[derive(Clone, Copy, Debug)]
pub(super) struct TemplateEnumerator {
    /// The permitted edge directions, relative to the root.
    pub arrows: &'static [Arrow],
    pub has_edge_labels: bool,
    pub has_node_labels: bool,
}

/// A byte string that is equal for isomorphic rooted trees, with the nodes in the order of that string.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CanonicalCode {
    bytes: SmallVec<u8, 32>,
    order: NodeMap,
}

/// The templates that a search with given options covers.
pub(super) struct TemplateLattice {
    enumerator: TemplateEnumerator,
    max_constants: usize,
    includes_padded: bool,
    /// The trees with the previous node count.
    trees: Vec<Tree>,
}

impl TemplateLattice {
    pub(super) fn new(enumerator: TemplateEnumerator, max_constants: usize, includes_padded: bool) -> Self {
        Self { enumerator, max_constants, includes_padded, trees: vec![Tree::default()] }
    }
}

impl Lattice for TemplateLattice {
    type Template = Template;

    fn list_most_general(&mut self, _node_count: usize) -> Vec<Template> {
        let templates = self.enumerator.extend_trees(&self.trees);
        self.trees = templates.iter().map(|template| template.tree.clone()).collect();
        templates
    }

    /// Both conditions are anti-monotone: the children of an excluded template are excluded too.
    fn list_children(&self, template: &Template) -> Vec<Template> {
        let is_included = |child: &Template| {
            child.count_nodes(NodeKind::Constant) <= self.max_constants && (self.includes_padded || !child.is_padded())
        };
        self.enumerator.iter_children(template).filter(is_included).collect()
    }
}

impl TemplateEnumerator {
    /// `options` must be resolved.
    pub(super) fn new(options: &Options, statistics: &GraphStatistics) -> Self {
        let arrows: &[Arrow] = match options.levelwise.directions {
            _ if statistics.is_undirected => &[Arrow::Undirected],
            Directions::Any => &[Arrow::Out, Arrow::In],
            Directions::Out => &[Arrow::Out],
        };
        let labels = options.levelwise.get_labels();
        Self { arrows, has_edge_labels: labels.uses_edge_labels(), has_node_labels: labels.uses_node_labels() }
    }

    /// The step of the outer loop: every extension of `trees` by one leaf, with all nodes variables.
    pub(super) fn extend_trees(&self, trees: &[Tree]) -> Vec<Template> {
        let mut templates = BTreeSet::new();
        for tree in trees {
            for (parent, &arrow) in itertools::iproduct!(tree.nodes(), self.arrows) {
                let mut extended = tree.clone();
                extended.add_child(parent, arrow);
                templates.insert(self.canonicalize(&extended, &vec![NodeKind::Variable; extended.node_count()]).0);
            }
        }
        templates.into_iter().collect()
    }

    /// The step of the inner loop: the templates in which one variable becomes an existential node or a constant.
    pub(super) fn iter_children(&self, template: &Template) -> impl Iterator<Item = Template> {
        let variables =
            template.iter_nodes(NodeKind::Variable).filter(|_| template.count_nodes(NodeKind::Variable) > 1);
        itertools::iproduct!(variables, [NodeKind::Existential, NodeKind::Constant])
            .map(|(node, kind)| self.replace_kind(template, node, kind).0)
    }

    /// The templates in which one other node becomes a variable, each with its mapping into `template`.
    pub(super) fn iter_parents(&self, template: &Template) -> impl Iterator<Item = (Template, Mapping)> {
        template
            .tree
            .nodes()
            .filter(|&node| template.kinds[node] != NodeKind::Variable)
            .map(|node| add_column_map(self.replace_kind(template, node, NodeKind::Variable), template))
    }

    /// The templates without one non-variable leaf, each with its mapping into `template`.
    pub(super) fn iter_leaf_removals(&self, template: &Template) -> impl Iterator<Item = (Template, Mapping)> {
        let Template { tree, kinds, .. } = template;
        let leaves =
            tree.nodes().filter(|&node| kinds[node] != NodeKind::Variable && tree.get_links(node).count() == 1);
        leaves.map(|leaf| add_column_map(self.canonicalize_subtree(tree, kinds, |node| node != leaf), template))
    }

    fn replace_kind(&self, template: &Template, node: usize, kind: NodeKind) -> (Template, NodeMap) {
        let mut kinds = template.kinds.clone();
        kinds[node] = kind;
        self.canonicalize(&template.tree, &kinds)
    }

    /// The canonical template of the isomorphism class, and for each of its nodes the corresponding node of `tree`.
    pub(super) fn canonicalize(&self, tree: &Tree, kinds: &[NodeKind]) -> (Template, NodeMap) {
        self.canonicalize_subtree(tree, kinds, |_| true)
    }

    /// As [`Self::canonicalize`], for the connected subtree selected by `is_retained`.
    pub(super) fn canonicalize_subtree(
        &self,
        tree: &Tree,
        kinds: &[NodeKind],
        is_retained: impl Fn(usize) -> bool,
    ) -> (Template, NodeMap) {
        // The notation starts at the root, so prefer a variable with few incoming edges.
        let is_out_only = self.arrows == [Arrow::Out];
        let rank_root = |&root: &usize| {
            let incoming_count = count_incoming_edges(tree, root, None, &is_retained);
            (is_out_only && incoming_count > 0, kinds[root], incoming_count)
        };
        let roots = itertools::Itertools::min_set_by_key(tree.nodes().filter(|&node| is_retained(node)), rank_root);
        let encodings = roots.into_iter().map(|root| encode_subtree(tree, kinds, root, None, &is_retained));
        let order = encodings.min().expect("the subtree has a node").order;

        let shape = tree.reorder_nodes(&order);
        let kinds: Vec<NodeKind> = order.iter().map(|&node| kinds[node]).collect();
        let columns = (shape.nodes().filter(|&node| kinds[node] == NodeKind::Constant).map(Column::Constant))
            .chain(shape.edges().filter(|_| self.has_edge_labels).map(Column::EdgeLabel))
            .chain(shape.nodes().filter(|_| self.has_node_labels).map(Column::NodeLabel))
            .collect();
        (Template { tree: shape, kinds, columns }, order)
    }
}

fn add_column_map((general, nodes): (Template, NodeMap), specific: &Template) -> (Template, Mapping) {
    let columns = general.map_columns(&nodes, specific).expect("generalising a template adds no column");
    (general, Mapping { nodes, columns })
}

fn count_incoming_edges(tree: &Tree, node: usize, from: Option<usize>, is_retained: &impl Fn(usize) -> bool) -> usize {
    let child_links = tree.get_child_links(node, from).filter(|link| is_retained(link.to));
    child_links
        .map(|link| usize::from(link.arrow == Arrow::In) + count_incoming_edges(tree, link.to, Some(node), is_retained))
        .sum()
}

fn encode_subtree(
    tree: &Tree,
    kinds: &[NodeKind],
    node: usize,
    from: Option<usize>,
    is_retained: &impl Fn(usize) -> bool,
) -> CanonicalCode {
    let child_links = tree.get_child_links(node, from).filter(|link| is_retained(link.to));
    let mut branches: SmallVec<_, 4> =
        child_links.map(|link| (link.arrow, encode_subtree(tree, kinds, link.to, Some(node), is_retained))).collect();
    branches.sort_unstable();
    let mut encoding = CanonicalCode {
        bytes: SmallVec::from([branches.len() as u8, kinds[node] as u8]),
        order: NodeMap::from([node]),
    };
    for (arrow, branch) in branches {
        encoding.bytes.push(arrow as u8);
        encoding.bytes.extend(&branch.bytes);
        encoding.order.extend(&branch.order);
    }
    encoding
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_are_generated_once_each() {
        let count_trees = |arrows| {
            let enumerator = TemplateEnumerator { arrows, has_edge_labels: false, has_node_labels: false };
            let extend = |trees: &Vec<Tree>| {
                Some(enumerator.extend_trees(trees).into_iter().map(|template| template.tree).collect())
            };
            std::iter::successors(Some(vec![Tree::default()]), extend)
                .take(6)
                .map(|trees| trees.len())
                .collect::<Vec<_>>()
        };
        // The numbers of unlabelled rooted, oriented and free trees.
        assert_eq!(count_trees(&[Arrow::Out]), [1, 1, 2, 4, 9, 20]);
        assert_eq!(count_trees(&[Arrow::Out, Arrow::In]), [1, 1, 3, 8, 27, 91]);
        assert_eq!(count_trees(&[Arrow::Undirected]), [1, 1, 1, 2, 3, 6]);
    }
}
