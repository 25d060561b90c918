//! The values of `--where` and `--cut-edges`.

#![no_main]

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|text: &str| invariants::check_selection(text));
