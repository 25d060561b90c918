//! Colours and shapes of nodes and edges.

/// The role of a node or an edge in a figure, which determines its colours and its stroke.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    Plain,
    /// The subject of the figure.
    Accent,
    Added,
    Changed,
    /// Dashed, so that it can be distinguished from [`Self::Added`] without colour.
    Removed,
    /// Context, in light grey.
    Muted,
}

impl Style {
    pub(super) fn get_stroke_colour(self) -> &'static str {
        ["#56616e", "#2260a8", "#0f7b55", "#b4610a", "#c2352b", "#b4bcc6"][self as usize]
    }

    pub(super) fn get_fill_colour(self) -> &'static str {
        ["#ffffff", "#e0ecfa", "#d9f3e6", "#fdeed3", "#fdeeec", "#f3f5f7"][self as usize]
    }

    pub(super) fn get_text_colour(self) -> &'static str {
        ["#1d2733", "#143e70", "#09573c", "#7d4206", "#a02a22", "#66717e"][self as usize]
    }

    pub(super) fn is_emphasised(self) -> bool {
        matches!(self, Self::Added | Self::Changed | Self::Removed)
    }
}

/// The outline of a node or of a timeline marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A rounded rectangle.
    Round,
    /// A rounded rectangle with a dotted border.
    Dotted,
    Box,
    /// A filled point. Its label is drawn beside it if it overlaps nothing.
    Dot,
    /// A hollow point.
    Circle,
    Diamond,
}

/// The kind of element that a legend entry describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symbol {
    Node(Shape),
    Edge,
}
