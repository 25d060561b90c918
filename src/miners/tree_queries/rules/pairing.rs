//! The containment mappings between templates, and the joins that instantiate them.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;

use super::lift::BaseRateEstimator;
use crate::miners::tree_queries::catalog::CatalogEntry;
use crate::miners::tree_queries::head::{HeadFormat, find_containment_mappings};
use crate::pattern::tree::{Column, ColumnMap, Key, Mapping, NodeKind, NodeMap, Template};
use crate::sql::{self, Operators, Select};

/// The mappings from one antecedent template into a consequent template that have the same column map and therefore
/// share one join.
pub(super) struct Pairing<'a> {
    pub antecedent: &'a CatalogEntry,
    /// The index of `antecedent` in the list of all antecedents.
    pub antecedent_index: usize,
    columns: ColumnMap,
    /// For each label of the antecedent whose node becomes a constant, that constant's column in the consequent. The
    /// consequent stores only one label of a constant, so the join looks the others up.
    bound_constants: Vec<Option<usize>>,
    pub maps: Vec<Containment<'a>>,
}

pub(super) struct Containment<'a> {
    pub nodes: NodeMap,
    /// If set, both sides are the same query and form no rule.
    is_isomorphism: bool,
    /// Whether the consequent equals the antecedent plus one branch at its only variable.
    pub adds_one_branch: bool,
    /// Whether the consequent equals the antecedent plus the label of its only variable.
    pub adds_only_label: bool,
    /// For each column of the antecedent, the consequent's.
    pub columns: ColumnMap,
    /// Computed on first use, because most mappings yield no confident rule.
    pub details: OnceLock<(HeadFormat, BaseRateEstimator<'a>)>,
}

pub(super) fn list_pairings<'a>(
    antecedents: &'a [CatalogEntry],
    consequent: &CatalogEntry,
    has_secondary_labels: bool,
) -> Vec<Pairing<'a>> {
    let right = &consequent.template;
    let mut pairings = Vec::new();
    for (antecedent_index, antecedent) in antecedents.iter().enumerate() {
        let left = &antecedent.template;
        let mut maps = find_containment_mappings(left, right);
        maps.sort_by(|a, b| a.columns.cmp(&b.columns));
        for maps in maps.chunk_by(|a, b| a.columns == b.columns) {
            // Skip a join that yields only non-core antecedents, or only pairs each query with itself.
            let columns = maps[0].columns.clone();
            let find_constant = |column: &Column| match *column {
                Column::NodeLabel(node) if has_secondary_labels && left.kinds[node] != NodeKind::Constant => {
                    right.find_column(Column::Constant(maps[0].nodes[node]))
                }
                _ => None,
            };
            let bound_constants = left.columns.iter().map(find_constant).collect_vec();
            let get_general_value =
                |index: usize| bound_constants[index].map_or(columns[index], |_| right.columns.len() + index) as u32;
            let most_general: Key = (0..columns.len()).map(get_general_value).collect();
            let maps: Vec<_> = maps.iter().map(|map| Containment::new(left, right, map.clone())).collect();
            let is_redundant = antecedent.equivalences.folds.iter().any(|fold| fold.preserves_key(&most_general))
                || maps.iter().any(|map| map.is_isomorphism);
            if !is_redundant {
                pairings.push(Pairing { antecedent, antecedent_index, columns, bound_constants, maps });
            }
        }
    }
    pairings
}

impl Containment<'_> {
    fn new(left: &Template, right: &Template, Mapping { nodes, columns }: Mapping) -> Self {
        let is_embedding =
            nodes.iter().all_unique() && left.tree.nodes().all(|node| left.kinds[node] == right.kinds[nodes[node]]);
        let mut attachment_nodes = nodes.iter().flat_map(|&image| {
            right.tree.get_links(image).filter(|link| !nodes.contains(&link.to)).map(move |_| image)
        });
        let is_attached_at_variable =
            attachment_nodes.next().is_some_and(|image| right.kinds[image] == NodeKind::Variable)
                && attachment_nodes.next().is_none();
        Self {
            is_isomorphism: is_embedding
                && left.tree.node_count() == right.tree.node_count()
                && left.columns.len() == right.columns.len(),
            adds_one_branch: is_embedding && is_attached_at_variable && left.count_nodes(NodeKind::Variable) == 1,
            adds_only_label: is_embedding
                && left.count_nodes(NodeKind::Variable) == 1
                && left.tree.node_count() == right.tree.node_count()
                && left.columns.len() + 1 == right.columns.len()
                && right
                    .find_column(Column::NodeLabel(right.find_first_variable()))
                    .is_some_and(|column| !columns.contains(&column)),
            columns,
            details: OnceLock::new(),
            nodes,
        }
    }
}

impl Pairing<'_> {
    /// Selects the consequent and antecedent row indices of the confident pairs among `rows` of `consequent`.
    pub(super) fn generate_join(&self, consequent: &CatalogEntry, rows: &Range<usize>) -> Select {
        let (left, right) = (&self.antecedent.table, &consequent.table);
        let (mut select, mut conditions) = (Select::from_table(sql::aliased_table(&right.name, "r")), Vec::new());
        for ((name, &image), constant) in left.columns.iter().zip(&self.columns).zip(&self.bound_constants) {
            let mut value = sql::column("r", &right.columns[image]);
            if let Some(constant) = *constant {
                let alias = format!("node_{name}");
                let is_constant = sql::column(&alias, "v").equals(sql::column("r", &right.columns[constant]));
                select = select.join(sql::aliased_table("node", &alias), [is_constant]);
                value = sql::column(&alias, "label");
            }
            conditions.push(sql::column("l", name).equals(value));
        }
        let row_index = || sql::column("r", "id");
        select
            .join(sql::aliased_table(&left.name, "l"), conditions)
            .columns([row_index(), sql::column("l", "id")])
            .filter([
                row_index().gt_eq(sql::integer_literal(rows.start)),
                row_index().less_than(sql::integer_literal(rows.end)),
            ])
            .filter([sql::column("r", "n").gt_eq(sql::column("l", "threshold"))])
    }
}
