//! The level loop. The patterns and rules of each level are stored before the next is counted.

use std::cmp::Reverse;

use itertools::Itertools;

use super::beam::Beam;
use super::counter::PairCounter;
use super::implication::Implications;
use super::items::Items;
use super::level::{Frontier, Level};
use super::level_plan::LevelPlanner;
use super::ranking::RuleRanking;
use super::rules::{FoundRule, RuleGenerator, RuleScorer, RuleWeights};
use super::screening::Screening;
use super::significance::RuleTester;
use super::storage::{PatternWriter, RULES};
use crate::levelwise::{Lattice, search_levels};
use crate::miners::tree_queries::focus_options::DEFAULT_MAX_CONDITIONS;
use crate::miners::tree_queries::options::Options;
use crate::search::{Ratio, RunContext};
use crate::statistics::{HypothesisLayer, TestResult};
use crate::store::{ResultWriter, RowBatch};
use crate::text::{format_count, format_number, to_plural};
use crate::{Error, Result};

/// Without `max_conditions`, an exhaustive search skips a level whose estimated cost is above this.
const MAX_OPTIONAL_LEVEL_COST: f64 = 3e9;

/// In a level of at most this many conjunctions, a selective search keeps every rule that improves on the simpler ones.
const MAX_UNFILTERED_CONJUNCTIONS: usize = 1_000;

/// A rule's score approximates the negated logarithm of its p-value. A rule is not tested if its score is this far below
/// what a selective search requires.
const MAX_SCORE_DEFICIT: f64 = 3.0;

/// The number of patterns that describe the graph in a summary without findings.
const FREQUENT_PATTERN_COUNT: usize = 5;

/// Each level has one template, which is identified by the number of premises of its rules. A further condition
/// specialises it, so all of them belong to the first pass of the outer loop.
struct ConjunctionLattice {
    max_conditions: usize,
}

impl Lattice for ConjunctionLattice {
    type Template = usize;

    fn list_most_general(&mut self, _node_count: usize) -> Vec<usize> {
        vec![1]
    }

    fn list_children(&self, &size: &usize) -> Vec<usize> {
        Vec::from_iter((size < self.max_conditions).then_some(size + 1))
    }
}

pub(super) struct FocusedSearch<'a, 'w> {
    items: &'a Items<'a>,
    options: &'a Options,
    result_writer: &'a mut ResultWriter<'w>,
    context: &'a RunContext,
    planner: LevelPlanner<'a>,
    pattern_writer: PatternWriter<'a>,
    /// The ascending items of the only antecedent, if the user gave one.
    antecedent: Option<&'a [u32]>,
    ranking: RuleRanking,
    first_id: i64,
    rule_count: usize,
    /// The number of premises up to which all rules are stored.
    complete_size: usize,
    /// For each number of premises at which the beam excluded items: that number, and the beam's width.
    beam_widths: Vec<(usize, u32)>,
    /// For each number of premises at which the screening excluded rules: that number, and the number of tested rules.
    test_counts: Vec<(usize, usize)>,
}

impl<'a, 'w> FocusedSearch<'a, 'w> {
    pub(super) fn new(
        items: &'a Items<'a>,
        options: &'a Options,
        antecedent: Option<&'a [u32]>,
        planner: LevelPlanner<'a>,
        result_writer: &'a mut ResultWriter<'w>,
        context: &'a RunContext,
    ) -> Result<Self> {
        Ok(Self {
            items,
            options,
            context,
            pattern_writer: PatternWriter::new(items, planner.conditions.clone(), result_writer)?,
            planner,
            antecedent,
            ranking: RuleRanking::new(items.is_basket_data()),
            first_id: result_writer.next_id(),
            result_writer,
            rule_count: 0,
            complete_size: 0,
            beam_widths: Vec::new(),
            test_counts: Vec::new(),
        })
    }

