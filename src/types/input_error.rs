//! Why a party's data are refused.

use super::names::{list, printable};
use super::reading::{DecimalMark, MOST_MARKED_LEVELS};
use std::{fmt, io, mem::discriminant};

/// A refusal, with the file and, where they are known, the line and the column. It carries any further
/// refusals of the same run, and its text lists them all, grouped by cause.
#[derive(Debug)]
pub struct InputError(Box<Refusal>);

#[derive(Debug)]
struct Refusal {
    file: String,
    party: String,
    unit: Unit,
    line: Option<u64>,
    column: Option<String>,
    cause: Cause,
    further: Vec<InputError>,
}

/// What holds one individual in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Unit {
    /// A line of text.
    #[default]
    Line,
    /// A row of a workbook or of a data frame.
    Row,
    /// A column of a transposed file.
    Column,
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Line => "line",
            Self::Row => "row",
            Self::Column => "column",
        })
    }
}

impl InputError {
    /// What is wrong.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The line of the file, or the row of a matrix, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The column's name.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// This refusal, and the further ones that it carries.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.0.further)
    }

    /// Fails with all of `errors` as one, if there are any.
    pub fn join(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let mut errors = errors.into_iter();
        let Some(mut first) = errors.next() else { return Ok(()) };
        for mut error in errors {
            let further = std::mem::take(&mut error.0.further);
            first.0.further.extend([error].into_iter().chain(further));
        }
        Err(first)
    }

    fn each(mut self, change: impl Fn(&mut Refusal)) -> Self {
        change(&mut self.0);
        self.0.further.iter_mut().for_each(|error| change(&mut error.0));
        self
    }

    pub(crate) fn of(self, file: impl fmt::Display, party: &str) -> Self {
        let file = printable(&file.to_string());
        self.each(|refusal| (refusal.file, refusal.party) = (file.clone(), party.into()))
    }

    pub(crate) fn counting(self, unit: Unit) -> Self {
        self.each(|refusal| refusal.unit = unit)
    }

    pub(crate) fn under(mut self, column: &str) -> Self {
        self.0.column = Some(column.into());
        self
    }
}

impl Refusal {
    fn place(&self) -> String {
        let mut place = self.file.clone();
        if let Some(line) = self.line {
            place += &format!(", {} {line}", self.unit);
        }
        if let Some(column) = &self.column {
            let across = if self.unit == Unit::Column { Unit::Row } else { Unit::Column };
            place += &format!(", {across} {}", quoted(column));
        }
        place
    }

    /// The cause, with the advice that needs the name of the party or of the column.
    fn reason(&self) -> String {
        let cause = &self.cause;
        let declare =
            |text: &str| argument(&format!("{}={text}", self.column.as_deref().unwrap_or_default()));
        match cause {
            Cause::Transposed(_) if self.unit == Unit::Column => {
                format!("{cause}. Read it without `transpose`")
            }
            Cause::Transposed(_) => format!("{cause}. Read it with `transpose` {}", argument(&self.party)),
            Cause::NoIdColumn { .. } => {
                format!("{cause}. If this file calls it otherwise, add `id` {}:COLUMN", argument(&self.party))
            }
            Cause::MissingCode(codes) => format!(
                "{cause}. If so, say `missing` {}, or leave out the name for all columns. If it is a measurement, \
                 name the column with `numeric`",
                declare(&codes.join(","))
            ),
            Cause::RepeatedId { id, first } if self.unit != Unit::Line => {
                format!("the ID {} is repeated: it is in {} {first} too", quoted(id), self.unit)
            }
            _ => cause.to_string(),
        }
    }
}

