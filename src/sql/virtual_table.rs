//! Exposes a [`Relation`] to SQLite as a virtual table, without copying its rows.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};

use fixedbitset::FixedBitSet;
use rusqlite::fallible_streaming_iterator::FallibleStreamingIterator;
use rusqlite::vtab::{
    Context, DistinctMode, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor,
};
use rusqlite::{Connection, Error, Result, ffi};
use smallvec::SmallVec;

use super::group_index::{ColumnMask, GroupIndex};
use super::relation::RelationSource;
use super::{FrequencyTable, Relation};
use crate::search::Ratio;

/// Access methods, passed from `best_index` to `filter` in the low bits of the index number. The other bits
/// are the columns of a group index.
const FULL_SCAN: c_int = 0;
const KEY_LOOKUP: c_int = 1;
const RANGE_SCAN: c_int = 2;
const FUNCTION_CALL: c_int = 3;
const GROUP_LOOKUP: c_int = 4;
const GROUPED_SCAN: c_int = 5;
const ACCESS_METHOD_BITS: u32 = 3;

type RelationModule = Module<RelationTable>;

// SAFETY: `Module` is a transparent wrapper of `sqlite3_module`.
const CHECKED_CALLBACKS: ffi::sqlite3_module = unsafe { std::mem::transmute(RelationModule::eponymous_only_module()) };

/// The callbacks that SQLite calls for every row bypass rusqlite, whose conversions take a fifth of a join's time.
// SAFETY: as above. Each replacement does what the method of `VTabCursor` does, on the same `Cursor`.
const MODULE: RelationModule = unsafe {
    std::mem::transmute(ffi::sqlite3_module {
        xFilter: Some(start_scan),
        xNext: Some(advance_cursor),
        xEof: Some(is_exhausted),
        xColumn: Some(read_column),
        ..CHECKED_CALLBACKS
    })
};

/// SQLite passes an IN list only in the first 32 arguments, and the threshold is one. It evaluates the other filters.
const MAX_PUSHED_FILTERS: usize = 31;

/// Registers `relation` under its name. `connection` holds a weak reference, so the search controls its lifetime.
pub(super) fn register_relation(connection: &Connection, relation: &Arc<Relation>) -> Result<()> {
    connection.create_module(relation.name.as_str(), &MODULE, Some(AssertUnwindSafe(Arc::downgrade(relation))))
}

#[repr(C)]
struct RelationTable {
    base: ffi::sqlite3_vtab,
    relation: Weak<Relation>,
}

// SAFETY: the pointers in `base` belong to the connection, which moves between threads together with its tables.
unsafe impl Send for RelationTable {}

fn upgrade_relation(relation: &Weak<Relation>) -> Result<Arc<Relation>> {
    relation.upgrade().ok_or_else(|| Error::ModuleError("the relation was dropped".to_owned()))
}

// SAFETY: the struct is `repr(C)` and starts with SQLite's base struct, as the trait requires.
unsafe impl VTab for RelationTable {
    type Aux = AssertUnwindSafe<Weak<Relation>>;
    type Cursor<'a> = Cursor;

    fn connect(
        _: &mut VTabConnection,
        relation: Option<&Self::Aux>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let relation = relation.map(|relation| relation.0.clone()).unwrap_or_default();
        let keys: String =
            upgrade_relation(&relation)?.columns.iter().map(|column| format!("{column} INT, ")).collect();
        let schema = CString::new(format!("CREATE TABLE x({keys}n INT, id INT, threshold INT HIDDEN)"))?;
        Ok((schema.into(), Self { base: ffi::sqlite3_vtab::default(), relation }))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        use IndexConstraintOp::{SQLITE_INDEX_CONSTRAINT_EQ as EQ, SQLITE_INDEX_CONSTRAINT_GE as GE};
        let relation = upgrade_relation(&self.relation)?;
        let width = relation.columns.len();
        let constraints = info.constraints().enumerate().filter(|(_, constraint)| constraint.is_usable());
        let constraints: Vec<_> = constraints
            .map(|(index, constraint)| (index, constraint.column() as usize, constraint.operator()))
            .collect();
        let find_constraint = |column, operator| {
            constraints
                .iter()
                .find(|constraint| constraint.1 == column && constraint.2 == operator)
                .map(|constraint| constraint.0)
        };

        let (access_method, arguments, cost) = if let RelationSource::Table { rows, .. } = &relation.source {
            let bound_columns = (0..width).filter(|&column| find_constraint(column, EQ).is_some());
            let key: Vec<_> = bound_columns.clone().filter_map(|column| find_constraint(column, EQ)).collect();
            let range = find_constraint(width + 1, GE)
                .zip(find_constraint(width + 1, IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_LT));
            let group_columns: Vec<_> = info.order_bys().map(|term| term.column() as usize).collect();
            let scan_cost = rows.len() as i64 + 2 + width as i64;
            if let Some((start, end)) = range {
                (RANGE_SCAN, vec![start, end], 2)
            } else if key.len() == width && width != 1 {
                (KEY_LOOKUP, key, 1)
            } else if !key.is_empty() {
                let cost = (1 + width - key.len()) as i64;
                (encode_access_method(GROUP_LOOKUP, bound_columns), key, cost)
            } else if matches!(info.distinct(), DistinctMode::Grouped)
                && !group_columns.is_empty()
                && group_columns.iter().all(|&column| column < width)
            {
                // GROUP BY needs only that the rows of a group are adjacent, so SQLite can skip its sort.
                info.set_order_by_consumed(true);
                (encode_access_method(GROUPED_SCAN, group_columns.into_iter()), Vec::new(), scan_cost)
            } else {
                (FULL_SCAN, Vec::new(), scan_cost)
            }
        } else {
            let Some(threshold) = find_constraint(width + 2, EQ) else { return Ok(false) };
            let (mut arguments, mut filters) = (vec![threshold], String::new());
            let equalities = constraints.iter().filter(|constraint| constraint.1 < width && constraint.2 == EQ);
            for &(index, column, _) in equalities.take(MAX_PUSHED_FILTERS) {
                // Encode each filter's column index as a letter: upper case for IN, lower case for equality.
                let is_list = info.set_in_constraint(index, true)?;
                filters.push(char::from(if is_list { b'A' } else { b'a' } + column as u8));
                arguments.push(index);
            }
            info.set_idx_str(&filters)?;
            // Each pushed-down filter halves the estimated cost.
            (FUNCTION_CALL, arguments, 1 << (40 - filters.len()))
        };
        for (argument, constraint) in (1..).zip(arguments) {
            let mut usage = info.constraint_usage(constraint);
            usage.set_argv_index(argument);
            usage.set_omit(true);
        }
        info.set_idx_num(access_method);
        info.set_estimated_cost(cost as f64);
        info.set_estimated_rows(cost);
        Ok(true)
    }

