//! One party's share of one problem. Its place in a batch is a *lane*.
//!
//! The gradient of a feature is its column times the residual, plus a diagonal term and an offset. Parties send
//! each other the changes of their predictors, and each adds them straight to its residual, so a lane's memory
//! does not grow with the number of parties.

pub(super) mod descent;
pub(super) mod extrapolation;
mod moves;
mod penalties;
pub mod steps;

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::numeric::arena::{Arena, LINE, piece, total};
use crate::numeric::kernels::sum;
use crate::numeric::scalar::{each, reciprocal, worse};
use crate::privacy::released::{Predictor, ReleasedBuffer};
use crate::solver::problem::{Diagonal, Matrix, Problem, RightSide};
use crate::solver::working_set::WorkingSet;
use crate::types::options::Family;
use crate::types::shape::Shape;
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// The gradient at a unit vector holds correlations, which must be precise enough to show a duplicate.
const CORRELATION_TOLERANCE: f64 = 5e-5;

/// How closely a solve meets the optimality conditions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// To well within the sampling error.
    Loose,
    /// To the tolerance if that takes no longer than a loose solve may, and otherwise as far as it gets.
    Close,
    /// To the tolerance.
    Tight,
}

/// Where a lane stands. All parties agree on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// Not part of the present step.
    Idle,
    /// Part of the step, and of its next exchange.
    Busy,
    /// Part of the step, and waiting for the rest of the batch.
    Resting,
    /// It has failed to converge, and stays out of all further steps.
    Failed,
}

/// The factors on one party's predictor in this party's residual.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Weights {
    surrogate: f64,
    target: f64,
}

/// Other layers read it, and give it penalties. Only its batch moves it, since that takes all parties.
pub struct ProblemState<'a> {
    problem: Problem,
    /// The rows that the residual covers: the problem's, or a [sample](Self::sweep_on) of them.
    swept: RowSet,
    /// Whether the working set's matrix is that of the sample.
    is_sampled: bool,
    status: Status,
    /// Whether no step has moved it yet.
    fresh: bool,
    /// Whether the present step has.
    moved: bool,
    precision: Precision,
    tolerance: f64,
    height: f32,
    /// The sweeps of the present solve.
    sweeps: usize,
    /// The largest violation of the optimality conditions at the last look, in tolerances.
    violation: f64,
    /// Sweeps pause for a check of every feature once one finds no violation above this.
    slack: f64,
    /// With an intercept, the sum of all parties' predictors over the row set.
    predictor_sum: f64,
    /// The present and the last two penalties of a path, and NaN before its start.
    recent_penalties: [f64; 3],

    /// The coefficients.
    x: &'a mut [f64],
    /// The coefficients at which the present move began.
    previous: &'a mut [f64],
    /// Each feature's gradient when it was last computed or forecast.
    gradient: &'a mut [f64],
    /// The gradient at the start of the present step.
    previous_gradient: &'a mut [f64],
    /// The part of each gradient that stays fixed during a step.
    offset: &'a mut [f64],
    penalty: &'a mut [f64],
    set: WorkingSet<'a>,

    /// Zero outside the row set.
    residual: &'a mut [f64],
    /// What the residual would gain if the moves of this step had been made under the target matrix. It is
    /// empty in a lane that takes no refined problem.
    correction: &'a mut [f64],
    /// The change of this party's predictor that is about to be sent. The lane borrows it for each move.
    change: Predictor<'a>,
    /// What the peers' residuals lack of this party's predictor, since they get it rounded. A supplied gradient has no
    /// use for it, so it is empty in a lane that takes no other.
    unsent: ReleasedBuffer<'a>,
    /// A bound on its entries. If that is zero, they are yet to be written.
    most_unsent: f64,
    /// The fewest rows that this party shares with another, apart from none.
    least_overlap: f64,
    /// One for each party.
    weights: &'a mut [Weights],
    /// Each row's weight in both matrices, with a mean of 1. There are none for a numeric response.
    row_weights: &'a mut [f64],
    /// The mean that those weights and the gradient have been divided by.
    mean_weight: f64,
}

/// The workspace of a lane. One that can refine takes [`refining_workspace`] more.
pub const fn workspace(shape: &Shape, height: usize) -> usize {
    let (per_feature, per_row) = (piece::<f64>(shape.features), piece::<f64>(height));
    let set = WorkingSet::workspace(shape.features);
    total(&[per_feature.saturating_mul(6), per_row.saturating_mul(2), set, piece::<Weights>(shape.parties)])
}

