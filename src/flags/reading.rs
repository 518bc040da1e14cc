//! The options that say how a file is read, in a fit and in a prediction.

use crate::frame::missing::split_entry;
use crate::party::memory::free_memory;
use crate::types::error::Error;
use crate::types::names::{printable, suggestion};
use crate::types::reading::{DecimalMark, InputLimits, PartyOptions, ReadOptions};
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::collections::BTreeMap;

#[derive(Args, Debug)]
pub(crate) struct ReadingArgs {
    /// The ID column; PARTY:COLUMN names it at one party [default: each file's first column]
    #[arg(long, value_name = "[PARTY:]COLUMN", help_heading = "Reading")]
    id: Vec<String>,
    /// Takes the rows' numbers as IDs, where --id names no column
    #[arg(long, help_heading = "Reading")]
    row_ids: bool,
    /// Matches IDs whatever their letter case, leading zeros and trailing .0, and whatever R did to them as names
    #[arg(long, help_heading = "Reading")]
    loose_ids: bool,
    /// Texts or numbers that stand for a missing value; after COLUMN=, in that column only
    #[arg(long, value_name = "[COLUMN=]TEXT,...", value_parser = texts, allow_hyphen_values = true)]
    #[arg(help_heading = "Reading")]
    missing: Vec<Names>,
    /// Texts such as NA that are values after all; after COLUMN=, in that column only
    #[arg(long, value_name = "[COLUMN=]TEXT,...", value_parser = texts, allow_hyphen_values = true)]
    #[arg(help_heading = "Reading")]
    not_missing: Vec<Names>,
    /// The decimal mark, for files that leave it in doubt
    #[arg(long, value_name = "MARK", value_parser = mark_parser(), help_heading = "Reading")]
    decimal: Option<DecimalMark>,
    /// The code page of text files, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "[PARTY:]LABEL", help_heading = "Reading")]
    encoding: Vec<String>,
    /// The sheet to read, in a workbook that has several
    #[arg(long, value_name = "[PARTY:]NAME", help_heading = "Reading")]
    sheet: Vec<String>,
    /// The parties whose files have a row for each feature and a column for each individual
    #[arg(long, value_name = "PARTY,...", value_parser = names, help_heading = "Reading")]
    transpose: Vec<Names>,
}

fn mark_parser() -> impl TypedValueParser<Value = DecimalMark> {
    let marks = [PossibleValue::new("point").help("1,234.5"), PossibleValue::new("comma").help("1.234,5")];
    PossibleValuesParser::new(marks)
        .map(|name| if name == "point" { DecimalMark::Point } else { DecimalMark::Comma })
}

/// The names in one use of an option. Under this alias clap takes them for one value.
pub(crate) type Names = Vec<String>;

/// Splits a list as a CSV row, so that a name with a comma can be quoted.
pub(crate) fn names(text: &str) -> Result<Names, &'static str> {
    let mut rows =
        csv::ReaderBuilder::new().has_headers(false).trim(csv::Trim::All).from_reader(text.as_bytes());
    rows.deserialize().next().and_then(Result::ok).ok_or("expected names, separated by commas")
}

/// A list in which `COLUMN=` applies to the texts that follow it, so that `age=-1,-3` touches no other column.
fn texts(text: &str) -> Result<Names, &'static str> {
    let mut column = None;
    let qualified = |entry: String| match (split_entry(&entry), &column) {
        (Some((named, _)), _) => {
            column = Some(named.to_owned());
            entry
        }
        (None, Some(column)) => format!("{column}={entry}"),
        (None, None) => entry,
    };
    Ok(names(text)?.into_iter().map(qualified).collect())
}

/// Blocks' names, each with a pattern. Under this alias clap takes them for one value.
pub(super) type Blocks = Vec<(String, String)>;

pub(super) fn blocks(text: &str) -> Result<Blocks, &'static str> {
    let block = |entry: &String| split_entry(entry).map(|(name, pattern)| (printable(name), pattern.into()));
    texts(text)?
        .iter()
        .map(block)
        .collect::<Option<_>>()
        .ok_or("expected a name and patterns, such as mri='vol_*'")
}

/// Columns, each with a category. Under this alias clap takes them for one value.
pub(super) type References = Vec<(String, String)>;

pub(super) fn references(text: &str) -> Result<References, &'static str> {
    let reference = |entry: &String| split_entry(entry).map(|(column, level)| (column.into(), level.into()));
    names(text)?.iter().map(reference).collect::<Option<_>>().ok_or(
        "expected a column and a category, such as smoking=never. An entry with a comma goes in double quotes",
    )
}

/// An option's values, each with the party that it names, if it names one of `parties`.
fn by_party<'a>(values: &'a [String], parties: &'a [String]) -> Vec<(Option<&'a String>, &'a str)> {
    let own = |value: &'a str| {
        parties
            .iter()
            .find_map(|party| Some((Some(party), value.strip_prefix(party.as_str())?.strip_prefix(':')?)))
    };
    let entries = |value: &'a String| {
        let list: Option<Vec<_>> = value.split(',').map(own).collect();
        list.unwrap_or_else(|| vec![own(value).unwrap_or((None, value))])
    };
    values.iter().flat_map(entries).collect()
}

impl ReadingArgs {
    /// Refuses a party that is not there, and two values for the same files.
    pub fn check(&self, parties: &[String]) -> Result<(), Error> {
        if let Some(name) = self.transpose.iter().flatten().find(|name| !parties.contains(name)) {
            let hint = suggestion(name, parties.iter().map(String::as_str));
            return Err(Error::Usage(format!("`transpose`: there is no party '{name}'{hint}")));
        }
        for (option, values) in [("id", &self.id), ("encoding", &self.encoding), ("sheet", &self.sheet)] {
            let mut entries = by_party(values, parties);
            entries.sort();
            if let Some([(_, a), (_, b)]) = entries.array_windows().find(|[a, b]| a.0 == b.0) {
                return Err(Error::Usage(format!(
                    "`{option}` is both '{a}' and '{b}'. To give a party its own, put its name first, as in {}:{a}",
                    parties[0]
                )));
            }
        }
        Ok(())
    }

    /// The options for the files of `parties`.
    pub fn options(&self, parties: &[String]) -> ReadOptions {
        let mut own = BTreeMap::<String, PartyOptions>::new();
        let mut general = |values: &[String], field: fn(&mut PartyOptions) -> &mut Option<String>| {
            let mut general = None;
            for (party, value) in by_party(values, parties) {
                *party.map_or(&mut general, |party| field(own.entry(party.clone()).or_default())) =
                    Some(value.into());
            }
            general
        };
        ReadOptions {
            id: general(&self.id, |own| &mut own.id),
            encoding: general(&self.encoding, |own| &mut own.encoding),
            sheet: general(&self.sheet, |own| &mut own.sheet),
            by_party: own,
            row_ids: self.row_ids,
            alone: parties.len() == 1,
            loose_ids: self.loose_ids,
            missing: self.missing.concat(),
            not_missing: self.not_missing.concat(),
            decimal: self.decimal,
            transpose: self.transpose.concat(),
            limits: InputLimits { memory: free_memory() as u64, ..InputLimits::default() },
            ..ReadOptions::default()
        }
    }
}
