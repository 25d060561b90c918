//! Selects and loads the tables of a database, and converts them with a given or an inferred mapping.

use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use rusqlite::Connection;

use super::conversion::convert_tables;
use super::data::{ColumnData, TableData};
use super::directory::TableDirectory;
use super::inference::infer_mapping;
use super::mapping::{Mapping, TableMapping, build_mapping_error};
use super::naming;
use super::schema::{ObjectType, TableSchema, list_tables, quote_identifier};
use crate::import::builder::ImportBuilder;
use crate::import::query_connection::register_math_functions;
use crate::import::{ImportedGraph, Options, PositionUnit};
use crate::search::TaskContext;
use crate::text::format_count;
use crate::{Error, Result};

const APPLICABLE_OPTIONS: [&str; 8] =
    ["undirected", "directed", "dates", "time_unit", "separator", "encoding", "decimal_separator", "verbatim"];

/// A column whose first values are longer than this on average is free text or binary data, and is not loaded.
const MAX_MEAN_LENGTH: f64 = 64.0;
const LENGTH_SAMPLE_ROWS: usize = 1000;

/// The tables to import.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableSelection {
    /// All ordinary tables, with an inferred mapping.
    #[default]
    All,
    /// These tables or views, with an inferred mapping.
    Named(Vec<String>),
    Mapped(Mapping),
}

impl TableSelection {
    /// Returns `options`, completed by those of the mapping, if there is one.
    pub fn complete_options(&self, options: &Options) -> Options {
        if let Self::Mapped(mapping) = self { mapping.complete_options(options) } else { options.clone() }
    }
}

pub fn is_sqlite_file(path: &Path) -> bool {
    let mut header = [0; 16];
    // Reading a pipe would consume its data.
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header == *b"SQLite format 3\0"
}

/// Whether the database has an ordinary table that is not graphlode's.
pub fn has_user_tables(connection: &Connection) -> Result<bool> {
    Ok(list_tables(connection)?.iter().any(|table| table.object_type == ObjectType::Table))
}

/// Reads the tables of `connection` as a graph, from one snapshot. `source_name` appears in messages. The mapping is
/// in the graph's [`crate::graph::provenance::Provenance`].
pub fn read_tables(
    connection: &Connection,
    source_name: &str,
    selection: &TableSelection,
    options: &Options,
    task: &TaskContext,
) -> Result<ImportedGraph> {
    register_math_functions(connection)?;
    read_source(Tables::Database(connection), source_name, selection, options, task)
}

/// As [`read_tables`], for the CSV and Parquet files in `directory`.
pub fn read_table_directory(
    directory: &Path,
    selection: &TableSelection,
    options: &Options,
    task: &TaskContext,
) -> Result<ImportedGraph> {
    let files = TableDirectory::open(directory, &selection.complete_options(options))?;
    read_source(Tables::Directory(&files), &directory.display().to_string(), selection, options, task)
}

fn read_source(
    source: Tables,
    source_name: &str,
    selection: &TableSelection,
    options: &Options,
    task: &TaskContext,
) -> Result<ImportedGraph> {
    options.validate()?;
    if let Some(option) = options.find_set_option(&APPLICABLE_OPTIONS) {
        return Err(Error::invalid_argument(format!("`{option}` does not apply to a set of tables; use `mapping`")));
    }
    let options = &selection.complete_options(options);
    let loader = TableLoader { source, source_name, task };
    let snapshot = match source {
        Tables::Database(connection) if connection.is_autocommit() => Some(connection.unchecked_transaction()?),
        _ => None,
    };
    let (tables, mut mapping) = match selection {
        TableSelection::All => loader.load_unmapped(None),
        TableSelection::Named(names) => loader.load_unmapped(Some(names)),
        TableSelection::Mapped(mapping) => loader.load_mapped(mapping).map(|tables| (tables, mapping.clone())),
    }
    .or_else(|error| task.check_cancelled().and(Err(error)))?;
    drop(snapshot);
    if tables.iter().all(|table| table.row_count == 0) {
        let reasons = mapping.left_out.iter().take(10).map(|(name, reason)| format!("; '{name}': {reason}")).join("");
        return Err(Error::invalid_data(format!("{source_name}: there is no table with rows to import{reasons}")));
    }
    if !matches!(selection, TableSelection::Mapped(_)) {
        infer_mapping(&tables, &mut mapping, options, task)?;
    }
    let mut builder = ImportBuilder::new(options, task);
    builder.begin_source(source_name);
    builder.set_format(&format_count(tables.len() as u64, "table", "tables"), PositionUnit::Row);
    convert_tables(&tables, &mapping, &mut builder)?;
    drop(tables);
    builder.graph.set_mapping(
        Mapping { inferred: matches!(selection, TableSelection::All), ..mapping }.with_options(options).to_string(),
    );
    builder.finish()
}

