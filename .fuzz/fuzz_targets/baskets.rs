//! Baskets and one-hot tables.

#![no_main]

use graphlode::import::Format;

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::check_format(Some(Format::Baskets), bytes));
