//! How well a fit predicts individuals that it has not seen, and what it needs for those who lack a block.

use crate::types::options::Family;
use crate::types::outcome::Estimate;
use serde::{Deserialize, Serialize};

/// What held-out predictions say of a fit. All fitting parties find the same, to the bit.
#[derive(Clone, Copy, Debug)]
pub struct Assessment<'a> {
    /// For the labelled individuals that have a block, each predicted from those that it has.
    pub performance: Performance,
    /// For the complete ones, if there are enough of them and others too.
    pub complete: Option<Performance>,
    /// The figure of `performance` on the rows that the fit has seen, which flatters it.
    pub apparent: f64,
    /// By rising prediction.
    pub calibration: &'a [CalibrationGroup],
    /// The time up to which a Cox model's calibration counts events.
    pub horizon: Option<f64>,
    /// One for each fitting party, unless there is only one, or more than 16.
    pub contributions: &'a [Contribution],
    /// What turns the parties' predictors into predictions.
    pub forecaster: Forecaster<'a>,
    /// This party's coefficients for its own score, in the original units.
    pub own: &'a [f64],
}

/// How well some predictions agree with the responses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Performance {
    /// The individuals.
    pub rows: u64,
    /// R² for a number, the AUC for an event, and Harrell's concordance for a time.
    pub figure: Estimate,
    /// The root mean squared error of a number.
    pub rmse: Option<Estimate>,
}

/// Individuals with similar predictions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CalibrationGroup {
    /// Their number.
    pub rows: u64,
    /// Their mean prediction, or their mean probability of the event.
    pub predicted: f64,
    /// Their mean response, or the share with the event.
    pub observed: Estimate,
}

/// What a block adds to the others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    /// The party that holds it.
    pub party: usize,
    /// The fall in [`Performance::figure`] when everyone is predicted without it.
    pub gain: Estimate,
}

/// A linear function of one party's features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartyScore {
    /// The party.
    pub party: usize,
    /// Whether it is the party's own lasso of the response, and not its part of the fit.
    pub is_own: bool,
    /// Its mean.
    pub mean: f64,
    /// Its slope in the regression of the response on all scores.
    pub slope: f64,
}

/// A set of blocks that enough labelled individuals have for it to get figures of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommonPattern {
    /// Bit k is set for party k's block.
    pub holders: u64,
    /// The individuals.
    pub rows: u64,
    /// The fallback fit's share in their predictions.
    pub fallback: f64,
    /// As [`Forecaster::limits`].
    pub limits: [f64; 2],
}

/// What all parties know of how to predict from any set of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Forecaster<'a> {
    /// The kind of response.
    pub family: Family,
    /// Bit k is set if party k took part in the fit.
    pub fitting: u64,
    /// Whether an absent block's predictor is predicted from the scores that are there. Otherwise it counts as zero.
    pub imputes: bool,
    /// The linear predictor where every feature is at its mean.
    pub baseline: f64,
    /// The same for the fallback coefficients. In a Cox model it goes with the fitted coefficients' hazard.
    pub fallback_baseline: f64,
    /// The unit of the scores, in that of the linear predictor.
    pub scale: f64,
    /// The scores that vary.
    pub scores: &'a [PartyScore],
    /// Their covariance, as a lower triangle that is stored row by row.
    pub covariance: &'a [f64],
    /// The variance that they leave of a numeric response, and otherwise of the true linear predictor.
    pub unexplained: f64,
    /// The ends of a 95% interval, in standard deviations of a prediction's error.
    pub limits: [f64; 2],
    /// The commonest first.
    pub patterns: &'a [CommonPattern],
}
