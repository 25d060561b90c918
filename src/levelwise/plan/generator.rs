//! The SQL generator: turns a list of atoms into a table, and shares equal sub-plans between templates.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arithmetic::Arithmetic;
use super::atom::{Atom, Variable, list_variables};
use super::cost::CostModel;
use super::statement::{Purpose, Statement};
use super::table::{Estimate, Table};
use crate::levelwise::Join;
use crate::sql::{self, Dialect, Expr, Operators, PartitionKey, Select};

/// What happens to the rows that differ only in the eliminated variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregate {
    /// They become one row: the variables are existential. Their weights must be equal.
    Distinct,
    /// Their weights are added.
    Sum,
}

/// The frequency table that a counting statement fills.
pub(crate) struct CountSpec<'a> {
    pub name: String,
    pub description: &'a str,
    /// The variable and the name of each key column.
    pub keys: &'a [(Variable, String)],
    pub min_count: u64,
    /// If set, one of the node columns must have this id.
    pub mention: Option<u32>,
    /// If set, the first of these keys must not exceed the second.
    pub ordered_pair: Option<[Variable; 2]>,
}

/// Equal for sub-plans that differ only in the names of their variables.
type Signature = Vec<usize>;

pub(crate) struct Generator<'a> {
    pub model: &'a CostModel,
    pub dialect: Dialect,
    pub(super) arithmetic: Arithmetic,
    shared_tables: FxHashMap<Signature, Arc<Table>>,
    /// The number of tables named `s1`, `s2`, … so far.
    subplan_count: usize,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(model: &'a CostModel, dialect: Dialect) -> Self {
        Self { model, dialect, arithmetic: Arithmetic::Plain, shared_tables: FxHashMap::default(), subplan_count: 0 }
    }

    /// Sets whether the counts in the following statements can exceed 63 bits.
    pub(crate) fn set_may_overflow(&mut self, may_overflow: bool) {
        self.arithmetic = if may_overflow { Arithmetic::Saturating } else { Arithmetic::Plain };
    }

    /// Joins `atoms` in order, and eliminates the variables that fail `is_kept`. The weight of a joined row is the
    /// product of its atoms' weights.
    pub(crate) fn project(&mut self, atoms: &[Atom], aggregate: Aggregate, is_kept: impl Fn(Variable) -> bool) -> Atom {
        let keys: Vec<Variable> = list_variables(atoms).into_iter().filter(|&variable| is_kept(variable)).collect();
        match atoms {
            [atom] if atom.bindings.len() == keys.len() => atom.clone(),
            _ => self.share_subplan(aggregate as usize, atoms, &keys, |generator| {
                generator.define_projection(atoms, aggregate, &keys)
            }),
        }
    }

    /// As [`Self::project`], without sharing, so that the rows are freed after use.
    pub(super) fn define_projection(&mut self, atoms: &[Atom], aggregate: Aggregate, keys: &[Variable]) -> Atom {
        let (join, weight) = self.join_atoms(atoms);
        let (columns, is_grouped) = (name_columns(keys), keys.len() < list_variables(atoms).len());
        let mut estimate = self.model.estimate_projected_join(atoms, keys, is_grouped);
        if is_grouped && aggregate == Aggregate::Sum {
            let select = join.select_groups(&columns, self.arithmetic.sum(weight));
            return self.define_subplan("partial counts", select, atoms, keys, true, estimate);
        }
        let has_count = weight.is_some();
        let select = join.select(&columns).columns_as(weight.map(|weight| (weight, "n")));
        if !is_grouped {
            return self.define_subplan("partial matches", select, atoms, keys, has_count, estimate);
        }
        // DISTINCT searches a B-tree for every row, even where GROUP BY needs no sort.
        estimate.cost *= 1.5;
        self.define_subplan("distinct partial matches", select.distinct(), atoms, keys, has_count, estimate)
    }

    /// Defines a frequency table: the total weight of the join of `atoms` for each key that reaches the minimum.
    pub(crate) fn define_count(&self, atoms: &[Atom], spec: CountSpec) -> Arc<Table> {
        let (mut join, weight) = self.join_atoms(atoms);
        join.filter(spec.list_conditions(&join));
        let (keys, min_count) = (spec.list_variables(), sql::integer_literal(spec.min_count));
        let is_grouped = keys.len() < list_variables(atoms).len();
        let mut estimate = self.model.estimate_projected_join(atoms, &keys, is_grouped);
        if weight.is_none() {
            let match_count = self.model.estimate_join(atoms, &list_variables(atoms)).rows;
            estimate.rows = estimate.rows.min(match_count / spec.min_count.max(1) as f64);
        }
        let select = match weight {
            // The count is a product of partial counts, each of which has been grouped already.
            Some(weight) if !is_grouped => {
                join.select(spec.keys).columns_as([(weight.clone(), "n")]).filter([weight.gt_eq(min_count)])
            }
            _ => {
                let total = self.arithmetic.sum(weight);
                join.select_groups(spec.keys, total.clone()).having(total.gt_eq(min_count))
            }
        };
        self.define_frequency_table(select, atoms, spec, estimate)
    }

    pub(super) fn define_frequency_table(
        &self,
        select: Select,
        atoms: &[Atom],
        spec: CountSpec,
        estimate: Estimate,
    ) -> Arc<Table> {
        let statement = self.create_statement(spec.name, spec.description, select);
        Table::new(statement, list_tables(atoms), get_column_names(spec.keys), true, estimate)
    }

    /// Defines the next table `s…`, whose `select` reads `atoms` and has the columns `name_columns(keys)`.
    pub(super) fn define_subplan(
        &mut self,
        description: &str,
        select: Select,
        atoms: &[Atom],
        keys: &[Variable],
        has_count: bool,
        estimate: Estimate,
    ) -> Atom {
        self.subplan_count += 1;
        let name = format!("s{}", self.subplan_count);
        let statement = self.create_statement(name, description, select);
        let table =
            Table::new(statement, list_tables(atoms), get_column_names(&name_columns(keys)), has_count, estimate);
        Atom::new(&table, keys.iter().copied())
    }

    fn create_statement(&self, name: String, description: &str, select: Select) -> Statement {
        let partition_key = PartitionKey::find(&select);
        let sql = self.dialect.format_select(select);
        Statement { partition_key, ..Statement::new(Purpose::Count, name, description, sql) }
    }

    /// Returns the result of `define`, or that of an earlier call with the same `operation` on the same join.
    pub(super) fn share_subplan(
        &mut self,
        operation: usize,
        atoms: &[Atom],
        keys: &[Variable],
        define: impl FnOnce(&mut Self) -> Atom,
    ) -> Atom {
        if !atoms.iter().all(|atom| atom.is_shared && atom.comparisons.is_empty()) {
            return define(self);
        }
        let variables = list_variables(atoms);
        let get_number = |variable| variables.iter().position(|&other| other == variable).unwrap_or(usize::MAX);
        let mut signature = vec![operation, self.arithmetic as usize, atoms.len()];
        for atom in atoms {
            // A shared table lives as long as the generator, so its address identifies it.
            signature.extend([Arc::as_ptr(&atom.table).addr(), atom.bindings.len(), usize::from(atom.is_weighted)]);
            signature.extend(atom.bindings.iter().flat_map(|binding| [binding.column, get_number(binding.variable)]));
        }
        signature.extend(keys.iter().map(|&key| get_number(key)));
        if !self.shared_tables.contains_key(&signature) {
            let table = define(self).table;
            self.shared_tables.insert(signature.clone(), table);
        }
        Atom { is_shared: true, ..Atom::new(&self.shared_tables[&signature], keys.iter().copied()) }
    }

    /// Returns the join of `atoms` in order, and the product of their weights unless it is always 1.
    pub(crate) fn join_atoms(&self, atoms: &[Atom]) -> (Join<Variable>, Option<Expr>) {
        let (mut join, mut weights) = (Join::default(), Vec::new());
        for (index, atom) in atoms.iter().enumerate() {
            let name = atom.table.name();
            let alias = match atoms[..index].iter().filter(|other| other.table.name() == name).count() {
                0 => None,
                use_count => Some(format!("{name}_{}", use_count + 1)),
            };
            let table = alias.as_ref().map_or_else(|| sql::table(name), |alias| sql::aliased_table(name, alias));
            let alias = alias.as_deref().unwrap_or(name);
            join.add_table(table, alias, &atom.list_columns());
            weights.extend(atom.is_weighted.then(|| sql::column(alias, "n")));
        }
        join.filter(atoms.iter().flat_map(|atom| &atom.comparisons).map(|it| it.to_expression(&join)).collect_vec());
        (join, weights.into_iter().reduce(|left, right| self.arithmetic.multiply(left, right)))
    }
}

