//! What a source shows before it is read: its columns' names, and its first rows.

use super::cell;
use crate::types::input_error::Unit;
use crate::types::note::Note;
use csv::ByteRecord;
use std::borrow::Cow;

/// The cells of a row.
#[derive(Clone, Default)]
pub struct Record {
    pub cells: ByteRecord,
    /// Where the source types its cells: each one's number, or NaN. `cells` spells them with a decimal point.
    pub numbers: Vec<f64>,
}

impl Record {
    /// The value of a cell that the source stores as a number.
    pub fn number(&self, column: usize) -> Option<f64> {
        self.numbers.get(column).copied().filter(|number| !number.is_nan())
    }

    pub fn push(&mut self, text: &[u8], number: f64) {
        self.cells.push_field(text);
        self.numbers.push(number);
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.numbers.clear();
    }
}

/// A record near the start that is not blank.
#[derive(Clone)]
pub struct Row {
    pub line: u64,
    pub record: Record,
}

impl Row {
    pub fn cell(&self, column: usize) -> &[u8] {
        self.record.cells.get(column).unwrap_or_default()
    }

    pub fn text(&self, column: usize) -> Cow<'_, str> {
        cell::lossy_text(self.cell(column))
    }

    pub fn has(&self, column: usize) -> bool {
        !self.cell(column).trim_ascii().is_empty()
    }

    pub fn len(&self) -> usize {
        self.record.cells.len()
    }
}

/// The start of a table.
#[derive(Default)]
pub struct Head {
    /// A name for each column, up to the last that has one. Unnamed columns have an empty name.
    pub names: Vec<String>,
    /// The first rows below the header.
    pub rows: Vec<Row>,
    /// The header's line, if it has one.
    pub line: Option<u64>,
    /// What holds an individual. In a transposed file that is a column, and the IDs come first.
    pub unit: Unit,
    /// What separates the cells of a text file, which hints at its decimal mark.
    pub delimiter: Option<u8>,
    /// What was skipped on the way.
    pub notes: Vec<Note>,
}

impl Head {
    /// Clears what pandas, R and readr call an unnamed first column when they write it out again.
    pub fn unname_row_names(&mut self) {
        self.names.iter_mut().take(1).filter(|name| is_row_labels(name)).for_each(String::clear);
    }
}

/// Whether a first column with this name holds the rows' labels.
pub fn is_row_labels(name: &str) -> bool {
    cell::is_among(name, &["", "Unnamed: 0", "row.names", "...1", "__index_level_0__"])
}
