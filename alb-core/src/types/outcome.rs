//! What a party takes away from a fit.

use crate::types::bounds::{MAX_COMPONENTS, MAX_PARTIES};
use crate::types::options::Estimator;
use heapless::Vec;
use serde::{Deserialize, Serialize};

/// The results for one feature, in its original units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The mean over the party's rows, after their noise.
    pub mean: f64,
    /// The standard deviation over the party's rows, zero for a constant. With noise it is an estimate from the
    /// perturbed values.
    pub scale: f64,
    /// The fitted coefficient.
    pub coefficient: f64,
    /// The coefficient that predicts individuals who lack a block.
    pub fallback: f64,
    /// What reproduces the column's noise, given the party's key.
    pub noise: Option<ColumnNoise>,
    /// The debiased estimate, or the reason for there being none. `None` if it was not asked for.
    pub inference: Option<Result<Estimate, NoInterval>>,
}

/// What fixes a column's noise, given the party's key. It holds exact statistics, so it must stay with the key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnNoise {
    /// A keyed digest of the noise level and the column's values at its first release.
    pub tag: [u8; 16],
    /// The column's mean at that time.
    pub mean: f64,
    /// Its standard deviation at that time.
    pub scale: f64,
    /// The standard deviation of the noise that the level asks for, over `scale`.
    pub spread: f64,
    /// The same for further noise of a secret size, without which the noise's own size would give `scale` away.
    pub blur: f64,
}

impl ColumnNoise {
    /// The noise's standard deviation, in the column's units.
    pub fn std_dev(&self) -> f64 {
        self.scale * libm::sqrt(self.spread * self.spread + self.blur * self.blur)
    }
}

/// A debiased estimate, which is approximately normal around the true coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub std_error: f64,
}

/// A test of the hypothesis that no feature of a group has an effect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointTest {
    /// It is approximately chi-squared if the hypothesis holds.
    pub statistic: f64,
    /// The degrees of freedom: the features that could be tested. For a group with few rows for each feature they are
    /// Satterthwaite's, and not a whole number.
    pub df: f64,
}

/// Why a feature has no interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoInterval {
    /// It does not vary.
    Constant,
    /// It is a linear function of other features, at this party or others.
    Dependent(Involved),
    /// All but a few individuals have the same value.
    FewCases,
    /// Other features, or the noise, leave too little of it to estimate its own effect.
    Unidentified,
    /// Its party has no labelled row.
    LeftOut,
}

/// The features that another depends on. The first few are named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Involved {
    count: u32,
    parties: [u8; Self::NAMED],
    features: [u32; Self::NAMED],
}

impl Involved {
    const NAMED: usize = 4;

    /// Lists features, each as its party's index and its own.
    pub fn new(features: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut involved = Self::default();
        for (place, (party, feature)) in features.enumerate() {
            involved.count += 1;
            if place < Self::NAMED {
                (involved.parties[place], involved.features[place]) = (party as u8, feature as u32);
            }
        }
        involved
    }

    /// The number of features, named or not.
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The named ones.
    pub fn named(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let pairs = self.parties.into_iter().zip(self.features).take(self.count());
        pairs.map(|(party, feature)| (party.into(), feature as usize))
    }

    pub(crate) fn and(&self, more: &Self) -> Self {
        Self { count: self.count.saturating_add(more.count), ..Self::new(self.named().chain(more.named())) }
    }
}

impl core::fmt::Display for NoInterval {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Self::Constant => "constant",
            Self::Dependent(_) => "is a linear function of other features",
            Self::FewCases => "too few cases differ from the rest",
            Self::Unidentified => "cannot be told apart from other features or from the noise",
            Self::LeftOut => "its party has no labelled row",
        })
    }
}

/// One party's view of a finished fit or check. The per-feature results are in the caller's slice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Who holds what.
    pub counts: SampleCounts,
    /// The labelled individuals that have had the event. It is zero for a numeric response.
    pub events: u64,
    /// The fit. `None` after a check, in teams other than 0, and at a party that only supplies responses or
    /// is left out. All other parties hold the same value.
    pub fit: Option<Fit>,
    /// What this participant sent.
    pub traffic: Traffic,
}

