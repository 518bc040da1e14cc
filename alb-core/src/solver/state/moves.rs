//! How the parties' moves enter a residual, and what a move is on the wire.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::numeric::kernels::scatter;
use crate::numeric::scalar::{reciprocal, worse};
use crate::privacy::released::Released;
use crate::solver::problem::{Matrix, Problem, RightSide};
use crate::solver::state::steps::FIRST_SLACK;
use crate::solver::state::{Precision, ProblemState, Weights, is_move, weights_from};
use crate::types::error::Error;
use crate::types::options::Estimator;
use crate::wire::message::{Reader, Writer};
use crate::wire::rounding::Rounding;
use serde::{Deserialize, Serialize};

/// Rounding puts a peer's gradients off by about this many tolerances. In a tight solve that is a bound, whatever the
/// peer's features are.
const ERROR: f64 = 0.1;

/// A step is at most this share of the root mean square of what it rounds, which takes about four bits a number.
const COARSEST: f64 = 0.65;

/// In tolerances, a step that changes a validation loss by a fraction of one unit of deviance.
const PREDICTOR_STEP: f64 = 5.0;

/// What a lane sends in a sweep, apart from the numbers for individuals.
pub(in crate::solver) struct Outgoing {
    header: MoveHeader,
    rounding: Rounding,
}

/// Precedes the change of a predictor in a sweep's message.
#[derive(Serialize, Deserialize)]
struct MoveHeader {
    /// The violation that the sender found, in tolerances.
    violation: f64,
    /// The sum that centres the change, if there are a change and an intercept.
    sum: Option<f64>,
}

