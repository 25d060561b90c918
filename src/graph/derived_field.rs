//! The names of attribute fields that the import of tables computes from dates and from the columns of link tables.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Derivation {
    /// The year of a date, in UTC.
    Year,
    /// The English name of the month of a date, in UTC.
    Month,
    /// The number of whole days from one date to another.
    Days,
    /// `yes` or `no`: whether a column has a value.
    Has,
    /// The mean of a column over the links of a node.
    Mean,
    /// Each value that a column has in the links of a node.
    Any,
}

/// A field such as `year(ordered_on)`, `days(ordered_on, shipped_on)` or `mean(order_item, quantity)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DerivedField<'a> {
    pub derivation: Derivation,
    /// The start column of [`Derivation::Days`], or the edge label of an aggregate.
    pub context: Option<&'a str>,
    pub column: &'a str,
}

impl Derivation {
    const ALL: [Self; 6] = [Self::Year, Self::Month, Self::Days, Self::Has, Self::Mean, Self::Any];

    pub fn name(self) -> &'static str {
        ["year", "month", "days", "has", "mean", "any"][self as usize]
    }

    /// Whether it summarises the links of a node.
    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Mean | Self::Any)
    }
}

impl<'a> DerivedField<'a> {
    /// Returns `None` for any other field.
    pub fn parse(field: &'a str) -> Option<Self> {
        let (name, arguments) = field.strip_suffix(')')?.split_once('(')?;
        let derivation = Derivation::ALL.into_iter().find(|derivation| derivation.name() == name)?;
        if derivation == Derivation::Days || derivation.is_aggregate() {
            let (context, column) = arguments.split_once(", ")?;
            return Some(Self { derivation, context: Some(context), column });
        }
        Some(Self { derivation, context: None, column: arguments })
    }

    /// The label of the edges that an aggregate summarises.
    pub fn get_edge_label(&self) -> Option<&'a str> {
        self.context.filter(|_| self.derivation.is_aggregate())
    }

    /// Whether both fields may be computed from the same values, so that they are associated even in random data.
    pub fn shares_input(&self, other: &Self) -> bool {
        let is_calendar = |it: &Self| matches!(it.derivation, Derivation::Year | Derivation::Month | Derivation::Days);
        is_calendar(self) && is_calendar(other) || self.derivation.is_aggregate() && self == other
    }
}

impl fmt::Display for DerivedField<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}(", self.derivation.name())?;
        self.context.iter().try_for_each(|context| write!(formatter, "{context}, "))?;
        write!(formatter, "{})", self.column)
    }
}
