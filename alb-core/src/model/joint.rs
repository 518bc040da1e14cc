//! The small model: jointly normal scores, and a response that follows its family given their weighted sum.

use crate::data::layout::RowSet;
use crate::data::prepared::PreparedData;
use crate::model::scores::{MAX_SCORES, Score};
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::{Cholesky, dot, packed, pairs, triangle};
use crate::numeric::scalar::exp;
use crate::solver::problem::Matrix;
use crate::types::options::Family;
use crate::wire::message::Scalars;
use bytemuck::{Pod, Zeroable};

/// Noise is taken off the scores' covariance only as far as each keeps this share of its variance given the others.
const LEAST_SIGNAL: f64 = 0.05;

/// More hidden variance than this would make the slopes run away.
const MOST_HIDDEN: f64 = 4.0;

/// The largest log hazard ratio of a selection score that a Cox model starts from.
const MOST_KEPT_SLOPE: f64 = 0.5;

/// One party's predictor, in a few numbers.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Size {
    /// Its mean square on the party's rows. A score is its predictor over the root of this.
    pub square: f64,
    /// The variance of its noise.
    pub noise: f64,
    /// The sum of its squared coefficients that bear a ridge.
    pub ridge: f64,
    /// The penalty on its coefficients.
    pub penalty: f64,
    /// The number of those that have been fitted to the model's own rows.
    pub fitted: f64,
}

impl Scalars for Size {}

/// Where the parts lie in a vector of parameters.
#[derive(Clone, Copy)]
pub struct Dimensions {
    pub scores: usize,
    /// The periods of the baseline hazard.
    pub periods: usize,
}

/// The parameters, for scores with about unit variance.
pub struct Parameters<Number, List> {
    /// The linear predictor where every score is at its mean.
    pub intercept: Number,
    pub log_dispersion: Number,
    pub means: List,
    pub slopes: List,
    /// A lower triangle.
    pub covariance: List,
    /// The logarithm of each period's baseline hazard.
    pub baseline: List,
}

impl Dimensions {
    pub const fn len(self) -> usize {
        2 + 2 * self.scores + triangle(self.scores) + self.periods
    }

    pub fn view(self, vector: &[f64]) -> Parameters<f64, &[f64]> {
        let (means, rest) = vector[2..self.len()].split_at(self.scores);
        let (slopes, rest) = rest.split_at(self.scores);
        let (covariance, baseline) = rest.split_at(triangle(self.scores));
        Parameters { intercept: vector[0], log_dispersion: vector[1], means, slopes, covariance, baseline }
    }

    pub fn view_mut(self, vector: &mut [f64]) -> Parameters<&mut f64, &mut [f64]> {
        let (scalars, rest) = vector[..self.len()].split_at_mut(2);
        let (intercept, log_dispersion) = scalars.split_at_mut(1);
        let (means, rest) = rest.split_at_mut(self.scores);
        let (slopes, rest) = rest.split_at_mut(self.scores);
        let (covariance, baseline) = rest.split_at_mut(triangle(self.scores));
        Parameters {
            intercept: &mut intercept[0],
            log_dispersion: &mut log_dispersion[0],
            means,
            slopes,
            covariance,
            baseline,
        }
    }
}

/// Every party holds the same one, to the bit.
pub struct Joint<'a> {
    /// The predictors come first.
    pub(super) scores: heapless::Vec<Score, MAX_SCORES>,
    /// The parties whose predictors are no scores, but enter as they are, and count as zero where they are absent.
    pub(super) offsets: u64,
    pub(super) periods: usize,
    pub(super) vector: &'a mut [f64],
    /// One for each score.
    pub(super) sizes: &'a mut [Size],
    /// The mean products of 1 and the centred scores, weighted by the curvature, as a lower triangle.
    pub(super) products: &'a mut [f64],
    /// The mean curvature of the log-likelihood.
    pub(super) curvature: f64,
    /// The mean squared residual over that, had nothing been absent.
    pub(super) residual_square: f64,
    /// The variance of the linear predictor that is unknown even where no block is absent, and the part of that which
    /// the predictors are presumed to miss. Noise hides the rest.
    pub(super) hidden: f64,
    missed: f64,
}

impl<'a> Joint<'a> {
    pub const fn workspace(most: Dimensions) -> usize {
        let products = piece::<f64>(triangle(most.scores + 1));
        total(&[piece::<f64>(most.len()), piece::<Size>(most.scores), products])
    }

