//! The levelwise search over templates, in the steps of the paper. For each template of a level:
//!
//! 1. Find the frequency tables of its parents. If one is empty, so is the template's.
//! 2. Join them into its candidate table.
//! 3. Count the answers of each candidate, and keep those that reach the minimum support.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::count_plan::CountPlanner;
use super::enumerator::{TemplateEnumerator, TemplateLattice};
use super::equivalence::Equivalences;
use super::native_count::NativeCount;
use super::options::Options;
use super::result_sql::generate_results;
use super::text::{QueryFormat, get_default_names};
use crate::graph::Graph;
use crate::levelwise::{
    AdjacencyIndex, Atom, CountSpec, Engine, Generator, GraphStatistics, GraphTables, LabelFilter, Level, Plan,
    Statement, Table, Variable, resolve_node, search_levels,
};
use crate::pattern::tree::{Column, Mapping, NodeKind, Template};
use crate::search::RunContext;
use crate::sql::FrequencyTable;
use crate::{Error, Result};

/// The frequency tables by template. They include non-canonical and redundant rows.
type TableMap = FxHashMap<Template, Arc<Table>>;

/// The result of one plan.
pub(super) struct CountedTemplate {
    /// Later statements refer to the frequency table as `f{id}`.
    pub id: usize,
    pub template: Template,
    pub equivalences: Equivalences,
    /// Its frequency table, which also has the rows that are not canonical.
    pub table: Arc<Table>,
    /// The last statement of the plan. Its description is the template in the notation.
    pub statement: Arc<Statement>,
    /// One SELECT that computes the stored rows from the graph. Empty if there are no queries.
    pub standalone_sql: String,
    /// The frequent queries, sorted: cores only, and one for each orbit under the automorphisms.
    pub queries: FrequencyTable,
}

/// Receives the progress of a search.
pub(super) trait SearchObserver {
    /// Called when all smaller templates have been added. Returns the minimum support for `node_count` nodes.
    fn start_node_count(&mut self, node_count: usize) -> Result<u64>;

    fn add_template(&mut self, counted: CountedTemplate) -> Result<()>;
}

/// The graph of a search.
#[derive(Clone, Copy)]
pub(super) struct SearchInput<'a> {
    pub tables: &'a GraphTables,
    /// `None` if the edges are not in memory.
    pub index: Option<&'a Arc<AdjacencyIndex>>,
}

pub(super) struct TemplateSearch<'a> {
    /// Resolved against the graph.
    pub options: &'a Options,
    pub statistics: &'a GraphStatistics,
    pub enumerator: TemplateEnumerator,
    pub labels: LabelFilter,
    /// The id of the node that `options.mention` names, in the engine's numbering.
    pub mention: Option<u32>,
    /// The label under which each node with several labels is stored as a constant.
    constant_labels: FxHashMap<u32, u32>,
    pub context: &'a RunContext,
}

/// A template that is ready to be counted.
struct CountJob {
    id: usize,
    template: Template,
    /// The template in the notation.
    description: String,
    equivalences: Equivalences,
    min_support: u64,
    /// A node that one of the constants must equal.
    mention: Option<u32>,
}

impl<'a> TemplateSearch<'a> {
    /// Only the names of `graph` are read, so it may be an excerpt.
    pub(super) fn new(
        graph: &Graph,
        statistics: &'a GraphStatistics,
        options: &'a Options,
        context: &'a RunContext,
    ) -> Result<Self> {
        let mention = options.mention.as_deref().map(|name| resolve_node(graph, name)).transpose();
        let labels = options.levelwise.resolve_label_filter(graph, statistics)?;
        let is_allowed = |label: &u32| labels.node_labels.is_empty() || labels.node_labels.contains(label);
        let choose_label = |node| graph.iter_node_labels(node).map(|label| label.0).find(is_allowed);
        let constant_labels =
            graph.secondary_labels().iter().filter_map(|&(node, _)| Some((node.0, choose_label(node)?))).collect();
        Ok(Self {
            options,
            statistics,
            enumerator: TemplateEnumerator::new(options, statistics),
            labels,
            constant_labels,
            mention: mention.map_err(Error::invalid_argument)?,
            context,
        })
    }

