//! Counts the shapes of one level in four steps, each of which restricts the candidates of the next: supports,
//! antecedent supports, confident rules, and PCA denominators.

use std::sync::Arc;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::relation_tables::RelationTables;
use super::relations::RelationIndex;
use super::shape::RuleShape;
use super::shape_plan::ShapePlanner;
use super::{pair_count, support_count};
use crate::Result;
use crate::levelwise::{Atom, CountSpec, Engine, Execution, Generator, NativeCall, Plan, Statement, Table, Variable};
use crate::pattern::tree::Arrow;
use crate::search::{Ratio, RunContext};
use crate::sql::{FrequencyTable, Relation};

/// The counts of one shape.
#[cfg_attr(not(feature = "trino"), allow(dead_code))]
pub(super) struct ShapeCounts {
    pub id: usize,
    pub shape: RuleShape,
    /// The last statement of its plans.
    pub statement: Arc<Statement>,
    /// The number of rules that reach the minimum support, whatever their confidence.
    pub frequent_count: usize,
    /// The keys of the confident rules, sorted, with their supports.
    pub rules: FrequencyTable,
    /// The table of `rules`, unless there are none.
    pub confident_table: Option<Arc<Table>>,
    /// One for each row of `rules`.
    pub antecedent_supports: Vec<u64>,
    pub pca_supports: Vec<u64>,
}

/// An executed table, and its result rows.
pub(super) struct CountedTable {
    pub table: Arc<Table>,
    pub rows: Arc<Relation>,
}

pub(super) struct LevelCounter<'a, E: ?Sized> {
    pub engine: &'a mut E,
    pub generator: Generator<'a>,
    pub tables: &'a RelationTables<'a>,
    pub relations: &'a Arc<RelationIndex>,
    pub min_confidence: Ratio,
    pub context: &'a RunContext,
    /// The frequency tables that are parents: that of the single relations under `None`, and those of the shapes with one
    /// edge under its direction.
    pub parents: FxHashMap<Option<Arrow>, Arc<Table>>,
    pub shape_count: usize,
}

impl<'a, E: Engine + ?Sized> LevelCounter<'a, E> {
    /// Counts the edges of each relation. No rule has a higher support than its head.
    pub(super) fn count_relations(&mut self, min_support: u64) -> Result<()> {
        let (keys, description) = (&[(Variable::EdgeLabel(0), "l1".to_owned())], "x1 -[l1]-> x2");
        let spec = CountSpec::new("f0".to_owned(), description, keys, min_support);
        let table = self.generator.define_count(&[self.tables.get_edge_atom(0, [0, 1], Arrow::Out)], spec);
        let plan = self.create_plan(
            table,
            min_support,
            |_| true,
            |relations, min_support, _| {
                let mut rows = FrequencyTable::new(1);
                relations.ids().for_each(|relation| rows.push(&[relation], relations.get_pair_count(relation)));
                Ok(rows.filter_and_sort(|_, count| count >= min_support))
            },
        );
        let counted = self.execute_plans(vec![plan])?.remove(0);
        self.parents.insert(None, counted.table);
        Ok(())
    }

    /// Returns the counts of `shapes`, in order.
    pub(super) fn count_shapes(&mut self, shapes: Vec<RuleShape>, min_support: u64) -> Result<Vec<ShapeCounts>> {
        let ids = self.shape_count + 1..;
        self.shape_count += shapes.len();
        let planners = ids.zip(shapes).map(|(id, shape)| ShapePlanner::new(id, shape, self.tables)).collect_vec();
        let frequent = self.count_supports(&planners, min_support)?;
        let create_counts = |(planner, frequent): (&ShapePlanner, &CountedTable)| ShapeCounts {
            id: planner.id,
            shape: planner.shape.clone(),
            confident_table: None,
            statement: frequent.table.statement.clone(),
            frequent_count: frequent.rows.row_count(),
            rules: FrequencyTable::default(),
            antecedent_supports: Vec::new(),
            pca_supports: Vec::new(),
        };
        let mut results = planners.iter().zip(&frequent).map(create_counts).collect_vec();

        let mut remaining = izip!(&planners, frequent, &mut results).collect_vec();
        remaining.retain(|(_, frequent, _)| frequent.rows.row_count() > 0);
        let (pairs, plans): (Vec<_>, Vec<_>) =
            remaining.iter().map(|(planner, frequent, _)| self.plan_antecedents(planner, frequent)).unzip();
        let antecedents = self.execute_plans(plans)?;

        let plans = remaining.iter().zip(&antecedents);
        let plans = plans.map(|((planner, frequent, _), antecedents)| self.plan_rules(planner, frequent, antecedents));
        let confident = self.execute_plans(plans.collect())?;

        let mut remaining = izip!(remaining, pairs, antecedents, confident).collect_vec();
        remaining.iter_mut().for_each(|((_, _, result), _, _, rules)| result.statement = rules.table.statement.clone());
        remaining.retain(|(_, _, _, rules)| rules.rows.row_count() > 0);
        let plans =
            remaining.iter().map(|((planner, ..), pairs, _, rules)| self.plan_pca_supports(planner, pairs, rules));
        let pca_supports = self.execute_plans(plans.collect())?;

        for (((planner, _, result), _, antecedents, rules), pca) in remaining.into_iter().zip(pca_supports) {
            let statement = planner.generate_results(&self.generator, [&rules.table, &antecedents.table, &pca.table]);
            statement.record_execution(Execution::Native { row_count: rules.rows.row_count(), call: None });
            let list_counts = |table: &CountedTable| {
                let counts = rules.rows.as_table().iter().map(|(key, _)| find_count(&table.rows, key));
                counts.collect::<Option<_>>().expect("a confident rule has an antecedent and a PCA denominator")
            };
            (result.antecedent_supports, result.pca_supports) = (list_counts(&antecedents), list_counts(&pca));
            (result.statement, result.rules) = (Arc::new(statement), rules.rows.as_table().clone());
            result.confident_table = Some(rules.table);
        }
        Ok(results)
    }

