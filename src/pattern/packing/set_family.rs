//! A family of sets over densely numbered elements, and the reduction rules that preserve its optimum.

use std::hash::Hash;

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::graph::{Adjacency, NodeId};

/// The superset rule is skipped for a set with more candidate supersets than this.
const MAX_SUPERSET_CANDIDATES: u32 = 256;

type Elements = SmallVec<u32, 8>;

#[derive(Clone, Debug, Default)]
pub(super) struct SetFamily {
    /// The row index of each set in the caller's input.
    pub rows: Vec<usize>,
    /// Each set is sorted. Non-empty sets are unique.
    pub sets: Adjacency<u32>,
    /// The Lagrangian price of each element; see `bounds`. A subfamily inherits the prices of its parent.
    pub prices: Vec<i64>,
}

impl SetFamily {
    pub fn new(sets: &Adjacency<NodeId>) -> Self {
        Self::from_sets((0..sets.row_count()).map(|row| (row, sets.row(row).iter().copied())), |_| 0)
    }

    fn from_sets<E: Copy + Eq + Hash>(
        sets: impl Iterator<Item = (usize, impl Iterator<Item = E>)>,
        get_price: impl Fn(E) -> i64,
    ) -> Self {
        let mut family = Self::default();
        let (mut element_indices, mut unique_sets) = (FxHashMap::default(), FxHashSet::default());
        for (row, elements) in sets {
            let intern_element = |element| {
                *element_indices.entry(element).or_insert_with(|| {
                    family.prices.push(get_price(element));
                    family.prices.len() as u32 - 1
                })
            };
            let mut members: Elements = elements.map(intern_element).collect();
            members.sort_unstable();
            members.dedup();
            if members.is_empty() || unique_sets.insert(members.clone()) {
                family.rows.push(row);
                family.sets.push(members);
            }
        }
        family
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn element_count(&self) -> usize {
        self.prices.len()
    }

    /// Returns the subfamily of `sets`, restricted to the elements that satisfy `predicate`.
    fn build_subfamily(&self, sets: impl Iterator<Item = usize>, predicate: impl Fn(u32) -> bool + Copy) -> Self {
        let restrict_set =
            |set: usize| (self.rows[set], self.sets.row(set).iter().copied().filter(move |&member| predicate(member)));
        Self::from_sets(sets.map(restrict_set), |element| self.prices[element as usize])
    }

    pub fn filter_sets(&self, predicate: impl Fn(usize) -> bool) -> Self {
        self.build_subfamily((0..self.len()).filter(|&set| predicate(set)), |_| true)
    }

    /// Returns, for each element, the sets that contain it.
    pub fn build_incidence(&self) -> Adjacency<usize> {
        let iter_pairs = |set| self.sets.row(set).iter().map(move |&element| (element as usize, set));
        Adjacency::from_pairs(self.element_count(), (0..self.len()).flat_map(iter_pairs))
    }

    /// Moves sets that belong to a maximum packing to `selected_rows`, and removes dominated sets and elements.
    /// Returns whether the family changed.
    pub fn apply_reductions(&mut self, selected_rows: &mut Vec<usize>) -> bool {
        let incidence = self.build_incidence();
        let degrees = (0..self.element_count()).map(|element| incidence.row(element).len() as u32).collect();
        let (is_active, worklist) = (vec![true; self.len()], (0..self.len()).rev().collect());
        let mut reduction = Reduction { family: self, incidence, degrees, is_active, worklist };
        reduction.select_simplicial_sets(selected_rows);
        reduction.ignore_dominated_elements();
        reduction.remove_supersets();
        reduction.select_simplicial_sets(selected_rows);
        let Reduction { degrees, is_active, .. } = reduction;
        let is_changed = is_active.contains(&false) || degrees.iter().any(|&degree| degree <= 1);
        if is_changed {
            *self = self.build_subfamily((0..self.len()).filter(|&set| is_active[set]), |element| {
                degrees[element as usize] > 1
            });
        }
        is_changed
    }

    /// Returns the connected components of the overlap graph, smallest first. Requires that no set is empty.
    pub fn into_components(self) -> Vec<Self> {
        let mut union_find = UnionFind::new(self.element_count());
        let mut component_count = self.element_count();
        for set in 0..self.len() {
            component_count -=
                self.sets.row(set).array_windows().filter(|&&[left, right]| union_find.union(left, right)).count();
        }
        if component_count == 1 {
            return vec![self];
        }
        let roots = union_find.into_labeling();
        let by_root = (0..self.len()).map(|set| (roots[self.sets.row(set)[0] as usize] as usize, set));
        let groups = Adjacency::from_pairs(self.element_count(), by_root);
        let groups = (0..groups.row_count()).map(|root| groups.row(root)).filter(|group| !group.is_empty());
        let mut components: Vec<_> =
            groups.map(|group| self.build_subfamily(group.iter().copied(), |_| true)).collect();
        components.sort_by_key(Self::len);
        components
    }
}

struct Reduction<'a> {
    family: &'a SetFamily,
    incidence: Adjacency<usize>,
    /// The number of active sets that contain each element. An element of degree 0 or 1 causes no conflict.
    degrees: Vec<u32>,
    is_active: Vec<bool>,
    /// The sets that may have become simplicial.
    worklist: Vec<usize>,
}

