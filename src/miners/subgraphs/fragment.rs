//! Short texts that are appended to a string with a copy of constant length, which needs no call of `memcpy`.

const PADDED_LENGTH: usize = 16;

/// [`IntegerWriter`] has a fragment for each number below this.
const GROUP_LIMIT: u64 = 1000;

pub(super) struct Fragment {
    /// The text, padded with spaces to at least [`PADDED_LENGTH`].
    padded: String,
    length: usize,
}

impl From<String> for Fragment {
    fn from(mut padded: String) -> Self {
        let length = padded.len();
        padded.extend(std::iter::repeat_n(' ', PADDED_LENGTH.saturating_sub(length)));
        Self { padded, length }
    }
}

impl Fragment {
    #[inline(always)]
    pub(super) fn write_to(&self, text: &mut String) {
        if self.padded.len() == PADDED_LENGTH {
            let end = text.len() + self.length;
            text.push_str(&self.padded);
            text.truncate(end);
        } else {
            text.push_str(&self.padded);
        }
    }
}

/// Writes integers in groups of three digits.
pub(super) struct IntegerWriter {
    /// For each number, its text as the first group and as a later one.
    groups: Vec<[Fragment; 2]>,
}

impl IntegerWriter {
    pub(super) fn new() -> Self {
        Self {
            groups: (0..GROUP_LIMIT).map(|group| [group.to_string().into(), format!("{group:03}").into()]).collect(),
        }
    }

    #[inline(always)]
    pub(super) fn write_integer(&self, text: &mut String, value: u64) {
        let (high, low) = (value / GROUP_LIMIT, value % GROUP_LIMIT);
        match high {
            0 => {}
            1..GROUP_LIMIT => self.groups[high as usize][0].write_to(text),
            _ => text.push_str(itoa::Buffer::new().format(high)),
        }
        self.groups[low as usize][usize::from(high > 0)].write_to(text);
    }
}
