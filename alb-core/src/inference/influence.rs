//! From a precision column to an estimate and its variance.
//!
//! An individual can be held by several parties, so they add their shares of its influence before anyone squares it.
//! That is what accounts for the overlaps.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::inference::allowances::Allowances;
use crate::inference::columns::PrecisionColumns;
use crate::inference::pilot::{Estimator, Pilot, REPLICATES};
use crate::inference::plan::interval_rows;
use crate::model::completion::Table;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::dot;
use crate::numeric::kernels::scatter;
use crate::numeric::scalar::reciprocal;
use crate::privacy::released::ReleasedBuffer;
use crate::solver::batch::{Batch, Scratch};
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::outcome::Estimate;
use crate::wire::link::Link;
use crate::wire::message::{Kind, Scalars};
use crate::wire::rounding::Rounding;
use bytemuck::{Pod, Zeroable};

/// Student's squared 97.5% quantile exceeds the normal one by about this share, over the degrees of freedom.
const STUDENT: f64 = 2.5;

/// Shares travel rounded to this part of their root mean square. The parties' shares may nearly cancel, so it is fine.
const STEP: f64 = 1e-3;

/// What one estimator of the gradient gives for one target: a party's part, or the sum of all.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Part {
    value: f64,
    /// The sum of its influences times those under each estimator.
    products: [f64; 2],
    /// The sum of its influences times those through the pilot's multiples.
    with_multiples: f64,
    /// How each replicate of the small model shifts it.
    shifts: [f64; REPLICATES],
}

impl Scalars for Part {}

/// What a batch needs to turn its columns into estimates.
#[derive(Default)]
pub struct Influences<'a> {
    /// One for each estimator and lane.
    parts: &'a mut [Part],
    allowances: &'a mut [Allowances],
    /// For each estimator, lane and row, the individual's influence.
    values: &'a mut [f64],
    lanes: usize,
}

impl<'a> Influences<'a> {
    pub const fn workspace(rows: usize, lanes: usize) -> usize {
        total(&[
            piece::<Part>(2 * lanes),
            piece::<Allowances>(lanes),
            piece::<f64>(rows.saturating_mul(2 * lanes)),
        ])
    }

    pub fn new(rows: usize, lanes: usize, arena: &mut Arena<'a>) -> Self {
        Self {
            parts: arena.take(2 * lanes),
            allowances: arena.take(lanes),
            values: arena.take(2 * lanes * rows),
            lanes,
        }
    }

