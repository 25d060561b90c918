//! The tests of queries whose edges are on a cluster.
//!
//! The answers of a condition stay there. A test needs only how many of them have each degree in each class of edges,
//! and the degrees of its constants.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::neighbour_sample::{ConstantEdge, MemberCounts, may_be_in_class};
use super::pattern_test::{ConditionAnswers, is_testable, list_constant_links, test_rows};
use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::levelwise::cluster::DegreeTables;
use crate::levelwise::{
    Aggregate, Atom, Comparison, CountSpec, Engine, Generator, GraphTables, Plan, Table, TrinoEngine, Variable,
};
use crate::miners::tree_queries::count_plan::CountPlanner;
use crate::miners::tree_queries::excerpt::{EdgeFacts, TemplateTests};
use crate::miners::tree_queries::query_ref::QueryRef;
use crate::miners::tree_queries::search::CountedTemplate;
use crate::pattern::tree::{Arrow, Column, Key, Link, NodeKind, Template};
use crate::search::RunContext;
use crate::sql::{self, FrequencyTable, Operators};
use crate::statistics::{ClassMember, EdgeModel, NullModel, Orientation};

const CLASS: Variable = Variable::Value(0);
const DEGREE: Variable = Variable::Value(1);
const ORIENTATION: Variable = Variable::Value(2);

/// The part of a remote graph that the store receives.
#[derive(Clone, Copy)]
pub(in crate::miners::tree_queries) struct Excerpt<'a> {
    pub graph: &'a Graph,
    /// Maps node ids on the cluster to those of `graph`.
    pub id_map: &'a FxHashMap<u32, u32>,
    pub facts: &'a EdgeFacts,
    /// Of the whole graph, including the nodes without an edge.
    pub node_count: u64,
}

/// What the cluster has counted for one condition.
#[derive(Default)]
struct ConditionCounts {
    answer_count: u64,
    /// Class, degree, a bit for each known edge that is in the class, and node count.
    members: Vec<[u32; 4]>,
    /// The tested constants that are answers and have a loop, each with its label.
    loops: Vec<(u32, Option<u32>)>,
}

struct RemoteAnswers<'a> {
    counts: &'a ConditionCounts,
    facts: &'a EdgeFacts,
}

impl ConditionAnswers for RemoteAnswers<'_> {
    fn count_answers(&self) -> u64 {
        self.counts.answer_count
    }

    fn count_members(&self, model: &EdgeModel, edge: ConstantEdge, known_edges: &[ConstantEdge]) -> MemberCounts {
        let mut counts = MemberCounts::default();
        for &[class, degree, mask, node_count] in &self.counts.members {
            let is_in_class = |&edge: &ConstantEdge| may_be_in_class(edge, model.get_class(class));
            if is_in_class(&edge) {
                let allowed_mask: u32 = known_edges.iter().positions(is_in_class).map(|bit| 1 << bit).sum();
                *counts.entry((class, degree, mask & allowed_mask)).or_default() += node_count;
            }
        }
        counts
    }

    fn has_loop(&self, edge: ConstantEdge) -> bool {
        self.counts.loops.contains(&(edge.constant, edge.label))
    }

    fn has_edge(&self, node: u32, arrow: Arrow, label: Option<u32>, neighbour: Option<u32>) -> bool {
        match neighbour {
            Some(neighbour) => self.facts.has_edge(node, arrow, label, neighbour) == Some(true),
            None => self.facts.has_any_edge(node, arrow, label),
        }
    }
}

