//! Delimited text, with the detection of its layout: edge lists, adjacency lists, matrices and Neo4j exports.

#![no_main]

#[expect(dead_code)]
#[path = "../../tests/import/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::check_format(None, bytes));
