//! The results that a run's summary shows.

use itertools::Itertools;

use crate::search::Representative;

/// The number of variants that one line of a summary lists.
pub const MAX_VARIANTS: usize = 4;

/// One result in a run's summary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HighlightEntry {
    pub id: i64,
    /// The number of other results with nearly the same answers, which this one represents.
    pub similar_count: u64,
    /// A complete sentence that qualifies the result, such as that one node accounts for it.
    pub remark: Option<String>,
    /// Set for a *variant*: a result with the same form as the last preceding entry that is not one. The summary shows
    /// this phrase, which names what differs, in place of a whole sentence.
    pub variant_text: Option<String>,
}

impl HighlightEntry {
    /// Makes one line of all results with an equal form. Each item is an entry, its form and its `variant_text`, in rank
    /// order. A line keeps its first [`MAX_VARIANTS`] variants.
    pub fn group_by_form<Form: PartialEq>(results: impl IntoIterator<Item = (Self, Form, String)>) -> Vec<Self> {
        let mut lines = Vec::<(Form, Vec<Self>)>::new();
        for (entry, form, variant_text) in results {
            match lines.iter_mut().find(|(line_form, _)| *line_form == form) {
                Some((_, entries)) => entries.push(Self { variant_text: Some(variant_text), ..entry }),
                None => lines.push((form, vec![entry])),
            }
        }
        lines.into_iter().flat_map(|(_, entries)| entries.into_iter().take(1 + MAX_VARIANTS)).collect()
    }

    /// Returns the JSON of the columns `highlights` and `highlight_details`.
    pub(super) fn to_columns(entries: &[Self]) -> serde_json::Result<[String; 2]> {
        let details = entries.iter().map(|entry| (entry.similar_count, &entry.remark, &entry.variant_text));
        let ids = entries.iter().map(|entry| entry.id);
        Ok([serde_json::to_string(&ids.collect_vec())?, serde_json::to_string(&details.collect_vec())?])
    }

    /// `details` is empty in a run of 0.1.0.
    pub(super) fn from_columns(ids: &str, details: &str) -> serde_json::Result<Vec<Self>> {
        let mut details = serde_json::from_str::<Vec<_>>(details)?.into_iter();
        let create_entry = |id| {
            let (similar_count, remark, variant_text) = details.next().unwrap_or_default();
            Self { id, similar_count, remark, variant_text }
        };
        Ok(serde_json::from_str::<Vec<i64>>(ids)?.into_iter().map(create_entry).collect())
    }
}

impl From<i64> for HighlightEntry {
    fn from(id: i64) -> Self {
        Self { id, ..Self::default() }
    }
}

impl<T> From<Representative<T>> for HighlightEntry {
    fn from(representative: Representative<T>) -> Self {
        Self { id: representative.id, similar_count: representative.duplicate_count, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_follow_the_first_result_of_their_form() {
        let results = "abaaaaab".chars().zip(1..).map(|(form, id)| (HighlightEntry::from(id), form, id.to_string()));
        let entries = HighlightEntry::group_by_form(results);
        let ids = entries.iter().map(|entry| (entry.id, entry.variant_text.is_some())).collect_vec();
        assert_eq!(ids, [(1, false), (3, true), (4, true), (5, true), (6, true), (2, false), (8, true)]);
        let [ids, details] = HighlightEntry::to_columns(&entries).unwrap();
        assert_eq!(HighlightEntry::from_columns(&ids, &details).unwrap(), entries);
    }
}
