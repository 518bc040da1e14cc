//! A fit from tables to results, as every process of a job runs it.

use super::roster::Roster;
use super::{ids, responses, wanted};
use crate::model::part::{Common, Part, Seal};
use crate::party::keys::Key;
use crate::party::memory::free_memory;
use crate::party::prepared::Party;
use crate::party::seat::{Context, Finished, PartyTask, Portion};
use crate::party::{budget, collect, family};
use crate::table::training::Table;
use crate::transport::remote::Remote;
use crate::transport::runner::{Runner, Share, Task};
use crate::transport::stall::Stall;
use crate::transport::threads::parallel_map;
use crate::types::error::Error;
use crate::types::input_error::argument;
use crate::types::results::Results;
use crate::types::settings::Settings;
use alb_core::{Endpoint, MAX_PARTIES};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A header is taken for IDs if at least one of this many of its names is another party's ID.
const TRANSPOSED_ONE_IN: usize = 4;

/// One process's view of a job.
pub(crate) struct Job<'a, R> {
    pub runner: &'a R,
    pub roster: &'a Roster,
    pub settings: &'a Settings,
    /// The parties whose tables only stand for them. They need a job of one process.
    pub remotes: &'a [&'a dyn Remote],
}

/// What every process learns of a party before the fit.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Introduction {
    party: usize,
    rows: usize,
    features: usize,
    /// Some of its responses are for individuals whose features it lacks.
    has_response_only: bool,
    noise: f64,
    key: Option<String>,
    /// A digest of its records, where another process reads a copy of them.
    contents: Option<u64>,
}

