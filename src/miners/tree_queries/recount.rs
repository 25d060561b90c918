//! Counts the results of a stored run in shuffled graphs, for the permutation test.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::enumerator::TemplateLattice;
use super::equivalence::Equivalences;
use super::excerpt::GraphView;
use super::kernel::{count_template, visit_template_rows};
use super::native_count::to_column_filters;
use super::options::Options;
use super::search::TemplateSearch;
use super::significance::{SignificanceTester, is_testable};
use super::storage::{create_corruption_error, load_frequency_table, load_templates};
use crate::Result;
use crate::graph::Graph;
use crate::levelwise::{AdjacencyIndex, search_levels};
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::pattern::tree::{Column, Key, NodeKind, Template};
use crate::search::RunContext;
use crate::statistics::{NullModel, SignificanceOptions};
use crate::store::{Run, Store};

/// The stored queries of one template that some result needs.
struct TemplateQueries {
    /// Without the label columns of constants, because a shuffle may change those labels.
    template: Template,
    /// The values that occur in each column.
    filters: Vec<Option<FixedBitSet>>,
    /// For each key, its index in the list of supports.
    support_indices: FxHashMap<Key, usize>,
}

struct QueryRecounter {
    templates: Vec<TemplateQueries>,
    query_count: usize,
    /// For each result, the index of the support of its query or its consequent.
    support_indices: Vec<usize>,
    /// The options of the search for the smallest p-value. `None` leaves that search to a dry run.
    search_options: Option<Options>,
}

/// A rule's count is its consequent's support. Rules that conclude a label have the null model `columns`.
pub(super) fn prepare_recount(store: &Store, run: &Run) -> Result<Vec<RecountGroup>> {
    let source = store.get_run(Some(run.parent.unwrap_or(run.id)))?;
    let mut statement = store.connection().prepare(
        "SELECT id, id, 0 FROM lode_pattern WHERE id BETWEEN ?1 AND ?2 UNION ALL
         SELECT u.id, u.consequent_id, u.antecedent_id IS NULL AND u.detail LIKE '[%' AND json_extract(u.detail, '$[1]') < 0
         FROM lode_rule u WHERE u.id BETWEEN ?1 AND ?2",
    )?;
    let results: Vec<(i64, i64, Option<bool>)> =
        statement.query_map([run.ids.start(), run.ids.end()], |row| row.try_into())?.try_collect()?;
    let options = Options { significance: SignificanceOptions::default(), ..run.parse_options()? };
    let mut groups = Vec::new();
    for (null_model, search_options) in [(NullModel::Edges, Some(options)), (NullModel::Columns, None)] {
        let members = results.iter().filter(|result| (result.2 == Some(true)) == (null_model == NullModel::Columns));
        let (result_ids, pattern_ids): (Vec<i64>, Vec<i64>) =
            members.map(|&(id, pattern_id, _)| (id, pattern_id)).unzip();
        if !result_ids.is_empty() {
            let counter = QueryRecounter::load(store, &source, &pattern_ids, search_options)?;
            groups.push(RecountGroup { null_model, result_ids, counter: Box::new(counter) });
        }
    }
    Ok(groups)
}

impl QueryRecounter {
    fn load(store: &Store, source: &Run, pattern_ids: &[i64], search_options: Option<Options>) -> Result<Self> {
        let distinct_ids = pattern_ids.iter().copied().sorted_unstable().dedup().collect_vec();
        let (mut templates, mut query_count) = (Vec::new(), 0);
        for stored in load_templates(store, source)? {
            let range = distinct_ids.partition_point(|&id| id < stored.first_id)
                ..distinct_ids.partition_point(|&id| id <= stored.last_id);
            if range.is_empty() {
                continue;
            }
            let (rows, mut template) = (load_frequency_table(store, &stored)?, stored.template.clone());
            template.columns.retain(|column| !matches!(*column, Column::NodeLabel(node) if stored.template.kinds[node] == NodeKind::Constant));
            let columns =
                template.columns.iter().filter_map(|&column| stored.template.find_column(column)).collect_vec();
            let get_key = |index: usize| -> Key {
                let key = rows.key((distinct_ids[index] - stored.first_id) as usize);
                columns.iter().map(|&column| key[column]).collect()
            };
            let support_indices: FxHashMap<Key, usize> = range.map(|index| (get_key(index), index)).collect();
            let filters =
                (0..columns.len()).map(|column| Some(support_indices.keys().map(|key| key[column] as usize).collect()));
            query_count += support_indices.len();
            templates.push(TemplateQueries { template, filters: filters.collect(), support_indices });
        }
        if query_count != distinct_ids.len() {
            return Err(create_corruption_error());
        }
        let support_indices = pattern_ids.iter().map(|id| distinct_ids.partition_point(|other| other < id)).collect();
        Ok(Self { templates, query_count, support_indices, search_options })
    }
}

impl SupportCounter for QueryRecounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let (index, mut supports) = (Arc::new(AdjacencyIndex::new(graph.clone())), vec![0; self.query_count]);
        for TemplateQueries { template, filters, support_indices } in &self.templates {
            visit_template_rows(&index, template, filters, context, |key, support| {
                if let Some(&support_index) = support_indices.get(key) {
                    supports[support_index] = support;
                }
            })?;
        }
        Ok(Recount {
            supports: self.support_indices.iter().map(|&support_index| supports[support_index]).collect(),
            min_ln_p_value: self
                .search_options
                .as_ref()
                .map(|options| find_min_ln_p_value(&index, options, context))
                .transpose()?,
        })
    }
}

/// Searches only the templates that can be tested. No rule has a smaller p-value than its consequent.
fn find_min_ln_p_value(index: &Arc<AdjacencyIndex>, options: &Options, context: &RunContext) -> Result<f64> {
    let search = TemplateSearch::new(&index.graph, &index.statistics, options, context)?;
    let view = GraphView::Local(index.clone());
    let tester = SignificanceTester::new(&view, options, None).expect("the options enable the tests");
    let (mut lattice, mut min_ln_p_value) =
        (TemplateLattice::new(search.enumerator, options.max_constants, false), 0f64);
    search_levels(&mut lattice, options.levelwise.max_nodes, context, |level, templates| {
        for template in templates.iter().filter(|template| is_testable(template)) {
            let equivalences = Equivalences::new(template);
            if equivalences.is_always_redundant() {
                continue;
            }
            let (filters, min_support) =
                (to_column_filters(&search.labels, template), options.levelwise.get_min_support(level.node_count));
            let constant_count = template.count_nodes(NodeKind::Constant);
            let rows = count_template(index, template, min_support, &filters, context)?.filter_and_sort(|key, _| {
                equivalences.is_representative(key)
                    && search.mention.is_none_or(|node| key[..constant_count].contains(&node))
            });
            let tests = tester.test_patterns(template, &rows, context)?;
            min_ln_p_value = tests.iter().map(|test| test.ln_p_value).fold(min_ln_p_value, f64::min);
        }
        Ok(templates)
    })?;
    Ok(min_ln_p_value)
}
