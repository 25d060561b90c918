//! The relational plan of each level.
//!
//! A conjunction of k items is the tree query `x1 {-> c1, …, -> ck}` over the table `satisfies`. Its candidates are the
//! join of k copies of the previous frequency table, each without one of the columns.

use std::sync::Arc;

use itertools::Itertools;

use super::bits::iter_members;
use super::condition_sql::ConditionTables;
use super::counter::PairCounter;
use super::items::Items;
use super::level::{Frontier, Level};
use crate::Result;
use crate::levelwise::{
    Atom, Comparison, Contents, CostModel, CountSpec, Counting, Engine, Estimate, Execution, Generator, GraphTables,
    Plan, Purpose, Statement, StatementLog, Table, Variable, insert_filter,
};
use crate::pattern::tree::Arrow;
use crate::search::RunContext;
use crate::sql::{self, Dialect, FrequencyTable, Operators};

/// No statement that reads more rows than this is cheap, so estimates need not be precise beyond it, and a larger
/// level is not copied for SQLite.
const MAX_CHEAP_ROWS: usize = 1_000_000;

/// Under `auto`, SQLite gets a copy of `satisfies` only if it has at most this many rows. No estimate includes that cost.
const MAX_AUTO_COPIED_ROWS: usize = 25_000;

/// The pattern node of the focus. That of the item in column `c{i}` is `i`.
const FOCUS: usize = 0;

pub(super) struct LevelPlanner<'a> {
    items: &'a Items<'a>,
    engine: Box<dyn Engine + 'a>,
    /// Whether every level is counted natively, whatever the engine estimates.
    skips_engine: bool,
    generator: Generator<'a>,
    pub conditions: ConditionTables,
    /// The frequency table of each size from 1.
    tables: Vec<Arc<Table>>,
    pub statement_log: StatementLog,
    run_id: i64,
    context: &'a RunContext,
}

/// The degrees of the bipartite graph from the focus nodes to their items.
pub(super) fn create_cost_model(items: &Items) -> CostModel {
    let (node_count, entry_count) = (items.graph.count_focus_nodes(), count_entries(items));
    let in_degrees = items.items.iter().map(|item| ([0, item.support.into()], 1));
    if entry_count > MAX_CHEAP_ROWS {
        let mean_degree = entry_count.div_ceil(node_count) as u64;
        return CostModel::new(in_degrees.chain([([mean_degree, 0], node_count as u64)]), 1, 1);
    }
    let mut degrees = vec![0; node_count];
    for item in &items.items {
        for node in iter_members(&item.extent) {
            degrees[node] += 1;
        }
    }
    let mut node_counts = vec![0; items.items.len() + 1];
    degrees.into_iter().for_each(|degree: usize| node_counts[degree] += 1);
    let out_degrees = (0..).zip(node_counts).filter(|pair| pair.1 > 0).map(|(degree, count)| ([degree, 0], count));
    CostModel::new(in_degrees.chain(out_degrees), 1, 1)
}

fn count_entries(items: &Items) -> usize {
    items.items.iter().map(|item| item.support as usize).sum()
}

fn list_keys(size: usize) -> Vec<(Variable, String)> {
    (1..=size).map(|number| (Variable::Node(number), format!("c{number}"))).collect()
}

/// Binds a frequency table to the items `1..=size`, without the item `omitted`.
fn bind_subset(table: &Arc<Table>, size: usize, omitted: usize) -> Atom {
    Atom::from_parent(table, (1..=size).filter(|&number| number != omitted).map(Variable::Node))
}

