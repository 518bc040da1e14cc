//! A lane's decisions: when its sweeps pause or end, and whether a refinement step stands.
//!
//! Each rests on numbers that all parties have seen, so all decide alike.

use crate::data::prepared::PreparedData;
use crate::numeric::scalar::worse;
use crate::solver::problem::RightSide;
use crate::solver::state::descent;
use crate::solver::state::{Precision, ProblemState, Status, is_move, violation};
use crate::types::error::Error;
use crate::wire::message::Scalars;
use bytemuck::{Pod, Zeroable};

/// The first check of every feature comes once a sweep finds no violation above this many tolerances, since
/// that sweep's own moves usually do the rest. Each failed check halves it.
pub(super) const FIRST_SLACK: f64 = 3.0;
const LEAST_SLACK: f64 = 0.5;

/// Bounds on the ratio of a step's curvature under the target matrix to that under the surrogate. Below the first
/// the step is undone, and above the second it is shortened.
const TOO_FLAT: f64 = 0.25;
const TOO_STEEP: f64 = 1.5;

pub const MOST_LOOSE_SWEEPS: usize = 1_000;
const MOST_CLOSE_SWEEPS: usize = 300;
const MOST_TIGHT_SWEEPS: usize = 50_000;

/// A solve with a violation of this many tolerances is diverging.
const DIVERGED: f64 = 1e100;

/// The sweeps between two line searches, in which the quick part of the error dies away.
const LINE_SEARCH_WINDOW: usize = 10;

/// The curvature of the objective along a step, under each of the two matrices.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Curvatures {
    pub surrogate: f64,
    pub target: f64,
}

impl Scalars for Curvatures {}

impl ProblemState<'_> {
    pub(in crate::solver) fn open_solve(&mut self) {
        (self.sweeps, self.slack, self.moved) = (0, FIRST_SLACK, false);
    }

    pub(in crate::solver) fn choose_working_set(&mut self) {
        self.set.choose(self.x, self.gradient, self.penalty);
    }

    /// Returns the largest violation that the lane has seen, and starts afresh.
    pub(in crate::solver) fn take_violation(&mut self) -> f64 {
        core::mem::take(&mut self.violation)
    }

    pub(in crate::solver) fn note_violation(&mut self, violation: f64) {
        self.violation = worse(self.violation, violation);
    }

    /// The violation in the response's standard deviations, if the lane is in a tight solve. Without one in
    /// tolerances, it is that of the last sweep.
    pub(in crate::solver) fn tight_violation(&self, in_tolerances: Option<f64>) -> Option<f64> {
        let tight = self.is_busy() && self.precision != Precision::Loose;
        tight.then(|| in_tolerances.unwrap_or(self.violation) * self.tolerance)
    }

    /// Once every party has had its turn, goes on, pauses or fails.
    pub(in crate::solver) fn close_sweep(&mut self) {
        self.sweeps += 1;
        self.moved |= is_move(self.violation);
        let most = if self.precision == Precision::Tight { MOST_TIGHT_SWEEPS } else { MOST_LOOSE_SWEEPS };
        if (self.sweeps > most && self.precision != Precision::Close)
            || !(0.0..DIVERGED).contains(&self.violation)
        {
            self.status = Status::Failed;
        } else if self.violation <= self.slack || self.is_due_for_line_search() {
            self.status = Status::Resting;
        }
    }

    /// A refined problem never is: it needs `previous` for its own step, and its ridge keeps it from crawling.
    pub(in crate::solver) fn is_due_for_line_search(&self) -> bool {
        !self.problem.is_refined() && self.sweeps.is_multiple_of(LINE_SEARCH_WINDOW)
    }

    /// Ends a loose refinement without a check of every feature, since the next starts with one anyway.
    pub(in crate::solver) fn rest_if_unchecked(&mut self, data: &PreparedData) {
        if self.precision == Precision::Loose && self.problem.is_refined() && !self.fresh {
            descent::set_gradient(data, self);
            self.status = Status::Resting;
        } else if self.precision == Precision::Loose && self.problem.right == RightSide::Supplied {
            self.status = Status::Resting;
        }
    }

    /// The largest violation of the optimality conditions, in tolerances, going by the stored gradient.
    pub(in crate::solver) fn worst(&self) -> f64 {
        let features = self.x.iter().zip(&*self.gradient).zip(&*self.penalty);
        features.map(|((&x, &gradient), &penalty)| violation(x, gradient, penalty)).fold(0.0, worse)
            / self.tolerance
    }

    /// Ends the solve if no party's feature violates the optimality conditions, and tightens the sweeps otherwise.
    pub(in crate::solver) fn close_check(&mut self, violation: f64) {
        if violation <= 1.0 || (self.precision == Precision::Close && self.sweeps >= MOST_CLOSE_SWEEPS) {
            self.status = Status::Resting;
        } else {
            self.slack = LEAST_SLACK.max(self.slack / 2.0);
        }
    }

    /// Whether the present step has moved it at any party.
    pub fn has_moved(&self) -> bool {
        self.moved
    }

    /// Whether its solve has left the gradient short of the target matrix's.
    pub(in crate::solver) fn needs_correction(&self) -> bool {
        self.problem.is_refined() && (self.moved || self.fresh)
    }

    /// Keeps a refinement step and goes idle, or readies a jump that shortens or undoes it. Returns whether it is
    /// undone.
    pub(in crate::solver) fn judge_step(
        &mut self,
        data: &PreparedData,
        Curvatures { surrogate, target }: Curvatures,
    ) -> bool {
        // Noise adds to the surrogate only, so it lowers every ratio.
        let too_flat = TOO_FLAT / (data.inflation() * data.inflation());
        // The first move is a plain fit of the surrogate, which needs no guard.
        let ratio = if surrogate > 0.0 && !self.fresh { target / surrogate } else { 1.0 };
        self.fresh &= surrogate <= 0.0;
        if ratio < too_flat {
            self.rescale_move(0.0);
        } else if ratio > TOO_STEEP {
            self.rescale_move(1.0 / ratio);
        } else {
            self.status = Status::Idle;
        }
        ratio < too_flat
    }

    pub(in crate::solver) fn failure(&self) -> Option<Error> {
        let violation = self.violation * self.tolerance;
        self.has_failed().then_some(Error::NotConverged { sweeps: self.sweeps, violation })
    }

    /// Keeps the coefficients and their gradient, to measure the next move from.
    pub(in crate::solver) fn remember(&mut self) {
        self.previous.copy_from_slice(self.x);
        self.previous_gradient.copy_from_slice(self.gradient);
    }

    /// Readies a jump to a multiple of the move since `previous`.
    pub(super) fn rescale_move(&mut self, factor: f64) {
        for (x, previous) in self.x.iter_mut().zip(&mut *self.previous) {
            (*x, *previous) = (*previous + factor * (*x - *previous), *x);
        }
    }

    /// The product of this step's move with the change of the gradient: this party's share of the curvature.
    pub(in crate::solver) fn curvature(&self) -> f64 {
        let moved = (0..self.x.len()).filter(|&feature| self.x[feature] != self.previous[feature]);
        moved.map(|j| (self.x[j] - self.previous[j]) * (self.gradient[j] - self.previous_gradient[j])).sum()
    }
}
