//! Selects the highlights: significant rules that say more than that activity continues, without near-duplicates.

use itertools::Itertools;

use super::catalog::EventCatalog;
use super::event::Event;
use super::input::SearchInput;
use super::measures::Measures;
use super::observations::ObservationSet;
use super::rules::MeasuredRule;
use super::sentence::{describe_lag, describe_rule};
use super::significance::{RuleTester, TRIAL_SAMPLE_SIZE};
use crate::graph::{LabelFamilies, LabelId};
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::search::{Candidacy, DiverseSelection, HIGHLIGHT_COUNT, Scored, TopK, is_jaccard_above_half};
use crate::statistics::kl_divergence;
use crate::store::HighlightEntry;
use crate::text::{describe_variant, format_share};

/// The number of highlight candidates kept from each batch of rules with the same antecedent.
const CANDIDATES_PER_ANTECEDENT: usize = 8;

/// The number of top-scoring candidates that are examined.
const MAX_EXAMINED_CANDIDATES: usize = 300;

/// The maximum number of rules with the same form, which share a line.
const MAX_RULES_PER_LINE: usize = 3;

/// The maximum number of lines for rules with more than one edge on a side.
const MAX_LARGE_RULE_LINES: usize = 3;

/// Rules with mostly the same hits are near-duplicates if the Jaccard index of their consequents exceeds this.
const MIN_CONSEQUENT_OVERLAP: f64 = 0.8;

const MIN_LIFT: f64 = 1.1;

/// The minimum ratio of the lift of a highlight to that of each rule with a simpler antecedent.
const MIN_LIFT_GAIN: f64 = 1.4;

/// Of the rules with a lower lift, only the best and the replies start a line.
const MIN_STRONG_LIFT: f64 = 2.0;

/// Below this score, any activity of a candidate predicts the consequent about as well as the antecedent does.
const MIN_SPECIFIC_SCORE: f64 = 2.0;

/// The evidence that a rule needs from the triggers at which its consequent did not already hold, if they have a
/// minority of the hits. It corresponds to a p-value of about 0.01.
const MIN_ONSET_LOG_LIKELIHOOD_RATIO: f64 = 2.7;

/// Those triggers must also be followed this many times as often as any activity is.
const MIN_ONSET_LIFT: f64 = 1.25;

/// The score of a rule with a remark is multiplied by this.
const REMARK_PENALTY: f64 = 0.25;

/// A highlight must be followed this many times as often as the same nodes' other active ticks predict.
const MIN_ACTIVE_LIFT: f64 = 1.15;

const BURST_REMARK: &str = "This is the clearest sign that nodes are active in bursts, such as shifts or sessions. No rule \
                            says more than that.";

pub(super) type RankedRule = Scored<MeasuredRule>;

/// Returns the highest-scoring `rules` that may be highlighted. The id of each is its index in `rules`.
pub(super) fn select_candidates(rules: &[MeasuredRule], alpha: Option<f64>) -> Vec<RankedRule> {
    let is_eligible = |(_, rule): &(i64, &MeasuredRule)| {
        rule.measures.lift >= MIN_LIFT && rule.test.zip(alpha).is_none_or(|(test, alpha)| test.is_significant(alpha))
    };
    let mut top_rules = TopK::new(CANDIDATES_PER_ANTECEDENT);
    top_rules.extend((0..).zip(rules).filter(is_eligible).map(|(id, &item)| Scored { score: item.score, id, item }));
    top_rules.into_sorted_vec()
}

/// A highlight candidate with the properties that only the summary needs.
struct ExaminedRule {
    rule: MeasuredRule,
    hits: ObservationSet,
    remark: Option<String>,
    form: RuleForm,
}

/// The sides of a rule, with the family of each edge label.
struct RuleForm([SmallGraph<LabelId>; 2]);

impl RuleForm {
    fn new(rule: &MeasuredRule, catalog: &EventCatalog, families: &LabelFamilies) -> Self {
        Self([rule.antecedent, rule.consequent].map(|event| {
            let mut graph = catalog[event].frequent.pattern.graph().clone();
            graph
                .edges
                .iter_mut()
                .for_each(|edge| edge.label = families.get_representative(edge.label, rule.measures.lift));
            graph
        }))
    }

    /// Whether the focus has the same edge on both sides, so that the rule mostly shows that this edge recurs.
    fn is_recurrence(&self) -> bool {
        let [antecedent_edges, consequent_edges] = self.0.each_ref().map(|graph| {
            let describe_edge = |edge: &PatternEdge<LabelId>| {
                Some((edge.label, edge.source == 0, graph.vertices[edge.get_opposite(0)?]))
            };
            graph.edges.iter().filter_map(describe_edge).collect_vec()
        });
        antecedent_edges.iter().any(|edge| consequent_edges.contains(edge))
    }

