//! Tables that come column by column, with a type for each: Parquet files, and data frames in memory.

pub(crate) mod values;

use super::source::{Body, Source};
use crate::frame::cells::{CellReader, ROW_BYTES};
use crate::frame::data::{Frame, check_finite};
use crate::frame::head::{Head, Record, Row};
use crate::frame::ids::is_id_name;
use crate::frame::role::Role;
use crate::frame::roles::Roles;
use crate::frame::{cell, grid, ids};
use crate::types::input_error::{Cause, InputError, Unit};
use crate::types::note::Note;
use crate::types::reading::{InputLimits, ReadOptions};
use std::borrow::Cow;
use values::Values;

/// The rows that a head shows, of a narrow table and of a wide one.
const HEAD_ROWS: [usize; 2] = [200, 32];
const WIDE: usize = 1000;

/// Typed columns of one length.
pub trait Columns {
    fn names(&self) -> Vec<String>;

    fn rows(&self) -> usize;

    fn is_text(&self, column: usize) -> bool;

    /// At least the first `rows` values of a column. [`Cause::OtherType`] refuses that column alone.
    fn values(&self, column: usize, rows: usize) -> Result<Cow<'_, Values<'_>>, Cause>;
}

impl Columns for &[(String, Values<'_>)] {
    fn names(&self) -> Vec<String> {
        self.iter().map(|(name, _)| name.clone()).collect()
    }

    fn rows(&self) -> usize {
        self.first().map_or(0, |(_, values)| values.len())
    }

    fn is_text(&self, column: usize) -> bool {
        self[column].1.is_text()
    }

    fn values(&self, column: usize, _: usize) -> Result<Cow<'_, Values<'_>>, Cause> {
        let values = &self[column].1;
        values.check(self.rows()).map(|()| Cow::Borrowed(values))
    }
}

/// The names of typed columns, and the first rows of those that could hold IDs or numbers as text.
pub fn head(columns: &impl Columns, limits: &InputLimits) -> Result<Head, InputError> {
    let (names, rows) = (columns.names(), columns.rows());
    if names.is_empty() {
        return Err(Cause::Empty.into());
    } else if rows > limits.rows {
        return Err(Cause::TooLarge { what: "rows", limit: limits.rows }.into());
    } else if names.len() > limits.columns {
        return Err(Cause::TooLarge { what: "columns", limit: limits.columns }.into());
    }
    let names = names.iter().map(|name| cell::text(name.as_bytes()).map(Cow::into_owned));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    let shown = rows.min(HEAD_ROWS[usize::from(names.len() > WIDE)]);
    let mut rows: Vec<Row> = (1..=shown as u64).map(|line| Row { line, record: Record::default() }).collect();
    for (column, name) in names.iter().enumerate() {
        let telling = column < 2 || columns.is_text(column) || is_id_name(name);
        // A column's faults come up when it is read, if it is.
        let values = telling.then(|| columns.values(column, shown).ok()).flatten();
        for (index, row) in rows.iter_mut().enumerate() {
            match &values {
                Some(values) => values.push_to(&mut row.record, index, limits.cell),
                None => row.record.push(b"", f64::NAN),
            }
        }
    }
    let mut head = Head { names, rows, unit: Unit::Row, ..Head::default() };
    head.unname_row_names();
    Ok(head)
}

/// Typed columns with their [`head`], as a source.
pub fn source<'a>((head, columns): (Head, impl Columns + 'a)) -> Source<'a> {
    Source { head, body: Box::new(ByColumn(columns)) }
}

/// Typed columns as rows, which can be transposed.
#[cfg(feature = "parquet")]
pub fn into_rows(
    (head, columns): (Head, impl Columns),
    options: &ReadOptions,
) -> Result<(Head, super::rows::scan::Rows), InputError> {
    use super::rows::{layout::Layout, scan::Rows};
    let (rows, width, limits) = (columns.rows(), head.names.len(), options.limits);
    if (8 * rows * width) as u64 > limits.memory {
        return Err(Cause::OutOfMemory { megabytes: limits.memory / 1_000_000 }.into());
    }
    let load = |column: usize| {
        let values = columns.values(column, rows).map_err(|cause| cause.under(&head.names[column]))?;
        Ok(values.into_owned().into_static())
    };
    let (all, mut rows) = ((0..width).map(load).collect::<Result<Vec<_>, InputError>>()?, 0..rows);
    let next = move |record: &mut Record| {
        record.clear();
        Ok(rows.next().map(|row| {
            all.iter().for_each(|values| values.push_to(record, row, limits.cell));
            row as u64 + 1
        }))
    };
    let layout = Layout { header: head.names.iter().collect(), header_line: 0, row_length: width };
    Ok((head, Rows { layout, next: Box::new(next), expected: 0 }))
}

