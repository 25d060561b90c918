//! Limits the longer rules of a selective search to the most promising conditions that a fixed budget admits.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counter::PairCounter;
use super::implication::Implications;
use super::items::Items;
use super::level::{Frontier, Level};
use super::rules::{Contingency, RuleScorer};

/// The budget of one level, in units of [`PairCounter::estimate_cost`].
const MAX_LEVEL_COST: f64 = 1.2e9;

/// Few nodes rarely give evidence for a long rule, so the budget is also at most this much for each.
const MAX_COST_PER_NODE: f64 = 1e6;

pub(super) struct Beam {
    /// For each item, its position in descending order of priority. A duplicate has `u32::MAX`.
    positions: Vec<u32>,
    /// The number of items that are not duplicates.
    pub full_width: u32,
    /// The number of items that the last level admitted.
    pub width: u32,
    budget: f64,
}

impl Beam {
    /// An item is promising if it is associated with a conclusion. Of items with equal extents, only the first in a
    /// pattern's order is used.
    pub(super) fn new(items: &Items, pairs: &Level, implications: &Implications, scorer: &RuleScorer) -> Self {
        let (item_count, population) = (items.items.len() as u32, items.graph.count_focus_nodes() as u32);
        let is_single_valued = items.items.iter().map(|item| items.is_single_valued(item.feature)).collect_vec();
        let mut scores = vec![0f64; item_count as usize];
        for entry in 0..pairs.len() {
            let &[left, right] = pairs.get_items(entry) else { unreachable!("the level has pairs") };
            let is_record_specific = items.get(left).is_record_specific || items.get(right).is_record_specific;
            if !items.get(left).is_conclusion || is_record_specific || implications.are_related(left, right) {
                continue;
            }
            let [premise, conclusion] = [left, right].map(|id| items.get(id).support);
            let score =
                scorer.compute_score(Contingency { population, premise, conclusion, joint: pairs.supports[entry] });
            // A shared parent or a node's degree may explain these associations.
            let [left_edge, right_edge] = [left, right].map(|id| items.get_path(id).relations.first());
            let is_confounded = (left_edge.is_some() && left_edge == right_edge)
                || !(is_single_valued[left as usize] || is_single_valued[right as usize]);
            for id in [left, right] {
                scores[id as usize] = scores[id as usize].max(if is_confounded { score.sqrt() } else { score });
            }
        }
        let mut extents = FxHashSet::default();
        let mut ids =
            (0..item_count).sorted_by_key(|&id| (!items.get(id).is_conclusion, items.get(id).rank)).collect_vec();
        ids.retain(|&id| extents.insert(&items.get(id).extent));
        ids.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        // The later values of a feature are discounted, so that one feature does not fill the beam.
        let mut feature_counts = FxHashMap::<_, f64>::default();
        for &id in &ids {
            let count = feature_counts.entry(items.get(id).feature).or_default();
            *count += 1.0;
            scores[id as usize] = (2.0 + scores[id as usize]).ln() / count.powf(0.3);
        }
        ids.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        let mut positions = vec![u32::MAX; item_count as usize];
        (0..).zip(&ids).for_each(|(position, &id)| positions[id as usize] = position);
        Self {
            positions,
            full_width: ids.len() as u32,
            width: ids.len() as u32,
            budget: MAX_LEVEL_COST.min(MAX_COST_PER_NODE * f64::from(population)),
        }
    }

    /// Narrows the beam until the next level fits the budget. Returns the extendable entries of `frontier` within it.
    pub(super) fn select_entries(&mut self, frontier: Frontier, counter: &PairCounter) -> Vec<bool> {
        let get_position = |entry: usize| {
            let positions = frontier.level.get_items(entry).iter().map(|&id| self.positions[id as usize]);
            positions.max().filter(|_| frontier.is_extendable[entry]).unwrap_or(u32::MAX)
        };
        let positions = (0..frontier.level.len()).map(get_position).collect_vec();
        let select = |width: u32| positions.iter().map(|&position| position < width).collect_vec();
        let is_within_budget =
            |width: u32| Frontier { is_extendable: &select(width), ..frontier }.is_within_budget(counter, self.budget);
        let (mut lower, mut upper, mut width) = (0, self.width + 1, self.width);
        while upper - lower > 1 + lower / 16 {
            *(if is_within_budget(width) { &mut lower } else { &mut upper }) = width;
            width = lower.midpoint(upper);
        }
        self.width = lower;
        select(lower)
    }
}
