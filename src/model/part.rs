//! The fitted model, in one part per party.
//!
//! The serialized types here are the saved format, which later releases must still open. So they are made of
//! plain numbers and text, and of nothing from the core.

use crate::table::encoding::Encoding;
use crate::table::training::Table;
use crate::types::forecast::Forecast;
use crate::types::results::{Results, common_fingerprint};
use alb_core::{ColumnNoise, Family, Feature, Fit, Hazard, MAX_PARTIES, Rule};
use serde::{Deserialize, Serialize};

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
    pub(crate) key_fingerprint: Option<String>,
    /// From version 3: whether the party added noise to the fit, even if no term has any.
    #[serde(default)]
    pub(crate) has_noise: bool,
    /// One for each feature that the encoding yields.
    pub(crate) terms: Vec<Term>,
    pub(crate) encoding: Encoding,
}

/// What all parts of one fit have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Common {
    /// A digest of the coefficients, which tells one fit from another.
    fit: String,
    pub parties: Vec<String>,
    /// The parties that an individual needs to count as complete.
    pub fitting: Vec<String>,
    baseline: f64,
    fallback_baseline: f64,
    /// Version 1 has only linear models, and none of the fields from here on.
    #[serde(default)]
    family: SavedFamily,
    #[serde(default)]
    pub event_value: Option<String>,
    /// Times, each with the cumulative hazard for the coefficients and for the fallback coefficients.
    #[serde(default)]
    hazards: Vec<[f64; 3]>,
    /// From version 3, if the fit was assessed.
    #[serde(default)]
    forecast: Option<Forecast>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum SavedFamily {
    #[default]
    Gaussian,
    Binomial,
    Cox,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Term {
    mean: f64,
    scale: f64,
    coefficient: f64,
    fallback: f64,
    /// Its coefficient in the party's own score, from version 3.
    #[serde(default)]
    pub own: f64,
    noise: Option<TermNoise>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum TermNoise {
    Sealed {
        #[serde(with = "hex")]
        sealed: Vec<u8>,
    },
    /// In version 1, where the term's mean and scale are the exact ones of the release.
    Open {
        #[serde(with = "hex")]
        tag: [u8; 16],
        spread: f64,
    },
}

/// A party's key, which keeps the exact statistics in a column's noise from those who read its part.
pub(crate) trait Seal {
    /// Tells two keys apart, and gives nothing of either away.
    fn fingerprint(&self) -> String;
    fn seal(&self, noise: &ColumnNoise) -> Vec<u8>;
    /// `None` unless this key sealed it.
    fn unseal(&self, sealed: &[u8]) -> Option<ColumnNoise>;
}

/// A part, before its party has heard what all have in common.
pub(crate) struct Draft {
    party: String,
    loose_ids: bool,
    key_fingerprint: Option<String>,
    has_noise: bool,
    terms: Vec<Term>,
    encoding: Encoding,
}

impl Draft {
    /// `own` has the coefficients of the party's own score, if it has one.
    pub fn new<'a>(
        table: &Table,
        (features, own): (&[Feature], &[f64]),
        key: Option<&dyn Seal>,
        column: impl Fn(usize) -> &'a [f64] + Sync,
    ) -> Self {
        let own = |index: usize| own.get(index).copied().unwrap_or(0.0);
        let used =
            |&index: &usize| [features[index].coefficient, features[index].fallback, own(index)] != [0.0; 3];
        let needed: Vec<_> = (0..features.len()).filter(used).collect();
        Self {
            party: table.name.clone(),
            key_fingerprint: key.filter(|_| !needed.is_empty()).map(Seal::fingerprint),
            has_noise: key.is_some(),
            loose_ids: table.has_loose_ids(),
            terms: needed.iter().map(|&index| Term::new(&features[index], own(index), key)).collect(),
            encoding: table.encoding.for_model(&needed, column),
        }
    }
}

impl FromIterator<Part> for Model {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut parts: Vec<_> = parts.into_iter().collect();
        parts.sort_by(|a, b| a.party.cmp(&b.party));
        Self { parts }
    }
}

impl Part {
    pub(crate) fn new(
        common: Common,
        Draft { party, loose_ids, key_fingerprint, has_noise, terms, encoding }: Draft,
    ) -> Self {
        Self { party, common, loose_ids, key_fingerprint, has_noise, terms, encoding }
    }
}

impl Common {
    /// For a party on its own, which sees no other's coefficients. The digest is of what all parties know.
    pub fn known_to_all(fit: &Fit, results: &Results<()>, fitting: u64) -> Self {
        Self::of(common_fingerprint(fit), fit, results, |party| fitting >> party & 1 == 1)
    }

    pub fn new(results: &Results) -> Self {
        Self::of(results.fingerprint(), &results.fit, results, |party| results.parties[party].fitting)
    }