    fn open(&self) -> Result<Cursor> {
        let relation = upgrade_relation(&self.relation)?;
        let (rows, threshold_ratio) = match &relation.source {
            RelationSource::Table { rows, threshold_ratio, .. } => (rows.clone(), *threshold_ratio),
            RelationSource::Function(_) => (Arc::default(), Ratio::ZERO),
        };
        let base = ffi::sqlite3_vtab_cursor::default();
        Ok(Cursor {
            base,
            relation,
            rows,
            threshold_ratio,
            threshold_argument: None,
            group_index: None,
            remaining_rows: 0..0,
            current_row: 0,
        })
    }
}

fn encode_access_method(access_method: c_int, columns: impl Iterator<Item = usize>) -> c_int {
    columns.fold(access_method, |number, column| number | 1 << (column as u32 + ACCESS_METHOD_BITS))
}

#[repr(C)]
struct Cursor {
    base: ffi::sqlite3_vtab_cursor,
    relation: Arc<Relation>,
    rows: Arc<FrequencyTable>,
    threshold_ratio: Ratio,
    /// The argument of a table function. SQLite compares it with the column `threshold` if 16 or more other constraints
    /// precede it, because it omits the check of only that many.
    threshold_argument: Option<i64>,
    /// If set, `remaining_rows` are positions in this index instead of row indices.
    group_index: Option<Arc<GroupIndex>>,
    remaining_rows: Range<usize>,
    /// The row index of the first of `remaining_rows`.
    current_row: usize,
}

impl Cursor {
    /// Starts a scan of the access method `index_number`. It must be one whose arguments are all integers.
    #[inline]
    fn start_scan(&mut self, index_number: c_int, get_argument: impl Fn(usize) -> u64) {
        let columns = (index_number >> ACCESS_METHOD_BITS) as ColumnMask;
        if self.group_index.as_ref().map_or(0, |index| index.columns) != columns {
            self.group_index = (columns != 0).then(|| self.relation.get_group_index(columns));
        }
        let positions = match (index_number & ((1 << ACCESS_METHOD_BITS) - 1), &self.group_index) {
            (GROUP_LOOKUP, Some(index)) => index.find_group(&self.rows, get_argument),
            (KEY_LOOKUP, _) => {
                let mut key = SmallVec::<u32, 16>::new();
                (0..self.rows.width()).for_each(|index| key.push(get_argument(index) as u32));
                self.relation.find_row(&key).map_or(0..0, |row| row..row + 1)
            }
            (RANGE_SCAN, _) => get_argument(0) as usize..self.rows.len().min(get_argument(1) as usize),
            _ => 0..self.rows.len(),
        };
        self.set_remaining_rows(positions);
    }

    #[inline]
    fn set_remaining_rows(&mut self, positions: Range<usize>) {
        let index = self.group_index.as_ref().filter(|_| !positions.is_empty());
        self.current_row = index.map_or(positions.start, |index| index.get_row(positions.start));
        self.remaining_rows = positions;
    }

    #[inline]
    fn skip_row(&mut self) {
        self.set_remaining_rows(self.remaining_rows.start + 1..self.remaining_rows.end);
    }

