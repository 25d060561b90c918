//! The stock SQL for one shape. Pattern node 0 is `x1`, the last one is `x2`, and the head is the last edge.

use std::sync::Arc;

use itertools::Itertools;

use super::notation::format_template;
use super::relation_tables::RelationTables;
use super::shape::RuleShape;
use crate::levelwise::{
    Aggregate, Atom, CountSpec, Estimate, Generator, Purpose, Statement, Table, Variable, compute_min_count,
    insert_filter,
};
use crate::pattern::tree::Arrow;
use crate::search::Ratio;
use crate::sql::{self, Expr, Operators, Select};

pub(super) struct ShapePlanner<'a> {
    pub id: usize,
    pub shape: RuleShape,
    tables: &'a RelationTables<'a>,
    template_text: String,
    /// The variable and the name of each column of a rule.
    keys: Vec<(Variable, String)>,
}

impl<'a> ShapePlanner<'a> {
    pub(super) fn new(id: usize, shape: RuleShape, tables: &'a RelationTables) -> Self {
        let keys = (0..).map(Variable::EdgeLabel).zip(shape.get_rule_columns()).collect();
        Self { id, template_text: format_template(&shape), shape, tables, keys }
    }

    /// Defines `f{id}`: the keys with a support of at least `min_support`. The keys of `parents` bound those.
    pub(super) fn define_supports(&self, generator: &mut Generator, parents: &[Atom], min_support: u64) -> Arc<Table> {
        let description = self.describe("supports");
        let candidates = generator.define_candidates(self.id, &description, &self.keys, parents);
        let head = self.get_head();
        let mut atoms = match self.split_path(generator, &self.list_edges()) {
            None => [self.list_edges(), vec![head]].concat(),
            // The three atoms form a triangle. Two are joined, and the third is probed.
            Some((prefix, last)) => [[&head, &prefix, &last], [&head, &last, &prefix], [&prefix, &last, &head]]
                .into_iter()
                .map(|atoms| atoms.map(Atom::clone).to_vec())
                .min_by_key(|atoms| generator.model.estimate_join(atoms, &[]).cost as u64)
                .expect("there are three orders"),
        };
        candidates.into_iter().for_each(|filter| insert_filter(&mut atoms, filter));
        if self.shape.node_count() > 2 {
            let center = Variable::Node(self.shape.node_count() - 2);
            atoms = vec![generator.project(&atoms, Aggregate::Distinct, |variable| variable != center)];
        }
        generator.define_count(&atoms, self.create_spec('f', &description, &self.keys, min_support))
    }

    /// For the antecedent of each of the `frequent` rules: its number of pairs at each value of `x1`, and of `x2`.
    pub(super) fn count_pairs_by_endpoint(&self, generator: &mut Generator, frequent: &Arc<Table>) -> [Atom; 2] {
        let keys = self.get_antecedent_keys();
        let antecedents = Atom::from_parent(frequent, keys.iter().map(|key| key.0));
        let name = format!("{}_antecedents", self.id);
        let filters = generator.define_candidates(name, &self.describe("antecedents"), keys, &[antecedents]);
        [false, true].map(|is_reversed| {
            let (mut edges, mut endpoints) = (self.list_edges(), self.get_endpoints());
            if is_reversed {
                edges.reverse();
                endpoints.reverse();
            }
            let far_end = Variable::Node(endpoints[1]);
            let Some((prefix, last)) = self.split_path(generator, &edges) else {
                let atoms = [edges, filters.clone()].concat();
                return generator.project(&atoms, Aggregate::Sum, |variable| variable != far_end);
            };
            let center = last.iter_variables().find(|&variable| prefix.has_variable(variable));
            generator.count_union(&[prefix], &last, [center.expect("the path is connected"), far_end], &filters)
        })
    }

    /// Defines `a{id}`: the pair count of each antecedent.
    pub(super) fn define_antecedent_supports(&self, generator: &Generator, [by_source, _]: &[Atom; 2]) -> Arc<Table> {
        let description = self.describe("antecedents");
        let spec = self.create_spec('a', &description, self.get_antecedent_keys(), 1);
        generator.define_count(std::slice::from_ref(by_source), spec)
    }

