//! Reads a directory of CSV or Parquet files, one table per file.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::data::{ColumnBuilder, StorageClass, TableData};
use super::schema::{TableSchema, quote_identifier};
use crate::graph::Interner;
use crate::graph::properties::parse_property_number;
use crate::import::archive::{is_data_file, strip_archive_extensions};
use crate::import::builder::ImportBuilder;
use crate::import::input::Input;
use crate::import::origin::Cause;
use crate::import::table::{Table, open_table};
use crate::import::value_column::ValueColumn;
use crate::import::{Format, Options, Source};
use crate::search::TaskContext;
use crate::{Error, Result};

const EXTENSIONS: [&str; 3] = ["csv", "tsv", "parquet"];

/// Lists the table name and the path of each table file, in the order of the names.
pub(crate) fn list_table_files(directory: &Path) -> std::io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(directory)? {
        let path = entry?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((stem, extension)) = strip_archive_extensions(&file_name).rsplit_once('.')
            && EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
            && (is_data_file(&file_name) || stem.to_lowercase().starts_with("license"))
            && path.is_file()
        {
            files.push((stem.to_owned(), path.clone()));
        }
    }
    files.sort();
    Ok(files)
}

/// Whether `path` is a directory with at least one CSV, TSV or Parquet file.
pub fn is_table_directory(path: &Path) -> bool {
    list_table_files(path).is_ok_and(|files| !files.is_empty())
}

/// The table files of one directory.
pub(super) struct TableDirectory {
    files: Vec<(String, PathBuf)>,
    options: Options,
}

impl TableDirectory {
    pub fn open(directory: &Path, options: &Options) -> Result<Self> {
        let files = match options.memory_inputs.list_directory(directory) {
            tables if tables.is_empty() => {
                list_table_files(directory).map_err(|error| Error::file(directory, error))?
            }
            tables => tables,
        };
        if let Some((name, _)) = files.iter().duplicates_by(|(name, _)| name.to_ascii_lowercase()).next() {
            return Err(Error::file(directory, format!("several files would be the table '{name}'; rename one")));
        }
        let Options { separator, decimal_separator, encoding, verbatim, memory_inputs, .. } = options.clone();
        let options = Options {
            separator,
            decimal_separator,
            encoding,
            verbatim,
            memory_inputs,
            header: true,
            ..Options::default()
        };
        Ok(Self { files, options })
    }

    /// Lists the tables in the order of their names, without their columns.
    pub fn list_tables(&self) -> Vec<TableSchema> {
        self.files.iter().map(|(name, _)| TableSchema::from_column_names(name, Vec::new())).collect()
    }

    /// `name` is from [`Self::list_tables`]. The first row of a CSV file is its header.
    pub fn load_table(&self, name: &str, task: &TaskContext) -> Result<TableData> {
        let (_, path) = self.files.iter().find(|file| file.0 == name).expect("the table is listed");
        let schema = TableSchema::from_column_names(name, vec!["value".to_owned()]);
        let mut data = TableData { schema, row_count: 0, columns: vec![Default::default()], rowids: Vec::new() };
        if !std::fs::metadata(path).is_ok_and(|metadata| metadata.len() == 0) {
            let mut builder = ImportBuilder::new(&self.options, task);
            let input = Input::load(&Source::File(path), Some(Format::Delimited), &mut builder)?;
            open_table(&input, "", &mut builder, |table, builder| read_rows(table, name, builder).map(|it| data = it))?;
        }
        Ok(data)
    }
}

/// Copies the tables of `directory` to a temporary SQLite database, for queries.
pub fn load_table_directory(directory: &Path, options: &Options, task: &TaskContext) -> Result<Connection> {
    let (tables, connection) = (TableDirectory::open(directory, options)?, Connection::open("")?);
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA page_size = 16384; BEGIN")?;
    for (name, path) in &tables.files {
        let (table, name) = (tables.load_table(name, task)?, quote_identifier(name));
        let columns = table.schema.columns.iter().map(|column| quote_identifier(&column.name)).join(", ");
        let create_sql = format!("CREATE TABLE {name} ({columns})");
        connection.execute(&create_sql, []).map_err(|error| Error::file(path, error))?;
        let parameters = table.columns.iter().map(|_| "?").join(", ");
        let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES ({parameters})"))?;
        for row in 0..table.row_count {
            task.check_cancelled()?;
            for (parameter, column) in (1usize..).zip(&table.columns) {
                let value = column.get_cell(row).map_or(ValueRef::Null, |cell| match cell.class {
                    StorageClass::Integer if let Ok(integer) = cell.text.parse() => ValueRef::Integer(integer),
                    StorageClass::Real if let Ok(real) = cell.text.parse() => ValueRef::Real(real),
                    _ => ValueRef::Text(cell.text.as_bytes()),
                });
                insert.raw_bind_parameter(parameter, value)?;
            }
            insert.raw_execute()?;
        }
    }
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}

/// A column of a file. Each distinct text is parsed once.
struct TextColumn {
    format: ValueColumn,
    texts: Interner,
    /// The code of each of `texts`.
    text_codes: Vec<u32>,
    data: ColumnBuilder,
}

fn read_rows(mut table: Table, name: &str, builder: &mut ImportBuilder) -> Result<TableData> {
    table.find_header(builder, |_| true)?;
    let (mut names, mut columns, mut row_count) = (Vec::<String>::new(), Vec::new(), 0);
    for column in 0..table.width() {
        let mut name = table.get_column_name(column);
        while names.iter().any(|earlier| earlier.eq_ignore_ascii_case(&name)) {
            name = format!("{name} {}", column + 1);
        }
        names.push(name);
        let (format, (texts, text_codes, data)) =
            (ValueColumn::new(&table, column, false, builder), Default::default());
        columns.push(TextColumn { format, texts, text_codes, data });
    }
    table.for_each_row(builder, |builder, row| {
        for TextColumn { format, texts, text_codes, data } in &mut columns {
            let index = texts.intern(row.get(format.column)) as usize;
            if index == text_codes.len() {
                text_codes.push(data.encode_value(parse_value(&format.read_value(row, builder)?)));
            }
            data.codes.push(text_codes[index]);
        }
        row_count += 1;
        Ok::<_, Cause>(())
    })?;
    Ok(TableData {
        schema: TableSchema::from_column_names(name, names),
        row_count,
        columns: columns.into_iter().map(|column| column.data.finish()).collect(),
        rowids: (1..=row_count as i64).collect(),
    })
}

/// A number in its usual form is a number, and an empty text is NULL.
fn parse_value(text: &str) -> ValueRef<'_> {
    match parse_property_number(text).map(|number| (number.as_i64(), number.as_f64())) {
        _ if text.is_empty() => ValueRef::Null,
        Some((Some(integer), _)) if !text.contains(['e', 'E']) => ValueRef::Integer(integer),
        Some((None, Some(real))) if text.contains('.') => ValueRef::Real(real),
        _ => ValueRef::Text(text.as_bytes()),
    }
}
