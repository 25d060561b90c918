//! Tests the most promising rules of a level in a selective search, within a fixed budget.
//!
//! Correlated columns give millions of rules with a high score. Leaving a rule untested can only lose a finding, so the
//! significance level holds.

use rustc_hash::FxHashMap;

use super::ranking::{has_effect, hash_form};
use super::rules::{FoundRule, RuleGenerator};
use crate::Result;
use crate::search::RunContext;
use crate::statistics::TestResult;

/// The number of tested rules with one premise. Their tests share their passes over the nodes.
const MAX_SHORT_RULES: usize = 50_000;

/// The test of a longer rule makes its own passes, so the number of those tests times that of the nodes is limited.
const MAX_TEST_COST: usize = 250_000_000;
const LONG_RULE_COUNT_RANGE: [usize; 2] = [1_000, 8_000];

/// The share of its priority that a rule keeps if its effect is too small for a summary.
const SMALL_EFFECT_WEIGHT: f32 = 0.6;

/// The priority of the n-th best rule of one form is divided by n to this power.
const FORM_DISCOUNT_EXPONENT: f32 = 0.2;

/// The number of rules that one parallel task tests.
const CHUNK_LEN: usize = 128;

/// The entry of a rule's consequent, and its conclusion.
type RuleKey = (u32, u32);

struct Candidate {
    key: RuleKey,
    form: u64,
    priority: f32,
}

pub(super) struct Screening {
    /// The tests of the rules that passed, as from [`super::significance::RuleTester::test_rule`].
    tests: FxHashMap<RuleKey, (TestResult, f64)>,
    /// For each entry of the consequents, whether one of its rules passed or is obvious.
    pub has_rules: Vec<bool>,
    /// The number of tested rules, if the budget excluded others.
    pub limited_count: Option<usize>,
}

impl Screening {
    /// `test_rule` returns `None` for a rule that does not pass. Obvious rules are not tested.
    pub(super) fn run(
        generator: &RuleGenerator,
        test_rule: impl Fn(&FoundRule) -> Option<(TestResult, f64)> + Sync,
        context: &RunContext,
    ) -> Result<Self> {
        let mut has_rules = vec![false; generator.levels[0].len()];
        let mut candidates = list_candidates(generator, &mut has_rules, context)?;
        let [min_count, max_count] = LONG_RULE_COUNT_RANGE;
        let budget = match generator.levels[1].size {
            1 => MAX_SHORT_RULES,
            _ => (MAX_TEST_COST / generator.items.graph.count_focus_nodes().max(1)).clamp(min_count, max_count),
        };
        let limited_count = (candidates.len() > budget).then_some(budget);
        if limited_count.is_some() {
            retain_top_candidates(&mut candidates, budget);
        }
        let test_chunk = |chunk: &[Candidate]| {
            let mut tests = Vec::new();
            for &Candidate { key, .. } in chunk {
                context.check_cancelled()?;
                generator.visit_rules(key.0 as usize, |rule| {
                    tests.extend((rule.conclusion == key.1).then(|| Some((key, test_rule(&rule)?))).flatten());
                });
            }
            Ok(tests)
        };
        let mut tests = FxHashMap::default();
        context.par_map_ordered(candidates.chunks(CHUNK_LEN), test_chunk, |chunk| {
            tests.extend(chunk);
            Ok(())
        })?;
        tests.keys().for_each(|key| has_rules[key.0 as usize] = true);
        Ok(Self { tests, has_rules, limited_count })
    }

    /// `None` unless `rule` was tested and passed.
    pub(super) fn get_test(&self, rule: &FoundRule) -> Option<(TestResult, f64)> {
        self.tests.get(&get_key(rule)).copied()
    }
}

fn get_key(rule: &FoundRule) -> RuleKey {
    (rule.consequent as u32, rule.conclusion)
}

/// Sets `has_rules` for the entries with an obvious rule.
fn list_candidates(generator: &RuleGenerator, has_rules: &mut [bool], context: &RunContext) -> Result<Vec<Candidate>> {
    let list_chunk = |entries: std::ops::Range<usize>| {
        let (mut chunk, mut obvious_entries) = (Vec::new(), Vec::new());
        for entry in entries {
            context.check_cancelled()?;
            generator.visit_rules(entry, |rule| {
                if rule.is_obvious {
                    return obvious_entries.push(entry);
                }
                let is_large = has_effect(rule.get_confidence(), rule.get_best_base_rate(), 0);
                let priority = (rule.score as f32).ln_1p() * if is_large { 1.0 } else { SMALL_EFFECT_WEIGHT };
                let form = hash_form(generator.items, rule.premises, rule.conclusion);
                chunk.push(Candidate { key: get_key(&rule), form, priority });
            });
        }
        Ok((chunk, obvious_entries))
    };
    let mut candidates = Vec::new();
    context.par_map_ordered(generator.levels[0].split_entries(), list_chunk, |(mut chunk, obvious_entries)| {
        obvious_entries.into_iter().for_each(|entry| has_rules[entry] = true);
        candidates.append(&mut chunk);
        Ok(())
    })?;
    Ok(candidates)
}

/// Discounts the later rules of each form, so that a few pairs of columns do not use up `budget`.
fn retain_top_candidates(candidates: &mut Vec<Candidate>, budget: usize) {
    let compare = |a: &Candidate, b: &Candidate| b.priority.total_cmp(&a.priority).then(a.key.cmp(&b.key));
    // A discount depends only on better rules. So the best rules are discounted first, and the others only while they
    // can still reach the budget.
    let (mut counts, mut end) = (FxHashMap::<u64, f32>::default(), 0);
    while end < candidates.len() {
        let (start, len) = (end, (end + 4 * budget).min(candidates.len() - end));
        end += len;
        candidates[start..].select_nth_unstable_by(len - 1, compare);
        candidates[start..end].sort_unstable_by(compare);
        let remaining_bound = candidates[end - 1].priority;
        for candidate in &mut candidates[start..end] {
            let count = counts.entry(candidate.form).or_default();
            *count += 1.0;
            candidate.priority /= count.powf(FORM_DISCOUNT_EXPONENT);
        }
        if candidates[..end].select_nth_unstable_by(budget - 1, compare).1.priority > remaining_bound {
            break;
        }
    }
    candidates.truncate(budget);
    candidates.sort_unstable_by(compare);
}
