//! A prediction between sites, in which each gets the predictions for its own individuals only.

use super::matching::{Holding, Individual};
use super::member::Site;
use super::record::{Record, Task};
use super::run::Stake;
use super::topic::Topic;
use crate::job::predict::{Listing, Started};
use crate::model::part::{Model, Part};
use crate::table::new_data::NewData;
use crate::types::error::Error;
use crate::types::predictions::Predictions;
use crate::types::reading::ReadOptions;
use std::path::Path;

impl Site {
    /// Reads this site's file for a prediction, as the fit of `model` read its own.
    pub fn read_for_prediction(&self, model: &Model, file: impl AsRef<Path>) -> Result<NewData, Error> {
        let part = self.part_of(model)?;
        let (file, name) = (file.as_ref(), self.name());
        Ok(NewData::read(file, name, &part.encoding, &self.reading_for(part))
            .map_err(|error| error.of(file.display(), name))?)
    }

    pub(crate) fn reading_for(&self, part: &Part) -> ReadOptions {
        ReadOptions { loose_ids: part.loose_ids, ..self.reading.clone() }
    }

    /// Predicts for the individuals in `data`, with the blocks that the other sites have of them. The study may
    /// have fewer sites than the fit had.
    ///
    /// Predictors carry the noise of the fit, so a site whose owner now asks for more is refused.
    pub fn predict(&self, model: &Model, mut data: NewData) -> Result<(Predictions, Record), Error> {
        let (part, noise) = (self.part_of(model)?, self.settings().noise);
        let level = part.least_noise(&noise)?.unwrap_or(self.noise);
        if level < self.noise {
            return Err(Error::Usage(format!(
                "`noise` is {}, but predictors keep the noise of the fit, which was {level}: state that, or fit again",
                self.noise
            )));
        }
        let columns = part.encoding.features().map(String::from).collect();
        let stake = Stake { task: Task::Predict, individuals: data.ids.len() + data.absent.len(), columns };
        self.run(stake, async |session| {
            session.ledger.borrow_mut().record.noise = level;
            let names = session.names();
            let commons = session.exchange(Topic::Model, part.common.clone()).await?;
            if let Some(other) = commons.iter().position(|common| *common != part.common) {
                let (a, b) = (self.name(), &names[other]);
                return Err(session.refuse(
                    format!("the model parts of sites '{a}' and '{b}' come from different fits"),
                    "",
                ));
            }
            let (terms, warning) = part.perturb(&mut data, &noise)?;

            let held = data.ids.iter().map(|id| (id, true)).chain(data.absent.iter().map(|id| (id, false)));
            let own: Vec<_> = held
                .map(|(id, features)| Individual { id, has: Holding { features, response: false } })
                .collect();
            let matched = session.match_ids(&own).await?;
            let held_by = |site: usize, with: usize| {
                let holders = &matched.holders;
                matched.shared[with]
                    .iter()
                    .copied()
                    .filter(move |&row| holders[row].features >> site & 1 == 1)
            };
            let theirs = session.peers().map(|peer| {
                Listing::of_other(
                    peer,
                    part.common.clone(),
                    held_by(peer, peer).map(|row| own[row].id.into()).collect(),
                )
            });
            let started =
                Started::new(names, theirs.chain([Listing::new(self.index, part, &data)]).collect())?;

            let predictor = part.predictor(&terms, &data, &started.holders(self.index))?;
            for peer in session.peers() {
                let shared: Vec<_> = held_by(self.index, peer).map(|row| predictor[row]).collect();
                session.send(peer, Topic::Predictor, &shared).await?;
            }
            let mut predictors = vec![(self.index, predictor)];
            for peer in session.peers() {
                let theirs =
                    session.receive_list(peer, Topic::Predictor, held_by(peer, peer).count()).await?;
                predictors.push((peer, theirs));
            }
            let mut predictions = started.finish(predictors)?;
            predictions.warnings[self.index].extend(warning);
            Ok(predictions)
        })
    }

    fn part_of<'a>(&self, model: &'a Model) -> Result<&'a Part, Error> {
        let part = model.parts.iter().find(|part| part.party == self.name());
        part.ok_or_else(|| Error::Usage(format!("the model has no part for site '{}'", self.name())))
    }
}
