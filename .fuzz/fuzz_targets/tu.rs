//! TU graph collections, with `@` between the files.

#![no_main]

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|text: &str| invariants::check_collection(text));
