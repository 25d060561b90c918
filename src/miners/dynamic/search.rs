//! The level-wise search. Patterns are produced in order of edge count, so a stopped run has all smaller patterns.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::candidates::{Candidate, CandidateGenerator};
use super::counting::SupportCounter;
use super::options::Options;
use crate::Result;
use crate::search::WorkBudget;

pub(super) struct FrequentPattern {
    pub pattern: Candidate,
    pub support: u64,
}

#[derive(Clone, Copy)]
pub(super) struct PatternSearch<'a> {
    pub counter: &'a SupportCounter<'a>,
    pub min_support: u64,
    pub max_edges: Option<usize>,
    pub max_nodes: Option<usize>,
    /// Spent once per generated candidate, so that a probe fails before it generates a whole oversized level.
    pub candidate_budget: Option<&'a WorkBudget<'a>>,
}

impl<'a> PatternSearch<'a> {
    pub fn new(counter: &'a SupportCounter<'a>, min_support: u64, options: &Options) -> Self {
        Self {
            counter,
            min_support,
            max_edges: options.max_edges,
            max_nodes: options.max_nodes,
            candidate_budget: None,
        }
    }

    /// Calls `evaluate` on each frequent pattern in parallel, and passes the values to `consume_batch` in a
    /// deterministic order. Calls `on_level_complete` with the edge count after each level.
    pub fn visit_patterns<T: Send>(
        &self,
        evaluate: impl Fn(FrequentPattern) -> Result<T> + Sync,
        mut consume_batch: impl FnMut(Vec<T>) -> Result<()>,
        mut on_level_complete: impl FnMut(usize),
    ) -> Result<()> {
        let SupportCounter { union_graphs, measure, context, check_cancelled, .. } = *self.counter;
        let mut generator = CandidateGenerator::new(union_graphs, measure, self.min_support);
        generator.max_nodes = self.max_nodes.unwrap_or(usize::MAX);
        let [mut level, mut next_level] = generator.generate_seeds();
        for edge_count in 0..=self.max_edges.unwrap_or(usize::MAX) {
            if level.is_empty() && next_level.is_empty() {
                break;
            }
            // Result ids are assigned per batch, so `batch_size` must not depend on the thread count.
            let batch_size = (level.len() / 64).clamp(1, 64);
            let batch_count = level.len().div_ceil(batch_size) as u64;
            context.start_stage(format!("patterns of size {edge_count}"), Some(batch_count));
            let is_extended = edge_count > 0 && Some(edge_count) != self.max_edges;
            let process_batch = |batch: Vec<Candidate>| {
                let (mut values, mut children) = (Vec::new(), Vec::new());
                for mut pattern in batch {
                    context.check_cancelled()?;
                    let support = self.counter.count_support(&mut pattern)?;
                    if support >= self.min_support {
                        if is_extended {
                            children.extend(generator.generate_children(&pattern, check_cancelled)?);
                        }
                        values.push(evaluate(FrequentPattern { pattern, support })?);
                    }
                }
                Ok((values, children))
            };
            let mut generated_forms = FxHashSet::default();
            let batches = level.into_iter().chunks(batch_size);
            context.par_map_ordered(
                batches.into_iter().map(Iterator::collect),
                process_batch,
                |(values, children)| {
                    let previous_count = next_level.len();
                    next_level.extend(children.into_iter().filter(|child| generated_forms.insert(child.graph.clone())));
                    if let Some(budget) = self.candidate_budget {
                        budget.spend_shared(next_level.len() - previous_count)?;
                    }
                    consume_batch(values)
                },
            )?;
            on_level_complete(edge_count);
            level = std::mem::take(&mut next_level);
        }
        Ok(())
    }
}
