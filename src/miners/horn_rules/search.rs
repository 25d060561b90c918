//! The levelwise search over shapes, and the measures of the rules that it finds.

use std::sync::Arc;

use rayon::prelude::*;

use super::circular_support::count_circular_pairs;
use super::level_count::{LevelCounter, ShapeCounts};
use super::options::Options;
use super::ranking::BaseRateEstimator;
use super::relation_tables::RelationTables;
use super::relations::RelationIndex;
use super::rule_table::{RuleEvidence, RuleTable};
use super::shape::RuleShape;
use super::significance::{RuleCounts, RuleTest, RuleTester};
use crate::Result;
use crate::levelwise::{
    AdjacencyIndex, Engine, EngineChoice, Generator, GraphSelection, GraphTables, Lattice, search_levels,
};
use crate::search::RunContext;

#[derive(Clone, Copy)]
pub(super) struct HornRuleSearch<'a> {
    pub relations: &'a Arc<RelationIndex>,
    /// Resolved against the graph.
    pub options: &'a Options,
    /// `None` with `no_significance`.
    pub tester: Option<&'a RuleTester<'a>>,
    pub context: &'a RunContext,
}

/// The paths are the most general shapes. Two parallel edges specialise a single edge.
impl Lattice for HornRuleSearch<'_> {
    type Template = RuleShape;

    fn list_most_general(&mut self, node_count: usize) -> Vec<RuleShape> {
        self.enumerate_shapes(node_count).filter(|shape| !shape.is_parallel).collect()
    }

    fn list_children(&self, shape: &RuleShape) -> Vec<RuleShape> {
        self.enumerate_shapes(2).filter(|child| child.is_parallel && child.arrows[..1] == shape.arrows[..]).collect()
    }
}

impl HornRuleSearch<'_> {
    /// Calls `visit` with the rules of each shape, in ascending order of node count. `index` has the edges of the
    /// stored graph `graph_id`.
    pub(super) fn find_rules(
        self,
        graph_id: i64,
        index: &Arc<AdjacencyIndex>,
        engine: &EngineChoice,
        mut visit: impl FnMut(RuleTable) -> Result<()>,
    ) -> Result<()> {
        let Self { relations, options: Options { levelwise, .. }, context, .. } = self;
        let selection = GraphSelection::new(levelwise, &index.graph, &index.statistics)?;
        let mut graph = GraphTables::from_index(graph_id, index, selection);
        graph.model.edge_label_count = relations.ids().len() as f64;
        let estimator = context.install(|| BaseRateEstimator::new(relations, levelwise.get_min_support(2), context))?;
        let measure_rules = |counts: ShapeCounts| {
            let evidence = self.collect_evidence(&counts, &estimator)?;
            Ok(RuleTable::new(counts, evidence))
        };
        let (tables, mut engine) =
            (RelationTables::new(&graph, Some(relations)), engine.open_engine(&graph.model, context)?);
        self.search_shapes(&tables, &mut *engine, |_, level| context.par_map_ordered(level, measure_rules, &mut visit))
    }

    /// Calls `visit_level` with the counts of each level's shapes.
    pub(super) fn search_shapes<E: Engine + ?Sized>(
        mut self,
        tables: &RelationTables,
        engine: &mut E,
        mut visit_level: impl FnMut(&mut LevelCounter<E>, Vec<ShapeCounts>) -> Result<()>,
    ) -> Result<()> {
        let Self { relations, options: options @ Options { levelwise, .. }, context, .. } = self;
        let mut counter = LevelCounter {
            generator: Generator::new(&tables.graph.model, engine.get_dialect()),
            engine,
            tables,
            relations,
            min_confidence: options.get_min_confidence(),
            context,
            parents: Default::default(),
            shape_count: 0,
        };
        counter.count_relations(levelwise.get_min_support(2))?;
        search_levels(&mut self, levelwise.max_nodes, context, |level, shapes| {
            context.start_stage(format!("Horn rules with {} nodes", level.node_count), None);
            let counts = counter.count_shapes(shapes.clone(), levelwise.get_min_support(level.node_count))?;
            visit_level(&mut counter, counts)?;
            Ok(shapes)
        })
    }

    pub(super) fn enumerate_shapes(&self, node_count: usize) -> impl Iterator<Item = RuleShape> + use<> {
        RuleShape::enumerate_shapes(self.relations, self.options.levelwise.directions, node_count).into_iter()
    }

    fn collect_evidence(&self, counts: &ShapeCounts, estimator: &BaseRateEstimator) -> Result<Vec<RuleEvidence>> {
        let Self { relations, tester, context, .. } = *self;
        let ShapeCounts { shape, rules, antecedent_supports, .. } = counts;
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let get_counts = |((key, _), &antecedent_support): ((&[u32], u64), &u64)| RuleCounts {
            antecedent_support,
            single_edge_supports: estimator.get_single_edge_supports(shape, key),
        };
        let counts: Vec<_> = rules.iter().zip(antecedent_supports).map(get_counts).collect();
        // Each rule's base rate, and its test.
        let estimates: Vec<_> = match tester {
            Some(tester) => {
                let tests = tester.test_rules(shape, rules, &counts, context)?.into_iter().zip(&counts);
                tests
                    .map(|(test, counts)| (test.result.expected_support / counts.antecedent_support as f64, Some(test)))
                    .collect()
            }
            None => estimator.estimate_rates(shape, rules, context)?.into_iter().map(|rate| (rate, None)).collect(),
        };
        let add_circular_support = |(row, (base_rate, test)): (usize, (f64, Option<RuleTest>))| {
            let (key, support) = (rules.key(row), rules.count(row));
            // A pair with a distinct match is not circular.
            let circular_support = match &test {
                Some(test) if test.distinct_support == support => 0,
                _ => count_circular_pairs(relations, shape, key, context)?,
            };
            let score_rate = base_rate.max(estimator.compute_max_edge_confidence(shape, key));
            Ok(RuleEvidence { base_rate, score_rate, circular_support, test })
        };
        estimates.into_par_iter().enumerate().map(add_circular_support).collect()
    }
}
