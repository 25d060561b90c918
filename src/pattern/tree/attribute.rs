//! Conditions on a node's attributes: `[country = 'Brazil']`, `[30 < age <= 45]`, and `['rice']` for a plain item.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::graph::binning::{DEFAULT_BIN_COUNT, MAX_CATEGORICAL_VALUES, Number, compute_quantiles, parse_float};
use crate::graph::{Derivation, DerivedField, Graph};
use crate::pattern::name::{format_label, quote_name};
use crate::text::{describe_column, format_decimal, format_value, get_article};

/// A node satisfies the test if one of its values of `field` is in `values`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttributeTest {
    /// Empty for a plain item.
    pub field: String,
    pub values: ValueSet,
}

/// Numbers keep their original text, and are compared by value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueSet {
    Text(String),
    Number(String),
    /// At least one bound is set.
    Range {
        lower: Option<Bound>,
        upper: Option<Bound>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bound {
    pub number: String,
    pub is_inclusive: bool,
}

/// The ranges into which the cut points divide a numeric column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RangeKind {
    /// All values above a cut point, and all values up to it.
    Nested,
    /// The values between adjacent cut points.
    Disjoint,
}

impl ValueSet {
    /// The smallest and the largest number in the set, or `None` for text.
    pub(crate) fn to_interval(&self) -> Option<[f64; 2]> {
        let to_limit = |bound: &Option<Bound>, default: f64, exclude: fn(f64) -> f64| match bound {
            Some(bound) => {
                parse_float(&bound.number).map(|value| if bound.is_inclusive { value } else { exclude(value) })
            }
            None => Some(default),
        };
        match self {
            Self::Text(_) => None,
            Self::Number(text) => parse_float(text).map(|value| [value; 2]),
            Self::Range { lower, upper } => {
                Some([to_limit(lower, f64::MIN, f64::next_up)?, to_limit(upper, f64::MAX, f64::next_down)?])
            }
        }
    }

    pub(crate) fn is_text(&self, value: &str) -> bool {
        matches!(self, Self::Text(text) if text == value)
    }

    pub(crate) fn contains_number(&self, value: f64) -> bool {
        self.to_interval().is_some_and(|[min, max]| min <= value && value <= max)
    }

    /// Divides the distinct values of one column into sets, each with the indices of its values. `values` pairs each
    /// value with its node count. A column of numbers is cut at its quantiles, unless it has few distinct ones.
    /// Plain items, whose `field` is empty, are never numbers.
    pub(crate) fn partition_column(field: &str, values: &[(&str, usize)], kind: RangeKind) -> Vec<(Self, Vec<usize>)> {
        let present = values.iter().enumerate().filter(|(_, (text, _))| !Number::is_missing(text));
        let numbers: Option<Vec<_>> = present.map(|(index, (text, _))| Some((parse_float(text)?, index))).collect();
        let Some(mut numbers) = numbers.filter(|numbers| !numbers.is_empty() && !field.is_empty()) else {
            return values
                .iter()
                .enumerate()
                .map(|(index, (text, _))| (Self::Text((*text).into()), vec![index]))
                .collect();
        };
        numbers.sort_unstable_by(|a, b| a.partial_cmp(b).expect("numbers are finite"));
        let list_indices = |numbers: &[(f64, usize)]| numbers.iter().map(|number| number.1).collect();
        let groups = numbers.chunk_by(|a, b| a.0 == b.0);
        let counts: Vec<_> =
            groups.clone().map(|group| (&group[0], group.iter().map(|number| values[number.1].1).sum())).collect();
        if counts.len() <= MAX_CATEGORICAL_VALUES {
            return groups.map(|group| (Self::Number(values[group[0].1].0.into()), list_indices(group))).collect();
        }
        let create_range = |lower: Option<(f64, usize)>, upper: Option<(f64, usize)>| {
            let find_end = |point: (f64, usize)| numbers.partition_point(|number| number.0 <= point.0);
            let members = &numbers[lower.map_or(0, find_end)..upper.map_or(numbers.len(), find_end)];
            let [lower, upper] = [(lower, false), (upper, true)].map(|(point, is_inclusive)| {
                point.map(|point| Bound { number: values[point.1].0.into(), is_inclusive })
            });
            (Self::Range { lower, upper }, list_indices(members))
        };
        let points = compute_quantiles(&counts, DEFAULT_BIN_COUNT as usize).into_iter().map(Some);
        match kind {
            RangeKind::Nested => {
                points.flat_map(|point| [create_range(point, None), create_range(None, point)]).collect()
            }
            RangeKind::Disjoint => {
                let lower_points = std::iter::once(None).chain(points.clone());
                lower_points.zip(points.chain([None])).map(|(lower, upper)| create_range(lower, upper)).collect()
            }
        }
    }