impl<'a> LevelPlanner<'a> {
    pub(super) fn new(
        items: &'a Items<'a>,
        model: &'a CostModel,
        (engine, counting): (Box<dyn Engine + 'a>, Counting),
        conditions: ConditionTables,
        run_id: i64,
        context: &'a RunContext,
    ) -> Self {
        let (generator, statement_log) = (Generator::new(model, engine.get_dialect()), StatementLog::default());
        let skips_engine = counting == Counting::Auto
            && engine.get_dialect() == Dialect::Sqlite
            && count_entries(items) > MAX_AUTO_COPIED_ROWS;
        Self { items, engine, skips_engine, generator, conditions, tables: Vec::new(), statement_log, run_id, context }
    }

    /// Returns the levels of the empty conjunction and of the single items.
    pub(super) fn count_first_levels(&mut self) -> Result<Vec<Level>> {
        let (levels, table) = (Level::create_first_levels(self.items), self.define_count(1, &[]));
        if self.execute_if_chosen(&table)?.is_none() {
            record_native_rows(&table, &levels[1]);
        }
        self.add_table(table);
        Ok(levels)
    }

    /// As [`Frontier::count_next_level`], which counts the level unless the engine executes its plan.
    pub(super) fn count_next_level(
        &mut self,
        frontier: Frontier,
        counter: &PairCounter,
        max_len: u64,
    ) -> Result<Level> {
        let size = frontier.level.size + 1;
        let candidates = self.define_candidates(frontier, size);
        let table = self.define_count(size, &candidates);
        let level = match self.execute_if_chosen(&table)? {
            Some(rows) => frontier.collect_next_level(&rows, max_len, self.context)?,
            None => frontier
                .count_next_level(counter, max_len, self.context)
                .inspect(|level| record_native_rows(&table, level))?,
        };
        self.add_table(table);
        Ok(level)
    }

    fn define_candidates(&self, frontier: Frontier, size: usize) -> Vec<Atom> {
        let (parent, row_count) = self.define_extendable_rows(frontier);
        let bind_parent = |omitted| Atom { estimated_rows: row_count as f64, ..bind_subset(&parent, size, omitted) };
        let mut parents = (1..=size).rev().map(bind_parent).collect_vec();
        if size > 2 {
            parents[0].comparisons.push(Comparison::with_id(
                Variable::Node(1),
                Operators::less_than,
                frontier.first_item_end,
            ));
            parents[1].comparisons.push(compare_last_items(size));
        }
        self.generator.define_candidates(size, &describe_level(size), &list_keys(size), &parents)
    }

    /// The rows of the last frequency table that `frontier` extends, and their number. A selective search extends those
    /// that are less frequent than each of their subsets, and whose items are in its beam.
    fn define_extendable_rows(&self, Frontier { level, is_extendable, .. }: Frontier) -> (Arc<Table>, usize) {
        let (size, table) = (level.size, &self.tables[level.size - 1]);
        let row_count = is_extendable.iter().filter(|&&is_extendable| is_extendable).count();
        if row_count == level.len() {
            return (table.clone(), row_count);
        }
        let mut is_in_beam = vec![false; self.items.items.len()];
        let entries = is_extendable.iter().positions(|&is_extendable| is_extendable);
        entries.flat_map(|entry| level.get_items(entry)).for_each(|&item| is_in_beam[item as usize] = true);
        // The list of IN must not be empty, and no item has the last id.
        let beam = is_in_beam.iter().positions(|&is_in_beam| is_in_beam).chain([is_in_beam.len()]).collect_vec();

        let (keys, mut inputs) = (list_keys(size), vec![table.clone()]);
        let mut join = self.generator.join_atoms(&[bind_subset(table, size, 0)]).0;
        for omitted in (1..=size).filter(|_| size > 1) {
            let (subset, alias) = (bind_subset(&self.tables[size - 2], size, omitted), format!("without_c{omitted}"));
            join.add_table(sql::aliased_table(subset.table.name(), &alias), &alias, &subset.list_columns());
            join.filter([sql::column(table.name(), "n").less_than(sql::column(&alias, "n"))]);
        }
        inputs.extend((size > 1).then(|| self.tables[size - 2].clone()));
        let test_item =
            |key: &(Variable, String)| join.get_node(key.0).in_list(beam.iter().map(|&id| sql::integer_literal(id)));
        let sql = self.generator.dialect.format_select(join.select(&keys).filter(keys.iter().map(test_item)));
        let statement = Statement::new(Purpose::Candidates, format!("e{size}"), "the extendable conjunctions", sql);
        let estimate =
            Estimate { rows: row_count as f64, cost: (3 * size * level.len()) as f64, ..Estimate::default() };
        (Table::new(statement, inputs, table.columns.clone(), false, estimate), row_count)
    }

    /// Pairs are counted by a self-join. Longer conjunctions are counted by probing the nodes of each candidate's first
    /// item, which is its rarest.
    fn define_count(&self, size: usize, candidates: &[Atom]) -> Arc<Table> {
        let bind_item = |number| GraphTables::bind_edge(&self.conditions.satisfies, None, [FOCUS, number], Arrow::Out);
        let mut atoms = (1..=size).map(bind_item).collect_vec();
        if let [candidates] = candidates {
            atoms.insert(0, candidates.clone());
            // Frequent conjunctions consist of frequent items.
            atoms[0].bindings.iter_mut().for_each(|binding| binding.skew = [0, 1]);
        } else if size == 2 {
            atoms[1].comparisons.push(compare_last_items(size));
            candidates.iter().for_each(|filter| insert_filter(&mut atoms, filter.clone()));
        }
        let (name, description, keys) = (format!("f{size}"), &describe_level(size), &list_keys(size));
        self.generator.define_count(&atoms, CountSpec::new(name, description, keys, self.items.min_support))
    }

    /// Returns the rows of `table`, or `None` if the engine leaves it to the native count.
    fn execute_if_chosen(&mut self, table: &Arc<Table>) -> Result<Option<FrequencyTable>> {
        if self.skips_engine || !self.engine.schedule_stock_count(table) {
            return Ok(None);
        }
        let mut contents = self.conditions.satisfies.lock_contents();
        if self.conditions.remote_texts.is_none() && matches!(*contents, Contents::Pending(_)) {
            let (mut rows, nodes) = (FrequencyTable::new(3), self.items.graph.get_members(self.items.graph.focus_type));
            for (id, item) in (0..).zip(&self.items.items) {
                iter_members(&item.extent).for_each(|node| rows.push(&[nodes[node].0, 0, id], 1));
            }
            *contents = Contents::Deferred(Box::new(move || rows));
        }
        drop(contents);
        Ok(self.engine.collect_rows(vec![Plan::from_table(table.clone())], self.context)?.pop())
    }

    /// Logs a counted level, with a statement that gives its conditions as text.
    fn add_table(&mut self, table: Arc<Table>) {
        let (size, sql) = (table.columns.len(), self.conditions.select_texts(&table, self.run_id));
        let results = Statement::new(Purpose::Results, format!("conjunctions_{size}"), describe_level(size), sql);
        results.record_execution(Execution::Native { row_count: table.row_count(), call: None });
        let inputs = [&table.statement].into_iter().chain(&self.conditions.remote_texts).cloned().collect();
        self.statement_log.add_statement(&Arc::new(Statement { inputs, ..results }));
        self.tables.push(table);
    }
}

fn compare_last_items(size: usize) -> Comparison {
    Comparison::new([size - 1, size].map(|number| vec![Variable::Node(number)]), Operators::less_than)
}

fn describe_level(size: usize) -> String {
    format!("x1 {{{}}}", (1..=size).map(|number| format!("condition{number}")).format(", "))
}

/// Makes the rows of a level that was counted natively available to the statements of later levels.
fn record_native_rows(table: &Table, level: &Level) {
    table.statement.record_execution(Execution::Native { row_count: level.len(), call: None });
    if level.len() <= MAX_CHEAP_ROWS {
        let mut rows = FrequencyTable::new(level.size);
        (0..level.len()).for_each(|entry| rows.push(level.get_items(entry), level.supports[entry].into()));
        *table.lock_contents() = Contents::Deferred(Box::new(move || rows));
    }
}
