//! A batch's small models: the predictors that they rest on, and their estimation by all parties together.

use crate::data::layout::{PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::model::completion::{Completer, Table};
use crate::model::contrast::Regression;
use crate::model::efron;
use crate::model::em::{self, Purpose, Sums};
use crate::model::joint::{Dimensions, Joint, Size};
use crate::model::scores::{Score, ScoreValues, most_scores};
use crate::model::selection::Selection;
use crate::numeric::anderson::Anderson;
use crate::numeric::arena::{Arena, larger, piece, total};
use crate::numeric::dense::{axpy, pairs};
use crate::numeric::scalar::{each, reciprocal};
use crate::privacy::released::{ReleasedBuffer, stride};
use crate::solver::batch::Batch;
use crate::types::bounds::{MAX_BATCH, MAX_COMPONENTS, MAX_PERIODS};
use crate::types::error::Error;
use crate::types::options::{Estimator, Family, Limits, Options};
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::message::Kind;
use crate::wire::replicas::ReplicaGroup;

/// How far EM goes.
#[derive(Clone, Copy)]
pub struct Effort {
    /// It stops at a step shorter than this many standard errors.
    pub step: f64,
    pub iterations: usize,
}

/// The rows that a model is fitted to.
#[derive(Clone, Copy)]
pub enum Sample {
    /// Some rows, with the predictors in a slot.
    Rows { slot: usize, rows: RowSet, purpose: Purpose },
    /// All labelled rows, each with the predictors of the fit that left its fold out.
    HeldOut,
}

#[derive(Clone, Copy)]
pub struct Estimation {
    pub model: usize,
    pub sample: Sample,
    pub effort: Effort,
}

pub type Estimations = heapless::Vec<Estimation, { MAX_BATCH + 1 }>;

/// Where a batch keeps its [`Predictors`], from one stage of a fit to the next.
pub struct PredictorStore<'a> {
    values: &'a mut [f64],
    sizes: &'a mut [Size],
}

impl<'a> PredictorStore<'a> {
    pub const fn workspace(shape: &Shape, options: &Options) -> usize {
        let columns = slots(options) * shape.parties;
        total(&[piece::<f64>(stride(shape.rows, false).saturating_mul(columns)), piece::<Size>(columns)])
    }

    pub fn new(data: &PreparedData, parties: usize, arena: &mut Arena<'a>) -> Self {
        let columns = slots(&data.options) * parties;
        Self { values: arena.take(data.block.padded * columns), sizes: arena.zeroed(columns) }
    }

    pub fn lend<'s>(&'s mut self, data: &PreparedData, selection: &'s Selection<'s>) -> Predictors<'s> {
        let (parties, stride) = (self.sizes.len() / slots(&data.options), data.block.padded);
        Predictors {
            values: ReleasedBuffer::unwritten(self.values),
            sizes: self.sizes,
            selection,
            parties,
            stride,
        }
    }
}

/// The predictors of all parties on this party's labelled rows, in one slot for each fit.
pub struct Predictors<'a> {
    values: ReleasedBuffer<'a>,
    sizes: &'a mut [Size],
    pub selection: &'a Selection<'a>,
    parties: usize,
    stride: usize,
}

