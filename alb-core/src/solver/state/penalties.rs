//! The penalties of a lane's next step, and how closely it is to be solved.

use crate::data::prepared::PreparedData;
use crate::solver::problem::{Penalty, RightSide};
use crate::solver::state::{Precision, ProblemState, Status};

/// A solve whose result only leads on to another, or to a validation loss, stops at this share of the penalty.
const LOOSE: f64 = 0.02;

/// In that share, a penalty counts as at least this many standard deviations of a score. Many rows call for lower ones,
/// but solving far below the sampling error would show in no loss.
const LEAST_PENALTY: f64 = 2.0;

/// A supplied gradient rests on predictors in single precision, so it is good to about this.
const FINEST_SUPPLIED: f64 = 1e-7;

/// A precision column's first move is this many times looser still. Most of its many features only offset the
/// surrogate matrix's bias, and the refinements drop them.
const ROUGH: f64 = 10.0;

/// The largest score that noise alone would give, in its standard deviations.
fn chance_bound(data: &PreparedData) -> f64 {
    libm::sqrt(2.0 * libm::log(data.features.max(2.0)))
}

impl ProblemState<'_> {
    /// The standard deviation of a null feature's score: the norm of the target matrix's residual, individual by
    /// individual.
    pub fn score_noise(&self, data: &PreparedData) -> f64 {
        let pending = if self.fresh && self.problem.is_refined() { &*self.correction } else { &[] };
        let parts = self.residual.chunks(data.block.padded).chain(pending.chunks(data.block.padded));
        let squares: f64 =
            parts.clone().flat_map(|a| parts.clone().map(|b| data.block.kernels.dot(a, b))).sum();
        libm::sqrt(squares.max(0.0))
    }

    /// Sets the penalties, and returns the tolerance of a loose solve with them.
    pub fn set_penalties(&mut self, data: &PreparedData, penalty: Penalty) -> f64 {
        let score_noise = self.score_noise(data);
        let base = match penalty {
            Penalty::Fixed(lambda) => {
                self.penalty.fill(lambda / self.mean_weight);
                lambda / self.mean_weight
            }
            Penalty::Scaled { level, concavity } => {
                let base = level * chance_bound(data) * score_noise;
                // A perturbed column has a noisier score, unless most of that score comes from its exact rows.
                let perturbed = data.noise > 0.0
                    && (data.block.within == 0 || matches!(self.problem.right, RightSide::Unit(_)));
                for ((penalty, x), noise) in self.penalty.iter_mut().zip(&*self.x).zip(data.block.noise) {
                    let base = if perturbed { base * libm::sqrt(1.0 + noise) } else { base };
                    let lowered = if *x == 0.0 { base } else { base * base / (base + concavity * x.abs()) };
                    *penalty = if base > 0.0 { lowered } else { f64::MAX };
                }
                base
            }
            Penalty::Prohibitive => {
                self.penalty.fill(f64::MAX);
                0.0
            }
        };
        data.roles.apply(self.penalty);
        if let RightSide::Unit(Some(feature)) = self.problem.right {
            self.penalty[feature] = 0.0;
        }
        LOOSE * base.max(LEAST_PENALTY * score_noise)
    }

    /// Joins the next step with these penalties, unless the lane has failed.
    pub fn penalize(&mut self, data: &PreparedData, penalty: Penalty, precision: Precision) {
        if self.status != Status::Failed {
            let opens_column =
                self.fresh && self.problem.is_refined() && matches!(self.problem.right, RightSide::Unit(_));
            let loose = self.set_penalties(data, penalty) * if opens_column { ROUGH } else { 1.0 };
            let finest = if self.problem.right == RightSide::Supplied { FINEST_SUPPLIED } else { 0.0 };
            let tight = data.options.tolerance.max(finest) / self.mean_weight;
            self.tolerance = if precision == Precision::Loose { tight.max(loose) } else { tight };
            self.height = match penalty {
                Penalty::Fixed(lambda) => lambda * libm::sqrt(data.layout.totals_of(self.problem.rows).count),
                Penalty::Scaled { level, .. } => level * chance_bound(data),
                Penalty::Prohibitive => 0.0,
            } as f32;
            (self.status, self.precision) = (Status::Busy, precision);
            if let (Penalty::Fixed(lambda), [last, before, _]) = (penalty, self.recent_penalties)
                && self.problem.right != RightSide::Supplied
            {
                self.recent_penalties = [lambda, last, before];
            }
        }
    }
}
