//! The features that a lane's sweeps visit.
//!
//! The first to join form the core, whose Gram matrix is kept, so that many passes over collinear features cost
//! nothing per row. Any further ones form the tail, which descends on the residual itself.

use crate::arena::{Arena, piece, total};

/// The most features in the core.
pub const CORE: usize = 128;

const OUTSIDE: u8 = 0;
const IN_CORE: u8 = 1;
const IN_TAIL: u8 = 2;

pub struct WorkingSet<'a> {
    place: &'a mut [u8],
    core: &'a mut [u32],
    core_len: usize,
    tail_len: usize,
    /// The Gram matrix covers this many members of the core.
    pub measured: usize,
    gram: &'a mut [f64],
    /// One number for each member of the core: its gradient during a visit, and then its move.
    pub scratch: &'a mut [f64],
    /// Each member's mean where there is an intercept, and zero otherwise.
    pub mean: &'a mut [f64],
    /// The diagonal entry for each member of the tail, or NaN until it is measured.
    pub curvature: &'a mut [f64],
}

/// A view of the core for a visit.
pub struct Core<'s> {
    pub members: &'s [u32],
    /// One row for each member, `stride` apart.
    pub gram: &'s mut [f64],
    pub stride: usize,
    pub scratch: &'s mut [f64],
}

const fn core_capacity(features: usize) -> usize {
    if features < CORE { features } else { CORE }
}

impl<'a> WorkingSet<'a> {
    pub const fn workspace(features: usize) -> usize {
        let (core, per_feature) = (core_capacity(features), piece::<f64>(features));
        total(&[
            piece::<u8>(features),
            piece::<u32>(core),
            piece::<f64>(core * core),
            piece::<f64>(core),
            per_feature,
            per_feature,
        ])
    }

    pub fn new(features: usize, arena: &mut Arena<'a>) -> Self {
        let core = core_capacity(features);
        Self {
            place: arena.take(features),
            core: arena.take(core),
            core_len: 0,
            tail_len: 0,
            measured: 0,
            gram: arena.take(core * core),
            scratch: arena.take(core),
            mean: arena.take(features),
            curvature: arena.take(features),
        }
    }

    pub fn clear(&mut self) {
        self.place.fill(OUTSIDE);
        (self.core_len, self.tail_len, self.measured) = (0, 0, 0);
    }

    pub fn admit(&mut self, feature: usize) {
        if self.place[feature] != OUTSIDE {
            return;
        }
        if let Some(slot) = self.core.get_mut(self.core_len) {
            *slot = feature as u32;
            self.core_len += 1;
            self.place[feature] = IN_CORE;
        } else {
            self.tail_len += 1;
            self.place[feature] = IN_TAIL;
            self.curvature[feature] = f64::NAN;
        }
    }

    /// Takes a feature out of the tail. Members of the core stay, since their Gram matrix is paid for.
    pub fn dismiss(&mut self, feature: usize) {
        if self.in_tail(feature) {
            self.tail_len -= 1;
            self.place[feature] = OUTSIDE;
        }
    }

    pub fn has_tail(&self) -> bool {
        self.tail_len > 0
    }

    pub fn in_tail(&self, feature: usize) -> bool {
        self.place[feature] == IN_TAIL
    }

    pub fn members(&self) -> &[u32] {
        &self.core[..self.core_len]
    }

    pub fn core(&mut self) -> Core<'_> {
        Core {
            members: &self.core[..self.core_len],
            gram: self.gram,
            stride: self.core.len(),
            scratch: &mut self.scratch[..self.core_len],
        }
    }
}
