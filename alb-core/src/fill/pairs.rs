//! Pairwise moments of a target column and its candidates, over rows in which the target is observed.

use super::{CANDIDATES, Column, simd_level, spread_rows};
use core::array::from_fn;
use fearless_simd::dispatch;

/// The target, at place 0, and its candidates.
pub const WIDTH: usize = CANDIDATES + 1;
/// Rows that are gathered at a time.
const TILE: usize = 64;
/// A correlation from fewer rows counts as zero.
const FEWEST_ROWS: f32 = 8.0;

/// One number for each column. Single precision is ample beside the ridge, and twice as fast.
type Line = [f32; WIDTH];

/// Counts, sums and sums of squares of each column's standardized, observed cells.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: Line,
    values: Line,
    squares: Line,
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, seen: &Line, values: &Line) {
        self.count = from_fn(|place| self.count[place] + seen[place]);
        self.values = from_fn(|place| self.values[place] + values[place]);
        self.squares = from_fn(|place| self.squares[place] + values[place] * values[place]);
    }
}

/// What the correlation of each pair, on the rows that have both, follows from.
#[derive(Default)]
pub struct Pairs {
    all: Sums,
    /// For each column, the part of `all` from the rows that lack it.
    lost: [Sums; WIDTH],
    products: [Line; WIDTH],
    /// The sums of each column's squared products with the target.
    squared_products: Line,
}

impl Pairs {
    /// Measures `columns`, the target first, on about `sample` rows at most.
    pub fn measure(columns: &[Column], sample: usize) -> Self {
        let mut pairs = Self::default();
        let target = columns[0].values;
        let mut rows = spread_rows(target.len(), sample).filter(|&row| !target[row].is_nan());
        let mut tile = [[0.0; WIDTH]; TILE];
        loop {
            let chosen: heapless::Vec<usize, TILE> = rows.by_ref().take(TILE).collect();
            if chosen.is_empty() {
                return pairs;
            }
            for (place, column) in columns.iter().enumerate() {
                for (line, &row) in tile.iter_mut().zip(&chosen) {
                    line[place] = column.moments.standardize(column.values[row]) as f32;
                }
            }
            dispatch!(simd_level(), _simd => pairs.add(&mut tile[..chosen.len()]));
        }
    }

    #[inline(always)]
    fn add(&mut self, tile: &mut [Line]) {
        for line in tile.iter_mut() {
            let mut empty =
                (0..WIDTH).fold(0u32, |bits, place| bits | u32::from(line[place].is_nan()) << place);
            let seen: Line = from_fn(|place| if line[place].is_nan() { 0.0 } else { 1.0 });
            *line = from_fn(|place| if line[place].is_nan() { 0.0 } else { line[place] });
            self.all.add(&seen, line);
            while empty != 0 {
                self.lost[empty.trailing_zeros() as usize].add(&seen, line);
                empty &= empty - 1;
            }
            let products: Line = from_fn(|place| line[0] * line[place]);
            self.squared_products =
                from_fn(|place| self.squared_products[place] + products[place] * products[place]);
        }
        // Two columns at a time keep enough sums in flight, and still fit in the registers.
        for (pair, [first, second]) in self.products.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let (mut a, mut b) = (*first, *second);
            for line in tile.iter() {
                a = from_fn(|place| a[place] + line[2 * pair] * line[place]);
                b = from_fn(|place| b[place] + line[2 * pair + 1] * line[place]);
            }
            (*first, *second) = (a, b);
        }
    }

    /// The number of rows that have both columns.
    pub fn count(&self, a: usize, b: usize) -> f64 {
        f64::from(self.all.count[a] - self.lost[b].count[a])
    }

    /// The mean and variance of column `a` on the rows that have `b`, unless those tell too little.
    pub fn spread(&self, a: usize, b: usize) -> Option<(f64, f64)> {
        let (all, lost) = (&self.all, &self.lost[b]);
        let count = all.count[a] - lost.count[a];
        let mean = (all.values[a] - lost.values[a]) / count;
        let variance = (all.squares[a] - lost.squares[a]) / count - mean * mean;
        // A smaller variance may be nothing but the rounding of these sums.
        let telling = count >= FEWEST_ROWS && variance * count > 1e-3 * all.squares[a];
        telling.then_some((mean.into(), variance.into()))
    }

    /// The correlation on the rows that have both columns. Taking the spreads from those same rows makes
    /// it precise near 1, where filling gains the most.
    pub fn correlation(&self, a: usize, b: usize) -> f64 {
        let (Some(first), Some(second)) = (self.spread(a, b), self.spread(b, a)) else { return 0.0 };
        let covariance = f64::from(self.products[a][b]) / self.count(a, b) - first.0 * second.0;
        (covariance / libm::sqrt(first.1 * second.1)).clamp(-1.0, 1.0)
    }

    /// How many rows carry a column's correlation with the target: about 1 if a shared outlier does.
    pub fn support(&self, place: usize) -> f64 {
        let product = f64::from(self.products[0][place]);
        product * product / f64::from(self.squared_products[place])
    }
}
