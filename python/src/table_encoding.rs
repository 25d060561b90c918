//! A [`ColumnTable`] as bytes, for the pipe from a worker.
//!
//! Numbers are 64 bits in native byte order. After the numbers of rows and of texts, each column has its values and then
//! its cell types. The end offsets of the texts follow, and then their contents.

use graphlode::report::{CellType, ColumnTable};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

const WORD_SIZE: usize = size_of::<u64>();

type Word = [u8; WORD_SIZE];

/// The names of the columns, and the rest of a table.
pub type EncodedTable<'py> = (Vec<String>, Bound<'py, PyBytes>);

pub fn encode_table<'py>(py: Python<'py>, table: &ColumnTable) -> PyResult<EncodedTable<'py>> {
    let (row_count, text_count) = (table.row_count(), table.texts.len());
    let text_size: usize = table.texts.iter().map(str::len).sum();
    let size = (2 + text_count) * WORD_SIZE + table.columns.len() * row_count * (WORD_SIZE + 1) + text_size;
    let bytes = PyBytes::new_with(py, size, |mut output| {
        write_words(&mut output, [row_count as u64, text_count as u64].into_iter());
        for column in &table.columns {
            write_words(&mut output, column.values.iter().copied());
            reserve(&mut output, row_count).iter_mut().zip(&column.types).for_each(|(byte, &it)| *byte = it as u8);
        }
        let mut end_offset = 0;
        let end_offsets = table.texts.iter().map(|text| {
            end_offset += text.len() as u64;
            end_offset
        });
        write_words(&mut output, end_offsets);
        table.texts.iter().for_each(|text| reserve(&mut output, text.len()).copy_from_slice(text.as_bytes()));
        Ok(())
    })?;
    Ok((table.columns.iter().map(|column| column.name.clone()).collect(), bytes))
}

fn reserve<'a>(output: &mut &'a mut [u8], size: usize) -> &'a mut [u8] {
    output.split_off_mut(..size).expect("the size of the encoding was computed")
}

fn write_words(output: &mut &mut [u8], words: impl ExactSizeIterator<Item = u64>) {
    let (slots, _) = reserve(output, words.len() * WORD_SIZE).as_chunks_mut();
    slots.iter_mut().zip(words).for_each(|(slot, word)| *slot = word.to_ne_bytes());
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
}

/// An encoded table, read in place.
pub struct TableView<'a> {
    pub row_count: usize,
    /// The values and the cell types of each column.
    columns: Vec<(&'a [Word], &'a [u8])>,
    end_offsets: &'a [Word],
    texts: &'a str,
}

impl<'a> TableView<'a> {
    /// Returns `None` if `bytes` are not a table of `column_count` columns.
    pub fn parse(mut bytes: &'a [u8], column_count: usize) -> Option<Self> {
        let read_words = |bytes: &mut &'a [u8], count: usize| -> Option<&'a [Word]> {
            Some(bytes.split_off(..count.checked_mul(WORD_SIZE)?)?.as_chunks().0)
        };
        let counts = read_words(&mut bytes, 2)?;
        let [row_count, text_count] = [counts[0], counts[1]].map(|word| u64::from_ne_bytes(word) as usize);
        let read_column = |_| Some((read_words(&mut bytes, row_count)?, bytes.split_off(..row_count)?));
        let columns = (0..column_count).map(read_column).collect::<Option<_>>()?;
        let end_offsets = read_words(&mut bytes, text_count)?;
        Some(Self { row_count, columns, end_offsets, texts: str::from_utf8(bytes).ok()? })
    }

    pub fn has_cell_type(&self, column: usize, cell_type: CellType) -> bool {
        self.columns[column].1.contains(&(cell_type as u8))
    }

    pub fn iter_cells(&self, column: usize) -> impl ExactSizeIterator<Item = Cell<'a>> {
        const INTEGER: u8 = CellType::Integer as u8;
        const REAL: u8 = CellType::Real as u8;
        const TEXT: u8 = CellType::Text as u8;
        let (values, types) = self.columns[column];
        values.iter().zip(types).map(|(&value, &cell_type)| match cell_type {
            INTEGER => Cell::Integer(i64::from_ne_bytes(value)),
            REAL => Cell::Real(f64::from_ne_bytes(value)),
            TEXT => Cell::Text(self.get_text(u64::from_ne_bytes(value) as usize)),
            _ => Cell::Null,
        })
    }

    fn get_text(&self, index: usize) -> &'a str {
        let get_end_offset = |index: usize| u64::from_ne_bytes(self.end_offsets[index]) as usize;
        &self.texts[index.checked_sub(1).map_or(0, get_end_offset)..get_end_offset(index)]
    }
}
