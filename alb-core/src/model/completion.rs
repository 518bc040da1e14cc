//! Completes rows under a small model: their absent scores, and their residuals, given all that is known of them.
//!
//! Every holder of a row finds the same, without a message.

use crate::data::patterns::{Run, by_pattern};
use crate::data::prepared::PreparedData;
use crate::model::family::{Exposure, Posterior};
use crate::model::joint::Joint;
use crate::model::scores::{MAX_SCORES, Score, ScoreValues};
use crate::numeric::arena::LINE;
use crate::numeric::dense::{DEPENDENT, axpy, condition, dot, invert, pairs, triangle};
use crate::numeric::kernels::{Columns, Kernels};
use crate::numeric::scalar::exp;
use crate::types::bounds::MAX_PERIODS;
use core::ops::Range;

/// Completed rows. Their design is a column of ones, and then the scores less their means.
pub struct Table<'t> {
    /// The part of the linear predictor that each row's scores foretell.
    pub known: &'t mut [f64],
    /// As in [`Posterior`].
    pub residual: &'t mut [f64],
    pub curvature: &'t mut [f64],
    pub information: &'t mut [f64],
    pub design: Design<'t>,
}

pub struct Design<'t> {
    kernels: Kernels,
    values: &'t mut [f64],
    stride: usize,
    weighted: &'t mut [f64],
}

/// From this many scores on, most patterns lack only a few, and are quicker to condition through the precision matrix.
const MANY_SCORES: usize = 10;

/// That takes each score to have this share of its variance to itself.
const LEAST_UNSHARED: f64 = 1e-6;

/// A predictor of one feature can equal a selection score. A regression on both would blow up any error in their
/// covariances, so a selection score counts only if the earlier scores leave this share of it.
const LEAST_NEW: f64 = 0.01;

/// The vectors of a table besides its design's columns.
const VECTORS: usize = 5;

impl Design<'_> {
    /// Adds the products of a vector with the first columns to `sums`.
    pub fn add_products(&self, vector: &[f64], sums: &mut [f64]) {
        let (columns, whole) =
            (Columns { values: self.values, stride: self.stride }, vector.len() / LINE * LINE);
        self.kernels.products(columns, None, &(0..whole), &mut [(&vector[..whole], sums)]);
        for (row, entry) in vector.iter().enumerate().skip(whole) {
            (0..)
                .zip(&mut *sums)
                .for_each(|(column, sum)| *sum += entry * self.values[column * self.stride + row]);
        }
    }

    /// Adds a combination of the first columns to `out`.
    pub fn combine(&self, weights: &[f64], out: &mut [f64]) {
        let columns = weights.iter().zip(self.values.chunks(self.stride));
        columns.for_each(|(&weight, column)| self.kernels.add_scaled(out, weight, column, 0.0));
    }

    /// Adds the weighted Gram matrix of the first rows to a lower triangle.
    pub fn add_gram(&mut self, weights: &[f64], gram: &mut [f64]) {
        let (weighted, len) = (core::mem::take(&mut self.weighted), gram.len());
        for column in (0..).take_while(|&column| triangle(column + 1) <= len) {
            self.kernels.multiply(weighted, weights, &self.values[column * self.stride..]);
            self.add_products(&weighted[..weights.len()], &mut gram[triangle(column)..triangle(column + 1)]);
        }
        self.weighted = weighted;
    }
}

impl<'t> Table<'t> {
    pub const fn len(rows: usize, scores: usize) -> usize {
        rows.saturating_mul(VECTORS + 1 + scores)
    }

    pub fn new(kernels: Kernels, room: &'t mut [f64], rows: usize) -> Self {
        let (vectors, values) = room.split_at_mut(VECTORS * rows);
        let mut vectors = vectors.chunks_mut(rows);
        let [known, residual, curvature, information, weighted] =
            core::array::from_fn(|_| vectors.next().unwrap_or_default());
        Self {
            known,
            residual,
            curvature,
            information,
            design: Design { kernels, values, stride: rows, weighted },
        }
    }

    /// Completes this party's labelled rows in the `chosen` runs, each in its own place, and zeroes the others.
    pub fn complete(&mut self, completer: &mut Completer, chosen: impl Fn(&Run) -> bool) {
        let columns = completer.joint.scores.len() + 1;
        for runs in by_pattern(completer.data.runs).filter(|runs| runs[0].holders != 0) {
            let mut conditioned = false;
            for run in runs {
                if chosen(run) {
                    if !core::mem::replace(&mut conditioned, true) {
                        completer.condition(run.holders);
                    }
                    completer.complete(run.rows(), self, run.rows().start);
                } else {
                    let design = self.design.values.chunks_mut(self.design.stride).take(columns);
                    let vectors = [&mut *self.residual, self.curvature];
                    design.chain(vectors).for_each(|column| column[run.rows()].fill(0.0));
                }
            }
        }
    }
}