pub const fn refining_workspace(height: usize, family: Family) -> usize {
    piece::<f64>(height).saturating_mul(if matches!(family, Family::Gaussian) { 1 } else { 2 })
}

impl<'a> ProblemState<'a> {
    pub fn new(data: &PreparedData, parties: usize, can_refine: bool, arena: &mut Arena<'a>) -> Self {
        let (features, height) = (data.block.features, data.block.height());
        let is_numeric = data.options.family == Family::Gaussian;
        Self {
            problem: Problem::plain(RowSet::EVERYONE, Matrix::POOLED, RightSide::Zero),
            swept: RowSet::EVERYONE,
            is_sampled: false,
            status: Status::Idle,
            fresh: true,
            moved: false,
            precision: Precision::Loose,
            tolerance: 0.0,
            height: 0.0,
            sweeps: 0,
            violation: 0.0,
            slack: 0.0,
            predictor_sum: 0.0,
            recent_penalties: [f64::NAN; 3],
            x: arena.take(features),
            previous: arena.take(features),
            gradient: arena.take(features),
            previous_gradient: arena.take(features),
            offset: arena.take(features),
            // The penalty on a predictor is sent with it, also before any has been set.
            penalty: arena.zeroed(features),
            set: WorkingSet::new(features, arena),
            residual: arena.take(height),
            correction: arena.take(if can_refine { height } else { 0 }),
            change: Predictor::new(arena, 0),
            unsent: ReleasedBuffer::unwritten(arena.take(if can_refine || is_numeric {
                data.block.padded
            } else {
                0
            })),
            most_unsent: 0.0,
            least_overlap: 0.0,
            weights: arena.take(parties),
            row_weights: arena.zeroed(if is_numeric { 0 } else { height }),
            mean_weight: 1.0,
        }
    }

    pub fn problem(&self) -> Problem {
        self.problem
    }

    pub fn coefficients(&self) -> &[f64] {
        self.x
    }

    /// The number of nonzero coefficients.
    pub fn active(&self) -> usize {
        self.x.iter().filter(|&&x| x != 0.0).count()
    }

    /// Between steps, the gradient under the target matrix, for every feature.
    pub fn gradient(&self) -> &[f64] {
        self.gradient
    }

    pub fn penalties(&self) -> &[f64] {
        self.penalty
    }

    /// The vector whose product with a column is the rows' part of that feature's gradient.
    pub fn residual(&self) -> &[f64] {
        self.residual
    }

    /// Its last penalty, roughly in standard errors of a gradient. Unlike the penalties, it is the same at all parties.
    pub fn height(&self) -> f64 {
        self.height.into()
    }

    pub fn has_failed(&self) -> bool {
        self.status == Status::Failed
    }

    pub fn row_weights(&self) -> &[f64] {
        self.row_weights
    }

    /// Gives the first rows new weights, with a mean of about 1. They last until the next call.
    pub fn reweigh(&mut self, weights: impl Iterator<Item = f64>) {
        self.row_weights.iter_mut().zip(weights).for_each(|(slot, weight)| *slot = weight);
        self.set.clear();
    }

    /// Says what the rows' weights and the gradient have been divided by.
    pub fn set_mean_weight(&mut self, mean: f64) {
        self.mean_weight = mean;
    }

    /// Takes the next step's curvature from one fold, or from all of the problem's rows. The gradient must have been
    /// supplied, and the penalties set.
    pub fn sweep_on(&mut self, data: &PreparedData, is_sampled: bool) {
        if is_sampled {
            let fold = u8::from(self.problem.rows.held_out == Some(0));
            self.swept = RowSet { only: Some(fold), ..self.problem.rows };
            // The residual then only follows the moves, and the offsets carry the gradient of all rows.
            self.residual.fill(0.0);
            let diagonal = self.diagonal(data);
            for (feature, offset) in self.offset.iter_mut().enumerate() {
                *offset = self.gradient[feature] - diagonal.at(data, feature) * self.x[feature];
            }
        }
        if core::mem::replace(&mut self.is_sampled, is_sampled) != is_sampled {
            self.weigh_parties(data);
            self.set.clear();
        }
    }

