//! The pattern pass: finds, tests and stores the concepts, and retains the data for the rule pass.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::catalog::ConceptCatalog;
use super::findings::{Finding, FindingKind, Findings, score_group};
use super::items::ItemId;
use super::premises::{MinimalPremises, Premise, find_group_pattern};
use super::problem::MiningProblem;
use super::ranking::RankedConcept;
use super::search::{ConceptSearch, SearchNode, Traversal, Visitor};
use super::sets::SetInterner;
use super::significance::TestSession;
use super::storage::{BatchBuilder, Concept};
use super::structure::{Anchor, SubgraphAnalyzer};
use super::summary::{FREQUENT_PATTERN_COUNT, is_informative};
use crate::graph::Adjacency;
use crate::search::{Limits, ScoreThreshold, Scored, StopReason, TopK};
use crate::store::{ResultWriter, RowBatch};
use crate::{Error, Result};

/// The highlights of an untested run are selected from this many of the best concepts.
const SHORTLIST_LEN: usize = 500;

/// Long member lists can also fill the disk, so this many stored members count as one result for `max_results`.
const MEMBERS_PER_RESULT: u64 = 100;

/// What the passes of a run have stored so far.
pub(super) struct ConceptSet {
    pub count: u64,
    /// Whether [`finish_patterns`] has been called, so that no pattern may be added.
    pub is_finished: bool,
    pub catalog: ConceptCatalog,
    pub premises: MinimalPremises,
    /// The best concepts by [`ConceptCollector::compute_rank_score`], best first. With `top`, these are the results,
    /// which [`finish_patterns`] stores.
    pub shortlist: Vec<RankedConcept>,
    /// Maps a shortlisted pattern id to the conditional lift and the id of its local rule of highest conditional lift.
    pub best_rules: FxHashMap<i64, (f64, i64)>,
    pub findings: Findings,
    /// The lowest score among the `top` patterns, or `i64::MIN` if there is no cutoff.
    pub min_score: i64,
    /// Whether any pattern had a group that is a proper subset of its members.
    pub has_split: bool,
    /// The number of further members that may be stored.
    member_quota: u64,
}

/// Selects the patterns that one pass stores.
pub(super) struct PatternScope {
    /// The inclusive bounds on the item count.
    pub min_len: usize,
    pub max_len: usize,
    /// Patterns to omit because an earlier pass stored them.
    pub stored_patterns: SetInterner<ItemId>,
    /// The number of leading tasks to omit because an earlier pass with the same `max_len` stored them.
    pub skipped_task_count: usize,
    /// The pass pauses before the task with which the run would exceed this many patterns.
    pub max_count: u64,
}

impl Default for PatternScope {
    fn default() -> Self {
        let stored_patterns = SetInterner::default();
        Self { min_len: 0, max_len: usize::MAX, stored_patterns, skipped_task_count: 0, max_count: u64::MAX }
    }
}

/// The results of one task.
struct ConceptCollector<'a> {
    problem: &'a MiningProblem<'a>,
    items_by_node: &'a Adjacency<ItemId>,
    min_support: u32,
    scope: &'a PatternScope,
    score_threshold: &'a ScoreThreshold,
    test_session: Option<TestSession<'a>>,
    builder: BatchBuilder<'a>,
    listed_member_count: u64,
    catalog: ConceptCatalog,
    candidates: Vec<RankedConcept>,
    findings: Vec<Scored<Finding>>,
    premises: Vec<Premise>,
    has_split: bool,
}

impl ConceptSet {
    pub(super) fn new(problem: &MiningProblem, first_id: i64) -> Self {
        let max_results = problem.context.limits().max_results.max(Limits::default().max_results);
        Self {
            count: 0,
            is_finished: false,
            catalog: ConceptCatalog { first_id, ..ConceptCatalog::default() },
            premises: MinimalPremises::default(),
            shortlist: Vec::new(),
            best_rules: FxHashMap::default(),
            findings: Findings::default(),
            min_score: i64::MIN,
            has_split: false,
            member_quota: max_results.saturating_mul(MEMBERS_PER_RESULT),
        }
    }

    fn write_collector(&mut self, collector: ConceptCollector, writer: &mut ResultWriter) -> Result<()> {
        let first_id = writer.next_id();
        let result = writer.write_results(collector.builder.batch);
        self.count += (writer.next_id() - first_id) as u64;
        self.findings.add_batch(collector.findings, first_id..writer.next_id());
        self.catalog.append(collector.catalog);
        collector.premises.into_iter().for_each(|premise| self.premises.insert(premise));
        self.has_split |= collector.has_split;
        self.member_quota = self.member_quota.saturating_sub(collector.listed_member_count);
        if self.member_quota == 0 {
            Err(collector.problem.context.stop(StopReason::MaxResults))
        } else {
            result.map(drop)
        }
    }
}

