//! Selects the summary lines among the significant rules of a run whose confidence counts occurrences.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evaluation::RuleMeasures;
use super::rule_sentence::{SentenceStyle, format_conditional};
use super::site::{AnchoredRule, PrimaryChange};
use super::structure::PatternStructure;
use super::tag::{Effect, Tag};
use crate::graph::{Graph, LabelFamilies, LabelId, NodeId};
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::pattern::name::quote_name;
use crate::search::{Candidacy, DiverseSelection, Scored, count_shared};
use crate::store::{HighlightEntry, MAX_VARIANTS};
use crate::text::{describe_variant, format_share, is_placeholder};

/// A rule with a lower lift is too weak for a line of its own.
const MIN_LIFT: f64 = 1.25;

/// The lift that a rule needs after the first line.
const MIN_LATER_LIFT: f64 = 1.5;

/// A rule with an additional condition, or with partly other edge labels, must multiply the lift of a selected rule by this.
const MIN_LIFT_GAIN: f64 = 1.5;

/// Below this lift, a second edge of a node in the same direction and to the same kind of node, whatever its label,
/// only shows that the node is still active.
const MIN_SPECIFIC_LIFT: f64 = 3.0;

/// An unchanged node that must be exactly of a greater age mostly marks a point in the schedule of the data.
const MAX_CONTEXT_AGE: i32 = 3;

/// No rule is listed whose score is below this share of the best one. Events and rare changes combine into many
/// weak rules, so their share is higher.
const MIN_RELATIVE_SCORE: f64 = 0.02;
const MIN_RELATIVE_EVENT_SCORE: f64 = 0.1;

/// A rule with a lower confidence is *rare*. It says which changes are likelier, and not what happens.
const MIN_COMMON_CONFIDENCE: f64 = 0.25;

/// A line lists this many rare variants.
const MAX_RARE_VARIANTS: usize = 2;

/// After the first line, a rule needs this support, or a quarter of that of the first.
const MIN_SUPPORT: u64 = 20;

/// A significant rule.
#[derive(Clone, Copy)]
pub(super) struct RankedRule<'a> {
    pub structure: &'a PatternStructure,
    pub rule: &'a AnchoredRule,
    pub measures: &'a RuleMeasures,
}

impl RankedRule<'_> {
    fn get_lift(self) -> f64 {
        self.measures.expected_support.map_or(f64::NAN, |expected| self.measures.support as f64 / expected)
    }
}

/// The summary lists only the best tier that has a rule, and of the lower tiers only one rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Finding,
    /// One node accounts for it.
    Dominated,
    /// Its lift is low, it says nothing about the kind of change, or it needs an old node of an exact age.
    Weak,
}

/// Rules with an equal form share a line.
#[derive(PartialEq, Eq, Hash)]
enum LineForm {
    /// An edge is added between the ends of a path of events.
    Closure,
    Skeleton(SmallGraph<Effect>),
}

struct SelectedRule<'a> {
    ranked: RankedRule<'a>,
    /// Equal for rules that describe one mechanism.
    mechanism: SmallGraph<Tag>,
    form: LineForm,
}

pub(super) struct HighlightSelector<'a> {
    pub graph: &'a Graph,
    pub style: SentenceStyle,
    /// Whether the edges are events, as opposed to lasting relations.
    pub has_events: bool,
}

