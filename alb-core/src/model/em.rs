//! One iteration of EM for a small model: each party's sums over the rows that it counts, and the update from
//! their total.

use crate::data::layout::RowSet;
use crate::data::patterns::{Run, by_pattern};
use crate::data::prepared::PreparedData;
use crate::model::completion::{Completer, Table};
use crate::model::family::deviance;
use crate::model::joint::{Dimensions, Joint};
use crate::model::scores::MAX_SCORES;
use crate::numeric::anderson::Anderson;
use crate::numeric::arena::LINE;
use crate::numeric::dense::{Cholesky, dot, packed, pairs, triangle};
use crate::numeric::kernels::sum;
use crate::numeric::scalar::{reciprocal, worse};
use crate::types::options::Family;
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// Rows are completed this many at a time, so that they stay in cache.
const TILE: usize = 248;

/// A party counts about half of its rows, so a small one needs no room for more.
const fn tile_height(rows: usize) -> usize {
    let half = rows.div_ceil(2).next_multiple_of(LINE);
    if half < TILE { half } else { TILE }
}

/// The room for a tile with its rows' weights.
pub const fn tile_len(rows: usize, scores: usize) -> usize {
    Table::len(tile_height(rows), scores + 1)
}

/// A replicate's row weights differ from 1 by this much, up or down.
pub const JITTER: f64 = 0.5;

/// The precision of a prior on log odds ratios and log hazard ratios per standard deviation of a score. It keeps
/// them finite under separation, and weighs less than one row.
const SLOPE_PRIOR: f64 = 0.02;

/// Each coefficient that was fitted to the same rows adds this, since the predictors then separate them too well.
const PRIOR_PER_FITTED: f64 = 0.2;

/// The longest Newton step for them, and the longest extrapolation for any parameter.
const LONGEST_STEP: f64 = 1.0;

/// A period in which a fold has no event counts as having this many.
const FEWEST_EVENTS: f64 = 0.1;

const LEAST_DISPERSION: f64 = 1e-14;

/// A period's hazard rests on a fraction of the rows, so its changes count for less in the test of convergence.
const BASELINE_WEIGHT: f64 = 0.2;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RowSums {
    pub count: f64,
    /// The squared residuals, less their expectations.
    pub excess: f64,
    /// The deviance, in expectation, where that is the [`Purpose`].
    deviance: f64,
}

/// What sums are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Fit,
    /// A fit with the row weights of one replicate.
    Replicate(usize),
    Loss,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PeriodSums {
    events: f64,
    /// The relative hazards of the rows that end in the period.
    risk: f64,
    /// The same, each times the share of the period that it was exposed to.
    exposure: f64,
}

/// What the scores of the complete data would sum to, in expectation. Matrices are lower triangles over 1 and the
/// centred scores.
pub struct Sums<'s> {
    pub rows: &'s mut RowSums,
    /// The log-likelihood's gradient in the intercept and the slopes.
    pub gradient: &'s mut [f64],
    moments: &'s mut [f64],
    /// The same, weighted by the curvature. It is empty for a numeric response, whose curvature is constant.
    information: &'s mut [f64],
    periods: &'s mut [PeriodSums],
}

impl<'s> Sums<'s> {
    pub const fn len(family: Family, Dimensions { scores, periods }: Dimensions) -> usize {
        let matrices = if matches!(family, Family::Gaussian) { 1 } else { 2 };
        (size_of::<RowSums>() + periods * size_of::<PeriodSums>()) / size_of::<f64>()
            + scores
            + 1
            + matrices * triangle(scores + 1)
    }

    pub fn view(vector: &'s mut [f64], family: Family, dimensions: Dimensions) -> Self {
        let vector = &mut vector[..Self::len(family, dimensions)];
        let (rows, rest) = vector.split_at_mut(size_of::<RowSums>() / size_of::<f64>());
        let (gradient, rest) = rest.split_at_mut(dimensions.scores + 1);
        let (moments, rest) = rest.split_at_mut(triangle(dimensions.scores + 1));
        let (information, periods) =
            rest.split_at_mut(if family == Family::Gaussian { 0 } else { moments.len() });
        let rows = &mut bytemuck::cast_slice_mut(rows)[0];
        Self { rows, gradient, moments, information, periods: bytemuck::cast_slice_mut(periods) }
    }

