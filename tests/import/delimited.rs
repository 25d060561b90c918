//! Delimited edge lists: dialects, encodings and ambiguous input.

use graphlode::import::{Format, Separator};

use crate::fixture::create_fixture;

pub const PLAIN_CSV: &str = "source,target,label\nRené,Zoë,café\nZoë,Björn,fiancée\nBjörn,René,café\n";
pub const EXPECTED_GRAPH: &str = "Björn>René[café]; René>Zoë[café]; Zoë>Björn[fiancée]";

fn with_header(header: &str) -> String {
    PLAIN_CSV.replace("source,target,label", header)
}

#[test]
fn detects_separators_and_line_endings() {
    for separator in [",", ";", "\t", "|", " ", "   ", ", ", " ; ", " | "] {
        for line_end in ["\n", "\r\n", "\r", "\n\n"] {
            let text = PLAIN_CSV.replace(',', separator).replace('\n', line_end);
            create_fixture(&text).assert_graph(EXPECTED_GRAPH);
            create_fixture(text.trim_end()).assert_graph(EXPECTED_GRAPH);
            create_fixture(text.split_once(line_end).unwrap().1).assert_graph(EXPECTED_GRAPH);
        }
    }
    create_fixture(format!("sep=^\n{}", PLAIN_CSV.replace(',', "^"))).assert_graph(EXPECTED_GRAPH);
    create_fixture(PLAIN_CSV.replace(',', ":")).assert_error(&["--separator"]);
    create_fixture(PLAIN_CSV.replace(',', ":"))
        .with_options(|options| options.separator = Some(Separator::Byte(b':')))
        .assert_graph(EXPECTED_GRAPH);
    create_fixture("1\t2\n2 3\n3  \t1\n").assert_graph("1>2; 2>3; 3>1");
}

#[test]
fn punctuation_in_names_is_not_a_separator() {
    create_fixture("New York,San Jose\nSan Jose,El Paso\n").assert_graph("New York>San Jose; San Jose>El Paso");
    create_fixture("Doe, J\tRoe, K\nRoe, K\tPoe, E\n").assert_graph("Doe, J>Roe, K; Roe, K>Poe, E");
    create_fixture("Doe, J;Roe, K\nRoe, K;Poe, E\n").assert_graph("Doe, J>Roe, K; Roe, K>Poe, E");
    create_fixture("/m/1,/m/2\n/m/2,/m/3\n").assert_graph("/m/1>/m/2; /m/2>/m/3");
    create_fixture("a/b#1 c/d#2\nc/d#2 e/f#3\n").assert_graph("a/b#1>c/d#2; c/d#2>e/f#3");
    create_fixture("sp|P1|A\tsp|P2|B\nsp|P2|B\tsp|P3|C\n").assert_graph("sp|P1|A>sp|P2|B; sp|P2|B>sp|P3|C");
    create_fixture("source target\nsp|P1|A sp|P2|B\nsp|P2|B sp|P3|C\n")
        .assert_graph("sp|P1|A>sp|P2|B; sp|P2|B>sp|P3|C");
    create_fixture("source,target\nC#,F# 2\nF# 2,#rust\n#rust,C#\n").assert_graph("#rust>C#; C#>F# 2; F# 2>#rust");
    create_fixture("source,target\n%a,b\n").assert_graph("%a>b").assert_counter("read as data", 1);
}

#[test]
fn concatenated_files_may_contain_byte_order_marks() {
    create_fixture(format!("\u{feff}{PLAIN_CSV}\u{feff}{PLAIN_CSV}"))
        .assert_graph(EXPECTED_GRAPH)
        .assert_counter("repeats of the header", 1);
    create_fixture("\u{feff}1,2\r\n\u{feff}2,1\r\n").assert_graph("1>2; 2>1");
}

