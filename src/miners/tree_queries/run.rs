//! The two kinds of run: mining a graph, and deriving rules from a stored run.

use std::sync::Arc;

use super::catalog::Catalog;
use super::error::TreeQueryError;
use super::excerpt::GraphView;
use super::focus;
use super::node_types::NodeTypes;
use super::options::{MINER_NAME, Options, StoredOptions};
use super::pipeline::search_graph;
use super::recorder::{RunRecorder, run_after_stop};
use super::rules::RuleWriter;
use super::search::{SearchObserver, TemplateSearch};
use super::storage::{load_catalog, write_antecedent};
use super::threshold::ThresholdSelector;
use super::transactional;
use super::user_query::{count_frequency, resolve_antecedent};
use super::value_nodes::has_value_nodes;
use crate::levelwise::{AdjacencyIndex, Counting, EngineChoice, StatementLog};
use crate::pattern::tree::Query;
use crate::search::{Limits, Ratio, RuleOptions, RunContext, StopReason};
use crate::statistics::SignificanceOptions;
use crate::store::{GraphInfo, Run, RunBuilder, RunSpec, RunStatus, Store};
use crate::{Error, Result};

/// Mines a stored graph.
pub(super) fn mine_graph(store: &Store, graph: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
    let engine = options.choose_engine()?;
    let run_builder = RunBuilder::new(store, limits);
    let index = Arc::new(AdjacencyIndex::new(run_builder.load_graph(graph)?));
    let AdjacencyIndex { graph: contents, statistics, .. } = &*index;
    let mut options = options.resolve(contents, statistics)?;
    let mut selector =
        options.levelwise.min_support.is_none().then(|| ThresholdSelector::new(&index, &options.levelwise));
    let mut reached_limit = Ok(None);
    if let Some(selector) = &mut selector {
        let select = |context: &RunContext| {
            selector.select_min_support(&TemplateSearch::new(contents, statistics, &options, context)?)
        };
        reached_limit = match run_builder.run_with_limits(select) {
            Err(Error::Stopped(reason @ (StopReason::TimeLimit | StopReason::Memory))) => Ok(Some(reason)),
            outcome => outcome.map(|()| None),
        };
        if reached_limit.is_ok() {
            options.levelwise = selector.selected.clone();
        }
    }
    let node_types = NodeTypes::infer(contents, statistics, options.levelwise.get_labels());
    let stored_options = StoredOptions { options, lhs: None, has_node_types: node_types.is_some() };
    let (view, options) = (GraphView::Local(index.clone()), &stored_options.options);

    let spec = RunSpec { graph, miner: MINER_NAME, options: &stored_options, parent: None };
    run_builder.record(&spec, reached_limit, |reached_limit, result_writer, context| {
        let outcome = if let Some(reason) = reached_limit {
            // The smallest queries take linear time, so they are stored even though threshold selection used the limit.
            let mut options = options.clone();
            options.levelwise.max_nodes = 2;
            result_writer.ignore_cancellation();
            run_after_stop(context, |context| {
                let search = TemplateSearch::new(contents, statistics, &options, context)?;
                let catalog = Catalog::new(&view, &options, node_types.as_ref(), None);
                let mut recorder = RunRecorder::new(&search, catalog, result_writer, None);
                let outcome =
                    search_graph(graph, &index, &search, &EngineChoice::Sqlite(Counting::Native), &mut recorder)
                        .and_then(|()| recorder.start_node_count(3));
                recorder.finish(outcome.and(Err(Error::Stopped(reason))))
            })
        } else {
            let search = TemplateSearch::new(contents, statistics, options, context)?;
            let catalog = Catalog::new(&view, options, node_types.as_ref(), None);
            let mut recorder = RunRecorder::new(&search, catalog, result_writer, selector.as_mut());
            let outcome = search_graph(graph, &index, &search, &engine, &mut recorder);
            recorder.finish(outcome)
        };
        if !contents.node_attributes().is_empty() && !has_value_nodes(contents) {
            result_writer.add_note(
                "These queries ignore the attributes of nodes. To use them, add `focus` or `with_attributes`.",
            );
        }
        if let Some(selected) = selector.map(|selector| selector.selected) {
            result_writer.insert_note(selected.create_threshold_note().to_string());
            if selected != options.levelwise {
                let options = Options { levelwise: selected, ..options.clone() };
                result_writer.update_options(&StoredOptions {
                    options,
                    lhs: None,
                    has_node_types: node_types.is_some(),
                })?;
            }
        }
        outcome
    })
}

