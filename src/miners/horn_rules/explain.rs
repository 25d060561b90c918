//! The explanation, the matches and the matched subgraph of a Horn rule.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use super::model_report::ModelReporter;
use super::model_rule::ModelRule;
use super::sentence::{NodeLabels, assign_letters, describe_rule};
use super::stored_rule::{HornRule, get_run_labels};
use crate::Result;
use crate::levelwise::{AnswerSqlGenerator, to_subgraph_pattern};
use crate::pattern::simulation::SubgraphCollector;
use crate::report::{Describer, Explanation, MatchOptions, RowSink, Subgraph};
use crate::store::{Run, Store, StoredResult};
use crate::text::{format_count, format_observed_share, format_share};

pub(super) fn explain_rule(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let rule = HornRule::load(store, &result.run, result.id)?;
    let HornRule { support, antecedent_support, label_support, pca_support, circular_support, lift, .. } = rule;
    let exceptions = format_count(antecedent_support - support, "exception", "exceptions");
    let letters = assign_letters(&rule);
    let mut details = vec![
        format!("In the notation, {} is x1 and {} is x2.", letters[0], letters[letters.len() - 1]),
        format!("It has {exceptions}, which may be missing edges. The SELECT lists the pairs for which it holds."),
        format!("Head coverage: it accounts for {} such edges.", format_share(support, label_support)),
        format!("PCA confidence: it holds for {} where some such edge is known.", format_share(support, pca_support)),
    ];
    let merged_support = support - rule.distinct_support.unwrap_or(support);
    if merged_support == support {
        details.push("It is obvious: it holds only where two of its nodes are the same node.".to_owned());
    } else if merged_support > 0 {
        let share = format_share(merged_support, support);
        details.push(format!("In {share} pairs it holds only because two of its nodes are the same node."));
    }
    details.extend((circular_support > 0).then(|| {
        format!("In {} pairs the antecedent needs the added edge itself.", format_share(circular_support, support))
    }));
    let share = match store.get_significance(result)? {
        Some(significance) => format_observed_share(support, antecedent_support, significance.expected_support),
        None => format_share(support, antecedent_support),
    };
    let labels = get_run_labels(&result.run)?;
    let other_paths: Vec<_> = rule.antecedent[1..].iter().chain([&rule.head]).collect();
    let sql_generator = AnswerSqlGenerator::new(store, &result.run.graph, labels)?;
    Ok(Explanation {
        notation: rule.to_string(),
        sentence: describe_rule(&rule, labels, &NodeLabels::load(store, &result.run.graph)?),
        measures: format!("holds for {share}, lift {lift:.1}"),
        details,
        sql: Some(sql_generator.generate_sql(&rule.antecedent[0], &other_paths)),
    })
}

pub(super) fn create_describer<'a>(store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
    let (labels, node_labels) = (get_run_labels(run)?, NodeLabels::load(store, &run.graph)?);
    let model_reporter = OnceCell::new();
    Ok(Box::new(move |_, id| {
        let Some(rule) = ModelRule::find(store, run, id)? else {
            return Ok(describe_rule(&HornRule::load(store, run, id)?, labels, &node_labels).into());
        };
        let reporter = match model_reporter.get() {
            Some(reporter) => reporter,
            None => ModelReporter::new(store, run).map(|reporter| model_reporter.get_or_init(|| reporter))?,
        };
        Ok(reporter.describe_rule(&rule.structure).into())
    }))
}

pub(super) fn list_matches(
    store: &Store,
    result: &StoredResult,
    options: MatchOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let rule = HornRule::load(store, &result.run, result.id)?;
    #[cfg(feature = "trino")]
    if result.run.graph.is_remote {
        let remote =
            crate::levelwise::cluster::RemoteQuery::new(store, &result.run.graph, get_run_labels(&result.run)?)?;
        let antecedent = remote.select_answers(&rule.antecedent[0], &Vec::from_iter(&rule.antecedent[1..]));
        let operator = if options.exceptions { "EXCEPT" } else { "INTERSECT" };
        let select = format!("{antecedent} {operator} {}", remote.select_answers(&rule.head, &[]));
        return remote.list_rows(&select, 2, options.limit.unwrap_or(u64::MAX), |row| {
            sink.write_row(row.into_iter().map(crate::report::Value::Text).collect())
        });
    }
    let graph = store.load_graph(&result.run.graph)?;
    let mut remaining_rows = 0..options.limit.unwrap_or(u64::MAX);
    rule.for_each_pair(store, &result.run, options.exceptions, |source, target| {
        if remaining_rows.next().is_some() {
            sink.write_row([source, target].map(|node| graph.node_name(node).into()).into())?;
        }
        Ok(if remaining_rows.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })
}

/// Returns the nodes and edges of all matches of the antecedent and the head between supporting pairs.
pub(super) fn get_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let (rule, graph) = (HornRule::load(store, &result.run, result.id)?, store.load_graph(&result.run.graph)?);
    let mut pairs = Vec::new();
    rule.for_each_pair(store, &result.run, false, |source, target| {
        pairs.push((source, target));
        Ok(ControlFlow::Continue(()))
    })?;
    let (labels, mut collector) = (get_run_labels(&result.run)?, SubgraphCollector::new(&graph, store.task()));
    for path in rule.antecedent.iter().chain([&rule.head]) {
        collector.add_path_matches(&to_subgraph_pattern(path, labels), &pairs)?;
    }
    let elements = collector.into_elements();
    Ok(Subgraph::from_elements(graph, elements))
}