/// A value as a user would type it after an option.
pub(crate) fn argument(text: &str) -> String {
    let plain = text.chars().all(|letter| letter.is_alphanumeric() || "_-.,=:".contains(letter));
    if plain { text.into() } else { format!("{text:?}") }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups: Vec<Vec<&Refusal>> = Vec::new();
        for Self(refusal) in self.all() {
            let alike = |first: &Refusal| {
                discriminant(&first.cause) == discriminant(&refusal.cause)
                    && (refusal.column.is_some() || refusal.cause.example().is_some())
            };
            match groups.iter_mut().find(|group| alike(group[0])) {
                Some(group) => group.push(refusal),
                None => groups.push(vec![refusal]),
            }
        }
        for (index, group) in groups.iter().enumerate() {
            write!(out, "{}{}: {}", if index > 0 { "\n" } else { "" }, group[0].place(), group[0].reason())?;
            if group.len() > 1 {
                out.write_str(". Likewise:")?;
            }
            for refusal in &group[1..] {
                write!(out, "\n  {}", refusal.place())?;
                refusal.cause.example().map_or(Ok(()), |example| write!(out, ": {example}"))?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for InputError {}

impl From<Cause> for InputError {
    fn from(cause: Cause) -> Self {
        let (file, party, unit, line, column, further) = Default::default();
        Self(Box::new(Refusal { file, party, unit, line, column, cause, further }))
    }
}

impl From<io::Error> for InputError {
    fn from(error: io::Error) -> Self {
        Cause::Unreadable(error).into()
    }
}

/// A user's text for a message: short, quoted, and without control characters for a terminal to act on.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// The cause of an [`InputError`]. Text in a variant is the offending cell or name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum Cause {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error(
        "this is not text in a known encoding. Name its code page with `encoding`, such as windows-1252 for \
         Western Europe and the Americas, or save it as CSV in UTF-8"
    )]
    NotText,
    #[error("`encoding` {} is not known. Give a label such as windows-1252, shift_jis, gbk or cp949", quoted(.0))]
    UnknownEncoding(String),
    #[error("this is {kind}, which alb does not read. {advice}")]
    OtherFormat { kind: &'static str, advice: &'static str },
    #[error("this {kind} is damaged, or of a kind that alb does not read: {}", printable(.problem))]
    Damaged { kind: &'static str, problem: String },
    #[error("this {0} would expand far more than a table of its size does. If it is sound, save it as CSV")]
    Expands(&'static str),
    #[error("the workbook has several sheets. Name one with `sheet`: {}", choices(.0))]
    SeveralSheets(Vec<String>),
    #[error("there is no sheet {}. Name one with `sheet`: {}", quoted(.0), choices(.1))]
    NoSheet(String, Vec<String>),
    #[error(
        "the cells {0} are merged across columns of the table. Unmerge them, and give each its own value"
    )]
    Merged(String),
    #[error(
        "the cell has a formula that was never calculated. Open the workbook in a spreadsheet and save it, or \
         leave the column out with `exclude`"
    )]
    Uncalculated,
    #[error("it holds {0}, not numbers or text. Leave it out with `exclude`")]
    OtherType(&'static str),
    #[error("it matches the blocks {} and {}, and can be in one only. Narrow a pattern of `block`", quoted(.0), quoted(.1))]
    TwoBlocks(String, String),
    #[error("{} holds a control character. Remove it", quoted(.0))]
    ControlCharacter(String),
    #[error("the file is empty")]
    Empty,
    #[error("there are no rows below the header")]
    NoRows,
    #[error(
        "there is only one column. A file needs IDs and at least one more, separated by commas, semicolons or tabs"
    )]
    OneColumn,
    #[error(
        "this looks like data, so the header is missing. Add a line of column names or, if this is one, name \
         its ID column with `id`"
    )]
    NoHeader,
    #[error("the header comes again, but with other columns or in another order")]
    SecondHeader,
    #[error(
        "the row is ragged: it has {found} cells where {expected} are expected. Look for a cell too many or too \
         few, or for a delimiter in text without quotes"
    )]
    Ragged { found: usize, expected: usize },
    #[error("a quote opens here and runs over the following rows. Close it or remove it")]
    OpenQuote,
    #[error("column {place} holds {} but has no name in the header. Name it or remove it", quoted(.text))]
    Unnamed { place: usize, text: String },
    #[error("the feature in this row has no name. Name it or remove it")]
    UnnamedFeature,
    #[error("the name is repeated, and the columns differ. Rename one, or leave both out with `exclude`")]
    RepeatedName,
    #[error("{} and {} differ only in letter case, and either could be meant", quoted(.0), quoted(.1))]
    AmbiguousName(String, String),
    #[error("there is no ID column {}{}", quoted(.name), suggest(.nearest))]
    NoIdColumn { name: String, nearest: Option<String> },
    #[error("{0}. Name the ID column with `id`, or take the rows' numbers with `row_ids`")]
    UnclearId(&'static str),
    #[error("it cannot be {0} as well as {1}")]
    TwoRoles(&'static str, &'static str),
    #[error(
        "the ID is empty. Every row with values needs one, and there can be no row of units or second header row"
    )]
    EmptyId,
    #[error("the ID {} is repeated: it is on line {first} too. An individual can have one row only", quoted(.id))]
    RepeatedId { id: String, first: u64 },
    #[error("the ID {} was rounded by a spreadsheet. Export the IDs as text", quoted(.0))]
    RoundedId(String),
    #[error("the row {} looks like a summary, not an individual. Remove it", quoted(.0))]
    SummaryRow(String),
    #[error("the file looks transposed: {0}")]
    Transposed(&'static str),
    #[error(
        "{} is text in a column of numbers. If it stands for a missing value, name it with `missing`. Otherwise \
         correct it, leave the column out with `exclude`, or mark it with `categorical` if it holds codes",
        quoted(.0)
    )]
    StrayText(String),
    #[error(
        "{} is a limit in a column of numbers. Write a number in its place, such as the limit itself, or leave the \
         column out with `exclude`. Taking it for missing would drop just the most extreme values",
        quoted(.0)
    )]
    Limit(String),
    #[error("{} lies far outside the other values, and looks like a code for a missing value", .0.join(" or "))]
    MissingCode(Vec<String>),
    #[error(
        "{} is a number with a unit or a limit. Write plain numbers, leave the column out with `exclude`, or mark \
         it with `categorical` if it holds groups",
        quoted(.0)
    )]
    Measurement(String),
    #[error("the response must be a number, but {} is text. Correct it, or name it with `missing`", quoted(.0))]
    TextResponse(String),
    #[error(
        "{} is a third value beside {}, where there can be only an event and its absence. If a value stands for a \
         missing one, name it with `missing`. Otherwise recode the column to two values",
        quoted(.value),
        .others.iter().map(|other| quoted(other)).collect::<Vec<_>>().join(" and ")
    )]
    ThirdValue { value: String, others: Vec<String> },
    #[error("the time {0} is negative. Correct it, or name it with `missing` if it is a code")]
    NegativeTime(f64),
    #[error("a time and its event must be in one file, and this one has no {option} column {}{}", quoted(.name), suggest(.nearest))]
    HalfOfSurvival { option: &'static str, name: String, nearest: Option<String> },
    #[error("{} is infinite, or too large to compute with. Correct it or empty the cell", quoted(.0))]
    Infinite(String),
    #[error("{} is a spreadsheet's error value. Correct it, or name it with `missing`", quoted(.0))]
    ErrorValue(String),
    #[error(
        "{} is ambiguous: its mark could set off decimals or thousands. Say which mark this file uses for decimals, \
         with `decimal` point or `decimal` comma, or save it without thousands separators",
        quoted(.0)
    )]
    AmbiguousNumber(String),
    #[error(
        "{} does not fit the decimal {mark} with which the file is read. Use one mark throughout, and name it with \
         `decimal` if the first rows do not show it",
        quoted(.text)
    )]
    OtherMark { text: String, mark: DecimalMark },
    #[error(
        "it holds dates or times, such as {}. Leave it out with `exclude`, or turn it into a number such as an age. \
         If these are plain numbers, name the column with `numeric`",
        quoted(.0)
    )]
    Dates(String),
    #[error(
        "it looks like free text or a second ID column, with {distinct} different values such as {}. Leave it out \
         with `exclude`, name it with `id`, or mark it with `categorical` if it holds up to {} categories",
        quoted(.example),
        MOST_MARKED_LEVELS
    )]
    FreeText { example: String, distinct: usize },
    #[error(
        "it looks like a second ID column. Leave it out with `exclude`, name it with `id`, or with `numeric` if it holds measurements"
    )]
    SecondId,
    #[error(
        "{} and {} differ only in letter case. Spell them alike, or mark the column with `categorical` if they are \
         different categories",
        quoted(.0),
        quoted(.1)
    )]
    CaseOfCategory(String, String),
    #[error("`reference`: there is no category {}. Choose from {}", quoted(.0), choices(.1))]
    NoLevel(String, Vec<String>),
    #[error(
        "`reference` needs categories, and it holds numbers. If those are codes, mark it with `categorical`"
    )]
    ReferenceOfNumbers,
    #[error("`reference` is for features. For the response, `event_value` says which value is the event")]
    ReferenceOfResponse,
    #[error("`reference` is both {} and {}", quoted(.0), quoted(.1))]
    TwoReferences(String, String),
    #[error("the model needs the column {}, which is not there{}", quoted(.name), suggest(.nearest))]
    MissingColumn { name: String, nearest: Option<String> },
    #[error("the model's description of this party's columns is damaged")]
    DamagedEncoding,
    #[error("there are {found} {what} where {expected} are expected")]
    Mismatch { what: &'static str, found: usize, expected: usize },
    #[error("it is past the limit of {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the values do not fit in memory: they need more than {megabytes} MB")]
    OutOfMemory { megabytes: u64 },
}