/// The share of its variance that a score must have to itself, or else the `usual` one.
fn least_share(joint: &Joint, place: usize, usual: f64) -> f64 {
    if matches!(joint.scores[place], Score::Selection { .. }) { LEAST_NEW } else { usual }
}

/// A small model, ready for the rows of one pattern at a time.
pub struct Completer<'c> {
    pub data: &'c PreparedData<'c>,
    pub joint: &'c Joint<'c>,
    values: ScoreValues<'c>,
    /// The cumulative baseline hazard at the start of each period, and at the end of the last.
    hazards: [f64; MAX_PERIODS + 1],
    /// Each row's exact cumulative baseline hazard, to be used in place of those. It is usually empty.
    pub exact_hazards: &'c [f64],
    dispersion: f64,
    holders: u64,
    /// The places of the scores that those hold, and then of the others.
    order: [u8; MAX_SCORES],
    present: usize,
    /// What each score's values are multiplied by.
    scales: &'c [f64],
    /// The scores' covariance as a square, and the same conditioned on those that are present.
    whole: &'c mut [f64],
    matrix: &'c mut [f64],
    /// Its inverse, if the scores are many and far from dependent. It is empty otherwise.
    precision: &'c [f64],
    /// For a present score, its slope with the absent ones' through it. For an absent one, its covariance with the
    /// unknown part of the linear predictor.
    effects: &'c mut [f64],
    /// The variance of that part.
    pub variance: f64,
}

impl<'c> Completer<'c> {
    /// The room for a model of so many scores.
    pub const fn room(scores: usize) -> usize {
        (scores + 1) * (scores + 1) * if scores < MANY_SCORES { 2 } else { 3 }
    }

    pub fn new(
        data: &'c PreparedData,
        joint: &'c Joint,
        values: ScoreValues<'c>,
        room: &'c mut [f64],
    ) -> Self {
        let mut hazards = [0.0; MAX_PERIODS + 1];
        for (period, &log_rate) in joint.parameters().baseline.iter().enumerate() {
            hazards[period + 1] = hazards[period] + exp(log_rate);
        }
        let (size, covariance) = (joint.scores.len(), joint.parameters().covariance);
        let (effects, room) = room.split_at_mut(size);
        let (scales, room) = room.split_at_mut(size);
        (0..size).for_each(|place| scales[place] = 1.0 / joint.unit(place));
        let (whole, room) = room.split_at_mut(size * size);
        let (matrix, precision) = room.split_at_mut(size * size);
        for (&entry, (a, b)) in covariance.iter().zip(pairs(size)) {
            (whole[a * size + b], whole[b * size + a]) = (entry, entry);
        }
        let is_inverted = size >= MANY_SCORES && {
            precision[..size * size].copy_from_slice(whole);
            matrix.copy_from_slice(whole);
            let mut is_inverted = false;
            data.block.kernels.widened(
                #[inline(always)]
                || {
                    is_inverted = invert(precision, size, 0..size, |place| {
                        least_share(joint, place, LEAST_UNSHARED) * whole[place * (size + 1)]
                    })
                },
            );
            is_inverted
        };
        Self {
            precision: &precision[..if is_inverted { size * size } else { 0 }],
            data,
            joint,
            values,
            hazards,
            exact_hazards: &[],
            dispersion: joint.dispersion(),
            holders: 0,
            order: [0; MAX_SCORES],
            present: 0,
            scales,
            whole,
            matrix,
            effects,
            variance: 0.0,
        }
    }

    #[inline(always)]
    fn present(&self) -> impl Iterator<Item = usize> {
        self.order[..self.present].iter().map(|&place| place.into())
    }

    /// The places of the absent scores, in order.
    #[inline(always)]
    pub fn absent(&self) -> impl Iterator<Item = usize> {
        self.order[self.present..self.effects.len()].iter().map(|&place| place.into())
    }

    /// An absent score's covariances with the others given the present ones, or a present one's weights in their
    /// regressions.
    #[inline(always)]
    pub fn given(&self, place: usize) -> &[f64] {
        &self.matrix[place * self.effects.len()..][..self.effects.len()]
    }

    pub fn effects(&self) -> &[f64] {
        self.effects
    }

    #[inline(always)]
    pub fn cumulative_hazard(&self, row: usize) -> f64 {
        let moment = self.data.timeline.moments[row];
        let [start, end] = [0, 1].map(|end| self.hazards[moment.period as usize + end]);
        start + f64::from(moment.share) * (end - start)
    }

    #[inline]
    pub fn exposure(&self, row: usize) -> Exposure {
        self.data.timeline.moments.get(row).map_or(Exposure::default(), |moment| {
            let log_rate = self.joint.parameters().baseline[moment.period as usize];
            Exposure { cumulative: self.cumulative_hazard(row), log_rate }
        })
    }

