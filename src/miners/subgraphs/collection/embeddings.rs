//! The occurrences of a pattern.

use itertools::Itertools;

use crate::pattern::graph::{EdgeTypeId, HostGraph};

/// The images of this many vertices are compared and copied at once.
const BLOCK_LENGTH: usize = 16;

/// The offset of a vertex in its member graph, in the narrowest type that holds it.
pub(super) trait VertexOffset: Copy + Eq + Into<u32> + Send + Sync {
    fn from_u32(offset: u32) -> Self;
}

impl VertexOffset for u8 {
    #[inline]
    fn from_u32(offset: u32) -> Self {
        offset as Self
    }
}

impl VertexOffset for u32 {
    #[inline]
    fn from_u32(offset: u32) -> Self {
        offset
    }
}

/// An occurrence of an extended pattern: the index of one of its parent's, and the image of the last step's target.
pub(super) type Extended<V> = (u32, V);

#[derive(Clone, Copy)]
pub(super) struct RowHeader {
    /// A Bloom filter of the images: a bit for each offset modulo 64. It is exact in most member graphs.
    pub image_bits: u64,
    /// The first vertex of the member graph.
    pub base: u32,
}

/// The occurrences of one pattern, in ascending order of member graph.
pub(super) struct Embeddings<V> {
    pub headers: Vec<RowHeader>,
    /// A row of `row_length` blocks for each occurrence. It holds the image of each vertex, padded with that of vertex 0.
    blocks: Vec<[V; BLOCK_LENGTH]>,
    row_length: usize,
}

impl<V: VertexOffset> Embeddings<V> {
    /// Returns the occurrences of the vertex at which edges of `edge_type` start, and those of such an edge.
    pub(super) fn for_edge_type(host: &HostGraph, edge_type: EdgeTypeId) -> (Self, Vec<Extended<V>>) {
        let (mut parent, mut occurrences) =
            (Self { headers: Vec::new(), blocks: Vec::new(), row_length: 1 }, Vec::new());
        for (&vertex, index) in host.get_vertices_with_edge_type(edge_type).iter().zip(0..) {
            let base = host.get_vertex_range(host.get_partition(vertex)).start;
            parent.headers.push(RowHeader { image_bits: 1 << ((vertex - base) % u64::BITS), base });
            parent.blocks.push([V::from_u32(vertex - base); BLOCK_LENGTH]);
            let half_edges = host.get_half_edges(vertex).iter().filter(|half_edge| half_edge.edge_type == edge_type);
            occurrences.extend(half_edges.map(|half_edge| (index, V::from_u32(half_edge.neighbour - base))));
        }
        (parent, occurrences)
    }

    /// Returns the occurrences of a child, whose last step ends at `target`.
    pub(super) fn extend_rows(&self, occurrences: &[Extended<V>], target: usize) -> Self {
        match (self.row_length, self.row_length.max(target / BLOCK_LENGTH + 1)) {
            (1, 1) => self.copy_rows::<1, 1>(occurrences, target),
            (1, _) => self.copy_rows::<1, 2>(occurrences, target),
            (2, 2) => self.copy_rows::<2, 2>(occurrences, target),
            (2, _) => self.copy_rows::<2, 4>(occurrences, target),
            _ => self.copy_rows::<4, 4>(occurrences, target),
        }
    }

    /// Extends rows of `OLD` blocks to rows of `NEW` blocks. Constant lengths avoid a call of memcpy for each.
    fn copy_rows<const OLD: usize, const NEW: usize>(&self, occurrences: &[Extended<V>], target: usize) -> Self {
        let (parent_headers, parent_rows) = (&self.headers[..], self.blocks.as_chunks::<OLD>().0);
        let (mut headers, mut rows) = (Vec::with_capacity(occurrences.len()), Vec::with_capacity(occurrences.len()));
        for &(index, image) in occurrences {
            let (RowHeader { image_bits, base }, parent_row) =
                (parent_headers[index as usize], &parent_rows[index as usize]);
            headers.push(RowHeader { image_bits: image_bits | 1 << (image.into() % u64::BITS), base });
            let mut row = [[parent_row[0][0]; BLOCK_LENGTH]; NEW];
            *row.first_chunk_mut().expect("rows only grow") = *parent_row;
            rows.push_mut(row).as_flattened_mut()[target] = image;
        }
        Self { headers, blocks: rows.into_flattened(), row_length: NEW }
    }

    /// Returns the images of all occurrences, and the distance between those of one vertex.
    #[inline]
    pub(super) fn get_images(&self) -> (&[V], usize) {
        (self.blocks.as_flattened(), self.row_length * BLOCK_LENGTH)
    }

    /// Returns the member graphs of a child's `occurrences`.
    pub(super) fn list_members(&self, occurrences: &[Extended<V>], host: &HostGraph) -> Vec<u32> {
        let bases = occurrences.iter().map(|&(index, _)| self.headers[index as usize].base);
        bases.dedup().map(|base| host.get_partition(base)).collect()
    }

    /// Returns the vertex that the occurrence at `index` maps to `image`.
    #[inline(always)]
    pub(super) fn find_vertex(&self, index: usize, image: V) -> Option<usize> {
        for (block_index, block) in self.blocks[index * self.row_length..][..self.row_length].iter().enumerate() {
            // Branch-free, so that the compiler compares the block with one vector instruction.
            let mut matches = [0u8; BLOCK_LENGTH];
            for position in 0..BLOCK_LENGTH {
                matches[position] = u8::from(block[position] == image).wrapping_neg();
            }
            if let bits @ 1.. = u128::from_le_bytes(matches) {
                return Some(block_index * BLOCK_LENGTH + (bits.trailing_zeros() / u8::BITS) as usize);
            }
        }
        None
    }
}
