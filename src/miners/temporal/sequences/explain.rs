//! Explains, matches and draws the stored sequences, rules and anomalies of a run.

use std::sync::Arc;

use itertools::Itertools;

use super::matches_sql::generate_sql;
use super::outcomes::{Outcome, list_outcomes};
use super::search::SequenceSearch;
use super::step::{Role, SentenceWriter, Step, format_sequence};
use super::storage::{load_anomaly, load_sequence};
use super::timelines::{Occurrence, SymbolId, Timelines};
use crate::Result;
use crate::graph::{Graph, TimeUnit};
use crate::miners::temporal::edge_types::Direction;
use crate::miners::temporal::explain::{NOT_FOLLOWED, describe_measures, describe_timing, to_max_row_count};
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::storage::Rule;
use crate::pattern::name::quote_name;
use crate::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol};
use crate::report::{Describer, Expectation, Explanation, MatchOptions, RowSink, Subgraph, Value};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, ResultKind, Run, Store, StoredResult};
use crate::text::{format_count, format_list, format_number, format_share};

const MAX_LISTED_NODES: usize = 5;

/// The timelines of a graph, built with the settings of a run.
pub(super) struct SequenceReplay {
    pub graph: Arc<Graph>,
    pub settings: RunSettings,
    pub timelines: Timelines,
    symbol_matches: Vec<Vec<u32>>,
    pub context: RunContext,
}

impl SequenceReplay {
    pub fn new(graph: Arc<Graph>, settings: RunSettings, time_span: (i64, i64), context: &RunContext) -> Result<Self> {
        let timelines = Timelines::build(&graph, &settings, time_span, context)?;
        let symbol_matches = timelines.list_symbol_matches();
        Ok(Self { graph, settings, timelines, symbol_matches, context: context.clone() })
    }

    /// Covers the data that the run with `settings` was mined on.
    pub fn from_mined_data(store: &Store, graph: &GraphInfo, settings: RunSettings) -> Result<Self> {
        let (graph, time_span) = (store.load_graph(graph)?, settings.time_span);
        RunContext::run_with_limits(&Limits::default(), store.task(), |context| {
            Self::new(graph, settings, time_span, context)
        })
    }

    pub fn to_search(&self) -> SequenceSearch<'_> {
        let Self { timelines, symbol_matches, settings, context, .. } = self;
        SequenceSearch { timelines, symbol_matches, settings, min_support: settings.get_min_support(), context }
    }

    pub fn find_symbol(&self, step: &Step) -> Option<SymbolId> {
        self.timelines.find_symbol(&self.graph, step)
    }

    pub fn match_steps(&self, steps: &[Step]) -> Vec<u32> {
        let symbols: Option<Vec<_>> = steps.iter().map(|step| self.find_symbol(step)).collect();
        symbols.map_or_default(|symbols| self.to_search().match_steps(&symbols))
    }

    pub fn list_outcomes(&self, steps: &[Step], consequent: Option<&Step>) -> Vec<Outcome<'_>> {
        list_outcomes(&self.timelines, &self.match_steps(steps), consequent.and_then(|step| self.find_symbol(step)))
    }

    /// Returns the first edge of `observation` that matches `step`, which must hold there.
    pub fn get_occurrence(&self, observation: u32, step: &Step) -> &Occurrence {
        self.timelines.get_occurrence(observation, self.find_symbol(step).expect("the step holds at the observation"))
    }

    /// Returns the columns that name a subject.
    pub fn list_subject_columns(&self) -> &'static [&'static str] {
        &["node", "partner"][..self.settings.options.shared.unwrap_or(1)]
    }

    pub fn format_subject(&self, observation: u32) -> Vec<Value> {
        let subject = self.timelines.get_subject(observation);
        let nodes = [subject.node, subject.partner].into_iter().take(self.list_subject_columns().len());
        nodes.map(|node| self.graph.node_name(node).into()).collect()
    }

    pub fn format_time(&self, time: i64) -> Value {
        let scale = self.graph.time_scale();
        if scale.unit == TimeUnit::UnixSeconds {
            Value::Text(scale.format_time(time))
        } else {
            scale.to_value(time).into()
        }
    }
}

/// A stored pattern, or a stored rule with its two sides.
struct StoredSteps {
    settings: RunSettings,
    steps: Vec<Step>,
    support: u64,
    rule: Option<(Rule, Step)>,
}

impl StoredSteps {
    /// An anomaly gives its rule.
    fn load(store: &Store, result: &StoredResult) -> Result<Self> {
        let rule = match result.kind {
            ResultKind::Pattern => None,
            ResultKind::Rule => Some(Rule::load(store, result.id)?),
            ResultKind::Anomaly => Some(Rule::load(store, load_anomaly(store, result.id)?.0)?),
        };
        let sequence = load_sequence(store, rule.map_or(result.id, |rule| rule.antecedent_id))?;
        let load_consequent =
            |rule: Rule| load_sequence(store, rule.consequent_id).map(|mut event| (rule, event.steps.remove(0)));
        let (settings, rule) = (RunSettings::from_run(&result.run)?, rule.map(load_consequent).transpose()?);
        Ok(Self { settings, steps: sequence.steps, support: sequence.support, rule })
    }

