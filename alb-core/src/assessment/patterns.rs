//! What the held-out rows of a common pattern say beyond the small model: whether the fallback predicts them better,
//! and how their errors are distributed. On real data, who has a block often says something about both.
//!
//! A pattern's first holder has all of its rows and scores, and speaks for it.

use crate::assessment::predictions::{FALLBACK, Prediction, Scored, counted};
use crate::data::patterns::{Run, by_pattern};
use crate::data::prepared::PreparedData;
use crate::model::family::{Exposure, deviance};
use crate::numeric::scalar::{each, reciprocal};
use crate::types::assessment::{CommonPattern, Forecaster};
use crate::types::error::Error;
use crate::types::options::Family;
use crate::types::risk::Hazard;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use core::cmp::Reverse;

const MOST_PATTERNS: usize = 16;

/// The fewest rows of a common pattern.
pub const COMMON: u64 = 50;

/// The fallback's shares that are tried, and the deviance that it must save for a whole one.
const SHARES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
const CHARGE: f64 = 2.0;

/// The limits of a normal error, and the shares of errors below them.
pub const NORMAL_LIMITS: [f64; 2] = [-1.959_963_984_540_054, 1.959_963_984_540_054];
const TAILS: [f64; 2] = [0.025, 0.975];

/// Far quantiles of few rows are noisy. So all rows' lean on the normal's, and a pattern's on all rows', by this many
/// rows' worth.
const PRIOR_ROWS: f64 = 100.0;

/// All rows' errors are counted in so many bins of their inverse hyperbolic sine, out to this on either side.
const ERROR_BINS: usize = 128;
const REACH: f64 = 3.2;

pub type Patterns = heapless::Vec<CommonPattern, MOST_PATTERNS>;

/// The rows of a pattern if this party speaks for it, and otherwise none.
fn spoken_for<'d>(data: &'d PreparedData, holders: u64) -> impl Iterator<Item = usize> + Clone + 'd {
    let is_first = holders.trailing_zeros() as usize == data.layout.party;
    data.runs.iter().filter(move |run| is_first && run.holders == holders).flat_map(Run::rows)
}

/// Finds the commonest patterns of all parties.
pub async fn agree<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
) -> Result<Patterns, Error> {
    type List = heapless::Vec<(u64, u64), MOST_PATTERNS>;
    let enter = |list: &mut List, entry @ (rows, holders): (u64, u64)| {
        let place =
            list.partition_point(|&(other, theirs)| (Reverse(other), theirs) < (Reverse(rows), holders));
        if rows >= COMMON && place < MOST_PATTERNS {
            list.truncate(MOST_PATTERNS - 1);
            let _ = list.insert(place, entry);
        }
    };
    let (mut own, mut all) = (List::new(), List::new());
    for runs in
        by_pattern(data.runs).filter(|runs| runs[0].holders.trailing_zeros() as usize == data.layout.party)
    {
        enter(&mut own, (runs.iter().map(|run| run.rows().len() as u64).sum(), runs[0].holders));
    }
    channel.all_gather(&own, |_, list| list.iter().for_each(|&entry| enter(&mut all, entry))).await?;
    let pattern = |&(rows, holders)| CommonPattern { holders, rows, fallback: 0.0, limits: NORMAL_LIMITS };
    Ok(all.iter().map(pattern).collect())
}

