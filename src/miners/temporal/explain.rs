//! Explains stored events and rules, and lists their matches.

use itertools::Itertools;

use super::event::Event;
use super::matches_sql::MatchSqlGenerator;
use super::measures::Measures;
use super::options::RunSettings;
use super::replay::Replay;
use super::sentence::{describe_event, describe_lag, describe_rule, format_lag};
use super::storage::Rule;
use crate::Result;
use crate::report::{Describer, Expectation, Explanation, MatchOptions, MatchSummary, RowSink, Value};
use crate::store::{ResultKind, Run, Store, StoredResult};
use crate::text::{format_count, format_number, format_observed_share, format_share};

pub(super) const NOT_FOLLOWED: &str = "not followed";

pub(super) fn create_describer<'a>(store: &'a Store, run: &Run) -> Result<Describer<'a>> {
    let lag = describe_lag(&RunSettings::from_run(run)?)?;
    Ok(Box::new(move |kind, id| {
        if kind == ResultKind::Pattern {
            return Ok(describe_event(&Event::load(store, id)?).into());
        }
        let rule = Rule::load(store, id)?;
        Ok(describe_rule(&Event::load(store, rule.antecedent_id)?, &Event::load(store, rule.consequent_id)?, &lag)
            .into())
    }))
}

pub(super) fn explain_event(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let settings = RunSettings::from_run(&result.run)?;
    let (event, support) = Event::load_with_support(store, result.id)?;
    let share = format_share(support, settings.count_candidate_ticks());
    Ok(Explanation {
        notation: event.to_string(),
        sentence: describe_event(&event),
        measures: format!("happens in {share} pairs of a candidate and a tick"),
        details: get_simulation_caveat(&[&event]).into_iter().collect(),
        sql: Some(MatchSqlGenerator::new(&result.run, &settings)?.generate_event_sql(&event)),
    })
}

pub(super) fn explain_rule(store: &Store, result: &StoredResult) -> Result<Explanation> {
    const SELECT_MAXIMAL: &str = "SELECT maximal FROM lode_temporal_rules WHERE rule_id = ?";
    let (settings, rule) = (RunSettings::from_run(&result.run)?, Rule::load(store, result.id)?);
    let (antecedent, consequent) = (Event::load(store, rule.antecedent_id)?, Event::load(store, rule.consequent_id)?);
    let Measures { support, trigger_count, hit_count, same_tick_count, expected_support, lift, .. } = rule.measures;
    let is_maximal: Option<bool> =
        store.connection().prepare_cached(SELECT_MAXIMAL)?.query_one([rule.id], |row| row.get(0))?;
    let details = [
        match expected_support {
            Some(_) => format!("{} triggers were followed in time.", format_share(hit_count, trigger_count)),
            None => format!(
                "{} triggers were followed in time, against {:.1}% of all ticks at which a candidate had an edge.",
                format_share(hit_count, trigger_count),
                100.0 * rule.measures.get_hit_rate() / lift
            ),
        },
        format!(
            "Triggers that the same tick answers count once, which leaves a support of {}.",
            format_number(support)
        ),
        format!(
            "At {} triggers the consequent already held in the same tick.",
            format_share(same_tick_count, trigger_count)
        ),
        match is_maximal {
            Some(true) => "It is maximal: no other valid rule refines both of its sides.",
            Some(false) => "It is not maximal: another valid rule refines both of its sides.",
            None => "The run did not finish, so it is not known whether the rule is maximal.",
        }
        .to_owned(),
    ];
    Ok(Explanation {
        notation: format!("{antecedent} => {}", consequent.format_notation(antecedent.count_neighbours())),
        sentence: describe_rule(&antecedent, &consequent, &describe_lag(&settings)?),
        measures: describe_measures(&rule, &settings),
        details: details
            .into_iter()
            .chain(describe_timing(&rule, &settings))
            .chain(get_simulation_caveat(&[&antecedent, &consequent]))
            .collect(),
        sql: Some(MatchSqlGenerator::new(&result.run, &settings)?.generate_rule_sql(&antecedent, &consequent)),
    })
}

/// Example: `94 of 119 (79%), where 25% is expected, lift 3.2, at 12 nodes`
pub(super) fn describe_measures(rule: &Rule, settings: &RunSettings) -> String {
    let Measures { support, trigger_count, focus_node_count, expected_support, lift, .. } = rule.measures;
    let share = match expected_support {
        Some(expected_support) => format_observed_share(support, trigger_count, expected_support),
        None => format_share(support, trigger_count),
    };
    let lift = if lift.is_nan() { String::new() } else { format!(", lift {lift:.1}") };
    // With event ticks, the sentence does not state the duration of the lag.
    match rule.timing.filter(|_| settings.has_event_ticks()) {
        Some(timing) => format!("{share}{lift}, median lag {}", format_lag(timing.median_lag, settings)),
        None => format!("{share}{lift}, at {}", format_count(focus_node_count, "node", "nodes")),
    }
}

