//! Templates: trees with a kind for each node. A template and a key, with one value for each column, form a query.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::shape::{NodeMap, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum NodeKind {
    /// The paper's distinguished node.
    Variable,
    Existential,
    /// The paper's parameter.
    Constant,
}

/// A parameter of a template, whose value is a node id or a label id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Column {
    Constant(usize),
    EdgeLabel(usize),
    /// Constants also have a node label column, so that every homomorphism between templates induces a column map.
    NodeLabel(usize),
}

/// One value for each column of a template.
pub(crate) type Key = SmallVec<u32, 8>;

/// For each column of a source template, its image in a target template.
pub(crate) type ColumnMap = SmallVec<usize, 8>;

/// An edge or a node without a label column matches any label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Template {
    pub tree: Tree,
    pub kinds: Vec<NodeKind>,
    /// Sorted, so the constant columns come first.
    pub columns: Vec<Column>,
}

impl Template {
    pub(crate) fn iter_nodes(&self, kind: NodeKind) -> impl Iterator<Item = usize> + Clone {
        self.tree.nodes().filter(move |&node| self.kinds[node] == kind)
    }

    pub(crate) fn find_first_variable(&self) -> usize {
        self.iter_nodes(NodeKind::Variable).next().expect("a template has a variable")
    }

    /// A copy in which the first variable matches every node label.
    pub(crate) fn without_variable_label(&self) -> Self {
        let mut template = self.clone();
        template.columns.retain(|&column| column != Column::NodeLabel(self.find_first_variable()));
        template
    }

    pub(crate) fn count_nodes(&self, kind: NodeKind) -> usize {
        self.iter_nodes(kind).count()
    }

    pub(crate) fn find_column(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|&other| other == column)
    }

    /// The value of `column` in `key`, or `None` if the template has no such column.
    pub(crate) fn get_value(&self, key: &[u32], column: Column) -> Option<u32> {
        self.find_column(column).map(|index| key[index])
    }

    /// The SQL column names: `c1, c2` for constants, `l1` for edge labels, `t1` for node labels.
    pub(crate) fn get_column_names(&self) -> Vec<String> {
        let get_prefix = |column: &Column| match column {
            Column::Constant(_) => 'c',
            Column::EdgeLabel(_) => 'l',
            Column::NodeLabel(_) => 't',
        };
        let column_groups = self.columns.chunk_by(|a, b| get_prefix(a) == get_prefix(b));
        column_groups
            .flat_map(|columns| (1..).zip(columns).map(|(number, column)| format!("{}{number}", get_prefix(column))))
            .collect()
    }

    /// Whether the component of `node`, after removing the edge to `from`, contains a node of `kind`.
    pub(crate) fn branch_contains(&self, node: usize, from: usize, kind: NodeKind) -> bool {
        self.tree.branch_contains(node, from, &|node| self.kinds[node] == kind)
    }

    /// Whether a constant has a branch without a variable. Such a branch does not affect the answers.
    pub(crate) fn is_padded(&self) -> bool {
        (self.iter_nodes(NodeKind::Constant))
            .any(|node| self.tree.get_links(node).any(|link| !self.branch_contains(link.to, node, NodeKind::Variable)))
    }

    /// The connected subtree selected by `is_retained`, and its mapping into this template.
    pub(crate) fn extract_subtree(&self, is_retained: impl Fn(usize) -> bool) -> (Self, Mapping) {
        let nodes: NodeMap = self.tree.nodes().filter(|&node| is_retained(node)).collect();
        let find_new_id = |node| nodes.iter().position(|&retained| retained == node);
        let renumber_column = |&column: &Column| match column {
            Column::Constant(node) => find_new_id(node).map(Column::Constant),
            Column::EdgeLabel(edge) => {
                find_new_id(self.tree.get_parent(edge).0).and(find_new_id(edge)).map(Column::EdgeLabel)
            }
            Column::NodeLabel(node) => find_new_id(node).map(Column::NodeLabel),
        };
        let (images, columns) = self
            .columns
            .iter()
            .enumerate()
            .filter_map(|(image, column)| Some((image, renumber_column(column)?)))
            .unzip();
        let kinds = nodes.iter().map(|&node| self.kinds[node]).collect();
        (Self { tree: self.tree.reorder_nodes(&nodes), kinds, columns }, Mapping { nodes, columns: images })
    }

    /// The column map induced by the node map `map`, or `None` if `target` lacks an image column.
    pub(crate) fn map_columns(&self, map: &[usize], target: &Self) -> Option<ColumnMap> {
        let map_column = |&column: &Column| match column {
            Column::Constant(node) => Column::Constant(map[node]),
            Column::EdgeLabel(edge) => {
                Column::EdgeLabel(Tree::get_edge_between(map[edge], map[self.tree.get_parent(edge).0]))
            }
            Column::NodeLabel(node) => Column::NodeLabel(map[node]),
        };
        self.columns.iter().map(|column| target.find_column(map_column(column))).collect()
    }

    /// The homomorphisms into `target` that satisfy `is_compatible(node, image)`. Each is a containment mapping between
    /// two queries if their keys agree along its column map.
    pub(crate) fn find_mappings(&self, target: &Self, is_compatible: impl Fn(usize, usize) -> bool) -> Vec<Mapping> {
        let maps = self.tree.find_homomorphisms(&target.tree, is_compatible).into_iter();
        maps.filter_map(|nodes| Some(Mapping { columns: self.map_columns(&nodes, target)?, nodes })).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mapping {
    pub nodes: NodeMap,
    pub columns: ColumnMap,
}

impl Mapping {
    /// The source template's key that corresponds to the target template's `key`.
    #[inline]
    pub(crate) fn project_key(&self, key: &[u32]) -> Key {
        self.columns.iter().map(|&column| key[column]).collect()
    }

    /// For an endomorphism of a template: whether it is also an endomorphism of the query with this `key`.
    #[inline]
    pub(crate) fn preserves_key(&self, key: &[u32]) -> bool {
        self.columns.iter().zip(key).all(|(&column, &value)| key[column] == value)
    }
}
