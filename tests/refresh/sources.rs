//! Each kind of source: a change is noticed, and nothing else is.

use std::io::Write;
use std::process::Stdio;

use crate::common::TestDirectory;
use crate::fixture::{assert_contains, list_graphs, list_runs, mine_small_graph, write_small_graph};

const TABLES_SQL: &str = "
    CREATE TABLE team (id INTEGER PRIMARY KEY, city); INSERT INTO team VALUES (1, 'Ely'), (2, 'Rye');
    CREATE TABLE player (id INTEGER PRIMARY KEY, team_id REFERENCES team, photo BLOB);
    INSERT INTO player VALUES (1, 1, zeroblob(300)), (2, 2, NULL), (3, 1, NULL);
    CREATE TABLE log (line);";

fn mine_and_get_warnings(directory: &TestDirectory) -> String {
    directory.expect_status(0, "mine trees t.db --min-support 1 --max-nodes 2").1
}

/// Imports with `arguments`, and checks that only `change` makes `mine` warn and `refresh` import.
#[track_caller]
fn check_source(directory: &TestDirectory, arguments: &str, change: impl FnOnce()) {
    directory.expect_success(&format!("import t.db {arguments} --graph g"));
    assert_eq!([mine_and_get_warnings(directory), mine_and_get_warnings(directory)], ["", ""], "{arguments}");
    let stored = std::fs::read(directory.get_path("t.db")).unwrap();
    assert_contains(&directory.expect_success("refresh t.db"), "has not changed");
    assert!(std::fs::read(directory.get_path("t.db")).unwrap() == stored, "{arguments}: the file was written");
    change();
    assert_contains(&mine_and_get_warnings(directory), "`graphlode refresh`");
    // Relative paths must not depend on the working directory.
    let mut command = directory.build_command("refresh");
    assert!(command.arg(directory.get_path("t.db")).current_dir("/").output().unwrap().status.success());
    assert_eq!(list_runs(directory), "1:g@1 2:g@1 3:g@1 4:g<3", "{arguments}");
    assert_eq!(mine_and_get_warnings(directory), "");
    let differing = "SELECT count(DISTINCT content_hash) FROM lode_graphs";
    assert_eq!(directory.query_value::<i64>("t.db", differing), 2);
}

#[test]
fn change_of_tables_or_queries_is_noticed() {
    let query = "--query 'SELECT id AS source, team_id + 10 AS target FROM player'";
    for database in ["t.db", "other.db"] {
        for arguments in ["", "--tables team,player", "--mapping mapping.toml", query] {
            for journal in ["DELETE", "WAL"] {
                let directory = TestDirectory::default();
                directory
                    .open_database(database)
                    .execute_batch(&format!("PRAGMA journal_mode = {journal}; {TABLES_SQL}"))
                    .unwrap();
                directory.expect_success(&format!("import t.db {database} --dry-run --write-mapping mapping.toml"));
                // The connection stays open, so that the change is only in the WAL file.
                let connection = directory.open_database(database);
                check_source(&directory, &format!("{database} {arguments}"), || {
                    std::fs::remove_file(directory.get_path("mapping.toml")).unwrap();
                    connection.execute_batch("UPDATE player SET team_id = 2 WHERE id = 3").unwrap();
                });
            }
        }
    }
}

#[test]
fn change_of_any_file_is_noticed() {
    let files = [
        ("e.csv", "source,target\na,b\nb,c\n"),
        ("n.csv", "node,label\na,b\n"),
        ("i.csv", "node,attribute\na,b\n"),
        ("tables/team.csv", "id,city\n1,a\n2,b\n"),
        ("tables/player.csv", "id,team_id,hand\n1,1,b\n2,2,b\n3,1,c\n4,1,c\n"),
        ("tu/X_A.txt", "1, 2\n2, 1\n"),
        ("tu/X_graph_indicator.txt", "1\n1\n"),
        ("tu/X_node_labels.txt", "a\nb\n"),
    ];
    let all_files = "e.csv --nodes n.csv --attributes i.csv --undirected";
    let cases = [
        (all_files, 0),
        (all_files, 1),
        (all_files, 2),
        ("tables", 4),
        ("tables --query 'SELECT id AS source, hand AS target FROM player'", 4),
        ("tu/X_A.txt", 7),
    ];
    for (arguments, changed) in cases {
        let directory = TestDirectory::default();
        ["tables", "tu"].iter().for_each(|name| std::fs::create_dir(directory.get_path(name)).unwrap());
        files.iter().for_each(|(name, text)| directory.write_file(name, text));
        check_source(&directory, arguments, || {
            directory.write_file(files[changed].0, files[changed].1.replace("b\n", "d\n"))
        });
    }
}

