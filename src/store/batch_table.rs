//! Inserts a [`RowBatch`] through the virtual table `lode_batch`, which shows it to SQLite without a copy.
//!
//! `INSERT … SELECT` from it takes a fifth fewer instructions than binding each cell to a multi-row statement.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::batch::RowBatch;
use crate::Result;

/// The name of the module, of its table, and of the connection's client data, which points to the current [`Source`].
const NAME: &CStr = c"lode_batch";

/// The first columns of the virtual table. The cells follow as `c0`, `c1` and so on.
const RESULT_COLUMNS: [&str; 6] = ["run_id", "id", "result_key", "expected_support", "p_value", "adjusted_p_value"];
const MAX_CELLS_PER_ROW: usize = 32;

struct Source<'a> {
    batch: &'a RowBatch,
    row_count: usize,
    run_id: i64,
    first_id: i64,
}

impl RowBatch {
    /// Inserts the rows of a table that holds no results. `connection` must be that of a [`Store`](super::Store).
    pub fn insert(&self, connection: &Connection) -> Result<()> {
        self.insert_with_ids(connection, None)
    }

    /// `ids` holds the run's id and the first row's, for a table of results.
    pub(super) fn insert_with_ids(&self, connection: &Connection, ids: Option<(i64, i64)>) -> Result<()> {
        assert!(self.has_only_complete_rows(), "every row of {} has all its cells", self.table.name);
        assert_eq!(ids.is_some(), self.table.kind.is_some(), "exactly the results are numbered");
        let mut statement = connection.prepare_cached(&self.build_insert_sql())?;
        let (run_id, first_id) = ids.unwrap_or_default();
        let source = Source { batch: self, row_count: self.len(), run_id, first_id };
        // SAFETY: the handle is open. The pointer is removed again before `source` is dropped.
        let set_source = |source: *const Source| unsafe {
            ffi::sqlite3_set_clientdata(connection.handle(), NAME.as_ptr(), source.cast_mut().cast(), None)
        };
        set_source(&source);
        let outcome = statement.raw_execute();
        set_source(ptr::null());
        Ok(outcome.map(drop)?)
    }

    fn build_insert_sql(&self) -> String {
        let (has_ids, has_keys, has_tests) = (self.table.kind.is_some(), !self.keys.is_empty(), !self.tests.is_empty());
        let result_columns: String = (RESULT_COLUMNS.iter())
            .zip([has_ids, has_ids, has_keys, has_tests, has_tests, has_tests])
            .flat_map(|(&name, is_used)| if is_used { [name, ", "] } else { [""; 2] })
            .collect();
        let (columns, cells) = (self.table.columns.join(", "), list_cell_columns(self.table.columns.len()));
        // OR FAIL avoids a statement journal; any failure rolls back the whole transaction anyway.
        let name = self.table.name;
        format!("INSERT OR FAIL INTO {name} ({result_columns}{columns}) SELECT {result_columns}{cells} FROM lode_batch")
    }
}

fn list_cell_columns(count: usize) -> String {
    (0..count).format_with(", ", |index, write| write(&format_args!("c{index}"))).to_string()
}

impl Source<'_> {
    #[inline]
    fn get_value(&self, row: usize, column: usize) -> ValueRef<'_> {
        match column {
            0 => ValueRef::Integer(self.run_id),
            // Ids increase, so SQLite numbers the rows after the first consecutively, without a B-tree lookup for each.
            1 if row == 0 => ValueRef::Integer(self.first_id),
            1 => ValueRef::Null,
            2 => ValueRef::Integer(self.batch.keys[row]),
            3..6 => match self.batch.tests.get(row) {
                Some(Some(test)) => ValueRef::Real(test.to_columns()[column - 3]),
                _ => ValueRef::Null,
            },
            _ => self.batch.get_cell(row, column - RESULT_COLUMNS.len()),
        }
    }
}

pub(super) fn register_batch_table(connection: &Connection) -> Result<()> {
    // SAFETY: the handle is open, and the name and the module are static.
    match unsafe { ffi::sqlite3_create_module_v2(connection.handle(), NAME.as_ptr(), &MODULE, ptr::null_mut(), None) } {
        ffi::SQLITE_OK => Ok(()),
        code => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None).into()),
    }
}

// The module is not one of rusqlite's, whose interface copies every text.
static MODULE: ffi::sqlite3_module = ffi::sqlite3_module {
    xConnect: Some(connect_table),
    xBestIndex: Some(accept_full_scan),
    xDisconnect: Some(disconnect_table),
    xOpen: Some(open_cursor),
    xClose: Some(close_cursor),
    xFilter: Some(start_scan),
    xNext: Some(advance_cursor),
    xEof: Some(is_exhausted),
    xColumn: Some(read_column),
    // SAFETY: the other fields are a version number and optional callbacks.
    ..unsafe { std::mem::zeroed() }
};

#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    connection: *mut ffi::sqlite3,
}

/// It lives only during the statement of [`RowBatch::insert_with_ids`].
#[repr(C)]
struct Cursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    source: &'a Source<'a>,
    row: usize,
}

