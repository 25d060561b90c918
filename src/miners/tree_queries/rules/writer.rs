//! Executes the rule joins in parallel, stores their results in order, and sets the run's summary.

use std::sync::{Arc, OnceLock};

use super::generator::RuleGenerator;
use super::pairing::list_pairings;
use crate::Result;
use crate::levelwise::{Execution, Purpose, Statement, StatementLog};
use crate::miners::tree_queries::catalog::{Catalog, CatalogEntry, StoredRows};
use crate::miners::tree_queries::equivalence::Equivalences;
use crate::miners::tree_queries::kernel::count_template;
use crate::miners::tree_queries::label_mixing::describe_label_mixing;
use crate::miners::tree_queries::native_count::to_column_filters;
use crate::miners::tree_queries::ranking::ResultRanking;
use crate::pattern::tree::NodeKind;
use crate::search::RunContext;
use crate::statistics::has_type_labels;
use crate::store::ResultWriter;
use crate::text::format_count;

/// The number of consequent rows in one join. It bounds the number of rules in memory.
const CHUNK_ROWS: usize = 1024;

/// A run can execute millions of joins that differ only in table and column names, so only the first ones are stored.
const MAX_STORED_STATEMENTS: usize = 2000;

/// The number of patterns that describe the graph in a summary without significant results.
const FREQUENT_PATTERN_COUNT: usize = 5;

pub(in crate::miners::tree_queries) struct RuleWriter {
    /// The id of the run's first result.
    first_id: i64,
    /// The number of catalog entries whose rules are stored.
    entry_count: usize,
    rule_count: usize,
    ranking: ResultRanking,
    /// The first joins. They are stored after all counting statements.
    statements: Vec<Arc<Statement>>,
    statement_count: usize,
}

impl RuleWriter {
    pub(in crate::miners::tree_queries) fn new(first_id: i64, has_user_antecedent: bool) -> Self {
        let ranking = ResultRanking::new(has_user_antecedent);
        Self { first_id, entry_count: 0, rule_count: 0, ranking, statements: Vec::new(), statement_count: 0 }
    }

    /// Stores the rules between the first `entry_count` entries of `catalog`, or from `user_antecedent` to them, except
    /// those that earlier calls have stored.
    pub(in crate::miners::tree_queries) fn write_rules(
        &mut self,
        catalog: &Catalog,
        entry_count: usize,
        user_antecedent: Option<&CatalogEntry>,
        result_writer: &mut ResultWriter,
        context: &RunContext,
    ) -> Result<()> {
        let (entries, old_count) =
            (&catalog.entries[..entry_count], std::mem::replace(&mut self.entry_count, entry_count));
        let label_antecedents = match user_antecedent {
            None => count_label_antecedents(catalog, old_count..entry_count, context)?,
            Some(_) => Vec::new(),
        };
        // Each consequent's index with its antecedents. A larger antecedent can map into an earlier consequent.
        let tasks = (0..entry_count).map(|index| match (user_antecedent, index < old_count) {
            (Some(_), true) => (index, &[][..]),
            (Some(antecedent), false) => (index, std::slice::from_ref(antecedent)),
            (None, is_old) => (index, &entries[if is_old { old_count } else { 0 }..]),
        });
        let tasks =
            tasks.chain(label_antecedents.iter().map(|(index, antecedent)| (*index, std::slice::from_ref(antecedent))));
        let chunks = tasks.filter(|(_, antecedents)| !antecedents.is_empty()).flat_map(|(index, antecedents)| {
            let (entry, pairings) = (&entries[index], Arc::new(OnceLock::new()));
            let row_count = entry.table.row_count();
            (0..row_count)
                .step_by(CHUNK_ROWS)
                .map(move |start| start..row_count.min(start + CHUNK_ROWS))
                .filter(|rows| rows.clone().any(|row| entry.stored_rows.get_pattern_id(row).is_some()))
                .map(move |rows| (index, antecedents, pairings.clone(), rows))
        });
        context.start_stage("rules", Some(chunks.clone().count() as u64));
        let generator = RuleGenerator::new(catalog, user_antecedent.is_some(), context);
        context.par_map_ordered(
            chunks,
            |(index, antecedents, pairings, rows)| {
                generator.generate_chunk(
                    index,
                    pairings
                        .get_or_init(|| list_pairings(antecedents, &entries[index], generator.has_secondary_labels())),
                    rows,
                )
            },
            |chunk| {
                self.statement_count += chunk.statements.len();
                self.statements
                    .extend(chunk.statements.into_iter().take(MAX_STORED_STATEMENTS - self.statements.len()));
                self.rule_count += chunk.rules.len();
                self.ranking.add_rules(result_writer.next_id(), chunk.candidates);
                result_writer.write_results(chunk.rules).map(drop)
            },
        )
    }

