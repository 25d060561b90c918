//! Measures the predictions of a run on later data, by their time-aware filtered mean reciprocal rank.
//!
//! A *query* is a step of a subject that has an earlier observation in whose window it lies. With `shared=2` it is any
//! step, and asks for the partner. The other answers in the same tick are removed before its rank is taken, and equal
//! scores get their mean rank.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::explain::SequenceReplay;
use super::predictions::SequenceModel;
use super::step::Role;
use super::timelines::{SymbolId, Timelines};
use crate::graph::NodeId;
use crate::graph::ticks::get_time_span;
use crate::miners::temporal::error::TemporalError;
use crate::miners::temporal::options::RunSettings;
use crate::prediction::{EvaluationOptions, RuleScope};
use crate::report::{RowSink, Value};
use crate::search::{Limits, RunContext};
use crate::store::Store;
use crate::{Error, Result};

const HITS_AT: [f64; 2] = [1.0, 3.0];

/// A symbol, and the partner of the subject.
type Answer = (SymbolId, NodeId);

/// The probability from the rules, and the count of the baseline, which ranks the answers that no rule distinguishes.
type Score = (f64, u64);
type Scores = FxHashMap<Answer, Score>;

#[derive(Default)]
struct RankTotals {
    query_count: u64,
    reciprocal_sum: f64,
    hit_counts: [u64; HITS_AT.len()],
}

impl RankTotals {
    /// Adds one query for each of `answers`. `is_competitor` returns whether two answers compete, and each query has
    /// `candidate_count` possible answers.
    fn add_queries(
        &mut self,
        answers: &[Answer],
        scores: &Scores,
        candidate_count: usize,
        is_competitor: impl Fn(Answer, Answer) -> bool,
    ) {
        for &answer in answers {
            let score = scores.get(&answer).copied().unwrap_or_default();
            let competitors =
                scores.iter().filter(|&(&other, _)| is_competitor(answer, other) && !answers.contains(&other));
            let higher_count = competitors.clone().filter(|&(_, &other)| other > score).count();
            let tied_count = if score > Score::default() {
                competitors.filter(|&(_, &other)| other == score).count()
            } else {
                let true_count = answers.iter().filter(|&&other| is_competitor(answer, other)).count();
                candidate_count.saturating_sub(true_count + higher_count)
            };
            let rank = 1.0 + higher_count as f64 + tied_count as f64 / 2.0;
            self.query_count += 1;
            self.reciprocal_sum += rank.recip();
            self.hit_counts.iter_mut().zip(HITS_AT).for_each(|(count, limit)| *count += u64::from(rank <= limit));
        }
    }

    fn to_row(&self, predictor: &str) -> Vec<Value> {
        let means = [self.reciprocal_sum].into_iter().chain(self.hit_counts.map(|count| count as f64));
        let means = means.map(|sum| Value::Real(sum / self.query_count as f64));
        [predictor.into(), Value::Integer(self.query_count as i64)].into_iter().chain(means).collect()
    }
}

/// Calls `visit` for each candidate and tick, with its observations in that tick and those in whose window it lies.
fn visit_ticks(timelines: &Timelines, mut visit: impl FnMut(&[u32], &[u32]) -> Result<()>) -> Result<()> {
    let get_tick = |&index: &u32| u64::from(timelines.observations[index as usize].tick);
    let mut indices = (0..timelines.observations.len() as u32).collect_vec();
    let get_candidate = |&index: &u32| timelines.get_subject(index).candidate;
    for indices in indices.chunk_by_mut(|left, right| get_candidate(left) == get_candidate(right)) {
        indices.sort_by_key(get_tick);
        for same_tick in indices.chunk_by(|left, right| get_tick(left) == get_tick(right)) {
            let count_before =
                |lag: u64| indices.partition_point(|index| get_tick(index) + lag <= get_tick(&same_tick[0]));
            let triggers: Range<usize> =
                count_before(u64::from(timelines.window) + 1)..count_before(timelines.min_lag.max(1).into());
            visit(same_tick, indices.get(triggers).unwrap_or_default())?;
        }
    }
    Ok(())
}

/// Returns the id in `later` of each symbol of `mined`, and the role of each id. A symbol that `later` lacks gets a new
/// id, because it is still a possible wrong answer.
fn map_symbols(mined: &SequenceReplay, later: &SequenceReplay) -> (Vec<SymbolId>, Vec<Role>) {
    let mut roles = later.timelines.symbols.iter().map(|symbol| symbol.role).collect_vec();
    let ids = mined.timelines.symbols.iter().map(|symbol| {
        later.find_symbol(&symbol.to_step(&mined.graph)).unwrap_or_else(|| {
            roles.push(symbol.role);
            roles.len() as SymbolId - 1
        })
    });
    (ids.collect(), roles)
}

/// Counts how often each step directly follows each step in `timelines`, with the symbols mapped by `symbol_ids`.
fn count_transitions(timelines: &Timelines, symbol_ids: &[SymbolId]) -> FxHashMap<SymbolId, FxHashMap<SymbolId, u64>> {
    let list_symbols = |index: u32| timelines.get_symbols(index).iter().map(|&symbol| symbol_ids[symbol as usize]);
    let mut transitions = FxHashMap::<SymbolId, FxHashMap<SymbolId, u64>>::default();
    for ([previous, next], index) in timelines.observations.array_windows().zip(0..) {
        if previous.subject == next.subject {
            for (from, to) in list_symbols(index).cartesian_product(list_symbols(index + 1)) {
                *transitions.entry(from).or_default().entry(to).or_default() += 1;
            }
        }
    }
    transitions
}

