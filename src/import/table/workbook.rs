//! Reads one sheet of an xlsx, xls or OpenDocument workbook.

use std::io::Cursor;

use calamine::{Cell, Data, DataRef, Dimensions, Reader, SheetType, SheetVisible, Sheets};
use itertools::Itertools;

use super::panic_guard::catch_panic;
use super::row::Row;
use super::sampled::Table;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::origin::Cause;
use crate::import::{headers, limits};
use crate::{Error, Result};

const MAX_EXCEL_COLUMNS: u32 = 16_384;

/// The number of leading cells from which the first column of the table is determined.
const SAMPLE_CELLS: usize = 4 * MAX_EXCEL_COLUMNS as usize;

/// A parse error in a workbook with several sheets, where the wrong sheet may have been read.
#[derive(Debug, thiserror::Error)]
#[error("{cause} (in sheet '{sheet}'; {hint})")]
struct SheetError {
    #[source]
    cause: Cause,
    sheet: String,
    hint: String,
}

pub(super) fn open_table(
    input: &Input,
    preferred_sheet: &str,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    let mut workbook = catch_panic(input, || calamine::open_workbook_auto_from_rs(Cursor::new(&input.bytes[..])))?;
    let sheets = workbook.sheets_metadata().to_vec();
    let list_names = || sheets.iter().map(|sheet| &sheet.name).join(", ");
    let find_sheet =
        |name: &str| sheets.iter().find(|sheet| headers::normalize_name(&sheet.name) == headers::normalize_name(name));
    let visible = sheets.iter().filter(|it| it.visible == SheetVisible::Visible && it.typ == SheetType::WorkSheet);
    let mut find_first_table = || {
        let mut sheets = visible
            .clone()
            .filter(|sheet| visible.clone().count() > 1 && !is_cover_sheet(input, &mut workbook, &sheet.name));
        sheets.next().or(visible.clone().next())
    };
    let sheet = match builder.options.sheet.as_ref().filter(|_| builder.is_first_source()) {
        Some(name) => {
            find_sheet(name).ok_or_else(|| ParseError::SheetNotFound { name: name.into(), available: list_names() })
        }
        None => find_sheet(preferred_sheet).or_else(&mut find_first_table).or(sheets.first()).ok_or(ParseError::Empty),
    };
    let sheet = &sheet.map_err(|error| input.origin.create_error(error))?.name;
    builder.add_format_detail(format!("sheet '{sheet}'"));

    let hint = (sheets.len() > 1 && builder.is_first_source())
        .then(|| format!("it has the sheets {}; `sheet` selects one", list_names()));
    hint.iter().for_each(|hint| builder.add_note(hint));
    let merged_ranges = catch_panic(input, || match &mut workbook {
        Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(calamine::Error::from),
        Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(calamine::Error::from),
        _ => Ok(Vec::new()),
    })?;
    let result = if let Sheets::Xlsx(workbook) = &mut workbook {
        // Stream the cells: a `Range` would allocate the whole bounding rectangle.
        let mut reader = catch_panic(input, || workbook.worksheet_cells_reader(sheet))?;
        let to_owned = |cell: Cell<DataRef>| Cell::new(cell.get_position(), cell.get_value().clone().into());
        let cells =
            std::iter::from_fn(|| catch_panic(input, || reader.next_cell().map(|it| it.map(to_owned))).transpose());
        read_cells(input, cells, merged_ranges, builder, read_table)
    } else {
        let range = catch_panic(input, || workbook.worksheet_range(sheet))?;
        let (top, left) = range.start().unwrap_or_default();
        let cells = (range.used_cells())
            .map(|(row, column, value)| Ok(Cell::new((top + row as u32, left + column as u32), value.clone())));
        read_cells(input, cells, merged_ranges, builder, read_table)
    };
    match (result, hint) {
        (Err(Error::Parse { source_name, position, cause }), Some(hint)) => Err(Error::Parse {
            source_name,
            position,
            cause: Box::new(SheetError { cause, sheet: sheet.clone(), hint }),
        }),
        (result, _) => result,
    }
}

