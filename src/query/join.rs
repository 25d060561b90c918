//! A worst-case optimal join (Ngo, Ré and Rudra 2013). It binds one pattern node at a time, to the intersection of the
//! neighbours of those bound before, and each intersection costs about as much as its smallest list.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::sync::Mutex;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::intersection::{ListIntersector, retain_common};
use super::relations::{PairIndex, select_nodes, select_pairs};
use crate::Result;
use crate::graph::Graph;
use crate::pattern::general::{EdgeCondition, GraphPattern};
use crate::pattern::tree::Term;
use crate::search::RunContext;

/// An edge to a node that is bound earlier.
#[derive(Clone, Copy)]
struct BoundLink {
    other: usize,
    relation: usize,
    /// 0 if `other` is the source.
    side: usize,
}

/// The binding of one pattern node.
struct Stage {
    node: usize,
    allowed: FixedBitSet,
    /// The nodes in `allowed`, if the stage has no link.
    allowed_list: Vec<u32>,
    /// In the order in which their other nodes are bound.
    links: Vec<BoundLink>,
    absent_links: Vec<BoundLink>,
    different_nodes: Vec<usize>,
}

pub(crate) struct PatternJoin {
    relations: Vec<PairIndex>,
    stages: Vec<Stage>,
    node_count: usize,
    /// The number of stages up to the last variable. Later ones only have to succeed once.
    answer_depth: usize,
    /// The first of those stages that binds a `_`. Different values of it can lead to the same answer.
    deduplication_depth: Option<usize>,
    variables: Vec<usize>,
}

impl PatternJoin {
    pub(crate) fn new(pattern: &GraphPattern, graph: &Graph) -> Result<Self> {
        let is_equal = |a: &EdgeCondition, b: &EdgeCondition| {
            let get_key = |edge: &EdgeCondition| {
                (edge.label.as_ref().map(|name| name.text.clone()), edge.is_reversible, edge.directed)
            };
            get_key(a) == get_key(b) && a.tests == b.tests
        };
        let (mut conditions, mut link_relations) = (Vec::<&EdgeCondition>::new(), Vec::new());
        for link in &pattern.links {
            link_relations
                .push(conditions.iter().position(|other| is_equal(other, &link.condition)).unwrap_or(conditions.len()));
            conditions.extend((link_relations.last() == Some(&conditions.len())).then_some(&link.condition));
        }
        let relations: Vec<_> =
            conditions.iter().map(|condition| select_pairs(pattern, graph, condition)).try_collect()?;
        let node_count = pattern.nodes.len();
        let mut allowed: Vec<_> = (0..node_count).map(|node| select_nodes(pattern, graph, node)).try_collect()?;

        // A link that needs no second bound node only restricts one. Any other present link excludes nodes without it.
        let mut links = Vec::new();
        for (link, &relation) in pattern.links.iter().zip(&link_relations) {
            let has_universal_end = link.endpoints.iter().any(|&node| pattern.is_universal(node));
            for side in (0..2).filter(|&side| !pattern.is_universal(link.endpoints[side])) {
                let (node, other) = (link.endpoints[side], link.endpoints[1 - side]);
                let has_edge = |value: usize| match relations[relation][side].row(value) {
                    neighbours if node == other => neighbours.binary_search(&(value as u32)).is_ok(),
                    neighbours => neighbours.iter().any(|&neighbour| allowed[other].contains(neighbour as usize)),
                };
                if !link.is_absent || has_universal_end || node == other {
                    let excluded =
                        allowed[node].ones().filter(|&value| has_edge(value) == link.is_absent).collect_vec();
                    excluded.into_iter().for_each(|value| allowed[node].remove(value));
                }
                if !has_universal_end && node != other {
                    links.push((other, BoundLink { other: node, relation, side }, link.is_absent));
                }
            }
        }

        let is_variable = |node: usize| matches!(pattern.nodes[node].term, Term::Variable(_));
        let inequalities = pattern.iter_inequalities().collect_vec();
        let sizes = allowed.iter().map(|nodes| nodes.count_ones(..)).collect_vec();
        let mut stages = Vec::<Stage>::new();
        loop {
            let is_bound = |node: usize| stages.iter().any(|stage| stage.node == node);
            let list_links = |node: usize, is_absent: bool| {
                let links =
                    links.iter().filter(move |link| link.0 == node && link.2 == is_absent && is_bound(link.1.other));
                links.map(|link| link.1).collect_vec()
            };
            let get_priority = |&node: &usize| {
                let (link_count, degree) =
                    (list_links(node, false).len(), links.iter().filter(|link| link.0 == node).count());
                (sizes[node] <= 1, link_count > 0, is_variable(node), link_count, degree, Reverse((sizes[node], node)))
            };
            let unbound_nodes = (0..node_count).filter(|&node| !is_bound(node) && !pattern.is_universal(node));
            let Some(node) = unbound_nodes.max_by_key(get_priority) else { break };
            let others = inequalities.iter().filter(|pair| pair.contains(&node)).map(|pair| pair[0] + pair[1] - node);
            let mut allowed = std::mem::take(&mut allowed[node]);
            if others.clone().contains(&node) {
                allowed.clear();
            }
            let (mut links, absent_links) = (list_links(node, false), list_links(node, true));
            links.sort_by_key(|link| stages.iter().position(|stage| stage.node == link.other));
            let allowed_list =
                if links.is_empty() { allowed.ones().map(|value| value as u32).collect() } else { Vec::new() };
            let different_nodes = others.filter(|&other| is_bound(other)).collect();
            stages.push(Stage { node, allowed, allowed_list, links, absent_links, different_nodes });
        }
        let answer_depth = stages.iter().rposition(|stage| is_variable(stage.node)).map_or(0, |depth| depth + 1);
        let deduplication_depth =
            stages[..answer_depth].iter().position(|stage| !is_variable(stage.node) && sizes[stage.node] > 1);
        let variables = pattern.iter_variables().map(|(node, _)| node).collect();
        Ok(Self { relations, stages, node_count, answer_depth, deduplication_depth, variables })
    }