impl Predictors<'_> {
    pub fn values(&self, slot: usize) -> ScoreValues<'_> {
        let predictors = self.values.released().into_slice();
        let selection = self.selection.values.into_slice();
        ScoreValues {
            predictors: &predictors[slot * self.parties * self.stride..],
            selection,
            stride: self.stride,
        }
    }

    pub fn sizes(&self, slot: usize) -> &[Size] {
        &self.sizes[slot * self.parties..][..self.parties]
    }

    /// The scores of a model on predictors of these sizes.
    pub fn scores<'s>(
        &'s self,
        sizes: &'s [Size],
        selected: bool,
    ) -> impl Iterator<Item = (Score, Size)> + 's {
        let nonzero = (0..).zip(sizes).filter(|(_, size)| size.square > 0.0);
        let selection = self.selection.scores.iter().filter(move |_| selected);
        let unit = Size { square: 1.0, ..Size::default() };
        nonzero
            .map(|(party, &size)| (Score::Predictor { party }, size))
            .chain(selection.map(move |&score| (score, unit)))
    }

    /// The jackknife's estimate of the error variance of this party's predictor, from the folds' fits in the first
    /// slots.
    pub fn jackknife_variance(&self, data: &PreparedData) -> f64 {
        let (folds, rows) = (data.layout.folds as f64, data.layout.own().class(PARTIAL).end);
        let own = |slot: usize| {
            &self.values(slot).column(Score::Predictor { party: data.layout.party as u8 })[..rows]
        };
        let product = |a: usize, b: usize| data.block.kernels.dot(own(a), own(b));
        let distance = |(a, b): (usize, usize)| product(a, a) + product(b, b) - 2.0 * product(a, b);
        pairs(data.layout.folds).map(distance).sum::<f64>() * (folds - 1.0) / (folds * folds * rows as f64)
    }

    /// Gives each row of the first slot the predictors of the slot that has its fold's number.
    pub fn cross_fit(&mut self, data: &PreparedData) {
        for run in data.runs.iter().filter(|run| run.fold() > 0) {
            for party in each(run.holders) {
                let [from, to] = [run.fold(), 0]
                    .map(|slot| (slot * self.parties + party) * self.stride + run.rows().start);
                self.values.rows_mut().copy_within(from..from + run.rows().len(), to);
            }
        }
    }

    /// Exchanges the predictors of some lanes, each into the slot with its number.
    pub async fn exchange<L: Link>(&mut self, batch: &mut Batch<'_, L>, lanes: u32) -> Result<(), Error> {
        let PreparedData { block, layout, .. } = batch.data;
        let (rows, place) =
            (layout.own().class(PARTIAL).end, |slot: usize, party: usize| slot * self.parties + party);
        let slots: heapless::Vec<_, MAX_BATCH> = each(lanes.into()).collect();
        for &slot in &slots {
            let (lane, own) = (&batch.lanes[slot], place(slot, layout.party));
            batch.scratch.predictor.set(block, 0..rows, lane.coefficients());
            let predictor = batch.scratch.predictor.released(block).part(0..rows);
            self.values.rows_mut()[own * self.stride..][..rows].copy_from_slice(&predictor);
            let square = block.kernels.dot(&predictor, &predictor) * reciprocal(rows as f64);
            let mut size = Size { square, ..Size::default() };
            for (feature, x) in lane.coefficients().iter().enumerate().filter(|(_, x)| **x != 0.0) {
                size.noise += block.noise[feature] * x * x;
                size.ridge += if batch.data.roles.is_adjusted(feature) { 0.0 } else { x * x };
                size.fitted += 1.0;
                size.penalty += lane.penalties()[feature] * x.abs();
            }
            self.sizes[own] = size;
        }
        batch.channel.begin_round()?;
        for slots in slots.chunks(batch.per_message()) {
            for peer in batch.channel.peers() {
                let len = batch.channel.compose(|body| {
                    slots.iter().try_for_each(|&slot| {
                        let own = place(slot, layout.party);
                        body.scalars(bytemuck::cast_slice(&self.sizes[own..=own]))?;
                        let column = self.values.released().part(own * self.stride..(own + 1) * self.stride);
                        layout.write_shared(body, column, peer, RowSet::LABELLED)
                    })
                })?;
                batch.channel.send(peer, Kind::Predictors, len).await?;
            }
        }
        for slots in slots.chunks(batch.per_message()) {
            for peer in batch.channel.peers() {
                let mut message = batch.channel.receive(peer, Kind::Predictors).await?;
                for theirs in slots.iter().map(|&slot| place(slot, peer)) {
                    let size: &mut [f64] = bytemuck::cast_slice_mut(&mut self.sizes[theirs..=theirs]);
                    let numbers = message.numbers(size.len())?;
                    size.iter_mut().zip(numbers).for_each(|(slot, number)| *slot = number);
                    layout.read_shared(
                        &mut message,
                        (&mut self.values, theirs * self.stride),
                        peer,
                        RowSet::LABELLED,
                    )?;
                }
                message.finish()?;
            }
        }
        Ok(())
    }
}

