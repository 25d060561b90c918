//! Resolves the options against a graph, and reports the defaults that were selected.

use super::condition::Condition;
use super::error::TemporalError;
use super::options::{MAX_TICK_COUNT, Options, RunSettings, TickOption};
use super::scope::{self, Scope};
use crate::graph::ticks::{TickDuration, Ticks};
use crate::graph::{Graph, TimeScale, TimeUnit, TimeValue};
use crate::search::{Support, ThresholdNote};
use crate::text::{format_number, quote_shell_word};
use crate::{Error, Result};

/// The default `tick` gives at most this many ticks.
const DEFAULT_MAX_TICK_COUNT: u32 = 200;

/// As [`DEFAULT_MAX_TICK_COUNT`], with `shared=2`. A partner reacts sooner than the activity of a node changes.
const PARTNER_MAX_TICK_COUNT: u32 = 2000;

/// The default `window` is `min_lag` plus this many ticks.
const DEFAULT_WINDOW_EXTENSION: u64 = 2;

/// Unitless timestamps whose default tick is at least this long are probably seconds.
const MIN_TICK_FOR_SECONDS_HINT: u64 = 1000;

/// Checks `options` against `graph` for a search by dual simulation, and resolves every default except `min_support`.
pub(super) fn resolve_options(graph: &Graph, options: &Options) -> Result<(Scope, RunSettings)> {
    let focus = scope::resolve_focus(graph, options.focus.as_deref())?;
    let options = Options {
        focus: Some(graph.label_name(focus).to_owned()),
        max_edges: Some(options.get_max_edges()),
        max_constants: Some(0),
        max_steps: Some(1),
        shared: Some(1),
        ..options.clone()
    };
    let mut settings = resolve_shared_options(graph, &options, false)?;
    settings.options.min_support = Some(Support::Count(settings.get_min_support()));
    let (conditions, tick) = (&settings.options.focus_where, settings.get_tick_duration());
    Ok((Scope::new(graph, focus, conditions, options.get_max_edges(), settings.time_span, tick)?, settings))
}

pub(super) fn resolve_shared_options(graph: &Graph, options: &Options, is_case_log: bool) -> Result<RunSettings> {
    let conditions: Vec<Condition> = options.focus_where.iter().map(Condition::resolve_file).collect::<Result<_>>()?;
    let (time_span, scale) = (scope::get_time_span_before(graph, options.until)?, graph.time_scale());
    let focus = options.focus.as_deref().unwrap_or_default();
    let focus_nodes = scope::list_focus_nodes(graph, options.focus.as_deref(), is_case_log)?;
    for condition in &conditions {
        scope::check_condition(graph, (focus, &focus_nodes), condition).map_err(Error::invalid_argument)?;
    }
    let candidates = scope::filter_candidates(graph, focus_nodes, &conditions);
    if candidates.is_empty() {
        return Err(Error::invalid_argument(TemporalError::NoCandidates(focus.to_owned())));
    }
    let candidate_count = match options.until {
        Some(_) => scope::count_existing_candidates(graph, &candidates, time_span.1),
        None => candidates.len() as u64,
    };
    let durations =
        [options.tick.and_then(TickOption::to_duration), options.window, Some(options.min_lag), options.merge_gap];
    durations.into_iter().flatten().try_for_each(|duration| duration.check_unit(scale))?;
    let duration =
        options.tick.map_or_else(|| Some(choose_default_tick(time_span, scale, options)), TickOption::to_duration);
    let ticks = duration.map(|tick| Ticks::from_span(time_span, scale, tick, MAX_TICK_COUNT)).transpose()?;
    let count_ticks = |length| match (ticks, length) {
        (Some(ticks), _) => ticks.to_tick_count(length),
        (None, TickDuration::Unitless(count)) => Ok(count),
        (None, _) => Err(Error::invalid_argument(TemporalError::DurationWithEventTicks)),
    };
    let min_lag = count_ticks(options.min_lag)?;
    let window = match options.window {
        Some(window) => count_ticks(window)?,
        None if ticks.is_none() => min_lag.max(1),
        None => min_lag.saturating_add(DEFAULT_WINDOW_EXTENSION).min(i64::MAX as u64),
    };
    if window < min_lag {
        return Err(Error::invalid_argument(TemporalError::EmptyWindow { window, min_lag }));
    }
    Ok(RunSettings {
        options: Options {
            focus_where: conditions,
            tick: Some(ticks.map_or(TickOption::Event, |ticks| TickOption::Duration(ticks.duration()))),
            window: Some(TickDuration::Unitless(window)),
            min_lag: TickDuration::Unitless(min_lag),
            rules: options.rules.resolve(),
            ..options.clone()
        },
        min_support_is_default: options.min_support.is_none(),
        candidate_count,
        tick_count: ticks.map_or(0, Ticks::count),
        time_span,
        times_are_dates: scale.unit == TimeUnit::UnixSeconds,
        time_decimals: scale.decimals,
        has_sequences: false,
        is_case_log,
        has_several_labels: false,
        alternative_count: 1,
    })
}

