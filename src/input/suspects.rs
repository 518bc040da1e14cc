//! Recognizes what would be read without complaint, and wrongly: dates, limits of detection, free text, a
//! second ID column, a transposed file.

use super::categories::{self, Label};
use super::cell::{self, is_among, is_digits, same_name};
use super::decimal::LARGEST;
use super::ids::is_id_name;
use super::layout::Layout;
use super::roles::{Role, Roles};
use super::sheet::Sheet;
use super::{Cause, InputError, ReadOptions};

/// The most categories in a column that is not marked as categorical.
const MOST_LEVELS: usize = 100;

/// Whether a text stands for infinity, or for a number too large to use.
pub fn is_infinite(text: &str) -> bool {
    let size = text.trim_start_matches(['+', '-', '−']);
    is_among(size, &["∞", "1.#INF"]) || size.replace(',', ".").parse::<f64>().is_ok_and(|size| size > LARGEST)
}

/// The first label that is a spreadsheet's error value, with its line.
pub fn error_value(labels: &[Label]) -> Option<(u64, Cause)> {
    let errors = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#ERROR!"];
    let label =
        labels.iter().find(|label| is_among(&label.text, &errors) || label.text.starts_with("###"))?;
    Some((label.line, Cause::ErrorValue(label.text.clone())))
}

/// Why a column of nothing but text does not hold categories, if most of its labels are of one other kind.
pub fn disguised(labels: &[Label]) -> Option<(u64, Cause)> {
    let mostly = |kind: fn(&str) -> bool, cause: fn(String) -> Cause| {
        let found: Vec<&Label> = labels.iter().filter(|label| kind(&label.text)).collect();
        (2 * found.len() > labels.len()).then(|| (found[0].line, cause(found[0].text.clone())))
    };
    // "<18" and "65+" beside "18-64" are bands.
    let banded = labels.iter().any(|label| label.text.split_once(['-', '–']).is_some_and(is_range));
    mostly(is_infinite, Cause::Infinite)
        .or_else(|| mostly(is_date, Cause::Dates))
        .or_else(|| mostly(is_measurement, Cause::Measurement).filter(|_| !banded))
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

fn is_range((low, high): (&str, &str)) -> bool {
    low.trim_end().ends_with(is_digit) && high.trim_start().starts_with(is_digit)
}

/// One number with a sign or a unit, such as `<0.1`, `12%`, `$5` or `(3.2)`.
fn is_measurement(text: &str) -> bool {
    let number = text.trim_start_matches(|letter| "<>≤≥=~≈$€£¥(+-−' .".contains(letter));
    let unit = number.trim_start_matches(|letter| is_digit(letter) || ".,' ".contains(letter));
    let ordinal = ["st", "nd", "rd", "th"].iter().any(|ending| unit.starts_with(ending));
    number.starts_with(is_digit)
        && !ordinal
        && !unit.trim_start_matches(['-', '–', '/', ' ']).starts_with(is_digit)
}

/// A date or a time in any common spelling, such as `2024-03-01`, `1/3/24`, `01MAR2024` or `9:30`.
fn is_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let numbers: Vec<&str> = text.split(|letter| !is_digit(letter)).filter(|part| !part.is_empty()).collect();
    let is_month =
        |word: &str| word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(&word.to_lowercase()));
    let separated = |separator: char, least: usize| {
        let parts: Vec<&str> = text.split([' ', 'T']).next().unwrap_or(text).split(separator).collect();
        parts.len() >= least && parts.iter().all(|part| is_digits(part) && part.len() <= 4)
    };
    let year_and_month =
        matches!(numbers[..], [year, month] if text.len() == 7 && year.len() == 4 && month <= "12");
    let time = separated(':', 2) && numbers[0].len() <= 2 && numbers[1].len() == 2 && numbers[0] != "1";
    ['-', '/', '.'].into_iter().any(|separator| separated(separator, 3))
        || year_and_month
        || time
        || (!numbers.is_empty() && text.split(|letter: char| !letter.is_alphabetic()).any(is_month))
}

/// Whether texts, each with its count, repeat too little to be categories.
pub fn is_free_text(levels: &[(String, usize)]) -> bool {
    let cells: usize = levels.iter().map(|(_, count)| count).sum();
    let sentences = levels.iter().any(|(name, _)| name.chars().count() > 120);
    let distinct = levels.len();
    sentences
        || distinct > MOST_LEVELS
        || (distinct > 5 && 2 * distinct > cells)
        || (distinct > 3 && distinct == cells)
}

