//! What predicts from any set of blocks, as a model saves it.
//!
//! The names here are the format, so it is made of plain numbers and of nothing from the core.

use alb_core::{CommonPattern, Family, Forecaster, PartyScore};
use serde::{Deserialize, Serialize};

/// The contents of a [`Forecaster`]. Parties are numbered in the order of their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Forecast {
    imputes: bool,
    baseline: f64,
    fallback_baseline: f64,
    scale: f64,
    scores: Vec<Score>,
    covariance: Vec<f64>,
    unexplained: f64,
    limits: [f64; 2],
    patterns: Vec<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Score {
    party: usize,
    own: bool,
    mean: f64,
    slope: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Pattern {
    holders: u64,
    rows: u64,
    fallback: f64,
    limits: [f64; 2],
}

impl From<Forecaster<'_>> for Forecast {
    fn from(forecaster: Forecaster) -> Self {
        let Forecaster { imputes, baseline, fallback_baseline, scale, unexplained, limits, .. } = forecaster;
        let score = |&PartyScore { party, is_own, mean, slope }| Score { party, own: is_own, mean, slope };
        let pattern =
            |&CommonPattern { holders, rows, fallback, limits }| Pattern { holders, rows, fallback, limits };
        let (scores, covariance) =
            (forecaster.scores.iter().map(score).collect(), forecaster.covariance.into());
        let patterns = forecaster.patterns.iter().map(pattern).collect();
        Self {
            imputes,
            baseline,
            fallback_baseline,
            scale,
            scores,
            covariance,
            unexplained,
            limits,
            patterns,
        }
    }
}

impl Forecast {
    /// Lends it to the core, for a fit of this family by the parties whose bits are set in `fitting`.
    pub fn lend<T>(&self, family: Family, fitting: u64, work: impl FnOnce(Forecaster) -> T) -> T {
        let Self { imputes, baseline, fallback_baseline, scale, ref covariance, unexplained, limits, .. } =
            *self;
        let score = |&Score { party, own, mean, slope }| PartyScore { party, is_own: own, mean, slope };
        let pattern =
            |&Pattern { holders, rows, fallback, limits }| CommonPattern { holders, rows, fallback, limits };
        let scores: &Vec<_> = &self.scores.iter().map(score).collect();
        let patterns: &Vec<_> = &self.patterns.iter().map(pattern).collect();
        work(Forecaster {
            family,
            fitting,
            imputes,
            baseline,
            fallback_baseline,
            scale,
            scores,
            covariance,
            unexplained,
            limits,
            patterns,
        })
    }
}