/// Stores the patterns in `scope`. If the pass pauses, it returns the number of tasks that it has stored.
pub(super) fn mine_concepts(
    problem: &MiningProblem,
    search: &ConceptSearch,
    scope: &PatternScope,
    concepts: &mut ConceptSet,
    writer: &mut ResultWriter,
) -> Result<Option<usize>> {
    let (top, score_threshold, is_dry_run) = (problem.options.top, ScoreThreshold::default(), writer.is_dry_run());
    let mut top_concepts = TopK::new(match top {
        // One concept beyond `max_results` suffices to end the run as stopped.
        Some(top) => top.min(problem.context.limits().max_results.saturating_add(1)).try_into().unwrap_or(usize::MAX),
        None if problem.tester.is_some() => FREQUENT_PATTERN_COUNT + 1,
        None => SHORTLIST_LEN,
    });
    top_concepts.extend(std::mem::take(&mut concepts.shortlist));
    let create_collector = || ConceptCollector::new(problem, search, scope, &score_threshold, is_dry_run);

    let (mut task_count, mut is_paused) = (0, false);
    let search_result = search.run(Traversal::Closed, u64::MAX, create_collector, |mut collector| {
        if concepts.count + collector.builder.batch.len() as u64 > scope.max_count {
            is_paused = true;
            return Err(Error::Stopped(StopReason::MaxResults));
        }
        task_count += 1;
        if task_count <= scope.skipped_task_count {
            return Ok(());
        }
        let (first_id, candidates) = (writer.next_id(), std::mem::take(&mut collector.candidates));
        let write_result = concepts.write_collector(collector, writer);
        let candidates = candidates.into_iter().map(|concept| RankedConcept { id: first_id + concept.id, ..concept });
        top_concepts.extend(candidates.filter(|concept| top.is_some() || concept.id < writer.next_id()));
        score_threshold.raise_to_cutoff(&top_concepts, |cutoff| cutoff.score.0);
        write_result
    });

    if top.is_some() {
        concepts.min_score = score_threshold.get();
    }
    concepts.shortlist = top_concepts.into_sorted_vec();
    if is_paused { Ok(Some(task_count)) } else { search_result.map(|_| None) }
}

/// Ends the pattern passes. With `top`, it stores the best concepts, even in a stopped run. Those whose test the stop
/// prevents stay untested.
pub(super) fn finish_patterns(
    problem: &MiningProblem,
    search: &ConceptSearch,
    concepts: &mut ConceptSet,
    writer: &mut ResultWriter,
) -> Result<()> {
    if std::mem::replace(&mut concepts.is_finished, true) || problem.options.top.is_none() {
        return Ok(());
    }
    let (scope, score_threshold, mut top_concepts) =
        (PatternScope::default(), ScoreThreshold::default(), std::mem::take(&mut concepts.shortlist));
    let result = top_concepts.chunks_mut(RowBatch::CAPACITY).try_for_each(|chunk| {
        let mut collector = ConceptCollector::new(problem, search, &scope, &score_threshold, writer.is_dry_run());
        for (concept, id) in chunk.iter_mut().zip(writer.next_id()..) {
            let RankedConcept { pattern, members, support: Reverse(support), edge_count, anchor, .. } = &*concept;
            let degree_sum = problem.network.sum_degrees(members);
            collector.push_concept(
                &Concept { pattern, members, support: *support, edge_count: *edge_count, degree_sum },
                anchor,
            )?;
            concept.id = id;
        }
        concepts.write_collector(collector, writer)
    });
    top_concepts.truncate(SHORTLIST_LEN.min(concepts.count as usize));
    concepts.shortlist = top_concepts;
    result
}

impl Visitor for ConceptCollector<'_> {
    fn visit(&mut self, node: &SearchNode, analyzer: &mut SubgraphAnalyzer) -> Result<bool> {
        let (problem, &SearchNode { pattern, members, support, edge_count, .. }) = (self.problem, node);
        if pattern.len() > self.scope.max_len || !self.meets_threshold(problem.compute_score_bound(support, edge_count))
        {
            return Ok(false);
        }
        if !problem.is_local() {
            let degree_sum = problem.network.sum_degrees(members);
            self.add_concept(&Concept { pattern, members, support, edge_count, degree_sum }, &Anchor::new())?;
            return Ok(true);
        }
        let mut should_descend = false;
        for group in analyzer.find_groups(problem.mode, members, self.min_support)? {
            let (members, support, edge_count) = (&group.members[..], group.members.len() as u32, group.edge_count);
            should_descend |= self.meets_threshold(problem.compute_score_bound(support, edge_count));
            let degree_sum = problem.network.sum_degrees(members);
            self.has_split |= support < node.support;
            match find_group_pattern(self.items_by_node, members, node) {
                None => {
                    self.add_concept(&Concept { pattern, members, support, edge_count, degree_sum }, &group.anchor)?
                }
                Some(group_pattern)
                    if !problem.options.no_rules
                        && self.meets_threshold(problem.compute_score(support, edge_count, degree_sum)) =>
                {
                    self.premises.push(Premise::new(pattern, &group_pattern, &group.anchor));
                }
                Some(_) => {}
            }
        }
        Ok(should_descend)
    }
}

