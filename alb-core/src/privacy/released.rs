//! The line between exact values and numbers that may leave a party.
//!
//! A message takes per-individual numbers only as [`Released`]. Those are made here and nowhere else: from the
//! features and responses after their noise, from what peers have sent, and from other released numbers.

use crate::numeric::arena::{Arena, LINE, misalignment};
use crate::numeric::kernels::{Columns, Kernels};
use crate::privacy::moments::{mean_and_scale, scale_under_noise, standardized};
use crate::privacy::noise::{Perturber, value_spacing};
use crate::types::error::Error;
use crate::types::outcome::Feature;
use crate::types::records::{Id, Privacy};
use core::ops::{Deref, Range};

/// One number per row that depends on perturbed values only.
#[derive(Clone, Copy)]
pub struct Released<'a>(&'a [f64]);

impl Deref for Released<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        self.0
    }
}

impl<'a> Released<'a> {
    pub fn part(self, rows: Range<usize>) -> Self {
        Self(&self.0[rows])
    }
}

/// A buffer that only takes released numbers, and so can hand them out as [`Released`].
pub struct ReleasedBuffer<'a>(&'a mut [f64]);

impl<'a> ReleasedBuffer<'a> {
    pub fn zeroed(buffer: &'a mut [f64]) -> Self {
        buffer.fill(0.0);
        Self(buffer)
    }

    /// A buffer whose owner reads only rows that it has written, so that the others need not be touched.
    pub fn unwritten(buffer: &'a mut [f64]) -> Self {
        Self(buffer)
    }

    /// All rows, for a rule like those of [`Self::update`].
    pub fn rows_mut(&mut self) -> &mut [f64] {
        self.0
    }

    pub fn released(&self) -> Released<'_> {
        Released(self.0)
    }

    pub fn into_released(self) -> Released<'a> {
        Released(self.0)
    }

    /// Applies a rule that draws on released numbers and on statistics of many rows only.
    pub fn update(&mut self, row: usize, rule: impl FnOnce(f64) -> f64) {
        self.0[row] = rule(self.0[row]);
    }

    /// Sets a row from other released numbers.
    pub fn copy(&mut self, row: usize, from: Released, from_row: usize) {
        self.0[row] = from[from_row];
    }

    /// This party's responses in the order `by_id`, perturbed if it has noise, and NaN where it has none.
    pub fn responses(
        arena: &mut Arena<'a>,
        (ids, response): (&[Id], &[f64]),
        by_id: &[u32],
        privacy: Privacy,
    ) -> Result<Self, Error> {
        let values = arena.take::<f64>(ids.len());
        let labelled = by_id.iter().map(|&row| response[row as usize]).filter(|y| !y.is_nan());
        let count = values.iter_mut().zip(labelled).map(|(slot, y)| *slot = y).count();
        let own = &values[..count];
        mean_and_scale(own).ok_or(Error::NotFinite { feature: None })?;
        let perturber = match privacy {
            Privacy::Noise { level, key, .. } => {
                key.first_release(level, value_spacing(own), own).map(|noise| Perturber::new(key, &noise))
            }
            Privacy::Exact | Privacy::Perturbed { .. } => None,
        };
        for (slot, &row) in values.iter_mut().zip(by_id) {
            *slot = response[row as usize];
            if let Some(perturber) = perturber.as_ref().filter(|_| !slot.is_nan()) {
                *slot = perturber.perturb(ids[row as usize], *slot);
            }
        }
        Ok(Self(values))
    }
}

/// A party's standardized features, with the rows in the order of the fit.
///
/// With exact within-party moments, each column holds its perturbed rows and then its exact rows. The solver
/// takes those for further individuals, whom no peer holds.
pub struct Block<'a> {
    pub kernels: Kernels,
    values: &'a mut [f64],
    stride: usize,
    pub features: usize,
    /// The rows, rounded up to a whole number of SIMD vectors.
    pub padded: usize,
    /// Where the rows for within-party moments start: at 0, or at `padded` if they are the exact ones.
    pub within: usize,
    /// The variance of each feature's noise.
    pub noise: &'a [f64],
}

/// Where the rows of the caller's records go.
pub struct RowOrder<'a> {
    /// The records' rows in the order of their IDs, which depends on neither options nor partners.
    pub by_id: &'a [u32],
    /// Places in `by_id`, in the order of the fit.
    pub for_fit: &'a [u32],
}

/// The distance between the columns of a block.
pub const fn stride(rows: usize, exact_within: bool) -> usize {
    rows.next_multiple_of(LINE) * if exact_within { 2 } else { 1 }
}

