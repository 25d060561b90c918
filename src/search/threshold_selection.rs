//! Selection of the default `min_support`, and the messages that report it.
//!
//! The default is about the lowest support whose search fits a budget. A miner measures that in one of two ways:
//!
//! - It runs a *probe*, a search under a [`WorkBudget`](super::WorkBudget), at the supports that
//!   [`bisect_min_support`] or [`descend_min_support`] passes to it.
//! - It adds the supports of sampled results to a [`SupportSample`].
//!
//! Budgets are counts and never durations, so the default is the same on every machine.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use super::context::RunContext;
use crate::Result;
use crate::text::format_number;

/// Reports to the progress display that threshold selection has started.
pub fn begin_threshold_selection(context: &RunContext) {
    context.start_stage("choosing a support", None);
}

/// The cost of a probe relative to its budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProbeCost {
    /// Far enough below the budget that a lower support may also fit.
    Low,
    /// Within the budget, and close enough to it that no lower support is probed.
    NearBudget,
    OverBudget,
}

/// Returns about the lowest support in `supports` that fits the budget, or the upper bound if no probe does.
///
/// Probes the lower bound, then bisects the logarithm of the range at most `max_bisections` times.
pub fn bisect_min_support(
    supports: RangeInclusive<u64>,
    max_bisections: usize,
    mut probe: impl FnMut(u64) -> Result<ProbeCost>,
) -> Result<u64> {
    let (mut lower, mut upper) = supports.into_inner();
    if probe(lower)? != ProbeCost::OverBudget {
        return Ok(lower);
    }
    for _ in 0..max_bisections {
        let midpoint = ((u128::from(lower) * u128::from(upper)).isqrt() as u64).max(lower + 1);
        if midpoint >= upper {
            break;
        }
        match probe(midpoint)? {
            ProbeCost::Low => upper = midpoint,
            ProbeCost::NearBudget => return Ok(midpoint),
            ProbeCost::OverBudget => lower = midpoint,
        }
    }
    Ok(upper)
}

/// Returns the last support that fits the budget, or `None` if the upper bound of `supports` does not.
///
/// Probes the upper bound, then two thirds of the previous support, so at most one probe exhausts its budget.
pub fn descend_min_support(
    supports: RangeInclusive<u64>,
    mut probe: impl FnMut(u64) -> Result<ProbeCost>,
) -> Result<Option<u64>> {
    let (lower, upper) = supports.into_inner();
    let mut selected = None;
    for support in std::iter::successors(Some(upper), |&last| (last > lower).then(|| (last * 2 / 3).max(lower))) {
        match probe(support)? {
            ProbeCost::Low => selected = Some(support),
            ProbeCost::NearBudget => return Ok(Some(support)),
            ProbeCost::OverBudget => break,
        }
    }
    Ok(selected)
}

/// Selects about one `index` in `stride`, for a probe on a sample.
pub fn is_sampled(index: u32, stride: u32) -> bool {
    // Multiples of the golden ratio are evenly spread, and have no period that the data could share.
    index.wrapping_mul(0x9E37_79B9) <= u32::MAX / stride
}

/// The supports of sampled results. The weight of each is the number of results that it represents.
#[derive(Clone, Debug, Default)]
pub struct SupportSample {
    weighted_supports: Vec<(u64, f64)>,
}

impl SupportSample {
    /// Creates a sample in which every support has weight 1.
    pub fn from_supports(supports: impl IntoIterator<Item = u64>) -> Self {
        Self { weighted_supports: supports.into_iter().map(|support| (support, 1.0)).collect() }
    }

    /// Returns the lowest `min_support` at which the total weight is at most `max_weight`, and removes the supports
    /// below it. Returns `None` if the whole sample is within `max_weight`.
    pub fn prune_to_budget(&mut self, max_weight: f64) -> Option<u64> {
        // The sort is stable, so the floating-point sum has a fixed order, and it is fast on a sorted prefix.
        self.weighted_supports.sort_by_key(|&(support, _)| Reverse(support));
        let mut total_weight = 0.0;
        let &(excluded_support, _) = self.weighted_supports.iter().find(|&&(_, weight)| {
            total_weight += weight;
            total_weight > max_weight
        })?;
        self.weighted_supports.retain(|&(support, _)| support > excluded_support);
        Some(excluded_support + 1)
    }
}

impl Extend<(u64, f64)> for SupportSample {
    /// Adds `(support, weight)` pairs.
    fn extend<I: IntoIterator<Item = (u64, f64)>>(&mut self, weighted_supports: I) {
        self.weighted_supports.extend(weighted_supports);
    }
}

/// Rounds `support` up to two significant digits, and at most to the largest SQLite integer.
pub fn round_up_support(support: u64) -> u64 {
    const MAX_SUPPORT: u64 = i64::MAX as u64;
    let unit = 10u64.pow(support.max(1).ilog10().saturating_sub(1));
    support.checked_next_multiple_of(unit).map_or(MAX_SUPPORT, |rounded| rounded.min(MAX_SUPPORT))
}

/// The note of a run that selected its own `min_support`.
#[derive(Clone, Debug)]
pub struct ThresholdNote {
    options: String,
    reason: Option<String>,
}

impl ThresholdNote {
    pub fn new(min_support: u64) -> Self {
        Self { options: format!("`min_support={min_support}`"), reason: None }
    }

    /// Adds another option that was selected together with the support.
    pub fn with_option(mut self, name: &str, value: impl Display) -> Self {
        self.options += &format!(" `{name}={value}`");
        self
    }

