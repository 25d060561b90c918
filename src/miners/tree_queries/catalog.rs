//! The frequent queries of a run by template: the input of rule generation.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::enumerator::TemplateEnumerator;
use super::equivalence::Equivalences;
use super::excerpt::GraphView;
use super::node_types::NodeTypes;
use super::options::Options;
use super::query_ref::QueryRef;
use super::result_sql::{RowSelection, RuleInput, generate_rule_input};
use super::significance::{PatternTest, SignificanceTester};
use crate::Result;
use crate::levelwise::Statement;
use crate::pattern::tree::Template;
use crate::search::{Ratio, RunContext};
use crate::sql::{FrequencyTable, Relation};

pub(super) struct Catalog<'a> {
    pub view: &'a GraphView,
    /// Resolved against the graph.
    pub options: &'a Options,
    pub enumerator: TemplateEnumerator,
    /// `None` if the results are not tested.
    pub tester: Option<SignificanceTester<'a>>,
    pub node_types: Option<&'a NodeTypes>,
    /// Whether the entries were loaded from the store, so that they lack the rows which `mention` excludes.
    pub has_only_stored_rows: bool,
    /// In ascending order of node count.
    pub entries: Vec<CatalogEntry>,
    entry_indices: FxHashMap<Template, usize>,
}

/// The queries of one template. In SQL, their table is named `q{id}`.
pub(super) struct CatalogEntry {
    /// The template id. The negated id denotes that template without the label of its variable.
    pub id: i64,
    pub template: Template,
    pub equivalences: Equivalences,
    pub table: Arc<Relation>,
    pub stored_rows: StoredRows,
    /// One for each row, or none if the rows are not tested.
    pub tests: Vec<PatternTest>,
    /// The stock SQL of `table`. Generated on first use.
    statement: OnceLock<Arc<Statement>>,
}

/// The rows of a table that are stored as patterns. Their ids are consecutive from `first_id`.
pub(super) enum StoredRows {
    All {
        first_id: i64,
    },
    /// A search with `mention` retains the other rows only as antecedents.
    Subset {
        first_id: i64,
        rows: Vec<u32>,
    },
}

impl StoredRows {
    pub(super) const NONE: Self = Self::Subset { first_id: 0, rows: Vec::new() };

    #[inline]
    pub(super) fn get_pattern_id(&self, row: usize) -> Option<i64> {
        match self {
            Self::All { first_id } => Some(first_id + row as i64),
            Self::Subset { first_id, rows } => {
                rows.binary_search(&(row as u32)).ok().map(|index| first_id + index as i64)
            }
        }
    }
}

impl CatalogEntry {
    pub(super) fn get_query(&self, row: usize) -> QueryRef<'_> {
        QueryRef { template: &self.template, key: self.table.as_table().key(row) }
    }
}

impl<'a> Catalog<'a> {
    /// `antecedent_size` is the node count of the user's antecedent, if the run has one.
    pub(super) fn new(
        view: &'a GraphView,
        options: &'a Options,
        node_types: Option<&'a NodeTypes>,
        antecedent_size: Option<usize>,
    ) -> Self {
        let enumerator = TemplateEnumerator::new(options, view.get_statistics());
        let tester = SignificanceTester::new(view, options, antecedent_size);
        Self {
            view,
            options,
            enumerator,
            tester,
            node_types,
            has_only_stored_rows: false,
            entries: Vec::new(),
            entry_indices: FxHashMap::default(),
        }
    }

    pub(super) fn create_entry(
        &self,
        id: i64,
        template: Template,
        equivalences: Equivalences,
        rows: FrequencyTable,
        stored_rows: StoredRows,
    ) -> CatalogEntry {
        let min_confidence = self.options.get_min_confidence().unwrap_or(Ratio::ZERO);
        let table = Relation::from_table(
            format!("{}{}", if id < 0 { 'u' } else { 'q' }, id.abs()),
            template.get_column_names(),
            rows,
            min_confidence,
        );
        CatalogEntry { id, template, equivalences, table, stored_rows, tests: Vec::new(), statement: OnceLock::new() }
    }

    /// The statement that creates the table of `entry` in another client.
    pub(super) fn get_statement(&self, entry: &CatalogEntry) -> Arc<Statement> {
        let generate_statement = || {
            let mention = self.options.mention.as_deref().filter(|_| self.has_only_stored_rows);
            let mention = mention.and_then(|name| self.view.get_graph().find_node(name.trim())).map(|node| node.0);
            let has_secondary_labels = self.view.get_statistics().secondary_label_count > 0;
            let CatalogEntry { id, template, equivalences, table, .. } = entry;
            generate_rule_input(
                &RuleInput { id: *id, template, equivalences, table },
                RowSelection { mention, has_secondary_labels },
                self.options.get_min_confidence().unwrap_or(Ratio::ZERO),
            )
        };
        entry.statement.get_or_init(generate_statement).clone()
    }

    /// Sets the tests of `entry`, if the run is tested.
    pub(super) fn test_entry(&self, entry: &mut CatalogEntry, context: &RunContext) -> Result<()> {
        if let Some(tester) = &self.tester {
            entry.tests = tester.test_patterns(&entry.template, entry.table.as_table(), context)?;
        }
        Ok(())
    }

    pub(super) fn add_entry(&mut self, entry: CatalogEntry) {
        self.entry_indices.insert(entry.template.clone(), self.entries.len());
        self.entries.push(entry);
    }

    pub(super) fn find_entry(&self, template: &Template) -> Option<&CatalogEntry> {
        self.entry_indices.get(template).map(|&index| &self.entries[index])
    }
}
