//! Predicts from the parts, as every process of a job runs it.

use super::roster::Roster;
use super::{ids, truth};
use crate::model::part::{Common, Part};
use crate::table::new_data::NewData;
use crate::transport::runner::Runner;
use crate::transport::threads::Threads;
use crate::types::error::Error;
use crate::types::note::notes_and_warnings;
use crate::types::predictions::{Predictions, Uncertainty};
use crate::types::settings::Noise;
use alb_core::{Family, probability};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Whom a party has, as it tells process 0.
#[derive(Serialize, Deserialize)]
pub(crate) struct Listing {
    party: usize,
    common: Common,
    ids: Vec<String>,
    absent: Vec<String>,
    spellings: Vec<(String, String)>,
    /// The true responses that its file has. A site's stay with it.
    responses: Vec<(String, f64)>,
    /// The routine notes, and the warnings.
    notes: [Vec<String>; 2],
}

impl Listing {
    pub fn new(party: usize, part: &Part, data: &NewData) -> Self {
        let [notes, mut warnings] = notes_and_warnings(&data.notes, false);
        let responses = truth::coded(data, &part.common).unwrap_or_else(|problem| {
            warnings.push(format!("its responses cannot be compared with the predictions: {problem}"));
            Vec::new()
        });
        Self {
            party,
            common: part.common.clone(),
            ids: data.ids.clone(),
            absent: data.absent.clone(),
            spellings: data.spellings.clone(),
            responses,
            notes: [notes, warnings],
        }
    }

    /// What a site knows of another: which of its own individuals have a block there.
    #[cfg(feature = "sites")]
    pub fn of_other(party: usize, common: Common, ids: Vec<String>) -> Self {
        let (absent, spellings, responses) = Default::default();
        Self { party, common, ids, absent, spellings, responses, notes: Default::default() }
    }
}

/// Predicts from this process's parties, each of which sends process 0 one predictor per individual.
pub(crate) fn predict(
    runner: &impl Runner,
    roster: &Roster,
    mut own: Vec<(&Part, NewData)>,
    noise: &Noise,
) -> Result<Option<Predictions>, Error> {
    let listing = |(part, data): &(&Part, NewData)| Listing::new(roster.party(&part.party), part, data);
    let (mut listings, mut kept) = (own.iter().map(listing).collect::<Vec<_>>(), HashMap::new());
    // The responses of a party with noise never leave its process.
    for (listing, (part, _)) in listings.iter_mut().zip(&own) {
        if part.has_noise && !listing.responses.is_empty() {
            kept.insert(listing.party, std::mem::take(&mut listing.responses));
            let note =
                "it has noise, so its responses stay with it, and are not compared with the predictions";
            listing.notes[0].extend((runner.process() > 0).then(|| note.into()));
        }
    }
    let mut listings = runner.gather(listings)?;
    for listing in listings.iter_mut().flatten() {
        listing.responses.extend(kept.remove(&listing.party).unwrap_or_default());
    }
    let mut started = listings.map(|listings| Started::new(roster.names(), listings)).transpose()?;
    // A party's predictor depends on which other blocks the individual has.
    let all = |started: &Started| (0..started.rows.len()).map(|party| started.holders(party)).collect();
    let holders: Vec<Vec<u64>> = runner.broadcast(started.as_ref().map(all))?;

    let perturbed = own.iter_mut().map(|(part, data)| part.perturb(data, noise));
    let perturbed = perturbed.collect::<Result<Vec<_>, Error>>()?;
    // With this step, a refusal at one party comes before any other's predictor has left.
    let warnings = own.iter().zip(&perturbed);
    let warnings =
        warnings.filter_map(|((part, _), (_, warning))| Some((roster.party(&part.party), warning.clone()?)));
    for (party, warning) in runner.gather_everywhere(warnings.collect())? {
        started.iter_mut().for_each(|started| started.predictions.notes[party].push(warning.clone()));
    }
    let predictors = own.iter().zip(perturbed).map(|((part, data), (terms, _))| {
        let party = roster.party(&part.party);
        Ok((party, part.predictor(&terms, data, &holders[party])?))
    });
    let predictors = runner.gather(predictors.collect::<Result<_, Error>>()?)?;
    started.zip(predictors).map(|(started, predictors)| started.finish(predictors)).transpose()
}

