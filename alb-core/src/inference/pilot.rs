//! The fit that estimates are debiased from, its small model, and how uncertain that model is.
//!
//! The uncertainty comes from replicates of the small model, each with the rows weighted up or down at random. They
//! serve all targets.

use crate::data::layout::{COMPLETE, PARTIAL, RowSet};
use crate::data::prepared::PreparedData;
use crate::estimators::path;
use crate::inference::plan::{MOST_LOAD, Plan, steps};
use crate::model::completion::{Completer, Table};
use crate::model::contrast::{Covariances, Regression};
use crate::model::em::{JITTER, Purpose};
use crate::model::fitter::Fitter;
use crate::model::joint::Joint;
use crate::model::scores::{MAX_SCORES, most_scores};
use crate::model::small::{Effort, Estimation, Estimations, Sample, SmallModels};
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::{Cholesky, axpy, dot, packed};
use crate::numeric::scalar::reciprocal;
use crate::solver::problem::Penalty;
use crate::solver::state::Precision;
use crate::types::error::Error;
use crate::types::observer::Event;
use crate::types::options::Family;
use crate::types::shape::Shape;
use crate::wire::link::Link;
use crate::wire::replicas::ReplicaGroup;

pub const REPLICATES: usize = 32;

/// The pilot's penalty, and the steps after its first. Its level halves from the first at each step, so that the strong
/// features are in before weak ones can stand in for them.
const LEVEL: f64 = 0.9;
const FIRST_LEVEL: f64 = 2.0;
const CONCAVITY: f64 = 3.0;
const REFINEMENTS: f64 = 6.0;

/// The jackknife overstates the error of a fit that selects features, and part of that error is noise, which the
/// small model's slopes allow for anyway. This share is what is missed.
const MISSED_SHARE: f64 = 0.3;

/// The complete rows give an estimator of their own if there are this many for each term of the regression.
const ROWS_PER_TERM: usize = 10;

const MODEL_EFFORT: Effort = Effort { step: 0.003, iterations: 200 };
const REPLICATE_EFFORT: Effort = Effort { step: 0.01, iterations: 40 };

/// One way to estimate the gradient: from all of a party's labelled rows, or from the complete ones.
pub struct Estimator<'a> {
    pub regression: Regression<'a>,
    pub contrast: &'a [f64],
    /// For each replicate, how it shifts the gradient for each unit of a feature's slopes on the design, and then on
    /// the residual.
    shifts: &'a mut [f64],
}

impl Estimator<'_> {
    /// How a replicate shifts the gradient of a vector with these slopes.
    pub fn shift(&self, replicate: usize, slopes: &Covariances) -> f64 {
        let shifts = &self.shifts[replicate * (slopes.design.len() + 1)..];
        dot(&slopes.design, shifts) + slopes.residual * shifts[slopes.design.len()]
    }
}

pub struct Pilot<'a> {
    /// This party's coefficients, averaged over the folds.
    pub coefficients: &'a [f64],
    /// The factor that the small model gives them.
    pub multiple: f64,
    /// How each replicate shifts that factor.
    pub multiple_shifts: [f64; REPLICATES],
    /// Roughly, each labelled row's influence on it.
    pub multiple_influences: &'a [f64],
    pub estimators: heapless::Vec<Estimator<'a>, 2>,
    /// Each labelled row's curvature over the mean. There are none for a numeric response.
    pub weights: &'a [f64],
    /// The factor on a variance for the degrees of freedom that the pilot has used.
    pub overfit: f64,
    /// The jackknife's variance of each coefficient over the folds.
    pub variances: &'a [f64],
    /// Whether the targets were kept out, to test that they have no effect.
    pub is_null: bool,
}

/// This party's coefficients in the pilot's fits, which outlast the lanes that those ran in.
pub struct Folds<'a> {
    means: &'a mut [f64],
    /// The jackknife's.
    variances: &'a mut [f64],
    /// The nonzero coefficients, where they have been fitted to the rows that they predict.
    active: f64,
}

impl<'a> Folds<'a> {
    pub const fn workspace(features: usize) -> usize {
        piece::<f64>(features).saturating_mul(2)
    }

    pub fn new(features: usize, arena: &mut Arena<'a>) -> Self {
        Self { means: arena.take(features), variances: arena.take(features), active: 0.0 }
    }
}

pub const fn workspace(shape: &Shape) -> usize {
    let (rows, scores) = (piece::<f64>(shape.rows), most_scores(shape.parties));
    let estimator =
        total(&[rows, rows, piece::<f64>(Regression::room(scores)), piece::<f64>(REPLICATES * (scores + 2))]);
    total(&[rows, rows, estimator, estimator])
}

/// An exact column undoes the pilot's overfitting along with its other errors. Otherwise each row's predictors must
/// come from a fit that has not seen it.
fn fits(data: &PreparedData, plan: &Plan) -> usize {
    if plan.is_exact { 1 } else { data.layout.folds }
}

