//! Counts the extent of an item set separately for each class of a partition of the nodes.

use multiversion::multiversion;
use smallvec::SmallVec;

use crate::graph::{Adjacency, NodeId};
use crate::miners::closed::items::{ItemId, Items};
use crate::miners::closed::sets::{insert_bit, iter_ones};

/// An item gets a bitmap if that has at most this many words per node of its extent.
const MAX_WORDS_PER_OCCURRENCE: usize = 4;

const CHUNK_WORDS: usize = 64;

/// `(class, count)` pairs with a positive count, sorted by class.
pub(super) type ClassCounts = Vec<(u32, u32)>;

pub(super) fn sum_counts(counts: &[(u32, u32)]) -> u64 {
    counts.iter().map(|&(_, count)| u64::from(count)).sum()
}

/// The extents of the items, with the nodes renumbered so that each word of a bitmap belongs to one class.
pub(super) struct ClassIndex {
    node_classes: Vec<u32>,
    nodes_by_class: Adjacency<NodeId>,
    word_classes: Vec<u32>,
    /// The sorted bit indexes of each item's extent.
    bit_indexes: Adjacency<usize>,
    /// Empty for an infrequent item.
    bitmaps: Vec<Vec<u64>>,
    item_counts: Adjacency<(u32, u32)>,
}

impl ClassIndex {
    pub(super) fn new(items: &Items, node_classes: Vec<u32>) -> Self {
        let class_count = node_classes.iter().max().map_or(0, |&class| class as usize + 1);
        let pairs = node_classes.iter().zip(0..).map(|(&class, node)| (class as usize, NodeId(node)));
        let nodes_by_class = Adjacency::from_pairs(class_count, pairs);
        let (mut node_bits, mut word_classes) = (vec![0; node_classes.len()], Vec::new());
        for class in 0..class_count {
            let nodes = nodes_by_class.row(class);
            nodes.iter().zip(64 * word_classes.len()..).for_each(|(node, bit)| node_bits[node.index()] = bit);
            word_classes.extend(std::iter::repeat_n(class as u32, nodes.len().div_ceil(64)));
        }
        let (mut bit_indexes, mut bitmaps, mut item_counts) = (Adjacency::default(), Vec::new(), Adjacency::default());
        for item in items.ids() {
            let mut bits: Vec<usize> = items.get_extent(item).iter().map(|node| node_bits[node.index()]).collect();
            let mut bitmap = Vec::new();
            if bits.len() * MAX_WORDS_PER_OCCURRENCE >= word_classes.len() {
                bitmap.resize(word_classes.len(), 0);
                bits.iter().for_each(|&bit| insert_bit(&mut bitmap, bit));
                bits = iter_ones(&bitmap).collect();
            } else {
                bits.sort_unstable();
            }
            let mut counts = ClassCounts::new();
            bits.iter().for_each(|bit| add_count(&mut counts, word_classes[bit / 64], 1));
            item_counts.push(counts);
            bitmaps.push(bitmap);
            bit_indexes.push(bits);
        }
        Self { node_classes, nodes_by_class, word_classes, bit_indexes, bitmaps, item_counts }
    }

    pub(super) fn class_count(&self) -> usize {
        self.nodes_by_class.row_count()
    }

    pub(super) fn get_class(&self, node: NodeId) -> u32 {
        self.node_classes[node.index()]
    }

    pub(super) fn get_nodes(&self, class: u32) -> &[NodeId] {
        self.nodes_by_class.row(class as usize)
    }

    pub(super) fn count_nodes(&self, nodes: &[NodeId]) -> ClassCounts {
        if self.class_count() == 1 {
            return vec![(0, nodes.len() as u32)];
        }
        let mut classes: Vec<u32> = nodes.iter().map(|&node| self.get_class(node)).collect();
        classes.sort_unstable();
        classes.chunk_by(u32::eq).map(|run| (run[0], run.len() as u32)).collect()
    }

    /// Counts the nodes that have all of `items`.
    pub(super) fn count_extent(&self, items: &[ItemId]) -> ClassCounts {
        let Some(&rarest) = items.iter().min_by_key(|item| self.bit_indexes.row(item.index()).len()) else {
            let sizes = (0..self.class_count() as u32).map(|class| (class, self.get_nodes(class).len() as u32));
            return sizes.filter(|&(_, size)| size > 0).collect();
        };
        if items.len() == 1 {
            return self.item_counts.row(rarest.index()).to_vec();
        }
        if !self.bitmaps[rarest.index()].is_empty() {
            let bitmaps: SmallVec<&[u64], 32> = items.iter().map(|item| &self.bitmaps[item.index()][..]).collect();
            return count_intersection(&bitmaps, &self.word_classes);
        }
        let has_bit = |item: ItemId, bit: usize| match &self.bitmaps[item.index()][..] {
            [] => item == rarest || self.bit_indexes.row(item.index()).binary_search(&bit).is_ok(),
            words => words[bit / 64] >> (bit % 64) & 1 == 1,
        };
        let mut counts = ClassCounts::new();
        for &bit in self.bit_indexes.row(rarest.index()) {
            if items.iter().all(|&item| has_bit(item, bit)) {
                add_count(&mut counts, self.word_classes[bit / 64], 1);
            }
        }
        counts
    }
}

/// Successive calls must have non-decreasing `class`es.
#[inline(always)]
fn add_count(counts: &mut ClassCounts, class: u32, count: u32) {
    match counts.last_mut() {
        Some((last_class, total)) if *last_class == class => *total += count,
        _ => counts.push((class, count)),
    }
}

#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn count_intersection(bitmaps: &[&[u64]], word_classes: &[u32]) -> ClassCounts {
    let (mut counts, mut buffer) = (ClassCounts::new(), [0; CHUNK_WORDS]);
    for (chunk_index, classes) in word_classes.chunks(CHUNK_WORDS).enumerate() {
        let (start, words) = (chunk_index * CHUNK_WORDS, &mut buffer[..classes.len()]);
        words.fill(u64::MAX);
        for bitmap in bitmaps {
            for (word, other) in words.iter_mut().zip(&bitmap[start..]) {
                *word &= other;
            }
        }
        if classes.first() == classes.last() {
            let mut count = 0;
            for word in words {
                count += word.count_ones();
            }
            if count > 0 {
                add_count(&mut counts, classes[0], count);
            }
        } else {
            for (word, &class) in words.iter().zip(classes) {
                if *word != 0 {
                    add_count(&mut counts, class, word.count_ones());
                }
            }
        }
    }
    counts
}