#[test]
fn irrelevant_change_makes_no_version() {
    let directory = TestDirectory::default();
    directory.open_database("t.db").execute_batch(TABLES_SQL).unwrap();
    directory.expect_success("import t.db --tables team,player");
    directory.query_rows("t.db", "INSERT INTO log VALUES ('x')");
    assert_eq!(mine_and_get_warnings(&directory), "");
    directory.query_rows("t.db", "UPDATE player SET photo = zeroblob(400) WHERE id = 1");
    assert_contains(&directory.expect_success("refresh t.db"), "still gives the same graph");
    assert_eq!((mine_and_get_warnings(&directory), list_graphs(&directory)), (String::new(), "t".to_owned()));

    let directory = mine_small_graph();
    write_small_graph(&directory, 0);
    assert_eq!(mine_and_get_warnings(&directory), "");
}

#[test]
fn refresh_reads_contents_even_if_size_and_time_are_equal() {
    let directory = mine_small_graph();
    let (path, text) = (directory.get_path("g.csv"), std::fs::read_to_string(directory.get_path("g.csv")).unwrap());
    let time = path.metadata().unwrap().modified().unwrap();
    directory.write_file("g.csv", text.replace("l0", "l9"));
    std::fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    assert_contains(&directory.expect_success("refresh t.db"), "Imported graph 'g' again");
}

#[test]
fn missing_or_invalid_source_is_reported_and_changes_nothing() {
    let directory = mine_small_graph();
    directory.write_file("g.csv", "source,target,label,time\na,b,c,1\na,b,c,never\n");
    directory.expect_error(1, "refresh t.db", "g.csv, line 3");
    std::fs::remove_file(directory.get_path("g.csv")).unwrap();
    directory.expect_error(1, "refresh t.db --keep 1", "g.csv: the source of graph 'g' is gone");
    assert_eq!((list_graphs(&directory), list_runs(&directory)), ("g".to_owned(), "1:g".to_owned()));
    assert_contains(&mine_and_get_warnings(&directory), "is gone");
}

#[test]
fn copied_directory_uses_its_own_files() {
    let (original, copy) = (mine_small_graph(), TestDirectory::default());
    std::fs::copy(original.get_path("t.db"), copy.get_path("t.db")).unwrap();
    assert_contains(&copy.expect_success("refresh t.db"), "has not changed");
    write_small_graph(&copy, 1);
    assert_contains(&copy.expect_success("refresh t.db"), "Imported graph 'g' again");
}

