//! Test directories with an imported graph.

use itertools::Itertools;

use crate::common::{TestDirectory, get_dataset_path};

/// The flags that find the planted rules of the ward data set.
pub const WARD_FLAGS: &str = "--focus nurse --tick 1h --window 2h";

/// Returns a directory with the bundled ward data set in `ward.db`.
pub fn create_ward_database() -> TestDirectory {
    let directory = TestDirectory::default();
    let (edges, nodes) = (get_dataset_path("ward.csv"), get_dataset_path("ward-nodes.csv"));
    directory.expect_success(&format!("import ward.db {edges} --nodes {nodes}"));
    directory
}

/// Returns a directory with `edges` imported as the graph `g` of `g.db`.
pub fn create_database(edges: &str) -> TestDirectory {
    let directory = TestDirectory::default();
    import_graph(&directory, "g", edges);
    directory
}

/// Imports `edges`, space-separated rows of `source,target,label,time,end_time`, into `g.db`. The label of a node is
/// the first letter of its name in upper case.
pub fn import_graph(directory: &TestDirectory, graph_name: &str, edges: &str) {
    let names = edges.split_whitespace().flat_map(|edge| edge.split(',').take(2)).unique();
    let nodes = names.map(|name| format!("{name},{}\n", name[..1].to_uppercase())).join("");
    // An empty end time would make the edge last until the end of the data.
    let rows = edges.split_whitespace().map(|edge| match edge.split(',').collect_vec()[..] {
        [_, _, _] => format!("{edge},,\n"),
        [_, _, _, time] => format!("{edge},{time}\n"),
        _ => format!("{edge}\n"),
    });
    directory.write_file("nodes.csv", format!("node,label\n{nodes}"));
    directory.write_file("edges.csv", format!("source,target,label,time,end_time\n{}", rows.collect::<String>()));
    directory.expect_success(&format!("import g.db edges.csv --nodes nodes.csv --graph {graph_name}"));
}
