//! One edge of a subject as it is stored, and the notation and sentences of sequences and rules.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::miners::temporal::edge_types::Direction;
use crate::miners::temporal::measures::Measures;
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::sentence::describe_lag;
use crate::pattern::name::{format_label, quote_name};
use crate::text::{get_article, is_verb_phrase, to_verb_phrase};

/// A sentence does not state a lower lift.
const MIN_STATED_LIFT: f64 = 1.1;

/// What a step requires of the other endpoint of its edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Label,
    Constant,
    Partner,
    /// Any node but the partner.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Step {
    pub label: String,
    pub direction: Direction,
    pub role: Role,
    /// The label or the name of the neighbour, as `role` requires.
    pub name: String,
}

impl Step {
    pub fn format_neighbour(&self) -> String {
        match self.role {
            Role::Label if self.name.is_empty() => "a".to_owned(),
            Role::Label => format!("a:{}", format_label(&self.name)),
            Role::Constant => quote_name(&self.name),
            Role::Partner => "v".to_owned(),
            Role::Other => "a != v".to_owned(),
        }
    }

    fn format_notation(&self, focus: &str) -> String {
        let label = if self.label.is_empty() { String::new() } else { format!("[{}]-", format_label(&self.label)) };
        let (head, tail) = match self.direction {
            Direction::Out => ("", ">"),
            Direction::In => ("<", ""),
            Direction::Undirected => ("", if label.is_empty() { "-" } else { "" }),
        };
        format!("{focus} {head}-{label}{tail} {}", self.format_neighbour())
    }

    /// Whether the step is fully described by the name of its neighbour.
    pub fn is_activity(&self) -> bool {
        self.role == Role::Constant && self.label.is_empty() && self.direction == Direction::Out
    }

    /// Returns a predicate such as `visits some patient`. `verb` is used with a label that is not a verb itself.
    fn format_predicate(&self, is_first: bool, verb: &str) -> String {
        let object = match self.role {
            Role::Label if self.name.is_empty() => "some node".to_owned(),
            Role::Label => format!("some {}", self.name),
            Role::Constant => quote_name(&self.name),
            Role::Partner => (if is_first { "a partner" } else { "that partner" }).to_owned(),
            Role::Other => "a node other than that partner".to_owned(),
        };
        let link = match self.label.as_str() {
            "" => "a link".to_owned(),
            label => format!("{} {} link", get_article(label), quote_name(label)),
        };
        match self.direction {
            Direction::In => format!("receives {link} from {object}"),
            _ if is_verb_phrase(&self.label) => format!("{} {object}", to_verb_phrase(&self.label)),
            Direction::Out => format!("{verb} {link} to {object}"),
            Direction::Undirected => format!("{verb} {link} with {object}"),
        }
    }
}

/// Example: `u -> 'order' then u -> 'pack'`
pub(super) fn format_sequence(steps: &[Step], settings: &RunSettings) -> String {
    let focus =
        settings.get_single_focus().map_or_else(|| "u".to_owned(), |label| format!("u:{}", format_label(label)));
    steps.iter().map(|step| step.format_notation(&focus)).join(" then ")
}

/// Writes the sentences of one run.
pub(super) struct SentenceWriter {
    noun: String,
    verb: &'static str,
    /// The lag, or `None` if the consequent is the subject's next event.
    lag: Option<String>,
}

impl SentenceWriter {
    pub fn new(settings: &RunSettings) -> Result<Self> {
        let noun = settings.get_single_focus().unwrap_or(if settings.is_case_log { "case" } else { "node" }).to_owned();
        let is_next = settings.has_event_ticks() && (settings.get_min_lag(), settings.get_window()) == (1, 1);
        let verb = if settings.options.merge_gap.is_some() { "starts" } else { "has" };
        Ok(Self { noun, verb, lag: (!is_next).then(|| describe_lag(settings)).transpose()? })
    }

    /// Example: `a case has 'order' and then 'pack'`
    pub fn format_clause(&self, steps: &[Step]) -> String {
        let subject = format!("{} {}", get_article(&self.noun), self.noun);
        if steps.iter().all(Step::is_activity) {
            return format!("{subject} has {}", format_activities(steps));
        }
        let predicates = steps.iter().enumerate().map(|(index, step)| step.format_predicate(index == 0, self.verb));
        format!("{subject} {}", predicates.format(" and then "))
    }

    /// Example: `'pack' comes next`
    pub fn format_outcome(&self, consequent: &Step) -> String {
        let (name, predicate) = (quote_name(&consequent.name), consequent.format_predicate(false, self.verb));
        match (&self.lag, consequent.is_activity()) {
            (None, true) => format!("{name} comes next"),
            (None, false) => format!("it next {predicate}"),
            (Some(lag), true) => format!("{name} follows {lag}"),
            (Some(lag), false) => format!("{lag} it {predicate}"),
        }
    }

    pub fn describe_sequence(&self, steps: &[Step]) -> String {
        // The clause starts with an article.
        format!("A{}.", &self.format_clause(steps)[1..])
    }

    /// With `measures`, a rule that mostly fails is worded by its lift, or as happening sometimes if it has none.
    pub fn describe_rule(&self, steps: &[Step], consequent: &Step, measures: Option<&Measures>) -> String {
        let frequency = match measures.filter(|measures| measures.get_confidence() < 0.5) {
            Some(Measures { lift, .. }) if (MIN_STATED_LIFT..f64::INFINITY).contains(lift) => {
                format!("it is {lift:.1} times as likely as usual that ")
            }
            Some(_) => "sometimes ".to_owned(),
            None => String::new(),
        };
        let repetition = if consequent.role == Role::Label && steps.last() == Some(consequent) { " again" } else { "" };
        format!("When {}, {frequency}{}{repetition}.", self.format_clause(steps), self.format_outcome(consequent))
    }
}

pub(super) fn format_activities(steps: &[Step]) -> String {
    steps.iter().map(|step| quote_name(&step.name)).join(" and then ")
}
