//! Selects the summary of a run on sequences: one line for each form of rule, and the clearest deviations.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::evaluation::SequenceRule;
use super::outcomes::list_outcomes;
use super::search::SequenceSearch;
use super::step::{Role, SentenceWriter, Step, format_activities};
use super::storage::RowFormatter;
use super::timelines::Symbol;
use crate::Result;
use crate::graph::{Graph, LabelFamilies, LabelId};
use crate::miners::temporal::edge_types::Direction;
use crate::pattern::name::quote_name;
use crate::search::{Candidacy, DiverseSelection, HIGHLIGHT_COUNT, Scored, TopK};
use crate::store::{HighlightEntry, MAX_VARIANTS};
use crate::text::{describe_variant, format_share, get_article, is_placeholder};

const SHORTLIST_SIZE: usize = 1_000;
const MAX_ANOMALY_HIGHLIGHTS: usize = 2;

/// The summary uses the first of these lifts that any notable rule reaches.
const MIN_LIFTS: [f64; 2] = [1.5, 1.25];

/// A line lists this many variants, unless they name activities or have at least [`MIN_COMMON_HIT_RATE`].
const MAX_RARE_VARIANTS: usize = 2;
const MIN_COMMON_HIT_RATE: f64 = 0.25;

/// A longer rule must have this many times the hit rate of the rule without its first step.
const MIN_HIT_RATE_GAIN: f64 = 1.25;

/// Rules with at least this hit rate have lines of their own.
const MIN_RELIABLE_HIT_RATE: f64 = 0.9;

/// No rule is listed whose score is below this share of that of the first line. The second applies to a rule
/// that names no activity, because such events combine into many weak rules.
const MIN_RELATIVE_SCORE: f64 = 0.01;
const MIN_RELATIVE_EVENT_SCORE: f64 = 0.1;

/// What the significant rules of a search show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    Absent,
    /// They are weak, or only show that an edge recurs.
    Weak,
    Finding,
}

/// The best significant rules, each with the id of its anomaly.
pub(super) struct HighlightCandidates {
    alpha: Option<f64>,
    rules: TopK<Scored<(SequenceRule, Option<i64>)>>,
}

struct SelectedRule<'a> {
    rule: &'a SequenceRule,
    /// The steps and the consequent, with the family of each edge label.
    symbols: Vec<Symbol>,
    /// Equal for rules that state one fact.
    key: Vec<Symbol>,
    /// The role and direction of each step, whether the rule nearly always holds, and whether it keeps the label of the
    /// neighbour.
    form: (Vec<(Role, Direction)>, bool, bool),
    /// Whether the label of an edge, and that of a neighbour, is a placeholder.
    has_placeholder: [bool; 2],
}

impl HighlightCandidates {
    pub fn new(alpha: Option<f64>) -> Self {
        Self { alpha, rules: TopK::new(SHORTLIST_SIZE) }
    }

    pub fn add_rule(&mut self, id: i64, rule: SequenceRule, anomaly_id: Option<i64>) {
        if self.alpha.zip(rule.test).is_none_or(|(alpha, test)| test.is_significant(alpha)) {
            self.rules.insert(Scored { score: rule.score, id, item: (rule, anomaly_id) });
        }
    }

    pub fn assess_evidence(self, formatter: RowFormatter) -> Evidence {
        match &self.rules.into_sorted_vec()[..] {
            [] => Evidence::Absent,
            rules if select_rules(rules, formatter).is_empty() => Evidence::Weak,
            _ => Evidence::Finding,
        }
    }