impl HighlightSelector<'_> {
    /// Returns the entries of at most `max_line_count` lines. `rules` must be in rank order.
    pub fn select_entries(&self, rules: &[Scored<RankedRule>], max_line_count: usize) -> Vec<HighlightEntry> {
        let families = (self.has_events && !rules.is_empty()).then(|| LabelFamilies::from_graph(self.graph));
        let families = families.as_ref();
        let pair_lifts = if self.has_events { collect_pair_lifts(rules) } else { FxHashMap::default() };
        let tiers = rules.iter().map(|rule| self.get_tier(rule.item, families, &pair_lifts)).collect_vec();
        let Some(&best_tier) = tiers.iter().min() else { return Vec::new() };
        let rules = rules.iter().zip(tiers).filter(|&(_, tier)| tier == best_tier).map(|(rule, _)| rule).collect_vec();
        let min_support = MIN_SUPPORT.min(rules[0].item.measures.support / 4);

        let candidates = self.list_candidates(&rules, families);
        let mut selection = DiverseSelection::<SelectedRule>::default();
        selection.fill(
            usize::MAX,
            candidates.into_iter().map(|entry| (entry.0.id, entry)),
            |(rule, candidate), selection| {
                if let Some(index) = selection.find_index(|selected| candidate.is_similar_to(selected, self.has_events))
                {
                    return Candidacy::DuplicateOf(index);
                }
                let is_rare = rule.item.measures.confidence.to_f64() < MIN_COMMON_CONFIDENCE;
                let is_same_line = |selected: &SelectedRule| selected.form == candidate.form;
                let has_capacity = match selection.items().find(|selected| is_same_line(selected)) {
                    _ if best_tier != Tier::Finding => selection.is_empty(),
                    None => selection.items().unique_by(|selected| &selected.form).count() < max_line_count,
                    Some(_) if rule.item.rule.graph.iter_labels().any(|tag| self.has_placeholder(tag)) => false,
                    // A rare variant gets no separate sentence.
                    Some(leader) if is_rare => {
                        selection.count_matching(is_same_line) <= MAX_RARE_VARIANTS
                            && self.describe_difference(leader.ranked.rule, rule.item.rule).starts_with("with ")
                    }
                    Some(_) => selection.count_matching(is_same_line) <= MAX_VARIANTS,
                };
                let share = if self.has_events || is_rare { MIN_RELATIVE_EVENT_SCORE } else { MIN_RELATIVE_SCORE };
                let is_strong = rule.score >= share * rules[0].score
                    && rule.item.measures.support >= min_support
                    && (selection.is_empty() || !(0.0..MIN_LATER_LIFT).contains(&rule.item.get_lift()));
                if has_capacity && is_strong { Candidacy::Distinct(candidate) } else { Candidacy::Ineligible }
            },
        );

        let representatives = selection.into_representatives();
        HighlightEntry::group_by_form(representatives.iter().map(|selected| {
            let SelectedRule { ranked, form, .. } = &selected.item;
            let leader = representatives.iter().find(|other| other.item.form == *form).unwrap_or(selected);
            let remark = self.describe_dominant_node(ranked.measures);
            let entry = HighlightEntry { similar_count: selected.duplicate_count, remark, ..selected.id.into() };
            (entry, form, self.describe_difference(leader.item.ranked.rule, ranked.rule))
        }))
    }

    /// Returns `rules` in rank order, except that each which only adds conditions to a rule with at least half its score
    /// comes last. The simpler rule then stands for it.
    fn list_candidates<'a, 'b>(
        &self,
        rules: &[&'b Scored<RankedRule<'a>>],
        families: Option<&LabelFamilies>,
    ) -> Vec<(&'b Scored<RankedRule<'a>>, SelectedRule<'a>)> {
        let candidates =
            rules.iter().map(|&rule| (rule, SelectedRule::new(rule.item, families, &self.style))).collect_vec();
        let has_simpler_form = candidates.iter().map(|(rule, candidate)| {
            let mut rivals = candidates.iter().take_while(|(other, _)| 2.0 * other.score >= rule.score);
            self.has_events
                && rivals.any(|(_, other)| {
                    other.mechanism.edges.len() < candidate.mechanism.edges.len()
                        && candidate.is_similar_to(other, true)
                })
        });
        let keyed = has_simpler_form.collect_vec().into_iter().zip(candidates);
        keyed.sorted_by_key(|entry| entry.0).map(|entry| entry.1).collect()
    }

    /// A node that the rule names accounts for it by construction.
    fn get_dominant_node(&self, measures: &RuleMeasures) -> Option<(NodeId, u64)> {
        measures.dominant_node.filter(|&(node, _)| !self.style.name_labels.contains(&self.graph.node_label(node)))
    }

    fn describe_dominant_node(&self, measures: &RuleMeasures) -> Option<String> {
        let (node, count) = self.get_dominant_node(measures)?;
        let (name, share) = (quote_name(self.graph.node_name(node)), format_share(count, measures.support));
        Some(format!("One node, {name}, accounts for {share} of its occurrences."))
    }

    fn describe_difference(&self, leader: &AnchoredRule, variant: &AnchoredRule) -> String {
        let [leader_parts, variant_parts] = [leader, variant].map(|rule| {
            let get_skeleton = |tag: Tag| (tag.effect, tag.time);
            let (_, permutation) = rule.graph.map_labels(get_skeleton).to_canonical_with_permutation();
            let graph = rule.graph.permute_vertices(&permutation);
            let labels = graph.iter_labels().flat_map(|tag| [tag.old_label, tag.new_label]);
            (graph.map_labels(get_skeleton), labels.map(|label| self.graph.label_name(label)).collect_vec())
        });
        let labels = (leader_parts.0 == variant_parts.0).then_some([&leader_parts.1[..], &variant_parts.1[..]]);
        describe_variant(
            labels,
            &format_conditional(self.graph, &variant.graph, Some(&variant.site), None, &self.style),
        )
    }

    fn has_placeholder(&self, tag: Tag) -> bool {
        [tag.old_label, tag.new_label].into_iter().any(|label| is_placeholder(self.graph.label_name(label)))
    }

    /// `families` is `None` unless the edges are events.
    fn get_tier(&self, ranked: RankedRule, families: Option<&LabelFamilies>, pair_lifts: &PairLifts) -> Tier {
        let AnchoredRule { graph, site, change } = ranked.rule;
        let has_old_vertex = graph.vertices.iter().any(|tag| tag.time.is_some_and(|time| time < -MAX_CONTEXT_AGE));
        // A node without a value can only gain one or go.
        let starts_blank =
            site.iter().any(|&vertex| is_placeholder(self.graph.label_name(graph.vertices[vertex].old_label)));
        // Without a condition beyond a node's label, a rare new edge only shows which labels are linked.
        let is_unconditional = matches!(change, PrimaryChange::Edge { .. })
            && graph.edges.iter().all(|edge| !edge.label.is_preexisting())
            && ranked.measures.confidence.to_f64() < MIN_COMMON_CONFIDENCE;
        if ranked.get_lift() < MIN_LIFT
            || has_old_vertex
            || starts_blank
            || is_unconditional
            || families
                .is_some_and(|families| is_recurrence(ranked, families) || is_activity(ranked, families, pair_lifts))
        {
            Tier::Weak
        } else if self.get_dominant_node(ranked.measures).is_some() {
            Tier::Dominated
        } else {
            Tier::Finding
        }
    }
}