/// Chooses the fallback's share in each pattern. The `predictions` are those without it.
pub async fn choose_shares<L: Link>(
    channel: &mut Channel<'_, L>,
    scored: Scored<'_>,
    (forecaster, hazards): (&Forecaster<'_>, &[Hazard]),
    predictions: &[Prediction],
    patterns: &mut Patterns,
) -> Result<(), Error> {
    let PreparedData { layout, options, timeline, .. } = scored.data;
    let exposure = |row: usize| {
        let cumulative = timeline.moments.get(row).map_or(0.0, |moment| {
            let period = moment.period as usize;
            let start = period.checked_sub(1).map_or(0.0, |before| hazards[before].hazard);
            start + f64::from(moment.share) * (hazards[period].hazard - start)
        });
        Exposure { cumulative, log_rate: 0.0 }
    };
    let choose = |&CommonPattern { holders, .. }: &CommonPattern| {
        let mut losses = SHARES.map(|share| CHARGE * share);
        for row in spoken_for(scored.data, holders).filter(|_| holders != layout.fitting) {
            let Prediction { value, spread, .. } = predictions[row];
            let sum: f64 = each(holders).map(|party| scored.at(party, row)[FALLBACK]).sum();
            let weight = if options.family == Family::Gaussian { reciprocal(spread * spread) } else { 1.0 };
            for (loss, share) in losses.iter_mut().zip(SHARES) {
                let mixed = value + share * (forecaster.fallback_baseline + sum - value);
                *loss += weight * deviance(options.family, layout.response[row], mixed, exposure(row));
            }
        }
        SHARES.into_iter().zip(losses).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |(share, _)| share)
    };
    let mut shares: heapless::Vec<f64, MOST_PATTERNS> = patterns.iter().map(choose).collect();
    channel.sum(&mut shares).await?;
    patterns.iter_mut().zip(shares).for_each(|(pattern, share)| pattern.fallback = share);
    Ok(())
}

/// Sets each pattern's limits from the quantiles of a numeric response's standardized errors, and returns those of all
/// rows. `room` has a number for each row.
pub async fn set_limits<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    predictions: &[Prediction],
    room: &mut [f64],
    patterns: &mut Patterns,
) -> Result<[f64; 2], Error> {
    let error = |row: usize| {
        (data.layout.response[row] - predictions[row].value) * reciprocal(predictions[row].spread)
    };
    let (width, mut counts) = (2.0 * REACH / ERROR_BINS as f64, [0.0; ERROR_BINS]);
    for (row, weight) in counted(data, 0) {
        counts[(((libm::asinh(error(row)) + REACH) / width) as usize).min(ERROR_BINS - 1)] += weight;
    }
    channel.sum(&mut counts).await?;
    let rows: f64 = counts.iter().sum();
    let found = TAILS.map(|tail| {
        let mut left = rank(tail, rows) + 0.5;
        let passed = counts.iter().map(|&count| {
            let share = if count > 0.0 { (left / count).clamp(0.0, 1.0) } else { f64::from(left > 0.0) };
            left -= count;
            share
        });
        libm::sinh(passed.sum::<f64>() * width - REACH)
    });
    let pooled = lean(found, rows, NORMAL_LIMITS);

    let mut own = |&CommonPattern { holders, .. }: &CommonPattern| {
        let rows =
            room.iter_mut().zip(spoken_for(data, holders)).map(|(slot, row)| *slot = error(row)).count();
        if rows == 0 {
            return [0.0; 2];
        }
        room[..rows].sort_unstable_by(f64::total_cmp);
        let found = TAILS.map(|tail| {
            let rank = rank(tail, rows as f64);
            let (below, beyond) = (rank as usize, rank - libm::floor(rank));
            (1.0 - beyond) * room[below] + beyond * room[(below + 1).min(rows - 1)]
        });
        lean(found, rows as f64, pooled)
    };
    let mut limits: heapless::Vec<[f64; 2], MOST_PATTERNS> = patterns.iter().map(&mut own).collect();
    channel.sum(limits.as_flattened_mut()).await?;
    patterns.iter_mut().zip(limits).for_each(|(pattern, limits)| pattern.limits = limits);
    Ok(pooled)
}

/// The place, from 0, among so many sorted errors below which a new one falls with probability `tail`.
fn rank(tail: f64, rows: f64) -> f64 {
    (tail * (rows + 1.0) - 1.0).min(rows - 1.0).max(0.0)
}

fn lean(found: [f64; 2], rows: f64, prior: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|end| (rows * found[end] + PRIOR_ROWS * prior[end]) / (rows + PRIOR_ROWS))
}