/// Tests the queries of `templates`, whose keys have the ids of `excerpt`. `graph` is `all_edge` and `all_node`.
pub(in crate::miners::tree_queries) fn test_remote_templates<'t>(
    templates: impl Iterator<Item = &'t CountedTemplate>,
    excerpt: Excerpt,
    (tables, graph): (&GraphTables, &[Arc<Table>; 2]),
    engine: &mut TrinoEngine,
    context: &RunContext,
) -> Result<Vec<TemplateTests>> {
    let templates = templates.filter(|it| !it.queries.is_empty() && is_testable(&it.template)).collect_vec();
    if templates.is_empty() {
        return Ok(Vec::new());
    }
    let degrees = DegreeTables::fit(graph, NullModel::Edges, engine, context)?;
    let generator = &mut Generator::new(&tables.model, engine.get_dialect());
    let mut counts = vec![define_constant_degrees(&degrees.members, excerpt, engine, context)?];
    for counted in &templates {
        for link in list_constant_links(&counted.template) {
            counts.extend(define_condition_counts(counted, link, &degrees, tables, generator));
        }
    }
    context.start_stage("testing the queries", Some(counts.len() as u64));
    let mut results = engine.collect_rows(counts.into_iter().map(Plan::from_table).collect(), context)?.into_iter();

    let (constant_degrees, classes) = (results.next().unwrap_or_default(), degrees.model.find_classes(None));
    let read_member = |(key, _): (&[u32], u64)| {
        let node = *excerpt.id_map.get(&key[0]).filter(|_| classes.contains(&key[1]))?;
        Some(ClassMember { node, class: key[1], degree: key[2], factor: 0.0 })
    };
    let members = constant_degrees.iter().filter_map(read_member).sorted_by_key(|member| (member.class, member.node));
    let node_labels = (0..excerpt.graph.node_count() as u32).map(|node| excerpt.graph.node_label(NodeId(node)));
    let model = degrees.model.with_members(members.collect(), node_labels.collect());

    let no_counts = ConditionCounts::default();
    let test_template = |CountedTemplate { template, queries, .. }: &CountedTemplate| {
        let read_counts = |link: Link| {
            let rows = results.next_array().expect("each link has three plans");
            (link.to, group_by_condition(template, rows, excerpt.id_map))
        };
        let counts: FxHashMap<_, _> = list_constant_links(template).map(read_counts).collect();
        let find_answers = |link: Link, condition: QueryRef| RemoteAnswers {
            counts: counts[&link.to].get(condition.key).unwrap_or(&no_counts),
            facts: excerpt.facts,
        };
        let tests = test_rows(&model, excerpt.node_count, template, queries, find_answers, context)?;
        let tests = tests.into_iter().map(|test| [test.expected_support, test.ln_p_value.max(f64::MIN)]);
        Ok((template.clone(), queries.iter().map(|(key, _)| key.to_vec()).zip(tests).collect()))
    };
    templates.into_iter().map(test_template).collect()
}

/// Defines the table of each constant's degree in each class.
fn define_constant_degrees(
    members: &Arc<Table>,
    excerpt: Excerpt,
    engine: &mut TrinoEngine,
    context: &RunContext,
) -> Result<Arc<Table>> {
    let ids = engine.workspace.upload_table("tested", &["id"], excerpt.id_map.keys().map(|&id| [id]), context)?;
    let sql = format!("SELECT v, class, degree FROM {} WHERE v IN (SELECT id FROM {ids})", members.name());
    Ok(Table::from_sql("constant_degree", "v, class, degree", sql, vec![members.clone()]))
}

