//! What tuning hands to the fit on all rows.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::estimators::held_out::Keeper;
use crate::estimators::path::{self, Path, Series};
use crate::estimators::search::{Best, search_needed};
use crate::model::fitter::{Fitter, Fitters};
use crate::solver::problem::{Matrix, Penalty};
use crate::types::bounds::MAX_COMPONENTS;
use crate::types::error::Error;
use crate::types::options::Estimator;
use crate::types::outcome::{Candidate, Score};
use crate::wire::link::Link;

/// A path that ends at the chosen penalty, and its part in the result.
#[derive(Clone, Copy)]
pub struct Chosen {
    pub path: Path,
    pub weight: f64,
    /// Its weight in predictions for individuals who lack a block.
    pub fallback_weight: f64,
    pub score: Option<Score>,
}

/// Heaviest first.
pub type Choice = heapless::Vec<Chosen, MAX_COMPONENTS>;

impl Chosen {
    /// A path as the whole result: cut at its best penalty, or as it is if that is fixed.
    pub fn alone(data: &PreparedData, path: Path, best: Option<&Best>) -> Self {
        let series =
            best.map_or(path.series, |best| path.series.up_to(best.index.min(path.series.count - 1)));
        let score = best.map(|best| best.validation.score(data));
        Self { path: Path { series, ..path }, weight: 1.0, fallback_weight: 1.0, score }
    }
}

/// A lasso's penalties fall by this ratio, down to 1e-4 of the first.
const RATIO: f64 = 0.85;
const PENALTIES: usize = 57;
pub const PATIENCE: usize = 4;

/// The penalties that the options ask for, from the one at which the first feature enters on `rows`.
pub async fn lasso_series<L: Link>(
    fitter: &mut Fitter<'_, L>,
    rows: RowSet,
    matrix: Matrix,
) -> Result<Series, Error> {
    let PreparedData { options, layout, .. } = fitter.data;
    let first = path::entry(fitter, path::plain(options.family, rows, matrix), Penalty::Fixed(1.0)).await?;
    Ok(match (options.lambda, options.grid) {
        (Some(lambda), _) => Series::approach(first, Some(lambda / layout.response_scale)),
        (_, Some(grid)) => {
            Series::new(first, libm::exp(libm::log(grid.ratio) / (grid.count - 1) as f64), grid.count)
        }
        _ => Series::new(first, RATIO, PENALTIES),
    })
}

/// Chooses the penalty of the ordinary lasso on some rows.
pub async fn ordinary_lasso<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    keeper: Keeper<'_, '_>,
) -> Result<Choice, Error> {
    let data = fitters[0].data;
    let (candidate, rows) = match data.options.estimator {
        Estimator::CompleteCase => (Candidate::CompleteCase, RowSet::COMPLETE),
        _ => (Candidate::MeanFill, RowSet::LABELLED),
    };
    let path = Path::lasso(candidate, rows, lasso_series(&mut fitters[0], rows, Matrix::POOLED).await?);
    let best = if path.series.fixed.is_some() {
        None
    } else {
        Some(search_needed(fitters, &path, PATIENCE, (None, keeper)).await?)
    };
    keeper.choose_for_all(candidate);
    let mut chosen = Chosen::alone(data, path, best.as_ref());
    // The fit on all rows needs only the chosen penalty of a grid, and gets there in longer steps.
    if data.options.grid.is_some() {
        let series = &mut chosen.path.series;
        *series = Series::new(series.first, RATIO, PENALTIES).down_to(series.fixed);
    }
    Ok([chosen].into_iter().collect())
}