/// Refuses a file whose header and first rows show that its columns are individuals.
pub fn check_orientation(layout: &Layout, roles: &Roles, options: &ReadOptions) -> Result<(), InputError> {
    const CORNERS: [&str; 10] = [
        "gene",
        "genes",
        "probe",
        "feature",
        "features",
        "variable",
        "protein",
        "metabolite",
        "analyte",
        "marker",
    ];
    let refuse = |why| Err(Cause::Transposed(why).at(layout.header_line));
    let others =
        || layout.names.iter().enumerate().filter(|(place, name)| *place != roles.id && !name.is_empty());
    if roles.columns.contains(&Role::Response) || others().count() < 3 {
        return Ok(());
    }
    let row_names: Vec<_> = layout.rows.iter().map(|row| row.text(roles.id)).collect();
    let numbered = |name: &str| name.contains(is_digit);
    let header_of_ids = others().all(|(_, name)| numbered(name));
    let corner = cell::words(&layout.names[roles.id]);
    if header_of_ids && row_names.iter().any(|name| same_name(name, &options.response)) {
        return refuse("the response is a row");
    } else if options.id.is_none() && corner.first().is_some_and(|word| is_among(word, &CORNERS)) {
        return refuse(
            "its first column is headed as one of features (if it does hold the IDs, name it with --id)",
        );
    }
    let words = row_names.iter().filter(|name| !numbered(name)).count();
    if options.id.is_none()
        && header_of_ids
        && others().count() > row_names.len().max(10)
        && 2 * words > row_names.len()
    {
        return refuse(
            "its header holds codes and its first column words (if those are IDs, name it with --id)",
        );
    }
    Ok(())
}

/// Refuses what only all rows can show of a transposed file: the response as a row, or rows of text among
/// rows of numbers.
pub fn check_rows(sheet: &Sheet, options: &ReadOptions) -> Result<(), InputError> {
    let columns = &sheet.columns;
    if columns.len() < 10 || columns.iter().any(|column| column.role == Role::Response) {
        return Ok(());
    }
    let header_of_ids = columns.iter().all(|column| column.name.contains(is_digit));
    let response = sheet.ids.iter().position(|id| header_of_ids && same_name(id, &options.response));
    if let Some(row) = response {
        return Err(Cause::Transposed("the response is a row").at(sheet.lines[row]));
    }
    let mixed = |place: usize| {
        let first = columns[place].labels.as_ref()?.all[0].line;
        categories::has_numbers(sheet.column(place)).then_some(first)
    };
    match mixed(0) {
        Some(line)
            if 2 * (0..columns.len()).filter(|&place| mixed(place) == Some(line)).count() > columns.len() =>
        {
            Err(Cause::Transposed("this row is text among rows of numbers (if it holds units, remove it)")
                .at(line))
        }
        _ => Ok(()),
    }
}

/// Refuses columns of whole numbers that are IDs or dates.
pub fn check_numbers(sheet: &Sheet) -> Result<(), InputError> {
    let whole = |value: f64| value == value as i64 as f64;
    for (place, column) in sheet.columns.iter().enumerate() {
        let cells = sheet.column(place);
        let observed = || cells.iter().copied().filter(|value| !value.is_nan());
        let Some(first) = observed().next().filter(|&first| whole(first) && column.role == Role::Feature)
        else {
            continue;
        };
        if cells.len() >= 20 && cells.iter().zip(&sheet.ids).all(|(&value, id)| id.parse() == Ok(value)) {
            return Err(Cause::SecondId.under(&column.name));
        }
        let words = cell::words(&column.name);
        let has_word = |among: &[&str]| words.iter().any(|word| is_among(word, among));
        let (named_date, named_id) = (has_word(&["date", "dob"]), is_id_name(&column.name));
        // Ranks are consecutive too, but start at 1. X is R's name for row names that were read back in.
        let may_count = first >= 100_000.0
            || column.name == "X"
            || has_word(&["index", "row", "obs", "no", "nr", "num", "number", "serial"]);
        if !(named_date || named_id || may_count) || !observed().all(whole) {
            continue;
        }
        let mut values: Vec<f64> = observed().collect();
        values.sort_unstable_by(f64::total_cmp);
        let (low, high, count) = (values[0], values[values.len() - 1], values.len());
        // Years with months and days, or the day numbers of spreadsheets.
        let days = (low >= 19_000_101.0 && high <= 21_001_231.0) || (low >= 10_000.0 && high <= 60_000.0);
        let serial = count >= 20 && high - low + 1.0 == count as f64;
        if named_date && days {
            return Err(Cause::Dates(first.to_string()).under(&column.name));
        } else if ((named_id && count >= 5) || (may_count && serial)) && values.is_sorted_by(|a, b| a < b) {
            return Err(Cause::SecondId.under(&column.name));
        }
    }
    Ok(())
}

/// Whether a column has a value such as -999 that dwarfs all its others.
pub fn has_missing_code(cells: &[f64]) -> bool {
    let sizes = || cells.iter().map(|value| value.abs());
    // No early exit, so that the compiler can vectorize the search.
    let is_code = |size: f64| (size == 99.0) | (size == 999.0) | (size == 9999.0) | (size == 99999.0);
    sizes().fold(false, |found, size| found | is_code(size)) && {
        let largest = sizes().fold(0.0, f64::max);
        is_code(largest) && !sizes().any(|size| size < largest && 3.0 * size > largest)
    }
}
