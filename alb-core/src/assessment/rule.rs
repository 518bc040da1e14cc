//! How individuals with one set of blocks are predicted.
//!
//! The absent blocks' part of the linear predictor is replaced by its regression on the scores that are there. With
//! no block absent, that leaves the fit as it is.

use crate::model::family::NODES;
use crate::model::scores::MAX_SCORES;
use crate::numeric::dense::{Cholesky, dot, packed, triangle};
use crate::numeric::scalar::each;
use crate::types::assessment::{CommonPattern, Forecaster};
use crate::types::bounds::MAX_PARTIES;
use crate::types::options::Family;
use crate::types::risk::{Hazard, survival};

/// A party's two scores can be nearly equal, and differ in ways that belong to the folds' fits and not to the final
/// one. This share of their variance keeps the regression from resting on that.
const RIDGE: f64 = 0.02;

/// Averaging a probability over a normal part of the log odds with variance v divides the log odds by about the root
/// of 1 + this × v (Zeger, Liang and Albert, 1988).
const ATTENUATION: f64 = 0.346;

/// A prediction is `baseline` plus each holder's [`Self::predictor`].
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The linear predictor where every feature is at its mean.
    pub baseline: f64,
    /// The variance of the absent blocks' part of it that stays unknown.
    pub unknown: f64,
    /// The standard deviation of its error.
    pub(super) spread: f64,
    limits: [f64; 2],
    /// For each party, the weights of its part of the fit and of its own score.
    weights: [[f64; 2]; MAX_PARTIES],
    fallback: f64,
}

impl Rule {
    /// For a fit without an assessment: a `complete` individual gets the fit, and any other the fallback.
    pub fn plain(complete: bool, baseline: f64) -> Self {
        let (weights, fallback) = ([[f64::from(complete), 0.0]; MAX_PARTIES], f64::from(!complete));
        Self { baseline, unknown: 0.0, spread: f64::NAN, limits: [f64::NAN; 2], weights, fallback }
    }

    /// The one number that a party gives for an individual. It takes the party's predictors under the fitted
    /// coefficients, under those of its own score, and under the fallback's.
    #[inline]
    pub fn predictor(&self, party: usize, [fitted, own, fallback]: [f64; 3]) -> f64 {
        self.weights[party][0] * fitted + self.weights[party][1] * own + self.fallback * fallback
    }

    /// What to add to a linear predictor for the ends of its 95% interval. That is for a new numeric response, and in
    /// the other families for the individual's true log odds or log relative hazard.
    pub fn margins(&self) -> [f64; 2] {
        self.limits.map(|limit| limit * self.spread)
    }
}

/// As [`survival`] for a complete individual, averaged over an `unknown` part of the predictor with this variance.
pub fn mean_survival(baseline: &[Hazard], predictor: f64, unknown: f64, time: f64) -> f64 {
    let at = |node: f64| survival(baseline, true, predictor + node * libm::sqrt(unknown), time);
    if unknown > 0.0 {
        // The masses add up to 1 only within rounding.
        1.0 - NODES.iter().map(|&(node, mass)| mass * (1.0 - at(node))).sum::<f64>().min(1.0)
    } else {
        at(0.0)
    }
}