    /// Searches, and sets the summary. Returns the number of conditions up to which rules were searched.
    pub(super) fn run(mut self) -> Result<usize> {
        let mut implications = Implications::default();
        let outcome = self.search_levels(&mut implications);
        let Self { items, result_writer, .. } = self;
        if result_writer.is_dry_run() || outcome.as_ref().is_err_and(|error| !matches!(error, Error::Stopped(_))) {
            return outcome;
        }
        self.planner.statement_log.write(result_writer, self.planner.conditions.get_dialect())?;
        let nouns = to_plural(&items.graph.get_noun(items.graph.focus_type));
        let [node_count, item_count] = [items.graph.count_focus_nodes(), items.items.len()].map(|count| count as u64);
        let mut note = format!(
            "It examined {} on {} {nouns}.",
            format_count(item_count, "condition", "conditions"),
            format_number(node_count)
        );
        for (size, width) in self.beam_widths {
            note += &format!(" Rules with {size} conditions use the {width} most promising.");
        }
        for (size, count) in self.test_counts {
            let [conditions, count] =
                [format_count(size as u64, "condition", "conditions"), format_number(count as u64)];
            note += &format!(" Of the rules with {conditions}, it tested the {count} most promising.");
        }
        result_writer.add_note(note);
        let highlights =
            self.ranking.select_highlights(items, &implications, &self.pattern_writer, result_writer.next_id());
        if outcome.is_err() {
            result_writer.add_note(match self.complete_size {
                0 => "It holds only some of the results with one condition.".to_owned(),
                size => {
                    format!("It holds all rules with up to {}.", format_count(size as u64, "condition", "conditions"))
                }
            });
        } else if item_count == 0 {
            let support = items.min_support;
            let hint = if support > 2 {
                format!(" Try `min_support={}`.", (support.min(node_count) / 4).max(2))
            } else {
                String::new()
            };
            result_writer.add_note(format!(
                "No attribute or linked node is common to {} of them.{hint}",
                format_number(support)
            ));
        } else if !items.items[0].is_conclusion {
            result_writer.add_note(
                "No frequent condition matches `conclusion`. Try a lower `min_support` or a higher `max_depth`.",
            );
        } else if highlights.is_empty()
            && self.options.get_min_confidence().is_some_and(|confidence| confidence != Ratio::ZERO)
        {
            let reason = if self.rule_count == 0 {
                if self.options.focus.selective {
                    "No confident rule stands out"
                } else {
                    "No rule is confident enough"
                }
            } else {
                "No rule has a large effect that chance and the dependencies between columns do not explain"
            };
            result_writer.add_note(format!("{reason}. A lower `min_confidence` finds rules for rarer conclusions."));
        }
        result_writer.set_highlights(highlights);
        let is_basket_data = items.is_basket_data();
        let is_informative = |&id: &usize| {
            u64::from(items.items[id].support) < node_count
                && !items.is_range(id as u32)
                && !items.items[id].is_record_specific
        };
        let get_priority = |&id: &usize| (items.items[id].condition.steps.len(), Reverse(items.items[id].support));
        let informative = (0..items.items.len()).filter(is_informative).sorted_by_key(get_priority);
        let informative = informative.unique_by(|&id| (items.items[id].feature, is_basket_data.then_some(id)));
        let ids = self.pattern_writer.ids.get(1).map_or(&[][..], Vec::as_slice);
        result_writer
            .set_frequent_patterns(informative.filter_map(|id| ids.get(id).copied()).take(FREQUENT_PATTERN_COUNT));
        outcome
    }

