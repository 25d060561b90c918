//! Association rules between the frequent queries of a run.
//!
//! A containment mapping between two templates determines the antecedent's key from the consequent's. `pairing`
//! therefore computes the mappings once for each pair of templates, and `generator` finds the rules with a SQL join of
//! the two frequency tables, at one lookup for each row. Each rule is then deduplicated (`symmetry`), measured (`lift`)
//! and tested. `writer` runs the joins in parallel and stores their rows.

mod generator;
mod lift;
mod pairing;
mod symmetry;
mod writer;

pub(super) use writer::RuleWriter;
