//! Stores the results of a search as it proceeds: patterns, the rules of each complete node count, and the summary.

use super::catalog::Catalog;
use super::rules::RuleWriter;
use super::search::{CountedTemplate, SearchObserver, TemplateSearch};
use super::storage::PatternWriter;
use super::threshold::{ThresholdSelector, create_empty_result_hint};
use crate::levelwise::StatementLog;
use crate::search::{Limits, RunContext, TaskContext};
use crate::store::ResultWriter;
use crate::{Error, Result};

/// The rules between the smallest queries are stored together with those of the next node count, unless the run stops.
const MIN_NODES: usize = 2;

/// An upper bound on the number of rules for each query of [`MIN_NODES`] nodes.
const MAX_RULES_PER_SMALL_QUERY: u64 = 4;

/// Runs `work` without the time limit and the cancellation of `context`, to store what a stopped run has completed.
pub(super) fn run_after_stop<T>(context: &RunContext, work: impl FnOnce(&RunContext) -> Result<T>) -> Result<T> {
    RunContext::run_with_limits(&Limits { time_limit: None, ..context.limits().clone() }, &TaskContext::default(), work)
}

pub(super) struct RunRecorder<'a, 'w> {
    search: &'a TemplateSearch<'a>,
    catalog: Catalog<'a>,
    result_writer: &'a mut ResultWriter<'w>,
    /// Set if `min_support` is selected for the graph.
    threshold_selector: Option<&'a mut ThresholdSelector>,
    statement_log: StatementLog,
    pattern_writer: PatternWriter,
    rule_writer: RuleWriter,
    first_id: i64,
    /// The part of `max_results` that is reserved for the rules between the smallest queries.
    reserved_count: u64,
    /// The node counts up to which all queries are stored, rule generation has started, and all rules are stored.
    complete_query_size: usize,
    started_rule_size: usize,
    complete_rule_size: usize,
}

impl<'a, 'w> RunRecorder<'a, 'w> {
    /// The ids of the search's queries must be those of `catalog`.
    pub(super) fn new(
        search: &'a TemplateSearch<'a>,
        catalog: Catalog<'a>,
        result_writer: &'a mut ResultWriter<'w>,
        threshold_selector: Option<&'a mut ThresholdSelector>,
    ) -> Self {
        result_writer.set_significance(search.options.significance);
        Self {
            search,
            catalog,
            threshold_selector,
            statement_log: StatementLog::default(),
            pattern_writer: PatternWriter::new(),
            rule_writer: RuleWriter::new(result_writer.next_id(), false),
            first_id: result_writer.next_id(),
            result_writer,
            reserved_count: 0,
            complete_query_size: 0,
            started_rule_size: 0,
            complete_rule_size: 0,
        }
    }

    /// Stores the remaining rules and the summary. `outcome` is the result of the search.
    pub(super) fn finish(mut self, outcome: Result<()>) -> Result<()> {
        let context = self.search.context;
        let mut outcome = outcome.and_then(|()| {
            self.complete_query_size = self.search.options.levelwise.max_nodes;
            self.write_rules(context)
        });
        if matches!(outcome, Err(Error::Stopped(_))) {
            self.result_writer.ignore_cancellation();
            match run_after_stop(context, |context| self.write_rules(context)) {
                Ok(()) | Err(Error::Stopped(_)) => self.result_writer.add_note(self.describe_complete_sizes()),
                failure => outcome = failure,
            }
        }
        if outcome.as_ref().is_err_and(|error| !matches!(error, Error::Stopped(_))) {
            return outcome;
        }
        let frequent_ids = self.pattern_writer.list_frequent_ids();
        if outcome.is_ok() && frequent_ids.is_empty() {
            self.result_writer.add_note(create_empty_result_hint(self.catalog.view, self.search)?);
            return self.statement_log.write(self.result_writer, self.catalog.view.get_dialect());
        }
        self.rule_writer.finish(
            &self.catalog,
            None,
            &frequent_ids,
            outcome.is_ok(),
            self.result_writer,
            &mut self.statement_log,
        )?;
        outcome
    }

    /// Stores the rules between the complete queries, unless that has been started before.
    fn write_rules(&mut self, context: &RunContext) -> Result<()> {
        let node_count = self.complete_query_size;
        if self.started_rule_size < node_count && self.search.options.get_min_confidence().is_some() {
            self.started_rule_size = node_count;
            let entry_count =
                self.catalog.entries.partition_point(|entry| entry.template.tree.node_count() <= node_count);
            self.rule_writer.write_rules(&self.catalog, entry_count, None, self.result_writer, context)?;
            self.complete_rule_size = node_count;
        }
        Ok(())
    }

    fn describe_complete_sizes(&self) -> String {
        let queries = format!("It holds all queries of up to {} nodes", self.complete_query_size);
        match self.complete_rule_size {
            _ if self.complete_query_size < MIN_NODES => {
                format!("It holds only some of the queries of {MIN_NODES} nodes.")
            }
            _ if self.search.options.get_min_confidence().is_none() => format!("{queries}."),
            0 => format!("{queries}, but not all rules between them."),
            size if size == self.complete_query_size => format!("{queries}, and all rules between them."),
            size => format!("{queries}, and all rules between those of up to {size} nodes."),
        }
    }
}

impl SearchObserver for RunRecorder<'_, '_> {
    fn start_node_count(&mut self, node_count: usize) -> Result<u64> {
        self.complete_query_size = node_count - 1;
        if self.complete_query_size > MIN_NODES {
            self.write_rules(self.search.context)?;
        } else {
            self.reserved_count = MAX_RULES_PER_SMALL_QUERY * (self.result_writer.next_id() - self.first_id) as u64;
        }
        match &mut self.threshold_selector {
            Some(selector) => selector.select_threshold(self.search, node_count),
            None => Ok(self.search.options.levelwise.get_min_support(node_count)),
        }
    }

    fn add_template(&mut self, counted: CountedTemplate) -> Result<()> {
        let context = self.search.context;
        let result_count = (self.result_writer.next_id() - self.first_id) as u64;
        // Past `max_results` nothing can be stored, so pending rules take precedence over these patterns.
        if self.search.mention.is_none()
            && result_count + self.reserved_count + counted.queries.len() as u64 > context.limits().max_results
        {
            self.write_rules(context)?;
        }
        self.pattern_writer.write_template(
            counted,
            &mut self.catalog,
            self.result_writer,
            &mut self.statement_log,
            context,
        )
    }
}