/// Defines three tables whose keys start with those of the condition, which is the template without `link`: its answer
/// counts, its member counts, and its loops.
fn define_condition_counts(
    CountedTemplate { id, template, table, .. }: &CountedTemplate,
    link: Link,
    DegreeTables { arcs, members, .. }: &DegreeTables,
    graph: &GraphTables,
    generator: &mut Generator,
) -> [Arc<Table>; 3] {
    let variable = template.find_first_variable();
    let queries = Atom::from_parent(table, template.columns.iter().map(|&column| column.into()));
    let condition_columns = template.extract_subtree(|node| node != link.to).1.columns;
    let keys: Vec<Variable> = condition_columns.iter().map(|&column| template.columns[column].into()).collect();
    let tested_label = template.find_column(Column::EdgeLabel(link.edge)).map(|_| Variable::EdgeLabel(link.edge));
    let mut select_keys = |keys: &[Variable]| {
        let queries = std::slice::from_ref(&queries);
        (!keys.is_empty()).then(|| generator.project(queries, Aggregate::Distinct, |it| keys.contains(&it)))
    };
    let conditions = Vec::from_iter(select_keys(&keys));
    let labels = tested_label.and_then(|label| select_keys(&[&keys[..], &[label]].concat()));
    let answers = CountPlanner { template, candidates: &conditions, graph, generator }.list_answers_without(link);

    let name_columns = |further_keys: &[Variable]| {
        keys.iter().chain(further_keys).zip(1..).map(|(&key, number)| (key, format!("key{number}"))).collect_vec()
    };
    let get_name = |contents: &str| format!("{contents}{id}_{}", link.to);
    let define_count = |contents, atoms: &[Atom], further_keys: &[Variable]| {
        let (name, keys) = (get_name(contents), &name_columns(further_keys));
        generator.define_count(atoms, CountSpec::new(name, contents, keys, 1))
    };
    let (answer, constant) = (Variable::Node(variable), Variable::Node(link.to));
    let loop_edge = graph.get_edge_atom(link.edge, [link.to; 2], link.arrow);
    let loop_atoms = [queries.clone(), loop_edge, answers.rename_variable(answer, constant)];
    let loops = define_count("loops", &loop_atoms, &[constant].into_iter().chain(tested_label).collect_vec());

    let columns = [(answer, 0), (CLASS, 1), (DEGREE, 2), (ORIENTATION, 4)].into_iter();
    let mut member = Atom::from_columns(members, columns.chain(tested_label.map(|label| (label, 3))));
    let opposite = if link.arrow == Arrow::In { Orientation::Out } else { Orientation::In };
    member.comparisons.push(Comparison::with_id(ORIENTATION, Operators::not_equals, opposite as u32));
    let atoms = [answers.clone()].into_iter().chain(labels).chain([member]).collect_vec();
    let (mut join, mut known_mask) = (generator.join_atoms(&atoms).0, sql::integer_literal(0));
    for (bit, known) in list_constant_links(template).filter(|known| known.to != link.to).enumerate() {
        let (alias, columns) =
            (format!("known{bit}"), [(answer, "near"), (CLASS, "class"), (Variable::Node(known.to), "far")]);
        join.add_optional_table(sql::aliased_table(arcs.name(), &alias), &alias, &columns);
        let [unset, set] = [0, 1u32 << bit].map(sql::integer_literal);
        known_mask = known_mask.plus(sql::case_when(sql::column(&alias, "near").is_null(), unset, set));
    }
    let columns = name_columns(&[CLASS, DEGREE]);
    let rows = join.select(&columns).columns_as([(known_mask, "known_mask")]).into_sql();
    let columns = columns.iter().map(|column| &column.1).join(", ") + ", known_mask";
    let sql = format!("SELECT {columns}, count(*) AS node_count FROM ({rows}) AS answer GROUP BY {columns}");
    let inputs = atoms.into_iter().map(|atom| atom.table).chain([arcs.clone()]).collect();
    let member_counts = Table::from_sql(&get_name("members"), &format!("{columns}, node_count"), sql, inputs);
    [define_count("answers", &[answers], &[]), member_counts, loops]
}

/// Reads the rows of [`define_condition_counts`], by the key of the condition in the ids of the excerpt. The cluster's
/// frequency table also has redundant queries, whose constants the excerpt may lack.
fn group_by_condition(
    template: &Template,
    [answers, members, loops]: [FrequencyTable; 3],
    id_map: &FxHashMap<u32, u32>,
) -> FxHashMap<Key, ConditionCounts> {
    let (width, constant_count) = (answers.width(), template.count_nodes(NodeKind::Constant) - 1);
    let map_key = |row: &[u32]| -> Option<Key> {
        let map_id =
            |(column, &id): (usize, &u32)| if column < constant_count { id_map.get(&id).copied() } else { Some(id) };
        row[..width].iter().enumerate().map(map_id).collect()
    };
    let read_count =
        |(row, answer_count)| Some((map_key(row)?, ConditionCounts { answer_count, ..Default::default() }));
    let mut conditions: FxHashMap<_, _> = answers.iter().filter_map(read_count).collect();
    for (row, _) in members.iter() {
        if let Some((counts, &group)) = map_key(row).and_then(|key| conditions.get_mut(&key)).zip(row.last_chunk()) {
            counts.members.push(group);
        }
    }
    for (row, _) in loops.iter() {
        if let Some((counts, &node)) =
            map_key(row).and_then(|key| conditions.get_mut(&key)).zip(id_map.get(&row[width]))
        {
            counts.loops.push((node, row.get(width + 1).copied()));
        }
    }
    conditions
}
