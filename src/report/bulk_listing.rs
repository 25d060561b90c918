//! A whole listing, read into memory. It has the same rows as the listing's SELECT, but id ranges are scanned in parallel,
//! the text of a pattern is read once for all its rules, and only keys are sorted.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rayon::prelude::*;
use rusqlite::Connection;
use sqlparser::ast::{OrderByExpr, OrderBySort};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::Parser;

use super::column_table::{CellType, Column, ColumnTable};
use super::table::RowSink;
use crate::error::StoreError;
use crate::store::{ResultKind, Store, open_user_connection};
use crate::{Error, Result};

const PARTITION_SIZE: i64 = 1 << 15;

/// The columns of a view of rules whose text is either in the rule's row or that of a pattern.
const RULE_SIDES: [&str; 2] = ["antecedent", "consequent"];

/// Gives each of [`RULE_SIDES`] as its text, or else as the id of its pattern.
const RULE_SIDES_JOIN: &str = "
    CROSS JOIN (SELECT id AS stored_id, coalesce(antecedent, antecedent_id) AS stored_antecedent,
                       coalesce(consequent, consequent_id) AS stored_consequent
                FROM lode_rule) ON stored_id = rule_id";

/// The clauses of a listing's SELECT. The first of `columns` is the id, which also breaks ties in `order`.
pub(super) struct BulkListing<'a> {
    pub kind: ResultKind,
    pub columns: Vec<&'a str>,
    pub view_name: &'a str,
    pub conditions: &'a str,
    pub order: &'a str,
    pub ids: RangeInclusive<i64>,
}

impl BulkListing<'_> {
    /// Returns `None` if the order is not by numbers alone. Other connections must be able to read `store`.
    pub(super) fn read_table(&self, store: &Store) -> Result<Option<ColumnTable>> {
        let Self { view_name, conditions, .. } = self;
        let order = (Parser::new(&SQLiteDialect {}).try_with_sql(self.order))
            .and_then(|mut parser| parser.parse_comma_separated(Parser::parse_order_by_expr))
            .map_err(Error::invalid_argument)?;
        let (id_column, has_sides) = (self.columns[0], self.kind == ResultKind::Rule);
        let is_side = |name: &str| has_sides && RULE_SIDES.contains(&name);
        let expressions = (self.columns.iter())
            .map(|&name| if is_side(name) { format!("stored_{name} AS {name}") } else { name.to_owned() })
            .chain(order.iter().map(|term| term.expr.to_string()))
            .join(", ");
        let join = if has_sides { RULE_SIDES_JOIN } else { "" };
        let sql = format!("SELECT {expressions} FROM {view_name}{join} WHERE {conditions}");
        store.task().start_stage(format!("reading {}", self.kind.plural_name()), None);
        let mut table = scan_partitions(store, &sql, id_column, &self.ids)?;
        let key_columns = table.columns.split_off(self.columns.len());
        if key_columns.iter().any(|column| column.types.contains(&CellType::Text)) {
            return Ok(None);
        }
        let side_indexes = self.columns.iter().positions(|name| is_side(name)).collect_vec();
        let row_order = sort_rows(&key_columns, &order);
        resolve_pattern_ids(store, &mut table, &side_indexes)?;
        table.columns.par_iter_mut().for_each(|column| {
            column.types = row_order.iter().map(|&row| column.types[row]).collect();
            column.values = row_order.iter().map(|&row| column.values[row]).collect();
        });
        Ok(Some(table))
    }
}