/// Whether the sheet `name` is empty, or has only a few lines of text in one column.
fn is_cover_sheet(input: &Input, workbook: &mut Sheets<Cursor<&[u8]>>, name: &str) -> bool {
    const MAX_LINES: usize = 10;
    let list_cells = || -> Result<Vec<(u32, Data)>, calamine::Error> {
        let Sheets::Xlsx(workbook) = workbook else {
            let range = workbook.worksheet_range(name)?;
            return Ok(range
                .used_cells()
                .take(MAX_LINES + 1)
                .map(|(_, column, it)| (column as u32, it.clone()))
                .collect());
        };
        let mut reader = workbook.worksheet_cells_reader(name)?;
        let cells = std::iter::from_fn(|| reader.next_cell().transpose())
            .map_ok(|cell| (cell.get_position().1, Data::from(cell.get_value().clone())));
        Ok(cells.filter_ok(|cell| cell.1 != Data::Empty).take(MAX_LINES + 1).collect::<Result<_, _>>()?)
    };
    catch_panic(input, list_cells).is_ok_and(|cells| {
        cells.len() <= MAX_LINES
            && cells.iter().map(|cell| cell.0).all_equal()
            && cells.first().is_none_or(|cell| !headers::is_node_header(&cell.1.to_string()))
    })
}

/// Groups `cells`, which are in row-major order, into the rows of a table.
fn read_cells(
    input: &Input,
    cells: impl Iterator<Item = Result<Cell<Data>>>,
    merged_ranges: Vec<Dimensions>,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    let mut cells = cells.fuse().filter_ok(|cell| *cell.get_value() != Data::Empty);
    let sample: Vec<_> = cells.by_ref().take(SAMPLE_CELLS).try_collect()?;
    let first_column = sample.iter().map(|cell| cell.get_position().1).min().unwrap_or(0);
    let mut cells = sample.into_iter().map(Ok).chain(cells).peekable();
    // The value of a vertically merged cell applies to each of its rows.
    let last_merged_rows: std::collections::HashMap<_, _> =
        merged_ranges.iter().map(|it| (it.start, it.end.0)).collect();
    let mut merged_values: Vec<(usize, u32, Data)> = Vec::new();
    let (mut values, mut cell_count) = (Vec::new(), 0);
    let max_cell_count = limits::get_max_expanded_bytes(input.bytes.len());
    let mut read_row = |row: &mut Row| {
        let Some(first) = cells.next().transpose()? else { return Ok(false) };
        let row_index = first.get_position().0;
        row.line = u64::from(row_index) + 1;
        // Empty cells are not stored, so every row is as wide as the widest so far.
        values.fill(Data::Empty);
        merged_values.retain(|&(_, last_row, _)| last_row >= row_index);
        merged_values.iter().for_each(|(column, _, value)| values[*column] = value.clone());
        let same_row =
            std::iter::from_fn(|| cells.next_if(|cell| cell.as_ref().is_ok_and(|it| it.get_position().0 == row_index)));
        for cell in std::iter::once(first).chain(same_row.flatten()) {
            let column = cell.get_position().1;
            if !(first_column..MAX_EXCEL_COLUMNS).contains(&column) {
                return Err(input
                    .origin
                    .create_error_at(row.line, ParseError::CellOutOfRange(column.saturating_add(1))));
            }
            let column = (column - first_column) as usize;
            values.resize(values.len().max(column + 1), Data::Empty);
            values[column] = cell.get_value().clone();
            merged_values.extend(
                last_merged_rows.get(&cell.get_position()).map(|&last_row| (column, last_row, values[column].clone())),
            );
        }
        cell_count += values.len() as u64;
        if cell_count > max_cell_count {
            return Err(input.origin.create_error(ParseError::ExpansionLimit(max_cell_count)));
        }
        row.clear();
        values.iter().for_each(|value| push_cell(value, row));
        Ok(true)
    };
    read_table(Table::new(&input.origin, None, &mut read_row, builder)?, builder)
}

fn push_cell(value: &Data, row: &mut Row) {
    /// The serial number of the year 10000.
    const MAX_SERIAL_DATE: f64 = 2_958_466.0;
    let text = match value {
        Data::Error(_) => return row.push_missing(),
        Data::String(text) => return row.cells.push_field(text),
        Data::DateTime(datetime) if (0.0..MAX_SERIAL_DATE).contains(&datetime.as_f64()) => {
            let (year, month, day, hour, minute, second, millisecond) = datetime.to_ymd_hms_milli();
            let fraction = if millisecond == 0 { String::new() } else { format!(".{millisecond:03}") };
            let (date, time) =
                (format!("{year:04}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}{fraction}"));
            match datetime.as_f64() {
                ..1.0 => time,
                _ if !datetime.is_datetime() => value.to_string(),
                _ if time == "00:00:00" => date,
                _ => format!("{date} {time}"),
            }
        }
        // OpenDocument writes a time of day as a duration, such as PT14H30M00S.
        Data::DurationIso(text) if let Ok(duration) = text.parse::<jiff::SignedDuration>() => {
            jiff::civil::Time::midnight().checked_add(duration).map_or_else(|_| text.clone(), |time| time.to_string())
        }
        other => other.to_string(),
    };
    row.cells.push_field(&text);
}
