//! Walks paths on all folds at once, and keeps each one's best penalty.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::estimators::held_out::Keeper;
use crate::estimators::path::{self, Path};
use crate::estimators::validation::{self, Validation};
use crate::model::fitter::{Fitter, Fitters};
use crate::solver::state::Precision;
use crate::solver::state::steps::MOST_LOOSE_SWEEPS;
use crate::solver::tasks;
use crate::types::error::Error;
use crate::types::observer::{Event, Stage};
use crate::types::options::Family;
use crate::types::outcome::Candidate;
use crate::wire::link::Link;
use crate::wire::replicas::ReplicaGroup;
use core::cell::Cell;
use serde::{Deserialize, Serialize};

/// A penalty must lower the error by this share of the response's variance to count as progress.
const NEGLIGIBLE: f64 = 1e-6;

/// Fits that have grown by this factor, and then by this many features, since the best one are fitting noise, and
/// further steps would be the costliest of all.
const IDLE_GROWTH: f64 = 1.5;
const IDLE_FEATURES: f64 = 50.0;

/// The default's paths go on until they have this many features more than their best fit, or this share of all.
const TRIED_FEATURES: f64 = 30.0;
const NEARLY_ALL: f64 = 0.8;

/// A lasso that gains this much deviance for each feature in one step has a penalty of over five standard errors.
const STEEP: f64 = 10.0;

/// A refined fit may have half as many features as labelled rows, and this many in any case.
const ALWAYS_ALLOWED: f64 = 10.0;

/// The best penalty of a path.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Best {
    pub index: usize,
    pub validation: Validation,
}

/// What a candidate's penalty is chosen by, for a response with unit variance.
fn criterion(data: &PreparedData, candidate: Candidate, validation: &Validation) -> f64 {
    let count = |rows| data.layout.totals_of(rows).count;
    match candidate {
        Candidate::MeanFill => (validation.complete_total() + validation.partial) / count(RowSet::LABELLED),
        Candidate::CompleteCase => validation.complete_total() / count(RowSet::COMPLETE),
        Candidate::Discom { .. } => validation.loss(),
        Candidate::Refined(_) => validation.loss(),
    }
}

/// One fold's part of that, up to a factor.
fn fold_criterion(candidate: Candidate, validation: &Validation, fold: usize) -> f64 {
    match candidate {
        Candidate::MeanFill => {
            validation.complete[fold] + validation.partials.get(fold).map_or(0.0, |&sum| sum.into())
        }
        Candidate::CompleteCase => validation.complete[fold],
        Candidate::Discom { .. } | Candidate::Refined(_) => validation.losses[fold],
    }
}

/// How many penalties further the default's path goes next, from the `gain` that each of the last has brought to its
/// criterion's `value`. It takes long steps where the best one is far off, or would hardly differ from its neighbours.
fn stride(
    data: &PreparedData,
    candidate: Candidate,
    (gain, value, active): (f64, f64, f64),
    is_past_best: bool,
) -> usize {
    let dispersion = if data.options.family == Family::Gaussian { value } else { 1.0 };
    let deviance = gain * data.layout.totals_of(RowSet::LABELLED).count / dispersion;
    if candidate == Candidate::MeanFill && deviance > STEEP * (active + ALWAYS_ALLOWED) {
        3
    } else if is_past_best || (active >= NEARLY_ALL * data.features && active > TRIED_FEATURES) {
        2
    } else {
        1
    }
}

