//! Candidate generation by the paper's join lemma: a template's candidates are the natural join of its parents'
//! frequency tables.
//!
//! Parents that share no constant would form a Cartesian product, at least for each choice of labels. The candidates
//! are therefore kept as *factors*: one table for each connected set of constants.

use std::cmp::Reverse;

use super::atom::{Atom, Variable, list_variables};
use super::generator::{Generator, get_column_names, list_tables};
use super::statement::{Purpose, Statement};
use super::table::Table;

impl Generator<'_> {
    /// Returns the factors, which are named `cand{id}`, `cand{id}b`, …. `keys` are the columns of the template.
    pub(crate) fn define_candidates(
        &self,
        id: impl std::fmt::Display,
        description: &str,
        keys: &[(Variable, String)],
        parents: &[Atom],
    ) -> Vec<Atom> {
        let define_factor = |(index, mut atoms): (u8, Vec<Atom>)| {
            // The parent with the most columns is scanned, and the others are probed.
            atoms.sort_by_key(|atom| (Reverse(atom.bindings.len()), atom.estimated_rows as u64));
            let variables = list_variables(&atoms);
            let columns: Vec<_> = keys.iter().filter(|key| variables.contains(&key.0)).cloned().collect();
            let variables: Vec<_> = columns.iter().map(|column| column.0).collect();
            let name = if index == 0 { format!("cand{id}") } else { format!("cand{id}{}", char::from(b'a' + index)) };
            let select = self.join_atoms(&atoms).0.select(&columns);
            let drops_columns = atoms.iter().any(|atom| atom.bindings.len() < atom.table.columns.len());
            let sql = self.dialect.format_select(if drops_columns { select.distinct() } else { select });
            let statement = Statement::new(Purpose::Candidates, name, description, sql);
            let mut estimate = self.model.estimate_join(&atoms, &variables);
            if variables.len() > atoms[0].bindings.len() {
                // The rows of both parents may all have the same value of the common constant.
                estimate.cost = estimate.cost.max(atoms[0].estimated_rows * atoms[1].estimated_rows);
            }
            let table = Table::new(statement, list_tables(&atoms), get_column_names(&columns), false, estimate);
            Atom::new(&table, variables)
        };
        (0..).zip(partition_parents(parents)).map(define_factor).collect()
    }
}

/// Groups the parents that are connected through common constants. A parent without constants is in every group.
/// If no parent has a constant, common labels connect them.
fn partition_parents(parents: &[Atom]) -> Vec<Vec<Atom>> {
    let has_constants =
        parents.iter().flat_map(Atom::iter_variables).any(|variable| matches!(variable, Variable::Node(_)));
    let is_constant = |variable: &Variable| !has_constants || matches!(variable, Variable::Node(_));
    let (mut groups, mut label_parents) = (Vec::<Vec<Atom>>::new(), Vec::new());
    for parent in parents.iter().filter(|parent| !parent.bindings.is_empty()) {
        let constants = parent.iter_variables().filter(is_constant);
        if constants.clone().next().is_none() {
            label_parents.push(parent.clone());
            continue;
        }
        let is_connected = |group: &mut Vec<Atom>| {
            constants.clone().any(|constant| group.iter().any(|other| other.has_variable(constant)))
        };
        let merged = groups.extract_if(.., is_connected).flatten().chain([parent.clone()]).collect();
        groups.push(merged);
    }
    groups.iter_mut().for_each(|group| group.extend_from_slice(&label_parents));
    groups
}
