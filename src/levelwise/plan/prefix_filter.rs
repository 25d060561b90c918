//! Counts the common neighbours of two constants without listing the pairs that meet only at hubs.
//!
//! This is the prefix filter of set-similarity joins. The *suffix* of a set is its `min_count - 1` most popular
//! elements. Two sets with `min_count` common elements have one outside the suffix of the first, so only those elements
//! generate pairs. The suffix is then probed for each pair.

use std::sync::Arc;

use super::atom::{Atom, Variable, insert_filter};
use super::generator::{Aggregate, CountSpec, Generator, name_columns};
use super::table::{Estimate, Table};
use crate::sql::{self, Operators};

/// The cost of generating and sorting a pair, in probes.
const PAIR_COST: f64 = 4.0;

impl Generator<'_> {
    /// Defines the frequency table of two unweighted `sets` that share only `element`, restricted by `filters`. Returns
    /// `spec` if a plain join is estimated to cost less.
    pub(crate) fn define_overlap_count<'s>(
        &mut self,
        sets: &[Atom; 2],
        element: Variable,
        filters: &[Atom],
        spec: CountSpec<'s>,
    ) -> Result<Arc<Table>, CountSpec<'s>> {
        let suffix_length = spec.min_count.saturating_sub(1);
        let skews = sets.each_ref().map(|atom| {
            atom.bindings.iter().find(|binding| binding.variable == element).map_or([0; 2], |binding| binding.skew)
        });
        let remaining_share = 1.0 - self.model.compute_hub_share(skews, suffix_length);
        if remaining_share * (PAIR_COST + suffix_length as f64) >= PAIR_COST / 2.0 {
            return Err(spec);
        }
        let (ranks, keys) = (self.define_ranks(sets, element), spec.list_variables());
        let (rank, min_count) = (sql::column(ranks.table.name(), "n"), sql::integer_literal(spec.min_count));

        let mut atoms = vec![ranks.clone(), sets[1].clone()];
        filters.iter().for_each(|filter| insert_filter(&mut atoms, filter.clone()));
        let mut join = self.join_atoms(&atoms).0;
        join.filter([rank.clone().gt_eq(min_count.clone())].into_iter().chain(spec.list_conditions(&join)));
        let select = join.select_groups(&name_columns(&keys), sql::count_star());
        let Estimate { rows, cost, skews } = self.model.estimate_grouped_join(&atoms, &keys);
        let estimate = Estimate { rows: rows * remaining_share, cost: cost * remaining_share, skews };
        let pairs = self.define_subplan("overlaps outside the suffix", select, &atoms, &keys, true, estimate.clone());

        let (atoms, rank_keys) = (std::slice::from_ref(&ranks), Vec::from_iter(ranks.iter_variables()));
        let select = self.join_atoms(atoms).0.select(&name_columns(&rank_keys));
        let select = select.filter([rank.less_than(min_count.clone())]);
        let suffixes = self.define_subplan("suffixes", select, atoms, &rank_keys, false, ranks.table.estimate.clone());

        let atoms = [pairs, suffixes, sets[1].clone()];
        let ((mut join, overlap), columns) = (self.join_atoms(&atoms[..2]), sets[1].list_columns());
        join.add_optional_table(sql::aliased_table(sets[1].table.name(), "shared"), "shared", &columns);
        let total = sql::call_function("max", overlap);
        let total = total.plus(sql::call_function("count", [sql::column("shared", columns[0].1)]));
        let select = join.select_groups(spec.keys, total.clone()).having(total.gt_eq(min_count));
        Ok(self.define_frequency_table(select, &atoms, spec, estimate))
    }

    /// The rows of the first set, with each element's rank in its set as `n`. The most popular element has rank 1.
    fn define_ranks(&mut self, [first, second]: &[Atom; 2], element: Variable) -> Atom {
        let degrees = self.project(std::slice::from_ref(second), Aggregate::Sum, |variable| variable == element);
        let (atoms, keys) = ([first.clone(), degrees], Vec::from_iter(first.iter_variables()));
        let (join, degree) = self.join_atoms(&atoms);
        let set_keys = keys.iter().filter(|&&key| key != element).map(|&key| join.get_node(key)).collect();
        let negated_degree = sql::integer_literal(0).minus(degree.expect("the degrees are weights"));
        let rank = sql::row_number(set_keys, [negated_degree, join.get_node(element)]);
        let select = join.select(&name_columns(&keys)).columns_as([(rank, "n")]);
        let mut estimate = self.model.estimate_join(&atoms, &keys);
        // A window function sorts its rows, and copies them through a B-tree.
        estimate.cost *= 3.0;
        let ranks = self.define_subplan("elements ranked by popularity", select, &atoms, &keys, true, estimate);
        Atom { is_weighted: false, ..ranks }
    }
}
