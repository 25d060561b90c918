//! Formats a pattern or a rule as one sentence without variables, for a run whose confidence counts occurrences.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::options::{EdgeEndings, NodeLabels};
use super::settings::Settings;
use super::tag::{Effect, Tag};
use crate::Result;
use crate::graph::ticks::Ticks;
use crate::graph::{Graph, LabelId};
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::pattern::name::quote_name;
use crate::text::{format_count, format_list, get_article, is_verb_phrase, to_verb_phrase};

const ORDINALS: [&str; 9] = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"];

/// What the sentences of a run depend on.
pub(super) struct SentenceStyle {
    ticks: Option<Ticks>,
    /// Whether the steps are differences of snapshots, and a pattern distinguishes ending from continuing edges.
    states_continuation: bool,
    /// For timed edges: the label that all sources (`true`) or all targets of an edge label have, if there is one.
    endpoint_labels: FxHashMap<(LabelId, bool), LabelId>,
    /// The node labels that are the names of their nodes.
    pub name_labels: FxHashSet<LabelId>,
}

impl SentenceStyle {
    pub fn new(graph: &Graph, settings: &Settings) -> Result<Self> {
        let ticks = settings.get_ticks(graph)?;
        let mut endpoint_labels = FxHashMap::default();
        for edge in graph.edges().iter().filter(|_| ticks.is_some()) {
            let ends = [(edge.source, true), (edge.target, false), (edge.source, false), (edge.target, true)];
            for (node, is_source) in ends.into_iter().take(if edge.directed { 2 } else { 4 }) {
                let label = endpoint_labels.entry((edge.label, is_source)).or_insert(graph.node_label(node));
                if *label != graph.node_label(node) {
                    *label = LabelId::NONE;
                }
            }
        }
        let states_continuation = ticks.is_some() && settings.options.edge_endings != Some(EdgeEndings::Ignore);
        let has_names = settings.options.node_labels == Some(NodeLabels::Names);
        let cases = has_names.then(|| graph.list_cases()).flatten().unwrap_or_default();
        let named_nodes = graph.nodes().filter(|node| has_names && cases.binary_search(node).is_err());
        let name_labels = named_nodes.map(|node| graph.node_label(node)).collect();
        Ok(Self { ticks, states_continuation, endpoint_labels, name_labels })
    }
}

/// Returns a sentence such as "When a doctor briefs a nurse, then in the next hour the nurse calls a pharmacy."
///
/// `site` is that of the rule, or `None` for a pattern, whose sentence states no condition. With a `lift`, the sentence
/// says only that the changes become more likely.
pub(super) fn format_conditional(
    graph: &Graph,
    pattern: &SmallGraph<Tag>,
    site: Option<&[usize]>,
    lift: Option<f64>,
    style: &SentenceStyle,
) -> String {
    let ticks = style.ticks;
    let mut writer = ClauseWriter::new(graph, pattern, style);
    let conditions = writer.format_conditions(site.unwrap_or_default());
    let changes = writer.format_changes();
    let step = match ticks.filter(|ticks| ticks.duration().has_unit()).map(|ticks| ticks.format_tick_count(1)) {
        Some(duration) => duration.strip_prefix("1 ").unwrap_or(&duration).to_owned(),
        None => "step".to_owned(),
    };
    match site {
        _ if conditions.is_empty() => format!("In one step {changes}."),
        Some(_) if let Some(lift) = lift => {
            format!("When {conditions}, it is {lift:.1} times as likely as usual that in the next {step} {changes}.")
        }
        Some(_) => format!("When {conditions}, then in the next {step} {changes}."),
        None => format!("At first {conditions}, and in the next {step} {changes}."),
    }
}

struct ClauseWriter<'a> {
    graph: &'a Graph,
    pattern: &'a SmallGraph<Tag>,
    /// Whether the steps are differences of snapshots. Node labels never change there, so they are used as nouns.
    is_timed: bool,
    states_continuation: bool,
    name_labels: &'a FxHashSet<LabelId>,
    nouns: Vec<String>,
    /// The vertices in the order of their first mention.
    mentioned: Vec<usize>,
    is_in_consequent: bool,
}

