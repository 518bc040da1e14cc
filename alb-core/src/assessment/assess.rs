//! The assessment from start to end.

use crate::assessment::calibration::{self, Groups};
use crate::assessment::patterns::{self, COMMON, NORMAL_LIMITS};
use crate::assessment::performance::{measure, totals};
use crate::assessment::predictions::{FALLBACK, FITTED, OWN, Prediction, Scored, counted, is_counted};
use crate::assessment::{moments, own_lasso, ranking};
use crate::data::layout::{PARTIAL, RowSet};
use crate::data::patterns::Run;
use crate::data::prepared::PreparedData;
use crate::estimators::held_out::HeldOut;
use crate::model::fitter::Fitter;
use crate::numeric::arena::{Arena, LINE, piece, total};
use crate::numeric::scalar::{each, reciprocal};
use crate::privacy::released::{ReleasedBuffer, stride};
use crate::types::assessment::{Assessment, Contribution, Forecaster, Performance};
use crate::types::error::Error;
use crate::types::observer::Event;
use crate::types::options::{Estimator, Family, Options};
use crate::types::outcome::{Estimate, Feature, Fit};
use crate::types::shape::Shape;
use crate::wire::link::Link;
use core::cell::RefCell;

/// Leaving out each block in turn costs the fourth power of their number.
const MOST_COMPARED: usize = 16;

/// The folds' fits are not the final one, and the more that owes to its rows, the further apart they are. This share
/// of what it owes is added to the standard error, as befits a bias. In least squares, five folds lose a ninth of it
/// by their fewer rows alone, and two folds a third.
const UNSEEN: f64 = 0.2;

/// Predictors travel in steps of this share of a prediction's error.
const ROUNDING: f64 = 0.02;

/// What an assessment keeps from the fit, and its room.
pub struct Assessor<'a> {
    pub held_out: RefCell<HeldOut<'a>>,
    arena: Arena<'a>,
}

impl Shape {
    /// The room for an [assessment](crate::Informed::with_assessment).
    pub const fn assessment_room_len(&self, options: &Options) -> usize {
        total(&[
            LINE - 1,
            HeldOut::workspace(self.rows, options),
            piece::<f64>(self.features).saturating_mul(2),
            piece::<f64>(stride(self.rows, false)),
            moments::workspace(self.parties, options.family),
            piece::<f64>(ranking::ROOM),
        ])
    }
}

impl<'a> Assessor<'a> {
    /// There is none without room.
    pub fn new(data: &PreparedData, room: &'a mut [f64]) -> Option<Self> {
        let mut arena = Arena::new(Some(room).filter(|room| !room.is_empty())?);
        let held_out = RefCell::new(HeldOut::new(data, &mut arena));
        Some(Self { held_out, arena })
    }