#[test]
fn standard_input_is_not_read_again_but_its_runs_are_repeated() {
    let directory = TestDirectory::default();
    let import_text = |path: &str, text: &str| {
        let mut command = directory.build_command(&format!("import t.db {path} --graph g --replace"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        process.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(process.wait().unwrap().success());
    };
    import_text("-", "source,target\na,b\n");
    assert_eq!(mine_and_get_warnings(&directory), "");
    directory.expect_error(1, "refresh t.db", "standard input");
    import_text("/dev/stdin", "source,target\na,c\n");
    assert_contains(&directory.expect_success("refresh t.db"), "cannot be read again");
    assert_eq!(list_runs(&directory), "1:g@1 2:g<1");

    directory.expect_success("generate t.db shop");
    directory.expect_error(1, "refresh t.db --graph shop", "records no source");
    directory.expect_error(2, "refresh t.db", "--graph");
    directory.expect_error(2, "refresh t.db --graph g@1", "is a version of 'g'");
}

#[test]
fn appended_edges_are_kept() {
    let directory = mine_small_graph();
    directory.write_file("more.csv", "source,target,label,time\nn1,new,l0,20\n");
    directory.expect_success("import t.db more.csv --append");
    write_small_graph(&directory, 1);
    assert_contains(&directory.expect_success("refresh t.db --keep 1"), "has appended edges");
    assert_eq!((list_graphs(&directory), list_runs(&directory)), ("g".to_owned(), "2:g<1".to_owned()));
    let sql = "SELECT count(*) > 100, sum(target = 'new') FROM lode_edges";
    assert_eq!(directory.query_rows("t.db", sql), ["1|1"]);
    assert_contains(&directory.expect_success("refresh t.db"), "no run to repeat");
}

#[test]
fn runs_of_schema_8_are_repeated_after_a_new_import() {
    let (directory, source) = (TestDirectory::default(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compatibility"));
    let mut archive = flate2::read::GzDecoder::new(std::fs::File::open(format!("{source}/schema-8.db.gz")).unwrap());
    std::io::copy(&mut archive, &mut std::fs::File::create(directory.get_path("t.db")).unwrap()).unwrap();
    let name: String = directory.query_value("t.db", "SELECT graph FROM lode_runs ORDER BY run_id LIMIT 1");
    directory.expect_error(1, &format!("refresh t.db --graph {name}"), "0.1.0");
    for file in ["edges.csv", "nodes.csv", "items.csv"] {
        let text = std::fs::read_to_string(format!("{source}/{file}")).unwrap();
        directory.write_file(file, text.trim_end().rsplit_once('\n').unwrap().0);
    }
    directory.expect_success(&format!(
        "import t.db edges.csv --nodes nodes.csv --attributes items.csv --graph {name} --replace"
    ));
    directory.expect_success(&format!("refresh t.db --graph {name}"));
    let list_miners = |graph: &str| {
        directory
            .query_rows("t.db", &format!("SELECT DISTINCT miner FROM lode_runs WHERE graph = '{graph}' ORDER BY 1"))
    };
    assert_eq!(list_miners(&name), list_miners(&format!("{name}@1")));
    for pair in
        directory.query_rows("t.db", "SELECT previous_run_id || ' ' || run_id FROM lode_runs WHERE previous_run_id")
    {
        assert_contains(&directory.expect_success(&format!("diff t.db {pair}")), "No difference is significant");
    }
}

#[test]
fn emptied_source_does_not_displace_the_graph() {
    let directory = TestDirectory::default();
    directory.query_rows("t.db", "CREATE TABLE link AS SELECT 'a' AS source, 'b' AS target");
    directory.expect_success("mine trees t.db --query 'SELECT * FROM link' --min-support 1");
    directory.query_rows("t.db", "DELETE FROM link");
    directory.expect_status(1, "refresh t.db --keep 1");
    assert_eq!(directory.query_rows("t.db", "SELECT source, target FROM lode_edges"), ["a|b"]);
}

#[test]
fn first_input_does_not_displace_a_graph_with_appended_edges() {
    let directory = TestDirectory::default();
    directory.write_file("first.csv", "source,target\na,b\n");
    directory.write_file("second.csv", "source,target\nb,c\n");
    directory.expect_success("import t.db first.csv");
    directory.expect_success("import t.db second.csv --append");
    directory.expect_error(2, "mine trees t.db --from first.csv", "has appended edges");
    assert_eq!(directory.query_value::<i64>("t.db", "SELECT edges FROM lode_graphs WHERE graph = 'first'"), 2);
}

#[test]
fn row_with_a_new_display_name_is_no_difference() {
    let directory = TestDirectory::default();
    let script = "CREATE TABLE genre (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE track (id INTEGER PRIMARY KEY, genre_id INTEGER REFERENCES genre);
        INSERT INTO genre VALUES (1, 'Rock'), (2, 'Jazz'), (3, 'Folk');
        WITH RECURSIVE number (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM number WHERE i < 900)
        INSERT INTO track SELECT i, 1 + i % 3 FROM number";
    directory.open_database("t.db").execute_batch(script).unwrap();
    directory.expect_success("mine trees t.db --focus track --max-conditions 1 --min-support 100");
    directory.query_rows("t.db", "UPDATE genre SET name = 'Beat' WHERE id = 1");
    directory.expect_success("refresh t.db");
    directory.expect_success("diff t.db");
    let sql = "SELECT change, support_a, support_b FROM lode_run_differences WHERE result GLOB '*Rock*' OR result GLOB '*Beat*'";
    assert_eq!(directory.query_rows("t.db", sql), ["unchanged|300|300"; 2]);
}
