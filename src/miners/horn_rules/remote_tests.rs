//! The tests of rules whose edges are on a cluster. The cluster computes the sums that `significance` takes over the
//! distinct pairs of each rule, so a rule costs one fetched row, and a sample of pairs if its shape has significant ones.

use std::sync::Arc;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::level_count::{LevelCounter, ShapeCounts};
use super::relations::RelationIndex;
use super::shape_plan::ShapePlanner;
use super::significance::{PairSample, PairTotals, RuleCounts, RuleTest, RuleTester, SAMPLE_SIZE};
use crate::Result;
use crate::levelwise::cluster::DegreeTables;
use crate::levelwise::{Aggregate, Atom, Comparison, Table, TrinoEngine, Variable, insert_filter};
use crate::search::RunContext;
use crate::sql::{self, Operators};
use crate::statistics::NullModel;

/// Only 32-bit integers are uploaded, so a factor is sent as `(ln factor + OFFSET) * SCALE`.
const LN_FACTOR_OFFSET: f64 = 64.0;
const LN_FACTOR_SCALE: f64 = (1 << 25) as f64;

pub(super) struct RemoteTester<'a> {
    pub tester: RuleTester<'a>,
    /// `edge_term`: the parameters of each node in each class of edges, as in `null_model`. `model` is 0 for `edges`,
    /// and 1 for `edges-unpaired` if that differs.
    terms: Arc<Table>,
    model_count: usize,
}

/// A SELECT with a row for each rule and distinct pair: the rule's key, `x1`, `x2`, the path count `w`, `is_closed` and
/// `head_label`.
pub(super) struct Trials {
    sql: String,
    pub inputs: Vec<Arc<Table>>,
}

impl<'a> RemoteTester<'a> {
    /// `graph` is `all_edge` and `all_node`.
    pub(super) fn fit(
        graph: &[Arc<Table>; 2],
        relations: &'a RelationIndex,
        alpha: f64,
        engine: &mut TrinoEngine,
        context: &RunContext,
    ) -> Result<Self> {
        let mut selects = Vec::new();
        let fit_model = |null_model: NullModel| {
            let DegreeTables { members, model, .. } = DegreeTables::fit(graph, null_model, engine, context)?;
            let rows = model.find_classes(None).flat_map(|class| {
                let opposite = model.get_opposite(class);
                model.get_degree_groups(class).iter().map(move |group| {
                    let ln_factor = (group.factor.ln() + LN_FACTOR_OFFSET) * LN_FACTOR_SCALE;
                    [class, opposite, group.degree, ln_factor.round() as u32]
                })
            });
            let columns = ["class", "opposite", "degree", "ln_factor"];
            let table = engine.workspace.upload_table("factor", &columns, rows, context)?;
            let factor = format!("exp(ln_factor / {LN_FACTOR_SCALE:e} - {LN_FACTOR_OFFSET})");
            let sql = format!(
                include_str!("../../../sql/cluster/edge_terms.sql"),
                model = selects.len(),
                label = if relations.labels.uses_edge_labels() { "s.label" } else { "0" },
                member = members.name(),
                factors = format!("SELECT class, opposite, degree, {factor} AS factor FROM {table}"),
            );
            let sql = engine.prepare_select(&sql, &[members], context)?;
            selects.push(format!("SELECT * FROM {}", engine.workspace.create_table_as("term", &sql, context)?));
            Ok(model)
        };
        let tester = RuleTester::from_models(relations, alpha, fit_model)?;
        let terms = Table::from_remote("edge_term", selects.join(" UNION ALL "));
        Ok(Self { tester, terms, model_count: selects.len() })
    }

