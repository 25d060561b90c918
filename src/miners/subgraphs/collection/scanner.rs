//! The scan of a pattern's occurrences that finds those of its extensions.

use super::code::{CodeGraph, Step};
use super::edge_table::{EdgeBlock, EdgeTable, SLOT_COUNT, count_slots};
use super::embeddings::{Embeddings, Extended, RowHeader, VertexOffset};
use crate::Result;
use crate::error::StopReason;
use crate::miners::subgraphs::shape::iter_bits;
use crate::pattern::graph::{EdgeTypeId, HostGraph};
use crate::search::WorkBudget;

/// A worker adds its work to the shared budget, and checks for cancellation, after this many units.
const WORK_REPORT_INTERVAL: usize = 1 << 14;

/// The edges to new vertices are first marked for this many occurrences, in one word, and then grouped by type.
const BATCH_LENGTH: usize = u64::BITS as usize / SLOT_COUNT;

/// The entry of `type_indices` for an edge type without an extension.
const NO_EXTENSION: u32 = u32::MAX;

/// The occurrences of a pattern with one more step.
pub(super) struct Extension<V> {
    pub step: Step,
    pub support: u32,
    /// An upper bound on the member graphs in which an occurrence of the pattern has the step twice.
    pub repetition_count: usize,
    last_base: u32,
    last_index: u32,
    pub occurrences: Vec<Extended<V>>,
}

impl<V> Extension<V> {
    /// Adds an edge to `image`, which extends the occurrence at `index`. `has_twin` is set if an interchangeable edge may
    /// have been skipped.
    #[inline(always)]
    fn push_edge(&mut self, index: u32, base: u32, image: V, has_twin: bool) {
        self.support += u32::from(std::mem::replace(&mut self.last_base, base) != base);
        self.repetition_count += usize::from((std::mem::replace(&mut self.last_index, index) == index) | has_twin);
        self.occurrences.push((index, image));
    }
}

/// The extensions that one scan looks for.
#[derive(Clone, Copy)]
pub(super) struct ScanFilter {
    /// An edge starts here, and ends at a higher vertex.
    pub source: usize,
    /// The index of the vertex to add, if one may be added.
    pub new_vertex: Option<usize>,
    pub max_edge_type: EdgeTypeId,
    /// The number of the pattern's member graphs that may lack an extension.
    pub max_missing_members: u32,
}

/// The arguments of one scan.
struct ScanInput<'a, V> {
    pattern: &'a CodeGraph<'a>,
    embeddings: &'a Embeddings<V>,
    filter: ScanFilter,
    /// The number of extensions that earlier scans have found.
    first_extension: usize,
}

/// The buffers of one worker.
pub(super) struct ExtensionScanner<'a, V> {
    host: &'a HostGraph,
    table: &'a EdgeTable<V>,
    budget: &'a WorkBudget<'a>,
    /// The work that has not been added to `budget`.
    pub pending_work: usize,
    /// The first `extension_count` are the results of the scans since `clear`. The others are spare buffers.
    extensions: Vec<Extension<V>>,
    extension_count: usize,
    /// For each edge type, the index in `extensions` of its step to a new vertex in the current scan.
    type_indices: Vec<u32>,
}

impl<'a, V: VertexOffset> ExtensionScanner<'a, V> {
    pub(super) fn new(host: &'a HostGraph, table: &'a EdgeTable<V>, budget: &'a WorkBudget<'a>) -> Self {
        let type_indices = vec![NO_EXTENSION; host.edge_types().len()];
        Self { host, table, budget, pending_work: 0, extensions: Vec::new(), extension_count: 0, type_indices }
    }

    pub(super) fn clear(&mut self) {
        self.extension_count = 0;
    }

    pub(super) fn report_work(&mut self) -> Result<()> {
        self.budget.spend_shared(std::mem::take(&mut self.pending_work))
    }

