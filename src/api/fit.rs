//! Fits and checks in one process.

use crate::job::roster::Roster;
use crate::job::run::Job;
use crate::model::part::Model;
use crate::output::folder;
use crate::output::run::Run;
use crate::table::training::Table;
use crate::transport::remote::Remote;
use crate::transport::threads::Threads;
use crate::types::error::Error;
use crate::types::results::Results;
use crate::types::settings::Settings;
use std::path::Path;

/// A finished fit.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The coefficients, intervals and diagnostics.
    pub results: Results,
    /// What predicts for new individuals.
    pub model: Model,
}

/// Fits the model to one table for each party, in any order. The [crate's page](crate) has an example.
pub fn fit(tables: Vec<Table>, settings: &Settings) -> Result<Fitted, Error> {
    fit_with(tables, &[], settings)
}

/// Fits where some of the tables stand for `remotes`.
pub(crate) fn fit_with(
    tables: Vec<Table>,
    remotes: &[&dyn Remote],
    settings: &Settings,
) -> Result<Fitted, Error> {
    let (runner, roster) = start(&tables, settings)?;
    let (results, parts) = Job { runner: &runner, roster: &roster, settings, remotes }.fit(tables)?;

    Ok(Fitted {
        results: results.expect("the only process gets the results"),
        model: parts.into_iter().collect(),
    })
}

/// Finds out who holds what, and refuses what a fit would refuse in its set-up, without fitting.
pub fn check(tables: Vec<Table>, settings: &Settings) -> Result<Results<()>, Error> {
    let (runner, roster) = start(&tables, settings)?;
    let results = Job { runner: &runner, roster: &roster, settings, remotes: &[] }.check(tables)?;
    Ok(results.expect("the only process gets the results"))
}

fn start(tables: &[Table], settings: &Settings) -> Result<(Threads, Roster), Error> {
    let runner = Threads { limit: settings.threads };
    let roster = Roster::new(&runner, &tables.iter().map(|table| table.name.clone()).collect::<Vec<_>>())?;
    settings.check(roster.names())?;

    Ok((runner, roster))
}

impl Fitted {
    /// Writes what `alb fit` writes to `folder`, calling the response `response`. A folder that holds
    /// the noise keys is refused.
    pub fn save(&self, folder: impl AsRef<Path>, response: &str) -> Result<(), Error> {
        let parties: Vec<_> = self.model.parts.iter().map(|part| part.party.clone()).collect();
        let documents = folder::documents(!self.results.tests.is_empty());
        folder::check_folder(folder.as_ref(), &documents, &parties, self.results.key_folder.as_deref())?;
        let run = Run { results: &self.results, response, command: &[] };
        folder::save(&Threads::default(), folder.as_ref(), Some(run), &self.model.parts)
    }
}
