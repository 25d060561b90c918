//! One run on sequences: selects the support, searches, and stores each level.

use rustc_hash::FxHashMap;

use super::case_log::CaseLog;
use super::evaluation::{RuleEvaluator, SequenceRule};
use super::highlights::HighlightCandidates;
use super::hints::diagnose_empty_result;
use super::maximality::find_maximal;
use super::search::{Sequence, SequenceSearch, Steps};
use super::selection::{PreparedSearch, list_alternatives, select_alternative};
use super::storage::{self, RowFormatter};
use super::timelines::SymbolId;
use super::variants::build_variant_graph;
use crate::graph::Graph;
use crate::miners::temporal::options::{MINER_NAME, RunSettings};
use crate::miners::temporal::resolve::build_notes;
use crate::miners::temporal::run_input::RunInput;
use crate::miners::temporal::search::{FREQUENT_EVENT_COUNT, run_after_stop};
use crate::miners::temporal::storage::write_maximal_ids;
use crate::search::{HIGHLIGHT_COUNT, RunContext, Scored, TopK};
use crate::store::{ResultWriter, RowBatch, Run, RunBuilder, RunSpec};
use crate::text::format_count;
use crate::{Error, Result};

/// Prepares the search that `settings` describe, or the best alternative if the request leaves the choice open.
pub(in crate::miners::temporal) fn prepare_and_record_run(
    run_builder: RunBuilder,
    request: RunInput,
    graph: &Graph,
    settings: RunSettings,
) -> Result<Run> {
    let alternatives = if settings.is_case_log { Vec::new() } else { list_alternatives(graph, request.options)? };
    let prepared = run_builder.run_with_limits(|context| {
        let prepared = match select_alternative(graph, alternatives, context)? {
            Some((_, prepared)) => prepared,
            None => PreparedSearch::new(graph, settings.clone(), context)?,
        };
        prepared.resolve_min_support(context)
    });
    record_run(run_builder, request, (graph, None), settings, prepared)
}

/// Searches one case of each variant.
pub(in crate::miners::temporal) fn record_case_run(
    run_builder: RunBuilder,
    request: RunInput,
    cases: &mut CaseLog,
) -> Result<Run> {
    let (graph, settings) = (&build_variant_graph(&cases.variants, &cases.settings), cases.settings.clone());
    let weights = cases.variants.iter().map(|variant| variant.cases.len() as u32).collect();
    let prepared = run_builder.run_with_limits(|context| {
        PreparedSearch::new(graph, settings.clone(), context)?.with_weights(weights).resolve_min_support(context)
    });
    record_run(run_builder, request, (graph, Some(cases)), settings, prepared)
}

/// `cases` is set if `graph` is that of its variants. `settings` are recorded if the search could not be `prepared`.
pub(in crate::miners::temporal) fn record_run(
    run_builder: RunBuilder,
    request: RunInput,
    (graph, cases): (&Graph, Option<&mut CaseLog>),
    settings: RunSettings,
    prepared: Result<PreparedSearch>,
) -> Result<Run> {
    let settings = &prepared.as_ref().map_or(settings, |prepared| prepared.settings.clone());
    let spec = RunSpec { graph: request.graph, miner: MINER_NAME, options: settings, parent: None };
    run_builder.record(&spec, prepared, |prepared, writer, context| {
        if settings.get_alpha().is_some() {
            writer.set_significance(request.options.significance);
        }
        build_notes(request.options, settings).into_iter().for_each(|note| writer.add_note(note));
        let search = prepared.to_search(context);
        let Some(reason) = prepared.stop_reason else {
            return search_levels(request, (graph, cases), search, settings.get_max_steps(), writer);
        };
        let search_events = |context: &RunContext| {
            search_levels(request, (graph, cases), SequenceSearch { context, ..search }, 1, writer)
        };
        if run_after_stop(context, search_events)? {
            writer.add_note("Threshold selection was stopped, so the run holds only single events and their rules.");
        }
        Err(Error::Stopped(reason))
    })
}

/// What a search has stored so far.
struct LevelWriter<'a, 'store> {
    cases: Option<&'a mut CaseLog<'store>>,
    formatter: RowFormatter<'a>,
    /// The pattern id of each frequent single step.
    event_ids: FxHashMap<SymbolId, i64>,
    top_patterns: TopK<Scored<()>>,
    candidates: HighlightCandidates,
    /// The steps and the consequent of each valid rule, and the ids of those that are stored.
    valid_rules: Vec<Steps>,
    rule_ids: Vec<i64>,
    /// With `maximal`: the valid rules of each antecedent id, which are stored at the end.
    pending_rules: Vec<(i64, Vec<SequenceRule>)>,
    complete_step_count: usize,
}

