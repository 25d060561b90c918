//! The FROM clause of a pattern.
//!
//! A [`Join`] binds each variable to the first column that holds its value. A table that is added later is joined on
//! all of its variables that are already bound, so paths, trees and cycles need no separate code.

use sqlparser::ast::TableFactor;

use crate::pattern::tree::Arrow;
use crate::sql::{self, Expr, Operators, Select};

/// `Variable` is by default the index of a pattern node.
#[derive(Clone, Debug)]
pub(crate) struct Join<Variable = usize> {
    /// The FROM and WHERE clauses. `None` until the first table is added.
    select: Option<Select>,
    bindings: Vec<(Variable, Expr)>,
}

impl<Variable> Default for Join<Variable> {
    fn default() -> Self {
        Self { select: None, bindings: Vec::new() }
    }
}

impl<Variable: Copy + PartialEq> Join<Variable> {
    /// Adds an instance of the edge table between two pattern nodes, and returns its label column. `arrow` is the
    /// direction relative to `near`.
    pub(crate) fn add_edge(&mut self, alias: &str, [near, far]: [Variable; 2], arrow: Arrow) -> Expr {
        let [near_column, far_column] = arrow.get_endpoint_columns();
        self.add_table(sql::aliased_table("edge", alias), alias, &[(near, near_column), (far, far_column)]);
        sql::column(alias, "label")
    }

    /// Adds `table`, which the statement refers to as `alias`. `columns` pairs variables with its column names.
    pub(crate) fn add_table(&mut self, table: TableFactor, alias: &str, columns: &[(Variable, impl AsRef<str>)]) {
        let conditions = self.bind_columns(alias, columns);
        self.select = Some(match self.select.take() {
            Some(select) => select.join(table, conditions),
            None => Select::from_table(table),
        });
    }

    /// As [`Self::add_table`], with a left outer join.
    pub(crate) fn add_optional_table(&mut self, table: TableFactor, alias: &str, columns: &[(Variable, &str)]) {
        let conditions = self.bind_columns(alias, columns);
        self.select = self.select.take().map(|select| select.left_join(table, conditions));
    }

    /// Binds the new variables, and returns the join conditions on the others.
    fn bind_columns(&mut self, alias: &str, columns: &[(Variable, impl AsRef<str>)]) -> Vec<Expr> {
        let mut conditions = Vec::new();
        for (variable, column_name) in columns {
            let column = sql::column(alias, column_name.as_ref());
            match self.find_binding(*variable) {
                Some(binding) => conditions.push(column.equals(binding.clone())),
                None => self.bindings.push((*variable, column)),
            }
        }
        conditions
    }

    /// The expression of a bound variable.
    pub(crate) fn get_node(&self, variable: Variable) -> Expr {
        self.find_binding(variable).expect("a table of the join binds the variable").clone()
    }

    pub(crate) fn filter(&mut self, conditions: impl IntoIterator<Item = Expr>) {
        self.select = self.select.take().map(|select| select.filter(conditions));
    }

    /// Selects the given variables under the given names.
    pub(crate) fn select(&self, columns: &[(Variable, impl AsRef<str>)]) -> Select {
        let select = self.select.clone().expect("the join has a table");
        select.columns_as(columns.iter().map(|(variable, name)| (self.get_node(*variable), name)))
    }

    pub(crate) fn select_distinct(&self, columns: &[(Variable, impl AsRef<str>)]) -> Select {
        self.select(columns).distinct()
    }

    /// As [`Self::select`], grouped by the selected columns, and followed by `aggregate AS n`.
    pub(crate) fn select_groups(&self, columns: &[(Variable, impl AsRef<str>)], aggregate: Expr) -> Select {
        let select = self.select(columns).columns_as([(aggregate, "n")]);
        select.group_by(columns.iter().map(|(variable, _)| self.get_node(*variable)))
    }

    fn find_binding(&self, variable: Variable) -> Option<&Expr> {
        self.bindings.iter().find(|binding| binding.0 == variable).map(|binding| &binding.1)
    }
}

impl Join {
    /// An empty `columns` argument.
    pub(crate) const NO_NODES: &[(usize, &str)] = &[];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_edge_is_joined_on_both_endpoints() {
        let mut join = Join::default();
        join.add_edge("a", [0, 1], Arrow::In);
        join.add_edge("b", [1, 2], Arrow::Out);
        join.add_edge("c", [0, 2], Arrow::Out);
        assert_eq!(
            join.select_groups(&[(0, "x1")], sql::count_star()).into_sql(),
            "SELECT a.target AS x1, count(*) AS n FROM edge a JOIN edge b ON b.source = a.source \
             JOIN edge c ON c.source = a.target AND c.target = b.target GROUP BY a.target"
        );
    }
}
