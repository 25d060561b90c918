//! The migration that derives the structure of rules stored under schema 8.

use crate::common::query_rows;
use crate::fixture::{Fixture, MODE_COUNT};

/// Rewrites `detail` to the layout of schema 8: the three counts, the antecedent's edge labels, and the head label.
const DOWNGRADE_SQL: &str = "
    UPDATE lode_rule SET detail = (
        SELECT json_group_array(value ORDER BY key = 3, key) FROM json_each(detail) WHERE key < 4 OR key % 3 = 0
    )";

/// Rewrites `antecedent` to the notation of schema 8, which omits empty labels.
const OMIT_EMPTY_LABELS_SQL: &str = "
    UPDATE lode_rule SET antecedent = replace(replace(replace(replace(antecedent,
        ':''''', ''), '-['''']->', '->'), '<-['''']-', '<-'), '-['''']-', '--')";

#[test]
fn migration_derives_the_structure_that_the_miner_stores() {
    let script = include_str!("../../migrations/0009_miners.sql");
    let section = &script[script.find("-- Horn rules").unwrap()..script.find("-- Predictions").unwrap()];
    let mut compared_count = 0;
    for seed in 0..MODE_COUNT {
        let mut fixture = Fixture::new(seed, 3 + usize::from(seed % 3 == 0), 6);
        fixture.options.significance.no_significance = true;
        let (graph, _) = fixture.add_graph("random", 24);
        fixture.mine_rules(&graph, &fixture.options, 1);
        let connection = fixture.store().connection();
        let list_details = || query_rows(connection, "SELECT antecedent, detail FROM lode_rule ORDER BY id");
        connection.execute_batch(OMIT_EMPTY_LABELS_SQL).unwrap();
        let expected = list_details();
        connection.execute_batch(DOWNGRADE_SQL).unwrap();
        assert!(list_details().iter().zip(&expected).all(|(downgraded, stored)| downgraded != stored));
        connection.execute_batch(section).unwrap();
        assert_eq!(list_details(), expected, "seed {seed}");
        compared_count += expected.len();
    }
    assert!(compared_count > 1000);
}