/// Fits the pilot's coefficients, and leaves their predictors in the first slots.
pub async fn fit_folds<L: Link>(fitter: &mut Fitter<'_, L>, folds: &mut Folds<'_>) -> Result<(), Error> {
    let data = fitter.data;
    let plan = Plan::agree(&mut fitter.channel, data).await?;
    let (rows, fits) = (plan.rows.labelled(), fits(data, &plan));
    let level = if plan.is_exact { LEVEL * libm::sqrt(plan.load / MOST_LOAD) } else { LEVEL };
    let held_out = |fit: usize| Some(fit).filter(|_| fits > 1);
    fitter.start(&mut (0..fits).map(|fit| path::refined(rows.without(held_out(fit)), 0.0))).await?;
    let total = steps(data, REFINEMENTS);
    for step in 0..total {
        let level = level.max(FIRST_LEVEL / f64::from(1 << step.min(8)));
        let penalty = (Penalty::Scaled { level, concavity: CONCAVITY }, Precision::Loose);
        fitter.step(&|lane| (lane < fits).then_some(penalty), None).await?;
    }
    fitter.converged()?;

    folds.means.fill(0.0);
    folds.variances.fill(0.0);
    for (fold, lane) in fitter.lanes[..fits].iter().enumerate() {
        (data.observer)(Event::Pilot { fold, coefficients: lane.coefficients() });
        axpy(folds.means, 1.0 / fits as f64, lane.coefficients());
        folds.active = if fits == 1 { lane.active() as f64 } else { 0.0 };
    }
    for lane in &fitter.lanes[..fits] {
        for ((variance, mean), x) in folds.variances.iter_mut().zip(&*folds.means).zip(lane.coefficients()) {
            *variance += (x - mean) * (x - mean) * (fits - 1) as f64 / fits as f64;
        }
    }
    Ok(())
}

/// Fits the small model to the predictors that [`fit_folds`] has left, and leaves its rows completed in the table.
pub async fn fit_model<'a, L: Link>(
    fitter: &mut Fitter<'_, L>,
    plan: &Plan,
    folds: &'a Folds<'_>,
    arena: &mut Arena<'a>,
) -> Result<Pilot<'a>, Error> {
    let data @ PreparedData { layout, .. } = fitter.data;
    let Fitter { batch, models, .. } = fitter;
    let (rows, fits, mut active) = (plan.rows.labelled(), fits(data, plan), [folds.active]);
    batch.channel.sum(&mut active).await?;
    let selected = rows.has_class(PARTIAL);
    models.pooled.clear(data);
    models.pool_folds(&mut batch.channel, &mut ReplicaGroup::alone(), (fits, selected)).await?;
    if fits > 1 {
        // What the pilot misses of the linear predictor would attenuate odds ratios and hazard ratios.
        let mut missed = [MISSED_SHARE * models.predictors.jackknife_variance(data)];
        batch.channel.sum(&mut missed).await?;
        models.pooled.presume_missed(missed[0]);
        models.predictors.cross_fit(data);
    }
    let sample = |purpose| Sample::Rows { slot: 0, rows, purpose };
    let whole =
        Estimation { model: models.pooled_index(), sample: sample(Purpose::Fit), effort: MODEL_EFFORT };
    let mut estimations = Estimations::from_iter([whole]);
    models.estimate(&mut batch.channel, &mut estimations, None).await?;

    let mut pilot = Pilot::new(models, plan, folds, arena);
    let count = layout.totals_of(rows).count;
    pilot.overfit = count / (count - active[0]).max(count / 2.0);
    for first in (0..REPLICATES).step_by(models.lanes.len()) {
        let replicates = first..REPLICATES.min(first + models.lanes.len());
        models.lanes.iter_mut().for_each(|joint| joint.copy_from(&models.pooled));
        let estimation = |(model, replicate)| Estimation {
            model,
            sample: sample(Purpose::Replicate(replicate)),
            effort: REPLICATE_EFFORT,
        };
        estimations.extend(replicates.clone().enumerate().map(estimation));
        models.estimate(&mut batch.channel, &mut estimations, None).await?;
        replicates
            .enumerate()
            .for_each(|(model, replicate)| pilot.add_replicate(models, rows, model, replicate));
    }
    complete(models, rows, models.pooled_index());
    pilot.steady_multiple_shifts(models, rows, arena);
    Ok(pilot)
}

/// Completes this party's rows under one of the models. Returns the covariances at its best slopes, and the factor
/// that those give this party's predictor.
fn complete(models: &mut SmallModels, rows: RowSet, model: usize) -> (Covariances, f64) {
    let (data, joint) = (models.data, models.lanes.get(model).unwrap_or(&models.pooled));
    let mut completer = Completer::new(data, joint, models.predictors.values(0), models.room);
    Table::new(data.block.kernels, models.table, data.block.padded)
        .complete(&mut completer, |run| run.is_in(rows));
    let mut slopes = [0.0; MAX_SCORES];
    let slopes = joint.best_slopes(None, &mut slopes, models.room);
    let multiple = joint.place_of(data.layout.party).map_or(0.0, |place| slopes[place] / joint.unit(place));
    (Covariances::at(joint, slopes), multiple)
}