// SAFETY, for all callbacks: SQLite passes valid pointers, and those to tables and cursors come from `connect_table` and
// `open_cursor`, whose structs start with SQLite's own.

unsafe extern "C" fn connect_table(
    connection: *mut ffi::sqlite3,
    _: *mut c_void,
    _: c_int,
    _: *const *const c_char,
    table: *mut *mut ffi::sqlite3_vtab,
    _: *mut *mut c_char,
) -> c_int {
    let columns = format!("{}, {}", RESULT_COLUMNS.join(", "), list_cell_columns(MAX_CELLS_PER_ROW));
    let schema = CString::new(format!("CREATE TABLE x({columns})")).expect("the column names have no NUL");
    unsafe {
        let status = ffi::sqlite3_declare_vtab(connection, schema.as_ptr());
        if status == ffi::SQLITE_OK {
            // No trigger in a user's file may read the table.
            ffi::sqlite3_vtab_config(connection, ffi::SQLITE_VTAB_DIRECTONLY);
            *table = Box::into_raw(Box::new(Table { base: Default::default(), connection })).cast();
        }
        status
    }
}

extern "C" fn accept_full_scan(_: *mut ffi::sqlite3_vtab, _: *mut ffi::sqlite3_index_info) -> c_int {
    ffi::SQLITE_OK
}

unsafe extern "C" fn disconnect_table(table: *mut ffi::sqlite3_vtab) -> c_int {
    drop(unsafe { Box::from_raw(table.cast::<Table>()) });
    ffi::SQLITE_OK
}

unsafe extern "C" fn open_cursor(table: *mut ffi::sqlite3_vtab, cursor: *mut *mut ffi::sqlite3_vtab_cursor) -> c_int {
    unsafe {
        let source = ffi::sqlite3_get_clientdata((*table.cast::<Table>()).connection, NAME.as_ptr());
        let Some(source) = source.cast::<Source>().as_ref() else { return ffi::SQLITE_ERROR };
        *cursor = Box::into_raw(Box::new(Cursor { base: Default::default(), source, row: 0 })).cast();
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn close_cursor(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    drop(unsafe { Box::from_raw(cursor.cast::<Cursor>()) });
    ffi::SQLITE_OK
}

unsafe extern "C" fn start_scan(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    _: c_int,
    _: *const c_char,
    _: c_int,
    _: *mut *mut ffi::sqlite3_value,
) -> c_int {
    unsafe { &mut *cursor.cast::<Cursor>() }.row = 0;
    ffi::SQLITE_OK
}

unsafe extern "C" fn advance_cursor(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    unsafe { &mut *cursor.cast::<Cursor>() }.row += 1;
    ffi::SQLITE_OK
}

unsafe extern "C" fn is_exhausted(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    let Cursor { source, row, .. } = unsafe { &*cursor.cast::<Cursor>() };
    (*row >= source.row_count).into()
}

unsafe extern "C" fn read_column(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    // The batch outlives the statement's execution, so its texts and blobs need no copy.
    unsafe {
        let Cursor { source, row, .. } = &*cursor.cast::<Cursor>();
        match source.get_value(*row, column as usize) {
            ValueRef::Null => {}
            ValueRef::Integer(value) => ffi::sqlite3_result_int64(context, value),
            ValueRef::Real(value) => ffi::sqlite3_result_double(context, value),
            ValueRef::Text(text) => {
                let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                ffi::sqlite3_result_text64(context, start, length, ffi::SQLITE_STATIC(), ffi::SQLITE_UTF8 as u8);
            }
            ValueRef::Blob(bytes) => {
                ffi::sqlite3_result_blob64(context, bytes.as_ptr().cast(), bytes.len() as u64, ffi::SQLITE_STATIC());
            }
        }
    }
    ffi::SQLITE_OK
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::TableSpec;

    #[test]
    fn cells_keep_their_types_in_a_file_of_any_encoding() {
        for encoding in ["UTF-8", "UTF-16le"] {
            let connection = Connection::open_in_memory().unwrap();
            register_batch_table(&connection).unwrap();
            connection.execute_batch(&format!("PRAGMA encoding = '{encoding}'; CREATE TABLE t (a, b)")).unwrap();
            let mut batch = RowBatch::new(TableSpec::new("t", &["a", "b"]));
            batch.push_text("").push_blob(Vec::new()).push_text("Zoë").push_text("7");
            batch.push_null().push_real(0.5).push_integer(-7).push_blob(vec![0, 255]);
            batch.insert(&connection).unwrap();
            let sql = "SELECT group_concat(quote(a) || ' ' || quote(b), ', ') FROM t";
            let rows: String = connection.query_one(sql, [], |row| row.get(0)).unwrap();
            assert_eq!(rows, "'' X'', 'Zoë' '7', NULL 0.5, -7 X'00FF'");
            assert!(connection.query_one("SELECT c0 FROM lode_batch", [], |_| Ok(())).is_err());
        }
    }
}
