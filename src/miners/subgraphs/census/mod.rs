//! The number of induced copies of every connected pattern of 3 or 4 nodes, without listing them.
//!
//! `counter` derives the copies that need not be induced from degrees, triangles and `cycles`. `induced` subtracts those inside
//! denser patterns, and `run` tests and stores the counts.

mod code;
mod counter;
mod cycles;
mod induced;
mod run;

pub(super) use induced::count_induced_patterns;
pub(super) use run::record_census;