#[test]
fn names_with_a_comment_prefix_are_not_skipped() {
    for name in ["#N/B", "#hashtag"] {
        create_fixture(format!("source,target\n1,2\n{name},3\n")).assert_graph(&format!("{name}>3; 1>2"));
        create_fixture(format!("{name}\t3\n1\t2\n")).assert_graph(&format!("{name}>3; 1>2"));
    }
    create_fixture("1 2\n#N/A 3\n").assert_graph("1>2; 3").assert_counter("missing endpoint", 1);
    let ambiguous = create_fixture("1 2\n#part 3\n");
    ambiguous.assert_error(&["line 2", "--comment '#'", "--comment ''"]);
    ambiguous.clone().with_options(|options| options.comment = Some("#".into())).assert_graph("1>2");
    ambiguous.with_options(|options| options.comment = Some(String::new())).assert_graph("#part>3; 1>2");
    create_fixture("#my friends, 2020\nann,bo\nbo,cy\n").assert_error(&["line 1", "a comment or a row"]);
    create_fixture("#my friends, 2020\n1,2\n#2,3\n#checked by Al, Bo\n")
        .assert_graph("1>2")
        .assert_counter("comment lines", 3);
    create_fixture("#nodes 2\n1 2\n").assert_graph("1>2");
}

#[test]
fn row_index_columns_are_skipped() {
    for name in ["index", "Row", "No.", "#", "Unnamed: 0", "row_id"] {
        create_fixture(format!("{name},exporter,importer\n1,a,b\n2,b,c\n")).assert_graph("a>b; b>c");
    }
    create_fixture("#\tsource\ttarget\n0\ta\tb\n1\tb\tc\n").assert_graph("a>b; b>c");
    create_fixture("row,column,note\n4,1,x\n2,1,y\n").assert_graph("2>1; 4>1");
}

#[test]
fn punctuation_around_a_pair_does_not_split_its_nodes() {
    create_fixture("(1, 2)\n(2, 3)\n").assert_error(&["bracket", "--columns source,target"]);
    create_fixture("1: 2\n1: 3\n").assert_error(&["colon"]);
    create_fixture("1: 2\n2: 3\n").with_columns("source,target").assert_graph("1:>2; 2:>3");
    create_fixture("(a),1\n(b),1\n").assert_graph("(a)>1; (b)>1");
    create_fixture("1 -> 2;\n2 -> 3;\n")
        .with_options(|options| options.separator = Some(Separator::Spaces))
        .assert_error(&["semicolon"]);
}

#[test]
fn combines_date_and_time_of_day_columns() {
    create_fixture("Date,Time,From,To\n1970-01-02,00:01,a,b\n1970-01-02,,b,c\n").assert_graph("a>b@86460; b>c@86400");
    create_fixture("a,b,1970-01-02,1:00 AM\n").with_columns("source,target,time,clock").assert_graph("a>b@90000");
    create_fixture("source,target,time\na,b,14:30\n").assert_error(&["'14:30' is not a time"]);
}

#[test]
fn recognises_common_headers() {
    for header in [
        "from,to,type",
        "src,dst,rel",
        "Source,Target,Label",
        " SOURCE , TARGET , LABEL ",
        "\"source\",\"target\",\"label\"",
        "FromNodeId,ToNodeId,Edge Type",
        "source_id,target_id,relationship",
        "node1,node2,interaction",
        ":START_ID,:END_ID,:TYPE",
        "from_account,to_account,kind",
        "prey,predator,label",
        "#source,target,label",
        "# source,target,label",
    ] {
        create_fixture(with_header(header)).assert_graph(EXPECTED_GRAPH);
    }
    create_fixture("head,relation,tail\na,r,b\n").assert_graph("a>b[r]");
    create_fixture("target,note,source\nb,x,a\n").assert_graph("a>b");
    create_fixture(",source,target\n0,a,b\n1,b,c\n").assert_graph("a>b; b>c");
    create_fixture("\"from\" \"to\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n").assert_graph("a>b; b>c");
}

#[test]
fn ambiguous_header_is_an_error() {
    create_fixture("1,2\n2,3\n").assert_graph("1>2; 2>3");
    create_fixture("ann,bo\nbo,cy\n").assert_graph("ann>bo; bo>cy");
    create_fixture("foo,bar\n1,2\n").assert_graph("1>2");
    let ambiguous = create_fixture("ann,bo\ncy,di\n");
    ambiguous.assert_error(&["line 1", "--header or --no-header"]);
    ambiguous.clone().with_options(|options| options.header = true).assert_graph("cy>di");
    ambiguous.with_options(|options| options.no_header = true).assert_graph("ann>bo; cy>di");
    create_fixture("go,from\nfrom,to\nto,go\n").assert_graph("from>to; go>from; to>go");
    create_fixture("from,to\nto,go\n").with_options(|options| options.no_header = true).assert_graph("from>to; to>go");
}

