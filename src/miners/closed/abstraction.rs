//! Abstractions: constraints on each node of an induced subgraph, joined by `+`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use rust_decimal::Decimal;

use super::error::OptionError;
use crate::text::{format_count, format_list};

/// The constraints that every node of a group must satisfy in the subgraph that the group induces. The default, `none`,
/// has no constraint.
///
/// ```
/// let abstraction: graphlode::miners::closed::Abstraction = "core:2 + cc:4".parse()?;
/// assert_eq!(abstraction.to_string(), "core:2+cc:4");
/// # Ok::<(), graphlode::miners::closed::OptionError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Abstraction {
    pub(super) constraints: Vec<Constraint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Constraint {
    Core(u32),
    Clique(u32),
    Truss(u32),
    Club(u32),
    Star(u32),
    Component(u32),
    AverageDegree(Decimal),
    TriangleLayers(u32),
    HubAuthority { hub: u32, authority: u32 },
}

impl Abstraction {
    pub fn is_none(&self) -> bool {
        self.constraints.is_empty()
    }

    /// Returns a verb phrase that can follow "each", such as "has at least 2 neighbours".
    pub(super) fn describe(&self) -> String {
        format_list(&self.constraints.iter().map(Constraint::describe).collect_vec())
    }

    /// A lower bound on the degree of every node in a subgraph that satisfies the abstraction.
    pub(super) fn min_degree(&self) -> u32 {
        self.constraints.iter().map(Constraint::min_degree).max().unwrap_or(0)
    }

    /// Whether the abstraction is equivalent to the k-core for [`Self::min_degree`].
    pub(super) fn is_core(&self) -> bool {
        use Constraint::{Clique, Club, Component, Core, Star, Truss};
        let is_core = |constraint: &Constraint| {
            matches!(constraint, Core(_) | Star(1) | Clique(..=2) | Truss(2) | Club(..=2) | Component(..=2))
        };
        self.constraints.iter().all(is_core)
    }

    pub(super) fn with_constraint(&self, constraint: Constraint) -> Self {
        Self { constraints: self.constraints.iter().copied().chain([constraint]).collect() }
    }
}

impl Constraint {
    pub(super) fn min_degree(&self) -> u32 {
        match *self {
            Self::Core(degree) => degree,
            Self::Clique(size) | Self::Truss(size) => size - 1,
            Self::Club(size) | Self::Component(size) => u32::from(size > 1),
            Self::Star(_) => 1,
            Self::AverageDegree(degree) => degree.ceil().try_into().unwrap_or(u32::MAX),
            Self::TriangleLayers(_) => 2,
            Self::HubAuthority { hub, authority } => hub.min(authority),
        }
    }

    /// Returns the single-layer equivalent of a multi-layer constraint, or `None` for any other constraint.
    pub(super) fn to_single_layer(self) -> Option<Self> {
        match self {
            Self::AverageDegree(_) => Some(Self::Core(self.min_degree())),
            Self::TriangleLayers(_) => Some(Self::Clique(3)),
            _ => None,
        }
    }

    fn describe(&self) -> String {
        let format_neighbours = |count: u32| format_count(count.into(), "neighbour", "neighbours");
        match *self {
            Self::Core(degree) => format!("has at least {}", format_neighbours(degree)),
            Self::Clique(3) | Self::Truss(3) => "lies in a triangle".to_owned(),
            Self::Clique(size) => format!("lies in a clique of {size}"),
            Self::Truss(size) => format!("lies in a web of edges that each close {} triangles", size - 2),
            Self::Club(size) => format!("is one of {size} or more that are at most two steps apart"),
            Self::Star(degree) => format!("is or touches a hub with at least {}", format_neighbours(degree)),
            Self::Component(size) => format!("lies in a connected part of at least {size}"),
            Self::AverageDegree(degree) => format!("averages {degree} or more neighbours per layer"),
            Self::TriangleLayers(layers) => {
                format!("lies in a triangle in at least {}", format_count(layers.into(), "layer", "layers"))
            }
            Self::HubAuthority { hub, authority } => {
                format!(
                    "is a hub with {hub} or more arcs to authorities or an authority with {authority} or more from hubs"
                )
            }
        }
    }

    /// Returns `None` for the text `none`.
    fn parse(text: &str) -> Result<Option<Self>, OptionError> {
        let (name, parameter) = text.split_once(':').unwrap_or((text, ""));
        let parse_integer = |text: &str, min: u32| text.trim().parse().ok().filter(|&value| value >= min);
        let parse_parameter = |min| parse_integer(parameter, min);
        let (constraint, usage) = match name.trim().to_lowercase().as_str() {
            "none" if parameter.is_empty() => return Ok(None),
            "core" => (parse_parameter(0).map(Self::Core), "core:K with a whole number of neighbours, as in core:2"),
            "clique" => (parse_parameter(1).map(Self::Clique), "clique:K with a size of at least 1, as in clique:3"),
            "truss" => {
                (parse_parameter(2).map(Self::Truss), "truss:K with a whole number of at least 2, as in truss:4")
            }
            "club" => (parse_parameter(1).map(Self::Club), "club:S with a size of at least 1, as in club:6"),
            "star" => (parse_parameter(1).map(Self::Star), "star:K with a degree of at least 1, as in star:3"),
            "cc" => (parse_parameter(1).map(Self::Component), "cc:S with a size of at least 1, as in cc:4"),
            "trilayers" => {
                (parse_parameter(1).map(Self::TriangleLayers), "trilayers:K with at least 1 layer, as in trilayers:2")
            }
            "avgdeg" => {
                let degree = Decimal::from_str_exact(parameter.trim()).ok();
                let degree = degree.filter(|&degree| degree > Decimal::ZERO && degree <= u32::MAX.into());
                (degree.map(|degree| Self::AverageDegree(degree.normalize())), "avgdeg:K above 0, as in avgdeg:2.5")
            }
            "ha" => {
                let degrees = parameter
                    .split_once(':')
                    .and_then(|(hub, authority)| parse_integer(hub, 0).zip(parse_integer(authority, 0)));
                let usage = "ha:H:A with the arcs out of a hub and into an authority, as in ha:2:3";
                (degrees.map(|(hub, authority)| Self::HubAuthority { hub, authority }), usage)
            }
            _ => return Err(OptionError::UnknownAbstraction(text.to_owned())),
        };
        constraint.map(Some).ok_or_else(|| OptionError::InvalidParameter { text: text.to_owned(), usage })
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Core(degree) => write!(f, "core:{degree}"),
            Self::Clique(size) => write!(f, "clique:{size}"),
            Self::Truss(size) => write!(f, "truss:{size}"),
            Self::Club(size) => write!(f, "club:{size}"),
            Self::Star(degree) => write!(f, "star:{degree}"),
            Self::Component(size) => write!(f, "cc:{size}"),
            Self::AverageDegree(degree) => write!(f, "avgdeg:{degree}"),
            Self::TriangleLayers(layers) => write!(f, "trilayers:{layers}"),
            Self::HubAuthority { hub, authority } => write!(f, "ha:{hub}:{authority}"),
        }
    }
}

crate::serde_as_text!(Abstraction);

impl FromStr for Abstraction {
    type Err = OptionError;

    fn from_str(text: &str) -> Result<Self, OptionError> {
        Ok(Self { constraints: text.split('+').map(|part| Constraint::parse(part.trim())).flatten_ok().try_collect()? })
    }
}

impl fmt::Display for Abstraction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_none() { f.write_str("none") } else { self.constraints.iter().format("+").fmt(f) }
    }
}