/// Records a new run with the rules between the queries of `run`. If `antecedent` is set, it is the only antecedent,
/// and it need not be a stored query.
pub(super) fn mine_rules(
    store: &Store,
    run: &Run,
    antecedent: Option<&Query>,
    min_confidence: Ratio,
    limits: &Limits,
) -> Result<Run> {
    let source = store.get_run(Some(run.parent.unwrap_or(run.id)))?;
    if source.miner != MINER_NAME {
        return Err(Error::invalid_argument(TreeQueryError::WrongMiner { run_id: run.id, miner: source.miner }));
    }
    if matches!(source.status, RunStatus::Running | RunStatus::Failed) {
        return Err(Error::invalid_data(TreeQueryError::UnfinishedRun(source.id)));
    }
    antecedent.map_or(Ok(()), |query| query.check_graph(&source.graph.name)).map_err(Error::invalid_argument)?;
    if let Some(name) = source.options["focus"].as_str() {
        // The search takes no longer than reading its patterns, of which a selective one stores only some.
        let rules = RuleOptions { min_confidence: Some(min_confidence), no_rules: false };
        return focus::mine_graph(
            store,
            &source.graph,
            name,
            &Options { rules, ..source.parse_options()? },
            antecedent,
            limits,
        );
    }
    if transactional::is_transactional_run(&source) {
        if antecedent.is_some() {
            return Err(Error::invalid_argument(TreeQueryError::ConflictsWithGraphSupport("lhs")));
        }
        let rules = RuleOptions { min_confidence: Some(min_confidence), no_rules: false };
        return transactional::mine_collection(
            store,
            &source.graph,
            &Options { rules, ..source.parse_options()? },
            limits,
        );
    }
    let run_builder = RunBuilder::new(store, limits);
    let mut options = Options {
        rules: RuleOptions { min_confidence: Some(min_confidence), no_rules: false },
        #[cfg(feature = "trino")]
        cluster: Default::default(),
        ..source.parse_options()?
    };
    if options.mention.is_some() && antecedent.is_none() {
        return Err(Error::invalid_argument(TreeQueryError::AntecedentsNotStored(source.id)));
    }
    let view = match antecedent {
        None => GraphView::load(store, &source.graph)?,
        Some(_) => GraphView::Local(Arc::new(AdjacencyIndex::new(store.load_graph(&source.graph)?))),
    };
    let (labels, index) = (options.levelwise.get_labels(), view.get_index());
    let resolved = antecedent.zip(index).map(|(query, index)| resolve_antecedent(query, index, labels)).transpose()?;
    let node_types = view.infer_node_types(labels);
    if matches!(&view, GraphView::Excerpt(_, summary) if summary.tests.is_none()) {
        options.significance = SignificanceOptions::DISABLED;
    }
    let stored_options =
        StoredOptions { options, lhs: antecedent.map(Query::to_string), has_node_types: node_types.is_some() };
    let antecedent_size = resolved.as_ref().map(|query| query.template.tree.node_count());
    let mut catalog = Catalog::new(&view, &stored_options.options, node_types.as_ref(), antecedent_size);
    catalog.has_only_stored_rows = true;
    run_builder.run_with_limits(|context| load_catalog(store, &source, &mut catalog, context))?;

    let spec = RunSpec { graph: &source.graph, miner: MINER_NAME, options: &stored_options, parent: Some(source.id) };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        result_writer.set_significance(stored_options.options.significance);
        if let Some(reason) = source.stop_reason {
            result_writer.add_note(format!(
                "Run {} was stopped early, so rules between the queries that it lacks are missing.",
                source.id
            ));
            result_writer.mark_incomplete(reason);
        }
        let antecedent_entry = match resolved.zip(index) {
            Some((query, index)) => {
                let frequency = count_frequency(&query, index, context)?;
                Some(write_antecedent(result_writer, query, frequency, &catalog)?)
            }
            None => None,
        };
        let (mut rule_writer, antecedent) =
            (RuleWriter::new(result_writer.next_id(), antecedent.is_some()), antecedent_entry.as_ref());
        // The same order as in the source run, which stores its rules after each node count from 3.
        let max_nodes = stored_options.options.levelwise.max_nodes;
        let outcome = (max_nodes.min(3)..=max_nodes).try_for_each(|node_count| {
            let entry_count = catalog.entries.partition_point(|entry| entry.template.tree.node_count() <= node_count);
            rule_writer.write_rules(&catalog, entry_count, antecedent, result_writer, context)
        });
        rule_writer.finish(&catalog, antecedent, &[], outcome.is_ok(), result_writer, &mut StatementLog::default())?;
        outcome
    })
}
