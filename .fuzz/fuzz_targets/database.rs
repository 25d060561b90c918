//! A directory of CSV files and its mapping, with `@` between them.

#![no_main]

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|text: &str| invariants::check_directory(text));