impl<'a> Pilot<'a> {
    fn new(models: &mut SmallModels, plan: &Plan, folds: &'a Folds, arena: &mut Arena<'a>) -> Self {
        let PreparedData { block, layout, options, .. } = models.data;
        let (covariances, multiple) = complete(models, plan.rows.labelled(), models.pooled_index());
        let (joint, mut table) = (&models.pooled, Table::new(block.kernels, models.table, block.padded));
        let (all, scores) = (layout.own().count(plan.rows.labelled()) as usize, joint.dimensions().scores);
        let complete = layout.own().class(COMPLETE).len();
        let with_complete =
            !plan.is_complete && !options.exact_within && complete >= ROWS_PER_TERM * (scores + 2);
        let mut estimators = heapless::Vec::new();
        for rows in [all].into_iter().chain(with_complete.then_some(complete)) {
            let (instrument, room) = (arena.take(rows), arena.take(Regression::room(scores)));
            let regression = Regression::new(block.kernels, (joint, &mut table), |_| 0.0, instrument, room);
            let contrast = arena.take(rows);
            regression.contrast(&table, &covariances, contrast);
            let _ = estimators.push(Estimator {
                regression,
                contrast,
                shifts: arena.take(REPLICATES * (scores + 2)),
            });
        }
        let weights = arena.take::<f64>(if options.family == Family::Gaussian { 0 } else { all });
        for (weight, curvature) in weights.iter_mut().zip(&*table.curvature) {
            *weight = (curvature / joint.mean_curvature()).max(f64::EPSILON);
        }
        let multiple_shifts = [0.0; REPLICATES];
        Self {
            coefficients: folds.means,
            multiple,
            multiple_shifts,
            multiple_influences: &[],
            estimators,
            weights,
            overfit: 1.0,
            variances: folds.variances,
            is_null: false,
        }
    }

    fn add_replicate(&mut self, models: &mut SmallModels, rows: RowSet, model: usize, replicate: usize) {
        let (covariances, multiple) = complete(models, rows, model);
        self.multiple_shifts[replicate] = (multiple - self.multiple) / JITTER;
        let (block, len) = (&models.data.block, covariances.design.len() + 1);
        let table = Table::new(block.kernels, models.table, block.padded);
        for Estimator { contrast, shifts, .. } in &mut self.estimators {
            let shifts = &mut shifts[replicate * len..][..len];
            shifts.fill(0.0);
            table.design.add_products(contrast, &mut shifts[..len - 1]);
            shifts[len - 1] = block.kernels.dot(contrast, &table.residual[..contrast.len()]);
            let wanted = covariances.design.iter().chain([&covariances.residual]);
            shifts.iter_mut().zip(wanted).for_each(|(found, wanted)| *found = (wanted - *found) / JITTER);
        }
    }

    /// The multiple's shifts are mostly sums of its rows' rough influences, whose variance is known exactly. Giving
    /// that part its exact variance takes most of the chance out of a few replicates.
    fn steady_multiple_shifts(&mut self, models: &mut SmallModels, rows: RowSet, arena: &mut Arena<'a>) {
        let (data, joint): (_, &Joint) = (models.data, &models.pooled);
        let influences = arena.zeroed::<f64>(self.estimators[0].contrast.len());
        if let Some(place) = joint.place_of(data.layout.party) {
            let (count, mut weights) = (joint.predictors(), [0.0; MAX_SCORES + 1]);
            weights[place + 1] = 1.0;
            Cholesky::new(models.room, count + 1, |a, b| joint.products()[packed(a, b)]).solve(&mut weights);
            let table = Table::new(data.block.kernels, models.table, data.block.padded);
            table.design.combine(&weights[..=count], influences);
            influences.iter_mut().zip(&*table.residual).for_each(|(entry, residual)| *entry *= residual);
        }
        let sums: [f64; REPLICATES] = core::array::from_fn(|replicate| {
            let runs = data.runs.iter().filter(|run| run.holders != 0 && run.is_in(rows));
            runs.flat_map(|run| run.signs(run.rows(), replicate).zip(&influences[run.rows()]))
                .map(|(sign, influence)| sign * influence)
                .sum()
        });
        let slope = dot(&sums, &self.multiple_shifts) * reciprocal(dot(&sums, &sums));
        let ratio = REPLICATES as f64 * dot(influences, influences) * reciprocal(dot(&sums, &sums));
        axpy(&mut self.multiple_shifts, (libm::sqrt(ratio) - 1.0) * slope, &sums);
        influences.iter_mut().for_each(|influence| *influence *= slope);
        self.multiple_influences = influences;
    }
}
