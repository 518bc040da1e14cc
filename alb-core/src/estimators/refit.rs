//! Fits the chosen paths on all rows, and turns their blend into coefficients in the original units.

use crate::data::prepared::PreparedData;
use crate::estimators::choice::{Choice, Chosen};
use crate::estimators::held_out::Keeper;
use crate::estimators::path::{self, Path};
use crate::model::fitter::Fitter;
use crate::numeric::dense::axpy;
use crate::numeric::scalar::exp;
use crate::solver::problem::{Matrix, RightSide};
use crate::solver::state::Precision;
use crate::types::bounds::MAX_PERIODS;
use crate::types::error::Error;
use crate::types::observer::{Event, Stage};
use crate::types::options::{Estimator, Family};
use crate::types::outcome::{Component, Feature, Fit};
use crate::types::risk::Hazard;
use crate::wire::link::Link;
use crate::wire::message::Scalars;
use bytemuck::{Pod, Zeroable};

/// One party's part of what all know of the fit.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct FitSums {
    active: f64,
    /// The predictor where every feature is at its mean.
    means: f64,
    baseline: f64,
    fallback_baseline: f64,
}

impl Scalars for FitSums {}

/// The intercept and the logarithms of the periods' baseline hazards.
#[derive(Clone, Copy)]
struct Level {
    intercept: f64,
    baseline: [f64; MAX_PERIODS],
}

impl Level {
    fn of<L>(fitter: &Fitter<'_, L>, lane: usize) -> Self {
        let (state, joint) = (&fitter.lanes[lane], &fitter.models.lanes[lane]);
        let mut level = Self { intercept: state.intercept(fitter.data), baseline: [0.0; MAX_PERIODS] };
        if state.problem().right == RightSide::Supplied {
            level.intercept = joint.intercept();
            axpy(&mut level.baseline, 1.0, joint.parameters().baseline);
        }
        level
    }

    /// Moves by a share of the way from one level to another.
    fn add(&mut self, share: f64, from: &Self, to: &Self) {
        self.intercept += share * (to.intercept - from.intercept);
        axpy(&mut self.baseline, share, &to.baseline);
        axpy(&mut self.baseline, -share, &from.baseline);
    }

    /// The cumulative baseline hazard at the end of a period.
    fn hazard(&self, period: usize) -> f64 {
        self.baseline[..=period].iter().map(|log_rate| exp(log_rate + self.intercept)).sum()
    }
}

/// Adds shares of a lane's coefficients, in the original units, to the fitted ones and to the fallback.
fn add_coefficients<L>(fitter: &Fitter<'_, L>, lane: usize, shares: [f64; 2], features: &mut [Feature]) {
    let fitted = features.iter_mut().zip(fitter.lanes[lane].coefficients());
    for (feature, x) in fitted.filter(|(feature, _)| feature.scale > 0.0) {
        let coefficient = x * fitter.data.layout.response_scale / feature.scale;
        feature.coefficient += shares[0] * coefficient;
        feature.fallback += shares[1] * coefficient;
    }
}

