//! The groups of features that a study tests jointly.

use super::simulate::population::Population;
use serde::Serialize;

/// The size of a typical text column.
const FEW: usize = 3;

/// A group of features to test in every draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    /// The three nulls most correlated with active features
    Few,
    /// The nine most correlated
    Near,
    /// All nulls of the last party, which is the whole party with --signal partial
    Party,
    /// The last party with its active features, for the power
    Active,
}

impl Group {
    /// Its features, if the design has any such. `near` has the nulls by falling correlation with active features.
    pub(super) fn features(self, population: &Population, near: &[usize]) -> Vec<usize> {
        let last = population.blocks().last().cloned().unwrap_or_default();
        let is_null = |feature: &usize| population.coefficients()[*feature] == 0.0;
        match self {
            Self::Few => near.iter().copied().take(FEW).collect(),
            Self::Near => near.into(),
            Self::Party => last.filter(is_null).collect(),
            Self::Active if last.clone().all(|feature| is_null(&feature)) => Vec::new(),
            Self::Active => last.collect(),
        }
    }
}
