//! Precision columns: for a target feature, the combination of all features that goes with it and with no other.
//!
//! A column is exact where the rows allow that, and a lasso otherwise.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::inference::dependence;
use crate::inference::exact::Gradients;
use crate::inference::plan::{Plan, steps};
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::{Cholesky, axpy, dot};
use crate::numeric::scalar::each;
use crate::privacy::released::Predictor;
use crate::solver::batch::Batch;
use crate::solver::problem::{Matrix, Penalty, Problem, RightSide};
use crate::solver::state::ProblemState;
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::outcome::{Involved, NoInterval};
use crate::wire::link::Link;
use crate::wire::message::Scalars;
use bytemuck::{Pod, Zeroable};

/// A lasso column's level. With a thin overlap that would hide even strong correlations, so it falls to the second
/// as a party's least overlap falls through the range.
const LEVEL: f64 = 1.0;
const THIN_LEVEL: f64 = 0.7;
const THIN_OVERLAPS: [f64; 2] = [200.0, 75.0];

/// Its concavity, and the refinement steps after its first solve.
const CONCAVITY: f64 = 6.0;
const REFINEMENTS: f64 = 3.0;

/// Collinear features need long columns, which a higher floor would hold back.
const RIDGE_FLOOR: f64 = 0.001;

/// With at most this many features for each row, adjusting for all of a party's own costs little precision.
const FEATURES_PER_ROW: f64 = 0.25;

/// Where a column reaches to a party with other rows, that adjustment also fits the mismatch between the rows, which the
/// gradient shares. The bias in standard errors is about a third of the features, times the share of rows that are not
/// shared and of variance that is cancelled, over the root of the shared rows. Beyond this product, a party adjusts
/// only if the lasso has missed more than chance explains, by so many standard deviations.
const MOST_MISMATCH: f64 = 0.3;
const BEYOND_CHANCE: f64 = 3.0;

/// The parties' parts of a column's predictor nearly cancel if their variances add up to this multiple of its own.
const MOST_CANCELLING: f64 = 8.0;

/// A column is no use if its product with its own feature's covariances, which should be near 1, is below this.
pub const LEAST_NORM: f64 = 0.1;

/// The unbiased covariance on some rows, with a target's unit vector.
pub fn unbiased(rows: RowSet, right: RightSide) -> Problem {
    Problem { rows, surrogate: Matrix::surrogate(RIDGE_FLOOR), target: Matrix::target(0.0), right }
}

/// One party's part, or the sum of all.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Measures {
    /// The column's own entry, which is the variance of its predictor.
    diagonal: f64,
    /// The sum of the variances of the parties' parts of that predictor.
    parts: f64,
}

impl Scalars for Measures {}

#[derive(Default)]
pub struct PrecisionColumns<'a> {
    features: usize,
    /// This party's entries, one vector for each lane, scaled to a product of 1 with the target's covariances.
    values: &'a mut [f64],
    /// How far each misses its conditions.
    misses: &'a mut [f64],
    /// The standard error of those misses, and zero for an exact column.
    errors: [f64; MAX_BATCH],
    gradients: Gradients<'a>,
    room: &'a mut [f64],
    /// Why each lane has no column.
    failures: heapless::Vec<Option<NoInterval>, MAX_BATCH>,
}

/// What all columns of a study are found with.
pub struct Method<'m> {
    pub plan: Plan,
    pub own: Option<Cholesky<'m>>,
    /// One for each labelled row, or none.
    pub weights: &'m [f64],
}

fn bits(lanes: impl Iterator<Item = usize>) -> u32 {
    lanes.fold(0, |bits, lane| bits | 1 << lane)
}

