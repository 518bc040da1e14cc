//! Predictions for the labelled rows, from the predictors that the parties have shared. Every holder finds the same.

use crate::data::patterns::{Run, by_pattern};
use crate::data::prepared::PreparedData;
use crate::model::predictors::Predictors;
use crate::model::scores::ScoreValues;
use crate::numeric::scalar::each;
use crate::types::assessment::Forecaster;
use bytemuck::{Pod, Zeroable};

/// The slots of the parties' predictors, in the order of [`Rule::predictor`](crate::Rule::predictor).
pub const FITTED: usize = 0;
pub const OWN: usize = 1;
pub const FALLBACK: usize = 2;

/// One row's linear predictor, with its [`Rule`](crate::Rule)'s `spread` and `unknown`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Prediction {
    pub value: f64,
    pub spread: f64,
    pub unknown: f64,
}

/// The labelled rows that have a block, and the scores on them.
#[derive(Clone, Copy)]
pub struct Scored<'s> {
    pub data: &'s PreparedData<'s>,
    slots: [ScoreValues<'s>; 3],
}

impl<'s> Scored<'s> {
    pub fn new(data: &'s PreparedData<'s>, predictors: &'s Predictors) -> Self {
        Self { data, slots: [FITTED, OWN, FALLBACK].map(|slot| predictors.values(slot)) }
    }

    /// A party's three predictors for a row.
    #[inline]
    pub fn at(&self, party: usize, row: usize) -> [f64; 3] {
        self.slots.map(|slot| slot.predictor(party, row))
    }

    /// Predicts this party's rows in the `chosen` patterns, without the blocks `withheld`.
    pub fn predict(
        &self,
        (forecaster, withheld): (&Forecaster, u64),
        chosen: impl Fn(&[Run]) -> bool,
        room: &mut [f64],
        out: &mut [Prediction],
    ) {
        for runs in by_pattern(self.data.runs).filter(|runs| runs[0].holders != 0 && chosen(runs)) {
            let holders = runs[0].holders & !withheld;
            let rule = forecaster.rule(holders, withheld, room);
            for row in runs.iter().flat_map(Run::rows) {
                let sum: f64 = each(holders).map(|party| rule.predictor(party, self.at(party, row))).sum();
                out[row] =
                    Prediction { value: rule.baseline + sum, spread: rule.spread, unknown: rule.unknown };
            }
        }
    }
}

/// Whether this party counts any row of a pattern.
pub fn is_counted(runs: &[Run]) -> bool {
    runs.iter().any(|run| !run.counted().is_empty())
}

/// The rows that this party counts among those that have at least the blocks `needed`, and any at all, with their
/// weights.
pub fn counted<'s>(data: &'s PreparedData, needed: u64) -> impl Iterator<Item = (usize, f64)> + Clone + 's {
    let runs = data.runs.iter().filter(move |run| run.holders != 0 && run.holders & needed == needed);
    runs.flat_map(|run| run.counted().map(|row| (row, run.weight)))
}
