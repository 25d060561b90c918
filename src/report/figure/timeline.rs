//! A timeline: one row of markers for each node, over a range of ticks.

use std::ops::Range;

use itertools::Itertools;

use super::canvas::{Canvas, Font, Point, Size, TextAnchor};
use super::diagram::truncate_label;
use super::link::{LinkPrefixes, LinkTarget, draw_with_link};
use super::render::draw_shape;
use super::style::{Shape, Style, Symbol};
use crate::graph::ticks::{Tick, Ticks};
use crate::text::escape_control;

const MAX_WIDTH: f64 = 800.0;
const ROW_HEIGHT: f64 = 26.0;
const GRID_ATTRIBUTES: &str = "stroke=\"#e6eaef\"";

/// The symbol drawn at [`Marker::end_tick`].
const END_SYMBOL: (Symbol, Style) = (Symbol::Node(Shape::Diamond), Style::Added);

/// Rows of markers along a time axis.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub ticks: Ticks,
    /// The ticks on the axis. Markers outside this range are not drawn.
    pub range: Range<u32>,
    /// The name of the node of each row, and its markers.
    pub rows: Vec<(String, Vec<Marker>)>,
}

/// An event on a [`Timeline`].
#[derive(Clone, Copy, Debug)]
pub struct Marker {
    pub tick: Tick,
    pub shape: Shape,
    pub style: Style,
    /// The tick of a subsequent event, drawn as a diamond in [`Style::Added`] and connected to this marker.
    pub end_tick: Option<Tick>,
}

impl Timeline {
    /// Iterates over the symbol and style of each marker and end marker.
    pub(super) fn iter_symbols(&self) -> impl Iterator<Item = (Symbol, Style)> {
        self.rows.iter().flat_map(|(_, markers)| markers).flat_map(|marker| {
            [(Symbol::Node(marker.shape), marker.style)].into_iter().chain(marker.end_tick.map(|_| END_SYMBOL))
        })
    }

    pub(super) fn draw(&self, links: Option<&LinkPrefixes>) -> Canvas {
        let mut canvas = Canvas::default();
        let Some(last_tick) = self.range.clone().next_back() else { return canvas };
        let tick_width = (MAX_WIDTH / self.range.len() as f64).min(60.0);
        let get_x = |tick: u32| tick_width * (f64::from(tick) - f64::from(self.range.start) + 0.5);
        let (width, height) = (tick_width * self.range.len() as f64, ROW_HEIGHT * self.rows.len() as f64);

        let axis_label_width = Font::NOTE.estimate_width(&self.ticks.format_start_time(Tick(last_tick))) + 24.0;
        let min_stride = (axis_label_width / tick_width).ceil() as usize;
        let stride = [1, 2, 3, 4, 6, 12, 24].into_iter().find(|&stride| stride >= min_stride).unwrap_or(min_stride);
        for tick in self.range.clone().step_by(stride) {
            let (x, label) = (get_x(tick), self.ticks.format_start_time(Tick(tick)));
            canvas.draw_polyline(&[Point::new(x, 0.0), Point::new(x, height)], GRID_ATTRIBUTES);
            let colour = Style::Muted.get_text_colour();
            canvas.draw_text(Point::new(x, height + 10.0), TextAnchor::Middle, Font::NOTE, colour, &label);
        }

        // Markers are shifted up and end markers down, because both can occur at the same tick.
        let y_offset = if self.iter_symbols().contains(&END_SYMBOL) { 4.5 } else { 0.0 };
        let marker_size = Size::new(8.0, 8.0);
        for (row, (name, markers)) in (0..).zip(&self.rows) {
            let (y, label) = (ROW_HEIGHT * (f64::from(row) + 0.5), escape_control(name));
            canvas.draw_polyline(&[Point::new(0.0, y), Point::new(width, y)], GRID_ATTRIBUTES);
            let colour = Style::Plain.get_text_colour();
            draw_with_link(&mut canvas, links, Some(&LinkTarget::Node(name.clone())), |canvas| {
                canvas.draw_text(Point::new(-8.0, y), TextAnchor::End, Font::EDGE, colour, &truncate_label(&label));
            });
            for marker in markers.iter().filter(|marker| self.range.contains(&marker.tick.0)) {
                let centre = Point::new(get_x(marker.tick.0), y - y_offset);
                let mut tooltip = format!("{label}: {}", self.ticks.format_start_time(marker.tick));
                tooltip.extend(
                    marker.end_tick.map(|tick| format!(", followed at {}", self.ticks.format_start_time(tick))),
                );
                canvas.draw_with_tooltip(&tooltip, |canvas| {
                    if let Some(Tick(end_tick)) = marker.end_tick {
                        let end = Point::new(get_x(end_tick.min(self.range.end)), y + y_offset);
                        let attributes = format!("stroke=\"{}\"", Style::Added.get_stroke_colour());
                        canvas.draw_polyline(&[centre, end], &attributes);
                        if self.range.contains(&end_tick) {
                            draw_shape(canvas, end, marker_size, Shape::Diamond, Style::Added);
                        }
                    }
                    draw_shape(canvas, centre, marker_size, marker.shape, marker.style);
                });
            }
        }
        canvas
    }
}
