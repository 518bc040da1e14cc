//! An interpreter's data frame, whose columns are read where they lie.

use crate::formats::columns::{Columns, values::Values};
use crate::frame::head::is_row_labels;
use crate::frame::ids::is_id_name;
use crate::model::part::Part;
use crate::types::input_error::Cause;
use std::{borrow::Cow, io};

/// A column of a data frame.
pub enum Column<'a> {
    /// Its values.
    Ready(Values<'a>),
    /// Numbers that must be converted. That is put off until they are read, so that only one column is held twice.
    Deferred(Box<dyn Fn() -> io::Result<Values<'static>> + Send + Sync + 'a>),
    /// Numbers of which some have labels, as in the files of SPSS and Stata.
    Labelled {
        /// The numbers, with NaN where one is missing.
        numbers: Cow<'a, [f64]>,
        /// Numbers, each with its label.
        labels: Vec<(f64, String)>,
    },
    /// Something else, which this describes in the plural. It is refused, unless it is left out.
    Other(&'static str),
}

/// One party's data frame.
pub struct Frame<'a> {
    /// The party's name.
    pub name: String,
    /// The length of every column.
    pub rows: usize,
    /// The columns, with their names. A first one without a name holds the rows' labels.
    pub columns: Vec<(String, Column<'a>)>,
}

impl Frame<'_> {
    /// Numbers the rows as R and pandas do when they write a file, unless a column is known to hold the IDs.
    pub(super) fn number_rows(&mut self, first: i64) {
        let is_labelled = self.columns.first().is_none_or(|(name, _)| is_row_labels(name));
        if !is_labelled && !self.columns.iter().take(1).any(|(name, _)| is_id_name(name)) {
            let rows = self.rows;
            let numbers = move || Ok(Values::Integers((first..).take(rows).map(Some).collect()));
            self.columns.insert(0, (String::new(), Column::Deferred(Box::new(numbers))));
        }
    }

    /// Whether a column holds numbers under a name that does not say that they are IDs.
    pub(super) fn may_be_a_feature(&self, name: &str) -> bool {
        let is_text = |column: &Column| matches!(column, Column::Ready(values) if values.is_text());
        !is_id_name(name) && self.columns.iter().any(|(other, column)| other == name && !is_text(column))
    }

    /// Whether nothing but its rows' labels could be the IDs in a prediction from `parts`.
    pub(super) fn has_only_labels_for(&self, parts: &[Part]) -> bool {
        let [(labels, _), (first, _), ..] = &self.columns[..] else { return false };
        let readings = || parts.iter().map(|part| &part.encoding.reading);
        let is_feature = |name: &str| parts.iter().any(|part| part.encoding.column(name).is_some());
        let is_id = |name: &String| {
            readings().any(|reading| reading.id.as_ref() == Some(name))
                || is_id_name(name) && !is_feature(name)
        };
        is_row_labels(labels)
            && !readings().any(|reading| reading.row_ids)
            && !self.columns.iter().any(|(name, _)| is_id(name))
            && (is_feature(first) || readings().all(|reading| reading.id.is_none()))
    }

    /// The frame as a table. Labelled numbers are categories where `is_categorical` says so of their column's name and
    /// labels. Where it does not know, they are if each has a label.
    pub(super) fn view(
        &self,
        is_categorical: impl Fn(&str, &[(f64, String)]) -> Option<bool>,
    ) -> impl Columns {
        let as_categories = |(name, column): &(String, Column)| match column {
            Column::Labelled { numbers, labels } => is_categorical(name, labels).unwrap_or_else(|| {
                numbers.iter().all(|number| number.is_nan() || labels.iter().any(|label| label.0 == *number))
            }),
            _ => false,
        };
        View { frame: self, as_categories: self.columns.iter().map(as_categories).collect() }
    }
}

struct View<'a> {
    frame: &'a Frame<'a>,
    as_categories: Vec<bool>,
}

impl Columns for View<'_> {
    fn names(&self) -> Vec<String> {
        self.frame.columns.iter().map(|(name, _)| name.clone()).collect()
    }

    fn rows(&self) -> usize {
        self.frame.rows
    }

    fn is_text(&self, column: usize) -> bool {
        self.as_categories[column]
            || matches!(&self.frame.columns[column].1, Column::Ready(values) if values.is_text())
    }

    fn values(&self, column: usize, _: usize) -> Result<Cow<'_, Values<'_>>, Cause> {
        let values = match &self.frame.columns[column].1 {
            Column::Ready(values) => Cow::Borrowed(values),
            Column::Deferred(convert) => Cow::Owned(convert().map_err(Cause::Unreadable)?),
            Column::Labelled { numbers, labels } if self.as_categories[column] => {
                Cow::Owned(categories(numbers, labels))
            }
            Column::Labelled { numbers, .. } => Cow::Owned(Values::Numbers(Cow::Borrowed(numbers))),
            Column::Other(kind) => return Err(Cause::OtherType(kind)),
        };
        values.check(self.frame.rows).map(|()| values)
    }
}

/// A number without a label is its own.
fn categories(numbers: &[f64], labels: &[(f64, String)]) -> Values<'static> {
    let mut distinct: Vec<f64> = numbers.iter().copied().filter(|number| !number.is_nan()).collect();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    let level = |number: &f64| {
        labels
            .iter()
            .find(|label| label.0 == *number)
            .map_or_else(|| number.to_string(), |label| label.1.clone())
    };
    let code =
        |number: &f64| (!number.is_nan()).then(|| distinct.partition_point(|other| other < number) as u32);
    Values::Factor { levels: distinct.iter().map(level).collect(), codes: numbers.iter().map(code).collect() }
}