fn search_levels(
    request: RunInput,
    (graph, cases): (&Graph, Option<&mut CaseLog>),
    search: SequenceSearch,
    max_steps: usize,
    writer: &mut ResultWriter,
) -> Result<()> {
    let settings: &RunSettings = search.settings;
    let mut levels = LevelWriter {
        cases,
        formatter: RowFormatter { graph, timelines: search.timelines, settings },
        event_ids: FxHashMap::default(),
        top_patterns: TopK::new(HIGHLIGHT_COUNT),
        candidates: HighlightCandidates::new(settings.get_alpha()),
        valid_rules: Vec::new(),
        rule_ids: Vec::new(),
        pending_rules: Vec::new(),
        complete_step_count: 0,
    };
    let mut outcome = levels.store_levels(search, max_steps, writer);
    if outcome.is_ok() {
        outcome = levels.store_maximal_rules(search, writer);
    } else if matches!(outcome, Err(Error::Stopped(_))) && levels.complete_step_count > 0 {
        let rules = match settings.options.maximal {
            false => "all their rules",
            true if run_after_stop(search.context, |context| {
                levels.store_maximal_rules(SequenceSearch { context, ..search }, writer)
            })? =>
            {
                "the rules that are maximal among theirs"
            }
            true => "some of the rules that are maximal among theirs",
        };
        let steps = format_count(levels.complete_step_count as u64, "event", "events");
        writer.add_note(format!("The run holds all sequences of up to {steps}, and {rules}."));
    }
    let pattern_ids = levels.top_patterns.into_sorted_vec().into_iter().map(|pattern| pattern.id);
    if settings.get_min_confidence().is_some() {
        writer.set_frequent_patterns(pattern_ids.take(FREQUENT_EVENT_COUNT));
        writer.set_highlights(levels.candidates.select_entries(levels.formatter, search)?);
    } else {
        writer.set_highlights(pattern_ids);
    }
    outcome?;
    if levels.valid_rules.is_empty() && (levels.event_ids.is_empty() || settings.get_min_confidence().is_some()) {
        writer.add_note(diagnose_empty_result(request, search)?);
    }
    Ok(())
}

impl LevelWriter<'_, '_> {
    fn store_levels(&mut self, search: SequenceSearch, max_steps: usize, writer: &mut ResultWriter) -> Result<()> {
        let mut level = search.list_events();
        let evaluator = RuleEvaluator::new(search, &level);
        while !level.is_empty() {
            let step_count = self.complete_step_count + 1;
            search.context.start_stage(format!("sequences of length {step_count}"), Some(level.len() as u64));
            let first_id = writer.next_id();
            self.store_sequences(&level, writer)?;
            if step_count == 1 {
                self.event_ids.extend(level.iter().map(|event| event.steps[0]).zip(first_id..));
            }
            let (mut level_rules, mut level_pending_rules) = (Vec::new(), Vec::new());
            search.context.par_map_ordered(
                level.iter().zip(first_id..),
                |(antecedent, id)| Ok((id, evaluator.list_rules(antecedent)?)),
                |(id, rules)| {
                    level_rules.extend(
                        rules.iter().map(|rule| rule.antecedent.iter().copied().chain([rule.consequent]).collect()),
                    );
                    if !search.settings.options.maximal {
                        return self.store_rules(id, rules, search, writer);
                    }
                    level_pending_rules.push((id, rules));
                    Ok(())
                },
            )?;
            self.valid_rules.append(&mut level_rules);
            self.pending_rules.append(&mut level_pending_rules);
            self.complete_step_count = step_count;
            level = if step_count < max_steps { search.generate_next_level(&level)? } else { Vec::new() };
        }
        Ok(())
    }

    /// Marks the maximal rules of the complete levels, or with `maximal` stores only them.
    fn store_maximal_rules(&mut self, search: SequenceSearch, writer: &mut ResultWriter) -> Result<()> {
        let context = search.context;
        let mut is_maximal = find_maximal(&self.valid_rules, self.formatter, context)?.into_iter();
        if !self.formatter.settings.options.maximal {
            self.rule_ids.retain(|_| is_maximal.next() == Some(true));
            return write_maximal_ids(&self.rule_ids, writer, context);
        }
        std::mem::take(&mut self.pending_rules).into_iter().try_for_each(|(id, mut rules)| {
            context.check_cancelled()?;
            rules.retain(|_| is_maximal.next() == Some(true));
            self.store_rules(id, rules, search, writer)
        })
    }

    fn store_sequences(&mut self, level: &[Sequence], writer: &mut ResultWriter) -> Result<()> {
        for sequences in level.chunks(RowBatch::CAPACITY) {
            let ids = sequences.iter().zip(writer.next_id()..);
            self.top_patterns.extend(ids.map(|(sequence, id)| Scored { score: sequence.support as f64, id, item: () }));
            writer.write_results(self.formatter.build_pattern_batch(sequences)?)?;
        }
        Ok(())
    }

    fn store_rules(
        &mut self,
        antecedent_id: i64,
        mut rules: Vec<SequenceRule>,
        search: SequenceSearch,
        writer: &mut ResultWriter,
    ) -> Result<()> {
        if rules.is_empty() {
            return Ok(());
        }
        if let Some(cases) = &mut self.cases {
            cases.measure_lags(&mut rules, self.formatter, search)?;
        }
        let variants = self.cases.as_ref().map_or(&[][..], |cases| &cases.variants);
        let first_id = writer.write_results(storage::build_rule_batch(antecedent_id, &rules, &self.event_ids))?;
        self.rule_ids.extend(first_id..first_id + rules.len() as i64);
        for (rule, id) in rules.into_iter().zip(first_id..) {
            let anomaly = self.formatter.build_anomaly_batch(id, &rule, variants)?;
            let anomaly_id = anomaly.map(|batch| writer.write_results(batch)).transpose()?;
            self.candidates.add_rule(id, rule, anomaly_id);
        }
        Ok(())
    }
}
