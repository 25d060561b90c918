//! The options of a run as stored: defaults resolved against the graph, with the facts that reports need.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::base_rate::BaseRates;
use super::error::DynamicError;
use super::options::{ConfidenceMeasure, NodeLabels, Options, TimeAbstraction};
use super::union_graphs::{StepId, StepSelection, UnionGraphs};
use crate::graph::Graph;
use crate::graph::history::{History, MAX_STEPS};
use crate::graph::ticks::{Tick, TickDuration, Ticks, get_time_span};
use crate::pattern::name::quote_name;
use crate::search::{RunContext, Support};
use crate::{Error, Result};

/// The default `tick` gives at most this many steps.
const DEFAULT_MAX_STEP_COUNT: u32 = 2000;

/// A rule spans one step, so a slower reaction needs a longer tick, which gives at most this many steps.
const COARSE_MAX_STEP_COUNT: u32 = 200;

/// What a search derives from the graph.
pub(super) struct SearchInput {
    pub union_graphs: UnionGraphs,
    /// `None` if the run computes no expected support.
    pub base_rates: Option<BaseRates>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    /// `window` is a number of steps. `min_support` is a count, or `None` until threshold selection has finished.
    #[serde(flatten)]
    pub options: Options,
    /// With `tick`, step t produces the snapshot that starts at `start_time + t * step_time`.
    start_time: Option<serde_json::Number>,
    step_time: Option<serde_json::Number>,
    #[serde(rename = "series")]
    pub series_count: u64,
    #[serde(rename = "steps")]
    pub step_count: u64,
}

impl Settings {
    /// Resolves `options`, which must have passed [`Options::validate`].
    pub fn new(graph: &Graph, options: &Options) -> Result<Self> {
        let (ticks, series_count, step_count) = match (graph.history(), options.tick) {
            (Some(_), None) if !matches!(options.window, TickDuration::Unitless(_)) => {
                return Err(Error::invalid_argument(DynamicError::WindowWithoutTick(options.window)));
            }
            (Some(history), None) => (None, history.series().len() as u64, history.step_count()),
            (Some(_), Some(_)) => return Err(Error::invalid_argument(DynamicError::TickWithExplicitSteps)),
            (None, tick) => {
                let ticks = split_into_ticks(graph, tick)?;
                options.window.check_unit(graph.time_scale())?;
                (Some(ticks), 1, u64::from(ticks.count() - 1))
            }
        };
        let node_labels = match (graph.secondary_labels().first(), options.node_labels) {
            (Some(&(node, _)), Some(NodeLabels::Keep)) => {
                let name = quote_name(graph.node_name(node));
                return Err(Error::invalid_argument(DynamicError::MultipleNodeLabels(name)));
            }
            (Some(_), _) => Some(NodeLabels::Ignore),
            (None, node_labels) => node_labels,
        };
        let unit_count = if series_count > 1 { series_count } else { step_count };
        let mut settings = Self {
            options: Options {
                min_support: options.min_support.map(|support| Support::Count(support.resolve(unit_count))),
                rules: options.rules.resolve(),
                window: match ticks {
                    Some(ticks) => TickDuration::Unitless(ticks.to_tick_count(options.window)?),
                    None => options.window,
                },
                tick: ticks.map(Ticks::duration),
                node_labels,
                ..options.clone()
            },
            start_time: ticks.map(|ticks| ticks.get_start_time(Tick(0)).to_number()),
            step_time: ticks.map(|ticks| ticks.duration().to_value().to_number()),
            series_count,
            step_count,
        };
        settings.options.time_abstraction = Some(settings.get_time_abstraction());
        Ok(settings)
    }

    /// Returns these settings with a longer default tick, or `None` if there is none or `given` excludes it.
    pub fn to_coarser_tick(&self, graph: &Graph, given: &Options) -> Result<Option<Self>> {
        let tick = TickDuration::choose_round(get_time_span(graph)?, graph.time_scale(), COARSE_MAX_STEP_COUNT);
        let coarser = Self::new(graph, &Options { tick: Some(tick), ..self.options.clone() })?;
        Ok((coarser.step_count < self.step_count && !given.window.has_unit()).then_some(coarser))
    }