    /// Returns what the rules of one line have in common: the sides without labels. It is `None` for a reply, whose
    /// sides are opposite edges between equal labels.
    fn to_skeleton(&self) -> Option<[SmallGraph<()>; 2]> {
        let skeletons = self.0.each_ref().map(|graph| graph.map_labels(|_| ()));
        let is_reply = skeletons[0] != skeletons[1] && self.0[0].vertices == self.0[1].vertices && !self.is_large();
        (!is_reply).then_some(skeletons)
    }

    fn is_large(&self) -> bool {
        self.0.iter().any(|graph| graph.edges.len() > 1)
    }
}

type RuleSelection<'a> = DiverseSelection<&'a ExaminedRule>;

pub(super) fn select_highlights(
    mut candidates: Vec<RankedRule>,
    catalog: &EventCatalog,
    input: SearchInput,
) -> Vec<HighlightEntry> {
    if candidates.is_empty() {
        return Vec::new();
    }
    candidates.sort_unstable();
    let families = LabelFamilies::from_graph(input.graph);
    let create_form = |rule: &MeasuredRule| RuleForm::new(rule, catalog, &families);
    let is_specific = |RankedRule { score, item: rule, .. }: &&RankedRule| {
        let [antecedent, consequent] = [rule.antecedent, rule.consequent].map(|event| &catalog[event]);
        // A larger consequent that repeats an edge of the antecedent mostly shows that this edge recurs.
        let repeats_edge = consequent.frequent.pattern.edge_count() > 1 && antecedent.has_common_edge_type(consequent);
        // Simulation does not close a cycle, so its sentence would overstate what was counted.
        let is_acyclic = antecedent.frequent.pattern.is_tree() && consequent.frequent.pattern.is_tree();
        *score >= MIN_SPECIFIC_SCORE && is_acyclic && !repeats_edge && !create_form(rule).is_recurrence()
    };
    let mut examined = (candidates.iter().filter(is_specific).take(MAX_EXAMINED_CANDIDATES))
        .filter(|candidate| has_higher_lift_than_simpler_rules(&candidate.item, catalog, input))
        .filter(|candidate| exceeds_active_baseline(&candidate.item, catalog, input))
        .filter_map(|candidate| {
            let item = examine_rule(candidate.item, create_form(&candidate.item), catalog, input)?;
            let penalty = if item.remark.is_some() { REMARK_PENALTY } else { 1.0 };
            Some(Scored { score: candidate.score * penalty, id: candidate.id, item })
        })
        .sorted_unstable()
        .collect_vec();
    // A larger consequent is listed only in place of its single edges.
    let has_simple_consequent = |candidate: &Scored<ExaminedRule>| candidate.item.form.0[1].edges.len() == 1;
    if examined.iter().any(has_simple_consequent) {
        examined.retain(has_simple_consequent);
    }
    if examined.is_empty() {
        // One rule stands for all: the simplest, and of those the one that is least explained by mere persistence.
        let get_rank = |RankedRule { id, item: rule, .. }: &&RankedRule| {
            let Measures { trigger_count, same_tick_count, .. } = rule.measures;
            let evidence = rule.test.map_or(rule.score, |test| -test.ln_p_value);
            let score = evidence * (1.0 - same_tick_count as f64 / trigger_count as f64);
            let form = create_form(rule);
            (form.is_recurrence(), form.is_large(), Scored { score, id: *id, item: () })
        };
        let RankedRule { id, item: rule, .. } = candidates.iter().min_by_key(get_rank).expect("there is a candidate");
        let remarks =
            describe_dominant_node(&find_hits(rule, catalog, input), input).into_iter().chain([BURST_REMARK.into()]);
        return vec![HighlightEntry { remark: Some(remarks.collect_vec().join(" ")), ..HighlightEntry::from(*id) }];
    }

    let representatives = select_diverse(&examined, catalog).into_representatives();
    HighlightEntry::group_by_form(representatives.iter().map(|selected| {
        let skeleton = selected.item.form.to_skeleton();
        let leader = representatives.iter().find(|other| other.item.form.to_skeleton() == skeleton).unwrap_or(selected);
        let entry = HighlightEntry { remark: selected.item.remark.clone(), ..selected.clone().into() };
        (entry, skeleton, describe_difference([&leader.item.rule, &selected.item.rule], catalog, input))
    }))
}

/// Whether `entry` is the one that [`select_highlights`] returns if no rule says more than that activity continues.
pub(super) fn is_burst_entry(entry: &HighlightEntry) -> bool {
    entry.remark.as_ref().is_some_and(|remark| remark.ends_with(BURST_REMARK))
}

