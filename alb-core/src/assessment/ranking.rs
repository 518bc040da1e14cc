//! The AUC and Harrell's concordance, from counts by risk and by period. No party sees all predictions, so none could
//! sort them.
//!
//! A pair is an event and an individual who outlasted it. A binary response has one period, which all others outlast.

use crate::data::layout::Totals;
use crate::data::prepared::PreparedData;
use crate::types::bounds::MAX_PERIODS;

/// A pair in one bin or one period counts as a tie, which moves the result by about the inverse square of their number.
/// So the root of the rows is enough bins, and this share of the events' root enough periods.
pub const MOST_BINS: usize = 64;
const FEWEST_BINS: usize = 16;
const PERIODS_PER_ROOT: f64 = 0.5;

/// Cuts predictions into bins of about equal counts, with finer ones far out, where the events are.
#[derive(Clone, Copy)]
pub struct Bins {
    pub count: usize,
    mean: f64,
    variance: f64,
}

impl Bins {
    pub fn new(predictions: &Totals) -> Self {
        let count = (libm::sqrt(predictions.count) as usize).clamp(FEWEST_BINS, MOST_BINS);
        Self { count, mean: predictions.mean(), variance: predictions.variance() }
    }

    pub fn of(&self, prediction: f64) -> usize {
        // The distribution function of Student's t with two degrees of freedom.
        let deviation = prediction - self.mean;
        let rank = (1.0 + deviation / libm::sqrt(deviation * deviation + 2.0 * self.variance)) / 2.0;
        ((rank * self.count as f64) as usize).min(self.count - 1)
    }
}

pub const ROOM: usize = MAX_PERIODS * (2 * MOST_BINS + 1);

pub struct Ranking<'r> {
    data: &'r PreparedData<'r>,
    bins: Bins,
    /// So many of the baseline's periods make one.
    merged: usize,
    /// For each period: by bin its events, by bin the others who outlast them, and the share of its events that each
    /// of those events outlasts, in sum.
    pub counts: &'r mut [f64],
    pairs: f64,
    pub concordance: f64,
}

impl<'r> Ranking<'r> {
    /// Counts some rows, each given with its weight and its prediction. The parties must add up `counts` next.
    pub fn count(
        data: &'r PreparedData,
        bins: Bins,
        rows: impl Iterator<Item = (usize, f64, f64)>,
        room: &'r mut [f64],
    ) -> Self {
        let (periods, width) = (data.timeline.periods, 2 * bins.count + 1);
        let wanted = PERIODS_PER_ROOT * libm::sqrt(periods.last().map_or(0.0, |last| last.events));
        let merged = (periods.len() / (wanted as usize + 1)).max(1);
        let counts = &mut room[..periods.len().div_ceil(merged).max(1) * width];
        counts.fill(0.0);
        let ranking = Self { data, bins, merged, counts, pairs: 0.0, concordance: 0.0 };
        for (row, weight, prediction) in rows {
            let ((period, is_event, share), bin) = (ranking.place(row), bins.of(prediction));
            ranking.counts[..period * width]
                .chunks_mut(width)
                .for_each(|counts| counts[bins.count + bin] += weight);
            let counts = &mut ranking.counts[period * width..];
            counts[if is_event { 2 * bins.count } else { bins.count + bin }] += weight * share;
            counts[bin] += weight * f64::from(is_event);
        }
        ranking
    }

    /// A row's period, whether it is an event, and the share of that period's events that it has outlasted.
    fn place(&self, row: usize) -> (usize, bool, f64) {
        let (is_event, periods) = (self.data.layout.response[row] > 0.0, self.data.timeline.periods);
        let Some(moment) = self.data.timeline.moments.get(row) else {
            return (0, is_event, f64::from(!is_event));
        };
        let period = moment.period as usize / self.merged;
        let passed = |count: usize| {
            periods[..periods.len().min(count * self.merged)].last().map_or(0.0, |end| end.events)
        };
        let (start, end) = (passed(period), passed(period + 1));
        let outlasted = f64::from(moment.earlier) + if is_event { 0.0 } else { moment.tied.into() };
        (period, is_event, ((outlasted - start) / (end - start).max(1.0)).clamp(0.0, 1.0))
    }

    /// Works out the concordance from all parties' counts, and turns those into what [`Self::influence`] needs.
    pub fn conclude(&mut self) {
        let (bins, width, mut concordant) = (self.bins.count, 2 * self.bins.count + 1, 0.0);
        for counts in self.counts.chunks(width) {
            let (events, others, inner) = (&counts[..bins], &counts[bins..2 * bins], counts[2 * bins]);
            // Of two events in one short period, either is about as likely to come first.
            let mut below = inner / 2.0;
            for (events, others) in events.iter().zip(others) {
                concordant += events * (below + others / 2.0);
                below += others;
            }
            self.pairs += events.iter().sum::<f64>() * (below + inner / 2.0);
        }
        self.concordance = concordant / self.pairs;

        // Each count gives way to the concordant pairs that its partners make with one row, less their expectation.
        for counts in self.counts.chunks_mut(width) {
            let (events, others) = counts[..2 * bins].split_at_mut(bins);
            let [all_events, all_others] = [&*events, &*others].map(|counts| counts.iter().sum::<f64>());
            let (mut above, mut below) = (all_events, 0.0);
            for (events, others) in events.iter_mut().zip(others) {
                let as_event = below + *others / 2.0 - self.concordance * all_others;
                let as_other = above - *events / 2.0 - self.concordance * all_events;
                (above, below) = (above - *events, below + *others);
                (*events, *others) = (as_event, as_other);
            }
        }
    }

    pub fn influence(&self, row: usize, prediction: f64) -> f64 {
        let ((period, is_event, share), bin) = (self.place(row), self.bins.of(prediction));
        let (bins, width) = (self.bins.count, 2 * self.bins.count + 1);
        let earlier: f64 = self.counts.chunks(width).take(period).map(|counts| counts[bins + bin]).sum();
        let own = &self.counts[period * width..];
        let within = if is_event {
            own[bin] + 2.0 * own[2 * bins] * (0.5 - self.concordance)
        } else {
            share * own[bins + bin]
        };
        (earlier + within) / self.pairs
    }
}
