//! Reads the time span of each row of an edge list, which may be spread over several columns.

use std::borrow::Cow;

use super::builder::{ImportBuilder, TimeSpan};
use super::column_profile::has_serial_dates;
use super::columns::ColumnLayout;
use super::error::ParseError;
use super::node_keys::find_named_column;
use super::role::Role;
use super::table::{Row, Table};
use super::{headers, values};

const TIME_ROLES: [Role; 4] = [Role::Time, Role::EndTime, Role::Clock, Role::EndClock];

pub(super) struct SpanReader<'a> {
    layout: &'a ColumnLayout,
    /// Gephi writes the interval from 1 to 2 like the timestamps 1 and 2. A group of another size shows timestamps.
    has_timestamp_sets: bool,
    /// The columns of the month and of any day, if the time column is the year.
    calendar_columns: Option<(usize, Option<usize>)>,
}

impl<'a> SpanReader<'a> {
    pub fn new(table: &Table, layout: &'a ColumnLayout, builder: &mut ImportBuilder) -> Self {
        let Some(column) = layout.get_column(Role::Time) else {
            return Self { layout, has_timestamp_sets: false, calendar_columns: None };
        };
        let header = headers::normalize_name(&table.get_column_name(column));
        if has_serial_dates(table, column) {
            builder.time_parser.assume_spreadsheet_days();
        }
        let find_field = |name, max: u8| {
            let is_in_range = |value: &str| value.parse().is_ok_and(|number| (1..=max).contains(&number));
            find_named_column(table, &[name]).filter(|&column| table.are_all_values(column, is_in_range))
        };
        let month = find_field("month", 12).filter(|_| header == "year" && !layout.is_specified(Role::Time));
        if month.is_some() {
            builder.add_note("the year, the month and any day are read as one date; `columns=time=year` changes that");
        }
        let is_timestamp_list =
            |set: &str| set.starts_with("<[") && !set.contains(';') && set.matches(',').count() != 1;
        Self {
            layout,
            has_timestamp_sets: table.iter_values(column).any(is_timestamp_list),
            calendar_columns: month.map(|month| (month, find_field("day", 31))),
        }
    }

    /// Appends the time span of `row` to `spans`, or several spans if its time is a set.
    #[inline]
    pub fn read_spans(
        &self,
        row: &Row,
        builder: &mut ImportBuilder,
        spans: &mut Vec<TimeSpan>,
    ) -> Result<(), ParseError> {
        if TIME_ROLES.iter().all(|&role| self.layout.get_column(role).is_none()) {
            spans.push(TimeSpan::Unbounded);
            return Ok(());
        }
        let [start, end, start_clock, end_clock] = TIME_ROLES.map(|role| self.layout.get_cell(row, role));
        if start.starts_with('<') && !values::is_missing(start) {
            for bounds in values::parse_time_set(start, self.has_timestamp_sets) {
                spans.push(builder.parse_interval(bounds, row.line)?);
            }
            spans.extend(spans.is_empty().then_some(TimeSpan::Unbounded));
            return Ok(());
        }
        let start: Cow<str> = match self.calendar_columns {
            Some((month, day)) if !start.is_empty() && !values::is_missing(start) => {
                let [month, day] = [row.get(month), day.map_or("", |day| row.get(day))];
                format!("{start}-{month:0>2}-{:0>2}", if day.is_empty() { "1" } else { day }).into()
            }
            _ => start.into(),
        };
        let is_same_day = !end_clock.is_empty() && self.layout.get_column(Role::EndTime).is_none();
        let end = append_clock(if is_same_day { &start } else { end }, end_clock);
        spans.push(builder.parse_span(&append_clock(&start, start_clock), &end, builder.has_end_times, row.line)?);
        Ok(())
    }
}

#[inline]
fn append_clock<'a>(date: &'a str, time_of_day: &str) -> Cow<'a, str> {
    if time_of_day.is_empty() || values::is_missing(time_of_day) {
        return date.into();
    }
    format!("{} {time_of_day}", date.trim_end_matches(" 00:00:00").trim_end_matches("T00:00:00")).into()
}
