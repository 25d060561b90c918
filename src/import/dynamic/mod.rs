//! Readers for dynamic graphs: DGRMiner's text format, and change logs.

pub(super) mod change_log;
pub(super) mod dgr;
mod history;
