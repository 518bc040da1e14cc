//! How well the folds' fits predict the labelled rows that they left out.

use crate::data::layout::{COMPLETE, PARTIAL, RowSet, Totals};
use crate::data::prepared::PreparedData;
use crate::model::completion::Completer;
use crate::model::family::deviance;
use crate::model::fitter::Fitter;
use crate::numeric::dense::axpy;
use crate::numeric::scalar::reciprocal;
use crate::privacy::released::{Predictor, ReleasedBuffer};
use crate::solver::batch::Batch;
use crate::solver::state::ProblemState;
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::outcome::Score;
use crate::wire::link::Link;
use crate::wire::message::{Kind, Scalars};
use crate::wire::replicas::ReplicaGroup;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

const LABELLED: [usize; 2] = [COMPLETE, PARTIAL];

const PARTIALS: usize = if cfg!(feature = "assessment") { MAX_BATCH } else { 0 };

/// Sums over held-out rows. A numeric response has unit variance, and its deviance is the squared error.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Validation {
    /// Each fold's share of the loss: the mean deviance of an individual with every block, less `null`.
    pub losses: [f64; MAX_BATCH],
    /// The mean deviance without any feature.
    pub null: f64,
    /// Each fold's deviance on complete rows.
    pub complete: [f64; MAX_BATCH],
    /// The deviance on the other labelled rows, with absent blocks at their means.
    pub partial: f64,
    /// The same for each fold, as far as an assessment needs it.
    pub partials: [f32; PARTIALS],
    /// The nonzero coefficients of all folds together.
    pub active: f64,
}

/// The standard error of a sum of one term per fold.
pub fn error_of_sum(terms: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let folds = terms.len() as f64;
    let mean = terms.clone().sum::<f64>() / folds;
    libm::sqrt(terms.map(|term| (term - mean) * (term - mean)).sum::<f64>() * folds / (folds - 1.0))
}

/// Estimates the sum of the folds' losses so that one fold's luck has no part in it.
///
/// To leave its loss out is not enough. The other folds' fits have learnt from its rows, so a chance agreement between
/// it and them lowers their losses as it lowers its own. Most of its loss is therefore taken off theirs as well.
pub fn blind_sum(folds: usize, fold: usize, loss: &dyn Fn(usize) -> f64) -> f64 {
    let (count, all) = (folds as f64, (0..folds).map(loss).sum::<f64>());
    let removed = 1.0 + (count - 2.0) / (count - 1.0);
    (all - removed * loss(fold)) * count / (count - removed)
}

impl Validation {
    pub fn loss(&self) -> f64 {
        self.losses.iter().sum()
    }

    pub fn complete_total(&self) -> f64 {
        self.complete.iter().sum()
    }

    /// With one fold's terms changed so that each sum is the [blind](blind_sum) one.
    pub fn blind_to(mut self, fold: usize, folds: usize) -> Self {
        for terms in [&mut self.losses, &mut self.complete] {
            terms[fold] += blind_sum(folds, fold, &|other| terms[other]) - terms.iter().sum::<f64>();
        }
        self
    }

    pub fn score(&self, data: &PreparedData) -> Score {
        let layout = &data.layout;
        let variance = layout.response_scale * layout.response_scale;
        let [complete, labelled] =
            [RowSet::COMPLETE, RowSet::LABELLED].map(|rows| layout.totals_of(rows).count);
        Score {
            loss: variance * (self.null + self.loss()),
            loss_error: variance * error_of_sum(self.losses[..layout.folds].iter().copied()),
            filled_error: variance * (self.complete_total() + self.partial) / labelled,
            complete_error: (complete > 0.0).then(|| variance * self.complete_total() / complete),
            active: self.active / layout.folds as f64,
        }
    }
}

/// One party's part of a fold's sums. Only the team that walks the fold has any, so teams can add them up exactly.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct FoldSums {
    /// The deviance in each labelled class.
    deviances: [f64; LABELLED.len()],
    loss: f64,
    active: f64,
}

impl Scalars for FoldSums {}

/// Adds up the parties' and the teams' sums.
async fn collect<L: Link>(
    batch: &mut Batch<'_, L>,
    replicas: &mut ReplicaGroup,
    terms: &mut [FoldSums],
) -> Result<Validation, Error> {
    batch.channel.sum(terms).await?;
    batch.channel.sum_replicas(replicas, terms).await?;
    let mut sums = Validation::default();
    for (fold, terms) in terms.iter().enumerate() {
        (sums.losses[fold], sums.complete[fold]) = (terms.loss, terms.deviances[COMPLETE]);
        sums.partial += terms.deviances[PARTIAL];
        if let Some(partial) = sums.partials.get_mut(fold) {
            *partial = terms.deviances[PARTIAL] as f32;
        }
        sums.active += terms.active;
    }
    Ok(sums)
}