    /// Passes every counted template to `observer`, in ascending node count. The order depends only on the options.
    pub(super) fn run(
        &self,
        input: SearchInput,
        engine: &mut dyn Engine,
        observer: &mut dyn SearchObserver,
    ) -> Result<()> {
        let Options { levelwise, max_constants, keep_padded, .. } = self.options;
        let mut lattice = TemplateLattice::new(self.enumerator, *max_constants, *keep_padded);
        let generator = &mut Generator::new(&input.tables.model, engine.get_dialect());
        let [mut previous_level, mut current_size, mut previous_size] = <[TableMap; 3]>::default();
        let (mut job_count, mut min_support) = (0, 0);
        search_levels(&mut lattice, levelwise.max_nodes, self.context, |Level { node_count, depth }, templates| {
            if depth == 0 {
                previous_size = std::mem::take(&mut current_size);
                min_support = observer.start_node_count(node_count)?;
            }
            let (mut jobs, mut parents) = (Vec::new(), Vec::new());
            for template in templates {
                self.context.check_cancelled()?;
                if let Some(tables) = self.find_parents(&template, &previous_level, &previous_size)
                    && let Some(job) = self.create_job(job_count + 1, template, min_support)
                {
                    job_count += 1;
                    if tables.iter().all(|parent| parent.table.row_count() > 0) {
                        jobs.push(Arc::new(job));
                        parents.push(tables);
                    }
                }
            }
            previous_level.clear();

            let mut plans = Vec::new();
            for (job, parents) in jobs.iter().zip(parents) {
                self.context.check_cancelled()?;
                plans.push(self.create_plan(job, parents, input, generator));
            }
            let tables = plans.iter().map(|plan| (plan.count.clone(), !plan.candidates.is_empty())).collect_vec();
            let stage = format!("trees of {node_count} nodes, level {} of {node_count}", depth + 1);
            self.context.start_stage(stage, Some(jobs.len() as u64));
            let mut remaining_jobs = jobs.into_iter().zip(tables);
            engine.execute_plans(plans, self.context, &mut |queries| {
                let (job, (table, has_candidates)) = remaining_jobs.next().expect("each plan has a job");
                if table.row_count() > 0 {
                    previous_level.insert(job.template.clone(), table.clone());
                }
                if node_count < levelwise.max_nodes {
                    current_size.insert(job.template.clone(), table.clone());
                }
                observer.add_template(self.describe_result(&job, &table, has_candidates, queries, input, generator))
            })?;
            Ok(previous_level.keys().cloned().collect())
        })
    }

    /// Step 1. Returns the parents in ascending order of row count, or `None` if `previous_level`, which has
    /// only non-empty tables, lacks one.
    fn find_parents(
        &self,
        template: &Template,
        previous_level: &TableMap,
        previous_size: &TableMap,
    ) -> Option<Vec<Atom>> {
        let find_table = |tables: &TableMap, (parent, mapping): (Template, Mapping)| {
            let variables = mapping.columns.iter().map(|&column| Variable::from(template.columns[column]));
            Some((Atom::from_parent(tables.get(&parent)?, variables), mapping.columns))
        };
        let parents = self.enumerator.iter_parents(template).map(|parent| find_table(previous_level, parent));
        let mut parents = parents.collect::<Option<Vec<_>>>()?;
        // An extension of the paper's pruning: removing a non-variable leaf cannot lower the frequency.
        parents.extend(
            self.enumerator.iter_leaf_removals(template).filter_map(|parent| find_table(previous_size, parent)),
        );
        parents.sort_by_cached_key(|(atom, columns)| {
            (atom.table.row_count(), atom.table.name().to_owned(), columns.clone())
        });
        parents.dedup_by(|a, b| Arc::ptr_eq(&a.0.table, &b.0.table) && a.1 == b.1);
        Some(parents.into_iter().map(|(atom, _)| atom).collect())
    }

