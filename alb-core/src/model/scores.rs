//! Scores: linear functions of one party's features, which every holder of a row knows on that row.

use crate::numeric::scalar::each;
use crate::types::bounds::MAX_PARTIES;
use core::ops::Range;

/// The most selection scores of all parties together.
pub const MAX_SELECTION: usize = 24;

pub const MAX_SCORES: usize = MAX_PARTIES + MAX_SELECTION;

/// The selection scores that a fit of so many parties has room for.
pub const fn selection_slots(parties: usize) -> usize {
    let wanted = parties * if parties < 3 { parties.saturating_sub(1) } else { 2 };
    if wanted < MAX_SELECTION { wanted } else { MAX_SELECTION }
}

pub const fn most_scores(parties: usize) -> usize {
    parties + selection_slots(parties)
}

/// One score of a small model.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Score {
    /// A party's part of the linear predictor.
    Predictor { party: u8 },
    /// Tells who has some other block.
    Selection { slot: u8, party: u8 },
}

impl Score {
    pub fn party(self) -> usize {
        let (Self::Predictor { party } | Self::Selection { party, .. }) = self;
        party.into()
    }
}

/// The values of the scores on this party's rows. They mean nothing on rows that a score's party lacks.
///
/// They are most of a party's memory, and travel rounded anyway, so they are kept in single precision.
#[derive(Clone, Copy)]
pub struct ScoreValues<'s> {
    /// One column for each party.
    pub predictors: &'s [f32],
    /// One column for each slot.
    pub selection: &'s [f32],
    pub stride: usize,
}

impl<'s> ScoreValues<'s> {
    pub fn predictor(&self, party: usize, row: usize) -> f64 {
        self.predictors[party * self.stride + row].into()
    }

    /// Adds the predictors of some parties on some rows to `sums`.
    #[inline(always)]
    pub fn add_predictors(&self, parties: u64, rows: Range<usize>, sums: &mut [f64]) {
        for party in each(parties) {
            let values = &self.predictors[party * self.stride..][rows.clone()];
            sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
        }
    }

    pub fn column(&self, score: Score) -> &'s [f32] {
        match score {
            Score::Predictor { party } => &self.predictors[usize::from(party) * self.stride..],
            Score::Selection { slot, .. } => &self.selection[usize::from(slot) * self.stride..],
        }
    }
}
