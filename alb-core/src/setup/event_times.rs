//! Places a party's survival times among the events of all parties.

use crate::data::timeline::{Moment, PeriodEnd};
use crate::numeric::arena::{Arena, piece};
use crate::numeric::sort;
use crate::privacy::released::Released;
use crate::types::bounds::MAX_PERIODS;
use crate::types::error::Error;
use crate::wire::channel::{Channel, LEAST_CAPACITY};
use crate::wire::link::Link;
use crate::wire::message::{Kind, NUMBER};
use core::f64::consts::PI;

/// A period has this many events on average, or more.
const EVENTS_PER_PERIOD: usize = 10;

/// A message's times leave room for their count.
const PER_MESSAGE: usize = LEAST_CAPACITY / NUMBER - 1;

pub const fn workspace(rows: usize) -> usize {
    2 * piece::<u32>(rows)
}

/// Whether a survival response is an event, and not a censored time.
pub fn is_event(response: f64) -> bool {
    !response.is_nan() && response.is_sign_positive()
}

/// Fills in each row's moment, and returns the periods. `counts` says which rows this party speaks for.
pub async fn place<'p, L: Link>(
    channel: &mut Channel<'_, L>,
    response: Released<'_>,
    counts: &dyn Fn(usize) -> bool,
    moments: &mut [Moment],
    periods: &'p mut [PeriodEnd],
    arena: &mut Arena<'_>,
) -> Result<&'p [PeriodEnd], Error> {
    let time = |row: u32| response[row as usize].abs();
    let by_time = arena.take::<u32>(moments.len());
    sort::by_key(
        by_time,
        &|row| [time(row as u32).to_bits(), 0],
        arena.temporary().take(sort::room(moments.len())),
    );
    let events = arena.take::<u32>(moments.len());
    let own = by_time.iter().filter(|&&row| is_event(response[row as usize]) && counts(row as usize));
    let count = events.iter_mut().zip(own).map(|(slot, &row)| *slot = row).count();
    let events = &events[..count];

    // A message that is not full ends a party's list.
    for first in (0..=count).step_by(PER_MESSAGE) {
        let rows = &events[first..count.min(first + PER_MESSAGE)];
        let len = channel.compose(|body| {
            body.value(&rows.len())?;
            body.individuals(response, rows)
        })?;
        channel.broadcast(Kind::EventTimes, len).await?;
    }
    // Until the running sums below, a row holds only the increments since the row before it.
    let (mut total, mut tally) = (0usize, |event: f64| {
        let from = by_time.partition_point(|&row| time(row) < event);
        let after = by_time.partition_point(|&row| time(row) <= event);
        if let Some(&row) = by_time.get(after) {
            moments[row as usize].earlier = moments[row as usize].earlier.saturating_add(1);
        }
        if let Some(&row) = by_time.get(from).filter(|_| from < after) {
            moments[row as usize].tied = moments[row as usize].tied.saturating_add(1);
        }
    });
    events.iter().for_each(|&row| tally(time(row)));
    total += count;
    for peer in channel.peers() {
        let mut count = PER_MESSAGE;
        while count == PER_MESSAGE {
            let mut message = channel.receive(peer, Kind::EventTimes).await?;
            count = message.value::<usize>()?.min(PER_MESSAGE);
            message.numbers(count)?.for_each(&mut tally);
            message.finish()?;
            total = total.saturating_add(count);
        }
    }
    let mut earlier = 0u32;
    for rows in by_time.chunk_by(|&a, &b| time(a) == time(b)) {
        let first = moments[rows[0] as usize];
        earlier = earlier.saturating_add(first.earlier);
        rows.iter().for_each(|&row| moments[row as usize] = Moment { earlier, ..first });
    }

    // Periods are short at both ends, where the risk sets change fastest, and never split tied events.
    let count = total.div_ceil(EVENTS_PER_PERIOD).clamp(1, MAX_PERIODS);
    let through = |row: u32| f64::from(moments[row as usize].earlier) + f64::from(moments[row as usize].tied);
    for (period, end) in periods[..count].iter_mut().enumerate() {
        let goal =
            libm::ceil(total as f64 * (1.0 - libm::cos(PI * (period + 1) as f64 / count as f64)) / 2.0);
        let last = events[..events.partition_point(|&row| through(row) <= goal)].last();
        *end = last.map_or(PeriodEnd::default(), |&row| PeriodEnd { events: through(row), time: time(row) });
    }
    channel.max(bytemuck::cast_slice_mut(&mut periods[..count])).await?;
    let mut kept = 0;
    for period in 0..count {
        if periods[period].events > if kept == 0 { 0.0 } else { periods[kept - 1].events } {
            periods[kept] = periods[period];
            kept += 1;
        }
    }
    let periods = &periods[..kept.max(1)];

    for (row, moment) in moments.iter_mut().enumerate() {
        // By Efron's rule, tied events leave the risk set one after another, in any order.
        let tied = f64::from(moment.tied);
        let passed =
            f64::from(moment.earlier) + if is_event(response[row]) { (tied + 1.0) / 2.0 } else { tied };
        let period = periods.partition_point(|end| end.events < passed).min(periods.len() - 1);
        let start = period.checked_sub(1).map_or(0.0, |before| periods[before].events);
        moment.period = period as u32;
        moment.share = ((passed - start) / (periods[period].events - start).max(1.0)) as f32;
    }
    Ok(periods)
}
