//! One test of the hypothesis that no feature of a group has an effect.
//!
//! Each member gets a debiased estimate and its influences, as for an interval. With many rows, the test is Wald's.
//! Otherwise the pilot is fitted without the group, which makes the estimates decorrelated scores. Each score is then
//! the sum of its own influences, so the statistic has the right mean however many members there are.

use crate::data::prepared::PreparedData;
use crate::inference::columns::{Method, PrecisionColumns};
use crate::inference::eligibility::refusal;
use crate::inference::influence::{Blend, Influences};
use crate::inference::intervals;
use crate::inference::pilot::{self, Folds, Pilot};
use crate::inference::plan::{self, Plan};
use crate::inference::quadratic_form::{MOST_SLOTS, QuadraticForm};
use crate::inference::targets::TargetList;
use crate::model::completion::Table;
use crate::model::fitter::Fitter;
use crate::numeric::arena::{Arena, LINE, piece, total};
use crate::types::error::Error;
use crate::types::observer::{Event, Stage};
use crate::types::options::Limits;
use crate::types::outcome::{Estimate, Feature, JointTest, NoInterval};
use crate::types::records::EmptyCell;
use crate::types::shape::Shape;
use crate::wire::link::Link;

/// Wald's test needs this many rows for each member, or its covariance matrix is too rough.
const ROWS_FOR_WALD: f64 = 20.0;

/// With fewer than this many, that matrix is not inverted at all.
const ROWS_TO_INVERT: f64 = 10.0;

impl Shape {
    /// The length of the room that [`Informed::with_groups`](crate::Informed::with_groups) takes.
    pub const fn test_room_len(&self) -> usize {
        let alone = Shape { limits: Limits { channels: 1, ..self.limits }, ..*self };
        let members = piece::<u8>(self.features);
        total(&[LINE, members, intervals::workspace(&alone), QuadraticForm::workspace(self.rows)])
    }
}

/// Tests each group in turn, with precision columns in batches of up to `width`, and tells the observer.
pub async fn test_groups<L: Link>(
    fitter: &mut Fitter<'_, L>,
    (width, folds): (usize, &mut Folds<'_>),
    (groups, room): (&[&[usize]], &mut [f64]),
    known: (&[Feature], &[EmptyCell]),
) -> Result<(), Error> {
    let observer = fitter.data.observer;
    for (group, members) in groups.iter().enumerate() {
        observer(Event::Progress { stage: Stage::Intervals, done: group, total: groups.len() });
        let result = test(fitter, (width, folds), members, known, room).await?;
        observer(Event::Tested { group, result });
    }
    Ok(())
}

async fn test<L: Link>(
    fitter: &mut Fitter<'_, L>,
    (width, folds): (usize, &mut Folds<'_>),
    members: &[usize],
    (features, empty): (&[Feature], &[EmptyCell]),
    room: &mut [f64],
) -> Result<Result<JointTest, NoInterval>, Error> {
    let data @ PreparedData { block, layout, roles, .. } = fitter.data;
    let arena = &mut Arena::new(room);
    let (is_testable, mut reason) = (arena.zeroed::<u8>(block.features), None);
    for &member in members {
        let refusal = refusal(data, (features, empty), member);
        (is_testable[member], reason) = (refusal.is_none().into(), reason.or(refusal));
    }
    fitter.channel.all_gather(&reason.take(), |_, theirs| reason = reason.or(*theirs)).await?;
    let list = TargetList::agree(&mut fitter.channel, data, width, |j| is_testable[j] == 1, arena).await?;
    if list.len() == 0 {
        return Ok(Err(reason.unwrap_or(NoInterval::LeftOut)));
    }

    let plan = Plan::agree(&mut fitter.channel, data).await?;
    let mut holds = [f64::from(!members.is_empty()) / layout.own().count(plan.rows.labelled())];
    fitter.channel.max(&mut holds).await?;
    let rows_per_member = 1.0 / (holds[0] * list.len() as f64);
    let is_inverted = list.len() <= MOST_SLOTS && rows_per_member >= ROWS_TO_INVERT;
    let is_wald = is_inverted && plan.is_exact && rows_per_member >= ROWS_FOR_WALD;

    roles.set_excluded(members, !is_wald);
    pilot::fit_folds(fitter, folds).await?;
    roles.set_excluded(members, false);
    let pilot = Pilot { is_null: !is_wald, ..pilot::fit_model(fitter, &plan, folds, arena).await? };
    let method =
        Method { plan, own: plan::factor_own(data, &plan, pilot.weights, arena), weights: pilot.weights };

    let Fitter { batch, models, .. } = fitter;
    let table = Table::new(block.kernels, models.table, block.padded);
    let mut columns = PrecisionColumns::new(block.features, width, arena);
    let mut influences = Influences::new(layout.rows, width, arena);
    let mut form = QuadraticForm::new(data, pilot.estimators[0].contrast.len(), list.len(), arena);
    // Members that share a slot are added in the list's order, so that the width changes no bit.
    for first in (0..list.len()).step_by(width) {
        let targets = list.own_among(first..list.len().min(first + width));
        columns.find(batch, &method, &targets).await?;
        influences.gather(batch, (&pilot, &table), &columns, &targets).await?;
        for lane in 0..targets.len() {
            reason = reason.or(columns.failure(lane));
            if columns.failure(lane).is_none() {
                let estimate = if is_wald {
                    influences.estimate(&pilot, lane)
                } else {
                    let Blend { value, variance, .. } = influences.blend(&pilot, lane);
                    Estimate { value, std_error: libm::sqrt(variance) }
                };
                form.add(estimate, |slot| influences.write(&pilot, lane, slot));
            }
        }
    }
    let found = form.conclude(&mut batch.channel, is_inverted, is_wald).await?;
    Ok(found.ok_or(reason.unwrap_or(NoInterval::Unidentified)))
}