/// Returns a round duration that also divides `window` and `min_lag`, if they have a unit.
fn choose_default_tick(time_span: (i64, i64), scale: TimeScale, options: &Options) -> TickDuration {
    fn compute_gcd(left: i128, right: i128) -> i128 {
        if right == 0 { left } else { compute_gcd(right, left % right) }
    }
    let lags = options.window.into_iter().chain([options.min_lag]);
    let round = TickDuration::choose_round(
        time_span,
        scale,
        if options.has_partners() { PARTNER_MAX_TICK_COUNT } else { DEFAULT_MAX_TICK_COUNT },
    );
    let lengths = lags.filter(|lag| lag.has_unit()).map(|lag| lag.to_value().as_nanos());
    let divisor = TimeValue::from_nanos(lengths.fold(round.to_value().as_nanos(), compute_gcd));
    TickDuration::from_value(divisor, round.has_unit()).unwrap_or(round)
}

/// Returns the notes that describe the mined data and the defaults selected for `options`.
pub(super) fn build_notes(options: &Options, settings: &RunSettings) -> Vec<String> {
    let (tick, time_span) = (settings.get_tick_duration(), settings.time_span);
    let [first_time, last_time] = [time_span.0, time_span.1].map(|time| settings.get_time_scale().format_time(time));
    let (candidate_count, tick_count) =
        (format_number(settings.candidate_count), format_number(settings.tick_count.into()));
    let noun = if settings.is_case_log { "Cases" } else { "Candidates" };
    let mut notes = vec![match settings.has_event_ticks() {
        true => {
            format!("{noun}: {candidate_count}, with up to {tick_count} events each, from {first_time} to {last_time}.")
        }
        false => format!(
            "{noun}: {candidate_count}. Ticks: {tick_count} of length {tick}, from {first_time} to {last_time}."
        ),
    }];
    let has_case_defaults = settings.is_case_log && settings.options.max_constants > Some(0);
    let defaults = [
        (settings.options.focus.as_deref().filter(|_| settings.has_sequences && options.focus.is_none()))
            .map(|focus| format!("`focus={}`", quote_shell_word(focus))),
        settings.options.merge_gap.filter(|_| options.merge_gap.is_none()).map(|gap| format!("`merge_gap={gap}`")),
        settings.options.tick.filter(|_| options.tick.is_none()).map(|tick| format!("`tick={tick}`")),
        options.window.is_none().then(|| format!("`window={}`", settings.get_window())),
        (settings.options.has_partners() && options.shared.is_none()).then(|| "`shared=2`".to_owned()),
        (has_case_defaults && options.max_constants.is_none()).then(|| "`max_constants=1`".to_owned()),
        (has_case_defaults && options.max_steps.is_none()).then(|| format!("`max_steps={}`", settings.get_max_steps())),
        (settings.get_min_confidence().filter(|&used| Some(used) != options.rules.get_threshold()))
            .map(|confidence| format!("`min_confidence={confidence}`")),
    ];
    let defaults: Vec<String> = defaults.into_iter().flatten().collect();
    if !defaults.is_empty() {
        notes.push(format!("Chosen for this graph: {}.", defaults.join(" ")));
    }
    if options.min_support.is_none() {
        notes.push(ThresholdNote::new(settings.get_min_support()).to_string());
    }
    if settings.has_sequences && !settings.is_case_log && !options.requires_sequences() {
        let condition = if options.focus.is_some() && !settings.has_several_labels {
            ""
        } else {
            ", and one label as `focus` if there are several"
        };
        notes.push(format!("With `max_edges=2`{condition}, it finds rules between larger events."));
    }
    if options.tick.is_none() && matches!(tick, TickDuration::Unitless(MIN_TICK_FOR_SECONDS_HINT..)) {
        notes.push(
            "If the times are seconds, importing with `time_unit=seconds` gives rules that read better.".to_owned(),
        );
    }
    notes
}