#[test]
fn skips_titles_blank_rows_and_comments() {
    create_fixture(format!("Who knows whom\nExported by the office\n\n{PLAIN_CSV}"))
        .assert_graph(EXPECTED_GRAPH)
        .assert_counter("above the table", 2);
    create_fixture(format!("Who knows whom,,\n,,\n{PLAIN_CSV},,\n , ,\n"))
        .assert_graph(EXPECTED_GRAPH)
        .assert_counter("above the table", 1);
    create_fixture(format!("# it's \"made up\n% really\n{PLAIN_CSV}# the end\n"))
        .assert_graph(EXPECTED_GRAPH)
        .assert_counter("comment lines", 3);
    create_fixture(format!("{PLAIN_CSV}{PLAIN_CSV}"))
        .assert_graph(EXPECTED_GRAPH)
        .assert_counter("repeats of the header", 1);
    create_fixture("#made up\n1 2\n#more\n2 3 # a remark\n")
        .assert_graph("1>2; 2>3")
        .assert_counter("comment lines", 2);
    create_fixture("source,target\n;x,y\na,b\n")
        .with_options(|options| options.comment = Some(";".into()))
        .assert_graph("a>b");
    create_fixture("source,target\n# x,y\n")
        .with_options(|options| options.comment = Some(String::new()))
        .assert_graph("# x>y");
    create_fixture("source,target,weight\na,b,2\nTotal,,2\n").assert_graph("a>b").assert_counter("totals", 1);
}

#[test]
fn reads_quoted_names() {
    create_fixture("source,target\n\"Doe, J\",\"say \"\"hi\"\"\"\n").assert_graph("Doe, J>say \"hi\"");
    create_fixture("source,target\n\"two\nlines\",b\n").assert_graph("two\nlines>b");
    create_fixture("source, target\n\"a\", \"b\"\n").assert_graph("a>b");
    create_fixture("source,target\n5\" nail,O'Neil\n").assert_graph("5\" nail>O'Neil");
    create_fixture("source\ttarget\n\"Big Al\" Smith\t\"b\"\n").assert_graph("\"Big Al\" Smith>b");
    create_fixture("source target\n\"New York\" Rome\n").assert_graph("New York>Rome");
    create_fixture("source,target\na,\"b\nc,d\ne,f\n").assert_error(&["line 2", "quote"]);
    create_fixture("source,target\na,\"b\nc,\"d\"\n").assert_error(&["line 2", "quote"]);
    create_fixture("source,target\na,\"b").assert_error(&["line 2", "quote"]);
    create_fixture("source,target\n\"a\nb\",c\nDoe, J,d\n").assert_error(&["line 4", "3 fields where 2"]);
    create_fixture("source target\nRome Paris\nNew York Rome\n").assert_error(&["line 3", "quote a name"]);
}

#[test]
fn names_are_text() {
    create_fixture("007,7\n7,7.0\n 7 ,1e1\n").assert_graph("007>7; 7>1e1; 7>7.0");
    create_fixture("source,target\nNA,null\nA,a\n").assert_graph("A>a; NA>null");
}

#[test]
fn reads_empty_fields_and_isolated_nodes() {
    create_fixture("source,target,label\na,b,\nb,c,x\nc,d\n").assert_graph("a>b; b>c[x]; c>d");
    create_fixture("source\ttarget\tlabel\na\tb\t\nb\tc\tx\n").assert_graph("a>b; b>c[x]");
    create_fixture("source,target,\na,b,\n").assert_graph("a>b");
    create_fixture("1,2,\n2,3,\n").assert_graph("1>2; 2>3");
    create_fixture("source,target\na,b\nc,\n,d\n")
        .assert_graph("a>b; c; d")
        .assert_counter("rows with one endpoint", 2);
    create_fixture("source,target\na,b\nc").assert_error(&["line 3", "no target"]);
    create_fixture("source,target,label\na,,likes\n").assert_error(&["line 2", "no target"]);
}

#[test]
fn a_header_with_no_rows_is_an_empty_graph_and_an_empty_file_is_an_error() {
    create_fixture("source,target\n").assert_graph("");
    for empty_text in ["", " \n\n", "# only a comment\n", "\u{feff}"] {
        create_fixture(empty_text).assert_error(&["contains no data"]);
    }
}

