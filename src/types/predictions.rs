//! What a model predicts.

use super::error::Error;
use super::names::family_name;
use alb_core::{Family, Hazard, Performance};

/// A prediction for every individual that any party listed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The individuals, sorted.
    pub ids: Vec<String>,
    /// Their predicted responses, their probabilities of the event or, for a Cox model, their log hazards relative to
    /// an individual with every feature at its mean.
    pub values: Vec<f64>,
    /// The kind of model, which says what the values are.
    pub family: Family,
    /// The value that the fit took as the event.
    pub event_value: Option<String>,
    /// How they compare with the true responses, if the data had enough of those.
    pub accuracy: Option<Accuracy>,
    /// One for each individual, if the fit was assessed.
    pub(crate) uncertainties: Option<Vec<Uncertainty>>,
    pub(crate) writes_intervals: bool,
    /// The times at which [`Self::save`] writes survival probabilities.
    pub(crate) times: Vec<f64>,
    pub(crate) hazards: Vec<Hazard>,
    /// The number of parties in the fit.
    pub(crate) fitting: usize,
    /// The parties that were given, sorted.
    pub parties: Vec<String>,
    /// What each party filled or ignored.
    pub notes: Vec<Vec<String>>,
    /// What may have made each party's share of the predictions wrong.
    pub warnings: Vec<Vec<String>>,
    /// The parties of the fit that were not given, so that nobody has every block.
    pub missing: Vec<String>,
    /// Bit k is set if party k holds the individual and took part in the fit.
    pub(crate) holders: Vec<u64>,
}

/// How predictions compare with the true responses, over the individuals that have one and a block.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// It flatters the model as far as they were in its fit.
    pub performance: Performance,
    /// The numeric responses that lie in their [intervals](Predictions::interval).
    pub covered: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Uncertainty {
    pub interval: [f64; 2],
    /// The variance of the absent blocks' part of the linear predictor.
    pub unknown: f64,
}

impl Predictions {
    /// The parties whose blocks the prediction in a row rests on.
    pub fn blocks(&self, row: usize) -> impl Iterator<Item = &str> {
        let holders = self.holders[row];
        self.parties
            .iter()
            .enumerate()
            .filter(move |(party, _)| holders >> party & 1 == 1)
            .map(|(_, name)| &**name)
    }

    fn is_complete(&self, row: usize) -> bool {
        self.holders[row].count_ones() as usize == self.fitting
    }

    /// The probability that the individual in a row has no event up to `time`. `None` unless the model is Cox's.
    pub fn survival(&self, row: usize, time: f64) -> Option<f64> {
        (self.family == Family::Cox).then(|| match &self.uncertainties {
            Some(all) => alb_core::mean_survival(&self.hazards, self.values[row], all[row].unknown, time),
            None => alb_core::survival(&self.hazards, self.is_complete(row), self.values[row], time),
        })
    }

    /// The 95% interval for the numeric response of the individual in a row, or else for its true probability or log
    /// relative hazard. `None` unless the fit was [assessed](crate::Assessment).
    pub fn interval(&self, row: usize) -> Option<[f64; 2]> {
        self.uncertainties.as_ref().map(|all| all[row].interval)
    }

    /// Has [`Self::save`] add the intervals, or leave them out.
    pub fn with_intervals(self, wanted: bool) -> Result<Self, Error> {
        check_intervals(self.uncertainties.is_some(), wanted)
            .map(|()| Self { writes_intervals: wanted, ..self })
    }

    /// The time of a Cox model's last event, after which its survival probabilities stay level.
    pub fn last_event(&self) -> Option<f64> {
        self.hazards.last().map(|point| point.time)
    }

    /// Has [`Self::save`] add the survival probabilities at these times.
    pub fn at(self, times: &[f64]) -> Result<Self, Error> {
        check_times(self.family, times).map(|()| Self { times: times.into(), ..self })
    }

    /// One individual's prediction.
    pub fn get(&self, id: &str) -> Option<f64> {
        Some(self.values[self.ids.binary_search_by(|other| other.as_str().cmp(id)).ok()?])
    }
}

/// Refuses intervals from a fit that was not assessed.
pub(crate) fn check_intervals(is_assessed: bool, wanted: bool) -> Result<(), Error> {
    if is_assessed || !wanted {
        return Ok(());
    }
    Err(Error::Usage(
        "`interval` needs the errors of held-out individuals, and this model has none: its fit had a fixed `lambda` or \
         a device, or was made by an earlier release. Fit again without those"
            .into(),
    ))
}

/// Refuses times at which a model of this family has no survival probability.
pub(crate) fn check_times(family: Family, times: &[f64]) -> Result<(), Error> {
    let problem = if family != Family::Cox && !times.is_empty() {
        format!("`at` needs a Cox model, and this one's family is {}", family_name(family))
    } else if let Some(time) = times.iter().find(|time| !(0.0..f64::INFINITY).contains(*time)) {
        format!("`at` has the time {time}, but each must be 0 or more, and finite")
    } else if let Some(place) = (1..times.len()).find(|&place| times[..place].contains(&times[place])) {
        format!("`at` has the time {} twice", times[place])
    } else {
        return Ok(());
    };
    Err(Error::Usage(problem))
}
