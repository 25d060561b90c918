//! Expands the patterns of a collection level by level. A level whose occurrences would take too much memory is divided
//! into parts, and the descendants of one part are finished before the next is begun.

use std::sync::Arc;

use itertools::Itertools;

use super::code::{CodeGraph, Step, decode_pattern};
use super::edge_table::{EdgeTable, MAX_EDGE_TYPE};
use super::embeddings::{Embeddings, Extended, VertexOffset};
use super::scanner::{Extension, ExtensionScanner, ScanFilter};
use crate::Result;
use crate::miners::subgraphs::search::{FrequentPattern, PatternChunk, SearchEvent, SearchParameters, SearchVisitor};
use crate::miners::subgraphs::shape::iter_bits;
use crate::pattern::graph::EdgeTypeId;

/// The weight of a pattern is its number of occurrences, plus this.
const PATTERN_WEIGHT: usize = 64;

/// The weight of one part of a level is a constant, which keeps it in the CPU cache, plus an amount for each vertex of the
/// graph, which leaves it enough patterns for all threads.
const BASE_PART_WEIGHT: usize = 1 << 18;
const PART_WEIGHT_PER_VERTEX: usize = 6;

/// The weight of one job.
const MAX_CHUNK_WEIGHT: usize = 1 << 16;

/// A small part is divided into about this many jobs.
const MIN_CHUNK_COUNT: usize = 8;

/// A frequent pattern with a minimal code, which has not been expanded.
struct PendingPattern<V> {
    code: Vec<Step>,
    vertex_count: usize,
    /// A bit set of the vertices at which a frequent extension may start.
    sources: u64,
    support: u32,
    parent: Arc<Embeddings<V>>,
    occurrences: Vec<Extended<V>>,
}

/// Patterns with one edge count.
struct LevelPart<V> {
    patterns: Vec<PendingPattern<V>>,
    /// See [`PatternChunk::level_size`].
    level_size: f64,
}

pub(in crate::miners::subgraphs) fn search_patterns<T: Send>(
    parameters: SearchParameters,
    visitor: SearchVisitor<T>,
) -> Result<()> {
    let host = &parameters.input.host;
    let has_small_members =
        (0..host.partition_count()).all(|member| host.get_vertex_range(member).len() <= 1 << u8::BITS);
    let search = if has_small_members { search_levels::<u8, T> } else { search_levels::<u32, T> };
    let SearchVisitor { map_chunk, consume } = visitor;
    parameters
        .budget
        .context()
        .run_pipeline(|consume| search(parameters, SearchVisitor { map_chunk, consume }), consume)
}

fn search_levels<V: VertexOffset, T: Send>(parameters: SearchParameters, visitor: SearchVisitor<T>) -> Result<()> {
    let SearchVisitor { map_chunk, consume } = visitor;
    let (table, mut stack) = (&EdgeTable::<V>::new(parameters)?, Vec::new());
    let part_weight = BASE_PART_WEIGHT + PART_WEIGHT_PER_VERTEX * parameters.input.vertex_count;
    push_parts(&mut stack, list_single_edges(parameters, table)?, 1.0, part_weight);
    while let Some(LevelPart { patterns, level_size }) = stack.pop() {
        let (edge_count, level_share) = (patterns[0].code.len(), patterns.len() as f64 / level_size);
        let chunk_weight = (patterns.iter().map(get_weight).sum::<usize>() / MIN_CHUNK_COUNT).min(MAX_CHUNK_WEIGHT);
        let expand_chunk = |chunk: Vec<PendingPattern<V>>| {
            let mut expander = PatternExpander::new(parameters, table);
            let results = chunk.into_iter().filter_map(|pattern| expander.expand_pattern(pattern).transpose());
            let patterns = results.collect::<Result<_>>()?;
            expander.scanner.report_work()?;
            Ok((map_chunk(PatternChunk { patterns, level_size }), expander.children))
        };
        let mut next_level = Vec::new();
        let chunks = split_by_weight(patterns, chunk_weight);
        parameters.budget.context().par_map_ordered(chunks, expand_chunk, |(output, children)| {
            next_level.extend(children);
            consume(SearchEvent::Patterns(output))
        })?;
        push_parts(&mut stack, next_level, level_share, part_weight);
        consume(SearchEvent::LevelComplete(stack.first().map_or(edge_count, |part| part.patterns[0].code.len() - 1)))?;
    }
    Ok(())
}

fn get_weight<V>(pattern: &PendingPattern<V>) -> usize {
    PATTERN_WEIGHT + pattern.occurrences.len()
}

/// Iterates over consecutive groups of `patterns`, each of which ends as soon as it has `max_weight`.
fn split_by_weight<V>(
    patterns: Vec<PendingPattern<V>>,
    max_weight: usize,
) -> impl Iterator<Item = Vec<PendingPattern<V>>> {
    patterns.into_iter().batching(move |patterns| {
        let mut weight = 0;
        let group = patterns.take_while_inclusive(|pattern| {
            weight += get_weight(pattern);
            weight < max_weight
        });
        Some(group.collect_vec()).filter(|group| !group.is_empty())
    })
}

/// `patterns` are the descendants of `level_share` of their ancestors' level.
fn push_parts<V>(
    stack: &mut Vec<LevelPart<V>>,
    patterns: Vec<PendingPattern<V>>,
    level_share: f64,
    part_weight: usize,
) {
    let (level_size, start) = (patterns.len() as f64 / level_share, stack.len());
    stack.extend(split_by_weight(patterns, part_weight).map(|patterns| LevelPart { patterns, level_size }));
    stack[start..].reverse();
}

