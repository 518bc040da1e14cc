//! A party that is ready to run.

use super::keys::Key;
use super::selection::Selection;
use super::tally::Tally;
use crate::table::training::Table;
use crate::types::settings::Settings;
use alb_core::ColumnNoise;

/// What is known of a table once it holds perturbed values.
pub(crate) struct Perturbed {
    /// Each feature's noise, `None` for a constant.
    pub noise: Vec<Option<ColumnNoise>>,
    /// The values before, if the fit is to use them within the party.
    pub exact: Option<Vec<f64>>,
    /// That some cells have left before under other noise, with the owner's consent.
    pub warning: Option<String>,
}

/// A party's table, with what its settings ask of it.
pub(crate) struct Party {
    /// Its place among the parties, in the order of their names.
    pub index: usize,
    pub table: Table,
    pub noise: f64,
    /// Its noise key, once that has been opened.
    pub key: Option<Key>,
    /// Set by [`Self::perturb`], without which a party with noise takes no seat.
    pub perturbed: Option<Perturbed>,
    pub selection: Selection,
    pub(super) tally: Tally,
    /// What the results say of it, besides the table's notes.
    pub notes: Vec<String>,
}

impl Party {
    pub fn new(index: usize, table: Table, noise: f64, settings: &Settings) -> Self {
        let (selection, tally) = (Selection::new(&table, settings), Tally::new(&table));
        Self { index, table, noise, key: None, perturbed: None, selection, tally, notes: Vec::new() }
    }
}
