//! Recounts the sequences and rules of a run in shuffled graphs.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evaluation::RuleEvaluator;
use super::explain::SequenceReplay;
use super::outcomes::list_outcomes;
use super::search::Steps;
use super::storage::{StoredSequence, load_sequences};
use crate::Result;
use crate::graph::Graph;
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::storage::Rule;
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::search::RunContext;
use crate::statistics::{NullModel, SignificanceOptions};
use crate::store::{Run, Store};

struct SequenceCounter {
    settings: RunSettings,
    sequences: BTreeMap<i64, StoredSequence>,
    rules: Vec<Rule>,
}

pub(in crate::miners::temporal) fn prepare_recount(store: &Store, run: &Run) -> Result<RecountGroup> {
    let mut settings = RunSettings::from_run(run)?;
    settings.options.significance = SignificanceOptions::default();
    let (sequences, rules) = (load_sequences(store, run)?, Rule::list_ranked(store, run, None, None)?);
    let result_ids = sequences.keys().copied().chain(rules.iter().map(|rule| rule.id)).collect();
    let counter = Box::new(SequenceCounter { settings, sequences, rules });
    Ok(RecountGroup { null_model: NullModel::Times, result_ids, counter })
}

impl SupportCounter for SequenceCounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let replay = SequenceReplay::new(graph.clone(), self.settings.clone(), self.settings.time_span, context)?;
        let search = replay.to_search();
        let (mut level, mut min_ln_p_value) = (search.list_events(), 0.0_f64);
        let (evaluator, mut rule_supports) = (RuleEvaluator::new(search, &level), FxHashMap::default());
        for step_count in 1..=self.settings.get_max_steps() {
            if step_count > 1 {
                level = search.generate_next_level(&level)?;
            }
            for antecedent in &level {
                evaluator.visit_rules(antecedent, |rule| {
                    rule_supports.insert((rule.steps.clone(), rule.consequent), rule.support);
                    min_ln_p_value = evaluator.find_min_ln_p_value(rule, min_ln_p_value);
                })?;
            }
        }

        let (mut matches, mut supports) = (BTreeMap::new(), Vec::new());
        for (id, sequence) in &self.sequences {
            context.check_cancelled()?;
            supports.push(search.count_support(matches.entry(id).or_insert(replay.match_steps(&sequence.steps))));
        }
        for rule in &self.rules {
            context.check_cancelled()?;
            let steps = self.sequences[&rule.antecedent_id].steps.iter().map(|step| replay.find_symbol(step));
            let consequent = replay.find_symbol(&self.sequences[&rule.consequent_id].steps[0]);
            let known_support =
                steps.collect::<Option<Steps>>().zip(consequent).and_then(|key| rule_supports.get(&key));
            supports.push(known_support.copied().unwrap_or_else(|| {
                let outcomes = list_outcomes(&replay.timelines, &matches[&rule.antecedent_id], consequent);
                outcomes.iter().filter(|outcome| outcome.is_minimal).count() as u64
            }));
        }
        Ok(Recount { supports, min_ln_p_value: Some(min_ln_p_value) })
    }
}
