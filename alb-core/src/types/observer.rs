//! Progress and diagnostics, for callers that have room to keep them.

use crate::types::assessment::Assessment;
use crate::types::outcome::{Candidate, JointTest, NoInterval, Score};

/// Something that has happened in a fit. Any closure that takes one can watch.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A group of individuals with the same holders. Each individual is reported by one party only.
    Pattern {
        /// Bit k is set if party k holds them and takes part in the fit.
        holders: u64,
        /// Whether they have a response.
        labelled: bool,
        /// Their number.
        rows: usize,
    },
    /// Which of this party's rows the estimates are about: those with a response, or the complete cases among them.
    Analysed {
        /// For each row of the records, its place in the fit's order.
        places: &'a [u32],
        /// The analysed rows have the places below this.
        count: usize,
    },
    /// Those who have a block differ from those who lack it. A party reports on the response for its own block, and
    /// on those of its features that tell who has another block, given the response.
    HoldersDiffer {
        /// The party that holds the block.
        block: usize,
        /// One of this party's features, or `None` for the response.
        feature: Option<usize>,
        /// The holders' mean less the others', in standard deviations.
        difference: f64,
    },
    /// The end of one period of a Cox model's baseline hazard, for an individual with every feature at its mean.
    Baseline {
        /// The time.
        time: f64,
        /// The cumulative hazard up to it.
        hazard: f64,
        /// The same for the fallback coefficients.
        fallback: f64,
    },
    /// This team has done part of a stage.
    Progress {
        /// The stage.
        stage: Stage,
        /// The steps done.
        done: usize,
        /// The most steps that the stage can take.
        total: usize,
    },
    /// A point on a validation curve. The fitting parties of the team that walked the curve see it.
    Validated {
        /// The kind of fit.
        candidate: Candidate,
        /// Its penalty.
        lambda: f64,
        /// How it did.
        score: Score,
    },
    /// A point on the coefficient path of the heaviest component, fitted on all rows.
    Path {
        /// The penalty.
        lambda: f64,
        /// This party's coefficients, for features and a response with unit variance.
        coefficients: &'a [f64],
    },
    /// One of the fits that intervals are debiased from.
    Pilot {
        /// The fold that it leaves out.
        fold: usize,
        /// This party's coefficients, for features and a response with unit variance.
        coefficients: &'a [f64],
    },
    /// A precision column, which shows what a feature has been adjusted for.
    PrecisionColumn {
        /// The feature's place among those that get an interval, counted party by party.
        target: usize,
        /// This party's entries, for standardized features.
        coefficients: &'a [f64],
    },
    /// A group's test. All fitting parties see it.
    Tested {
        /// The group's place among those [asked for](crate::Informed::with_groups).
        group: usize,
        /// The test, or why the first of its features could not be tested if none could.
        result: Result<JointTest, NoInterval>,
    },
    /// What held-out predictions say of the fit, if that was [asked for](crate::Informed::with_assessment). All fitting
    /// parties of team 0 see it.
    Assessed(&'a Assessment<'a>),
    /// A sweep in the last solve of the heaviest component, or the check of every feature that ends it.
    Sweep {
        /// The largest violation of the optimality conditions that any party found.
        violation: f64,
    },
}

/// A long part of a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    /// Fitting the candidates on the folds.
    Tuning,
    /// Fitting the chosen ones on all rows.
    Fitting,
    /// Computing intervals.
    Intervals,
}
