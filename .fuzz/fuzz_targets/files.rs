//! Every file reader. The first byte selects the reader, and the rest is the file.

#![no_main]

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // libFuzzer aborts on any panic, including those of the parquet crate that the reader converts to errors.
    if let Some((&reader_selector, file)) = bytes.split_first().filter(|(_, file)| !file.ends_with(b"PAR1")) {
        invariants::check_file(reader_selector, file);
    }
});
