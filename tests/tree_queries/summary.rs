//! The lines and hints of a run's summary.

use crate::common::TestDirectory;

#[test]
fn rules_of_one_form_share_a_line() {
    let directory = TestDirectory::default();
    directory.expect_success("generate shop.db shop");
    let summary = directory.expect_success("mine trees shop.db");
    assert_eq!(summary.matches("holds for").count(), 3, "{summary}");
    assert!(
        !summary.contains(" 2. ") && summary.contains("Likewise with 'tent' and 'sleeping bag' (rule "),
        "{summary}"
    );
    let sql = "SELECT rank FROM lode_highlights WHERE variant = 'with ''tent'' and ''sleeping bag'''";
    assert!((2..=3).contains(&directory.query_value::<u64>("shop.db", sql)));
}

#[test]
fn empty_summary_of_a_labelled_graph_suggests_label_rules_that_exist() {
    let directory = TestDirectory::default();
    let edges = (0..40).flat_map(|node| (0..3).map(move |hub| format!("n{node},n{}\n", node % 2 + 2 * hub)));
    directory.write_file("e.csv", format!("source,target\nn7,n8\n{}", edges.collect::<String>()));
    let nodes = (0..40).map(|node| format!("n{node},{}\n", ["left", "right"][node % 2]));
    directory.write_file("n.csv", format!("node,label\n{}", nodes.collect::<String>()));
    let summary = directory.expect_success("mine trees g.db --from e.csv --nodes n.csv");
    assert!(summary.contains("No result is significant") && summary.contains("use --labels nodes"), "{summary}");
    assert!(directory.expect_success("mine trees g.db --labels nodes").contains("has the label"));
}
