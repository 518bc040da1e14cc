//! One party's run, with no job above it.

use super::collect::SeatSummary;
use super::memory::free_memory;
use super::prepared::Party;
use super::seat::{Context, PartyTask, Portion};
use super::{budget, collect, family};
use crate::model::part::{Common, Draft, Part};
use crate::table::training::Table;
use crate::transport::runner::Share;
use crate::types::error::Error;
use crate::types::results::PartyResults;
use crate::types::settings::Settings;
use alb_core::{Endpoint, Fit, Link};
use embassy_futures::select::{Either, select};
use std::pin::pin;

/// What one party takes away from a fit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartyFit {
    /// What it held, found and sent. Adjusted p-values are over its own features only.
    pub results: PartyResults,
    /// What all parties in the fit know. `None` if this one only supplied responses, or was left out.
    pub fit: Option<Fit>,
    /// Its part of the model, if it was in the fit.
    pub part: Option<Part>,
}

/// The seats that a party needs: a second if it has responses for individuals whose features it lacks.
pub fn seats_needed(table: &Table) -> usize {
    if table.response_only.is_empty() { 1 } else { 2 }
}

/// Runs the party of `table`, which exchanges nothing but the core's messages with the others.
///
/// `seats` has the party at each endpoint, and is the same at all: their names, sorted, and then once more each
/// whose [`seats_needed`] is 2. `links` has a link for each of this party's seats. A party that adds noise does not
/// compare its responses with the others'. For a logistic or Cox model all must set [`Settings::family`], and
/// [`Settings::event_value`] too unless the values are 0 and 1, or words such as yes and no.
pub async fn fit(
    mut table: Table,
    links: &[impl Link],
    seats: &[String],
    settings: &Settings,
) -> Result<PartyFit, Error> {
    let settled = family::settle_alone(settings, &table)?;
    settled.apply(&mut table)?;
    let settings = &settled.settings;
    let (names, name) = (parties(seats), table.name.clone());
    let (summaries, draft) = take_seats(table, links, seats, None, settings).await?;
    let fitting = summaries[0].fitting();
    let (mut results, fit) = collect::results(names, settings, 1, summaries);
    let common = fit.as_ref().map(|fit| Common::known_to_all(fit, &results, fitting));
    let part = common.zip(draft).map(|(common, draft)| Part::new(common, draft));
    Ok(PartyFit {
        results: results.parties.swap_remove(names.partition_point(|other| *other < name)),
        fit,
        part,
    })
}

fn parties(seats: &[String]) -> &[String] {
    seats.chunk_by(|a, b| a < b).next().unwrap_or_default()
}

/// Runs a party's seats, and returns their summaries in order. `holders` is as in [`Context`].
pub(crate) async fn take_seats(
    table: Table,
    links: &[impl Link],
    seats: &[String],
    holders: Option<&[u64]>,
    settings: &Settings,
) -> Result<(Vec<SeatSummary>, Option<Draft>), Error> {
    let names = parties(seats);
    let own: Vec<_> = (0..seats.len()).filter(|&seat| seats[seat] == table.name).collect();
    let needed = seats_needed(&table);
    if own.len() != needed || links.len() != needed || !seats.iter().all(|name| names.contains(name)) {
        return Err(Error::Usage(format!(
            "the seats must begin with all parties in the order of their names, and party '{}' needs {needed} of \
             them, with a link for each",
            table.name
        )));
    }
    settings.check(names)?;
    let noise = settings.noise.level_of(&table.name);
    let mut party = Party::new(own[0], table, noise, settings);
    if noise > 0.0 {
        family::check_consent(&party.table, settings)?;
        party.key = Some(settings.noise.keys.open_or_create(party.table.source())?);
    }
    let share = Share::One { file: 0, team: 0, teams: 1 };
    let limits =
        budget::plan(std::slice::from_ref(&party), seats.len(), settings, share, false, free_memory)?.limits;
    Party::perturb(&mut [&mut party], settings, false)?;
    let values = std::mem::take(&mut party.table.values);

    let context = Context {
        settings,
        limits,
        check_only: false,
        names: seats.into(),
        narrator: Some(own[0]),
        has_strangers: true,
        holders,
    };
    let run = |place: usize, portion, values| {
        let seat = Endpoint::new(own[place], seats.len());
        PartyTask { seat, portion, local: &party, values, remote: None }.run(&links[place], &context)
    };
    let finished = if needed == 1 {
        vec![run(0, Portion::Whole, values).await?]
    } else {
        let mut features = pin!(run(0, Portion::Features, values));
        let mut responses = pin!(run(1, Portion::Responses, Vec::new()));
        // If one seat fails, the other might wait for ever.
        match select(&mut features, &mut responses).await {
            Either::First(done) => vec![done?, responses.await?],
            Either::Second(done) => {
                let done = done?;
                vec![features.await?, done]
            }
        }
    };

    let (summaries, mut drafts) = collect::summarize(std::slice::from_ref(&party), finished, false);
    Ok((summaries, drafts.pop()))
}
