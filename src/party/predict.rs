//! One party's share of a prediction.

use super::keys::Key;
use super::release::ledger::{Column, Ledger};
use crate::model::part::{Part, Seal};
use crate::table::new_data::NewData;
use crate::types::error::Error;
use crate::types::settings::Noise;
use alb_core::{Feature, Id};

impl Part {
    /// Adds the noise of the fit to `data`, and records the releases, before anything leaves the party. Returns the
    /// terms that go with the new values, and any warning.
    pub(crate) fn perturb(
        &self,
        data: &mut NewData,
        noise: &Noise,
    ) -> Result<(Terms, Option<String>), Error> {
        let (key, mut terms) = self.unseal(noise)?;
        let Some(key) = key else { return Ok((Terms(terms), None)) };

        let mut ledger = Ledger::open(&self.party, &key)?;
        let rows = ledger.rows(data.ids.iter().map(String::as_str))?;
        let columns = terms.iter_mut().zip(data.values.chunks_mut(data.ids.len().max(1)));
        for (feature, (term, values)) in columns.enumerate() {
            let Some(noise) = term.noise else { continue };
            let (origin, filled) = (self.encoding.origin(feature), data.empties.rows(feature).collect());
            let released = ledger.for_prediction(Column { origin, rows: &rows, values, filled }, noise)?;
            values.copy_from_slice(&released);
            *term = Feature { mean: term.mean - noise.mean, scale: 1.0, noise: None, ..*term };
        }
        Ok((Terms(terms), ledger.commit(noise.further_release)?))
    }

    /// The party's key, if it added noise, and the terms with what that key has sealed.
    fn unseal(&self, noise: &Noise) -> Result<(Option<Key>, Vec<Feature>), Error> {
        let refuse = || Error::Records {
            party: self.party.clone(),
            problem: "its noise key is not the one of the fit: give `noise_keys` as it was then".into(),
        };
        let file = self.encoding.reading.split.as_ref().map_or(&self.party, |(party, _)| party);
        let key = self.key_fingerprint.as_ref().map(|_| noise.keys.open(file)).transpose()?;
        if key.as_ref().map(Seal::fingerprint) != self.key_fingerprint {
            return Err(refuse());
        }
        let terms = self.terms.iter().map(|term| term.feature(key.as_ref().map(|key| key as _)));
        let terms: Vec<_> = terms.collect::<Option<_>>().ok_or_else(refuse)?;
        Ok((key, terms))
    }

    /// The lowest level of noise on any column of its predictor. `None` if that has no columns.
    #[cfg(feature = "sites")]
    pub(crate) fn least_noise(&self, noise: &Noise) -> Result<Option<f64>, Error> {
        let (_, terms) = self.unseal(noise)?;
        Ok(terms.iter().map(|term| term.noise.map_or(0.0, |noise| noise.spread)).reduce(f64::min))
    }

    /// One number for each individual of `data`, whose `holders` are bits by the parties' places in the model.
    pub(crate) fn predictor(
        &self,
        terms: &Terms,
        data: &NewData,
        holders: &[u64],
    ) -> Result<Vec<f64>, Error> {
        let ids: Vec<_> = data.ids.iter().map(|id| Id::new(id.as_bytes())).collect();
        let (mut sums, all) = ([(); 3].map(|()| vec![0.0; ids.len()]), vec![true; ids.len()]);
        for ((term, saved), column) in
            terms.0.iter().zip(&self.terms).zip(data.values.chunks(ids.len().max(1)))
        {
            for (sum, coefficient) in sums.iter_mut().zip([term.coefficient, saved.own, term.fallback]) {
                alb_core::add_to_predictor(&Feature { coefficient, ..*term }, None, &ids, column, &all, sum)
                    .map_err(|error| Error::Records {
                        party: self.party.clone(),
                        problem: error.to_string(),
                    })?;
            }
        }
        let (place, mut predictor) = (self.common.place_of(&self.party).unwrap_or(0), vec![0.0; ids.len()]);
        self.common.for_each_rule(holders, 0, |row, rule| {
            predictor[row] = rule.predictor(place, sums.each_ref().map(|sum| sum[row]))
        });
        Ok(predictor)
    }
}

/// A part's terms, for data that [`Part::perturb`] has been through.
pub(crate) struct Terms(Vec<Feature>);