fn list_single_edges<V: VertexOffset>(
    parameters: SearchParameters,
    table: &EdgeTable<V>,
) -> Result<Vec<PendingPattern<V>>> {
    let (host, mut patterns) = (&parameters.input.host, Vec::new());
    // Of a type and its reverse, the one with the higher id gives the smaller code.
    for edge_type in (0..host.edge_types().len() as u32).step_by(2).map(|id| host.reverse_edge_type(EdgeTypeId(id))) {
        parameters.budget.spend_shared(host.get_vertices_with_edge_type(edge_type).len())?;
        if let support @ 1.. = table.supports[edge_type.index()] {
            let (parent, occurrences) = Embeddings::for_edge_type(host, edge_type);
            let (code, parent) = (vec![Step::new(0, edge_type, 1)], Arc::new(parent));
            patterns.push(PendingPattern { code, vertex_count: 2, sources: 0b11, support, parent, occurrences });
        }
    }
    Ok(patterns)
}

/// The state of one job.
struct PatternExpander<'a, V> {
    parameters: SearchParameters<'a>,
    table: &'a EdgeTable<V>,
    graph: CodeGraph<'a>,
    scanner: ExtensionScanner<'a, V>,
    children: Vec<PendingPattern<V>>,
}

impl<'a, V: VertexOffset> PatternExpander<'a, V> {
    fn new(parameters: SearchParameters<'a>, table: &'a EdgeTable<V>) -> Self {
        let host = &parameters.input.host;
        let scanner = ExtensionScanner::new(host, table, parameters.budget);
        Self { parameters, table, graph: CodeGraph::new(host), scanner, children: Vec::new() }
    }

    /// Adds the children of `pattern`, and returns it unless it has to be closed and is not.
    fn expand_pattern(&mut self, pattern: PendingPattern<V>) -> Result<Option<FrequentPattern>> {
        let SearchParameters { input, options, .. } = self.parameters;
        let PendingPattern { ref code, vertex_count, sources, support, ref parent, ref occurrences } = pattern;
        self.scanner.pending_work += PATTERN_WEIGHT + occurrences.len() / 4;
        if self.parameters.may_add_edge(code.len()) && (sources != 0 || options.closed) {
            self.graph.set_code(code);
            let embeddings = Arc::new(parent.extend_rows(occurrences, code[code.len() - 1].target()));
            self.add_children(&pattern, &embeddings)?;
            if options.closed && self.has_equivalent_extension(&pattern, &embeddings)? {
                return Ok(None);
            }
        }
        let has_classes = input.class_count() > 0;
        let members = if has_classes { parent.list_members(occurrences, &input.host) } else { Vec::new() };
        let graph = decode_pattern(code, vertex_count, &input.host);
        Ok(Some(FrequentPattern { graph, support: support.into(), members }))
    }

    fn get_new_vertex(&self, pattern: &PendingPattern<V>) -> Option<usize> {
        self.parameters.may_add_vertex(pattern.vertex_count).then_some(pattern.vertex_count)
    }

    fn add_children(&mut self, pattern: &PendingPattern<V>, embeddings: &Arc<Embeddings<V>>) -> Result<()> {
        let (first_step, last_step) = (pattern.code[0], pattern.code[pattern.code.len() - 1]);
        let (min_support, new_vertex) = (self.parameters.min_support as u32, self.get_new_vertex(pattern));
        self.scanner.clear();
        for source in iter_bits(pattern.sources) {
            let max_edge_type = if source == last_step.source() { last_step } else { first_step }.edge_type();
            let max_missing_members = pattern.support - min_support;
            let filter = ScanFilter { source, new_vertex, max_edge_type, max_missing_members };
            self.scanner.scan(&self.graph, embeddings, filter)?;
        }
        let extensions =
            self.scanner.retain_sorted(|extension| extension.support >= min_support && extension.step > last_step);
        // A frequent step of a child that starts at an old vertex implies a frequent step here that is not below the
        // child's own.
        let (mut later_sources, mut work, first_child) = (0u64, 0, self.children.len());
        for &Extension { step, support, repetition_count, ref occurrences, .. } in extensions.iter().rev() {
            if self.graph.is_minimal_with(step, &mut work) {
                let adds_vertex = step.target() == pattern.vertex_count;
                self.children.push(PendingPattern {
                    code: [self.graph.steps(), &[step]].concat(),
                    vertex_count: pattern.vertex_count + usize::from(adds_vertex),
                    sources: later_sources
                        | u64::from(repetition_count >= min_support as usize) << step.source()
                        | u64::from(adds_vertex && self.table.is_extensible[step.edge_type().index()]) << step.target(),
                    support,
                    parent: embeddings.clone(),
                    occurrences: occurrences.clone(),
                });
            }
            later_sources |= 1 << step.source();
        }
        self.children[first_child..].reverse();
        self.scanner.pending_work += work;
        Ok(())
    }

    /// Whether any extension within the size limits is in all member graphs of `pattern`.
    fn has_equivalent_extension(&mut self, pattern: &PendingPattern<V>, embeddings: &Embeddings<V>) -> Result<bool> {
        let (new_vertex, max_edge_type) = (self.get_new_vertex(pattern), MAX_EDGE_TYPE);
        for source in (0..pattern.vertex_count).rev() {
            let filter = ScanFilter { source, new_vertex, max_edge_type, max_missing_members: 0 };
            self.scanner.clear();
            self.scanner.scan(&self.graph, embeddings, filter)?;
            if !self.scanner.retain_sorted(|extension| extension.support == pattern.support).is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
