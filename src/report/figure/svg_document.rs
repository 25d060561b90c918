//! Arranges the panels of a figure in rows above its legend, and wraps them in an SVG document.

use super::canvas::{Canvas, Font, Point, Size, TextAnchor};
use super::diagram::{Edge, Layout};
use super::link::LinkPrefixes;
use super::model::{Figure, FigureGroup, LegendEntry, PanelContent};
use super::render::{draw_edge, draw_shape};
use super::style::{Shape, Style, Symbol};
use super::{circular_layout, layered_layout, stress_layout};
use crate::Result;
use crate::text::{escape_control, escape_xml};

/// Panels and legend entries wrap to a new row at this width, in pixels.
const MAX_ROW_WIDTH: f64 = 1160.0;
const PADDING: f64 = 14.0;
const GAP: f64 = 12.0;

/// An `<svg>` element.
#[derive(Debug)]
pub(in crate::report) struct SvgElement {
    pub markup: String,
    pub width: f64,
}

impl Figure {
    /// Renders an `<svg>` element, which is also a valid standalone file.
    pub fn to_svg(&self, links: Option<&LinkPrefixes>) -> Result<String> {
        Ok(render_document(&self.title, &draw_figure(self, links)?))
    }

    /// Renders the panels and the legend entries as separate elements, so that a page can wrap them at any width.
    pub(in crate::report) fn to_svg_elements(&self, links: Option<&LinkPrefixes>) -> Result<[Vec<SvgElement>; 2]> {
        let render_element = |canvas: &Canvas| SvgElement {
            markup: render_document(&self.title, canvas),
            width: canvas.get_size().width,
        };
        let legend = self.legend.iter().map(draw_legend_entry).collect();
        Ok([draw_panels(self, links)?, legend].map(|canvases| canvases.iter().map(render_element).collect()))
    }
}

/// Renders the figures of several results as one document, each group below its caption.
pub(in crate::report) fn render_gallery(title: &str, groups: &[FigureGroup]) -> Result<String> {
    let draw_group = |group: &FigureGroup| {
        let fonts = [Font::HEADING].into_iter().chain(std::iter::repeat(Font::EDGE));
        let caption = group.caption_lines.iter().zip(fonts).map(|(line, font)| draw_paragraph(line, font));
        let mut blocks = vec![stack_vertically(caption, 2.0)];
        for figure in &group.figures {
            blocks.push(draw_figure(figure, None)?);
            blocks.extend(figure.remark.iter().map(|remark| draw_paragraph(remark, Font::NOTE)));
        }
        Ok(stack_vertically(blocks, GAP))
    };
    let blocks = groups.iter().map(draw_group).collect::<Result<Vec<_>>>()?;
    Ok(render_document(title, &stack_vertically(blocks, 3.0 * GAP)))
}

fn draw_figure(figure: &Figure, links: Option<&LinkPrefixes>) -> Result<Canvas> {
    let (panels, legend) = (draw_panels(figure, links)?.into_iter(), figure.legend.iter().map(draw_legend_entry));
    Ok(stack_vertically([arrange_in_rows(panels, GAP), arrange_in_rows(legend, 2.0 * GAP)], GAP))
}

fn draw_panels(figure: &Figure, links: Option<&LinkPrefixes>) -> Result<Vec<Canvas>> {
    let contents = figure.panels.iter().map(|panel| draw_panel_content(&panel.content, links));
    let contents = contents.collect::<Result<Vec<_>>>()?;
    let max_height = contents.iter().map(|content| content.get_size().height).fold(0.0, f64::max);
    Ok(figure
        .panels
        .iter()
        .zip(&contents)
        .map(|(panel, content)| draw_panel(&panel.heading, content, max_height))
        .collect())
}

fn draw_panel_content(content: &PanelContent, links: Option<&LinkPrefixes>) -> Result<Canvas> {
    match content {
        PanelContent::Timeline(timeline) => Ok(timeline.draw(links)),
        PanelContent::Plot(plot) => Ok(plot.draw(links)),
        PanelContent::Diagram(diagram) => {
            diagram.validate()?;
            match diagram.layout {
                Layout::Layered => layered_layout::draw_diagram(diagram, links),
                Layout::Circular => Ok(circular_layout::draw_diagram(diagram, links)),
                Layout::Stress => Ok(stress_layout::draw_diagram(diagram, links)),
            }
        }
    }
}

/// Draws `text`, wrapped at spaces.
fn draw_paragraph(text: &str, font: Font) -> Canvas {
    let mut lines = vec![String::new()];
    for word in escape_control(text).split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if font.estimate_width(line) + font.estimate_width(word) <= 0.8 * MAX_ROW_WIDTH => {
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    let mut canvas = Canvas::default();
    for (row, line) in (0..).zip(&lines) {
        let position = Point::new(0.0, font.line_height * f64::from(row));
        canvas.draw_text(position, TextAnchor::Start, font, Style::Plain.get_text_colour(), line);
    }
    canvas
}

fn render_document(title: &str, content: &Canvas) -> String {
    const MARGIN: f64 = 4.0;
    let (mut page, size) = (Canvas::default(), content.get_size());
    page.draw_canvas(content, Point::new(MARGIN, MARGIN));
    let [width, height] = [size.width, size.height].map(|length| (length + 2.0 * MARGIN).ceil());
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"Helvetica, Arial, sans-serif\">\n<title>{}</title>\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{}</svg>\n",
        escape_xml(title),
        page.markup
    )
}

