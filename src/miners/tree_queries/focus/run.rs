//! A run with `focus`: resolves its options, and records its search.

use itertools::Itertools;

use super::antecedent::resolve_antecedent;
use super::condition::{Condition, Terminal};
use super::condition_sql::ConditionTables;
use super::items::{ItemOptions, Items};
use super::level_plan::{LevelPlanner, create_cost_model};
use super::search::FocusedSearch;
use super::typed_graph::TypedGraph;
use crate::graph::{Graph, LabelId};
use crate::levelwise::{CostModel, Engine, suggest_names};
use crate::miners::tree_queries::focus_options::{DEFAULT_MAX_DEPTH, FocusError};
use crate::miners::tree_queries::options::{MINER_NAME, Options, StoredOptions};
use crate::pattern::tree::Query;
use crate::search::{Limits, Ratio, RuleOptions, RunContext, Support, ThresholdNote};
use crate::statistics::SignificanceOptions;
use crate::store::{GraphInfo, ResultWriter, Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

pub(in crate::miners::tree_queries) fn is_focused_run(run: &Run) -> bool {
    run.options["focus"].is_string()
}

/// With `antecedent`, it stores all confident rules that have it, and no others.
pub(in crate::miners::tree_queries) fn mine_graph(
    store: &Store,
    info: &GraphInfo,
    focus: &str,
    options: &Options,
    antecedent: Option<&Query>,
    limits: &Limits,
) -> Result<Run> {
    let (run_builder, engine) = (RunBuilder::new(store, limits), options.choose_engine()?);
    let contents = run_builder.load_graph(info)?;
    record_search(
        run_builder,
        &contents,
        (focus, antecedent),
        options,
        || Ok(info.clone()),
        |_, items, model, _, context| {
            Ok((engine.open_engine(model, context)?, ConditionTables::from_stored_graph(items, info.id, model)))
        },
    )
}

/// Searches `contents`, and records the run. `get_info` is called once the options are known to be valid, and
/// `open_engine` once the run has started.
pub(super) fn record_search<'e>(
    run_builder: RunBuilder,
    contents: &Graph,
    (focus, antecedent): (&str, Option<&Query>),
    options: &Options,
    get_info: impl FnOnce() -> Result<GraphInfo>,
    open_engine: impl FnOnce(
        &GraphInfo,
        &Items,
        &CostModel,
        &mut ResultWriter,
        &RunContext,
    ) -> Result<(Box<dyn Engine + 'e>, ConditionTables)>,
) -> Result<Run> {
    let graph = TypedGraph::new(contents, focus).map_err(Error::invalid_argument)?;
    let conclusions: Vec<String> =
        options.focus.conclusion.iter().map(|name| resolve_conclusion(contents, name)).try_collect()?;
    let is_conclusion = |condition: &Condition| {
        let names = || list_names(condition, graph.get_type_label(graph.focus_type));
        conclusions.is_empty() || names().iter().any(|name| conclusions.contains(&normalise_name(name)))
    };
    let is_selective = options.focus.selective || options.levelwise.min_support.is_none();
    let item_options = ItemOptions {
        min_support: options.levelwise.min_support.map(|support| support.resolve(graph.count_focus_nodes() as u64)),
        max_depth: options.focus.max_depth,
        directions: options.levelwise.directions,
        skips_returns: is_selective,
    };
    let items = run_builder.run_with_limits(|context| Items::find(&graph, &item_options, is_conclusion, context));

    let mut resolved = Options { rules: options.rules.resolve(), ..options.clone() };
    (resolved.focus.focus, resolved.levelwise.labels) = (Some(graph.focus_name.clone()), Some(graph.labels));
    resolved.focus.selective = is_selective;
    if let Ok(items) = &items {
        (resolved.levelwise.min_support, resolved.focus.max_depth) =
            (Some(Support::Count(items.min_support)), Some(items.max_depth));
    }
    let has_default_confidence = !conclusions.is_empty() && options.rules == RuleOptions::default();
    let lowered_confidence = items.as_ref().ok().filter(|_| has_default_confidence).and_then(choose_lower_confidence);
    resolved.rules.min_confidence = lowered_confidence.or(resolved.rules.min_confidence);
    if resolved.rules.no_rules {
        resolved.significance = SignificanceOptions::DISABLED;
    }
    let premises =
        antecedent.zip(items.as_ref().ok()).map(|(query, items)| resolve_antecedent(query, items)).transpose()?;
    resolved.focus.max_conditions = premises.as_ref().map(Vec::len).or(resolved.focus.max_conditions);
    let to_stored =
        |options: Options| StoredOptions { options, lhs: antecedent.map(Query::to_string), has_node_types: false };
    let info = &get_info()?;
    let spec = RunSpec { graph: info, miner: MINER_NAME, options: &to_stored(resolved.clone()), parent: None };
    run_builder.record(&spec, items, |items, result_writer, context: &RunContext| {
        result_writer.set_significance(resolved.significance);
        if item_options.min_support.is_none() {
            result_writer.add_note(ThresholdNote::new(items.min_support).with_flag("selective").to_string());
        }
        if item_options.max_depth.is_none() && items.max_depth < DEFAULT_MAX_DEPTH {
            let depth = items.max_depth;
            result_writer.add_note(format!("Longer paths give too many conditions, so it used `max_depth={depth}`."));
        }
        if let Some(confidence) = lowered_confidence {
            result_writer.add_note(format!("The conclusion is rare, so it used `min_confidence={confidence}`."));
        }
        let model = create_cost_model(&items);
        let (engine, tables) = open_engine(info, &items, &model, result_writer, context)?;
        let planner = LevelPlanner::new(
            &items,
            &model,
            (engine, options.levelwise.counting),
            tables,
            result_writer.run_id(),
            context,
        );
        let max_conditions =
            FocusedSearch::new(&items, &resolved, premises.as_deref(), planner, result_writer, context)?.run()?;
        let mut resolved = resolved.clone();
        resolved.focus.max_conditions = Some(max_conditions);
        result_writer.update_options(&to_stored(resolved))
    })
}

/// Returns twice the share of the most frequent conclusion, rounded up to a percent, if that is below the default
/// `min_confidence`.
fn choose_lower_confidence(items: &Items) -> Option<Ratio> {
    let support = items.items.iter().filter(|item| item.is_conclusion).map(|item| u64::from(item.support)).max()?;
    let percentage = (200 * support).div_ceil(items.graph.count_focus_nodes() as u64);
    format!("{percentage}%").parse().ok().filter(|ratio: &Ratio| ratio.to_f64() < Ratio::HALF.to_f64())
}

/// Letter case, spaces and quotes do not distinguish the values of `conclusion`.
fn normalise_name(name: &str) -> String {
    name.to_lowercase().replace([' ', '\''], "")
}

/// The values of `conclusion` that select `condition`.
fn list_names(condition: &Condition, focus_label: Option<&str>) -> Vec<String> {
    let (value, last_step) = (condition.format_value(), condition.steps.last());
    let node_label = last_step.map_or(focus_label, |step| step.node_label.as_deref());
    let labels = node_label.into_iter().chain(last_step.and_then(|step| step.edge_label.as_deref())).map(str::to_owned);
    let fields = match &condition.terminal {
        Terminal::Attribute(test) if test.field.is_empty() => Vec::new(),
        Terminal::Attribute(test) => {
            node_label.map(|label| format!("{label}.{}", test.field)).into_iter().chain([test.field.clone()]).collect()
        }
        Terminal::Constant(_) => labels.clone().collect(),
    };
    let short_value = value.strip_suffix(&format!(" ({})", node_label.unwrap_or_default())).unwrap_or(&value);
    let separator = if value.starts_with(['<', '>']) { "" } else { "=" };
    let comparisons = fields.iter().map(|field| format!("{field}{separator}{short_value}"));
    comparisons.chain(fields.clone()).chain(labels).chain([short_value.to_owned(), value.clone()]).collect()
}

/// Returns `name` normalised, or an error unless it, or each of its parts, is a name in `graph`.
fn resolve_conclusion(graph: &Graph, name: &str) -> Result<String> {
    let attributes = (0..graph.attributes().len() as u32).map(|index| graph.get_attribute(index));
    let fields = attributes.clone().map(|attribute| attribute.field).dedup();
    let labels = (1..graph.label_count() as u32).map(|label| graph.label_name(LabelId(label)));
    let values = attributes.map(|attribute| attribute.value).chain(graph.nodes().map(|node| graph.node_name(node)));
    let names = fields.chain(labels).chain(values).filter(|name| !name.is_empty());
    let find_unknown = |parts: &[&str]| {
        parts.iter().map(|&part| (part.to_owned(), normalise_name(part))).find(|(_, part)| {
            let is_match = |other: &str| {
                normalise_name(other).strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
            };
            !names.clone().any(is_match)
        })
    };
    let (subject, value) = name.split_once(['=', '<', '>']).unwrap_or((name, ""));
    let mut parts = subject.splitn(2, '.').collect_vec();
    parts.extend(Some(value).filter(|value| !value.is_empty() && !name.contains(['<', '>'])));
    match find_unknown(&parts).filter(|_| find_unknown(&[name]).is_some()) {
        Some((name, _)) => {
            let suggestions = suggest_names(&name, names.clone());
            Err(Error::invalid_argument(FocusError::UnknownConclusion { name, suggestions }))
        }
        None => Ok(normalise_name(name)),
    }
}