    /// Turns to the rows that these parties hold.
    pub fn condition(&mut self, holders: u64) {
        let (size, slopes) = (self.effects.len(), self.joint.parameters().slopes);
        let is_held = |score: &Score| holders >> score.party() & 1 == 1;
        (self.holders, self.present) =
            (holders, self.joint.scores.iter().filter(|score| is_held(score)).count());
        let (mut next, mut unknown) = ([self.present, 0], [0.0; MAX_SCORES]);
        for (place, score) in self.joint.scores.iter().enumerate() {
            let next = &mut next[usize::from(is_held(score))];
            (self.order[*next], *next) = (place as u8, *next + 1);
            unknown[place] = if is_held(score) { 0.0 } else { slopes[place] };
        }
        self.effects.copy_from_slice(slopes);
        self.variance = self.joint.hidden;
        if self.present == size {
            return;
        }
        self.data.block.kernels.widened(
            #[inline(always)]
            || {
                if self.precision.is_empty() {
                    self.matrix.copy_from_slice(self.whole);
                    for &place in &self.order[..self.present] {
                        let (place, share) =
                            (usize::from(place), least_share(self.joint, place.into(), DEPENDENT));
                        condition(self.matrix, size, place, share * self.whole[place * (size + 1)]);
                    }
                } else {
                    self.condition_by_precision();
                }
                for (place, row) in self.matrix.chunks_exact(size).enumerate() {
                    self.effects[place] += dot(row, &unknown) - unknown[place];
                }
            },
        );
        self.variance += dot(self.effects, &unknown).max(0.0);
    }

    /// The absent scores' covariance is the inverse of their block of the precision matrix, so only their rows take work.
    #[inline(always)]
    fn condition_by_precision(&mut self) {
        let size = self.effects.len();
        let (present, absent) = self.order[..size].split_at(self.present);
        let absent = absent.iter().map(|&place| usize::from(place));
        absent.clone().for_each(|a| {
            self.matrix[a * size..][..size].copy_from_slice(&self.precision[a * size..][..size])
        });
        invert(self.matrix, size, absent.clone(), |_| 0.0);
        for place in present.iter().map(|&place| usize::from(place)) {
            absent.clone().for_each(|a| self.matrix[place * size + a] = -self.matrix[a * size + place]);
        }
    }

    /// Writes some rows of the present pattern to a table, from its row `first` on.
    pub fn complete(&self, rows: Range<usize>, table: &mut Table, first: usize) {
        self.data.block.kernels.widened(
            #[inline(always)]
            || self.write(rows, table, first),
        );
    }

    #[inline(always)]
    fn write(&self, rows: Range<usize>, table: &mut Table, first: usize) {
        let (parameters, len, stride) = (self.joint.parameters(), rows.len(), table.design.stride);
        let out = first..first + len;
        let Table { known, residual, curvature, information, design } = table;
        let (known, residual) = (&mut known[out.clone()], &mut residual[out.clone()]);
        let (ones, scores) = design.values.split_at_mut(stride);
        let column = |place: usize| place * stride + first..place * stride + first + len;
        ones[out.clone()].fill(1.0);
        known.fill(parameters.intercept);
        self.values.add_predictors(self.joint.offsets & self.holders, rows.clone(), known);
        for place in self.present() {
            let (values, scale) = (self.values.column(self.joint.scores[place]), self.scales[place]);
            let (mean, effect) = (parameters.means[place], self.effects[place]);
            for ((score, value), known) in
                scores[column(place)].iter_mut().zip(&values[rows.clone()]).zip(&mut *known)
            {
                *score = f64::from(*value) * scale - mean;
                *known += effect * *score;
            }
        }
        let curvature = &mut curvature[out.clone()];
        if !self.data.timeline.moments.is_empty() {
            for (baseline, row) in curvature.iter_mut().zip(rows.clone()) {
                *baseline =
                    self.exact_hazards.get(row).copied().unwrap_or_else(|| self.cumulative_hazard(row));
            }
        }
        let response = &self.data.layout.response[rows];
        Posterior { response, known, residual, curvature, information: &mut information[out] }.integrate(
            self.data.options.family,
            self.variance,
            self.dispersion,
        );
        // With many parties most patterns have one row, and the loops must run along the scores instead.
        if let ([residual], true) = (&*residual, self.present < self.effects.len()) {
            let mut means = [0.0; MAX_SCORES];
            axpy(&mut means, *residual, self.effects);
            self.present()
                .for_each(|place| axpy(&mut means, scores[place * stride + first], self.given(place)));
            return self.absent().for_each(|place| scores[place * stride + first] = means[place]);
        }
        for absent in self.absent() {
            for (score, residual) in scores[column(absent)].iter_mut().zip(&*residual) {
                *score = self.effects[absent] * residual;
            }
            for present in self.present() {
                if let Ok([score, other]) = scores.get_disjoint_mut([column(absent), column(present)]) {
                    axpy(score, self.given(present)[absent], other);
                }
            }
        }
    }
}
