//! A candidate's fits down a series of penalties, each starting from the one before.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::model::fitter::Fitter;
use crate::numeric::scalar::worse;
use crate::solver::problem::{Matrix, Penalty, Problem, RIDGE_FLOOR, RightSide};
use crate::solver::state::Precision;
use crate::types::error::Error;
use crate::types::options::Family;
use crate::types::outcome::{Candidate, Recipe};
use crate::wire::link::Link;

const RIDGE: f64 = 0.3;
const ADDED_RIDGE: f64 = 0.1;
const SHARP_CONCAVITY: f64 = 12.0;
const PLAIN_CONCAVITY: f64 = 2.0;

/// `Sharp` opens with a ridged fit at this level, or at this share of its entry level if that is higher. From
/// nothing it would give a group of correlated features' effect to whichever comes first.
const OPENING: f64 = 0.6;
const OPENING_SHARE: f64 = 0.125;

/// With many rows, even a path's first level is a tiny penalty, and a first step there would take in hundreds of
/// features only to offset the surrogate matrix's bias. So a path is led in by halving its entry level, for as long
/// as that stays above this multiple of the first.
const LEAD_IN_END: f64 = 1.5;
const MOST_HALVINGS: u32 = 16;

/// On the way to a fixed penalty, the others only give a warm start.
const APPROACH_RATIO: f64 = 0.6;
const APPROACH_PENALTIES: usize = 14;

/// A geometric series of penalties, for a response with unit variance.
#[derive(Clone, Copy, Debug)]
pub struct Series {
    pub first: f64,
    pub ratio: f64,
    pub count: usize,
    /// Takes the place of the last penalty.
    pub fixed: Option<f64>,
}

impl Series {
    pub fn new(first: f64, ratio: f64, count: usize) -> Self {
        Self { first, ratio, count, fixed: None }
    }

    /// Long steps down to a fixed penalty.
    pub fn approach(first: f64, fixed: Option<f64>) -> Self {
        Self::new(first, APPROACH_RATIO, APPROACH_PENALTIES).down_to(fixed)
    }

    /// Ends the series at a penalty that the user has fixed, if there is one.
    pub fn down_to(self, fixed: Option<f64>) -> Self {
        let above = |fixed: f64| (0..self.count).take_while(|&index| self.at(index) > fixed).count();
        Self { count: fixed.map_or(self.count, |fixed| above(fixed) + 1), fixed, ..self }
    }

    /// Ends the series at one of its penalties.
    pub fn up_to(self, index: usize) -> Self {
        Self { count: index + 1, fixed: Some(self.at(index)), ..self }
    }

    pub fn at(&self, index: usize) -> f64 {
        self.fixed
            .filter(|_| index + 1 == self.count)
            .unwrap_or(self.first * (0..index).fold(1.0, |power, _| power * self.ratio))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub candidate: Candidate,
    pub rows: RowSet,
    pub series: Series,
    /// The level at which the first feature enters a refined path, and zero for any other.
    pub entry: f64,
}

impl Path {
    /// A path of a baseline, whose penalties are fixed.
    pub fn lasso(candidate: Candidate, rows: RowSet, series: Series) -> Self {
        Self { candidate, rows, series, entry: 0.0 }
    }

    pub fn problem(&self, data: &PreparedData) -> Problem {
        let family = data.options.family;
        match self.candidate {
            Candidate::MeanFill | Candidate::CompleteCase => plain(family, self.rows, Matrix::POOLED),
            Candidate::Discom { alpha1, alpha2 } => plain(family, self.rows, Matrix::discom(alpha1, alpha2)),
            Candidate::Refined(Recipe::Ridged) => ridged(data, self.rows),
            Candidate::Refined(_) => refined(self.rows, 0.0),
        }
    }

    fn opens(&self) -> bool {
        self.candidate == Candidate::Refined(Recipe::Sharp)
    }

    pub fn penalty(&self, index: usize) -> Penalty {
        self.penalty_at(self.series.at(index))
    }

    fn penalty_at(&self, level: f64) -> Penalty {
        match self.candidate {
            Candidate::Refined(Recipe::Sharp) => Penalty::Scaled { level, concavity: SHARP_CONCAVITY },
            Candidate::Refined(Recipe::Plain) => Penalty::Scaled { level, concavity: PLAIN_CONCAVITY },
            Candidate::Refined(Recipe::Ridged) => Penalty::Scaled { level, concavity: 0.0 },
            _ => Penalty::Fixed(level),
        }
    }

