//! What the sites tell each other before a fit or a check, and whom they find that they share.

use super::matching::{Holding, Individual, Matched};
use super::member::Site;
use super::options::{self, Named};
use super::record::Task;
use super::run::Stake;
use super::session::Session;
use super::topic::Topic;
use crate::party::family;
use crate::table::input::Input;
use crate::table::naming::{Meaning, Unclear, judge};
use crate::table::response::Coding;
use crate::table::training::Table;
use crate::types::error::Error;
use crate::types::names::suggestion;
use crate::types::settings::Settings;
use alb_core::{MAX_NOISE, MAX_PARTIES, MAX_SIZE};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// It names none of the site's columns.
#[derive(Serialize, Deserialize)]
pub(super) struct Introduction {
    pub features: usize,
    pub noise: f64,
    /// It has responses for individuals whose features it lacks.
    pub has_second_seat: bool,
    /// What each name of a column or feature in the study file means there.
    has_named: Vec<Meaning>,
    /// Its response's values, if there are no more than two.
    response: Option<Coding>,
}

impl Site {
    /// Reads this site's file for a fit or a check. The file's name does not matter.
    pub fn read(&self, file: impl AsRef<Path>) -> Result<Table, Error> {
        Ok(Input::read_as(self.name(), file.as_ref(), &self.reading)?.into_table()?)
    }

    /// Refuses what is wrong with this site alone, and gives the table the site's name.
    pub(super) fn stake(&self, task: Task, table: &mut Table) -> Result<Stake, Error> {
        if self.response().is_empty() {
            return Err(Error::Usage("the study file names no response under [fit]".into()));
        }
        table.name = self.name().into();
        // A slip in a column to exclude would send that column.
        if let Some(named) =
            options::named(&self.choices).iter().find(|named| meaning(table, named) == Meaning::Nothing)
        {
            let Named { option, name, .. } = named;
            let problem = format!("`{option}`: this site has no column '{name}'{}", hint(table, named));
            return Err(self.withdraw(task, Error::Usage(problem)));
        }
        if self.noise > 0.0 {
            family::check_consent(table, &self.settings()).map_err(|error| self.withdraw(task, error))?;
        }
        let individuals = table.ids.len() + table.response_only.len();
        Ok(Stake { task, individuals, columns: table.features.clone() })
    }
}

fn meaning(table: &Table, Named { option, name, is_feature }: &Named) -> Meaning {
    let is_here = if *is_feature {
        return table.meaning(name);
    } else if option == "response" {
        table.response.is_some()
    } else {
        table.matched.contains(name) || table.header.iter().any(|column| column.eq_ignore_ascii_case(name))
    };
    if is_here { Meaning::Feature } else { Meaning::Nothing }
}

/// Only the owner sees this.
fn hint(table: &Table, named: &Named) -> String {
    let known =
        if named.is_feature { table.names() } else { table.header.iter().map(String::as_str).collect() };
    suggestion(&named.name, known)
}

impl Session<'_> {
    /// Returns every site's introduction, and the holders of the table's rows and then of its further responses.
    pub async fn introduce(&self, table: &Table) -> Result<(Vec<Introduction>, Matched), Error> {
        let named = options::named(&self.site.study.choices);
        let own = Introduction {
            features: table.features.len(),
            noise: self.site.noise,
            has_second_seat: !table.response_only.is_empty(),
            has_named: named.iter().map(|named| meaning(table, named)).collect(),
            response: family::shown(table, &self.site.settings()),
        };
        let all = self.exchange(Topic::Introduction, own).await?;
        let is_sound = |one: &Introduction| {
            one.has_named.len() == named.len()
                && one.response.iter().flat_map(|coding| &coding.values).all(|values| {
                    values.len() <= 2 && !values.iter().any(|value| value.contains(char::is_control))
                })
                && one.features <= MAX_SIZE
                && (0.0..=MAX_NOISE).contains(&one.noise)
        };
        if let Some(site) = all.iter().position(|one| !is_sound(one)) {
            return Err(self.malformed(site));
        }
        for (index, named) in named.iter().enumerate() {
            self.check_named(table, named, all.iter().map(|one| one.has_named[index]))?;
        }
        if all.len() + all.iter().filter(|one| one.has_second_seat).count() > MAX_PARTIES {
            let why = format!(
                "a fit takes at most {MAX_PARTIES} sites, and one with responses on rows without features counts twice"
            );
            return Err(self.refuse(why, ""));
        }

        let matched = self.match_ids(&individuals(table)).await?;
        if matched.shared.iter().all(Vec::is_empty) {
            let why = format!("site '{}' shares no individual with any other", table.name);
            return Err(
                self.refuse(why, ": check its IDs, and whether the study file needs loose-ids = true")
            );
        }
        Ok((all, matched))
    }

    /// Codes the table's response, and returns the settings with the family that all sites arrive at.
    pub fn settle(&self, introductions: &[Introduction], table: &mut Table) -> Result<Settings, Error> {
        let named = self.names().iter().zip(introductions);
        let shown: Vec<_> =
            named.filter_map(|(site, one)| Some((site.clone(), one.response.clone()?))).collect();
        let settled = family::settle(&self.site.settings(), &shown)
            .map_err(|error| self.refuse(error.to_string(), ""))?;
        settled.apply(table).map(|()| settled.settings)
    }

    fn check_named(
        &self,
        table: &Table,
        named: &Named,
        found: impl Iterator<Item = Meaning>,
    ) -> Result<(), Error> {
        let Named { option, name, is_feature } = named;
        let found: Vec<_> = self.names().iter().map(String::as_str).zip(found).collect();
        let (problem, hint) = match judge(name, &found, ["site", "sites"]) {
            Err(Unclear::Unknown(problem)) if *is_feature => (problem, hint(table, named)),
            Err(Unclear::Unknown(_)) => (format!("no site has a column '{name}'"), hint(table, named)),
            Err(Unclear::Ambiguous(problem)) if *is_feature => (problem, String::new()),
            _ => return Ok(()),
        };
        Err(self.refuse(format!("fit.{option} in the study file: {problem}"), &hint))
    }
}

fn individuals(table: &Table) -> Vec<Individual<'_>> {
    let responds = |row: usize| table.response.as_ref().is_some_and(|all| !all[row].is_nan());
    let held = table.ids.iter().enumerate().map(|(row, id)| (id, true, responds(row)));
    let further = table.response_only.iter().map(|(id, _)| (id, false, true));
    held.chain(further)
        .map(|(id, features, response)| Individual { id, has: Holding { features, response } })
        .collect()
}
