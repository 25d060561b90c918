//! The tag of a node or an edge: its change in a step, and its text notation.

use serde::{Deserialize, Serialize};

use crate::graph::{Graph, LabelId};
use crate::pattern::graph::{Notation, SmallGraph, write_variable};
use crate::pattern::name::push_label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Effect {
    #[serde(rename = "none")]
    Unchanged,
    #[serde(rename = "relabel")]
    Relabelled,
    #[serde(rename = "delete")]
    Deleted,
    #[serde(rename = "add")]
    Added,
    /// Only in an anomaly: an expected addition that did not occur.
    #[serde(rename = "missing")]
    Missing,
}

/// The label of a node or an edge in a union graph, a rule or an anomaly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag {
    pub effect: Effect,
    /// The label before the step, or [`LabelId::NONE`] if the element did not exist.
    pub old_label: LabelId,
    /// The label after the step, or [`LabelId::NONE`] if the element was deleted.
    pub new_label: LabelId,
    /// The number of steps since the element was last added or relabelled, negated if it is unchanged. `None` for an
    /// addition and under time abstraction, where the sign follows from `effect`.
    pub time: Option<i32>,
}

impl Tag {
    pub fn is_change(self) -> bool {
        self.effect != Effect::Unchanged
    }

    /// Returns whether the element exists before the step, and thus belongs to the antecedent.
    pub fn is_preexisting(self) -> bool {
        !matches!(self.effect, Effect::Added | Effect::Missing)
    }

    /// Returns the element's tag one step earlier. An addition has no previous state and is returned unchanged.
    pub fn to_previous_state(self) -> Self {
        if !self.is_preexisting() {
            return self;
        }
        Self {
            effect: Effect::Unchanged,
            old_label: self.old_label,
            new_label: self.old_label,
            time: self.time.map(|time| 1 - time.abs()),
        }
    }

    /// Returns the tag of an unchanged element in place of a deletion, or of a relabelling to the same label.
    pub(super) fn to_unended(self) -> Self {
        if self.effect != Effect::Deleted && (self.effect, self.old_label) != (Effect::Relabelled, self.new_label) {
            return self;
        }
        Self { effect: Effect::Unchanged, new_label: self.old_label, time: self.time.map(|time| -time), ..self }
    }

    fn write_text(self, text: &mut String, input_graph: &Graph) {
        let write_label = |text: &mut String, label| {
            if label != LabelId::NONE {
                push_label(text, input_graph.label_name(label));
            }
        };
        let (prefix, first_label) = match self.effect {
            Effect::Unchanged => ("", self.new_label),
            Effect::Relabelled => ("(", self.old_label),
            Effect::Deleted => ("(-", self.old_label),
            Effect::Added => ("(+", self.new_label),
            Effect::Missing => ("(!", self.new_label),
        };
        text.push_str(prefix);
        write_label(text, first_label);
        if self.effect == Effect::Relabelled {
            text.push_str("=>");
            write_label(text, self.new_label);
        }
        if self.is_change() {
            text.push(')');
        }
        if let Some(time) = self.time {
            text.push('@');
            text.push_str(itoa::Buffer::new().format(time));
        }
    }
}

/// Formats a rule or an anomaly: `a:(A=>B)@2 -[(+x)]-> b:C@-1`.
pub fn format_pattern(pattern: &SmallGraph<Tag>, input_graph: &Graph) -> String {
    format_graph(pattern, input_graph, &write_variable)
}

/// Formats the antecedent of `rule`, with the variable names of `rule`.
pub(super) fn format_antecedent(rule: &SmallGraph<Tag>, input_graph: &Graph) -> String {
    let (antecedent, variables) = rule.map_labels(Tag::to_previous_state).filter_by_label(Tag::is_preexisting);
    format_graph(&antecedent, input_graph, &|text, vertex| write_variable(text, variables[vertex]))
}

fn format_graph(pattern: &SmallGraph<Tag>, input_graph: &Graph, write_variable: &dyn Fn(&mut String, usize)) -> String {
    let (mut text, write_tag) = (String::new(), |text: &mut String, tag: Tag| tag.write_text(text, input_graph));
    pattern.write_text(
        &mut text,
        &Notation { write_variable, write_vertex_label: &write_tag, write_edge_label: &write_tag },
    );
    text
}
