//! mimalloc for Rust and for the bundled SQLite, as in the binary. Python's `malloc` is not replaced.

use std::ffi::c_int;

use libmimalloc_sys::{mi_free, mi_good_size, mi_malloc, mi_realloc, mi_usable_size};
use rusqlite::ffi;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Call this before any database is opened. Afterwards SQLite ignores it.
pub fn configure_sqlite() {
    type Pointer = *mut std::ffi::c_void;
    // SAFETY, for all: SQLite passes only positive sizes, and pointers that these functions have returned.
    unsafe extern "C" fn allocate(size: c_int) -> Pointer {
        unsafe { mi_malloc(size as usize) }
    }
    unsafe extern "C" fn reallocate(pointer: Pointer, size: c_int) -> Pointer {
        unsafe { mi_realloc(pointer, size as usize) }
    }
    unsafe extern "C" fn get_size(pointer: Pointer) -> c_int {
        unsafe { mi_usable_size(pointer) }.try_into().unwrap_or(c_int::MAX)
    }
    unsafe extern "C" fn round_up(size: c_int) -> c_int {
        unsafe { mi_good_size(size as usize) }.try_into().unwrap_or(size)
    }
    extern "C" fn initialize(_: Pointer) -> c_int {
        ffi::SQLITE_OK
    }
    let methods = ffi::sqlite3_mem_methods {
        xMalloc: Some(allocate),
        xFree: Some(mi_free),
        xRealloc: Some(reallocate),
        xSize: Some(get_size),
        xRoundup: Some(round_up),
        xInit: Some(initialize),
        xShutdown: None,
        pAppData: std::ptr::null_mut(),
    };
    // SAFETY: no thread uses this copy of SQLite yet. The first option copies `methods`, and the second takes one int.
    unsafe {
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &raw const methods);
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
    }
}
