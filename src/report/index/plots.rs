//! Scatter plots of the measures of selected results.

use itertools::Itertools;

use super::columns::{Column, ColumnIndex, NULL_RANK};
use super::run::Selection;
use crate::report::figure::{Axis, Figure, Plot, PlotPoint, Shape, Style, Symbol};
use crate::report::table::Value;
use crate::text::{format_count, format_number};

/// The results in one cell of a grid of this many columns and rows share a dot.
const GRID_SIZE: usize = 36;

/// The lowest lift of each colour, and its legend.
const LIFT_STYLES: [(f64, Style, &str); 3] = [
    (5.0, Style::Changed, "lift 5 or more"),
    (1.5, Style::Accent, "lift 1.5 to 5"),
    (f64::NEG_INFINITY, Style::Muted, "lift below 1.5"),
];

/// The heading of each plot, and the columns on its two axes.
const PLOTS: [(&str, [&str; 2]); 3] = [
    ("Confidence by support", ["support", "confidence"]),
    ("Lift by support", ["support", "lift"]),
    ("Observed against expected", ["expected_support", "support"]),
];

impl ColumnIndex {
    /// Plots `selection` by each pair of measures that it has. Returns `None` if it has no such pair.
    pub fn draw_plots(&self, selection: &Selection) -> Option<Figure> {
        let rows = (0..self.offsets.len() as u32).filter(|&row| selection.contains(self.offsets[row as usize]));
        let rows = rows.collect_vec();
        let plots = PLOTS.into_iter().filter_map(|(heading, names)| Some((heading, self.build_plot(&rows, names)?)));
        let plots = Some(plots.collect_vec()).filter(|plots| !plots.is_empty())?;
        let mut figure = Figure::new("The measures", plots);
        let (plural, has_lift) = (self.kind.plural_name(), self.find_column("lift").is_some());
        for (_, style, description) in LIFT_STYLES.into_iter().filter(|_| has_lift) {
            figure = figure.with_legend_entry(Symbol::Node(Shape::Dot), style, description);
        }
        let measure = if has_lift { "lift" } else { "support" };
        figure.remark = Some(format!(
            "A larger dot stands for several {plural} with nearly the same values. It has the colour and the link of \
             the one with the highest {measure}. A plot leaves out the {plural} that lack one of its measures."
        ));
        Some(figure.with_legend_entry(Symbol::Edge, Style::Plain, "as often as chance predicts"))
    }

    fn build_plot(&self, rows: &[u32], names: [&str; 2]) -> Option<Plot> {
        let [x_column, y_column] = [self.find_column(names[0])?, self.find_column(names[1])?];
        let [x_range, y_range] = [find_range(x_column, y_column, rows)?, find_range(y_column, x_column, rows)?];
        let has_diagonal = names[0] == "expected_support";
        let create_axis = |name: &str, [min, max]: [f64; 2]| match name {
            "confidence" => Axis::for_shares(name, min),
            _ if has_diagonal => {
                Axis::for_magnitudes(name.replace('_', " "), x_range[0].min(y_range[0]), x_range[1].max(y_range[1]))
            }
            _ => Axis::for_magnitudes(name, min, max),
        };
        let (x_axis, y_axis) = (create_axis(names[0], x_range), create_axis(names[1], y_range));

        let lift_column = self.find_column("lift");
        let priorities = &lift_column.unwrap_or(y_column).ranks;
        let (x_cells, y_cells) = (map_ranks_to_cells(x_column, &x_axis), map_ranks_to_cells(y_column, &y_axis));
        // For each cell: the number of rows, and the one with the highest priority.
        let mut cells = vec![(0, 0); GRID_SIZE * GRID_SIZE];
        for row in rows.iter().map(|&row| row as usize) {
            let [x_rank, y_rank] = [x_column.ranks[row], y_column.ranks[row]];
            if x_rank != NULL_RANK && y_rank != NULL_RANK {
                let [x_cell, y_cell] = [x_cells[x_rank as usize], y_cells[y_rank as usize]].map(usize::from);
                let (count, best_row) = &mut cells[x_cell * GRID_SIZE + y_cell];
                if *count == 0 || priorities[row] > priorities[*best_row] {
                    *best_row = row;
                }
                *count += 1;
            }
        }
        let create_point = |(result_count, row): (u64, usize)| {
            let (x, y) = (x_column.get_number(row)?, y_column.get_number(row)?);
            let result_id = self.first_id + i64::from(self.offsets[row]);
            let lift = lift_column.map(|column| column.get_number(row).unwrap_or(0.0));
            let style = lift.and_then(|lift| LIFT_STYLES.into_iter().find(|entry| lift >= entry.0));
            let others =
                (result_count > 1).then(|| format!("; and {}", format_count(result_count - 1, "other", "others")));
            let measures = names.into_iter().zip([x, y]).map(format_measure).join(", ");
            let tooltip = format!("{} {result_id}: {measures}{}", self.kind.name(), others.unwrap_or_default());
            Some(PlotPoint {
                x,
                y,
                result_count,
                result_id,
                style: style.map_or(Style::Accent, |entry| entry.1),
                tooltip,
            })
        };
        let cells = cells.into_iter().filter(|cell| cell.0 > 0).sorted_by_key(|&(_, row)| priorities[row]);
        let points = cells.filter_map(create_point).collect_vec();
        (!points.is_empty()).then_some(Plot { x_axis, y_axis, points, has_diagonal })
    }
}

fn format_measure((name, value): (&str, f64)) -> String {
    let text = if name == "support" { format_number(value as u64) } else { Value::Real(value).to_string() };
    format!("{} {text}", name.replace('_', " "))
}

/// Returns the smallest and the largest finite value of `column` in the `rows` that have a value in `other`.
fn find_range(column: &Column, other: &Column, rows: &[u32]) -> Option<[f64; 2]> {
    let finite_count = column.numbers.partition_point(|&value| value < f64::INFINITY) as u32;
    let rows = rows.iter().filter(|&&row| other.ranks[row as usize] != NULL_RANK);
    let indices = rows.map(|&row| column.ranks[row as usize].wrapping_sub(1));
    let (min, max) = indices.filter(|&index| index < finite_count).minmax().into_option()?;
    Some([min, max].map(|index| column.numbers[index as usize]))
}

/// Returns the grid cell of each rank of `column` along `axis`.
fn map_ranks_to_cells(column: &Column, axis: &Axis) -> Vec<u8> {
    let mut cells = vec![0];
    for cell in 0..GRID_SIZE {
        let to_cell = |value| ((axis.to_fraction(value) * GRID_SIZE as f64) as usize).min(GRID_SIZE - 1);
        cells.resize(1 + column.numbers.partition_point(|&value| to_cell(value) <= cell), cell as u8);
    }
    cells
}