    /// Returns the outcomes that are matches of `result`, or with `exceptions` the triggers without a consequent.
    fn select_outcomes<'a>(
        &self,
        replay: &'a SequenceReplay,
        result: &StoredResult,
        exceptions: bool,
    ) -> Vec<Outcome<'a>> {
        let mut outcomes = replay.list_outcomes(&self.steps, self.rule.as_ref().map(|(_, consequent)| consequent));
        outcomes.retain(|outcome| match result.kind {
            ResultKind::Pattern => true,
            ResultKind::Rule if exceptions => outcome.follower.is_none(),
            ResultKind::Rule => outcome.is_minimal,
            ResultKind::Anomaly => outcome.is_deviation(),
        });
        outcomes
    }
}

pub(in crate::miners::temporal) fn create_describer<'a>(store: &'a Store, run: &Run) -> Result<Describer<'a>> {
    let writer = SentenceWriter::new(&RunSettings::from_run(run)?)?;
    Ok(Box::new(move |kind, id| {
        if kind == ResultKind::Pattern {
            return Ok(writer.describe_sequence(&load_sequence(store, id)?.steps).into());
        }
        let rule = Rule::load(store, id)?;
        let (antecedent, consequent) =
            (load_sequence(store, rule.antecedent_id)?, load_sequence(store, rule.consequent_id)?);
        Ok(writer.describe_rule(&antecedent.steps, &consequent.steps[0], Some(&rule.measures)).into())
    }))
}

pub(in crate::miners::temporal) fn explain_result(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let StoredSteps { settings, steps, support, rule } = StoredSteps::load(store, result)?;
    let (writer, antecedent) = (SentenceWriter::new(&settings)?, format_sequence(&steps, &settings));
    let Some((rule, consequent)) = rule else {
        let measures = match settings.options.distinct_nodes {
            true => format!("happens at {} nodes", format_share(support, settings.candidate_count)),
            false => format!("happens {}", format_count(support, "time", "times")),
        };
        let sentence = writer.describe_sequence(&steps);
        let sql = Some(generate_sql(&result.run, &settings, &steps, None)?);
        return Ok(Explanation { notation: antecedent, sentence, measures, sql, ..Explanation::default() });
    };
    let consequent_text = format_sequence(std::slice::from_ref(&consequent), &settings);
    if result.kind == ResultKind::Rule {
        let hits = format_share(rule.measures.hit_count, rule.measures.trigger_count);
        let details = [format!("{hits} triggers were followed in time.")];
        return Ok(Explanation {
            notation: format!("{antecedent} => {consequent_text}"),
            sentence: writer.describe_rule(&steps, &consequent, Some(&rule.measures)),
            measures: describe_measures(&rule, &settings),
            details: details.into_iter().chain(describe_timing(&rule, &settings)).collect(),
            sql: Some(generate_sql(&result.run, &settings, &steps, Some(&consequent))?),
        });
    }
    let (_, deviation_count, detail) = load_anomaly(store, result.id)?;
    let nodes = &detail.deviating_nodes;
    let overflow = nodes.len().checked_sub(MAX_LISTED_NODES).filter(|&count| count > 0);
    let names = nodes.iter().take(MAX_LISTED_NODES).map(|name| quote_name(name));
    let names = names.chain(overflow.map(|count| format!("{} more", format_number(count as u64)))).collect_vec();
    let (condition, outcome) = (writer.format_clause(&steps), writer.format_outcome(&consequent));
    let trigger_count = rule.timing.map_or(rule.measures.trigger_count, |timing| timing.uncensored_trigger_count);
    let censored = match rule.measures.trigger_count - trigger_count {
        0 => String::new(),
        count => format!(", not counting {} whose data ends too early to tell", format_number(count)),
    };
    Ok(Explanation {
        notation: format!("{antecedent} then not {consequent_text}"),
        sentence: format!("{} did not follow the rule that when {condition}, {outcome}.", format_list(&names)),
        measures: format!(
            "breaks rule {} in {} cases{censored}",
            rule.id,
            format_share(deviation_count, trigger_count)
        ),
        details: Vec::new(),
        sql: Some(format!("SELECT node FROM lode_temporal_deviations WHERE anomaly_id = {}", result.id)),
    })
}