#[derive(Clone, Copy)]
enum Tables<'a> {
    Database(&'a Connection),
    Directory(&'a TableDirectory),
}

/// Returns for a column the mean length of its first values, and whether one of them is a blob.
type ColumnSampler<'a> = &'a dyn Fn(usize) -> Result<(f64, bool)>;

struct TableLoader<'a> {
    source: Tables<'a>,
    source_name: &'a str,
    task: &'a TaskContext,
}

impl TableLoader<'_> {
    fn list_tables(&self) -> Result<Vec<TableSchema>> {
        match self.source {
            Tables::Database(connection) => list_tables(connection),
            Tables::Directory(directory) => Ok(directory.list_tables()),
        }
    }

    fn get_schema<'a>(&self, schemas: &'a [TableSchema], name: &str) -> Result<&'a TableSchema> {
        schemas.iter().find(|schema| schema.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let available = schemas.iter().take(50).map(|schema| &schema.name).join(", ");
            Error::invalid_argument(format!("{}: there is no table '{name}'; it has: {available}", self.source_name))
        })
    }

    /// Loads the columns that `select_columns` returns.
    fn load_table(
        &self,
        schema: &TableSchema,
        select_columns: impl FnOnce(&TableSchema, ColumnSampler) -> Result<Vec<usize>>,
    ) -> Result<TableData> {
        self.task.start_stage(format!("reading {}", schema.name), None);
        match self.source {
            Tables::Database(connection) => {
                let mut schema = schema.clone();
                schema.load_columns(connection)?;
                let columns = select_columns(&schema, &|column| sample_stored_column(connection, &schema, column))?;
                TableData::load(connection, schema, &columns, self.task)
            }
            Tables::Directory(directory) => {
                let mut table = directory.load_table(&schema.name, self.task)?;
                let columns = select_columns(&table.schema, &|column| Ok(sample_loaded_column(&table, column)))?;
                let unselected = (0..table.columns.len()).filter(|column| !columns.contains(column));
                unselected.for_each(|column| table.columns[column] = ColumnData::default());
                Ok(table)
            }
        }
    }

    /// The error of a file already names it.
    fn build_table_error(&self, table: &str, error: Error) -> Error {
        if matches!(self.source, Tables::Directory(_)) {
            return error;
        }
        Error::invalid_data(format!("{}: cannot read table '{table}': {error}", self.source_name))
    }

    fn load_mapped(&self, mapping: &Mapping) -> Result<Vec<TableData>> {
        let schemas = self.list_tables()?;
        if let Some(entry) = mapping.tables.iter().duplicates_by(|entry| entry.name.to_ascii_lowercase()).next() {
            return Err(build_mapping_error(format_args!("table '{}' is listed twice", entry.name)));
        }
        let has_empty_label = |entry: &&TableMapping| {
            let labels = entry.references.iter().flat_map(|reference| [&reference.label, &reference.node_type]);
            labels.chain([&entry.label]).flatten().any(|label| label.trim().is_empty())
        };
        if let Some(entry) = mapping.tables.iter().find(has_empty_label) {
            return Err(build_mapping_error(format_args!("a label of table '{}' is empty", entry.name)));
        }
        let load_entry = |entry: &TableMapping| {
            let references = mapping.tables.iter().flat_map(|other| &other.references);
            let incoming = references.filter(|reference| reference.get_target_name().eq_ignore_ascii_case(&entry.name));
            let referenced = incoming.flat_map(|reference| reference.key.iter().chain(reference.copies.values()));
            let copies = entry.references.iter().flat_map(|reference| reference.copies.keys());
            let names = entry.iter_used_columns().chain(copies).chain(referenced);
            let select_columns = |schema: &TableSchema, _: ColumnSampler| {
                Ok(names.filter_map(|name| schema.find_column(name)).unique().collect())
            };
            self.load_table(self.get_schema(&schemas, &entry.name)?, select_columns)
                .map_err(|error| self.build_table_error(&entry.name, error))
        };
        mapping.tables.iter().map(load_entry).collect()
    }

    /// Returns the tables, and a mapping that names only them and what was not loaded.
    fn load_unmapped(&self, names: Option<&[String]>) -> Result<(Vec<TableData>, Mapping)> {
        let schemas = self.list_tables()?;
        names.into_iter().flatten().try_for_each(|name| self.get_schema(&schemas, name).map(drop))?;
        let (mut tables, mut mapping) = (Vec::new(), Mapping::default());
        for schema in &schemas {
            let is_named = names.map(|names| names.iter().any(|name| name.eq_ignore_ascii_case(&schema.name)));
            let mut entry = TableMapping { name: schema.name.clone(), ..TableMapping::default() };
            let reason = match (is_named, schema.object_type) {
                (Some(false), _) => "not in `tables`".to_owned(),
                (None, ObjectType::View) => "views, unless `tables` names them".to_owned(),
                (None, ObjectType::Virtual) => "virtual and shadow tables".to_owned(),
                _ => match self
                    .load_table(schema, |schema, sampler| self.select_short_columns(schema, sampler, &mut entry))
                {
                    Ok(table) if table.row_count == 0 => "empty".to_owned(),
                    Ok(table) => {
                        tables.push(table);
                        mapping.tables.push(entry);
                        continue;
                    }
                    // Only the application that wrote the table has its functions and collations.
                    Err(error) if is_named.is_none() && is_missing_extension(&error) => error.to_string(),
                    Err(error) => return Err(self.build_table_error(&schema.name, error)),
                },
            };
            mapping.left_out.insert(schema.name.clone(), reason);
        }
        Ok((tables, mapping))
    }

    /// Returns the columns that may have a role, and records the others in `entry`.
    fn select_short_columns(
        &self,
        schema: &TableSchema,
        sample_column: ColumnSampler,
        entry: &mut TableMapping,
    ) -> Result<Vec<usize>> {
        const REFERENCED_SQL: &str = r#"
            SELECT 1 FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
            WHERE s.type = 'table' AND s.rootpage > 0 AND k."table" = ?1 COLLATE NOCASE AND k."to" = ?2 COLLATE NOCASE"#;
        let mut columns = Vec::new();
        for (index, column) in schema.columns.iter().enumerate() {
            let (mean_length, is_blob) = sample_column(index)?;
            let foreign_keys = schema.foreign_keys.iter().flat_map(|key| &key.columns);
            if mean_length <= MAX_MEAN_LENGTH
                || schema.primary_key.iter().chain(foreign_keys).any(|key| key.eq_ignore_ascii_case(&column.name))
                || !is_blob && naming::rate_display_name(&column.name, &schema.name).is_some_and(|rating| rating < 5)
                || matches!(self.source, Tables::Database(connection) if connection.prepare_cached(REFERENCED_SQL)?.exists([&schema.name, &column.name])?)
            {
                columns.push(index);
            } else {
                entry.left_out.insert(column.name.clone(), if is_blob { "binary" } else { "free text" }.to_owned());
            }
        }
        Ok(columns)
    }
}

fn sample_stored_column(connection: &Connection, schema: &TableSchema, column: usize) -> Result<(f64, bool)> {
    let [table, name] = [&schema.name, &schema.columns[column].name].map(|name| quote_identifier(name));
    let sql = format!(
        "SELECT total(size) / max(count(size), 1), total(is_blob) > 0 FROM (
             SELECT length({name}) AS size, typeof({name}) = 'blob' AS is_blob FROM {table}
             WHERE {name} IS NOT NULL LIMIT {LENGTH_SAMPLE_ROWS})"
    );
    Ok(connection.query_one(&sql, [], |row| row.try_into())?)
}

fn sample_loaded_column(table: &TableData, column: usize) -> (f64, bool) {
    let cells = (0..table.row_count).filter_map(|row| table.columns[column].get_cell(row)).take(LENGTH_SAMPLE_ROWS);
    let lengths = cells.map(|cell| cell.text.chars().count()).collect_vec();
    (lengths.iter().sum::<usize>() as f64 / lengths.len().max(1) as f64, false)
}

fn is_missing_extension(error: &Error) -> bool {
    let message = error.to_string();
    ["no such collation", "no such function", "unknown function", "no query solution"]
        .iter()
        .any(|it| message.contains(it))
}