/// Writes the `change` that would adjust a lane's lasso column for all of this party's features, and says whether to
/// make it. The party has `held` rows, and shares the `least` of them with some other.
fn find_adjustment(
    data: &PreparedData,
    state: &ProblemState,
    (own, target): (&Cholesky, usize),
    [held, least]: [f64; 2],
    (change, predictor): (&mut [f64], &mut Predictor),
) -> bool {
    change.copy_from_slice(state.gradient());
    // The target's own condition only sets the scale, which is mended later.
    change[target] = 0.0;
    own.solve(change);
    let missed = dot(change, state.gradient()) - change[target] * state.gradient()[target];
    let (rows, column) = (data.layout.rows, state.coefficients());
    predictor.set(&data.block, 0..rows, column);
    let predictor = &predictor.private()[..rows];
    // The other parties' parts cancel what this one has beyond the variance of the whole.
    let cancelled = dot(predictor, predictor) / (rows as f64 * column[target]) - 1.0;
    let (features, noise) = (column.len() as f64, state.score_noise(data));
    // The inverse of an estimated covariance is too large by the rows over the degrees of freedom.
    let chance =
        noise * noise * (features + BEYOND_CHANCE * libm::sqrt(2.0 * features)) * held / (held - features);
    features * (1.0 - least / held) * cancelled <= MOST_MISMATCH * libm::sqrt(least) || missed > chance
}

impl<'a> PrecisionColumns<'a> {
    pub const fn workspace(features: usize, lanes: usize) -> usize {
        total(&[
            piece::<f64>(features.saturating_mul(lanes)).saturating_mul(3),
            Gradients::workspace(features, lanes),
        ])
    }

    pub fn new(features: usize, lanes: usize, arena: &mut Arena<'a>) -> Self {
        let [values, misses, room] = core::array::from_fn(|_| arena.take(features * lanes));
        let gradients = Gradients::new(features, lanes, arena);
        Self {
            features,
            values,
            misses,
            errors: [0.0; MAX_BATCH],
            gradients,
            room,
            failures: heapless::Vec::new(),
        }
    }

    fn part(&self, lane: usize) -> core::ops::Range<usize> {
        lane * self.features..(lane + 1) * self.features
    }

    pub fn column(&self, lane: usize) -> &[f64] {
        &self.values[self.part(lane)]
    }

    pub fn misses(&self, lane: usize) -> (&[f64], f64) {
        (&self.misses[self.part(lane)], self.errors[lane])
    }

    pub fn failure(&self, lane: usize) -> Option<NoInterval> {
        self.failures[lane]
    }

    fn lanes_with(&self, failure: Option<NoInterval>) -> u32 {
        bits((0..self.failures.len()).filter(|&lane| self.failures[lane] == failure))
    }

    /// Finds the columns of some targets. One without a column is left at zero.
    pub async fn find<L: Link>(
        &mut self,
        batch: &mut Batch<'_, L>,
        method: &Method<'_>,
        targets: &[Option<usize>],
    ) -> Result<(), Error> {
        let (data, plan, open) = (batch.data, &method.plan, Some(NoInterval::Unidentified));
        self.values[..targets.len() * self.features].fill(0.0);
        self.misses[..targets.len() * self.features].fill(0.0);
        self.errors = [0.0; MAX_BATCH];
        self.failures = targets.iter().map(|_| open).collect();
        for lane in &mut batch.lanes[..targets.len()] {
            lane.reweigh(method.weights.iter().copied().chain(core::iter::repeat(1.0)));
        }
        let within = |target: &Option<usize>| {
            let own = method.own.as_ref().zip(*target);
            own.map(|(own, target)| {
                dependence::within_party(data, own, target, &mut self.room[..self.features])
            })
            .unwrap_or_default()
        };
        let involved = targets.iter().map(within).collect();
        self.note_dependence(batch, (1 << targets.len()) - 1, involved).await?;

        if plan.is_exact {
            let rows = if plan.is_complete { RowSet::COMPLETE } else { plan.rows };
            self.solve_exactly(batch, method, rows, targets, self.lanes_with(open)).await?;
        }
        if !(plan.is_exact && plan.has_enough_complete) {
            self.solve_lasso(batch, method, targets, self.lanes_with(open)).await?;
        }
        if plan.has_enough_complete && !(plan.is_exact && plan.is_complete) {
            // Where the parties' parts nearly cancel, only covariances from the same rows are precise enough.
            let measures = self.measure(batch, targets).await?;
            let cancels = |&lane: &usize| measures[lane].parts > MOST_CANCELLING * measures[lane].diagonal;
            let lanes = self.lanes_with(open) | bits(each(self.lanes_with(None).into()).filter(cancels));
            self.solve_exactly(batch, method, RowSet::COMPLETE, targets, lanes).await?;
        }
        Ok(())
    }

