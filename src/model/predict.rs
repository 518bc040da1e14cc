//! Predicts from the parts, as every process of a job runs it.

use super::{Common, Model, Part};
use crate::{
    Error, Keys,
    input::NewData,
    job::{Roster, ids},
    runner::{Runner, Threads},
};
use alb_core::Id;
use serde::{Deserialize, Serialize};

/// One party's data on the individuals to predict for.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The party's name, as in the fit.
    pub party: &'a str,
    /// One ID for each row.
    pub ids: &'a [String],
    /// The columns' names, in any order.
    pub features: &'a [String],
    /// One whole column after another, with NaN for an empty cell.
    pub values: &'a [f64],
}

/// A prediction for every individual that any party listed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The individuals, sorted.
    pub ids: Vec<String>,
    /// Their predicted responses.
    pub values: Vec<f64>,
    /// The parties that were given, sorted.
    pub parties: Vec<String>,
    /// What each party filled or ignored.
    pub notes: Vec<Vec<String>>,
    /// The parties of the fit that were not given, so that nobody has every block.
    pub missing: Vec<String>,
    holders: Vec<u64>,
}

impl Predictions {
    /// The parties whose blocks the prediction in a row rests on.
    pub fn blocks(&self, row: usize) -> impl Iterator<Item = &str> {
        let holders = self.holders[row];
        self.parties
            .iter()
            .enumerate()
            .filter(move |(party, _)| holders >> party & 1 == 1)
            .map(|(_, name)| &**name)
    }

    /// One individual's prediction.
    pub fn get(&self, id: &str) -> Option<f64> {
        Some(self.values[self.ids.binary_search_by(|other| other.as_str().cmp(id)).ok()?])
    }
}

impl Model {
    /// Predicts for everyone in any of the blocks. An individual may lack blocks, and a whole party may be
    /// absent. `keys` is read only for parties that added noise to the fit.
    pub fn predict(&self, blocks: &[Block], keys: &Keys) -> Result<Predictions, Error> {
        let runner = Threads::default();
        let roster =
            Roster::new(&runner, &blocks.iter().map(|block| block.party.into()).collect::<Vec<_>>())?;
        let prepare = |&Block { party, ids, features, values }: &Block| {
            let part = self.parts.iter().find(|part| part.party == party).ok_or_else(|| {
                let unloaded = Error::Usage(format!("the model part of party '{party}' was not loaded"));
                let other =
                    self.parts.iter().find(|part| !part.common.parties.iter().any(|name| name == party));
                other.map_or(unloaded, |other| other.stranger(party))
            })?;
            Ok((
                part,
                NewData::from_matrix(party, ids.into(), features.into(), values.into(), &part.encoding)?,
            ))
        };
        let own = blocks.iter().map(prepare).collect::<Result<Vec<_>, Error>>()?;
        Ok(predict(&runner, &roster, own, keys)?.expect("the only process gets the predictions"))
    }
}

/// Whom a party has, as it tells process 0.
#[derive(Serialize, Deserialize)]
struct Listing {
    party: usize,
    common: Common,
    ids: Vec<String>,
    absent: Vec<String>,
    spellings: Vec<(String, String)>,
    notes: Vec<String>,
}

/// Predicts from this process's parties, each of which sends process 0 one predictor per individual.
pub(crate) fn predict(
    runner: &impl Runner,
    roster: &Roster,
    own: Vec<(&Part, NewData)>,
    keys: &Keys,
) -> Result<Option<Predictions>, Error> {
    let listing = |(part, data): &(&Part, NewData)| Listing {
        party: roster.party(&part.party),
        common: part.common.clone(),
        ids: data.ids.clone(),
        absent: data.absent.clone(),
        spellings: data.spellings.clone(),
        notes: data.notes.iter().map(ToString::to_string).collect(),
    };
    let listings = runner.gather(own.iter().map(listing).collect())?;
    let started = listings.map(|listings| Started::new(roster.names(), listings)).transpose()?;
    // Complete individuals have coefficients of their own. Every party in the fit holds them anyway.
    let complete: Vec<String> = runner.broadcast(started.as_ref().map(Started::complete))?;

    let predictors = own
        .iter()
        .map(|(part, data)| Ok((roster.party(&part.party), part.predictor(data, &complete, keys)?)));
    let predictors = runner.gather(predictors.collect::<Result<_, Error>>()?)?;
    started.zip(predictors).map(|(started, predictors)| started.finish(predictors)).transpose()
}

