//! The options of the miner, and the resolved form that a run stores.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::condition::Condition;
use super::error::TemporalError;
use super::event_pattern::{MAX_EDGES, MAX_STEPS};
use crate::graph::ticks::{TickDuration, TickError, Ticks};
use crate::graph::{TimeScale, TimeUnit, TimeValue};
use crate::import::{deserialize_time, parse_time};
use crate::search::{Ratio, RuleOptions, Support, get_default_options};
use crate::statistics::SignificanceOptions;
use crate::store::Run;
use crate::{Error, Result};

/// The name under which runs of this miner are stored.
pub(super) const MINER_NAME: &str = "temporal";

/// Empty ticks cost nothing, so the tick count is limited only by the index type.
pub(super) const MAX_TICK_COUNT: u32 = 1 << 31;

/// How time is divided into ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TickOption {
    /// Each distinct timestamp of a candidate is one of its ticks.
    Event,
    Duration(TickDuration),
}

impl TickOption {
    pub fn to_duration(self) -> Option<TickDuration> {
        if let Self::Duration(duration) = self { Some(duration) } else { None }
    }
}

impl FromStr for TickOption {
    type Err = TickError;

    fn from_str(text: &str) -> Result<Self, TickError> {
        if text.trim() == "event" { Ok(Self::Event) } else { text.parse().map(Self::Duration) }
    }
}

impl fmt::Display for TickOption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Event => f.write_str("event"),
            Self::Duration(duration) => duration.fmt(f),
        }
    }
}

impl Serialize for TickOption {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Event => serializer.collect_str(self),
            Self::Duration(duration) => duration.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for TickOption {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_from_str(deserializer)
    }
}

#[derive(Clone, Debug, PartialEq, clap::Args, Serialize, Deserialize)]
#[group(skip)]
#[command(after_help = "Examples:
  graphlode mine temporal ward.db --focus nurse --tick 1h --window 2h
  graphlode mine temporal log.db --from events.csv
  graphlode mine temporal mail.db --shared 2 --tick 1d
  graphlode mine temporal shop.db --focus customer --focus-where country=NZ --tick 1d --window 7d --until 2024-06-01")]
#[serde(default)]
pub struct Options {
    /// The label of the nodes that rules are about, or several with commas [default: the cases of a case log, or all nodes]
    #[arg(long, value_name = "LABEL")]
    pub focus: Option<String>,
    /// Only those with an attribute (ward=A), by name (node=ann,bo), or named in a file, one a line (@FILE); may be
    /// repeated, and all must hold
    #[arg(long, value_name = "CONDITION")]
    pub focus_where: Vec<Condition>,
    /// Edges in the same tick are simultaneous: a duration such as 1h or 7d, or a number in the data's time unit.
    /// `event` numbers each node's own timestamps [default: event for a case log or where that finds more, or a round
    /// duration that gives up to 200 ticks]
    #[arg(long, value_name = "LENGTH")]
    pub tick: Option<TickOption>,
    /// The maximum lag of the consequent: a duration, or a number of ticks [default: two ticks more than --min-lag,
    /// or with --tick event the next event]
    #[arg(long, value_name = "LENGTH")]
    pub window: Option<TickDuration>,
    /// The minimum lag; at 0, events in the same tick count as following each other
    #[arg(long, value_name = "LENGTH", default_value = "1")]
    pub min_lag: TickDuration,
    /// Keep what occurs this often: a count, or a share of candidates × ticks such as 5% [default: the lowest that
    /// keeps the events and rules few enough to find in seconds]
    #[arg(long, value_name = "K|P%")]
    pub min_support: Option<Support>,
    #[command(flatten)]
    #[serde(flatten)]
    pub rules: RuleOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
    /// The maximum number of edges in an event [default: 2; 1 with constants, sequences or a partner]
    #[arg(long, value_name = "N")]
    pub max_edges: Option<usize>,
    /// With 1, an event can name its neighbour, such as an activity [default: 1 for a case log, otherwise 0]
    #[arg(long, value_name = "N")]
    pub max_constants: Option<usize>,
    /// The maximum number of events in an antecedent, each within the window of the one before [default: 3 for a case
    /// log, otherwise 1]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<usize>,
    /// With 2, both sides of a rule also share one neighbour of the focus, as a reply does [default: 1, or 2 if
    /// the same pairs of nodes meet repeatedly]
    #[arg(long, value_name = "N")]
    pub shared: Option<usize>,
    /// An edge that repeats the previous one of the same nodes within this time continues it, and is no event of its own
    /// [default: none, or for undirected contacts a round duration]
    #[arg(long, value_name = "LENGTH")]
    pub merge_gap: Option<TickDuration>,
    /// The support of a sequence counts distinct focus nodes, not occurrences
    #[arg(long)]
    pub distinct_nodes: bool,
    /// Keep only the rules that no other rule refines on both sides
    #[arg(long)]
    pub maximal: bool,
    /// Use only what happened before this time or date, leaving the rest for `graphlode score`
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = parse_time)]
    #[serde(deserialize_with = "deserialize_time")]
    pub until: Option<TimeValue>,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