pub async fn refit<L: Link>(
    fitter: &mut Fitter<'_, L>,
    choice: &Choice,
    keeper: Keeper<'_, '_>,
    features: &mut [Feature],
) -> Result<Fit, Error> {
    let data @ PreparedData { layout, observer, options, roles, .. } = fitter.data;
    // What the weights leave goes to the fit of the adjusted features alone.
    let mut nulls = [Level { intercept: 0.0, baseline: [0.0; MAX_PERIODS] }; 2];
    let is_blend = matches!(options.estimator, Estimator::Auto | Estimator::Refined);
    if options.family != Family::Gaussian || roles.adjusted > 0.0 {
        let rows = choice[0].path.rows;
        let problems = [path::plain(options.family, rows, Matrix::POOLED), path::refined(rows, 0.0)];
        let last = usize::from(is_blend && roles.adjusted > 0.0);
        fitter.start(&mut problems.into_iter().take(last + 1)).await?;
        let lanes = [last, if options.estimator == Estimator::Auto { 0 } else { last }];
        nulls = lanes.map(|lane| Level::of(fitter, lane));
        let left = |weight: fn(&Chosen) -> f64| 1.0 - choice.iter().map(weight).sum::<f64>();
        add_coefficients(fitter, lanes[0], [left(|chosen| chosen.weight), 0.0], features);
        add_coefficients(fitter, lanes[1], [0.0, left(|chosen| chosen.fallback_weight)], features);
    }
    path::begin(fitter, choice.len(), &|lane| choice[lane].path).await?;
    let total = choice.iter().map(|chosen| chosen.path.series.count).max().unwrap_or(0);
    // The tolerance is far below any sampling error, so a fit that only has a share in a blend need not insist on it.
    let last = if is_blend { Precision::Close } else { Precision::Tight };
    fitter.set_watched(true);
    for index in 0..total {
        observer(Event::Progress { stage: Stage::Fitting, done: index, total });
        let path =
            |lane: usize| choice.get(lane).map(|chosen| chosen.path).filter(|path| index < path.series.count);
        let precision = |path: Path| if index + 1 == path.series.count { last } else { Precision::Loose };
        fitter.step(&|lane| path(lane).map(|path| (path.penalty(index), precision(path))), None).await?;
        if let Some(path) = path(0) {
            observer(Event::Path {
                lambda: path.lambda(data, index),
                coefficients: fitter.lanes[0].coefficients(),
            });
        }
    }
    fitter.set_watched(false);
    fitter.converged()?;

    let [mut level, mut fallback_level] = nulls;
    for (lane, chosen) in choice.iter().enumerate() {
        level.add(chosen.weight, &nulls[0], &Level::of(fitter, lane));
        fallback_level.add(chosen.fallback_weight, &nulls[1], &Level::of(fitter, lane));
        add_coefficients(fitter, lane, [chosen.weight, chosen.fallback_weight], features);
    }
    for (period, end) in data.timeline.periods.iter().enumerate() {
        let (time, hazard, fallback) = (end.time, level.hazard(period), fallback_level.hazard(period));
        observer(Event::Baseline { time, hazard, fallback });
        if let Some(mut held_out) = keeper.get() {
            held_out.hazards[period] = Hazard { time, hazard, fallback };
        }
    }
    // A Cox model has no intercept beside its baseline hazard.
    let [baseline, fallback_baseline] = [level, fallback_level].map(|level| {
        if options.family == Family::Cox {
            0.0
        } else {
            layout.response_mean + layout.response_scale * level.intercept
        }
    });
    let active = features.iter().filter(|feature| feature.coefficient != 0.0).count() as f64;
    let means = features.iter().map(|feature| feature.coefficient * feature.mean).sum();
    // The parties' intercepts can differ in their rounding, so all take one party's.
    let share = f64::from(layout.is_first());
    let mut sums =
        [FitSums { active, means, baseline: share * baseline, fallback_baseline: share * fallback_baseline }];
    fitter.channel.sum(&mut sums).await?;
    let [FitSums { active, means, baseline, fallback_baseline }] = sums;

    let components =
        choice.iter().enumerate().filter(|(place, chosen)| *place == 0 || chosen.weight > 0.0).map(
            |(_, chosen)| Component {
                candidate: chosen.path.candidate,
                lambda: chosen.path.lambda(data, chosen.path.series.count - 1),
                weight: chosen.weight,
                score: chosen.score,
            },
        );
    let (intercept, active) = (baseline - means, active as u64);
    // A coefficient that has overflowed at any party shows in the intercept.
    let fallbacks = features.iter().map(|feature| feature.fallback);
    if !fallbacks.chain([intercept, fallback_baseline]).all(f64::is_finite) {
        return Err(Error::NotFinite { feature: None });
    }
    Ok(Fit { intercept, baseline, fallback_baseline, components: components.collect(), active })
}
