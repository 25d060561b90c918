//! `graphlode exceptions` and `lode_exceptions`

use std::fmt::Write;

use crate::common::TestDirectory;
use crate::fixture::{assert_contains, create_database};

/// Of 600 tracks, the first 200 are videos at 1.99 and in HD, except that 7 has neither and 9 is not in HD.
const TRACKS: &str = "
    CREATE TABLE media (id INTEGER PRIMARY KEY, name); INSERT INTO media VALUES (1, 'video'), (2, 'audio');
    CREATE TABLE track (id INTEGER PRIMARY KEY, media_id REFERENCES media, price, quality);
    WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
    INSERT INTO track SELECT i, 1 + (i > 200), iif(i <= 200 AND i <> 7, 1.99, 0.99),
                             iif(i <= 200 AND i NOT IN (7, 9) OR i > 200 AND i % 4 = 0, 'HD', 'SD') FROM n;";

#[test]
fn suspect_rows_are_ranked_unique_and_joinable() {
    let directory = create_database(TRACKS);
    directory.expect_success("mine trees t.db --focus track");
    let text = directory.expect_success("exceptions t.db");
    assert_contains(&text, &["Suspect rows", "track 7 (video): expected", "track 9 (video): expected"]);
    let join = "SELECT id FROM lode_exceptions JOIN track ON source_table = 'track' AND id = source_key ORDER BY rank";
    assert_eq!(directory.query_rows("t.db", join), ["7", "9"]);
    let last =
        directory.query_rows("t.db", "SELECT expected, found FROM lode_exceptions WHERE source_key = 9").join("");
    assert!(last.contains("HD") && last.ends_with("SD"), "{last}");
    assert_eq!(directory.expect_success("exceptions t.db --format csv --limit 1").lines().count(), 2);
    assert_eq!(directory.query_rows("t.db", join).len(), 2);

    assert_contains(&directory.expect_status(0, "exceptions t.db --min-confidence 1").1, &["No significant rule"]);
    assert_eq!(directory.query_rows("t.db", join).len(), 0);
    directory.expect_success("exceptions t.db");
    directory.expect_success("drop t.db --run 1");
    assert_eq!(directory.query_value::<u32>("t.db", "SELECT count(*) FROM lode_exception"), 0);
}

#[test]
fn rules_on_plain_graphs_have_suspect_rows() {
    let (directory, mut edges) = (TestDirectory::default(), "source,target,label\n".to_owned());
    for index in 0..300 {
        writeln!(edges, "p{index},q{index},parent_of\np{index},{},likes", ["tea", "jam", "rum"][index % 3]).unwrap();
        edges.extend((index != 5).then(|| format!("q{index},p{index},child_of\n")));
        edges.extend((index % 3 == 0 && index != 6).then(|| format!("p{index},milk,likes\n")));
    }
    directory.write_file("e.csv", edges);
    for (flags, expected_node, expected_value) in
        [("--closing", "q5", "an edge 'child_of' to 'p5'"), ("--max-nodes 3", "p6", "milk")]
    {
        directory.expect_success(&format!("mine trees t.db --from e.csv {flags}"));
        directory.expect_success("exceptions t.db");
        let sql = format!(
            "SELECT expected FROM lode_exceptions WHERE node = '{expected_node}' AND run_id = (SELECT max(run_id) FROM lode_runs)"
        );
        assert_contains(&directory.query_rows("t.db", &sql).join(""), &[expected_value]);
    }
    directory.expect_success("mine trees t.db --no-rules");
    assert_contains(&directory.expect_status(0, "exceptions t.db").1, &["Run 3 has no rules"]);
}

