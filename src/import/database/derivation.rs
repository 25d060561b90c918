//! Attributes that are computed from dates and from the columns of link tables, so that rules can use those too.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::Offset;

use super::data::{ColumnData, TableData, find_table};
use super::mapping::{DerivedAttribute, TableKind, TableMapping, build_mapping_error};
use super::naming;
use super::profile::{ColumnProfile, ColumnTimes, ValueType, is_number};
use crate::Result;
use crate::graph::{Attribute, Derivation, DerivedField, GraphBuilder, NodeId};
use crate::import::{Options, headers};

const SECONDS_PER_DAY: i64 = 86_400;

/// The number of later date columns of a table for which the distance from the first one is computed.
const MAX_DURATIONS: usize = 3;

/// A text column of a link table with more distinct values than this is not copied to the linked rows.
const MAX_LINK_CATEGORIES: usize = 50;

const MONTH_NAMES: &str = "January February March April May June July August September October November December";

/// Returns the Unix time in seconds of each distinct value of `column`, or `None` unless it holds dates.
fn parse_seconds(column: &ColumnData, options: &Options) -> Option<Vec<Option<i64>>> {
    let parsed = ColumnTimes::parse(column, options).filter(|parsed| parsed.are_dates)?;
    Some(parsed.times.iter().map(|&time| time?.to_scaled(0)).collect())
}

/// The year, and the month from 1.
fn to_calendar_month(seconds: i64) -> Option<(i16, i8)> {
    let datetime = Offset::UTC.to_datetime(Timestamp::from_second(seconds).ok()?);
    Some((datetime.year(), datetime.month()))
}

/// Chooses the derived attributes of `entry`, whose other roles are assigned.
pub(super) fn infer_derived_attributes(
    tables: &[TableData],
    (table, profiles): (&TableData, &[ColumnProfile]),
    entry: &TableMapping,
    options: &Options,
) -> Vec<DerivedAttribute> {
    match entry.kind {
        TableKind::Nodes => infer_date_attributes(table, profiles, entry, options),
        TableKind::Edges => infer_link_attributes(tables, (table, profiles), entry),
    }
}

/// The main date and a date of birth give the coarsest calendar unit that varies. Later dates give a duration.
fn infer_date_attributes(
    table: &TableData,
    profiles: &[ColumnProfile],
    entry: &TableMapping,
    options: &Options,
) -> Vec<DerivedAttribute> {
    let get_name = |column: usize| table.schema.columns[column].name.as_str();
    let has_period_column = (0..profiles.len())
        .any(|column| profiles[column].value_type == ValueType::Number && naming::is_period_name(get_name(column)));
    let (mut derived, mut main_date, mut duration_count) = (Vec::new(), None, 0);
    for (column, profile) in profiles.iter().enumerate().filter(|(_, it)| it.value_type == ValueType::Date) {
        let name = get_name(column);
        if naming::is_update_date_name(name)
            || entry.references.iter().any(|it| it.columns.iter().contains(&name.to_owned()))
        {
            continue;
        }
        let Some(seconds) = parse_seconds(&table.columns[column], options) else { continue };
        let is_incidental = naming::is_incidental_date_name(name);
        if profile.present_count < table.row_count {
            derived.push(DerivedAttribute::new(Derivation::Has, &[name]));
        }
        if let Some(start) = main_date.filter(|_| !is_incidental) {
            duration_count += 1;
            derived.extend(
                (duration_count <= MAX_DURATIONS).then(|| DerivedAttribute::new(Derivation::Days, &[start, name])),
            );
            continue;
        }
        main_date = main_date.or((!is_incidental).then_some(name));
        let bounds = seconds.iter().flatten().copied().minmax().into_option().filter(|_| !has_period_column);
        let derivation = match bounds.and_then(|(min, max)| to_calendar_month(min).zip(to_calendar_month(max))) {
            Some((first, last)) if first.0 != last.0 => Derivation::Year,
            Some((first, last)) if first != last => Derivation::Month,
            _ => continue,
        };
        derived.push(DerivedAttribute::new(derivation, &[name]));
    }
    derived
}

/// A constant column says nothing, and one that a linked table has too, such as a price, is mostly a copy.
fn infer_link_attributes(
    tables: &[TableData],
    (table, profiles): (&TableData, &[ColumnProfile]),
    entry: &TableMapping,
) -> Vec<DerivedAttribute> {
    if entry.references.iter().map(|reference| reference.get_target_name()).all_equal() {
        return Vec::new();
    }
    let parents = entry.references.iter().filter_map(|reference| find_table(tables, reference.table.as_ref()?));
    let parent_columns = parents.flat_map(|parent| &tables[parent].schema.columns);
    let parent_names: BTreeSet<_> = parent_columns.map(|column| headers::normalize_name(&column.name)).collect();
    let derive_column = |name: &String| {
        let profile = profiles[table.schema.find_column(name)?];
        let derivation = match profile.value_type {
            _ if profile.distinct_count < 2 || parent_names.contains(&headers::normalize_name(name)) => return None,
            ValueType::Number if !naming::is_key_name(name) => Derivation::Mean,
            ValueType::Text if profile.distinct_count <= MAX_LINK_CATEGORIES => Derivation::Any,
            _ => return None,
        };
        Some(DerivedAttribute::new(derivation, &[name]))
    };
    entry.attributes.iter().filter_map(derive_column).collect()
}

