//! From a group's estimates and their influences to one chi-squared statistic.

use crate::data::prepared::PreparedData;
use crate::inference::pilot::REPLICATES;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::{Cholesky, axpy, dot, packed, pairs, triangle};
use crate::numeric::scalar::hash;
use crate::types::error::Error;
use crate::types::outcome::{Estimate, JointTest};
use crate::wire::channel::Channel;
use crate::wire::link::Link;

/// The most members whose influences are kept apart. More are added up at random, which keeps enough of their
/// correlations for the variance of a sum of squares.
pub const MOST_SLOTS: usize = 256;

/// No influence counts as having more leverage than this.
const MOST_LEVERAGE: f64 = 0.5;

pub struct QuadraticForm<'a> {
    data: &'a PreparedData<'a>,
    /// The entries of a slot: one for each labelled row, and then one for each replicate of the small model.
    len: usize,
    slots: usize,
    is_sketched: bool,
    members: usize,
    /// The sum of the squared estimates, each over its standard error.
    squares: f64,
    /// One of those for each slot.
    ratios: &'a mut [f64],
    /// The influences on each, weighted so that the parties' sums over their entries add up to sums over all.
    influences: &'a mut [f64],
    /// Each entry's share in such sums.
    shares: &'a mut [f64],
    /// Each entry's squared influences, added over the members.
    leverages: &'a mut [f64],
    entering: &'a mut [f64],
    correlations: &'a mut [f64],
    factor: &'a mut [f64],
}

impl<'a> QuadraticForm<'a> {
    pub const fn workspace(rows: usize) -> usize {
        total(&[
            piece::<f64>(rows + REPLICATES).saturating_mul(MOST_SLOTS + 3),
            piece::<f64>(MOST_SLOTS),
            piece::<f64>(triangle(MOST_SLOTS)),
            piece::<f64>(MOST_SLOTS * MOST_SLOTS),
        ])
    }

    /// For at most so many members, with influences on this party's first `rows`.
    pub fn new(data: &'a PreparedData<'a>, rows: usize, members: usize, arena: &mut Arena<'a>) -> Self {
        let (len, slots) = (rows + REPLICATES, members.min(MOST_SLOTS));
        let shares = arena.zeroed::<f64>(len);
        for run in data.runs.iter().filter(|run| run.holders != 0 && run.rows().end <= rows) {
            shares[run.counted()].fill(run.weight);
        }
        shares[rows..].fill(f64::from(data.layout.is_first()));
        Self {
            data,
            len,
            slots,
            is_sketched: members > slots,
            members: 0,
            squares: 0.0,
            ratios: arena.zeroed(slots),
            influences: arena.zeroed(slots * len),
            shares,
            leverages: arena.zeroed(len),
            entering: arena.take(len),
            correlations: arena.zeroed(triangle(slots)),
            factor: arena.take(slots * slots),
        }
    }

    /// Takes in a member, whose influences `write` gives.
    pub fn add(&mut self, Estimate { value, std_error }: Estimate, write: impl FnOnce(&mut [f64])) {
        if !(std_error > 0.0 && (value + std_error).is_finite()) {
            return;
        }
        write(self.entering);
        let random = if self.is_sketched { hash(0, self.members as u64) } else { self.members as u64 };
        let (slot, sign) =
            ((random % self.slots as u64) as usize, if random >> 63 == 0 { 1.0 } else { -1.0 });
        axpy(&mut self.influences[slot * self.len..], sign / std_error, self.entering);
        for (leverage, influence) in self.leverages.iter_mut().zip(&*self.entering) {
            *leverage += (influence / std_error) * (influence / std_error);
        }
        self.ratios[slot] = value / std_error;
        self.squares += self.ratios[slot] * self.ratios[slot];
        self.members += 1;
    }

    /// The test, unless there is no member. It goes by the inverse of the members' correlation matrix, or else by their
    /// sum of squares.
    pub async fn conclude<L: Link>(
        mut self,
        channel: &mut Channel<'_, L>,
        is_inverted: bool,
        is_wald: bool,
    ) -> Result<Option<JointTest>, Error> {
        let kernels = self.data.block.kernels;
        for (a, influences) in self.influences.chunks(self.len).enumerate() {
            kernels.multiply(self.entering, influences, self.shares);
            for (b, other) in self.influences.chunks(self.len).enumerate().take(a + 1) {
                self.correlations[packed(a, b)] = kernels.dot(self.entering, other);
            }
        }
        channel.sum(self.correlations).await?;
        let (statistic, df) = if is_inverted { self.whiten() } else { (self.squares, self.members as f64) };
        let sum = |term: fn(f64) -> f64| {
            self.leverages.iter().zip(&*self.shares).map(|(&leverage, share)| share * term(leverage)).sum()
        };
        let mut sums: [f64; 2] = [sum(|h| h * h), sum(|h| h / (1.0 - h.min(MOST_LEVERAGE)))];
        channel.sum(&mut sums).await?;
        let [own_squares, left_out] = sums;

        let test = if is_wald {
            // The inverse of an estimated matrix is too large, by what leaving each individual out shows. One member's
            // worth of that stays, as it does in an interval.
            JointTest { statistic: statistic / (1.0 + (left_out / df - 1.0) * (df - 1.0) / df), df }
        } else if is_inverted {
            // An individual's product with itself is no source of variance.
            let spread = libm::sqrt((1.0 - own_squares / df).max(MOST_LEVERAGE));
            JointTest { statistic: (df + (statistic - df) / spread).max(0.0), df }
        } else {
            // Satterthwaite's scaled chi-squared variable has the same mean and variance.
            let across =
                pairs(self.slots).filter(|(a, b)| a != b).map(|(a, b)| self.correlations[packed(a, b)]);
            let all = df + 2.0 * across.map(|correlation| correlation * correlation).sum::<f64>();
            let scale = (all - own_squares).max(MOST_LEVERAGE * df) / df;
            JointTest { statistic: statistic / scale, df: df / scale }
        };
        Ok(Some(test).filter(|test| test.df > 0.0 && test.statistic.is_finite()))
    }

    /// Returns the ratios' squared length under the inverse of their correlation matrix, and its rank. The leverages
    /// become the influences' squared lengths.
    fn whiten(&mut self) -> (f64, f64) {
        let (size, correlations) = (self.members, &*self.correlations);
        let cholesky = Cholesky::new(self.factor, size, |a, b| correlations[packed(a, b)]);
        let (mut vector, mut solved) = ([0.0; MOST_SLOTS], [0.0; MOST_SLOTS]);
        let mut length = |vector: &[f64]| {
            solved[..size].copy_from_slice(&vector[..size]);
            cholesky.solve(&mut solved);
            dot(&solved[..size], vector)
        };
        for (entry, leverage) in
            self.leverages.iter_mut().enumerate().filter(|&(entry, _)| self.shares[entry] > 0.0)
        {
            (0..size).for_each(|member| vector[member] = self.influences[member * self.len + entry]);
            *leverage = length(&vector);
        }
        // The standard errors may allow for more than the influences show, so those give the correlations only.
        (0..size).for_each(|a| vector[a] = self.ratios[a] * libm::sqrt(correlations[packed(a, a)]));
        let statistic = length(&vector);
        (statistic, (0..size).filter(|&member| !cholesky.dependence(member, &mut vector)).count() as f64)
    }
}