    /// Returns `None` if `template` is redundant.
    fn create_job(&self, id: usize, template: Template, min_support: u64) -> Option<CountJob> {
        let equivalences = Equivalences::new(&template);
        if equivalences.is_always_redundant() {
            return None;
        }
        let description = QueryFormat::new(&template, &get_default_names(&template)).format_template(&template);
        // Templates with fewer constants are not filtered by `mention`, because they serve as parents and antecedents.
        let mention = self.mention.filter(|_| template.count_nodes(NodeKind::Constant) == self.options.max_constants);
        Some(CountJob { id, template, description, equivalences, min_support, mention })
    }

    /// Steps 2 and 3.
    fn create_plan<'p>(
        &'p self,
        job: &Arc<CountJob>,
        parents: Vec<Atom>,
        input: SearchInput<'p>,
        generator: &mut Generator,
    ) -> Plan<'p> {
        let candidates = generator.define_candidates(job.id, &job.description, &job.list_keys(), &parents);
        let count = job.define_count(&candidates, input.tables, generator);
        let candidate_tables = candidates.iter().map(|atom| atom.table.clone()).collect();
        let native = input.index.map(|index| {
            let CountJob { id, min_support, mention, .. } = **job;
            let (template, labels, context) = (job.template.clone(), &self.labels, self.context);
            let count = NativeCount { id, template, min_support, mention, candidates, parents, labels, index, context };
            Box::new(move || count.create_call()) as _
        });
        let (is_stored, job) = (job.mention == self.mention, job.clone());
        let constant_labels = &self.constant_labels;
        let is_result = Box::new(move |key: &[u32]| {
            job.equivalences.is_representative(key) && has_stored_labels(&job.template, key, constant_labels)
        });
        Plan { candidates: candidate_tables, count, native, is_result, is_stored }
    }

    /// Adds the SQL that repeats the plan in another client. The standalone SELECT does without candidates, because
    /// they would need the statements of all ancestors.
    fn describe_result(
        &self,
        job: &CountJob,
        table: &Arc<Table>,
        has_candidates: bool,
        queries: FrequencyTable,
        SearchInput { tables, .. }: SearchInput,
        generator: &mut Generator,
    ) -> CountedTemplate {
        let (id, template, equivalences) = (job.id, job.template.clone(), job.equivalences.clone());
        let (mut statement, mut standalone_sql) = (table.statement.clone(), String::new());
        if !queries.is_empty() {
            let mut results = generate_results(id, &job.description, (&template, &equivalences), self.mention, tables);
            let count = if has_candidates { &job.define_count(&[], tables, generator).statement } else { &statement };
            standalone_sql = results.format_standalone(count, tables.dialect);
            results.inputs.push(statement);
            statement = Arc::new(results);
        }
        CountedTemplate { id, template, equivalences, table: table.clone(), statement, standalone_sql, queries }
    }
}

/// A constant with several labels has a row for each, and all those rows are the same query. Only one is stored.
fn has_stored_labels(template: &Template, key: &[u32], constant_labels: &FxHashMap<u32, u32>) -> bool {
    constant_labels.is_empty()
        || template.iter_nodes(NodeKind::Constant).all(|node| {
            let expected = template.get_value(key, Column::Constant(node)).and_then(|id| constant_labels.get(&id));
            template.get_value(key, Column::NodeLabel(node)).zip(expected).is_none_or(|(label, &it)| label == it)
        })
}

impl CountJob {
    /// The variable and the name of each column.
    fn list_keys(&self) -> Vec<(Variable, String)> {
        self.template.columns.iter().map(|&column| column.into()).zip(self.template.get_column_names()).collect()
    }

    fn define_count(&self, candidates: &[Atom], graph: &GraphTables, generator: &mut Generator) -> Arc<Table> {
        let Self { id, template, description, min_support, mention, .. } = self;
        let (name, keys) = (format!("f{id}"), &self.list_keys());
        let spec = CountSpec { mention: *mention, ..CountSpec::new(name, description, keys, *min_support) };
        CountPlanner { template, candidates, graph, generator }.define_count(spec)
    }
}