#[test]
fn infers_third_column_without_header() {
    let numbers = create_fixture("1 2 5\n2 3 7\n");
    numbers.assert_error(&["weight, a time or a label", "--columns", "source,target,time"]);
    numbers.clone().with_columns("source,target,weight").assert_graph("1>2; 2>3");
    numbers.clone().with_columns("source,target,time").assert_graph("1>2@5; 2>3@7");
    numbers.clone().with_columns("target,source,label").assert_graph("2>1[5]; 3>2[7]");
    numbers.clone().with_columns("source=2,target=3").assert_graph("2>5; 3>7");
    numbers.with_columns("source,target,time,label").assert_error(&["4 columns", "only 3"]);
    for weights in ["1 2 0.5\n2 3 2\n", "1;2;0,5\n2;3;2\n", "1 2 0,5\n2 3 1,5\n", "1 2 {}\n2 3 {'weight': 2}\n"] {
        let import = create_fixture(weights).assert_graph("1>2; 2>3").expect_import();
        assert_eq!(import.graph.edge_properties().list_columns()[0].name, "weight");
    }
    create_fixture("1,2,0.5\n2,3,NA\n").assert_error(&["weight, a time or a label"]);
    create_fixture("1,2,1970-01-02\n2,3,1970-01-03\n").assert_graph("1>2@86400; 2>3@172800");
}

#[test]
fn infers_triple_column_order() {
    create_fixture("a\tlikes\tb\nb\tlikes\tc\n").assert_graph("a>b[likes]; b>c[likes]");
    create_fixture("a\tb\tlikes\nb\tc\tlikes\n").assert_graph("a>b[likes]; b>c[likes]");
    create_fixture("likes\ta\tb\nlikes\tb\tc\n").assert_graph("a>b[likes]; b>c[likes]");
    create_fixture("a\tlikes\tb\nc\tlikes\td\n").assert_error(&["--columns source,label,target"]);
}

#[test]
fn reads_arrows_and_markdown_tables() {
    create_fixture("a -> b\nc -- b\n").assert_graph("a>b; b~c");
    create_fixture("a -> b\nc <- b\n").assert_error(&["line 2", "'<-'"]);
    for rule in ["|---|---|", "| :--- | --- |"] {
        create_fixture(format!("| source | target |\n{rule}\n| a | b |\n")).assert_graph("a>b");
    }
}

#[test]
fn selects_columns_by_name() {
    let sales = create_fixture("seller,buyer,what\nann,bo,tea\n");
    sales.clone().with_columns("source=Buyer,target=seller,label=what").assert_graph("bo>ann[tea]");
    sales.with_columns("source=vendor").assert_error(&["no column 'vendor'", "seller, buyer, what"]);
}

#[test]
fn duplicate_edges_are_merged_unless_they_have_ids() {
    assert_eq!(create_fixture("1,2\n1,2\n2,1\n").assert_graph("1>2; 2>1").expect_import().duplicate_edge_count, 1);
    create_fixture("1,2\n2,1\n").with_options(|options| options.undirected = true).assert_graph("1~2");
    create_fixture("source,target,time\na,b,1\na,b,2\na,b,1\n").assert_graph("a>b@1; a>b@2");
    create_fixture("id,source,target\n1,a,b\n2,a,b\n2,a,b\n")
        .assert_graph("a>b; a>b")
        .assert_counter("repeat an edge and its id", 1);
    create_fixture("id,source,target\n1,a,b\n1,c,d\n1,c,d\n,e,f\n,e,f\n").assert_graph("a>b; c>d; e>f");
}

#[test]
fn reads_declared_direction() {
    let gephi = create_fixture("Source,Target,Type\nb,a,Undirected\nb,c,Directed\n");
    gephi.assert_graph("a~b; b>c");
    gephi.clone().with_options(|options| options.directed = true).assert_graph("a>b; b>a; b>c");
    gephi.with_options(|options| options.undirected = true).assert_graph("a~b; b~c");
    create_fixture("source,target,directed\na,b,perhaps\n").assert_error(&["line 2", "'perhaps'"]);
    create_fixture("# Undirected graph: roads.txt\n# FromNodeId\tToNodeId\n2\t1\n").assert_graph("1~2");
    create_fixture("# Directed graph (each unordered pair of nodes is saved once)\n2\t1\n").assert_graph("2>1");
    create_fixture("% sym unweighted\n% 1 2 2\n2 1\n").assert_graph("1~2");
    create_fixture("% asym positive\n1 2  3 1000\n").assert_graph("1>2@1000");
    create_fixture("% sym\nname\n1\n").assert_error(&["cannot identify the source and target"]);
    create_fixture("% bip unweighted\n1 1\n").assert_graph("left:1~right:1; left:1:left; right:1:right");
}