    /// Defines `r{id}`: the confident rules, with their supports.
    pub(super) fn define_confident_rules(
        &self,
        generator: &Generator,
        [frequent, antecedents]: [&Arc<Table>; 2],
        min_confidence: Ratio,
    ) -> Arc<Table> {
        let atoms = [frequent, antecedents].map(|table| self.bind_table(table));
        let [support, total] = [frequent, antecedents].map(|table| sql::column(table.name(), "n"));
        let select = generator.join_atoms(&atoms).0.select(&self.keys).columns([support.clone()]);
        let select = select.filter([support.gt_eq(compute_min_count(min_confidence, &total))]);
        let sql = generator.dialect.format_select(select);
        let statement = Statement::new(Purpose::Rules, format!("r{}", self.id), self.describe("confident rules"), sql);
        let estimate = Estimate { rows: frequent.row_count() as f64, ..Estimate::default() };
        Table::new(
            statement,
            vec![frequent.clone(), antecedents.clone()],
            self.shape.get_rule_columns(),
            true,
            estimate,
        )
    }

    /// Defines `p{id}`: for each of `rules`, the antecedent pairs whose more functional endpoint has an edge in the head
    /// relation.
    pub(super) fn define_pca_supports(
        &self,
        generator: &Generator,
        pairs: &[Atom; 2],
        rules: &Arc<Table>,
    ) -> Arc<Table> {
        let description = self.describe("PCA denominators");
        let sides = [0, 1].map(|side| {
            let known = self.tables.get_known_atom(side, self.get_endpoints()[side], self.shape.edge_count());
            let mut spec = self.create_spec('p', &description, &self.keys, 1);
            spec.name += ["_source", "_target"][side];
            generator.define_count(&[pairs[side].clone(), known, self.bind_table(rules)], spec)
        });
        let columns = self.keys.iter().map(|key| key.1.as_str()).chain(["n"]).map(sql::identifier);
        let [first, second] =
            sides.each_ref().map(|table| Select::from_table(sql::table(table.name())).columns(columns.clone()));
        let sql = first.union_all(second).into_sql();
        let estimate =
            Estimate { rows: rules.row_count() as f64, cost: rules.row_count() as f64, ..Estimate::default() };
        let statement = Statement::new(Purpose::Count, format!("p{}", self.id), description, sql);
        Table::new(statement, sides.into(), self.shape.get_rule_columns(), true, estimate)
    }

    /// Selects the stored rules into `rules_{id}`, with names for ids and `support` last. graphlode does not execute it.
    pub(super) fn generate_results(&self, generator: &Generator, tables: [&Arc<Table>; 3]) -> Statement {
        let RelationTables { graph, relation, .. } = self.tables;
        let mut inputs = tables.iter().chain([&relation]).map(|table| table.statement.clone()).collect_vec();
        let mut join = generator.join_atoms(&tables.map(|table| self.bind_table(table))).0;
        let mut columns = Vec::new();
        for (variable, name) in &self.keys {
            join.add_table(sql::aliased_table(relation.name(), name), name, &[(*variable, "id")]);
            let labels = [("label", ""), ("source_label", "_source"), ("target_label", "_target")];
            for (label, suffix) in &labels[..if graph.labels.uses_node_labels() { 3 } else { 1 }] {
                let value = graph.label_names.look_up_name(sql::column(name, label), &mut inputs);
                columns.push((value, format!("{name}{suffix}")));
            }
        }
        join.filter(self.list_canonical_conditions());
        let [support, antecedent_support, pca_support] = tables.map(|table| sql::column(table.name(), "n"));
        let counts = [(antecedent_support, "antecedent_support"), (pca_support, "pca_support"), (support, "support")];
        let select = join.select(&self.keys[..0]).columns_as(columns).columns_as(counts);
        let (name, sql) = (format!("rules_{}", self.id), generator.dialect.format_select(select));
        Statement { inputs, ..Statement::new(Purpose::Results, name, &self.template_text, sql) }
    }

