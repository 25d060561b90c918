//! Edge properties, exact times and several labels in the views, and `--where` and `--cut-edges`.

use crate::common::TestDirectory;

const EDGES: &str = "source,target,rating,time,note
a,b,2,2024-01-31 00:00:00.25,x
b,c,-1,2024-02-01,007
b,c,0.5,2024-02-01,y
c,a,10,2024-02-02,
";

fn create_database() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", EDGES);
    directory.write_file("n.csv", "id,:LABEL,age,code\na,Person;Actor,9,007\nb,Person,10,1\nc,Person;Director,100,x\n");
    directory.expect_success("import g.db e.csv --nodes n.csv");
    directory
}

/// Returns the edges of the graph that a run with `flags` mined.
#[track_caller]
fn list_mined_edges(directory: &TestDirectory, flags: &str) -> Vec<String> {
    directory.expect_success(&format!("mine trees g.db --max-nodes 2 --min-support 1 {flags}"));
    let sql = "SELECT concat_ws(' ', source, target, label) FROM lode_edges
               WHERE graph = (SELECT graph FROM lode_runs ORDER BY run_id DESC)";
    directory.query_rows("g.db", sql)
}

#[test]
fn views_show_weights_properties_fractions_and_labels() {
    let directory = create_database();
    let query = |sql| directory.query_rows("g.db", sql);
    assert_eq!(query("SELECT weight, time FROM lode_edges"), ["2|1706659200.25", "-0.5|1706745600", "10|1706832000"]);
    let notes = "SELECT value, typeof(value) FROM lode_edge_properties WHERE property = 'note' ORDER BY 1";
    assert_eq!(query(notes), ["007|text", "x|text", "y|text"]);
    assert_eq!(query("SELECT source FROM lode_edge_properties WHERE property = 'rating' AND value > 3"), ["c"]);
    assert_eq!(query("SELECT value FROM lode_attributes WHERE field = 'age' AND value > 20"), ["100"]);
    assert_eq!(query("SELECT node FROM lode_attributes WHERE value = '007'"), ["a"]);
    assert_eq!(query("SELECT label FROM lode_node_labels WHERE node = 'a' ORDER BY 1"), ["Actor", "Person"]);
    assert!(directory.expect_success("import g.db e.csv --nodes n.csv").contains("already stored"));
}

#[test]
fn a_query_matches_any_label_of_a_node() {
    let directory = create_database();
    for (query, expected) in [("x:Person -> _", "3"), ("x:Actor -> y:Person", "1"), ("x:Actor -> y:Director", "0")] {
        assert_eq!(directory.expect_success(&format!("count g.db '{query}'")).trim(), expected, "{query}");
    }
}

#[test]
fn where_selects_edges_or_nodes() {
    let directory = create_database();
    for (condition, expected) in [
        ("weight > 0", &["a b", "c a"][..]),
        ("note = 'y'", &["b c"]),
        ("time >= '2024-02-01' AND time < '2 Feb 2024'", &["b c"]),
        ("date(time, 'unixepoch') = '2024-01-31'", &["a b"]),
        ("source.age > 20 OR target.label = 'Director'", &["b c", "c a"]),
        ("floor(ln(age)) = 2", &["a b"]),
        ("source = 'a'", &["a b"]),
    ] {
        assert_eq!(list_mined_edges(&directory, &format!("--where \"{condition}\"")), expected, "{condition}");
    }
    assert_eq!(list_mined_edges(&directory, "").len(), 3);
    directory.expect_error(2, "mine trees g.db --where 'wieght > 0'", "no such column: wieght");
    directory.expect_error(2, "mine trees g.db --where '\"wieght\" > 0'", "rating");
    directory.expect_error(2, "mine trees g.db --where \"time > 'soon'\"", "not a date");
    directory.expect_error(1, "mine trees g.db --where 'weight > 99'", "nothing in the graph");
}

