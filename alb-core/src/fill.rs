//! Fills a party's scattered empty cells from its own other features.
//!
//! An empty cell gets its ridge-regularized conditional mean given those of its column's *neighbours* that
//! its row has. The work for a column does not grow with the block: [`shortlist`] screens the other columns
//! by their [`Sketch`]es, [`Rule::learn`] picks neighbours from the shortlist on a sample of rows, and a
//! [`Filler`] applies the rule, in training and in prediction alike. NaN marks an empty cell throughout.

mod pairs;
mod rule;
mod sketch;

pub use rule::{Filler, Rule};
pub use sketch::{Sketch, shortlist};

use serde::{Deserialize, Serialize};

/// The most columns from which a rule picks its neighbours.
pub const CANDIDATES: usize = 31;
/// The most columns that a rule fills from.
pub const NEIGHBOURS: usize = 16;

/// The centre and spread of a column's observed cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The standard deviation, exactly zero for a constant.
    pub scale: f64,
}

impl Moments {
    /// Measures a column, and counts its observed cells.
    pub fn of(column: &[f64]) -> (Self, usize) {
        let Some(&first) = column.iter().find(|value| !value.is_nan()) else { return (Self::default(), 0) };
        let observed = column.iter().filter(|value| !value.is_nan()).count();
        // Summing differences keeps a small spread around a huge mean.
        let mean = first + sum(column, |value| value - first) / observed as f64;
        let variance = sum(column, |value| (value - mean) * (value - mean)) / observed as f64;
        (Self { mean, scale: libm::sqrt(variance) }, observed)
    }

    /// A value in standard deviations from the mean. The scale must be positive.
    #[inline]
    pub fn standardize(self, value: f64) -> f64 {
        (value - self.mean) * (1.0 / self.scale)
    }
}

/// Sums a term over the observed cells, in eight strands so that the compiler can vectorize it.
fn sum(column: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let term = |value: f64| if value.is_nan() { 0.0 } else { term(value) };
    let (lines, rest) = column.as_chunks::<8>();
    let mut strands = [0.0; 8];
    for line in lines {
        strands = core::array::from_fn(|strand| strands[strand] + term(line[strand]));
    }
    strands.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

/// One of a party's columns, which must vary.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    /// The number by which a [`Rule`] names it.
    pub index: u32,
    /// Its cells.
    pub values: &'a [f64],
    /// The moments of those cells.
    pub moments: Moments,
}

/// Up to `most` of the rows `0..rows`, evenly spaced.
fn spread_rows(rows: usize, most: usize) -> impl Iterator<Item = usize> {
    // A step in 1/65,536 of a row spares a division for each row.
    let count = rows.min(most);
    let step = ((rows as u64) << 16) / count.max(1) as u64;
    (0..count as u64).map(move |place| ((place * step) >> 16) as usize)
}

fn simd_level() -> fearless_simd::Level {
    fearless_simd::Level::try_detect().unwrap_or(fearless_simd::Level::baseline())
}
