//! Which features go without a penalty, and which are kept out of a fit.

use crate::numeric::arena::{Arena, piece};
use core::cell::Cell;

const ADJUSTED: u8 = 1;
const EXCLUDED: u8 = 2;

pub struct Roles<'a> {
    /// One for each of this party's features.
    marks: &'a [Cell<u8>],
    /// The number of adjusted features at all fitting parties.
    pub adjusted: f64,
}

impl<'a> Roles<'a> {
    pub const fn workspace(features: usize) -> usize {
        piece::<u8>(features)
    }

    pub fn new(features: usize, adjusted: &[usize], arena: &mut Arena<'a>) -> Self {
        let marks = arena.zeroed::<u8>(features);
        adjusted.iter().for_each(|&feature| marks[feature] = ADJUSTED);
        Self { marks: Cell::from_mut(marks).as_slice_of_cells(), adjusted: 0.0 }
    }

    /// Whether a feature has no penalty.
    #[inline]
    pub fn is_adjusted(&self, feature: usize) -> bool {
        self.marks[feature].get() == ADJUSTED
    }

    pub fn own_adjusted(&self) -> usize {
        (0..self.marks.len()).filter(|&feature| self.is_adjusted(feature)).count()
    }

    /// Keeps some features at zero, as a null hypothesis says, or lets them in again.
    #[cfg(feature = "joint-tests")]
    pub fn set_excluded(&self, features: &[usize], excluded: bool) {
        for mark in features.iter().map(|&feature| &self.marks[feature]) {
            mark.set(mark.get() & ADJUSTED | if excluded { EXCLUDED } else { 0 });
        }
    }

    /// Overrides the penalties of the features that have a role.
    pub fn apply(&self, penalties: &mut [f64]) {
        for (penalty, mark) in penalties.iter_mut().zip(self.marks).filter(|(_, mark)| mark.get() != 0) {
            *penalty = if mark.get() & EXCLUDED == 0 { 0.0 } else { f64::MAX };
        }
    }
}
