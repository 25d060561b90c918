//! Formats a rule or an anomaly as an English sentence.

use itertools::Itertools;

use super::tag::{Effect, Tag};
use crate::graph::{Graph, LabelId};
use crate::pattern::graph::{PatternEdge, SmallGraph, format_variable};
use crate::pattern::name;
use crate::text::{format_count, format_list};

#[derive(Clone, Copy)]
enum PatternElement<'a> {
    Node(usize, Tag),
    Edge(&'a PatternEdge<Tag>),
}

impl PatternElement<'_> {
    fn tag(self) -> Tag {
        match self {
            Self::Node(_, tag) => tag,
            Self::Edge(edge) => edge.label,
        }
    }
}

fn iter_elements(graph: &SmallGraph<Tag>) -> impl Iterator<Item = PatternElement<'_>> + Clone {
    let nodes = graph.vertices.iter().enumerate().map(|(vertex, &tag)| PatternElement::Node(vertex, tag));
    nodes.chain(graph.edges.iter().map(PatternElement::Edge))
}

/// Joins `clauses` into a list, merging the equal clauses of parallel edges.
fn join_clauses(clauses: impl Iterator<Item = String>) -> String {
    let format_repeated = |(count, clause)| if count > 1 { format!("{clause} ({count} such edges)") } else { clause };
    format_list(&clauses.dedup_with_count().map(format_repeated).collect_vec())
}

pub(super) struct SentenceFormatter<'a>(pub &'a Graph);

impl SentenceFormatter<'_> {
    pub fn format_rule(&self, rule: &SmallGraph<Tag>) -> String {
        format!("{}After: {}.", self.format_antecedent(rule), self.format_changes(rule))
    }

    fn format_changes(&self, rule: &SmallGraph<Tag>) -> String {
        join_clauses(
            iter_elements(rule).filter(|element| element.tag().is_change()).map(|element| self.format_change(element)),
        )
    }

    /// `anomaly` must start with the vertices and edges of `rule`, in the same order.
    pub fn format_anomaly(&self, rule: &SmallGraph<Tag>, anomaly: &SmallGraph<Tag>) -> String {
        if let Some(edge) = anomaly.edges.get(rule.edges.len()) {
            let endpoint = anomaly.vertices.get(rule.vertices.len()).map(|&tag| {
                let element = PatternElement::Node(rule.vertices.len(), tag);
                let state = tag.is_preexisting().then(|| self.format_state(element));
                format!(
                    ", where {}",
                    join_clauses(state.into_iter().chain(tag.is_change().then(|| self.format_change(element))))
                )
            });
            let (changes, addition) = (self.format_changes(rule), self.format_change(PatternElement::Edge(edge)));
            return format!(
                "{}Expected: {changes}. Saw in addition: {addition}{}.",
                self.format_antecedent(rule),
                endpoint.unwrap_or_default()
            );
        }
        let differing = iter_elements(rule)
            .zip(iter_elements(anomaly))
            .filter(|(expected, observed)| expected.tag() != observed.tag());
        let (expected, mut observed): (Vec<_>, Vec<_>) = differing
            .clone()
            .map(|(expected, observed)| (self.format_change(expected), self.format_change(observed)))
            .unzip();
        if observed.len() > 1 && differing.into_iter().all(|(_, observed)| observed.tag().effect == Effect::Missing) {
            observed = vec!["none of that".to_owned()];
        }
        format!(
            "{}Expected: {}. Saw: {}.",
            self.format_antecedent(rule),
            join_clauses(expected.into_iter()),
            join_clauses(observed.into_iter())
        )
    }

    fn format_antecedent(&self, rule: &SmallGraph<Tag>) -> String {
        let iter_existing = || iter_elements(rule).filter(|element| element.tag().is_preexisting());
        if iter_existing().next().is_none() {
            return "Before: anything. ".to_owned();
        }
        let format_age = |element: PatternElement| {
            element.tag().time.map(|time| format_count(time.unsigned_abs().into(), "step", "steps"))
        };
        let common_age = iter_existing().map(format_age).all_equal_value().ok().flatten();
        let states = join_clauses(iter_existing().map(|element| match format_age(element) {
            Some(age) if common_age.is_none() => format!("{} (for {age})", self.format_state(element)),
            _ => self.format_state(element),
        }));
        format!("Before{}: {states}. ", common_age.map(|age| format!(", for {age}")).unwrap_or_default())
    }

    fn format_label(&self, label: LabelId) -> String {
        if label == LabelId::NONE { "unlabelled".to_owned() } else { name::format_label(self.0.label_name(label)) }
    }

    /// Returns a noun phrase such as `x edge from a to b`.
    fn format_edge(&self, edge: &PatternEdge<Tag>, label: LabelId) -> String {
        let (source, target) = (format_variable(edge.source), format_variable(edge.target));
        let label = if label == LabelId::NONE { String::new() } else { self.format_label(label) + " " };
        match edge.directed {
            true => format!("{label}edge from {source} to {target}"),
            false => format!("{label}edge between {source} and {target}"),
        }
    }

    /// Returns a clause such as `a is linked to b label_phrase x`, with the verb given in singular and plural.
    fn format_link(&self, edge: &PatternEdge<Tag>, [singular, plural]: [&str; 2], label: LabelId) -> String {
        let (source, target) = (format_variable(edge.source), format_variable(edge.target));
        let label_phrase =
            if label == LabelId::NONE { String::new() } else { format!(" by {}", self.format_label(label)) };
        match edge.directed {
            true => format!("{source} {singular} linked to {target}{label_phrase}"),
            false => format!("{source} and {target} {plural} linked{label_phrase}"),
        }
    }

    fn format_state(&self, element: PatternElement) -> String {
        match element {
            PatternElement::Node(vertex, tag) if tag.old_label == LabelId::NONE => {
                format!("{} is a node", format_variable(vertex))
            }
            PatternElement::Node(vertex, tag) => {
                format!("{} is {}", format_variable(vertex), self.format_label(tag.old_label))
            }
            PatternElement::Edge(edge) => self.format_link(edge, ["is", "are"], edge.label.old_label),
        }
    }

    fn format_change(&self, element: PatternElement) -> String {
        let Tag { effect, old_label, new_label, .. } = element.tag();
        let subject = match element {
            PatternElement::Node(vertex, _) => format_variable(vertex),
            PatternElement::Edge(edge) => format!("the {}", self.format_edge(edge, old_label)),
        };
        let label_phrase =
            if new_label == LabelId::NONE { String::new() } else { format!(" as {}", self.format_label(new_label)) };
        match (effect, element) {
            (Effect::Unchanged, _) => format!("{subject} stays as it is"),
            (Effect::Relabelled, _) if old_label == new_label => format!("{subject} is renewed"),
            (Effect::Relabelled, _) => format!("{subject} becomes {}", self.format_label(new_label)),
            (Effect::Deleted, _) => format!("{subject} is deleted"),
            (Effect::Added, PatternElement::Node(..)) => format!("{subject} appears{label_phrase}"),
            (Effect::Missing, PatternElement::Node(..)) => format!("{subject} does not appear"),
            (Effect::Added, PatternElement::Edge(edge)) => self.format_link(edge, ["gets", "get"], new_label),
            (Effect::Missing, PatternElement::Edge(edge)) => {
                self.format_link(edge, ["does not get", "do not get"], new_label)
            }
        }
    }
}
