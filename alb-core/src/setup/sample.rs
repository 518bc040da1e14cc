//! Whether one fold can stand in for all rows as the curvature of a step.

use crate::data::layout::{PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::numeric::scalar::{each, worse};
use crate::types::error::Error;
use crate::types::options::{Estimator, Family};
use crate::wire::channel::Channel;
use crate::wire::link::Link;

/// With fewer rows in a fold, sweeps cost too little to matter.
const FEWEST_ROWS: f64 = 1000.0;

/// A fold is unlike the rest if it has less than this share of some feature's variance, as with a rare indicator.
const LEAST_VARIANCE: f64 = 0.7;

/// So it may be if one row adds more than this to the features' variances together, as an outlier does.
const MOST_LEVERAGE: f64 = 0.05;

/// The fewest rows that any party has in a fold, in rows' worth of information. It is zero if some fold would mislead.
/// `room` has a number for each row.
pub async fn usable_rows<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    room: &mut [f64],
) -> Result<f64, Error> {
    let PreparedData { layout, options, .. } = data;
    let sizes = each(layout.fitting).map(|party| layout.held(party).count(RowSet::LABELLED));
    let rows = sizes.fold(f64::INFINITY, f64::min) / layout.folds as f64;
    if rows < FEWEST_ROWS
        || data.noise > 0.0
        || matches!(options.estimator, Estimator::CompleteCase | Estimator::Discom)
    {
        return Ok(0.0);
    }
    let mut is_unlike = [f64::from(layout.fitting >> layout.party & 1 == 1 && !is_even(data, room))];
    channel.max(&mut is_unlike).await?;
    let totals = layout.totals_of(RowSet::LABELLED);
    let events = totals.sum / totals.count;
    // The rarer outcome carries the weight.
    let worth = match options.family {
        Family::Gaussian => 1.0,
        Family::Binomial => events.min(1.0 - events),
        Family::Cox => events / 2.0,
    };
    Ok(if is_unlike[0] == 0.0 { rows * worth } else { 0.0 })
}

fn is_even(data: &PreparedData, leverages: &mut [f64]) -> bool {
    let PreparedData { block, layout, .. } = data;
    let rows = layout.own().class(PARTIAL).end;
    let leverages = &mut leverages[..rows];
    leverages.fill(0.0);
    let is_spread = |feature: usize| {
        let column = &block.column(feature)[..rows];
        let mut squares = [0.0; 2];
        for (fold, squares) in squares.iter_mut().enumerate() {
            let fold = RowSet { only: Some(fold as u8), ..RowSet::LABELLED };
            let runs =
                layout.own().runs(fold).map(|run| block.kernels.dot(&column[run.clone()], &column[run]));
            *squares = runs.sum::<f64>() / layout.own().count(fold);
        }
        leverages.iter_mut().zip(column).for_each(|(leverage, value)| *leverage += value * value);
        squares[0].min(squares[1]) >= LEAST_VARIANCE * block.kernels.dot(column, column) / rows as f64
    };
    (0..block.features).all(is_spread)
        && leverages.iter().copied().fold(0.0, worse) <= MOST_LEVERAGE * rows as f64
}