#[test]
fn keys_of_different_types_are_not_merged() {
    let orders = create_fixture("customer_id,product_id\n7,7\n");
    orders.assert_error(&["--source-type customer --target-type product", "--same-nodes"]);
    orders.clone().with_options(|options| options.same_nodes = true).assert_graph("7>7");
    orders
        .with_options(|options| (options.source_type, options.target_type) = (Some("c".into()), Some("p".into())))
        .assert_graph("c:7>p:7; c:7:c; p:7:p");
    create_fixture("customer_id,product_id\n7,8\n").assert_graph("7>8");
    create_fixture("user_id,other_user_id\n7,8\n8,7\n").assert_graph("7>8; 8>7");
    create_fixture("source,source_type,target,target_type\n7,c,7,p\n").assert_graph("c:7>p:7; c:7:c; p:7:p");
    create_fixture("source,source_name,target,target_name\n1,Al,2,Al\n").assert_graph("Al (1)>Al (2)");
    create_fixture("source,source_label,target\na,x,b\na,y,c\n").assert_error(&["line 3", "two labels"]);
}

#[test]
fn reads_matrices() {
    let named = ",a,b,c\na,0,1,0\nb,0,0,2.5\nc,0,0,0\n";
    create_fixture(named).assert_graph("a>b; b>c");
    create_fixture(format!("A food web\n{named}")).assert_graph("a>b; b>c");
    create_fixture(";a;b;c\na;;1;\nb;;;0,5\nc;;;\n").assert_graph("a>b; b>c");
    create_fixture("a b c\na 0 1 0\nb 0 0 1\nc 0 0 0\n").assert_graph("a>b; b>c");
    create_fixture("a,b,c\n0,1,0\n0,0,1\n0,0,0\n").assert_graph("a>b; b>c");
    create_fixture("0 1 0 0\n0 0 1 0\n0 0 0 0\n0 0 0 0\n").assert_graph("1>2; 2>3; 4");
    create_fixture(",x,y,z\na,1,0,0\nb,0,1,0\n").assert_graph("a>x; b>y; z");
    create_fixture(",sea.cow,X7\nSea cow,0,1\n7,0,0\n").assert_graph("Sea cow>7");
    create_fixture(",a,b\na,0,1\nb,0,n/a\n").assert_graph("a>b").assert_counter("missing values", 1);
    create_fixture(",a,b\na,0,1\nb,0,0\nTotal,0,1\n").assert_graph("a>b").assert_counter("totals", 1);
    create_fixture(",a,b,Sum\na,0,1,1\nb,0,0,0\n").assert_graph("a>b");
    create_fixture("source,a,b,All\na,0,1,1\nb,0,0,0\nAll,0,1,1\n").assert_graph("a>b");
    create_fixture("c,b,a,\n0,1,0,a\n1,0,0,b\n0,0,1,c\n").assert_error(&["names of its rows in column 4"]);
    let as_matrix = |text| create_fixture(text).with_options(|options| options.input_format = Some(Format::Matrix));
    as_matrix("0 1\n0 0\n").assert_graph("1>2");
    as_matrix("1 0\n").assert_graph("row:1>column:1; column:1:column; column:2:column; row:1:row");
    as_matrix(",a,b\na,0,1\nb,0\n").assert_error(&["line 3", "2 fields where 3"]);
    as_matrix(",a,b\na,0,x\nb,0,0\n").assert_error(&["line 2", "expected a number"]);
    as_matrix(",a,a\na,0,1\nb,0,0\n").assert_error(&["a different name for each column"]);
}

#[test]
fn error_after_the_sample_reports_its_line_number() {
    let rows: String = (0..5_000).map(|number| format!("{number},{},{number}\n\n", number + 1)).collect();
    create_fixture(format!("source,target,time\n# c\n{rows}a,b,soon\n"))
        .assert_error(&["input, line 10003", "'soon' is not a time"]);
}
