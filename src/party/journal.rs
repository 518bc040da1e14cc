//! The events of a fit that the results keep.

use super::tally::Marks;
use crate::types::assessment::Assessment;
use crate::types::results::{PathPoint, Pattern, Validated};
use alb_core::{Event, Hazard, JointTest, NoInterval};
use serde::{Deserialize, Serialize};

/// What one seat has seen.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub patterns: Vec<Pattern>,
    pub validation: Vec<Validated>,
    pub path: Vec<PathPoint>,
    pub violations: Vec<f64>,
    /// Blocks, each with the place of a feature in which its holders differ, or the response, and by how much.
    pub differences: Vec<(usize, Option<usize>, f64)>,
    pub hazards: Vec<Hazard>,
    /// The joint tests, each with the number of its group.
    pub tests: Vec<(usize, Result<JointTest, NoInterval>)>,
    pub assessment: Option<Assessment>,
    /// The coefficients of the party's own score, which go into its part of the model and nowhere else.
    #[serde(skip)]
    pub(super) own: Vec<f64>,
    /// The rows that the fit analyses. They are about individuals, so they stay in this process.
    #[serde(skip)]
    pub(super) analysed: Marks,
}

impl Journal {
    /// `places` has each feature's rank in the file.
    pub fn note(&mut self, event: Event, places: &[usize]) {
        match event {
            Event::Pattern { holders, labelled, rows } => {
                self.patterns.push(Pattern { holders, labelled, rows })
            }
            Event::Validated { candidate, lambda, score } => {
                self.validation.push(Validated { candidate, lambda, score })
            }
            Event::Path { lambda, coefficients } => {
                let all = places.iter().copied().zip(coefficients.iter().copied());
                self.path.push(PathPoint {
                    lambda,
                    coefficients: all.filter(|&(_, value)| value != 0.0).collect(),
                });
            }
            Event::HoldersDiffer { block, feature, difference } => {
                self.differences.push((block, feature.map(|feature| places[feature]), difference))
            }
            Event::Baseline { time, hazard, fallback } => {
                self.hazards.push(Hazard { time, hazard, fallback })
            }
            Event::Tested { group, result } => self.tests.push((group, result)),
            Event::Analysed { places, count } => {
                self.analysed = (0..places.len()).filter(|&row| (places[row] as usize) < count).collect()
            }
            Event::Assessed(found) => (self.assessment, self.own) = (Some(found.into()), found.own.into()),
            Event::Sweep { violation } => self.violations.push(violation),
            Event::Progress { .. } | Event::Pilot { .. } | Event::PrecisionColumn { .. } => {}
        }
    }
}
