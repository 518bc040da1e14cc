//! Keeps, from tuning, a predictor for each labelled row that owes nothing to its fold's validation loss.
//!
//! The loss at the best of many penalties flatters a fit. So each fold keeps its predictor at the penalty that the
//! *other* folds' losses choose, and the paths' weights in its blend come from those too.

use crate::data::layout::{COMPLETE, PARTIAL};
use crate::data::prepared::PreparedData;
use crate::estimators::validation::blind_sum;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::axpy;
use crate::privacy::released::{ReleasedBuffer, stride};
use crate::solver::batch::Batch;
use crate::types::bounds::{MAX_BATCH, MAX_COMPONENTS, MAX_PERIODS};
use crate::types::error::Error;
use crate::types::options::{Estimator, Options};
use crate::types::outcome::Candidate;
use crate::types::risk::Hazard;
use crate::wire::channel::Channel;
use crate::wire::link::Link;
use crate::wire::replicas::ReplicaGroup;
use core::cell::{RefCell, RefMut};
use core::ops::Range;

/// The most paths that an estimator tries.
pub const MOST_PATHS: usize = 6;

/// Lends [`HeldOut`] to the paths that tune side by side, if the fit is to be assessed.
#[derive(Clone, Copy)]
pub struct Keeper<'k, 'a>(pub Option<&'k RefCell<HeldOut<'a>>>);

impl<'k, 'a> Keeper<'k, 'a> {
    pub fn get(self) -> Option<RefMut<'k, HeldOut<'a>>> {
        self.0.filter(|_| cfg!(feature = "assessment")).map(RefCell::borrow_mut)
    }

    /// Has one path predict all folds.
    pub fn choose_for_all(self, candidate: Candidate) {
        if let Some(mut held_out) = self.get() {
            (0..held_out.folds).for_each(|fold| held_out.choose(fold, [(candidate, [1.0; 2])]));
        }
    }
}

/// Column 0 is for the fit of the adjusted features alone, and the paths' follow.
pub struct HeldOut<'a> {
    candidates: heapless::Vec<Candidate, MOST_PATHS>,
    folds: usize,
    stride: usize,
    predictors: ReleasedBuffer<'a>,
    /// For each column and fold, the other folds' least loss so far.
    least: &'a mut [f64],
    /// For each column and fold, its weights in the fit and in the fallback.
    weights: &'a mut [[f64; 2]],
    /// For each fold, the level at which the first feature enters the refined fit that leaves it out.
    pub entries: [f64; MAX_BATCH],
    /// The baseline of a Cox model's fit on all rows.
    pub hazards: [Hazard; MAX_PERIODS],
}

const fn columns(options: &Options) -> usize {
    1 + match options.estimator {
        Estimator::Auto | Estimator::Refined => MAX_COMPONENTS,
        Estimator::MeanFill | Estimator::CompleteCase => 1,
        Estimator::Discom => MOST_PATHS,
    }
}

#[cfg_attr(not(feature = "assessment"), allow(dead_code))]
impl<'a> HeldOut<'a> {
    pub const fn workspace(rows: usize, options: &Options) -> usize {
        let cells = columns(options) * options.folds;
        let predictors = piece::<f64>(columns(options).saturating_mul(stride(rows, false)));
        total(&[predictors, piece::<f64>(cells), piece::<[f64; 2]>(cells)])
    }

    pub fn new(data: &PreparedData, arena: &mut Arena<'a>) -> Self {
        let (columns, folds, stride) = (columns(&data.options), data.layout.folds, data.block.padded);
        let least = arena.take(columns * folds);
        least.fill(f64::INFINITY);
        let predictors = ReleasedBuffer::zeroed(arena.take(columns * stride));
        let weights = arena.zeroed(columns * folds);
        Self {
            candidates: heapless::Vec::new(),
            folds,
            stride,
            predictors,
            least,
            weights,
            entries: [0.0; MAX_BATCH],
            hazards: Default::default(),
        }
    }

    /// Gives these paths their columns. Every team must do so, whichever it walks.
    pub fn admit(&mut self, candidates: impl Iterator<Item = Candidate>) {
        self.candidates.extend(candidates);
    }

    fn column(&self, candidate: Option<Candidate>) -> usize {
        self.candidates.iter().position(|&known| Some(known) == candidate).map_or(0, |place| place + 1)
    }

    /// Keeps the predictors of the first lanes, which leave out `folds`, where the other folds' `loss` is the least
    /// that this path has had. Without a `candidate`, the fits are those of the adjusted features alone.
    pub fn consider<L>(
        &mut self,
        batch: &mut Batch<'_, L>,
        (candidate, folds): (Option<Candidate>, Range<usize>),
        loss: &dyn Fn(usize) -> f64,
    ) {
        let (PreparedData { block, layout, .. }, column) = (batch.data, self.column(candidate));
        for (fold, lane) in folds.zip(&*batch.lanes) {
            let others = blind_sum(self.folds, fold, loss);
            let least = &mut self.least[column * self.folds + fold];
            if others < *least {
                *least = others;
                for rows in [COMPLETE, PARTIAL].map(|class| layout.own().fold(class, fold)) {
                    batch.scratch.predictor.set(block, rows.clone(), lane.coefficients());
                    let predictor = batch.scratch.predictor.released(block).part(rows.clone());
                    self.predictors.rows_mut()[column * self.stride..][rows].copy_from_slice(&predictor);
                }
            }
        }
    }

    /// Takes note of the blend that predicts a fold: its paths, with their weights in the fit and in the fallback.
    pub fn choose(&mut self, fold: usize, blend: impl IntoIterator<Item = (Candidate, [f64; 2])>) {
        let mut left = [1.0; 2];
        for (candidate, weights) in blend {
            self.weights[self.column(Some(candidate)) * self.folds + fold] = weights;
            axpy(&mut left, -1.0, &weights);
        }
        self.weights[fold] = left;
    }

    /// Gives every team all folds' predictors. One team has walked each, so the sums are exact.
    pub async fn pool<L: Link>(&mut self, channel: &mut Channel<'_, L>) -> Result<(), Error> {
        let mut teams = ReplicaGroup::of_piece(channel.endpoint.team, channel.endpoint.teams, 1);
        let columns = self.predictors.rows_mut().chunks_mut(self.stride).zip(self.weights.chunks(self.folds));
        for (column, _) in columns.skip(1).filter(|(_, weights)| weights.iter().any(|&both| both != [0.0; 2]))
        {
            channel.sum_replicas(&mut teams, column).await?;
        }
        Ok(())
    }

    /// Adds each labelled row's blend to `out`: the fit's, or the fallback's.
    pub fn add_blend(&self, data: &PreparedData, fallback: bool, out: &mut ReleasedBuffer) {
        let predictors = self.predictors.released();
        for (predictor, weights) in predictors.chunks(self.stride).zip(self.weights.chunks(self.folds)) {
            for (fold, weights) in weights.iter().enumerate() {
                for rows in [COMPLETE, PARTIAL].map(|class| data.layout.own().fold(class, fold)) {
                    axpy(&mut out.rows_mut()[rows.clone()], weights[usize::from(fallback)], &predictor[rows]);
                }
            }
        }
    }
}
