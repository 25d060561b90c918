//! A scatter plot, narrow enough for a phone.

use super::canvas::{Canvas, Font, Point, Size, TextAnchor};
use super::link::{LinkPrefixes, LinkTarget, draw_with_link};
use super::render::draw_shape;
use super::style::{Shape, Style, Symbol};

const WIDTH: f64 = 262.0;
const HEIGHT: f64 = 240.0;
const MAX_TICK_COUNT: usize = 6;
const GRID_ATTRIBUTES: &str = "stroke=\"#e6eaef\"";

/// A logarithmic axis draws smaller values at this one.
const MIN_LOGARITHMIC_VALUE: f64 = 0.01;

#[derive(Clone, Debug)]
pub struct Axis {
    title: String,
    is_logarithmic: bool,
    /// The ends, as exponents if the axis is logarithmic.
    range: [f64; 2],
}

impl Axis {
    /// Creates an axis for shares, from the multiple of 0.2 below `min` to 1.
    pub fn for_shares(title: impl Into<String>, min: f64) -> Self {
        Self { title: title.into(), is_logarithmic: false, range: [((5.0 * min).floor() / 5.0).clamp(0.0, 0.8), 1.0] }
    }

    /// Creates a logarithmic axis between the powers of ten that enclose `min` and `max`.
    pub fn for_magnitudes(title: impl Into<String>, min: f64, max: f64) -> Self {
        let [min, max] = [min, max].map(|value| value.clamp(MIN_LOGARITHMIC_VALUE, f64::MAX).log10());
        Self { title: title.into(), is_logarithmic: true, range: [min.floor(), max.ceil().max(min.floor() + 1.0)] }
    }

    /// Returns the position of `value`, from 0 to 1.
    pub fn to_fraction(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.max(MIN_LOGARITHMIC_VALUE).log10() } else { value };
        ((value - self.range[0]) / (self.range[1] - self.range[0])).clamp(0.0, 1.0)
    }

    /// Returns the position and the label of each grid line.
    fn list_ticks(&self) -> Vec<(f64, String)> {
        let [start, end] = self.range;
        let interval_count = ((end - start) * if self.is_logarithmic { 1.0 } else { 5.0 }).round() as usize;
        let create_tick = |index: usize| {
            let fraction = index as f64 / interval_count as f64;
            let value = start + fraction * (end - start);
            let label = match value.round() as i32 {
                _ if !self.is_logarithmic => format!("{:.0}%", 100.0 * value),
                exponent @ -2..=4 => 10_f64.powi(exponent).to_string(),
                exponent => format!("1e{exponent}"),
            };
            (fraction, label)
        };
        (0..=interval_count).step_by(interval_count.div_ceil(MAX_TICK_COUNT)).map(create_tick).collect()
    }
}

/// A dot that stands for one or more results at nearly the same position.
#[derive(Clone, Debug)]
pub struct PlotPoint {
    pub x: f64,
    pub y: f64,
    pub result_count: u64,
    /// The result that the dot links to.
    pub result_id: i64,
    pub style: Style,
    pub tooltip: String,
}

#[derive(Clone, Debug)]
pub struct Plot {
    pub x_axis: Axis,
    pub y_axis: Axis,
    pub points: Vec<PlotPoint>,
    /// Whether to draw the line on which both values are equal. The axes must have the same range.
    pub has_diagonal: bool,
}

impl Plot {
    pub(super) fn iter_symbols(&self) -> impl Iterator<Item = (Symbol, Style)> {
        let diagonal = self.has_diagonal.then_some((Symbol::Edge, Style::Plain));
        self.points.iter().map(|point| (Symbol::Node(Shape::Dot), point.style)).chain(diagonal)
    }

    pub(super) fn draw(&self, links: Option<&LinkPrefixes>) -> Canvas {
        let (mut canvas, colour) = (Canvas::default(), Style::Muted.get_text_colour());
        let to_point = |x: f64, y: f64| Point::new(WIDTH * x, HEIGHT * (1.0 - y));
        for (x, label) in self.x_axis.list_ticks() {
            canvas.draw_polyline(&[to_point(x, 0.0), to_point(x, 1.0)], GRID_ATTRIBUTES);
            canvas.draw_text(Point::new(WIDTH * x, HEIGHT + 14.0), TextAnchor::Middle, Font::NOTE, colour, &label);
        }
        for (y, label) in self.y_axis.list_ticks() {
            canvas.draw_polyline(&[to_point(0.0, y), to_point(1.0, y)], GRID_ATTRIBUTES);
            canvas.draw_text(Point::new(-9.0, to_point(0.0, y).y), TextAnchor::End, Font::NOTE, colour, &label);
        }
        let (x_title, y_title) = (format!("{} →", self.x_axis.title), format!("↑ {}", self.y_axis.title));
        canvas.draw_text(Point::new(WIDTH, HEIGHT + 31.0), TextAnchor::End, Font::EDGE, colour, &x_title);
        canvas.draw_text(Point::new(-30.0, -19.0), TextAnchor::Start, Font::EDGE, colour, &y_title);
        if self.has_diagonal {
            let attributes = format!("stroke=\"{}\"", Style::Plain.get_stroke_colour());
            canvas.draw_polyline(&[to_point(0.0, 0.0), to_point(1.0, 1.0)], &attributes);
        }
        for point in &self.points {
            let centre = to_point(self.x_axis.to_fraction(point.x), self.y_axis.to_fraction(point.y));
            let diameter = 7.0 + (point.result_count as f64).log10().min(5.0);
            draw_with_link(&mut canvas, links, Some(&LinkTarget::Result(point.result_id)), |canvas| {
                canvas.draw_with_tooltip(&point.tooltip, |canvas| {
                    draw_shape(canvas, centre, Size::new(diameter, diameter), Shape::Dot, point.style);
                });
            });
        }
        canvas
    }
}
