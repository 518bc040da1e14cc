//! How well the model predicts held-out individuals, how well it is calibrated, and what each block adds.

use super::chart::{Axis, BLUE, Canvas, Drawn, FAINT, Svg, WIDTH, chart, picture};
use super::text::{capitalized, legible};
use crate::types::assessment::{Assessment, figure_name, in_thousandths, thousandths, with_error};
use crate::types::numbers::{count, figure};
use crate::types::results::{PartyResults, Results};
use alb_core::{CalibrationGroup, Contribution, Estimate, Estimator, Family, Performance};
use askama::Template;
use plotters::prelude::*;

const SIDE: i32 = 340;
const LEFT: i32 = 64;
const CONFIDENCE: f64 = 0.95;

#[derive(Template)]
#[template(config = "src/output/report/askama.toml", path = "performance.html")]
pub struct Section<'a> {
    results: &'a Results,
    assessment: &'a Assessment,
    /// `None` where all predictions fall in one group.
    calibration: Option<Svg>,
}

impl askama::filters::HtmlSafe for Section<'_> {}

/// What one block adds, with its bar's length in percent.
struct Block<'a> {
    party: &'a PartyResults,
    gain: Estimate,
    bar: f64,
}

impl<'a> Section<'a> {
    pub fn new(results: &'a Results) -> Drawn<Option<Self>> {
        let Some(assessment) = &results.assessment else { return Ok(None) };
        let draw = |canvas: &Canvas| draw_calibration(canvas, assessment, results.options.family);
        let calibration =
            (assessment.calibration.len() > 1).then(|| picture(WIDTH, SIDE, draw)).transpose()?;
        Ok(Some(Self { results, assessment, calibration }))
    }

    fn name(&self) -> &'static str {
        figure_name(self.results.options.family)
    }

    fn meaning(&self) -> &'static str {
        match self.results.options.family {
            Family::Gaussian => {
                "the share of the response’s variance that the predictions account for, and RMSE is the root of their mean squared error"
            }
            Family::Binomial => {
                "the chance that someone with the event gets a higher prediction than someone without. Guessing gives 0.5"
            }
            Family::Cox => {
                "Harrell’s: the chance that, of two individuals, the one with the earlier event gets the higher prediction. Guessing gives 0.5"
            }
        }
    }

    fn has_stand_ins(&self) -> bool {
        matches!(self.results.options.estimator, Estimator::Auto | Estimator::Refined)
    }

    fn rows(&self) -> Vec<(&'static str, Performance)> {
        let complete = self.assessment.complete.map(|complete| ("Complete cases", complete));
        [("All, each from the blocks that it has", self.assessment.performance)]
            .into_iter()
            .chain(complete)
            .collect()
    }

    /// The most useful first.
    fn blocks(&self) -> Vec<Block<'a>> {
        let most = self.assessment.contributions.iter().map(|block| block.gain.value).fold(1e-3, f64::max);
        let block = |&Contribution { party, gain }: &Contribution| Block {
            party: &self.results.parties[party],
            gain,
            bar: (100.0 * gain.value / most).max(0.0).round(),
        };
        let mut blocks: Vec<_> = self.assessment.contributions.iter().map(block).collect();
        blocks.sort_by(|a, b| b.gain.value.total_cmp(&a.gain.value));
        blocks
    }
}

fn draw_calibration(canvas: &Canvas, assessment: &Assessment, family: Family) -> Drawn {
    let (range, titles) = match family {
        Family::Gaussian => ([f64::MIN, f64::MAX], ["Mean prediction", "Mean response"]),
        Family::Binomial | Family::Cox => ([0.0, 1.0], ["Predicted risk", "Observed risk"]),
    };
    let ends = |group: &CalibrationGroup| {
        group.observed.interval(CONFIDENCE).map(|end| end.clamp(range[0], range[1]))
    };
    let groups = &assessment.calibration;
    let axis =
        Axis::linear(groups.iter().flat_map(|group| ends(group).into_iter().chain([group.predicted])), 6);
    let (width, diagonal) = (SIDE + 2 * LEFT, axis.range());
    let canvas = canvas.clone().shrink(((WIDTH - width) / 2 - LEFT / 2, 0), (width, SIDE));
    let mut chart = chart(&canvas, (axis.clone().across(SIDE), titles[0]), (axis, titles[1]), LEFT)?;
    chart.draw_series(LineSeries::new(
        [diagonal.start, diagonal.end].map(|at| (at, at)),
        FAINT.stroke_width(2),
    ))?;
    chart.draw_series(
        groups.iter().map(|group| PathElement::new(ends(group).map(|end| (group.predicted, end)), BLUE)),
    )?;
    let dot =
        |group: &CalibrationGroup| Circle::new((group.predicted, group.observed.value), 4, BLUE.filled());
    chart.draw_series(groups.iter().map(dot)).map(drop)
}
