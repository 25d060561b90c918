//! `graphlode export`

use calamine::{Data, Reader};
use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{
    GRAPH_NAME, MINE_ARGUMENTS, NODE_NAMES, Server, encode_parameter, extract_between, extract_xml_texts,
    import_fixture, mine_fixture, parse_csv_records, sample_result_ids,
};

fn read_file(directory: &TestDirectory, name: &str) -> String {
    std::fs::read_to_string(directory.get_path(name)).unwrap()
}

#[test]
fn exported_tables_match_show_and_matches() {
    let directory = mine_fixture();
    for options in ["--run 1 --min-confidence 0.9 --sort lift", "--run 3 --patterns --limit 3", "--run 6 --anomalies"] {
        let expected: Vec<serde_json::Value> =
            serde_json::from_str(&directory.expect_success(&format!("show t.db {options} --format json"))).unwrap();
        let lines = directory.expect_success(&format!("export t.db {options} --format jsonl"));
        assert!(!expected.is_empty());
        assert_eq!(lines.lines().map(|line| line.parse::<serde_json::Value>().unwrap()).collect_vec(), expected);
        assert_eq!(
            directory.expect_success(&format!("export t.db {options}")),
            directory.expect_success(&format!("show t.db {options} --format csv"))
        );
    }
    let rule = directory.query_rows("t.db", "SELECT rule_id FROM lode_rules WHERE confidence < 1").remove(0);
    assert_eq!(
        directory.expect_success(&format!("export t.db --matches {rule} --table exceptions")),
        directory.expect_success(&format!("matches t.db {rule} --exceptions --format csv"))
    );
    assert_eq!(
        parse_csv_records(&directory.expect_success(&format!("export t.db --result {rule}")))
            .iter()
            .map(|row| &row[0])
            .collect_vec(),
        [&rule]
    );
}

#[test]
fn spreadsheet_exports_escape_formulas() {
    let directory = import_fixture(1);
    let list_names = |command: &str| {
        parse_csv_records(&directory.expect_success(command))
            .into_iter()
            .map(|mut row| row.remove(0))
            .sorted()
            .collect_vec()
    };
    let verbatim = NODE_NAMES.into_iter().sorted().collect_vec();
    let escaped =
        NODE_NAMES.map(|name| if name.starts_with(['=', '@']) { format!("'{name}") } else { name.to_owned() });
    let escaped = escaped.into_iter().sorted().collect_vec();
    assert_eq!(list_names("export t.db --graph --table nodes"), escaped);
    assert_eq!(list_names("export t.db --graph --table nodes --verbatim"), verbatim);
    directory.expect_success("export t.db --graph -o graph.csv");
    assert!(
        !parse_csv_records(&read_file(&directory, "graph.csv"))
            .concat()
            .iter()
            .any(|cell| cell.starts_with(['=', '+', '-', '@']))
    );
    directory.expect_success("mine closed t.db --min-support 12");
    assert_eq!(list_names("matches t.db 1 --format csv"), escaped);

    directory.expect_success("export t.db --graph --table nodes -o nodes.xlsx");
    let mut workbook: calamine::Xlsx<_> = calamine::open_workbook(directory.get_path("nodes.xlsx")).unwrap();
    assert!(workbook.worksheet_formula("Sheet1").unwrap().is_empty());
    let cells = workbook.worksheet_range("Sheet1").unwrap().rows().map(|row| row[0].clone()).collect_vec();
    for name in ["007", "=1+1", "@SUM(A1)", "Émile 漢字"] {
        assert!(cells.contains(&Data::String(name.to_owned())), "{name}");
    }
}

