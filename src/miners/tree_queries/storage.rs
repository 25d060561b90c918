//! Writes templates and their frequency tables to the store, and loads them again.

use std::cmp::Reverse;

use itertools::Itertools;

use super::catalog::{Catalog, CatalogEntry, StoredRows};
use super::equivalence::Equivalences;
use super::search::CountedTemplate;
use super::text::{QueryFormat, get_default_names};
use crate::levelwise::{Execution, ResolvedQuery, StatementLog};
use crate::pattern::tree::{Column, Key, NodeKind, Template};
use crate::search::{HIGHLIGHT_COUNT, RunContext, StopReason, TopK};
use crate::sql::FrequencyTable;
use crate::store::{ResultKind, ResultWriter, RowBatch, Run, Store, StoreError, TableSpec};
use crate::{Error, Result};

/// A pattern's `family` is its template id, and its `detail` is its key as a JSON array.
pub(super) const PATTERNS: TableSpec =
    TableSpec::for_results(ResultKind::Pattern, &["pattern", "nodes", "edges", "support", "family", "detail"]);
pub(super) const TEMPLATES: TableSpec = TableSpec::new(
    "lode_tree_template",
    &["run_id", "id", "template", "structure", "variables", "constants", "edge_labels", "first_id", "last_id", "sql"],
);

/// The template id of a user's antecedent, in the run that holds its rules. The ids of mined templates start at 1.
pub(super) const USER_TEMPLATE_ID: usize = 0;

const MAX_HIGHLIGHTS_PER_TEMPLATE: usize = 3;

/// The sort key of the highlighted patterns. Simple queries with a constant come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PatternRank {
    variable_count: usize,
    has_no_constant: bool,
    existential_count: usize,
    node_count: usize,
    support: Reverse<u64>,
    id: i64,
}

pub(super) struct PatternWriter {
    frequent_patterns: TopK<PatternRank>,
}

impl PatternWriter {
    pub(super) fn new() -> Self {
        Self { frequent_patterns: TopK::new(HIGHLIGHT_COUNT) }
    }

    /// Stores a template's queries, and adds them to `catalog` if rules or the summary need them.
    pub(super) fn write_template(
        &mut self,
        counted: CountedTemplate,
        catalog: &mut Catalog,
        result_writer: &mut ResultWriter,
        statement_log: &mut StatementLog,
        context: &RunContext,
    ) -> Result<()> {
        let CountedTemplate { id, template, equivalences, statement, standalone_sql, mut queries, .. } = counted;
        let format = QueryFormat::new(&template, &get_default_names(&template));
        statement_log.add_statement(&statement);
        if queries.iter().any(|(_, support)| support == FrequencyTable::OVERFLOW) {
            result_writer.mark_incomplete(StopReason::Overflow);
            queries = queries.filter_and_sort(|_, support| support < FrequencyTable::OVERFLOW);
        }
        if queries.is_empty() {
            return Ok(());
        }

        let [variable_count, existential_count, constant_count] =
            [NodeKind::Variable, NodeKind::Existential, NodeKind::Constant].map(|kind| template.count_nodes(kind));
        let graph = catalog.view.get_graph();
        let mention = catalog.options.mention.as_deref().and_then(|name| graph.find_node(name.trim()));
        let is_stored = |&row: &usize| mention.is_none_or(|node| queries.key(row)[..constant_count].contains(&node.0));
        let rows: Vec<usize> = (0..queries.len()).filter(is_stored).collect();
        let (first_id, node_count) = (result_writer.next_id(), template.tree.node_count());
        let stored_rows = match mention {
            Some(_) => StoredRows::Subset { first_id, rows: rows.iter().map(|&row| row as u32).collect() },
            None => StoredRows::All { first_id },
        };
        let mut entry = catalog.create_entry(id as i64, template, equivalences, queries, stored_rows);
        catalog.test_entry(&mut entry, context)?;
        statement.record_execution(Execution::Native { row_count: rows.len(), call: None });
        write_template_row(result_writer, id, &entry.template, [&statement.description, &standalone_sql], rows.len())?;

        let queries = entry.table.as_table();
        let supports = (first_id..).zip(&rows).map(|(id, &row)| (Reverse(queries.count(row)), id));
        self.frequent_patterns.extend(supports.k_smallest(MAX_HIGHLIGHTS_PER_TEMPLATE).map(|(support, id)| {
            PatternRank {
                variable_count,
                has_no_constant: constant_count == 0,
                existential_count,
                node_count,
                support,
                id,
            }
        }));
        let outcome = rows.chunks(RowBatch::CAPACITY).try_for_each(|chunk| {
            let mut batch = RowBatch::new(PATTERNS);
            for &row in chunk {
                let key = queries.key(row);
                batch.push_text_with(|text| format.push_query(text, graph, key));
                batch.push_count(node_count).push_count(node_count - 1).push_count(queries.count(row));
                batch.push_count(id).push_integer_array(key.iter().copied());
                if let (Some(tester), Some(&test)) = (&catalog.tester, entry.tests.get(row)) {
                    batch.set_test(tester.adjust_query_test(&entry.template, test));
                }
            }
            result_writer.write_results(batch)?;
            result_writer.check_cancelled()
        });
        if catalog.options.get_min_confidence().is_some() || !entry.tests.is_empty() {
            catalog.add_entry(entry);
        }
        outcome
    }