    fn of<F>(digest: String, fit: &Fit, results: &Results<F>, is_fitting: impl Fn(usize) -> bool) -> Self {
        let parties: Vec<_> = results.parties.iter().map(|party| party.name.clone()).collect();
        Self {
            fit: digest,
            fitting: (0..parties.len())
                .filter(|&party| is_fitting(party))
                .map(|party| parties[party].clone())
                .collect(),
            parties,
            baseline: fit.baseline,
            fallback_baseline: fit.fallback_baseline,
            family: match results.options.family {
                Family::Gaussian => SavedFamily::Gaussian,
                Family::Binomial => SavedFamily::Binomial,
                Family::Cox => SavedFamily::Cox,
            },
            event_value: results.event_value.clone(),
            hazards: results.hazards.iter().map(|point| [point.time, point.hazard, point.fallback]).collect(),
            forecast: results.assessment.as_ref().map(|assessment| assessment.forecast.clone()),
        }
    }

    pub fn family(&self) -> Family {
        match self.family {
            SavedFamily::Gaussian => Family::Gaussian,
            SavedFamily::Binomial => Family::Binomial,
            SavedFamily::Cox => Family::Cox,
        }
    }

    pub fn hazards(&self) -> Vec<Hazard> {
        self.hazards.iter().map(|&[time, hazard, fallback]| Hazard { time, hazard, fallback }).collect()
    }

    pub fn has_forecast(&self) -> bool {
        self.forecast.is_some()
    }

    /// A party's place among all, which is its bit in a set of holders.
    pub fn place_of(&self, party: &str) -> Option<usize> {
        self.parties.iter().position(|name| name == party)
    }

    /// The bits of those of some parties that took part in the fit.
    pub fn bits(&self, parties: &[String]) -> u64 {
        let fitting = parties.iter().filter(|party| self.fitting.contains(party));
        fitting.filter_map(|party| self.place_of(party)).fold(0, |bits, place| bits | 1 << place)
    }

    /// Shows `visit` each individual's place in `holders`, with the rule that predicts it. `unasked` has the bits of
    /// the parties that were not given.
    pub fn for_each_rule(&self, holders: &[u64], unasked: u64, mut visit: impl FnMut(usize, &Rule)) {
        let (fitting, mut order) = (self.bits(&self.fitting), Vec::from_iter(0..holders.len()));
        order.sort_unstable_by_key(|&row| holders[row]);
        let mut apply = |rule: &mut dyn FnMut(u64) -> Rule| {
            for rows in order.chunk_by(|&a, &b| holders[a] == holders[b]) {
                let rule = rule(holders[rows[0]]);
                rows.iter().for_each(|&row| visit(row, &rule));
            }
        };
        match &self.forecast {
            Some(forecast) => forecast.lend(self.family(), fitting, |forecaster| {
                let mut room = vec![0.0; forecaster.room_len()];
                apply(&mut |holders| forecaster.rule(holders, unasked, &mut room));
            }),
            None => apply(&mut |holders| match holders == fitting {
                true => Rule::plain(true, self.baseline),
                false => Rule::plain(false, self.fallback_baseline),
            }),
        }
    }

    /// Whether the parties and the forecast fit together, just a Cox model has a baseline hazard, and that never falls.
    pub fn is_sound(&self) -> bool {
        let rises =
            |place: usize| [0.0].into_iter().chain(self.hazards.iter().map(|point| point[place])).is_sorted();
        let forecasts = |forecast: &Forecast| {
            forecast.lend(self.family(), self.bits(&self.fitting), |lent| lent.is_sound())
        };
        self.parties.len() <= MAX_PARTIES
            && self.forecast.as_ref().is_none_or(forecasts)
            && self.hazards.is_empty() == (self.family != SavedFamily::Cox)
            && (0..3).all(rises)
    }
}

impl Term {
    fn new(
        &Feature { mean, scale, coefficient, fallback, noise, .. }: &Feature,
        own: f64,
        key: Option<&dyn Seal>,
    ) -> Self {
        let noise = noise.zip(key).map(|(noise, key)| TermNoise::Sealed { sealed: key.seal(&noise) });
        Self { mean, scale, coefficient, fallback, own, noise }
    }

    /// `None` if its noise is sealed, and not by this key.
    pub fn feature(&self, key: Option<&dyn Seal>) -> Option<Feature> {
        let Self { mean, scale, coefficient, fallback, ref noise, .. } = *self;
        let noise = match noise {
            None => None,
            Some(TermNoise::Sealed { sealed }) => Some(key?.unseal(sealed)?),
            &Some(TermNoise::Open { tag, spread }) => {
                Some(ColumnNoise { tag, mean, scale, spread, blur: 0.0 })
            }
        };
        Some(Feature { mean, scale, coefficient, fallback, noise, inference: None })
    }
}
