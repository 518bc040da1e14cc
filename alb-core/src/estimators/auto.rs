//! The default estimator: a blend of refined fits and the mean-filled lasso, weighted by validation.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::estimators::choice::{Choice, Chosen};
use crate::estimators::held_out::Keeper;
use crate::estimators::path::{self, Path, Series};
use crate::estimators::search::{Best, search_all, search_needed};
use crate::estimators::validation::{self, Validation, error_of_sum};
use crate::model::fitter::{Fitter, Fitters};
use crate::numeric::scalar::each;
use crate::solver::problem::{Matrix, Penalty};
use crate::solver::state::Precision;
use crate::types::bounds::MAX_COMPONENTS;
use crate::types::error::Error;
use crate::types::options::{Estimator, Family};
use crate::types::outcome::{Candidate, Recipe};
use crate::wire::link::Link;
use crate::wire::replicas::ReplicaGroup;

const RECIPES: [Recipe; 3] = [Recipe::Sharp, Recipe::Plain, Recipe::Ridged];

/// With this many rows for each feature, least squares loses about 1% of the error variance. A ridge's bias costs more.
const ROWS_FOR_NO_RIDGE: f64 = 100.0;

const RATIO: f64 = 0.8;
const LEVELS: Series = Series { first: 2.0, ratio: RATIO, count: 24, fixed: None };

/// Further down, features enter by chance, and `Sharp` would give them their whole apparent effect.
const SHARP_LEVELS: usize = 5;

const UNIT_LEVEL: Penalty = Penalty::Scaled { level: 1.0, concavity: 0.0 };

const MEAN_FILL_PENALTIES: usize = 42;
const LONG_PATH: usize = 16;
const PATIENCE: usize = 2;

/// With this many complete rows, a fit that predicts them clearly worse than the mean-filled one is out. That
/// protects real data, whose features are seldom as normal as the small model assumes.
const ROWS_FOR_CHECK: f64 = 20.0;

/// With fewer events than this, validation cannot tell when a fit that hardly shrinks has been lucky.
const EVENTS_TO_REFINE: f64 = 20.0;

/// The best of a path's noisy losses flatters its larger fits, so each feature is charged this much deviance.
const CHARGE: f64 = 0.5;

/// A fit's share falls by a factor of e for each this many standard errors that it trails the best. The folds' spread
/// understates the loss's error where blocks are absent.
const DECAY: f64 = 1.4;

/// A fit whose share is below this, against the best one's, is not worth its features.
const LEAST_SHARE: f64 = 0.1;

/// The fit fades in as the entry level, which noise alone would put near 1, rises through this range. So it does as
/// the winner's lead over predicting the mean rises through the second, in standard errors.
const ENTRY_RAMP: Ramp = Ramp { start: 0.9, length: 0.3 };
const LEAD_RAMP: Ramp = Ramp { start: 3.0, length: 2.0 };

struct Ramp {
    start: f64,
    length: f64,
}

impl Ramp {
    fn at(&self, value: f64) -> f64 {
        (value - self.start) / self.length
    }
}

/// The held-out losses without any feature.
async fn null_losses<L: Link>(fitter: &mut Fitter<'_, L>) -> Result<Validation, Error> {
    let (folds, alone) = (fitter.data.layout.folds, &mut ReplicaGroup::alone());
    fitter
        .start(&mut (0..folds).map(|fold| path::refined(RowSet::LABELLED.without(Some(fold)), 0.0)))
        .await?;
    fitter.refit_models((1 << folds) - 1, &|_| Precision::Loose, Some(alone)).await?;
    validation::by_models(fitter, alone, Some(&Validation::default())).await
}

/// Keeps the folds' fits that [`null_losses`] has left, and the level at which a feature would enter each.
#[cfg(feature = "assessment")]
async fn keep_nulls<L: Link>(fitter: &mut Fitter<'_, L>, keeper: Keeper<'_, '_>) -> Result<(), Error> {
    let folds = fitter.data.layout.folds;
    match keeper.get() {
        Some(mut held_out) => held_out.consider(fitter, (None, 0..folds), &|_| 0.0),
        None => return Ok(()),
    }
    fitter.linearize((1 << folds) - 1);
    let mut entries =
        core::array::from_fn(
            |fold| if fold < folds { path::own_entry(fitter, fold, UNIT_LEVEL) } else { 0.0 },
        );
    fitter.channel.max(&mut entries[..folds]).await?;
    if let Some(mut held_out) = keeper.get() {
        held_out.entries = entries;
    }
    Ok(())
}

