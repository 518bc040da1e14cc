//! Chooses the two shrinkage weights of `discom`, and its penalty.

use crate::data::layout::RowSet;
use crate::estimators::choice::{Choice, Chosen, PATIENCE, lasso_series};
use crate::estimators::held_out::{Keeper, MOST_PATHS};
use crate::estimators::path::Path;
use crate::estimators::search::{NOTHING_CONVERGED, search_all};
use crate::estimators::spectrum::Lanczos;
use crate::model::fitter::{Fitter, Fitters};
use crate::numeric::arena::Arena;
use crate::solver::problem::{Matrix, Problem, RIDGE_FLOOR, RightSide};
use crate::solver::tasks;
use crate::types::error::Error;
use crate::types::observer::Stage;
use crate::types::options::Options;
use crate::types::outcome::Candidate;
use crate::wire::link::Link;
use core::cell::Cell;

/// The cross-party weights that are tried, over the within-party one.
const RATIOS: [f64; 3] = [1.0, 0.7, 0.4];

/// The within-party weights that are tried, over the largest safe one.
const SHARES: [f64; 2] = [1.0, 0.6];

/// How closely the lowest eigenvalue is found where the ridge floor leaves a margin, and where nothing does.
const ROUGH: f64 = 5e-3;
const FINE: f64 = 1e-7;

const PATHS: usize = RATIOS.len() * SHARES.len();
const _: () = assert!(PATHS <= MOST_PATHS);

/// An eigenvalue may lie this far below zero by rounding.
const ROUNDING: f64 = 1e-9;

/// Weights that an error suggests are rounded down to three decimals.
const SUGGESTION_SCALE: f64 = 1e3;

pub const fn workspace(features: usize, lanes: usize) -> usize {
    Lanczos::workspace(features, lanes).saturating_mul(RATIOS.len())
}

/// The weights (alpha1, alpha2) for a ratio, as far as they are fixed, and otherwise up to a common factor.
fn direction(options: &Options, ratio: f64) -> [f64; 2] {
    match (options.alpha1, options.alpha2) {
        (Some(alpha1), alpha2) => [alpha1, alpha2.unwrap_or(alpha1 * ratio)],
        (None, Some(alpha2)) => [if alpha2 > 0.0 { (alpha2 / ratio).min(1.0) } else { ratio }, alpha2],
        (None, None) => [1.0, ratio],
    }
}

/// The factor on the weights that keeps the matrix's lowest eigenvalue at the floor, given that eigenvalue
/// without the ridge.
fn safe_factor(alpha1: f64, lowest: f64) -> f64 {
    (1.0 - RIDGE_FLOOR) / (alpha1 - lowest.min(0.0))
}

pub async fn choose<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    keeper: Keeper<'_, '_>,
    arena: &mut Arena<'_>,
) -> Result<Choice, Error> {
    let (data, lanes) = (fitters[0].data, fitters[0].lanes.len());
    let (options, folds) = (&data.options, data.layout.folds);
    let any_fixed = options.alpha1.or(options.alpha2).is_some();
    let ratios = if options.alpha1.and(options.alpha2).is_some() { 1 } else { RATIOS.len() };
    let tuned = ratios > 1 || options.lambda.is_none();

    let mut lowest = [None; RATIOS.len()];
    let slots = Cell::from_mut(&mut lowest[..]).as_slice_of_cells();
    let spaces: heapless::Vec<_, { RATIOS.len() }> =
        (0..ratios).map(|_| Cell::new(Lanczos::new(data.block.features, lanes, arena))).collect();
    tasks::share(fitters, Stage::Tuning, ratios, async |batch: &mut Fitter<L>, index| {
        let [alpha1, alpha2] = direction(options, RATIOS[index]);
        let matrix = Matrix { ridge: 0.0, ..Matrix::discom(alpha1, alpha2) };
        let held_out = [None].into_iter().chain((0..folds).map(Some).filter(|_| tuned));
        let mut problems = held_out
            .map(|fold| Problem::plain(RowSet::EVERYONE.without(fold), matrix, RightSide::Zero))
            .peekable();
        let (mut space, mut least) = (spaces[index].take(), 0.0f64);
        while problems.peek().is_some() {
            let found =
                space.lowest_eigenvalue(batch, &mut problems, if any_fixed { FINE } else { ROUGH }).await?;
            least = least.min(found);
        }
        slots[index].set(Some(least));
        Ok(())
    })
    .await?;
    fitters[0].channel.pool_results(&mut lowest, |lowest| lowest).await?;
    let lowest = lowest.map(|lowest| lowest.unwrap_or(0.0));

    let series = lasso_series(&mut fitters[0], RowSet::EVERYONE, Matrix::discom(1.0, 1.0)).await?;
    let mut paths = heapless::Vec::<Path, PATHS>::new();
    for (&lowest, ratio) in lowest[..ratios].iter().zip(RATIOS) {
        let [alpha1, alpha2] = direction(options, ratio);
        let factors = SHARES.map(|share| if any_fixed { 1.0 } else { share * safe_factor(alpha1, lowest) });
        let count = if any_fixed { usize::from(lowest + 1.0 - alpha1 > -ROUNDING) } else { SHARES.len() };
        let candidates = factors[..count]
            .iter()
            .map(|factor| Candidate::Discom { alpha1: factor * alpha1, alpha2: factor * alpha2 });
        paths.extend(candidates.map(|candidate| Path::lasso(candidate, RowSet::EVERYONE, series)));
    }
    let Some(&first) = paths.first() else {
        let weights = direction(options, RATIOS[ratios - 1]);
        let factor = safe_factor(weights[0], lowest[ratios - 1]);
        let [alpha1, alpha2] =
            weights.map(|alpha| libm::floor(SUGGESTION_SCALE * alpha * factor) / SUGGESTION_SCALE);
        return Err(Error::Indefinite { alpha1, alpha2 });
    };
    if !tuned {
        return Ok([Chosen::alone(data, first, None)].into_iter().collect());
    }

    let mut bests = [None; PATHS];
    search_all(fitters, &paths, PATIENCE, (None, keeper), &mut bests[..paths.len()]).await?;
    let found = paths.iter().zip(bests).filter_map(|(path, best)| Some((path, best?)));
    let (&path, best) = found
        .min_by(|a, b| a.1.validation.loss().total_cmp(&b.1.validation.loss()))
        .ok_or(NOTHING_CONVERGED)?;
    keeper.choose_for_all(path.candidate);
    Ok([Chosen::alone(data, path, Some(&best))].into_iter().collect())
}
