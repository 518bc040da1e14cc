//! How well the folds' fits predict the labelled rows that they left out.

use crate::batch::Batch;
use crate::error::Fault;
use crate::lane::Lane;
use crate::layout::{COMPLETE, PARTIAL, RowSet, Totals};
use crate::problem::reciprocal;
use crate::setup::Study;
use crate::wire::Kind;
use crate::{Link, MAX_BATCH, Score};

/// Two parties that share fewer labelled rows than about this cannot tell how their predictors correlate. The
/// loss then presumes this correlation, lest a fit count one signal twice.
const THIN_OVERLAP: f64 = 15.0;
const PRESUMED_CORRELATION: f64 = 0.4;

const LABELLED: [usize; 2] = [COMPLETE, PARTIAL];

/// Sums over held-out rows, for a response with unit variance.
#[derive(Clone, Copy, Default)]
pub struct Validation {
    /// Each fold's share of the loss: the mean squared error of an individual with every block, estimated from
    /// available-case moments, less that of predicting the mean.
    pub losses: [f64; MAX_BATCH],
    /// What the loss gains from presumed correlations.
    pub caution: f64,
    /// Each fold's squared errors on complete rows.
    pub complete_squares: [f64; MAX_BATCH],
    /// The squared errors on the other labelled rows, with absent blocks at their means.
    pub partial_squares: f64,
    /// The nonzero coefficients of all folds together.
    pub active: f64,
}

/// The standard error of a sum of one term per fold.
pub fn error_of_sum(terms: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let folds = terms.len() as f64;
    let mean = terms.clone().sum::<f64>() / folds;
    libm::sqrt(terms.map(|term| (term - mean) * (term - mean)).sum::<f64>() * folds / (folds - 1.0))
}

impl Validation {
    /// The numbers that [`Self::numbers`] lists.
    pub const fn len(folds: usize) -> usize {
        2 * folds + 3
    }

    pub fn numbers(&mut self, folds: usize) -> impl Iterator<Item = &mut f64> {
        let per_fold = self.losses[..folds].iter_mut().chain(&mut self.complete_squares[..folds]);
        per_fold.chain([&mut self.caution, &mut self.partial_squares, &mut self.active])
    }

    pub fn loss(&self) -> f64 {
        self.losses.iter().sum()
    }

    pub fn cautious_loss(&self) -> f64 {
        self.loss() + self.caution
    }

    pub fn complete_total(&self) -> f64 {
        self.complete_squares.iter().sum()
    }

    pub fn score(&self, study: &Study) -> Score {
        let layout = &study.layout;
        let variance = layout.response_scale * layout.response_scale;
        let [complete, labelled] =
            [RowSet::COMPLETE, RowSet::LABELLED].map(|rows| layout.totals_of(rows).count);
        Score {
            loss: variance * (1.0 + self.loss()),
            loss_error: variance * error_of_sum(self.losses[..layout.folds].iter().copied()),
            filled_error: variance * (self.complete_total() + self.partial_squares) / labelled,
            complete_error: (complete > 0.0).then(|| variance * self.complete_total() / complete),
            active: self.active / layout.folds as f64,
        }
    }

    fn add_squares(&mut self, fold: usize, [complete, partial]: [f64; 2]) {
        self.complete_squares[fold] += complete;
        self.partial_squares += partial;
    }
}

/// Measures each of the first lanes on the fold with its index. `rows` weighs the classes in the loss.
pub async fn validate<L: Link>(batch: &mut Batch<'_, L>, rows: RowSet) -> Result<Validation, Fault> {
    let study @ Study { block, layout, .. } = batch.study;
    let lanes = &mut batch.lanes[..layout.folds];
    let mut sums = Validation::default();
    let variance = lanes
        .iter_mut()
        .enumerate()
        .map(|(fold, lane)| add_own_terms(&mut sums, study, lane, rows, fold))
        .sum();

    // A cross-party term is the same from both sides, so the earlier party sends and the later counts it twice.
    for peer in batch.channel.peers().filter(|&peer| peer > layout.party) {
        let len = batch.channel.compose(|body| {
            body.scalars(&[variance])?;
            lanes.iter().enumerate().try_for_each(|(fold, lane)| {
                let predictor = lane.change.released(block);
                LABELLED
                    .into_iter()
                    .try_for_each(|class| body.individuals(predictor, layout.shared_in(peer, class, fold)))
            })
        })?;
        batch.channel.send(peer, Kind::Predictors, len).await?;
    }
    for peer in batch.channel.peers().filter(|&peer| peer < layout.party) {
        let mut message = batch.channel.receive(peer, Kind::Predictors).await?;
        let thinness = layout.overlap(peer).count(RowSet::LABELLED) / THIN_OVERLAP;
        sums.caution += 2.0 * PRESUMED_CORRELATION / (1.0 + thinness * thinness)
            * libm::sqrt(variance * message.value::<f64>()?);
        for (fold, lane) in lanes.iter().enumerate() {
            let own = lane.change.released(block);
            let mut products = [0.0; 2];
            for class in LABELLED {
                let shared = layout.shared_in(peer, class, fold);
                let theirs = message.numbers(shared.len())?;
                products[class] =
                    2.0 * shared.iter().zip(theirs).map(|(&row, u)| own[row as usize] * u).sum::<f64>();
                sums.losses[fold] +=
                    rows.weights[class] * products[class] * reciprocal(layout.overlap(peer).count(rows));
            }
            sums.add_squares(fold, products);
        }
        message.finish()?;
    }

    let mut numbers: heapless::Vec<f64, { Validation::len(MAX_BATCH) }> =
        sums.numbers(layout.folds).map(|n| *n).collect();
    batch.channel.sum(&mut numbers).await?;
    sums.numbers(layout.folds).zip(numbers).for_each(|(slot, sum)| *slot = sum);
    for (fold, lane) in lanes.iter().enumerate() {
        let intercept = lane.intercept(study);
        let squares = |Totals { count, sum, squares }| squares - intercept * (2.0 * sum - intercept * count);
        sums.add_squares(
            fold,
            LABELLED.map(|class| squares(layout.totals(|c, f| f64::from((c, f) == (class, fold))))),
        );
    }
    Ok(sums)
}

/// Adds the terms that involve this party's predictor and no other's. Returns the fold's share of its variance.
fn add_own_terms(sums: &mut Validation, study: &Study, lane: &mut Lane, rows: RowSet, fold: usize) -> f64 {
    let Study { block, layout, .. } = study;
    let noise: f64 = lane.x.iter().enumerate().map(|(feature, x)| block.within_noise(feature) * x * x).sum();
    let (intercept, mut squares, mut variance) = (lane.intercept(study), [0.0; 2], 0.0);
    for class in LABELLED {
        let (held_out, weight) =
            (layout.own().fold(class, fold), rows.weights[class] * reciprocal(layout.own().count(rows)));
        lane.predict(study, held_out.clone());
        let (released, within) = (lane.change.released(block), &lane.change.private()[block.within..]);
        for row in held_out {
            let y = layout.response[row];
            sums.losses[fold] += weight * (within[row] * (within[row] - 2.0 * y) - noise);
            squares[class] += released[row] * (released[row] - 2.0 * (y - intercept));
            variance += weight * released[row] * released[row];
        }
    }
    sums.add_squares(fold, squares);
    sums.active += lane.active() as f64;
    variance
}
