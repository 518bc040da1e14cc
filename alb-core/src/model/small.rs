//! A batch's small models, and their estimation by all parties together.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::model::completion::{Completer, Table};
use crate::model::contrast::Regression;
use crate::model::efron;
use crate::model::em::{self, Purpose, Sums};
use crate::model::joint::{Dimensions, Joint, Size};
use crate::model::predictors::{Predictors, slots};
use crate::model::scores::most_scores;
use crate::numeric::anderson::Anderson;
use crate::numeric::arena::{Arena, LINE, larger, piece, total};
use crate::numeric::dense::axpy;
use crate::privacy::released::stride;
use crate::types::bounds::{MAX_BATCH, MAX_PERIODS};
use crate::types::error::Error;
use crate::types::options::{Estimator, Family, Limits, Options};
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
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

pub struct SmallModels<'a> {
    pub data: &'a PreparedData<'a>,
    pub predictors: Predictors<'a>,
    /// One for each slot.
    pub lanes: &'a mut [Joint<'a>],
    /// One more, for cross-fitted predictors.
    pub pooled: Joint<'a>,
    /// Room for a [`Table`] of all rows, or for each fold's sums and a tile of rows.
    pub table: &'a mut [f64],
    /// Room for the small matrices.
    pub room: &'a mut [f64],
    /// Each row's cumulative baseline hazard in the first lane, where that is to be exact.
    pub exact_hazards: &'a mut [f64],
    /// One history and one set of sums for each of the models that are estimated at once.
    histories: heapless::Vec<Anderson<'a>, { MAX_BATCH + 1 }>,
    sums: &'a mut [f64],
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

const fn table_len(rows: usize, extended: usize, most: Dimensions, options: &Options) -> usize {
    let by_fold = piece::<f64>(options.folds * Sums::len(options.family, most));
    larger(Table::len(rows, most.scores), by_fold + em::tile_len(extended, most.scores))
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
            piece::<f64>(table_len(stride(shape.rows, false), extended, most, options)),
            piece::<f64>(if has_exact_hazards(options) { shape.rows } else { 0 }),
            piece::<f64>(room(most)),
            at_once * Anderson::workspace(most.len()),
            piece::<f64>(at_once * sums),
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
            table: arena.take(table_len(data.block.padded, data.layout.response.len(), most, &data.options)),
            exact_hazards: arena.take(if has_exact_hazards(&data.options) && data.timeline.is_whole {
                data.layout.rows
            } else {
                0
            }),
            room: arena.take(room(most)),
            histories: (0..at_once).map(|_| Anderson::new(most.len(), arena)).collect(),
            sums: arena.take(at_once * sums),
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
        let by_fold = &mut self.table[..folds * len];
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

    /// Starts the table's room with this party's sums for the pooled model on each of a team's folds.
    fn expect_held_out(&mut self, folds: core::ops::Range<usize>, purpose: Purpose) -> usize {
        let (family, dimensions) = (self.data.options.family, self.pooled.dimensions());
        let len = Sums::len(family, dimensions);
        let (by_fold, tile) = self.table.split_at_mut((self.data.layout.folds * len).next_multiple_of(LINE));
        by_fold.fill(0.0);
        for (slot, fold) in folds.enumerate() {
            let mut completer =
                Completer::new(self.data, &self.pooled, self.predictors.values(slot), self.room);
            let mut sums = Sums::view(&mut by_fold[fold * len..], family, dimensions);
            em::expect(&mut completer, |run| run.fold() == fold, purpose, tile, &mut sums);
        }
        len
    }

    /// Writes this party's part of the deviance that each of a team's folds would have with no block absent.
    pub fn held_out_losses(&mut self, folds: core::ops::Range<usize>, mut write: impl FnMut(usize, f64)) {
        let len = self.expect_held_out(folds.clone(), Purpose::Loss);
        for fold in folds {
            let sums =
                Sums::view(&mut self.table[fold * len..], self.data.options.family, self.pooled.dimensions());
            write(fold, sums.loss(&self.pooled));
        }
    }

    /// Runs EM on several models, side by side or in turn. One on held-out rows needs the teams that share the folds.
    pub async fn estimate<L: Link>(
        &mut self,
        channel: &mut Channel<'_, L>,
        running: &mut Estimations,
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
                        let by_fold = &mut self.table[..data.layout.folds * len];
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
