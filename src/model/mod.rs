//! The fitted model, in one part per party.
//!
//! The serialized types here are the saved format, which later releases must still open. So they are made of
//! plain numbers and text, and of nothing from the core.

mod predict;
mod store;

pub(crate) use predict::predict;
pub use predict::{Block, Predictions};
pub(crate) use store::{FOLDER, SIGNATURE};

use crate::{
    Results,
    input::{Encoding, Table},
    keys::Key,
};
use alb_core::{ColumnNoise, Feature};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What predicts the response for new individuals.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) parts: Vec<Part>,
}

/// All that one party needs to predict, and nothing of any other party's features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub(crate) party: String,
    pub(crate) common: Common,
    /// Whether the fit matched IDs loosely. Predictions must too, or their noise would differ.
    pub(crate) loose_ids: bool,
    key_fingerprint: Option<String>,
    /// One for each feature that the encoding yields.
    terms: Vec<Term>,
    pub(crate) encoding: Encoding,
}

/// What all parts of one fit have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Common {
    /// A digest of the coefficients, which tells one fit from another.
    fit: String,
    parties: Vec<String>,
    /// The parties that an individual needs to count as complete.
    fitting: Vec<String>,
    baseline: f64,
    fallback_baseline: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Term {
    mean: f64,
    scale: f64,
    coefficient: f64,
    fallback: f64,
    noise: Option<TermNoise>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct TermNoise {
    #[serde(with = "hex")]
    tag: [u8; 16],
    spread: f64,
}

/// A part, before its party has heard what all have in common.
pub(crate) struct Draft {
    party: String,
    key_fingerprint: Option<String>,
    terms: Vec<Term>,
    encoding: Encoding,
}

impl Draft {
    pub fn new<'a>(
        table: &Table,
        features: &[Feature],
        key: Option<&Key>,
        column: impl Fn(usize) -> &'a [f64] + Sync,
    ) -> Self {
        let used = |&index: &usize| features[index].coefficient != 0.0 || features[index].fallback != 0.0;
        let needed: Vec<_> = (0..features.len()).filter(used).collect();
        Self {
            party: table.name.clone(),
            key_fingerprint: key.filter(|_| !needed.is_empty()).map(Key::fingerprint),
            terms: needed.iter().map(|&index| Term::new(&features[index])).collect(),
            encoding: table.encoding.for_model(&needed, column),
        }
    }
}

impl Part {
    pub(crate) fn new(common: Common, Draft { party, key_fingerprint, terms, encoding }: Draft) -> Self {
        Self { party, common, loose_ids: false, key_fingerprint, terms, encoding }
    }
}

impl Common {
    pub fn new(results: &Results) -> Self {
        let names = |all: bool| {
            results
                .parties
                .iter()
                .filter(|party| all || party.fitting)
                .map(|party| party.name.clone())
                .collect()
        };
        Self {
            fit: results.fingerprint(),
            parties: names(true),
            fitting: names(false),
            baseline: results.fit.baseline,
            fallback_baseline: results.fit.fallback_baseline,
        }
    }
}

impl Results {
    /// Identifies the fit. Its summary and each of its model parts carry this.
    pub fn fingerprint(&self) -> String {
        let used = self.coefficients().filter(|(_, feature)| feature.value != 0.0 || feature.fallback != 0.0);
        let mut used: Vec<_> = used.collect();
        used.sort_by_key(|&(party, feature)| (&party.name, &feature.feature));
        let mut hash = Sha256::new();
        for (party, feature) in used {
            hash.update([&party.name, "\0", &feature.feature, "\0"].concat());
            hash.update([feature.value, feature.fallback].map(f64::to_le_bytes).as_flattened());
        }
        hash.update([self.fit.baseline, self.fit.fallback_baseline].map(f64::to_le_bytes).as_flattened());
        hex::encode(&hash.finalize()[..16])
    }
}

impl Term {
    fn new(&Feature { mean, scale, coefficient, fallback, noise, .. }: &Feature) -> Self {
        let noise = noise.map(|ColumnNoise { tag, spread }| TermNoise { tag, spread });
        Self { mean, scale, coefficient, fallback, noise }
    }

    fn feature(&self) -> Feature {
        let Self { mean, scale, coefficient, fallback, ref noise } = *self;
        let noise = noise.as_ref().map(|&TermNoise { tag, spread }| ColumnNoise { tag, spread });
        Feature { mean, scale, coefficient, fallback, noise, inference: None }
    }
}