    /// Assesses a fit, and tells the observer. A fit in which nothing was tuned has no held-out rows to go by.
    pub async fn assess<L: Link>(
        self,
        fitter: &mut Fitter<'_, L>,
        fit: &Fit,
        features: &[Feature],
    ) -> Result<(), Error> {
        let Self { held_out, mut arena } = self;
        let (data @ PreparedData { layout, options, timeline, .. }, mut held_out) =
            (fitter.data, held_out.into_inner());
        if fit.components.iter().any(|component| component.score.is_none()) {
            return Ok(());
        }
        held_out.pool(&mut fitter.channel).await?;
        if fitter.channel.endpoint.team > 0 {
            return Ok(());
        }
        let hazards = &held_out.hazards[..timeline.periods.len()];
        let imputes = matches!(options.estimator, Estimator::Auto | Estimator::Refined);
        let own = arena.zeroed::<f64>(features.len());
        let has_share = features.iter().any(|feature| feature.coefficient != 0.0);
        let can_stand_in = imputes
            && fit.active > features.iter().filter(|feature| feature.coefficient != 0.0).count() as u64;

        let scores = fit.components.iter().flat_map(|component| component.score);
        let error =
            scores.map(|score| score.complete_error.unwrap_or(score.filled_error)).fold(f64::MAX, f64::min);
        let step = ROUNDING * libm::sqrt(error.max(0.0)) / layout.response_scale;
        let column = arena.take::<f64>(data.block.padded);
        for slot in [FITTED, OWN, FALLBACK] {
            let mut scores = ReleasedBuffer::zeroed(column);
            match slot {
                OWN if can_stand_in => {
                    own_lasso::fit(&mut fitter.batch, fitter.models.table, &mut scores, own).await?
                }
                FITTED if has_share => held_out.add_blend(data, false, &mut scores),
                FALLBACK if fit.active > 0 => held_out.add_blend(data, true, &mut scores),
                _ => {}
            }
            fitter
                .models
                .predictors
                .share(&mut fitter.batch.channel, data, slot, (scores.released(), step))
                .await?;
        }
        let moments = moments::estimate(fitter, &mut arena).await?;
        let mut patterns = patterns::agree(&mut fitter.channel, data).await?;

        // Until the end, everything is in standard deviations of a numeric response.
        let shift =
            hazards.get(hazards.len() / 2).map_or(0.0, |point| libm::log(point.fallback / point.hazard));
        let baselines = [fit.baseline, fit.fallback_baseline + shift];
        let [baseline, fallback_baseline] =
            baselines.map(|at| (at - layout.response_mean) / layout.response_scale);
        let mut forecaster = Forecaster {
            family: options.family,
            fitting: layout.fitting,
            imputes,
            baseline,
            fallback_baseline,
            scale: 1.0,
            scores: &moments.scores,
            covariance: moments.covariance,
            unexplained: moments.unexplained,
            limits: NORMAL_LIMITS,
            patterns: &[],
        };
        let Fitter { batch, models, .. } = fitter;
        let (room, mut rows) = (arena.take::<f64>(ranking::ROOM), Arena::new(models.table));
        let (predictions, others) =
            (rows.take::<Prediction>(layout.rows), rows.take::<Prediction>(layout.rows));
        let scored = Scored::new(data, &models.predictors);
        let is_common = |runs: &[Run]| runs.iter().map(|run| run.rows().len() as u64).sum::<u64>() >= COMMON;
        if imputes {
            scored.predict((&forecaster, 0), is_common, models.room, predictions);
            patterns::choose_shares(
                &mut batch.channel,
                scored,
                (&forecaster, hazards),
                predictions,
                &mut patterns,
            )
            .await?;
        }
        let with_shares = Forecaster { patterns: &patterns, ..forecaster };
        scored.predict(
            (&with_shares, 0),
            |runs| is_common(runs) || is_counted(runs),
            models.room,
            predictions,
        );
        if options.family == Family::Gaussian {
            forecaster.limits = patterns::set_limits(
                &mut batch.channel,
                data,
                predictions,
                batch.scratch.rows,
                &mut patterns,
            )
            .await?;
        }
        forecaster.patterns = &patterns;

        let channel = &mut batch.channel;
        let influences = &mut *batch.scratch.rows;
        let performance =
            measure(channel, data, (predictions, 0), room, |row, _, own| influences[row] = own).await?;
        let mut complete = None;
        if (COMMON..performance.rows).contains(&(layout.totals_of(RowSet::COMPLETE).count as u64)) {
            complete = Some(measure(channel, data, (predictions, layout.fitting), room, |_, _, _| ()).await?);
        }
        let (calibration, horizon) =
            calibration::calibrate(channel, data, (predictions, hazards), room).await?;
        let mut contributions = heapless::Vec::<Contribution, MOST_COMPARED>::new();
        let is_compared = (2..=MOST_COMPARED).contains(&(layout.fitting.count_ones() as usize));
        for party in each(layout.fitting).filter(|_| is_compared) {
            others.copy_from_slice(predictions);
            let is_changed = |runs: &[Run]| runs[0].holders >> party & 1 == 1 && is_counted(runs);
            scored.predict((&forecaster, 1 << party), is_changed, models.room, others);
            let mut variance = [0.0];
            let differ = |row: usize, weight: f64, own: f64| {
                variance[0] += weight * (influences[row] - own) * (influences[row] - own)
            };
            let without = measure(channel, data, (others, 0), room, differ).await?;
            channel.sum(&mut variance).await?;
            let gain = Estimate {
                value: performance.figure.value - without.figure.value,
                std_error: libm::sqrt(variance[0]),
            };
            contributions.extend([Contribution { party, gain }]);
        }

        // The final fit's predictions for the rows that it has seen show how much it owes to them.
        let (labelled, standardized) = (layout.own().class(PARTIAL).end, arena.take::<f64>(features.len()));
        for slot in [FITTED, OWN, FALLBACK] {
            for ((x, feature), own) in standardized.iter_mut().zip(features).zip(&*own) {
                let unit = feature.scale / layout.response_scale;
                *x = [feature.coefficient * unit, *own, feature.fallback * unit][slot];
            }
            batch.scratch.predictor.set(&data.block, 0..labelled, standardized);
            models
                .predictors
                .share(&mut batch.channel, data, slot, (batch.scratch.predictor.released(&data.block), step))
                .await?;
        }
        Scored::new(data, &models.predictors).predict((&forecaster, 0), is_counted, models.room, others);
        let apparent = measure(&mut batch.channel, data, (others, 0), room, |_, _, _| ()).await?.figure.value;
        if options.family != Family::Gaussian {
            let changes = counted(data, 0)
                .map(|(row, weight)| (row, weight, predictions[row].value - others[row].value));
            // Leaving out a fold moves an estimate by its own error, over the root of the other folds' number.
            forecaster.unexplained +=
                (layout.folds - 1) as f64 * totals(&mut batch.channel, changes).await?.variance();
        }

        for (own, feature) in own.iter_mut().zip(features) {
            *own *= layout.response_scale * reciprocal(feature.scale);
        }
        [forecaster.baseline, forecaster.fallback_baseline] = baselines;
        forecaster.scale = layout.response_scale;
        let gap = apparent - performance.figure.value;
        let assessment = Assessment {
            performance: finish(data, performance, gap),
            complete: complete.map(|complete| finish(data, complete, gap)).filter(Performance::is_sound),
            apparent,
            calibration: &in_units(data, calibration),
            horizon,
            contributions: &contributions,
            forecaster,
            own,
        };
        if assessment.is_sound() {
            (data.observer)(Event::Assessed(&assessment));
        }
        Ok(())
    }
}