    pub fn select_entries(self, formatter: RowFormatter, search: SequenceSearch) -> Result<Vec<HighlightEntry>> {
        let rules = self.rules.into_sorted_vec();
        let Some(best) = rules.first() else { return Ok(Vec::new()) };
        let selection = select_rules(&rules, formatter);
        if selection.is_empty() {
            return Ok(vec![best.id.into()]);
        }

        let (writer, representatives) = (SentenceWriter::new(formatter.settings)?, selection.into_representatives());
        let to_steps = |rule: &SequenceRule| formatter.to_steps(&[&rule.antecedent[..], &[rule.consequent]].concat());
        let mut entries = HighlightEntry::group_by_form(representatives.iter().map(|selected| {
            let SelectedRule { rule, form, .. } = &selected.item;
            let leader = representatives.iter().find(|other| other.item.form == *form).unwrap_or(selected);
            let is_leader = leader.id == selected.id;
            let remarks = [
                (rule.shorter_hit_rate > 0.0).then(|| {
                    format!("Without its first event, it holds {:.0}% of the time.", 100.0 * rule.shorter_hit_rate)
                }),
                is_leader.then(|| describe_new_neighbours(rule, formatter)).flatten(),
                is_leader.then(|| describe_dominant_label(rule, formatter.graph, search)).flatten(),
            ];
            let remark = Some(remarks.into_iter().flatten().join(" ")).filter(|remark| !remark.is_empty());
            let entry = HighlightEntry { similar_count: selected.duplicate_count, remark, ..selected.id.into() };
            (entry, form, describe_difference(&to_steps(leader.item.rule), &to_steps(rule), &writer))
        }));

        // Several rules can be broken by the same deviation of a node.
        let mut listed_nodes = FxHashSet::default();
        let anomaly_ids = rules.iter().filter_map(|Scored { item: (rule, anomaly_id), .. }| {
            let anomaly_id = (*anomaly_id)?;
            let (timelines, triggers) = (formatter.timelines, rule.deviations.iter().copied());
            let get_node = |trigger| timelines.get_subject(trigger).node;
            let listed_triggers = triggers.clone().filter(|&trigger| listed_nodes.contains(&get_node(trigger)));
            let is_new = 2 * timelines.count_nodes(listed_triggers) < timelines.count_nodes(triggers.clone());
            listed_nodes.extend(triggers.filter(|_| is_new).map(get_node));
            is_new.then_some(anomaly_id)
        });
        entries.extend(anomaly_ids.take(MAX_ANOMALY_HIGHLIGHTS).map(HighlightEntry::from));
        Ok(entries)
    }
}

/// Selects the notable rules among the ranked `rules`, without near-duplicates.
fn select_rules<'a>(
    rules: &'a [Scored<(SequenceRule, Option<i64>)>],
    formatter: RowFormatter,
) -> DiverseSelection<SelectedRule<'a>> {
    let (graph, mut selection) = (formatter.graph, DiverseSelection::<SelectedRule>::default());
    let (families, (node_label_count, edge_label_count)) =
        (LabelFamilies::from_graph(graph), graph.count_used_labels());
    for min_lift in MIN_LIFTS {
        let create_candidate =
            |rule| SelectedRule::new(rule, formatter, &families, node_label_count > edge_label_count);
        let candidates = rules.iter().map(|rule| (rule.id, create_candidate(&rule.item.0)));
        selection.fill(usize::MAX, candidates, |candidate, selection| {
            if let Some(index) =
                selection.find_index(|selected| selected.key == candidate.key || candidate.is_interleaving_of(selected))
            {
                return Candidacy::DuplicateOf(index);
            }
            let names_activity = candidate.symbols.iter().any(|symbol| symbol.role == Role::Constant);
            let is_common = names_activity || candidate.rule.measures.get_hit_rate() >= MIN_COMMON_HIT_RATE;
            let line_count = selection.items().unique_by(|selected| &selected.form).count();
            let has_capacity = match selection.count_matching(|selected| selected.form == candidate.form) {
                0 => line_count < HIGHLIGHT_COUNT - MAX_ANOMALY_HIGHLIGHTS,
                count => {
                    !candidate.has_placeholder[0] && count <= if is_common { MAX_VARIANTS } else { MAX_RARE_VARIANTS }
                }
            };
            let share = if names_activity { MIN_RELATIVE_SCORE } else { MIN_RELATIVE_EVENT_SCORE };
            let has_score = selection.items().take(1).all(|first| candidate.rule.score >= share * first.rule.score);
            let is_listed = has_capacity && has_score && candidate.is_notable(min_lift);
            if is_listed { Candidacy::Distinct(candidate) } else { Candidacy::Ineligible }
        });
        if !selection.is_empty() {
            break;
        }
    }
    selection
}

impl<'a> SelectedRule<'a> {
    /// With `has_rich_node_labels`, rules that differ only in their edge labels state one fact.
    fn new(
        rule: &'a SequenceRule,
        formatter: RowFormatter,
        families: &LabelFamilies,
        has_rich_node_labels: bool,
    ) -> Self {
        let ids = [&rule.antecedent[..], &[rule.consequent]].concat();
        let mut symbols = (ids.iter().map(|&id| formatter.timelines.get_symbol(id)))
            .map(|symbol| Symbol { label: families.get_representative(symbol.label, rule.measures.lift), ..symbol })
            .collect_vec();
        // The partner has the same rule, with every direction reversed.
        if symbols[0].direction == Direction::In && symbols.iter().all(|symbol| symbol.role == Role::Partner) {
            symbols.iter_mut().for_each(|symbol| symbol.direction = symbol.direction.to_reversed());
        }
        let (mut key, has_only_labels) = (symbols.clone(), symbols.iter().all(|symbol| symbol.role == Role::Label));
        if has_only_labels {
            key.iter_mut().filter(|_| has_rich_node_labels).for_each(|symbol| symbol.label = LabelId::NONE);
            // A rule also stands for its converse.
            key.sort_by_key(|symbol| (symbol.neighbour, symbol.label));
        }
        let form = (
            symbols.iter().map(|symbol| (symbol.role, symbol.direction)).collect(),
            rule.measures.get_hit_rate() >= MIN_RELIABLE_HIT_RATE,
            has_only_labels && symbols.iter().map(|symbol| symbol.neighbour).all_equal(),
        );
        let steps = formatter.to_steps(&ids);
        let has_placeholder = [
            steps.iter().any(|step| is_placeholder(&step.label)),
            steps.iter().any(|step| step.role == Role::Label && is_placeholder(&step.name)),
        ];
        Self { rule, symbols, key, form, has_placeholder }
    }

