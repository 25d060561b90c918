//! The base rates, tests and circular supports of rules whose edges are on a cluster. They equal those of a local run,
//! which `ranking`, `significance` and `circular_support` define.

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::level_count::{CountedTable, LevelCounter, ShapeCounts, find_count};
use super::relations::RelationIndex;
use super::remote_tests::{RemoteTester, Trials, define_trials};
use super::rule_table::{RuleEvidence, RuleTable};
use super::shape_plan::ShapePlanner;
use super::significance::RuleCounts;
use crate::Result;
use crate::levelwise::{Aggregate, Atom, Comparison, Plan, Table, TrinoEngine, Variable, insert_filter};
use crate::pattern::tree::Arrow;
use crate::sql::Operators;

pub(super) struct RemoteMeasures<'a> {
    pub relations: &'a RelationIndex,
    /// For each relation, its numbers of distinct sources and targets.
    pub endpoint_counts: Vec<[u32; 2]>,
    /// `None` with `no_significance`.
    pub tester: Option<&'a RemoteTester<'a>>,
}

impl RemoteMeasures<'_> {
    /// Executes further plans for each shape of `level` that has rules.
    pub(super) fn measure_level(
        &self,
        counter: &mut LevelCounter<TrinoEngine>,
        level: Vec<ShapeCounts>,
    ) -> Result<Vec<RuleTable>> {
        let (mut plans, mut shapes) = (Vec::new(), Vec::new());
        for counts in level {
            let (first_plan, mut trials) = (plans.len(), None);
            if let Some(rules) = &counts.confident_table {
                let planner = ShapePlanner::new(counts.id, counts.shape.clone(), counter.tables);
                plans.push(Plan::from_table(define_noncircular_supports(counter, &planner, rules)));
                if self.tester.is_none() || counts.shape.is_parallel {
                    plans.extend(define_base_counts(counter, &planner, rules).into_iter().map(Plan::from_table));
                }
                trials = self.tester.map(|_| define_trials(counter, &planner, rules));
            }
            shapes.push((counts, plans.len() - first_plan, trials));
        }
        // The inputs of all shapes share their statements.
        let inputs = shapes.iter().flat_map(|shape| &shape.2).flat_map(|trials| trials.inputs.clone()).collect_vec();
        counter.engine.execute_tables(&inputs, counter.context)?;
        let mut results = counter.execute_plans(plans)?.into_iter();
        let measure_shape = |(counts, table_count, trials)| {
            let tables = results.by_ref().take(table_count).collect_vec();
            let evidence = self.collect_evidence(counter, &counts, &tables, trials)?;
            let mut table = RuleTable::new(counts, evidence);
            table.statements.extend(tables.iter().map(|counted| counted.table.statement.clone()));
            Ok(table)
        };
        shapes.into_iter().map(measure_shape).collect()
    }

    /// `tables` has the supports without circular pairs, and then the base counts.
    fn collect_evidence(
        &self,
        counter: &mut LevelCounter<TrinoEngine>,
        counts @ ShapeCounts { shape, rules, antecedent_supports, .. }: &ShapeCounts,
        tables: &[CountedTable],
        trials: Option<Trials>,
    ) -> Result<Vec<RuleEvidence>> {
        let find_counts = |(key, _)| tables.iter().map(|table| find_count(&table.rows, key).unwrap_or(0)).collect_vec();
        let found = rules.iter().map(find_counts).collect_vec();
        let mut tests = Vec::new().into_iter();
        if let Some((tester, trials)) = self.tester.zip(trials) {
            let rule_counts = found.iter().zip(antecedent_supports).map(|(found, &antecedent_support)| RuleCounts {
                antecedent_support,
                single_edge_supports: shape.is_parallel.then(|| [found[1], found[2]]),
            });
            tests = tester
                .test_rules(counts, &rule_counts.collect_vec(), trials, counter.engine, counter.context)?
                .into_iter();
        }
        let evidence = izip!(rules.iter(), found, antecedent_supports).map(|((key, support), found, &pair_count)| {
            let untested_rate = if found.len() > 1 { self.compute_base_rate(counts, key, &found[1..]) } else { 0.0 };
            let test = tests.next();
            let base_rate =
                test.as_ref().map_or(untested_rate, |test| test.result.expected_support / pair_count as f64);
            RuleEvidence {
                base_rate,
                score_rate: base_rate.max(untested_rate),
                circular_support: support - found[0],
                test,
            }
        });
        Ok(evidence.collect())
    }

    fn compute_base_rate(&self, ShapeCounts { shape, .. }: &ShapeCounts, key: &[u32], base_counts: &[u64]) -> f64 {
        if shape.is_parallel {
            let compute_confidence =
                |(&support, &relation)| support as f64 / self.relations.get_pair_count(relation) as f64;
            return base_counts.iter().zip(key).map(compute_confidence).fold(0.0, f64::max);
        }
        let last = shape.edge_count() - 1;
        let first_count = self.endpoint_counts[key[0] as usize][usize::from(shape.arrows[0] == Arrow::In)];
        let last_count = self.endpoint_counts[key[last] as usize][usize::from(shape.arrows[last] != Arrow::In)];
        base_counts[0] as f64 / (f64::from(first_count) * f64::from(last_count))
    }
}

