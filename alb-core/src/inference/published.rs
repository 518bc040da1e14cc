//! The published intervals: the `discom` fit, corrected along a one-step lasso column on its own matrix.
//!
//! The correction is a signed sum of available-case means. An individual can be part of several, at several parties,
//! so the parties add their shares of its influence before anyone squares it.

use crate::data::layout::{Layout, RowSet};
use crate::data::prepared::PreparedData;
use crate::inference::columns::{LEAST_NORM, unbiased};
use crate::inference::dependence;
use crate::inference::intervals::{conclude, take_open};
use crate::inference::targets::TargetList;
use crate::model::fitter::{Fitter, Fitters};
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::scalar::{each, reciprocal};
use crate::privacy::released::{Released, ReleasedBuffer, stride};
use crate::solver::batch::{Batch, Scratch};
use crate::solver::problem::{Penalty, Problem, RightSide};
use crate::solver::tasks;
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::observer::{Event, Stage};
use crate::types::options::Options;
use crate::types::outcome::{Estimate, Feature, NoInterval};
use crate::types::shape::Shape;
use crate::wire::link::Link;
use crate::wire::message::{Kind, Scalars};
use bytemuck::{Pod, Zeroable};
use core::cell::Cell;

const ROWS: RowSet = RowSet::EVERYONE;

/// The level of a column's penalty.
const LEVEL: f64 = 1.1;

/// A rare feature can miss all large residuals by chance, and its influences then understate the variance. So the
/// variance may fall below its value under constant error variance by this factor, and no further.
const LEEWAY: f64 = 1.25;

/// What a column contributes to its feature's result: one party's part, or the sum of all.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct ColumnSums {
    /// The column times the feature's covariances.
    norm: f64,
    /// The feature's coefficient in the fit.
    pilot: f64,
    /// The column times the fit's score.
    score: f64,
    /// The sum of the squared influences.
    variance: f64,
    /// The sum of the column's squared predictor times the fit's squared residual.
    paired: f64,
    /// What that would be if the two were unrelated.
    unpaired: f64,
}

impl Scalars for ColumnSums {}

/// The fit, and every party's predictor under it.
struct Pilot<'a> {
    coefficients: &'a [f64],
    predictors: Released<'a>,
    /// This party's predictor from its exact rows. It is empty unless within-party moments use them.
    within: &'a [f64],
    /// The residual whose product with a column is its score.
    residual: &'a [f64],
}

impl<'a> Pilot<'a> {
    async fn share<L: Link>(batch: &mut Batch<'_, L>, arena: &mut Arena<'a>) -> Result<Self, Error> {
        let PreparedData { block, layout, observer, .. } = batch.data;
        let (coefficients, within) = (arena.take::<f64>(block.features), arena.take::<f64>(block.within));
        coefficients.copy_from_slice(batch.lanes[0].coefficients());
        observer(Event::Pilot { fold: 0, coefficients });
        batch.scratch.predictor.set(block, 0..layout.rows, coefficients);
        within.copy_from_slice(&batch.scratch.predictor.private()[block.padded..]);
        let own = batch.scratch.predictor.released(block);
        let mut predictors =
            ReleasedBuffer::zeroed(arena.take(batch.channel.endpoint.parties * block.padded));
        predictors.rows_mut()[layout.party * block.padded..][..block.padded].copy_from_slice(&own);
        for peer in batch.channel.peers() {
            let len = batch.channel.compose(|body| layout.write_shared(body, own, peer, ROWS))?;
            batch.channel.send(peer, Kind::Predictors, len).await?;
        }
        for peer in batch.channel.peers() {
            let mut message = batch.channel.receive(peer, Kind::Predictors).await?;
            layout.read_shared(&mut message, (&mut predictors, peer * block.padded), peer, ROWS)?;
            message.finish()?;
        }
        let (predictors, residual) = (predictors.into_released(), arena.zeroed::<f64>(block.padded));
        let mut add = |party: usize, rows: RowSet, sign: f64, values: &[f64]| {
            let factor = sign * reciprocal(layout.overlap(party).count(rows));
            layout.shared_in_set(party, rows).for_each(|row| residual[row] += factor * values[row]);
        };
        each(layout.fitting).for_each(|party| add(party, ROWS, 1.0, &predictors[party * block.padded..]));
        add(layout.party, ROWS.labelled(), -1.0, &layout.response);
        Ok(Self { coefficients, predictors, within, residual })
    }

    fn predictor(&self, party: usize) -> Released<'_> {
        self.predictors.part(party * self.residual.len()..(party + 1) * self.residual.len())
    }
}

pub const fn workspace(shape: &Shape, options: &Options) -> usize {
    let influences = piece::<f64>(shape.limits.batch.saturating_mul(shape.rows));
    total(&[
        piece::<f64>(shape.features),
        piece::<u32>(shape.features),
        piece::<f64>(stride(shape.rows, false).saturating_mul(shape.parties)),
        piece::<f64>(stride(shape.rows, options.exact_within)),
        influences.saturating_mul(shape.limits.channels),
    ])
}