    /// Keeps the extensions that satisfy `predicate`, and returns them in the order of their steps.
    pub(super) fn retain_sorted(&mut self, predicate: impl Fn(&Extension<V>) -> bool) -> &[Extension<V>] {
        let mut kept_count = 0;
        for index in 0..self.extension_count {
            if predicate(&self.extensions[index]) {
                self.extensions.swap(kept_count, index);
                kept_count += 1;
            }
        }
        self.extension_count = kept_count;
        self.extensions[..kept_count].sort_unstable_by_key(|extension| extension.step);
        &self.extensions[..kept_count]
    }

    /// Adds the extensions of `pattern` that pass `filter`. Ends early, with incomplete results, once every extension is
    /// missing from too many member graphs.
    pub(super) fn scan(&mut self, pattern: &CodeGraph, embeddings: &Embeddings<V>, filter: ScanFilter) -> Result<()> {
        let (row_count, first_extension) = (embeddings.headers.len(), self.extension_count);
        if u32::try_from(row_count).is_err() {
            return Err(self.budget.context().stop(StopReason::Memory));
        }
        let input = ScanInput { pattern, embeddings, filter, first_extension };
        let ((images, row_length), blocks) = (embeddings.get_images(), &self.table.blocks[..]);
        let degree = pattern.get_half_edges(filter.source).len();
        let (mut last_base, mut member_count) = (u32::MAX, 0);
        let (mut start, mut batch) = (0, [(0, &blocks[0]); BATCH_LENGTH]);
        while start < row_count {
            // A bit for each slot of each occurrence in `batch`, which is set if its edge leads to a new vertex.
            let (mut new_edges, mut length, mut has_hub) = (0u64, 0, false);
            for &RowHeader { image_bits, base } in embeddings.headers[start..].iter().take(BATCH_LENGTH) {
                member_count += u32::from(std::mem::replace(&mut last_base, base) != base);
                let index = start + length;
                let block = &blocks[(base + images[index * row_length + filter.source].into()) as usize];
                let mut used_slots = block.filter_slots(image_bits);
                // Otherwise the pattern's own edges account for every slot that passes the Bloom filter.
                if count_slots(used_slots) != degree + usize::from(block.unused_count) {
                    has_hub = block.is_hub();
                    if has_hub {
                        break;
                    }
                    used_slots = self.scan_used_slots(&input, index, block, used_slots);
                }
                let skipped_slots = used_slots | u32::from(block.twin_slots) & !used_slots << 1;
                new_edges |=
                    u64::from(block.select_slots(filter.max_edge_type) & !skipped_slots) << (length * SLOT_COUNT);
                batch[length % BATCH_LENGTH] = (base, block);
                length += 1;
            }
            self.pending_work += (length + new_edges.count_ones() as usize) / 3;
            if let Some(new_vertex) = filter.new_vertex {
                for bit in iter_bits(new_edges) {
                    let ((base, block), slot) = (batch[bit / SLOT_COUNT], bit % SLOT_COUNT);
                    let extension = self.get_new_vertex_extension(filter.source, block.edge_types[slot], new_vertex);
                    let index = (start + bit / SLOT_COUNT) as u32;
                    extension.push_edge(index, base, block.neighbours[slot], block.twin_slots != 0);
                }
            }
            start += length;
            if has_hub {
                self.scan_hub(&input, start);
                start += 1;
            }
            if self.pending_work >= WORK_REPORT_INTERVAL {
                self.report_work()?;
            }
            // The last member graph may have further occurrences.
            let min_support = (member_count - 1).saturating_sub(filter.max_missing_members);
            let extensions = &self.extensions[first_extension..self.extension_count];
            if min_support > 0 && extensions.iter().all(|extension| extension.support < min_support) {
                break;
            }
        }
        for extension in &self.extensions[first_extension..self.extension_count] {
            self.type_indices[extension.step.edge_type().index()] = NO_EXTENSION;
        }
        Ok(())
    }

