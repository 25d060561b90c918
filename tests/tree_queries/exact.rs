//! On seeded random graphs and in every mode, the miner's results equal the oracle's.

use std::collections::BTreeMap;

use graphlode::levelwise::{Counting, Labels};
use graphlode::miners::QueryEngine;
use graphlode::miners::tree_queries::{Options, TreeQueries};
use graphlode::report::{MatchOptions, Table};
use graphlode::search::Support;
use itertools::Itertools;

use crate::case::{TestCase, limit_threads};
use crate::common::query_rows;
use crate::oracle::{self, Query};

fn with_counting(options: &Options, counting: Counting) -> Options {
    let mut options = options.clone();
    options.levelwise.counting = counting;
    options
}

impl TestCase {
    fn check_queries(&self, seed: u64) -> usize {
        let expected = oracle::find_frequent_queries(&self.oracle_graph, self.oracle_options);
        let actual = self.list_pattern_rows(&self.mine(&self.options, 1));
        let parse = |row: &String| {
            row.split_once('|')
                .map(|(text, support)| (Query::parse(text).canonicalize(), support.parse().unwrap()))
                .unwrap()
        };
        assert_eq!(actual.iter().map(parse).collect::<BTreeMap<_, usize>>(), expected, "seed {seed}");
        assert_eq!(actual.len(), expected.len(), "seed {seed}: some query is stored twice");
        for (counting, thread_count) in [(Counting::Native, 2), (Counting::Sql, 1 + seed as usize % 2)] {
            let rerun = self.mine(&with_counting(&self.options, counting), thread_count);
            assert_eq!(self.list_pattern_rows(&rerun), actual, "seed {seed}, {counting:?}");
        }
        actual.len()
    }

    /// Returns the number of rules and the number of obvious rules.
    fn check_rules(&self, seed: u64, confidence_tenths: usize) -> [usize; 2] {
        let expected = oracle::find_rules(
            &self.oracle_graph,
            &oracle::find_frequent_queries(&self.oracle_graph, self.oracle_options),
            confidence_tenths,
        );
        let options = self.with_rules(&format!("0.{confidence_tenths}"));
        let run = self.mine(&options, 2);
        let actual = self.list_rule_rows(&run);
        let parse = |row: &String| {
            let cells = row.split('|').collect_vec();
            assert_ne!(cells[7], "", "seed {seed}: no lift in {row}");
            (Query::parse(cells[0]).canonicalize(), Query::parse(cells[1]).canonicalize(), cells[2] == "1")
        };
        assert_eq!(actual.iter().map(parse).sorted().collect_vec(), expected, "seed {seed}");
        let derived_run = TreeQueries
            .mine_rules(self.database.store(), &run, None, options.rules.min_confidence.unwrap(), &limit_threads(1))
            .unwrap();
        assert_eq!(self.list_rule_rows(&derived_run), actual, "seed {seed}: rules from the stored run");
        [actual.len(), expected.iter().filter(|rule| rule.2).count()]
    }
}

#[test]
fn queries_of_up_to_four_nodes_match_the_oracle() {
    let small: usize = (0..24).map(|seed| TestCase::new(seed, 3, 7, 18).check_queries(seed)).sum();
    let large: usize = (24..48).map(|seed| TestCase::new(seed, 4, 5, 11).check_queries(seed)).sum();
    assert!(small > 1000 && large > 5000, "the graphs are too sparse to test much: {small}, {large}");
}

#[test]
fn queries_of_five_nodes_match_the_oracle() {
    let actual: usize =
        [48, 49, 50, 60, 72].into_iter().map(|seed| TestCase::new(seed, 5, 4, 7).check_queries(seed)).sum();
    assert!(actual > 1000, "{actual}");
}

#[test]
fn rules_and_obvious_flags_match_the_oracle() {
    let small = (100..124).map(|seed| TestCase::new(seed, 3, 5, 10).check_rules(seed, seed as usize % 7));
    let large = (124..136).map(|seed| TestCase::new(seed, 4, 4, 6).check_rules(seed, 6));
    let [rules, obvious] = small.chain(large).fold([0, 0], |sum, counts| [sum[0] + counts[0], sum[1] + counts[1]]);
    assert!(rules > 5000 && obvious > 10, "{rules}, {obvious}");
}

/// The kernel uses bitmaps and several threads only on graphs that are too large for the oracle.
#[test]
fn both_counting_modes_agree_on_larger_graphs() {
    for (seed, max_nodes, node_count, edges, support) in
        [(204, 4, 40, 260, 25), (209, 4, 30, 200, 60), (216, 3, 2500, 11_000, 30)]
    {
        let case = TestCase::new(seed, max_nodes, node_count, edges);
        let mut options = Options { max_constants: 2, keep_padded: false, ..case.options.clone() };
        options.levelwise.min_support = Some(Support::Count(support));
        let actual = case.list_pattern_rows(&case.mine(&with_counting(&options, Counting::Native), 2));
        assert!(actual.len() > 100, "{}", actual.len());
        assert_eq!(
            case.list_pattern_rows(&case.mine(&with_counting(&options, Counting::Sql), 2)),
            actual,
            "seed {seed}"
        );
    }
}

