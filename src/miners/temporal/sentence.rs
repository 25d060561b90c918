//! Describes events and rules as English sentences.

use itertools::Itertools;

use super::event::{Event, EventEdge};
use super::options::RunSettings;
use crate::Result;
use crate::graph::ticks::TickDuration;
use crate::text::{format_count, format_list, format_number, get_article, is_verb_phrase, to_verb_phrase};

/// Example: `A nurse visits some patient.`
pub(super) fn describe_event(event: &Event) -> String {
    let text = ClauseWriter::new(event).format_clauses();
    // The text starts with a determiner, so its first byte is an ASCII letter.
    format!("{}{}.", text[..1].to_uppercase(), &text[1..])
}

/// Example: `When a nurse visits some patient, then 1 to 2 hours later the nurse takes some sample.`
pub(super) fn describe_rule(antecedent: &Event, consequent: &Event, lag: &str) -> String {
    let (mut antecedent, mut consequent) = (ClauseWriter::new(antecedent), ClauseWriter::new(consequent));
    let condition = antecedent.format_clauses();
    consequent.used_variable_count = antecedent.event.count_neighbours();
    (consequent.is_mentioned[0], consequent.is_focus_second) = (true, antecedent.is_focus_second);
    // The sides share only the focus.
    let repeats_label = consequent.event.nodes[1..].iter().any(|label| antecedent.event.nodes[1..].contains(label));
    let caveat = if repeats_label { " (not necessarily the same one)" } else { "" };
    format!("When {condition}, then {lag} {}{caveat}.", consequent.format_clauses())
}

/// Example: `1 to 2 hours later`
pub(super) fn describe_lag(settings: &RunSettings) -> Result<String> {
    let (min_lag, window) = (settings.get_min_lag(), settings.get_window());
    if settings.has_event_ticks() {
        let events = format_count(window, "event", "events");
        return Ok(if min_lag == window { format!("{events} later") } else { format!("{min_lag} to {events} later") });
    }
    let ticks = settings.build_ticks()?;
    let [min_text, max_text] = [min_lag, window].map(|tick_count| match ticks.duration() {
        TickDuration::Unitless(duration @ 2..) => {
            format!("{} time units", format_number(tick_count.saturating_mul(duration)))
        }
        _ => ticks.format_tick_count(tick_count),
    });
    Ok(match min_text.split_once(' ') {
        _ if window == 0 => "in the same tick".to_owned(),
        _ if min_lag == 0 => format!("at once or within {max_text}"),
        _ if min_text == max_text => format!("{max_text} later"),
        Some((value, unit)) if max_text.contains(unit) => format!("{value} to {max_text} later"),
        _ => format!("{min_text} to {max_text} later"),
    })
}

/// Formats `lag`, which is in the data's time unit, as `36 hours` or `2.5 days` if that is seconds.
pub(super) fn format_lag(lag: f64, settings: &RunSettings) -> String {
    const UNITS: [(f64, &str); 3] = [(86_400.0, "day"), (3_600.0, "hour"), (60.0, "minute")];
    if !settings.times_are_dates {
        return lag.to_string();
    }
    let (size, unit) = UNITS.into_iter().find(|&(size, _)| lag >= 2.0 * size || lag == size).unwrap_or((1.0, "second"));
    let value = if lag < 1.0 { lag } else { (10.0 * lag / size).round() / 10.0 };
    format!("{value} {unit}{}", if value == 1.0 { "" } else { "s" })
}

struct ClauseWriter<'a> {
    event: &'a Event,
    is_mentioned: Vec<bool>,
    /// Whether another node with its label is mentioned before the focus, which is then "a second nurse".
    is_focus_second: bool,
    used_variable_count: usize,
}

impl<'a> ClauseWriter<'a> {
    fn new(event: &'a Event) -> Self {
        Self { event, is_mentioned: vec![false; event.nodes.len()], is_focus_second: false, used_variable_count: 0 }
    }

    fn format_clauses(&mut self) -> String {
        let mut edges = self.event.edges.iter().collect_vec();
        edges.sort_by_key(|edge| (edge.source.min(edge.target), edge.source.max(edge.target)));
        let mut clauses = edges.chunk_by(|left, right| get_subject(left) == get_subject(right)).map(|edges| {
            let subject = self.format_node(get_subject(edges[0]));
            format!("{subject} {}", format_list(&edges.iter().map(|edge| self.format_predicate(edge)).collect_vec()))
        });
        clauses.join(", and ")
    }