/// The lift with which one event predicts another, by the size of the site and the two events.
type PairLifts = FxHashMap<(usize, [Event; 2]), f64>;

/// An edge as the first vertex of a site sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Event {
    label: LabelId,
    outgoing: Option<bool>,
    neighbour_label: LabelId,
}

/// Returns the only edge of the trigger and the added edge, or `None` for any other shape of rule.
fn get_event_pair(rule: &AnchoredRule) -> Option<[Event; 2]> {
    let (PrimaryChange::Edge { tag, outgoing, neighbour }, trigger) = (rule.change, rule.to_trigger()) else {
        return None;
    };
    let [edge] = &trigger.graph.edges[..] else { return None };
    let earlier = Event {
        label: edge.label.old_label,
        outgoing: edge.directed.then_some(edge.source == trigger.site[0]),
        neighbour_label: trigger.graph.vertices[edge.get_opposite(trigger.site[0])?].old_label,
    };
    let later = Event { label: tag.new_label, outgoing, neighbour_label: neighbour.new_label };
    (!tag.is_preexisting()).then_some([earlier, later])
}

fn collect_pair_lifts(rules: &[Scored<RankedRule>]) -> PairLifts {
    // In reverse order, the best rule of each key is inserted last.
    let to_entry =
        |ranked: RankedRule| Some(((ranked.rule.site.len(), get_event_pair(ranked.rule)?), ranked.get_lift()));
    rules.iter().rev().filter_map(|rule| to_entry(rule.item)).collect()
}

