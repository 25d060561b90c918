//! The reasons for which a run ends before its search is complete.

/// Why a run ended early. The results that it stored are valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    Interrupted,
    TimeLimit,
    MaxResults,
    Memory,
    Overflow,
}

impl StopReason {
    const ALL: [Self; 5] = [Self::Interrupted, Self::TimeLimit, Self::MaxResults, Self::Memory, Self::Overflow];

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|reason| reason.name() == name)
    }

    /// The value of `lode_runs.stop_reason`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interrupted => "interrupted",
            Self::TimeLimit => "time-limit",
            Self::MaxResults => "max-results",
            Self::Memory => "memory",
            Self::Overflow => "overflow",
        }
    }

    /// Returns the cause and the options that avoid it.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Interrupted => "interrupted",
            Self::TimeLimit => "the time limit was reached; raise `time_limit`",
            Self::MaxResults => "the limit on results was reached; raise `max_results`",
            Self::Memory => "the memory limit was reached; raise `memory`",
            Self::Overflow => "some counts exceed 64 bits and were omitted; lower `max_nodes` to avoid them",
        }
    }

    /// As [`Self::describe`], for a search that has a threshold.
    pub fn describe_for_run(self) -> String {
        let is_limit = matches!(self, Self::TimeLimit | Self::MaxResults | Self::Memory);
        [self.describe(), if is_limit { " or `min_support`" } else { "" }].concat()
    }
}
