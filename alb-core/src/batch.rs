//! Solves and refinement steps for a batch of independent problems.
//!
//! All parties run these functions in step. Every decision rests on numbers that all of them have seen, and on
//! the lane's own numbers only, so that a problem has the same result in any batch.

use crate::arena::{Arena, piece, total};
use crate::channel::Channel;
use crate::descent::{self, busy};
use crate::error::Fault;
use crate::kernels::{STRIPE, TILE_VECTORS};
use crate::lane::{self, Lane, Precision, State};
use crate::problem::{Penalty, Problem};
use crate::setup::Study;
use crate::{Link, MAX_BATCH, Shape};

/// The first check of every feature comes once a sweep finds no violation above this many tolerances, since
/// that sweep's own moves usually do the rest. Each failed check halves it.
const FIRST_SLACK: f64 = 3.0;
const LEAST_SLACK: f64 = 0.5;

/// A step whose curvature under the wanted matrix, over that under the convex one, is below the first is undone.
/// One above the second is shortened.
const TOO_FLAT: f64 = 0.25;
const TOO_STEEP: f64 = 1.5;

pub struct Batch<'a, L> {
    pub study: &'a Study<'a>,
    pub channel: Channel<'a, L>,
    pub lanes: &'a mut [Lane<'a>],
    /// Whether the observer hears of the first lane's tight sweeps.
    pub watched: bool,
    /// The groups in which the busy lanes take their turns. A batch that runs alone needs several to keep
    /// several parties busy.
    pub groups: usize,
    /// The most lanes whose moves travel in one message.
    pub per_message: usize,
    /// Room for as many stripes of rows as a tile has vectors.
    pub stripes: &'a mut [f64],
}

const fn stripes_len(height: usize) -> usize {
    TILE_VECTORS * if height < STRIPE { height } else { STRIPE }
}

/// The workspace of a batch, apart from its channel.
pub const fn workspace(shape: &Shape, height: usize, lanes: usize) -> usize {
    total(&[lane::workspace(shape, height).saturating_mul(lanes), piece::<f64>(stripes_len(height))])
}

