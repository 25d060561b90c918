//! Tables in the layouts that spreadsheets, pandas, R and NetworkX write.

use graphlode::import::{BlankCells, Format};

use crate::binary::{build_sheet, build_workbook};
use crate::fixture::{Fixture, create_fixture};

#[test]
fn numeric_times_and_measures_are_not_endpoints() {
    for (text, expected) in [
        ("date_from,date_to,room,guest\n19700102,19700103,a,b\n", "a>b@86400..172800"),
        ("from,to,person,company\n2001,present,a,b\n2005,2009,c,b\n", "a>b@2001..2009; c>b@2005..2009"),
        ("price_from,price_to,shop,product\n10,20,a,b\n", "a>b"),
        ("score1,score2,team1,team2\n1,2,a,b\n", "a>b"),
        ("created,user,repo\n1706711400,a,b\n", "a>b@1706711400"),
        ("0,a,b\n1,b,c\n", "a>b; b>c"),
        ("1706711400,a,b\n1706711460,b,c\n", "a>b@1706711400; b>c@1706711460"),
    ] {
        create_fixture(text).assert_graph(expected);
    }
    for text in ["week,employee\n1,ann\n2,bo\n", "day,user\n20240131,ann\n", "X,plant,visits\n1,rose,30\n2,iris,4\n"] {
        create_fixture(text).assert_error(&["cannot determine which columns"]);
    }
}

#[test]
fn a_time_may_span_several_columns() {
    for (header, row, expected) in [
        ("start_date,start_time,end_date,end_time", "1970-01-02,00:01,1970-01-03,00:02", "86460..172920"),
        ("date,start,end", "1970-01-02,00:01,00:02", "86460..86520"),
        ("date,time", "19700102,00:01", "86460"),
        ("time,date", "35,1970-01-02", "86400"),
        ("year,month,day", "1970,1,2", "86400"),
        ("case:startdate,case:enddate,time:timestamp", "1970-01-01,1970-01-01,1970-01-02", "86400"),
        ("timestamp_ms", "1706711400000", "1706711400"),
    ] {
        create_fixture(format!("source,target,{header}\na,b,{row}\n")).assert_graph(&format!("a>b@{expected}"));
    }
    create_fixture("source,target,year,month\na,b,1970,2\n").with_columns("time=year").assert_graph("a>b@1970");
    create_fixture("source,target,start,end\na,b,19700102,99991231\nb,c,19700103,19700103\n")
        .assert_graph("a>b@86400..172800; b>c@172800");
}

#[test]
fn markers_of_missing_values_are_not_nodes() {
    for marker in ["#N/A", "#REF!", "\\N", "<NA>"] {
        create_fixture(format!("source,target\na,b\n{marker},c\nd,{marker}\n")).assert_graph("a>b; c; d");
        create_fixture(format!("source,target\na,\"{marker}\"\n")).assert_graph(&format!("a>{marker}"));
    }
    create_fixture("\"from\" \"to\"\n\"1\" \"a\" \"b\"\n\"2\" \"c\" NA\n").assert_graph("a>b; c");
}

#[test]
fn subtotals_and_rows_of_units_are_skipped() {
    create_fixture("source,target,weight\n,,kg\na,b,1\na Total,,1\nb,c,2\nSumme,,3\n,,3\n\x1a")
        .assert_graph("a>b; b>c");
}

#[test]
fn blank_cells_of_a_pivot_table_are_ambiguous() {
    for text in ["source,target\na,b\n,c\nd,e\n", "source,target,weight\na,b,1\n,c,2\nd,e,3\n"] {
        let fixture = create_fixture(text);
        fixture.assert_error(&["line 3", "--blank-cells missing", "--blank-cells repeat"]);
        let with_meaning = |meaning| fixture.clone().with_options(|options| options.blank_cells = Some(meaning));
        with_meaning(BlankCells::Repeat).assert_graph("a>b; a>c; d>e");
        with_meaning(BlankCells::Missing).assert_graph("a>b; d>e; c");
    }
    create_fixture("parent,child\na,b\n,a\n").assert_graph("a>b");
}

#[test]
fn a_cover_sheet_is_skipped() {
    let sheets = [("About", build_sheet("Exported today")), ("Data", build_sheet("source|target\na|b"))];
    create_fixture(build_workbook(&sheets)).assert_graph("a>b");
}

