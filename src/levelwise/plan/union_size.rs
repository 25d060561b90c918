//! Counts the distinct nodes behind an existential node without listing most of them.
//!
//! In `a -> _ -> x`, each value of `_` contributes a set of `x`, and the count for `a` is the size of the union of
//! those sets. That is the size of the largest set, plus the elements of the others that the largest lacks. So the
//! largest set is never scanned, and a group with one set costs one lookup.
//!
//! Large sets recur in many groups, beside the same largest set. Their differences are then computed once for each pair.

use super::atom::{Atom, Comparison, Variable, insert_filter, list_variables};
use super::generator::{Aggregate, Generator, name_columns};
use super::table::Estimate;
use crate::levelwise::Join;
use crate::sql::{self, Expr, Operators};

/// The value of the existential node whose set is the largest of its group.
const LARGEST: Variable = Variable::Node(usize::MAX);

/// Distinguishes this operation from the [`Aggregate`]s in the signature of a sub-plan.
const UNION_OPERATION: usize = 2;

/// Differences are shared if the average set has at least this many elements, or this share of all nodes.
const MIN_SHARED_SET_SIZE: f64 = 20.0;
const MIN_SHARED_SET_DENSITY: f64 = 0.05;

impl Generator<'_> {
    /// Joins `groups`, `sets` and the semi-joins `filters`, eliminates the existential node `center`, and sums the
    /// weights of the distinct values of `element`. Only `sets` has `element` and may have weights, which must not
    /// depend on `center`.
    pub(crate) fn count_union(
        &mut self,
        groups: &[Atom],
        sets: &Atom,
        [center, element]: [Variable; 2],
        filters: &[Atom],
    ) -> Atom {
        let sizes = self.project(std::slice::from_ref(sets), Aggregate::Sum, |variable| variable != element);
        let mut atoms = [groups, std::slice::from_ref(&sizes)].concat();
        filters.iter().for_each(|filter| insert_filter(&mut atoms, filter.clone()));
        let variables = list_variables(&atoms);
        let keys: Vec<Variable> = variables.iter().copied().filter(|&variable| variable != center).collect();
        self.share_subplan(UNION_OPERATION, &atoms, &keys, |generator| {
            let members = generator.define_projection(&atoms, Aggregate::Sum, &variables);
            let largest = generator.define_largest_sets(&members, &keys, center);
            let remainders = generator.define_remainders([&largest, &members, sets], &keys, [center, element]);
            generator.define_totals([largest, sizes.rename_variable(center, LARGEST), remainders], &keys)
        })
    }

    /// For each group: the node with the largest set, and the number of sets as `n`.
    fn define_largest_sets(&mut self, members: &Atom, keys: &[Variable], center: Variable) -> Atom {
        let (atoms, all_keys) = (std::slice::from_ref(members), [keys, &[LARGEST]].concat());
        let (join, size) = self.join_atoms(atoms);
        // A portable argmax: the size goes in the high bits and the node in the low bits. Truncating a size only makes
        // the choice worse.
        let [size_limit, node_limit] = [1u64 << 31, 1 << 32].map(sql::integer_literal);
        let size = size.expect("the members have sizes").modulo(size_limit);
        let packed = size.multiply(node_limit.clone()).plus(join.get_node(center));
        let largest = sql::call_function("max", [packed]).modulo(node_limit);
        let columns = name_columns(&all_keys);
        let select = (join.select(&columns[..keys.len()]))
            .columns_as([(largest, columns[keys.len()].1.as_str()), (sql::count_star(), "n")])
            .group_by(keys.iter().map(|&key| join.get_node(key)));
        let estimate = self.model.estimate_grouped_join(atoms, keys);
        let largest = self.define_subplan("the largest set of each union", select, atoms, &all_keys, true, estimate);
        Atom { is_weighted: false, ..largest }
    }

    /// For each group: the total weight of the elements that are not in its largest set. A total of 0 has no row.
    fn define_remainders(
        &mut self,
        [largest, members, sets]: [&Atom; 3],
        keys: &[Variable],
        [center, element]: [Variable; 2],
    ) -> Atom {
        const DESCRIPTION: &str = "the elements outside the largest set";
        let mut atoms = [largest.clone(), Atom { is_weighted: false, ..members.clone() }, sets.clone()];
        let element_keys = [keys, &[element]].concat();
        let elements = self.model.estimate_grouped_join(&atoms[1..], &element_keys);
        let is_other_set = Comparison::new([vec![center], vec![LARGEST]], Expr::not_equals);
        let (mut join, weight) = if elements.is_expensive() && self.has_large_sets(&atoms[1..]) {
            let groups = [atoms[0].clone(), Atom { comparisons: vec![is_other_set], ..atoms[1].clone() }];
            atoms[2] = self.define_differences(&groups, sets, [center, element]);
            self.join_atoms(&atoms)
        } else {
            atoms[1].comparisons.push(is_other_set);
            self.join_difference(&atoms, center)
        };
        join.filter([sql::column(largest.table.name(), "n").gt_eq(sql::integer_literal(2))]);
        match weight {
            None => {
                let select = join.select_groups(&name_columns(keys), sql::count_distinct(join.get_node(element)));
                let estimate = Estimate { rows: largest.estimated_rows, ..elements };
                self.define_subplan(DESCRIPTION, select, &atoms, keys, true, estimate)
            }
            Some(weight) => {
                let select = join.select_distinct(&name_columns(&element_keys)).columns_as([(weight, "n")]);
                let elements = self.define_subplan(DESCRIPTION, select, &atoms, &element_keys, true, elements);
                self.define_projection(&[elements], Aggregate::Sum, keys)
            }
        }
    }

    /// `atoms` are the members of the groups, and the sets.
    fn has_large_sets(&self, atoms: &[Atom]) -> bool {
        let element_count = self.model.estimate_join(atoms, &list_variables(atoms)).rows;
        let min_size = MIN_SHARED_SET_SIZE.min(MIN_SHARED_SET_DENSITY * self.model.node_count());
        element_count >= min_size * atoms[0].estimated_rows
    }

    /// For each distinct pair of a largest set and another set in `groups`: the elements that only the other has.
    fn define_differences(&mut self, groups: &[Atom], sets: &Atom, [center, element]: [Variable; 2]) -> Atom {
        let mut keys = Vec::from_iter(sets.iter_variables().filter(|&variable| variable != element));
        keys.insert(0, LARGEST);
        let atoms = [self.define_projection(groups, Aggregate::Distinct, &keys), sets.clone()];
        keys.push(element);
        let (join, weight) = self.join_difference(&atoms, center);
        let select = join.select(&name_columns(&keys)).columns_as(weight.map(|weight| (weight, "n")));
        let estimate = self.model.estimate_join(&atoms, &keys);
        self.define_subplan("differences between sets", select, &atoms, &keys, sets.is_weighted, estimate)
    }

    /// Joins `atoms`, of which the last is the sets, and removes the elements of the largest set with an anti-join.
    fn join_difference(&self, atoms: &[Atom], center: Variable) -> (Join<Variable>, Option<Expr>) {
        let (mut join, weight) = self.join_atoms(atoms);
        let largest_set = atoms[atoms.len() - 1].rename_variable(center, LARGEST);
        let columns = largest_set.list_columns();
        join.add_optional_table(sql::aliased_table(largest_set.table.name(), "largest"), "largest", &columns);
        join.filter([sql::column("largest", columns[0].1).is_null()]);
        (join, weight)
    }

    /// `atoms` are the largest sets, the sizes of those sets, and the remainders.
    fn define_totals(&mut self, atoms: [Atom; 3], keys: &[Variable]) -> Atom {
        let ((mut join, size), remainders) = (self.join_atoms(&atoms[..2]), &atoms[2]);
        let name = remainders.table.name();
        join.add_optional_table(sql::table(name), name, &remainders.list_columns());
        let remainder = sql::call_function("coalesce", [sql::column(name, "n"), sql::integer_literal(0)]);
        let total = self.arithmetic.add(size.expect("the sizes are weights"), remainder);
        let select = join.select(&name_columns(keys)).columns_as([(total, "n")]);
        let estimate = self.model.estimate_join(&atoms, keys);
        self.define_subplan("the size of each union", select, &atoms, keys, true, estimate)
    }
}