impl ProblemState<'_> {
    /// Brings a move of this party, whose predictor has changed by `factor` times `change`, into the residual.
    pub(super) fn absorb_own(
        residual: &mut [f64],
        data: &PreparedData,
        (rows, matrix, row_weights): (RowSet, &Matrix, &[f64]),
        factor: f64,
        change: &[f64],
        mean: f64,
    ) {
        let start = matrix.own_rows(data);
        let (residual, change) = (&mut residual[start..], &change[start..]);
        for rows in data.layout.own().runs(rows) {
            let change = (&change[rows.clone()], weights_from(row_weights, rows.start));
            data.block.kernels.add_weighted(&mut residual[rows], factor, change, mean);
        }
    }

    /// Brings all of `change` into the residual.
    pub(super) fn absorb_change(&mut self, data: &PreparedData) {
        let (weight, change) = (self.own_weight(data), self.change.private());
        let mean = weight * self.centring_sum(data, change);
        Self::absorb_own(
            self.residual,
            data,
            (self.swept, &self.problem.surrogate, self.row_weights),
            weight,
            change,
            mean,
        );
    }

    /// Finishes this party's move, if it made one, and says what is to be sent. Its `change` is already in the
    /// residual.
    pub(in crate::solver) fn close_move(&mut self, data: &PreparedData, has_peers: bool) -> Outgoing {
        let moved = is_move(self.violation);
        if moved && self.problem.is_refined() {
            let (Problem { rows, surrogate, target, .. }, change) = (self.problem, self.change.private());
            let weights = self.weights[data.layout.party];
            for (matrix, weight) in [(surrogate, -weights.surrogate), (target, weights.target)] {
                Self::absorb_own(
                    self.correction,
                    data,
                    (rows, &matrix, self.row_weights),
                    weight,
                    change,
                    0.0,
                );
            }
        }
        let sum = (moved && self.problem.has_intercept())
            .then(|| self.centring_sum(data, &self.change.released(&data.block)));
        self.predictor_sum += sum.unwrap_or(0.0);
        Outgoing {
            header: MoveHeader { violation: self.violation, sum },
            rounding: if has_peers { self.round_pending(data, moved) } else { Rounding::Nothing },
        }
    }

    /// Whether rounding errors are sent later. Under a supplied gradient they need not be, since the next replaces them.
    fn keeps_unsent(&self) -> bool {
        self.problem.right != RightSide::Supplied
    }

    /// What the peers lack.
    fn pending(&self, data: &PreparedData) -> Released<'_> {
        if self.keeps_unsent() { self.unsent.released() } else { self.change.released(&data.block) }
    }

    /// Adds the move, if there is one, to what the peers lack, and chooses how finely they get that.
    fn round_pending(&mut self, data: &PreparedData, moved: bool) -> Rounding {
        let (kernels, step) = (data.block.kernels, self.sweep_step(data));
        if !moved && self.most_unsent <= step {
            return Rounding::Nothing;
        }
        let (mut largest, mut squares, mut count) = (0.0, 0.0, 0);
        for rows in data.layout.own().runs(self.swept) {
            if self.keeps_unsent() {
                let unsent = &mut self.unsent.rows_mut()[rows.clone()];
                if self.most_unsent == 0.0 {
                    unsent.fill(0.0);
                }
                if moved {
                    kernels.add_scaled(unsent, 1.0, &self.change.released(&data.block)[rows.clone()], 0.0);
                }
            }
            count += rows.len();
            let measures = kernels.measure(&self.pending(data)[rows]);
            (largest, squares) = (worse(largest, measures.0), squares + measures.1);
        }
        let rounding =
            Rounding::fitting(largest, step.min(COARSEST * libm::sqrt(squares * reciprocal(count as f64))));
        self.most_unsent = if self.keeps_unsent() { rounding.most_error(largest) } else { 0.0 };
        rounding
    }

    /// The step to which the present sweep's changes may be rounded. It is zero before a problem has a tolerance, and
    /// for the published estimator.
    fn sweep_step(&self, data: &PreparedData) -> f64 {
        if data.options.estimator == Estimator::Discom {
            0.0
        } else if self.precision == Precision::Tight {
            ERROR * self.tolerance
        } else {
            // A solve that is far from its end can take more, unless it has just jumped.
            let distance =
                if self.violation < f64::MAX { (self.violation / FIRST_SLACK).max(1.0) } else { 1.0 };
            ERROR * self.tolerance * distance * libm::sqrt(12.0 * self.least_overlap)
        }
    }

    /// The step to which its whole predictor may be rounded for a small model.
    pub fn predictor_step(&self) -> f64 {
        self.tolerance * if self.precision == Precision::Tight { ERROR } else { PREDICTOR_STEP }
    }

    /// Writes this party's move for a peer.
    pub(in crate::solver) fn write_move(
        &self,
        data: &PreparedData,
        peer: usize,
        Outgoing { header, rounding }: &Outgoing,
        body: &mut Writer,
    ) -> Result<(), Error> {
        body.value(header)?;
        data.layout.write_rounded(
            (body, data.block.kernels),
            (self.pending(data), *rounding),
            peer,
            self.swept,
        )
    }

    /// Once all peers have the move, keeps only what its rounding has lost.
    pub(in crate::solver) fn keep_unsent(&mut self, data: &PreparedData, sent: &Outgoing) {
        let keeps = self.keeps_unsent();
        for rows in data.layout.own().runs(self.swept).filter(|_| keeps) {
            sent.rounding.leave_rest(data.block.kernels, &mut self.unsent.rows_mut()[rows]);
        }
    }

    /// Brings a peer's move into the residual.
    pub(in crate::solver) fn read_move(
        &mut self,
        data: &PreparedData,
        peer: usize,
        message: &mut Reader,
    ) -> Result<(), Error> {
        let MoveHeader { violation, sum } = message.value()?;
        self.violation = worse(self.violation, violation);
        let (Weights { surrogate, target }, rows) = (self.weights[peer], self.swept);
        data.layout.read_rounded(
            (message, data.block.kernels),
            peer,
            rows,
            #[inline(always)]
            |rows, changes| {
                for (sums, factor) in
                    [(&mut *self.residual, surrogate), (&mut *self.correction, target - surrogate)]
                {
                    if factor != 0.0 {
                        scatter(sums, rows, factor, self.row_weights, changes);
                    }
                }
            },
        )?;
        if let Some(sum) = sum {
            self.predictor_sum += sum;
            for rows in data.layout.own().runs(self.swept) {
                let shift = surrogate * surrogate * sum;
                match self.row_weights.get(rows.clone()) {
                    Some(weights) => {
                        data.block.kernels.add_scaled(&mut self.residual[rows], -shift, weights, 0.0)
                    }
                    None => self.residual[rows].iter_mut().for_each(|residual| *residual -= shift),
                }
            }
        }
        Ok(())
    }
}
