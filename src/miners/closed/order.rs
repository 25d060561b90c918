//! The partial order of the stored concepts of a run: inclusion of their member sets.

use std::cmp::Reverse;
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use super::error::OptionError;
use super::options::{Mode, Options};
use super::sets::{intersect, is_subset};
use super::storage::MINER_NAME;
use crate::graph::Adjacency;
use crate::search::TaskContext;
use crate::store::{Run, Store, StoreError};
use crate::{Error, Result};

/// A pair of pattern ids. The members of `lower` are a proper subset of those of `upper`, and no stored pattern is
/// between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cover {
    pub lower: i64,
    pub upper: i64,
}

/// The concepts of one run. The covers, which are the edges of the Hasse diagram, are computed on demand.
pub struct ConceptOrder {
    /// Ascending.
    ids: Vec<i64>,
    supports: Vec<u32>,
    /// The members of each local concept, or the items of each abstract concept. Item sets are much smaller and give
    /// the dual order.
    sets: Adjacency<u32>,
    sets_are_members: bool,
    /// For each set entry, the concepts whose set contains it.
    inverted_index: Adjacency<u32>,
    store_path: PathBuf,
    task: TaskContext,
}

impl ConceptOrder {
    pub fn load(store: &Store, run: &Run) -> Result<Self> {
        Self::load_frequent(store, run, 0)
    }

    /// Loads the concepts with at least `min_support`. They include all upper covers of each.
    pub(super) fn load_frequent(store: &Store, run: &Run, min_support: u64) -> Result<Self> {
        if run.miner != MINER_NAME {
            return Err(OptionError::NotClosedRun(run.id).into());
        }
        let sets_are_members = run.parse_options::<Options>()?.get_mode() != Mode::Abstract;
        let sql =
            "SELECT id, support, detail -> ? FROM lode_pattern WHERE id BETWEEN ? AND ? AND support >= ? ORDER BY id";
        let mut statement = store.connection().prepare_cached(sql)?;
        let mut rows = statement.query((
            if sets_are_members { "$[2]" } else { "$[1]" },
            run.ids.start(),
            run.ids.end(),
            min_support,
        ))?;
        let (mut ids, mut supports, mut sets) = (Vec::new(), Vec::new(), Adjacency::default());
        while let Some(row) = rows.next()? {
            store.task().check_cancelled()?;
            ids.push(row.get(0)?);
            supports.push(row.get(1)?);
            sets.push(serde_json::from_str::<Vec<u32>>(&row.get::<_, String>(2)?)?);
        }
        let entry_count = sets.entries().iter().max().map_or(0, |&last| last as usize + 1);
        let pairs = (0..sets.row_count())
            .flat_map(|concept| sets.row(concept).iter().map(move |&entry| (entry as usize, concept as u32)));
        let inverted_index = Adjacency::from_pairs(entry_count, pairs);
        Ok(Self {
            ids,
            supports,
            sets,
            sets_are_members,
            inverted_index,
            store_path: store.path().to_owned(),
            task: store.task().clone(),
        })
    }

    /// Returns the patterns directly above `pattern_id`, by descending support.
    pub fn find_upper_covers(&self, pattern_id: i64) -> Result<Vec<i64>> {
        self.find_adjacent(
            pattern_id,
            if self.sets_are_members { Self::find_minimal_supersets } else { Self::find_maximal_subsets },
        )
    }

    /// Returns the patterns directly below `pattern_id`, by descending support.
    pub fn find_lower_covers(&self, pattern_id: i64) -> Result<Vec<i64>> {
        self.find_adjacent(
            pattern_id,
            if self.sets_are_members { Self::find_maximal_subsets } else { Self::find_minimal_supersets },
        )
    }

    /// Returns all covers, sorted.
    pub fn list_covers(&self) -> Result<Vec<Cover>> {
        let mut covers = Vec::new();
        for (concept, &id) in self.ids.iter().enumerate() {
            for other in self.find_minimal_supersets(concept)?.into_iter().map(|other| self.ids[other]) {
                let (lower, upper) = if self.sets_are_members { (id, other) } else { (other, id) };
                covers.push(Cover { lower, upper });
            }
        }
        covers.sort_unstable();
        Ok(covers)
    }

    fn find_adjacent(&self, id: i64, find_neighbours: fn(&Self, usize) -> Result<Vec<usize>>) -> Result<Vec<i64>> {
        let concept =
            self.ids.binary_search(&id).map_err(|_| Error::store(&self.store_path, StoreError::UnknownResult(id)))?;
        let neighbours =
            find_neighbours(self, concept)?.into_iter().sorted_by_key(|&other| (Reverse(self.supports[other]), other));
        Ok(neighbours.map(|other| self.ids[other]).collect())
    }

    fn find_minimal_supersets(&self, concept: usize) -> Result<Vec<usize>> {
        let set = self.sets.row(concept);
        let mut lists =
            set.iter().map(|&entry| self.inverted_index.row(entry as usize)).sorted_by_key(|list| list.len());
        let shortest = lists.next().map_or_else(|| (0..self.ids.len() as u32).collect(), <[u32]>::to_vec);
        let supersets = lists.fold(shortest, |common, list| intersect(&common, list)).into_iter();
        let larger = supersets.map(|other| other as usize).filter(|&other| self.sets.row(other).len() > set.len());
        self.select_nearest(larger.sorted_by_key(|&other| self.sets.row(other).len()), |near, far| {
            self.is_proper_subset(near, far)
        })
    }

    fn find_maximal_subsets(&self, concept: usize) -> Result<Vec<usize>> {
        let smaller = (0..self.ids.len()).filter(|&other| self.is_proper_subset(other, concept));
        self.select_nearest(smaller.sorted_by_key(|&other| Reverse(self.sets.row(other).len())), |near, far| {
            self.is_proper_subset(far, near)
        })
    }

    /// Returns the `concepts`, which are sorted nearest first, that no earlier one `dominates`.
    fn select_nearest(
        &self,
        concepts: impl Iterator<Item = usize>,
        dominates: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<usize>> {
        let mut nearest = Vec::new();
        for concept in concepts {
            self.task.check_cancelled()?;
            if !nearest.iter().any(|&near| dominates(near, concept)) {
                nearest.push(concept);
            }
        }
        Ok(nearest)
    }

    fn is_proper_subset(&self, left: usize, right: usize) -> bool {
        let (left, right) = (self.sets.row(left), self.sets.row(right));
        left.len() < right.len() && is_subset(left, right)
    }
}