    /// `Brazil`, `> 5` or `> 30 and <= 45`
    pub(crate) fn format_cell(&self) -> String {
        match self {
            Self::Text(text) | Self::Number(text) => text.clone(),
            Self::Range { lower, upper } => {
                let lower = lower.iter().map(|bound| format!("{} {}", bound.get_operator('>'), bound.number));
                let upper = upper.iter().map(|bound| format!("{} {}", bound.get_operator('<'), bound.number));
                lower.chain(upper).collect::<Vec<_>>().join(" and ")
            }
        }
    }

    /// `Brazil`, `over 5` or `over 30 and up to 45`
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Text(text) => format_value(text),
            Self::Number(text) => format_decimal(text),
            Self::Range { lower, upper } => {
                let describe_bound = |(bound, words): (&Option<Bound>, [&str; 2])| {
                    bound.as_ref().map(|bound| {
                        format!("{} {}", words[usize::from(bound.is_inclusive)], format_decimal(&bound.number))
                    })
                };
                let bounds = [(lower, ["over", "at least"]), (upper, ["under", "up to"])];
                bounds.into_iter().filter_map(describe_bound).collect::<Vec<_>>().join(" and ")
            }
        }
    }
}

impl Bound {
    fn get_operator(&self, symbol: char) -> String {
        if self.is_inclusive { format!("{symbol}=") } else { symbol.into() }
    }
}

impl AttributeTest {
    /// The ascending indices into [`Graph::attributes`] that satisfy the test.
    pub(crate) fn find_attributes(&self, graph: &Graph) -> Vec<u32> {
        let interval = self.values.to_interval();
        let is_match = |&index: &u32| match (&self.values, graph.get_attribute(index).value) {
            (ValueSet::Text(text), value) => text == value,
            (_, value) => {
                interval.zip(parse_float(value)).is_some_and(|([min, max], value)| min <= value && value <= max)
            }
        };
        graph.find_field(&self.field).filter(is_match).collect()
    }

    /// A noun phrase that follows "has": `unit price 1.99`, `age over 30` or `'rice'`.
    pub(crate) fn describe(&self) -> String {
        let value = self.values.describe();
        let Some(DerivedField { derivation, context, column }) = DerivedField::parse(&self.field) else {
            return format!("{} {value}", describe_column(&self.field)).trim_start().to_owned();
        };
        let describe_date = |column: &str| {
            let words = describe_column(column);
            let event = words.strip_suffix(" on").or(words.strip_suffix(" at"));
            event.map_or(words.clone(), |event| format!("{event} date"))
        };
        let date = describe_date(column);
        match (derivation, &self.values) {
            (Derivation::Year, ValueSet::Range { .. }) => format!("{date} {}", value.replace("over", "after")),
            (Derivation::Year | Derivation::Month, _) => format!("{date} in {value}"),
            (Derivation::Days, _) => {
                format!("{value} days from {} to {date}", describe_date(context.unwrap_or_default()))
            }
            (Derivation::Has, values) => {
                format!("{} {date}", if values.is_text("no") { "no" } else { get_article(&date) })
            }
            (Derivation::Mean, _) => format!("mean {} {value}", describe_column(column)),
            (Derivation::Any, _) => format!("{} {value}", describe_column(column)),
        }
    }
}

impl fmt::Display for AttributeTest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let field = format_label(&self.field);
        match &self.values {
            ValueSet::Text(item) if self.field.is_empty() => write!(f, "[{}]", quote_name(item)),
            ValueSet::Text(text) => write!(f, "[{field} = {}]", quote_name(text)),
            ValueSet::Number(number) => write!(f, "[{field} = {number}]"),
            ValueSet::Range { lower: Some(lower), upper: Some(upper) } => {
                let [first, second] = [lower, upper].map(|bound| bound.get_operator('<'));
                write!(f, "[{} {first} {field} {second} {}]", lower.number, upper.number)
            }
            range => write!(f, "[{field} {}]", range.format_cell()),
        }
    }
}