    #[inline]
    fn get_value(&self, column: c_int) -> i64 {
        let row = self.current_row;
        match (column as usize).checked_sub(self.rows.width()) {
            None => i64::from(self.rows.key(row)[column as usize]),
            Some(0) => self.rows.count(row) as i64,
            Some(1) => row as i64,
            Some(_) => self.get_threshold(),
        }
    }

    #[inline(never)]
    fn get_threshold(&self) -> i64 {
        let count = self.rows.count(self.current_row);
        self.threshold_argument.unwrap_or_else(|| self.threshold_ratio.get_min_count(count) as i64)
    }
}

unsafe extern "C" fn start_scan(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    index_number: c_int,
    filters: *const c_char,
    argument_count: c_int,
    arguments: *mut *mut ffi::sqlite3_value,
) -> c_int {
    if index_number == FUNCTION_CALL {
        let call_function = CHECKED_CALLBACKS.xFilter.expect("a module has xFilter");
        // SAFETY: the arguments are SQLite's, unchanged.
        return unsafe { call_function(cursor, index_number, filters, argument_count, arguments) };
    }
    let get_argument = |index: usize| {
        assert!(index < argument_count as usize, "`best_index` requests an argument for each bound column");
        // SAFETY: `arguments` has `argument_count` valid elements.
        unsafe { ffi::sqlite3_value_int64(*arguments.add(index)) as u64 }
    };
    // SAFETY: `open` created the cursor, and SQLite calls one of its methods at a time.
    unsafe { &mut *cursor.cast::<Cursor>() }.start_scan(index_number, get_argument);
    ffi::SQLITE_OK
}

unsafe extern "C" fn advance_cursor(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: as in `start_scan`.
    unsafe { &mut *cursor.cast::<Cursor>() }.skip_row();
    ffi::SQLITE_OK
}

unsafe extern "C" fn is_exhausted(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: as in `start_scan`.
    unsafe { &*cursor.cast::<Cursor>() }.eof().into()
}

unsafe extern "C" fn read_column(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    // SAFETY: as in `start_scan`, and `context` is SQLite's.
    unsafe { ffi::sqlite3_result_int64(context, (*cursor.cast::<Cursor>()).get_value(column)) };
    ffi::SQLITE_OK
}

// SAFETY: the struct is `repr(C)` and starts with SQLite's base struct, as the trait requires.
unsafe impl VTabCursor for Cursor {
    /// Calls a table function. [`start_scan`] handles the other access methods.
    fn filter(&mut self, _index_number: c_int, filters: Option<&CStr>, arguments: &Filters) -> Result<()> {
        let RelationSource::Function(count_rows) = &self.relation.source else {
            unreachable!("{} is not a function", self.relation.name)
        };
        let allowed_ids = decode_filters(self.relation.columns.len(), filters.unwrap_or_default(), arguments)?;
        let rows =
            count_rows(arguments.get(0)?, &allowed_ids).map_err(|error| Error::ModuleError(error.to_string()))?;
        (self.rows, self.threshold_argument) = (Arc::new(rows), Some(arguments.get(0)?));
        self.set_remaining_rows(0..self.rows.len());
        Ok(())
    }

    fn next(&mut self) -> Result<()> {
        self.skip_row();
        Ok(())
    }

    #[inline]
    fn eof(&self) -> bool {
        self.remaining_rows.is_empty()
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        context.set_result(self.get_value(column))
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.current_row as i64)
    }
}

/// Decodes the filters that `best_index` encoded, and returns the intersection of the allowed ids for each column.
fn decode_filters(width: usize, filters: &CStr, arguments: &Filters) -> Result<Vec<Option<FixedBitSet>>> {
    let mut allowed_ids: Vec<Option<FixedBitSet>> = vec![None; width];
    for (argument, letter) in (1..).zip(filters.to_bytes()) {
        let mut ids = FixedBitSet::new();
        if letter.is_ascii_uppercase() {
            let mut list = arguments.in_values(argument)?;
            while let Some(id) = list.next()? {
                ids.grow_and_insert(id.get_raw().as_i64()? as usize);
            }
        } else {
            ids.grow_and_insert(arguments.get(argument)?);
        }
        let column = &mut allowed_ids[usize::from(letter.to_ascii_lowercase() - b'a')];
        *column = Some(column.take().map_or_else(|| ids.clone(), |previous_ids| &previous_ids & &ids));
    }
    Ok(allowed_ids)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_function_returns_its_rows_with_any_number_of_filters() {
        let function = Relation::from_function("count_f1".to_owned(), vec!["c1".to_owned()], |threshold, _| {
            let mut rows = FrequencyTable::new(1);
            rows.push(&[7], threshold);
            Ok(rows)
        });
        let connection = Connection::open_in_memory().unwrap();
        register_relation(&connection, &function).unwrap();
        for filter_count in 1..40 {
            let filters = vec!["c1 IN (SELECT 7)"; filter_count].join(" AND ");
            let sql = format!("SELECT n FROM count_f1(3) WHERE {filters}");
            assert_eq!(
                connection.query_one(&sql, [], |row| row.get::<_, i64>(0)).unwrap(),
                3,
                "{filter_count} filters"
            );
        }
    }
}