/// Returns the rows of `sql`, which ends in a WHERE clause, whose `id_column` is in `ids`, in the order of their ids.
fn scan_partitions(store: &Store, sql: &str, id_column: &str, ids: &RangeInclusive<i64>) -> Result<ColumnTable> {
    // Without the hints SQLite uses the view's own bounds, which span the whole run.
    let sql = format!("{sql} AND unlikely({id_column} >= ?) AND unlikely({id_column} <= ?) ORDER BY {id_column}");
    let mut table = ColumnTable::default();
    table.write_header(&store.connection().prepare(&sql)?.column_names().collect_vec())?;
    let scan_partition = |connection: &Connection, first_id: i64| -> Result<ColumnTable> {
        let (mut partition, mut statement) = (table.clone(), connection.prepare_cached(&sql)?);
        partition.reserve_rows(PARTITION_SIZE as usize);
        let mut rows = statement.query((first_id, (first_id + PARTITION_SIZE - 1).min(*ids.end())))?;
        while let Some(row) = rows.next()? {
            for (index, column) in partition.columns.iter_mut().enumerate() {
                column.push_value(row.get_ref(index)?, &mut partition.texts);
            }
        }
        Ok(partition)
    };
    let (path, task) = (store.path(), store.task());
    let first_ids = ids.clone().step_by(PARTITION_SIZE as usize).collect_vec();
    let partitions = first_ids.into_par_iter().map_init(
        || None,
        |connection, first_id| match connection {
            Some(connection) => scan_partition(connection, first_id),
            None => scan_partition(connection.insert(open_user_connection(path, task)?), first_id),
        },
    );
    let partitions: Result<Vec<_>> = partitions.collect();
    task.check_cancelled()?;
    let partitions = partitions?;
    table.reserve_rows(partitions.iter().map(ColumnTable::row_count).sum());
    partitions.into_iter().for_each(|partition| table.append_rows(&partition));
    Ok(table)
}

/// Replaces each integer in the columns `column_indexes` by the text of the pattern with that id.
fn resolve_pattern_ids(store: &Store, table: &mut ColumnTable, column_indexes: &[usize]) -> Result<()> {
    let cells =
        column_indexes.iter().map(|&index| &table.columns[index]).flat_map(|it| it.types.iter().zip(&it.values));
    let pattern_ids = cells.filter(|cell| *cell.0 == CellType::Integer).map(|cell| *cell.1);
    let Some((first_id, last_id)) = pattern_ids.minmax().into_option() else { return Ok(()) };
    let id_range = first_id.cast_signed()..=last_id.cast_signed();
    let patterns = scan_partitions(store, "SELECT id, pattern FROM lode_pattern WHERE 1", "id", &id_range)?;
    let text_offset = table.append_texts(&patterns);
    let mut text_indexes = vec![None; (last_id - first_id + 1) as usize];
    for (id, text_index) in patterns.columns[0].values.iter().zip(&patterns.columns[1].values) {
        text_indexes[(id - first_id) as usize] = Some((text_offset + text_index) as u32);
    }
    for &index in column_indexes {
        let Column { types, values, .. } = &mut table.columns[index];
        for (cell_type, value) in types.iter_mut().zip(values).filter(|cell| *cell.0 == CellType::Integer) {
            let text_index = text_indexes[(*value - first_id) as usize];
            *value = text_index.ok_or_else(|| Error::invalid_data(StoreError::Corrupt))?.into();
            *cell_type = CellType::Text;
        }
    }
    Ok(())
}

/// Returns the row indexes in the order of `terms`, whose values are `key_columns`. Ties keep their order.
fn sort_rows(key_columns: &[Column], terms: &[OrderByExpr]) -> Vec<usize> {
    let mut rows = (0..key_columns[0].types.len()).map(|row| (0, row)).collect_vec();
    for (column, term) in key_columns.iter().zip(terms).rev() {
        let is_descending = term.options.sort == Some(OrderBySort::Desc);
        let null_key = if term.options.nulls_first.unwrap_or(!is_descending) { i64::MIN } else { i64::MAX };
        let has_reals = column.types.contains(&CellType::Real);
        for (key, row) in &mut rows {
            let bits = column.values[*row];
            let number_key = match column.types[*row] {
                CellType::Integer if has_reals => Some(to_sort_key(bits.cast_signed() as f64)),
                CellType::Integer => Some(bits.cast_signed()),
                CellType::Real => Some(to_sort_key(f64::from_bits(bits))),
                CellType::Null | CellType::Text => None,
            };
            *key = number_key.map_or(null_key, |key| if is_descending { !key } else { key });
        }
        rows.par_sort_by_key(|row| row.0);
    }
    rows.into_iter().map(|row| row.1).collect()
}

/// Returns an integer that is ordered as `number` is. Both zeros give 0.
fn to_sort_key(number: f64) -> i64 {
    let magnitude = number.abs().to_bits().cast_signed();
    if number < 0.0 { -magnitude } else { magnitude }
}