impl<'a> ConceptCollector<'a> {
    fn new(
        problem: &'a MiningProblem,
        search: &'a ConceptSearch,
        scope: &'a PatternScope,
        score_threshold: &'a ScoreThreshold,
        is_dry_run: bool,
    ) -> Self {
        Self {
            problem,
            items_by_node: search.items_by_node(),
            min_support: search.min_support(),
            scope,
            score_threshold,
            test_session: problem.tester.map(|tester| tester.create_session(&problem.context, !is_dry_run)),
            builder: BatchBuilder::for_patterns(problem),
            listed_member_count: 0,
            catalog: ConceptCatalog::default(),
            candidates: Vec::new(),
            findings: Vec::new(),
            premises: Vec::new(),
            has_split: false,
        }
    }

    fn meets_threshold(&self, score: i64) -> bool {
        self.problem.options.top.is_none() || score >= self.score_threshold.get()
    }

    /// Returns the key of the shortlist: the score of `top`, or the support unless it is near-universal in a tested run.
    #[inline]
    fn compute_rank_score(&self, concept: &Concept) -> i64 {
        let (problem, &Concept { pattern, support, edge_count, degree_sum, .. }) = (self.problem, concept);
        match problem.options.top {
            None if problem.tester.is_some() => {
                if is_informative(support as usize, problem) {
                    support.into()
                } else {
                    0
                }
            }
            // The most frequent item sets are single items, so the summary ranks by area: support times item count.
            None if !problem.has_edges() => i64::from(support) * pattern.len() as i64,
            _ => problem.compute_score(support, edge_count, degree_sum),
        }
    }

    #[inline]
    fn add_concept(&mut self, concept: &Concept, anchor: &Anchor) -> Result<()> {
        let &Concept { pattern, members, support, edge_count, .. } = concept;
        let PatternScope { min_len, stored_patterns, .. } = self.scope;
        if pattern.len() < *min_len || (stored_patterns.len() > 0 && stored_patterns.find(pattern).is_some()) {
            return Ok(());
        }
        let score = self.compute_rank_score(concept);
        if score >= self.score_threshold.get() {
            self.candidates.push(RankedConcept {
                score: Reverse(score),
                support: Reverse(support),
                pattern: pattern.to_vec(),
                anchor: anchor.clone(),
                members: members.to_vec(),
                edge_count,
                id: self.builder.batch.len() as i64,
            });
        }
        if self.problem.options.top.is_none() { self.push_concept(concept, anchor) } else { Ok(()) }
    }

    fn push_concept(&mut self, concept: &Concept, anchor: &Anchor) -> Result<()> {
        let (problem, &Concept { pattern, members, support, .. }) = (self.problem, concept);
        let (row_index, measures) = (self.builder.batch.len(), self.builder.push_pattern(concept));
        if let Some((tester, session)) = problem.tester.zip(self.test_session.as_mut()) {
            match session.test_pattern(pattern, members, support) {
                Ok((test, clustered_item)) => {
                    self.builder.batch.set_test(test);
                    if test.is_significant(tester.alpha) {
                        let (pattern, antecedent, anchor) = (pattern.into(), Default::default(), anchor.clone());
                        let is_item_set = problem.is_plain() && clustered_item.is_none();
                        let kind = if is_item_set { FindingKind::ItemSet } else { FindingKind::Group };
                        let finding = Finding {
                            kind,
                            pattern,
                            antecedent,
                            clustered_item,
                            edge_ratio: 1.0,
                            measures,
                            anchor,
                            test,
                        };
                        let mut finding = finding.into_scored(row_index);
                        if !is_item_set {
                            let needs_several_items = !session.has_defining_item(concept.pattern, support);
                            (finding.score, finding.item.edge_ratio) =
                                score_group(problem.network, concept, needs_several_items);
                        }
                        self.findings.push(finding);
                    }
                }
                Err(Error::Stopped(_)) if problem.options.top.is_some() => {}
                Err(error) => return Err(error),
            }
        }
        if !problem.is_plain() {
            self.listed_member_count += u64::from(support);
        }
        if !problem.options.no_rules {
            self.catalog.patterns.push(pattern.iter().copied());
            self.catalog.measures.push(measures);
            self.catalog.anchors.extend(problem.is_local().then(|| anchor.clone()));
            if let Some(tester) = problem.tester {
                self.catalog.member_counts.push(tester.count_members(members));
            }
        }
        Ok(())
    }
}
