//! Weights, numeric attributes and numeric dates, as spreadsheets and people write them.

use graphlode::import::{DecimalSeparator, NumericTimeUnit};
use itertools::Itertools;

use crate::fixture::{Fixture, create_fixture};

/// One edge for each of `cells`, which is in the column `header`.
fn create_column(header: &str, cells: &[&str]) -> Fixture {
    let rows = cells.iter().enumerate().map(|(index, cell)| format!("a,b{index},\"{cell}\"\n")).join("");
    create_fixture(format!("source,target,{header}\n{rows}"))
}

/// Returns the JSON values of the only property of each edge.
fn format_values(fixture: &Fixture) -> String {
    let graph = fixture.expect_import().graph;
    let records = (0..graph.edges().len()).flat_map(|index| graph.edge_properties().iter_records(index));
    records.map(|record| record.split_once(':').unwrap().1.trim_end_matches('}')).join(" ")
}

#[test]
fn numbers_are_read_in_every_notation() {
    for (cells, expected) in [
        (&["１", "２．５"][..], "1 2.5"),
        (&["$1,200.50", "-$3", "($4)"], "1200.5 -3 -4"),
        (&["$1,200", "$9"], "1200 9"),
        (&["3 €", "1.204,50 €"], "3 1204.5"),
        (&["−1", "5-", "+2", ".5", "1E+03"], "-1 -5 2 0.5 1000"),
        (&["50%", "0.5 %"], "0.5 0.005"),
        (&["1\u{a0}200", "1'200", "1,20,000"], "1200 1200 120000"),
        (&["1.200", "0.125"], "1.2 0.125"),
        (&["1.200", "2,5"], "1200 2.5"),
        (&["1", "-", "n/a", "#DIV/0!"], "1"),
    ] {
        for header in ["weight", "price"] {
            assert_eq!(format_values(&create_column(header, cells)), expected, "{header}");
        }
    }
    assert_eq!(format_values(&create_fixture(r#"{"edges":[{"source":1,"target":2,"weight":"0,5"}]}"#)), "0.5");
    assert_eq!(format_values(&create_fixture(",a,b\na,0,\"1,200\"\nb,1.5,0\n")), "1200 1.5");
}

#[test]
fn codes_and_mixed_currencies_stay_text() {
    assert_eq!(format_values(&create_column("zip", &["02139", "+4915112345"])), r#""02139" "+4915112345""#);
    assert_eq!(format_values(&create_column("price", &["$1", "€1"])), r#""$1" "€1""#);
}

#[test]
fn an_ambiguous_number_asks_for_the_decimal_separator() {
    for (cells, as_point, as_comma) in [(["1,200", "3"], "1200 3", "1.2 3"), (["1.200", "3"], "1.2 3", "1200 3")] {
        let fixture = create_column("weight", &cells);
        fixture.assert_error(&["line 2", "--decimal-separator point", "--decimal-separator comma"]);
        for (separator, expected) in [(DecimalSeparator::Point, as_point), (DecimalSeparator::Comma, as_comma)] {
            let fixture = fixture.clone().with_options(|options| options.decimal_separator = Some(separator));
            assert_eq!(format_values(&fixture), expected);
        }
    }
}

#[test]
fn a_weight_that_is_not_a_number_is_rejected() {
    let fixture = create_column("weight", &["1", "2", "about 3"]);
    fixture.assert_error(&["line 4", "'about 3'", "--columns property=3"]);
    assert_eq!(format_values(fixture.with_columns("property=3").assert_counter("kept as text", 1)), r#"1 2 "about 3""#);
}

#[test]
fn node_attributes_and_penalties_are_numbers() {
    let edges = create_fixture("source,target\na,b\n");
    Fixture { nodes: Some("id,age,pay\na,１２,\"$1,200.5\"\nb,NA,$9\n"), ..edges.clone() }
        .assert_graph("a>b; a{age=12,pay=1200.5}; b{pay=9}");
    Fixture { attributes: Some("node,key,value\na,age,\"1,5\"\nb,zip,007\n"), ..edges.clone() }
        .assert_graph("a>b; a{age=1.5}; b{zip=007}");
    Fixture { similar: Some("node,other,penalty\na,b,０．５\n"), ..edges }.assert_graph("a>b; a=b/0.5");
}

#[test]
fn spreadsheet_serial_numbers_are_dates() {
    let expected = "a>b0@1706659200; a>b1@1706711400";
    let cells = ["45322", "45322.6041666667"];
    create_column("Order Date", &cells).assert_graph(expected);
    create_column("date", &["2024-01-31", cells[1]]).assert_graph(expected);
    create_column("time", &cells[..1]).assert_graph("a>b0@45322");
    let with_unit = |header, unit| create_column(header, &cells[..1]).with_options(|it| it.time_unit = Some(unit));
    with_unit("time", NumericTimeUnit::SpreadsheetDays).assert_graph("a>b0@1706659200");
    with_unit("date", NumericTimeUnit::None).assert_graph("a>b0@45322");
}

#[test]
fn reads_the_dates_of_databases_and_file_names() {
    for cell in [
        "31-JAN-24 02.30.00.000000 PM",
        "2024-01-31 14.30.00",
        "2024-01-31-14.30.00.000000",
        "Jan 31 2024  2:30:00:000PM",
        "2024-01-31_14-30-00",
        "2024:01:31 14:30:00",
        "2024年1月31日 14時30分",
        "２０２４-０１-３１ １４:３０",
    ] {
        create_column("date", &[cell]).assert_graph("a>b0@1706711400");
    }
    create_column("date", &["2024-W01", "2024Q1", "0000-00-00"]).assert_graph("a>b0@1704067200; a>b1@1704067200; a>b2");
}

#[test]
fn scientific_keys_are_expanded_unless_they_lost_digits() {
    create_fixture("source,target\n1e+05,99999\n99999,100000\n").assert_graph("100000>99999; 99999>100000");
    create_fixture("source,target\n1.23457E+11,5\n").assert_error(&["line 2", "lost digits"]);
    create_fixture("source;target\n1;2,00\n2;3,00\n").assert_graph("1>2; 2>3");
    create_fixture("source,target\n=\"007\",7\n").assert_graph("007>7");
    create_fixture(r#"{"source":12345678901234567890123,"target":12345678901234567890124,"weight":Infinity}"#)
        .assert_graph("12345678901234567890123>12345678901234567890124");
}
