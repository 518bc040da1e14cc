//! What a party computes on its turn: coordinate descent on its own features, for all busy lanes of a batch.
//!
//! Loops over stripes of rows, or over features, enclose the loops over lanes, so that the lanes share each
//! read of the block.

use crate::data::prepared::PreparedData;
use crate::numeric::kernels::{Product, TILE_VECTORS, stripes};
use crate::numeric::scalar::worse;
use crate::solver::state::{ProblemState, STILL, busy, is_move, violation, weights_from};
use crate::solver::working_set::CORE;
use crate::types::bounds::MAX_BATCH;
use core::ops::Range;

/// A feature whose diagonal entry is below this is constant on the row set, and keeps its coefficient.
const FLAT: f64 = 1e-10;

/// A visit cuts the core's violation by this factor. Solving further is wasted while other parties move.
const VISIT_GAIN: f64 = 0.2;
const MOST_PASSES: usize = 300;

/// In a jump, all lanes take this many columns of a stripe while they are in cache.
const JUMP_FEATURES: usize = 64;

/// The moves of the tail that enter the predictor together, in one pass over it.
const MOVES_PER_PASS: usize = 4;

/// The busy lanes that have a use for a stripe.
fn busy_on<'l, 'a>(
    data: &PreparedData,
    lanes: &'l mut [ProblemState<'a>],
    rows: &Range<usize>,
) -> impl Iterator<Item = &'l mut ProblemState<'a>> {
    busy(lanes).filter(|lane| lane.touches(data, rows))
}

fn extent(data: &PreparedData, lanes: &mut [ProblemState]) -> usize {
    busy(lanes).map(|lane| lane.extent(data)).max().unwrap_or(0)
}

/// Computes the gradient of every feature.
pub fn full_gradient(data: &PreparedData, lanes: &mut [ProblemState]) {
    let extent = extent(data, lanes);
    busy(lanes).for_each(|lane| lane.open_gradient(data));
    for rows in stripes(extent) {
        let mut batch: heapless::Vec<Product, MAX_BATCH> = busy_on(data, lanes, &rows)
            .map(|lane| (&lane.residual[rows.clone()], &mut *lane.gradient))
            .collect();
        data.block.kernels.products(data.block.columns(), None, &rows, &mut batch);
    }
}

/// Computes the gradient of the features in the working set.
pub fn set_gradient(data: &PreparedData, lane: &mut ProblemState) {
    let extent = lane.extent(data);
    open_core(data, lane);
    stripes(extent).for_each(|rows| add_to_core_gradients(data, lane, &rows));
    let core = lane.set.core();
    for (&feature, &gradient) in core.members.iter().zip(&*core.gradients) {
        lane.gradient[feature as usize] = gradient;
    }
    if lane.set.has_tail() {
        for feature in (0..data.block.features).filter(|&feature| lane.set.in_tail(feature)) {
            lane.gradient[feature] = tail_gradient(data, lane, feature, extent);
        }
    }
}

/// Adds what some rows of the residual give to the gradients that [`open_core`] has started.
fn add_to_core_gradients(data: &PreparedData, lane: &mut ProblemState, rows: &Range<usize>) {
    let (block, core) = (&data.block, lane.set.core());
    let product = (&lane.residual[rows.clone()], core.gradients);
    block.kernels.products(block.columns(), Some(core.members), rows, &mut [product]);
}

fn tail_gradient(data: &PreparedData, lane: &ProblemState, feature: usize, extent: usize) -> f64 {
    let column = &data.block.column(feature)[..extent];
    lane.local_gradient(data, feature) + data.block.kernels.dot(column, &lane.residual[..extent])
}

/// Brings the residual to `x` from `previous`, however many features differ.
pub fn jump(data: &PreparedData, lanes: &mut [ProblemState]) {
    let extent = extent(data, lanes);
    busy(lanes).for_each(|lane| lane.change.clear(0..extent));
    for rows in stripes(extent) {
        for first in (0..data.block.features).step_by(JUMP_FEATURES) {
            for lane in busy_on(data, lanes, &rows) {
                let features = first..data.block.features.min(first + JUMP_FEATURES);
                lane.change.add(
                    &data.block,
                    rows.clone(),
                    features.map(|j| (j, lane.x[j] - lane.previous[j])),
                );
            }
        }
    }
    for lane in busy(lanes) {
        lane.absorb_change(data);
        lane.violation = f64::MAX;
    }
}

