//! The formats that are not tables.

use graphlode::import::Format;

use crate::fixture::{Fixture, compress_gzip, create_fixture, encode_utf16};
use crate::samples::{self, GML, GRAPHML, MATRIX_MARKET};

#[test]
fn formats_are_detected_in_every_encoding() {
    for (name, text, graph) in samples::ALL {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let spaced = format!("\n{}", text.replace('\n', " \n\n"));
        for bytes in [
            text.into(),
            windows.into(),
            spaced.into(),
            encode_utf16(text, u16::to_le_bytes),
            compress_gzip(text.as_bytes()),
        ] {
            Fixture { name, ..create_fixture(bytes) }.assert_graph(graph);
        }
    }
}

#[test]
fn format_precedence_is_option_then_content_then_extension() {
    Fixture { name: "graph.csv", ..create_fixture(GML) }.assert_graph(samples::ALL[2].2);
    Fixture { name: "graph.gml", ..create_fixture("1,2\n") }.assert_error(&["graph.gml, line 1", "expected a key"]);
    create_fixture("a pp b\n").with_options(|options| options.input_format = Some(Format::Sif)).assert_graph("a>b[pp]");
    create_fixture(GRAPHML)
        .with_options(|options| options.input_format = Some(Format::Gexf))
        .assert_error(&["expected gexf"]);
    create_fixture("PAR1,PAR2\nPAR2,<b>\n").assert_graph("PAR1>PAR2; PAR2><b>");
}

#[test]
fn inapplicable_options_are_rejected() {
    create_fixture(GML).with_columns("target,source").assert_error(&["--columns does not apply to GML"]);
    create_fixture(GRAPHML)
        .with_options(|options| options.source_type = Some("a".into()))
        .assert_error(&["--source-type does not apply"]);
    create_fixture("1,2\n")
        .with_options(|options| options.sheet = Some("a".into()))
        .assert_error(&["--sheet does not apply"]);
}

#[test]
fn unsupported_formats_are_named_in_the_error() {
    let cases: [(&[u8], &str); 5] = [
        (b"<!DOCTYPE html>\n<html>Not found</html>", "HTML"),
        (b"SQLite format 3\0", "a SQLite database"),
        (b"\xfd7zXZ", "an xz file"),
        (b"\x7fELF\x02\x01\0\0", "not text"),
        (&compress_gzip(b"1,2\n2,3\n")[..15], "input: "),
    ];
    for (bytes, expected_message) in cases {
        create_fixture(bytes).assert_error(&[expected_message]);
    }
}

#[test]
fn truncated_files_are_rejected() {
    for text in [GRAPHML, samples::GEXF, GML, MATRIX_MARKET] {
        let (start, _) = text.trim_end().rsplit_once('\n').unwrap();
        assert!(create_fixture(start).try_import().is_err(), "{start}");
    }
}

fn wrap_graphml(body: &str) -> Fixture {
    create_fixture(format!("<graphml><graph edgedefault='undirected'>\n{body}</graph></graphml>"))
}

#[test]
fn reads_graphml_variants() {
    wrap_graphml("<edge source='b' target='a'/><edge source='a' target='b'/>")
        .assert_graph("a~b")
        .assert_counter("only an edge", 2);
    wrap_graphml("<edge id='1' source='a' target='b'/><edge id='2' source='a' target='b'/>").assert_graph("a~b; a~b");
    wrap_graphml("<node id='a'><data key='label'>x</data><graph><node id='b'/></graph></node>").assert_graph("a:x; b");
    wrap_graphml("<node id='n0'><data key='d'><y:Shape><y:NodeLabel>Ann</y:NodeLabel></y:Shape></data></node>")
        .assert_graph("Ann");
    wrap_graphml("<node id='a'/><hyperedge><endpoint node='a'/></hyperedge>")
        .assert_graph("a")
        .assert_counter("hyperedges", 1);
    wrap_graphml("<node id='a'/>\n<node id='a'/>").assert_error(&["line 3", "declared twice"]);
    wrap_graphml("<edge source='a'/>").assert_error(&["line 2", "no target"]);
    wrap_graphml("<node id='a'></edge>").assert_error(&["line 2"]);
    let by_diet = create_fixture(GRAPHML).with_options(|options| options.node_label = Some("diet".into()));
    by_diet.assert_graph("cod & co~krill; cod & co>krill[eats]@4; cod & co:<fish>; krill:plants; urchin:plants");
    create_fixture(GRAPHML)
        .with_options(|options| options.node_name = Some("title".into()))
        .assert_error(&["'title'", "name, diet"]);
}

#[test]
fn internal_xml_entities_are_not_expanded() {
    let declared = "<!DOCTYPE graphml [<!ENTITY e 'text'>]><graphml><graph>";
    create_fixture(format!("{declared}<node id='&e;'/></graph></graphml>")).assert_error(&["entity"]);
    create_fixture(format!("{declared}<node id='a'><data key='k'>&e;</data></node></graph></graphml>"))
        .assert_error(&["entity"]);
}

#[test]
fn gexf_defaults_to_undirected() {
    create_fixture("<gexf><graph><edges><edge source='b' target='a'/></edges></graph></gexf>").assert_graph("a~b");
}