    /// Multiplies the coefficients, and takes the residual there from `write`, which gets zeros. The gradient is
    /// still to be computed.
    pub fn linearize(&mut self, data: &PreparedData, multiple: f64, write: impl FnOnce(&mut [f64])) {
        self.x.iter_mut().for_each(|x| *x *= multiple);
        self.residual.fill(0.0);
        self.swept = self.problem.rows;
        write(&mut self.residual[self.problem.target.own_rows(data)..]);
        self.set_offsets(data);
    }

    /// Gives up on the problem.
    pub fn fail(&mut self) {
        self.status = Status::Failed;
    }

    pub(super) fn status(&self) -> Status {
        self.status
    }

    pub(super) fn set_status(&mut self, status: Status) {
        self.status = status;
    }

    /// Borrows the room for a move's change, or gives it back.
    pub(super) fn swap_change(&mut self, change: &mut Predictor<'a>) {
        core::mem::swap(&mut self.change, change);
    }

    pub(super) fn is_busy(&self) -> bool {
        self.status == Status::Busy
    }

    /// Takes up a problem at the coefficients that `place` writes, to which the batch must jump next.
    pub(super) fn restart_at(
        &mut self,
        data: &PreparedData,
        problem: Problem,
        place: impl FnOnce(&mut [f64]),
    ) {
        place(self.x);
        self.restart(data, problem);
    }

    /// Puts a problem that has just started at the unit vector of its right-hand side, if this party has that feature.
    pub(super) fn place_at_unit_vector(&mut self, data: &PreparedData) {
        self.tolerance = CORRELATION_TOLERANCE;
        if let RightSide::Unit(Some(feature)) = self.problem.right {
            // The first solve is on the surrogate alone, whose diagonal has the noise in it.
            (self.x[feature], self.offset[feature]) = (1.0, -1.0 - data.block.noise[feature]);
        }
    }

    /// Takes up a problem at x = 0. The gradient is still to be computed.
    pub(super) fn start(&mut self, data: &PreparedData, problem: Problem) {
        self.x.fill(0.0);
        self.fresh = true;
        self.restart(data, problem);
    }

    /// Takes up a problem and keeps `x`, to which the batch must jump next.
    pub(super) fn restart(&mut self, data: &PreparedData, problem: Problem) {
        let PreparedData { block, layout, .. } = data;
        (self.problem, self.status, self.predictor_sum) = (problem, Status::Busy, 0.0);
        self.recent_penalties = [f64::NAN; 3];
        (self.tolerance, self.precision, self.most_unsent, self.mean_weight) =
            (0.0, Precision::Loose, 0.0, 1.0);
        (self.swept, self.is_sampled, self.height) = (problem.rows, false, 0.0);
        self.weigh_parties(data);
        self.set.clear();
        self.previous.fill(0.0);
        self.residual.fill(0.0);
        if problem.is_refined() {
            self.correction.fill(0.0);
        }
        self.set_offsets(data);
        if problem.right == RightSide::Response {
            let labelled = problem.rows.labelled();
            let factor = if problem.has_intercept() {
                self.own_weight(data)
            } else {
                reciprocal(layout.own().count(labelled))
            };
            let (intercept, residual) =
                (self.intercept(data), &mut self.residual[problem.target.own_rows(data)..]);
            for rows in layout.own().runs(labelled) {
                block.kernels.add_scaled(
                    &mut residual[rows.clone()],
                    -factor,
                    &layout.response[rows],
                    intercept,
                );
            }
        }
    }

    /// Finds the factors on the parties' predictors, for the rows that are swept.
    fn weigh_parties(&mut self, data: &PreparedData) {
        let (layout, problem, rows) = (&data.layout, self.problem, self.swept);
        let overlaps = each(layout.fitting).map(|party| layout.overlap(party).count(rows));
        self.least_overlap = overlaps.filter(|&count| count > 0.0).reduce(f64::min).unwrap_or(0.0);
        for party in each(layout.fitting) {
            let weight = |matrix: Matrix| matrix.weight(data, rows, party);
            let target = if problem.is_refined() { problem.target } else { problem.surrogate };
            let mut weights = Weights { surrogate: weight(problem.surrogate), target: weight(target) };
            // A weighted covariance is divided by the weights of its own rows.
            if !self.row_weights.is_empty() && problem.right != RightSide::Supplied {
                let sum: f64 = layout.shared_in_set(party, rows).map(|row| self.row_weights[row]).sum();
                weights.target *= layout.overlap(party).count(rows) * reciprocal(sum);
                if !problem.is_refined() {
                    weights.surrogate = weights.target;
                }
            }
            self.weights[party] = weights;
        }
    }