/// Improves each lane on its working set. Leaves the violation that it found and the predictor's change.
pub fn visit(data: &PreparedData, lanes: &mut [ProblemState], scratch: &mut [f64]) {
    let (block, extent) = (&data.block, extent(data, lanes));
    busy(lanes).for_each(|lane| open_core(data, lane));
    for rows in stripes(extent) {
        for lane in busy_on(data, lanes, &rows) {
            extend_gram(data, lane, &rows, scratch);
            add_to_core_gradients(data, lane, &rows);
        }
    }
    for lane in busy(lanes) {
        close_gram(data, lane);
        block.kernels.widened(
            #[inline(always)]
            || descend_core(lane),
        );
    }
    for rows in stripes(extent) {
        for lane in busy_on(data, lanes, &rows) {
            lane.change.clear(rows.clone());
            let core = lane.set.core();
            lane.change.add(
                block,
                rows.clone(),
                core.members.iter().map(|&j| j as usize).zip(core.moves.iter().copied()),
            );
        }
    }
    busy(lanes).filter(|lane| is_move(lane.violation)).for_each(|lane| lane.absorb_change(data));

    if busy(lanes).any(|lane| lane.set.has_tail()) {
        descend_tails(data, lanes, extent, scratch);
    }
}

/// Takes one pass over the features that found no room in the core.
fn descend_tails(data: &PreparedData, lanes: &mut [ProblemState], extent: usize, stripe: &mut [f64]) {
    let mut moves = [const { heapless::Vec::<(usize, f64), MOVES_PER_PASS>::new() }; MAX_BATCH];
    for feature in 0..data.block.features {
        for (lane, moves) in busy(lanes).zip(&mut moves) {
            if lane.set.in_tail(feature) {
                moves.extend(descend_tail(data, lane, feature, extent, stripe).map(|step| (feature, step)));
            }
            if moves.is_full() || feature + 1 == data.block.features {
                lane.change.add(&data.block, 0..extent, moves.drain(..));
            }
        }
    }
}

fn mean(data: &PreparedData, lane: &ProblemState, feature: usize) -> f64 {
    lane.own_weight(data) * lane.centring_sum(data, data.block.column(feature))
}

/// Starts the core's gradients, and the Gram rows of its new members.
fn open_core(data: &PreparedData, lane: &mut ProblemState) {
    for slot in 0..lane.set.members().len() {
        let feature = lane.set.members()[slot] as usize;
        lane.set.core().gradients[slot] = lane.local_gradient(data, feature);
        if slot >= lane.set.measured {
            lane.set.mean[feature] = mean(data, lane, feature);
            let core = lane.set.core();
            core.gram[slot * core.stride..][..=slot].fill(0.0);
        }
    }
}

/// Writes to `out` what a unit move of a feature adds to some rows of the residual.
fn unit_move(data: &PreparedData, lane: &ProblemState, feature: usize, rows: &Range<usize>, out: &mut [f64]) {
    let (start, column) = (lane.problem.surrogate.own_rows(data), data.block.column(feature));
    out.fill(0.0);
    for run in data.layout.own().runs(lane.swept) {
        let run = rows.start.max(start + run.start)..rows.end.min(start + run.end);
        if !run.is_empty() {
            data.block.kernels.add_weighted(
                &mut out[run.start - rows.start..],
                lane.own_weight(data),
                (&column[run.clone()], weights_from(lane.row_weights, run.start)),
                lane.set.mean[feature],
            );
        }
    }
}

/// Adds what some rows give to the Gram rows of the core's new members. `scratch` holds [`TILE_VECTORS`] stripes.
fn extend_gram(data: &PreparedData, lane: &mut ProblemState, rows: &Range<usize>, scratch: &mut [f64]) {
    let len = lane.set.members().len();
    for first in (lane.set.measured..len).step_by(TILE_VECTORS) {
        let slots = first..len.min(first + TILE_VECTORS);
        let mut sums = [[0.0; CORE]; TILE_VECTORS];
        let mut batch = heapless::Vec::<Product, TILE_VECTORS>::new();
        for ((slot, stripe), sums) in slots.clone().zip(scratch.chunks_mut(rows.len())).zip(&mut sums) {
            unit_move(data, lane, lane.set.members()[slot] as usize, rows, stripe);
            let _ = batch.push((stripe, &mut sums[..slots.end]));
        }
        let core = lane.set.core();
        data.block.kernels.products(data.block.columns(), Some(core.members), rows, &mut batch);
        for (slot, (_, sums)) in slots.zip(batch) {
            let row = &mut core.gram[slot * core.stride..][..=slot];
            row.iter_mut().zip(sums).for_each(|(entry, sum)| *entry += *sum as f32);
        }
    }
}