struct ByColumn<C>(C);

impl<C: Columns> ByColumn<C> {
    /// Each row's ID, unchecked.
    fn ids(&self, head: &Head, id: Option<usize>, limits: &InputLimits) -> Result<Vec<String>, InputError> {
        let rows = self.0.rows();
        let Some(id) = id else { return Ok((1..=rows).map(|row| row.to_string()).collect()) };
        let values = self.0.values(id, rows).map_err(|cause| cause.under(&head.names[id]))?;
        let text = |row: usize| {
            let text = values.text(row);
            if text.len() > limits.cell {
                return Err(Cause::TooLarge { what: "bytes in a cell", limit: limits.cell });
            }
            cell::text(text.as_bytes()).map(Cow::into_owned)
        };
        (0..rows)
            .map(|row| text(row).map_err(|cause| cause.at(row as u64 + 1).under(&head.names[id])))
            .collect()
    }
}

impl<C: Columns> Body for ByColumn<C> {
    fn read(
        self: Box<Self>,
        head: &Head,
        roles: &Roles,
        options: &ReadOptions,
        notes: &mut Vec<Note>,
    ) -> Result<Frame, InputError> {
        let (rows, limits) = (self.0.rows(), &options.limits);
        let mut reader = CellReader::new(head, roles, options, notes)?;
        let order = reader.order();
        let mut frame = Frame { unit: Unit::Row, stride: rows, ..Frame::default() };
        grid::reserve(&mut frame.values, rows * order.len(), rows * ROW_BYTES, limits)?;
        frame.ids = self.ids(head, roles.id, limits)?;
        (frame.lines, frame.present) = ((1..=rows as u64).collect(), vec![false; rows]);

        for &place in &order {
            let end = frame.values.len() + rows;
            match self.0.values(place, rows) {
                Ok(values) => append(&values, place, roles.columns[place], &mut reader, &mut frame.values)?,
                Err(cause @ Cause::OtherType(_)) => reader.refuse(place, cause.into()),
                Err(cause) => return Err(cause.under(&head.names[place])),
            }
            frame.values.resize(end, f64::NAN);
        }
        for (place, &role) in roles.columns.iter().enumerate() {
            if role == Role::Unnamed || (role == Role::Presence && frame.present.contains(&false)) {
                let values = self.0.values(place, rows).map_err(|cause| cause.under(&head.names[place]))?;
                for (row, present) in frame.present.iter_mut().enumerate().filter(|(_, present)| !**present) {
                    let text = values.text(row);
                    reader.read(text.as_bytes(), place, row, row as u64 + 1)?;
                    *present = reader.is_present(text.as_bytes(), place);
                }
            }
        }
        let mut frame = reader.finish(frame, notes)?;

        // A row with nothing at all is skipped, as in a file.
        let is_blank = |row: usize| {
            cell::is_missing(&frame.ids[row])
                && !frame.present[row]
                && (0..order.len()).all(|column| frame.empty_in(column)(row))
        };
        let kept: Vec<usize> = (0..rows).filter(|&row| !is_blank(row)).collect();
        kept.iter()
            .try_for_each(|&row| ids::check(&frame.ids[row]).map_err(|cause| cause.at(row as u64 + 1)))?;
        if kept.len() < rows {
            frame.keep_rows(&kept);
        }
        Ok(frame)
    }
}

/// Adds a stored column's numbers to `block`, and leaves its labels with the `reader`.
fn append(
    values: &Values,
    place: usize,
    role: Role,
    reader: &mut CellReader,
    block: &mut Vec<f64>,
) -> Result<(), InputError> {
    let start = block.len();
    match values {
        Values::Numbers(numbers) if role.takes_numbers() => {
            block.extend(numbers.iter().map(|&number| if number.is_nan() { f64::NAN } else { number }));
            check_finite(&block[start..]).unwrap_or_else(|error| reader.refuse(place, error));
        }
        Values::Integers(numbers) if role.takes_numbers() => {
            block.extend(numbers.iter().map(|number| number.map_or(f64::NAN, |number| number as f64)));
        }
        _ => {
            if values.is_factor_of_numbers() {
                reader.take_as_categories(place);
            }
            for row in 0..values.len() {
                block.extend(reader.read(values.text(row).as_bytes(), place, row, row as u64 + 1)?);
            }
        }
    }
    Ok(())
}