#[test]
fn reads_the_json_layouts_of_pandas_and_networkx() {
    for text in [
        r#"{"source":{"0":"a","1":"b"},"target":{"0":"b","1":"c"}}"#,
        r#"{"0":{"source":"a","target":"b"},"1":{"source":"b","target":"c"}}"#,
        r#"{"columns":["source","target"],"index":[0,1],"data":[["a","b"],["b","c"]]}"#,
        r#"{"source":["a","b"],"target":["b","c"]}"#,
        r#"{"data":[{"from":"a","to":"b"},{"from":"b","to":"c"}],"count":2}"#,
        r#"[["source","target"],["a","b"],["b","c"]]"#,
        r#"[["a","b"],["b","c"]]"#,
        r#"[["a","b",0.5],["b","c",2]]"#,
        r#"{"a":["b"],"b":["c"]}"#,
        r#"{"a":["b"],"b":["c"],"c":[]}"#,
        r#"{"a":{"b":{"weight":1}},"b":{"c":{}},"c":{}}"#,
        r#"{"a":{"b":1},"b":{"c":2}}"#,
    ] {
        create_fixture(text).assert_graph("a>b; b>c");
    }
    create_fixture(r#"{"graphs":[{"nodes":{"a":{}}},{"nodes":{"b":{}}}]}"#)
        .assert_graph("a")
        .assert_counter("further graphs", 1);
    create_fixture(r#"[{"from":"a","to":["b","c"]}]"#).assert_graph("a>b; a>c");
    Fixture { nodes: Some(r#"{"a":{"age":3},"b":{"age":4}}"#), ..create_fixture("source,target\na,b\n") }
        .assert_graph("a>b; a{age=3}; b{age=4}");
}

#[test]
fn the_keys_of_networkx_dictionaries_are_columns() {
    let text = "a b {'label': 'x, y', 'time': 5, 'weight': np.float64(0.5)}\nb c {'label': \"it's\", 'time': 6}\n";
    for text in [text.to_owned(), text.replace("a b ", "a,b,").replace("b c ", "b,c,")] {
        let graph = create_fixture(text).assert_graph("a>b[x, y]@5; b>c[it's]@6").expect_import().graph;
        assert_eq!(graph.edge_properties().iter_records(0).next(), Some(r#"{"weight":0.5}"#));
    }
}

#[test]
fn baskets_of_three_items_are_not_triples() {
    create_fixture("tea,lemon,honey\ntea,honey,salt\nlemon,salt,tea\n")
        .assert_graph("1{honey,lemon,tea}; 2{honey,salt,tea}; 3{lemon,salt,tea}");
    for text in
        ["beer,chips,salsa\nbeer,chips,nuts\nmilk,bread,eggs\nmilk,bread,beer\n", "beer,chips,salsa\nchips,nuts,wine\n"]
    {
        let fixture = create_fixture(text);
        fixture.assert_error(&["--input-format baskets"]);
        assert!(
            fixture.with_options(|it| it.input_format = Some(Format::Baskets)).expect_import().graph.edges().is_empty()
        );
    }
    create_fixture("ann,knows,bo\nbo,works_with,cy\nann,likes,di\n")
        .assert_graph("ann>bo[knows]; ann>di[likes]; bo>cy[works_with]");
}

#[test]
fn reads_the_layouts_of_baskets() {
    for text in [
        "Item1,Item2,Item3\ntea,rye,\njam,,\njam,rye,tea\ntea,,\n",
        "Sales report,,\n,,\ntea,rye,\njam,,\njam,rye,tea\ntea,,\n",
        "tid,items\n1,\"tea, rye\"\n2,jam\n3,jam;rye;tea\n4,tea\n",
        "tea,jam,rye\nyes,no,yes\nno,yes,no\nyes,yes,yes\nyes,no,no\n",
        "tea,jam,rye,\nx,,x,\n,x,,\nx,x,x,\nx,,,\n",
        r#"[["tea","rye"],["jam"],["jam","rye","tea"],["tea"]]"#,
    ] {
        create_fixture(text).assert_graph("1{rye,tea}; 2{jam}; 3{jam,rye,tea}; 4{tea}");
    }
    create_fixture("tid\titems\n1\t['tea', 'jam, red']\n2\t[]\n").assert_graph("1{jam, red,tea}; 2");
    Fixture { attributes: Some("node,x,y\na,1,0\nb,0,1\n"), ..create_fixture("source,target\na,b\n") }
        .assert_graph("a>b; a{x}; b{y}");
    create_fixture("c comment\np edge 3 2\ne 1 2\ne 2 3\n").assert_error(&["input"]);
}

#[test]
fn a_node_table_may_list_labels_and_decompose_accents() {
    let edges = create_fixture("source,target\né,b\n");
    for nodes in ["id,label\ne\u{301},A;B\nb,A\n", "id,labels\né,\"[\"\"A\"\", \"\"B\"\"]\"\nb,[A]\n"] {
        Fixture { nodes: Some(nodes), ..edges.clone() }.assert_graph("é>b; b:A; é:A:B");
    }
}

#[test]
fn the_columns_of_a_neo4j_export_may_be_in_any_order() {
    create_fixture("_Type,_End,_Start,name,_Labels,_Id\n,,,a,:P,0\n,,,b,:P,1\nR,1,0,,,\n")
        .assert_graph("a>b[R]; a:P; b:P");
}

#[test]
fn a_graph_id_column_makes_a_collection_of_graphs() {
    let edges = create_fixture("graph_id,source,target,class\n1,a,b,x\n2,a,a,y\n");
    Fixture { nodes: Some("graph_id,node,label\n2,a,C\n"), ..edges }.assert_graph(
        "1:a>1:b; 2:a>2:a; 1:a{graph_id=1,graph_label=x}; 1:b{graph_id=1,graph_label=x}; 2:a:C{graph_id=2,graph_label=y}",
    );
}