impl Reduction<'_> {
    fn get_shared_elements(&self, set: usize) -> Elements {
        self.family.sets.row(set).iter().copied().filter(|&element| self.degrees[element as usize] > 1).collect()
    }

    fn iter_active_sets(&self, element: u32) -> impl Iterator<Item = usize> {
        self.incidence.row(element as usize).iter().copied().filter(|&set| self.is_active[set])
    }

    fn remove_set(&mut self, set: usize) {
        self.is_active[set] = false;
        for element in self.get_shared_elements(set) {
            self.degrees[element as usize] -= 1;
            if self.degrees[element as usize] == 1 {
                let last_set = self.iter_active_sets(element).next();
                self.worklist.extend(last_set);
            }
        }
    }

    /// Selects each set with at most one shared element: it can replace any other set that contains that element.
    fn select_simplicial_sets(&mut self, selected_rows: &mut Vec<usize>) {
        while let Some(set) = self.worklist.pop() {
            let removed_sets: Vec<_> = match (self.is_active[set], &self.get_shared_elements(set)[..]) {
                (true, []) => vec![set],
                (true, &[element]) => self.iter_active_sets(element).collect(),
                _ => continue,
            };
            selected_rows.push(self.family.rows[set]);
            removed_sets.into_iter().for_each(|set| self.remove_set(set));
        }
    }

    /// Ignores an element if all sets that contain it have another element in common.
    fn ignore_dominated_elements(&mut self) {
        for element in 0..self.family.element_count() as u32 {
            let Some(first_set) = self.iter_active_sets(element).next() else { continue };
            let is_shared =
                |other| self.iter_active_sets(element).all(|set| self.family.sets.row(set).contains(&other));
            if self.get_shared_elements(first_set).into_iter().any(|other| other != element && is_shared(other)) {
                self.degrees[element as usize] = 0;
            }
        }
    }

    /// Removes each set that contains all shared elements of another set.
    fn remove_supersets(&mut self) {
        let sets = &self.family.sets;
        let max_set_size = (0..sets.row_count()).map(|set| sets.row(set).len()).max().unwrap_or(0);
        for set in 0..sets.row_count() {
            let members = self.get_shared_elements(set);
            let Some(&pivot) = members.iter().min_by_key(|&&element| self.degrees[element as usize]) else { continue };
            if self.is_active[set]
                && members.len() < max_set_size
                && self.degrees[pivot as usize] <= MAX_SUPERSET_CANDIDATES
            {
                let is_superset =
                    |&other: &usize| other != set && members.iter().all(|element| sets.row(other).contains(element));
                let supersets: Vec<_> = self.iter_active_sets(pivot).filter(is_superset).collect();
                supersets.into_iter().for_each(|other| self.remove_set(other));
            }
        }
    }
}
