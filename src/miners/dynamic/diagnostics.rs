//! The notes of a run: the support unit, skipped input, and suggested options when a kind of result is empty.

use super::counting::{Confidence, SupportCounter, find_max_support};
use super::evaluation::RuleEvaluator;
use super::occurrences::resolve_pattern;
use super::options::{Options, SupportMeasure, TimeAbstraction};
use super::search::{FrequentPattern, PatternSearch};
use super::settings::Settings;
use super::structure::PatternStructure;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::search::{EmptyResultHint, Ratio, WorkBudget, catch_exhaustion};
use crate::text::{format_count, format_number, format_share};

/// The number of patterns whose confidence is recounted for the note of a run without rules.
const MAX_RECOUNTED_PATTERNS: u64 = 300;

pub(super) fn describe_input(union_graphs: &UnionGraphs, settings: &Settings) -> Vec<String> {
    let step_count = format_number(settings.step_count);
    let mut notes = vec![match (settings.options.support, settings.options.tick) {
        (SupportMeasure::Disjoint, _) => {
            let steps = format_count(settings.step_count, "step", "steps");
            format!("Support counts the occurrences that share no node, over {steps}.")
        }
        _ if settings.series_count > 1 => {
            format!("Support counts series, of which there are {}.", format_number(settings.series_count))
        }
        (_, Some(tick)) => format!("Support counts steps, of which `tick={tick}` makes {step_count}."),
        (_, None) => format!("Support counts steps, of which there are {step_count}."),
    }];
    if settings.has_occurrence_rules() {
        notes[0] = notes[0].replacen("Support", "The support of a pattern", 1) + " That of a rule counts occurrences.";
    }
    if union_graphs.self_loop_count > 0 {
        let loops = format_count(union_graphs.self_loop_count, "loop was", "loops were");
        notes.push(format!("{loops} left out: patterns cannot contain self-loops."));
    }
    notes
}

pub(super) fn explain_no_patterns(counter: &SupportCounter, settings: &Settings) -> Result<String> {
    let max_support = find_max_support(counter)?;
    let hint = EmptyResultHint::new("pattern", max_support, max_support.div_ceil(2));
    let hint = match settings.get_time_abstraction() {
        TimeAbstraction::None => hint.with_alternative("`time_abstraction=nodes`, which matches nodes of any age"),
        TimeAbstraction::Nodes => hint.with_alternative("`time_abstraction=all`, which matches edges of any age"),
        TimeAbstraction::All => hint,
    };
    Ok(match max_support {
        0 if settings.options.tick.is_some() => "All snapshots are equal; try a shorter `tick`.".to_owned(),
        0 => "No step contains a change, so there is no pattern at any support.".to_owned(),
        _ if max_support >= settings.get_min_support() => {
            "Only patterns with edges reach `min_support`; raise `max_edges` or `max_nodes`.".to_owned()
        }
        _ => hint.to_string(),
    })
}

/// Recounts the antecedents of the first patterns in full, because the search stops counting below `min_confidence`.
/// `search` must have at least one frequent pattern.
pub(super) fn explain_no_rules(search: &PatternSearch, evaluator: &RuleEvaluator) -> Result<String> {
    let mut confidences = Vec::new();
    let mut budget = WorkBudget::new(search.counter.context, MAX_RECOUNTED_PATTERNS);
    let result = search.visit_patterns(
        |FrequentPattern { mut pattern, support }| {
            let graph = evaluator.apply_display_order(&mut pattern);
            let measures = evaluator.evaluate_rule((&pattern, &graph), support, Ratio::ZERO, f64::NEG_INFINITY)?;
            Ok(measures.map(|measures| measures.confidence))
        },
        |batch| {
            confidences.extend(batch.iter().flatten().copied());
            budget.spend(batch.len())
        },
        |_| {},
    );
    let qualifier = catch_exhaustion(result)?.map_or(" among the smallest patterns", |()| "");
    let max_confidence = (confidences.into_iter())
        .max_by(|left, right| left.to_f64().total_cmp(&right.to_f64()))
        .expect("the search has a frequent pattern");
    Ok(format!(
        "No pattern reaches `min_confidence`. The highest confidence{qualifier} is {}; try `min_confidence={}`.",
        format_share(max_confidence.numerator, max_confidence.denominator),
        floor_to_hundredths(max_confidence)
    ))
}

/// Returns the note for a run whose rules only delete transient edges, so that `top_pattern` leads its summary.
pub(super) fn explain_deletion_rules(counter: &SupportCounter, top_pattern: &PatternStructure) -> Result<String> {
    let mut pattern = resolve_pattern(counter.union_graphs, top_pattern)?;
    let support = counter.count_support(&mut pattern)?;
    let confidence = counter.compute_confidence(&pattern, support, Ratio::ZERO)?.expect("a confidence is at least 0");
    Ok(format!(
        "Most edges last one step, and the rules only delete edges, so patterns are listed instead; \
         `min_confidence={}` makes a rule of the first.",
        floor_to_hundredths(confidence)
    ))
}

fn floor_to_hundredths(Confidence { numerator, denominator }: Confidence) -> f64 {
    (100 * numerator / denominator) as f64 / 100.0
}

pub(super) fn explain_no_anomalies(options: &Options) -> Option<String> {
    let Some(min_outlierness) = options.min_outlierness else {
        let supports_anomalies = !options.rules.no_rules && options.support == SupportMeasure::Steps;
        return supports_anomalies
            .then(|| "Add `min_outlierness=0.9` to also find deviations from the rules.".to_owned());
    };
    let hint = if min_outlierness == Ratio::ZERO { "" } else { "; `min_outlierness=0` lists all deviations" };
    Some(format!("No deviation from a rule has an outlierness of {min_outlierness} or more{hint}."))
}