#[test]
fn matches_exceptions_and_explained_selects_agree_with_the_counts() {
    for seed in 300..312 {
        let case = TestCase::new(seed, 4, 5, 10);
        let run = case.mine(&case.with_rules("0.3"), 2);
        let ids = run.ids.clone().step_by(run.ids.clone().count() / 40 + 1);
        for result in ids.map(|id| case.database.store().get_result(id).unwrap()) {
            let list_matches = |exceptions| {
                let mut table = Table::default();
                case.database
                    .reports()
                    .list_matches(&result, MatchOptions { exceptions, limit: None }, &mut table)
                    .unwrap();
                table.rows.iter().map(|row| row.iter().join("|")).collect_vec()
            };
            let (kind, id, connection) = (result.kind.name(), result.id, case.database.store().connection());
            let get_stored_value = |column| {
                query_rows(connection, &format!("SELECT {column} FROM lode_tree_{kind}s WHERE {kind}_id = {id}"))
                    .remove(0)
            };
            let explanation = case.database.reports().explain(&result).unwrap();
            assert!(!explanation.sentence.ends_with(" ."), "seed {seed}: {explanation:?}");
            let answers = Query::parse(&get_stored_value(if kind == "rule" { "consequent" } else { "pattern" }))
                .list_answers(&case.oracle_graph);
            let answers =
                answers.iter().map(|answer| answer.iter().map(|node| format!("n{node}")).join("|")).collect_vec();
            assert_eq!(answers.len().to_string(), get_stored_value("support"));
            assert_eq!(list_matches(false), answers, "seed {seed}: {explanation:?}");
            assert_eq!(
                query_rows(connection, explanation.sql.as_ref().unwrap()).into_iter().sorted().collect_vec(),
                answers,
                "seed {seed}: {explanation:?}"
            );
            if kind == "rule" {
                assert_eq!(
                    list_matches(true).len().to_string(),
                    get_stored_value("antecedent_support - support"),
                    "seed {seed}: {explanation:?}"
                );
            }
        }
    }
}

#[test]
fn filtered_search_equals_the_filtered_results_of_a_full_search() {
    for (seed, counting) in (400..412).cartesian_product([Counting::Auto, Counting::Native, Counting::Sql]) {
        let case = TestCase::new(seed, 3, 6, 14);
        let options = with_counting(&case.with_rules("0.4"), counting);
        let unfiltered = case.mine(&options, 2);
        let filtered = case.mine(&Options { mention: Some("n1".into()), ..options.clone() }, 2);
        assert_eq!(
            case.list_pattern_rows(&filtered),
            case.list_pattern_rows(&unfiltered).into_iter().filter(|row| row.contains("'n1'")).collect_vec(),
            "seed {seed}"
        );
        let is_kept = |row: &String| {
            let (antecedent, rest) = row.split_once('|').unwrap();
            rest.split('|').next().unwrap().contains("'n1'")
                && (antecedent.contains("'n1'") || antecedent.matches("'n").count() < options.max_constants)
        };
        assert_eq!(
            case.list_rule_rows(&filtered),
            case.list_rule_rows(&unfiltered).into_iter().filter(is_kept).collect_vec(),
            "seed {seed}"
        );

        if options.levelwise.labels == Some(Labels::Both) {
            let mut options = options;
            options.levelwise.only_labels = vec!["l1".into(), "l2".into()];
            let filtered = case.mine(&options, 2);
            let has_only_selected_labels = |row: &String| {
                let query = Query::parse(row.split('|').next().unwrap());
                let label = |term: &oracle::NodeTerm| match *term {
                    oracle::NodeTerm::Variable(label) | oracle::NodeTerm::Existential(label) => label,
                    oracle::NodeTerm::Constant(node) => case.oracle_graph.labels[node],
                };
                query.edges.iter().all(|edge| edge.1 == 2) && query.terms.iter().all(|term| label(term) == 1)
            };
            assert_eq!(
                case.list_pattern_rows(&filtered),
                case.list_pattern_rows(&unfiltered).into_iter().filter(has_only_selected_labels).collect_vec(),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn larger_queries_can_have_a_higher_support() {
    let case = TestCase::new(500, 4, 6, 14);
    let is_kept = |row: &String| {
        let (text, support) = row.split_once('|').unwrap();
        Query::parse(text).terms.len() < 4 || support.parse::<u64>().unwrap() >= 9
    };
    let unfiltered = case.list_pattern_rows(&case.mine(&case.options, 2));
    let mut options = case.options.clone();
    options.levelwise.min_support_from = vec![(4, 9)];
    let restricted = case.list_pattern_rows(&case.mine(&options, 2));
    assert!(restricted.len() < unfiltered.len());
    assert_eq!(restricted, unfiltered.into_iter().filter(is_kept).collect_vec());
}