/// For parallel edges, the support of the rule with each alone. For a path, the number of head edges from a node with
/// its first edge to a node with its last.
fn define_base_counts(
    counter: &mut LevelCounter<TrinoEngine>,
    planner: &ShapePlanner,
    rules: &Arc<Table>,
) -> Vec<Arc<Table>> {
    let (generator, edges, head) = (&mut counter.generator, planner.list_edges(), planner.get_head());
    let count = |generator: &_, prefix, mut atoms: Vec<Atom>| {
        insert_filter(&mut atoms, planner.bind_table(rules));
        planner.define_rule_counts(generator, prefix, "base rates", &atoms)
    };
    if planner.shape.is_parallel {
        return ['b', 'c']
            .into_iter()
            .zip(edges)
            .map(|(prefix, edge)| count(generator, prefix, vec![head.clone(), edge]))
            .collect();
    }
    let ends = [&edges[0], &edges[edges.len() - 1]].into_iter().zip(planner.get_endpoints()).map(|(edge, node)| {
        let is_kept = |variable| !matches!(variable, Variable::Node(other) if other != node);
        generator.project(std::slice::from_ref(edge), Aggregate::Distinct, is_kept)
    });
    let atoms = [head].into_iter().chain(ends).collect();
    vec![count(generator, 'b', atoms)]
}

/// The number of supporting pairs that have a match in which no edge of the antecedent is the head edge.
fn define_noncircular_supports(
    counter: &mut LevelCounter<TrinoEngine>,
    planner: &ShapePlanner,
    rules: &Arc<Table>,
) -> Arc<Table> {
    let (shape, endpoints) = (&planner.shape, planner.get_endpoints().map(Variable::Node));
    let mut atoms = [vec![planner.get_head(), planner.bind_table(rules)], planner.list_edges()].concat();
    // An edge is identified by its endpoints and its edge label, which is the same in both of its relations if it is
    // undirected.
    let bind_label = |edge| {
        Atom::from_columns(&counter.tables.relation, [(Variable::EdgeLabel(edge), 0), (Variable::Value(edge), 1)])
    };
    let head_edge = vec![endpoints[0], endpoints[1], Variable::Value(shape.edge_count())];
    insert_filter(&mut atoms, bind_label(shape.edge_count()));
    for (edge, &arrow) in shape.arrows.iter().enumerate() {
        let ([near, far], mut atom) = (planner.get_edge_nodes(edge), bind_label(edge));
        let orientations = [(arrow != Arrow::In, [near, far]), (arrow != Arrow::Out, [far, near])];
        for (_, [source, target]) in orientations.into_iter().filter(|orientation| orientation.0) {
            let this_edge = vec![Variable::Node(source), Variable::Node(target), Variable::Value(edge)];
            atom.comparisons.push(Comparison::new([this_edge, head_edge.clone()], Operators::not_equals));
        }
        atoms.push(atom);
    }
    let is_kept = |variable| matches!(variable, Variable::EdgeLabel(_)) || endpoints.contains(&variable);
    let pairs = counter.generator.project(&atoms, Aggregate::Distinct, is_kept);
    planner.define_rule_counts(&counter.generator, 'd', "supports without circular pairs", &[pairs])
}
