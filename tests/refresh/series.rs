//! Which runs are repeated, and which `--keep` drops.

use crate::fixture::{assert_contains, list_graphs, list_runs, mine_small_graph, write_small_graph};

#[test]
fn latest_thresholds_of_each_command_are_repeated() {
    let directory = mine_small_graph();
    directory.expect_success("mine trees t.db --min-support 20%");
    directory.expect_status(3, "mine trees t.db --min-support 1 --labels none --max-results 10");
    write_small_graph(&directory, 1);
    let output = directory.expect_status(3, "refresh t.db --format csv").0;
    assert_contains(&output, "4,2,g,trees,complete");
    assert_contains(&output, "5,3,g,trees,stopped,10,0");

    directory.expect_success("drop t.db --run 5");
    assert_contains(&directory.expect_success("refresh t.db"), "no run to repeat");
    write_small_graph(&directory, 2);
    directory.expect_success("refresh t.db");
    assert_eq!(list_runs(&directory), "1:g@1 2:g@1 3:g@1 4:g@2<2 6:g<4");
}

#[test]
fn threshold_options_of_a_miner_start_no_series() {
    let directory = mine_small_graph();
    directory.expect_success("mine trees t.db --min-support 20% --min-support-from 3=50 --counting native");
    directory.expect_success("mine dynamic t.db --min-support 3 --tick 1 --max-edges 1");
    directory.expect_success("mine dynamic t.db --min-support 3 --tick 1 --max-edges 1 --min-outlierness 0.9");
    write_small_graph(&directory, 1);
    directory.expect_success("refresh t.db");
    assert_eq!(list_runs(&directory), "1:g@1 2:g@1 3:g@1 4:g@1 5:g<2 6:g<4");
}

#[test]
fn keep_bounds_versions_runs_and_differences() {
    let directory = mine_small_graph();
    directory.expect_success("mine trees t.db --min-support 5 --where \"label = 'l1'\"");
    directory.expect_success("rules t.db --run 1");
    directory.expect_success("generate t.db motif");
    directory.expect_success("mine subgraphs t.db --graph motif --census 3");
    directory.expect_error(2, "refresh t.db --graph g --keep 0", "--keep");
    for week in 1..=4 {
        write_small_graph(&directory, week);
        directory.expect_success("refresh t.db --graph g --keep 2");
        directory.expect_success("diff t.db");
    }
    assert_eq!(list_graphs(&directory), "g g@4 g[label = 'l1'] g[label = 'l1']@4 motif");
    let expected = "4:motif 11:g@4<8 12:g[label = 'l1']@4<9 13:g@4<10 14:g<11 15:g[label = 'l1']<12 16:g<13";
    assert_eq!(list_runs(&directory), expected);
    assert_eq!(directory.query_rows("t.db", "SELECT DISTINCT run_a, run_b FROM lode_run_differences"), ["13|16"]);
    assert_eq!(directory.query_rows("t.db", "PRAGMA foreign_key_check"), [""; 0]);
    assert_contains(&directory.expect_success("refresh t.db --graph g --keep 1"), "Dropped");
    assert_eq!(list_graphs(&directory), "g g[label = 'l1'] motif");
}

#[test]
fn run_that_cannot_be_repeated_is_reported_and_kept() {
    let directory = mine_small_graph();
    directory.expect_success("mine trees t.db --min-support 2 --mention n7");
    for name in ["g.csv", "g-nodes.csv"] {
        directory.write_file(name, std::fs::read_to_string(directory.get_path(name)).unwrap().replace("n7,", "m7,"));
    }
    let output = directory.expect_status(3, "refresh t.db --keep 1").0;
    assert_contains(&output, "Run 2 could not be repeated");
    assert_contains(&output, "Kept 'g@1', because run 2");
    assert_eq!(list_runs(&directory), "2:g@1 3:g<1");
}

#[test]
fn unrelated_graph_with_the_same_default_name_is_left_alone() {
    let directory = mine_small_graph();
    std::fs::create_dir(directory.get_path("other")).unwrap();
    directory.write_file("other/g.csv", "source,target\na,b\n");
    directory.expect_success("mine trees t.db --min-support 1 --from other/g.csv");
    directory.write_file("other/g.csv", "source,target\na,c\n");
    directory.expect_success("refresh t.db --keep 1");
    assert_eq!(list_runs(&directory), "1:g@1 3:g<2");
}

#[test]
fn selection_outlives_the_version_that_it_was_made_from() {
    let directory = mine_small_graph();
    directory.expect_success("drop t.db --run 1");
    directory.expect_success("mine trees t.db --min-support 5 --where 'time < 9'");
    directory.expect_success(&format!("import t.db --replace {}", write_small_graph(&directory, 1)));
    assert_contains(
        &directory.expect_status(0, "mine trees t.db --min-support 6 --graph 'g[time < 9]'").1,
        "earlier version",
    );
    directory.expect_success("refresh t.db --graph 'g[time < 9]' --keep 1");
    assert_eq!(
        (list_graphs(&directory), list_runs(&directory)),
        ("g g[time < 9]".to_owned(), "4:g[time < 9]<3".to_owned())
    );
}

#[test]
fn keep_spares_a_complete_run_whose_successor_is_stopped() {
    let directory = mine_small_graph();
    write_small_graph(&directory, 1);
    assert_contains(&directory.expect_status(3, "refresh t.db --max-results 3 --keep 1").0, "Kept 'g@1'");
    assert_eq!(list_runs(&directory), "1:g@1 2:g<1");
    write_small_graph(&directory, 2);
    directory.expect_success("refresh t.db --keep 1");
    assert_eq!(list_graphs(&directory), "g");
}