    /// Sets `implications` once the pairs are counted.
    fn search_levels(&mut self, implications: &mut Implications) -> Result<usize> {
        let (items, context, focus) = (self.items, self.context, &self.options.focus);
        let (antecedent, is_selective) = (self.antecedent, self.is_selective());
        let (counter, scorer) = (PairCounter::new(items), RuleScorer::new(items.graph.count_focus_nodes()));
        let mut levels = self.planner.count_first_levels()?;
        self.pattern_writer.write_patterns(&levels[1], |_| true, self.result_writer, context)?;
        let max_conditions = focus.max_conditions.unwrap_or(DEFAULT_MAX_CONDITIONS);
        let pairs = self.count_level(&levels, &counter, implications, None)?.expect("the pairs are never skipped");
        *implications = Implications::find(items, &pairs, context)?;
        let implications = &*implications;
        let (tester, weights) = (RuleTester::new(items, implications), RuleWeights::new(items));
        let mut beam = (is_selective && max_conditions > 1).then(|| Beam::new(items, &pairs, implications, &scorer));
        levels.push(pairs);
        search_levels(&mut ConjunctionLattice { max_conditions }, 2, context, |_, templates| {
            let size = templates[0];
            if size > 1 {
                let Some(level) = self.count_level(&levels, &counter, implications, beam.as_mut())? else {
                    return Ok(Vec::new());
                };
                levels.push(level);
                levels[size - 2] = Level::default();
            }
            // A selective search keeps about the rules that may be significant, and more of the shortest ones.
            let penalty_factor = if size == 1 && is_selective { 0.5 } else { 1.0 };
            let test_rule = |rule: &FoundRule| {
                let layer = HypothesisLayer::new(rule.penalty, HypothesisLayer::get_decreasing_share(size - 1));
                tester.test_rule(rule, layer, -penalty_factor * rule.penalty)
            };
            let is_filtered = is_selective && levels[size + 1].len() > MAX_UNFILTERED_CONJUNCTIONS;
            let generator = RuleGenerator {
                items,
                levels: [&levels[size + 1], &levels[size], &levels[size - 1]],
                implications,
                scorer: &scorer,
                weights: &weights,
                penalty_factor: if is_filtered { penalty_factor } else { 0.0 },
                ln_order_count: (2..=size).map(|count| (count as f64).ln()).sum(),
                min_confidence: self.options.get_min_confidence().unwrap_or(Ratio::HALF),
                min_score: match is_selective {
                    true if is_filtered => -MAX_SCORE_DEFICIT,
                    true => f64::MIN_POSITIVE,
                    false => 0.0,
                },
            };
            context.start_stage(format!("rules with {}", format_count(size as u64, "condition", "conditions")), None);
            let test_candidate =
                |rule: &FoundRule| Some(test_rule(rule)).filter(|it| it.0.ln_p_value <= -penalty_factor * rule.penalty);
            let screening = is_filtered.then(|| Screening::run(&generator, test_candidate, context)).transpose()?;
            self.test_counts.extend(screening.as_ref().and_then(|it| Some((size, it.limited_count?))));
            let is_kept = |rule: &FoundRule| {
                antecedent.is_none_or(|antecedent| rule.premises == antecedent)
                    && screening.as_ref().is_none_or(|it| rule.is_obvious || it.get_test(rule).is_some())
            };
            let test_rule = |rule: &FoundRule| {
                screening.as_ref().and_then(|it| it.get_test(rule)).unwrap_or_else(|| test_rule(rule))
            };
            let kept_entries = self.write_patterns(&generator, screening.as_ref(), is_kept)?;
            if self.options.get_min_confidence().is_some() {
                self.write_rules(&generator, &kept_entries, is_kept, test_rule)?;
            }
            self.complete_size = size;
            Ok(templates)
        })?;
        Ok(self.complete_size)
    }

    fn is_selective(&self) -> bool {
        self.options.focus.selective && self.antecedent.is_none()
    }

    /// Otherwise only the single conditions and the sides of rules are stored.
    fn stores_all_patterns(&self) -> bool {
        !self.options.focus.selective && self.options.focus.conclusion.is_empty() && self.antecedent.is_none()
    }

    /// Counts the level after the last of `levels`. Returns `None` if it is optional and too expensive.
    fn count_level(
        &mut self,
        levels: &[Level],
        counter: &PairCounter,
        implications: &Implications,
        beam: Option<&mut Beam>,
    ) -> Result<Option<Level>> {
        let (items, focus, [.., previous, level]) = (self.items, &self.options.focus, levels) else {
            unreachable!("there are two levels")
        };
        self.context.start_stage(format!("conjunctions of {} conditions", level.size + 1), None);
        let is_extendable = |entry: usize| match self.antecedent {
            Some(antecedent) => level.get_items(entry).iter().filter(|id| !antecedent.contains(id)).count() <= 1,
            None => !focus.selective || !implications.has_redundant_item(items, [previous, level], entry),
        };
        let is_extendable = (0..level.len()).map(is_extendable).collect_vec();
        // The last level supplies no antecedents, so each of its conjunctions needs a conclusion.
        let is_last = level.size == focus.max_conditions.unwrap_or(DEFAULT_MAX_CONDITIONS);
        let first_item_end = items.items.partition_point(|item| item.is_conclusion || !is_last) as u32;
        let mut frontier = Frontier { previous, level, is_extendable: &is_extendable, first_item_end };
        if self.antecedent.is_some() {
            return frontier.count_next_level(counter, u64::MAX, self.context).map(Some);
        }
        let is_selected;
        if let Some(beam) = beam {
            is_selected = beam.select_entries(frontier, counter);
            frontier.is_extendable = &is_selected;
            self.beam_widths.extend((beam.width < beam.full_width).then_some((level.size, beam.width)));
        } else if level.size > 1
            && focus.max_conditions.is_none()
            && !items.is_basket_data()
            && !frontier.is_within_budget(counter, MAX_OPTIONAL_LEVEL_COST)
        {
            let (size, previous_size) = (level.size, level.size - 1);
            self.result_writer.add_note(format!(
                "There are too many rules with {size} conditions, so it used `max_conditions={previous_size}`. To \
                 search the most promising ones, add `selective`."
            ));
            return Ok(None);
        }
        let capacity = self.context.limits().max_results - (self.result_writer.next_id() - self.first_id) as u64;
        let max_len = if self.stores_all_patterns() { capacity } else { u64::MAX };
        self.planner.count_next_level(frontier, counter, max_len).map(Some)
    }