/// Whether the rule only shows that its node or pair is active: the added edge predicts its own repetition about as
/// well, a second edge of a pair is about as likely in the opposite direction, or a node that sent an event receives
/// one of the same kind. A reply and a relay say more.
fn is_activity(ranked: RankedRule, families: &LabelFamilies, pair_lifts: &PairLifts) -> bool {
    let Some([earlier, later]) = get_event_pair(ranked.rule) else { return false };
    let (site_size, lift) = (ranked.rule.site.len(), ranked.get_lift());
    let is_same_kind =
        families.get_representative(earlier.label, lift) == families.get_representative(later.label, lift);
    let has_similar_lift =
        |events| pair_lifts.get(&(site_size, events)).is_some_and(|&other| lift < MIN_LIFT_GAIN * other);
    let reverse = |event: Event| Event { outgoing: event.outgoing.map(|outgoing| !outgoing), ..event };
    // The first vertex of a site of two can be either endpoint.
    let has_similar_reply =
        || has_similar_lift([earlier, reverse(later)]) || has_similar_lift([reverse(earlier), later]);
    match (earlier.outgoing, later.outgoing) {
        _ if site_size == 2 && earlier.outgoing != later.outgoing => false,
        (Some(_), _) if site_size == 2 && has_similar_reply() => true,
        (Some(false), Some(true)) if is_same_kind => false,
        (Some(true), Some(false)) if is_same_kind && earlier.neighbour_label == later.neighbour_label => true,
        _ => has_similar_lift([later; 2]),
    }
}

/// Whether the primary change of the rule ends or repeats an event of its trigger, follows no event at all, or is
/// one of several events.
fn is_recurrence(ranked: RankedRule, families: &LabelFamilies) -> bool {
    let (rule, get_family) = (ranked.rule, |label| families.get_representative(label, ranked.get_lift()));
    let PrimaryChange::Edge { tag, outgoing, neighbour } = rule.change else { return false };
    let AnchoredRule { graph, site, .. } = rule.to_trigger();
    let is_repeated = |edge: &PatternEdge<Tag>| {
        let Some(other) = edge.get_opposite(site[0]) else { return false };
        let is_unspecific = site.len() == 1 && ranked.get_lift() < MIN_SPECIFIC_LIFT;
        (is_unspecific || get_family(edge.label.old_label) == get_family(tag.new_label))
            && edge.directed.then_some(edge.source == site[0]) == outgoing
            && site.get(1).map_or(graph.vertices[other].old_label == neighbour.new_label, |&second| second == other)
    };
    let addition_count = rule.graph.edges.iter().filter(|edge| !edge.label.is_preexisting()).count();
    tag.is_preexisting() || addition_count > 1 || graph.edges.is_empty() || graph.edges.iter().any(is_repeated)
}

impl<'a> SelectedRule<'a> {
    fn new(ranked: RankedRule<'a>, families: Option<&LabelFamilies>, style: &SentenceStyle) -> Self {
        let rule = ranked.rule;
        let mechanism = match families {
            Some(families) => to_event_form(rule, families, style),
            None => rule.graph.map_labels(|tag| Tag { time: None, ..tag }).to_canonical(),
        };
        let connects_site = |edge: &PatternEdge<Tag>| {
            edge.label.is_preexisting() && edge.get_opposite(rule.site[0]) == rule.site.get(1).copied()
        };
        let form = if families.is_some() && rule.site.len() == 2 && !rule.graph.edges.iter().any(connects_site) {
            LineForm::Closure
        } else {
            LineForm::Skeleton(mechanism.map_labels(|tag| tag.effect).to_canonical())
        };
        Self { ranked, mechanism, form }
    }

