//! Converts the values of an edge property to edge labels.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde_json::Value;

/// The value of the `cut_edges` option: `weight`, or `weight=0,10`.
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeCuts {
    pub property: String,
    /// Ascending. Each point is the inclusive lower bound of a range.
    pub points: Vec<f64>,
}

crate::serde_as_text!(EdgeCuts);

impl FromStr for EdgeCuts {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (property, list) = text.split_once('=').map_or((text, None), |(property, list)| (property, Some(list)));
        let parse_point = |point: &str| {
            point
                .trim()
                .parse()
                .ok()
                .filter(|point: &f64| point.is_finite())
                .ok_or(format!("the cut point '{point}' is not a number"))
        };
        let points: Vec<f64> = list.into_iter().flat_map(|list| list.split(',')).map(parse_point).try_collect()?;
        Ok(Self {
            property: property.trim().to_owned(),
            points: points.into_iter().sorted_by(f64::total_cmp).dedup().collect(),
        })
    }
}

impl fmt::Display for EdgeCuts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.points.is_empty() { "" } else { "=" };
        write!(formatter, "{}{separator}{}", self.property, self.points.iter().format(","))
    }
}

impl EdgeCuts {
    /// Cuts signed `values` at 0, and others at their terciles. Returns no point if all values are equal.
    pub(super) fn choose_points(mut values: Vec<f64>) -> Vec<f64> {
        values.sort_unstable_by(f64::total_cmp);
        let Some((&min, &max)) = values.first().zip(values.last()) else { return Vec::new() };
        if min < 0.0 && max >= 0.0 {
            return vec![0.0];
        }
        let above_min = values.partition_point(|&value| value == min);
        [1, 2]
            .into_iter()
            .filter_map(|third| values.get(above_min.max(values.len() * third / 3)).copied())
            .dedup()
            .collect()
    }

    /// Returns `weight<0`, `0<=weight<10` or `weight>=10`, or `kind=a` if there are no points.
    pub(super) fn format_label(&self, value: &Value) -> String {
        let property = &self.property;
        let Some(number) = value.as_f64().filter(|_| !self.points.is_empty()) else {
            return format!("{property}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        };
        let (lower, upper) = self.points.split_at(self.points.partition_point(|&point| point <= number));
        match (lower.last(), upper.first()) {
            (Some(lower), Some(upper)) => format!("{lower}<={property}<{upper}"),
            (Some(lower), None) => format!("{property}>={lower}"),
            (None, _) => format!("{property}<{}", upper[0]),
        }
    }
}