    #[inline]
    fn information(&self, dispersion: f64, a: usize, b: usize) -> f64 {
        let place = packed(a, b);
        self.information.get(place).copied().unwrap_or_else(|| self.moments[place] / dispersion)
    }

    /// The deviance that the rows would have with no block absent and no noise, under the predictors as they are
    /// and not as the model has rescaled them.
    pub fn loss(&self, joint: &Joint) -> f64 {
        let (slopes, mut change) = (joint.parameters().slopes, [0.0; MAX_SCORES + 1]);
        for (place, slope) in slopes.iter().enumerate() {
            change[place + 1] = slope - if place < joint.predictors() { joint.unit(place) } else { 0.0 };
            change[0] -= change[place + 1] * joint.products[packed(place + 1, 0)];
        }
        let dispersion = joint.dispersion();
        let term =
            |(a, b)| if a == b { 1.0 } else { 2.0 } * change[a] * change[b] * self.information(dispersion, a, b);
        let quadratic: f64 = pairs(slopes.len() + 1).map(term).sum();
        let noise: f64 = joint.sizes[..slopes.len()].iter().map(|size| size.noise).sum();
        let extra =
            2.0 * dot(self.gradient, &change) + quadratic - noise * self.information(dispersion, 0, 0);
        self.rows.deviance + dispersion * extra
    }

    /// Adds a table's first rows, whose residuals and curvatures have been multiplied by these weights.
    fn add_tile(&mut self, table: &mut Table, weights: &[f64]) {
        table.design.add_gram(weights, self.moments);
        table.design.add_gram(&table.curvature[..weights.len()], self.information);
        table.design.add_products(&table.residual[..weights.len()], self.gradient);
    }
}

/// Adds the rows that this party counts in the `chosen` runs to the sums. `room` has [`tile_len`] numbers.
pub fn expect(
    completer: &mut Completer,
    chosen: impl Fn(&Run) -> bool,
    purpose: Purpose,
    room: &mut [f64],
    sums: &mut Sums,
) {
    let data = completer.data;
    let (kernels, height) = (data.block.kernels, tile_height(data.layout.response.len()));
    let (weights, room) = room.split_at_mut(height);
    let (mut table, mut filled) = (Table::new(kernels, room, height), 0);
    for runs in by_pattern(data.runs) {
        let mut runs = runs.iter().filter(|run| !run.counted().is_empty() && chosen(run)).peekable();
        let Some(first) = runs.peek() else { continue };
        completer.condition(first.holders);
        let [mut count, mut curvature, mut information] = [0.0; 3];
        for run in runs {
            let mut left = run.counted();
            while !left.is_empty() {
                let rows = left.start..left.end.min(left.start + height - filled);
                let places = filled..filled + rows.len();
                completer.complete(rows.clone(), &mut table, filled);
                let own = &mut weights[places.clone()];
                own.fill(run.weight);
                match purpose {
                    Purpose::Fit => {}
                    Purpose::Replicate(replicate) => {
                        // A stand-in for many individuals varies as their sum would.
                        let size = JITTER * run.weight.min(libm::sqrt(run.weight));
                        let signs = run.signs(rows.clone(), replicate);
                        own.iter_mut().zip(signs).for_each(|(weight, sign)| *weight += size * sign);
                    }
                    Purpose::Loss => {
                        sums.rows.deviance +=
                            run.weight * expected_deviance(completer, &table, rows.clone(), filled)
                    }
                }
                let (residuals, curvatures) =
                    (&mut table.residual[places.clone()], &mut table.curvature[places.clone()]);
                let (squares, informations) =
                    (&mut table.known[places.clone()], &mut table.information[places.clone()]);
                kernels.widened(
                    #[inline(always)]
                    || {
                        for (place, weight) in own.iter().enumerate() {
                            squares[place] =
                                weight * (residuals[place] * residuals[place] - informations[place]);
                            residuals[place] *= weight;
                            curvatures[place] *= weight;
                            informations[place] *= weight;
                        }
                        count += sum(own);
                        curvature += sum(curvatures);
                        information += sum(informations);
                        sums.rows.excess += sum(squares);
                    },
                );
                for (place, row) in
                    rows.clone().enumerate().take_while(|_| data.options.family == Family::Cox)
                {
                    let moment = data.timeline.moments[row];
                    let risk = curvatures[place] * reciprocal(completer.cumulative_hazard(row));
                    let period = &mut sums.periods[moment.period as usize];
                    period.events += own[place] * data.layout.response[row];
                    period.risk += risk;
                    period.exposure += risk * f64::from(moment.share);
                }
                (left.start, filled) = (rows.end, places.end % height);
                if filled == 0 {
                    sums.add_tile(&mut table, weights);
                }
            }
        }
        // The completed scores are means, and what they leave uncertain belongs to the sums too.
        sums.rows.count += count;
        let effects = completer.effects();
        for a in completer.absent() {
            sums.gradient[a + 1] -= information * effects[a];
            let given = completer.given(a);
            for b in completer.absent().take_while(|&b| b <= a) {
                let uncertain = count * given[b] - information * effects[a] * effects[b];
                sums.moments[packed(a + 1, b + 1)] += uncertain;
                if let Some(entry) = sums.information.get_mut(packed(a + 1, b + 1)) {
                    *entry += uncertain * curvature / count;
                }
            }
        }
    }
    sums.add_tile(&mut table, &weights[..filled]);
}

