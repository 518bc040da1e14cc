//! One typed column.

use crate::frame::decimal::{LARGEST, is_number};
use crate::frame::head::Record;
use crate::types::input_error::Cause;
use std::borrow::Cow;

/// The powers of ten that a double holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
];

/// A column of a data frame in memory. Borrowed numbers are copied once, into the party's block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Values<'a> {
    /// Numbers, with NaN where one is missing.
    Numbers(Cow<'a, [f64]>),
    /// Whole numbers. As IDs they keep all of their digits.
    Integers(Vec<Option<i64>>),
    /// Yes and no.
    Logical(Vec<Option<bool>>),
    /// Text, which is read as a file's cells are. Give dates as `2024-03-01`.
    Text(Vec<Option<Cow<'a, str>>>),
    /// The same in one piece, which spares an allocation for each cell. A missing cell is empty.
    JoinedText {
        /// All cells, with nothing between them.
        text: String,
        /// The byte of `text` before which each cell ends.
        ends: Vec<usize>,
    },
    /// Categories, even where their names look like numbers.
    Factor {
        /// The categories' names.
        levels: Vec<String>,
        /// Each row's place in `levels`.
        codes: Vec<Option<u32>>,
    },
}

impl Values<'_> {
    /// Numbers of single precision, each taken as the decimal that a file would have.
    pub fn from_floats(floats: impl Iterator<Item = f32>) -> Self {
        Self::Numbers(floats.map(as_printed).collect())
    }

    /// Cells of text, of which a missing one is empty.
    pub fn joined(cells: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for cell in cells {
            text += cell.as_ref();
            ends.push(text.len());
        }
        Self::JoinedText { text, ends }
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Text(_) | Self::JoinedText { .. } | Self::Factor { .. })
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Logical(values) => values.len(),
            Self::Text(values) => values.len(),
            Self::JoinedText { ends, .. } => ends.len(),
            Self::Factor { codes, .. } => codes.len(),
        }
    }

    /// Refuses a column of another length, codes without a level, and ends that do not divide their text.
    pub(crate) fn check(&self, rows: usize) -> Result<(), Cause> {
        if self.len() != rows {
            return Err(Cause::Mismatch { what: "values", found: self.len(), expected: rows });
        } else if let Self::Factor { levels, codes } = self
            && let Some(&code) = codes.iter().flatten().find(|&&code| code as usize >= levels.len())
        {
            return Err(Cause::Mismatch { what: "levels", found: levels.len(), expected: code as usize + 1 });
        } else if let Self::JoinedText { text, ends } = self
            && !(ends.is_sorted() && ends.iter().all(|&end| text.is_char_boundary(end)))
        {
            return Err(Cause::OtherType("bytes"));
        }
        Ok(())
    }

    pub(crate) fn is_factor_of_numbers(&self) -> bool {
        matches!(self, Self::Factor { levels, .. } if levels.iter().any(|level| is_number(level)))
    }

    /// A cell as a text file would have it.
    #[inline]
    pub(crate) fn text(&self, row: usize) -> Cow<'_, str> {
        let text = match self {
            Self::Numbers(values) => (!values[row].is_nan()).then(|| values[row].to_string().into()),
            Self::Integers(values) => values[row].map(|value| value.to_string().into()),
            Self::Logical(values) => values[row].map(|value| if value { "TRUE" } else { "FALSE" }.into()),
            Self::Text(values) => values[row].as_deref().map(Cow::from),
            Self::JoinedText { text, ends } => {
                Some(text[row.checked_sub(1).map_or(0, |last| ends[last])..ends[row]].into())
            }
            Self::Factor { levels, codes } => codes[row].map(|code| levels[code as usize].as_str().into()),
        };
        text.unwrap_or_default()
    }

    /// Adds a cell to a record. Its text is cut just past the `longest` that is allowed.
    pub(crate) fn push_to(&self, record: &mut Record, row: usize, longest: usize) {
        let number = match self {
            Self::Numbers(values) if values[row].abs() <= LARGEST => values[row],
            Self::Integers(values) => values[row].map_or(f64::NAN, |value| value as f64),
            _ => f64::NAN,
        };
        let text = self.text(row);
        record.push(&text.as_bytes()[..text.len().min(longest.saturating_add(1))], number);
    }

    #[cfg(feature = "parquet")]
    pub(crate) fn into_static(self) -> Values<'static> {
        match self {
            Self::Numbers(values) => Values::Numbers(values.into_owned().into()),
            Self::Integers(values) => Values::Integers(values),
            Self::Logical(values) => Values::Logical(values),
            Self::Text(values) => Values::Text(
                values.into_iter().map(|text| text.map(|text| text.into_owned().into())).collect(),
            ),
            Self::JoinedText { text, ends } => Values::JoinedText { text, ends },
            Self::Factor { levels, codes } => Values::Factor { levels, codes },
        }
    }
}

/// The shortest decimal that gives this float, as CSV has it. Printing and parsing each would be slower than CSV.
pub(crate) fn as_printed(value: f32) -> f64 {
    let (wide, size) = (f64::from(value), f64::from(value.abs()));
    if !(1e-12..1e5).contains(&size) {
        return if size == 0.0 { wide } else { value.to_string().parse().unwrap_or(wide) };
    }
    // Six digits always survive as a float, and nine always identify one.
    let first = POWERS.partition_point(|power| size * power < 1e5);
    let mut rounded = POWERS[first..].iter().take(4).map(|power| (wide * power).round_ties_even() / power);
    rounded.find(|&rounded| rounded as f32 == value).unwrap_or(wide)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_the_number_that_it_prints_as() {
        for value in (0x2000_0001..0x5000_0000).step_by(40_002).map(f32::from_bits).chain([0.1, -999.9, 0.0])
        {
            let (found, printed) = (as_printed(value), value.to_string());
            // Two shortest decimals can be equally near.
            assert!(
                found as f32 == value && found.to_string().len() == printed.len(),
                "{found} for {printed}"
            );
        }
    }
}