    /// Joins the parties' lists for some lanes, and drops each lane whose target depends on any feature.
    async fn note_dependence<L: Link>(
        &mut self,
        batch: &mut Batch<'_, L>,
        lanes: u32,
        mut involved: heapless::Vec<Involved, MAX_BATCH>,
    ) -> Result<(), Error> {
        dependence::join(&mut batch.channel, &mut involved).await?;
        for (lane, involved) in each(lanes.into()).zip(involved).filter(|(_, involved)| involved.count() > 0)
        {
            let part = self.part(lane);
            self.values[part].fill(0.0);
            self.failures[lane] = Some(NoInterval::Dependent(involved));
        }
        Ok(())
    }

    async fn solve_exactly<L: Link>(
        &mut self,
        batch: &mut Batch<'_, L>,
        method: &Method<'_>,
        rows: RowSet,
        targets: &[Option<usize>],
        lanes: u32,
    ) -> Result<(), Error> {
        let Some(own) = method.own.as_ref().filter(|_| lanes != 0) else { return Ok(()) };
        let is_gram = rows == RowSet::COMPLETE;
        let problem =
            Problem::plain(rows, if is_gram { Matrix::POOLED } else { Matrix::target(0.0) }, RightSide::Zero);
        let solved = self.gradients.solve(batch, (problem, own), (targets, lanes), self.room).await?;
        for lane in each(solved.converged.into()) {
            let part = self.part(lane);
            self.values[part.clone()].copy_from_slice(&self.gradients.solutions[part.clone()]);
            self.misses[part].fill(0.0);
            self.errors[lane] = 0.0;
            self.failures[lane] = None;
        }
        // Only in a Gram matrix does a flat direction show a dependence.
        let flat = if is_gram { solved.flat } else { 0 };
        let direction = |lane| &self.gradients.directions[self.part(lane)];
        let mut largest: heapless::Vec<_, MAX_BATCH> =
            each(flat.into()).map(|lane| dependence::largest_weight(direction(lane))).collect();
        batch.channel.max(&mut largest).await?;
        let members =
            |(lane, largest)| dependence::members(batch.data, direction(lane), largest, targets[lane]);
        let involved = each(flat.into()).zip(largest).map(members).collect();
        self.note_dependence(batch, flat, involved).await
    }

