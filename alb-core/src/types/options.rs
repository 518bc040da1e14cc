//! What all parties must agree on, and what each may choose for itself.

use crate::types::bounds::{MAX_BATCH, MAX_PARTIES};
use crate::types::capabilities::Capability;
use crate::types::error::Error;
use serde::{Deserialize, Serialize};

/// How the coefficients are estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Estimator {
    /// `Refined` where validation shows a gain over `MeanFill`, and `MeanFill` otherwise.
    #[default]
    Auto,
    /// Penalized steps along a likelihood that integrates over absent blocks' predictors.
    Refined,
    /// The lasso on the shrunk available-case covariance.
    Discom,
    /// The ordinary lasso on all labelled rows, with absent blocks at their means.
    MeanFill,
    /// The ordinary lasso on the labelled rows that every party holds.
    CompleteCase,
}

/// The kind of response, and so of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// A number, with a linear model.
    #[default]
    Gaussian,
    /// 1 for an event and 0 otherwise, with a logistic model.
    Binomial,
    /// A time that may be censored, with Cox's model. [`Family::survival`] gives the response.
    Cox,
}

impl Family {
    /// The response of [`Family::Cox`] for a time that is not negative. Its sign tells an event from censoring.
    pub fn survival(time: f64, event: bool) -> f64 {
        time.copysign(if event { 1.0 } else { -1.0 })
    }
}

/// How confidence intervals are built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum IntervalMethod {
    /// A cross-fitted pilot and a refined precision column.
    #[default]
    CrossFitted,
    /// The `Discom` fit as pilot, and a one-step lasso column on its matrix. It covers too seldom, and is
    /// there for comparisons.
    Published,
}

/// A geometric series of penalties, starting at the smallest that keeps every coefficient at zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The number of penalties.
    pub count: usize,
    /// The last penalty over the first.
    pub ratio: f64,
}

/// The settings of a fit. The handshake refuses parties whose options differ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The estimator.
    pub estimator: Estimator,
    /// Fixes the penalty on standardized features, in the response's units. For `Refined` it fixes the level.
    pub lambda: Option<f64>,
    /// Fixes `Discom`'s weight on within-party covariances.
    pub alpha1: Option<f64>,
    /// Fixes `Discom`'s weight on cross-party covariances.
    pub alpha2: Option<f64>,
    /// Makes `MeanFill` or `CompleteCase` try all of these penalties, each solved to `tolerance`.
    pub grid: Option<Grid>,
    /// The number of validation folds.
    pub folds: usize,
    /// The largest violation of the optimality conditions, in standard deviations of the response.
    pub tolerance: f64,
    /// Decides the folds. It has no bearing on noise.
    pub seed: u64,
    /// How intervals are built, for the features that ask for one.
    pub intervals: IntervalMethod,
    /// Under noise, computes within-party moments from exact values. That is more accurate, but a peer that
    /// departs from the protocol can then read off an individual's row.
    pub exact_within: bool,
    /// The kind of response.
    pub family: Family,
}

/// The value of one of the [`Options::terms`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant is its type")]
pub enum Term {
    Estimator(Estimator),
    Family(Family),
    Intervals(IntervalMethod),
    Number(Option<f64>),
    Whole(u64),
    Switch(bool),
}

impl Options {
    /// The defaults, for use in constants.
    pub const DEFAULT: Self = Self {
        estimator: Estimator::Auto,
        lambda: None,
        alpha1: None,
        alpha2: None,
        grid: None,
        folds: 5,
        tolerance: 1e-6,
        seed: 1,
        intervals: IntervalMethod::CrossFitted,
        exact_within: false,
        family: Family::Gaussian,
    };