/// Fills in the open results. The first lane must still hold the fit on all rows.
pub async fn infer<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    width: usize,
    features: &mut [Feature],
    arena: &mut Arena<'_>,
) -> Result<(), Error> {
    let (data, fitted) = (fitters[0].data, fitters[0].lanes[0].problem().surrogate);
    let pilot = Pilot::share(&mut fitters[0], arena).await?;
    let is_open = |feature: usize| take_open(&mut features[feature]);
    let list = TargetList::agree(&mut fitters[0].channel, data, width, is_open, arena).await?;
    let results = Cell::from_mut(&mut *features).as_slice_of_cells();
    let spaces: heapless::Vec<_, CHANNELS> =
        fitters.iter().map(|_| Cell::new(arena.take(width * data.layout.rows))).collect();
    tasks::share(
        fitters,
        Stage::Intervals,
        list.tasks,
        async |Fitter { batch, .. }: &mut Fitter<L>, task| {
            let (targets, influences) = (list.own(task), spaces[batch.channel.index].take());
            let lanes = targets.len();
            batch
                .start_at_unit_vectors(
                    &mut targets.iter().map(|&target| unbiased(ROWS, RightSide::Unit(target))),
                )
                .await?;
            let mut duplicates: heapless::Vec<_, MAX_BATCH> =
                batch.lanes[..lanes].iter().map(|lane| dependence::duplicates(data, lane)).collect();
            dependence::join(&mut batch.channel, &mut duplicates).await?;
            batch
                .switch(&|lane, problem| {
                    (lane < lanes).then_some(Problem::plain(ROWS, fitted, problem.right))
                })
                .await?;
            batch.refine(lanes, Penalty::Scaled { level: LEVEL, concavity: 0.0 }, 1).await?;
            batch.switch(&|lane, problem| (lane < lanes).then_some(unbiased(ROWS, problem.right))).await?;

            let mut sums = heapless::Vec::<_, MAX_BATCH>::new();
            for ((lane, own), target) in batch.lanes.iter().zip(&targets).zip(list.places(task)) {
                (data.observer)(Event::PrecisionColumn { target, coefficients: lane.coefficients() });
                let [norm, pilot] =
                    own.map_or([0.0; 2], |own| [lane.gradient()[own] + 1.0, pilot.coefficients[own]]);
                sums.extend([ColumnSums { norm, pilot, ..ColumnSums::default() }]);
            }
            add_score_and_variance(batch, &pilot, &mut sums, influences).await?;
            batch.channel.sum(&mut sums).await?;
            for (((lane, own), sums), duplicates) in batch.lanes.iter().zip(targets).zip(sums).zip(duplicates)
            {
                let variance = sums.variance * (sums.unpaired / (LEEWAY * sums.paired)).max(1.0);
                let result = if duplicates.count() > 0 {
                    Err(NoInterval::Dependent(duplicates))
                } else if lane.has_failed() || sums.norm < LEAST_NORM {
                    Err(NoInterval::Unidentified)
                } else {
                    Ok(Estimate {
                        value: sums.pilot - sums.score / sums.norm,
                        std_error: libm::sqrt(variance) / sums.norm,
                    })
                };
                own.inspect(|&own| conclude(data, &results[own], result));
            }
            spaces[batch.channel.index].set(influences);
            Ok(())
        },
    )
    .await?;
    fitters[0].channel.pool_results(features, |feature| &mut feature.inference).await
}

/// The mean of the column's predictor times another vector, over the rows of a set that a party shares.
struct Mean<'a> {
    party: usize,
    rows: RowSet,
    sign: f64,
    vectors: [&'a [f64]; 2],
    /// What noise adds to the product.
    bias: f64,
}

impl Mean<'_> {
    fn for_each_term(&self, layout: &Layout, mut visit: impl FnMut(usize, f64)) {
        let [a, b] = self.vectors;
        layout.shared_in_set(self.party, self.rows).for_each(|row| visit(row, a[row] * b[row] - self.bias));
    }

    /// Hands each row's influence to `add`, and returns the signed mean.
    fn spread(&self, layout: &Layout, mut add: impl FnMut(usize, f64)) -> f64 {
        let (mut sum, share) = (0.0, reciprocal(layout.overlap(self.party).count(self.rows)));
        self.for_each_term(layout, |_, term| sum += term);
        self.for_each_term(layout, |row, term| add(row, self.sign * share * (term - share * sum)));
        self.sign * share * sum
    }
}

/// The two means that involve no other party: with its own predictor, and with the response.
fn own_means<'a>(
    data: &'a PreparedData,
    column: &'a [f64],
    predictor: &'a [f64],
    bias: f64,
) -> [Mean<'a>; 2] {
    let (party, rows) = (data.layout.party, ROWS);
    [
        Mean { party, rows, sign: 1.0, vectors: [column, predictor], bias },
        Mean {
            party,
            rows: rows.labelled(),
            sign: -1.0,
            vectors: [column, &data.layout.response],
            bias: 0.0,
        },
    ]
}

