//! A party's own score: a lasso of the response on its features alone, which needs no message.
//!
//! The joint fit has no use for a feature that only stands in for another party's. This one does.

use crate::data::layout::{COMPLETE, PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::numeric::dense::axpy;
use crate::numeric::kernels::sum;
use crate::numeric::scalar::reciprocal;
use crate::privacy::released::ReleasedBuffer;
use crate::solver::batch::Batch;
use crate::solver::problem::{Coupling, Matrix, Penalty, Problem, RightSide};
use crate::solver::state::Precision;
use crate::types::bounds::MAX_PERIODS;
use crate::types::error::Error;
use crate::types::options::Family;
use crate::wire::link::Link;

const ALONE: Matrix = Matrix { within: 1.0, across: Coupling::Constant(0.0), ridge: 0.02, denoised: false };

/// A regression rescales the score, so a coarse path will do.
const LEVELS: [f64; 5] = [1.0, 0.6, 0.36, 0.2, 0.1];

/// The path ends at a level that lowers the held-out error by less than this share.
const LEAST_GAIN: f64 = 0.002;

/// With fewer rows than this for each feature, the low levels let in many by chance, at a great cost in time. It then
/// takes this gain to go on.
const ROWS_PER_FEATURE: usize = 10;
const LEAST_WIDE_GAIN: f64 = 0.1;

/// Writes each labelled row's score from the fit that left its fold out, and the mean of those fits' coefficients.
/// `response` is room for one number a row.
pub async fn fit<L: Link>(
    batch: &mut Batch<'_, L>,
    response: &mut [f64],
    scores: &mut ReleasedBuffer<'_>,
    coefficients: &mut [f64],
) -> Result<(), Error> {
    // The solver takes this party for the only one, and its sweeps are no traffic.
    let alone = 1 << batch.data.layout.party;
    let (members, traffic) = (core::mem::replace(&mut batch.channel.members, alone), batch.channel.traffic);
    let response = &mut response[..batch.data.layout.own().class(PARTIAL).end];
    write_response(batch.data, response);
    let walked = walk(batch, response, scores, coefficients).await;
    (batch.channel.members, batch.channel.traffic) = (members, traffic);
    walked
}

/// For a time, that is the event less the cumulative hazard of this party's individuals: the martingale residual.
fn write_response(data: &PreparedData, response: &mut [f64]) {
    response.copy_from_slice(&data.layout.response[..response.len()]);
    if data.options.family != Family::Cox {
        return;
    }
    let [mut events, mut exposure, mut ended, mut before] = [[0.0; MAX_PERIODS]; 4];
    for (event, moment) in response.iter().zip(data.timeline.moments) {
        let period = moment.period as usize;
        events[period] += event;
        exposure[period] += f64::from(moment.share);
        ended[period] += 1.0;
    }
    let (mut later, mut hazard) = (response.len() as f64, 0.0);
    let rates: [f64; MAX_PERIODS] = core::array::from_fn(|period| {
        later -= ended[period];
        let rate = events[period] * reciprocal(later + exposure[period]);
        (before[period], hazard) = (hazard, hazard + rate);
        rate
    });
    for (event, moment) in response.iter_mut().zip(data.timeline.moments) {
        *event -= before[moment.period as usize] + f64::from(moment.share) * rates[moment.period as usize];
    }
}

async fn walk<L: Link>(
    batch: &mut Batch<'_, L>,
    response: &[f64],
    scores: &mut ReleasedBuffer<'_>,
    coefficients: &mut [f64],
) -> Result<(), Error> {
    let data @ PreparedData { block, layout, .. } = batch.data;
    let folds = layout.folds;
    let problem = |fold| Problem::plain(RowSet::LABELLED.without(Some(fold)), ALONE, RightSide::Supplied);
    batch.start(&mut (0..folds).map(problem));
    batch.lanes[..folds].iter_mut().for_each(|lane| lane.reweigh(core::iter::repeat(1.0)));
    let mut least = linearize(batch, response);
    let least_gain =
        if response.len() < ROWS_PER_FEATURE * block.features { LEAST_WIDE_GAIN } else { LEAST_GAIN };
    for level in LEVELS {
        batch.compute_gradients((1 << folds) - 1);
        for lane in &mut batch.lanes[..folds] {
            lane.penalize(data, Penalty::Scaled { level, concavity: 0.0 }, Precision::Loose);
            lane.sweep_on(data, data.can_sample(block.features as f64));
        }
        batch.step().await?;
        if batch.failed() != 0 {
            break;
        }
        let error = linearize(batch, response);
        if error < least {
            coefficients.fill(0.0);
            for (fold, lane) in batch.lanes[..folds].iter().enumerate() {
                axpy(coefficients, 1.0 / folds as f64, lane.coefficients());
                for rows in [COMPLETE, PARTIAL].map(|class| layout.own().fold(class, fold)) {
                    batch.scratch.predictor.set(block, rows.clone(), lane.coefficients());
                    rows.for_each(|row| scores.copy(row, batch.scratch.predictor.released(block), row));
                }
            }
        }
        // At the first level, a weak effect has not begun to enter.
        if level < LEVELS[0] && error > (1.0 - least_gain) * least {
            break;
        }
        least = least.min(error);
    }
    Ok(())
}

/// Gives each fold's lane its residuals under the best intercept, and returns the squared error of the held-out rows.
fn linearize<L>(batch: &mut Batch<'_, L>, response: &[f64]) -> f64 {
    let data @ PreparedData { block, layout, .. } = batch.data;
    let (errors, mut held_out) = (&mut batch.scratch.rows[..response.len()], 0.0);
    for (fold, lane) in batch.lanes[..layout.folds].iter_mut().enumerate() {
        batch.scratch.predictor.set(block, 0..response.len(), lane.coefficients());
        errors.copy_from_slice(&batch.scratch.predictor.released(block)[..response.len()]);
        axpy(errors, -1.0, response);
        let training = || layout.own().runs(lane.problem().rows);
        let weight = reciprocal(training().map(|rows| rows.len() as f64).sum());
        let (mean, runs) = (weight * training().map(|rows| sum(&errors[rows])).sum::<f64>(), training());
        for rows in [COMPLETE, PARTIAL].map(|class| layout.own().fold(class, fold)) {
            held_out += errors[rows].iter().map(|error| (error - mean) * (error - mean)).sum::<f64>();
        }
        lane.linearize(data, 1.0, |residual| {
            runs.for_each(|rows| {
                block.kernels.add_scaled(&mut residual[rows.clone()], weight, &errors[rows], mean)
            })
        });
    }
    held_out
}