/// Walks this team's folds until `patience` penalties in a row have brought no progress, or the fits have too many
/// features or fail to converge. A `needed` path must get somewhere. Given the `null` fit's losses, the best fit's
/// loss comes from a small model of the held-out rows.
async fn search<L: Link>(
    fitter: &mut Fitter<'_, L>,
    replicas: &mut ReplicaGroup,
    path: &Path,
    (patience, needed): (usize, bool),
    (null, keeper): (Option<&Validation>, Keeper<'_, '_>),
) -> Result<Option<Best>, Error> {
    let data @ PreparedData { layout, options, .. } = fitter.data;
    let folds = replicas.own_folds(layout.folds);
    path::begin(fitter, folds.len(), &|lane| Path {
        rows: path.rows.without(Some(folds.start + lane)),
        ..*path
    })
    .await?;
    let precision = if options.grid.is_some() { Precision::Tight } else { Precision::Loose };
    let penalty = |index: usize, lane: usize| (lane < folds.len()).then(|| (path.penalty(index), precision));
    let is_refined = matches!(path.candidate, Candidate::Refined(_));
    let most_active = if is_refined && path.series.fixed.is_none() {
        (layout.totals_of(RowSet::LABELLED).count / 2.0).max(ALWAYS_ALLOWED) + data.roles.adjusted
    } else {
        f64::INFINITY
    };
    let (mut best, mut least, mut stale) = (None::<Best>, f64::INFINITY, 0);
    let (mut index, mut last) = (0, None);
    while index < path.series.count {
        let is_candidate = path.series.fixed.is_none() || index + 1 == path.series.count;
        fitter
            .step(&|lane| penalty(index, lane), (is_refined && is_candidate).then_some(&mut *replicas))
            .await?;
        let own = fitter.failed() << folds.start;
        let failed = fitter.channel.combine_replicas(Some(replicas), own, |a, b| a | b).await?;
        // A user who asks for a whole grid must not get the best of a part of it. The first failed fold's team
        // speaks, so that the error does not depend on the teams.
        let fatal = options.grid.is_some() || (needed && best.is_none());
        if fatal && folds.contains(&(failed.trailing_zeros() as usize)) {
            fitter.converged()?;
        }
        if failed > 0 {
            break;
        } else if !is_candidate {
            index += 1;
            continue;
        }
        let validation = if is_refined || options.family != Family::Gaussian {
            validation::by_models(fitter, replicas, null.filter(|_| is_refined)).await?
        } else {
            validation::by_moments(fitter, replicas, path.rows.labelled()).await?
        };
        let (score, value) = (validation.score(data), criterion(data, path.candidate, &validation));
        if score.active > most_active {
            break;
        }
        if replicas.is_led_here() {
            (data.observer)(Event::Validated {
                candidate: path.candidate,
                lambda: path.lambda(data, index),
                score,
            });
        }
        if let Some(mut held_out) = keeper.get() {
            let loss = |fold| fold_criterion(path.candidate, &validation, fold);
            held_out.consider(fitter, (Some(path.candidate), folds.clone()), &loss);
        }
        let is_empty = score.active <= data.roles.adjusted;
        stale = if value < least - NEGLIGIBLE || is_empty { 0 } else { stale + 1 };
        if value < least {
            (best, least) = (Some(Best { index, validation }), value);
        }
        let at_best = best.as_ref().map_or(0.0, |best| best.validation.score(data).active);
        let overgrown = score.active > IDLE_GROWTH * at_best + IDLE_FEATURES;
        // Features that only count together, such as the two ends of a change, enter after many that do not count.
        let is_early =
            null.is_some() && score.active < (at_best + TRIED_FEATURES).min(NEARLY_ALL * data.features);
        if options.grid.is_none() && ((stale >= patience && !is_early) || overgrown) {
            break;
        }
        let gain = last
            .replace((index, value))
            .map_or(0.0, |(before, higher)| (higher - value) / (index - before) as f64);
        let may_skip = null.is_some() && path.series.fixed.is_none();
        index += if may_skip {
            stride(data, path.candidate, (gain, value, score.active), stale >= patience)
        } else {
            1
        };
    }

    // To compete with refined fits, the mean-filled one needs their kind of loss.
    if let (Some(best), Some(null), false) = (&mut best, null, is_refined) {
        fitter.revive();
        fitter.step(&|lane| penalty(best.index, lane), Some(&mut *replicas)).await?;
        let Validation { losses, null, .. } = validation::by_models(fitter, replicas, Some(null)).await?;
        best.validation = Validation { losses, null, ..best.validation };
    }
    Ok(best)
}

/// Searches several paths side by side, and leaves each one's [`Best`] in `bests`, at every team. Teams
/// that outnumber the paths share out their folds.
pub async fn search_all<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    paths: &[Path],
    patience: usize,
    (null, keeper): (Option<&Validation>, Keeper<'_, '_>),
    bests: &mut [Option<Best>],
) -> Result<(), Error> {
    let (folds, slots) = (fitters[0].data.layout.folds, Cell::from_mut(&mut *bests).as_slice_of_cells());
    if let Some(mut held_out) = keeper.get() {
        held_out.admit(paths.iter().map(|path| path.candidate));
    }
    let pieces = ReplicaGroup::pieces(fitters[0].channel.endpoint, paths.len(), folds);
    tasks::share(fitters, Stage::Tuning, pieces, async |fitter: &mut Fitter<L>, piece| {
        let (index, mut replicas) = (piece % paths.len(), ReplicaGroup::of_piece(piece, pieces, paths.len()));
        let best = search(fitter, &mut replicas, &paths[index], (patience, paths.len() == 1), (null, keeper))
            .await?;
        slots[index].set(best.filter(|_| replicas.is_led_here()));
        Ok(())
    })
    .await?;
    fitters[0].channel.pool_results(bests, |best| best).await
}

/// Searches a path that the fit cannot do without.
pub async fn search_needed<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    path: &Path,
    patience: usize,
    (null, keeper): (Option<&Validation>, Keeper<'_, '_>),
) -> Result<Best, Error> {
    let mut best = [None];
    search_all(fitters, core::slice::from_ref(path), patience, (null, keeper), &mut best).await?;
    best[0].ok_or(NOTHING_CONVERGED)
}

pub const NOTHING_CONVERGED: Error = Error::NotConverged { sweeps: MOST_LOOSE_SWEEPS, violation: f64::NAN };
