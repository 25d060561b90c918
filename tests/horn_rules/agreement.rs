//! On seeded random graphs, in every mode, the miner finds exactly the oracle's rules.

use graphlode::levelwise::Counting;
use graphlode::miners::horn_rules::{HornRule, HornRules, Options};
use graphlode::report::{MatchOptions, Reporter, Table};
use graphlode::statistics::SignificanceOptions;
use itertools::Itertools;

use crate::common::{execute_statements, query_rows};
use crate::fixture::{Fixture, MODE_COUNT, format_node};
use crate::oracle::PairSet;

/// Asserts that the miner agrees with the oracle, and returns the number of rules compared.
fn assert_agreement(seed: u64, max_nodes: usize, node_count: usize, edge_count: usize) -> usize {
    let mut fixture = Fixture::new(seed, max_nodes, node_count);
    let (graph, oracle_graph) = fixture.add_graph("random", edge_count);
    let run = fixture.mine_rules(&graph, &fixture.options, 1);
    let rules = fixture.check_rules(&run, &oracle_graph);
    let untested_options = Options { significance: SignificanceOptions::DISABLED, ..fixture.options.clone() };
    let untested_run = fixture.mine_rules(&graph, &untested_options, 1);
    let id_offset = untested_run.ids.start() - run.ids.start();
    for (id, rule) in &rules {
        let (stored, expected) =
            (HornRule::load(fixture.store(), &run, *id).unwrap(), rule.compute_measures(&oracle_graph));
        assert_eq!(
            [stored.support, stored.antecedent_support, stored.label_support, stored.pca_support],
            [expected.supporting_pairs.len(), expected.pairs.len(), expected.label_support, expected.pca_support]
                .map(|n| n as u64),
            "seed {seed}: {stored}"
        );
        assert_eq!(stored.circular_support as usize, expected.circular_support, "seed {seed}: {stored}");
        assert_eq!(stored.distinct_support, Some(expected.distinct_support as u64), "seed {seed}: {stored}");
        let untested = HornRule::load(fixture.store(), &untested_run, id + id_offset).unwrap();
        assert_eq!(untested.circular_support, stored.circular_support, "seed {seed}: {stored}");
        assert!((untested.lift / expected.lift - 1.0).abs() < 1e-9, "seed {seed}: lift of {stored}");
        let sql = "SELECT score FROM lode_rule WHERE id = ?";
        let score: f64 = fixture.store().connection().query_one(sql, [id + id_offset], |row| row.get(0)).unwrap();
        assert!((score - expected.score).abs() < 1e-9, "seed {seed}: score of {stored}");
    }

    let list_rows = |run: i64| {
        let columns =
            "antecedent, consequent, support, antecedent_support, pca_confidence, head_coverage, lift, score, p_value";
        query_rows(
            fixture.store().connection(),
            &format!("SELECT {columns} FROM lode_closing_rules WHERE run_id = {run} ORDER BY rule_id"),
        )
    };
    for (counting, threads) in [(Counting::Sql, 1), (Counting::Sql, 3), (Counting::Auto, 3), (Counting::Native, 2)] {
        let mut options = fixture.options.clone();
        options.levelwise.counting = counting;
        let other_run = fixture.mine_rules(&graph, &options, threads);
        assert_eq!(list_rows(other_run.id), list_rows(run.id), "seed {seed}: {counting:?} on {threads} threads");
    }

    // The store's connection has no table function. The one that counts antecedents omits those without a confident rule.
    let connection = fixture.store().connection();
    execute_statements(connection, run.id, |name| name.starts_with('f') || name.starts_with("rules_"));
    let tables = query_rows(connection, "SELECT name FROM temp.sqlite_schema WHERE name GLOB 'rules_*'");
    let select_counts = |table: &str| format!("SELECT antecedent_support, pca_support, support FROM {table}");
    let mut actual: Vec<_> = tables.iter().flat_map(|table| query_rows(connection, &select_counts(table))).collect();
    let mut expected = query_rows(connection, &select_counts(&format!("lode_closing_rules WHERE run_id = {}", run.id)));
    actual.sort_unstable();
    expected.sort_unstable();
    assert_eq!(actual, expected, "seed {seed}: the stored statements");
    rules.len()
}

#[test]
fn rules_of_two_and_three_nodes_agree_with_the_oracle() {
    assert!((0..MODE_COUNT).map(|seed| assert_agreement(seed, 2, 5, 30)).sum::<usize>() > 100);
    assert!((0..3 * MODE_COUNT).map(|seed| assert_agreement(seed, 3, 7, 30)).sum::<usize>() > 1000);
}

#[test]
fn rules_of_four_nodes_agree_with_the_oracle() {
    assert!((100..100 + MODE_COUNT).map(|seed| assert_agreement(seed, 4, 6, 20)).sum::<usize>() > 1000);
}

#[test]
fn rules_of_five_nodes_agree_with_the_oracle() {
    assert!([1, 5, 9].map(|seed| assert_agreement(seed, 5, 6, 12)).iter().sum::<usize>() > 10);
}

/// At a hub, the last edge of a path is matched by binary search and not by a scan.
#[test]
fn rules_through_a_hub_agree_with_the_oracle() {
    assert!([0, 1, 8, 9].map(|seed| assert_agreement(seed, 3, 40, 130)).iter().sum::<usize>() > 10);
}

#[test]
fn matches_exceptions_and_the_select_list_the_pairs_of_the_oracle() {
    let mut compared_count = 0;
    for seed in 0..MODE_COUNT {
        let mut fixture = Fixture::new(seed, 3 + usize::from(seed % 3 == 0), 6);
        let (graph, oracle_graph) = fixture.add_graph("it's random", 24);
        let rules = fixture.check_rules(&fixture.mine_rules(&graph, &fixture.options, 1), &oracle_graph);
        for (id, rule) in rules.iter().step_by(rules.len() / 25 + 1) {
            let (result, expected) = (fixture.store().get_result(*id).unwrap(), rule.compute_measures(&oracle_graph));
            let format_pairs = |pairs: &PairSet| {
                pairs.iter().map(|pair| format!("{}|{}", format_node(pair.0), format_node(pair.1))).collect_vec()
            };
            let list_rows = |exceptions, limit| {
                let mut table = Table::default();
                HornRules
                    .list_matches(fixture.store(), &result, MatchOptions { exceptions, limit }, &mut table)
                    .unwrap();
                table.rows.iter().map(|row| row.iter().join("|")).collect_vec()
            };
            assert_eq!(list_rows(false, None), format_pairs(&expected.supporting_pairs));
            assert_eq!(list_rows(false, Some(1)), format_pairs(&expected.supporting_pairs)[..1]);
            assert_eq!(list_rows(true, None), format_pairs(&(&expected.pairs - &expected.supporting_pairs)));
            let sql = HornRules.explain(fixture.store(), &result).unwrap().sql.unwrap();
            assert_eq!(
                query_rows(fixture.store().connection(), &format!("{sql} ORDER BY 1, 2")),
                format_pairs(&expected.supporting_pairs),
                "{sql}"
            );
            compared_count += 1;
        }
    }
    assert!(compared_count > 100);
}