    fn format_predicate(&mut self, edge: &EventEdge) -> String {
        let is_outgoing = get_subject(edge) == edge.source;
        let (label, object) = (&edge.label, self.format_node(if is_outgoing { edge.target } else { edge.source }));
        let (verb, preposition) = match (edge.directed, is_outgoing) {
            (false, _) => ("has", "with"),
            (true, true) => ("has", "to"),
            (true, false) => ("receives", "from"),
        };
        match find_verb_phrase(label) {
            Some(verb_phrase) => format!("{verb_phrase} {object}"),
            None if label.is_empty() => format!("{verb} a link {preposition} {object}"),
            None => format!("{verb} {} '{label}' link {preposition} {object}", get_article(label)),
        }
    }

    fn format_node(&mut self, node: usize) -> String {
        let labels = &self.event.nodes;
        let noun = if labels[node].is_empty() { "node" } else { &labels[node] };
        let was_mentioned = std::mem::replace(&mut self.is_mentioned[node], true);
        if node == 0 {
            self.is_focus_second |=
                !was_mentioned && (1..labels.len()).any(|other| self.is_mentioned[other] && labels[other] == labels[0]);
            return match (was_mentioned, self.is_focus_second) {
                (false, false) => format!("{} {noun}", get_article(noun)),
                (false, true) => format!("a second {noun}"),
                (true, false) => format!("the {noun}"),
                (true, true) => format!("the second {noun}"),
            };
        }
        // Simulation may map a vertex that is not adjacent to the focus to the focus node itself.
        let is_adjacent =
            self.event.edges.iter().any(|edge| [[0, node], [node, 0]].contains(&[edge.source, edge.target]));
        let is_other = labels[node] == labels[0] && is_adjacent && self.is_mentioned[0];
        let needs_variable = self.event.edges.len() > 2
            && self.event.get_degree(node) > 1
            && labels.iter().filter(|&label| *label == labels[node]).count() > 1;
        let determiner = if is_other { "another" } else { "some" };
        let format_variable = || Event::format_unused_variable(node, self.used_variable_count);
        match (was_mentioned, needs_variable) {
            (false, false) => format!("{determiner} {noun}"),
            (false, true) => format!("{determiner} {noun} ({})", format_variable()),
            (true, false) => format!("that {noun}"),
            (true, true) => format!("{noun} ({})", format_variable()),
        }
    }
}

/// Returns `label` as a verb phrase, if it is one or becomes one after `is`.
fn find_verb_phrase(label: &str) -> Option<String> {
    Some(to_verb_phrase(label))
        .filter(|phrase| !label.is_empty() && (is_verb_phrase(label) || phrase.starts_with("is ")))
}

/// The subject of a verb is the source of its edge. Any other edge is described from the end nearer to the focus.
fn get_subject(edge: &EventEdge) -> usize {
    if find_verb_phrase(&edge.label).is_some() { edge.source } else { edge.source.min(edge.target) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_with_the_label_of_the_focus_are_distinguished() {
        let create_event = |label: &str, source, target| Event {
            nodes: vec!["nurse".to_owned(); 2],
            edges: vec![EventEdge { source, target, label: label.to_owned(), directed: true }],
        };
        assert_eq!(
            describe_rule(&create_event("mail", 1, 0), &create_event("mail", 0, 1), "later"),
            "When a nurse receives a 'mail' link from another nurse, then later the nurse has a 'mail' link to another \
             nurse (not necessarily the same one)."
        );
        assert_eq!(
            describe_rule(&create_event("helps", 1, 0), &create_event("helps", 0, 1), "later"),
            "When some nurse helps a second nurse, then later the second nurse helps another nurse \
             (not necessarily the same one)."
        );
    }

    #[test]
    fn only_verb_labels_are_used_as_verbs() {
        for (label, expected) in [
            ("visits", "A nurse visits some ward."),
            ("bought", "A nurse bought some ward."),
            ("located_in", "A nurse is located in some ward."),
            ("status", "A nurse has a 'status' link to some ward."),
            ("diagnosis", "A nurse has a 'diagnosis' link to some ward."),
            ("", "A nurse has a link to some ward."),
        ] {
            let edges = vec![EventEdge { source: 0, target: 1, label: label.to_owned(), directed: true }];
            assert_eq!(describe_event(&Event { nodes: vec!["nurse".to_owned(), "ward".to_owned()], edges }), expected);
        }
    }
}