    fn count_supports(&mut self, planners: &[ShapePlanner], min_support: u64) -> Result<Vec<CountedTable>> {
        let mut plans = Vec::new();
        for planner in planners {
            let parents = self.list_parents(&planner.shape);
            let table = planner.define_supports(&mut self.generator, &parents, min_support);
            let (shape, filter_shape, relations) = (planner.shape.clone(), planner.shape.clone(), self.relations);
            let is_result = move |key: &[u32]| filter_shape.is_canonical_rule(key, relations);
            plans.push(self.create_plan(table, min_support, is_result, move |relations, min_support, context| {
                support_count::count_supports(relations, &shape, min_support, context)
            }));
        }
        let tables = self.execute_plans(plans)?;
        for (planner, counted) in planners.iter().zip(&tables).filter(|(planner, _)| planner.shape.edge_count() == 1) {
            self.parents.insert(Some(planner.shape.arrows[0]), counted.table.clone());
        }
        Ok(tables)
    }

    /// A rule's support is at most that of the rule without one of two parallel edges, and at most the size of each
    /// relation that connects `x1` and `x2` directly.
    fn list_parents(&self, shape: &RuleShape) -> Vec<Atom> {
        let bind = |parent: Option<Arrow>, edges: &[usize]| {
            Atom::from_parent(&self.parents[&parent], edges.iter().copied().map(Variable::EdgeLabel))
        };
        match (&shape.arrows[..], shape.edge_count()) {
            (&[first, second], head) if shape.is_parallel => {
                vec![bind(Some(first), &[0, head]), bind(Some(second), &[1, head])]
            }
            ([_], head) => vec![bind(None, &[0]), bind(None, &[head])],
            (_, head) => vec![bind(None, &[head])],
        }
    }

    fn plan_antecedents(&mut self, planner: &ShapePlanner, frequent: &CountedTable) -> ([Atom; 2], Plan<'a>) {
        let pairs = planner.count_pairs_by_endpoint(&mut self.generator, &frequent.table);
        let table = planner.define_antecedent_supports(&self.generator, &pairs);
        let (shape, rules, min_confidence) = (planner.shape.clone(), frequent.rows.clone(), self.min_confidence);
        let plan = self.create_plan(
            table,
            1,
            |_| true,
            move |relations, _, context| {
                pair_count::count_antecedent_pairs(relations, &shape, rules.as_table(), min_confidence, context)
            },
        );
        (pairs, plan)
    }

    fn plan_rules(&self, planner: &ShapePlanner, frequent: &CountedTable, antecedents: &CountedTable) -> Plan<'a> {
        let min_confidence = self.min_confidence;
        let count =
            planner.define_confident_rules(&self.generator, [&frequent.table, &antecedents.table], min_confidence);
        let (frequent, antecedents) = (frequent.rows.clone(), antecedents.rows.clone());
        // The statement also returns the keys that are not canonical, and rounds a confidence with many decimals down.
        let is_result = Box::new(move |key: &[u32]| {
            let counts = find_count(&frequent, key).zip(find_count(&antecedents, key));
            counts.is_some_and(|(support, total)| min_confidence.is_reached_by(support, total))
        });
        Plan { candidates: Vec::new(), count, native: None, is_result, is_stored: false }
    }

    fn plan_pca_supports(&self, planner: &ShapePlanner, pairs: &[Atom; 2], rules: &CountedTable) -> Plan<'a> {
        let table = planner.define_pca_supports(&self.generator, pairs, &rules.table);
        let (shape, rules) = (planner.shape.clone(), rules.rows.clone());
        self.create_plan(
            table,
            1,
            |_| true,
            move |relations, _, context| pair_count::count_pca_pairs(relations, &shape, rules.as_table(), context),
        )
    }

    /// `count_rows` takes the minimum count, and returns the rows of `count` that later steps need.
    fn create_plan(
        &self,
        count: Arc<Table>,
        min_count: u64,
        is_result: impl Fn(&[u32]) -> bool + Send + 'a,
        count_rows: impl Fn(&RelationIndex, u64, &RunContext) -> Result<FrequencyTable> + Send + Sync + 'static,
    ) -> Plan<'a> {
        let (relations, context) = (self.relations.clone(), self.context.clone());
        let name = format!("count_{}", count.name());
        let function = Relation::from_function(name, count.columns.clone(), move |min_count, _| {
            count_rows(&relations, min_count, &context)
        });
        let native =
            self.relations.has_edges().then(|| Box::new(move || NativeCall::new(function.clone(), min_count)) as _);
        Plan { candidates: Vec::new(), count, native, is_result: Box::new(is_result), is_stored: false }
    }

    pub(super) fn execute_plans(&mut self, plans: Vec<Plan>) -> Result<Vec<CountedTable>> {
        let tables = plans.iter().map(|plan| plan.count.clone()).collect_vec();
        let results = self.engine.collect_rows(plans, self.context)?;
        let index_rows = |(table, rows): (Arc<Table>, _)| {
            let rows = Relation::from_table(table.name().to_owned(), table.columns.clone(), rows, Ratio::ZERO);
            CountedTable { table, rows }
        };
        Ok(tables.into_iter().zip(results).map(index_rows).collect())
    }
}

/// The count of the row whose key is a prefix of `key`.
pub(super) fn find_count(rows: &Relation, key: &[u32]) -> Option<u64> {
    rows.find_row(&key[..rows.columns.len()]).map(|row| rows.as_table().count(row))
}
