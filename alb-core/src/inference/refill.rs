//! Improves the values of empty cells with what the other parties' features say of them.
//!
//! A party fills its empty cells from its own features. The part of a true value that only another party's feature
//! predicts is then left in the residual, and that feature would get the credit. A feature's precision column is its
//! regression on all others, so the peers' predictors for that column supply the missing part.

use crate::data::layout::PARTIAL;
use crate::data::prepared::PreparedData;
use crate::inference::columns::{Method, PrecisionColumns, unbiased};
use crate::inference::plan::{self, Plan};
use crate::inference::targets::TargetList;
use crate::model::fitter::{Fitter, Fitters};
use crate::numeric::arena::Arena;
use crate::numeric::scalar::{each, reciprocal};
use crate::solver::problem::RightSide;
use crate::solver::tasks;
use crate::types::bounds::MAX_BATCH;
use crate::types::error::Error;
use crate::types::observer::Stage;
use crate::types::outcome::Feature;
use crate::types::records::EmptyCell;
use crate::wire::link::Link;
use crate::wire::replicas::ReplicaGroup;
use core::cell::Cell;
use core::ops::Range;

/// The places of a feature's cells in a list that is sorted by feature.
pub fn cells_of(cells: &[EmptyCell], feature: usize) -> Range<usize> {
    let before = |end: usize| cells.partition_point(|cell| (cell.feature as usize) < end);
    before(feature)..before(feature + 1)
}

/// Works out the shift of each empty cell of the features in the fit. It takes no more memory than intervals do.
///
/// A party with noise leaves its cells alone, since a shift would show which were empty.
pub async fn find_shifts<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    width: usize,
    (features, cells): (&[Feature], &mut [EmptyCell]),
    arena: &mut Arena<'_>,
) -> Result<(), Error> {
    let data @ PreparedData { block, layout, .. } = fitters[0].data;
    let width = width.min(fitters[0].models.lanes.len());
    let is_chosen = |feature: usize| {
        let Feature { coefficient, noise, .. } = features[feature];
        coefficient != 0.0
            && noise.is_none()
            && layout.fitting.count_ones() > 1
            && !cells_of(cells, feature).is_empty()
    };
    let list = TargetList::agree(&mut fitters[0].channel, data, width, is_chosen, arena).await?;
    if list.tasks == 0 {
        return Ok(());
    }
    let plan = Plan::agree(&mut fitters[0].channel, data).await?;
    let method = Method { plan, own: plan::factor_own(data, &plan, &[], arena), weights: &[] };
    let spaces: heapless::Vec<_, CHANNELS> =
        fitters.iter().map(|_| Cell::new(PrecisionColumns::new(block.features, width, arena))).collect();
    let lent = Cell::new(&mut *cells);
    tasks::share(fitters, Stage::Intervals, list.tasks, async |fitter: &mut Fitter<L>, task| {
        let (mut columns, targets) = (spaces[fitter.channel.index].take(), list.own(task));
        let Fitter { batch, models, .. } = fitter;
        columns.find(batch, &method, &targets).await?;
        let lanes: heapless::Vec<_, MAX_BATCH> = (0..targets.len()).collect();
        let problem = |_, _| unbiased(plan.rows, RightSide::Zero);
        batch.evaluate(&lanes, &problem, &mut |lane, x| x.copy_from_slice(columns.column(lane))).await?;
        models.predictors.clear(targets.len());
        models.predictors.exchange(batch, (1 << targets.len()) - 1).await?;

        let cells = lent.take();
        for (lane, target) in targets.iter().enumerate().filter_map(|(lane, target)| Some((lane, (*target)?)))
        {
            let (values, sizes) = (models.predictors.values(lane), models.predictors.sizes(lane));
            let predictor = |party: usize, row: usize| values.predictor(party, row);
            let own = cells_of(cells, target);
            // Filled cells dilute the regression by their share.
            let observed = 1.0 - own.len() as f64 / layout.rows as f64;
            let factor = -reciprocal(columns.column(lane)[target] * observed);
            let peers = each(layout.fitting).filter(|&party| party != layout.party);
            let all: f64 = peers.clone().map(|peer| sizes[peer].square).sum();
            for cell in
                cells[own].iter_mut().filter(|cell| (cell.row as usize) < layout.own().class(PARTIAL).end)
            {
                // Given this party's features, the peers' predictors are expected to cancel its own.
                let (row, holds) = (cell.row as usize, |&peer: &usize| layout.holds(peer, cell.row));
                let surprise = |peer: usize| {
                    predictor(peer, row) + sizes[peer].square * reciprocal(all) * predictor(layout.party, row)
                };
                cell.shift = factor * peers.clone().filter(holds).map(surprise).sum::<f64>();
            }
        }
        lent.set(cells);
        spaces[fitter.channel.index].set(columns);
        Ok(())
    })
    .await?;

    // Each shift has been found by one team.
    let channel = &mut fitters[0].channel;
    let mut teams = ReplicaGroup::of_piece(channel.endpoint.team, channel.endpoint.teams, 1);
    for cells in cells.chunks_mut(64) {
        let mut shifts: heapless::Vec<f64, 64> = cells.iter().map(|cell| cell.shift).collect();
        channel.sum_replicas(&mut teams, &mut shifts).await?;
        cells.iter_mut().zip(shifts).for_each(|(cell, shift)| cell.shift = shift);
    }
    Ok(())
}