    async fn solve_lasso<L: Link>(
        &mut self,
        batch: &mut Batch<'_, L>,
        method: &Method<'_>,
        targets: &[Option<usize>],
        lanes: u32,
    ) -> Result<(), Error> {
        let (data, count) = (batch.data, lanes.count_ones() as usize);
        if lanes == 0 {
            return Ok(());
        }
        // The batch's first lanes take these.
        let places = || each(lanes.into()).enumerate();
        let problem = |lane: usize| unbiased(method.plan.rows, RightSide::Unit(targets[lane]));
        batch.start_at_unit_vectors(&mut each(lanes.into()).map(problem)).await?;
        let exact_within = method.own.as_ref().filter(|_| {
            data.block.features as f64 <= FEATURES_PER_ROW * data.layout.own().count(method.plan.rows)
        });
        let duplicates = |(place, lane): (usize, usize)| match exact_within.and(targets[lane]) {
            Some(_) => Involved::default(),
            None => dependence::duplicates(data, &batch.lanes[place]),
        };
        let involved = places().map(duplicates).collect();
        let overlap = |party| data.layout.overlap(party).count(method.plan.rows);
        let least = each(data.layout.fitting).map(overlap).fold(f64::INFINITY, f64::min);
        let thinness = ((THIN_OVERLAPS[0] - least) / (THIN_OVERLAPS[0] - THIN_OVERLAPS[1])).clamp(0.0, 1.0);
        let penalty =
            Penalty::Scaled { level: LEVEL + thinness * (THIN_LEVEL - LEVEL), concavity: CONCAVITY };
        batch.refine(count, penalty, steps(data, REFINEMENTS)).await?;

        // A party with enough rows then adjusts its target for all its own features exactly.
        let mut adjusted = heapless::Vec::<f64, MAX_BATCH>::new();
        for (place, lane) in places() {
            let (state, part) = (&batch.lanes[place], self.part(lane));
            let (column, change) = (&mut self.values[part], &mut self.room[..self.features]);
            column.copy_from_slice(state.coefficients());
            self.failures[lane] = state.has_failed().then_some(NoInterval::Unidentified);
            let own = exact_within.zip(targets[lane]).filter(|_| !state.has_failed());
            let rows = [data.layout.own().count(method.plan.rows), least];
            let predictor = &mut batch.scratch.predictor;
            let adjusts = own.is_some_and(|own| find_adjustment(data, state, own, rows, (change, predictor)));
            if adjusts {
                axpy(column, -1.0, change);
            }
            adjusted.extend([f64::from(adjusts)]);
        }
        let is_exact_here = bits((0..count).filter(|&place| adjusted[place] > 0.0));
        batch.channel.max(&mut adjusted).await?;
        let moved: heapless::Vec<_, MAX_BATCH> = (0..count).filter(|&place| adjusted[place] > 0.0).collect();
        if !moved.is_empty() {
            let column = |place: usize| self.column(each(lanes.into()).nth(place).unwrap_or(0));
            batch
                .evaluate(&moved, &|_, problem| problem, &mut |place, x| x.copy_from_slice(column(place)))
                .await?;
        }

        let norm = |(place, lane): (usize, usize)| {
            targets[lane].map_or(0.0, |target| 1.0 + batch.lanes[place].gradient()[target])
        };
        let mut norms: heapless::Vec<_, MAX_BATCH> = places().map(norm).collect();
        batch.channel.sum(&mut norms).await?;
        for ((place, lane), norm) in places().zip(norms) {
            let (state, part) = (&mut batch.lanes[place], self.part(lane));
            if self.failures[lane].is_some() || !(LEAST_NORM..f64::MAX).contains(&norm) {
                self.values[part].fill(0.0);
                self.failures[lane] = Some(NoInterval::Unidentified);
                continue;
            }
            if is_exact_here >> place & 1 == 0 {
                self.errors[lane] = state.score_noise(data) / norm;
            }
            self.values[part.clone()].iter_mut().for_each(|entry| *entry /= norm);
            let misses = &mut self.misses[part];
            misses
                .iter_mut()
                .zip(state.gradient())
                .for_each(|(miss, gradient)| *miss = gradient.abs() / norm);
            targets[lane].inspect(|&target| misses[target] = 0.0);
        }
        self.note_dependence(batch, lanes, involved).await
    }

    async fn measure<L: Link>(
        &self,
        batch: &mut Batch<'_, L>,
        targets: &[Option<usize>],
    ) -> Result<heapless::Vec<Measures, MAX_BATCH>, Error> {
        let (block, rows) = (&batch.data.block, batch.data.layout.rows);
        let mut measures = heapless::Vec::new();
        for (lane, target) in targets.iter().enumerate() {
            batch.scratch.predictor.set(block, 0..rows, self.column(lane));
            let predictor = &batch.scratch.predictor.private()[..rows];
            let diagonal = target.map_or(0.0, |target| self.column(lane)[target]);
            measures.extend([Measures {
                diagonal,
                parts: block.kernels.dot(predictor, predictor) / rows as f64,
            }]);
        }
        batch.channel.sum(&mut measures).await?;
        Ok(measures)
    }
}
