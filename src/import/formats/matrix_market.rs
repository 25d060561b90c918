//! Reads Matrix Market. Each non-zero entry is an edge from its row to its column. A symmetric matrix is an undirected
//! graph. The rows and columns of a non-square matrix are distinct nodes.

use super::numbered::{NumberedNodes, is_nonzero, parse_count};
use crate::Result;
use crate::import::builder::{ImportBuilder, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::input::Input;

const EXPECTED_BANNER: &str = "a first line such as `%%MatrixMarket matrix coordinate pattern general`";

#[derive(Clone, Copy)]
struct Banner {
    /// Dense layout: values only, in column-major order.
    is_array: bool,
    /// If only the lower triangle is listed: its offset below the diagonal.
    triangle_offset: Option<usize>,
}

struct MatrixReader {
    banner: Banner,
    endpoints: [NumberedNodes; 2],
    expected: usize,
    actual: usize,
    /// The 1-based row and column of the next value in the dense layout.
    next_cell: (usize, usize),
}

pub(in crate::import) fn read_matrix_market(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let (mut banner, mut matrix) = (None, None);
    input.for_each_line(|line_number, line| {
        match (banner, &mut matrix) {
            (None, _) => {
                banner = Some(Banner::parse(line).ok_or_else(|| ParseError::unexpected(EXPECTED_BANNER, line))?)
            }
            _ if line.starts_with('%') => {}
            (Some(banner), None) => matrix = Some(MatrixReader::new(banner, line, input, builder)?),
            (_, Some(matrix)) => matrix.read_entry(line, line_number, builder)?,
        }
        Ok::<_, ParseError>(())
    })?;
    match matrix {
        Some(MatrixReader { actual, expected, .. }) if actual == expected => Ok(()),
        Some(MatrixReader { actual, expected, .. }) => {
            Err(input.origin.create_error(ParseError::EntryCount { actual, expected }))
        }
        None => Err(input.origin.create_error(ParseError::UnexpectedEof)),
    }
}

impl Banner {
    fn parse(line: &str) -> Option<Self> {
        let line = line.to_lowercase();
        let tokens: Vec<&str> = line.trim_start_matches('%').split_whitespace().collect();
        let ["matrixmarket", "matrix", layout @ ("coordinate" | "array"), _, symmetry] = tokens[..] else {
            return None;
        };
        let triangle_offset = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(0),
            "skew-symmetric" => Some(1),
            _ => return None,
        };
        Some(Self { is_array: layout == "array", triangle_offset })
    }
}

impl MatrixReader {
    fn new(banner: Banner, size: &str, input: &Input, builder: &mut ImportBuilder) -> Result<Self, ParseError> {
        let mut tokens = size.split_whitespace();
        let (rows, columns) =
            (parse_count(tokens.next(), "the number of rows")?, parse_count(tokens.next(), "the number of columns")?);
        let endpoints = if rows == columns {
            let nodes = NumberedNodes::add_nodes(rows, "", input, builder)?;
            [nodes.clone(), nodes]
        } else if banner.triangle_offset.is_some() {
            return Err(ParseError::unexpected("the size of a square matrix", size));
        } else {
            [
                NumberedNodes::add_nodes(rows, "row", input, builder)?,
                NumberedNodes::add_nodes(columns, "column", input, builder)?,
            ]
        };
        let expected = match banner.triangle_offset {
            _ if !banner.is_array => parse_count(tokens.next(), "the number of entries")?,
            Some(offset) => rows * (rows + 1) / 2 - offset * rows,
            None => rows * columns,
        };
        Ok(Self { banner, endpoints, expected, actual: 0, next_cell: (1 + banner.triangle_offset.unwrap_or(0), 1) })
    }

    fn read_entry(&mut self, text: &str, line: u64, builder: &mut ImportBuilder) -> Result<(), ParseError> {
        self.actual += 1;
        let ([rows, columns], mut tokens) = (&self.endpoints, text.split_ascii_whitespace());
        let edge = if self.banner.is_array {
            let (row, column) = self.next_cell;
            let next_column_start = self.banner.triangle_offset.map_or(1, |offset| column + 1 + offset);
            self.next_cell = if row < rows.0.len() { (row + 1, column) } else { (next_column_start, column + 1) };
            ParsedEdge::new(rows.get(row)?, columns.get(column)?)
        } else {
            ParsedEdge::new(rows.parse(tokens.next())?, columns.parse(tokens.next())?)
        };
        let (mut is_edge, weight) = (None, tokens.clone().next());
        for value in tokens {
            is_edge = Some(is_nonzero(value)? || is_edge == Some(true));
        }
        if self.actual == 1 && is_edge.is_some() {
            builder.record_column("values", "weight");
        }
        if is_edge != Some(false) {
            let record = weight.and_then(|weight| builder.add_weight_record(weight));
            builder
                .add_edge(ParsedEdge { record, directed: Some(self.banner.triangle_offset.is_none()), ..edge }, line)?;
        } else if !self.banner.is_array {
            builder.increment_counter("entries of zero skipped", line);
        }
        Ok(())
    }
}
