//! Solves and refinement steps for a batch of independent problems.
//!
//! A caller [starts](Batch::start) problems in the first lanes, gives some of them
//! [penalties](ProblemState::penalize), takes a [step](Batch::step), and reads the lanes. All parties do so in step.
//! Every decision rests on numbers that all of them have seen, and on the lane's own numbers only, so that a problem
//! has the same result in any batch.

use crate::data::prepared::PreparedData;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::scalar::each;
use crate::privacy::released::Predictor;
use crate::solver::problem::{Penalty, Problem, RightSide};
use crate::solver::state::descent;
use crate::solver::state::steps::Curvatures;
use crate::solver::state::{self, Precision, ProblemState, Status, busy};
use crate::solver::sweep::Sweeper;
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::options::{Family, Limits};
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;

pub struct Batch<'a, L> {
    pub data: &'a PreparedData<'a>,
    pub channel: Channel<'a, L>,
    pub lanes: &'a mut [ProblemState<'a>],
    pub scratch: Scratch<'a>,
    sweeper: Sweeper<'a>,
}

/// Room for a caller's work between steps. The solver never touches it, and no caller may count on its contents.
pub struct Scratch<'a> {
    pub predictor: Predictor<'a>,
    /// One number for each row.
    pub rows: &'a mut [f64],
}

/// The workspace of a batch, apart from its channel. Only the first `limits.batch` lanes take refined problems.
pub const fn workspace(shape: &Shape, height: usize, lanes: usize, family: Family) -> usize {
    let scratch = total(&[piece::<f64>(height), piece::<f64>(shape.rows)]);
    total(&[
        state::workspace(shape, height).saturating_mul(lanes),
        state::refining_workspace(height, family).saturating_mul(shape.limits.batch),
        scratch,
        Sweeper::workspace(height, lanes, shape.limits),
    ])
}

