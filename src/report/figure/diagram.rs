//! A node-link diagram, before layout.

use super::canvas::{Font, Size};
use super::link::LinkTarget;
use super::style::{Shape, Style, Symbol};
use crate::text::escape_control;
use crate::{Error, Result};

/// A longer label is truncated, and its tooltip has the full text.
const MAX_LABEL_LENGTH: usize = 34;

/// The algorithm that positions a diagram's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Columns, with the lower node index of each edge on the left. Only this layout draws edge labels and
    /// self-loops.
    Layered,
    /// An ellipse, for a few nodes.
    Circular,
    /// Stress minimisation, for up to a few hundred point-shaped nodes. Edges are drawn without arrowheads.
    Stress,
}

/// A node of a [`Diagram`]. Its text is escaped when it is rendered.
#[derive(Clone, Debug)]
pub struct Node {
    pub shape: Shape,
    pub style: Style,
    pub(super) lines: Vec<String>,
    pub(super) note: String,
    pub(super) link: Option<LinkTarget>,
    /// The degree that sizes a dot, if it is not the degree in the diagram.
    pub(super) degree: Option<usize>,
    pub(super) is_hidden: bool,
    pub(super) size: Size,
}

impl Node {
    /// Creates a node with a one-line `label`. A non-empty `note` is rendered below it in a smaller font.
    pub fn new(label: &str, note: &str, shape: Shape, style: Style) -> Self {
        Self::with_lines([label], note, shape, style)
    }

    /// Creates a node with a multi-line label.
    pub fn with_lines(lines: impl IntoIterator<Item: AsRef<str>>, note: &str, shape: Shape, style: Style) -> Self {
        let lines: Vec<_> = lines.into_iter().map(|line| escape_control(line.as_ref())).collect();
        let note = escape_control(note);
        let line_widths = lines.iter().map(|line| Font::NODE.estimate_width(&truncate_label(line)));
        let width = line_widths.fold(Font::NOTE.estimate_width(&truncate_label(&note)), f64::max);
        let note_height = if note.is_empty() { 0.0 } else { Font::NOTE.line_height };
        let height = 16.0 + Font::NODE.line_height * lines.len() as f64 + note_height;
        let padding = if shape == Shape::Box { 20.0 } else { 26.0 };
        let size = Size::new((width + padding).max(40.0).ceil(), height);
        Self { shape, style, lines, note, link: None, degree: None, is_hidden: false, size }
    }

    /// Makes the node a hyperlink to the page of `result_id`.
    pub fn with_link(self, result_id: i64) -> Self {
        Self { link: Some(LinkTarget::Result(result_id)), ..self }
    }

    /// Creates a node that stands for the graph's node `name`, and links to its page.
    pub fn from_name(name: &str, note: &str, shape: Shape, style: Style) -> Self {
        Self::new(name, note, shape, style).with_node_link(name)
    }

    /// Makes the node a hyperlink to the page of the graph's node `name`.
    pub fn with_node_link(self, name: &str) -> Self {
        Self { link: Some(LinkTarget::Node(name.to_owned())), ..self }
    }

    /// Replaces the note, and resizes the node.
    pub fn with_note(self, note: &str) -> Self {
        let Self { note, size, .. } = Self::with_lines(&self.lines, note, self.shape, self.style);
        Self { note, size, ..self }
    }

    /// A hidden node takes part in the layout but is not drawn, so that the panels of a figure stay aligned.
    pub fn with_hidden(self, is_hidden: bool) -> Self {
        Self { is_hidden, ..self }
    }

    pub fn lines(&self) -> &[String] {
        &self.lines
    }

    pub fn note(&self) -> &str {
        &self.note
    }
}

/// An edge of a [`Diagram`]. `source` and `target` are indices into [`Diagram::nodes`].
#[derive(Clone, Debug)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub style: Style,
    pub(super) is_directed: bool,
    pub(super) label: String,
    pub(super) label_width: f64,
    pub(super) is_hidden: bool,
}

impl Edge {
    pub fn new([source, target]: [usize; 2], is_directed: bool, label: &str, style: Style) -> Self {
        let label = escape_control(label);
        let label_width = Font::EDGE.estimate_width(&truncate_label(&label));
        Self { source, target, style, is_directed, label, label_width, is_hidden: false }
    }

    /// A hidden edge takes part in the layout but is not drawn, so that the panels of a figure stay aligned.
    pub fn with_hidden(self, is_hidden: bool) -> Self {
        Self { is_hidden, ..self }
    }
}

/// Nodes and edges, and the algorithm that lays them out.
#[derive(Clone, Debug)]
pub struct Diagram {
    pub layout: Layout,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

impl Diagram {
    /// Enlarges each node and each edge label to its maximum size at that index over all `diagrams`, so that
    /// diagrams with the same structure get the same layout.
    pub fn align_sizes(diagrams: &mut [Self]) {
        for index in 0..diagrams.iter().map(|diagram| diagram.nodes.len()).min().unwrap_or(0) {
            let sizes = diagrams.iter().map(|diagram| diagram.nodes[index].size);
            let size = sizes.fold(Size::new(0.0, 0.0), |a, b| Size::new(a.width.max(b.width), a.height.max(b.height)));
            diagrams.iter_mut().for_each(|diagram| diagram.nodes[index].size = size);
        }
        for index in 0..diagrams.iter().map(|diagram| diagram.edges.len()).min().unwrap_or(0) {
            let width = diagrams.iter().map(|diagram| diagram.edges[index].label_width).fold(0.0, f64::max);
            diagrams.iter_mut().for_each(|diagram| diagram.edges[index].label_width = width);
        }
    }

    /// Returns an error if an edge endpoint is not an index into `nodes`.
    pub(super) fn validate(&self) -> Result<()> {
        let node_count = self.nodes.len();
        match self.edges.iter().find(|edge| edge.source.max(edge.target) >= node_count) {
            Some(Edge { source, target, .. }) => Err(Error::invalid_data(format!(
                "diagram edge ({source}, {target}) is out of range for {node_count} nodes"
            ))),
            None => Ok(()),
        }
    }

    /// Iterates over the symbol and style of each visible node and edge.
    pub(super) fn iter_symbols(&self) -> impl Iterator<Item = (Symbol, Style)> {
        let nodes = self.nodes.iter().filter(|node| !node.is_hidden).map(|node| (Symbol::Node(node.shape), node.style));
        nodes.chain(self.edges.iter().filter(|edge| !edge.is_hidden).map(|edge| (Symbol::Edge, edge.style)))
    }
}

/// Returns `label` as it is rendered. A long label is truncated in the middle, because names often share a prefix.
pub fn truncate_label(label: &str) -> String {
    let length = label.chars().count();
    if length <= MAX_LABEL_LENGTH {
        return label.to_owned();
    }
    let (prefix_length, suffix_length) = (MAX_LABEL_LENGTH / 2, MAX_LABEL_LENGTH / 2 - 1);
    label.chars().take(prefix_length).chain(['…']).chain(label.chars().skip(length - suffix_length)).collect()
}