    /// Returns whether each conjunction of the consequents' level is stored.
    fn write_patterns(
        &mut self,
        generator: &RuleGenerator,
        screening: Option<&Screening>,
        is_kept: impl Fn(&FoundRule) -> bool + Sync,
    ) -> Result<Vec<bool>> {
        let [consequents, antecedents, _] = generator.levels;
        if self.stores_all_patterns() {
            self.pattern_writer.write_patterns(consequents, |_| true, self.result_writer, self.context)?;
            return Ok(vec![true; consequents.len()]);
        }
        let (mut is_antecedent, mut is_consequent) = (vec![false; antecedents.len()], vec![false; consequents.len()]);
        let list_sides = |entries: std::ops::Range<usize>| {
            let mut sides = Vec::new();
            for entry in entries.filter(|&entry| screening.is_none_or(|it| it.has_rules[entry])) {
                self.context.check_cancelled()?;
                generator.visit_rules(entry, |rule| {
                    sides.extend(is_kept(&rule).then_some([rule.antecedent, rule.consequent]))
                });
            }
            Ok(sides)
        };
        self.context.par_map_ordered(consequents.split_entries(), list_sides, |sides| {
            for [antecedent, consequent] in sides {
                (is_antecedent[antecedent], is_consequent[consequent]) = (true, true);
            }
            Ok(())
        })?;
        self.pattern_writer.write_patterns(
            antecedents,
            |entry| is_antecedent[entry],
            self.result_writer,
            self.context,
        )?;
        self.pattern_writer.write_patterns(
            consequents,
            |entry| is_consequent[entry],
            self.result_writer,
            self.context,
        )?;
        Ok(is_consequent)
    }

    fn write_rules(
        &mut self,
        generator: &RuleGenerator,
        is_stored: &[bool],
        is_kept: impl Fn(&FoundRule) -> bool + Sync,
        test_rule: impl Fn(&FoundRule) -> (TestResult, f64) + Sync,
    ) -> Result<()> {
        let Self { items, pattern_writer, context, .. } = self;
        let (alpha, is_basket_data) = (self.options.significance.get_alpha(), items.is_basket_data());
        let writes_sentences = alpha.is_some() && !self.result_writer.is_dry_run();
        let build_batch = |entries: std::ops::Range<usize>| {
            let mut sentences = Vec::new();
            let (mut batch, mut ranking) = (RowBatch::new(RULES), RuleRanking::new(is_basket_data));
            for entry in entries.filter(|&entry| is_stored[entry]) {
                context.check_cancelled()?;
                generator.visit_rules(entry, |rule| {
                    if !is_kept(&rule) {
                        return;
                    }
                    let (index, test) = (batch.len() as i64, alpha.map(|_| test_rule(&rule)));
                    pattern_writer.push_rule(&mut batch, &rule);
                    batch.set_test(test.map(|test| test.0));
                    let evidence = match test {
                        Some((test, _)) if !alpha.is_some_and(|alpha| test.is_significant(alpha)) => return,
                        Some((test, share)) => {
                            [test.expected_support / f64::from(rule.get_antecedent_support()), share]
                        }
                        None => [0.0, 1.0],
                    };
                    sentences.extend(
                        writes_sentences.then(|| (index, pattern_writer.describe_rule(rule.premises, rule.conclusion))),
                    );
                    ranking.add_rule(index, &rule, evidence, items, generator.implications);
                });
            }
            Ok((batch, sentences, ranking))
        };
        context.par_map_ordered(generator.levels[0].split_entries(), build_batch, |(batch, sentences, ranking)| {
            self.rule_count += batch.len();
            self.ranking.merge(ranking, self.result_writer.next_id());
            self.result_writer.write_described_results(batch, sentences)
        })
    }
}