impl<'a, L: Link> Batch<'a, L> {
    pub fn new(
        data: &'a PreparedData<'a>,
        channel: Channel<'a, L>,
        lanes: &'a mut [ProblemState<'a>],
        limits: Limits,
        arena: &mut Arena<'a>,
    ) -> Self {
        let predictor = Predictor::new(arena, data.block.height());
        let scratch = Scratch { predictor, rows: arena.take(data.layout.rows) };
        let sweeper = Sweeper::new(data, lanes.len(), limits, arena);
        Self { data, channel, lanes, scratch, sweeper }
    }

    /// Sets the groups in which the lanes take their turns, and returns the number before. It changes no result.
    pub fn set_groups(&mut self, groups: usize) -> usize {
        core::mem::replace(&mut self.sweeper.groups, groups)
    }

    /// Sets whether the observer hears of the first lane's tight sweeps.
    pub fn set_watched(&mut self, watched: bool) {
        self.sweeper.watched = watched;
    }

    /// Gives the first lanes new problems at x = 0, ready for a step, and returns their number.
    pub fn start(&mut self, problems: &mut dyn Iterator<Item = Problem>) -> usize {
        self.load(problems);
        let started = busy(self.lanes).count();
        let supplied = busy(self.lanes).filter(|lane| lane.problem().right == RightSide::Supplied);
        supplied.for_each(|lane| lane.set_status(Status::Idle));
        descent::full_gradient(self.data, self.lanes);
        self.release();
        started
    }

    /// Computes the gradients of some lanes, given as bits, from their residuals.
    pub fn compute_gradients(&mut self, lanes: u32) {
        each(lanes.into()).for_each(|lane| self.lanes[lane].set_status(Status::Busy));
        descent::full_gradient(self.data, self.lanes);
        self.release();
    }

    /// The most lanes whose predictors fit one message.
    pub fn per_message(&self) -> usize {
        self.sweeper.per_message
    }

    /// The channel and the lanes, with room for that many predictors. The next step overwrites it.
    pub fn with_room(&mut self) -> (&mut Channel<'a, L>, &[ProblemState<'a>], &mut [Predictor<'a>]) {
        (&mut self.channel, self.lanes, &mut self.sweeper.changes)
    }

    /// Starts problems with a unit vector as their right-hand side, each at that vector.
    pub async fn start_at_unit_vectors(
        &mut self,
        problems: &mut dyn Iterator<Item = Problem>,
    ) -> Result<(), Error> {
        self.load(problems);
        busy(self.lanes).for_each(|lane| lane.place_at_unit_vector(self.data));
        self.sweeper.exchange(&mut self.channel, self.lanes).await?;
        descent::full_gradient(self.data, self.lanes);
        self.release();
        Ok(())
    }

    /// Carries the idle lanes' coefficients over to the problems that `new` gives for them, if any.
    pub async fn switch(&mut self, new: &dyn Fn(usize, Problem) -> Option<Problem>) -> Result<(), Error> {
        for (index, lane) in
            self.lanes.iter_mut().enumerate().filter(|(_, lane)| lane.status() == Status::Idle)
        {
            new(index, lane.problem()).inspect(|&problem| lane.restart(self.data, problem));
        }
        // Their next gradient will be supplied.
        busy(self.lanes)
            .filter(|lane| lane.problem().right == RightSide::Supplied)
            .for_each(|lane| lane.set_status(Status::Idle));
        if self.any_busy() {
            self.jump().await?;
        }
        self.release();
        Ok(())
    }

    /// Moves some lanes to the coefficients that `place` writes for each, and computes their gradients there, in the
    /// problem that `problem` makes of each one's own.
    pub async fn evaluate(
        &mut self,
        lanes: &[usize],
        problem: &dyn Fn(usize, Problem) -> Problem,
        place: &mut dyn FnMut(usize, &mut [f64]),
    ) -> Result<(), Error> {
        for &index in lanes {
            let lane = &mut self.lanes[index];
            lane.restart_at(self.data, problem(index, lane.problem()), |x| place(index, x));
        }
        self.jump().await?;
        self.release();
        Ok(())
    }

    /// Whether any lane has been given penalties for the next step.
    pub fn any_busy(&self) -> bool {
        self.lanes.iter().any(ProblemState::is_busy)
    }

    /// Takes one step for each lane that has been given penalties: solves its surrogate problem, and then corrects
    /// its right-hand side for the next. The lanes end idle or failed. Returns, as bits, the lanes whose step was
    /// undone because the target matrix is too flat along it.
    pub async fn step(&mut self) -> Result<u32, Error> {
        self.anticipate().await?;
        self.solve().await?;
        for lane in self.lanes.iter_mut().filter(|lane| lane.status() == Status::Resting) {
            lane.set_status(if lane.needs_correction() { Status::Busy } else { Status::Idle });
        }

        let mut curvatures: heapless::Vec<_, MAX_BATCH> =
            busy(self.lanes).map(|lane| Curvatures { surrogate: lane.curvature(), target: 0.0 }).collect();
        self.adopt_target();
        busy(self.lanes)
            .zip(&mut curvatures)
            .for_each(|(lane, curvatures)| curvatures.target = lane.curvature());
        self.channel.sum(&mut curvatures).await?;

        let mut undone = 0;
        let refined = self.lanes.iter_mut().enumerate().filter(|(_, lane)| lane.is_busy());
        for ((index, lane), curvatures) in refined.zip(curvatures) {
            undone |= u32::from(lane.judge_step(self.data, curvatures)) << index;
        }
        if self.any_busy() {
            self.jump().await?;
            self.release();
        }
        Ok(undone)
    }

    /// Takes up to `steps` steps with one penalty in the first lanes. A lane stops at a step that is undone, or that
    /// leaves it where it was.
    pub async fn refine(&mut self, lanes: usize, penalty: Penalty, steps: usize) -> Result<(), Error> {
        let mut stopped = 0;
        for step in 0..steps {
            for (index, lane) in self.lanes[..lanes].iter_mut().enumerate() {
                if stopped >> index & 1 == 0 {
                    lane.penalize(self.data, penalty, Precision::Loose);
                }
            }
            stopped |= self.step().await?;
            for (index, lane) in self.lanes[..lanes].iter().enumerate() {
                stopped |= u32::from(step > 0 && !lane.has_moved()) << index;
            }
        }
        Ok(())
    }

    /// The lanes that have failed to converge, as bits.
    pub fn failed(&self) -> u32 {
        self.mask(Status::Failed)
    }

    /// Lets them take part in steps again, from where they are.
    pub fn revive(&mut self) {
        each(self.failed().into()).for_each(|lane| self.lanes[lane].set_status(Status::Idle));
    }

    /// The error for the first of them, if there is one.
    pub fn converged(&self) -> Result<(), Error> {
        self.lanes.iter().find_map(ProblemState::failure).map_or(Ok(()), Err)
    }

    /// Gives the first lanes new problems at x = 0, and leaves them busy and the others idle.
    fn load(&mut self, problems: &mut dyn Iterator<Item = Problem>) {
        for lane in &mut *self.lanes {
            match problems.next() {
                Some(problem) => lane.start(self.data, problem),
                None => lane.set_status(Status::Idle),
            }
        }
    }

    /// Makes the busy lanes idle.
    fn release(&mut self) {
        busy(self.lanes).for_each(|lane| lane.set_status(Status::Idle));
    }

    /// The lanes with a status, as bits.
    fn mask(&self, status: Status) -> u32 {
        self.lanes.iter().rev().fold(0, |mask, lane| mask << 1 | u32::from(lane.status() == status))
    }

    /// Makes the resting lanes among `mask` busy.
    fn wake(&mut self, mask: u32) {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            if mask >> index & 1 == 1 && lane.status() == Status::Resting {
                lane.set_status(Status::Busy);
            }
        }
    }

    /// Brings the busy lanes' residuals and gradients up to coefficients that have changed outside a sweep.
    async fn jump(&mut self) -> Result<(), Error> {
        self.sweeper.exchange(&mut self.channel, self.lanes).await?;
        self.adopt_target();
        Ok(())
    }

    fn adopt_target(&mut self) {
        busy(self.lanes)
            .filter(|lane| lane.problem().is_refined())
            .for_each(|lane| lane.adopt_target(self.data));
        descent::full_gradient(self.data, self.lanes);
    }

    /// Opens a step. A busy lane on a path of fixed penalties starts from where that path is heading.
    async fn anticipate(&mut self) -> Result<(), Error> {
        let stepping = self.mask(Status::Busy);
        for lane in busy(self.lanes) {
            if !lane.anticipate() {
                lane.set_status(Status::Resting);
            }
        }
        if self.any_busy() {
            self.sweeper.exchange(&mut self.channel, self.lanes).await?;
        }
        self.wake(stepping);
        Ok(())
    }

    /// Solves the busy lanes' surrogate problems until the optimality conditions hold for every feature of every
    /// party. The lanes end resting or failed.
    async fn solve(&mut self) -> Result<(), Error> {
        busy(self.lanes).for_each(ProblemState::open_solve);
        while self.any_busy() {
            busy(self.lanes).for_each(ProblemState::choose_working_set);
            let unchecked = self.mask(Status::Busy);
            self.sweeper.settle(&mut self.channel, self.lanes).await?;
            self.wake(unchecked);
            busy(self.lanes).for_each(|lane| lane.rest_if_unchecked(self.data));
            descent::full_gradient(self.data, self.lanes);
            let mut violations: heapless::Vec<_, MAX_BATCH> =
                busy(self.lanes).map(|lane| lane.worst()).collect();
            self.channel.max(&mut violations).await?;
            if let Some(&violation) = violations.first().filter(|&&violation| violation <= 1.0) {
                self.sweeper.report(&self.lanes[0], Some(violation));
            }
            busy(self.lanes).zip(violations).for_each(|(lane, violation)| lane.close_check(violation));
            self.search_lines().await?;
        }
        Ok(())
    }

    /// Moves each busy lane that is due to the lowest point along its recent move.
    async fn search_lines(&mut self) -> Result<(), Error> {
        let unfinished = self.mask(Status::Busy);
        busy(self.lanes)
            .filter(|lane| !lane.is_due_for_line_search())
            .for_each(|lane| lane.set_status(Status::Resting));
        if self.any_busy() {
            let (mut parabolas, mut shrinkages): (heapless::Vec<_, MAX_BATCH>, heapless::Vec<_, MAX_BATCH>) =
                busy(self.lanes).map(|lane| lane.look_ahead()).unzip();
            self.channel.sum(&mut parabolas).await?;
            self.channel.max(&mut shrinkages).await?;
            for ((lane, parabola), shrinkage) in busy(self.lanes).zip(parabolas).zip(shrinkages) {
                lane.extend_move(parabola, shrinkage);
            }
            self.jump().await?;
            busy(self.lanes).for_each(ProblemState::remember);
        }
        self.wake(unfinished);
        Ok(())
    }
}
