//! Reads one party's file into the numbers that a fit or a prediction needs.
//!
//! A file is read once, front to back. Its first lines decide the delimiter, the header, the ID column and
//! the decimal mark. Its rows then stream into one block of numbers, which is sorted, encoded and filled in
//! place. Whatever could be read in two ways is refused. `docs/input.md` has the rules.

mod ahead;
mod categories;
mod cell;
mod decimal;
mod encoding;
mod error;
mod features;
mod filling;
mod grid;
mod ids;
mod layout;
mod new_data;
mod note;
mod roles;
mod scan;
mod sheet;
mod source;
mod suspects;
mod table;

pub use encoding::Encoding;
pub use error::{Cause, InputError};
pub use ids::loose_id;
pub use new_data::NewData;
pub use note::Note;
pub use table::Table;

use serde::{Deserialize, Serialize};
use std::path::Path;

/// How to read a party's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// The ID column, in any letter case. `None` takes the first column, unless the header points to another.
    pub id: Option<String>,
    /// The response column, in any letter case. A file need not have it.
    pub response: String,
    /// Columns to leave out, as `COLUMN` or `PARTY:COLUMN`.
    pub exclude: Vec<String>,
    /// Columns to take as categories whatever they hold, as `COLUMN` or `PARTY:COLUMN`.
    pub categorical: Vec<String>,
    /// Replaces each ID by its [`loose_id`].
    pub loose_ids: bool,
    /// The decimal mark, for files that leave it in doubt.
    pub decimal: Option<DecimalMark>,
    /// The size past which a file is refused.
    pub limits: InputLimits,
    /// Reads on two threads. That is faster where a core is idle, and changes no result.
    pub read_ahead: bool,
}

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// The largest input that is read. Reading stops as soon as a limit is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputLimits {
    /// Rows in a file.
    pub rows: usize,
    /// Columns in a file, and features after categories are encoded.
    pub columns: usize,
    /// Bytes in a cell.
    pub cell: usize,
    /// Bytes in a line, and in a run of blank lines.
    pub line: usize,
    /// Bytes for a file's values and IDs.
    pub memory: u64,
}

impl Default for InputLimits {
    fn default() -> Self {
        Self { rows: 50_000_000, columns: 2_000_000, cell: 65_536, line: 64 << 20, memory: 1 << 40 }
    }
}

/// A party's name: its file's stem, after any `.gz`.
pub fn party_name(path: &Path) -> String {
    let zipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let path = if zipped { path.with_extension("") } else { path.to_owned() };
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Reads a party's file for a fit.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Table, InputError> {
    Table::read(path, options).map_err(|error| error.of(path.display()))
}

/// Reads a party's file for a prediction. Columns are matched by name, and those that training did not use
/// are ignored, so `response`, `exclude` and `categorical` have no bearing.
pub fn read_for_prediction(
    path: &Path,
    encoding: &Encoding,
    options: &ReadOptions,
) -> Result<NewData, InputError> {
    NewData::read(path, encoding, options).map_err(|error| error.of(path.display()))
}