/// Gives the error its units, and allows for what the held-out rows do not show. `gap` is the apparent figure less the
/// held-out one.
fn finish(data: &PreparedData, Performance { rows, figure, rmse }: Performance, gap: f64) -> Performance {
    let unseen = UNSEEN * gap.abs();
    let Some(rmse) = rmse else {
        return Performance {
            rows,
            figure: Estimate { std_error: figure.std_error + unseen, ..figure },
            rmse,
        };
    };
    // All folds have the final intercept, which has seen their rows. Its squared error is about a row's share
    // of the error, and far more in some samples.
    let (share, left) = (1.0 / data.layout.totals_of(RowSet::LABELLED).count, 1.0 - figure.value);
    let widened = |estimate: Estimate, per_r_squared: f64| {
        libm::hypot(estimate.std_error, per_r_squared * 2.0 * share * left) + per_r_squared * unseen
    };
    let scale = data.layout.response_scale;
    let std_error = scale * widened(rmse, rmse.value * reciprocal(2.0 * left));
    Performance {
        rows,
        figure: Estimate { value: figure.value - share * left, std_error: widened(figure, 1.0) },
        rmse: Some(Estimate { value: scale * rmse.value * (1.0 + share), std_error }),
    }
}

fn in_units(PreparedData { layout, .. }: &PreparedData, mut groups: Groups) -> Groups {
    for group in &mut groups {
        group.predicted = layout.response_mean + layout.response_scale * group.predicted;
        group.observed.value = layout.response_mean + layout.response_scale * group.observed.value;
        group.observed.std_error *= layout.response_scale;
    }
    groups
}

fn is_sound(estimate: &Estimate) -> bool {
    estimate.value.is_finite() && (0.0..f64::INFINITY).contains(&estimate.std_error)
}

impl Performance {
    fn is_sound(&self) -> bool {
        self.rmse.iter().chain([&self.figure]).all(is_sound)
    }
}

impl Assessment<'_> {
    /// Whether all that the parties share of it is finite and fits together. It is not where the responses leave
    /// nothing to predict.
    pub fn is_sound(&self) -> bool {
        let is_fitting = |party: usize| each(self.forecaster.fitting).any(|fitting| fitting == party);
        self.complete.iter().chain([&self.performance]).all(Performance::is_sound)
            && self.horizon.iter().chain([&self.apparent]).all(|number| number.is_finite())
            && self.calibration.iter().all(|group| group.predicted.is_finite() && is_sound(&group.observed))
            && self.contributions.iter().all(|block| is_fitting(block.party) && is_sound(&block.gain))
            && self.forecaster.is_sound()
    }
}
