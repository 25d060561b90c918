//! Every miner's results have a key that identifies them, and a sentence.

use crate::fixture::{MINERS, import_graph};

#[test]
fn result_keys_are_distinct_in_a_run_and_equal_across_runs() {
    let directory = import_graph();
    let other_commands = [
        "trees g.db --closing --min-support 2",
        "trees g.db --focus person --min-support 12 --max-depth 0",
        "closed g.db --local --min-support 6",
    ];
    let commands = MINERS
        .map(|miner| miner.get_short_command())
        .into_iter()
        .chain(other_commands.map(|command| format!("mine {command}")));
    for (run, command) in (1..).step_by(2).zip(commands) {
        directory.expect_success(&command);
        directory.expect_success(&format!("{command} --no-significance"));
        for (view, text) in [("lode_patterns", "pattern"), ("lode_rules", "consequent")] {
            let count: usize =
                directory.query_value("g.db", &format!("SELECT count(*) FROM {view} WHERE run_id = {run}"));
            let join = format!(
                "SELECT count(*), total(a.{text} = b.{text}) FROM {view} a JOIN {view} b USING (result_key)
                 WHERE a.run_id = {run} AND b.run_id = {run} + 1"
            );
            assert_eq!(directory.query_rows("g.db", &join), [format!("{count}|{count}")], "{command}");
            let plan = directory.query_rows("g.db", &format!("EXPLAIN QUERY PLAN {join}")).join("\n");
            assert!(plan.contains("result_key=?"), "{plan}");
        }
    }
}

#[test]
fn summary_results_have_the_sentence_of_their_explanation() {
    let directory = import_graph();
    for miner in MINERS {
        directory.expect_success(&miner.get_untested_command());
        let sql = "SELECT result_id, coalesce(u.sentence, p.sentence) FROM lode_highlights h
                   LEFT JOIN lode_rules u ON u.rule_id = result_id LEFT JOIN lode_patterns p ON p.pattern_id = result_id
                   WHERE h.run_id = (SELECT max(run_id) FROM lode_runs) AND rank = 1";
        let row = directory.query_rows("g.db", sql).remove(0);
        let (id, sentence) = row.split_once('|').unwrap();
        assert!(
            !sentence.is_empty() && directory.expect_success(&format!("explain g.db {id}")).contains(sentence),
            "{miner:?}"
        );
    }
    let sql = "SELECT count(*) FROM lode_rules WHERE rule_id NOT IN (SELECT rule_id FROM lode_rule_conditions WHERE side = 'then')";
    assert_eq!(directory.query_value::<i64>("g.db", sql), 0);
}