    /// The conditions of [`RuleShape::is_canonical_rule`]. Each key column is the alias of its row of `relation`.
    fn list_canonical_conditions(&self) -> Vec<Expr> {
        let (RuleShape { arrows, is_parallel }, head) = (&self.shape, self.shape.edge_count());
        let get_id = |edge: usize| sql::column(&self.keys[edge].1, "id");
        let repeats_head = (0..head).filter(|&edge| self.shape.node_count() == 2 && arrows[edge] != Arrow::In);
        let mut conditions = repeats_head.map(|edge| get_id(edge).not_equals(get_id(head))).collect_vec();
        conditions.extend((*is_parallel && arrows[0] == arrows[1]).then(|| get_id(0).less_than(get_id(1))));
        if self.tables.graph.constant_labels.is_some() {
            // The relations that meet at a node must agree on its label.
            let get_labels = |edge: usize, arrow: Arrow| {
                arrow.get_endpoint_columns().map(|end| sql::column(&self.keys[edge].1, &format!("{end}_label")))
            };
            let [first, last] = get_labels(head, Arrow::Out);
            let mut previous = first.clone();
            for (edge, &arrow) in arrows.iter().enumerate() {
                let [near, far] = get_labels(edge, arrow);
                conditions.push(near.equals(if *is_parallel { first.clone() } else { previous }));
                conditions.extend((*is_parallel || edge + 1 == head).then(|| far.clone().equals(last.clone())));
                previous = far;
            }
        }
        if arrows[0] == Arrow::Undirected {
            let build_key = |edges: &[usize], columns: [&str; 3]| {
                let names = edges.iter().chain([&head]).map(|&edge| &self.keys[edge].1);
                sql::tuple(names.flat_map(|name| columns.map(|column| sql::column(name, column))).collect())
            };
            let (forward, backward) = ((0..head).collect_vec(), (0..head).rev().collect_vec());
            for edges in [&backward].into_iter().chain(is_parallel.then_some(&forward)) {
                let mirrored = build_key(edges, ["label", "target_label", "source_label"]);
                conditions.push(mirrored.gt_eq(build_key(&forward, ["label", "source_label", "target_label"])));
            }
        }
        conditions
    }

    /// For a path of several `edges`: the distinct endpoint pairs of all but the last, and the last. Shapes with a
    /// common prefix share its table.
    fn split_path(&self, generator: &mut Generator, edges: &[Atom]) -> Option<(Atom, Atom)> {
        let (last, prefix) = edges.split_last().filter(|_| self.shape.node_count() > 2)?;
        let prefix = prefix.iter().cloned().reduce(|pairs, edge| {
            let is_kept = |variable| !(pairs.has_variable(variable) && edge.has_variable(variable));
            generator.project(&[pairs.clone(), edge.clone()], Aggregate::Distinct, is_kept)
        });
        Some((prefix?, last.clone()))
    }

    /// Defines `{prefix}{id}`: the number of rows of the join of `atoms` for each rule.
    #[cfg(feature = "trino")]
    pub(super) fn define_rule_counts(
        &self,
        generator: &Generator,
        prefix: char,
        contents: &str,
        atoms: &[Atom],
    ) -> Arc<Table> {
        generator.define_count(atoms, self.create_spec(prefix, &self.describe(contents), &self.keys, 1))
    }

    pub(super) fn list_edges(&self) -> Vec<Atom> {
        let edges = self.shape.arrows.iter().enumerate();
        edges.map(|(edge, &arrow)| self.tables.get_edge_atom(edge, self.get_edge_nodes(edge), arrow)).collect()
    }

    pub(super) fn get_head(&self) -> Atom {
        self.tables.get_edge_atom(self.shape.edge_count(), self.get_endpoints(), Arrow::Out)
    }

    pub(super) fn get_edge_nodes(&self, edge: usize) -> [usize; 2] {
        if self.shape.is_parallel { [0, 1] } else { [edge, edge + 1] }
    }

    pub(super) fn get_endpoints(&self) -> [usize; 2] {
        [0, self.shape.node_count() - 1]
    }

    fn get_antecedent_keys(&self) -> &[(Variable, String)] {
        &self.keys[..self.shape.edge_count()]
    }

    /// The keys of an executed table of rules or antecedents.
    pub(super) fn bind_table(&self, table: &Arc<Table>) -> Atom {
        Atom::from_parent(table, self.keys[..table.columns.len()].iter().map(|key| key.0))
    }

    fn describe(&self, contents: &str) -> String {
        format!("{contents} of {}", self.template_text)
    }

    fn create_spec<'s>(
        &self,
        prefix: char,
        description: &'s str,
        keys: &'s [(Variable, String)],
        min_count: u64,
    ) -> CountSpec<'s> {
        CountSpec::new(format!("{prefix}{}", self.id), description, keys, min_count)
    }
}
