//! SVG primitives. Styles are inline attributes, so that the output renders identically without a stylesheet.

use std::fmt::{Arguments, Write};

pub(super) use graphlay::{Point, Size};
use unicode_width::UnicodeWidthChar;

use crate::text::escape_xml;

#[derive(Clone, Copy, Debug)]
pub(super) struct Font {
    size: f64,
    is_bold: bool,
    pub line_height: f64,
}

impl Font {
    pub(super) const HEADING: Self = Self { size: 13.0, is_bold: true, line_height: 18.0 };
    pub(super) const NODE: Self = Self { size: 13.5, is_bold: false, line_height: 17.0 };
    pub(super) const EDGE: Self = Self { size: 12.0, is_bold: false, line_height: 15.0 };
    pub(super) const NOTE: Self = Self { size: 11.0, is_bold: false, line_height: 13.0 };

    /// Overestimates the width of `text` in Helvetica, in pixels, because the viewer may substitute another font.
    pub(super) fn estimate_width(self, text: &str) -> f64 {
        let em_widths = text.chars().map(|character| match character {
            'i' | 'j' | 'l' | 'f' | 't' | 'I' | '.' | ',' | ':' | ';' | '\'' | '!' | '|' | ' ' => 0.3,
            'r' | '-' | '(' | ')' => 0.36,
            'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' | '→' => 0.92,
            _ if character.is_uppercase() => 0.72,
            _ => 0.57 * character.width().unwrap_or(0) as f64,
        });
        em_widths.sum::<f64>() * self.size * if self.is_bold { 1.08 } else { 1.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum TextAnchor {
    Start,
    Middle,
    End,
}

/// SVG markup and its bounding box.
#[derive(Clone, Debug)]
pub(super) struct Canvas {
    pub markup: String,
    min_corner: Point,
    max_corner: Point,
}

impl Default for Canvas {
    fn default() -> Self {
        Self {
            markup: String::new(),
            min_corner: Point::new(f64::MAX, f64::MAX),
            max_corner: Point::new(f64::MIN, f64::MIN),
        }
    }
}

impl Canvas {
    pub(super) fn get_size(&self) -> Size {
        let (min, max) = (self.min_corner, self.max_corner);
        Size::new((max.x - min.x).max(0.0), (max.y - min.y).max(0.0))
    }

    /// Extends the bounding box to contain a rectangle.
    pub(super) fn extend_bounds(&mut self, centre: Point, size: Size) {
        let (half_width, half_height) = (size.width / 2.0, size.height / 2.0);
        let (min, max) = (self.min_corner, self.max_corner);
        self.min_corner = Point::new(min.x.min(centre.x - half_width), min.y.min(centre.y - half_height));
        self.max_corner = Point::new(max.x.max(centre.x + half_width), max.y.max(centre.y + half_height));
    }

    /// Appends `markup` verbatim. The caller must apply [`escape_xml`] to any text that comes from the data.
    pub(super) fn append_markup(&mut self, markup: Arguments) {
        self.markup.write_fmt(markup).expect("writing to a String cannot fail");
    }

    /// Draws `other` with the corner of its bounding box at `top_left`.
    pub(super) fn draw_canvas(&mut self, other: &Self, top_left: Point) {
        let size = other.get_size();
        if size.width > 0.0 {
            let (x, y) = (top_left.x - other.min_corner.x, top_left.y - other.min_corner.y);
            self.append_markup(format_args!("<g transform=\"translate({x:.0} {y:.0})\">\n{}</g>\n", other.markup));
            self.extend_bounds(Point::new(top_left.x + size.width / 2.0, top_left.y + size.height / 2.0), size);
        }
    }

    /// Draws `text` centred vertically on `position`.
    pub(super) fn draw_text(&mut self, position: Point, anchor: TextAnchor, font: Font, colour: &str, text: &str) {
        let width = font.estimate_width(text);
        let (anchor, centre_offset) = [("start", 0.5), ("middle", 0.0), ("end", -0.5)][anchor as usize];
        let centre = Point::new(position.x + centre_offset * width, position.y);
        self.extend_bounds(centre, Size::new(width, font.line_height));
        let (x, y, size) = (position.x, position.y + 0.35 * font.size, font.size);
        let weight = if font.is_bold { " font-weight=\"bold\"" } else { "" };
        self.append_markup(format_args!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" font-size=\"{size}\"{weight} fill=\"{colour}\">{}</text>\n",
            escape_xml(text)
        ));
    }

    /// Draws a rectangle with corner `radius` and additional SVG `attributes`.
    pub(super) fn draw_rectangle(&mut self, centre: Point, size: Size, radius: f64, attributes: &str) {
        self.extend_bounds(centre, size);
        let Size { width, height } = size;
        let (x, y) = (centre.x - width / 2.0, centre.y - height / 2.0);
        self.append_markup(format_args!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" rx=\"{radius:.1}\" {attributes}/>\n"
        ));
    }

    pub(super) fn draw_polygon(&mut self, vertices: &[Point], colour: &str) {
        vertices.iter().for_each(|&vertex| self.extend_bounds(vertex, Size::new(0.0, 0.0)));
        let points: Vec<_> = vertices.iter().map(|vertex| format!("{:.1},{:.1}", vertex.x, vertex.y)).collect();
        self.append_markup(format_args!("<polygon points=\"{}\" fill=\"{colour}\"/>\n", points.join(" ")));
    }

    /// Draws a polyline with rounded corners and additional SVG `attributes`.
    pub(super) fn draw_polyline(&mut self, points: &[Point], attributes: &str) {
        const CORNER_RADIUS: f64 = 10.0;
        points.iter().for_each(|&point| self.extend_bounds(point, Size::new(2.0, 2.0)));
        let (Some(first), Some(last)) = (points.first(), points.last()) else { return };
        self.append_markup(format_args!("<path d=\"M{:.1} {:.1}", first.x, first.y));
        for &[previous, corner, next] in points.array_windows() {
            let [start, end] = [previous, next]
                .map(|point| move_towards(corner, point, CORNER_RADIUS.min(compute_distance(corner, point) / 2.0)));
            self.append_markup(format_args!(
                "L{:.1} {:.1}Q{:.1} {:.1} {:.1} {:.1}",
                start.x, start.y, corner.x, corner.y, end.x, end.y
            ));
        }
        self.append_markup(format_args!("L{:.1} {:.1}\" fill=\"none\" {attributes}/>\n", last.x, last.y));
    }

    /// Wraps the elements that `draw` appends in a group with `tooltip`.
    pub(super) fn draw_with_tooltip(&mut self, tooltip: &str, draw: impl FnOnce(&mut Self)) {
        self.append_markup(format_args!("<g><title>{}</title>\n", escape_xml(tooltip)));
        draw(self);
        self.markup.push_str("</g>\n");
    }
}

pub(super) fn compute_distance(a: Point, b: Point) -> f64 {
    (a.x - b.x).hypot(a.y - b.y)
}

/// Returns the point at `distance` from `origin` in the direction of `target`.
pub(super) fn move_towards(origin: Point, target: Point, distance: f64) -> Point {
    let fraction = distance / compute_distance(origin, target).max(f64::EPSILON);
    Point::new(origin.x + fraction * (target.x - origin.x), origin.y + fraction * (target.y - origin.y))
}

/// Returns whether two rectangles, each given as `(centre, size)`, intersect.
pub(super) fn is_overlapping((centre_a, size_a): (Point, Size), (centre_b, size_b): (Point, Size)) -> bool {
    2.0 * (centre_a.x - centre_b.x).abs() < size_a.width + size_b.width
        && 2.0 * (centre_a.y - centre_b.y).abs() < size_a.height + size_b.height
}
