//! The features of one party that the settings single out.

use crate::table::training::Table;
use crate::types::settings::{Infer, Settings};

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
        let meant = |names: &Vec<String>| {
            let mut features: Vec<_> = names.iter().flat_map(|name| table.features_meant(name)).collect();
            features.sort_unstable();
            features.dedup();
            features
        };
        let targets = match &settings.infer {
            Infer::None => Vec::new(),
            Infer::All => (0..table.features.len()).collect(),
            Infer::Features(names) => meant(names),
        };
        Self {
            targets,
            adjusted: meant(&settings.adjust),
            groups: settings.tests.iter().map(meant).collect(),
        }
    }
}