/// `rules` are the leading rule of a line and a variant of it.
fn describe_difference(rules: [&MeasuredRule; 2], catalog: &EventCatalog, input: SearchInput) -> String {
    let [leader, variant] =
        rules.map(|rule| [rule.antecedent, rule.consequent].map(|event| &catalog[event].frequent.pattern));
    let [leader_labels, variant_labels] = [leader, variant].map(|sides| {
        let labels = sides.into_iter().flat_map(|pattern| pattern.graph().iter_labels());
        labels.map(|label| input.graph.label_name(label)).collect_vec()
    });
    let [antecedent, consequent] = variant.map(|pattern| Event::from_pattern(pattern, input.graph));
    let lag = describe_lag(input.settings).unwrap_or_else(|_| "later".to_owned());
    let has_same_directions = leader[0].graph().map_labels(|_| ()) == variant[0].graph().map_labels(|_| ());
    describe_variant(
        has_same_directions.then_some([&leader_labels[..], &variant_labels[..]]),
        &describe_rule(&antecedent, &consequent, &lag),
    )
}

/// Selects the rules of `examined` that are not near-duplicates, within the limits on lines and on their rules.
fn select_diverse<'a>(examined: &'a [Scored<ExaminedRule>], catalog: &EventCatalog) -> RuleSelection<'a> {
    let are_comparable = |left, right| catalog.is_refinement(left, right) || catalog.is_refinement(right, left);
    let is_similar = |selected: &ExaminedRule, other: &ExaminedRule| {
        let (left, right) = (&selected.rule, &other.rule);
        let shared_count = selected.hits.intersection_count(&other.hits);
        let [left_count, right_count] = [left, right].map(|rule| rule.measures.hit_count as usize);
        let has_similar_antecedent =
            are_comparable(left.antecedent, right.antecedent) || 2 * shared_count > right_count;
        let has_similar_consequent_matches = || {
            let [left, right] = [left, right].map(|rule| &catalog[rule.consequent].frequent);
            left.matches.intersection_count(&right.matches) as f64
                > MIN_CONSEQUENT_OVERLAP * left.matches.union_count(&right.matches) as f64
        };
        let is_converse =
            are_comparable(left.antecedent, right.consequent) && are_comparable(left.consequent, right.antecedent);
        let [antecedent_form, consequent_form] = &other.form.0;
        let has_same_families = [[antecedent_form, consequent_form], [consequent_form, antecedent_form]]
            .contains(&selected.form.0.each_ref());
        (are_comparable(left.consequent, right.consequent) && has_similar_antecedent)
            || is_converse
            || has_same_families
            || is_jaccard_above_half(shared_count, left_count, right_count) && has_similar_consequent_matches()
    };

    let is_weak = |item: &ExaminedRule| item.rule.measures.lift < MIN_STRONG_LIFT && item.form.to_skeleton().is_some();
    let mut selection = RuleSelection::default();
    selection.fill(usize::MAX, examined.iter().map(|candidate| (candidate.id, &candidate.item)), |item, selection| {
        let skeleton = item.form.to_skeleton();
        let lines = selection.items().map(|selected| &selected.form).unique_by(|form| form.to_skeleton());
        let has_capacity = match selection.count_matching(|selected| selected.form.to_skeleton() == skeleton) {
            _ if item.form.is_large() && item.remark.is_some() && !selection.is_empty() => false,
            0 if is_weak(item) && selection.items().any(|selected| is_weak(selected)) => false,
            0 if item.form.is_large() => lines.filter(|form| form.is_large()).count() < MAX_LARGE_RULE_LINES,
            0 => lines.count() < HIGHLIGHT_COUNT - MAX_LARGE_RULE_LINES,
            count => count < MAX_RULES_PER_LINE,
        };
        match selection.classify(item, |selected, item| is_similar(selected, item)) {
            Candidacy::Distinct(_) if !has_capacity => Candidacy::Ineligible,
            candidacy => candidacy,
        }
    });
    selection
}

/// A larger antecedent can have more hits only because it selects active nodes or busy ticks, which the lift removes.
fn has_higher_lift_than_simpler_rules(rule: &MeasuredRule, catalog: &EventCatalog, input: SearchInput) -> bool {
    let Some(tester) = input.tester else { return true };
    let consequent = &catalog[rule.consequent];

    catalog.list_simpler_events(rule.antecedent).all(|simpler| {
        let triggers = &catalog[simpler].frequent.matches;
        let support = input.windows.build_exclusive_ranges(triggers).count_intersecting(&consequent.frequent.matches);
        let simpler_tester = tester.prepare_antecedent(simpler, catalog, input.windows);
        let outcome = simpler_tester.evaluate_trials(rule.consequent, support, 16 * TRIAL_SAMPLE_SIZE);
        rule.measures.lift >= MIN_LIFT_GAIN * support as f64 / outcome.expected_support
    })
}

