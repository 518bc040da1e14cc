//! Which of a party's features are indicators, and how many of the analysed individuals each feature rests on.

use crate::table::categories::Levels;
use crate::table::training::Table;
use crate::types::results::Indicator;
use std::collections::HashMap;

/// Some of a table's rows, at one bit each.
#[derive(Clone, Default)]
pub(crate) struct Marks(Vec<u64>);

impl FromIterator<usize> for Marks {
    fn from_iter<I: IntoIterator<Item = usize>>(rows: I) -> Self {
        let mut words = Vec::new();
        for row in rows {
            words.resize(words.len().max(row / 64 + 1), 0);
            words[row / 64] |= 1 << (row % 64);
        }
        Self(words)
    }
}

impl Marks {
    fn has(&self, row: usize) -> bool {
        self.0.get(row / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    fn shared_with(&self, other: &Self) -> u64 {
        self.0.iter().zip(&other.0).map(|(a, b)| u64::from((a & b).count_ones())).sum()
    }
}

/// The indicators by their feature's index, each with the rows in its category. It is taken from the exact values,
/// which a fit overwrites.
#[derive(Default)]
pub(crate) struct Tally(HashMap<usize, (Indicator, Marks)>);

/// The values of a feature that were not filled in, with their rows.
fn observed(table: &Table, feature: usize) -> impl Iterator<Item = (usize, f64)> {
    let (rows, mut filled) = (table.ids.len(), table.filled_rows(feature).peekable());
    let cells = table.values.iter().skip(feature * rows).take(rows).copied().enumerate();
    cells.filter(move |(row, _)| filled.next_if_eq(row).is_none())
}

/// The lower value of a column that has just two, one unit apart, as 0 and 1 or 1 and 2 are.
fn lower_of_two(mut values: impl Iterator<Item = f64>) -> Option<f64> {
    let first = values.next()?;
    let second = values.find(|&value| value != first)?;
    ((first - second).abs() == 1.0 && values.all(|value| value == first || value == second))
        .then_some(first.min(second) + 0.0)
}

impl Tally {
    pub fn new(table: &Table) -> Self {
        let encoding = &table.encoding;
        let indicator = |feature: usize| {
            let recipe = &encoding.recipes[feature];
            let (level, reference, value) = match (encoding.levels_of(recipe.column), recipe.level) {
                (Some(Levels::Named(names)), Some(level @ 1..)) => {
                    (names[level].clone(), names[0].clone(), 1.0)
                }
                (Some(Levels::Named(_)), _) => return None,
                (Some(Levels::YesNo), _) => ("yes".into(), "no".into(), 1.0),
                (None, _) => {
                    let lower = lower_of_two(observed(table, feature).map(|(_, value)| value))?;
                    ((lower + 1.0).to_string(), lower.to_string(), lower + 1.0)
                }
            };
            let marks = observed(table, feature).filter(|cell| cell.1 == value).map(|(row, _)| row).collect();
            let column = encoding.columns[recipe.column].clone();
            Some((feature, (Indicator { column, level, reference, individuals: None }, marks)))
        };
        Self((0..encoding.recipes.len().min(table.features.len())).filter_map(indicator).collect())
    }

    /// For each feature, the `analysed` rows that have a value, and what it indicates. Without those rows, and for a
    /// feature whose values were dropped on reading, there are no counts.
    pub fn describe(
        &self,
        table: &Table,
        analysed: Option<&Marks>,
    ) -> impl Iterator<Item = (Option<u64>, Option<Indicator>)> {
        let all = analysed.map_or(0, |rows| rows.shared_with(rows));
        (0..table.features.len()).map(move |feature| {
            let is_kept =
                table.encoding.recipes.get(feature).is_some_and(|recipe| recipe.moments.scale > 0.0);
            let analysed = analysed.filter(|_| is_kept);
            let filled =
                |rows: &Marks| table.filled_rows(feature).filter(|&row| rows.has(row)).count() as u64;
            let indicator = self.0.get(&feature).map(|(indicator, marks)| Indicator {
                individuals: analysed.map(|rows| rows.shared_with(marks)),
                ..indicator.clone()
            });
            (analysed.map(|rows| all - filled(rows)), indicator)
        })
    }
}