/// Draws a border and `heading`, with `content` centred in an area of `inner_height`.
fn draw_panel(heading: &str, content: &Canvas, inner_height: f64) -> Canvas {
    let (heading, content_size) = (escape_control(heading), content.get_size());
    let top = PADDING + if heading.is_empty() { 0.0 } else { Font::HEADING.line_height + 6.0 };
    let inner_width = content_size.width.max(Font::HEADING.estimate_width(&heading));
    let size = Size::new(inner_width + 2.0 * PADDING, top + inner_height + PADDING);
    let mut canvas = Canvas::default();
    canvas.draw_rectangle(
        Point::new(size.width / 2.0, size.height / 2.0),
        size,
        8.0,
        "fill=\"#fff\" stroke=\"#dfe4ea\"",
    );
    if !heading.is_empty() {
        let position = Point::new(PADDING, PADDING + 5.0);
        canvas.draw_text(position, TextAnchor::Start, Font::HEADING, Style::Plain.get_stroke_colour(), &heading);
    }
    let top_left =
        Point::new((size.width - content_size.width) / 2.0, top + (inner_height - content_size.height) / 2.0);
    canvas.draw_canvas(content, top_left);
    canvas
}

fn draw_legend_entry(entry: &LegendEntry) -> Canvas {
    let (mut canvas, style) = (Canvas::default(), entry.style);
    match entry.symbol {
        Symbol::Edge => {
            let route = vec![Point::new(-11.0, 0.0), Point::new(11.0, 0.0)];
            draw_edge(&mut canvas, &Edge::new([0, 0], false, "", style), route);
        }
        Symbol::Node(shape @ (Shape::Dot | Shape::Circle | Shape::Diamond)) => {
            draw_shape(&mut canvas, Point::new(6.0, 0.0), Size::new(10.0, 10.0), shape, style);
        }
        Symbol::Node(shape) => draw_shape(&mut canvas, Point::new(0.0, 0.0), Size::new(22.0, 13.0), shape, style),
    }
    let (colour, description) = (Style::Muted.get_text_colour(), escape_control(&entry.description));
    canvas.draw_text(Point::new(17.0, 0.0), TextAnchor::Start, Font::EDGE, colour, &description);
    canvas
}

/// Arranges `blocks` from left to right, wrapping at [`MAX_ROW_WIDTH`].
fn arrange_in_rows(blocks: impl Iterator<Item = Canvas>, gap: f64) -> Canvas {
    let (mut canvas, mut cursor) = (Canvas::default(), Point::new(0.0, 0.0));
    for block in blocks {
        if cursor.x > 0.0 && cursor.x + block.get_size().width > MAX_ROW_WIDTH {
            cursor = Point::new(0.0, canvas.get_size().height + GAP);
        }
        canvas.draw_canvas(&block, cursor);
        cursor.x += block.get_size().width + gap;
    }
    canvas
}

fn stack_vertically(blocks: impl IntoIterator<Item = Canvas>, gap: f64) -> Canvas {
    let (mut canvas, mut top) = (Canvas::default(), 0.0);
    for block in blocks {
        canvas.draw_canvas(&block, Point::new(0.0, top));
        top = canvas.get_size().height + gap;
    }
    canvas
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::figure::diagram::{Diagram, Node};

    const LAYOUTS: [Layout; 3] = [Layout::Layered, Layout::Circular, Layout::Stress];

    fn render_diagram(layout: Layout, node_count: usize, edges: &[[usize; 2]]) -> Result<String> {
        let nodes = (0..node_count).map(|index| Node::new(&format!("n{index}"), "", Shape::Round, Style::Plain));
        let edges = edges.iter().map(|&endpoints| Edge::new(endpoints, true, "", Style::Plain));
        Figure::new("title", [("", Diagram { layout, nodes: nodes.collect(), edges: edges.collect() })]).to_svg(None)
    }

    #[test]
    fn every_layout_renders_degenerate_diagrams() {
        let cases: [(usize, &[[usize; 2]]); 6] = [
            (0, &[]),
            (1, &[]),
            (1, &[[0, 0]]),
            (2, &[[0, 1], [1, 0], [1, 1]]),
            (3, &[[0, 1], [1, 2], [2, 0]]),
            (4, &[[0, 1]]),
        ];
        for layout in LAYOUTS {
            for (node_count, edges) in cases {
                let svg = render_diagram(layout, node_count, edges).unwrap();
                assert_eq!(svg.matches("<title>n").count(), node_count, "{layout:?} {edges:?}");
                assert!(!svg.contains("NaN") && !svg.contains("inf"), "{layout:?} {edges:?}\n{svg}");
            }
        }
    }

    #[test]
    fn out_of_range_endpoint_is_an_error() {
        for layout in LAYOUTS {
            let error = render_diagram(layout, 2, &[[0, 2]]).unwrap_err();
            assert_eq!(error.to_string(), "diagram edge (0, 2) is out of range for 2 nodes");
        }
    }

    #[test]
    fn legend_omits_entries_for_hidden_and_absent_symbols() {
        let visible = Node::new("a", "", Shape::Box, Style::Added);
        let hidden = Node::new("b", "", Shape::Round, Style::Removed).with_hidden(true);
        let diagram = Diagram { layout: Layout::Layered, nodes: vec![visible, hidden], edges: Vec::new() };
        let figure = Figure::new("title", [("", diagram)])
            .with_legend_entry(Symbol::Node(Shape::Box), Style::Added, "exact")
            .with_legend_entry(Symbol::Node(Shape::Box), Style::Plain, "other style")
            .with_legend_entry(Symbol::Node(Shape::Round), Style::Removed, "hidden")
            .with_shape_legend_entry(Shape::Box, Style::Plain, "any style");
        let descriptions: Vec<_> = figure.legend.iter().map(|entry| entry.description.as_str()).collect();
        assert_eq!(descriptions, ["exact", "any style"]);
    }
}