    pub fn new(most: Dimensions, arena: &mut Arena<'a>) -> Self {
        Self {
            scores: heapless::Vec::new(),
            offsets: 0,
            periods: 0,
            vector: arena.take(most.len()),
            sizes: arena.take(most.scores),
            products: arena.take(triangle(most.scores + 1)),
            curvature: 1.0,
            residual_square: 1.0,
            hidden: 0.0,
            missed: 0.0,
        }
    }

    pub fn dimensions(&self) -> Dimensions {
        Dimensions { scores: self.scores.len(), periods: self.periods }
    }

    pub fn parameters(&self) -> Parameters<f64, &[f64]> {
        self.dimensions().view(self.vector)
    }

    pub fn dispersion(&self) -> f64 {
        exp(self.parameters().log_dispersion)
    }

    pub fn mean_curvature(&self) -> f64 {
        self.curvature
    }

    pub fn products(&self) -> &[f64] {
        self.products
    }

    /// The number of scores that are predictors.
    pub fn predictors(&self) -> usize {
        self.scores.partition_point(|score| matches!(score, Score::Predictor { .. }))
    }

    /// The place of a party's predictor among the scores, unless it is zero.
    pub fn place_of(&self, party: usize) -> Option<usize> {
        self.scores.iter().position(|&score| score == Score::Predictor { party: party as u8 })
    }

    /// What a score's values are divided by.
    pub fn unit(&self, place: usize) -> f64 {
        libm::sqrt(self.sizes[place].square)
    }

    /// Becomes a model without scores.
    pub fn clear(&mut self, data: &PreparedData) {
        self.scores.clear();
        self.periods = data.timeline.periods.len();
        (self.offsets, self.hidden, self.missed) = (0, 0.0, 0.0);
        let totals = data.layout.totals_of(RowSet::LABELLED);
        let start = self.dimensions().view_mut(self.vector);
        let binary = data.options.family == Family::Binomial;
        *start.intercept = if binary { libm::log(totals.sum / (totals.count - totals.sum)) } else { 0.0 };
        *start.log_dispersion = 0.0;
        start.baseline.fill(-libm::log(self.periods.max(1) as f64));
    }

    pub fn presume_missed(&mut self, variance: f64) {
        self.missed = variance.clamp(0.0, MOST_HIDDEN);
    }

    pub fn copy_from(&mut self, other: &Joint) {
        let dimensions = other.dimensions();
        self.scores.clone_from(&other.scores);
        self.missed = other.missed;
        (self.offsets, self.hidden, self.periods) = (other.offsets, other.hidden, other.periods);
        self.vector[..dimensions.len()].copy_from_slice(&other.vector[..dimensions.len()]);
        self.sizes[..dimensions.scores].copy_from_slice(&other.sizes[..dimensions.scores]);
    }

    /// Takes up other scores, and keeps what it knows of those that stay. `room` holds a vector of parameters.
    pub fn adopt(&mut self, scores: impl Iterator<Item = (Score, Size)>, room: &mut [f64]) {
        let before = self.dimensions();
        room[..before.len()].copy_from_slice(&self.vector[..before.len()]);
        let (old, old_scores) = (before.view(room), core::mem::take(&mut self.scores));
        let mut origins = heapless::Vec::<Option<u8>, MAX_SCORES>::new();
        for ((score, size), slot) in scores.zip(&mut *self.sizes) {
            *slot = size;
            self.scores.extend([score]);
            origins.extend([old_scores.binary_search(&score).ok().map(|place| place as u8)]);
        }
        let origin = |place: usize| origins[place].map(usize::from);
        let (predictors, new) = (self.predictors(), self.dimensions().view_mut(self.vector));
        // A predictor that nearly equals a selection score leaves both with large slopes that cancel. Once the predictor
        // has moved they no longer do, and hazards, which are exponential in them, would run away.
        let is_large = |place| origin(place).is_some_and(|origin| old.slopes[origin].abs() > MOST_KEPT_SLOPE);
        let restarts = before.periods > 0 && (predictors..origins.len()).any(is_large);
        for place in 0..origins.len() {
            let fitted = if place < predictors { libm::sqrt(self.sizes[place].square) } else { 0.0 };
            new.means[place] = origin(place).map_or(0.0, |origin| old.means[origin]);
            new.slopes[place] =
                origin(place).filter(|_| !restarts).map_or(fitted, |origin| old.slopes[origin]);
        }
        for (entry, (a, b)) in new.covariance.iter_mut().zip(pairs(origins.len())) {
            *entry =
                origin(a).zip(origin(b)).map_or(f64::from(a == b), |(a, b)| old.covariance[packed(a, b)]);
        }
        new.baseline.copy_from_slice(old.baseline);
    }

