//! Lower bounds from greedy packings, and upper bounds from hitting sets and Lagrangian relaxation.
//!
//! The relaxation assigns each element a non-negative price. A packing contains an element at most once, so its size is
//! at most the sum of all prices plus the sum of `max(0, 1 - price)` over all sets. This holds for any prices, and
//! they are fixed-point integers, so rounding cannot invalidate a bound.

use std::collections::BinaryHeap;

use super::set_family::SetFamily;
use crate::graph::Adjacency;

/// The fixed-point representation of the price 1.
pub(super) const UNIT_PRICE: i64 = 1 << 20;

/// The step size is halved after this many iterations without a lower value of the bound.
const MAX_STALLED_ITERATIONS: u32 = 5;

impl SetFamily {
    /// Returns the size of a greedy hitting set, which is the upper bound of gApprox.
    pub fn compute_hitting_set_bound(&self, incidence: &Adjacency<usize>) -> usize {
        let mut degrees: Vec<_> = (0..self.element_count()).map(|element| incidence.row(element).len()).collect();
        let mut queue: BinaryHeap<_> = degrees.iter().copied().zip(0..self.element_count()).collect();
        let (mut is_deleted, mut count) = (vec![false; self.len()], 0);
        while let Some((degree @ 1.., element)) = queue.pop() {
            if degree > degrees[element] {
                queue.push((degrees[element], element));
                continue;
            }
            count += 1;
            for &set in incidence.row(element) {
                if !std::mem::replace(&mut is_deleted[set], true) {
                    self.sets.row(set).iter().for_each(|&member| degrees[member as usize] -= 1);
                }
            }
        }
        count
    }

    pub fn get_price(&self, set: usize) -> i64 {
        self.sets.row(set).iter().map(|&element| self.prices[element as usize]).sum()
    }

    /// Returns the rows of a greedy packing, with sets in ascending order of price and then of conflict count.
    pub fn pack_greedily(&self, incidence: &Adjacency<usize>) -> Vec<usize> {
        let count_conflicts =
            |set| self.sets.row(set).iter().map(|&element| incidence.row(element as usize).len()).sum::<usize>();
        // Prices only approximate their optimum, so they are compared in buckets of 1/16.
        let get_price_bucket = |set| (self.get_price(set) - UNIT_PRICE + UNIT_PRICE / 32).div_euclid(UNIT_PRICE / 16);
        let mut order: Vec<_> = (0..self.len()).map(|set| (get_price_bucket(set), count_conflicts(set), set)).collect();
        order.sort_unstable();
        let (mut is_covered, mut selected_rows) = (vec![false; self.element_count()], Vec::new());
        for (_, _, set) in order {
            if self.sets.row(set).iter().all(|&element| !is_covered[element as usize]) {
                self.sets.row(set).iter().for_each(|&element| is_covered[element as usize] = true);
                selected_rows.push(self.rows[set]);
            }
        }
        selected_rows
    }

    /// Runs subgradient descent on the prices until the bound is at most `target_bound`, or for `max_steps` steps.
    /// Returns the fixed-point bound of the final prices, and the number of steps.
    pub fn optimise_prices(&mut self, target_bound: usize, max_steps: u64) -> (i64, u64) {
        if self.prices.iter().all(|&price| price == 0) {
            for set in 0..self.len() {
                let members = self.sets.row(set);
                let initial_price = UNIT_PRICE / members.len() as i64 + 1;
                members.iter().for_each(|&element| {
                    self.prices[element as usize] = self.prices[element as usize].max(initial_price)
                });
            }
        }
        let (mut best_bound, mut best_prices) = (i64::MAX, self.prices.clone());
        let (mut direction, mut subgradient) = (vec![0.0; self.element_count()], vec![0; self.element_count()]);
        let (mut step_scale, mut stalled_count, mut step_count) = (1.0, 0, 0);
        while step_count < max_steps && best_bound / UNIT_PRICE > target_bound as i64 {
            step_count += 1;
            let mut bound: i64 = self.prices.iter().sum();
            subgradient.fill(-1);
            for set in 0..self.len() {
                let deficit = UNIT_PRICE - self.get_price(set);
                if deficit > 0 {
                    bound += deficit;
                    self.sets.row(set).iter().for_each(|&element| subgradient[element as usize] += 1);
                }
            }
            stalled_count += 1;
            if bound < best_bound {
                (best_bound, stalled_count) = (bound, 0);
                best_prices.copy_from_slice(&self.prices);
            } else if stalled_count % MAX_STALLED_ITERATIONS == 0 {
                step_scale /= 2.0;
            }
            for ((direction, &subgradient), &price) in direction.iter_mut().zip(&subgradient).zip(&self.prices) {
                *direction =
                    if price == 0 && subgradient < 0 { 0.0 } else { f64::from(subgradient) + 0.5 * *direction };
            }
            let squared_norm: f64 = direction.iter().map(|component| component * component).sum();
            let step_size = step_scale * (bound - target_bound as i64 * UNIT_PRICE) as f64 / squared_norm.max(1.0);
            for (price, direction) in self.prices.iter_mut().zip(&direction) {
                *price = (*price + (step_size * direction) as i64).clamp(0, UNIT_PRICE);
            }
        }
        self.prices = best_prices;
        (best_bound, step_count)
    }
}
