//! Steps along a likelihood's gradient.
//!
//! The solver knows only quadratic problems. For a problem whose gradient is supplied, each step solves the
//! surrogate, fits the small model to the new predictors, and takes the next gradient from that model.

use crate::data::layout::{PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::model::completion::{Completer, Table};
use crate::model::contrast::{Covariances, Regression};
use crate::model::efron;
use crate::model::em::Purpose;
use crate::model::joint::Joint;
use crate::model::scores::MAX_SCORES;
use crate::model::small::{Effort, Estimation, Estimations, Sample, SmallModels};
use crate::numeric::scalar::each;
use crate::solver::batch::Batch;
use crate::solver::problem::{Penalty, Problem, RightSide};
use crate::solver::state::{Precision, ProblemState};
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::options::Family;
use crate::wire::link::Link;
use crate::wire::replicas::ReplicaGroup;
use core::ops::{Deref, DerefMut};

/// The Newton steps of a lasso that must meet the tolerance.
const MOST_NEWTON_STEPS: usize = 500;

/// The steps to the fit of the adjusted features alone. Later steps go on to improve it.
const ADJUSTING_STEPS: usize = 5;

/// No row weighs less than this in the surrogate, against a mean of 1. That bounds a step under separation.
const LEAST_WEIGHT: f64 = 0.02;

/// A refined fit's gradient is scaled to all rows, but its surrogate to the party's own, which may all weigh little.
const LEAST_LATENT_WEIGHT: f64 = 0.3;

/// New weights call for a new Gram matrix, so the old ones stay until the predictors' variance has changed by this.
const DRIFT: f32 = 0.1;

/// A step may double a party's features, and add about this many more.
const ENTRANTS: f64 = 12.0;

/// The most by which a step multiplies a predictor.
const MOST_GROWTH: f64 = 3.0;

/// The rows' worth of belief that a feature does not go with a score that its party's rows all lack.
const PRIOR_ROWS: f64 = 30.0;

/// A batch with its small models.
pub struct Fitter<'a, L> {
    pub batch: Batch<'a, L>,
    pub models: SmallModels<'a>,
    /// The lanes whose gradient is older than their small model, as bits.
    stale: u32,
    /// The sum of the predictors' mean squares at which each lane's rows got their weights, and -1 before that.
    weighed_at: [f32; MAX_BATCH],
}

/// One for each channel that the parties have agreed on.
pub type Fitters<'a, L, const CHANNELS: usize> = heapless::Vec<Fitter<'a, L>, CHANNELS>;

impl<'a, L> Deref for Fitter<'a, L> {
    type Target = Batch<'a, L>;

    fn deref(&self) -> &Self::Target {
        &self.batch
    }
}

impl<L> DerefMut for Fitter<'_, L> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.batch
    }
}

/// Whether a problem integrates over absent predictors. The baselines put them at their means.
pub fn is_latent(problem: &Problem) -> bool {
    problem.right == RightSide::Supplied && !problem.has_intercept()
}

/// Only a lasso on all rows does, since the events are numbered among all.
fn takes_exact_hazards(problem: &Problem) -> bool {
    !is_latent(problem) && problem.rows.held_out.is_none()
}

/// Along a path, each model starts from the last one and need not go far.
const ON_PATH: Effort = Effort { step: 0.3, iterations: 8 };
const HELD_OUT: Effort = Effort { step: 0.1, iterations: 12 };
const AT_END: Effort = Effort { step: 0.05, iterations: 30 };

/// Under a high penalty, a model need be no closer than this share of it.
const PENALTY_SHARE: f64 = 0.1;

/// Beyond this many scores, an iteration is so costly that a path takes fewer, down to this share.
const FEW_SCORES: usize = 5;
const LEAST_EFFORT: usize = 4;

fn bounded(effort: Effort, joint: &Joint) -> Effort {
    let iterations = effort.iterations * FEW_SCORES / joint.scores.len().max(FEW_SCORES);
    Effort { iterations: iterations.max(effort.iterations / LEAST_EFFORT), ..effort }
}

fn effort(data: &PreparedData, lane: &ProblemState, precision: Precision) -> Effort {
    match precision {
        Precision::Tight if !is_latent(&lane.problem()) => Effort { step: data.options.tolerance, ..AT_END },
        Precision::Tight | Precision::Close => AT_END,
        Precision::Loose => Effort { step: ON_PATH.step.max(PENALTY_SHARE * lane.height()), ..ON_PATH },
    }
}

impl<'a, L: Link> Fitter<'a, L> {
    pub fn new(batch: Batch<'a, L>, models: SmallModels<'a>) -> Self {
        Self { batch, models, stale: 0, weighed_at: [-1.0; MAX_BATCH] }
    }

