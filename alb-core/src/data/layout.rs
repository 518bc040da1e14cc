//! Who holds which of this party's rows, and the row sets that fits run on.
//!
//! Rows are sorted by class, then fold, then pattern, then ID. Two parties therefore list the rows that they
//! share in the same order, and a row set is a few runs.

use crate::privacy::released::{Released, ReleasedBuffer};
use crate::types::error::Error;
use crate::wire::message::{Reader, Scalars, Writer};
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// The classes of rows: labelled and held by all, labelled otherwise, and unlabelled.
pub const CLASSES: usize = 3;
pub const COMPLETE: usize = 0;
pub const PARTIAL: usize = 1;
pub const UNLABELLED: usize = 2;

/// The rows of a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowSet {
    /// It has the classes up to this one.
    pub last_class: usize,
    pub held_out: Option<usize>,
    /// Keeps this fold alone, in place of leaving one out.
    pub only: Option<u8>,
}

impl RowSet {
    pub const EVERYONE: Self = Self { last_class: UNLABELLED, held_out: None, only: None };
    pub const LABELLED: Self = Self { last_class: PARTIAL, ..Self::EVERYONE };
    pub const COMPLETE: Self = Self { last_class: COMPLETE, ..Self::EVERYONE };

    pub fn has_class(self, class: usize) -> bool {
        class <= self.last_class
    }

    /// Whether it has the rows of a class in a fold.
    pub fn has(self, class: usize, fold: usize) -> bool {
        self.has_class(class) && self.only.map_or(self.held_out != Some(fold), |only| fold == only.into())
    }

    pub fn labelled(self) -> Self {
        Self { last_class: self.last_class.min(PARTIAL), ..self }
    }

    pub fn without(self, held_out: Option<usize>) -> Self {
        Self { held_out, ..self }
    }
}

/// A list of rows that is sorted by class and fold.
#[derive(Clone, Copy)]
pub struct Groups<'a> {
    /// Where each fold of each class starts, and where the last ends.
    bounds: &'a [u32],
}

impl<'a> Groups<'a> {
    fn folds(self) -> usize {
        self.bounds.len() / CLASSES
    }

    fn between(self, first: usize, end: usize) -> Range<usize> {
        self.bounds[first] as usize..self.bounds[end] as usize
    }

    pub fn fold(self, class: usize, fold: usize) -> Range<usize> {
        let group = class * self.folds() + fold;
        self.between(group, group + 1)
    }

    pub fn class(self, class: usize) -> Range<usize> {
        self.between(class * self.folds(), (class + 1) * self.folds())
    }

    /// The labelled rows in a fold.
    pub fn labelled_in(self, fold: usize) -> usize {
        self.fold(COMPLETE, fold).len() + self.fold(PARTIAL, fold).len()
    }

    /// The places that a row set covers.
    pub fn runs(self, set: RowSet) -> impl Iterator<Item = Range<usize>> + use<'a> {
        (0..2 * (set.last_class + 1)).map(move |index| self.run(set, index)).filter(|run| !run.is_empty())
    }

    /// Each class has two, before and after the fold that is left out.
    fn run(self, set: RowSet, index: usize) -> Range<usize> {
        let folds = self.folds();
        let (first, hole) = (index / 2 * folds, set.held_out.unwrap_or(folds));
        let [start, end] = match (set.only.map(usize::from), index % 2) {
            (Some(fold), 0) => [fold, fold + 1],
            (Some(_), _) => [0, 0],
            (None, 0) => [0, hole],
            (None, _) => [folds.min(hole + 1), folds],
        };
        self.between(first + start, first + end)
    }

    /// The number of rows in a row set.
    pub fn count(self, set: RowSet) -> f64 {
        self.runs(set).map(|run| run.len()).sum::<usize>() as f64
    }
}

/// The number of some values, their sum, and the sum of their squares.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
}

impl Scalars for Totals {}

impl Totals {
    pub fn add(&mut self, value: f64) {
        self.add_weighted(1.0, value);
    }

    pub fn add_weighted(&mut self, weight: f64, value: f64) {
        self.count += weight;
        self.sum += weight * value;
        self.squares += weight * value * value;
    }
}

#[cfg(feature = "assessment")]
impl Totals {
    pub fn mean(&self) -> f64 {
        self.sum / self.count
    }

