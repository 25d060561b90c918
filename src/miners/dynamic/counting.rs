//! Counts the support and the antecedent support of a pattern, under both support measures.

use std::cmp::Reverse;
use std::sync::Mutex;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::{Candidate, CandidateGenerator};
use super::options::SupportMeasure;
use super::union_graphs::UnionGraphs;
use crate::graph::{Adjacency, NodeId};
use crate::pattern::graph::{CancellationCheck, HostGraph, MatchConstraints, Matcher, SmallGraph, VisitControl};
use crate::pattern::packing::{PackingOptions, pack_disjoint_sets};
use crate::search::{Ratio, RunContext, StopReason};
use crate::{Error, Result};

/// A confidence as an exact fraction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Confidence {
    pub numerator: u64,
    pub denominator: u64,
}

impl Confidence {
    pub fn to_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }
}

pub(super) struct SupportCounter<'a> {
    pub union_graphs: &'a UnionGraphs,
    pub measure: SupportMeasure,
    pub context: &'a RunContext,
    pub check_cancelled: CancellationCheck<'a>,
    /// The work limit for one exact packing. Exceeding it ends the count with an error.
    pub packing_work_limit: Option<u64>,
    /// The possibly partial unit count of each antecedent, keyed by canonical form. Many rules share an antecedent.
    antecedent_cache: Mutex<FxHashMap<SmallGraph, AntecedentCount>>,
}

/// The antecedent occurs in `unit_count` of the units before the partition `next_partition`.
#[derive(Clone, Copy, Default)]
struct AntecedentCount {
    unit_count: u64,
    next_partition: u32,
}

impl<'a> SupportCounter<'a> {
    pub fn new(
        union_graphs: &'a UnionGraphs,
        measure: SupportMeasure,
        context: &'a RunContext,
        check_cancelled: CancellationCheck<'a>,
    ) -> Self {
        Self {
            union_graphs,
            measure,
            context,
            check_cancelled,
            packing_work_limit: None,
            antecedent_cache: Mutex::default(),
        }
    }

    /// Returns the support of `pattern`. For disjoint support, also replaces its per-step bounds with exact counts.
    pub fn count_support(&self, pattern: &mut Candidate) -> Result<u64> {
        if self.measure == SupportMeasure::Steps {
            return Ok(self.union_graphs.count_units(pattern.steps.iter().map(|step| step.partition)));
        }
        let all_vertices = (0..pattern.graph.vertices.len()).collect_vec();
        let mut packer = OccurrencePacker::new(self, &self.union_graphs.current, &pattern.graph, all_vertices);
        for step in pattern.steps.iter_mut().filter(|step| step.max_disjoint > 1) {
            step.max_disjoint =
                packer.count_disjoint(step.partition, FixedBitSet::new(), step.max_disjoint as usize)? as u32;
        }
        Ok(pattern.steps.iter().map(|step| u64::from(step.max_disjoint)).sum())
    }

    /// Returns `None` if the confidence is below `min_confidence`, which is usually detected long before the antecedent
    /// count is complete.
    pub fn compute_confidence(
        &self,
        rule: &Candidate,
        support: u64,
        min_confidence: Ratio,
    ) -> Result<Option<Confidence>> {
        let (antecedent, existing_vertices) = self.union_graphs.build_antecedent(&rule.graph);
        let is_below_threshold = |denominator| !min_confidence.is_reached_by(support, denominator);
        let (numerator, denominator) = match self.measure {
            SupportMeasure::Steps if existing_vertices.is_empty() => (support, self.union_graphs.unit_count()),
            SupportMeasure::Steps => {
                (support, self.count_antecedent_units(antecedent.to_canonical(), rule, is_below_threshold)?)
            }
            SupportMeasure::Disjoint if existing_vertices.is_empty() => {
                (rule.steps.len() as u64, self.union_graphs.current.partition_count().into())
            }
            SupportMeasure::Disjoint => {
                (support, self.count_disjoint_antecedents(rule, &antecedent, existing_vertices, is_below_threshold)?)
            }
        };
        Ok(min_confidence.is_reached_by(numerator, denominator).then_some(Confidence { numerator, denominator }))
    }

