//! `graphlode test`, on a graph with reciprocity, one planted rule, and noise.

mod common;

use common::TestDirectory;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const MINE: &str = "mine trees g.db --from edges.csv --closing --max-nodes 2 --min-support 1 --min-confidence 0";

fn mine_graph(flags: &str) -> TestDirectory {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(2));
    let mut edges = "source,target,label\n".to_owned();
    for _ in 0..150 {
        let [a, b, c, d, e, f] = [(); 6].map(|()| random.random_range(0..60));
        edges += &format!("{a},{b},knows\n{b},{a},knows\n{c},{d},manages\n{c},{d},pays\n{e},{f},noise\n");
    }
    directory.write_file("edges.csv", edges);
    directory.expect_success(&format!("{MINE} {flags}"));
    directory
}

fn list_significant_rules(directory: &TestDirectory) -> Vec<String> {
    let sql = "SELECT antecedent, consequent FROM lode_permutation_tests t JOIN lode_rules ON rule_id = result_id
               WHERE t.adjusted_p_value <= 0.05 ORDER BY 1";
    directory.query_rows("g.db", sql)
}

const PLANTED_RULES: [&str; 3] =
    ["x1 -[manages]-> x2|x1 -[pays]-> x2", "x1 -[pays]-> x2|x1 -[manages]-> x2", "x1 <-[knows]- x2|x1 -[knows]-> x2"];

#[test]
fn only_planted_rules_are_significant_with_or_without_stored_p_values() {
    for flags in ["", "--no-significance"] {
        let directory = mine_graph(flags);
        let output = directory.expect_success("test g.db --permutations 39");
        assert_eq!(list_significant_rules(&directory), PLANTED_RULES, "{flags}\n{output}");
        assert!(directory.query_rows("g.db", "SELECT * FROM lode_permutation_tests").len() > 10);
    }
}

#[test]
fn rules_that_a_chosen_model_preserves_do_not_mask_the_others() {
    let directory = mine_graph("");
    directory.expect_success("test g.db --permutations 39 --null-model edges");
    assert_eq!(list_significant_rules(&directory), PLANTED_RULES[..2]);
}

#[test]
fn rows_depend_on_the_seed_and_not_on_the_thread_count() {
    let directory = mine_graph("");
    let [first, second, third] = ["--threads 1", "--threads 3", "--seed 2"].map(|flags| {
        directory.expect_success(&format!("test g.db --permutations 9 {flags}"));
        directory.query_rows("g.db", "SELECT result_id, null_mean, null_sd, p_value FROM lode_permutation_tests")
    });
    assert!(first == second && first != third);
}
