//! Abstract rules: the min-max basis, from each minimal generator to its closure.
//!
//! A generator is minimal if removing any one item increases its support. Every subset of a minimal generator is
//! minimal, so the search visits all the subsets that this check requires, possibly later.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::catalog::{ConceptCatalog, RuleBatch, RuleSink};
use super::items::ItemId;
use super::problem::MiningProblem;
use super::search::{ConceptSearch, SearchNode, Traversal, Visitor};
use super::sets::SetInterner;
use super::structure::SubgraphAnalyzer;
use crate::Result;
use crate::graph::Adjacency;
use crate::store::RowBatch;

/// Candidates are checked once there are this many, or twice as many as the last check left undecided.
const MIN_PENDING_CANDIDATES: usize = 1 << 16;

/// Maps the items of a stored pattern to its index in the catalog.
struct PatternIndex<'a> {
    patterns: &'a Adjacency<ItemId>,
    indexes: HashTable<u32>,
}

impl<'a> PatternIndex<'a> {
    /// Indexes the patterns with at most `max_len` items.
    fn new(patterns: &'a Adjacency<ItemId>, max_len: usize) -> Self {
        let hash = |&index: &u32| FxBuildHasher.hash_one(patterns.row(index as usize));
        let included = (0..patterns.row_count() as u32).filter(|&index| patterns.row(index as usize).len() <= max_len);
        let mut indexes = HashTable::with_capacity(included.clone().count());
        for index in included {
            indexes.insert_unique(hash(&index), index, hash);
        }
        Self { patterns, indexes }
    }

    fn find(&self, pattern: &[ItemId]) -> Option<u32> {
        let is_match = |&index: &u32| self.patterns.row(index as usize) == pattern;
        self.indexes.find(FxBuildHasher.hash_one(pattern), is_match).copied()
    }
}

/// The results of one task.
struct GeneratorCollector<'a> {
    problem: &'a MiningProblem<'a>,
    pattern_index: &'a PatternIndex<'a>,
    min_score: i64,
    max_len: usize,
    generators: Adjacency<ItemId>,
    /// The support of each generator, and the catalog index of its closure if that is stored and differs from it.
    annotations: Vec<(u32, Option<u32>)>,
}

impl Visitor for GeneratorCollector<'_> {
    fn visit(&mut self, node: &SearchNode, _: &mut SubgraphAnalyzer) -> Result<bool> {
        if node.pattern.len() > self.max_len
            || self.problem.compute_score_bound(node.support, node.edge_count) < self.min_score
        {
            return Ok(false);
        }
        let closure =
            if node.generator.len() < node.pattern.len() { self.pattern_index.find(node.pattern) } else { None };
        self.generators.push(node.generator.iter().copied());
        self.annotations.push((node.support, closure));
        Ok(true)
    }
}

#[derive(Default)]
struct GeneratorTable {
    sets: SetInterner<ItemId>,
    supports: Vec<u32>,
}

/// A generator id and the catalog index of its closure.
type Candidate = (u32, u32);

pub(super) fn mine_abstract_rules(
    problem: &MiningProblem,
    search: &ConceptSearch,
    max_len: usize,
    catalog: &ConceptCatalog,
    min_score: i64,
    sink: &mut RuleSink,
) -> Result<()> {
    let pattern_index = PatternIndex::new(&catalog.patterns, max_len);
    let create_collector = || GeneratorCollector {
        problem,
        pattern_index: &pattern_index,
        min_score,
        max_len,
        generators: Adjacency::default(),
        annotations: Vec::new(),
    };
    let (mut generators, mut candidates, mut flush_threshold) =
        (GeneratorTable::default(), Vec::new(), MIN_PENDING_CANDIDATES);
    search.run(Traversal::Generators, u64::MAX, create_collector, |collector| {
        for (row, &(support, closure)) in collector.annotations.iter().enumerate() {
            let generator_id = generators.sets.intern(collector.generators.row(row));
            generators.supports.push(support);
            candidates.extend(closure.map(|closure| (generator_id as u32, closure)));
        }
        if candidates.len() >= flush_threshold {
            candidates = generators.write_minimal_rules(problem, &candidates, catalog, sink)?;
            flush_threshold = MIN_PENDING_CANDIDATES.max(2 * candidates.len());
        }
        Ok(())
    })?;
    // A candidate that remains undecided has a non-minimal subset, so it is not minimal.
    generators.write_minimal_rules(problem, &candidates, catalog, sink).map(drop)
}

impl GeneratorTable {
    /// Stores the rules of the minimal `candidates`, and returns the undecided ones.
    fn write_minimal_rules(
        &self,
        problem: &MiningProblem,
        candidates: &[Candidate],
        catalog: &ConceptCatalog,
        sink: &mut RuleSink,
    ) -> Result<Vec<Candidate>> {
        let build_batch = |candidates: &[Candidate]| {
            let (mut batch, mut undecided, mut subset) = (RuleBatch::new(problem, catalog), Vec::new(), Vec::new());
            for &(generator, closure) in candidates {
                let antecedent = self.sets.get(generator as usize);
                problem.context.check_cancelled()?;
                match self.is_minimal(antecedent, catalog.measures[closure as usize].support, &mut subset) {
                    Some(true) => _ = batch.push_rule(antecedent, closure as usize),
                    Some(false) => {}
                    None => undecided.push((generator, closure)),
                }
            }
            Ok((batch, undecided))
        };
        let mut pending = Vec::new();
        problem.context.par_map_ordered(candidates.chunks(RowBatch::CAPACITY), build_batch, |(batch, undecided)| {
            pending.extend(undecided);
            batch.write(sink).map(drop)
        })?;
        Ok(pending)
    }

    /// Returns `None` if the answer depends on a subset that the search has not visited.
    fn is_minimal(&self, generator: &[ItemId], support: u32, subset: &mut Vec<ItemId>) -> Option<bool> {
        for omitted in 0..generator.len() {
            subset.clear();
            subset.extend(generator[..omitted].iter().chain(&generator[omitted + 1..]));
            if self.supports[self.sets.find(subset)?] == support {
                return Some(false);
            }
        }
        Some(true)
    }
}
