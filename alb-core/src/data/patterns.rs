//! The labelled rows in runs with the same holders and fold, and who counts each row in sums over all individuals.

use crate::data::layout::{COMPLETE, PARTIAL, RowSet};
use crate::numeric::scalar::hash;
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// Neighbouring rows with the same holders and fold.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    /// The fitting parties that hold the rows. There are none for rows that stand in for individuals with nothing
    /// but a response.
    pub holders: u64,
    /// The individuals that each counted row stands for. It is a fraction where several parties count the row.
    pub weight: f64,
    rows: [u32; 2],
    counted: [u32; 2],
    fold: u16,
    class: u16,
    /// Tells a stand-in from the others of its fold.
    number: u32,
}

impl Run {
    pub fn new(holders: u64, (class, fold): (usize, usize), rows: Range<usize>, weight: f64) -> Self {
        let rows = [rows.start as u32, rows.end as u32];
        Self { holders, weight, rows, counted: rows, fold: fold as u16, class: class as u16, number: 0 }
    }

    pub fn stand_in(number: usize, fold: usize, row: usize, weight: f64) -> Self {
        Self { number: number as u32, ..Self::new(0, (PARTIAL, fold), row..row + 1, weight) }
    }

    pub fn rows(&self) -> Range<usize> {
        self.rows[0] as usize..self.rows[1] as usize
    }

    /// The rows that this party counts.
    pub fn counted(&self) -> Range<usize> {
        self.counted[0] as usize..self.counted[1] as usize
    }

    pub fn fold(&self) -> usize {
        self.fold as usize
    }

    pub fn class(&self) -> usize {
        self.class as usize
    }

    pub fn is_in(&self, set: RowSet) -> bool {
        set.has(self.class(), self.fold())
    }

    /// A number that all holders of the run agree on.
    fn label(&self) -> u64 {
        hash(self.holders, u64::from(self.number) << 16 | u64::from(self.fold))
    }

    /// For some of its rows, whether a replicate weighs each up or down, as 1 or -1. All holders find the same.
    pub fn signs(&self, rows: Range<usize>, replicate: usize) -> impl Iterator<Item = f64> + use<> {
        let (seed, start, mut bits) = (hash(self.label(), replicate as u64), self.rows().start, 0);
        let first = rows.start - start;
        (first..rows.end - start).map(move |place| {
            if place % 64 == 0 || place == first {
                bits = hash(seed, place as u64 / 64);
            }
            f64::from_bits(1f64.to_bits() | bits >> (place % 64) << 63)
        })
    }

    /// Shares the rows out among their holders, so that each is counted by up to `counters` of them. A party's sums
    /// thus cover rows of all its patterns, and never a rare pattern alone.
    pub fn share_out(&mut self, party: usize, counters: usize) {
        let holders = self.holders.count_ones() as usize;
        let earlier = (self.holders & ((1 << party) - 1)).count_ones() as usize;
        let turn = (earlier + (self.label() % holders as u64) as usize) % holders;
        let (start, len) = (self.rows[0], self.rows().len() as u64);
        if counters == 1 {
            self.counted = [turn, turn + 1].map(|turn| start + (len * turn as u64 / holders as u64) as u32);
        } else {
            self.counted = if turn < counters { self.rows } else { [start; 2] };
            self.weight = 1.0 / counters.min(holders) as f64;
        }
    }
}

/// The class of labelled rows with these holders.
pub fn class_of(holders: u64, fitting: u64) -> usize {
    if holders == fitting { COMPLETE } else { PARTIAL }
}

/// The runs of each pattern in turn. The runs must be sorted by their holders.
pub fn by_pattern(runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    runs.chunk_by(|a, b| a.holders == b.holders)
}