    /// The simplest of the most frequent patterns, in rank order. It is empty only if no pattern was stored.
    pub(super) fn list_frequent_ids(&self) -> Vec<i64> {
        self.frequent_patterns.iter().sorted().map(|rank| rank.id).collect()
    }
}

/// Stores the template of a user's antecedent. Returns a table with its one row, or with none if `frequency` is 0.
pub(super) fn write_antecedent(
    result_writer: &mut ResultWriter,
    query: ResolvedQuery,
    frequency: u64,
    catalog: &Catalog,
) -> Result<CatalogEntry> {
    let ResolvedQuery { template, key, .. } = query;
    let template_text = QueryFormat::new(&template, &get_default_names(&template)).format_template(&template);
    write_template_row(result_writer, USER_TEMPLATE_ID, &template, [&template_text, ""], 0)?;
    let mut rows = FrequencyTable::new(key.len());
    if frequency > 0 {
        rows.push(&key, frequency);
    }
    let equivalences = Equivalences::new(&template);
    Ok(catalog.create_entry(USER_TEMPLATE_ID as i64, template, equivalences, rows, StoredRows::NONE))
}

/// The next `pattern_count` results must be the template's patterns.
fn write_template_row(
    result_writer: &mut ResultWriter,
    id: usize,
    template: &Template,
    [text, sql]: [&str; 2],
    pattern_count: usize,
) -> Result<()> {
    let (mut row, first_id) = (RowBatch::new(TEMPLATES), result_writer.next_id());
    row.push_integer(result_writer.run_id()).push_count(id);
    row.push_text(text).push_text(&serde_json::to_string(template)?);
    row.push_count(template.count_nodes(NodeKind::Variable)).push_count(template.count_nodes(NodeKind::Constant));
    row.push_count(template.columns.iter().filter(|column| matches!(column, Column::EdgeLabel(_))).count());
    row.push_integer(first_id).push_integer(first_id + pattern_count as i64 - 1).push_text(sql);
    result_writer.write_rows(row)
}

/// A row of `lode_tree_template`.
pub(super) struct StoredTemplate {
    pub id: usize,
    pub template: Template,
    /// The ids of its patterns.
    pub first_id: i64,
    pub last_id: i64,
}

/// Returns the templates of `run` in id order.
pub(super) fn load_templates(store: &Store, run: &Run) -> Result<Vec<StoredTemplate>> {
    // A stopped run may not have used all ids of its last template. Those ids belong to the next run.
    let sql = "SELECT id, structure, first_id, min(last_id, ?) FROM lode_tree_template WHERE run_id = ? ORDER BY id";
    let mut statement = store.connection().prepare_cached(sql)?;
    let rows = statement.query_map([*run.ids.end(), run.id], |row| <(usize, String, i64, i64)>::try_from(row))?;
    rows.map(|row| {
        let (id, structure, first_id, last_id) = row?;
        Ok(StoredTemplate { id, template: serde_json::from_str(&structure)?, first_id, last_id })
    })
    .collect()
}

/// Decodes the `detail` of a pattern of `template`.
pub(super) fn decode_key(detail: &str, template: &Template) -> Result<Key> {
    let key: Vec<u32> = serde_json::from_str(detail)?;
    if key.len() == template.columns.len() { Ok(Key::from(&key[..])) } else { Err(create_corruption_error()) }
}

pub(super) fn create_corruption_error() -> Error {
    Error::invalid_data(StoreError::Corrupt)
}

/// Returns the patterns of `stored` in id order.
pub(super) fn load_frequency_table(store: &Store, stored: &StoredTemplate) -> Result<FrequencyTable> {
    let StoredTemplate { template, first_id, last_id, .. } = stored;
    let sql = "SELECT detail, support FROM lode_pattern WHERE id BETWEEN ? AND ? ORDER BY id";
    let mut statement = store.connection().prepare_cached(sql)?;
    let (mut table, mut rows) = (FrequencyTable::new(template.columns.len()), statement.query([first_id, last_id])?);
    while let Some(row) = rows.next()? {
        store.task().check_cancelled()?;
        let detail = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
        table.push(&decode_key(detail, template)?, row.get(1)?);
    }
    if table.len() as i64 == (last_id - first_id + 1).max(0) { Ok(table) } else { Err(create_corruption_error()) }
}

/// Adds the queries of `run` to `catalog`, and tests them.
pub(super) fn load_catalog(store: &Store, run: &Run, catalog: &mut Catalog, context: &RunContext) -> Result<()> {
    context.start_stage(format!("reading run {}", run.id), None);
    for stored in load_templates(store, run)? {
        let (table, equivalences) = (load_frequency_table(store, &stored)?, Equivalences::new(&stored.template));
        let stored_rows = StoredRows::All { first_id: stored.first_id };
        let mut entry = catalog.create_entry(stored.id as i64, stored.template, equivalences, table, stored_rows);
        catalog.test_entry(&mut entry, context)?;
        catalog.add_entry(entry);
    }
    Ok(())
}