impl<R: Runner> Job<'_, R> {
    /// Fits. Process 0 gets the results, and each process of team 0 the model parts of its parties.
    pub fn fit(&self, mut tables: Vec<Table>) -> Result<(Option<Results>, Vec<Part>), Error> {
        let settings = &self.settle(&mut tables)?;
        let (locals, finished, teams) = Job { settings, ..*self }.run(tables, false)?;
        let (summaries, drafts) = collect::summarize(&locals, finished, false);
        let results = self.runner.gather(summaries)?.map(|summaries| {
            let (results, fit) = collect::results(self.roster.names(), settings, teams, summaries);
            fit.map(|fit| results.with_fit(fit)).ok_or(Error::Failed("no party returned a fit".into()))
        });
        let results = results.transpose()?;
        let common = self.runner.broadcast(results.as_ref().map(Common::new))?;
        Ok((results, drafts.into_iter().map(|draft| Part::new(common.clone(), draft)).collect()))
    }

    /// Runs the set-up alone. Process 0 learns who holds what.
    pub fn check(&self, mut tables: Vec<Table>) -> Result<Option<Results<()>>, Error> {
        let settings = &self.settle(&mut tables)?;
        let (locals, finished, teams) = Job { settings, ..*self }.run(tables, true)?;
        let summaries = self.runner.gather(collect::summarize(&locals, finished, true).0)?;
        Ok(summaries.map(|summaries| collect::results(self.roster.names(), settings, teams, summaries).0))
    }

    /// Codes the responses, and returns the settings with the family that they call for. Refuses names that
    /// mean nothing at any party.
    fn settle(&self, tables: &mut [Table]) -> Result<Settings, Error> {
        let own = tables.iter().map(|table| {
            (table.name.clone(), family::shown(table, self.settings), self.noise_of(table) > 0.0)
        });
        let mut all = self.runner.gather_everywhere(own.collect())?;
        all.sort_by(|a, b| a.0.cmp(&b.0));
        let has_noise = all.iter().any(|(.., has_noise)| *has_noise);
        let shown: Vec<_> = all.into_iter().filter_map(|(party, shown, _)| Some((party, shown?))).collect();
        let settled = family::settle(self.settings, &shown)?;
        for table in &mut *tables {
            settled.apply(table)?;
            if has_noise {
                family::check_consent(table, &settled.settings)?;
            }
        }
        wanted::check_columns(self.runner, tables)?;
        wanted::check_features(self.runner, tables, settled.settings)
    }

    /// A remote party adds its own.
    fn noise_of(&self, table: &Table) -> f64 {
        if self.remote(table).is_some() { 0.0 } else { self.settings.noise.level_of(&table.name) }
    }

    fn run(&self, tables: Vec<Table>, check_only: bool) -> Result<(Vec<Party>, Vec<Finished>, usize), Error> {
        let mut locals = self.prepare(tables)?;
        let introductions = self.introduce(&mut locals)?;
        let places = places(&introductions)?;
        self.check_ids(&locals)?;
        let own = locals.iter().filter(|_| self.roster.team() == 0).map(|local| (local.index, &local.table));
        let family = self.settings.options.family;
        responses::compare(self.runner, self.roster.names(), family, &own.collect::<Vec<_>>())?;

        let plan =
            budget::plan(&locals, places.len(), self.settings, self.roster.share(), check_only, free_memory)?;
        self.perturb(&mut locals, &introductions, check_only)?;
        let endpoints = (0..plan.teams).flat_map(|team| places.iter().map(move |&(party, _)| (party, team)));
        let homes: Vec<_> = endpoints.map(|(party, team)| self.roster.home(party, team)).collect();
        let own_teams = match self.roster.share() {
            Share::Everything => 0..plan.teams,
            Share::One { team, .. } => team..team + 1,
        };
        let blocks: Vec<_> = locals.iter_mut().map(|local| std::mem::take(&mut local.table.values)).collect();
        let mut tasks = Vec::new();
        for (local, block) in locals.iter().zip(blocks) {
            let mut copies = std::iter::repeat_n(block, own_teams.len());
            for (index, &(_, portion)) in
                places.iter().enumerate().filter(|(_, place)| place.0 == local.index)
            {
                for team in own_teams.clone() {
                    let seat = Endpoint { party: index, parties: places.len(), team, teams: plan.teams };
                    // A party's first place is the one with its features.
                    let state = PartyTask {
                        seat,
                        portion,
                        local,
                        values: copies.next().unwrap_or_default(),
                        remote: self.remote(&local.table),
                    };
                    tasks.push(Task {
                        endpoint: team * places.len() + index,
                        party: local.table.name.clone(),
                        state,
                    });
                }
            }
        }
        // Tasks are dealt round to threads, so this order evens out their loads.
        tasks.sort_by_key(|task| std::cmp::Reverse(task.state.values.len()));

        let context = Context {
            settings: self.settings,
            limits: plan.limits,
            check_only,
            names: places.iter().map(|&(party, _)| self.roster.names()[party].clone()).collect(),
            // Only parties in the fit see its progress, and the tallest is the surest to be in it.
            narrator: introductions
                .iter()
                .max_by_key(|introduction| (introduction.features > 0, introduction.rows))
                .map(|introduction| introduction.party),
            has_strangers: !self.remotes.is_empty(),
            holders: None,
        };
        let stall = Stall::new(self.remotes, places.len());
        let finished = self.runner.run(&homes, tasks, async |task: PartyTask, port| {
            stall.watch(task.seat.party, task.run_or_relay(&port, &context)).await
        })?;
        for local in &mut locals {
            let Some(remote) = self.remote(&local.table) else { continue };
            (local.noise, local.notes) = (remote.noise(), remote.notes());
            let (own, others) = finished.iter().partition::<Vec<_>, _>(|seat| seat.party == local.index);
            others.iter().try_for_each(|other| remote.check_agreement(&own[0].outcome, &other.outcome))?;
        }
        Ok((locals, finished, plan.teams))
    }

    /// Adds the noise. No party goes on until all have recorded their releases.
    fn perturb(&self, locals: &mut [Party], all: &[Introduction], check_only: bool) -> Result<(), Error> {
        if all.iter().all(|introduction| introduction.noise == 0.0) {
            return Ok(());
        }
        let (settings, copied) = (self.settings, self.is_copied());
        let mut perturb = || {
            let mut blocks: Vec<_> = locals.iter_mut().collect();
            blocks.sort_by(|a, b| (a.table.source(), a.index).cmp(&(b.table.source(), b.index)));
            // The blocks of one file share its record, and take their turns in a fixed order.
            let files = blocks.chunk_by_mut(|a, b| a.table.source() == b.table.source()).collect();
            let done = parallel_map(files, settings.threads, |blocks: &mut [&mut Party]| {
                Party::perturb(blocks, settings, check_only)
            });
            done?.into_iter().collect::<Result<(), Error>>()
        };
        // Team 0 goes first, since it is the one whose warnings are shown.
        for first in [true, false] {
            if first == (self.roster.team() == 0) {
                perturb()?;
            }
            self.runner.barrier()?;
        }
        let digests = locals.iter().filter(|_| copied).map(|local| (local.index, contents(local)));
        let mut digests = self.runner.gather_everywhere(digests.collect())?;
        digests.sort_unstable();
        digests.dedup();
        digests.array_windows().find(|[a, b]| a.0 == b.0).map_or(Ok(()), |[(party, _), _]| {
            Err(Error::Usage(format!(
                "the ranks that run party '{}' have different records of its releases: copy all of its files \
                 in the key folder from the first team's node",
                self.roster.names()[*party]
            )))
        })
    }

    /// Whether other processes read copies of this one's files.
    fn is_copied(&self) -> bool {
        matches!(self.roster.share(), Share::One { teams: 2.., .. })
    }

    fn remote(&self, table: &Table) -> Option<&dyn Remote> {
        self.remotes.iter().copied().find(|remote| remote.name() == table.name)
    }

    /// Readies this process's parties, and refuses what a remote one cannot do.
    fn prepare(&self, tables: Vec<Table>) -> Result<Vec<Party>, Error> {
        let party = |table: Table| {
            let noise = self.noise_of(&table);
            let party = Party::new(self.roster.party(&table.name), table, noise, self.settings);
            let problem = match self.remote(&party.table) {
                Some(_) if !self.settings.tests.is_empty() => "a device cannot take part in a joint `test`",
                Some(_) if !party.selection.adjusted.is_empty() => {
                    "`adjust` cannot lift a device's penalties"
                }
                _ => return Ok(party),
            };
            Err(Error::Records { party: party.table.name, problem: problem.into() })
        };
        tables.into_iter().map(party).collect()
    }

    /// Opens the keys, and returns every party's introduction once all of its teams have shown the same one.
    fn introduce(&self, locals: &mut [Party]) -> Result<Vec<Introduction>, Error> {
        let keys = &self.settings.noise.keys;
        let copied = self.is_copied();
        // Only team 0 makes keys: a second key on another node would be a second release.
        if self.roster.team() == 0 {
            for local in locals.iter_mut().filter(|local| local.noise > 0.0) {
                local.key = Some(keys.open_or_create(local.table.source())?);
            }
        }
        if copied {
            self.runner.barrier()?;
            for local in locals.iter_mut().filter(|local| local.noise > 0.0 && local.key.is_none()) {
                local.key = Some(keys.open(local.table.source())?);
            }
        }
        let introduction = |local: &Party| Introduction {
            party: local.index,
            rows: local.table.ids.len(),
            features: local.table.features.len(),
            has_response_only: !local.table.response_only.is_empty(),
            noise: local.noise,
            key: local.key.as_ref().map(Key::fingerprint),
            contents: copied.then(|| contents(local)),
        };
        let mut introductions = self.runner.gather_everywhere(locals.iter().map(introduction).collect())?;
        introductions.sort_by_key(|introduction| introduction.party);
        introductions.dedup();
        match introductions.array_windows().find(|[a, b]| a.party == b.party) {
            None => Ok(introductions),
            Some([a, b]) => Err(Error::Usage(format!(
                "the ranks that run party '{}' have different {}",
                self.roster.names()[a.party],
                if (a.noise, &a.key) == (b.noise, &b.key) {
                    "copies of its file"
                } else {
                    "noise levels or keys"
                }
            ))),
        }
    }

    /// Refuses IDs that nearly match, and a party that shares none. The core refuses that too, but would
    /// miss a party with two places, which share rows with each other.
    fn check_ids(&self, locals: &[Party]) -> Result<(), Error> {
        let own =
            locals.iter().filter(|_| self.roster.team() == 0).map(|Party { index: party, table, .. }| {
                let ids = table.ids.iter().chain(table.response_only.iter().map(|(id, _)| id));
                (*party, ids.map(String::as_str).collect())
            });
        let sharing = ids::compare(self.runner, self.roster.names(), &own.collect::<Vec<_>>())?;
        // A device's IDs are not known here, so the core must judge.
        let judged = sharing.len() > 1 && self.remotes.is_empty();
        let isolated: Vec<usize> = (0..sharing.len()).filter(|&party| judged && !sharing[party]).collect();
        let Some(&party) = isolated.first() else {
            return Ok(());
        };
        isolated.iter().try_for_each(|&party| self.refuse_transposed(locals, party))?;
        Err(Error::Fit { cause: alb_core::Error::Isolated { party }, parties: self.roster.names().into() })
    }

    /// A file that is the wrong way round has the other parties' IDs for its header.
    fn refuse_transposed(&self, locals: &[Party], party: usize) -> Result<(), Error> {
        let header =
            locals.iter().filter(|local| local.index == party).map(|local| local.table.header.clone());
        let header = self.runner.gather_everywhere(header.collect())?.swap_remove(0);
        let known = |Party { table, .. }: &Party| {
            header.iter().filter(|name| table.ids.binary_search(name).is_ok()).count()
        };
        let known = self.runner.gather_everywhere(locals.iter().map(known).collect())?;
        if known.into_iter().any(|known| known > 1 && known * TRANSPOSED_ONE_IN >= header.len()) {
            let party = self.roster.names()[party].clone();
            let problem = format!(
                "its file looks transposed: the header holds other parties' IDs. Read it with `transpose` {}",
                argument(&party)
            );
            return Err(Error::Records { party, problem });
        }
        Ok(())
    }
}