#[test]
fn exported_graph_round_trips() {
    let directory = import_fixture(1);
    directory.write_file("mixed.csv", "source,target,directed,time,end_time\na,b,true,2024-01-01,2024-01-03\nb,c,false,2024-01-02 10:30,2024-01-02 10:30\n");
    directory.expect_success("import mixed.db mixed.csv");
    let list_edges = |database| {
        // XML cannot represent U+0007 and U+FFFF, so GraphML escapes them.
        let rows = directory.query_rows(
            database,
            "SELECT source, target, label, directed, time, coalesce(end_time, time) FROM lode_edges",
        );
        rows.iter().map(|row| row.replace("\u{7}\u{ffff}", "\\u{7}\\u{ffff}")).sorted().collect_vec()
    };
    for (database, file) in ["t.db", "mixed.db"].into_iter().cartesian_product(["graph.graphml", "graph.csv"]) {
        directory.expect_success(&format!("export {database} --graph --verbatim --replace -o {file}"));
        directory.expect_success(&format!("import copy.db {file} --graph copy --replace"));
        assert_eq!(list_edges("copy.db"), list_edges(database), "{file} of {database}");
        if (database, file) == ("t.db", "graph.graphml") {
            assert!(extract_xml_texts(&read_file(&directory, file), "data").contains(&NODE_NAMES[0].to_owned()));
            let labels = "SELECT node, label FROM lode_nodes WHERE node NOT LIKE 'bell%' ORDER BY 1";
            assert_eq!(directory.query_rows("copy.db", labels), directory.query_rows(database, labels));
        }
    }
}

