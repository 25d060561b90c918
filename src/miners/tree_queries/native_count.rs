//! The statement that counts a template with the kernel, as a table function.
//!
//! It has the form `SELECT c1, n FROM count_f7(25) WHERE c1 IN (SELECT c1 FROM cand7)`. SQLite pushes the conditions down
//! to the function, which counts only those values.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::kernel::count_template;
use crate::levelwise::{AdjacencyIndex, Atom, LabelFilter, NativeCall, Variable};
use crate::pattern::tree::{Column, NodeKind, Template};
use crate::search::RunContext;
use crate::sql::{self, Expr, Operators, Relation, Select};

/// The maximum row count of a table that filters a label column. Scanning a larger one costs more than it saves.
const MAX_LABEL_FILTER_ROWS: usize = 4096;

pub(super) struct NativeCount<'a> {
    pub id: usize,
    pub template: Template,
    pub min_support: u64,
    /// A node that one of the constants must equal.
    pub mention: Option<u32>,
    pub candidates: Vec<Atom>,
    /// In ascending order of row count. They are the filters if `candidates` have not been executed.
    pub parents: Vec<Atom>,
    pub labels: &'a LabelFilter,
    pub index: &'a Arc<AdjacencyIndex>,
    pub context: &'a RunContext,
}

impl NativeCount<'_> {
    pub(super) fn create_call(&self) -> NativeCall {
        let (index, template, context) = (self.index.clone(), self.template.clone(), self.context.clone());
        let names = self.template.get_column_names();
        let function =
            Relation::from_function(format!("count_f{}", self.id), names.clone(), move |threshold, filters| {
                count_template(&index, &template, threshold, filters, &context)
            });
        let has_candidates = self.candidates.iter().all(|atom| atom.table.get_relation().is_some());
        let filters = if has_candidates { &self.candidates } else { &self.parents };
        let NativeCall { mut select, mut relations } = NativeCall::new(function, self.min_support);
        relations.extend(filters.iter().filter_map(|atom| atom.table.get_relation()));
        for (&column, name) in self.template.columns.iter().zip(&names) {
            select = select.filter(self.list_conditions(column, &sql::identifier(name), filters));
        }
        if let Some(node) = self.mention {
            select = (names[..self.template.count_nodes(NodeKind::Constant)].iter())
                .map(|name| select.clone().filter([sql::identifier(name).equals(sql::integer_literal(node))]))
                .reduce(Select::union)
                .expect("a template with a mention has a constant");
        }
        NativeCall { select, relations }
    }

    /// The conditions that `value`, the expression of `column`, occurs in `filters` and passes the label filter.
    fn list_conditions(&self, column: Column, value: &Expr, filters: &[Atom]) -> Vec<Expr> {
        let tables = filters.iter().filter_map(|atom| {
            let (_, name) = atom.list_columns().into_iter().find(|entry| entry.0 == Variable::from(column))?;
            Some((&atom.table, name))
        });
        let selective_tables = tables.enumerate().take_while(|&(index, (table, _))| match column {
            Column::Constant(_) => index == 0 || table.row_count() <= self.index.node_count() / 2,
            _ => index == 0 && table.row_count() <= MAX_LABEL_FILTER_ROWS,
        });
        let subqueries = selective_tables
            .map(|(_, (table, name))| Select::from_table(sql::table(table.name())).columns([sql::identifier(name)]));
        let mut conditions: Vec<_> = subqueries.map(|subquery| value.clone().in_subquery(subquery)).collect();
        if let labels @ [_, ..] = get_permitted_labels(self.labels, column) {
            conditions.push(value.clone().in_list(labels.iter().map(|&label| sql::integer_literal(label))));
        }
        conditions
    }
}

/// Converts `labels` to column filters, for calling the kernel without SQL.
pub(super) fn to_column_filters(labels: &LabelFilter, template: &Template) -> Vec<Option<FixedBitSet>> {
    let to_bit_set = |ids: &[u32]| (!ids.is_empty()).then(|| ids.iter().map(|&id| id as usize).collect());
    template.columns.iter().map(|&column| to_bit_set(get_permitted_labels(labels, column))).collect()
}

/// The label ids to which `column` is restricted. Empty if it is unrestricted.
fn get_permitted_labels(labels: &LabelFilter, column: Column) -> &[u32] {
    match column {
        Column::EdgeLabel(_) => &labels.edge_labels,
        Column::NodeLabel(_) => &labels.node_labels,
        Column::Constant(_) => &[],
    }
}
