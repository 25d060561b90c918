//! A figure: panels with a shared legend.

use itertools::Itertools;

use super::diagram::Diagram;
use super::plot::Plot;
use super::style::{Shape, Style, Symbol};
use super::timeline::Timeline;
use crate::text::format_number;

/// One or more panels with a shared legend.
#[derive(Clone, Debug)]
pub struct Figure {
    pub title: String,
    /// A caption that states which elements were omitted for legibility.
    pub remark: Option<String>,
    pub(super) panels: Vec<Panel>,
    pub(super) legend: Vec<LegendEntry>,
}

#[derive(Clone, Debug)]
pub(super) struct Panel {
    pub heading: String,
    pub content: PanelContent,
}

/// The content of one panel of a [`Figure`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PanelContent {
    Diagram(Diagram),
    Timeline(Timeline),
    Plot(Plot),
}

impl From<Plot> for PanelContent {
    fn from(plot: Plot) -> Self {
        Self::Plot(plot)
    }
}

impl From<Diagram> for PanelContent {
    fn from(diagram: Diagram) -> Self {
        Self::Diagram(diagram)
    }
}

impl From<Timeline> for PanelContent {
    fn from(timeline: Timeline) -> Self {
        Self::Timeline(timeline)
    }
}

#[derive(Clone, Debug)]
pub(super) struct LegendEntry {
    pub symbol: Symbol,
    pub style: Style,
    pub description: String,
}

/// The figures of one result in an exported document.
pub(in crate::report) struct FigureGroup {
    /// The first line is rendered as a heading.
    pub caption_lines: Vec<String>,
    pub figures: Vec<Figure>,
}

/// The level of detail requested from a miner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// One figure that is cheap to compute, for a list of results.
    Brief,
    /// All figures of the result.
    Full,
}

impl Figure {
    /// Creates a figure from `(heading, content)` pairs. An empty heading is not rendered.
    pub fn new(
        title: impl Into<String>,
        panels: impl IntoIterator<Item = (impl Into<String>, impl Into<PanelContent>)>,
    ) -> Self {
        let panels =
            panels.into_iter().map(|(heading, content)| Panel { heading: heading.into(), content: content.into() });
        Self { title: title.into(), remark: None, panels: panels.collect(), legend: Vec::new() }
    }

    /// Sets `remark` from each `(shown_count, total_count, plural_noun)` with `shown_count < total_count`.
    /// The `criterion` "largest" gives, for example, "The largest 8 of 20 groups."
    pub fn with_truncation_note<const N: usize>(self, criterion: &str, counts: [(usize, usize, &str); N]) -> Self {
        let truncated = counts
            .into_iter()
            .filter(|(shown_count, total_count, _)| shown_count < total_count)
            .map(|(shown_count, total_count, noun)| {
                format!("{shown_count} of {} {noun}", format_number(total_count as u64))
            })
            .join(" and ");
        Self { remark: (!truncated.is_empty()).then(|| format!("The {criterion} {truncated}.")), ..self }
    }

    /// Adds a legend entry if a panel contains a visible `symbol` in `style`.
    pub fn with_legend_entry(mut self, symbol: Symbol, style: Style, description: impl Into<String>) -> Self {
        if self.iter_symbols().contains(&(symbol, style)) {
            self.legend.push(LegendEntry { symbol, style, description: description.into() });
        }
        self
    }

    /// Adds a legend entry, drawn in `style`, if a panel contains a visible node of `shape` in any style.
    pub fn with_shape_legend_entry(mut self, shape: Shape, style: Style, description: impl Into<String>) -> Self {
        let symbol = Symbol::Node(shape);
        if self.iter_symbols().any(|(drawn_symbol, _)| drawn_symbol == symbol) {
            self.legend.push(LegendEntry { symbol, style, description: description.into() });
        }
        self
    }

    /// Returns whether the legend has an entry in `style`.
    pub fn has_legend_style(&self, style: Style) -> bool {
        self.legend.iter().any(|entry| entry.style == style)
    }

    fn iter_symbols(&self) -> impl Iterator<Item = (Symbol, Style)> {
        self.panels.iter().flat_map(|panel| match &panel.content {
            PanelContent::Diagram(diagram) => diagram.iter_symbols().collect_vec(),
            PanelContent::Timeline(timeline) => timeline.iter_symbols().collect(),
            PanelContent::Plot(plot) => plot.iter_symbols().collect(),
        })
    }
}
