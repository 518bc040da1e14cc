//! A party's typed, named columns, from any format or from memory, before they are features.

use super::decimal::LARGEST;
use super::labels::{Label, Labels};
use super::role::Role;
use crate::types::input_error::{Cause, InputError, Unit};
use crate::types::reading::InputLimits;

/// A stored column.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub role: Role,
    /// Its rank in the order in which the columns came.
    pub place: usize,
    /// The cells that hold text, a logical value or a date, if any do.
    pub labels: Option<Box<Labels>>,
    /// The cells that were read as empty because they say `NA`.
    pub spelt_na: usize,
    /// Whether it was refused while it was read, so that its cells are incomplete.
    pub refused: bool,
}

/// What a column turned out to hold, besides empty cells.
pub enum Kind<'a> {
    Numbers(&'a [f64]),
    Text(&'a [Label]),
    /// Numbers, and these texts among them.
    Mixed(&'a [Label]),
}

impl Column {
    pub fn new(name: String, role: Role) -> Self {
        Self { name, role, place: 0, labels: None, spelt_na: 0, refused: false }
    }

    /// Moves the column out, and leaves an empty one.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(String::new(), Role::Skipped))
    }
}

/// Named columns, with an ID for each row. A cell holds a number, a label of its column, or nothing.
#[derive(Default)]
pub struct Frame {
    pub ids: Vec<String>,
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    /// What `lines` counts.
    pub unit: Unit,
    /// Whether each row has a value in a feature that is not stored.
    pub present: Vec<bool>,
    pub columns: Vec<Column>,
    /// The columns' numbers, NaN where a cell has none. They share one block, which becomes the features in place.
    pub values: Vec<f64>,
    /// The distance in `values` from one column to the next, which is at least the number of rows.
    pub stride: usize,
    /// Why columns were refused while they were read.
    pub refusals: Vec<InputError>,
}

impl Frame {
    pub fn from_matrix(ids: Vec<String>, names: Vec<String>, values: Vec<f64>) -> Result<Self, InputError> {
        let (rows, limits) = (ids.len(), InputLimits::default());
        if rows > limits.rows {
            return Err(Cause::TooLarge { what: "rows", limit: limits.rows }.into());
        } else if names.len() > limits.columns {
            return Err(Cause::TooLarge { what: "columns", limit: limits.columns }.into());
        } else if values.len() != rows * names.len() {
            return Err(Cause::Mismatch {
                what: "values",
                found: values.len(),
                expected: rows * names.len(),
            }
            .into());
        } else if let Some(row) = ids.iter().position(|id| id.trim().is_empty()) {
            return Err(Cause::EmptyId.at(row as u64 + 1));
        }
        for (name, column) in names.iter().zip(values.chunks(rows.max(1))) {
            check_finite(column).map_err(|error| error.under(name))?;
        }
        let column = |(place, name)| Column { place, ..Column::new(name, Role::Feature) };
        let columns = names.into_iter().enumerate().map(column).collect();
        Ok(Self {
            ids,
            lines: (1..=rows as u64).collect(),
            present: vec![false; rows],
            columns,
            values,
            stride: rows,
            ..Self::default()
        })
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.stride..][..self.ids.len()]
    }

    pub fn kind(&self, column: usize) -> Kind<'_> {
        let numbers = self.column(column);
        match &self.columns[column].labels {
            None => Kind::Numbers(numbers),
            Some(labels) if numbers.iter().all(|value| value.is_nan()) => Kind::Text(&labels.all),
            Some(labels) => Kind::Mixed(&labels.all),
        }
    }

    /// Tells the rows in which a column holds nothing.
    pub fn empty_in(&self, column: usize) -> impl Fn(usize) -> bool {
        let (numbers, labels) = (self.column(column), self.columns[column].labels.as_deref());
        move |row| numbers[row].is_nan() && labels.is_none_or(|labels| labels.of(row).is_none())
    }

    /// A frame for each group of columns. Memory is given back as the columns move, so that few are held twice.
    pub fn split(mut self, groups: &[Vec<usize>]) -> Vec<Self> {
        const CELLS_HELD_TWICE: usize = 1 << 18;
        let rows = self.ids.len();
        let unfilled = |group: &Vec<usize>| Self {
            ids: self.ids.clone(),
            lines: self.lines.clone(),
            unit: self.unit,
            present: self.present.clone(),
            columns: group.iter().map(|&column| self.columns[column].clone()).collect(),
            values: vec![0.0; rows * group.len()],
            stride: rows,
            refusals: Vec::new(),
        };
        let mut frames: Vec<_> = groups.iter().map(unfilled).collect();
        let mut moves = Vec::new();
        for (frame, group) in groups.iter().enumerate() {
            moves.extend(group.iter().enumerate().map(|(place, &column)| (column, frame, place)));
        }
        moves.sort_unstable();
        for (column, frame, place) in moves.into_iter().rev() {
            self.values.truncate(column * self.stride + rows);
            if self.values.capacity() - self.values.len() > CELLS_HELD_TWICE.max(self.values.len() / 32) {
                self.values.shrink_to_fit();
            }
            frames[frame].column_mut(place).1.copy_from_slice(self.column(column));
        }
        frames
    }

    /// A column's description and its cells.
    pub fn column_mut(&mut self, column: usize) -> (&mut Column, &mut [f64]) {
        (&mut self.columns[column], &mut self.values[column * self.stride..][..self.ids.len()])
    }

    /// Whether two columns say the same in every row.
    pub fn same_cells(&self, a: usize, b: usize) -> bool {
        let label = |column: usize, row| self.columns[column].labels.as_ref()?.text(row);
        self.column(a)
            .iter()
            .zip(self.column(b))
            .enumerate()
            .all(|(row, (first, second))| first.total_cmp(second).is_eq() && label(a, row) == label(b, row))
    }

    /// Replaces the IDs by their loose forms, and returns each changed one with its former spelling.
    pub fn loosen_ids(&mut self, loose_id: fn(&str) -> String) -> Vec<(String, String)> {
        let changed = self.ids.iter_mut().filter_map(|id| {
            let loose = loose_id(id);
            (loose != *id).then(|| (loose.clone(), std::mem::replace(id, loose)))
        });
        changed.collect()
    }

    /// The rows in the order of their IDs, which must differ.
    pub fn sorted_rows(&self) -> Result<Vec<usize>, InputError> {
        let mut rows: Vec<usize> = (0..self.ids.len()).collect();
        rows.sort_by_key(|&row| &self.ids[row]);
        let repeats = rows.array_windows().filter(|&&[a, b]| self.ids[a] == self.ids[b]);
        match repeats.min_by_key(|[_, second]| *second) {
            Some(&[a, b]) => {
                Err(Cause::RepeatedId { id: self.ids[a].clone(), first: self.lines[a] }.at(self.lines[b]))
            }
            None => Ok(rows),
        }
    }

    /// Splits `rows` into those with a value in any of `features`, or elsewhere, and those with none.
    pub fn held_and_absent(
        &self,
        mut rows: Vec<usize>,
        features: impl Iterator<Item = usize>,
    ) -> [Vec<usize>; 2] {
        let mut absent: Vec<usize> = (0..self.ids.len()).filter(|&row| !self.present[row]).collect();
        for is_empty in features.map(|column| self.empty_in(column)) {
            absent.retain(|&row| is_empty(row));
        }
        let absent = rows.extract_if(.., |row| absent.binary_search(row).is_ok()).collect();
        [rows, absent]
    }

    /// Keeps these rows, in this order, and closes the gaps between the columns.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        let unmoved = rows.iter().copied().eq(0..rows.len());
        let mut cells = Vec::new();
        for column in 0..self.columns.len() {
            let (from, to) = (column * self.stride, column * rows.len());
            if unmoved {
                self.values.copy_within(from..from + rows.len(), to);
            } else {
                cells.clear();
                cells.extend_from_slice(self.column(column));
                self.values[to..].iter_mut().zip(rows).for_each(|(value, &row)| *value = cells[row]);
            }
            self.columns[column].labels.iter_mut().for_each(|labels| labels.keep_rows(rows));
        }
        self.values.truncate(self.columns.len() * rows.len());
        self.stride = rows.len();
        self.ids = rows.iter().map(|&row| std::mem::take(&mut self.ids[row])).collect();
        self.lines = rows.iter().map(|&row| self.lines[row]).collect();
        self.present = rows.iter().map(|&row| self.present[row]).collect();
    }
}

/// Refuses a column from memory that has an infinite value.
pub fn check_finite(column: &[f64]) -> Result<(), InputError> {
    // No early exit at first, so that the compiler can vectorize the search.
    if !column.iter().fold(false, |found, value| found | (value.abs() > LARGEST)) {
        return Ok(());
    }
    match column.iter().position(|value| value.abs() > LARGEST) {
        Some(row) => Err(Cause::Infinite(format!("{:e}", column[row])).at(row as u64 + 1)),
        None => Ok(()),
    }
}
