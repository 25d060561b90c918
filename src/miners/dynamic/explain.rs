//! Explains patterns, rules and anomalies, and lists their occurrences by step and node name.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::additions::is_addition;
use super::input_graph::load_run_graph;
use super::occurrences::visit_occurrences;
use super::options::{ConfidenceMeasure, SupportMeasure};
use super::rule_sentence::{SentenceStyle, format_conditional};
use super::sentence::SentenceFormatter;
use super::settings::Settings;
use super::site::AnchoredRule;
use super::structure::{PatternStructure, load_rule, load_structure};
use super::tag::{Tag, format_pattern};
use super::union_graphs::StepId;
use crate::Result;
use crate::graph::Graph;
use crate::graph::ticks::{Tick, Ticks};
use crate::pattern::graph::format_variable;
use crate::pattern::name::quote_name;
use crate::report::{Describer, Expectation, Explanation, MatchOptions, MatchSummary, RowSink, Value};
use crate::store::{ResultKind, Run, Store, StoredResult};
use crate::text::{format_count, format_list, format_number, format_observed_share, format_share};

/// The maximum numbers of steps in an explanation, and of nodes per variable and step for an anomaly.
const MAX_LISTED_STEPS: usize = 10;
const MAX_LISTED_NODES: usize = 3;

/// The pattern id and the support of a result, and for a rule its antecedent's support and its lift.
type ResultCounts = (i64, u64, Option<u64>, Option<f64>);

fn load_counts(store: &Store, result: &StoredResult) -> Result<ResultCounts> {
    let query = match result.kind {
        ResultKind::Rule => "SELECT consequent_id, support, antecedent_support, lift FROM lode_rule WHERE id = ?",
        _ => "SELECT id, support, NULL, NULL FROM lode_pattern WHERE id = ?",
    };
    Ok(store.connection().prepare_cached(query)?.query_one([result.id], |row| row.try_into())?)
}

fn format_sentence(
    graph: &Graph,
    settings: &Settings,
    style: &SentenceStyle,
    structure: &PatternStructure,
    &(_, support, antecedent_support, lift): &ResultCounts,
) -> String {
    if settings.options.confidence == ConfidenceMeasure::Steps {
        return SentenceFormatter(graph).format_rule(&structure.graph);
    }
    let rule = antecedent_support.and_then(|_| AnchoredRule::new(&structure.graph));
    // "When …, then …" would mislead for a rule that rarely holds.
    let lift = lift.filter(|&lift| lift > 1.0 && lift.is_finite() && antecedent_support > Some(4 * support));
    format_conditional(graph, &structure.graph, rule.as_ref().map(|rule| &rule.site[..]), lift, style)
}

pub(super) fn create_describer<'a>(store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
    let (graph, settings): (_, Settings) = (load_run_graph(store, run)?, run.parse_options()?);
    let style = SentenceStyle::new(&graph, &settings)?;
    Ok(Box::new(move |kind, id| {
        let result = StoredResult { run: run.clone(), kind, id };
        let (structure, counts) = (load_structure(store, &result)?, load_counts(store, &result)?);
        Ok(format_sentence(&graph, &settings, &style, &structure, &counts).into())
    }))
}