    /// Adds up, over all parties, what the estimates of some targets need. `table` has the pilot's completed rows.
    pub async fn gather<L: Link>(
        &mut self,
        batch: &mut Batch<'_, L>,
        (pilot, table): (&Pilot<'_>, &Table<'_>),
        columns: &PrecisionColumns<'_>,
        targets: &[Option<usize>],
    ) -> Result<(), Error> {
        let data @ PreparedData { block, layout, .. } = batch.data;
        let (lanes, rows) = (targets.len(), pilot.estimators[0].contrast.len());
        self.lanes = lanes;
        let start = |estimator: usize, lane: usize| (estimator * lanes + lane) * rows;
        let mut influences = ReleasedBuffer::unwritten(self.values);
        let mut levers = [0.0; MAX_BATCH];
        for (lane, target) in targets.iter().enumerate() {
            let column = columns.column(lane);
            batch.scratch.predictor.set(block, 0..rows, column);
            let predictor = batch.scratch.predictor.released(block);
            // The pilot enters through its own coefficient, and through the noise that it shares with the column.
            let terms = column.iter().zip(pilot.coefficients).enumerate();
            let noise: f64 = terms.map(|(feature, (theta, x))| theta * x * block.within_noise(feature)).sum();
            let own = target.map_or(0.0, |target| pilot.coefficients[target]);
            levers[lane] = own + noise;
            for (index, estimator) in pilot.estimators.iter().enumerate() {
                let share = &mut influences.rows_mut()[start(index, lane)..][..estimator.contrast.len()];
                self.parts[index * lanes + lane] =
                    own_part(data, (pilot, table), estimator, levers[lane], &predictor, share);
                if index == 0 {
                    self.allowances[lane] =
                        Allowances::new(data, (pilot, table), share, (columns, lane), own);
                }
                share.iter_mut().zip(estimator.contrast).for_each(|(share, contrast)| *share *= contrast);
            }
        }

        let sets = [interval_rows(&data.options).labelled(), RowSet::COMPLETE];
        let sets = sets.into_iter().enumerate().take(pilot.estimators.len());
        let share = |index: usize, lane| {
            influences
                .released()
                .part(start(index, lane)..start(index, lane) + pilot.estimators[index].contrast.len())
        };
        for (index, set) in sets.clone() {
            let rounding = |lane| {
                let (largest, squares) = block.kernels.measure(&share(index, lane));
                Rounding::fitting(largest, STEP * libm::sqrt(squares / rows as f64))
            };
            let roundings: heapless::Vec<_, MAX_BATCH> = (0..lanes).map(rounding).collect();
            for peer in batch.channel.peers() {
                let len = batch.channel.compose(|body| {
                    (0..lanes).try_for_each(|lane| {
                        layout.write_rounded(
                            (body, block.kernels),
                            (share(index, lane), roundings[lane]),
                            peer,
                            set,
                        )
                    })
                })?;
                batch.channel.send(peer, Kind::Influences, len).await?;
            }
        }
        for (index, set) in sets {
            for peer in batch.channel.peers() {
                let mut message = batch.channel.receive(peer, Kind::Influences).await?;
                for lane in 0..lanes {
                    let sums = &mut influences.rows_mut()[start(index, lane)..];
                    layout.read_rounded((&mut message, block.kernels), peer, set, |rows, shares| {
                        scatter(sums, rows, 1.0, &[], shares)
                    })?;
                }
                message.finish()?;
            }
        }

        let influences = influences.released();
        let of =
            |index: usize, lane| &influences[start(index, lane)..][..pilot.estimators[index].contrast.len()];
        for (index, lane) in
            (0..pilot.estimators.len()).flat_map(|index| (0..lanes).map(move |lane| (index, lane)))
        {
            let (part, own) = (&mut self.parts[index * lanes + lane], of(index, lane));
            part.with_multiples =
                levers[lane] * block.kernels.dot(own, &pilot.multiple_influences[..own.len()]);
            for (product, other) in
                part.products.iter_mut().zip((0..pilot.estimators.len()).map(|other| of(other, lane)))
            {
                for run in data
                    .runs
                    .iter()
                    .filter(|run| run.holders != 0 && run.rows().end <= own.len().min(other.len()))
                {
                    *product += run.weight * dot(&own[run.counted()], &other[run.counted()]);
                }
            }
            if block.within > 0 {
                swap_in_exact_rows(
                    data,
                    (pilot, table),
                    (columns.column(lane), levers[lane]),
                    own,
                    part,
                    &mut batch.scratch,
                );
            }
        }
        batch.channel.sum(&mut self.parts[..pilot.estimators.len() * lanes]).await?;
        batch.channel.sum(&mut self.allowances[..lanes]).await
    }

    fn part(&self, estimator: usize, lane: usize) -> &Part {
        &self.parts[estimator * self.lanes + lane]
    }

    fn covariance(&self, lane: usize, a: usize, b: usize) -> f64 {
        let (first, second) = (self.part(a, lane), self.part(b, lane));
        let model = dot(&first.shifts, &second.shifts) / REPLICATES as f64;
        first.products[b] + first.with_multiples + second.with_multiples + model
    }

    /// The most precise average of a lane's estimators.
    pub fn blend(&self, pilot: &Pilot, lane: usize) -> Blend {
        let (value, variance) = (self.part(0, lane).value, self.covariance(lane, 0, 0));
        if pilot.estimators.len() == 1 {
            return Blend { value, variance, share: 0.0 };
        }
        // Where the parties' parts of a column cancel, their errors cancel too, but only on the complete rows.
        let gain = variance - self.covariance(lane, 0, 1);
        let difference = gain + self.covariance(lane, 1, 1) - self.covariance(lane, 0, 1);
        let share = (gain * reciprocal(difference)).clamp(0.0, 1.0);
        Blend {
            value: value + share * (self.part(1, lane).value - value),
            variance: variance + share * (share * difference - 2.0 * gain),
            share,
        }
    }

