//! The penalties of a lane's next step, and how closely it is to be solved.

use crate::lane::{Lane, Precision, State};
use crate::problem::{Penalty, RightSide};
use crate::setup::Study;

/// A solve whose result only leads on to another, or to a validation loss, stops at this share of the penalty.
const LOOSE: f64 = 0.02;

/// For that, a penalty counts as at least this many standard deviations of a score. Many rows call for lower ones,
/// but solving far below the sampling error would show in no loss.
const LEAST_PENALTY: f64 = 2.0;

/// A precision column's first move is this many times looser still. Most of its many features only offset the
/// convex matrix's bias, and the refinements drop them.
const ROUGH: f64 = 10.0;

impl Lane<'_> {
    /// The standard deviation of a null feature's score: the norm of the wanted matrix's residual, individual by
    /// individual.
    fn score_noise(&self, study: &Study) -> f64 {
        let pending = if self.fresh && self.problem.is_refined() { &*self.correction } else { &[] };
        let parts = self.residual.chunks(study.block.padded).chain(pending.chunks(study.block.padded));
        let squares: f64 =
            parts.clone().flat_map(|a| parts.clone().map(|b| study.block.kernels.dot(a, b))).sum();
        libm::sqrt(squares.max(0.0))
    }

    /// Sets the penalties, and returns the tolerance of a loose solve with them.
    pub fn set_penalties(&mut self, study: &Study, penalty: Penalty) -> f64 {
        let score_noise = self.score_noise(study);
        let base = match penalty {
            Penalty::Fixed(lambda) => {
                self.penalty.fill(lambda);
                lambda
            }
            Penalty::Scaled { level, shedding } => {
                let base = level * libm::sqrt(2.0 * libm::log(study.features.max(2.0))) * score_noise;
                // A perturbed column has a noisier score, unless most of that score comes from its exact rows.
                let perturbed = study.noise > 0.0
                    && (study.block.within == 0 || self.problem.right != RightSide::Response);
                for ((penalty, x), noise) in self.penalty.iter_mut().zip(&*self.x).zip(study.block.noise) {
                    let base = if perturbed { base * libm::sqrt(1.0 + noise) } else { base };
                    let shed = if *x == 0.0 { base } else { base * base / (base + shedding * x.abs()) };
                    *penalty = if base > 0.0 { shed } else { f64::MAX };
                }
                base
            }
        };
        if let RightSide::Unit(Some(feature)) = self.problem.right {
            self.penalty[feature] = 0.0;
        }
        LOOSE * base.max(LEAST_PENALTY * score_noise)
    }

    /// Joins the next step with these penalties, unless the lane has failed.
    pub fn penalize(&mut self, study: &Study, penalty: Penalty, precision: Precision) {
        if self.state != State::Failed {
            let opens_column =
                self.fresh && self.problem.is_refined() && matches!(self.problem.right, RightSide::Unit(_));
            let loose = self.set_penalties(study, penalty) * if opens_column { ROUGH } else { 1.0 };
            let tight = study.options.tolerance;
            self.tolerance = if precision == Precision::Tight { tight } else { tight.max(loose) };
            (self.state, self.precision) = (State::Busy, precision);
            if let (Penalty::Fixed(lambda), [last, before, _]) = (penalty, self.recent_penalties) {
                self.recent_penalties = [lambda, last, before];
            }
        }
    }
}