    fn is_similar_to(&self, selected: &Self, has_events: bool) -> bool {
        if self.mechanism == selected.mechanism {
            return true;
        }
        if !has_events {
            return is_redundant(self.ranked.structure, selected.ranked.structure);
        }
        // Closures of the same events differ only in their directions. A larger rule adds conditions to a smaller one.
        let [tags, selected_tags] = [self, selected]
            .map(|rule| rule.mechanism.edges.iter().map(|edge| edge.label).sorted_unstable().collect_vec());
        let has_selected_edges = count_shared(&tags, &selected_tags) == selected_tags.len();
        let are_closures = [&self.form, &selected.form].map(|form| *form == LineForm::Closure);
        let is_refinement =
            has_selected_edges && tags.len() > selected_tags.len() && are_closures[0] == are_closures[1];
        let [node_labels, selected_node_labels] =
            [self, selected].map(|rule| rule.ranked.rule.graph.vertices.iter().sorted_unstable().collect_vec());
        let is_relabelling = self.form == selected.form
            && node_labels == selected_node_labels
            && tags.iter().any(|tag| selected_tags.iter().any(|other| other.new_label == tag.new_label));
        (has_selected_edges && are_closures == [true; 2])
            || (is_refinement || is_relabelling) && self.ranked.get_lift() < MIN_LIFT_GAIN * selected.ranked.get_lift()
    }
}

/// Returns the canonical form of the trigger and the primary change of the rule, with the family of each edge label, and
/// without node labels other than names, times or other changes.
fn to_event_form(rule: &AnchoredRule, families: &LabelFamilies, style: &SentenceStyle) -> SmallGraph<Tag> {
    // Rules of any lift are variants of each other if only their labels within a family differ.
    let get_family = |label| families.get_representative(label, 1.0);
    let to_tag = |effect, label| Tag { effect, old_label: LabelId::NONE, new_label: label, time: None };
    let to_vertex = |tag: Tag| {
        to_tag(
            Effect::Unchanged,
            Some(tag.new_label).filter(|label| style.name_labels.contains(label)).unwrap_or_default(),
        )
    };
    let trigger = rule.to_trigger();
    let mut form = trigger.graph.map_labels(|tag| to_tag(Effect::Unchanged, get_family(tag.old_label)));
    form.vertices = trigger.graph.vertices.iter().map(|&tag| to_vertex(tag)).collect();
    match rule.change {
        PrimaryChange::Vertex(tag) => form.vertices[trigger.site[0]] = Tag { time: None, ..tag },
        PrimaryChange::Edge { tag, outgoing, neighbour: neighbour_tag } => {
            let (vertex, neighbour) = (trigger.site[0], trigger.site.get(1).copied().unwrap_or(form.vertices.len()));
            form.vertices.resize(form.vertices.len().max(neighbour + 1), to_vertex(neighbour_tag));
            let (source, target) = if outgoing == Some(false) { (neighbour, vertex) } else { (vertex, neighbour) };
            let label = to_tag(tag.effect, get_family(tag.new_label));
            form.edges.push(PatternEdge { source, target, directed: outgoing.is_some(), label });
        }
    }
    form.to_canonical()
}

/// Returns whether `candidate` shares a change and at least two thirds of its steps with `selected`.
pub(super) fn is_redundant(candidate: &PatternStructure, selected: &PatternStructure) -> bool {
    iter_changes(&candidate.graph).any(|change| iter_changes(&selected.graph).contains(&change))
        && 3 * count_shared(&candidate.steps, &selected.steps) >= 2 * candidate.steps.len()
}

/// Iterates over the changed elements as `[tag, source tag, target tag]`. A vertex repeats its tag three times.
pub(super) fn iter_changes(graph: &SmallGraph<Tag>) -> impl Iterator<Item = [Tag; 3]> {
    let edges = graph.edges.iter().map(|edge| [edge.label, graph.vertices[edge.source], graph.vertices[edge.target]]);
    graph.vertices.iter().map(|&tag| [tag; 3]).chain(edges).filter(|[tag, ..]| tag.is_change())
}
