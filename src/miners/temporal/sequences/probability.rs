//! The probability that some of a node's edges, in a random order, include one that matches a step.

/// Up to this many matching edges, the probability is an exact product.
const MAX_EXACT_MATCH_COUNT: f64 = 16.0;

const BISECTION_STEPS: usize = 12;

/// Returns the probability that `draw_count` of `total` edges include one of `match_count`. Both may be fractional.
pub(super) fn get_hit_probability(total: u32, match_count: f64, draw_count: f64) -> f64 {
    let total = f64::from(total);
    if match_count == 0.0 || draw_count == 0.0 {
        0.0
    } else if draw_count > total - match_count {
        1.0
    } else if match_count <= MAX_EXACT_MATCH_COUNT && match_count.fract() == 0.0 {
        1.0 - (0..match_count as u32).map(|index| 1.0 - draw_count / (total - f64::from(index))).product::<f64>()
    } else {
        // The product is symmetric in the two counts. This replaces each factor of the shorter form by the middle one.
        let (smaller, larger) = (match_count.min(draw_count), match_count.max(draw_count));
        1.0 - (1.0 - larger / (total - (smaller - 1.0) / 2.0)).powf(smaller)
    }
}

/// Returns the number of matching edges that is expected to fall into `tick_count` distinct ticks of a node with
/// `total` edges. `tick_sizes` holds pairs of a number of its ticks and the number of edges in each of them.
///
/// Real edges come in batches, such as the recipients of one mail, so their number overstates how many ticks they reach.
pub(super) fn solve_match_count(total: u32, tick_sizes: &[(usize, usize)], tick_count: usize) -> f64 {
    let count_expected_ticks = |match_count| -> f64 {
        tick_sizes
            .iter()
            .map(|&(count, size)| count as f64 * get_hit_probability(total, match_count, size as f64))
            .sum()
    };
    let (mut lower, mut upper) = (tick_count as f64, f64::from(total));
    for _ in 0..BISECTION_STEPS {
        let midpoint = (lower * upper).sqrt();
        *if count_expected_ticks(midpoint) < tick_count as f64 { &mut lower } else { &mut upper } = midpoint;
    }
    upper
}