/// What noise adds to the product of the column's predictor with the fit's.
fn noise_bias(data: &PreparedData, column: &[f64], pilot: &Pilot) -> f64 {
    pilot
        .coefficients
        .iter()
        .zip(column)
        .zip(data.block.noise)
        .map(|((x, theta), noise)| x * theta * noise)
        .sum()
}

fn compare_pairings(layout: &Layout, rows: RowSet, [column, residual]: [&[f64]; 2], sums: &mut ColumnSums) {
    let (mut columns, mut residuals) = (0.0, 0.0);
    for run in layout.own().runs(rows) {
        for (v, r) in column[run.clone()].iter().zip(&residual[run]) {
            columns += v * v;
            residuals += r * r;
            sums.paired += v * v * r * r;
        }
    }
    sums.unpaired = columns * residuals / layout.own().count(rows);
}

/// Adds this party's part of the score and of the variance for the column in each of the first lanes. `influences`
/// has room for one number for each of those lanes and each row.
async fn add_score_and_variance<L: Link>(
    batch: &mut Batch<'_, L>,
    pilot: &Pilot<'_>,
    sums: &mut [ColumnSums],
    influences: &mut [f64],
) -> Result<(), Error> {
    let data @ PreparedData { block, layout, .. } = batch.data;
    let rows = ROWS;
    // Each starts as this party's share, and takes in the peers' once that has been sent.
    let mut influences: heapless::Vec<_, MAX_BATCH> =
        influences.chunks_mut(layout.rows).take(sums.len()).map(ReleasedBuffer::zeroed).collect();
    for ((lane, sums), share) in batch.lanes.iter().zip(&mut *sums).zip(&mut influences) {
        batch.scratch.predictor.set(block, 0..layout.rows, lane.coefficients());
        let (column, bias) =
            (batch.scratch.predictor.released(block), noise_bias(data, lane.coefficients(), pilot));
        compare_pairings(layout, rows, [&column, pilot.residual], sums);
        let mut add = |row, influence| share.update(row, |share| share + influence);
        for party in each(layout.fitting).filter(|&party| party != layout.party) {
            sums.score +=
                Mean { party, rows, sign: 1.0, vectors: [&column, &pilot.predictor(party)], bias: 0.0 }
                    .spread(layout, &mut add);
        }
        let own = own_means(data, &column, &pilot.predictor(layout.party), bias)
            .map(|mean| mean.spread(layout, &mut add));
        if block.within == 0 {
            sums.score += own[0] + own[1];
        }
    }
    for peer in batch.channel.peers() {
        let len = batch.channel.compose(|body| {
            influences.iter().try_for_each(|share| layout.write_shared(body, share.released(), peer, rows))
        })?;
        batch.channel.send(peer, Kind::Influences, len).await?;
    }
    for peer in batch.channel.peers() {
        let mut message = batch.channel.receive(peer, Kind::Influences).await?;
        for influences in &mut influences {
            for rows in layout.shared_runs(peer, rows) {
                for (&row, share) in rows.iter().zip(message.numbers(rows.len())?) {
                    influences.update(row as usize, |influence| influence + share);
                }
            }
        }
        message.finish()?;
    }

    for ((lane, sums), influences) in batch.lanes.iter().zip(sums).zip(&influences) {
        let influences = influences.released();
        let owned =
            influences.iter().zip(layout.owners).filter(|&(_, &owner)| usize::from(owner) == layout.party);
        sums.variance += owned.map(|(influence, _)| influence * influence).sum::<f64>();
        if block.within > 0 {
            swap_in_exact_terms(data, lane.coefficients(), pilot, &influences, sums, &mut batch.scratch);
        }
    }
    Ok(())
}

/// Adds the exact within-party means to the score, and to the variance what they change in each influence. Those
/// changes never leave the party.
fn swap_in_exact_terms(
    data: &PreparedData,
    column: &[f64],
    pilot: &Pilot,
    influences: &[f64],
    sums: &mut ColumnSums,
    scratch: &mut Scratch,
) {
    let PreparedData { block, layout, .. } = data;
    let Scratch { predictor, rows: changes } = scratch;
    predictor.set(block, 0..layout.rows, column);
    changes.fill(0.0);
    let bias = noise_bias(data, column, pilot);
    for mean in own_means(data, &predictor.released(block), &pilot.predictor(layout.party), bias) {
        mean.spread(layout, |row, influence| changes[row] -= influence);
    }
    for mean in own_means(data, &predictor.private()[block.within..], pilot.within, 0.0) {
        sums.score += mean.spread(layout, |row, influence| changes[row] += influence);
    }
    sums.variance +=
        changes.iter().zip(influences).map(|(change, shared)| change * (2.0 * shared + change)).sum::<f64>();
}
