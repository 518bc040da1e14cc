//! The exact baseline hazard of Cox's partial likelihood, with Efron's rule for ties.
//!
//! The events of all parties are numbered in order of time. Each has a risk set, of which every party sums its part.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::model::family::relative_hazard;
use crate::model::scores::ScoreValues;
use crate::numeric::scalar::{each, reciprocal};
use crate::types::error::Error;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use core::ops::Range;

/// The events whose risk sets are summed together.
const EVENTS_AT_ONCE: usize = 4096;

/// The room that [`cumulative_hazards`] needs.
pub const ROOM: usize = 2 * (EVENTS_AT_ONCE + 1);

/// The events at which a row is wholly at risk, and the tied ones through which an event's own risk fades out.
fn at_risk(data: &PreparedData, row: usize) -> (Range<usize>, Range<usize>) {
    let moment = data.timeline.moments[row];
    let (earlier, end) =
        (moment.earlier as usize, (moment.earlier as usize).saturating_add(moment.tied as usize));
    if data.layout.response[row] > 0.0 && moment.tied > 1 {
        (0..earlier, earlier..end)
    } else {
        (0..end, end..end)
    }
}

/// Writes each row's cumulative baseline hazard, with absent predictors at zero.
pub async fn cumulative_hazards<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    (values, rows): (ScoreValues<'_>, RowSet),
    hazards: &mut [f64],
    room: &mut [f64],
) -> Result<(), Error> {
    let events = data.layout.totals_of(rows).sum as usize;
    let runs = || data.runs.iter().filter(move |run| run.is_in(rows));
    hazards.fill(0.0);
    for first in (0..events).step_by(EVENTS_AT_ONCE) {
        let len = EVENTS_AT_ONCE.min(events - first);
        let (constant, slope) = room[..2 * (len + 1)].split_at_mut(len + 1);
        let local = |event: usize| event.clamp(first, first + len) - first;
        constant.fill(0.0);
        slope.fill(0.0);
        // Entry i + 1 first holds how the sums for event i exceed those for the next.
        for (run, row) in runs().flat_map(|run| run.counted().map(move |row| (run, row))) {
            let predictor = each(run.holders).map(|party| values.predictor(party, row));
            let (risk, (whole, fading)) = (run.weight * relative_hazard(predictor.sum()), at_risk(data, row));
            constant[local(whole.end)] += risk;
            if !fading.is_empty() {
                let rate = risk / fading.len() as f64;
                for (end, rate) in [(fading.end, rate), (fading.start, -rate)] {
                    constant[local(end)] += rate * fading.end as f64;
                    slope[local(end)] += rate;
                }
            }
        }
        let mut sums = (0.0, 0.0);
        for place in (1..=len).rev() {
            sums = (sums.0 + constant[place], sums.1 + slope[place]);
            constant[place] = sums.0 - sums.1 * (first + place - 1) as f64;
        }
        channel.sum(&mut constant[1..]).await?;

        // From here on they hold the running sums of the hazard, and of that times the event's number.
        (constant[0], slope[0]) = (0.0, 0.0);
        for place in 1..=len {
            let hazard = reciprocal(constant[place]);
            constant[place] = constant[place - 1] + hazard;
            slope[place] = slope[place - 1] + hazard * (first + place - 1) as f64;
        }
        for row in runs().flat_map(|run| run.rows()) {
            let (whole, fading) = at_risk(data, row);
            let over = |sums: &[f64]| sums[local(fading.end)] - sums[local(fading.start)];
            let faded = (fading.end as f64 * over(constant) - over(slope)) * reciprocal(fading.len() as f64);
            hazards[row] += constant[local(whole.end)] + faded;
        }
    }
    Ok(())
}
