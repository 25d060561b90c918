//! Formats patterns and id lists. A run writes tens of millions of short strings, so each is formatted once and then
//! copied in fixed-size blocks, which compile to single moves.

use super::items::{ItemId, Items};
use crate::pattern::name::quote_name;

const BLOCK_BYTES: usize = 16;

/// A buffer is extended by this much more than the next string needs.
const SPARE_BYTES: usize = 16 * BLOCK_BYTES;

/// Concatenated strings, addressed by index and followed by `BLOCK_BYTES` of padding.
struct StringPool {
    bytes: Vec<u8>,
    offsets: Vec<usize>,
}

impl StringPool {
    fn new(count: usize, mut write: impl FnMut(usize, &mut String)) -> Self {
        let (mut text, mut offsets) = (String::new(), vec![0]);
        for index in 0..count {
            write(index, &mut text);
            offsets.push(text.len());
        }
        let mut bytes = text.into_bytes();
        bytes.extend([0; BLOCK_BYTES]);
        Self { bytes, offsets }
    }

    /// Appends the strings at `indexes`, without the trailing `separator_length` bytes of the last.
    #[inline]
    fn append_joined(&self, buffer: &mut Vec<u8>, indexes: impl Iterator<Item = usize>, separator_length: usize) {
        let (initial_length, mut length) = (buffer.len(), buffer.len());
        for index in indexes {
            let (start, end) = (self.offsets[index], self.offsets[index + 1]);
            if buffer.len() < length + end - start + BLOCK_BYTES {
                buffer.resize(length + end - start + SPARE_BYTES, 0);
            }
            let mut offset = 0;
            while offset < end - start {
                buffer[length + offset..][..BLOCK_BYTES].copy_from_slice(&self.bytes[start + offset..][..BLOCK_BYTES]);
                offset += BLOCK_BYTES;
            }
            length += end - start;
        }
        buffer.truncate(initial_length.max(length.saturating_sub(separator_length)));
    }
}

pub(super) struct PatternFormatter<'a> {
    items: &'a Items,
    names: StringPool,
    ids: StringPool,
}

impl<'a> PatternFormatter<'a> {
    pub(super) fn new(items: &'a Items, node_count: usize) -> Self {
        let names = StringPool::new(items.len(), |item, text| {
            let name = &items.get(ItemId(item as u32)).name;
            if name.is_empty() || name.contains([',', '{', '}', '\'']) {
                *text += &quote_name(name)
            } else {
                *text += name
            }
            *text += ", ";
        });
        let ids = StringPool::new(items.len().max(node_count + 1), |id, text| {
            *text += itoa::Buffer::new().format(id);
            *text += ",";
        });
        Self { items, names, ids }
    }

    /// Appends `{a, b}`, without the bounds that tighter ones in `context` imply.
    pub(super) fn write_pattern(&self, buffer: &mut Vec<u8>, items: &[ItemId], context: &[ItemId]) {
        let has_bounds = !self.items.cuts.is_empty();
        let explicit_items = items.iter().filter(|&&item| !has_bounds || !self.items.is_implied(item, context));
        buffer.push(b'{');
        self.names.append_joined(buffer, explicit_items.map(|item| item.index()), 2);
        buffer.push(b'}');
    }

    /// Appends comma-separated node ids, item ids or node counts, followed by `suffix`.
    #[inline]
    pub(super) fn write_ids<const N: usize>(
        &self,
        buffer: &mut Vec<u8>,
        ids: impl IntoIterator<Item = u32>,
        suffix: &[u8; N],
    ) {
        self.ids.append_joined(buffer, ids.into_iter().map(|id| id as usize), 1);
        buffer.extend_from_slice(suffix);
    }
}
