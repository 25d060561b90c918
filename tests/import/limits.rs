//! Input at each limit is accepted, and input above it is rejected.

use graphlode::import::limits::{self, MAX_COLUMNS, MAX_LINE_BYTES, MAX_NESTING_DEPTH};

use crate::binary::build_workbook;
use crate::fixture::{compress_gzip, create_fixture};

#[test]
fn line_length_is_limited() {
    let with_line = |bytes: usize| create_fixture(format!("source,target\na,b\nb,{}\n", "x".repeat(bytes - 2)));
    assert_eq!(with_line(MAX_LINE_BYTES).expect_import().graph.node_count(), 3);
    with_line(MAX_LINE_BYTES + 1).assert_error(&["line 3", "16 MiB"]);
    create_fixture(format!("graph [{}node [ id 1 ] ]", " ".repeat(MAX_LINE_BYTES))).assert_graph("1");
}

#[test]
fn column_count_is_limited() {
    let wide = |columns: usize| create_fixture(format!("source,target{}\na,b\n", ",type".repeat(columns - 2)));
    wide(MAX_COLUMNS).assert_graph("a>b");
    wide(MAX_COLUMNS + 1).assert_error(&["line 1", "more columns than the limit"]);
}

#[test]
fn nesting_depth_is_limited() {
    let xml = |depth: usize| {
        create_fixture(format!("<graphml>{}{}</graphml>", "<a>".repeat(depth - 1), "</a>".repeat(depth - 1)))
    };
    let gml = |depth: usize| create_fixture(format!("graph [ {}{}", "a [ ".repeat(depth - 1), "] ".repeat(depth)));
    for nested in [&xml as &dyn Fn(usize) -> _, &gml] {
        nested(MAX_NESTING_DEPTH).assert_graph("");
        nested(MAX_NESTING_DEPTH + 1).assert_error(&["nested deeper than the limit of 100"]);
        nested(100_000).assert_error(&["nested deeper"]);
    }
}

#[test]
fn decompressed_size_is_limited() {
    let limit = limits::get_max_expanded_bytes(0) as usize;
    create_fixture(compress_gzip(&vec![b'\n'; 1 << 20]).repeat((limit >> 20) + 1))
        .assert_error(&["expands to more than", "decompress it first"]);
    create_fixture(build_workbook(&[("edges", " ".repeat(limit))])).assert_error(&["expands to more than"]);
    create_fixture([compress_gzip(b"1,2\n"), compress_gzip(b"2,3\n")].concat()).assert_graph("1>2; 2>3");
}

#[test]
fn memory_is_bounded_by_file_size() {
    create_fixture("*Vertices 4000000000\n").assert_error(&["declares 4000000000 nodes"]);
    create_fixture("%%MatrixMarket matrix coordinate pattern general\n1 4000000000 0\n").assert_error(&["declares"]);
    create_fixture(format!("t # {}\nv 0 a\nt # 1\n", "x".repeat(1_000))).assert_error(&["line 1", "a short name"]);
    let key = format!("<key id='k' for='edge'><default>{}</default></key>", "x".repeat(1 << 20));
    let edges = "<edge source='a' target='b'/>".repeat(300);
    create_fixture(format!("<graphml>{key}<graph>{edges}</graph></graphml>")).assert_error(&["default values add up"]);
    let sparse_rows = r#"<row r="1"><c r="A1"><v>1</v></c><c r="B1"><v>2</v></c></row>
                 <row r="1048576"><c r="XFD1048576"><v>3</v></c></row>"#;
    assert!(create_fixture(build_workbook(&[("edges", sparse_rows.into())])).try_import().is_err());
}