/// Measures the first lanes, each on the fold that it left out, through their small models. If the pooled model has
/// been fitted to those rows, the loss comes from it, and is counted from that of `null`. Otherwise it is the deviance
/// with absent blocks at their means.
pub async fn by_models<L: Link>(
    fitter: &mut Fitter<'_, L>,
    replicas: &mut ReplicaGroup,
    null: Option<&Validation>,
) -> Result<Validation, Error> {
    let Fitter { batch, models, .. } = fitter;
    let data @ PreparedData { layout, options, .. } = batch.data;
    let (folds, count) = (replicas.own_folds(layout.folds), layout.totals_of(RowSet::LABELLED).count);
    let mut terms = [FoldSums::default(); MAX_BATCH];
    for (slot, fold) in folds.clone().enumerate() {
        let (joint, values) = (&models.lanes[slot], models.predictors.values(slot));
        let (completer, intercept) = (Completer::new(data, joint, values, models.room), joint.intercept());
        for run in data.runs.iter().filter(|run| run.fold() == fold) {
            let predictions = &mut models.table[..run.counted().len()];
            predictions.fill(intercept);
            values.add_predictors(run.holders, run.counted(), predictions);
            let deviance =
                |(row, &at)| deviance(options.family, layout.response[row], at, completer.exposure(row));
            terms[fold].deviances[run.class()] +=
                run.weight * run.counted().zip(&*predictions).map(deviance).sum::<f64>();
        }
        terms[fold].loss = terms[fold].deviances.iter().sum::<f64>() / count;
        terms[fold].active = batch.lanes[slot].active() as f64;
    }
    if null.is_some() {
        models.held_out_losses(folds, |fold, loss| terms[fold].loss = loss / count);
    }
    let mut validation = collect(batch, replicas, &mut terms[..layout.folds]).await?;
    if let Some(null) = null {
        axpy(&mut validation.losses, -1.0, &null.losses);
        validation.null = null.loss();
    }
    Ok(validation)
}

/// The same for quadratic problems, which have no small models. The loss comes from available-case moments.
pub async fn by_moments<L: Link>(
    batch: &mut Batch<'_, L>,
    replicas: &mut ReplicaGroup,
    rows: RowSet,
) -> Result<Validation, Error> {
    let data @ PreparedData { layout, .. } = batch.data;
    let folds = replicas.own_folds(layout.folds);
    // Each row's predictor comes from the fit that left its fold out.
    let mut held_out = ReleasedBuffer::zeroed(batch.scratch.rows);
    let mut terms = [FoldSums::default(); MAX_BATCH];
    for (fold, lane) in folds.clone().zip(&*batch.lanes) {
        add_own_terms(
            &mut terms[fold],
            data,
            lane,
            (rows, fold),
            &mut batch.scratch.predictor,
            &mut held_out,
        );
    }
    let own = held_out.into_released();

    // A cross-party term is the same from both sides, so the earlier party sends and the later counts it twice.
    for peer in batch.channel.peers().filter(|&peer| peer > layout.party) {
        let len = batch.channel.compose(|body| {
            folds.clone().try_for_each(|fold| {
                LABELLED
                    .into_iter()
                    .try_for_each(|class| body.individuals(own, layout.shared_in(peer, class, fold)))
            })
        })?;
        batch.channel.send(peer, Kind::Predictors, len).await?;
    }
    for peer in batch.channel.peers().filter(|&peer| peer < layout.party) {
        let mut message = batch.channel.receive(peer, Kind::Predictors).await?;
        for fold in folds.clone() {
            for class in LABELLED {
                let shared = layout.shared_in(peer, class, fold);
                let theirs = message.numbers(shared.len())?;
                let product =
                    2.0 * shared.iter().zip(theirs).map(|(&row, u)| own[row as usize] * u).sum::<f64>();
                terms[fold].deviances[class] += product;
                terms[fold].loss +=
                    f64::from(rows.has_class(class)) * product * reciprocal(layout.overlap(peer).count(rows));
            }
        }
        message.finish()?;
    }

    Ok(Validation { null: 1.0, ..collect(batch, replicas, &mut terms[..layout.folds]).await? })
}

/// Adds the terms that involve this party's predictor and no other's, and writes that predictor to the fold's
/// rows of `predictions`.
fn add_own_terms(
    terms: &mut FoldSums,
    data: &PreparedData,
    lane: &ProblemState,
    (rows, fold): (RowSet, usize),
    predictor: &mut Predictor,
    predictions: &mut ReleasedBuffer,
) {
    let PreparedData { block, layout, .. } = data;
    let noise: f64 =
        lane.coefficients().iter().enumerate().map(|(feature, x)| block.within_noise(feature) * x * x).sum();
    let intercept = lane.intercept(data);
    for class in LABELLED {
        let (held_out, weight) = (
            layout.own().fold(class, fold),
            f64::from(rows.has_class(class)) * reciprocal(layout.own().count(rows)),
        );
        // One party counts the errors of the intercept alone.
        if layout.is_first() {
            let Totals { count, sum, squares } = layout.totals(|c, f| f64::from((c, f) == (class, fold)));
            terms.deviances[class] = squares - intercept * (2.0 * sum - intercept * count);
        }
        predictor.set(block, held_out.clone(), lane.coefficients());
        let (released, within) = (predictor.released(block), &predictor.private()[block.within..]);
        for row in held_out {
            predictions.copy(row, released, row);
            let y = layout.response[row];
            terms.loss += weight * (within[row] * (within[row] - 2.0 * y) - noise);
            terms.deviances[class] += released[row] * (released[row] - 2.0 * (y - intercept));
        }
    }
    terms.active = lane.active() as f64;
}