impl<'a> CountSpec<'a> {
    pub(crate) fn new(name: String, description: &'a str, keys: &'a [(Variable, String)], min_count: u64) -> Self {
        Self { name, description, keys, min_count, mention: None, ordered_pair: None }
    }

    pub(crate) fn list_variables(&self) -> Vec<Variable> {
        self.keys.iter().map(|key| key.0).collect()
    }

    /// The conditions of `mention` and `ordered_pair`.
    pub(super) fn list_conditions(&self, join: &Join<Variable>) -> Vec<Expr> {
        let order = self.ordered_pair.map(|[first, second]| join.get_node(second).gt_eq(join.get_node(first)));
        order.into_iter().chain(self.build_mention_condition(join)).collect()
    }

    fn build_mention_condition(&self, join: &Join<Variable>) -> Option<Expr> {
        let (node, constants) = (self.mention?, self.keys.iter().filter(|key| matches!(key.0, Variable::Node(_))));
        sql::disjunction(constants.map(|key| join.get_node(key.0).equals(sql::integer_literal(node))))
    }
}

/// The columns of a sub-plan are named by position, because templates bind them to different variables: `v1, v2` for
/// nodes, `l1` for edge labels and `t1` for node labels.
pub(super) fn name_columns(keys: &[Variable]) -> Vec<(Variable, String)> {
    let get_prefix = |key: &Variable| match key {
        Variable::Node(_) => 'v',
        Variable::EdgeLabel(_) => 'l',
        Variable::NodeLabel(_) => 't',
        Variable::Value(_) => 'w',
    };
    let name_column = |(index, key): (usize, &Variable)| {
        let number = keys[..=index].iter().filter(|other| get_prefix(other) == get_prefix(key)).count();
        (*key, format!("{}{number}", get_prefix(key)))
    };
    keys.iter().enumerate().map(name_column).collect()
}

pub(super) fn get_column_names(columns: &[(Variable, String)]) -> Vec<String> {
    columns.iter().map(|column| column.1.clone()).collect()
}

pub(super) fn list_tables(atoms: &[Atom]) -> Vec<Arc<Table>> {
    atoms.iter().map(|atom| &atom.table).unique_by(|table| table.name()).cloned().collect()
}
