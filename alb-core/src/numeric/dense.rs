//! Small symmetric matrices in lent memory. They may be singular, since scores and features can be collinear.

use nalgebra::{DMatrixViewMut, DVectorViewMut};

/// A variable whose variance given the earlier ones is below this share of its own depends on them exactly.
pub const DEPENDENT: f64 = 1e-10;

/// The entries in the lower triangle of a matrix.
pub const fn triangle(size: usize) -> usize {
    size * (size + 1) / 2
}

/// The place of an entry in a lower triangle that is stored row by row.
#[inline(always)]
pub fn packed(row: usize, column: usize) -> usize {
    triangle(row.max(column)) + row.min(column)
}

/// The pairs of a lower triangle, in the order of [`packed`].
pub fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Adds `factor` times `x` to `out`.
#[inline(always)]
pub fn axpy(out: &mut [f64], factor: f64, x: &[f64]) {
    out.iter_mut().zip(x).for_each(|(out, x)| *out += factor * x);
}

/// A Cholesky factor that leaves out each variable that depends on earlier ones. nalgebra's own needs an allocator,
/// and a definite matrix.
pub struct Cholesky<'a> {
    factor: DMatrixViewMut<'a, f64>,
    /// The least share of its variance that a variable keeps given the earlier ones. It is negative if the matrix is
    /// indefinite.
    pub least_share: f64,
}

impl<'a> Cholesky<'a> {
    /// Factors the matrix with these entries, of which it asks for the lower triangle.
    pub fn new(room: &'a mut [f64], size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        pairs(size).for_each(|(row, column)| room[column * size + row] = entry(row, column));
        Self::in_place(room, size)
    }

    /// Factors a column-major matrix, of which it reads the lower triangle.
    pub fn in_place(matrix: &'a mut [f64], size: usize) -> Self {
        let mut factor = DMatrixViewMut::from_slice(&mut matrix[..size * size], size, size);
        let mut least_share = 1.0f64;
        for column in 0..size {
            let variance = factor[(column, column)];
            for earlier in 0..column {
                let weight = -factor[(column, earlier)];
                let (mut own, other) = factor.columns_range_pair_mut(column, earlier);
                own.rows_range_mut(column..).axpy(weight, &other.rows_range(column..), 1.0);
            }
            let pivot = factor[(column, column)];
            least_share = least_share.min(pivot / variance.abs());
            // An infinite diagonal gives the variable a zero in every solution.
            let root = if pivot > DEPENDENT * variance.abs() { libm::sqrt(pivot) } else { f64::INFINITY };
            factor.view_range_mut(column.., column).scale_mut(1.0 / root);
            factor[(column, column)] = root;
        }
        Self { factor, least_share }
    }

    /// Replaces a right-hand side with the solution.
    pub fn solve(&self, vector: &mut [f64]) {
        let size = self.factor.nrows();
        let mut vector = DVectorViewMut::from_slice(&mut vector[..size], size);
        self.factor.solve_lower_triangular_unchecked_mut(&mut vector);
        self.factor.tr_solve_lower_triangular_unchecked_mut(&mut vector);
    }

    /// If a variable has been left out, writes the combination of variables that vanishes.
    pub fn dependence(&self, variable: usize, combination: &mut [f64]) -> bool {
        let size = self.factor.nrows();
        if self.factor[(variable, variable)].is_finite() {
            return false;
        }
        let mut vector = DVectorViewMut::from_slice(&mut combination[..size], size);
        (0..size).for_each(|other| {
            vector[other] = if other < variable { self.factor[(variable, other)] } else { 0.0 }
        });
        self.factor.tr_solve_lower_triangular_unchecked_mut(&mut vector);
        vector[variable] = -1.0;
        true
    }
}

/// Conditions a square covariance matrix on one more variable, unless no more than `least` is left of it. The rows of the
/// variables conditioned on then hold their regression weights for the others, and the others' rows the covariance
/// that is left.
#[inline(always)]
pub fn condition(matrix: &mut [f64], size: usize, variable: usize, least: f64) {
    let (before, rest) = matrix[..size * size].split_at_mut(variable * size);
    let (own, after) = rest.split_at_mut(size);
    let scale = if own[variable] > least { 1.0 / own[variable] } else { 0.0 };
    own.iter_mut().for_each(|entry| *entry *= scale);
    for row in before.chunks_exact_mut(size).chain(after.chunks_exact_mut(size)) {
        axpy(row, -row[variable], own);
    }
}

/// Gauss-Jordan elimination within some `rows` of a square matrix. Their diagonal block becomes its inverse, and the rest
/// of them is multiplied by that. It gives up at a pivot that is not above the `least` for its row.
#[inline(always)]
pub fn invert(
    matrix: &mut [f64],
    size: usize,
    rows: impl Iterator<Item = usize> + Clone,
    least: impl Fn(usize) -> f64,
) -> bool {
    for pivot in rows.clone() {
        let own = pivot * size..(pivot + 1) * size;
        let diagonal = core::mem::replace(&mut matrix[own.start + pivot], 1.0);
        if diagonal.is_nan() || diagonal <= least(pivot) {
            return false;
        }
        let scale = 1.0 / diagonal;
        matrix[own.clone()].iter_mut().for_each(|entry| *entry *= scale);
        for row in rows.clone() {
            if let Ok([other, own]) = matrix.get_disjoint_mut([row * size..(row + 1) * size, own.clone()]) {
                let factor = core::mem::take(&mut other[pivot]);
                axpy(other, -factor, own);
            }
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The covariance of a, b, a + b and c.
    const SINGULAR: [[f64; 4]; 4] =
        [[2.0, 1.0, 3.0, 1.0], [1.0, 2.0, 3.0, 0.0], [3.0, 3.0, 6.0, 1.0], [1.0, 0.0, 1.0, 3.0]];

    #[test]
    fn a_singular_system_is_solved_without_its_dependent_variable() {
        let mut room = [0.0; 16];
        let cholesky = Cholesky::new(&mut room, 4, |row, column| SINGULAR[row][column]);
        let mut vector = SINGULAR.map(|row| dot(&row, &[1.0, -2.0, 0.0, 0.5]));
        cholesky.solve(&mut vector);
        assert!(vector.iter().zip([1.0, -2.0, 0.0, 0.5]).all(|(a, b)| (a - b).abs() < 1e-12), "{vector:?}");
        assert!(!cholesky.dependence(3, &mut vector) && cholesky.dependence(2, &mut vector));
        assert!(vector.iter().zip([1.0, 1.0, -1.0, 0.0]).all(|(a, b)| (a - b).abs() < 1e-12), "{vector:?}");
    }

    #[test]
    fn conditioning_gives_the_regression_and_what_it_leaves() {
        let mut matrix = SINGULAR;
        (0..3).for_each(|variable| {
            condition(matrix.as_flattened_mut(), 4, variable, DEPENDENT * SINGULAR[variable][variable])
        });
        let found = matrix.map(|row| row[3]);
        let expected = [2.0 / 3.0, -1.0 / 3.0, 0.0, 7.0 / 3.0];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
    }
}