    /// The covariance of two scores, weighted by the curvature.
    pub fn weighted_covariance(&self, a: usize, b: usize) -> f64 {
        self.products[packed(a + 1, b + 1)]
            - self.products[packed(a + 1, 0)] * self.products[packed(b + 1, 0)]
    }

    /// Each score's weighted covariance with what other `slopes` on the predictors leave of the linear predictor.
    pub fn unexplained(&self, slopes: &[f64], covariances: &mut [f64]) {
        let own = self.parameters().slopes;
        for (a, covariance) in covariances[..own.len()].iter_mut().enumerate() {
            let left = |b: usize| own[b] - slopes.get(b).unwrap_or(&0.0);
            *covariance = (0..own.len()).map(|b| self.weighted_covariance(a, b) * left(b)).sum();
        }
    }

    /// The best intercept for the predictors as they are, with no other score.
    pub fn intercept(&self) -> f64 {
        let Parameters { intercept, means, slopes, .. } = self.parameters();
        let fitted = |place: usize| if place < self.predictors() { self.unit(place) } else { 0.0 };
        let shift = |place: usize| {
            (slopes[place] - fitted(place)) * self.products[packed(place + 1, 0)]
                - fitted(place) * means[place]
        };
        intercept + (0..slopes.len()).map(shift).sum::<f64>()
    }

    fn noise(&self, place: usize) -> f64 {
        self.sizes[place].noise / self.sizes[place].square
    }

    /// Writes the predictors' slopes that fit best without the other scores, free of the noise's attenuation. With
    /// a `target` matrix, they also bear its ridge and the predictors' penalties. `room` holds a matrix of the scores.
    pub fn best_slopes<'s>(
        &self,
        target: Option<Matrix>,
        slopes: &'s mut [f64],
        room: &mut [f64],
    ) -> &'s mut [f64] {
        let (count, Matrix { within, ridge, .. }) = (self.predictors(), target.unwrap_or(Matrix::POOLED));
        let entry = |denoised: f64, a: usize, b: usize| {
            let diagonal =
                ridge * self.sizes[a].ridge / self.sizes[a].square - within * denoised * self.noise(a);
            within * self.weighted_covariance(a, b) + if a == b { diagonal } else { 0.0 }
        };
        // The bound on the noise keeps the matrix definite: it holds for a larger share than is taken off.
        let noisy = (0..count).any(|place| self.noise(place) > 0.0);
        let is_safe = |denoised: &f64| {
            !noisy
                || Cholesky::new(room, count, |a, b| entry(denoised / (1.0 - LEAST_SIGNAL), a, b)).least_share
                    > 0.0
        };
        let denoised = (1..=10).rev().map(|tenths| f64::from(tenths) / 10.0).find(is_safe).unwrap_or(0.0);

        // Solving for the change leaves a predictor that duplicates the others as it is.
        let mut now = [0.0; MAX_SCORES];
        (0..count).for_each(|place| now[place] = self.unit(place));
        self.unexplained(&[], slopes);
        for (a, slope) in slopes[..count].iter_mut().enumerate() {
            *slope -= (0..count).map(|b| entry(denoised, a, b) * now[b]).sum::<f64>();
            *slope -= target.map_or(0.0, |_| self.sizes[a].penalty / now[a]);
        }
        Cholesky::new(room, count, |a, b| entry(denoised, a, b)).solve(slopes);
        slopes.iter_mut().zip(&now[..count]).for_each(|(slope, now)| *slope += now);
        &mut slopes[..count]
    }

    /// Works out how much of the linear predictor the noise hides. A numeric response's dispersion absorbs that.
    pub(super) fn measure_hidden(&mut self, family: Family, room: &mut [f64]) {
        let count = self.predictors();
        self.hidden = if family == Family::Gaussian { 0.0 } else { self.missed };
        if family == Family::Gaussian || (0..count).all(|place| self.noise(place) == 0.0) {
            return;
        }
        let (mut slopes, mut pull) = ([0.0; MAX_SCORES], [0.0; MAX_SCORES]);
        let slopes = self.best_slopes(None, &mut slopes, room);
        (0..count).for_each(|place| pull[place] = self.noise(place) * slopes[place]);
        let mut seen = pull;
        let covariance = self.parameters().covariance;
        Cholesky::new(room, count, |a, b| covariance[packed(a, b)]).solve(&mut seen);
        self.hidden += (dot(slopes, &pull) - dot(&seen, &pull)).clamp(0.0, MOST_HIDDEN);
    }
}
