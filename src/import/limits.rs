//! Input size limits. They are far above typical use, and keep time and memory proportional to the file size.

/// Maximum length of a line in a line-oriented format.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// Maximum number of cells in one row of a table or matrix.
pub const MAX_COLUMNS: usize = 100_000;

/// Maximum number of edges from one row that has several lists, of sources, targets or times.
pub const MAX_LIST_PAIRS: usize = 10_000;

/// Maximum nesting depth of XML elements and GML lists.
pub const MAX_NESTING_DEPTH: usize = 100;

/// Returns the maximum size that a file of `file_bytes` may reach through decompression or default values.
pub fn get_max_expanded_bytes(file_bytes: usize) -> u64 {
    (file_bytes as u64).saturating_mul(100).max(256 << 20)
}

/// Returns the maximum node count that a file of `file_bytes` may declare without listing the nodes.
pub fn get_max_declared_nodes(file_bytes: usize) -> usize {
    file_bytes.saturating_add(2_000_000).min(u32::MAX as usize)
}
