//! Parsing of times and dates.

use graphlode::import::{DateOrder, NumericTimeUnit};

use crate::fixture::{Fixture, create_fixture};

/// 2024-01-31 00:00 UTC
const DAY: i64 = 1_706_659_200;

fn with_times(times: &[&str]) -> Fixture {
    create_fixture(times.iter().fold("source\ttarget\ttime\n".to_owned(), |text, time| text + "a\tb\t" + time + "\n"))
}

#[test]
fn parses_date_formats() {
    let days = ["2024-01-31", "2024/01/31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-2024"];
    for day in days.into_iter().chain(["31 January 2024", "31-Jan-2024", "Jan 31, 2024", "January 31 2024"]) {
        with_times(&[day]).assert_graph(&format!("a>b@{DAY}"));
        for (time_of_day, fraction) in [("14:30", ""), ("14:30:00", ""), ("2:30 PM", ""), ("14:30:00.25", ".25")] {
            with_times(&[&format!("{day} {time_of_day}")]).assert_graph(&format!("a>b@{}{fraction}", DAY + 52_200));
        }
    }
    for zoned in [
        "2024-01-30 7pm EST",
        "Wed Jan 31 2024 01:00:00 GMT+0100 (CET)",
        "31JAN2024:00:00:00",
        "2024-01-31T00:00:00Z",
        "2024-01-31 01:00:00+01:00",
        "Tue, 30 Jan 2024 19:00:00 -0500",
    ] {
        with_times(&[zoned]).assert_graph(&format!("a>b@{DAY}"));
    }
}

#[test]
fn ambiguous_date_order_is_an_error() {
    let (second_of_january, first_of_february) = (DAY - 29 * 86_400, DAY + 86_400);
    let ambiguous = with_times(&["01/02/2024"]);
    ambiguous.assert_error(&["line 2", "--dates day-first", "--dates month-first"]);
    let ordered = |order| ambiguous.clone().with_options(|options| options.dates = Some(order));
    ordered(DateOrder::DayFirst).assert_graph(&format!("a>b@{first_of_february}"));
    ordered(DateOrder::MonthFirst).assert_graph(&format!("a>b@{second_of_january}"));
    with_times(&["01/02/2024", "31/01/2024"]).assert_graph(&format!("a>b@{DAY}; a>b@{first_of_february}"));
    with_times(&["01/02/2024", "01/31/2024"]).assert_graph(&format!("a>b@{second_of_january}; a>b@{DAY}"));
    with_times(&["31/01/2024", "01/31/2024"]).assert_error(&["line 3", "other order"]);
}

#[test]
fn a_year_of_two_digits_needs_the_order() {
    with_times(&["31/01/24"]).assert_error(&["line 2", "--dates"]);
    with_times(&["31/01/24"])
        .with_options(|options| options.dates = Some(DateOrder::DayFirst))
        .assert_graph(&format!("a>b@{DAY}"));
    with_times(&["1/2/70 0:01"])
        .with_options(|options| options.dates = Some(DateOrder::MonthFirst))
        .assert_graph("a>b@86460");
}

#[test]
fn parses_numeric_times() {
    with_times(&["-5", "3.0", "", "9223372036854775807"]).assert_graph("a>b@-5; a>b; a>b@3; a>b@9223372036854775807");
    with_times(&["1706659200.75"]).assert_graph(&format!("a>b@{DAY}.75"));
    with_times(&["1.5", "2"]).assert_graph("a>b@1.5; a>b@2");
    with_times(&["20240131", "Feb 1st, 2024"]).assert_graph(&format!("a>b@{DAY}; a>b@{}", DAY + 86_400));
    with_times(&["1706659200000001"]).assert_graph(&format!("a>b@{DAY}.000001"));
    with_times(&["2"])
        .with_options(|options| options.time_unit = Some(NumericTimeUnit::Days))
        .assert_graph("a>b@172800");
    with_times(&["20240131"])
        .with_options(|options| options.time_unit = Some(NumericTimeUnit::None))
        .assert_graph("a>b@20240131");
    with_times(&["NaN"]).assert_graph("a>b").assert_counter("missing values", 1);
    for invalid in ["1,000", "9223372036854775808", "2024-02-30", "soon"] {
        with_times(&[invalid]).assert_error(&["line 2", "is not a time"]);
    }
    with_times(&["7", "2024-01-31"]).assert_error(&["line 3", "date among numbers"]);
}

#[test]
fn parses_intervals() {
    create_fixture("source,target,start,end\na,b,1,5\na,c,2,\n").assert_graph("a>b@1..5; a>c@2..5");
    create_fixture("source,target,start,end\na,b,5,1\n").assert_error(&["line 2", "ends before it starts"]);
    create_fixture("source,target,start,end\na,b,,1\n").assert_error(&["line 2", "end time but no time"]);
}