pub(super) fn explain_result(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let graph = load_run_graph(store, &result.run)?;
    let (step_formatter, structure) = (StepFormatter::new(&graph, result)?, load_structure(store, result)?);
    let notation = format_pattern(&structure.graph, &graph);
    if result.kind == ResultKind::Anomaly {
        return Ok(Explanation { notation, ..explain_anomaly(store, result, &structure, &step_formatter)? });
    }
    let settings = &step_formatter.settings;
    let counts @ (pattern, support, antecedent_support, lift) = load_counts(store, result)?;
    let ([unit, units], has_antecedent) =
        (settings.get_unit_nouns(), structure.graph.iter_labels().any(Tag::is_preexisting));
    let occurrence_text = format_count(support, "disjoint occurrence", "disjoint occurrences");
    let is_per_occurrence = settings.options.confidence == ConfidenceMeasure::Occurrences;
    let anchored_rule =
        AnchoredRule::new(&structure.graph).filter(|_| is_per_occurrence && result.kind == ResultKind::Rule);
    let measures = match (settings.options.support, antecedent_support) {
        (_, Some(total)) if anchored_rule.is_some() => {
            let share = match lift {
                // Whole percentages cannot distinguish the observed share from the expected one below 10%.
                Some(lift) if 10 * support < total => {
                    let (percent, [part, whole]) =
                        (100.0 * support as f64 / total as f64, [support, total].map(format_number));
                    let expected = match percent / lift {
                        ..0.05 => "under 0.1%".to_owned(),
                        expected => format!("{expected:.1}%"),
                    };
                    format!("{part} of {whole} ({percent:.1}%), where {expected} is expected; lift {lift:.1}")
                }
                Some(lift) => {
                    format!("{}; lift {lift:.1}", format_observed_share(support, total, support as f64 / lift))
                }
                None => format_share(support, total),
            };
            format!("holds in {share}; in {}", format_count(structure.steps.len() as u64, "step", "steps"))
        }
        (_, Some(total)) if is_per_occurrence => format!("in {} steps", format_share(support, total)),
        (SupportMeasure::Steps, None) => format!("in {}", format_count(support, unit, units)),
        (SupportMeasure::Steps, Some(total)) if !has_antecedent => {
            format!("in {} {units}", format_share(support, total))
        }
        (SupportMeasure::Steps, Some(total)) => {
            format!("in {} {units} with that state before", format_share(support, total))
        }
        (SupportMeasure::Disjoint, None) => occurrence_text,
        (SupportMeasure::Disjoint, Some(total)) if has_antecedent => {
            format!("at {} disjoint occurrences of the condition", format_share(support, total))
        }
        (SupportMeasure::Disjoint, Some(total)) => {
            format!("{occurrence_text}, in {} steps", format_share(structure.steps.len() as u64, total))
        }
    };
    let steps =
        format_truncated_list(structure.steps.iter().map(|&step| step_formatter.format_step(step)), MAX_LISTED_STEPS);
    let mut details = vec![format!("It occurs at {steps}.")];
    let site = anchored_rule.as_ref().map(format_site);
    details.extend(site.map(|site| format!("Its confidence counts each choice of a step and {site} once.")));
    let sentence = format_sentence(&graph, settings, &SentenceStyle::new(&graph, settings)?, &structure, &counts);
    if result.kind == ResultKind::Rule && settings.options.min_outlierness.is_some() {
        let query = "SELECT anomaly_id FROM lode_anomalies WHERE run_id = ? AND rule_id = ? ORDER BY support, 1";
        let mut statement = store.connection().prepare(query)?;
        let ids: Vec<i64> = statement.query_map([result.run.id, result.id], |row| row.get(0))?.try_collect()?;
        let id_list = format_truncated_list(ids.iter().map(i64::to_string), MAX_LISTED_STEPS);
        details.extend((!ids.is_empty()).then(|| format!("Its anomalies, rarest first: {id_list}.")));
    }
    Ok(Explanation {
        notation,
        sentence,
        measures,
        details,
        sql: Some(format!(
            "SELECT {} FROM lode_dynamic_pattern_steps WHERE pattern_id = {pattern}",
            step_formatter.list_columns().join(", ")
        )),
    })
}

