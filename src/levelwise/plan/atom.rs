//! Atoms: references to tables in a join, as in the body of a Datalog rule.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use super::table::{Skew, Table};
use crate::levelwise::Join;
use crate::pattern::tree::Column;
use crate::sql::{self, Expr};

/// Atoms are joined on their common variables. Each holds the index of a pattern node or edge, or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Node(usize),
    EdgeLabel(usize),
    NodeLabel(usize),
    /// Any other integer, such as a degree.
    #[cfg_attr(not(feature = "trino"), allow(dead_code))]
    Value(usize),
}

impl From<Column> for Variable {
    fn from(column: Column) -> Self {
        match column {
            Column::Constant(node) => Self::Node(node),
            Column::EdgeLabel(edge) => Self::EdgeLabel(edge),
            Column::NodeLabel(node) => Self::NodeLabel(node),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Atom {
    pub table: Arc<Table>,
    pub bindings: SmallVec<Binding, 4>,
    /// Whether each row stands for `n` tuples. Otherwise it stands for one.
    pub is_weighted: bool,
    /// Whether the table does not depend on the candidates of a template, so that other templates can use it.
    pub is_shared: bool,
    pub estimated_rows: f64,
    /// Further conditions of the join.
    pub comparisons: Vec<Comparison>,
}

/// A condition on two tuples of variables, or on a variable and an id.
#[derive(Clone)]
pub(crate) struct Comparison {
    operands: [Vec<Variable>; 2],
    /// If set, it replaces the second operand.
    id: Option<u32>,
    operator: fn(Expr, Expr) -> Expr,
}

impl Comparison {
    pub(crate) fn new(operands: [Vec<Variable>; 2], operator: fn(Expr, Expr) -> Expr) -> Self {
        Self { operands, id: None, operator }
    }

    pub(crate) fn with_id(variable: Variable, operator: fn(Expr, Expr) -> Expr, id: u32) -> Self {
        Self { operands: [vec![variable], Vec::new()], id: Some(id), operator }
    }

    pub(super) fn to_expression(&self, join: &Join<Variable>) -> Expr {
        let build_tuple =
            |variables: &Vec<Variable>| sql::tuple(variables.iter().map(|&it| join.get_node(it)).collect());
        let [left, right] = self.operands.each_ref().map(build_tuple);
        (self.operator)(left, self.id.map_or(right, sql::integer_literal))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub variable: Variable,
    /// An index into the table's columns.
    pub column: usize,
    pub skew: Skew,
}

impl Atom {
    /// Binds the columns of `table` to `variables`, in order.
    pub(crate) fn new(table: &Arc<Table>, variables: impl IntoIterator<Item = Variable>) -> Self {
        Self::from_columns(table, variables.into_iter().zip(0..))
    }

    /// Binds each variable to the column with the paired index.
    pub(crate) fn from_columns(table: &Arc<Table>, columns: impl IntoIterator<Item = (Variable, usize)>) -> Self {
        let get_skew = |column: usize| table.estimate.skews.get(column).copied().unwrap_or_default();
        Self {
            table: table.clone(),
            bindings: (columns.into_iter())
                .map(|(variable, column)| Binding { variable, column, skew: get_skew(column) })
                .collect(),
            is_weighted: table.has_count,
            is_shared: false,
            estimated_rows: table.estimate.rows,
            comparisons: Vec::new(),
        }
    }

    /// The keys of an executed frequency table, without their counts.
    pub(crate) fn from_parent(table: &Arc<Table>, variables: impl IntoIterator<Item = Variable>) -> Self {
        Self { is_weighted: false, estimated_rows: table.row_count() as f64, ..Self::new(table, variables) }
    }

    pub(crate) fn iter_variables(&self) -> impl Iterator<Item = Variable> + Clone {
        self.bindings.iter().map(|binding| binding.variable)
    }

    pub(crate) fn has_variable(&self, variable: Variable) -> bool {
        self.iter_variables().contains(&variable)
    }

    /// Each variable with the name of its column.
    pub(crate) fn list_columns(&self) -> Vec<(Variable, &str)> {
        self.bindings.iter().map(|binding| (binding.variable, self.table.columns[binding.column].as_str())).collect()
    }

    /// A copy with the variable `new` in place of `old`.
    pub(crate) fn rename_variable(&self, old: Variable, new: Variable) -> Self {
        let mut atom = self.clone();
        atom.bindings.iter_mut().filter(|binding| binding.variable == old).for_each(|binding| binding.variable = new);
        atom
    }

    /// Orders the atoms at one node: those that add no rows come first, and isomorphic joins get the same order.
    pub(crate) fn sort_canonically(atoms: &mut [Self]) {
        let get_shape = |atom: &Self| (atom.bindings.len(), atom.is_weighted, atom.bindings[0].column);
        atoms.sort_by(|a, b| (get_shape(a), a.table.name()).cmp(&(get_shape(b), b.table.name())));
    }
}

/// The distinct variables of `atoms`, in order of first occurrence.
pub(super) fn list_variables(atoms: &[Atom]) -> Vec<Variable> {
    let mut variables = Vec::new();
    for variable in atoms.iter().flat_map(Atom::iter_variables) {
        if !variables.contains(&variable) {
            variables.push(variable);
        }
    }
    variables
}

/// Inserts `filter` at the first position where all of its variables are bound, which makes it a semi-join.
pub(crate) fn insert_filter(atoms: &mut Vec<Atom>, filter: Atom) {
    let find_position = |variable| atoms.iter().position(|atom| atom.has_variable(variable)).map(|index| index + 1);
    let position = filter.iter_variables().map(|variable| find_position(variable).unwrap_or(atoms.len())).max();
    atoms.insert(position.unwrap_or(atoms.len()), filter);
}
