//! A fit between sites.

use super::introduction::Introduction;
use super::member::Site;
use super::record::{Record, Task};
use super::seats::{SeatLink, Seats};
use super::study::Publish;
use super::topic::Topic;
use crate::api::fit::Fitted;
use crate::model::part::{Common, Part};
use crate::output::folder;
use crate::output::run::Run;
use crate::party::collect::SeatSummary;
use crate::party::{alone, collect};
use crate::table::training::Table;
use crate::types::error::Error;
use crate::types::results::Results;
use crate::types::settings::Settings;
use alb_core::Endpoint;
use std::{cell::OnceCell, path::Path};

impl Site {
    /// Refuses a folder that the results could not be saved to. It is better to know before the others have begun.
    pub fn check_folder(&self, out: impl AsRef<Path>) -> Result<(), Error> {
        folder::check_keys_apart("`identity`", &self.identity.folder, out.as_ref())?;
        let settings = self.settings();
        let documents = folder::documents(!settings.tests.is_empty());
        folder::check_folder(
            out.as_ref(),
            &documents,
            &[self.name().into()],
            settings.noise.keys.chosen_folder(),
        )
    }

    /// Fits with the other sites. The model has this site's part alone, and the results have the others' features
    /// only if the study publishes them. Otherwise p-values are adjusted over this site's features.
    pub fn fit(&self, table: Table) -> Result<(Fitted, Record), Error> {
        self.fit_if(table, |_| Ok(()))
    }

    /// The same, but the fit fails at all sites unless `out` takes this site's results, which are left for the caller
    /// to save. A full disk then does not leave the sites with parts of different fits.
    pub fn fit_for(&self, table: Table, out: impl AsRef<Path>) -> Result<(Fitted, Record), Error> {
        self.fit_if(table, |Fitted { results, model }| {
            folder::rehearse(
                out.as_ref(),
                Run { results, response: self.response(), command: &[] },
                &model.parts,
            )
        })
    }

    fn fit_if(
        &self,
        mut table: Table,
        accept: impl FnOnce(&Fitted) -> Result<(), Error>,
    ) -> Result<(Fitted, Record), Error> {
        self.run(self.stake(Task::Fit, &mut table)?, async |session| {
            let (introductions, matched) = session.introduce(&table).await?;
            let (seats, settings) = (Seats::new(&introductions), session.settle(&introductions, &mut table)?);
            let holders: Vec<_> = matched.holders.iter().map(|holders| seats.holding(holders)).collect();
            drop(matched);

            let refusal = OnceCell::new();
            let link = |seat| SeatLink { session, seats: &seats, seat, refusal: &refusal };
            let links: Vec<_> = seats.of(self.index).map(link).collect();
            let names: Vec<_> = seats.sites.iter().map(|&site| session.names()[site].clone()).collect();
            let taken = alone::take_seats(table, &links, &names, Some(&holders), &settings).await;
            let (mut summaries, draft) = refusal.into_inner().map_or(taken, Err)?;

            let publish = self.study.publish;
            let shown = summaries.iter().map(|summary| summary.for_other_sites(publish == Publish::All));
            let all = session.exchange(Topic::closing(publish), shown.collect::<Vec<_>>()).await?;
            for (site, theirs) in all.into_iter().enumerate().filter(|&(site, _)| site != self.index) {
                if !are_sound(&theirs, site, &seats, &summaries[0]) {
                    return Err(session.malformed(site));
                }
                summaries.extend(theirs);
            }
            let withheld = (publish == Publish::Own).then_some((self.index, &introductions[..]));
            let results = results(session.names(), &settings, summaries, withheld)?;
            let model = draft.map(|draft| Part::new(Common::new(&results), draft)).into_iter().collect();
            let fitted = Fitted { results, model };
            accept(&fitted).map(|()| fitted)
        })
    }
}

pub(super) fn are_sound(theirs: &[SeatSummary], site: usize, seats: &Seats, own: &SeatSummary) -> bool {
    let is_sound = |(summary, seat): (&SeatSummary, usize)| {
        summary.is_sound(Endpoint::new(seat, seats.sites.len()), [site, seats.first], own)
    };
    theirs.len() == seats.of(site).count() && theirs.iter().zip(seats.of(site)).all(is_sound)
}

/// `withheld` has this site and all introductions, where the others keep their results.
pub(super) fn results(
    names: &[String],
    settings: &Settings,
    summaries: Vec<SeatSummary>,
    withheld: Option<(usize, &[Introduction])>,
) -> Result<Results, Error> {
    let (mut results, fit) = collect::results(names, settings, 1, summaries);
    results.from_site = true;
    if let Some((own, introductions)) = withheld {
        for (site, (party, introduction)) in results.parties.iter_mut().zip(introductions).enumerate() {
            party.withheld = (site != own).then_some(introduction.features);
        }
    }
    fit.map(|fit| results.with_fit(fit)).ok_or(Error::Failed("no site returned a fit".into()))
}