/// Counts of individuals.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleCounts {
    /// The individuals that this party shares with each party. Its own entry is its number of rows.
    pub overlaps: Vec<u32, MAX_PARTIES>,
    /// This party's rows that have a response from any holder.
    pub own_labelled: u32,
    /// Bit k is set if party k has features and labelled rows, and so takes part in the fit.
    pub fitting: u64,
    /// The individuals that have a response or are held by a fitting party.
    pub individuals: u64,
    /// Those with a response.
    pub labelled: u64,
    /// Those with a response that every fitting party holds.
    pub complete: u64,
    /// This party's responses that differ from their first holders', where nobody has noise and a party has declined
    /// to compare. It would answer a guess, so it is never serialized.
    #[serde(skip)]
    pub differing_responses: u32,
}

/// What all parties know of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// The prediction where every feature is zero.
    pub intercept: f64,
    /// The prediction where every feature is at its mean.
    pub baseline: f64,
    /// The same for the fallback coefficients.
    pub fallback_baseline: f64,
    /// The fits whose weighted sum the coefficients are, heaviest first.
    pub components: Vec<Component, MAX_COMPONENTS>,
    /// The number of nonzero coefficients at all parties.
    pub active: u64,
}

/// One fit that contributes to the coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Component {
    /// The kind of fit.
    pub candidate: Candidate,
    /// Its penalty, in the sense of [`Options::lambda`](crate::Options::lambda).
    pub lambda: f64,
    /// Its weight. The weights add up to less than 1 where there is little sign of any effect.
    pub weight: f64,
    /// How it did on held-out rows. `None` if nothing was tuned.
    pub score: Option<Score>,
}

/// A kind of fit, whose penalty is still to be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Candidate {
    /// See [`Estimator::MeanFill`].
    MeanFill,
    /// See [`Estimator::CompleteCase`].
    CompleteCase,
    /// See [`Estimator::Discom`].
    Discom {
        /// The weight on within-party covariances.
        alpha1: f64,
        /// The weight on cross-party covariances.
        alpha2: f64,
    },
    /// See [`Estimator::Refined`].
    Refined(Recipe),
}

/// The settings of `Refined` that are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recipe {
    /// Nearly the lasso's penalty, for many small effects.
    Plain,
    /// With a ridge, for effects that correlated features share.
    Ridged,
    /// Large coefficients shed their penalty, for a few strong effects.
    Sharp,
}

impl Candidate {
    /// The estimator that this is a setting of.
    pub fn estimator(&self) -> Estimator {
        match self {
            Self::MeanFill => Estimator::MeanFill,
            Self::CompleteCase => Estimator::CompleteCase,
            Self::Discom { .. } => Estimator::Discom,
            Self::Refined(_) => Estimator::Refined,
        }
    }
}

/// Errors on held-out rows, averaged over the folds: in the response's units squared, or as deviance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// Estimates the error for an individual with every block. It is noisy, and for a baseline can be negative.
    pub loss: f64,
    /// The standard error of `loss` across the folds.
    pub loss_error: f64,
    /// The mean squared error on labelled rows, with absent blocks at their means.
    pub filled_error: f64,
    /// The mean squared error on complete rows, if there are any.
    pub complete_error: Option<f64>,
    /// The number of nonzero coefficients.
    pub active: f64,
}

/// What one participant sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// All messages.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The bytes that were sent in sweeps.
    pub sweep_bytes: u64,
    /// The sweeps, counted for each problem of a batch. It is the same at all fitting parties of a team.
    pub sweeps: u64,
    /// The sweeps and all-to-all exchanges, counted once for a batch.
    pub rounds: u64,
}

impl core::ops::Add for Traffic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            messages: self.messages + other.messages,
            bytes: self.bytes + other.bytes,
            sweep_bytes: self.sweep_bytes + other.sweep_bytes,
            sweeps: self.sweeps + other.sweeps,
            rounds: self.rounds + other.rounds,
        }
    }
}