impl<'a> Block<'a> {
    /// Perturbs, standardizes and rearranges the caller's values where they are. With noise, the means and scales
    /// are those of the perturbed values, so that they too may leave the party.
    pub fn prepare(
        (ids, values): (&[Id], &'a mut [f64]),
        order: &RowOrder,
        (privacy, exact_within): (Privacy, bool),
        features: &mut [Feature],
        noise: &'a mut [f64],
        column: &mut [f64],
    ) -> Result<Self, Error> {
        let rows = ids.len();
        let (start, padded, stride) = (misalignment(values), stride(rows, false), stride(rows, exact_within));
        let within = if exact_within && privacy.level() > 0.0 { padded } else { 0 };
        let by_id = |from: &[f64], to: &mut [f64]| {
            to.iter_mut().zip(order.by_id).for_each(|(to, &row)| *to = from[row as usize]);
        };
        let arrange = |from: &[f64], to: &mut [f64]| {
            to.iter_mut().zip(order.for_fit).for_each(|(to, &place)| *to = from[place as usize]);
            to[rows..padded].fill(0.0);
        };
        // Going backwards, a column's new place covers only columns that have moved already.
        for (index, feature) in features.iter_mut().enumerate().rev() {
            let (given, place) = (index * rows..(index + 1) * rows, start + index * stride);
            if within > 0 {
                let exact = match privacy {
                    Privacy::Perturbed { exact: Some(exact), .. } => exact,
                    _ => &*values,
                };
                by_id(&exact[given.clone()], column);
                arrange(column, &mut values[place + within..]);
            }
            by_id(&values[given], column);
            let release = match privacy {
                Privacy::Noise { level, key, gaps } if level > 0.0 => {
                    let spacing = gaps.map_or_else(|| value_spacing(column), |gaps| gaps[index]);
                    key.first_release(level, spacing, column).inspect(|release| {
                        let perturber = Perturber::new(key, release);
                        for (cell, &row) in column.iter_mut().zip(order.by_id) {
                            *cell = perturber.perturb(ids[row as usize], *cell);
                        }
                    })
                }
                Privacy::Perturbed { noise, .. } => noise[index],
                _ => None,
            };
            let (mean, mut scale) =
                mean_and_scale(column).ok_or(Error::NotFinite { feature: Some(index) })?;
            noise[index] = 0.0;
            if let Some(std_dev) = release.filter(|_| scale > 0.0).map(|release| release.std_dev()) {
                scale = scale_under_noise(scale, std_dev, rows);
                noise[index] = (std_dev / scale) * (std_dev / scale);
            }
            *feature = Feature { mean, scale, noise: release, ..Feature::default() };
            arrange(column, &mut values[place..]);
            for copy in values[place..place + within + padded].chunks_mut(padded.max(1)) {
                match scale {
                    0.0 => copy.fill(0.0),
                    _ => copy[..rows].iter_mut().for_each(|cell| *cell = standardized(*cell, mean, scale)),
                }
            }
        }
        let values = &mut values[start..];
        Ok(Self {
            kernels: Kernels::detect(),
            values,
            stride,
            features: features.len(),
            padded,
            within,
            noise,
        })
    }

    /// The length of a column.
    pub fn height(&self) -> usize {
        self.within + self.padded
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_> {
        Columns { values: self.values, stride: self.stride }
    }

    pub fn column(&self, feature: usize) -> &[f64] {
        self.columns().part(feature, &(0..self.height()))
    }

    /// Shifts a cell of a block without noise, by an amount that follows from predictors.
    pub fn shift(&mut self, feature: usize, row: usize, amount: f64) {
        self.values[feature * self.stride + row] += amount;
    }

    /// The variance of the noise in a feature's rows for within-party moments.
    pub fn within_noise(&self, feature: usize) -> f64 {
        if self.within > 0 { 0.0 } else { self.noise[feature] }
    }
}

/// A combination of a block's columns. Like them it may have exact rows, which cannot be released.
pub struct Predictor<'a>(&'a mut [f64]);

impl<'a> Predictor<'a> {
    pub fn new(arena: &mut Arena<'a>, height: usize) -> Self {
        Self(arena.take(height))
    }

    pub fn clear(&mut self, rows: Range<usize>) {
        self.0[rows].fill(0.0);
    }

    /// Adds coefficient times column for each term, on rows that start and end at multiples of eight.
    pub fn add(&mut self, block: &Block, rows: Range<usize>, terms: impl Iterator<Item = (usize, f64)>) {
        let mut terms = terms.filter(|&(_, coefficient)| coefficient != 0.0);
        block.kernels.combine(block.columns(), &mut terms, &rows, &mut self.0[rows.clone()]);
    }

    /// Becomes the predictor of some coefficients on some rows, in their perturbed and their exact copy. A few rows
    /// on either side are overwritten too.
    pub fn set(&mut self, block: &Block, rows: Range<usize>, coefficients: &[f64]) {
        for start in (0..block.height()).step_by(block.padded) {
            let rows = start + rows.start / LINE * LINE..start + rows.end.next_multiple_of(LINE);
            self.clear(rows.clone());
            self.add(block, rows, coefficients.iter().copied().enumerate());
        }
    }

    pub fn released(&self, block: &Block) -> Released<'_> {
        Released(&self.0[..block.padded])
    }

    /// Takes what the peers already have of it off its first rows.
    pub fn subtract(&mut self, sent: &[f32]) {
        self.0.iter_mut().zip(sent).for_each(|(value, &sent)| *value -= f64::from(sent));
    }

    /// Turns the exact rows into their differences from the perturbed ones, and returns those.
    pub fn exact_less_released(&mut self, block: &Block) -> &[f64] {
        let (released, exact) = self.0.split_at_mut(block.within);
        exact.iter_mut().zip(released).for_each(|(exact, released)| *exact -= *released);
        exact
    }

    /// All rows, exact ones included, for sums that stay within the party.
    pub fn private(&self) -> &[f64] {
        self.0
    }
}
