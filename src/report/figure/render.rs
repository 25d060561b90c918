//! Draws nodes and edges at the positions computed by a layout.

use super::canvas::{Canvas, Font, Point, Size, TextAnchor, compute_distance, move_towards};
use super::diagram::{Edge, Node, truncate_label};
use super::link::{LinkPrefixes, draw_with_link};
use super::style::{Shape, Style};

const ARROW_LENGTH: f64 = 9.0;
const ARROW_HALF_WIDTH: f64 = 3.8;

fn format_stroke_attributes(style: Style) -> String {
    let width = if style.is_emphasised() { 2.2 } else { 1.3 };
    let dashes = if style == Style::Removed { " stroke-dasharray=\"6 4\"" } else { "" };
    format!("stroke=\"{}\" stroke-width=\"{width}\"{dashes}", style.get_stroke_colour())
}

pub(super) fn get_corner_radius(shape: Shape, size: Size) -> f64 {
    if shape == Shape::Box { 2.0 } else { (size.height / 2.0).min(22.0) }
}

pub(super) fn draw_shape(canvas: &mut Canvas, centre: Point, size: Size, shape: Shape, style: Style) {
    let (stroke, fill) = (style.get_stroke_colour(), style.get_fill_colour());
    let attributes = match shape {
        Shape::Round | Shape::Box => format!("fill=\"{fill}\" {}", format_stroke_attributes(style)),
        Shape::Dotted => format!(
            "fill=\"{fill}\" stroke=\"{stroke}\" stroke-width=\"1.8\" stroke-dasharray=\"0.1 4\" stroke-linecap=\"round\""
        ),
        Shape::Dot => format!("fill=\"{stroke}\" stroke=\"#fff\""),
        Shape::Circle => format!("fill=\"#fff\" stroke=\"{stroke}\" stroke-width=\"1.6\""),
        Shape::Diamond => {
            let radius = 0.62 * size.height;
            let offsets = [(radius, 0.0), (0.0, radius), (-radius, 0.0), (0.0, -radius)];
            return canvas.draw_polygon(&offsets.map(|(x, y)| Point::new(centre.x + x, centre.y + y)), stroke);
        }
    };
    canvas.draw_rectangle(centre, size, get_corner_radius(shape, size), &attributes);
}

pub(super) fn draw_node(canvas: &mut Canvas, node: &Node, centre: Point, links: Option<&LinkPrefixes>) {
    canvas.extend_bounds(centre, node.size);
    if !node.is_hidden {
        draw_with_link(canvas, links, node.link.as_ref(), |canvas| draw_labelled_shape(canvas, node, centre));
    }
}

fn draw_labelled_shape(canvas: &mut Canvas, node: &Node, centre: Point) {
    canvas.draw_with_tooltip(format!("{} {}", node.lines.join(", "), node.note).trim(), |canvas| {
        draw_shape(canvas, centre, node.size, node.shape, node.style);
        let lines = (node.lines.iter().map(|line| (line, Font::NODE, node.style.get_text_colour())))
            .chain([(&node.note, Font::NOTE, Style::Muted.get_text_colour())])
            .filter(|(text, ..)| !text.is_empty());
        let mut top = centre.y - lines.clone().map(|(_, font, _)| font.line_height).sum::<f64>() / 2.0;
        for (text, font, colour) in lines {
            let position = Point::new(centre.x, top + font.line_height / 2.0);
            canvas.draw_text(position, TextAnchor::Middle, font, colour, &truncate_label(text));
            top += font.line_height;
        }
    });
}

/// Draws `edge` along `route`, which starts at the source and ends on the border of the target.
pub(super) fn draw_edge(canvas: &mut Canvas, edge: &Edge, mut route: Vec<Point>) {
    route.iter().for_each(|&point| canvas.extend_bounds(point, Size::new(2.0, Font::EDGE.line_height)));
    route.dedup_by(|a, b| compute_distance(*a, *b) < 0.5);
    let ([.., previous, tip], false) = (&mut route[..], edge.is_hidden) else { return };
    if edge.is_directed {
        let base = move_towards(*tip, *previous, ARROW_LENGTH);
        let [x, y] = [tip.y - base.y, base.x - tip.x].map(|component| component * ARROW_HALF_WIDTH / ARROW_LENGTH);
        let arrowhead = [*tip, Point::new(base.x + x, base.y + y), Point::new(base.x - x, base.y - y)];
        canvas.draw_polygon(&arrowhead, edge.style.get_stroke_colour());
        *tip = move_towards(*tip, *previous, ARROW_LENGTH - 1.0);
    }
    canvas.draw_polyline(&route, &format_stroke_attributes(edge.style));
}

pub(super) fn draw_edge_label(canvas: &mut Canvas, edge: &Edge, centre: Point) {
    if !edge.is_hidden && !edge.label.is_empty() {
        let style = edge.style;
        let colour = if style == Style::Plain { style.get_stroke_colour() } else { style.get_text_colour() };
        canvas.draw_with_tooltip(&edge.label, |canvas| {
            draw_label(canvas, centre, Font::EDGE, colour, &truncate_label(&edge.label));
        });
    }
}

/// Draws `text` on an opaque background, so that it is legible on top of edges.
pub(super) fn draw_label(canvas: &mut Canvas, centre: Point, font: Font, colour: &str, text: &str) {
    canvas.draw_rectangle(centre, Size::new(font.estimate_width(text) + 4.0, font.line_height), 3.0, "fill=\"#fff\"");
    canvas.draw_text(centre, TextAnchor::Middle, font, colour, text);
}