    /// Every option, on which all parties must agree, with its name in a message.
    pub fn terms(&self) -> [(&'static str, Term); 12] {
        // Every field is named, so that a new one cannot be forgotten.
        let Self {
            estimator,
            lambda,
            alpha1,
            alpha2,
            grid,
            folds,
            tolerance,
            seed,
            intervals,
            exact_within,
            family,
        } = *self;
        [
            ("`family`", Term::Family(family)),
            ("`estimator`", Term::Estimator(estimator)),
            ("`lambda`", Term::Number(lambda)),
            ("`alpha1`", Term::Number(alpha1)),
            ("`alpha2`", Term::Number(alpha2)),
            ("`penalties`", Term::Number(grid.map(|grid| grid.count as f64))),
            ("`penalty_ratio`", Term::Number(grid.map(|grid| grid.ratio))),
            ("`folds`", Term::Whole(folds as u64)),
            ("`tol`", Term::Number(Some(tolerance))),
            ("`seed`", Term::Whole(seed)),
            ("the kind of interval", Term::Intervals(intervals)),
            ("`exact_within`", Term::Switch(exact_within)),
        ]
    }

    /// The optional parts of the core that every party needs for these options.
    pub(crate) fn needs(&self) -> impl Iterator<Item = Capability> {
        (self.estimator == Estimator::Discom).then_some(Capability::Discom).into_iter()
    }

    /// Refuses values that are out of range, and options that the estimator would ignore.
    pub fn check(&self) -> Result<(), Error> {
        use Estimator::{Auto, CompleteCase, Discom, MeanFill};
        let range = |name, value: Option<f64>, low, high| {
            value.map_or(Ok(()), |value| Error::check_range(name, value, low, high))
        };
        range("lambda", self.lambda, 0.0, f64::MAX)?;
        range("alpha1", self.alpha1, 0.0, 1.0)?;
        range("alpha2", self.alpha2, 0.0, 1.0)?;
        range("folds", Some(self.folds as f64), 2.0, MAX_BATCH as f64)?;
        range("the tolerance", Some(self.tolerance), 1e-13, 0.01)?;
        range("the number of penalties", self.grid.map(|grid| grid.count as f64), 2.0, 1000.0)?;
        range("the ratio of penalties", self.grid.map(|grid| grid.ratio), 1e-6, 0.99)?;
        let conflict = if self.estimator == Auto && self.lambda.is_some() {
            "lambda needs an estimator other than auto"
        } else if self.estimator != Discom && self.alpha1.or(self.alpha2).is_some() {
            "alpha1 and alpha2 need the estimator discom"
        } else if self.grid.is_some()
            && (self.lambda.is_some() || !matches!(self.estimator, MeanFill | CompleteCase))
        {
            "a grid of penalties needs the estimator mean-fill or complete-case, and no lambda"
        } else if self.intervals == IntervalMethod::Published && self.estimator != Discom {
            "the published intervals need the estimator discom"
        } else if self.family != Family::Gaussian && self.estimator == Discom {
            "the estimator discom is for numeric responses only"
        } else if self.family != Family::Gaussian && self.exact_within {
            "exact within-party moments are for numeric responses only"
        } else {
            return Ok(());
        };
        Err(Error::Misuse(conflict))
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A participant's place in a fit.
///
/// A team is a full set of parties. Several teams with the same records share out the work, and team 0 ends
/// with the results, which do not depend on the number of teams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// This party's index. Runners number the parties in the order of their names.
    pub party: usize,
    /// The number of parties.
    pub parties: usize,
    /// This team's index.
    pub team: usize,
    /// The number of teams.
    pub teams: usize,
}

impl Endpoint {
    /// An endpoint of a fit with one team.
    pub const fn new(party: usize, parties: usize) -> Self {
        Self { party, parties, team: 0, teams: 1 }
    }

    /// The number by which a [`Link`](crate::Link) knows a party of a team.
    pub(crate) fn address(&self, team: usize, party: usize) -> usize {
        team * self.parties + party
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        Error::check_range("the number of parties", self.parties as f64, 1.0, MAX_PARTIES as f64)?;
        if self.party >= self.parties || self.team >= self.teams || self.teams > usize::from(u16::MAX) {
            return Err(Error::Misuse("the endpoint's party or team is out of range"));
        }
        Ok(())
    }
}

/// How much work a party keeps in hand at once. A fit runs at the smallest limits of any party, and they
/// change its speed and memory only, never a bit of its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Batches in flight. With more than one, parties are busy at the same time.
    pub channels: usize,
    /// Precision columns in a batch, and problems in a message. A batch for tuning always holds one problem
    /// per fold.
    pub batch: usize,
}

impl Limits {
    /// The least memory.
    pub const SMALLEST: Self = Self { channels: 1, batch: 1 };

    /// How many of a batch's problems or models are worked on side by side. The others wait, and need no buffers.
    pub(crate) const fn at_once(self, all: usize) -> usize {
        if self.batch == 1 { 1 } else { all }
    }
}
