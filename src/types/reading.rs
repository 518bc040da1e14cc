//! What the user chooses about reading a party's file.

use super::wording::AgreedTerm;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// How to read a party's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// The ID column, in any letter case. `None` takes the first column, unless the header points to another.
    pub id: Option<String>,
    /// The response column, in any letter case. A file need not have it.
    pub response: String,
    /// For a Cox model, the column that says whether each time in `response` is an event's or is censored. A file has
    /// both columns or neither.
    pub event: Option<String>,
    /// Columns to leave out, as `COLUMN` or `PARTY:COLUMN`.
    pub exclude: Vec<String>,
    /// Columns to take as categories whatever they hold, as `COLUMN` or `PARTY:COLUMN`.
    pub categorical: Vec<String>,
    /// Text columns, as `COLUMN` or `PARTY:COLUMN`, each with the category that its others are compared with. That is
    /// otherwise the commonest one, or no.
    pub references: Vec<(String, String)>,
    /// Replaces each ID by its [`loose_id`](crate::input::loose_id).
    pub loose_ids: bool,
    /// The decimal mark, for files that leave it in doubt.
    pub decimal: Option<DecimalMark>,
    /// Texts and numbers that stand for a missing value, as `TEXT`, `COLUMN=TEXT` or `PARTY:COLUMN=TEXT`.
    pub missing: Vec<String>,
    /// Texts such as `NA` that are values after all, in the same forms.
    pub not_missing: Vec<String>,
    /// Columns whose numbers are measurements, although they look like codes, IDs or dates.
    pub numeric: Vec<String>,
    /// The code page of text files, such as `windows-1252`. `None` is UTF-8. A byte-order mark goes first.
    pub encoding: Option<String>,
    /// The sheet to read, in workbooks that have several.
    pub sheet: Option<String>,
    /// The parties whose files have a row for each feature and a column for each individual.
    pub transpose: Vec<String>,
    /// Each block's name with a pattern for its columns, in which `*` stands for any text.
    /// [`Input::into_blocks`](crate::input::Input::into_blocks) applies them.
    pub blocks: Vec<(String, String)>,
    /// Where `id` names no column, an individual's ID is the number of its row, from 1.
    pub row_ids: bool,
    /// No other file is matched with this one, so a column of row numbers will do for IDs.
    pub alone: bool,
    /// What differs at single parties.
    pub by_party: BTreeMap<String, PartyOptions>,
    /// The size past which a file is refused.
    pub limits: InputLimits,
    /// Reads on two threads. That is faster where a core is idle, and changes no result.
    pub read_ahead: bool,
}

/// One party's own values for the [`ReadOptions`] of the same names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartyOptions {
    /// The ID column.
    pub id: Option<String>,
    /// The code page.
    pub encoding: Option<String>,
    /// The sheet.
    pub sheet: Option<String>,
}

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

impl fmt::Display for DecimalMark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Self::Point { "point" } else { "comma" })
    }
}

/// The most categories in a column that is marked as categorical.
pub const MOST_MARKED_LEVELS: usize = 1000;

/// A category with fewer cases is called rare.
pub const RARE: usize = 5;

impl ReadOptions {
    /// The options as they apply to one party. `transpose` is empty unless it names that party.
    pub(crate) fn for_party(&self, party: &str) -> Self {
        let mut options = self.clone();
        let own = options.by_party.remove(party).unwrap_or_default();
        options.transpose.retain(|name| name == party);
        Self {
            id: own.id.or(options.id),
            encoding: own.encoding.or(options.encoding),
            sheet: own.sheet.or(options.sheet),
            ..options
        }
    }

    /// The options that all processes of a job must share.
    pub fn terms(&self) -> Vec<AgreedTerm> {
        vec![
            ("`response`", self.response.clone()),
            ("`event`", self.event.clone().unwrap_or_default()),
            ("`loose_ids`", self.loose_ids.to_string()),
            ("`exclude`", self.exclude.join(",")),
            ("`categorical`", self.categorical.join(",")),
            ("`reference`", format!("{:?}", self.references)),
            ("`missing`", self.missing.join(",")),
            ("`not_missing`", self.not_missing.join(",")),
            ("`numeric`", self.numeric.join(",")),
            ("`row_ids`", self.row_ids.to_string()),
            ("`block`", format!("{:?}", self.blocks)),
        ]
    }
}
