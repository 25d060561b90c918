//! Numbers, dates, time sets, keys and label lists, one to a line.

#![no_main]

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|text: &str| invariants::check_cells(text));