    /// Stores the joins, and sets the summary. `frequent_ids` are the patterns that it lists if nothing else qualifies.
    pub(in crate::miners::tree_queries) fn finish(
        self,
        catalog: &Catalog,
        user_antecedent: Option<&CatalogEntry>,
        frequent_ids: &[i64],
        is_complete: bool,
        result_writer: &mut ResultWriter,
        statement_log: &mut StatementLog,
    ) -> Result<()> {
        if result_writer.is_dry_run() {
            return Ok(());
        }
        self.statements.iter().for_each(|statement| statement_log.add_statement(statement));
        if let omitted_count @ 1.. = self.statement_count - self.statements.len() {
            let description = format!("{omitted_count} more joins of this form ran; -v shows all");
            let statement = Statement::new(Purpose::Rules, "", description, String::new());
            statement.record_execution(Execution::Sql { row_count: 0 });
            statement_log.add_statement(&Arc::new(statement));
        }
        statement_log.write(result_writer, catalog.view.get_dialect())?;
        // In an untested run, the highest score among n rules is about ln n by chance. This threshold is skipped if
        // `lhs` or `mention` is set.
        let is_exempt = catalog.tester.is_some() || user_antecedent.is_some() || catalog.options.mention.is_some();
        let min_score = if is_exempt { 0.0 } else { (self.rule_count as f64).ln() };
        let fallback_ids = self.ranking.list_fallback_ids();
        let highlights = self.ranking.select_highlights(catalog, self.first_id..result_writer.next_id(), min_score);
        if !highlights.is_empty() {
            result_writer.set_highlights(highlights);
            return Ok(());
        }
        match catalog.tester {
            Some(_) => result_writer.set_frequent_patterns(frequent_ids.iter().copied().take(FREQUENT_PATTERN_COUNT)),
            None => result_writer.set_highlights(fallback_ids.iter().chain(frequent_ids).copied()),
        }
        if is_complete && catalog.options.get_min_confidence().is_some() {
            create_no_highlight_hint(catalog, user_antecedent, self.rule_count > 0)
                .into_iter()
                .for_each(|hint| result_writer.add_note(hint));
        }
        Ok(())
    }
}

/// Counts the antecedents of the rules that conclude a label: each query of one edge and one variable among the entries
/// at `indices`, without the variable's label. Returns them with the index of their consequents.
fn count_label_antecedents(
    catalog: &Catalog,
    indices: std::ops::Range<usize>,
    context: &RunContext,
) -> Result<Vec<(usize, CatalogEntry)>> {
    let is_enabled = catalog.enumerator.has_node_labels && !catalog.options.no_label_rules;
    let Some(index) = catalog
        .view
        .get_index()
        .filter(|index| is_enabled && catalog.node_types.is_none() && !has_type_labels(&index.graph))
    else {
        return Ok(Vec::new());
    };
    let mut antecedents = Vec::new();
    for (entry_index, entry) in indices.clone().zip(&catalog.entries[indices]) {
        if entry.template.tree.node_count() == 2 && entry.template.count_nodes(NodeKind::Variable) == 1 {
            let template = entry.template.without_variable_label();
            let min_support = catalog.options.levelwise.get_min_support(2);
            let labels = catalog.options.levelwise.resolve_label_filter(&index.graph, &index.statistics)?;
            let rows = count_template(index, &template, min_support, &to_column_filters(&labels, &template), context)?;
            let (equivalences, rows) = (Equivalences::new(&template), rows.filter_and_sort(|_, _| true));
            antecedents
                .push((entry_index, catalog.create_entry(-entry.id, template, equivalences, rows, StoredRows::NONE)));
        }
    }
    Ok(antecedents)
}

/// Whether the graph has node labels that the run ignores and that rules could conclude.
fn has_unused_node_labels(catalog: &Catalog) -> bool {
    let used_labels = catalog.view.get_statistics().nodes_by_label.iter().filter(|&&node_count| node_count > 0);
    !catalog.enumerator.has_node_labels && used_labels.count() > 1 && !has_type_labels(catalog.view.get_graph())
}

/// The note for a run in which no rule qualifies as a highlight.
fn create_no_highlight_hint(
    catalog: &Catalog,
    user_antecedent: Option<&CatalogEntry>,
    has_rules: bool,
) -> Option<String> {
    let (min_support, max_nodes) = (catalog.options.levelwise.get_min_support(0), catalog.options.levelwise.max_nodes);
    let frequency_and_node_count = user_antecedent.map(|entry| {
        (entry.table.as_table().iter().map(|(_, frequency)| frequency).sum::<u64>(), entry.template.tree.node_count())
    });
    Some(match frequency_and_node_count {
        Some((0, _)) => "The antecedent has no answers.".to_owned(),
        Some((frequency, _)) if frequency < min_support => format!(
            "The antecedent has {}, and the stored queries have at least {min_support}. Mine with a lower `min_support`.",
            format_count(frequency, "answer", "answers")
        ),
        Some((_, node_count)) if node_count >= max_nodes => {
            format!("For rules that add something to this antecedent, mine with `max_nodes={}`.", node_count + 1)
        }
        _ if max_nodes < 3 => "Rules that add something to a query need a `max_nodes` of at least 3.".to_owned(),
        _ if !has_rules && min_support == 1 => "No rule is confident enough. Try a lower `min_confidence`.".to_owned(),
        _ if !has_rules => {
            "No rule is confident enough. Try a lower `min_confidence`, or mine with a lower `min_support`.".to_owned()
        }
        _ if catalog.tester.is_some() && user_antecedent.is_some() => return None,
        _ if catalog.tester.is_some() && has_unused_node_labels(catalog) => {
            let hint = "What the node labels explain does not count as a finding. For rules about the labels, use `labels=nodes`.";
            describe_label_mixing(catalog.view.get_graph()).map_or(hint.to_owned(), |mixing| format!("{mixing} {hint}"))
        }
        _ if catalog.tester.is_some() => {
            "Rules without constants are fewer, and need less evidence: try `closing`.".to_owned()
        }
        _ if min_support == 1 => "No rule stands out from chance.".to_owned(),
        _ => "No rule stands out from chance. Mining with a lower `min_support` finds more specific ones.".to_owned(),
    })
}
