//! A fit from tables to results, as every process of a job runs it.

mod budget;
mod collect;
pub(crate) mod ids;
mod roster;
mod seat;
pub(crate) mod wanted;

pub(crate) use budget::free_memory;
pub(crate) use roster::Roster;

use crate::{
    Error, Infer, Results, Settings,
    device::{self, Device, Stall},
    input::Table,
    keys::Key,
    model::{Common, Part},
    runner::{Runner, Share, Task},
};
use alb_core::{MAX_PARTIES, Seat, Stage};
use seat::{Context, Player, Role};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Watches a fit: its stage, the steps done, and the most that the stage can take.
pub(crate) type Progress<'a> = &'a (dyn Fn(Stage, usize, usize) + Sync);

/// One process's view of a job.
pub(crate) struct Job<'a, R> {
    pub runner: &'a R,
    pub roster: &'a Roster,
    pub settings: &'a Settings,
    /// The parties whose tables only stand for a device. They need a job of one process.
    pub devices: &'a [Device],
    pub progress: Progress<'a>,
}

/// A party whose records this process holds.
struct Local {
    party: usize,
    table: Table,
    noise: f64,
    key: Option<Key>,
    gaps: Vec<f64>,
    targets: Vec<usize>,
    /// Its place among the job's devices, if it is one. Its table then has no rows.
    device: Option<usize>,
    device_notes: Vec<String>,
}

