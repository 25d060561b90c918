//! Derives the rules for a range of consequent rows, with their measures and tests.

use std::ops::Range;
use std::sync::Arc;

use super::lift::{BaseRateEstimator, EstimatorFactory, RuleMeasures};
use super::pairing::{Containment, Pairing};
use super::symmetry::deduplicate_heads;
use crate::Result;
use crate::graph::LabelId;
use crate::levelwise::{Execution, Purpose, Statement};
use crate::miners::tree_queries::catalog::{Catalog, CatalogEntry};
use crate::miners::tree_queries::head::HeadFormat;
use crate::miners::tree_queries::highlight_text::CandidateKind;
use crate::miners::tree_queries::obvious::check_implication;
use crate::miners::tree_queries::ranking::{Candidate, RuleCandidates, compute_rank_score};
use crate::miners::tree_queries::significance::PatternTest;
use crate::pattern::tree::{Column, NodeKind};
use crate::search::{Ratio, RunContext, Scored};
use crate::sql::{FrequencyTable, Relation, SqliteExecutor};
use crate::statistics::{TestResult, ln_hypergeometric_tail};
use crate::store::{ResultKind, RowBatch, TableSpec};

/// A rule's `family` is 1 if it is obvious. [`HeadFormat::push_detail`] defines its `detail`.
const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &[
        "antecedent_id",
        "consequent_id",
        "antecedent",
        "support",
        "antecedent_support",
        "confidence",
        "lift",
        "conditional_lift",
        "score",
        "family",
        "detail",
    ],
);

/// If the antecedent depends on the labels of other nodes, two adjacent nodes can each be a success because of the other.
/// The log p-value of a label rule is then divided by this design effect.
const NEIGHBOUR_LABEL_DESIGN_EFFECT: f64 = 2.0;

pub(super) struct RuleGenerator<'a> {
    catalog: &'a Catalog<'a>,
    has_user_antecedent: bool,
    estimators: EstimatorFactory<'a>,
    executor: SqliteExecutor,
    /// The table `node` of all pairs of a node and a label, if some node has several labels.
    node_labels: Option<Arc<Relation>>,
}

/// The rules whose consequents are in one range of rows.
pub(super) struct RuleChunk {
    pub rules: RowBatch,
    pub candidates: RuleCandidates,
    /// The executed joins.
    pub statements: Vec<Arc<Statement>>,
}

/// A row of a rule join. The field order is the order of the stored rules.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct JoinRow {
    consequent_row: u32,
    antecedent_index: u32,
    antecedent_row: u32,
    pairing_index: u32,
}

/// Two queries that a containment mapping relates.
#[derive(Clone, Copy)]
struct QueryPair<'a> {
    antecedent: &'a CatalogEntry,
    antecedent_row: usize,
    consequent: &'a CatalogEntry,
    consequent_index: usize,
    consequent_row: usize,
    consequent_id: i64,
}

