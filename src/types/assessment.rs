//! How well a fit predicts individuals that it has not seen.

use super::forecast::Forecast;
use super::numbers::{aligned, figure};
use alb_core::{CalibrationGroup, Contribution, Estimate, Family, Performance};
use serde::{Deserialize, Serialize};

/// What cross-validation says of the model that was chosen. No individual's fold had a say in its own tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assessment {
    /// For the labelled individuals that have a block, each predicted from those that it has.
    pub performance: Performance,
    /// For the complete ones, if there are 50 or more and others too.
    pub complete: Option<Performance>,
    /// The figure of `performance` on the rows that the fit has seen, which flatters it.
    pub apparent: f64,
    /// By rising prediction.
    pub calibration: Vec<CalibrationGroup>,
    /// The time up to which a Cox model's calibration counts events.
    pub horizon: Option<f64>,
    /// One for each party in the fit, unless there is only one, or more than 16.
    pub contributions: Vec<Contribution>,
    pub(crate) forecast: Forecast,
}

impl From<&alb_core::Assessment<'_>> for Assessment {
    fn from(found: &alb_core::Assessment) -> Self {
        let alb_core::Assessment { performance, complete, apparent, horizon, .. } = *found;
        let (calibration, contributions) = (found.calibration.into(), found.contributions.into());
        Self {
            performance,
            complete,
            apparent,
            calibration,
            horizon,
            contributions,
            forecast: found.forecaster.into(),
        }
    }
}

impl Assessment {
    /// Whether it can be that of a fit by the parties whose bits are set in `fitting`.
    #[cfg(feature = "sites")]
    pub(crate) fn is_sound(&self, fitting: u64) -> bool {
        let Self { performance, complete, apparent, ref calibration, horizon, ref contributions, .. } = *self;
        // Soundness does not depend on the family.
        self.forecast.lend(Family::default(), fitting, |forecaster| {
            let own = &[];
            alb_core::Assessment {
                performance,
                complete,
                apparent,
                calibration,
                horizon,
                contributions,
                forecaster,
                own,
            }
            .is_sound()
        })
    }
}

/// What [`Performance::figure`] is.
pub(crate) fn figure_name(family: Family) -> &'static str {
    match family {
        Family::Gaussian => "R²",
        Family::Binomial => "AUC",
        Family::Cox => "concordance",
    }
}

/// The figures with their names and standard errors.
#[cfg(feature = "cli")]
pub(crate) fn in_words(performance: &Performance, family: Family) -> String {
    let rmse = performance.rmse.map(|rmse| format!(", RMSE {}", with_error(rmse))).unwrap_or_default();
    format!("{} {}{rmse} (± SE)", figure_name(family), in_thousandths(performance.figure))
}

/// A quantity in the response's units, with its standard error.
pub(crate) fn with_error(Estimate { value, std_error }: Estimate) -> String {
    format!("{} ± {}", figure(value), aligned(std_error, value.abs()))
}

/// A figure between 0 and 1, or a difference of two, with its standard error.
pub(crate) fn in_thousandths(estimate: Estimate) -> String {
    format!("{} ± {}", thousandths(estimate.value), thousandths(estimate.std_error))
}

pub(crate) fn thousandths(value: f64) -> String {
    format!("{:.3}", (value * 1e3).round() / 1e3 + 0.0).replace('-', "−")
}