impl Part {
    fn predictor(&self, data: &NewData, complete: &[String], keys: &Keys) -> Result<Vec<f64>, Error> {
        let refuse = |problem: String| Error::Records { party: self.party.clone(), problem };
        let key = self.key_fingerprint.as_ref().map(|_| keys.open(&self.party)).transpose()?;
        if key.as_ref().map(|key| key.fingerprint()) != self.key_fingerprint {
            return Err(refuse(
                "its noise key is not the one of the fit: give --noise-keys as it was then".into(),
            ));
        }
        let ids: Vec<_> = data.ids.iter().map(|id| Id::new(id.as_bytes())).collect();
        let complete: Vec<_> = data.ids.iter().map(|id| complete.binary_search(id).is_ok()).collect();
        let (secret, mut predictor) = (key.as_ref().map(|key| &key.secret), vec![0.0; ids.len()]);
        for (term, column) in self.terms.iter().zip(data.values.chunks(ids.len().max(1))) {
            alb_core::add_to_predictor(&term.feature(), secret, &ids, column, &complete, &mut predictor)
                .map_err(|error| refuse(error.to_string()))?;
        }
        Ok(predictor)
    }
}

/// Predictions that still lack their values.
struct Started {
    predictions: Predictions,
    common: Common,
    /// Where each party's individuals are among all.
    rows: Vec<Vec<usize>>,
    /// Individuals whose IDs were loosened, as their files spell them.
    spellings: Vec<(usize, String)>,
}

impl Started {
    fn new(names: &[String], mut listings: Vec<Listing>) -> Result<Self, Error> {
        listings.sort_by_key(|listing| listing.party);
        let common = listings[0].common.clone();
        if let Some(other) = listings.iter().find(|listing| listing.common != common) {
            let (a, b) = (&names[0], &names[other.party]);
            return Err(Error::Usage(format!(
                "the model parts of parties '{a}' and '{b}' come from different fits"
            )));
        }
        let listed = listings.iter().map(|listing| {
            (listing.party, listing.ids.iter().chain(&listing.absent).map(String::as_str).collect::<Vec<_>>())
        });
        let listed: Vec<_> = listed.collect();
        ids::compare(&Threads::default(), names, &listed)?;
        let mut all: Vec<_> = listed.into_iter().flat_map(|(_, ids)| ids).collect();
        all.sort();
        all.dedup();

        let place = |id: &String| all.partition_point(|other| *other < id.as_str());
        let rows: Vec<Vec<_>> =
            listings.iter().map(|listing| listing.ids.iter().map(place).collect()).collect();
        let spellings = listings.iter().rev().flat_map(|listing| &listing.spellings);
        let spellings = spellings.map(|(loose, written)| (place(loose), written.clone())).collect();
        let mut holders = vec![0; all.len()];
        for (party, rows) in
            rows.iter().enumerate().filter(|(party, _)| common.fitting.contains(&names[*party]))
        {
            rows.iter().for_each(|&row| holders[row] |= 1 << party);
        }
        let predictions = Predictions {
            ids: all.into_iter().map(String::from).collect(),
            values: Vec::new(),
            parties: names.into(),
            notes: listings.into_iter().map(|listing| listing.notes).collect(),
            missing: common.fitting.iter().filter(|name| !names.contains(name)).cloned().collect(),
            holders,
        };
        Ok(Self { predictions, common, rows, spellings })
    }

    fn is_complete(&self, row: usize) -> bool {
        self.predictions.holders[row].count_ones() as usize == self.common.fitting.len()
    }

    fn complete(&self) -> Vec<String> {
        let ids = self.predictions.ids.iter().enumerate();
        ids.filter(|&(row, _)| self.is_complete(row)).map(|(_, id)| id.clone()).collect()
    }

    fn finish(mut self, mut predictors: Vec<(usize, Vec<f64>)>) -> Result<Predictions, Error> {
        let baseline =
            |row| if self.is_complete(row) { self.common.baseline } else { self.common.fallback_baseline };
        let mut values: Vec<_> = (0..self.predictions.ids.len()).map(baseline).collect();
        predictors.sort_by_key(|(party, _)| *party);
        for (party, predictor) in predictors {
            self.rows[party].iter().zip(predictor).for_each(|(&row, value)| values[row] += value);
        }
        self.spellings.into_iter().for_each(|(row, written)| self.predictions.ids[row] = written);
        match values.iter().position(|value| !value.is_finite()) {
            Some(row) => Err(Error::Usage(format!(
                "the values of '{}' are too large to predict from",
                self.predictions.ids[row]
            ))),
            None => Ok(Predictions { values, ..self.predictions }),
        }
    }
}