pub struct SmallModels<'a> {
    pub data: &'a PreparedData<'a>,
    pub predictors: Predictors<'a>,
    /// One for each slot.
    pub lanes: &'a mut [Joint<'a>],
    /// One more, for cross-fitted predictors.
    pub pooled: Joint<'a>,
    /// Room for a [`Table`] of all rows with their weights, and for the small matrices.
    pub table: &'a mut [f64],
    pub room: &'a mut [f64],
    /// Each row's cumulative baseline hazard in the first lane, where that is to be exact.
    pub exact_hazards: &'a mut [f64],
    /// One history and one set of sums for each of the models that are estimated at once.
    histories: heapless::Vec<Anderson<'a>, { MAX_BATCH + 1 }>,
    sums: &'a mut [f64],
    /// The sums of each fold's held-out rows, or each fold's sizes.
    by_fold: &'a mut [f64],
}

/// The fits that a batch can have small models for.
pub const fn slots(options: &Options) -> usize {
    larger(options.folds, MAX_COMPONENTS)
}

pub const fn largest(parties: usize, family: Family) -> Dimensions {
    Dimensions {
        scores: most_scores(parties),
        periods: if matches!(family, Family::Cox) { MAX_PERIODS } else { 0 },
    }
}

/// The baselines of a Cox model maximize the partial likelihood itself, as other programs do.
const fn has_exact_hazards(options: &Options) -> bool {
    matches!(options.family, Family::Cox)
        && matches!(options.estimator, Estimator::MeanFill | Estimator::CompleteCase)
}

const fn room(most: Dimensions) -> usize {
    larger(
        larger(em::room(most), Regression::room(most.scores)),
        if most.periods > 0 { efron::ROOM } else { 0 },
    )
}

impl<'a> SmallModels<'a> {
    /// `extended` is the length of the response, with its stand-ins.
    pub const fn workspace(shape: &Shape, options: &Options, extended: usize) -> usize {
        let (slots, most) = (slots(options), largest(shape.parties, options.family));
        let (sums, at_once) = (Sums::len(options.family, most), shape.limits.at_once(slots + 1));
        total(&[
            (slots + 1) * Joint::workspace(most),
            piece::<f64>(Table::len(extended, most.scores + 1)),
            piece::<f64>(if has_exact_hazards(options) { shape.rows } else { 0 }),
            piece::<f64>(room(most)),
            at_once * Anderson::workspace(most.len()),
            piece::<f64>(at_once * sums),
            piece::<f64>(options.folds * sums),
        ])
    }