    /// Tests each rule of `shape_counts`. `rule_counts` has one entry for each.
    pub(super) fn test_rules(
        &self,
        ShapeCounts { shape, rules, .. }: &ShapeCounts,
        rule_counts: &[RuleCounts],
        Trials { sql: trials, inputs }: Trials,
        engine: &mut TrinoEngine,
        context: &RunContext,
    ) -> Result<Vec<RuleTest>> {
        let (keys, width) = (shape.get_rule_columns().join(", "), rules.width());
        let directions = ["SELECT 0 AS is_reversed", " UNION ALL SELECT 1"];
        let sql = format!(
            include_str!("../../../sql/cluster/pair_totals.sql"),
            keys = keys,
            trials = trials,
            directions = directions[..=usize::from(shape.is_parallel)].concat(),
            unpaired_model = self.model_count - 1,
        );
        let sql = engine.prepare_select(&sql, &[&inputs[..], std::slice::from_ref(&self.terms)].concat(), context)?;
        let mut totals_by_key = FxHashMap::default();
        engine.workspace.for_each_row(&sql, context, |row: Vec<f64>| {
            let split_row = row.split_last_chunk::<11>().filter(|(key, _)| key.len() == width);
            let (key, sums) = split_row.ok_or_else(|| engine.workspace.build_protocol_error("a row fits no rule"))?;
            totals_by_key.insert(key.iter().map(|&id| id as u32).collect_vec(), *sums);
            Ok(())
        })?;
        let read_totals = |(key, _): (&[u32], u64)| {
            let [trial_count, support, path_count, max_path_count, a, b, c, d, e, f, given_reverse] =
                totals_by_key.get(key).copied().unwrap_or_default();
            let models = self.tester.choose_models(shape, key);
            let moments = match (models.reverse_relation, models.null_model) {
                (Some(_), _) => [given_reverse, 0.0, 0.0],
                (None, NullModel::EdgesUnpaired) => [d, e, f],
                (None, _) => [a, b, c],
            };
            PairTotals {
                trial_count: trial_count as u64,
                distinct_support: support as u64,
                closed_path_count: path_count as u64,
                max_path_count: max_path_count as u64,
                moments: [moments, if models.uses_total_degrees { [d, e, f] } else { [0.0; 3] }],
                ..PairTotals::default()
            }
        };
        let totals = rules.iter().map(read_totals).collect();
        let mut tests = context.install(|| self.tester.test_totals(shape, rules, rule_counts, totals, context))?;

        let is_significant = |test: &RuleTest| test.result.is_significant(self.tester.alpha);
        if tests.iter().any(is_significant) {
            let sql = format!(
                include_str!("../../../sql/cluster/pair_samples.sql"),
                keys = keys,
                trials = trials,
                sample_size = SAMPLE_SIZE
            );
            let sql = engine.prepare_select(&sql, &inputs, context)?;
            let mut samples = FxHashMap::<Vec<u32>, PairSample>::default();
            engine.workspace.for_each_row(&sql, context, |row: Vec<u32>| {
                if let Some((key, &[hash, source, target])) = row.split_last_chunk() {
                    samples.entry(key.to_vec()).or_default().push((hash, [source, target]));
                }
                Ok(())
            })?;
            for (test, (key, _)) in tests.iter_mut().zip(rules.iter()).filter(|(test, _)| is_significant(test)) {
                test.sample = samples.remove(key).unwrap_or_default();
                test.sample.sort_unstable();
            }
        }
        Ok(tests)
    }
}

/// The pairs that `distinct_matches` enumerates for `rules`.
pub(super) fn define_trials(
    counter: &mut LevelCounter<TrinoEngine>,
    planner: &ShapePlanner,
    rules: &Arc<Table>,
) -> Trials {
    let (generator, head, rules) = (&mut counter.generator, planner.get_head(), planner.bind_table(rules));
    let (last_node, head_relation) = (planner.get_endpoints()[1], Variable::EdgeLabel(planner.shape.edge_count()));
    let [source, target] = planner.get_endpoints().map(Variable::Node);
    let mut atoms = planner.list_edges();
    let node_pairs = iproduct!(0..=last_node, 0..=last_node).filter(|(first, second)| first < second);
    atoms[0].comparisons.extend(node_pairs.map(|(first, second)| {
        Comparison::new([first, second].map(|node| vec![Variable::Node(node)]), Operators::not_equals)
    }));
    let antecedents = generator.project(std::slice::from_ref(&rules), Aggregate::Distinct, |it| it != head_relation);
    insert_filter(&mut atoms, antecedents);
    // A pair's path count is the number of nodes through which a match enters its target.
    let is_inner = |variable, end| matches!(variable, Variable::Node(node) if (1..end).contains(&node));
    let entries = generator.project(&atoms, Aggregate::Distinct, |variable| !is_inner(variable, last_node - 1));
    let pairs = generator.project(&[entries], Aggregate::Sum, |variable| !is_inner(variable, last_node));
    let head_sources = generator.project(std::slice::from_ref(&head), Aggregate::Distinct, |it| it != target);
    let labels = Atom::from_columns(&counter.tables.relation, [(head_relation, 0), (Variable::Value(0), 1)]);

    let atoms = [pairs, rules.clone(), head_sources, labels];
    let (mut join, path_count) = generator.join_atoms(&atoms);
    join.add_optional_table(sql::aliased_table(head.table.name(), "closing"), "closing", &head.list_columns());
    let [zero, one] = [0, 1].map(sql::integer_literal);
    let is_closed = sql::case_when(sql::column("closing", "source").is_null(), zero, one.clone());
    let columns = [rules.list_columns(), vec![(source, "x1"), (target, "x2"), (Variable::Value(0), "head_label")]];
    let select =
        join.select(&columns.concat()).columns_as([(path_count.unwrap_or(one), "w"), (is_closed, "is_closed")]);
    Trials { sql: select.into_sql(), inputs: atoms.into_iter().chain([head]).map(|atom| atom.table).collect() }
}
