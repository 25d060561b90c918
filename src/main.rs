use rusqlite::ffi;

// With its `override` feature, mimalloc also serves SQLite, which allocates for every bound text.
#[cfg(feature = "allocator")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // With memory statistics enabled, every SQLite allocation takes a global lock.
    // SAFETY: no other thread runs yet, and this option takes one int.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
    graphlode::cli::main(graphlode::miners::Registry::default())
}