    /// The factor on this party's own predictor under the surrogate matrix.
    fn own_weight(&self, data: &PreparedData) -> f64 {
        self.weights[data.layout.party].surrogate
    }

    pub fn intercept(&self, data: &PreparedData) -> f64 {
        let totals = data.layout.totals_of(self.problem.rows);
        if self.problem.has_intercept() {
            (totals.sum - self.predictor_sum) * reciprocal(totals.count)
        } else {
            0.0
        }
    }

    /// The rows up to the last that the row set uses. The kernels can skip the rest.
    fn extent(&self, data: &PreparedData) -> usize {
        data.block.within + data.layout.own().class(self.swept.last_class).end.next_multiple_of(LINE)
    }

    /// Whether the row set has any of these rows of the block. A stripe of a tall one may lie in the held-out fold.
    fn touches(&self, data: &PreparedData, stripe: &Range<usize>) -> bool {
        let overlaps = |start: usize, run: &Range<usize>| {
            start + run.start < stripe.end && stripe.start < start + run.end
        };
        let mut runs = data.layout.own().runs(self.swept);
        runs.any(|run| overlaps(0, &run) || overlaps(data.block.within, &run))
    }

    /// The weighted sum of a vector over the row set where there is an intercept, and zero otherwise.
    fn centring_sum(&self, data: &PreparedData, vector: &[f64]) -> f64 {
        let runs = data.layout.own().runs(self.swept).filter(|_| self.problem.has_intercept());
        let sum = |rows: Range<usize>| match self.row_weights.get(rows.clone()) {
            Some(weights) => data.block.kernels.dot(weights, &vector[rows]),
            None => sum(&vector[rows]),
        };
        runs.fold(0.0, |total, rows| total + sum(rows))
    }

    /// The surrogate matrix's.
    fn diagonal(&self, data: &PreparedData) -> Diagonal {
        self.problem.diagonal(data, self.problem.surrogate)
    }

    /// The part of a feature's gradient that does not come from the residual.
    fn local_gradient(&self, data: &PreparedData, feature: usize) -> f64 {
        self.diagonal(data).at(data, feature) * self.x[feature] + self.offset[feature]
    }

    /// Starts every feature's gradient with that part.
    fn open_gradient(&mut self, data: &PreparedData) {
        let (diagonal, terms) = (self.diagonal(data), self.x.iter().zip(&*self.offset).enumerate());
        for (gradient, (feature, (x, offset))) in self.gradient.iter_mut().zip(terms) {
            *gradient = diagonal.at(data, feature) * x + offset;
        }
    }

    fn set_offsets(&mut self, data: &PreparedData) {
        let Problem { target, right, .. } = self.problem;
        let excess = self.problem.diagonal(data, target).less(self.diagonal(data));
        for (feature, (offset, x)) in self.offset.iter_mut().zip(&*self.x).enumerate() {
            *offset = excess.at(data, feature) * x;
        }
        if let RightSide::Unit(Some(feature)) = right {
            self.offset[feature] -= 1.0;
        }
    }

    /// Moves the right-hand side so that the surrogate problem has the target matrix's gradient at `x`.
    pub(super) fn adopt_target(&mut self, data: &PreparedData) {
        let extent = self.extent(data);
        data.block.kernels.add_scaled(&mut self.residual[..extent], 1.0, self.correction, 0.0);
        self.correction[..extent].fill(0.0);
        self.set_offsets(data);
    }
}

/// The weights of the rows from `first` on, if there are any.
fn weights_from(weights: &[f64], first: usize) -> &[f64] {
    weights.get(first..).unwrap_or_default()
}

/// A party stays where it is if its violation is below this many tolerances.
pub const STILL: f64 = 0.25;

/// Whether a party that found this violation, in tolerances, has moved.
pub fn is_move(violation: f64) -> bool {
    violation > STILL
}

/// How far one coordinate is from the optimality conditions. It is NaN if the gradient is.
pub fn violation(x: f64, gradient: f64, penalty: f64) -> f64 {
    if x == 0.0 { worse(0.0, gradient.abs() - penalty) } else { (gradient + penalty.copysign(x)).abs() }
}

/// The lanes that take part in the next exchange.
pub(super) fn busy<'l, 'a>(
    lanes: &'l mut [ProblemState<'a>],
) -> impl Iterator<Item = &'l mut ProblemState<'a>> {
    lanes.iter_mut().filter(|lane| lane.is_busy())
}