impl<'a> RuleGenerator<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>, has_user_antecedent: bool, context: &RunContext) -> Self {
        let node_labels = (catalog.view.get_statistics().secondary_label_count > 0).then(|| {
            let (graph, mut rows) = (catalog.view.get_graph(), FrequencyTable::new(2));
            for node in graph.nodes() {
                graph.iter_matched_labels(node).for_each(|label| rows.push(&[node.0, label.0], 1));
            }
            Relation::from_table("node".to_owned(), vec!["v".to_owned(), "label".to_owned()], rows, Ratio::ZERO)
        });
        Self {
            catalog,
            has_user_antecedent,
            estimators: EstimatorFactory::new(catalog),
            executor: SqliteExecutor::new(context),
            node_labels,
        }
    }

    pub(super) fn has_secondary_labels(&self) -> bool {
        self.node_labels.is_some()
    }

    /// `consequent_index` is an index into the catalog's entries, and `pairings` are that entry's.
    pub(super) fn generate_chunk(
        &self,
        consequent_index: usize,
        pairings: &[Pairing<'a>],
        rows: Range<usize>,
    ) -> Result<RuleChunk> {
        let consequent = &self.catalog.entries[consequent_index];
        let mut chunk =
            RuleChunk { rules: RowBatch::new(RULES), candidates: RuleCandidates::default(), statements: Vec::new() };
        let mut join_rows = Vec::new();
        for (pairing_index, pairing) in (0..).zip(pairings) {
            let (sql, antecedent_index) =
                (pairing.generate_join(consequent, &rows).into_sql(), pairing.antecedent_index as u32);
            let first_row = join_rows.len();
            let relations = [&consequent.table, &pairing.antecedent.table].into_iter().chain(&self.node_labels);
            self.executor.for_each_row(&sql, relations, |row| {
                join_rows.push(JoinRow {
                    consequent_row: row.get(0)?,
                    antecedent_index,
                    antecedent_row: row.get(1)?,
                    pairing_index,
                });
                Ok(())
            })?;
            let description = format!("{} => {}", pairing.antecedent.table.name, consequent.table.name);
            let statement = Statement {
                inputs: [pairing.antecedent, consequent].map(|entry| self.catalog.get_statement(entry)).into(),
                estimated_rows: Some(rows.len() as f64),
                ..Statement::new(Purpose::Rules, "", description, sql)
            };
            statement.record_execution(Execution::Sql { row_count: join_rows.len() - first_row });
            chunk.statements.push(Arc::new(statement));
        }
        join_rows.sort_unstable();

        let get_pair_key = |row: &JoinRow| (row.consequent_row, row.antecedent_index, row.antecedent_row);
        let mut mappings = Vec::new();
        for group in join_rows.chunk_by(|a, b| get_pair_key(a) == get_pair_key(b)) {
            let (consequent_row, antecedent_row) = (group[0].consequent_row as usize, group[0].antecedent_row as usize);
            let antecedent = pairings[group[0].pairing_index as usize].antecedent;
            let Some(consequent_id) = consequent.stored_rows.get_pattern_id(consequent_row) else { continue };
            if std::ptr::eq(antecedent, consequent) && antecedent_row == consequent_row {
                continue;
            }
            mappings.clear();
            mappings.extend(group.iter().flat_map(|row| &pairings[row.pairing_index as usize].maps));
            deduplicate_heads(&mut mappings, (antecedent, antecedent_row), (consequent, consequent_row));
            let pair =
                QueryPair { antecedent, antecedent_row, consequent, consequent_index, consequent_row, consequent_id };
            mappings.iter().for_each(|mapping| self.add_rule(pair, mapping, &mut chunk));
        }
        Ok(chunk)
    }

    fn add_rule(&self, pair: QueryPair<'a>, mapping: &Containment<'a>, chunk: &mut RuleChunk) {
        let QueryPair { antecedent, antecedent_row, consequent, consequent_index, consequent_row, consequent_id } =
            pair;
        let (left, right) = (antecedent.get_query(antecedent_row), consequent.get_query(consequent_row));
        if antecedent.id < 0
            && right.get_value(Column::NodeLabel(right.template.find_first_variable())) == Some(LabelId::NONE.0)
        {
            return;
        }
        let antecedent_support = antecedent.table.as_table().count(antecedent_row);
        let support = consequent.table.as_table().count(consequent_row);
        let (head, estimator) = mapping.details.get_or_init(|| {
            let head = HeadFormat::new(antecedent.id, left.template, right.template, &mapping.nodes);
            (head, self.estimators.create_estimator(antecedent, consequent, &mapping.nodes, &mapping.columns))
        });
        // An obvious rule has confidence 1.
        let is_obvious = if !head.has_equalities() && support == antecedent_support {
            check_implication(self.catalog.view, left, right, &mapping.nodes)
        } else {
            Some(false)
        };
        let RuleMeasures { lift, conditional_lift, score } =
            estimator.compute_measures(left, right, support, antecedent_support);
        let score = is_obvious.map_or(f64::NAN, |is_obvious| if is_obvious { 0.0 } else { score });
        let id = chunk.rules.len() as i64;
        if self.has_user_antecedent && is_obvious != Some(true) {
            chunk.candidates.fallback.push(Scored { score, id, item: support });
        }
        let test = if is_obvious == Some(false) { self.test_rule(pair, mapping, estimator) } else { None };
        let rank_score = match (&self.catalog.tester, test) {
            (None, _) => (score > 0.0 && (mapping.adds_one_branch || mapping.adds_only_label)).then_some(score),
            (Some(tester), Some(test)) if test.is_significant(tester.alpha) => {
                // A rule and its converse share the p-value of their consequent.
                let pattern_test =
                    consequent.tests.get(consequent_row).filter(|_| right.template.tree.node_count() == 3);
                let ln_p_value =
                    pattern_test.filter(|_| mapping.adds_one_branch).map_or(test.ln_p_value, |test| test.ln_p_value);
                compute_rank_score(
                    right.template,
                    support,
                    test.expected_support,
                    ln_p_value,
                    support as f64 / antecedent_support as f64,
                )
            }
            _ => None,
        };
        if let Some(score) = rank_score {
            let kind = if mapping.adds_only_label {
                CandidateKind::LabelRule
            } else {
                CandidateKind::BranchRule(mapping.nodes.clone())
            };
            let branch_count = right.template.tree.get_links(right.template.find_first_variable()).count();
            let item = Candidate { entry_index: consequent_index, row: consequent_row, branch_count, kind };
            chunk.candidates.preferred.push(Scored { score, id, item });
        }

        let (rules, graph) = (&mut chunk.rules, self.catalog.view.get_graph());
        let antecedent_id = antecedent.stored_rows.get_pattern_id(antecedent_row);
        let is_stored_pattern = antecedent_id.is_some() && !head.renames_variables;
        rules.push_optional_integer(antecedent_id).push_integer(consequent_id);
        if is_stored_pattern {
            rules.push_null();
        } else {
            rules.push_text_with(|text| head.antecedent.push_query(text, graph, left.key));
        }
        rules.push_count(support).push_count(antecedent_support).push_real(support as f64 / antecedent_support as f64);
        rules
            .push_real(lift)
            .push_real(conditional_lift)
            .push_real(score)
            .push_optional_integer(is_obvious.map(i64::from));
        if is_stored_pattern && !head.has_equalities() {
            rules.push_null();
        } else {
            rules.push_text_with(|detail| head.push_detail(detail, graph, right.key));
        }
        if head.has_equalities() {
            let mut text = String::new();
            head.push_equalities(&mut text, graph, right.key);
            rules.extend_key(&text);
        }
        rules.set_test(test);
    }

    /// A rule that adds a branch must be significant under the null model, and against each of its generalisations. A
    /// rule that adds a label gets Fisher's exact test. Other rules are not tested.
    fn test_rule(
        &self,
        pair: QueryPair<'a>,
        mapping: &Containment,
        estimator: &BaseRateEstimator,
    ) -> Option<TestResult> {
        let QueryPair { antecedent, antecedent_row, consequent, consequent_row, .. } = pair;
        let tester = self.catalog.tester.as_ref()?;
        let (left, right) = (antecedent.get_query(antecedent_row), consequent.get_query(consequent_row));
        let antecedent_support = antecedent.table.as_table().count(antecedent_row);
        let support = consequent.table.as_table().count(consequent_row);
        if mapping.adds_only_label {
            let (label_count, node_count) = estimator.count_conclusion(left, right)?;
            let mut existential_nodes = left.template.iter_nodes(NodeKind::Existential);
            let has_neighbour_label = existential_nodes.any(|node| left.get_value(Column::NodeLabel(node)).is_some());
            let design_effect = if has_neighbour_label { NEIGHBOUR_LABEL_DESIGN_EFFECT } else { 1.0 };
            return Some(tester.adjust_label_test(PatternTest {
                expected_support: antecedent_support as f64 * label_count as f64 / node_count as f64,
                ln_p_value: ln_hypergeometric_tail(support, node_count, label_count, antecedent_support)
                    / design_effect,
            }));
        }
        let test = *consequent.tests.get(consequent_row).filter(|_| mapping.adds_one_branch)?;
        let ln_p_value =
            test.ln_p_value.max(estimator.compute_max_ln_p_value(left, right, support, antecedent_support));
        Some(tester.adjust_query_test(right.template, PatternTest { ln_p_value, ..test }))
    }
}
