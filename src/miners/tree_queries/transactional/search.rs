//! Counts the member graphs of each template, with one relational plan each.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::graph::{Collection, MEMBER_FIELD, NodeId};
use crate::levelwise::{
    Atom, Contents, CountSpec, Engine, Estimate, Generator, GraphTables, Level, Plan, Purpose, Statement, Table,
    Variable, search_levels,
};
use crate::miners::tree_queries::count_plan::CountPlanner;
use crate::miners::tree_queries::enumerator::{TemplateEnumerator, TemplateLattice};
use crate::miners::tree_queries::equivalence::Equivalences;
use crate::miners::tree_queries::options::Options;
use crate::miners::tree_queries::result_sql::generate_results;
use crate::miners::tree_queries::search::CountedTemplate;
use crate::miners::tree_queries::text::{QueryFormat, get_default_names};
use crate::pattern::tree::{NodeKind, Template};
use crate::search::RunContext;
use crate::sql::FrequencyTable;

/// Defines the table `member (v, graph)` of the stored graph `graph_id`, which has `node_count` nodes.
pub(super) fn define_member_table(graph_id: i64, node_count: usize, collection: Arc<Collection>) -> Arc<Table> {
    let sql = format!(
        "SELECT o.node AS v, a.id AS graph FROM lode_node_attribute o CROSS JOIN json_each(o.attributes) j \
         CROSS JOIN lode_attribute a ON a.graph_id = o.graph_id AND a.id = j.value \
         WHERE likely(o.graph_id = {graph_id}) AND a.field = '{MEMBER_FIELD}'"
    );
    let statement = Statement::new(Purpose::Graph, "member", "the member graph of each node", sql);
    let estimate = Estimate { rows: node_count as f64, cost: node_count as f64 / 2.0, ..Estimate::default() };
    let table = Table::new(statement, Vec::new(), vec!["v".to_owned(), "graph".to_owned()], false, estimate);
    *table.lock_contents() = Contents::Deferred(Box::new(move || {
        let mut rows = FrequencyTable::new(2);
        (0..node_count as u32).for_each(|node| rows.push(&[node, collection.get_member(NodeId(node))], 1));
        rows
    }));
    table
}

pub(super) struct MemberSearch<'a> {
    /// Resolved against the collection.
    pub options: &'a Options,
    pub enumerator: TemplateEnumerator,
    pub tables: &'a GraphTables,
    pub members: Arc<Table>,
    pub context: &'a RunContext,
}

impl MemberSearch<'_> {
    /// Passes every counted template to `visit`, in ascending node count.
    pub(super) fn run(
        &self,
        engine: &mut dyn Engine,
        mut visit: impl FnMut(CountedTemplate) -> Result<()>,
    ) -> Result<()> {
        let generator = &mut Generator::new(&self.tables.model, engine.get_dialect());
        let (mut lattice, mut template_count) = (TemplateLattice::new(self.enumerator, 0, false), 0);
        let mut previous_size = FxHashMap::<Template, Arc<Table>>::default();
        search_levels(
            &mut lattice,
            self.options.levelwise.max_nodes,
            self.context,
            |Level { node_count, .. }, templates| {
                let (mut plans, mut jobs) = (Vec::new(), Vec::new());
                for template in templates {
                    self.context.check_cancelled()?;
                    let (equivalences, parents) =
                        (find_equivalences(&template), self.find_parents(&template, &previous_size));
                    if equivalences.is_always_redundant() || parents.iter().any(|parent| parent.table.row_count() == 0)
                    {
                        continue;
                    }
                    template_count += 1;
                    let description =
                        QueryFormat::new(&template, &get_default_names(&template)).format_template(&template);
                    let candidates =
                        generator.define_candidates(template_count, &description, &list_keys(&template), &parents);
                    let count = self.define_count((template_count, &description), &template, &candidates, generator);
                    jobs.push((template_count, template, description, equivalences.clone(), count.clone()));
                    plans.push(Plan {
                        candidates: candidates.into_iter().map(|atom| atom.table).collect(),
                        is_result: Box::new(move |key| equivalences.is_representative(key)),
                        is_stored: true,
                        ..Plan::from_table(count)
                    });
                }
                previous_size.clear();
                self.context.start_stage(format!("trees of {node_count} nodes"), Some(jobs.len() as u64));
                let mut jobs = jobs.into_iter();
                engine.execute_plans(plans, self.context, &mut |queries| {
                    let (id, template, description, equivalences, table) = jobs.next().expect("each plan has a job");
                    let mut results = generate_results(id, &description, (&template, &equivalences), None, self.tables);
                    let count = self.define_count((id, &description), &template, &[], generator);
                    let standalone_sql = results.format_standalone(&count.statement, self.tables.dialect);
                    results.inputs.push(table.statement.clone());
                    let statement = if queries.is_empty() { table.statement.clone() } else { Arc::new(results) };
                    previous_size.insert(template.clone(), table.clone());
                    visit(CountedTemplate { id, template, equivalences, table, statement, standalone_sql, queries })
                })?;
                Ok(Vec::new())
            },
        )
    }

    /// The frequency tables of `template` without one leaf. Those of redundant templates do not exist.
    fn find_parents(&self, template: &Template, previous_size: &FxHashMap<Template, Arc<Table>>) -> Vec<Atom> {
        let leaves = template.tree.nodes().filter(|&node| template.tree.get_links(node).count() == 1);
        let find_parent = |leaf: usize| {
            let (parent, nodes) =
                self.enumerator.canonicalize_subtree(&template.tree, &template.kinds, |node| node != leaf);
            let (table, columns) = (previous_size.get(&parent)?, parent.map_columns(&nodes, template)?);
            Some(Atom::from_parent(table, columns.iter().map(|&column| Variable::from(template.columns[column]))))
        };
        leaves.filter_map(find_parent).collect()
    }

    fn define_count(
        &self,
        (id, description): (usize, &str),
        template: &Template,
        candidates: &[Atom],
        generator: &mut Generator,
    ) -> Arc<Table> {
        let min_count = self.options.levelwise.get_min_support(template.tree.node_count());
        let keys = list_keys(template);
        let spec = CountSpec::new(format!("f{id}"), description, &keys, min_count);
        CountPlanner { template, candidates, graph: self.tables, generator }.define_member_count(&self.members, spec)
    }
}

/// The equivalences between the queries of `template` if only the existence of an answer matters.
pub(super) fn find_equivalences(template: &Template) -> Equivalences {
    Equivalences::new(&Template { kinds: vec![NodeKind::Existential; template.kinds.len()], ..template.clone() })
}

fn list_keys(template: &Template) -> Vec<(Variable, String)> {
    template.columns.iter().map(|&column| column.into()).zip(template.get_column_names()).collect_vec()
}