    fn count_antecedent_units(
        &self,
        antecedent: SmallGraph,
        rule: &Candidate,
        is_below_threshold: impl Fn(u64) -> bool,
    ) -> Result<u64> {
        let lock_cache = || self.antecedent_cache.lock().expect("no thread panics while it holds the lock");
        let AntecedentCount { mut unit_count, mut next_partition } =
            lock_cache().get(&antecedent).copied().unwrap_or_default();
        if next_partition == u32::MAX || is_below_threshold(unit_count) {
            return Ok(unit_count);
        }
        let mut matcher = Matcher::new(&self.union_graphs.previous, &antecedent, self.check_cancelled);
        let mut rule_partitions = rule.steps.iter().map(|step| step.partition).peekable();
        while !is_below_threshold(unit_count) {
            let Some(partition) = matcher.find_next_partition(next_partition) else {
                next_partition = u32::MAX;
                break;
            };
            let unit = self.union_graphs.get_unit_range(partition);
            while rule_partitions.next_if(|&start| start < unit.start).is_some() {}
            let occurs = rule_partitions.peek().is_some_and(|candidate| unit.contains(candidate))
                || matcher.has_occurrence(partition)?;
            unit_count += u64::from(occurs);
            next_partition = if occurs { unit.end } else { partition + 1 };
        }
        lock_cache().insert(antecedent, AntecedentCount { unit_count, next_partition });
        Ok(unit_count)
    }

    /// Returns the denominator of the confidence for disjoint support. The rule's occurrences and the antecedent's
    /// other occurrences share no vertex, so the two families are packed separately.
    fn count_disjoint_antecedents(
        &self,
        rule: &Candidate,
        antecedent: &SmallGraph,
        existing_vertices: Vec<usize>,
        is_below_threshold: impl Fn(u64) -> bool,
    ) -> Result<u64> {
        let adds_vertices = existing_vertices.len() < rule.graph.vertices.len();
        let mut antecedent_packer = OccurrencePacker::new(
            self,
            &self.union_graphs.previous,
            antecedent,
            (0..existing_vertices.len()).collect(),
        );
        let mut rule_packer = OccurrencePacker::new(self, &self.union_graphs.current, &rule.graph, existing_vertices);
        let mut cover = OccurrenceCover::new(&self.union_graphs.current, &rule.graph, self.check_cancelled);
        let (mut antecedent_support, mut next_partition) = (0, 0);
        while let Some(partition) = antecedent_packer
            .matcher
            .find_next_partition(next_partition)
            .filter(|_| !is_below_threshold(antecedent_support))
        {
            let mut rule_vertices = FixedBitSet::new();
            if let Ok(index) = rule.steps.binary_search_by_key(&partition, |step| step.partition) {
                rule_vertices = cover.get_covered_vertices(partition)?;
                antecedent_support += match adds_vertices {
                    true => rule_packer.count_disjoint(partition, FixedBitSet::new(), usize::MAX)? as u64,
                    false => rule.steps[index].max_disjoint.into(),
                };
            }
            antecedent_support += antecedent_packer.count_disjoint(partition, rule_vertices, usize::MAX)? as u64;
            next_partition = partition + 1;
        }
        Ok(antecedent_support)
    }
}

/// Computes the union of the vertices of all occurrences of a pattern, without enumerating the occurrences.
pub(super) struct OccurrenceCover<'a> {
    host: &'a HostGraph,
    /// One matcher per symmetry class, rooted at its representative.
    matchers: Vec<Matcher<'a>>,
}

impl<'a> OccurrenceCover<'a> {
    pub fn new(host: &'a HostGraph, pattern: &SmallGraph, check_cancelled: CancellationCheck<'a>) -> Self {
        let symmetry_classes = pattern.get_symmetry_classes();
        let make_matcher =
            |&root: &usize| Matcher::with_symmetry_classes(host, pattern, &symmetry_classes, &[root], check_cancelled);
        Self { host, matchers: symmetry_classes.iter().unique().map(make_matcher).collect() }
    }

    /// Returns the covered vertices as offsets in `partition`.
    pub fn get_covered_vertices(&mut self, partition: u32) -> Result<FixedBitSet> {
        let range = self.host.get_vertex_range(partition);
        let mut covered = FixedBitSet::with_capacity(range.len());
        for matcher in &mut self.matchers {
            matcher.for_each_occurrence(partition, &MatchConstraints::default(), |image| {
                image.iter().for_each(|&vertex| covered.insert((vertex - range.start) as usize));
                Ok(VisitControl::NextRoot)
            })?;
        }
        Ok(covered)
    }
}