/// The places of a team, each with its party.
///
/// In the core a party has features for all of its rows. So one with responses for further individuals gets
/// a second place after those of the parties, and fits as if its responses were a file of their own.
fn places(introductions: &[Introduction]) -> Result<Vec<(usize, Portion)>, Error> {
    let first = |introduction: &Introduction| {
        (introduction.party, if introduction.has_response_only { Portion::Features } else { Portion::Whole })
    };
    let second = introductions
        .iter()
        .filter(|introduction| introduction.has_response_only)
        .map(|introduction| (introduction.party, Portion::Responses));
    let places: Vec<_> = introductions.iter().map(first).chain(second).collect();
    if places.len() > MAX_PARTIES {
        return Err(Error::Usage(format!(
            "a fit takes at most {MAX_PARTIES} parties, and each of the {} files with responses on rows without \
             features counts twice: keep the response in one file only",
            places.len() - introductions.len()
        )));
    }
    Ok(places)
}

fn contents(Party { table, key, .. }: &Party) -> u64 {
    let mut hasher = DefaultHasher::new();
    // With the key in it, the digest cannot confirm a guess at the values.
    (key.as_ref().map(|key| key.secret.0), &table.ids, &table.features).hash(&mut hasher);
    hasher.write(bytemuck::cast_slice(&table.values));
    hasher.write(bytemuck::cast_slice(table.response.as_deref().unwrap_or_default()));
    table.response_only.iter().for_each(|(id, response)| (id, response.to_bits()).hash(&mut hasher));
    hasher.finish()
}