    /// `lanes` must have one model for each slot.
    pub fn new(
        data: &'a PreparedData<'a>,
        predictors: Predictors<'a>,
        lanes: &'a mut [Joint<'a>],
        limits: Limits,
        arena: &mut Arena<'a>,
    ) -> Self {
        let most = largest(predictors.parties, data.options.family);
        let (sums, at_once) = (Sums::len(data.options.family, most), limits.at_once(lanes.len() + 1));
        Self {
            data,
            predictors,
            pooled: Joint::new(most, arena),
            table: arena.take(Table::len(data.layout.response.len(), most.scores + 1)),
            exact_hazards: arena.take(if has_exact_hazards(&data.options) && data.timeline.is_whole {
                data.layout.rows
            } else {
                0
            }),
            room: arena.take(room(most)),
            histories: (0..at_once).map(|_| Anderson::new(most.len(), arena)).collect(),
            sums: arena.take(at_once * sums),
            by_fold: arena.take(data.layout.folds * sums),
            lanes,
        }
    }

    /// The number by which an [`Estimation`] names the pooled model.
    pub fn pooled_index(&self) -> usize {
        self.lanes.len()
    }

    /// Gives the pooled model the scores of the folds' predictors, which the first slots of a group's teams hold.
    pub async fn pool_folds<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        replicas: &mut ReplicaGroup,
        (folds, selected): (usize, bool),
    ) -> Result<(), Error> {
        let parties = self.predictors.parties;
        let len = size_of::<Size>() / size_of::<f64>() * parties;
        let by_fold = &mut self.by_fold[..folds * len];
        by_fold.fill(0.0);
        for (slot, fold) in replicas.own_folds(folds).enumerate() {
            by_fold[fold * len..][..len].copy_from_slice(bytemuck::cast_slice(self.predictors.sizes(slot)));
        }
        channel.sum_replicas(replicas, by_fold).await?;
        let mean = &mut self.sums[..len];
        mean.fill(0.0);
        by_fold.chunks(len).for_each(|sizes| axpy(mean, 1.0 / folds as f64, sizes));
        let sizes: &mut [Size] = bytemuck::cast_slice_mut(mean);
        sizes.iter_mut().for_each(|size| size.fitted = 0.0);
        self.pooled.adopt(self.predictors.scores(sizes, selected), self.room);
        Ok(())
    }

    /// Writes this party's sums for the pooled model on each of a team's folds.
    fn expect_held_out(&mut self, folds: core::ops::Range<usize>, purpose: Purpose) -> usize {
        let (family, dimensions) = (self.data.options.family, self.pooled.dimensions());
        let len = Sums::len(family, dimensions);
        self.by_fold[..self.data.layout.folds * len].fill(0.0);
        for (slot, fold) in folds.enumerate() {
            let mut completer =
                Completer::new(self.data, &self.pooled, self.predictors.values(slot), self.room);
            let mut sums = Sums::view(&mut self.by_fold[fold * len..], family, dimensions);
            em::expect(&mut completer, |run| run.fold() == fold, purpose, self.table, &mut sums);
        }
        len
    }

    /// Writes this party's part of the deviance that each of a team's folds would have with no block absent.
    pub fn held_out_losses(&mut self, folds: core::ops::Range<usize>, mut write: impl FnMut(usize, f64)) {
        let len = self.expect_held_out(folds.clone(), Purpose::Loss);
        for fold in folds {
            let sums = Sums::view(
                &mut self.by_fold[fold * len..],
                self.data.options.family,
                self.pooled.dimensions(),
            );
            write(fold, sums.loss(&self.pooled));
        }
    }

    /// Runs EM on several models, side by side or in turn. One on held-out rows needs the teams that share the folds.
    pub async fn estimate<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        mut running: Estimations,
        mut replicas: Option<&mut ReplicaGroup>,
    ) -> Result<(), Error> {
        let (data, family) = (self.data, self.data.options.family);
        let at_once = self.histories.len();
        while !running.is_empty() {
            let mut end = 0;
            for estimation in running.iter().take(at_once) {
                let dimensions = self.lanes.get(estimation.model).unwrap_or(&self.pooled).dimensions();
                let own = end..end + Sums::len(family, dimensions);
                end = own.end;
                self.sums[own.clone()].fill(0.0);
                match (estimation.sample, replicas.as_deref_mut()) {
                    (Sample::Rows { slot, rows, purpose }, _) => {
                        let joint = self.lanes.get(estimation.model).unwrap_or(&self.pooled);
                        let mut completer =
                            Completer::new(data, joint, self.predictors.values(slot), self.room);
                        let mut sums = Sums::view(&mut self.sums[own], family, dimensions);
                        em::expect(&mut completer, |run| run.is_in(rows), purpose, self.table, &mut sums);
                    }
                    (Sample::HeldOut, Some(replicas)) => {
                        // Adding the folds in order gives the same bits for any number of teams.
                        let len = self.expect_held_out(replicas.own_folds(data.layout.folds), Purpose::Fit);
                        let by_fold = &mut self.by_fold[..data.layout.folds * len];
                        channel.sum_replicas(replicas, by_fold).await?;
                        by_fold.chunks(len).for_each(|sums| axpy(&mut self.sums[own.clone()], 1.0, sums));
                    }
                    (Sample::HeldOut, None) => {}
                }
            }
            channel.sum(&mut self.sums[..end]).await?;
            let mut start = 0;
            running.retain_mut(|Estimation { model, effort, .. }| {
                // The sums end before the models that are still waiting.
                if start == end {
                    return true;
                }
                let joint = self.lanes.get_mut(*model).unwrap_or(&mut self.pooled);
                let sums = Sums::view(&mut self.sums[start..], family, joint.dimensions());
                start += Sums::len(family, joint.dimensions());
                effort.iterations -= 1;
                let history = &mut self.histories[*model % at_once];
                let goes_on =
                    joint.maximize(data, &sums, history, self.room) > effort.step && effort.iterations > 0;
                if !goes_on {
                    history.forget();
                }
                goes_on
            });
        }
        Ok(())
    }
}