    /// Gives the first lanes new problems, at the fit of the adjusted features alone.
    pub async fn start(&mut self, problems: &mut dyn Iterator<Item = Problem>) -> Result<(), Error> {
        let started = self.batch.start(problems);
        (self.stale, self.weighed_at) = (0, [-1.0; MAX_BATCH]);
        self.models.predictors.clear(started);
        self.models.pooled.clear(self.batch.data);
        self.models.lanes.iter_mut().for_each(|joint| joint.clear(self.batch.data));
        self.refit_models((1 << started) - 1, &|_| Precision::Loose, None).await?;
        let penalty = |lane: usize| (lane < started).then_some((Penalty::Prohibitive, Precision::Loose));
        for _ in 0..if self.batch.data.roles.adjusted > 0.0 { ADJUSTING_STEPS } else { 0 } {
            self.step(&penalty, None).await?;
        }
        Ok(())
    }

    /// Takes a step in each lane that `penalty` gives a penalty for. With the teams that share the folds, it also
    /// fits the pooled model to the rows that the lanes leave out.
    pub async fn step(
        &mut self,
        penalty: &dyn Fn(usize) -> Option<(Penalty, Precision)>,
        mut held_out: Option<&mut ReplicaGroup>,
    ) -> Result<(), Error> {
        let data = self.batch.data;
        let precision = |lane: usize| penalty(lane).map_or(Precision::Loose, |(_, precision)| precision);
        let mut lanes = (0..self.batch.lanes.len())
            .fold(0, |lanes, lane| lanes | u32::from(penalty(lane).is_some()) << lane);
        for _ in 0..MOST_NEWTON_STEPS {
            if lanes == 0 {
                return Ok(());
            }
            // Newton's method needs fresh weights to reach a tolerance quickly.
            for lane in each(lanes.into()).filter(|&lane| precision(lane) == Precision::Tight) {
                self.weighed_at[lane] = -1.0;
            }
            self.linearize(lanes);
            for lane in each(lanes.into()) {
                let is_sampled = self.can_sample(lane) && precision(lane) != Precision::Tight;
                let state = &mut self.batch.lanes[lane];
                penalty(lane).inspect(|&(penalty, precision)| state.penalize(data, penalty, precision));
                if state.problem().right == RightSide::Supplied && !state.has_failed() {
                    state.sweep_on(data, is_sampled);
                }
            }
            self.batch.step().await?;
            self.refit_models(lanes, &precision, held_out.take()).await?;
            // A lasso that must meet the tolerance goes on until the likelihood's own gradient does.
            lanes = each(lanes.into()).fold(0, |lanes, index| {
                let (lane, problem) = (&self.batch.lanes[index], self.batch.lanes[index].problem());
                let is_lasso = problem.right == RightSide::Supplied && !is_latent(&problem);
                let goes_on = is_lasso
                    && precision(index) == Precision::Tight
                    && lane.has_moved()
                    && !lane.has_failed();
                lanes | u32::from(goes_on) << index
            });
        }
        each(lanes.into()).for_each(|lane| self.batch.lanes[lane].fail());
        Ok(())
    }

    /// Whether one fold has enough rows for the curvature among the features that a lane's next step may take.
    fn can_sample(&self, lane: usize) -> bool {
        let (data, sizes) = (self.batch.data, self.models.predictors.sizes(lane));
        let reach: f64 = each(data.layout.fitting).map(|party| 2.0 * sizes[party].fitted + ENTRANTS).sum();
        data.can_sample(reach.min(data.features))
    }