/// Computes maximum packings of a pattern's occurrences, in which only `counted_vertices` must be disjoint.
struct OccurrencePacker<'a> {
    counter: &'a SupportCounter<'a>,
    host: &'a HostGraph,
    matcher: Matcher<'a>,
    counted_vertices: Vec<usize>,
    /// The number of counted vertices per label, as `(count, label)`.
    label_counts: Vec<(usize, u32)>,
}

impl<'a> OccurrencePacker<'a> {
    fn new(
        counter: &'a SupportCounter<'a>,
        host: &'a HostGraph,
        pattern: &SmallGraph,
        counted_vertices: Vec<usize>,
    ) -> Self {
        let label_counts = counted_vertices
            .iter()
            .map(|&vertex| pattern.vertices[vertex])
            .sorted_unstable()
            .dedup_with_count()
            .collect();
        Self {
            counter,
            host,
            matcher: Matcher::new(host, pattern, counter.check_cancelled),
            counted_vertices,
            label_counts,
        }
    }

    /// Returns the maximum number of disjoint occurrences in `partition` outside `excluded`. The occurrences are
    /// enumerated only if a greedy packing does not reach an upper bound.
    fn count_disjoint(&mut self, partition: u32, mut excluded: FixedBitSet, upper_bound: usize) -> Result<usize> {
        let range = self.host.get_vertex_range(partition);
        let to_offset = |vertex: u32| (vertex - range.start) as usize;
        excluded.grow(range.len());
        let constraints = MatchConstraints { excluded, ..MatchConstraints::default() };

        // Each greedy pass considers one occurrence per root vertex.
        let (mut pass_constraints, mut packed_count, mut root_count) = (constraints.clone(), 0, None);
        loop {
            let (mut used_vertices, mut visited_count) = (pass_constraints.excluded.clone(), 0);
            self.matcher.for_each_occurrence(partition, &pass_constraints, |image| {
                let offsets = self.counted_vertices.iter().map(|&vertex| to_offset(image[vertex]));
                if !offsets.clone().any(|offset| used_vertices.contains(offset)) {
                    used_vertices.extend(offsets);
                    packed_count += 1;
                }
                visited_count += 1;
                Ok(VisitControl::NextRoot)
            })?;
            let root_count = *root_count.get_or_insert(visited_count);
            let is_root_counted = self.matcher.get_root().is_some_and(|root| self.counted_vertices.contains(&root));
            if root_count == 0 || packed_count >= upper_bound || is_root_counted && packed_count == root_count {
                return Ok(packed_count);
            }
            if visited_count == 0 {
                break;
            }
            pass_constraints.excluded = used_vertices;
        }
        let count_available = |label| {
            let vertices = self.host.slice_partition(self.host.get_vertices_with_label(label), partition);
            vertices.iter().filter(|&&vertex| !constraints.excluded.contains(to_offset(vertex))).count()
        };
        let upper_bound = self
            .label_counts
            .iter()
            .map(|&(count, label)| count_available(label) / count)
            .fold(upper_bound, usize::min);
        if packed_count == upper_bound {
            return Ok(packed_count);
        }

        let mut sets = Adjacency::default();
        self.matcher.for_each_occurrence(partition, &constraints, |image| {
            sets.push(self.counted_vertices.iter().map(|&vertex| NodeId(image[vertex] - range.start)));
            Ok(VisitControl::NextOccurrence)
        })?;
        let packing_options = PackingOptions {
            min_size: packed_count + 1,
            target_size: Some(upper_bound),
            work_limit: self.counter.packing_work_limit,
        };
        let packing = pack_disjoint_sets(&sets, packing_options, self.counter.context)?;
        let best_count = packed_count.max(packing.selected_rows.len());
        if best_count < upper_bound.min(packing.upper_bound) {
            return Err(Error::Stopped(StopReason::MaxResults));
        }
        Ok(best_count)
    }
}

/// Returns the maximum support of any pattern, which a pattern with at most one edge attains.
pub(super) fn find_max_support(counter: &SupportCounter) -> Result<u64> {
    let generator = CandidateGenerator::new(counter.union_graphs, counter.measure, 1);
    let seeds = generator.generate_seeds().into_iter().flatten();
    let bounded_seeds = seeds.map(|seed| (generator.get_support_bound(seed.steps.iter().copied()), seed));
    let mut max_support = 0;
    for (bound, mut seed) in bounded_seeds.sorted_by_key(|&(bound, _)| Reverse(bound)) {
        if bound > max_support {
            max_support = max_support.max(counter.count_support(&mut seed)?);
        }
    }
    Ok(max_support)
}
