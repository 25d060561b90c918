//! English sentences for closed patterns and their rules.

use super::options::{Mode, Options};
use crate::text::{format_count, format_list, format_number};

/// A sentence truncates longer item lists. The pattern notation has all items.
const MAX_LISTED_ITEMS: usize = 6;

/// The group of nodes of a pattern or a rule.
pub(super) struct GroupDescription<'a> {
    pub options: &'a Options,
    pub support: u64,
    pub sample_members: &'a [String],
}

impl GroupDescription<'_> {
    pub(super) fn describe_pattern(&self, items: &[String], ordinary_support: u64) -> String {
        let (members, is_singular) = (self.format_members(), self.support == 1);
        let Some(structure) = self.describe_structure() else {
            let nodes = format_count(self.support, "node", "nodes");
            return match items {
                [] => format!("No item is common to the graph's {nodes}."),
                _ => {
                    format!("{nodes} ({members}) {} {}.", if is_singular { "has" } else { "have" }, format_items(items))
                }
            };
        };
        let verb = if is_singular { "forms" } else { "form" };
        if self.support == ordinary_support {
            return format!("Together, {} ({members}) {verb} {structure}.", describe_extent(items, ordinary_support));
        }
        format!(
            "Of {}, {} ({members}) {verb} {structure}.",
            describe_extent(items, ordinary_support),
            format_number(self.support)
        )
    }

    pub(super) fn describe_rule(&self, antecedent: &[String], added: &[String], antecedent_support: u64) -> String {
        let also = if antecedent.is_empty() { "" } else { " also" };
        let added = format_items(added);
        match self.describe_structure() {
            Some(_) => {
                format!("{} Each of those{also} has {added}.", self.describe_pattern(antecedent, antecedent_support))
            }
            None => format!("Of {}, each{also} has {added}.", describe_extent(antecedent, self.support)),
        }
    }

    /// Returns `None` if the run has no structural constraint.
    fn describe_structure(&self) -> Option<String> {
        let abstraction = &self.options.abstraction;
        let layer_clause = self.options.layer.as_ref().map_or(String::new(), |layer| format!(" by {layer} edges"));
        Some(match self.options.get_mode() {
            Mode::Abstract if abstraction.is_none() => return None,
            Mode::Abstract => format!("a group{layer_clause} in which each {}", abstraction.describe()),
            Mode::Local if !abstraction.is_none() => {
                format!("a connected group{layer_clause} in which each {}", abstraction.describe())
            }
            Mode::Local | Mode::Communities(2) => format!("a connected group{layer_clause}"),
            Mode::Communities(3) => format!("a community of overlapping triangles{layer_clause}"),
            Mode::Communities(size) => format!("a community of overlapping {size}-cliques{layer_clause}"),
        })
    }

    fn format_members(&self) -> String {
        format_truncated(self.sample_members, self.support)
    }
}

/// Returns a sentence with a leading space for the `ratio` of a group's edges to the expected ones, or nothing if it is
/// about 1 or less.
pub(super) fn describe_edge_ratio(ratio: f64) -> String {
    let factor = match ratio {
        1_000.0.. => "over 1,000".to_owned(),
        9.95.. => format!("{ratio:.0}"),
        1.05.. => format!("{ratio:.1}"),
        _ => return String::new(),
    };
    format!(" They link to each other {factor} times as often as expected.")
}

/// Returns the phrase for a result that the summary lists under another. `antecedent` is empty for a pattern.
pub(super) fn describe_variant(antecedent: &[String], subject: &[String]) -> String {
    match antecedent {
        [] => format!("with {}", format_items(subject)),
        _ => format!("those with {} also have {}", format_items(antecedent), format_items(subject)),
    }
}

fn describe_extent(items: &[String], count: u64) -> String {
    let nodes = format_count(count, "node", "nodes");
    if items.is_empty() { format!("the graph's {nodes}") } else { format!("the {nodes} with {}", format_items(items)) }
}

fn format_items(items: &[String]) -> String {
    let prefix_len = if items.len() > MAX_LISTED_ITEMS { MAX_LISTED_ITEMS - 1 } else { items.len() };
    format_truncated(&items[..prefix_len], items.len() as u64)
}

/// Formats the `prefix` of a list of `total` entries, as in "a, b and 12 more".
fn format_truncated(prefix: &[String], total: u64) -> String {
    match total.saturating_sub(prefix.len() as u64) {
        0 => format_list(prefix),
        omitted_count => format!("{} and {} more", prefix.join(", "), format_number(omitted_count)),
    }
}
