//! Level-wise search for the frequent shapes of a network that is matched by label at tolerance 0.
//!
//! All sets with the same labels and edges have the same occurrences, and a large graph has far more sets than shapes.
//! This search extends shapes by one node per level and never enumerates the sets.

use std::cmp::max_by_key;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lazy::LazyPacker;
use super::match_lists::ListId;
use super::network::Network;
use super::occurrences::SupportBounds;
use super::template::Template;
use crate::Result;
use crate::search::RunContext;

/// The number of candidates from which the work of a level is estimated.
const SAMPLE_SIZE: usize = 8;

/// Generating and checking one candidate costs about this many matcher steps.
const STEPS_PER_EXTENSION: u64 = 150;

/// A shape whose upper bound reaches `min_support`.
pub(super) struct CountedShape {
    /// In canonical order.
    pub template: Template,
    pub bounds: SupportBounds,
    /// `None` if that depends on an undecided shape.
    pub maximal: Option<bool>,
}

/// A template in canonical order, and the indices of its connected subtemplates in the previous level.
type Candidate = (Template, Vec<usize>);

pub(super) struct ShapeSearch<'a> {
    network: &'a Network<'a>,
    pub min_support: usize,
    /// The complete levels. The shapes of `levels[i]` have `i + 1` nodes.
    pub levels: Vec<Vec<CountedShape>>,
    /// The number of matcher steps so far.
    pub work: u64,
}

impl<'a> ShapeSearch<'a> {
    pub fn new(network: &'a Network<'a>, min_support: usize) -> Self {
        Self { network, min_support, levels: Vec::new(), work: 0 }
    }