    /// Returns `min_support` as a count, or 1 if it has not been selected.
    pub fn get_min_support(&self) -> u64 {
        self.options.min_support.map_or(1, |support| support.resolve(self.step_count))
    }

    /// With `tick` the default ignores the times of nodes: nodes never change, so their age equals the step number.
    pub fn get_time_abstraction(&self) -> TimeAbstraction {
        let default = if self.options.tick.is_some() { TimeAbstraction::Nodes } else { TimeAbstraction::None };
        self.options.time_abstraction.unwrap_or(default)
    }

    pub fn get_ticks(&self, graph: &Graph) -> Result<Option<Ticks>> {
        self.options.tick.map(|tick| Ticks::from_graph(graph, tick, MAX_STEPS)).transpose()
    }

    /// Returns the singular and plural noun for the support unit.
    pub fn get_unit_nouns(&self) -> [&'static str; 2] {
        if self.series_count > 1 { ["series", "series"] } else { ["step", "steps"] }
    }

    pub fn build_input(&self, graph: &Graph, context: &RunContext) -> Result<SearchInput> {
        let (union_graphs, ticks) = (self.build_union_graphs(graph, context)?, self.get_ticks(graph)?);
        let build_rates = || BaseRates::new(graph, ticks, &union_graphs, &self.options, context);
        let base_rates = self.has_occurrence_rules().then(build_rates).transpose()?;
        Ok(SearchInput { union_graphs, base_rates })
    }

    /// Whether the run has rules whose confidence counts occurrences.
    pub fn has_occurrence_rules(&self) -> bool {
        self.options.confidence == ConfidenceMeasure::Occurrences && !self.options.rules.no_rules
    }

    pub fn build_union_graphs(&self, graph: &Graph, context: &RunContext) -> Result<UnionGraphs> {
        self.build_sampled_union_graphs(graph, 1, context)
    }

    /// See [`UnionGraphs::sample_stride`].
    pub fn build_sampled_union_graphs(&self, graph: &Graph, stride: u32, context: &RunContext) -> Result<UnionGraphs> {
        UnionGraphs::new(
            graph,
            &*self.get_history(graph)?,
            &self.options,
            self.get_time_abstraction(),
            StepSelection::Sample(stride),
            context,
        )
    }

    /// Returns the union graphs of an additional empty step after each series, and the partitions of these steps.
    pub fn build_next_union_graphs(&self, graph: &Graph, context: &RunContext) -> Result<(UnionGraphs, Vec<u32>)> {
        let mut history = self.get_history(graph)?.into_owned();
        history.series.iter_mut().for_each(|series| series.step_count += 1);
        let union_graphs = UnionGraphs::new(
            graph,
            &history,
            &self.options,
            self.get_time_abstraction(),
            StepSelection::Last,
            context,
        )?;
        let partitions = (0..).zip(history.series()).filter_map(|(id, series)| {
            union_graphs.find_partition(StepId { series: id, step: series.first_step + series.step_count - 1 })
        });
        let partitions = partitions.collect();
        Ok((union_graphs, partitions))
    }

    fn get_history<'a>(&self, graph: &'a Graph) -> Result<Cow<'a, History>> {
        Ok(match self.get_ticks(graph)? {
            Some(ticks) => Cow::Owned(History::from_snapshots(graph, ticks)),
            None => Cow::Borrowed(graph.history().ok_or_else(|| Error::invalid_data(DynamicError::NoSteps))?),
        })
    }
}

/// Splits the time span of `graph` by `tick`, or by a round duration if it is `None`.
fn split_into_ticks(graph: &Graph, tick: Option<TickDuration>) -> Result<Ticks> {
    let time_span = get_time_span(graph).map_err(|_| Error::invalid_data(DynamicError::NoSteps))?;
    tick.map(|tick| tick.check_unit(graph.time_scale())).transpose()?;
    let tick =
        tick.unwrap_or_else(|| TickDuration::choose_round(time_span, graph.time_scale(), DEFAULT_MAX_STEP_COUNT));
    Ticks::from_graph(graph, tick, MAX_STEPS)
}
