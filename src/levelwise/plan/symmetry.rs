//! Counts half of a symmetric frequency table, and copies the rest.
//!
//! If an automorphism of the template exchanges two constants, a row and its mirror image have the same count. Later
//! levels join both, but only the one whose constants are in ascending order has to be grouped.

use std::sync::Arc;

use itertools::Itertools;

use super::atom::Atom;
use super::generator::{CountSpec, Generator};
use super::table::{Estimate, Table};
use crate::sql::{self, Operators};

/// An automorphism that exchanges two key columns.
pub(crate) struct Mirror {
    pub exchanged_columns: [usize; 2],
    /// For each key column of a mirror image, the column of the row from which it is copied.
    pub permutation: Vec<usize>,
}

impl Mirror {
    /// The part of `spec` that has to be counted.
    pub(crate) fn halve_spec<'a>(&self, spec: &CountSpec<'a>) -> CountSpec<'a> {
        let ordered_pair = Some(self.exchanged_columns.map(|column| spec.keys[column].0));
        CountSpec { name: format!("half_{}", spec.name), ordered_pair, ..*spec }
    }
}

impl Generator<'_> {
    /// Defines the frequency table of `spec` from `half`, which is that of [`Mirror::halve_spec`].
    pub(crate) fn define_mirrored_count(&self, half: &Arc<Table>, mirror: &Mirror, spec: CountSpec) -> Arc<Table> {
        let variables = spec.list_variables();
        let atoms = [Atom::new(half, variables.iter().copied())];
        let (join, count) = (self.join_atoms(&atoms).0, sql::column(half.name(), "n"));
        let image = mirror.permutation.iter().zip(spec.keys).map(|(&source, key)| (variables[source], &key.1));
        let [first, second] = mirror.exchanged_columns.map(|column| join.get_node(variables[column]));
        let images = join.select(&image.collect_vec()).columns([count.clone()]).filter([first.less_than(second)]);
        let select = join.select(spec.keys).columns([count]).union_all(images);
        let estimate = Estimate { rows: half.estimate.rows, ..self.model.estimate_join(&atoms, &variables) };
        self.define_frequency_table(select, &atoms, spec, estimate)
    }
}
