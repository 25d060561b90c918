//! Stores the rules of a search as it proceeds, and then its statements, its summary and its notes.

use super::highlights::HighlightSelector;
use super::rule_table::RuleTable;
use super::search::HornRuleSearch;
use super::{storage, threshold};
use crate::graph::Graph;
use crate::levelwise::StatementLog;
use crate::sql::Dialect;
use crate::store::ResultWriter;
use crate::{Error, Result};

pub(super) struct RuleRecorder<'a, 'w> {
    search: HornRuleSearch<'a>,
    /// The source of label and node names.
    graph: &'a Graph,
    result_writer: &'a mut ResultWriter<'w>,
    selector: HighlightSelector<'a>,
    statement_log: StatementLog,
    first_id: i64,
    frequent_count: usize,
    /// The node count up to which all rules are stored.
    complete_node_count: Option<usize>,
}

impl<'a, 'w> RuleRecorder<'a, 'w> {
    pub(super) fn new(search: HornRuleSearch<'a>, graph: &'a Graph, result_writer: &'a mut ResultWriter<'w>) -> Self {
        result_writer.set_significance(search.options.significance);
        Self {
            search,
            graph,
            selector: HighlightSelector::new(search.relations, search.tester),
            statement_log: StatementLog::default(),
            first_id: result_writer.next_id(),
            result_writer,
            frequent_count: 0,
            complete_node_count: None,
        }
    }

    /// The id that the next rule will get.
    pub(super) fn next_id(&self) -> i64 {
        self.result_writer.next_id()
    }

    pub(super) fn add_table(&mut self, table: RuleTable) -> Result<()> {
        self.frequent_count += table.frequent_count;
        self.selector.add_rules(self.result_writer.next_id(), &table);
        table.statements.iter().for_each(|statement| self.statement_log.add_statement(statement));
        storage::write_rules(&table, self.search.relations, self.graph, self.result_writer)?;
        let node_count = table.shape.node_count();
        if self.search.enumerate_shapes(node_count).last() == Some(table.shape) {
            self.complete_node_count = Some(node_count);
        }
        Ok(())
    }

    /// `outcome` is the result of the search. `keeps_mutual_pairs` is set if the graph is a shuffle that keeps them.
    pub(super) fn finish(self, outcome: Result<()>, dialect: Dialect, keeps_mutual_pairs: bool) -> Result<()> {
        let Self { search: HornRuleSearch { relations, options, tester, context }, result_writer, selector, .. } = self;
        self.statement_log.write(result_writer, dialect)?;
        let next_id = result_writer.next_id();
        let has_significant_reciprocity = tester.is_some() && selector.has_reciprocity_rule();
        let (highlights, closure_note) = selector.select_highlights(next_id, self.graph);
        let has_highlights = !highlights.is_empty();
        result_writer.set_highlights(highlights);
        closure_note.into_iter().for_each(|note| result_writer.add_note(note));
        if has_significant_reciprocity && keeps_mutual_pairs {
            result_writer.add_note(
                "The null model 'edges' keeps mutual pairs, so rules of reciprocity survive it. To check those, \
                 shuffle with `null_model=edges-unpaired`.",
            );
        }
        if let Err(Error::Stopped(_)) = outcome {
            result_writer.add_note(match self.complete_node_count {
                Some(node_count) => format!("It has all rules of up to {node_count} nodes."),
                None => "No level is complete: it may lack rules of any size.".to_owned(),
            });
        }
        outcome?;
        if next_id == self.first_id {
            result_writer.add_note(threshold::diagnose_empty_result(relations, options, self.frequent_count, context)?);
        } else if !has_highlights && options.levelwise.max_nodes < 4 {
            result_writer.add_note("Longer cycles may stand out. Try `max_nodes=4`.");
        }
        Ok(())
    }
}