impl Forecaster<'_> {
    /// Whether its parts fit together and are finite, as they are unless it has been damaged.
    pub fn is_sound(&self) -> bool {
        let scores = self.scores.iter().flat_map(|score| [score.mean, score.slope]);
        let limits = self.patterns.iter().map(|pattern| &pattern.limits).chain([&self.limits]);
        let sizes = [self.baseline, self.fallback_baseline, self.scale, self.unexplained];
        self.scores.len() <= MAX_SCORES
            && self.covariance.len() == triangle(self.scores.len())
            && self.scores.iter().all(|score| each(self.fitting).any(|party| party == score.party))
            && self.patterns.iter().all(|pattern| pattern.rows > 0 && (0.0..=1.0).contains(&pattern.fallback))
            && limits.clone().all(|limits| limits.is_sorted())
            && self.scale.min(self.unexplained) >= 0.0
            && scores.chain(sizes).chain(limits.flatten().chain(self.covariance).copied()).all(f64::is_finite)
    }

    /// The numbers that [`Self::rule`] works in.
    pub fn room_len(&self) -> usize {
        self.scores.len() * self.scores.len()
    }

    /// The rule for individuals with the blocks of `holders`. The parties `unasked` have not said whom they hold.
    ///
    /// # Panics
    ///
    /// Unless it [is sound](Self::is_sound), and has [room](Self::room_len).
    pub fn rule(&self, holders: u64, unasked: u64, room: &mut [f64]) -> Rule {
        let holders = holders & self.fitting;
        let mut rule = Rule::plain(true, self.baseline);
        if self.imputes && holders != self.fitting {
            self.impute(holders, &mut rule, room);
        }
        let mut misfit = [0.0; MAX_SCORES];
        for (misfit, score) in misfit.iter_mut().zip(self.scores) {
            let weight = rule.weights[score.party][usize::from(score.is_own)];
            *misfit = score.slope - if holders >> score.party & 1 == 1 { weight } else { 0.0 };
        }
        rule.spread = self.scale * libm::sqrt(self.unexplained + self.variance(&misfit));
        rule.limits = self.limits_for(holders, unasked);

        let common = self.patterns.iter().find(|pattern| pattern.holders == holders);
        if let Some(&CommonPattern { fallback, .. }) = common.filter(|pattern| pattern.fallback > 0.0) {
            rule.weights.as_flattened_mut().iter_mut().for_each(|weight| *weight *= 1.0 - fallback);
            rule.baseline += fallback * (self.fallback_baseline - rule.baseline);
            (rule.fallback, rule.unknown) = (fallback, (1.0 - fallback) * rule.unknown);
        }
        rule
    }

    /// The variance of a combination of the scores.
    fn variance(&self, weights: &[f64]) -> f64 {
        let term = |place: usize| {
            let row = &self.covariance[triangle(place)..triangle(place + 1)];
            weights[place] * (2.0 * dot(row, weights) - row[place] * weights[place])
        };
        (0..self.scores.len()).filter(|&place| weights[place] != 0.0).map(term).sum::<f64>().max(0.0)
    }

    /// Adds the regression of the absent blocks' predictors on the holders' scores.
    fn impute(&self, holders: u64, rule: &mut Rule, room: &mut [f64]) {
        let is_held = |place: &usize| holders >> self.scores[*place].party & 1 == 1;
        let present: heapless::Vec<_, MAX_SCORES> = (0..self.scores.len()).filter(is_held).collect();
        let absent = (0..self.scores.len()).filter(|place| !is_held(place) && !self.scores[*place].is_own);
        let (mut slopes, mut left) = ([0.0; MAX_SCORES], [0.0; MAX_SCORES]);
        for place in absent {
            left[place] = 1.0;
            slopes
                .iter_mut()
                .zip(&present)
                .for_each(|(sum, &other)| *sum += self.covariance[packed(place, other)]);
        }
        let entry = |a: usize, b: usize| {
            self.covariance[packed(present[a], present[b])] * if a == b { 1.0 + RIDGE } else { 1.0 }
        };
        Cholesky::new(room, present.len(), entry).solve(&mut slopes);
        for (&place, slope) in present.iter().zip(slopes) {
            let score = self.scores[place];
            left[place] = -slope;
            rule.weights[score.party][usize::from(score.is_own)] += slope;
        }
        rule.baseline +=
            self.scale * self.scores.iter().zip(left).map(|(score, left)| left * score.mean).sum::<f64>();
        rule.unknown = self.scale * self.scale * self.variance(&left);
        if self.family == Family::Binomial {
            let factor = 1.0 / libm::sqrt(1.0 + ATTENUATION * rule.unknown);
            rule.weights.as_flattened_mut().iter_mut().for_each(|weight| *weight *= factor);
            rule.baseline *= factor;
        }
    }

    /// The mean limits of the common patterns that the individuals may have.
    fn limits_for(&self, holders: u64, unasked: u64) -> [f64; 2] {
        let possible = self.patterns.iter().filter(|pattern| pattern.holders & !unasked == holders);
        let rows: f64 = possible.clone().map(|pattern| pattern.rows as f64).sum();
        let mean = |end: usize| {
            possible.clone().map(|pattern| pattern.rows as f64 / rows * pattern.limits[end]).sum()
        };
        if rows > 0.0 { [0, 1].map(mean) } else { self.limits }
    }
}