fn close_gram(data: &PreparedData, lane: &mut ProblemState) {
    let (measured, diagonal) = (lane.set.measured, lane.diagonal(data));
    let core = lane.set.core();
    for (slot, &feature) in core.members.iter().enumerate().skip(measured) {
        core.gram[slot * core.stride + slot] += diagonal.at(data, feature as usize) as f32;
        (0..slot)
            .for_each(|other| core.gram[other * core.stride + slot] = core.gram[slot * core.stride + other]);
    }
    lane.set.measured = core.members.len();
}

/// The minimum along one coordinate.
fn best(x: f64, gradient: f64, curvature: f64, penalty: f64) -> f64 {
    // The division does not have to wait for the gradient.
    let (pull, flatness) = (curvature * x - gradient, 1.0 / curvature);
    if curvature < FLAT {
        x
    } else if pull.abs() > penalty {
        (pull - penalty.copysign(pull)) * flatness
    } else {
        0.0
    }
}

/// Coordinate descent on the core's Gram matrix, from its gradients to its moves.
#[inline(always)]
fn descend_core(lane: &mut ProblemState) {
    let core = lane.set.core();
    let mut gradients = [0.0; CORE];
    let gradients = &mut gradients[..core.members.len()];
    gradients.copy_from_slice(core.gradients);
    core.moves.fill(0.0);
    let members = core.members.iter().map(|&feature| feature as usize).zip(&*gradients);
    let found =
        members.map(|(j, &gradient)| violation(lane.x[j], gradient, lane.penalty[j])).fold(0.0, worse);
    lane.violation = found / lane.tolerance;
    if !is_move(lane.violation) {
        return;
    }
    let goal = (VISIT_GAIN * found).max(STILL * lane.tolerance / 2.0);
    for _ in 0..MOST_PASSES {
        let mut strongest = 0.0f64;
        for (slot, &feature) in core.members.iter().enumerate() {
            let (x, penalty) = (&mut lane.x[feature as usize], lane.penalty[feature as usize]);
            if *x == 0.0 && gradients[slot].abs() <= penalty {
                continue;
            }
            let row = &core.gram[slot * core.stride..][..gradients.len()];
            let curvature = f64::from(row[slot]);
            let new = best(*x, gradients[slot], curvature, penalty);
            let step = new - core::mem::replace(x, new);
            strongest = strongest.max(step.abs() * curvature);
            core.moves[slot] += step;
            gradients.iter_mut().zip(row).for_each(|(gradient, &entry)| *gradient += step * f64::from(entry));
        }
        if strongest <= goal {
            break;
        }
    }
}

/// Moves one feature if it needs to, and returns the step.
fn descend_tail(
    data: &PreparedData,
    lane: &mut ProblemState,
    feature: usize,
    extent: usize,
    stripe: &mut [f64],
) -> Option<f64> {
    let (block, x, penalty) = (&data.block, lane.x[feature], lane.penalty[feature]);
    let column = block.column(feature);
    let gradient = tail_gradient(data, lane, feature, extent);
    let found = violation(x, gradient, penalty) / lane.tolerance;
    lane.violation = worse(lane.violation, found);
    if !is_move(found) {
        return None;
    }
    if lane.set.curvature[feature].is_nan() {
        lane.set.mean[feature] = mean(data, lane, feature);
        let mut curvature = lane.diagonal(data).at(data, feature);
        for rows in stripes(extent) {
            let stripe = &mut stripe[..rows.len()];
            unit_move(data, lane, feature, &rows, stripe);
            curvature += block.kernels.dot(&column[rows], stripe);
        }
        lane.set.curvature[feature] = curvature;
    }
    lane.x[feature] = best(x, gradient, lane.set.curvature[feature], penalty);
    let (step, own) = (lane.x[feature] - x, (lane.swept, &lane.problem.surrogate, &*lane.row_weights));
    let factor = step * lane.own_weight(data);
    ProblemState::absorb_own(lane.residual, data, own, factor, column, lane.set.mean[feature]);
    Some(step)
}
