//! SQL arithmetic on counts. SQLite overflows into floating point and Trino fails, so neither may overflow.

use crate::search::Ratio;
use crate::sql::{self, Expr, FrequencyTable, Operators};

/// With more decimals, the product of a remainder and a numerator can exceed 63 bits.
const MAX_RATIO_DECIMALS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Plain,
    /// A result that does not fit 63 bits is [`FrequencyTable::OVERFLOW`], as in the native counts.
    Saturating,
}

fn get_maximum() -> Expr {
    sql::integer_literal(FrequencyTable::OVERFLOW)
}

impl Arithmetic {
    /// Both operands must be positive.
    pub(super) fn multiply(self, left: Expr, right: Expr) -> Expr {
        if self == Self::Plain {
            return left.multiply(right);
        }
        sql::case_when(get_maximum().divide(right.clone()).gt_eq(left.clone()), left.multiply(right), get_maximum())
    }

    pub(super) fn add(self, left: Expr, right: Expr) -> Expr {
        if self == Self::Plain {
            return left.plus(right);
        }
        sql::case_when(get_maximum().minus(right.clone()).gt_eq(left.clone()), left.plus(right), get_maximum())
    }

    /// The aggregate that sums `weight`. `None` is a weight of 1.
    pub(super) fn sum(self, weight: Option<Expr>) -> Expr {
        let Some(weight) = weight else { return sql::count_star() };
        if self == Self::Plain {
            return sql::call_function("sum", [weight]);
        }
        // Sum the high and low 32 bits of the terms separately, so that neither sum overflows.
        let radix = || sql::integer_literal(1u64 << 32);
        let high = sql::call_function("sum", [weight.clone().divide(radix())]);
        let low = sql::call_function("sum", [weight.modulo(radix())]);
        // The sums of no rows are NULL, and so must the result be.
        let overflows = high.clone().plus(low.clone().divide(radix())).gt_eq(sql::integer_literal(1u64 << 31));
        sql::case_when(overflows, get_maximum(), high.multiply(radix()).plus(low))
    }
}

/// Builds `ceil(ratio * total)` in integer arithmetic. A `ratio` with more than 9 decimals is rounded down.
pub(crate) fn compute_min_count(ratio: Ratio, total: &Expr) -> Expr {
    let ratio = ratio.to_decimal().trunc_with_scale(MAX_RATIO_DECIMALS).normalize();
    let (numerator, denominator) = (ratio.mantissa(), 10u64.pow(ratio.scale()));
    let [quotient, remainder] = [Expr::divide, Expr::modulo].map(|operator| {
        operator(total.clone(), sql::integer_literal(denominator)).multiply(sql::integer_literal(numerator))
    });
    let rounded_up = remainder.plus(sql::integer_literal(denominator - 1)).parenthesize();
    quotient.plus(rounded_up.divide(sql::integer_literal(denominator)))
}