pub(in crate::miners::temporal) fn list_matches(
    store: &Store,
    result: &StoredResult,
    options: MatchOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let stored = StoredSteps::load(store, result)?;
    let replay = SequenceReplay::from_mined_data(store, &result.run.graph, stored.settings.clone())?;
    let columns: &[_] = match result.kind {
        ResultKind::Pattern => &["time"],
        ResultKind::Rule if !options.exceptions => &["triggered", "followed", "lag"],
        _ => &["triggered", "outcome", "next"],
    };
    sink.write_header(&[replay.list_subject_columns(), columns].concat())?;
    let (timelines, last_step) = (&replay.timelines, &stored.steps[stored.steps.len() - 1]);
    for outcome in
        stored.select_outcomes(&replay, result, options.exceptions).iter().take(to_max_row_count(options.limit))
    {
        let (mut row, time) =
            (replay.format_subject(outcome.trigger), replay.get_occurrence(outcome.trigger, last_step).time);
        row.push(replay.format_time(time));
        if let Some(follower) = outcome.follower {
            let lag = replay.graph.time_scale().to_value(follower.time.saturating_sub(time).max(0));
            row.extend([replay.format_time(follower.time), lag.into()]);
        } else if result.kind != ResultKind::Pattern {
            let censored_text = if timelines.has_event_ticks { "ended" } else { "still open" };
            row.push(if outcome.is_censored { censored_text } else { NOT_FOLLOWED }.into());
            let next = timelines.iter_windows(&[outcome.trigger], false).next();
            row.push(next.map_or(Value::Null, |next| {
                let step = timelines.get_symbol(timelines.get_symbols(next)[0]).to_step(&replay.graph);
                Value::Text(format_sequence(&[step], &replay.settings))
            }));
        }
        sink.write_row(row)?;
    }
    Ok(())
}

pub(in crate::miners::temporal) fn prepare_expectation(store: &Store, rule: &StoredResult) -> Result<Expectation> {
    let steps = load_sequence(store, Rule::load(store, rule.id)?.consequent_id)?.steps;
    let event = match &steps[..] {
        [step] if step.is_activity() => quote_name(&step.name),
        _ => format_sequence(&steps, &RunSettings::from_run(&rule.run)?),
    };
    Ok(Box::new(move |row| match row {
        [.., time, outcome, _] if *outcome == NOT_FOLLOWED.into() => Some(format!("{event} after {time}")),
        _ => None,
    }))
}

/// Holds the edge of each step of each match, and of its consequent. An earlier step has the latest edge that fits.
pub(in crate::miners::temporal) fn build_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let stored = StoredSteps::load(store, result)?;
    let replay = SequenceReplay::from_mined_data(store, &result.run.graph, stored.settings.clone())?;
    let (steps, observations) = (&stored.steps, &replay.timelines.observations);
    let prefix_matches = (1..steps.len()).map(|length| replay.match_steps(&steps[..length])).collect_vec();
    let (mut subgraph, mut edge_indices) = (Subgraph::new(replay.graph.clone()), Vec::new());
    for Outcome { trigger, follower, .. } in stored.select_outcomes(&replay, result, false) {
        subgraph.add_node(replay.timelines.get_subject(trigger).node, "u");
        let (mut observation, mut occurrences) = (trigger, Vec::from_iter(follower.map(|follower| (follower, "then"))));
        for (index, step) in steps.iter().enumerate().rev() {
            if let Some(matches) = prefix_matches.get(index) {
                let precedes =
                    |&other: &u32| other < observation && observations[other as usize].window.start <= observation;
                observation = matches[matches.partition_point(precedes) - 1];
            }
            occurrences.push((replay.get_occurrence(observation, step), "when"));
        }
        for (occurrence, role) in occurrences {
            subgraph.add_node(occurrence.neighbour, role);
            edge_indices.push(occurrence.edge_index as usize);
        }
    }
    subgraph.edges =
        edge_indices.into_iter().sorted_unstable().dedup().map(|index| replay.graph.edges()[index]).collect();
    Ok(subgraph)
}

pub(in crate::miners::temporal) fn draw_result(store: &Store, result: &StoredResult) -> Result<Figure> {
    let StoredSteps { settings, steps, rule, .. } = StoredSteps::load(store, result)?;
    let draw_step = |step: &Step, style| {
        let focus = Node::new(settings.get_single_focus().unwrap_or("u"), "", Shape::Round, Style::Accent);
        let neighbour = match step.role {
            Role::Constant => Node::from_name(&step.name, "", Shape::Box, style),
            Role::Label => Node::new("some", &step.name, Shape::Dotted, style),
            Role::Partner => Node::new("v", "the partner", Shape::Round, style),
            Role::Other => Node::new("some", "not the partner", Shape::Dotted, style),
        };
        let endpoints = if step.direction == Direction::In { [1, 0] } else { [0, 1] };
        let edge = Edge::new(endpoints, step.direction != Direction::Undirected, &step.label, style);
        Diagram { layout: Layout::Layered, nodes: vec![focus, neighbour], edges: vec![edge] }
    };
    let headings = std::iter::once("When").chain(std::iter::repeat("And then"));
    let (heading, style) = if result.kind == ResultKind::Anomaly {
        ("This does not follow", Style::Removed)
    } else {
        ("This follows", Style::Added)
    };
    let panels = headings.zip(steps.iter().map(|step| draw_step(step, Style::Plain)));
    let consequent = rule.as_ref().map(|(_, consequent)| (heading, draw_step(consequent, style)));
    Ok(Figure::new(if rule.is_some() { "The rule" } else { "The sequence" }, panels.chain(consequent))
        .with_legend_entry(Symbol::Node(Shape::Round), Style::Accent, "the node that it is about"))
}