#[test]
fn every_stored_row_is_an_exception_of_its_rule() {
    for (miner, flags) in [("dynamic", ""), ("temporal", "--focus nurse")] {
        let directory = TestDirectory::default();
        directory.expect_success(&format!("generate t.db {miner}"));
        directory.expect_success(&format!("mine {miner} t.db {flags}"));
        directory.expect_success("exceptions t.db --min-confidence 0.2");
        let rows = directory.query_rows("t.db", "SELECT rule_id, node FROM lode_exceptions LIMIT 3");
        assert!(!rows.is_empty(), "{miner}");
        for (rule_id, node) in rows.iter().map(|row| row.split_once('|').unwrap()) {
            assert_contains(
                &directory.expect_success(&format!("matches t.db {rule_id} --exceptions --format csv")),
                &[node],
            );
        }
    }
}

#[test]
fn a_closed_rule_is_broken_outside_its_group() {
    let (mut edges, mut items) = ("source,target\n".to_owned(), "node,attribute\nloner,chess\n".to_owned());
    for index in 0..300 {
        writeln!(edges, "n{index},n{}", index / 50 * 50 + (index + 1) % 50).unwrap();
        items += &if index < 50 { format!("n{index},chess\nn{index},go\n") } else { format!("n{index},tea\n") };
    }
    let directory = TestDirectory::default();
    directory.write_file("e.csv", edges);
    directory.write_file("a.csv", items);
    directory.expect_success("mine closed t.db --from e.csv --attributes a.csv --abstraction core:2");
    directory.expect_success("exceptions t.db");
    assert_eq!(directory.query_rows("t.db", "SELECT node, expected FROM lode_exceptions"), ["loner|go"]);
}

#[test]
fn a_row_next_to_a_cut_point_is_not_suspect() {
    let directory = create_database(
        "CREATE TABLE bird (id INTEGER PRIMARY KEY, mass, island, sample_number);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 800)
         INSERT INTO bird SELECT i, i, iif(i > 600 AND i NOT IN (602, 790), 'north', 'south'), i % 100 FROM n;",
    );
    let (_, report) = directory.expect_status(0, "explore t.db");
    assert_eq!(report.lines().count(), 1, "{report}");
    assert_eq!(directory.query_rows("t.db", "SELECT source_key FROM lode_exceptions"), ["790"]);
    assert_eq!(
        directory.query_rows("t.db", "SELECT DISTINCT field FROM lode_attributes ORDER BY 1"),
        ["island", "mass"]
    );
}

#[test]
fn broken_references_are_stored_and_shown() {
    let directory = create_database(
        "CREATE TABLE buyer (code TEXT PRIMARY KEY, town);
         CREATE TABLE sale (id INTEGER PRIMARY KEY, buyer REFERENCES buyer, ship_town, size);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10) INSERT INTO buyer SELECT 'b' || i, 't' || i FROM n;
         INSERT INTO sale SELECT NULL, a.code, a.town, 1 FROM buyer a, buyer b;
         UPDATE sale SET buyer = 'b1', ship_town = 'typo' WHERE id = 7;
         INSERT INTO sale VALUES (101, 'B2', NULL, 1), (102, 'gone', NULL, 1), (103, 'gone', NULL, 1), (104, NULL, 't1', 1);",
    );
    let expected_lines = [
        "In 3 rows of sale, buyer refers to no row of buyer.",
        "sale 102 and 1 more: found 'gone'",
        "sale 101: expected 'b2', found 'B2'",
        "In 1 row of sale, ship_town differs from buyer.town",
        "sale 7: expected 't1', found 'typo'",
    ];
    assert_contains(&directory.expect_success("explore t.db -o page.html"), &expected_lines);
    assert_contains(&directory.expect_success("exceptions t.db"), &expected_lines);
    assert_contains(&std::fs::read_to_string(directory.get_path("page.html")).unwrap(), &expected_lines[..1]);
    let join = "SELECT id, copied_column FROM lode_reference_errors JOIN sale ON id = source_key ORDER BY id";
    assert_eq!(directory.query_rows("t.db", join), ["7|town", "101|", "102|", "103|"]);
    directory.write_file("m.toml", directory.query_value::<String>("t.db", "SELECT mapping FROM lode_graphs"));
    assert_contains(&directory.expect_success("import t.db --mapping m.toml"), &["already stored"]);
}