/// Adds `derived` to the nodes of `table`, and returns its field. Each of `endpoints` has a node for each row: the row's
/// own, or one of the two that it links. `columns` are those of `derived`.
pub(super) fn add_derived_attribute(
    (table, entry): (&TableData, &TableMapping),
    (derived, columns): (&DerivedAttribute, &[&ColumnData]),
    endpoints: &[Vec<Option<NodeId>>],
    options: &Options,
    graph: &mut GraphBuilder,
) -> Result<String> {
    let derivation = derived.function;
    let build_error = |cause: &str| {
        build_mapping_error(format_args!("the function '{}' of table '{}' {cause}", derivation.name(), entry.name))
    };
    let (context, column) = match (derivation, &derived.columns[..]) {
        _ if derivation.is_aggregate() != (entry.kind == TableKind::Edges) => {
            return Err(build_error("does not apply to its 'kind'"));
        }
        (Derivation::Days, [start, end]) => (Some(start.as_str()), end),
        (Derivation::Days, _) => return Err(build_error("needs 2 'columns'")),
        (_, [column]) => (derivation.is_aggregate().then(|| entry.get_label()), column),
        _ => return Err(build_error("needs 1 entry in 'columns'")),
    };
    let field = DerivedField { derivation, context, column }.to_string();
    let node_count = graph.node_count();
    let mut add_value = |node: NodeId, value: &str| graph.add_attribute(node, Attribute { field: &field, value });
    let parse_dates = |column| parse_seconds(column, options).ok_or_else(|| build_error("needs columns of dates"));
    let rows = (0..table.row_count).filter(|&row| endpoints.iter().all(|nodes| nodes[row].is_some()));
    let cells = rows.flat_map(|row| endpoints.iter().filter_map(move |nodes| Some((row, nodes[row]?))));
    let data = columns[0];
    match derivation {
        Derivation::Has => {
            let is_absent =
                |row| data.get_text(row).is_empty() || crate::import::values::is_missing(data.get_text(row));
            cells.for_each(|(row, node)| add_value(node, if is_absent(row) { "no" } else { "yes" }));
        }
        Derivation::Year | Derivation::Month => {
            let format_period = |seconds: Option<i64>| match to_calendar_month(seconds?)? {
                (year, _) if derivation == Derivation::Year => Some(year.to_string()),
                (_, month) => MONTH_NAMES.split(' ').nth(month as usize - 1).map(str::to_owned),
            };
            let periods = parse_dates(data)?.into_iter().map(format_period).collect_vec();
            let cells = cells.filter_map(|(row, node)| Some((node, data.get_code(row)?)));
            graph.add_attribute_column(&field, &periods, cells);
        }
        Derivation::Days => {
            let (starts, ends) = (parse_dates(data)?, parse_dates(columns[1])?);
            let count_days = |row: usize| {
                let (start, end) = (starts[data.get_code(row)?]?, ends[columns[1].get_code(row)?]?);
                Some(end.checked_sub(start)?.div_euclid(SECONDS_PER_DAY))
            };
            let values = cells.filter_map(|(row, node)| Some((node, count_days(row)?)));
            values.for_each(|(node, days)| add_value(node, itoa::Buffer::new().format(days)));
        }
        Derivation::Any => {
            let values = cells.filter_map(|(row, node)| Some((node, data.get_code(row)?))).sorted_unstable().dedup();
            let texts = values.map(|(node, code)| (node, data.get_value(code).text.trim()));
            texts.filter(|(_, text)| !text.is_empty()).for_each(|(node, text)| add_value(node, text));
        }
        Derivation::Mean => {
            let numbers =
                data.iter_values().map(|cell| cell.text.trim().parse::<f64>().ok().filter(|_| is_number(cell)));
            let (numbers, mut totals) = (numbers.collect_vec(), vec![(0.0, 0.0); node_count]);
            for (node, number) in cells.filter_map(|(row, node)| Some((node, numbers[data.get_code(row)?]?))) {
                let (sum, count) = &mut totals[node.index()];
                (*sum, *count) = (*sum + number, *count + 1.0);
            }
            let means = (0..).map(NodeId).zip(totals).map(|(node, (sum, count))| (node, sum / count));
            means.filter(|(_, mean)| mean.is_finite()).for_each(|(node, mean)| add_value(node, &format_mean(mean)));
        }
    }
    Ok(field)
}

/// Rounds to three significant digits, or to an integer if that is more precise.
fn format_mean(mean: f64) -> String {
    let scale = 10f64.powi((2.0 - mean.abs().log10().floor()).clamp(0.0, 20.0) as i32);
    ((mean * scale).round() / scale + 0.0).to_string()
}
