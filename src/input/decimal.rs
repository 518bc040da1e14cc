//! Numbers with either decimal mark, and the choice of a file's mark.

use super::cell::{self, is_digits};
use super::layout::Layout;
use super::{Cause, DecimalMark, InputError, Note};
use lexical_core::{ParseFloatOptions, format::STANDARD};
use std::fmt;

/// The largest size of a value. Sums of squares of such values are still finite.
pub const LARGEST: f64 = 1e100;

const COMMA: ParseFloatOptions = ParseFloatOptions::builder().decimal_point(b',').build_strict();

/// What a text is under one decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// A number without thousands separators.
    Plain(f64),
    /// A number whose separators can be nothing else, such as `1,234.5` or `1 234`.
    Grouped(f64),
    /// A whole number with one separator, which would be a fraction under the other mark: `1,234`.
    Doubtful(f64),
}

impl DecimalMark {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    fn letter(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    /// A number as programs write it, up to [`LARGEST`].
    #[inline(always)]
    pub(super) fn parse(self, cell: &[u8]) -> Option<f64> {
        // Signs come at random, so a branch on them would be mispredicted in every other cell.
        let negative = *cell.first()? == b'-';
        let size = &cell[usize::from(negative)..];
        let value = match self {
            Self::Point => lexical_core::parse::<f64>(size).ok()?,
            Self::Comma => lexical_core::parse_with_options::<f64, STANDARD>(size, &COMMA).ok()?,
        };
        let second_sign = negative & matches!(size.first(), Some(b'-' | b'+'));
        (value <= LARGEST && !second_sign)
            .then_some(f64::from_bits(value.to_bits() | u64::from(negative) << 63))
    }

    /// A number as people and spreadsheets write it.
    pub(super) fn read(self, text: &str) -> Option<Reading> {
        if let Some(value) = self.parse(text.as_bytes()) {
            return Some(Reading::Plain(value));
        }
        let (sign, size) = text.strip_prefix(['-', '−']).map_or((1.0, text), |size| (-1.0, size));
        if !size.starts_with(|letter: char| letter.is_ascii_digit()) {
            return None;
        } else if let Some(value) = self.parse(size.as_bytes()) {
            return Some(Reading::Plain(sign * value));
        }
        let (whole, fraction) = size.split_once(self.letter()).unzip();
        let whole = whole.unwrap_or(size);
        let separator =
            whole.chars().find(|letter| [self.other().letter(), ' ', '\'', '’'].contains(letter))?;
        let (first, rest) = whole.split_once(separator)?;
        let regular = is_digits(first)
            && first.len() <= 3
            && !first.starts_with('0')
            && rest.split(separator).all(|group| group.len() == 3 && is_digits(group))
            && fraction.is_none_or(is_digits);
        let value = sign * regular.then(|| self.parse(size.replace(separator, "").as_bytes()))??;
        let doubtful = separator == self.other().letter() && rest.len() == 3 && fraction.is_none();
        Some(if doubtful { Reading::Doubtful(value) } else { Reading::Grouped(value) })
    }
}

impl fmt::Display for DecimalMark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Self::Point { "point" } else { "comma" })
    }
}

/// Whether a text is a number under either mark.
pub fn is_number(text: &str) -> bool {
    DecimalMark::Point.read(text).or_else(|| DecimalMark::Comma.read(text)).is_some()
}

/// Chooses the mark from the first rows of the `numeric` columns: the one that most of their numbers demand,
/// else the `stated` one, else the one that goes with the delimiter.
pub fn choose_mark(
    layout: &Layout,
    numeric: &[usize],
    stated: Option<DecimalMark>,
    notes: &mut Vec<Note>,
) -> Result<DecimalMark, InputError> {
    let usual = if layout.delimiter == b';' { DecimalMark::Comma } else { DecimalMark::Point };
    let cells =
        layout.rows.iter().flat_map(|row| numeric.iter().map(move |&column| (row, column, row.cell(column))));
    let marked = cells.filter(|(_, _, cell)| cell.iter().any(|byte| matches!(byte, b'.' | b',')));
    let (mut for_usual, mut for_other, mut ambiguous) = (0, 0, Vec::new());
    for (row, column, cell) in marked.take(2000) {
        let text = cell::lossy_text(cell);
        match (usual.read(&text), usual.other().read(&text)) {
            (Some(_), None) => for_usual += 1,
            (None, Some(_)) => for_other += 1,
            (Some(Reading::Plain(_)), Some(Reading::Doubtful(_))) => ambiguous.push((row.line, column, text)),
            _ => {}
        }
        if for_usual + for_other == 50 {
            break;
        }
    }
    if for_usual + for_other > 0 {
        return Ok(if for_other > for_usual { usual.other() } else { usual });
    } else if stated.is_some() || ambiguous.is_empty() || layout.delimiter == b',' {
        return Ok(stated.unwrap_or(usual));
    }
    // 987 beside 1.234 is what thousands look like. Fixed decimals would have made it 987.000.
    for (line, column, text) in ambiguous {
        let whole = |text: &str| is_digits(text.trim_start_matches('-')) && text != "0";
        if layout.rows.iter().any(|row| whole(&row.text(column))) {
            return Err(Cause::AmbiguousNumber(text.into()).at(line).under(&layout.names[column]));
        }
    }
    notes.push(Note::AssumedDecimal(usual));
    Ok(usual)
}