impl<'a> ClauseWriter<'a> {
    fn new(graph: &'a Graph, pattern: &'a SmallGraph<Tag>, style: &'a SentenceStyle) -> Self {
        let (is_timed, states_continuation) = (style.ticks.is_some(), style.states_continuation);
        let mut writer = Self {
            graph,
            pattern,
            is_timed,
            states_continuation,
            name_labels: &style.name_labels,
            nouns: Vec::new(),
            mentioned: Vec::new(),
            is_in_consequent: false,
        };
        writer.nouns = (0..pattern.vertices.len()).map(|vertex| writer.format_noun(vertex, style)).collect();
        writer
    }

    fn format_conditions(&mut self, site: &[usize]) -> String {
        let SmallGraph { vertices, edges } = self.pattern;
        if let ([tag], []) = (&vertices[..], &edges[..])
            && tag.is_preexisting()
            && tag.old_label != LabelId::NONE
        {
            self.mentioned.push(0);
            let state = self.format_state(tag.old_label);
            return get_age(*tag).map_or_else(
                || format!("a node is {state}"),
                |age| format!("a node has been {state} for {}", format_count(age, "step", "steps")),
            );
        }
        let mut clauses = self.format_edge_clauses(edges.iter().filter(|edge| edge.label.is_preexisting()), "has");
        // An unchanged vertex without a preexisting edge is introduced with the edge that it receives.
        for (vertex, tag) in vertices.iter().enumerate() {
            let is_condition = tag.is_preexisting() && (tag.is_change() || site.contains(&vertex));
            if is_condition && !self.mentioned.contains(&vertex) {
                clauses.push(format!("there is {}", self.refer_to(vertex)));
            }
        }
        format_list(&clauses) + &self.format_ages()
    }

    /// Returns a parenthesis with the ages of the elements that have been mentioned, or nothing if they have none.
    fn format_ages(&mut self) -> String {
        let SmallGraph { vertices, edges } = self.pattern;
        let mut ages = Vec::new();
        for vertex in self.mentioned.clone() {
            ages.extend(get_age(vertices[vertex]).map(|age| (age, self.refer_to(vertex))));
        }
        for edge in edges {
            ages.extend(get_age(edge.label).map(|age| (age, self.refer_to_edge(edge))));
        }
        let age_counts = ages.iter().map(|&(age, _)| age).sorted_unstable().dedup_with_count();
        let Some((count, common_age)) = age_counts.max() else { return String::new() };
        let format_age = |age| format!("for {}", format_count(age, "step", "steps"));
        if count == ages.len() {
            let subject = if let [(_, element)] = &ages[..] {
                format!("{element} has been so")
            } else {
                "all of this".to_owned()
            };
            return format!(" ({subject} {})", format_age(common_age));
        }
        let exceptions = ages.iter().filter(|(age, _)| count == 1 || *age != common_age);
        let phrases = exceptions.map(|(age, element)| format!("{element} {}", format_age(*age)));
        format!(" ({})", phrases.chain((count > 1).then(|| format!("the rest {}", format_age(common_age)))).join(", "))
    }