    /// Whether this rule is `other`, which mostly holds, with further steps between its only step and its consequent.
    fn is_interleaving_of(&self, other: &Self) -> bool {
        matches!(self.symbols[..], [first, _, .., last] if other.symbols == [first, last])
            && other.rule.measures.get_hit_rate() >= 0.5
    }

    /// Whether the effect is large enough, and more than that an edge to the same unnamed node recurs.
    fn is_notable(&self, min_lift: f64) -> bool {
        let SequenceRule { measures, shorter_hit_rate, same_neighbour_count, .. } = self.rule;
        let (consequent, steps) = self.symbols.split_last().expect("a rule has a consequent");
        let is_recurrence = steps.contains(consequent)
            && match consequent.role {
                Role::Constant => false,
                Role::Label => 2 * same_neighbour_count > measures.support,
                Role::Partner | Role::Other => true,
            };
        (measures.lift.is_nan() || measures.lift >= min_lift)
            && measures.get_hit_rate() >= MIN_HIT_RATE_GAIN * shorter_hit_rate
            && !is_recurrence
            && !self.has_placeholder[1]
    }
}

/// Returns a remark if the consequent of `rule` repeats its last step, which the sentence leaves ambiguous.
fn describe_new_neighbours(rule: &SequenceRule, formatter: RowFormatter) -> Option<String> {
    let step = formatter.to_steps(&[rule.consequent]).remove(0);
    (step.role == Role::Label && rule.antecedent.last() == Some(&rule.consequent)).then(|| {
        let frequency = describe_frequency(rule.measures.support - rule.same_neighbour_count, rule.measures.support);
        format!("{frequency}, it is a different {}.", if step.name.is_empty() { "node" } else { &step.name })
    })
}

/// Returns a remark if the candidates have several labels, and one has over two thirds of the occurrences of `rule`.
fn describe_dominant_label(rule: &SequenceRule, graph: &Graph, search: SequenceSearch) -> Option<String> {
    let timelines = search.timelines;
    if search.settings.is_case_log
        || timelines.subjects.iter().map(|subject| graph.node_label(subject.node)).all_equal()
    {
        return None;
    }
    let outcomes = list_outcomes(timelines, &search.match_steps(&rule.antecedent), Some(rule.consequent));
    let occurrences = outcomes.iter().filter(|outcome| outcome.is_minimal);
    let counts = occurrences.map(|outcome| graph.node_label(timelines.get_subject(outcome.trigger).node)).counts();
    let (label, count) = counts.into_iter().find(|&(_, count)| 3 * count as u64 > 2 * rule.measures.support)?;
    let (name, frequency) = (graph.label_name(label), describe_frequency(count as u64, rule.measures.support));
    (!name.is_empty()).then(|| format!("{frequency}, the node that does so is {} {name}.", get_article(name)))
}

fn describe_frequency(count: u64, total: u64) -> String {
    if count == total { "Each time".to_owned() } else { format!("In {} of these cases", format_share(count, total)) }
}

/// Each rule is given as its steps followed by its consequent.
fn describe_difference(leader: &[Step], variant: &[Step], writer: &SentenceWriter) -> String {
    let (consequent, steps) = variant.split_last().expect("a rule has a consequent");
    if variant.iter().all(Step::is_activity) {
        return format!("{} after {}", quote_name(&consequent.name), format_activities(steps));
    }
    let [leader_names, variant_names] = [leader, variant]
        .map(|steps| steps.iter().flat_map(|step| [step.label.as_str(), step.name.as_str()]).collect_vec());
    let has_same_directions = leader.iter().zip(variant).all(|(left, right)| left.direction == right.direction);
    let names = has_same_directions.then_some([&leader_names[..], &variant_names[..]]);
    describe_variant(names, &writer.describe_rule(steps, consequent, None))
}