    /// The estimate in a lane, for a standardized feature and response.
    pub fn estimate(&self, pilot: &Pilot, lane: usize) -> Estimate {
        let (Blend { value, mut variance, .. }, shifts) =
            (self.blend(pilot, lane), &self.part(0, lane).shifts);
        // The replicates' part is an estimate from few draws, which calls for Student's quantile and not the normal.
        let share = dot(shifts, shifts) * reciprocal(REPLICATES as f64 * self.covariance(lane, 0, 0));
        variance *= 1.0 + STUDENT * share.min(1.0) * share.min(1.0) / REPLICATES as f64;
        Estimate { value, std_error: libm::sqrt(self.allowances[lane].widen(pilot.overfit * variance)) }
    }

    /// Writes each labelled row's influence on a lane's blend, and then each replicate's.
    #[cfg(feature = "joint-tests")]
    pub fn write(&self, pilot: &Pilot, lane: usize, out: &mut [f64]) {
        use crate::numeric::dense::axpy;
        let (rows, share) = (pilot.estimators[0].contrast.len(), self.blend(pilot, lane).share);
        out.fill(0.0);
        for ((index, estimator), share) in pilot.estimators.iter().enumerate().zip([1.0 - share, share]) {
            axpy(
                &mut out[..estimator.contrast.len()],
                share,
                &self.values[(index * self.lanes + lane) * rows..],
            );
            axpy(&mut out[rows..], share / libm::sqrt(REPLICATES as f64), &self.part(index, lane).shifts);
        }
    }
}

/// An estimate with the variance that its influences give, before any allowance.
pub struct Blend {
    pub value: f64,
    pub variance: f64,
    /// That of the estimator from the complete rows.
    #[cfg_attr(not(feature = "joint-tests"), allow(dead_code))]
    share: f64,
}

/// This party's part of an estimate. It leaves in `left` what the scores do not explain of the column's predictor.
fn own_part(
    data: &PreparedData,
    (pilot, table): (&Pilot, &Table),
    estimator: &Estimator,
    lever: f64,
    predictor: &[f64],
    left: &mut [f64],
) -> Part {
    let slopes = if cfg!(feature = "joint-tests") && pilot.is_null {
        estimator.regression.fit_under_null(table, predictor, left)
    } else {
        estimator.regression.fit(table, predictor, left)
    };
    let gradient = data.block.kernels.dot(estimator.contrast, &predictor[..left.len()]);
    let shifts = core::array::from_fn(|replicate| {
        lever * pilot.multiple_shifts[replicate] + estimator.shift(replicate, &slopes)
    });
    Part { value: lever * pilot.multiple + gradient, shifts, ..Part::zeroed() }
}

/// Takes the column's predictor from the exact rows instead, and adds what that changes in each influence to the
/// variance. Those changes never leave the party.
fn swap_in_exact_rows(
    data: &PreparedData,
    (pilot, table): (&Pilot, &Table),
    (column, lever): (&[f64], f64),
    influences: &[f64],
    part: &mut Part,
    scratch: &mut Scratch,
) {
    let (block, estimator, rows) = (&data.block, &pilot.estimators[0], influences.len());
    let left = &mut scratch.rows[..rows];
    scratch.predictor.set(block, 0..rows, column);
    let exact =
        own_part(data, (pilot, table), estimator, lever, &scratch.predictor.private()[block.within..], left);
    *part = Part { value: exact.value, shifts: exact.shifts, ..*part };
    // The regression is linear, so the changes are what it leaves of the noise.
    let noise = scratch.predictor.exact_less_released(block);
    estimator.regression.fit(table, noise, left);
    let changes = left.iter().zip(estimator.contrast).map(|(left, contrast)| left * contrast);
    part.products[0] +=
        changes.zip(influences).map(|(change, shared)| change * (2.0 * shared + change)).sum::<f64>();
}
