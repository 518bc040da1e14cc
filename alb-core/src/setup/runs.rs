//! Cuts the labelled rows into runs, and adds rows that stand in for individuals whom no fitting party holds.
//!
//! Those individuals have only a response, but without them a study that measures its extreme cases would look
//! as if all cases were extreme. Their holder sends sums, and the first fitting party counts the stand-ins.

use crate::data::layout::Totals;
use crate::data::patterns::{Run, class_of};
use crate::data::timeline::Moment;
use crate::numeric::arena::{Arena, LINE, piece, total};
use crate::numeric::scalar::reciprocal;
use crate::numeric::sort;
use crate::privacy::released::ReleasedBuffer;
use crate::types::bounds::MAX_PERIODS;
use crate::types::error::Error;
use crate::types::options::{Family, Options};
use crate::wire::channel::Channel;
use crate::wire::link::Link;

/// A party's sums should cover this many rows. Where its share would be smaller, several holders count each row.
const ROWS_TO_HIDE_IN: f64 = 20.0;

/// The stand-ins of one fold: two that match the mean and variance, or one for each outcome and period.
const fn per_fold(family: Family) -> usize {
    if matches!(family, Family::Cox) { 2 * MAX_PERIODS } else { 2 }
}

/// A party's rows, with room for the stand-ins after them.
pub const fn extended(rows: usize, options: &Options) -> usize {
    (rows.next_multiple_of(LINE) + per_fold(options.family) * options.folds).next_multiple_of(LINE)
}

pub const fn most_runs(rows: usize, parties: usize, options: &Options) -> usize {
    let patterns = if parties < 16 { options.folds << parties.saturating_sub(1) } else { rows };
    (if patterns < rows { patterns } else { rows }) + per_fold(options.family) * options.folds
}

/// Apart from the room for a sort.
pub const fn workspace(rows: usize, parties: usize, options: &Options) -> usize {
    let runs = most_runs(rows, parties, options);
    total(&[
        piece::<u32>(runs),
        piece::<Run>(runs),
        piece::<Totals>(per_fold(options.family) * options.folds),
    ])
}

/// A labelled row of this party, in the order of the fit.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    /// Its fitting holders.
    pub holders: u64,
    pub fold: usize,
}

/// Writes this party's runs, and returns their number. `places` has its labelled rows.
pub async fn cut<L: Link>(
    channel: &mut Channel<'_, L>,
    fitting: u64,
    places: impl Iterator<Item = Place>,
    runs: &mut [Run],
    arena: &mut Arena<'_>,
) -> Result<usize, Error> {
    let party = channel.endpoint.party;
    let (mut places, mut count) = (places.enumerate().filter(|_| fitting >> party & 1 == 1).peekable(), 0);
    while let Some((start, place)) = places.next() {
        let len = 1 + core::iter::from_fn(|| places.next_if(|(_, next)| *next == place)).count();
        runs[count] =
            Run::new(place.holders, (class_of(place.holders, fitting), place.fold), start..start + len, 1.0);
        count += 1;
    }
    let runs = &mut runs[..count];
    let arena = &mut arena.temporary();
    let (order, unsorted) = (arena.take::<u32>(count), arena.take::<Run>(count));
    unsorted.copy_from_slice(runs);
    sort::by_key(order, &|run| [runs[run].holders, runs[run].fold() as u64], arena.take(sort::room(count)));
    runs.iter_mut().zip(order).for_each(|(run, place)| *run = unsorted[*place as usize]);
    let share: f64 =
        runs.iter().map(|run| run.rows().len() as f64 / f64::from(run.holders.count_ones())).sum();
    let mut counters = [libm::ceil(ROWS_TO_HIDE_IN * reciprocal(share))];
    channel.max(&mut counters).await?;
    runs.iter_mut().for_each(|run| run.share_out(party, (counters[0] as usize).max(1)));
    Ok(count)
}

/// The rows after a party's own.
pub struct StandIns<'s, 'a> {
    pub first_row: usize,
    pub response: &'s mut ReleasedBuffer<'a>,
    pub moments: &'s mut [Moment],
    pub runs: &'s mut [Run],
}

impl StandIns<'_, '_> {
    /// Sums up the `unheld` rows and folds of all parties, and writes a run for each stand-in. Returns
    /// their number.
    pub async fn gather<L: Link>(
        self,
        channel: &mut Channel<'_, L>,
        options: &Options,
        unheld: impl Iterator<Item = (usize, usize)>,
        arena: &mut Arena<'_>,
    ) -> Result<usize, Error> {
        let (width, numeric) = (per_fold(options.family), options.family == Family::Gaussian);
        let cells = arena.zeroed::<Totals>(width * options.folds);
        for (row, fold) in unheld {
            let (y, moment) =
                (self.response.released()[row], self.moments.get(row).copied().unwrap_or_default());
            if numeric {
                cells[width * fold..][..width].iter_mut().for_each(|cell| cell.add(y));
            } else {
                cells[width * fold + 2 * moment.period as usize + y as usize].add(moment.share.into());
            }
        }
        channel.sum(cells).await?;
        let mut count = 0;
        for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.count > 0.0) {
            let (row, mean, side) = (self.first_row + count, cell.sum / cell.count, (index % 2) as f64);
            let spread = libm::sqrt((cell.squares / cell.count - mean * mean).max(0.0));
            self.response.update(row, |_| if numeric { mean + (2.0 * side - 1.0) * spread } else { side });
            if let Some(moment) = self.moments.get_mut(row) {
                *moment =
                    Moment { period: (index % width / 2) as u32, share: mean as f32, ..Moment::default() };
            }
            let weight = if numeric { cell.count / 2.0 } else { cell.count };
            self.runs[count] = Run::stand_in(index, index / width, row, weight);
            count += 1;
        }
        Ok(count)
    }
}