/// Compares the hits of `rule` with those that result if each active tick in a window has the consequent at the rate of
/// all active ticks of the node. The null model alone also credits a rule for the node being active at all.
fn exceeds_active_baseline(rule: &MeasuredRule, catalog: &EventCatalog, input: SearchInput) -> bool {
    let [triggers, consequents] = [rule.antecedent, rule.consequent].map(|event| &catalog[event].frequent.matches);
    let (mut triggers, mut expected_count, mut active_count) = (triggers.ones().peekable(), 0.0, 0.0);
    for range in input.snapshots.observations.iter_candidate_ranges() {
        let rate = consequents.count_ones(range.clone()) as f64 / range.len() as f64;
        while let Some(trigger) = triggers.next_if(|&trigger| trigger < range.end) {
            let window = input.windows.get_window(trigger);
            expected_count += 1.0 - (1.0 - rate).powi(window.len() as i32);
            active_count += f64::from(u8::from(!window.is_empty()));
        }
    }
    // If the consequent is expected in nearly every active window, the lift cannot show; the misses must halve instead.
    rule.measures.hit_count as f64 >= (MIN_ACTIVE_LIFT * expected_count).min(expected_count.midpoint(active_count))
}

/// Returns the triggers of `rule` whose window contains the consequent.
fn find_hits(rule: &MeasuredRule, catalog: &EventCatalog, input: SearchInput) -> ObservationSet {
    &catalog[rule.antecedent].frequent.matches & &catalog[rule.consequent].get_predecessors(input.windows).0
}

/// Returns a remark if one of several candidates has more than half of `hits`.
fn describe_dominant_node(hits: &ObservationSet, input: SearchInput) -> Option<String> {
    let (observations, hit_count) = (&input.snapshots.observations, hits.count_ones(..));
    // Such a node has the median hit.
    let node = observations.get_node(hits.ones().nth(hit_count / 2)?);
    let node_hit_count = hits.count_ones(observations.get_node_range(node));
    (2 * node_hit_count > hit_count && input.settings.candidate_count > 1).then(|| {
        let share = format_share(node_hit_count as u64, hit_count as u64);
        format!("One node, {}, accounts for {share} of the cases.", input.graph.node_name(node))
    })
}

/// Adds a remark if one node has most of the hits, or if the consequent already held at most of them. In that case,
/// returns `None` unless the rule also holds at the other triggers.
fn examine_rule(
    rule: MeasuredRule,
    form: RuleForm,
    catalog: &EventCatalog,
    input: SearchInput,
) -> Option<ExaminedRule> {
    let (hits, hit_count) = (find_hits(&rule, catalog, input), rule.measures.hit_count);
    let already_held_count = hits.intersection_count(&catalog[rule.consequent].frequent.matches) as u64;
    let mut remarks = Vec::from_iter(describe_dominant_node(&hits, input));
    if 2 * already_held_count > hit_count {
        let onset_count = rule.measures.trigger_count - rule.measures.same_tick_count;
        let (onset_hit_count, base_rate) =
            (hit_count - already_held_count, estimate_onset_base_rate(&rule, catalog, input));
        let hit_rate = onset_hit_count as f64 / onset_count.max(1) as f64;
        let log_likelihood_ratio = onset_count as f64 * kl_divergence(hit_rate, base_rate);
        if log_likelihood_ratio < MIN_ONSET_LOG_LIKELIHOOD_RATIO || hit_rate < MIN_ONSET_LIFT * base_rate {
            return None;
        }
        remarks.push(format!(
            "It also holds where the outcome was not already happening: in {}, against {:.0}% after any activity.",
            format_share(onset_hit_count, onset_count),
            100.0 * base_rate
        ));
    }
    Some(ExaminedRule { rule, hits, form, remark: (!remarks.is_empty()).then(|| remarks.join(" ")) })
}

/// Returns the hit rate that any activity predicts for the triggers at which the consequent does not already hold.
fn estimate_onset_base_rate(rule: &MeasuredRule, catalog: &EventCatalog, input: SearchInput) -> f64 {
    let (triggers, consequent) = (&catalog[rule.antecedent].frequent.matches, &catalog[rule.consequent]);
    let (matches, predecessors) = (&consequent.frequent.matches, &consequent.get_predecessors(input.windows).0);
    let non_match_count = matches.count_zeroes(..);
    let pooled_rate = predecessors.difference_count(matches) as f64 / non_match_count.max(1) as f64;
    let Some(RuleTester { index, .. }) = input.tester else { return pooled_rate };
    let model = &consequent.get_model(index, input.windows).model;
    let exponent = index.fit_exponent(model, matches.zeroes(), non_match_count, pooled_rate);
    let expected_rate =
        index.estimate_hit_rate(model, triggers.difference(matches), triggers.difference_count(matches));
    1.0 - (1.0 - expected_rate).powf(exponent)
}