/// Returns sentences on the lags of `rule` and on its censored triggers.
pub(super) fn describe_timing(rule: &Rule, settings: &RunSettings) -> Vec<String> {
    let Some(timing) = rule.timing else { return Vec::new() };
    let [median_lag, high_lag] = [timing.median_lag, timing.high_lag].map(|lag| format_lag(lag, settings));
    let censored_count = rule.measures.trigger_count - timing.uncensored_trigger_count;
    let censoring = (censored_count > 0 && timing.uncensored_trigger_count > 0).then(|| {
        format!(
            "Without the {} whose window passes the end of the data, it holds in {}.",
            format_count(censored_count, "trigger", "triggers"),
            format_share(timing.uncensored_support, timing.uncensored_trigger_count)
        )
    });
    [format!("Half of the lags are at most {median_lag}, and 90% at most {high_lag}.")]
        .into_iter()
        .chain(censoring)
        .collect()
}

/// Returns how dual simulation differs from subgraph isomorphism for `events`, if it does.
fn get_simulation_caveat(events: &[&Event]) -> Option<String> {
    let caveat = if events.iter().any(|event| event.has_cycle()) {
        "A cycle in an event need not close in the graph: each node only needs a partner along each of its edges."
    } else if events.iter().any(|event| !event.nodes.iter().all_unique()) {
        "Two nodes of an event that have the same label may be the same node of the graph."
    } else {
        return None;
    };
    Some(caveat.to_owned())
}

pub(super) fn list_event_matches(
    store: &Store,
    result: &StoredResult,
    options: MatchOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let mut replay = Replay::from_mined_data(store, &result.run)?;
    sink.write_header(&["node", "time"])?;
    let mut matches = replay.list_event_matches(result.id)?.into_iter().take(to_max_row_count(options.limit));
    matches.try_for_each(|(node, tick)| sink.write_row(vec![replay.format_node(node), replay.format_tick(tick)]))
}

/// Lists the minimal occurrences, or with `options.exceptions` the triggers without a consequent.
pub(super) fn list_rule_matches(
    store: &Store,
    result: &StoredResult,
    options: MatchOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let mut replay = Replay::from_mined_data(store, &result.run)?;
    let mut triggers = replay.list_triggers(&Rule::load(store, result.id)?)?;
    if options.exceptions {
        triggers.retain(|trigger| trigger.consequent_tick.is_none());
        sink.write_header(&["node", "triggered", "outcome"])?;
    } else {
        triggers.retain(|trigger| trigger.is_minimal);
        sink.write_header(&["node", "triggered", "followed", "lag"])?;
    }
    triggers.into_iter().take(to_max_row_count(options.limit)).try_for_each(|trigger| {
        let mut row = vec![replay.format_node(trigger.node), replay.format_tick(trigger.tick)];
        match trigger.consequent_tick {
            Some(tick) => row.extend([replay.format_tick(tick), Value::Integer((tick.0 - trigger.tick.0).into())]),
            None => row.push(if trigger.is_censored { "still open" } else { NOT_FOLLOWED }.into()),
        }
        sink.write_row(row)
    })
}

/// Accounts for every trigger of a rule: it is a match, an exception, or shares its consequent with a later trigger.
pub(super) fn summarise_matches(store: &Store, result: &StoredResult, exceptions: bool) -> Result<MatchSummary> {
    if result.kind != ResultKind::Rule {
        return Ok(MatchSummary::default());
    }
    let Measures { support, trigger_count, hit_count, .. } = Rule::load(store, result.id)?.measures;
    let remark = (hit_count > support && !exceptions).then(|| {
        format!(
            "Of {}, {} count as matches and {} as exceptions. The other {} followed too, but by an event that counts \
             for a later trigger.",
            format_count(trigger_count, "trigger", "triggers"),
            format_number(support),
            format_number(trigger_count - hit_count),
            format_count(hit_count - support, "was", "were"),
        )
    });
    Ok(MatchSummary { row_count: None, remark })
}

pub(super) fn prepare_expectation(store: &Store, rule: &StoredResult) -> Result<Expectation> {
    let sentence = describe_event(&Event::load(store, Rule::load(store, rule.id)?.consequent_id)?);
    let event = sentence.trim_end_matches('.').to_owned();
    Ok(Box::new(move |row| match row {
        [_, time, outcome] if *outcome == NOT_FOLLOWED.into() => Some(format!("\"{event}\" after {time}")),
        _ => None,
    }))
}

pub(super) fn to_max_row_count(limit: Option<u64>) -> usize {
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}