/// Predictions that still lack their values.
pub(crate) struct Started {
    predictions: Predictions,
    common: Common,
    /// Where each party's individuals are among all.
    rows: Vec<Vec<usize>>,
    /// Each individual's, as in [`Self::holders`].
    holders: Vec<u64>,
    /// Each individual's true response, or NaN.
    responses: Vec<f64>,
    /// Individuals whose IDs were loosened, as their files spell them.
    spellings: Vec<(usize, String)>,
}

impl Started {
    pub fn new(names: &[String], mut listings: Vec<Listing>) -> Result<Self, Error> {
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
        let (mut holders, mut in_model) = (vec![0; all.len()], vec![0; all.len()]);
        for (party, rows) in
            rows.iter().enumerate().filter(|(party, _)| common.fitting.contains(&names[*party]))
        {
            let bit = common.bits(&names[party..=party]);
            for &row in rows {
                holders[row] |= 1 << party;
                in_model[row] |= bit;
            }
        }
        let (notes, mut warnings): (_, Vec<Vec<_>>) =
            listings.iter().map(|listing| listing.notes.clone().into()).unzip();
        let mut responses = vec![f64::NAN; all.len()];
        for listing in &listings {
            let theirs = listing.responses.iter().map(|(id, response)| (place(id), *response));
            warnings[listing.party].extend(truth::merge(common.family(), &mut responses, theirs));
        }
        let predictions = Predictions {
            ids: all.into_iter().map(String::from).collect(),
            values: Vec::new(),
            family: common.family(),
            event_value: common.event_value.clone(),
            accuracy: None,
            uncertainties: None,
            writes_intervals: false,
            times: Vec::new(),
            hazards: common.hazards(),
            fitting: common.fitting.len(),
            parties: names.into(),
            notes,
            warnings,
            missing: common.fitting.iter().filter(|name| !names.contains(name)).cloned().collect(),
            holders,
        };
        Ok(Self { predictions, common, rows, holders: in_model, responses, spellings })
    }

    /// For each of a party's individuals, the parties that hold it, as bits by their places in the model.
    pub fn holders(&self, party: usize) -> Vec<u64> {
        self.rows[party].iter().map(|&row| self.holders[row]).collect()
    }

    pub fn finish(self, mut predictors: Vec<(usize, Vec<f64>)>) -> Result<Predictions, Error> {
        let Self { mut predictions, common, rows, holders, spellings, responses } = self;
        let (mut values, mut margins) = (vec![0.0; holders.len()], vec![[0.0; 2]; holders.len()]);
        let mut unknown = values.clone();
        common.for_each_rule(&holders, common.bits(&predictions.missing), |row, rule| {
            (values[row], margins[row], unknown[row]) = (rule.baseline, rule.margins(), rule.unknown)
        });
        predictors.sort_by_key(|(party, _)| *party);
        for (party, predictor) in predictors {
            rows[party].iter().zip(predictor).for_each(|(&row, value)| values[row] += value);
        }
        spellings.into_iter().for_each(|(row, written)| predictions.ids[row] = written);
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            let id = &predictions.ids[row];
            return Err(Error::Usage(format!("the values of '{id}' are too large to predict from")));
        }
        let shown = if predictions.family == Family::Binomial { probability } else { |value| value };
        let uncertainty = |((value, margins), unknown): ((&f64, [f64; 2]), f64)| Uncertainty {
            interval: margins.map(|margin| shown(value + margin)),
            unknown,
        };
        predictions.uncertainties =
            common.has_forecast().then(|| values.iter().zip(margins).zip(unknown).map(uncertainty).collect());
        predictions.values = values.into_iter().map(shown).collect();
        predictions.accuracy = truth::compare(&predictions, &responses);
        Ok(predictions)
    }
}
