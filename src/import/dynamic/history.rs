//! Adds a parsed history to the graph and reports its warnings.

use crate::graph::history_builder::{HistoryBuilder, LineError};
use crate::import::builder::ImportBuilder;
use crate::import::origin::Origin;
use crate::text::{format_count, format_number};
use crate::{Error, Result};

/// Further warnings are only counted.
const MAX_LISTED_WARNINGS: usize = 10;

pub(super) fn locate_error(origin: &Origin, error: LineError) -> Error {
    origin.create_error_at(error.line, error.cause)
}

pub(super) fn finish_history(history: HistoryBuilder, origin: &Origin, builder: &mut ImportBuilder) -> Result<()> {
    let (history, warnings) = history.finish_into(&mut builder.graph).map_err(|error| locate_error(origin, error))?;
    let (series_count, steps) = history.count_series_and_steps();
    let steps = format_count(steps, "step", "steps");
    builder.add_format_detail(if series_count > 1 {
        format!("{} series with {steps} in all", format_number(series_count))
    } else {
        steps
    });
    for warning in warnings.iter().take(MAX_LISTED_WARNINGS) {
        builder.add_note(format!("warning: {} {}: {}", origin.position_unit, warning.line, warning.cause));
    }
    warnings
        .iter()
        .skip(MAX_LISTED_WARNINGS)
        .for_each(|warning| builder.increment_counter("more such warnings", warning.line));
    builder.history = Some(history);
    Ok(())
}
