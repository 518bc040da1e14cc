//! A party's data as every fit sees them.

use crate::data::layout::{Layout, RowSet, Totals};
use crate::data::patterns::Run;
use crate::data::roles::Roles;
use crate::data::timeline::Timeline;
use crate::privacy::released::Block;
use crate::types::observer::Event;
use crate::types::options::{Family, Options};

/// A sample of the rows gives the curvature to about a fifth if it has this many for each feature.
const ROWS_PER_SAMPLED: f64 = 25.0;

/// All that stays fixed while a party fits.
pub struct PreparedData<'a> {
    pub block: Block<'a>,
    pub layout: Layout<'a>,
    /// The labelled rows, sorted by their holders.
    pub runs: &'a [Run],
    pub timeline: Timeline<'a>,
    pub roles: Roles<'a>,
    pub options: Options,
    /// The number of features at all fitting parties.
    pub features: f64,
    /// The highest noise level of any party.
    pub noise: f64,
    /// The rows' worth of one fold as a sample of all, at the party with the fewest. It is zero if none may be used.
    pub sample_rows: f64,
    pub observer: &'a dyn Fn(Event),
}

impl PreparedData<'_> {
    /// Whether one fold has enough rows for the curvature among so many features.
    pub fn can_sample(&self, features: f64) -> bool {
        self.sample_rows >= ROWS_PER_SAMPLED * features
    }

    /// The number of events, or of the rarer of two outcomes. A numeric response has none.
    pub fn rarer_outcomes(&self) -> Option<f64> {
        let Totals { count, sum, .. } = self.layout.totals_of(RowSet::LABELLED);
        match self.options.family {
            Family::Gaussian => None,
            Family::Binomial => Some(sum.min(count - sum)),
            Family::Cox => Some(sum),
        }
    }

    /// The variance of a standardized feature with the highest level of noise.
    pub fn inflation(&self) -> f64 {
        1.0 + self.noise * self.noise
    }
}