    fn format_changes(&mut self) -> String {
        let SmallGraph { vertices, edges } = self.pattern;
        let mut clauses = Vec::new();
        self.is_in_consequent = true;
        for (vertex, tag) in vertices.iter().enumerate() {
            let predicate = match tag.effect {
                Effect::Relabelled if tag.old_label == tag.new_label => "is renewed".to_owned(),
                Effect::Relabelled => format!("becomes {}", self.format_state(tag.new_label)),
                Effect::Deleted => "is deleted".to_owned(),
                Effect::Added if edges.is_empty() => "appears".to_owned(),
                _ => continue,
            };
            clauses.push(format!("{} {predicate}", self.refer_to(vertex)));
        }
        clauses.extend(self.format_edge_clauses(edges.iter().filter(|edge| !edge.label.is_preexisting()), "starts"));

        // The deletion of a vertex implies that of its edges.
        let is_implied = |edge: &PatternEdge<Tag>| {
            [edge.source, edge.target].iter().any(|&end| vertices[end].effect == Effect::Deleted)
        };
        let old_edges = edges.iter().filter(|edge| edge.label.is_preexisting() && !is_implied(edge)).collect_vec();
        let common_effect = old_edges.iter().map(|edge| edge.label.effect).all_equal_value().ok();
        let has_addition = self.states_continuation && !clauses.is_empty();
        let edge_clauses = match (common_effect.filter(|_| has_addition), old_edges.len()) {
            (Some(Effect::Deleted), 1) => vec!["the earlier link ends".to_owned()],
            (Some(Effect::Deleted), _) => vec!["the earlier links end".to_owned()],
            (Some(_), 1) => vec!["the earlier link continues".to_owned()],
            (Some(_), _) => vec!["the earlier links continue".to_owned()],
            (None, _) => old_edges.into_iter().filter_map(|edge| self.format_edge_change(edge)).collect(),
        };
        if has_addition && !edge_clauses.is_empty() {
            return format!("{}, while {}", format_list(&clauses), format_list(&edge_clauses));
        }
        format_list(&[clauses, edge_clauses].concat())
    }

    /// Returns one clause for each run of `edges` with the same source, label and direction. `verb` is used with a
    /// label that is not a verb itself.
    fn format_edge_clauses(&mut self, edges: impl Iterator<Item = &'a PatternEdge<Tag>>, verb: &str) -> Vec<String> {
        let edges = edges.collect_vec();
        let get_key = |edge: &PatternEdge<Tag>| (edge.source, get_label(edge.label), edge.directed);
        let format_clause = |group: &[&PatternEdge<Tag>]| {
            let (edge, mut objects) = (group[0], group.iter().map(|edge| edge.target).collect_vec());
            let mut subject = edge.source;
            if let [object] = &mut objects[..]
                && !edge.directed
                && self.mentioned.contains(object)
                && !self.mentioned.contains(&subject)
            {
                std::mem::swap(&mut subject, object);
            }
            let subject = self.refer_to(subject);
            let objects = format_list(&objects.into_iter().map(|object| self.refer_to(object)).collect_vec());
            let is_reversed = |other: &PatternEdge<Tag>| {
                other.label.is_preexisting() && (other.target, other.source) == (edge.source, edge.target)
            };
            let is_reply =
                group.len() == 1 && !edge.label.is_preexisting() && self.pattern.edges.iter().any(is_reversed);
            let (label, preposition) = (
                get_label(edge.label),
                if !edge.directed {
                    "with"
                } else if is_reply {
                    "back to"
                } else {
                    "to"
                },
            );
            let (name, link) = (self.graph.label_name(label), self.format_link(label));
            match group.len() {
                _ if self.is_timed && is_verb_phrase(name) => format!("{subject} {} {objects}", to_verb_phrase(name)),
                1 => format!("{subject} {verb} {} {preposition} {objects}", add_article(&link)),
                _ => format!("{subject} {verb} {link}s {preposition} {objects}"),
            }
        };
        edges.chunk_by(|left, right| get_key(left) == get_key(right)).map(format_clause).collect()
    }

    /// Describes what happens to a preexisting `edge`. That it is unchanged is stated only with `states_continuation`.
    fn format_edge_change(&mut self, edge: &PatternEdge<Tag>) -> Option<String> {
        let Tag { effect, old_label, new_label, .. } = edge.label;
        let predicate = match effect {
            Effect::Deleted => "ends".to_owned(),
            Effect::Relabelled if old_label == new_label => "is renewed".to_owned(),
            Effect::Relabelled => format!("becomes {}", self.format_state(new_label)),
            _ => self.states_continuation.then(|| "continues".to_owned())?,
        };
        Some(format!("{} {predicate}", self.refer_to_edge(edge)))
    }

