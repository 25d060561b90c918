//! Learns a model: rules on a part of the graph, their pooling on the rest, and then the rules on all of it.

use itertools::Itertools;
use rayon::prelude::*;

use super::budget::Budget;
use super::calibration::fit_calibrator;
use super::constant_rules::learn_constant_rules;
use super::episode::{Episode, PredictionTask, divide_by_time, group_arcs};
use super::path_rules::{PathRule, learn_path_rules};
use super::ranking::{Fold, fit_ranker};
use super::rule_index::RelationRules;
use super::scoring::Model;
use super::snapshot::{Domain, Event, Snapshot};
use super::swap_test::may_paths_predict;
use crate::Result;
use crate::search::RunContext;

/// A graph with fewer edges is held out in several folds, to give the pooling enough examples.
const MIN_EDGES_FOR_ONE_FOLD: usize = 6_000;
const MAX_FOLD_COUNT: usize = 5;

/// The total number of events in the snapshots of each stage of a forecasting model.
const MAX_SNAPSHOT_EVENTS: usize = 3_000_000;

/// Returns the model, and the snapshot of all `events`, which must be sorted. `has_strong_rule` means that some path
/// is known to predict edges, even if the swap test misses it.
pub(crate) fn fit_model(
    domain: Domain,
    events: &[Event],
    task: PredictionTask,
    has_strong_rule: bool,
    context: &RunContext,
) -> Result<(Model, Snapshot)> {
    context.start_stage("learning rules that predict", None);
    let budget = Budget::new(events.len());
    let mut learner = RuleLearner { domain, events, task, budget, has_strong_rule, context };
    let (snapshot, paths, folds) =
        if task.is_timed() { learner.hold_out_latest()? } else { learner.hold_out_random()? };
    context.start_stage("fitting the pooling of rules", None);
    let episodes = folds.iter().flat_map(|fold| &fold.episodes).collect_vec();
    let answer_count: usize = episodes.iter().map(|episode| episode.answers.entries().len()).sum();
    let arc_count: usize = episodes.iter().map(|episode| episode.snapshot.neighbours.len()).sum();
    let held_out_ratio = answer_count.max(1) as f64 / arc_count.max(1) as f64;
    let count_adjacent = |Episode { snapshot, answers }: &&Episode| {
        answers
            .entries()
            .iter()
            .filter(|&&(node, answer)| !task.is_timed() && snapshot.is_adjacent(node, answer))
            .count()
    };
    let adjacent_share = episodes.iter().map(count_adjacent).sum::<usize>() as f64 / answer_count.max(1) as f64;
    let (ranker, question_work) = fit_ranker(&folds, &budget, task, context)?;
    let (calibrator, odds_curve) = fit_calibrator(&folds, &ranker, held_out_ratio as f32, (&budget, task), context)?;
    drop(folds);
    let rules = learner.add_constant_rules(&paths, &snapshot, &learner.budget)?;
    let (budget, networks) = (learner.budget, [ranker, calibrator]);
    Ok((Model { task, budget, rules, networks, odds_curve, held_out_ratio, adjacent_share, question_work }, snapshot))
}

/// The snapshot of all events, the path rules of the final model, and folds whose rules have not seen their answers.
type LearnedRules = (Snapshot, Vec<Vec<PathRule>>, Vec<Fold>);

struct RuleLearner<'a> {
    domain: Domain,
    events: &'a [Event],
    task: PredictionTask,
    budget: Budget,
    has_strong_rule: bool,
    context: &'a RunContext,
}

impl RuleLearner<'_> {
    /// Leaves the budget only the priors, if paths do not predict the answers of `episodes`.
    fn apply_swap_test(&mut self, episodes: &[Episode]) -> Result<()> {
        if !self.has_strong_rule && !may_paths_predict(episodes, self.task, self.context)? {
            self.budget = self.budget.restrict_to_priors();
        }
        Ok(())
    }

    fn hold_out_random(&mut self) -> Result<LearnedRules> {
        let Self { domain, events, task, context, .. } = *self;
        let snapshot = Snapshot::new(domain, events);
        let whole_graph = [Episode { answers: group_arcs(domain, snapshot.iter_arcs()), snapshot }];
        self.apply_swap_test(&whole_graph)?;
        let fold_count = (MIN_EDGES_FOR_ONE_FOLD / events.len().max(1)).clamp(1, MAX_FOLD_COUNT);
        let budget = self.budget.divide_learning(if fold_count > 1 { fold_count + 1 } else { 1 });
        let (mut paths, mut folds) = (Vec::new(), Vec::new());
        for fold in 0..fold_count {
            let mut episode = Episode::from_fold(domain, events, task, fold);
            let held_out = std::mem::replace(&mut episode.answers, group_arcs(domain, episode.snapshot.iter_arcs()));
            paths = learn_path_rules(domain, task, std::slice::from_ref(&episode), None, &budget, context)?;
            episode.answers = held_out;
            folds.push(Fold {
                rules: self.add_constant_rules(&paths, &episode.snapshot, &budget)?,
                episodes: vec![episode],
            });
        }
        // In a larger graph, a further tenth of the edges adds too few bodies to repeat their discovery.
        let proposals = (fold_count == 1).then_some(&paths[..]);
        let paths = learn_path_rules(domain, task, &whole_graph, proposals, &budget.divide_learning(2), context)?;
        let [Episode { snapshot, .. }] = whole_graph;
        Ok((snapshot, paths, folds))
    }

    /// Path rules are measured on how they predict windows in the middle of the history, and the last fifth of the events
    /// is held out.
    fn hold_out_latest(&mut self) -> Result<LearnedRules> {
        let Self { domain, events, task, context, .. } = *self;
        let create_episodes = |range, max_count: usize| {
            let windows =
                divide_by_time(events, range, max_count.min(MAX_SNAPSHOT_EVENTS / events.len().max(1)).max(2));
            let create_episode =
                |window| context.check_cancelled().map(|()| Episode::from_window(domain, events, task, window));
            context.install(|| windows.into_par_iter().map(create_episode).collect::<Result<Vec<_>>>())
        };
        let held_out_start = events.len() * 4 / 5;
        let episodes = create_episodes(events.len() / 4..held_out_start, 12)?;
        self.apply_swap_test(&episodes)?;
        let paths = learn_path_rules(domain, task, &episodes, None, &self.budget, context)?;
        drop(episodes);
        let episodes = create_episodes(held_out_start..events.len(), if task.allows_repeats() { 64 } else { 4 })?;
        let mut folds = Vec::new();
        if let Some(first) = episodes.first() {
            folds.push(Fold { rules: self.add_constant_rules(&paths, &first.snapshot, &self.budget)?, episodes });
        }
        context.check_cancelled()?;
        Ok((Snapshot::new(domain, events), paths, folds))
    }

    fn add_constant_rules(
        &self,
        paths: &[Vec<PathRule>],
        snapshot: &Snapshot,
        budget: &Budget,
    ) -> Result<Vec<RelationRules>> {
        let constants = learn_constant_rules(snapshot, budget, self.context)?;
        Ok(paths.iter().zip(constants).map(|(paths, constants)| RelationRules::new(paths.clone(), constants)).collect())
    }
}