    pub(crate) fn count_answers(&self, context: &RunContext) -> Result<u64> {
        let values = &self.stages[0].allowed_list;
        let chunk_size = if self.deduplication_depth == Some(0) { usize::MAX } else { values.len() / 1024 + 1 };
        let (chunks, thread_count) = (Mutex::new(values.chunks(chunk_size)), context.thread_count());
        // Each thread has one search, whose buffers have an entry for each node of the graph.
        let count_chunks = |_| {
            let mut search = JoinSearch::new(self, context, None);
            let mut chunks = std::iter::from_fn(|| chunks.lock().expect("no thread panics with the lock").next());
            let outcome = chunks.try_for_each(|chunk| search.bind_values(0, chunk).map_continue(drop));
            outcome.break_value().unwrap_or(Ok(())).map(|()| search.answer_count)
        };
        context.install(|| (0..thread_count).into_par_iter().map(count_chunks).sum())
    }

    /// Calls `visit` with one match for each answer, as the value of each pattern node, until it returns false.
    pub(crate) fn for_each_answer(&self, context: &RunContext, visit: &mut AnswerVisitor) -> Result<()> {
        JoinSearch::new(self, context, Some(visit))
            .bind_values(0, &self.stages[0].allowed_list)
            .break_value()
            .unwrap_or(Ok(()))
    }
}

type AnswerVisitor<'a> = dyn FnMut(&[u32]) -> Result<bool> + 'a;

struct JoinSearch<'a, 'v> {
    join: &'a PatternJoin,
    context: &'a RunContext,
    visit: Option<&'a mut AnswerVisitor<'v>>,
    values: Vec<u32>,
    /// For each stage, a buffer for its candidates.
    buffers: Vec<Vec<u32>>,
    intersectors: Vec<ListIntersector<'a>>,
    /// The answers since the stage before `deduplication_depth` last changed its value.
    answers: FxHashSet<SmallVec<u32, 4>>,
    answer_count: u64,
}

