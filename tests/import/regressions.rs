//! The files in `inputs/`: the output of common tools, each of which is easy to misread.

use crate::fixture::{Fixture, create_fixture, encode_utf16};

/// 2024-01-31 14:30 UTC
const TIME: i64 = 1_706_711_400;

fn load_input(name: &'static str) -> Fixture {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/inputs").join(name);
    Fixture { name, ..create_fixture(std::fs::read(path).unwrap()) }
}

/// Checks each file, and each UTF-8 text file also as Windows programs save it.
fn check_inputs(cases: &[(&'static str, &str)]) {
    let mut failures = Vec::new();
    for &(name, expected) in cases {
        let fixture = load_input(name);
        let mut variants = vec![fixture.edges.clone()];
        if let Ok(text) = str::from_utf8(&fixture.edges).map(|text| text.replace('\n', "\r\n"))
            && !text.contains('\0')
        {
            variants.extend([format!("\u{feff}{text}").into_bytes(), encode_utf16(&text, u16::to_le_bytes)]);
        }
        for edges in variants {
            let result = Fixture { edges, ..fixture.clone() }.try_import();
            let actual = result.map_or_else(|error| error.to_string(), |it| crate::fixture::format_graph(&it.graph));
            failures.extend((actual != expected).then(|| format!("{name}: {actual}")));
        }
    }
    failures.dedup();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn endpoints_are_a_pair_of_headers_or_the_only_candidates() {
    check_inputs(&[
        ("c01-date-from-to.csv", "Ann>Bo@1577836800..1609459200; Cy>Bo@1590969600..1640995200"),
        ("c02-provenance.csv", "Ann>Bo[knows]; Bo>Cy[knows]"),
        ("c03-from-to-source.csv", "Ann>Bo; Bo>Cy"),
        ("c04-tf-target-source.csv", "MYC>CDK4; TP53>MDM2"),
        ("c05-id-parent-name.csv", "2>1; 3>1"),
        ("c06-student-subject.csv", "Ann>Maths; Bo>Art"),
        ("c23-bike.csv", "Elm>Oak@1706695200..1706696400; Oak>Ash@1706698800..1706700000"),
        ("c39-order-date.csv", "Ann>Tea@1706659200; Bo>Tea@1706745600"),
        ("c46-rownames.csv", "Ann>Bo; Bo>Cy"),
        ("c47-pandas-filtered.csv", "Ann>Bo; Bo>Cy"),
        ("c49-gephi-kind.csv", "a>b[hates]; a>b[likes]"),
        ("q04-index2.parquet", "a>b; b>c"),
        ("q13-matrix.parquet", "a>b; b>c; c>a"),
        ("r01-ijt.csv", "0>1@10; 0>2@11; 1>2@12; 1>2@13"),
        ("r01-neo4j-idspace.csv", "101>102; 101>103; 102>103"),
        ("r01-spo.tsv", "10>30[1]; 10>40[1]; 30>10[1]; 50>30[2]"),
    ]);
}

#[test]
fn an_event_log_links_cases_to_activities() {
    let by_headers = load_input("r01-xes-headers.csv").expect_import().graph;
    let by_option = load_input("r04-event-log.csv").with_columns("source=case_id,target=activity,label=activity");
    assert_eq!(by_headers.edges(), by_option.expect_import().graph.edges());
    assert!(crate::fixture::format_graph(&by_headers).starts_with("case0>order[order]@1709283600; case0>pack[pack]@"));
}

#[test]
fn one_key_has_one_spelling() {
    let uuids = ["0", "1"].map(|digit| format!("123e4567-e89b-12d3-a456-42661417400{digit}"));
    check_inputs(&[
        ("c07-pandas-float.csv", "1>2; 2>3"),
        ("q09-uuid.parquet", &format!("{0}>{1}; {1}>{0}", uuids[0], uuids[1])),
        ("q10-decimal.parquet", "1>2; 2>1"),
    ]);
    let rows: String = (0..3_000).map(|number| format!("{number},{number}.0\n")).collect();
    let count_nodes =
        |last_row| create_fixture(format!("source,target\n{rows}{last_row}")).expect_import().graph.node_count();
    assert_eq!((count_nodes("1,2.0"), count_nodes("1,2")), (3_000, 6_000));
}

#[test]
fn times_are_read_as_stated() {
    let at = |offset: i64| format!("a>b@{}", TIME + offset);
    check_inputs(&[
        ("d00.csv", &at(-3_600)),
        ("d04.csv", &at(0)),
        ("d06.csv", &at(-3_600)),
        ("d07.csv", &at(0)),
        ("d08.csv", &at(0)),
        ("d09.csv", &at(-52_200)),
        ("d13.csv", &at(-52_200)),
        ("d18.csv", &at(5)),
        ("d19.csv", &at(-3_600)),
        ("d20.csv", &at(0)),
        ("d25.csv", &at(-3_600)),
        ("d29.csv", "a>b@253402214400"),
        ("d33.csv", &format!("{}.123456789", at(0))),
        ("d40-open-end.csv", "Ann>Bo@1577836800"),
        ("c17-yyyymmdd.csv", "Ann>Bo@1706659200; Bo>Cy@1706745600"),
        ("c19-source-target-names.csv", "1>2@2007..2009; 2~3"),
        ("c30-ms.csv", "Ann>Bo@1706711400; Bo>Cy@1706715000"),
        ("c31-empty-end.csv", "Ann>Bo@2020..2024; Bo>Cy@2021..2024"),
        ("r02-millis.csv", "ann>bo@1709283600.1; ann>bo@1709283600.5; ann>bo@1709283600.9"),
        ("x01-date-time.xlsx", "Ann>Bo@1706711400; Bo>Cy@1706778000"),
        ("q06-polars-time.parquet", "a>b@1706711400; b>c@1706691600"),
        ("g02-time.graphml", "a>b@2.5"),
        ("g03-timestamps.gexf", "a>b@2019; a>b@2021"),
        ("g04-intervals.gexf", "a>b@2019..2021"),
        ("g05-double.gexf", "a>b@0.5..1.5"),
        ("g06-tz.gexf", "a>b@1706756400..1706760000"),
        ("g07-slice.gexf", "a>b@2019"),
        ("g08-endopen.gexf", "a>b@1..2"),
    ]);
}

#[test]
fn missing_values_and_footers_are_not_nodes() {
    check_inputs(&[
        ("c08-r-na.csv", "Ann>Bo; Cy"),
        ("c10-total-count.csv", "Ann>Bo; Bo>Cy"),
        ("c28-footer.csv", "Ann>Bo; Bo>Cy"),
        ("c29-psql.txt", "Ann>Bo; Bo>Cy"),
        ("c45-time-na.csv", "Ann>Bo@1706659200; Bo>Cy"),
        ("x05-footer.xlsx", "Ann>Bo; Bo>Cy"),
        ("x08-error.xlsx", "Ann; Bo"),
    ]);
    create_fixture("source,target\n1,2.0\n3,nan\n4,\\N\n").assert_graph("1>2; 3; 4");
    create_fixture("source,target,weight\na,b,1\n,Total,1\n").assert_graph("a>b");
    load_input("c08-r-na.csv").assert_counter("missing endpoint", 2);
    let rows: String = (0..3_000).map(|number| format!("a{number},b,1\n")).collect();
    create_fixture(format!("source,target,weight\n{rows}Total,2,3000\n")).assert_counter("below the table", 1);
    create_fixture("company,country\nTotal,France\nShell,UK\n").assert_graph("Shell>UK; Total>France");
}

#[test]
fn quotes_and_entities_give_the_names() {
    check_inputs(&[
        ("c15-spacequote.csv", "Doe, J>Roe, K; Roe, K>Poe, L"),
        ("c16-spacequote-wide.csv", "Doe, J>Roe, K; Roe, K>Poe, L"),
        ("c43-backslash.csv", "Ann \"A\" Lee>Bo; Bo>Ann \"A\" Lee"),
        ("c48-cp1251.csv", "Иван>Мария; Пётр>Ольга"),
        ("r03-backslash.csv", "Al \"Ace\" Roe>Bo"),
        (
            "r03-trailing-dot.tsv",
            "Norway>Oslo[capital]; Oslo>Norway[country]; Stockholm>Sweden[country]; Sweden>Stockholm[capital]",
        ),
        ("g01-entity.gml", "A & B~René & Co; A & B~Zoë"),
        ("p03-ent.net", "Čeh>b"),
    ]);
    load_input("n01-crlf.csv").assert_graph("a\nb>x; a\r\nb>y");
    let stray_quote = load_input("r03-stray-quote.tsv");
    stray_quote.assert_error(&["--columns source,label,target"]);
    stray_quote.with_columns("source,label,target").assert_graph(
        "\"Tiny>ukulele[plays]; Al>accordion[plays]; Cy>drums[plays]; Di 12\">drums[plays]; Ed>drums[plays]",
    );
}

#[test]
fn reads_the_variants_that_other_tools_write() {
    check_inputs(&[
        ("x02-merged.xlsx", "Ann>Bo; Ann>Cy; Ann>Di"),
        ("x03-hidden.xlsx", "Ann>Bo"),
        ("x10-edges.xls", "7>Cy; Ann>Bo"),
        ("x11-edges.ods", "7>Cy@1706745600; Ann>Bo@1706659200"),
        ("g10-yed-group.graphml", "Ann>Bo; Team"),
        ("m01-fortran.mtx", "1>2"),
        ("n03-parallel.csv", "a>b; a>b"),
        ("p01-rel.net", "a>b[likes]; b>c[hates]"),
        ("p02-rel2.net", "a>b[likes]; b~c[likes]"),
        ("p04-title.net", "1>2"),
        ("r06-baskets.csv", "1{beans,rice,salt}; 2{lemon,salt,tea}; 3{lemon,rice,salt,tea}; 4{lemon,tea}"),
        ("r06-baskets-3wide.csv", "1{honey,lemon,tea}; 2{lemon,mint,tea}; 3{ginger,honey,lemon}"),
        ("r06-onehot-index.csv", "0{jam,tea}; 1{rye,tea}; 2{jam,rye}; 3{jam,rye,tea}"),
        ("r11-apoc.csv", "Ann>Bo[KNOWS]; Ann:Person; Bo:Person"),
        ("r11-facts.nq", "http://example.org/a>http://example.org/b[http://example.org/p]"),
        ("z02.tar.gz", "Ann>Bo; Bo>Cy"),
        ("z03.csv.bz2", "Ann>Bo; Bo>Cy"),
        ("q01-brotli.parquet", "a>b@1706711400; b>c@1706778000"),
    ]);
    assert_eq!(load_input("r11-facts.ttl").expect_import().graph.edges().len(), 3);
}

#[test]
fn ambiguous_endpoints_are_rejected_with_a_usable_suggestion() {
    for (text, suggestion, expected) in [
        ("order_id,customer_id,product_id\n1,7,80\n2,7,90\n", "source=customer_id,target=product_id", "7>80; 7>90"),
        ("Sales Rep,Client,Region\nann,bo,north\n", "source=Sales_Rep,target=Client", "ann>bo"),
        ("src_ip,dst_ip,src_host,dst_host\n1.1.1.1,2.2.2.2,a,b\n", "source=src_ip,target=dst_ip", "1.1.1.1>2.2.2.2"),
        ("team,member,mentor\nred,ann,bo\nred,bo,cy\n", "source=member,target=mentor", "ann>bo; bo>cy"),
        ("source,compound,target\ndb,d,t\ndb,e,t\n", "source=compound,target=target", "d>t; e>t"),
        ("0704.0001,0704.0002\n", "source=1,target=2", "0704.0001>0704.0002"),
    ] {
        let fixture = create_fixture(text).with_options(|options| options.header = !text.starts_with('0'));
        fixture.assert_error(&[&format!("--columns {suggestion},")]);
        fixture.with_columns(suggestion).assert_graph(expected);
    }
    for text in ["name,born\nann,1990-01-02\n", "user,score\nann,3\n", "index,name\n1,ann\n2,bo\n"] {
        create_fixture(text).assert_error(&["cannot determine which columns"]);
    }
}

#[test]
fn other_columns_do_not_displace_the_endpoints() {
    for text in [
        "weight,person,friend\n0.5,a,b\n",
        "gene,target,source\na,b,db\n",
        "protein1,protein2,experiments,database\na,b,0,900\n",
        "user,item,price,quantity\na,b,\"$1,200.50\",3\n",
        "match,home_team,away_team,home_goals,away_goals\nm,a,b,1,0\n",
        "source_country,target_country,source,target\nx,y,a,b\n",
        "to,from,subject\nb,a,hello\n",
        "start_station_id,start_lat,end_station_id,end_lat\na,1.5,b,2.5\n",
    ] {
        create_fixture(text).assert_graph("a>b");
    }
    create_fixture("person,company,from,to\na,b,2019,2021\n").assert_graph("a>b@2019..2021");
    create_fixture("2024-01-31,a,b\n2024-01-31,b,c\n").assert_graph("a>b@1706659200; b>c@1706659200");
}
