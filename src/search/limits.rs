//! The resource limits of a run.

use std::num::NonZero;
use std::time::Duration;

use bytesize::ByteSize;

use super::memory;
use super::options::get_default_options;

/// The defaults stop a runaway search before it fills the disk or is killed.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits", about = None, long_about = None)]
pub struct Limits {
    /// Threads to search with [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    pub threads: Option<usize>,
    /// Stop after this long and keep what was found: seconds, or a duration such as 5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub time_limit: Option<Duration>,
    /// Stop after storing this many patterns and rules
    #[arg(long, value_name = "N", default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    pub max_results: u64,
    /// Stop before the run uses more memory than this, such as 2GB [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        get_default_options()
    }
}

impl Limits {
    pub fn get_thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get)).max(1)
    }

    /// Returns the number of bytes by which the run may increase the resident memory of the process.
    pub fn get_max_bytes(&self) -> u64 {
        self.memory.unwrap_or_else(|| memory::get_total_bytes() / 2)
    }
}

/// Parses a positive number of seconds, or a duration such as `5m`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok()),
    };
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a positive number of seconds, or a duration such as 90s, 5m or 2h")
}

/// Parses a positive size with its unit, such as `2GB`, as a number of bytes.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let bytes = text.parse::<ByteSize>().ok().filter(|_| has_unit).map(|size| size.as_u64());
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size with its unit, such as 500MB or 2GB")
}