impl Cause {
    pub(crate) fn at(self, line: impl Into<Option<u64>>) -> InputError {
        let mut error = InputError::from(self);
        error.0.line = line.into();
        error
    }

    /// What sets a column's refusal apart from others with the same cause.
    fn example(&self) -> Option<String> {
        match self {
            Self::StrayText(text)
            | Self::Limit(text)
            | Self::Measurement(text)
            | Self::TextResponse(text)
            | Self::Infinite(text)
            | Self::ErrorValue(text)
            | Self::AmbiguousNumber(text)
            | Self::Dates(text)
            | Self::ControlCharacter(text)
            | Self::OtherMark { text, .. }
            | Self::FreeText { example: text, .. } => Some(quoted(text)),
            Self::CaseOfCategory(a, b) | Self::TwoBlocks(a, b) => {
                Some(format!("{} and {}", quoted(a), quoted(b)))
            }
            Self::MissingCode(codes) => Some(codes.join(", ")),
            Self::MissingColumn { name, .. } => Some(quoted(name)),
            _ => None,
        }
    }

    pub(crate) fn under(self, column: &str) -> InputError {
        InputError::from(self).under(column)
    }
}

fn suggest(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|name| format!(". The nearest name is {}", quoted(name))).unwrap_or_default()
}

fn choices(names: &[String]) -> String {
    list(names, 20, |name| quoted(name))
}
