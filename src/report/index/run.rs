//! The ranking of a run's results, and selections from them.

use fixedbitset::FixedBitSet;

use crate::Result;
use crate::graph::Graph;
use crate::report::listing::Listing;
use crate::report::reports::Reports;
use crate::report::terms::TermIndex;
use crate::store::{ResultKind, Run};
use crate::text::{format_count, format_list, format_number};

/// The default order, the hidden results and the terms of one run. Each bit set is indexed by offset.
#[derive(Debug)]
pub struct RunIndex {
    pub run: Run,
    pub terms: TermIndex,
    /// The results of each kind, except those that no list has, such as the rules of a prediction model.
    results: [FixedBitSet; 3],
    obvious_results: FixedBitSet,
    /// Those that are not significant, and not obvious.
    insignificant_results: FixedBitSet,
    /// For each kind, the offsets in the miner's order.
    rankings: [Vec<u32>; 3],
}

/// A subset of the results of one kind.
#[derive(Clone, Debug)]
pub struct Selection {
    pub kind: ResultKind,
    pub(super) offsets: FixedBitSet,
}

/// The numbers of results that a list leaves out by default.
#[derive(Clone, Copy, Debug, Default)]
pub struct HiddenCounts {
    pub obvious: u64,
    pub insignificant: u64,
}

impl Selection {
    pub fn count_results(&self) -> u64 {
        self.offsets.count_ones(..) as u64
    }

    /// Keeps the results whose offsets are in `offsets`.
    pub fn intersect(&mut self, offsets: &FixedBitSet) {
        self.offsets.intersect_with(offsets);
    }

    /// An offset beyond the index, which belongs to a later row of a running run, is not contained.
    #[inline]
    pub(super) fn contains(&self, offset: u32) -> bool {
        self.offsets.contains(offset as usize)
    }
}

impl HiddenCounts {
    /// Returns a sentence on the hidden results of this `kind`, if there are any.
    pub fn describe(self, kind: ResultKind) -> Option<String> {
        let noun = if self.obvious == 1 { kind.name() } else { kind.plural_name() };
        let obvious = (self.obvious > 0).then(|| format!("{} obvious {noun}", format_number(self.obvious)));
        let insignificant = (self.insignificant > 0).then(|| {
            format!("{} that chance may explain", format_count(self.insignificant, kind.name(), kind.plural_name()))
        });
        let parts: Vec<_> = obvious.into_iter().chain(insignificant).collect();
        (!parts.is_empty()).then(|| format!("Left out: {}.", format_list(&parts)))
    }
}

impl RunIndex {
    /// Reads all results of `run`. `graph` is its graph, of which only the names are needed.
    pub fn build(reports: Reports, run: &Run, graph: &Graph) -> Result<Self> {
        let (store, reporter) = (reports.store, reports.get_reporter(run)?);
        let terms = TermIndex::build(store, run, reporter.create_term_reader(store, run, graph)?)?;
        let create_set = || FixedBitSet::with_capacity(run.ids.clone().count());
        let mut index = Self {
            run: run.clone(),
            terms,
            results: std::array::from_fn(|_| create_set()),
            obvious_results: create_set(),
            insignificant_results: create_set(),
            rankings: Default::default(),
        };
        for kind in ResultKind::ALL.into_iter().filter(|&kind| run.count_results(kind) > 0) {
            let query =
                reports.build_list_query(run, &Listing { kind: Some(kind), all: true, ..Listing::default() })?;
            let alpha = run.alpha.filter(|_| run.count_significant(kind).is_some());
            let columns = format!(
                "{}, ({}) IS NOT TRUE, ({}) IS NOT TRUE",
                query.id_column,
                reporter.get_list_view(kind).default_filter.unwrap_or("1"),
                alpha.map_or_else(|| "1".to_owned(), |alpha| format!("adjusted_p_value <= {alpha}")),
            );
            let mut statement = store.connection().prepare(&query.to_sql(&columns, ""))?;
            for row in statement.query_map([], |row| <(i64, bool, bool)>::try_from(row))? {
                let (id, is_obvious, is_insignificant) = row?;
                if run.ids.contains(&id) {
                    let offset = (id - run.ids.start()) as usize;
                    index.results[kind as usize].insert(offset);
                    index.obvious_results.set(offset, is_obvious);
                    index.insignificant_results.set(offset, is_insignificant && !is_obvious);
                    index.rankings[kind as usize].push(offset as u32);
                }
            }
        }
        Ok(index)
    }

    pub fn to_id(&self, offset: u32) -> i64 {
        self.run.ids.start() + i64::from(offset)
    }

    /// Selects all results of this `kind`, including the hidden ones.
    pub fn select_kind(&self, kind: ResultKind) -> Selection {
        Selection { kind, offsets: self.results[kind as usize].clone() }
    }

    /// Selects the results of this `kind` among `ids`.
    pub fn select_ids(&self, kind: ResultKind, ids: &[i64]) -> Selection {
        let (mut selection, own_ids) = (self.select_kind(kind), ids.iter().filter(|id| self.run.ids.contains(id)));
        let mut offsets = FixedBitSet::with_capacity(selection.offsets.len());
        offsets.extend(own_ids.map(|id| (id - self.run.ids.start()) as usize));
        selection.intersect(&offsets);
        selection
    }

    /// Removes the obvious results from `selection`, and those that are not significant.
    pub fn remove_hidden(&self, selection: &mut Selection) -> HiddenCounts {
        let [obvious, insignificant] = [&self.obvious_results, &self.insignificant_results].map(|hidden| {
            let count = selection.offsets.intersection_count(hidden) as u64;
            selection.offsets.difference_with(hidden);
            count
        });
        HiddenCounts { obvious, insignificant }
    }

    /// Iterates over the offsets of `selection`, in the miner's order.
    pub fn iter_ranked(&self, selection: &Selection) -> impl Iterator<Item = u32> {
        self.rankings[selection.kind as usize].iter().copied().filter(|&offset| selection.contains(offset))
    }
}