    /// Fits the small models of those of some lanes that have one, and the pooled one if there are `held_out` rows.
    pub async fn refit_models(
        &mut self,
        lanes: u32,
        precision: &dyn Fn(usize) -> Precision,
        mut held_out: Option<&mut ReplicaGroup>,
    ) -> Result<(), Error> {
        let (data, models) = (self.batch.data, &mut self.models);
        let is_supplied = |&lane: &usize| self.batch.lanes[lane].problem().right == RightSide::Supplied;
        let supplied = each(lanes.into()).filter(is_supplied).fold(0u32, |lanes, lane| lanes | 1 << lane);
        let exchanged = if held_out.is_some() { lanes } else { supplied };
        if exchanged == 0 {
            return Ok(());
        }
        models.predictors.exchange(&mut self.batch, exchanged).await?;
        let mut estimations = Estimations::new();
        for slot in each(supplied.into()) {
            let (problem, joint) = (self.batch.lanes[slot].problem(), &mut models.lanes[slot]);
            if is_latent(&problem) {
                let selected = problem.rows.has_class(PARTIAL);
                joint.adopt(models.predictors.scores(models.predictors.sizes(slot), selected), models.room);
            } else {
                joint.offsets = data.layout.fitting;
            }
            let sample = Sample::Rows { slot, rows: problem.rows, purpose: Purpose::Fit };
            estimations.extend([Estimation {
                model: slot,
                sample,
                effort: bounded(effort(data, &self.batch.lanes[slot], precision(slot)), joint),
            }]);
        }
        if let Some(replicas) = held_out.as_deref_mut() {
            models.pool_folds(&mut self.batch.channel, replicas, (data.layout.folds, true)).await?;
            let effort = bounded(HELD_OUT, &models.pooled);
            estimations.extend([Estimation {
                model: models.pooled_index(),
                sample: Sample::HeldOut,
                effort,
            }]);
        }
        self.stale |= supplied;
        let first = self.batch.lanes[0].problem();
        if supplied & 1 == 1 && takes_exact_hazards(&first) && !models.exact_hazards.is_empty() {
            let predictors = (models.predictors.values(0), first.rows);
            efron::cumulative_hazards(
                &mut self.batch.channel,
                data,
                predictors,
                models.exact_hazards,
                models.room,
            )
            .await?;
        }
        models.estimate(&mut self.batch.channel, &mut estimations, held_out).await
    }

    /// Gives those of some lanes whose small model is newer the gradient that it implies.
    pub fn linearize(&mut self, lanes: u32) {
        let lanes = lanes & self.stale & !self.batch.failed();
        each(lanes.into()).for_each(|lane| self.supply_gradient(lane));
        self.batch.compute_gradients(lanes);
        self.stale &= !lanes;
    }

    fn supply_gradient(&mut self, slot: usize) {
        let Batch { data, lanes, scratch, .. } = &mut self.batch;
        let SmallModels { predictors, table, room, lanes: joints, exact_hazards, .. } = &mut self.models;
        let PreparedData { block, layout, .. } = data;
        let (lane, joint) = (&mut lanes[slot], &joints[slot]);
        let (problem, rows) = (lane.problem(), layout.own().class(PARTIAL).end);
        let mut table = Table::new(block.kernels, table, block.padded);
        let mut completer = Completer::new(data, joint, predictors.values(slot), room);
        if takes_exact_hazards(&problem) {
            completer.exact_hazards = exact_hazards;
        }
        table.complete(&mut completer, |run| run.is_in(problem.rows));
        let spread: f32 = predictors.sizes(slot).iter().map(|size| size.square as f32).sum();
        let has_drifted = (spread - self.weighed_at[slot]).abs() >= DRIFT * (1.0 + self.weighed_at[slot]);
        if data.options.family != Family::Gaussian {
            lane.set_mean_weight(joint.curvature);
        }
        if data.options.family != Family::Gaussian && has_drifted {
            self.weighed_at[slot] = spread;
            let weights = table.curvature[..rows].iter().map(|w| {
                (w / joint.curvature).max(if is_latent(&problem) {
                    LEAST_LATENT_WEIGHT
                } else {
                    LEAST_WEIGHT
                })
            });
            lane.reweigh(weights);
        }
        if !is_latent(&problem) {
            let factor = -1.0 / (joint.curvature * layout.totals_of(problem.rows).count);
            return lane.linearize(data, 1.0, |residual| {
                block.kernels.add_scaled(residual, factor, &table.residual[..rows], 0.0);
            });
        }

        // The best multiples of the predictors are a Newton step that sweeps would take long over, if the predictors
        // are collinear.
        let mut slopes = [0.0; MAX_SCORES];
        let slopes = joint.best_slopes(Some(problem.target), &mut slopes, room);
        for (place, slope) in slopes.iter_mut().enumerate() {
            *slope = slope.min(MOST_GROWTH * joint.unit(place)).max(0.0);
        }
        let multiple = joint.place_of(layout.party).map_or(1.0, |place| slopes[place] / joint.unit(place));
        slopes.iter_mut().for_each(|slope| *slope *= problem.target.within);

        // Few shared rows say little of how a feature goes with another party's score, so it is presumed not to.
        let lacking = |place: usize| {
            let count = |party| layout.overlap(party).count(RowSet::LABELLED);
            PRIOR_ROWS * (1.0 - count(joint.scores[place].party()) / count(layout.party))
        };
        let regression =
            Regression::new(block.kernels, (joint, &mut table), lacking, &mut scratch.rows[..rows], room);
        lane.linearize(data, multiple, |residual| {
            regression.contrast(&table, &Covariances::at(joint, slopes), residual);
            residual[..rows].iter_mut().for_each(|entry| *entry = -*entry);
        });
    }
}
