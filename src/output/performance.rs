//! The field `performance` of `summary.json`. The names here are its format.

use crate::types::results::Results;
use alb_core::{Estimate, Family};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Performance<'a> {
    #[serde(flatten)]
    all: Figures,
    apparent: f64,
    complete: Option<Figures>,
    calibration: Vec<Group>,
    calibration_time: Option<f64>,
    blocks: Vec<Block<'a>>,
}

#[derive(Serialize)]
struct Figures {
    individuals: u64,
    measure: &'static str,
    value: f64,
    std_error: f64,
    rmse: Option<f64>,
    rmse_std_error: Option<f64>,
}

#[derive(Serialize)]
struct Group {
    individuals: u64,
    predicted: f64,
    observed: f64,
    std_error: f64,
}

#[derive(Serialize)]
struct Block<'a> {
    party: &'a str,
    adds: f64,
    std_error: f64,
}

impl<'a> Performance<'a> {
    pub fn new(results: &'a Results) -> Option<Self> {
        let assessment = results.assessment.as_ref()?;
        let measure = match results.options.family {
            Family::Gaussian => "r_squared",
            Family::Binomial => "auc",
            Family::Cox => "concordance",
        };
        let figures = |alb_core::Performance { rows, figure: Estimate { value, std_error }, rmse }| Figures {
            individuals: rows,
            measure,
            value,
            std_error,
            rmse: rmse.map(|rmse| rmse.value),
            rmse_std_error: rmse.map(|rmse| rmse.std_error),
        };
        let groups = assessment.calibration.iter().map(|group| Group {
            individuals: group.rows,
            predicted: group.predicted,
            observed: group.observed.value,
            std_error: group.observed.std_error,
        });
        let blocks = assessment.contributions.iter().map(|block| Block {
            party: &results.parties[block.party].name,
            adds: block.gain.value,
            std_error: block.gain.std_error,
        });
        Some(Self {
            all: figures(assessment.performance),
            apparent: assessment.apparent,
            complete: assessment.complete.map(figures),
            calibration: groups.collect(),
            calibration_time: assessment.horizon,
            blocks: blocks.collect(),
        })
    }
}
