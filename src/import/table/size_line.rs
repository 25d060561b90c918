//! Recognises a first line that holds the numbers of nodes and edges.

use super::sampled::Table;
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;

impl Table<'_> {
    /// Skips a first row `NODES EDGES` or `ROWS COLUMNS ENTRIES` whose counts fit the other rows. Returns an error if
    /// it could also be an edge, unless the options say whether the first row is data.
    pub fn skip_size_line(&mut self, builder: &mut ImportBuilder) -> Result<()> {
        let [first, second, _, ..] = &self.sample[..] else { return Ok(()) };
        let (max_ids, edge_count) = match first.parse_integers().as_deref() {
            _ if builder.options.no_header => return Ok(()),
            Some(&[node_count, edge_count]) => ([node_count; 2], edge_count),
            Some(&[row_count, column_count, entry_count]) => ([row_count, column_count], entry_count),
            _ => return Ok(()),
        };
        let (mut row_count, mut is_first) = (0, true);
        let are_rows_in_range = self.are_all_input_rows(|row| {
            let is_in_range = |column: usize| row.get(column).parse().is_ok_and(|id: u64| id <= max_ids[column]);
            std::mem::take(&mut is_first) || {
                row_count += 1;
                row_count <= edge_count && (0..2).all(is_in_range)
            }
        });
        if !are_rows_in_range || row_count != edge_count {
            return Ok(());
        }
        let may_be_edge = first.width() == second.width() && edge_count <= max_ids[0];
        if may_be_edge && !builder.options.header {
            return Err(self.origin.create_error_at(first.line, ParseError::AmbiguousSizeLine(first.to_excerpt())));
        }
        builder.increment_counter("lines with the numbers of nodes and edges skipped", first.line);
        self.sample.remove(0);
        // This row was the header that `header` refers to.
        self.is_header_resolved = true;
        Ok(())
    }
}
