//! Compares the predictions with the responses, in groups of similar predictions.

use crate::assessment::performance::totals;
use crate::assessment::predictions::{Prediction, counted};
use crate::assessment::ranking::{Bins, MOST_BINS};
use crate::assessment::rule::mean_survival;
use crate::data::layout::Totals;
use crate::data::prepared::PreparedData;
use crate::numeric::scalar::reciprocal;
use crate::types::assessment::CalibrationGroup;
use crate::types::error::Error;
use crate::types::options::Family;
use crate::types::outcome::Estimate;
use crate::types::risk::{Hazard, probability};
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::message::Scalars;
use bytemuck::{Pod, Zeroable};

const MOST_GROUPS: usize = 10;

/// A group has about this many rows or more, and never under half as many unless it is the only one.
const GROUP_ROWS: f64 = 40.0;

pub type Groups = heapless::Vec<CalibrationGroup, MOST_GROUPS>;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct GroupSums {
    responses: Totals,
    predicted: f64,
}

impl Scalars for GroupSums {}

/// One period of a group's life table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Interval {
    events: f64,
    /// Someone who is censored in it counts in part.
    at_risk: f64,
}

impl Scalars for Interval {}

/// Returns the groups and, for a Cox model with these `hazards`, the time up to which they count events: the end of
/// the period that has the middle event. `room` is that of a ranking.
pub async fn calibrate<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    (predictions, hazards): (&[Prediction], &[Hazard]),
    room: &mut [f64],
) -> Result<(Groups, Option<f64>), Error> {
    let rows = counted(data, 0).map(|(row, weight)| (row, weight, predictions[row].value));
    let (bins, mut counts) = (Bins::new(&totals(channel, rows.clone()).await?), [0.0; MOST_BINS]);
    rows.clone().for_each(|(_, weight, at)| counts[bins.of(at)] += weight);
    channel.sum(&mut counts[..bins.count]).await?;
    let group_of = group(&counts);

    let periods = data.timeline.periods;
    let half = periods.last().map_or(0.0, |last| last.events / 2.0);
    let followed = periods.len().min(periods.partition_point(|end| end.events < half) + 1);
    let horizon = periods[..followed].last().map(|end| end.time);
    let mut sums = [GroupSums::default(); MOST_GROUPS];
    let sums = &mut sums[..=group_of[MOST_BINS - 1]];
    let tables: &mut [Interval] = bytemuck::cast_slice_mut(&mut room[..2 * followed * sums.len()]);
    tables.fill(Interval::zeroed());
    for (row, weight, at) in rows {
        let (group, response) = (group_of[bins.of(at)], data.layout.response[row]);
        sums[group].responses.add_weighted(weight, response);
        sums[group].predicted += weight
            * match horizon {
                Some(time) => 1.0 - mean_survival(hazards, at, predictions[row].unknown, time),
                None if data.options.family == Family::Binomial => probability(at),
                None => at,
            };
        let Some(moment) = data.timeline.moments.get(row) else { continue };
        let table = &mut tables[group * followed..][..followed];
        table.iter_mut().take(moment.period as usize).for_each(|interval| interval.at_risk += weight);
        if let Some(last) = table.get_mut(moment.period as usize) {
            last.events += weight * response;
            last.at_risk += weight * response.max(moment.share.into());
        }
    }
    channel.sum(sums).await?;
    channel.sum(tables).await?;

    let groups =
        sums.iter().enumerate().map(|(group, GroupSums { responses, predicted })| CalibrationGroup {
            rows: libm::round(responses.count) as u64,
            predicted: predicted / responses.count,
            observed: match horizon {
                Some(_) => risk(&tables[group * followed..][..followed]),
                None => Estimate {
                    value: responses.mean(),
                    std_error: libm::sqrt(responses.variance() / responses.count),
                },
            },
        });
    Ok((groups.collect(), horizon))
}

/// Joins neighbouring bins into groups of about equal counts, and gives each bin's.
fn group(counts: &[f64; MOST_BINS]) -> [usize; MOST_BINS] {
    let all: f64 = counts.iter().sum();
    let size = all / libm::floor(all / GROUP_ROWS).clamp(1.0, MOST_GROUPS as f64);
    let (mut group, mut opened, mut passed) = (0, 0.0, 0.0);
    counts.map(|count| {
        let is_due = passed + count / 2.0 >= (group + 1) as f64 * size && group + 1 < MOST_GROUPS;
        if is_due && f64::min(passed - opened, all - passed) >= size / 2.0 {
            (group, opened) = (group + 1, passed);
        }
        passed += count;
        group
    })
}

/// A life table's probability of an event, with Greenwood's standard error.
fn risk(table: &[Interval]) -> Estimate {
    let (mut survival, mut variance) = (1.0, 0.0);
    for Interval { events, at_risk } in table {
        survival *= (1.0 - events * reciprocal(*at_risk)).max(0.0);
        variance += events * reciprocal(at_risk * (at_risk - events));
    }
    Estimate { value: 1.0 - survival, std_error: survival * libm::sqrt(variance) }
}