/// The deviance of some rows that a table has from `first` on, to second order in what is unknown of them.
fn expected_deviance(completer: &Completer, table: &Table, rows: Range<usize>, first: usize) -> f64 {
    let (data, variance, dispersion) = (completer.data, completer.variance, completer.joint.dispersion());
    let of = |(place, row): (usize, usize)| {
        let mean = table.known[place] + variance * table.residual[place];
        let spread = variance * (1.0 - variance * table.information[place]) + completer.joint.hidden;
        deviance(data.options.family, data.layout.response[row], mean, completer.exposure(row))
            + dispersion * table.curvature[place] * spread
    };
    (first..).zip(rows).map(of).sum()
}

/// The room that [`Joint::maximize`] needs.
pub const fn room(most: Dimensions) -> usize {
    2 * most.len() + Completer::room(most.scores)
}

impl Joint<'_> {
    /// Takes an accelerated step from the sums of all parties. Returns its length, in standard errors.
    pub fn maximize(
        &mut self,
        data: &PreparedData,
        sums: &Sums,
        anderson: &mut Anderson,
        room: &mut [f64],
    ) -> f64 {
        let dimensions = self.dimensions();
        let (plain, room) = room.split_at_mut(dimensions.len());
        let (faster, room) = room.split_at_mut(dimensions.len());
        self.plain_step(data, sums, plain, room);
        anderson.extrapolate(&self.vector[..dimensions.len()], plain, faster);

        let gain = faster.iter().zip(&*plain).map(|(faster, plain)| (faster - plain).abs()).fold(0.0, worse);
        let covariance = dimensions.view(faster).covariance;
        let is_valid = gain <= LONGEST_STEP
            && Cholesky::new(room, dimensions.scores, |a, b| covariance[packed(a, b)]).least_share > -1e-9
            && (0..dimensions.scores).all(|place| covariance[packed(place, place)] > 0.0);
        if !is_valid {
            anderson.forget();
        }
        let next = if is_valid { faster } else { plain };
        let weight =
            |place| if place + dimensions.periods < dimensions.len() { 1.0 } else { BASELINE_WEIGHT };
        let changes = next.iter().zip(&*self.vector).enumerate();
        let length = changes.map(|(place, (next, now))| weight(place) * (next - now).abs()).fold(0.0, worse);
        self.vector[..dimensions.len()].copy_from_slice(next);
        self.measure_hidden(data.options.family, room);
        length * libm::sqrt(sums.rows.count)
    }

    /// Writes the parameters that EM itself would go to, and takes note of the curvature.
    fn plain_step(&mut self, data: &PreparedData, sums: &Sums, next: &mut [f64], room: &mut [f64]) {
        let (family, dimensions, dispersion) = (data.options.family, self.dimensions(), self.dispersion());
        let (size, count) = (dimensions.scores, sums.rows.count);
        next.copy_from_slice(&self.vector[..dimensions.len()]);
        let next = dimensions.view_mut(next);
        let curvature = sums.information(dispersion, 0, 0);
        if !(count > 0.0 && curvature > 0.0) {
            return;
        }

        let [complete, labelled] =
            [RowSet::COMPLETE, RowSet::LABELLED].map(|rows| data.layout.totals_of(rows).count);
        let lacking = 1.0 - complete / labelled;
        let spent: f64 = self.sizes[..size].iter().map(|size| size.fitted).sum();
        let prior = if family == Family::Gaussian { 0.0 } else { SLOPE_PRIOR + PRIOR_PER_FITTED * spent };
        let mut step = [0.0; MAX_SCORES + 1];
        let step = &mut step[..=size];
        step.copy_from_slice(sums.gradient);
        step[1..].iter_mut().zip(&*next.slopes).for_each(|(step, slope)| *step -= prior * slope);
        let information =
            |a, b| sums.information(dispersion, a, b) + if a == b && a > 0 { prior } else { 0.0 };
        Cholesky::new(room, size + 1, information).solve(step);
        if family == Family::Cox {
            // The baseline does the intercept's work, and the intercept only offsets the slopes' steps.
            step[0] -= sums.gradient[0] / curvature;
        }
        if family == Family::Gaussian {
            // Without the degrees of freedom, overfitting could drive the dispersion to zero, where EM stays.
            let gain = dispersion * sums.rows.excess - dot(sums.gradient, step) + lacking * (spent + 1.0);
            *next.log_dispersion = libm::log((dispersion * (1.0 + gain / count)).max(LEAST_DISPERSION));
        } else {
            let longest = step.iter().fold(LONGEST_STEP, |longest, step| longest.max(step.abs()));
            step.iter_mut().for_each(|step| *step *= LONGEST_STEP / longest);
        }

        // With many scores and few complete rows the likelihood has no maximum, so a few rows of independent scores
        // are added.
        let added = lacking * (size * size) as f64 / count;
        let shift = |place: usize| sums.moments[packed(place + 1, 0)] / count;
        for (entry, (a, b)) in next.covariance.iter_mut().zip(pairs(size)) {
            let found = sums.moments[packed(a + 1, b + 1)] / count - shift(a) * shift(b);
            *entry = if a == b { found } else { found * count / (count + added) };
        }
        *next.intercept += step[0];
        for place in 0..size {
            next.slopes[place] += step[place + 1];
            next.means[place] += shift(place);
            *next.intercept += next.slopes[place] * shift(place);
        }
        if family == Family::Cox {
            let (intercept, mut later) = (core::mem::take(next.intercept), 0.0);
            for (log_rate, period) in next.baseline.iter_mut().zip(&*sums.periods).rev() {
                if later + period.exposure > 0.0 {
                    *log_rate =
                        libm::log(period.events.max(FEWEST_EVENTS) / (later + period.exposure)) + intercept;
                }
                later += period.risk;
            }
        }

        for (a, b) in pairs(size + 1) {
            // The scores are about to be centred anew.
            let moved = |place: usize| place.checked_sub(1).map_or(0.0, shift);
            let entry = |a, b| sums.information(dispersion, a, b) / curvature;
            self.products[packed(a, b)] =
                entry(a, b) - moved(a) * entry(b, 0) - moved(b) * entry(a, 0) + moved(a) * moved(b);
        }
        self.curvature = curvature / count;
        self.residual_square =
            if family == Family::Gaussian { 1.0 } else { 1.0 + sums.rows.excess / curvature };
    }
}