#[test]
fn cut_edges_turns_a_property_into_labels() {
    let directory = create_database();
    assert_eq!(list_mined_edges(&directory, "--cut-edges weight"), ["a b weight>=0", "b c weight<0", "c a weight>=0"]);
    let ranges = list_mined_edges(&directory, "--where 'weight > 0' --cut-edges rating=5,1");
    assert_eq!(ranges, ["a b 1<=rating<5", "c a rating>=5"]);
    directory.expect_error(2, "mine trees g.db --cut-edges colour", "note, rating, weight");
    directory.expect_error(2, "mine trees g.db --cut-edges note=1", "not numbers");
}

#[test]
fn ticks_may_be_shorter_than_a_second() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,time\na,b,1709283600100\na,b,1709283600500\nb,a,1709283600900\n");
    let summary = directory.expect_success("mine temporal g.db --from e.csv --tick 100ms --until 1709283600.6");
    assert!(summary.contains("Ticks: 5 of length 100ms, from 2024-03-01 09:00:00.1 "), "{summary}");
    directory.expect_success("mine dynamic g.db --tick 100ms --min-support 1");
    let steps = "SELECT json_extract(options, '$.steps') FROM lode_runs WHERE miner = 'dynamic'";
    assert_eq!(directory.query_value::<i64>("g.db", steps), 8);
}

#[test]
fn a_duration_needs_the_unit_of_numeric_times() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,time\na,b,0\nb,a,7200\n");
    directory.expect_error(2, "mine dynamic g.db --from e.csv --tick 1h", "--time-unit seconds");
    directory.expect_success("mine dynamic g.db --from e.csv --tick 1h --time-unit seconds");
}

#[test]
fn split_and_shuffle_keep_edge_properties() {
    let directory = TestDirectory::default();
    let rows = (0..60).map(|index| format!("s{},t{},{index},{index}\n", index % 10, index * 7 % 23));
    directory.write_file("e.csv", format!("source,target,weight,time\n{}", rows.collect::<String>()));
    directory.expect_success("import g.db e.csv");
    let list = |columns: &str, graphs: &str| {
        directory
            .query_rows("g.db", &format!("SELECT {columns} FROM lode_edges WHERE graph IN ({graphs}) ORDER BY weight"))
    };
    directory.expect_success("split g.db --graph e");
    assert_eq!(list("source, target, weight", "'e-train', 'e-test'"), list("source, target, weight", "'e'"));
    directory.expect_success("shuffle g.db --graph e --null-model times");
    assert_eq!(list("source, target, weight", "'e-shuffled'"), list("source, target, weight", "'e'"));
    directory.expect_success("shuffle g.db --graph e --null-model edges");
    assert_eq!(list("source, weight", "'e-shuffled'"), list("source, weight", "'e'"));
    assert_ne!(list("target", "'e-shuffled'"), list("target", "'e'"));
}

#[test]
fn split_and_shuffle_keep_edge_properties_and_all_labels() {
    let directory = create_database();
    directory.expect_success("split g.db --graph e --held-out 30%");
    let list_rows = |columns: &str, view: &str, graphs: &str| {
        directory
            .query_rows("g.db", &format!("SELECT {columns} FROM {view} WHERE graph IN ({graphs}) ORDER BY 1, 2, 3"))
    };
    let list_properties = |graphs| list_rows("source, property, value", "lode_edge_properties", graphs);
    let list_labels = |graphs| list_rows("node, label, 1", "lode_node_labels", graphs);
    assert_eq!((list_properties("'e'").len(), list_labels("'e'").len()), (11, 5));
    assert_eq!(list_properties("'e-train', 'e-test'"), list_properties("'e'"));
    assert_eq!([list_labels("'e-train'"), list_labels("'e-test'")], [list_labels("'e'"), list_labels("'e'")]);
    for null_model in ["edges", "times"] {
        directory.expect_success(&format!("shuffle g.db --graph e --null-model {null_model}"));
        assert_eq!(list_properties("'e-shuffled'"), list_properties("'e'"), "{null_model}");
        assert_eq!(list_labels("'e-shuffled'"), list_labels("'e'"), "{null_model}");
    }
}