    pub fn variance(&self) -> f64 {
        (self.squares / self.count - self.mean() * self.mean()).max(0.0)
    }
}

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub party: usize,
    pub rows: usize,
    pub folds: usize,
    /// The parties that have features and labelled rows.
    pub fitting: u64,
    /// A numeric response in standard deviations from its mean, or 1 for an event. It is zero where there is none.
    /// The stand-ins for individuals whom no fitting party holds follow this party's rows.
    pub response: Released<'a>,
    pub response_mean: f64,
    pub response_scale: f64,
    /// The first fitting party that holds each row. It counts the row in sums over all individuals.
    #[cfg_attr(not(feature = "discom"), allow(dead_code))]
    pub owners: &'a [u8],
    /// For each party, a stretch of `rows` entries that starts with the rows that it holds.
    pub shared_rows: &'a [u32],
    /// For each party, the bounds of the groups among those rows.
    pub shared_bounds: &'a [u32],
    /// For each party, the bounds of the groups among all its rows.
    pub held_bounds: &'a [u32],
    /// The responses in each fold of each class, over the individuals of all parties.
    pub totals: &'a [Totals],
}

/// The length of a list of group bounds.
pub const fn bounds_len(folds: usize) -> usize {
    CLASSES * folds + 1
}

impl<'a> Layout<'a> {
    fn groups(&self, bounds: &'a [u32], party: usize) -> Groups<'a> {
        let len = bounds_len(self.folds);
        Groups { bounds: &bounds[party * len..][..len] }
    }

    /// Whether this is the first party that fits.
    pub fn is_first(&self) -> bool {
        self.fitting.trailing_zeros() as usize == self.party
    }

    /// This party's rows.
    pub fn own(&self) -> Groups<'a> {
        self.overlap(self.party)
    }

    /// The rows shared with a party, as places in [`Self::shared`].
    pub fn overlap(&self, party: usize) -> Groups<'a> {
        self.groups(self.shared_bounds, party)
    }

    /// All rows of a party, for counting them.
    pub fn held(&self, party: usize) -> Groups<'a> {
        self.groups(self.held_bounds, party)
    }

    /// The rows at some places of the overlap with a party.
    pub fn shared(&self, party: usize, places: Range<usize>) -> &'a [u32] {
        &self.shared_rows[party * self.rows..][places]
    }

    /// The rows of a row set that a party shares, run by run.
    pub fn shared_runs(&self, party: usize, set: RowSet) -> impl Iterator<Item = &'a [u32]> {
        self.overlap(party).runs(set).map(move |places| self.shared(party, places))
    }

    /// Whether a party holds one of this party's rows.
    pub fn holds(&self, party: usize, row: u32) -> bool {
        self.shared(party, 0..self.overlap(party).class(UNLABELLED).end).binary_search(&row).is_ok()
    }

    /// The rows of a row set that a party shares, one by one.
    pub fn shared_in_set(&self, party: usize, set: RowSet) -> impl Iterator<Item = usize> {
        self.shared_runs(party, set).flatten().map(|&row| row as usize)
    }

    /// Appends a vector's entries on the rows of a row set that a party shares.
    pub fn write_shared(
        &self,
        body: &mut Writer,
        values: Released,
        party: usize,
        set: RowSet,
    ) -> Result<(), Error> {
        self.shared_runs(party, set).try_for_each(|rows| body.individuals(values, rows))
    }

    /// Reads what that party has written, into a vector that begins at `start`.
    pub fn read_shared(
        &self,
        message: &mut Reader,
        (values, start): (&mut ReleasedBuffer, usize),
        party: usize,
        set: RowSet,
    ) -> Result<(), Error> {
        self.shared_runs(party, set).try_for_each(|rows| message.individuals(values, start, rows))
    }

    /// The rows in a fold of a class that a party shares.
    pub fn shared_in(&self, party: usize, class: usize, fold: usize) -> &'a [u32] {
        self.shared(party, self.overlap(party).fold(class, fold))
    }

    /// The totals of the labelled groups, each times `weight(class, fold)`.
    pub fn totals(&self, weight: impl Fn(usize, usize) -> f64) -> Totals {
        let mut all = Totals::default();
        for (group, Totals { count, sum, squares }) in
            self.totals[..UNLABELLED * self.folds].iter().enumerate()
        {
            let weight = weight(group / self.folds, group % self.folds);
            all.count += weight * count;
            all.sum += weight * sum;
            all.squares += weight * squares;
        }
        all
    }

    pub fn totals_of(&self, set: RowSet) -> Totals {
        self.totals(|class, fold| f64::from(set.has(class, fold)))
    }
}