impl Options {
    pub(super) fn validate(&self) -> Result<()> {
        self.rules.validate()?;
        self.significance.validate()?;
        let error = match self {
            _ if !(1..=MAX_EDGES).contains(&self.get_max_edges()) => TemporalError::MaxEdgesOutOfRange,
            Self { maximal: true, .. } if self.rules.no_rules => TemporalError::MaximalWithoutRules,
            Self { max_steps: Some(count), .. } if !(1..=MAX_STEPS).contains(count) => {
                TemporalError::MaxStepsOutOfRange
            }
            Self { max_constants: Some(2..), .. } => TemporalError::TooManyConstants,
            Self { shared: Some(0 | 3..), .. } => TemporalError::SharedOutOfRange,
            Self { shared: Some(2), max_constants: Some(1), .. } => TemporalError::ConstantsWithPartner,
            _ if self.requires_sequences() && self.requires_simulation() => TemporalError::SequencesWithLargeEvents,
            _ => return Ok(()),
        };
        Err(Error::invalid_argument(error))
    }

    pub fn has_partners(&self) -> bool {
        self.shared == Some(2)
    }

    pub fn get_max_edges(&self) -> usize {
        self.max_edges.unwrap_or(2)
    }

    /// Whether an option is set that only the search for sequences of single edges implements.
    pub(super) fn requires_sequences(&self) -> bool {
        self.max_constants > Some(0)
            || self.max_steps > Some(1)
            || self.has_partners()
            || self.distinct_nodes
            || self.merge_gap.is_some()
            || self.tick == Some(TickOption::Event)
    }

    /// Whether the options select the search by dual simulation.
    pub(super) fn requires_simulation(&self) -> bool {
        self.max_edges > Some(1) || self.maximal && !self.requires_sequences()
    }
}

/// The content of `lode_runs.options`: the options with their defaults resolved, and facts about the mined data.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunSettings {
    /// `window` and `min_lag` are tick counts, and `min_support` is a count.
    #[serde(flatten)]
    pub options: Options,
    pub min_support_is_default: bool,
    #[serde(rename = "candidates")]
    pub candidate_count: u64,
    #[serde(rename = "ticks")]
    pub tick_count: u32,
    /// The minimum and maximum timestamp that the run used.
    #[serde(rename = "span")]
    pub time_span: (i64, i64),
    pub times_are_dates: bool,
    /// `time_span` is multiplied by 10 to this power.
    #[serde(default)]
    pub time_decimals: u8,
    /// Whether the patterns are sequences of single edges.
    #[serde(default, rename = "sequences")]
    pub has_sequences: bool,
    #[serde(default, rename = "case_log")]
    pub is_case_log: bool,
    /// Whether `focus` names several labels.
    #[serde(default, rename = "several_labels")]
    pub has_several_labels: bool,
    /// The number of searches among which the run selected this one. They share `alpha`.
    #[serde(default, rename = "alternatives")]
    pub alternative_count: u32,
}

impl RunSettings {
    /// Returns an error if `run` belongs to another miner.
    pub fn from_run(run: &Run) -> Result<Self> {
        if run.miner != MINER_NAME {
            return Err(Error::invalid_argument(TemporalError::WrongMiner {
                run_id: run.id,
                miner: run.miner.clone(),
            }));
        }
        let mut settings: Self = run.parse_options()?;
        // Older runs have no key for this option.
        settings.options.significance.no_significance |= run.version.is_none();
        Ok(settings)
    }

    pub fn get_focus(&self) -> &str {
        self.options.focus.as_deref().unwrap_or_default()
    }

    /// Returns the label of the focus, if there is exactly one.
    pub fn get_single_focus(&self) -> Option<&str> {
        Some(self.get_focus()).filter(|focus| !focus.is_empty() && !self.has_several_labels)
    }

    pub fn has_event_ticks(&self) -> bool {
        self.options.tick == Some(TickOption::Event)
    }

    pub fn get_max_steps(&self) -> usize {
        self.options.max_steps.unwrap_or(1)
    }

    pub fn get_tick_duration(&self) -> TickDuration {
        self.options.tick.and_then(TickOption::to_duration).unwrap_or(TickDuration::Unitless(1))
    }

    /// Returns the minimum lag in ticks.
    pub fn get_min_lag(&self) -> u64 {
        self.options.min_lag.get_value()
    }

    /// Returns the maximum lag in ticks.
    pub fn get_window(&self) -> u64 {
        self.options.window.unwrap_or(self.options.min_lag).get_value()
    }

    /// Returns 1 until a default has been selected.
    pub fn get_min_support(&self) -> u64 {
        self.options.min_support.map_or(1, |support| support.resolve(self.count_candidate_ticks()))
    }

    /// Returns `None` if the run mines no rules.
    pub fn get_min_confidence(&self) -> Option<Ratio> {
        self.options.rules.min_confidence
    }

    /// Returns the significance level, or `None` if the run tests no rules.
    pub fn get_alpha(&self) -> Option<f64> {
        self.get_min_confidence().and(self.options.significance.get_alpha())
    }

    /// Returns the number of pairs of a candidate and a tick, the base of a relative support.
    pub fn count_candidate_ticks(&self) -> u64 {
        self.candidate_count * u64::from(self.tick_count)
    }

    pub fn get_time_scale(&self) -> TimeScale {
        let unit = if self.times_are_dates { TimeUnit::UnixSeconds } else { TimeUnit::Unitless };
        TimeScale { unit, decimals: self.time_decimals }
    }

    /// Returns the ticks that the run used.
    pub fn build_ticks(&self) -> Result<Ticks> {
        Ticks::from_span(self.time_span, self.get_time_scale(), self.get_tick_duration(), MAX_TICK_COUNT)
    }
}