impl<'a, L: Link> Batch<'a, L> {
    pub fn new(
        study: &'a Study<'a>,
        mut channel: Channel<'a, L>,
        lanes: &'a mut [Lane<'a>],
        per_message: usize,
        arena: &mut Arena<'a>,
    ) -> Self {
        channel.members = study.layout.fitting;
        Self {
            study,
            channel,
            lanes,
            watched: false,
            groups: 1,
            per_message,
            stripes: arena.take(stripes_len(study.block.height())),
        }
    }

    /// Gives the first lanes new problems at x = 0, and leaves them busy and the others idle.
    pub fn load(&mut self, problems: &mut dyn Iterator<Item = Problem>) {
        for lane in &mut *self.lanes {
            match problems.next() {
                Some(problem) => lane.start(self.study, problem),
                None => lane.state = State::Idle,
            }
        }
    }

    /// Loads problems and computes their gradients, which readies them for a step.
    pub fn start(&mut self, problems: &mut dyn Iterator<Item = Problem>) {
        self.load(problems);
        descent::full_gradient(self.study, self.lanes);
        self.change_state(State::Busy, State::Idle);
    }

    pub fn change_state(&mut self, from: State, to: State) {
        self.lanes.iter_mut().filter(|lane| lane.state == from).for_each(|lane| lane.state = to);
    }

    pub fn any_busy(&self) -> bool {
        self.lanes.iter().any(Lane::is_busy)
    }

    /// Moves the busy lanes' residuals from `previous` to `x`, at all parties at once.
    pub async fn exchange(&mut self) -> Result<(), Fault> {
        descent::jump(self.study, self.lanes);
        self.send_moves(0..self.lanes.len()).await?;
        self.receive_moves(0..self.lanes.len(), !(1 << self.channel.seat.party)).await
    }

    /// Moves the busy lanes from `previous` to `x`, and computes their gradients.
    pub async fn jump(&mut self) -> Result<(), Fault> {
        self.exchange().await?;
        self.adopt_wanted();
        Ok(())
    }

    /// Carries the idle lanes' coefficients over to the problems that `new` gives for them, if any.
    pub async fn switch(&mut self, new: &dyn Fn(usize, &Problem) -> Option<Problem>) -> Result<(), Fault> {
        for (index, lane) in self.lanes.iter_mut().enumerate().filter(|(_, lane)| lane.state == State::Idle) {
            new(index, &lane.problem).inspect(|&problem| lane.restart(self.study, problem));
        }
        self.jump().await?;
        self.change_state(State::Busy, State::Idle);
        Ok(())
    }

    fn adopt_wanted(&mut self) {
        busy(self.lanes)
            .filter(|lane| lane.problem.is_refined())
            .for_each(|lane| lane.adopt_wanted(self.study));
        descent::full_gradient(self.study, self.lanes);
    }

    /// Solves the busy lanes' convex problems until the optimality conditions hold for every feature of every
    /// party. The lanes end resting or failed.
    async fn solve(&mut self) -> Result<(), Fault> {
        busy(self.lanes).for_each(|lane| (lane.sweeps, lane.slack, lane.moved) = (0, FIRST_SLACK, false));
        while self.any_busy() {
            busy(self.lanes).for_each(|lane| lane.set.choose(lane.x, lane.gradient, lane.penalty));
            let unchecked = self.mask(State::Busy);
            self.settle().await?;
            self.wake(unchecked);
            // A loose refinement needs no check: the next one starts from every feature's gradient anyway.
            for lane in busy(self.lanes) {
                if lane.precision == Precision::Loose && lane.problem.is_refined() && !lane.fresh {
                    descent::set_gradient(self.study, lane);
                    lane.state = State::Resting;
                }
            }
            descent::full_gradient(self.study, self.lanes);
            let mut violations: heapless::Vec<_, MAX_BATCH> =
                busy(self.lanes).map(|lane| lane.worst()).collect();
            self.channel.max(&mut violations).await?;
            if violations.first().is_some_and(|&violation| violation <= 1.0) {
                self.report(violations[0]);
            }
            for (lane, violation) in busy(self.lanes).zip(violations) {
                if violation <= 1.0 {
                    lane.state = State::Resting;
                } else {
                    lane.slack = LEAST_SLACK.max(lane.slack / 2.0);
                }
            }
            self.extrapolate().await?;
        }
        Ok(())
    }

    /// The lanes in a state, as bits.
    pub fn mask(&self, state: State) -> u32 {
        self.lanes.iter().rev().fold(0, |mask, lane| mask << 1 | u32::from(lane.state == state))
    }

    /// Makes the resting lanes among `mask` busy.
    pub fn wake(&mut self, mask: u32) {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            if mask >> index & 1 == 1 && lane.state == State::Resting {
                lane.state = State::Busy;
            }
        }
    }

    /// Takes one step for each lane that has been given penalties: solves its convex problem, and then corrects
    /// its right-hand side for the next. The lanes end idle or failed. Returns, as bits, the lanes whose step was
    /// undone because the wanted matrix is too flat along it.
    pub async fn step(&mut self) -> Result<u32, Fault> {
        self.anticipate().await?;
        self.solve().await?;
        for lane in self.lanes.iter_mut().filter(|lane| lane.state == State::Resting) {
            let corrected = lane.problem.is_refined() && (lane.moved || lane.fresh);
            lane.state = if corrected { State::Busy } else { State::Idle };
        }

        let mut curvatures = heapless::Vec::<[f64; 2], MAX_BATCH>::new();
        curvatures.extend(busy(self.lanes).map(|lane| [lane.curvature(), 0.0]));
        self.adopt_wanted();
        busy(self.lanes).zip(&mut curvatures).for_each(|(lane, [_, wanted])| *wanted = lane.curvature());
        self.channel.sum(curvatures.as_flattened_mut()).await?;

        // Noise adds to the convex matrix only, so it lowers every ratio.
        let too_flat = TOO_FLAT / (self.study.inflation() * self.study.inflation());
        let mut undone = 0;
        let refined = self.lanes.iter_mut().enumerate().filter(|(_, lane)| lane.is_busy());
        for ((index, lane), [convex, wanted]) in refined.zip(curvatures) {
            // The first move is a plain convex fit, which needs no guard.
            let ratio = if convex > 0.0 && !lane.fresh { wanted / convex } else { 1.0 };
            lane.fresh &= convex <= 0.0;
            if ratio < too_flat {
                undone |= 1 << index;
                lane.rescale_move(0.0);
            } else if ratio > TOO_STEEP {
                lane.rescale_move(1.0 / ratio);
            } else {
                lane.state = State::Idle;
            }
        }
        if self.any_busy() {
            self.jump().await?;
            self.change_state(State::Busy, State::Idle);
        }
        Ok(undone)
    }

    /// Takes up to `steps` steps with one penalty in the first lanes. A lane stops at a step that is undone, or that
    /// leaves it where it was.
    pub async fn refine(&mut self, lanes: usize, penalty: Penalty, steps: usize) -> Result<(), Fault> {
        let mut stopped = 0;
        for step in 0..steps {
            for (index, lane) in self.lanes[..lanes].iter_mut().enumerate() {
                if stopped >> index & 1 == 0 {
                    lane.penalize(self.study, penalty, Precision::Loose);
                }
            }
            stopped |= self.step().await?;
            for (index, lane) in self.lanes[..lanes].iter().enumerate() {
                stopped |= u32::from(step > 0 && !lane.moved) << index;
            }
        }
        Ok(())
    }

    /// The error for the first lane that has failed to converge, if one has.
    pub fn converged(&self) -> Result<(), Fault> {
        let failed = self.lanes.iter().find(|lane| lane.state == State::Failed);
        failed.map_or(Ok(()), |lane| {
            let violation = (lane.violation * lane.tolerance) as f32;
            Err(Fault::NotConverged { sweeps: lane.sweeps as u16, violation })
        })
    }
}
