//! What all searches share: thresholds, limits, cancellation, progress, parallelism and the selection of results.

mod context;
mod diversity;
mod limits;
mod memory;
mod options;
mod parallel;
mod ratio;
mod task;
mod task_limits;
mod threshold_selection;
mod top_k;
mod work_budget;

pub(crate) use context::ResourceBaseline;
pub use context::RunContext;
pub use diversity::{
    Candidacy, DiverseSelection, HIGHLIGHT_COUNT, Representative, count_shared, is_jaccard_above_half,
};
pub use limits::{Limits, parse_duration, parse_size};
pub use options::{RuleOptions, get_default_options};
pub use ratio::{Ratio, Support, ThresholdError};
pub use task::{CancellationToken, Progress, ProgressTracker, TaskContext};
pub(crate) use task_limits::run_task_with_limits;
pub use threshold_selection::{
    EmptyResultHint, ProbeCost, SupportSample, ThresholdNote, begin_threshold_selection, bisect_min_support,
    descend_min_support, is_sampled, round_up_support,
};
pub use top_k::{ScoreThreshold, Scored, TopK};
pub use work_budget::{WorkBudget, catch_exhaustion};

pub use crate::error::StopReason;