    /// A penalty as the user would give it. A fixed one is given back as it came, since scaling it there and back
    /// could change its last digit.
    pub fn lambda(&self, data: &PreparedData, index: usize) -> f64 {
        let is_asked = index + 1 == self.series.count && self.candidate.estimator() == data.options.estimator;
        match (data.options.lambda, self.candidate) {
            (Some(fixed), _) if is_asked => fixed,
            (_, Candidate::Refined(_)) => self.series.at(index),
            _ => self.series.at(index) * data.layout.response_scale,
        }
    }
}

/// A baseline's problem. For a numeric response it is quadratic, and otherwise it takes Newton steps.
pub fn plain(family: Family, rows: RowSet, matrix: Matrix) -> Problem {
    Problem::plain(
        rows,
        matrix,
        if family == Family::Gaussian { RightSide::Response } else { RightSide::Supplied },
    )
}

/// The problem whose steps follow the small model's gradient.
pub fn refined(rows: RowSet, ridge: f64) -> Problem {
    let surrogate = Matrix::surrogate(ridge.max(RIDGE_FLOOR));
    Problem { rows, surrogate, target: Matrix::target(ridge), right: RightSide::Supplied }
}

/// The ridge takes the place of a share of the covariances, so that it hardly shrinks a feature that stands alone.
/// But that share of an adjusted feature's effect would pass to its correlates, so beside any it is added instead.
fn ridged(data: &PreparedData, rows: RowSet) -> Problem {
    if data.roles.adjusted == 0.0 {
        return refined(rows, RIDGE);
    }
    let [surrogate, target] =
        [Matrix::surrogate(0.0), Matrix::target(0.0)].map(|matrix| Matrix { ridge: ADDED_RIDGE, ..matrix });
    Problem { surrogate, target, ..refined(rows, 0.0) }
}

/// Puts the first `lanes` lanes at the start of their paths.
pub async fn begin<L: Link>(
    fitter: &mut Fitter<'_, L>,
    lanes: usize,
    path: &dyn Fn(usize) -> Path,
) -> Result<(), Error> {
    let data = fitter.data;
    let path = |lane: usize| (lane < lanes).then(|| path(lane));
    let first = |path: Path| if path.opens() { ridged(data, path.rows) } else { path.problem(data) };
    fitter.start(&mut (0..).map_while(path).map(first)).await?;
    let opening = |lane: usize| path(lane).filter(Path::opens);
    if (0..lanes).any(|lane| opening(lane).is_some()) {
        let level = |path: Path| OPENING.max(OPENING_SHARE * path.entry);
        let penalty = |path| (Penalty::Scaled { level: level(path), concavity: 0.0 }, Precision::Loose);
        fitter.step(&|lane| opening(lane).map(penalty), None).await?;
        fitter.switch(&|lane, _| opening(lane).map(|path| path.problem(data))).await?;
    }
    for halvings in 1..=MOST_HALVINGS {
        let penalty = |path: Path| {
            let level = path.entry / f64::from(1 << halvings);
            (level > LEAD_IN_END * path.series.at(0)).then(|| (path.penalty_at(level), Precision::Loose))
        };
        fitter.step(&|lane| path(lane).and_then(penalty), None).await?;
    }
    Ok(())
}

/// The multiple of `unit` at which the first feature with a penalty enters a fit.
pub async fn entry<L: Link>(
    fitter: &mut Fitter<'_, L>,
    problem: Problem,
    unit: Penalty,
) -> Result<f64, Error> {
    fitter.start(&mut [problem].into_iter()).await?;
    fitter.linearize(1);
    let mut largest = [own_entry(fitter, 0, unit)];
    fitter.channel.max(&mut largest).await?;
    Ok(largest[0])
}

/// The same among this party's features, in a lane that has just been started and linearized.
pub fn own_entry<L>(fitter: &mut Fitter<'_, L>, lane: usize, unit: Penalty) -> f64 {
    let lane = &mut fitter.batch.lanes[lane];
    lane.set_penalties(fitter.batch.data, unit);
    let penalized = lane.gradient().iter().zip(lane.penalties()).filter(|&(_, &unit)| unit != 0.0);
    penalized.map(|(gradient, unit)| gradient.abs() / unit).fold(0.0, worse)
}