    /// Returns those of `slots` whose neighbours the occurrence at `index` really uses, and adds the edges among them that
    /// close a cycle. An unused slot counts as used.
    #[inline(never)]
    fn scan_used_slots(&mut self, input: &ScanInput<V>, index: usize, block: &EdgeBlock<V>, slots: u32) -> u32 {
        self.pending_work += 1;
        let mut used_slots = slots;
        for slot in iter_bits((slots & block.select_slots(input.filter.max_edge_type)).into()) {
            match input.embeddings.find_vertex(index, block.neighbours[slot]) {
                Some(vertex) => {
                    self.add_closing_edge(input, index, (block.edge_types[slot], block.neighbours[slot]), vertex)
                }
                None => used_slots ^= 1 << slot,
            }
        }
        used_slots
    }

    /// Adds the extensions of the occurrence at `index`, whose source has more edges than a block holds.
    #[inline(never)]
    fn scan_hub(&mut self, input: &ScanInput<V>, index: usize) {
        let (ScanFilter { source, new_vertex, max_edge_type, .. }, embeddings) = (input.filter, input.embeddings);
        let (base, (images, row_length)) = (embeddings.headers[index].base, embeddings.get_images());
        let half_edges = self.host.get_half_edges(base + images[index * row_length + source].into());
        self.pending_work += 1 + half_edges.len() / 2;
        for half_edge in half_edges.iter().take_while(|half_edge| half_edge.edge_type <= max_edge_type) {
            let (edge_type, image) = (half_edge.edge_type, V::from_u32(half_edge.neighbour - base));
            if let Some(vertex) = embeddings.find_vertex(index, image) {
                self.add_closing_edge(input, index, (edge_type, image), vertex);
            } else if let Some(new_vertex) = new_vertex {
                self.get_new_vertex_extension(source, edge_type, new_vertex).push_edge(
                    index as u32,
                    base,
                    image,
                    false,
                );
            }
        }
    }

    /// Adds an edge from the source to `vertex`, unless that is lower or the pattern has the edge.
    #[inline(always)]
    fn add_closing_edge(
        &mut self,
        input: &ScanInput<V>,
        index: usize,
        (edge_type, image): (EdgeTypeId, V),
        vertex: usize,
    ) {
        let source = input.filter.source;
        if vertex > source && !input.pattern.get_half_edges(source).contains(&(edge_type, vertex as u8)) {
            let step = Step::new(source, edge_type, vertex);
            let found =
                (input.first_extension..self.extension_count).find(|&index| self.extensions[index].step == step);
            let extension_index = found.unwrap_or_else(|| self.add_extension(step));
            self.extensions[extension_index].push_edge(
                index as u32,
                input.embeddings.headers[index].base,
                image,
                false,
            );
        }
    }

    #[inline(always)]
    fn get_new_vertex_extension(
        &mut self,
        source: usize,
        edge_type: EdgeTypeId,
        new_vertex: usize,
    ) -> &mut Extension<V> {
        let mut index = self.type_indices[edge_type.index()] as usize;
        if index >= self.extensions.len() {
            index = self.add_extension(Step::new(source, edge_type, new_vertex));
            self.type_indices[edge_type.index()] = index as u32;
        }
        &mut self.extensions[index]
    }

    #[cold]
    fn add_extension(&mut self, step: Step) -> usize {
        let (last_base, last_index) = (u32::MAX, u32::MAX);
        let mut extension =
            Extension { step, support: 0, repetition_count: 0, last_base, last_index, occurrences: Vec::new() };
        match self.extensions.get_mut(self.extension_count) {
            Some(spare) => {
                extension.occurrences = std::mem::take(&mut spare.occurrences);
                extension.occurrences.clear();
                *spare = extension;
            }
            None => self.extensions.push(extension),
        }
        self.extension_count += 1;
        self.extension_count - 1
    }
}