pub async fn choose<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    keeper: Keeper<'_, '_>,
) -> Result<Choice, Error> {
    let (data, rows) = (fitters[0].data, RowSet::LABELLED);
    let null = null_losses(&mut fitters[0]).await?;
    #[cfg(feature = "assessment")]
    keep_nulls(&mut fitters[0], keeper).await?;
    let pooled = path::plain(data.options.family, rows, Matrix::POOLED);
    let first = path::entry(&mut fitters[0], pooled, Penalty::Fixed(1.0)).await?;
    let mean_fill = Path::lasso(Candidate::MeanFill, rows, Series::new(first, RATIO, MEAN_FILL_PENALTIES));
    let safe = search_needed(fitters, &mean_fill, PATIENCE, (Some(&null), keeper)).await?;

    let entry = path::entry(&mut fitters[0], path::refined(rows, 0.0), UNIT_LEVEL).await?;
    let paths = RECIPES.map(|recipe| {
        let count = if recipe == Recipe::Sharp && data.options.lambda.is_none() {
            SHARP_LEVELS
        } else {
            LEVELS.count
        };
        let series = Series { count, ..LEVELS }.down_to(data.options.lambda);
        Path { candidate: Candidate::Refined(recipe), rows, series, entry }
    });
    let is_tall = |party| data.layout.held(party).count(rows) >= ROWS_FOR_NO_RIDGE * data.features;
    let tried = RECIPES.len() - usize::from(each(data.layout.fitting).all(is_tall));
    let mut bests = [None; RECIPES.len()];
    search_all(fitters, &paths[..tried], PATIENCE, (Some(&null), keeper), &mut bests).await?;

    let refined = paths.iter().zip(&bests).filter_map(|(path, best)| Some((path, best.as_ref()?)));
    let fits: heapless::Vec<_, MAX_COMPONENTS> = [(&mean_fill, &safe)].into_iter().chain(refined).collect();
    if let Some(mut held_out) = keeper.get() {
        for fold in 0..data.layout.folds {
            let blind = |&(_, best): &(_, &Best)| Best {
                validation: best.validation.blind_to(fold, data.layout.folds),
                ..*best
            };
            let bests: heapless::Vec<_, MAX_COMPONENTS> = fits.iter().map(blind).collect();
            let fits: heapless::Vec<_, MAX_COMPONENTS> = fits.iter().map(|fit| fit.0).zip(&bests).collect();
            let weights = |chosen: &Chosen| (chosen.path.candidate, [chosen.weight, chosen.fallback_weight]);
            let choice = blend(data, &fits, held_out.entries[fold]);
            held_out.choose(fold, choice.iter().map(weights));
        }
    }
    Ok(blend(data, &fits, entry))
}

/// The standard error of the difference of two sums over the folds.
fn error_of_difference(folds: usize, a: &[f64], b: &[f64]) -> f64 {
    error_of_sum((0..folds).map(|fold| a[fold] - b[fold]))
}

/// Weighs the mean-filled fit, which comes first, and the refined ones by their validation losses.
fn blend(data: &PreparedData, fits: &[(&Path, &Best)], entry: f64) -> Choice {
    let safe = &fits[0].1.validation;
    let (folds, is_auto) = (data.layout.folds, data.options.estimator == Estimator::Auto);
    let checked =
        is_auto && data.noise == 0.0 && data.layout.totals_of(RowSet::COMPLETE).count >= ROWS_FOR_CHECK;
    let has_enough_events = !is_auto || data.rarer_outcomes().is_none_or(|events| events >= EVENTS_TO_REFINE);
    let passes = |(_, best): &&(&Path, &Best)| {
        let own = &best.validation;
        let is_no_worse = || {
            own.complete_total() - safe.complete_total()
                <= error_of_difference(folds, &own.complete, &safe.complete)
        };
        core::ptr::eq(own, safe) || (has_enough_events && (!checked || is_no_worse()))
    };
    let (count, numeric) =
        (data.layout.totals_of(RowSet::LABELLED).count, data.options.family == Family::Gaussian);
    let charged = |validation: &Validation| {
        let dispersion = if numeric { (validation.null + validation.loss()).max(0.0) } else { 1.0 };
        validation.loss() + CHARGE * dispersion * validation.active / (folds as f64 * count)
    };
    let with_safe = is_auto || fits.len() == 1;
    let contenders = fits[usize::from(!with_safe)..].iter().filter(passes);
    let losses = contenders.clone().map(|(_, best)| &best.validation);
    let winner = losses.min_by(|a, b| charged(a).total_cmp(&charged(b))).unwrap_or(safe);

    // Validation is noisy, so a fit within a few standard errors of the winner gets a share.
    let mut choice = Choice::new();
    for &(&path, best) in contenders {
        let behind = charged(&best.validation) - charged(winner);
        let share = if behind > 0.0 {
            libm::exp(-behind / DECAY / error_of_difference(folds, &best.validation.losses, &winner.losses))
        } else {
            1.0
        };
        let weight = if share >= LEAST_SHARE { share } else { 0.0 };
        if weight > 0.0 || path.candidate == Candidate::MeanFill {
            let place = choice.partition_point(|other| other.weight >= weight);
            let _ = choice.insert(place, Chosen { weight, ..Chosen::alone(data, path, Some(best)) });
        }
    }

    // The best of many fits to pure noise looks better than none, so the result fades out unless one score
    // stands above what noise would give, or the winner clearly beats the mean.
    let lead = -winner.loss() / error_of_sum(winner.losses[..folds].iter().copied());
    let evidence = ENTRY_RAMP.at(entry).max(LEAD_RAMP.at(lead)).clamp(0.0, 1.0);
    let evidence = if data.options.lambda.is_some() { 1.0 } else { evidence };
    let shares: f64 = choice.iter().map(|chosen| chosen.weight).sum();
    for (place, chosen) in choice.iter_mut().enumerate() {
        chosen.weight *= evidence / shares;
        let is_safe = chosen.path.candidate == Candidate::MeanFill;
        // Only the first fit's path is reported, and a quadratic lasso's solution does not depend on the way there.
        // Nor does another's after many steps, each of which is nearly quadratic.
        if is_safe && (numeric || chosen.path.series.count > LONG_PATH) && place > 0 {
            chosen.path.series = Series::approach(chosen.path.series.first, chosen.path.series.fixed);
        }
        chosen.fallback_weight = if is_auto { evidence * f64::from(is_safe) } else { chosen.weight };
    }
    choice
}