    /// Adds a flag that was selected together with the support.
    pub fn with_flag(mut self, name: &str) -> Self {
        self.options += &format!(" `{name}`");
        self
    }

    /// Adds a clause that follows "because".
    pub fn with_reason(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }
}

impl Display for ThresholdNote {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "No support was given, so it used {}", self.options)?;
        if let Some(reason) = &self.reason {
            write!(formatter, ", because {reason}")?;
        }
        formatter.write_str(".")
    }
}

/// The note of a run in which no result reached `min_support`.
#[derive(Clone, Debug)]
pub struct EmptyResultHint {
    result_kind: &'static str,
    max_support: u64,
    options: String,
    alternative: Option<String>,
}

impl EmptyResultHint {
    /// `result_kind` is a singular noun such as "pattern", and `max_support` the highest support of that kind.
    pub fn new(result_kind: &'static str, max_support: u64, suggested_support: u64) -> Self {
        Self { result_kind, max_support, options: format!("`min_support={suggested_support}`"), alternative: None }
    }

    /// Adds another option to set together with the suggested support.
    pub fn with_option(mut self, name: &str, value: impl Display) -> Self {
        self.options += &format!(" `{name}={value}`");
        self
    }

    /// Adds a clause that follows "or".
    pub fn with_alternative(self, alternative: impl Into<String>) -> Self {
        Self { alternative: Some(alternative.into()), ..self }
    }
}

impl Display for EmptyResultHint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { result_kind, max_support, options, alternative } = self;
        write!(
            formatter,
            "The highest support of any {result_kind} is {}. Try {options}",
            format_number(*max_support)
        )?;
        if let Some(alternative) = alternative {
            write!(formatter, ", or {alternative}")?;
        }
        formatter.write_str(".")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Returns a probe that fits the budget from `min_support` upwards, and appends its arguments to `probed`.
    fn create_probe(min_support: u64, probed: &mut Vec<u64>) -> impl FnMut(u64) -> Result<ProbeCost> {
        move |support| {
            probed.push(support);
            Ok(if support >= min_support { ProbeCost::Low } else { ProbeCost::OverBudget })
        }
    }

    #[test]
    fn bisection_probes_geometric_means() {
        let mut probed = Vec::new();
        assert_eq!(bisect_min_support(2..=20_000, 3, create_probe(50, &mut probed)).unwrap(), 63);
        assert_eq!(probed, [2, 200, 20, 63]);
    }

    #[test]
    fn descent_stops_at_the_first_probe_over_budget() {
        let mut probed = Vec::new();
        assert_eq!(descend_min_support(2..=90, create_probe(30, &mut probed)).unwrap(), Some(40));
        assert_eq!(probed, [90, 60, 40, 26]);
        assert_eq!(descend_min_support(2..=90, create_probe(91, &mut probed)).unwrap(), None);
        assert_eq!(descend_min_support(5..=90, create_probe(0, &mut probed)).unwrap(), Some(5));
    }

    #[test]
    fn probe_near_the_budget_ends_the_selection() {
        let probe = |support| Ok(if support > 2 { ProbeCost::NearBudget } else { ProbeCost::OverBudget });
        assert_eq!(bisect_min_support(2..=20_000, 6, probe).unwrap(), 200);
        assert_eq!(descend_min_support(2..=90, probe).unwrap(), Some(90));
    }

    #[test]
    fn support_is_rounded_up_to_two_significant_digits() {
        assert_eq!([0, 7, 99, 101, 1200, 1201].map(round_up_support), [0, 7, 99, 110, 1200, 1300]);
        assert_eq!(round_up_support(u64::MAX), i64::MAX as u64);
    }

    #[test]
    fn notes_name_options_and_values() {
        assert_eq!(ThresholdNote::new(5).to_string(), "No support was given, so it used `min_support=5`.");
        assert_eq!(
            ThresholdNote::new(2).with_option("max_edges", 3).with_reason("there are many patterns").to_string(),
            "No support was given, so it used `min_support=2` `max_edges=3`, because there are many patterns."
        );
        assert_eq!(
            EmptyResultHint::new("rule", 1700, 170).with_alternative("a wider `window`").to_string(),
            "The highest support of any rule is 1,700. Try `min_support=170`, or a wider `window`."
        );
    }

    proptest! {
        #[test]
        fn unbounded_bisection_finds_the_lowest_support(upper in 2..5000u64, min_support in 0..6000u64) {
            let selected = bisect_min_support(2..=upper, usize::MAX, create_probe(min_support, &mut Vec::new()));
            prop_assert_eq!(selected.unwrap(), min_support.clamp(2, upper));
        }

        #[test]
        fn pruning_finds_the_lowest_support_within_budget(
            samples in prop::collection::vec((1..20u64, 1..5u32), 0..40),
            max_weight in 0..60u32,
        ) {
            let sum_weights = |min_support| samples.iter().filter(|pair| pair.0 >= min_support).map(|pair| pair.1).sum::<u32>();
            let expected = (1..).find(|&min_support| sum_weights(min_support) <= max_weight).filter(|&support| support > 1);
            let mut sample = SupportSample::default();
            sample.extend(samples.iter().map(|&(support, weight)| (support, f64::from(weight))));
            prop_assert_eq!(sample.prune_to_budget(max_weight.into()), expected);
            prop_assert_eq!(sample.prune_to_budget(max_weight.into()), None);
        }
    }
}
