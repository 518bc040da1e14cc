//! The features of one party that the settings single out.

use crate::table::training::Table;
use crate::types::settings::{Infer, Settings};
use std::collections::BTreeSet;

/// Indices into a table's features, each list in order and without repeats.
#[derive(Default)]
pub(crate) struct Selection {
    /// Those that get an interval.
    pub targets: Vec<usize>,
    /// Those without a penalty.
    pub adjusted: Vec<usize>,
    /// The party's share of each group that is tested.
    pub groups: Vec<Vec<usize>>,
}

impl Selection {
    /// Names that mean none of the table's features are taken to be other parties'.
    pub fn new(table: &Table, settings: &Settings) -> Self {
        let meant = |names: &[String]| {
            names.iter().flat_map(|name| table.features_meant(name)).collect::<BTreeSet<_>>()
        };
        let targets = match &settings.infer {
            Infer::None => Vec::new(),
            Infer::All => (0..table.features.len()).collect(),
            Infer::Features(names) => meant(names).into_iter().collect(),
        };
        // A copy of a feature was zeroed on reading, and the one that was kept stands for both.
        let mut adjusted = meant(&settings.adjust);
        for (copy, kept) in &table.duplicates {
            if adjusted.contains(copy) {
                adjusted.insert(*kept);
            }
        }
        let group = |names: &Vec<String>| {
            let mut members = meant(names);
            // Beside a copy outside the group, a member adds as little as the zeroed copy does.
            for (copy, kept) in &table.duplicates {
                if !members.contains(copy) && members.remove(kept) {
                    members.insert(*copy);
                }
            }
            members.into_iter().collect()
        };
        Self {
            targets,
            adjusted: adjusted.into_iter().collect(),
            groups: settings.tests.iter().map(group).collect(),
        }
    }
}