    /// Adds levels up to `max_nodes`. Returns false, and adds no further level, at the first level above two nodes
    /// whose estimated work exceeds `level_budget`.
    pub fn add_levels(&mut self, max_nodes: usize, level_budget: u64, context: &RunContext) -> Result<bool> {
        while self.levels.len() < max_nodes {
            context.start_stage(format!("shapes of size {}", self.levels.len() + 1), None);
            if !self.add_level(if self.levels.len() < 2 { u64::MAX } else { level_budget }, context)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn add_level(&mut self, budget: u64, context: &RunContext) -> Result<bool> {
        let Some(candidates) = self.generate_candidates(budget / STEPS_PER_EXTENSION, context)? else {
            return Ok(false);
        };
        let stride = candidates.len().div_ceil(SAMPLE_SIZE).max(1);
        let (sample, remainder): (Vec<usize>, Vec<usize>) =
            (0..candidates.len()).partition(|index| index % stride == 0);
        let work_before = self.work;
        let mut shapes = self.count_candidates(&candidates, &sample, context)?;
        let mean_work = (self.work - work_before) / sample.len().max(1) as u64;
        if mean_work.saturating_mul(remainder.len() as u64) > budget {
            return Ok(false);
        }
        shapes.extend(self.count_candidates(&candidates, &remainder, context)?);
        shapes.sort_unstable_by_key(|&(index, _)| index);
        if let Some(parents) = self.levels.last_mut() {
            for (index, shape) in &shapes {
                let is_frequent = shape.bounds.witness.len() >= self.min_support;
                for &parent in &candidates[*index].1 {
                    let maximal = &mut parents[parent].maximal;
                    *maximal = (is_frequent || *maximal == Some(false)).then_some(false);
                }
            }
        }
        self.levels.push(shapes.into_iter().map(|(_, shape)| shape).collect());
        Ok(true)
    }

    /// Counts the candidates at `indices`, and returns those that may be frequent with their indices.
    fn count_candidates(
        &mut self,
        candidates: &[Candidate],
        indices: &[usize],
        context: &RunContext,
    ) -> Result<Vec<(usize, CountedShape)>> {
        let count_candidate = |&index: &usize| {
            let (template, parents) = &candidates[index];
            let parent_bounds = parents.iter().map(|&parent| self.levels[template.len() - 2][parent].bounds.upper);
            let packer = LazyPacker::for_shape(self.network, template, self.min_support, context);
            let bounds = packer.compute_routine_bounds(parent_bounds.min().unwrap_or(usize::MAX))?;
            let shape = (bounds.upper >= self.min_support)
                .then(|| (index, CountedShape { template: template.clone(), bounds, maximal: Some(true) }));
            Ok((shape, packer.get_work()))
        };
        let results = context.install(|| indices.par_iter().map(count_candidate).collect::<Result<Vec<_>>>())?;
        self.work += results.iter().map(|(_, work)| work).sum::<u64>();
        Ok(results.into_iter().filter_map(|(shape, _)| shape).collect())
    }

    /// Returns the candidates of the next level, or `None` if that takes more than `max_extensions` attempts.
    fn generate_candidates(&self, max_extensions: u64, context: &RunContext) -> Result<Option<Vec<Candidate>>> {
        let Network { graph, lists, .. } = self.network;
        let Some(parents) = self.levels.last() else {
            let labels = graph.nodes().map(|node| lists.get_list_id(node)).unique().sorted();
            return Ok(Some(labels.map(|label| (Template::default().add_node(label, 0), Vec::new())).collect()));
        };
        let adjacent_labels = self.list_adjacent_labels();
        let mut finder = ParentFinder::new(parents);
        let (mut candidates, mut templates, mut extension_count) = (Vec::new(), FxHashSet::default(), 0);
        for CountedShape { template: parent, .. } in parents {
            for edge_mask in 1..1u64 << parent.len() {
                context.check_cancelled()?;
                let anchor_label = parent.lists[edge_mask.trailing_zeros() as usize];
                for &label in adjacent_labels.get(&anchor_label).into_iter().flatten() {
                    extension_count += 1;
                    if extension_count > max_extensions {
                        return Ok(None);
                    }
                    let template = parent.add_node(label, edge_mask as u32);
                    if let Some(parent_indices) = finder.find_parents(&template) {
                        let canonical = template.select_positions(&template.get_canonical_order());
                        if templates.insert(canonical.clone()) {
                            candidates.push((canonical, parent_indices));
                        }
                    }
                }
            }
        }
        Ok(Some(candidates))
    }

    /// Returns, for each label, the labels with which it may form a frequent edge, in ascending order.
    fn list_adjacent_labels(&self) -> FxHashMap<ListId, Vec<ListId>> {
        let Network { graph, lists, distances, .. } = self.network;
        let label_pairs: Vec<[ListId; 2]> = match self.levels.get(1) {
            Some(edges) => edges.iter().map(|edge| [edge.template.lists[0], edge.template.lists[1]]).collect(),
            None => {
                // The ends of higher degree are a vertex cover of a pair's edges, which bounds the number of disjoint ones.
                let (mut covers, mut cover_sizes) = (FxHashSet::default(), FxHashMap::<_, usize>::default());
                for edge in graph.edges() {
                    let [source, target] = [edge.source, edge.target].map(|node| lists.get_list_id(node));
                    let pair = [source.min(target), source.max(target)];
                    let cover_size = cover_sizes.entry(pair).or_default();
                    if *cover_size < self.min_support {
                        let end = max_by_key(edge.source, edge.target, |&node| distances.get_neighbours(node).len());
                        *cover_size += usize::from(covers.insert((pair, end)));
                    }
                }
                cover_sizes.into_iter().filter(|&(_, size)| size >= self.min_support).map(|(pair, _)| pair).collect()
            }
        };
        let half_edges = label_pairs.into_iter().flat_map(|[left, right]| [(left, right), (right, left)]);
        let mut adjacent_labels = FxHashMap::<_, Vec<_>>::default();
        for (label, adjacent_label) in half_edges.sorted_unstable().dedup() {
            adjacent_labels.entry(label).or_default().push(adjacent_label);
        }
        adjacent_labels
    }
}

/// Looks up templates in one level, and caches the result for each order of their positions.
struct ParentFinder {
    indices: FxHashMap<Template, Option<usize>>,
}

impl ParentFinder {
    fn new(level: &[CountedShape]) -> Self {
        Self { indices: level.iter().enumerate().map(|(index, shape)| (shape.template.clone(), Some(index))).collect() }
    }

    /// Returns the index of each connected subtemplate of `template`, or `None` if one of them is not in the level.
    fn find_parents(&mut self, template: &Template) -> Option<Vec<usize>> {
        let find_index = |subtemplate: Template| {
            if let Some(&index) = self.indices.get(&subtemplate) {
                return index;
            }
            let canonical = subtemplate.select_positions(&subtemplate.get_canonical_order());
            let index = self.indices.get(&canonical).copied().flatten();
            self.indices.insert(subtemplate, index);
            index
        };
        template.iter_connected_subtemplates().map(find_index).collect()
    }
}