#[test]
fn reads_gml_variants() {
    let repeated = "graph [ node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 ] edge [ source 1 target 2 ] ]";
    assert_eq!(create_fixture(repeated).assert_graph("1~2").expect_import().duplicate_edge_count, 1);
    create_fixture("graph [ multigraph 1 edge [ source 1 target 2 key 0 ] edge [ source 1 target 2 key 1 ] ]")
        .assert_graph("1~2; 1~2");
    create_fixture("graph [ node [ id 1 label \"C\" ] node [ id 2 label \"C\" ] ]").assert_graph("1:C; 2:C");
    create_fixture("graph [ Directed 1 Edge [ Source 2 Target 1 ] ]").assert_graph("2>1");
    create_fixture("Creator \"x\" graph [ node [ id 1 ] ]").assert_graph("1");
    create_fixture("graph [ node [ id 1 ] ]\ngraph [ node [ id 2 ] ]")
        .assert_graph("1")
        .assert_counter("further graphs", 1);
    create_fixture("graph [\nnode [ label \"a\" ] ]").assert_error(&["line 2", "no id"]);
    create_fixture("graph [\n\nnode [ id 1 label \"a ] ]").assert_error(&["line 3", "quote"]);
}

#[test]
fn reads_pajek_variants() {
    create_fixture("*vertices 3\n*matrix\n0 1 0\n0 0 1\n0 0 0\n").assert_graph("1>2; 2>3");
    create_fixture("*Vertices 2\n*Edges\n1 2\n2 1\n").assert_graph("1~2");
    create_fixture("*Vertices 3 1\n*Matrix\n0 1\n").assert_graph("1>3; 2");
    create_fixture("*Vertices 2\n1 \"2\"\n2 \"1\"\n*Arcs\n1 2\n").assert_graph("2>1");
    create_fixture("*Vertices 2\n*Arcs\n1 2 1 l \"eats\"\n*Network b\n*Vertices 9\n*Arcs\n8 9\n")
        .assert_graph("1>2[eats]");
    create_fixture("*Vertices 2\n*Arcs\n1 3\n").assert_error(&["line 3", "no node 3"]);
    create_fixture("*Vertices 2\n*Arcs\n0 1\n").assert_error(&["line 3", "no node 0"]);
    create_fixture("*Vertices 2\n*Matrix\n0 1 0\n").assert_error(&["3 entries"]);
}

#[test]
fn reads_matrix_market_variants() {
    let matrix = |rest: &str| create_fixture(format!("%%MatrixMarket matrix {rest}\n"));
    matrix("coordinate pattern symmetric\n3 3 2\n2 1\n3 3").assert_graph("1~2; 3~3");
    matrix("coordinate pattern general\n1 2 1\n1 1")
        .assert_graph("row:1>column:1; column:1:column; column:2:column; row:1:row");
    matrix("array real general\n2 2\n0\n1\n0\n0").assert_graph("2>1");
    matrix("array real symmetric\n2 2\n0\n1\n1").assert_graph("1~2; 2~2");
    matrix("array real skew-symmetric\n3 3\n0\n0\n1").assert_graph("2~3; 1");
    matrix("coordinate pattern general\n2 2 1\n1 3").assert_error(&["line 3", "no node 3"]);
    matrix("coordinate pattern general\n2 2 2\n1 2").assert_error(&["1 entries", "declares 2"]);
}

#[test]
fn reads_lg_variants() {
    create_fixture("t # 1\nv 0 a\nv 1 b\ne 1 0 0.5\n").assert_graph("1>0[0.5]; 0:a; 1:b");
    create_fixture("v 0 a\nv 1 b\ne 1 0\n").assert_graph("1>0; 0:a; 1:b");
    create_fixture("t # 0\nv 0 a\nt # 1\nv 1 a\ne 0 1 x\n").assert_error(&["line 5", "'0' has not been declared"]);
}

#[test]
fn reads_sif_and_n_triples_variants() {
    let sif = |text| Fixture { name: "web.SIF", ..create_fixture(text) };
    sif("sea cow\teats up\tsea grass\n").assert_graph("sea cow>sea grass[eats up]");
    sif("a pp b\na pp\n").assert_error(&["line 2", "a relation and its targets"]);
    create_fixture("<urn:a> <urn:p> <urn:b> .\n<urn:a> <urn:p> .\n").assert_error(&["line 2", "not a triple"]);
}

#[test]
fn pajek_has_the_attributes_that_networkx_writes() {
    let fixture = create_fixture(
        "*vertices 3\n1 ann 0.0 0.0 ellipse city \"New York\" label clerk\n2 bo 0.1 0.2 0.5 ic Red\n3 cy\n\
         *arcs\n1 2 2.5 kind \"knows well\" note x time 5\n2 3 1 c Blue l likes [1-2, 4]\n",
    );
    fixture.assert_graph("ann>bo[knows well]@5; bo>cy[likes]@1..2; bo>cy[likes]@4; ann:clerk{city=New York}");
    let graph = fixture.expect_import().graph;
    let records = [0, 1].map(|edge| graph.edge_properties().iter_records(edge).collect::<String>());
    assert_eq!(records, [r#"{"note":"x","weight":2.5}"#, r#"{"weight":1}"#]);
}
