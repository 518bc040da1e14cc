//! A party's gradient, from its own rows alone.
//!
//! Given the scores and the response, a feature has the same distribution whoever holds the row. So its regression on
//! the completed scores and the residual holds for everyone, and the small model turns that regression into the
//! feature's covariance with the residual of the complete data. All this is linear in the feature: it is the
//! feature's product with one vector, the *contrast*.

use crate::model::completion::Table;
use crate::model::joint::Joint;
use crate::model::scores::MAX_SCORES;
use crate::numeric::dense::{Cholesky, packed, triangle};
use crate::numeric::kernels::Kernels;

/// The residual is lost among the scores if less than this share of its sum of squares is left beside them.
const LOST: f64 = 1e-9;

/// The covariances of the design and of the residual with the residual of some fit, in the complete data.
pub struct Covariances {
    pub design: heapless::Vec<f64, { MAX_SCORES + 1 }>,
    pub residual: f64,
}

impl Covariances {
    /// Those of the fit that gives the predictors these slopes.
    pub fn at(joint: &Joint, slopes: &[f64]) -> Self {
        let mut design: heapless::Vec<_, _> = (0..=joint.scores.len()).map(|_| 0.0).collect();
        joint.unexplained(slopes, &mut design[1..]);
        Self { design, residual: joint.residual_square }
    }
}

/// The regression of any vector on the design and the residual, over a table's first rows.
pub struct Regression<'r> {
    kernels: Kernels,
    gram: Cholesky<'r>,
    columns: usize,
    /// What the design leaves of the residual, over the product of the two.
    instrument: &'r [f64],
}

impl<'r> Regression<'r> {
    /// The room for a model of so many scores.
    pub const fn room(scores: usize) -> usize {
        (scores + 1) * (scores + 2) + triangle(scores + 1)
    }

    /// Takes as many rows as `instrument` has room for. `ridge` gives the rows' worth of belief that a score has no
    /// slope.
    pub fn new(
        kernels: Kernels,
        (joint, table): (&Joint, &mut Table),
        ridge: impl Fn(usize) -> f64,
        instrument: &'r mut [f64],
        room: &'r mut [f64],
    ) -> Self {
        let (rows, columns) = (instrument.len(), joint.scores.len() + 1);
        let (through, room) = room.split_at_mut(columns);
        let (sums, room) = room.split_at_mut(triangle(columns));
        sums.fill(0.0);
        table.design.add_gram(&table.curvature[..rows], sums);
        (1..columns).for_each(|column| sums[packed(column, column)] += ridge(column - 1) * joint.curvature);
        let gram = Cholesky::new(room, columns, |a, b| sums[packed(a, b)]);

        let residual = &table.residual[..rows];
        through.fill(0.0);
        table.design.add_products(residual, through);
        gram.solve(through);
        instrument.fill(0.0);
        table.design.combine(through, instrument);
        for ((left, residual), weight) in instrument.iter_mut().zip(residual).zip(&*table.curvature) {
            *left = residual - weight * *left;
        }
        let product = kernels.dot(instrument, residual);
        let scale = if product > LOST * kernels.dot(residual, residual) { 1.0 / product } else { 0.0 };
        instrument.iter_mut().for_each(|left| *left *= scale);
        Self { kernels, gram, columns, instrument }
    }

    pub fn rows(&self) -> usize {
        self.instrument.len()
    }

    /// Writes the vector whose products with the design and the residual are these covariances.
    pub fn contrast(&self, table: &Table, covariances: &Covariances, contrast: &mut [f64]) {
        let (contrast, mut weights) = (&mut contrast[..self.rows()], covariances.design.clone());
        self.gram.solve(&mut weights);
        contrast.fill(0.0);
        table.design.combine(&weights, contrast);
        contrast.iter_mut().zip(&*table.curvature).for_each(|(entry, weight)| *entry *= weight);
        let lacking = covariances.residual - self.kernels.dot(contrast, &table.residual[..self.rows()]);
        self.kernels.add_scaled(contrast, lacking, self.instrument, 0.0);
    }

    /// Regresses a vector, and leaves in `left` what the regression does not explain. Returns its slopes.
    pub fn fit(&self, table: &Table, vector: &[f64], left: &mut [f64]) -> Covariances {
        self.fit_given(table, vector, self.kernels.dot(&vector[..self.rows()], self.instrument), left)
    }

    /// The same for a vector that is presumed to have no slope on the residual. What is left is scaled up for the
    /// degrees of freedom that the design has taken from the residual.
    pub fn fit_under_null(&self, table: &Table, vector: &[f64], left: &mut [f64]) -> Covariances {
        let (slopes, rows) = (self.fit_given(table, vector, 0.0, left), self.rows() as f64);
        let factor = libm::sqrt(rows / (rows - self.columns as f64).max(rows / 2.0));
        left[..self.rows()].iter_mut().for_each(|left| *left *= factor);
        slopes
    }

    fn fit_given(&self, table: &Table, vector: &[f64], residual: f64, left: &mut [f64]) -> Covariances {
        let (vector, left) = (&vector[..self.rows()], &mut left[..self.rows()]);
        left.copy_from_slice(vector);
        self.kernels.add_scaled(left, -residual, &*table.residual, 0.0);
        left.iter_mut().zip(&*table.curvature).for_each(|(entry, weight)| *entry *= weight);
        let mut design: heapless::Vec<_, _> = (0..self.columns).map(|_| 0.0).collect();
        table.design.add_products(left, &mut design);
        self.gram.solve(&mut design);

        left.fill(0.0);
        table.design.combine(&design, left);
        self.kernels.add_scaled(left, residual, &*table.residual, 0.0);
        left.iter_mut().zip(vector).for_each(|(left, value)| *left = value - *left);
        Covariances { design, residual }
    }
}