#[test]
fn every_result_kind_exports_figure_and_matched_subgraph() {
    let directory = mine_fixture();
    for id in sample_result_ids(&directory) {
        let export = |options: &str| directory.expect_success(&format!("export t.db {options}"));
        let svg = export(&format!("--result {id} --format svg"));
        assert!(extract_xml_texts(&svg, "text").iter().any(|text| text.contains(&format!(" {id}: "))), "{svg}");
        assert!(!svg.contains("NaN") && !svg.contains("inf") && !svg.contains("<script"), "{svg}");
        let graphml = export(&format!("--matches {id} --format graphml"));
        let nodes = extract_between(&graphml, "<node id=\"", "\"").collect_vec();
        assert!(!extract_xml_texts(&graphml, "data").is_empty());
        assert!(
            extract_between(&graphml, "source=\"", "\"")
                .chain(extract_between(&graphml, "target=\"", "\""))
                .all(|endpoint| nodes.contains(&endpoint))
        );
    }
    for run in 1..=MINE_ARGUMENTS.len() {
        let report = directory.expect_success(&format!("export t.db --run {run} --format html --limit 3"));
        let rows = directory.expect_success(&format!("export t.db --run {run} --format jsonl --limit 3"));
        assert_eq!(report.matches("<article").count(), rows.lines().count());
        assert!(report.contains("<svg") && report.contains("<style>"));
        assert!(!["<script", "<img", "<link", " href="].iter().any(|markup| report.contains(markup)), "{report}");
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_renders_names_verbatim() {
    let directory = mine_fixture();
    let render_with_graphviz = |options: &str| {
        directory.expect_success(&format!("export t.db {options} -o out.dot --replace"));
        let output =
            std::process::Command::new("dot").arg("-Tjson").arg(directory.get_path("out.dot")).output().unwrap();
        assert!(output.status.success(), "{options}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    sample_result_ids(&directory)
        .iter()
        .for_each(|id| assert!(render_with_graphviz(&format!("--result {id}")).contains(&format!(" {id}: "))));
    let graph: serde_json::Value = render_with_graphviz("--graph").parse().unwrap();
    let operations = graph["objects"].as_array().unwrap().iter().flat_map(|node| node["_ldraw_"].as_array().unwrap());
    let texts = operations.filter_map(|operation| operation["text"].as_str()).collect_vec();
    for name in NODE_NAMES.iter().filter(|name| !name.contains(char::is_control)) {
        assert!(texts.contains(name), "{name} in {texts:?}");
    }
}

#[test]
fn failed_export_leaves_files_unchanged() {
    let directory = import_fixture(1);
    directory.expect_success("mine closed t.db --min-support 2");
    directory.expect_success("import other.db edges.csv");
    std::fs::hard_link(directory.get_path("t.db"), directory.get_path("hard.csv")).unwrap();
    directory.write_file("old.csv", "existing content");
    let snapshot_files = || {
        let paths = std::fs::read_dir(directory.get_path("")).unwrap().map(|entry| entry.unwrap().path());
        paths.sorted().map(|path| (std::fs::read(&path).unwrap(), path)).collect_vec()
    };
    let before = snapshot_files();
    for target in ["t.db", "./t.db", "t.db-wal", "t.db-shm", "t.db-journal", "hard.csv", "other.db"] {
        directory.expect_error(1, &format!("export t.db --format csv --replace -o {target}"), "never overwritten");
    }
    directory.expect_error(1, "export t.db -o old.csv", "--replace");
    directory.expect_error(2, "export t.db --sort nonsense --replace -o old.csv", "cannot sort");
    directory.expect_error(2, "export t.db --format graphml --replace -o old.csv", "--graph or --matches");
    assert_eq!(directory.expect_success("export t.db -o -"), directory.expect_success("export t.db"));
    directory.expect_error(2, "export t.db -o new.json", "jsonl");
    directory.expect_error(2, "export t.db --min-support 5%", "expected a count");
    directory.expect_error(1, "export t.db --contains nowhere -o new.svg", "to draw");
    directory.expect_error(1, "export t.db -o missing/new.csv", "missing/new.csv");
    directory.expect_error(2, "export t.db -o new.txt", "--format");
    directory.expect_error(2, "export t.db --table nodes", "--table needs");
    directory.expect_error(2, "export t.db --graph --patterns", "cannot be used with");
    directory.expect_error(2, "export t.db --matches 1 --contains x", "cannot be used with");
    assert!(before == snapshot_files(), "no file is modified or created");

    directory.expect_success("export t.db --replace -o old.csv");
    assert_eq!(read_file(&directory, "old.csv"), directory.expect_success("export t.db"));
}

#[cfg(unix)]
#[test]
fn export_preserves_symlinks_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = import_fixture(1);
    let get_mode = |name| std::fs::metadata(directory.get_path(name)).unwrap().permissions().mode();
    symlink("t.db", directory.get_path("database.csv")).unwrap();
    directory.expect_error(1, "export t.db --graph --replace -o database.csv", "never overwritten");
    directory.write_file("private.csv", "");
    std::fs::set_permissions(directory.get_path("private.csv"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("private.csv", directory.get_path("link.csv")).unwrap();
    directory.expect_success("export t.db --graph --replace -o link.csv");
    directory.expect_success("export t.db --graph -o new.csv");
    assert_eq!(read_file(&directory, "private.csv"), read_file(&directory, "new.csv"));
    assert_eq!((get_mode("private.csv") & 0o777, get_mode("new.csv")), (0o600, get_mode("edges.csv")));
}

#[test]
#[ignore = "needs LibreOffice"]
fn spreadsheet_opens_downloads_with_non_ascii_names() {
    let directory = import_fixture(1);
    let server = Server::start(&directory, "");
    let download = server.get_page(&format!("/graph/nodes?name={}&format=csv", encode_parameter(GRAPH_NAME)));
    directory.write_file("nodes.csv", download);
    let profile = format!("-env:UserInstallation=file://{}", directory.get_path("profile").display());
    let mut command = std::process::Command::new("soffice");
    // Character set 0 selects detection. Without a filter, a headless conversion assumes Windows-1252.
    command.args([&profile, "--headless", "--infilter=CSV:44,34,0", "--convert-to", "xlsx", "nodes.csv"]);
    assert!(command.current_dir(directory.get_path("")).output().unwrap().status.success());
    let mut workbook: calamine::Xlsx<_> = calamine::open_workbook(directory.get_path("nodes.xlsx")).unwrap();
    assert!(workbook.worksheet_formula("nodes").unwrap().is_empty());
    let sheet = workbook.worksheet_range("nodes").unwrap();
    assert_eq!(sheet[(0, 0)], Data::String("rank".to_owned()));
    assert!(sheet.rows().any(|row| row[1] == Data::String("Émile 漢字".to_owned())), "{sheet:?}");
}

#[test]
fn csv_download_has_a_byte_order_mark_unless_it_is_ascii() {
    let directory = import_fixture(1);
    let (server, path) =
        (Server::start(&directory, ""), format!("/graph/nodes?name={}&format=csv", encode_parameter(GRAPH_NAME)));
    assert!(server.get_page(&path).starts_with("\u{feff}rank,"));
    assert!(server.get_page(&format!("{path}&search=007")).starts_with("rank,"));
}