/// Lists the ranks of the rules and of a baseline. The baseline is a first-order Markov chain on the mined data, or with
/// `shared=2` the number of the node's earlier edges to each partner.
pub(in crate::miners::temporal) fn score_predictions(
    store: &Store,
    scope: RuleScope,
    options: &EvaluationOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    let settings = RunSettings::from_run(scope.run)?;
    let graph_info = options.held_out.as_deref().map_or(Ok(scope.graph.clone()), |name| store.get_graph(Some(name)))?;
    let since = match options.since {
        None if graph_info == scope.run.graph => Some(
            settings
                .options
                .until
                .ok_or_else(|| Error::invalid_argument(TemporalError::NoHeldOutData(scope.run.id)))?,
        ),
        since => since,
    };
    let (graph, model) = (store.load_graph(&graph_info)?, SequenceModel::load(store, scope)?);
    let since = since.map_or(i64::MIN, |since| since.to_scaled_ceiling(graph.time_scale().decimals));
    let (has_partners, time_span) = (settings.options.has_partners(), get_time_span(&graph)?);
    let (mut rule_totals, mut baseline_totals) = (RankTotals::default(), RankTotals::default());
    RunContext::run_with_limits(limits, store.task(), |context| {
        let later = SequenceReplay::new(graph.clone(), settings.clone(), time_span, context)?;
        let mined =
            SequenceReplay::new(store.load_graph(&scope.run.graph)?, settings.clone(), settings.time_span, context)?;
        let (timelines, sequence_ids) = (&later.timelines, model.assign_sequences(&later)?);
        let (symbol_ids, roles) = map_symbols(&mined, &later);
        let transitions = count_transitions(&mined.timelines, &symbol_ids);
        let symbols: FxHashMap<i64, SymbolId> = (model.sequences.iter())
            .filter_map(|(&id, sequence)| Some((id, symbol_ids[mined.find_symbol(&sequence.steps[0])? as usize])))
            .collect();
        // With constants, the question is which neighbour comes next.
        let role = roles.first().copied().unwrap_or(Role::Constant);
        let has_role = |symbol: SymbolId| roles[symbol as usize] == role;
        let symbol_count = roles.iter().filter(|&&other| other == role).count();
        let candidate_count = if has_partners { graph.node_count() - 1 } else { symbol_count };
        let is_competitor =
            |answer: Answer, other: Answer| if has_partners { answer.0 == other.0 } else { has_role(other.0) };
        let (mut history, mut history_node) = (Scores::default(), None);
        visit_ticks(timelines, |observations, triggers| {
            context.check_cancelled()?;
            let get_partner = |index: u32| timelines.get_subject(index).partner;
            let node = timelines.get_subject(observations[0]).node;
            if history_node.replace(node) != Some(node) {
                history = Scores::default();
            }
            let steps = observations
                .iter()
                .flat_map(|&index| timelines.get_symbols(index).iter().map(move |&symbol| (index, symbol)));
            let answers = steps
                .filter(|&(_, symbol)| has_role(symbol))
                .map(|(index, symbol)| (symbol, get_partner(index)))
                .collect_vec();
            let time = timelines.get_occurrence(observations[0], timelines.get_symbols(observations[0])[0]).time;
            if time >= since && (has_partners || !triggers.is_empty()) {
                if !has_partners {
                    let previous_symbols = triggers.last().map_or_default(|&last| timelines.get_symbols(last));
                    let counts = previous_symbols.iter().filter_map(|symbol| transitions.get(symbol)).flatten();
                    history.clear();
                    counts.for_each(|(&symbol, count)| history.entry((symbol, node)).or_default().1 += count);
                }
                let mut scores = history.clone();
                for &trigger in triggers {
                    for prediction in model.get_predictions(sequence_ids[trigger as usize]) {
                        if let Some(&symbol) = symbols.get(&prediction.consequent_id) {
                            let (probability, _) = scores.entry((symbol, get_partner(trigger))).or_default();
                            *probability = probability.max(prediction.probability);
                        }
                    }
                }
                rule_totals.add_queries(&answers, &scores, candidate_count, is_competitor);
                baseline_totals.add_queries(&answers, &history, candidate_count, is_competitor);
            }
            answers.into_iter().for_each(|answer| history.entry(answer).or_default().1 += 1);
            Ok(())
        })
    })?;
    if rule_totals.query_count == 0 {
        let last_time = graph.time_scale().format_time(time_span.1);
        return Err(Error::invalid_argument(TemporalError::NoCompleteWindow { last_time }));
    }
    sink.write_header(&["predictor", "queries", "mrr", "hits_at_1", "hits_at_3"])?;
    sink.write_row(rule_totals.to_row("rules"))?;
    sink.write_row(baseline_totals.to_row(if has_partners { "frequent partners" } else { "first-order Markov" }))?;
    Ok(Vec::new())
}