impl<'a, 'v> JoinSearch<'a, 'v> {
    fn new(join: &'a PatternJoin, context: &'a RunContext, visit: Option<&'a mut AnswerVisitor<'v>>) -> Self {
        let (values, buffers) = (vec![0; join.node_count], vec![Vec::new(); join.stages.len()]);
        let intersectors = join.stages.iter().map(|stage| ListIntersector::new(stage.allowed.len())).collect();
        Self { join, context, visit, values, buffers, intersectors, answers: FxHashSet::default(), answer_count: 0 }
    }

    /// Tries each of `candidates` at the stage `depth`. Beyond the last variable, returns whether one leads to a match.
    fn bind_values(&mut self, depth: usize, candidates: &[u32]) -> ControlFlow<Result<()>, bool> {
        let PatternJoin { stages, answer_depth, deduplication_depth, .. } = self.join;
        if let Err(error) = self.context.check_cancelled() {
            return ControlFlow::Break(Err(error));
        }
        if *deduplication_depth == Some(depth) && !self.answers.is_empty() {
            self.answers = FxHashSet::default();
        }
        let stage = &stages[depth];
        let is_count_sufficient = self.visit.is_none() && deduplication_depth.is_none() && depth + 1 == stages.len();
        for &value in candidates {
            let is_adjacent = |link: &BoundLink| self.get_neighbours(link).binary_search(&value).is_ok();
            if !stage.allowed.contains(value as usize)
                || stage.different_nodes.iter().any(|&other| self.values[other] == value)
                || stage.absent_links.iter().any(is_adjacent)
            {
                continue;
            }
            self.values[stage.node] = value;
            if depth >= *answer_depth {
                if self.bind_stage(depth + 1)? {
                    return ControlFlow::Continue(true);
                }
            } else if depth + 1 < *answer_depth {
                self.bind_stage(depth + 1)?;
            } else if is_count_sufficient {
                self.answer_count += 1;
            } else {
                self.complete_answer()?;
            }
        }
        ControlFlow::Continue(false)
    }

    /// Reports the answer that is bound, if it is new and its remaining nodes can be matched.
    fn complete_answer(&mut self) -> ControlFlow<Result<()>> {
        let join = self.join;
        let answer = join.deduplication_depth.map(|_| join.variables.iter().map(|&node| self.values[node]).collect());
        if answer.as_ref().is_some_and(|answer| self.answers.contains(answer)) || !self.bind_stage(join.answer_depth)? {
            return ControlFlow::Continue(());
        }
        self.answers.extend(answer);
        self.answer_count += 1;
        match self.visit.as_mut().map_or(Ok(true), |visit| visit(&self.values)) {
            Ok(true) => ControlFlow::Continue(()),
            outcome => ControlFlow::Break(outcome.map(drop)),
        }
    }

    fn bind_stage(&mut self, depth: usize) -> ControlFlow<Result<()>, bool> {
        let Some(stage) = self.join.stages.get(depth) else { return ControlFlow::Continue(true) };
        let (first, second, others) = match &stage.links[..] {
            [] => return self.bind_values(depth, &stage.allowed_list),
            [link] => return self.bind_values(depth, self.get_neighbours(link)),
            [first, second, others @ ..] => (first, second, others),
        };
        // The shortest list takes part in the first intersection, which bounds the cost of the later ones.
        let (stable_list, mut short_list) = (self.get_neighbours(first), self.get_neighbours(second));
        let mut short_link = second;
        for link in others {
            let list = self.get_neighbours(link);
            if list.len() < short_list.len() {
                (short_link, short_list) = (link, list);
            }
        }
        let mut length = self.intersectors[depth].intersect_lists(stable_list, short_list, &mut self.buffers[depth]);
        if length == 0 {
            return ControlFlow::Continue(false);
        }
        let mut candidates = std::mem::take(&mut self.buffers[depth]);
        for link in stage.links[1..].iter().filter(|&link| !std::ptr::eq(link, short_link)) {
            length = retain_common(&mut candidates[..length], self.get_neighbours(link));
        }
        let outcome = self.bind_values(depth, &candidates[..length]);
        self.buffers[depth] = candidates;
        outcome
    }

    #[inline(always)]
    fn get_neighbours(&self, link: &BoundLink) -> &'a [u32] {
        self.join.relations[link.relation][link.side].row(self.values[link.other] as usize)
    }
}
