//! The way in for Rust programs.

use crate::{
    Error, Model, Results, Settings,
    device::Device,
    input::Table,
    job::{Job, Roster},
    output::{self, Run},
    runner::Threads,
};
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

/// Fits where some of the tables stand for `devices`.
pub(crate) fn fit_with(tables: Vec<Table>, devices: &[Device], settings: &Settings) -> Result<Fitted, Error> {
    let (runner, roster) = seat(&tables, settings)?;
    let (results, mut parts) =
        Job { runner: &runner, roster: &roster, settings, devices, progress: &|_, _, _| () }.fit(tables)?;
    parts.sort_by(|a, b| a.party.cmp(&b.party));
    Ok(Fitted { results: results.expect("the only process gets the results"), model: Model { parts } })
}

/// Finds out who holds what, and refuses what a fit would refuse in its set-up, without fitting.
pub fn check(tables: Vec<Table>, settings: &Settings) -> Result<Results<()>, Error> {
    let (runner, roster) = seat(&tables, settings)?;
    let results = Job { runner: &runner, roster: &roster, settings, devices: &[], progress: &|_, _, _| () }
        .survey(tables)?;
    Ok(results.expect("the only process gets the results"))
}

fn seat(tables: &[Table], settings: &Settings) -> Result<(Threads, Roster), Error> {
    let runner = Threads { limit: settings.threads };
    let roster = Roster::new(&runner, &tables.iter().map(|table| table.name.clone()).collect::<Vec<_>>())?;
    settings.check(roster.names())?;
    if tables.iter().all(|table| table.response.is_none()) {
        return Err(Error::Usage("no party has a response".into()));
    }
    Ok((runner, roster))
}

impl Fitted {
    /// Writes what `alb fit` writes to `folder`, calling the response `response`.
    pub fn save(&self, folder: impl AsRef<Path>, response: &str) -> Result<(), Error> {
        let parties: Vec<_> = self.model.parts.iter().map(|part| part.party.clone()).collect();
        output::check_folder(folder.as_ref(), true, &parties)?;
        let run = Run { results: &self.results, response, command: &[] };
        output::save(&Threads::default(), folder.as_ref(), Some(run), &self.model.parts)
    }
}