pub(super) fn list_matches(
    store: &Store,
    result: &StoredResult,
    options: MatchOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let graph = load_run_graph(store, &result.run)?;
    let step_formatter = StepFormatter::new(&graph, result)?;
    let variables = (0..load_structure(store, result)?.graph.vertices.len()).map(format_variable).collect_vec();
    let columns = step_formatter.list_columns().into_iter().chain(variables.iter().map(String::as_str));
    sink.write_header(&columns.chain(options.exceptions.then_some("saw")).collect_vec())?;
    let mut remaining_count = options.limit.unwrap_or(u64::MAX);
    visit_occurrences(store, result, options.exceptions, |occurrence| {
        if remaining_count > 0 {
            let nodes =
                occurrence.nodes.iter().map(|node| node.map_or(Value::Null, |node| graph.node_name(node).into()));
            let observed = options.exceptions.then(|| Value::Text(format_pattern(occurrence.graph, &graph)));
            sink.write_row(step_formatter.format_cells(occurrence.step).chain(nodes).chain(observed).collect())?;
            remaining_count -= 1;
        }
        Ok(if remaining_count == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })
}

/// The measures count steps, sites or disjoint occurrences, but the rows are all occurrences.
pub(super) fn summarise_matches(store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
    let settings: Settings = result.run.parse_options()?;
    let is_per_occurrence = settings.options.confidence == ConfidenceMeasure::Occurrences;
    let counted_units = match result.kind {
        ResultKind::Anomaly => "the cases in which it occurs, each once".to_owned(),
        ResultKind::Rule if is_per_occurrence => match AnchoredRule::new(&load_structure(store, result)?.graph) {
            Some(rule) => format!("each choice of a step and {} once", format_site(&rule)),
            None => "steps".to_owned(),
        },
        _ if settings.options.support == SupportMeasure::Disjoint => "only occurrences that do not overlap".to_owned(),
        _ => settings.get_unit_nouns()[1].to_owned(),
    };
    let remark = match exceptions {
        false => format!("Each row is one occurrence. The measures count {counted_units}, so there can be more rows."),
        true => format!(
            "Each row is one occurrence of the condition that went otherwise. The measures count {counted_units}, and \
             one occurrence of the rule makes such a case hold, so the numbers can differ."
        ),
    };
    Ok(MatchSummary { row_count: None, remark: Some(remark) })
}

/// `(a) and (b)`
fn format_site(rule: &AnchoredRule) -> String {
    format_list(&rule.site.iter().map(|&vertex| format!("({})", format_variable(vertex))).collect_vec())
}

pub(super) fn prepare_expectation(store: &Store, rule: &StoredResult) -> Result<Expectation> {
    let (columns, rule_id) = (StepFormatter::new(&*load_run_graph(store, &rule.run)?, rule)?.list_columns(), rule.id);
    Ok(Box::new(move |row| {
        let position = columns.iter().zip(row).map(|(column, value)| format!("{column} {value}")).join(", ");
        Some(format!("the change of rule {rule_id} at {position}"))
    }))
}

fn explain_anomaly(
    store: &Store,
    result: &StoredResult,
    structure: &PatternStructure,
    step_formatter: &StepFormatter,
) -> Result<Explanation> {
    let (graph, rule) = (step_formatter.graph, load_rule(store, result)?);
    let expected = load_structure(store, &rule)?.graph;
    let query = "SELECT a.support, u.antecedent_support, a.outlierness
                 FROM lode_anomaly a JOIN lode_rule u ON u.id = a.rule_id WHERE a.id = ?";
    let (support, antecedent_support, outlierness): (u64, u64, f64) =
        store.connection().query_one(query, [result.id], |row| row.try_into())?;
    let format_location = |&step: &StepId| {
        let bindings = structure.bindings.iter().filter(|binding| binding.step == step).map(|binding| {
            let nodes = binding.nodes.iter().map(|&node| quote_name(graph.node_name(node)));
            format!("{} = {}", format_variable(binding.variable), format_truncated_list(nodes, MAX_LISTED_NODES))
        });
        let bindings = bindings.collect_vec();
        step_formatter.format_step(step) + if bindings.is_empty() { "" } else { " with " } + &bindings.join("; ")
    };
    let mut details = vec![format!("Rule {} is {}", rule.id, format_pattern(&expected, graph))];
    details.extend(structure.steps.iter().take(MAX_LISTED_STEPS).map(|step| format!("At {}.", format_location(step))));
    let omitted_count = structure.steps.len().saturating_sub(MAX_LISTED_STEPS) as u64;
    details.extend(
        (omitted_count > 0).then(|| format!("And at {}.", format_count(omitted_count, "more step", "more steps"))),
    );
    let (columns, view) = if structure.bindings.is_empty() { ("", "steps") } else { (", variable, node", "nodes") };
    Ok(Explanation {
        sentence: SentenceFormatter(graph).format_anomaly(&expected, &structure.graph),
        measures: format!(
            "{} rule {} in {} of {} {}, outlierness {outlierness:.3}; {} {}",
            if is_addition(&expected, &structure.graph) { "goes beyond" } else { "breaks" },
            rule.id,
            format_number(support),
            format_number(structure.outlierness_total.unwrap_or(antecedent_support)),
            structure.outlierness_total.map_or(step_formatter.settings.get_unit_nouns()[1], |_| "cases"),
            if structure.steps.len() == 1 { "at" } else { "first at" },
            structure.steps.first().map(format_location).unwrap_or_default(),
        ),
        details,
        sql: Some(format!(
            "SELECT {}{columns} FROM lode_dynamic_anomaly_{view} WHERE anomaly_id = {}",
            step_formatter.list_columns().join(", "),
            result.id
        )),
        ..Explanation::default()
    })
}

/// Formats at most `max_count` items, followed by the count of the rest: `a, b and 7 more`.
fn format_truncated_list(items: impl ExactSizeIterator<Item = String>, max_count: usize) -> String {
    let overflow =
        (items.len() > max_count).then(|| format!("{} more", format_number((items.len() - max_count) as u64)));
    format_list(&items.take(max_count).chain(overflow).collect_vec())
}

/// Formats the steps of a run, with their series name or start time.
struct StepFormatter<'a> {
    graph: &'a Graph,
    settings: Settings,
    ticks: Option<Ticks>,
}

impl<'a> StepFormatter<'a> {
    fn new(graph: &'a Graph, result: &StoredResult) -> Result<Self> {
        let settings: Settings = result.run.parse_options()?;
        Ok(Self { graph, ticks: settings.get_ticks(graph)?, settings })
    }

    fn get_series_name(&self, step: StepId) -> Option<&str> {
        let history = self.graph.history().filter(|_| self.settings.series_count > 1)?;
        Some(&history.series().get(step.series as usize)?.name)
    }

    fn format_time(&self, step: StepId) -> Option<String> {
        self.ticks.map(|ticks| ticks.format_start_time(Tick(step.step)))
    }

    fn format_step(&self, step: StepId) -> String {
        let series = self.get_series_name(step).map(|name| format!(" of series {name}"));
        let time = self.format_time(step).map(|time| format!(" ({time})"));
        format!("step {}{}", step.step, series.or(time).unwrap_or_default())
    }

    fn list_columns(&self) -> Vec<&'static str> {
        let series = (self.settings.series_count > 1).then_some("series");
        series.into_iter().chain(["step"]).chain(self.ticks.map(|_| "time")).collect()
    }

    fn format_cells(&self, step: StepId) -> impl Iterator<Item = Value> {
        let series = self.get_series_name(step).map(Value::from);
        series.into_iter().chain([Value::Integer(step.step.into())]).chain(self.format_time(step).map(Value::Text))
    }
}