/// What every process learns of a party before the fit.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Card {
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
    pub fn fit(&self, tables: Vec<Table>) -> Result<(Option<Results>, Vec<Part>), Error> {
        let (locals, finished, teams) = self.play(tables, false)?;
        let (reports, drafts) = collect::report(&locals, finished, false);
        let results = self.runner.gather(reports)?.map(|reports| {
            let (results, fit) = collect::results(self.roster.names(), self.settings, teams, reports);
            fit.map(|fit| results.with_fit(fit)).ok_or(Error::Failed("no party returned a fit".into()))
        });
        let results = results.transpose()?;
        let common = self.runner.broadcast(results.as_ref().map(Common::new))?;
        Ok((results, drafts.into_iter().map(|draft| Part::new(common.clone(), draft)).collect()))
    }

    /// Runs the set-up alone. Process 0 learns who holds what.
    pub fn survey(&self, tables: Vec<Table>) -> Result<Option<Results<()>>, Error> {
        let (locals, finished, teams) = self.play(tables, true)?;
        let reports = self.runner.gather(collect::report(&locals, finished, true).0)?;
        Ok(reports.map(|reports| collect::results(self.roster.names(), self.settings, teams, reports).0))
    }

    fn play(
        &self,
        tables: Vec<Table>,
        survey: bool,
    ) -> Result<(Vec<Local>, Vec<seat::Finished>, usize), Error> {
        let mut locals = self.prepare(tables)?;
        let cards = self.introduce(&mut locals)?;
        let places = places(&cards)?;
        self.check_ids(&locals)?;

        let plan =
            budget::plan(&locals, places.len(), self.settings, self.roster.share(), survey, free_memory)?;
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
            for (index, &(_, role)) in places.iter().enumerate().filter(|(_, place)| place.0 == local.party) {
                for team in own_teams.clone() {
                    let seat = Seat { party: index, parties: places.len(), team, teams: plan.teams };
                    // A party's first place is the one with its features.
                    let state = Player { seat, role, local, values: copies.next().unwrap_or_default() };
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
            survey,
            names: places.iter().map(|&(party, _)| self.roster.names()[party].clone()).collect(),
            // Only parties in the fit see its progress, and the tallest is the surest to be in it.
            narrator: cards.iter().max_by_key(|card| (card.features > 0, card.rows)).map(|card| card.party),
            devices: self.devices,
            progress: self.progress,
        };
        let stall = Stall::new(self.devices, places.len());
        let finished = self.runner.run(&homes, tasks, async |player: Player, port| {
            stall.watch(player.seat.party, player.play(&port, &context)).await
        })?;
        for local in &mut locals {
            let Some(device) = local.device.map(|index| &self.devices[index]) else { continue };
            local.noise = device.noise();
            local.device_notes = device.notes();
            let (own, others) = finished.iter().partition::<Vec<_>, _>(|seat| seat.party == local.party);
            others.iter().try_for_each(|other| {
                device::check_agreement(&device.name, &own[0].outcome, &other.outcome)
            })?;
        }
        Ok((locals, finished, plan.teams))
    }

    /// Finds each party's targets, and what its noise needs.
    fn prepare(&self, tables: Vec<Table>) -> Result<Vec<Local>, Error> {
        let targets = match &self.settings.infer {
            Infer::None => vec![Vec::new(); tables.len()],
            Infer::All => tables.iter().map(|table| (0..table.features.len()).collect()).collect(),
            Infer::Features(names) => wanted::targets(self.runner, &tables, names)?,
        };
        let local = |(table, targets): (Table, _)| {
            let device = self.devices.iter().position(|device| device.name == table.name);
            let noise = if device.is_some() { 0.0 } else { self.settings.noise.level_of(&table.name) };
            let gaps = if noise > 0.0 { table.gaps() } else { Vec::new() };
            Local {
                party: self.roster.party(&table.name),
                table,
                noise,
                key: None,
                gaps,
                targets,
                device,
                device_notes: Vec::new(),
            }
        };
        Ok(tables.into_iter().zip(targets).map(local).collect())
    }

    /// Opens the keys, and returns every party's card once all of its teams have shown the same one.
    fn introduce(&self, locals: &mut [Local]) -> Result<Vec<Card>, Error> {
        let keys = &self.settings.noise.keys;
        let copied = matches!(self.roster.share(), Share::One { teams: 2.., .. });
        // Only team 0 makes keys: a second key on another node would be a second release.
        if self.roster.team() == 0 {
            for local in locals.iter_mut().filter(|local| local.noise > 0.0) {
                local.key = Some(keys.open_or_create(&local.table.name)?);
            }
        }
        if copied {
            self.runner.barrier()?;
            for local in locals.iter_mut().filter(|local| local.noise > 0.0 && local.key.is_none()) {
                local.key = Some(keys.open(&local.table.name)?);
            }
        }
        let card = |local: &Local| Card {
            party: local.party,
            rows: local.table.ids.len(),
            features: local.table.features.len(),
            has_response_only: !local.table.response_only.is_empty(),
            noise: local.noise,
            key: local.key.as_ref().map(Key::fingerprint),
            contents: copied.then(|| contents(local)),
        };
        let mut cards = self.runner.gather_everywhere(locals.iter().map(card).collect())?;
        cards.sort_by_key(|card| card.party);
        cards.dedup();
        match cards.array_windows().find(|[a, b]| a.party == b.party) {
            None => Ok(cards),
            Some([a, b]) => Err(Error::Usage(format!(
                "the ranks that play party '{}' have different {}",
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
    fn check_ids(&self, locals: &[Local]) -> Result<(), Error> {
        let own = locals.iter().filter(|_| self.roster.team() == 0).map(|Local { party, table, .. }| {
            let ids = table.ids.iter().chain(table.response_only.iter().map(|(id, _)| id));
            (*party, ids.map(String::as_str).collect())
        });
        let sharing = ids::compare(self.runner, self.roster.names(), &own.collect::<Vec<_>>())?;
        // A device's IDs are not known here, so the core must judge.
        let judged = sharing.len() > 1 && self.devices.is_empty();
        let Some(party) = sharing.iter().position(|&shares| !shares && judged) else {
            return Ok(());
        };
        // A file that is the wrong way round has the other parties' IDs for its header.
        let header =
            locals.iter().filter(|local| local.party == party).map(|local| local.table.header.clone());
        let header = self.runner.gather_everywhere(header.collect())?.swap_remove(0);
        let known = |Local { table, .. }: &Local| {
            header.iter().filter(|name| table.ids.binary_search(name).is_ok()).count()
        };
        let known = self.runner.gather_everywhere(locals.iter().map(known).collect())?;
        if known.into_iter().any(|known| known > 1 && 4 * known >= header.len()) {
            let problem = "its file looks transposed: the header holds other parties' IDs. Save it with one row for each individual".into();
            return Err(Error::Records { party: self.roster.names()[party].clone(), problem });
        }
        Err(Error::Fit { cause: alb_core::Error::Isolated { party }, parties: self.roster.names().into() })
    }
}

/// The places of a team, each with its party.
///
/// In the core a party has features for all of its rows. So one with responses for further individuals gets
/// a second place after those of the parties, and fits as if its responses were a file of their own.
fn places(cards: &[Card]) -> Result<Vec<(usize, Role)>, Error> {
    let first = |card: &Card| (card.party, if card.has_response_only { Role::Features } else { Role::Whole });
    let second = cards.iter().filter(|card| card.has_response_only).map(|card| (card.party, Role::Responses));
    let places: Vec<_> = cards.iter().map(first).chain(second).collect();
    if places.len() > MAX_PARTIES {
        return Err(Error::Usage(format!(
            "a fit takes at most {MAX_PARTIES} parties, and each of the {} files with responses on rows without \
             features counts twice: keep the response in one file only",
            places.len() - cards.len()
        )));
    }
    Ok(places)
}

fn contents(Local { table, key, .. }: &Local) -> u64 {
    let mut hasher = DefaultHasher::new();
    // With the key in it, the digest cannot confirm a guess at the values.
    (key.as_ref().map(|key| key.secret.0), &table.ids, &table.features).hash(&mut hasher);
    hasher.write(bytemuck::cast_slice(&table.values));
    hasher.write(bytemuck::cast_slice(table.response.as_deref().unwrap_or_default()));
    table.response_only.iter().for_each(|(id, response)| (id, response.to_bits()).hash(&mut hasher));
    hasher.finish()
}
