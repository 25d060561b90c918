//! A run that a limit stops holds the rules between the queries of its complete node counts.

use graphlode::miners::Miner;
use graphlode::miners::tree_queries::TreeQueries;
use graphlode::search::Limits;
use graphlode::store::RunStatus;

use crate::case::TestCase;
use crate::common::TestDirectory;

#[test]
fn run_stopped_by_max_results_holds_the_rules_of_complete_node_counts() {
    for complete_size in [2, 3] {
        let case = TestCase::new(904, complete_size, 8, 24);
        let mut options = case.with_rules("0.3");
        let complete_run = case.mine(&options, 2);
        options.levelwise.max_nodes += 1;
        // One more result than the complete run has for 3 nodes. For 2 nodes, the rules wait until the limit is near.
        let max_results = complete_run.ids.clone().count() as u64 + 1;
        let limits = Limits { max_results, ..Limits::default() };
        let run = TreeQueries.mine(case.database.store(), &case.graph, &options, &limits).unwrap();
        assert_eq!(run.status, RunStatus::Stopped);
        assert!(!case.list_rule_rows(&complete_run).is_empty());
        assert_eq!(case.list_rule_rows(&run), case.list_rule_rows(&complete_run));
        let note = format!("It holds all queries of up to {complete_size} nodes, and all rules between them.");
        assert!(run.notes.contains(&note), "{:?}", run.notes);
    }
}

#[test]
fn time_limit_does_not_expire_in_the_threshold_selection_of_larger_queries() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop --customers 150 --products 30");
    let (summary, _) = directory.expect_status(3, "mine trees g.db --max-nodes 8 --time-limit 5");
    assert!(
        summary.contains("It holds all queries of up to") && summary.contains("so it used --min-support"),
        "{summary}"
    );
    assert!(directory.query_value::<u64>("g.db", "SELECT count(*) FROM lode_rules") > 0, "{summary}");
}