    /// Names a preexisting `edge` by its label, and by its endpoints if another has the same label.
    fn refer_to_edge(&mut self, edge: &PatternEdge<Tag>) -> String {
        let (label, edges) = (edge.label.old_label, &self.pattern.edges);
        let link = self.format_link(label);
        let same_label = edges.iter().filter(|other| get_label(other.label) == label);
        match (same_label.clone().count(), same_label.filter(|other| other.label.is_preexisting()).count()) {
            (1, _) => format!("the {link}"),
            (_, 1) => format!("the earlier {link}"),
            _ => {
                let [first, second] = if edge.directed { ["from", "to"] } else { ["between", "and"] };
                format!("the {link} {first} {} {second} {}", self.refer_to(edge.source), self.refer_to(edge.target))
            }
        }
    }

    /// Returns "a nurse" or "a second nurse" at the first mention of `vertex`, and later "the nurse" or "the second".
    fn refer_to(&mut self, vertex: usize) -> String {
        let (noun, is_new) = (&self.nouns[vertex], !self.mentioned.contains(&vertex));
        self.mentioned.extend(is_new.then_some(vertex));
        let label = get_label(self.pattern.vertices[vertex]);
        if self.name_labels.contains(&label) {
            return self.format_state(label);
        }
        let earlier_vertices = self.mentioned.iter().take_while(|&&other| other != vertex);
        let rank = earlier_vertices.filter(|&&other| self.nouns[other] == *noun).count();
        let ordinal = ORDINALS.get(rank).map_or_else(|| format!("{}th", rank + 1), |&ordinal| ordinal.to_owned());
        if is_new {
            let phrase = add_article(&if rank == 0 { noun.clone() } else { format!("{ordinal} {noun}") });
            // The ages of the vertices in the condition are listed after it.
            return match get_age(self.pattern.vertices[vertex]).filter(|_| self.is_in_consequent) {
                Some(age) => format!("{phrase} that has been so for {}", format_count(age, "step", "steps")),
                None => phrase,
            };
        }
        match &self.nouns.iter().duplicates().collect_vec()[..] {
            _ if self.nouns.len() == 1 => "it".to_owned(),
            [repeated] if *repeated == noun => format!("the {ordinal}"),
            repeated if repeated.contains(&noun) => format!("the {ordinal} {noun}"),
            _ => format!("the {noun}"),
        }
    }

    fn format_noun(&self, vertex: usize, style: &SentenceStyle) -> String {
        let tag = self.pattern.vertices[vertex];
        let label = Some(get_label(tag)).filter(|&label| label != LabelId::NONE || !self.is_timed);
        let noun = match self.graph.label_name(label.unwrap_or_else(|| self.infer_label(vertex, style))) {
            "" => "node".to_owned(),
            name if self.is_timed => name.to_owned(),
            name => format!("{} node", quote_name(name)),
        };
        if tag.is_preexisting() { noun } else { format!("new {noun}") }
    }

    /// Returns the node label that an edge at `vertex` implies, for a run that ignores node labels.
    fn infer_label(&self, vertex: usize, style: &SentenceStyle) -> LabelId {
        let incident_edges = self.pattern.edges.iter().filter(|edge| edge.get_opposite(vertex).is_some());
        let mut labels = incident_edges
            .filter_map(|edge| style.endpoint_labels.get(&(get_label(edge.label), edge.source == vertex)));
        labels.find(|&&label| label != LabelId::NONE).copied().unwrap_or_default()
    }

    fn format_state(&self, label: LabelId) -> String {
        if label == LabelId::NONE { "unlabelled".to_owned() } else { quote_name(self.graph.label_name(label)) }
    }

    fn format_link(&self, label: LabelId) -> String {
        if label == LabelId::NONE { "link".to_owned() } else { format!("{} link", self.format_state(label)) }
    }
}

/// Returns the label by which an element is named: the one before the step, if it existed then.
fn get_label(tag: Tag) -> LabelId {
    if tag.is_preexisting() { tag.old_label } else { tag.new_label }
}

fn get_age(tag: Tag) -> Option<u64> {
    tag.time.map(|time| time.unsigned_abs().into())
}

fn add_article(noun: &str) -> String {
    format!("{} {noun}", get_article(noun.trim_start_matches('\'')))
}
